"""Decides what a hook replies, by asking each provider that it serves."""

from ctxup.base import provider_list
from ctxup.hooks.event import AFTER_TOOL, BEFORE_TOOL, EDIT, PROMPT, READ, SHELL, START, SUBAGENT, HookEvent
from ctxup.hooks.invocation import Invocation
from ctxup.hooks.protocol import HookProtocol
from ctxup.hooks.turn import MAX_CONTEXT_CHARACTERS, SILENCE, Machine, Turn, Verdict, provider_hooks

# Keys in the conversation's log.
_SAVED_CONTEXT = "held "
_OPENED = "opened "


def decide(invocation: Invocation, protocol: HookProtocol, details: HookEvent, machine: Machine) -> Verdict:
    turn = Turn(invocation, protocol, details, machine)
    # Qwen Code reports an empty prompt after each tool call. Codex and Copilot CLI report a subagent's task, which
    # is not the user's words and may have our own text in it.
    if turn.event == PROMPT and (details.is_subagent or not details.prompt.strip()):
        return SILENCE
    if turn.event == START and details.history_cleared:
        turn.conversation.record_compaction()
    if turn.event == START and protocol.opens_with_prompt:
        turn.conversation.claim([_OPENED + invocation.provider])  # An earlier ctxup installed this hook.

    opens_late = (turn.event == PROMPT and protocol.opens_with_prompt) or (
        turn.event == AFTER_TOOL and details.is_subagent and protocol.opens_subagent_after_tool
    )
    opening = _late_opening(turn, invocation) if opens_late else ""
    context, denial = _ask_providers(turn, invocation, turn.event)
    if denial:
        return "", denial
    if turn.event == BEFORE_TOOL and details.missed_earlier_context and details.conversation:
        opening = _late_opening(turn, invocation) or _dropped_context(turn)
    if context and protocol.may_drop_context and turn.event in (START, PROMPT):
        turn.conversation.claim([_SAVED_CONTEXT + context])
    return "\n\n".join(filter(None, (opening, context))), ""


def _late_opening(turn: Turn, invocation: Invocation) -> str:
    """Returns what the start of the conversation or subagent would have brought, the first time that it is called."""
    if not turn.conversation.claim([_OPENED + invocation.provider]):
        return ""
    return _ask_providers(turn, invocation, SUBAGENT if turn.details.is_subagent else START)[0]


def _dropped_context(turn: Turn) -> str:
    """Returns the oldest context that the editor discarded, and that no tool hook has repeated yet."""
    from ctxup.hooks.conversation import digest

    conversation = turn.conversation
    saved = (key.removeprefix(_SAVED_CONTEXT) for key in conversation.claimed() if key.startswith(_SAVED_CONTEXT))
    return next((context for context in saved if conversation.record_once(digest(context))), "")


def _ask_providers(turn: Turn, invocation: Invocation, event: str) -> Verdict:
    """Joins the providers' context. If one of them denies the tool call, only the denial is returned."""
    contexts, room = [], MAX_CONTEXT_CHARACTERS
    for provider in [invocation.provider] if invocation.provider else _providers_of_shared_script(turn):
        hooks = provider_hooks(provider)
        # Matchers are not enough: some editors have none, and Cline runs one script for all providers.
        if not any(hooks.wants(event, kind) for kind in _kinds(turn.details)):
            continue
        own = Invocation(event, provider, invocation.editor, invocation.server, invocation.enforce)
        context, denial = hooks.answer(Turn(own, turn.protocol, turn.details, turn.machine, room))
        if denial:
            return "", denial
        if context:
            contexts.append(context)
            room -= len(context) + len("\n\n")
    return "\n\n".join(contexts), ""


def _kinds(details: HookEvent) -> tuple[str, ...]:
    """Returns the kinds that a tool call counts as. A shell command that touched files is also a read or an edit."""
    return (SHELL, READ, EDIT) if details.tool_kind == SHELL and details.paths else (details.tool_kind,)


def _providers_of_shared_script(turn: Turn) -> list[str]:
    """Returns the providers that a hook without `--provider` serves, in the order in which they are asked."""
    from ctxup.base.known_projects import has_hooks

    state_dir, folder = turn.machine.state_dir, turn.details.folders[0]
    built_in = provider_list.BUILT_IN_PROVIDER.id
    set_up = [
        listed.id
        for listed in provider_list.LISTED_PROVIDERS
        if has_hooks(state_dir, listed.server, turn.protocol.id, folder)
    ]
    # Short, fixed text goes first. A service's notes may be long, and the built-in memory fills any room that is left.
    set_up.sort(key=lambda provider: (provider == built_in, provider_hooks(provider).uses_network))
    # A teammate who got the script from git has set up nothing, but does have the project's built-in memory.
    return set_up or [built_in]
