"""What a review finds."""

from ctxup.base.frozen import frozen
from ctxup.memory.importers.source import digest
from ctxup.memory.store.store import Store

RULE = "rule"
CORRECTION = "correction"
UNTRIGGERED = "untriggered"
DUPLICATE = "duplicate"
STALE = "stale"
UNUSED = "unused"
KINDS = (RULE, CORRECTION, UNTRIGGERED, DUPLICATE, STALE, UNUSED)


@frozen
class ReviewFinding:
    kind: str
    store: Store
    """The store that its fix changes."""
    text: str
    """The proposed rule, or what is wrong."""
    topics: tuple[str, ...] = ()
    """The existing topics that it is about. Of duplicates, the first one is kept."""
    commands: tuple[str, ...] = ()
    """The triggers that its fix adds."""
    source: str = ""
    """Where a proposed rule was stated, for the user."""
    origin: str = ""
    """The `imported_from` of a lesson that is made from a rule file."""

    @property
    def key(self) -> str:
        """Identifies it from one review to the next, and reveals nothing of its text."""
        about = sorted(self.topics) or [self.text.casefold()]
        return digest("\n".join([self.kind, self.store.root, *about]), 16)

    @property
    def fix(self) -> str:
        """Says what accepting it does."""
        pauses = " or ".join(f"`{each}`" for each in self.commands)
        if self.kind in (RULE, CORRECTION):
            return f"Save it as a lesson in {self.store.title}" + (pauses and f", and pause {pauses}")
        if self.kind == UNTRIGGERED:
            return f"Pause {pauses}"
        return f"Merge them into {self.topics[0]}" if self.kind == DUPLICATE else "Retire it"
