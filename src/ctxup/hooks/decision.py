"""Decides what a hook replies, by asking each provider that it serves."""

from ctxup.base import provider_list
from ctxup.hooks.event import BEFORE_TOOL, EDIT, PROMPT, READ, SHELL, START, HookEvent
from ctxup.hooks.invocation import Invocation
from ctxup.hooks.protocol import HookProtocol
from ctxup.hooks.turn import MAX_CONTEXT_CHARACTERS, SILENCE, Machine, Turn, Verdict, provider_hooks

# Keys in the conversation's log.
_SAVED_CONTEXT = "held "
_START_REPEATED = "caught up"


def decide(invocation: Invocation, protocol: HookProtocol, details: HookEvent, machine: Machine) -> Verdict:
    turn = Turn(invocation, protocol, details, machine)
    # Qwen Code reports an empty prompt after each tool call.
    if turn.event == PROMPT and not details.prompt.strip():
        return SILENCE
    if turn.event == START and details.history_cleared:
        turn.conversation.forget()
    if turn.event == PROMPT and protocol.opens_with_prompt and turn.conversation.record_once(_START_REPEATED):
        contexts = (_ask_providers(turn, invocation, event)[0] for event in (START, PROMPT))
        return "\n\n".join(filter(None, contexts)), ""
    context, denial = _ask_providers(turn, invocation, turn.event)
    if turn.event == BEFORE_TOOL and details.missed_earlier_context and not denial:
        context = "\n\n".join(filter(None, (_missed_context(turn, invocation), context)))
    if context and protocol.may_drop_context and turn.event in (START, PROMPT):
        turn.conversation.claim([_SAVED_CONTEXT + context])
    return context, denial


def _missed_context(turn: Turn, invocation: Invocation) -> str:
    """Returns the start hook's context if that hook never ran, or else the oldest context that the editor dropped."""
    from ctxup.hooks.conversation import digest

    conversation = turn.conversation
    if conversation.record_once(_START_REPEATED) and (opening := _ask_providers(turn, invocation, START)[0]):
        return opening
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
