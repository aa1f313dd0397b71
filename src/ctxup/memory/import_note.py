"""A note from another tool on its way into the memory, and what the parsers for such notes share."""

import hashlib
import re

from ctxup.base.frozen import frozen
from ctxup.memory.words import fold

_MAX_NAME_LENGTH = 80


@frozen
class ImportedNote:
    name: str
    """The preferred name for its topic."""
    description: str
    body: str
    kind: str = "note"
    """"decision record", "auto-memory note" or "note"."""
    personal: bool = False
    status: str = "active"
    supersedes: tuple[str, ...] = ()
    """File names or numbers of other notes, as the source gives them. So is `superseded_by`."""
    superseded_by: tuple[str, ...] = ()
    keywords: str = ""


def topic_name(text: str) -> str:
    """Turns a file's stem into a valid name. A hash stands in for letters that a name cannot have."""
    slug = "-".join(re.findall("[a-z0-9]+", fold(text)))
    if slug and fold(text).isascii() and len(slug) <= _MAX_NAME_LENGTH:
        return slug
    return f"{slug[:_MAX_NAME_LENGTH].strip('-') or 'note'}-{digest(text)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
