"""The interface of an import source, the file that it is given, and the note that it produces."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from ctxup.base.frozen import frozen
from ctxup.memory.importers import record_status
from ctxup.memory.importers.record_status import RecordStatus
from ctxup.memory.language.words import fold
from ctxup.memory.model.frontmatter import Frontmatter, normalised
from ctxup.memory.model.topic import STATUSES, short

ORIGIN_KEY, HASH_KEY = "imported_from", "import_v1"
GLOB_KEYS = ("paths", "globs", "applyto", "filematchpattern")
"""What Claude Code, Cursor, Copilot and Kiro call our `paths`."""
_REWRITTEN_KEYS = ("description", "status", "supersedes", "superseded_by", "keywords", "tags", ORIGIN_KEY, HASH_KEY)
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
    """Whether it is about the user, and so belongs in the personal store."""
    private: bool = False
    """Whether it may be either about the user or about one project, so that no store is safe unless it is asked for."""
    status: str = "active"
    is_adopted: bool = True
    """False for a proposal or a rejected one, which supersedes nothing."""
    supersedes: tuple[str, ...] = ()
    """File names or numbers of other notes, as the source gives them. So is `superseded_by`."""
    superseded_by: tuple[str, ...] = ()
    keywords: str = ""
    paths: tuple[str, ...] = ()
    pinned: bool = False
    other_fields: str = ""
    """The rest of the source's frontmatter, as it was written."""
    remark: str = ""
    """What the user should know about how it was understood."""


class SourceFile(NamedTuple):
    path: Path
    text: str
    root: Path
    """The folder from which the globs in `paths` start, in the store that it is imported into."""
    was_found: bool = False
    """Whether the source's own `find` led to it."""

    @property
    def stem(self) -> str:
        """Its name without suffixes. A `README.md` or `index.md` goes by the name of its folder."""
        stem = self.path.stem.removesuffix(".instructions")
        return self.path.parent.name if stem.lower() in ("readme", "index") else stem


class Source:
    """One kind of notes that another tool keeps."""

    kind: ClassVar[str]
    """What messages call one of its notes."""
    is_imported_unasked: ClassVar[bool] = False
    """Whether an import without paths takes what `find` returns. If not, it only names that."""
    suffixes: ClassVar[tuple[str, ...]] = ()
    """What its files may end in, besides Markdown's suffixes."""

    def find(self, project: Path) -> list[Path]:
        """Returns the files or folders of this kind that the project has."""
        return []

    def parse(self, file: SourceFile) -> ImportedNote | None:
        """Returns the note in a file, or None if the file is not of this kind."""
        raise NotImplementedError


def with_status(note: ImportedNote, status: RecordStatus, said: str) -> ImportedNote:
    """Gives a note the nearest of our three statuses. Where that would mislead, its description says more."""
    ours, prefix = {
        record_status.SUPERSEDED: ("superseded", ""),
        record_status.DEPRECATED: ("deprecated", ""),
        record_status.REJECTED: ("deprecated", "Rejected: "),
        record_status.PROPOSED: ("active", "Proposed: "),
    }.get(status.kind, ("active", ""))
    is_unknown = said and not (status.kind or status.supersedes)
    return replace(
        note,
        description=prefix + note.description,
        status=ours,
        is_adopted=not prefix,
        supersedes=status.supersedes,
        superseded_by=status.superseded_by,
        remark=f"Its status '{short(said.strip('*_ '), 40)}' is not known, so it is active." if is_unknown else "",
    )


def kept_fields(text: str, *also_rewritten: str) -> str:
    """Returns the frontmatter lines that an import copies. A status that is not ours is kept as `source_status`."""
    parts = Frontmatter(text.strip().replace("\r\n", "\n"))
    written = parts.written()
    lines = [line for key, line in written.items() if key not in (*_REWRITTEN_KEYS, *also_rewritten)]
    if normalised(parts.fields().get("status", "")) not in ("", *STATUSES):
        lines.append("source_status:" + written["status"].partition(":")[2])
    return "".join(re.sub("-{3,}", "--", line) + "\n" for line in lines)


def topic_name(text: str) -> str:
    """Turns a file's stem into a valid name. A hash stands in for letters that a name cannot have."""
    slug = "-".join(re.findall("[a-z0-9]+", fold(text)))
    if slug and fold(text).isascii() and len(slug) <= _MAX_NAME_LENGTH:
        return slug
    return f"{slug[:_MAX_NAME_LENGTH].strip('-') or 'note'}-{digest(text)}"


def digest(text: str, length: int = 8) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
