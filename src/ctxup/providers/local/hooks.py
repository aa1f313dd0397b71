"""Translates a hook event into a call to the built-in memory. What to say is decided in `memory/recall/`."""

from ctxup.hooks.event import AFTER_TOOL, BEFORE_TOOL, EDIT, PROMPT, READ, SHELL, START, SUBAGENT
from ctxup.hooks.turn import MAX_CONTEXT_CHARACTERS, SILENCE, Turn, Verdict
from ctxup.memory.presence import may_have_store
from ctxup.providers.local.touched import in_own_project, touched_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ctxup.memory.library import Delivery

HOOK_EVENTS = (START, PROMPT, BEFORE_TOOL, AFTER_TOOL, SUBAGENT)
HOOK_TOOLS = {BEFORE_TOOL: (SHELL,), AFTER_TOOL: (READ, EDIT)}
HOOKS_DENY_IN = ("advise", "enforce")
HOOKS_USE_NETWORK = False


def answer_hook(turn: Turn) -> Verdict:
    if turn.event in (BEFORE_TOOL, AFTER_TOOL):
        return _around_tool(turn)
    from ctxup.memory.library import open_memory

    details, listener = turn.details, _Listener(turn)
    library = open_memory(turn.machine, details.folders, existing_only=True, in_hook=True)
    if turn.event == PROMPT:
        notes = library.recall_for_prompt(listener, details.prompt)
    else:
        notes = library.recall_at_start(listener, for_subagent=turn.event == SUBAGENT)
    return notes if library.unusable else _with_conversations(turn, notes), ""


def _around_tool(turn: Turn) -> Verdict:
    details, machine, is_before = turn.details, turn.machine, turn.event == BEFORE_TOOL
    touched = touched_folders(
        details.commands if is_before else (), () if is_before else details.paths, details.folders[0], machine.home
    )
    if not may_have_store([*details.folders, *touched], machine.config_dir, machine.state_dir):
        return SILENCE
    from ctxup.memory.library import open_memory

    folders = [*details.folders, *in_own_project(touched, details.folders, machine.home)]
    library = open_memory(machine, folders, existing_only=True, in_hook=True)
    if is_before:
        return library.recall_for_commands(_Listener(turn), details.commands)
    return library.recall_for_files(_Listener(turn), details.paths, details.folders), ""


def _with_conversations(turn: Turn, notes: str) -> str:
    from ctxup.base.known_projects import keeps_conversations

    if not keeps_conversations(turn.machine.state_dir):
        return notes
    from ctxup.conversations.recall import recall

    return "\n\n".join(filter(None, (notes, recall(turn, notes))))


class _Listener:
    """A turn, as the `Listener` of `memory/recall/listener.py`."""

    is_preview = False

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.editor = turn.protocol.id
        self.can_deny = turn.protocol.can_deny
        self.enforces = turn.enforce
        self.room = turn.room
        self.used = MAX_CONTEXT_CHARACTERS - turn.room
        self.delivered: list[Delivery] = []

    @property
    def conversation_key(self) -> str:
        from ctxup.hooks.conversation import digest

        return self._turn.details.conversation and digest(self._turn.details.conversation)

    def tool(self, name: str) -> str:
        return self._turn.tool(name)

    def loads_rule_file(self, path: str) -> bool:
        from ctxup.hooks.rule_files import loads_rule_file

        turn = self._turn
        return any(loads_rule_file(turn.protocol, path, folder, turn.machine.home) for folder in turn.details.folders)

    def share_of_limit(self, text: str) -> float:
        return (self._turn.protocol.size_of(text) + self.used) / self._turn.protocol.context_limit

    def say(self, heading: str, lines: "Sequence[str]") -> str:
        self._turn.room = self.room
        return self._turn.say(*lines, heading=heading)[0]

    def has_claimed(self, key: str) -> bool:
        return _short(key) in self._turn.conversation.claimed()

    def claim(self, key: str) -> bool:
        return bool(self._turn.conversation.claim([_short(key)]))

    def has_recorded(self, fact: str) -> bool:
        return self._turn.conversation.has_recorded(_short(fact))

    def record_once(self, fact: str) -> bool:
        return self._turn.conversation.record_once(_short(fact))


def _short(key: str) -> str:
    """A key may hold a path, and the conversation's log has a limited size."""
    from ctxup.hooks.conversation import digest

    return digest(key)
