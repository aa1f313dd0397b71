"""Translates a hook event into a call to the built-in memory. What to say is decided in `memory/recall/`."""

from ctxup.hooks.event import PROMPT, START
from ctxup.hooks.turn import MAX_CONTEXT_CHARACTERS, Turn, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

HOOK_EVENTS = (START, PROMPT)
HOOKS_USE_NETWORK = False


def answer_hook(turn: Turn) -> Verdict:
    from ctxup.memory.library import open_memory

    library = open_memory(turn.machine, turn.details.folders, existing_only=True, in_hook=True)
    if turn.event == START:
        return library.recall_at_start(_Listener(turn)), ""
    return library.recall_for_prompt(_Listener(turn), turn.details.prompt), ""


class _Listener:
    """A turn, as the `Listener` of `memory/recall/listener.py`."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.room = turn.room
        self.used = MAX_CONTEXT_CHARACTERS - turn.room

    @property
    def conversation_key(self) -> str:
        from ctxup.hooks.conversation import digest

        return self._turn.details.conversation and digest(self._turn.details.conversation)

    def tool(self, name: str) -> str:
        return self._turn.tool(name)

    def say(self, heading: str, lines: "Sequence[str]") -> str:
        self._turn.room = self.room
        return self._turn.say(*lines, heading=heading)[0]

    def has_recorded(self, fact: str) -> bool:
        return self._turn.conversation.has_recorded(fact)

    def record_once(self, fact: str) -> bool:
        return self._turn.conversation.record_once(fact)
