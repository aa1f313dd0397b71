"""The interface of an import source, and the note that it produces."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ctxup.base.frozen import frozen
from ctxup.memory.language.words import fold

_MAX_NAME_LENGTH = 80


@frozen
class ImportedNote:
    name: str
    """The preferred name for its topic."""
    description: str
    body: str
    kind: str = "note"
    """What messages call it, such as a "decision record" or a note."""
    personal: bool = False
    status: str = "active"
    supersedes: tuple[str, ...] = ()
    """File names or numbers of other notes, as the source gives them. So is `superseded_by`."""
    superseded_by: tuple[str, ...] = ()
    keywords: str = ""


class Source(Protocol):
    """One kind of notes that another tool keeps."""

    def find(self, project: Path, editor_memories: Sequence[Path]) -> list[Path]:
        """Returns the files or folders of this kind that an import without paths reads.

        `editor_memories` are the folders in which editors would keep their own notes on the project.
        """

    def parse(self, path: Path, text: str, *, is_known: bool) -> list[ImportedNote] | None:
        """Returns the notes in a file, or None if it is not of this kind. `is_known` means that `find` led to it."""


def topic_name(text: str) -> str:
    """Turns a file's stem into a valid name. A hash stands in for letters that a name cannot have."""
    slug = "-".join(re.findall("[a-z0-9]+", fold(text)))
    if slug and fold(text).isascii() and len(slug) <= _MAX_NAME_LENGTH:
        return slug
    return f"{slug[:_MAX_NAME_LENGTH].strip('-') or 'note'}-{digest(text)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
