"""Notes that are Markdown and nothing more: another store's topics, a memory bank's files, and any other note."""

import os
import re
from dataclasses import replace
from pathlib import Path

from ctxup.memory.importers.record_status import ACCEPTED, read_status
from ctxup.memory.importers.source import (
    GLOB_KEYS,
    ORIGIN_KEY,
    ImportedNote,
    Source,
    SourceFile,
    kept_fields,
    topic_name,
    with_status,
)
from ctxup.memory.model.config import DEFAULT_PATH
from ctxup.memory.model.frontmatter import Frontmatter, field_text
from ctxup.memory.model.path_trigger import glob_problem
from ctxup.memory.model.topic import Topic, references, short
from ctxup.memory.store.guard import is_valid_name


def plain_note(file: SourceFile, kind: str = "note") -> ImportedNote:
    """Returns a note with all of the file's frontmatter. Keys that mean the same as one of ours become that one."""
    topic, parts = Topic(file.stem, file.text), Frontmatter(file.text.strip())
    fields = topic.fields
    described = fields.get("description") or fields.get("summary") or ("" if topic.title else fields.get("title", ""))
    used = () if fields.get("description") else ("summary",)
    note = ImportedNote(
        topic_name(file.stem),
        described,
        topic.body,
        kind,
        keywords=topic.keywords,
        paths=tuple(dict.fromkeys(glob for key in GLOB_KEYS for glob in parts.items(key))),
        pinned=topic.pinned,
        other_fields=kept_fields(file.text, *GLOB_KEYS, "pinned", *used),
    )
    said = fields.get("status", "")
    status = read_status([said])._replace(supersedes=tuple(topic.superseded_names))
    if newer := references(fields.get("superseded_by", "")):
        status = status._replace(superseded_by=tuple(newer))
    if status.kind not in ("", ACCEPTED) and not described:
        note = replace(note, description=topic.description)
    note = with_status(note, status, said)
    if problem := next(filter(None, map(glob_problem, note.paths)), ""):
        # As `paths` it would fail `memory check`, so it is kept where nothing reads it.
        unusable = [glob for glob in note.paths if glob_problem(glob)]
        return replace(
            note,
            paths=tuple(glob for glob in note.paths if glob not in unusable),
            other_fields=note.other_fields + field_text("source_paths", unusable),
            remark=f"The glob '{short(unusable[0], 60)}' is not used: it {problem}. {note.remark}".strip(),
        )
    return note


class Topics(Source):
    """The topics of another `.opencontext`. They keep their names, and a lesson stays one."""

    kind = "topic"

    def parse(self, file: SourceFile) -> ImportedNote | None:
        topic = Topic(file.stem, file.text)
        if not (DEFAULT_PATH in file.path.parent.parts or topic.severity or ORIGIN_KEY in topic.fields):
            return None
        note = plain_note(file, "lesson" if topic.severity else self.kind)
        return replace(note, name=file.stem) if is_valid_name(file.stem) else note


class _FolderOfNotes(Source):
    """A tool's folder of notes. Whatever their headings, none is a decision record."""

    folders: tuple[str, ...]

    def find(self, project: Path) -> list[Path]:
        return [project / folder for folder in self.folders if os.path.isdir(project / folder)]

    def parse(self, file: SourceFile) -> ImportedNote | None:
        path = file.path.as_posix()
        below = next((path.rpartition(f"/{each}/")[2] for each in self.folders if f"/{each}/" in path), None)
        if below is None:
            return None
        # `techContext.md` becomes tech-context, and `auth/login.md` auth-login.
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", os.path.splitext(below)[0])
        note = plain_note(file, self.kind)
        is_described = note.description or Topic("", file.text).title
        description = note.description if is_described else re.sub(r"[-_/]+", " ", words).capitalize()
        return replace(note, name=topic_name(words), description=description)


class MemoryBank(_FolderOfNotes):
    """Cline's memory bank, also where Roo Code and Kilo keep it."""

    kind = "memory bank file"
    folders = ("memory-bank", "memory_bank", "cline_docs", ".kilocode/rules/memory-bank", "docs/memory-bank")


class SerenaMemories(_FolderOfNotes):
    kind = "Serena note"
    folders = (".serena/memories",)
