"""A conversation that exists only to show what a moment would bring, for `ctxup memory recall`."""

from collections.abc import Sequence

from ctxup.memory.recall.delivery import Delivery


class Preview:
    """A `Listener` that has been told nothing yet, in an editor that can pause a command."""

    editor = conversation_key = ""
    is_preview = can_deny = True
    enforces = False

    def __init__(self, room: int) -> None:
        self.room = room
        self.used = 0
        self.delivered: list[Delivery] = []

    def tool(self, name: str) -> str:
        return f"`{name}`"

    def loads_rule_file(self, path: str) -> bool:
        return False

    def share_of_limit(self, text: str) -> float:
        return 0

    def say(self, heading: str, lines: Sequence[str]) -> str:
        return "\n".join([heading, *lines]) if lines else ""

    def has_claimed(self, key: str) -> bool:
        return False

    def claim(self, key: str) -> bool:
        return True

    def has_recorded(self, fact: str) -> bool:
        return False

    def record_once(self, fact: str) -> bool:
        return True
