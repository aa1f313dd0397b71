"""The kinds of source that `memory import` reads. To add one, write a module with a `Source` and list it here."""

import os
from collections.abc import Sequence
from pathlib import Path

from ctxup.memory.importers.auto_memory import AutoMemory
from ctxup.memory.importers.decision_records import DecisionRecords
from ctxup.memory.importers.source import ImportedNote, Source, topic_name
from ctxup.memory.model.topic import Topic

SOURCES: tuple[Source, ...] = (AutoMemory(), DecisionRecords())
"""A file that the user names goes to the first of these that recognises it."""


def find_sources(project: str, editor_memories: Sequence[Path]) -> dict[Path, Source | None]:
    """Returns the files and folders that a project can import, the project's own first, each with its kind."""
    root = Path(os.path.realpath(project))
    found = [(path, source) for source in SOURCES for path in source.find(root, editor_memories)]
    return dict(sorted(found, key=lambda each: each[0] in editor_memories))


def parse_any(path: Path, topic: Topic, text: str) -> list[ImportedNote]:
    """Parses a file of unknown kind. One that no source recognises is a plain note."""
    for source in SOURCES:
        if (notes := source.parse(path, text, is_known=False)) is not None:
            return notes
    name = topic_name(path.stem)
    return [ImportedNote(name, topic.full_description, topic.body, status=topic.status, keywords=topic.keywords)]
