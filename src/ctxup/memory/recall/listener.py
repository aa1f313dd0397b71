"""What recall needs from a hook. Import this only for type checking, since `typing` is slow to load."""

from collections.abc import Sequence
from typing import Protocol


class Listener(Protocol):
    """The conversation that notes are for. `providers/local/hooks.py` implements this for a hook event."""

    used: int
    """How many characters other providers have already added in this hook."""
    room: int
    """How many characters `say` may return."""

    @property
    def conversation_key(self) -> str:
        """A hash of the conversation's id, or "" if the editor gives none."""

    def tool(self, name: str) -> str:
        """Formats the name of one of the memory's tools as this editor shows it to the model."""

    def say(self, heading: str, lines: Sequence[str]) -> str:
        """Returns the heading and those lines that fit and are new to the conversation, or "" if none is."""

    def has_recorded(self, fact: str) -> bool: ...

    def record_once(self, fact: str) -> bool:
        """Records a fact about the conversation, and returns whether it is new. It survives a compaction."""
