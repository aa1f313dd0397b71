"""What recall needs from a hook. Import this only for type checking, since `typing` is slow to load."""

from collections.abc import Sequence
from typing import Protocol

from ctxup.memory.recall.delivery import Delivery


class Listener(Protocol):
    """The conversation that notes are for. `providers/local/hooks.py` implements this for a hook event."""

    editor: str
    """The id of the editor's hook protocol, or "" in a preview."""
    is_preview: bool
    """True for `ctxup memory recall`, which must leave no record."""
    can_deny: bool
    """Whether the editor goes on after a denied command, and tells the model why."""
    enforces: bool
    """Whether the user chose `--hooks enforce`."""
    used: int
    """How many characters other providers have already added in this hook."""
    room: int
    """How many characters `say` may return."""
    delivered: list[Delivery]
    """What it has been given in this hook."""

    @property
    def conversation_key(self) -> str:
        """A hash of the conversation's id, or "" if the editor gives none."""

    def tool(self, name: str) -> str:
        """Formats the name of one of the memory's tools as this editor shows it to the model."""

    def loads_rule_file(self, path: str) -> bool:
        """Whether the editor loads this file by itself."""

    def share_of_limit(self, text: str) -> float:
        """Returns 1 for the longest text that the editor passes on whole. Editors count in different units."""

    def say(self, heading: str, lines: Sequence[str]) -> str:
        """Returns the heading and those lines that fit and are new to the conversation, or "" if none is."""

    def has_claimed(self, key: str) -> bool:
        """Whether `claim` got this key, or `say` this line."""

    def claim(self, key: str) -> bool:
        """Records that the model was told something, and returns whether that is new. A compaction undoes it."""

    def has_recorded(self, fact: str) -> bool: ...

    def record_once(self, fact: str) -> bool:
        """Records a fact about the conversation, and returns whether it is new. It survives a compaction."""
