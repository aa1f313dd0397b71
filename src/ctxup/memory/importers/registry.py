"""The kinds of source that `memory import` reads. To add one, write a `Source` and list it here."""

import os
from pathlib import Path

from ctxup.memory.importers.auto_memory import AutoMemory
from ctxup.memory.importers.decision_records import DecisionRecords
from ctxup.memory.importers.notes import MemoryBank, SerenaMemories, Topics
from ctxup.memory.importers.rule_files import RuleFiles
from ctxup.memory.importers.source import Source

SOURCES: tuple[Source, ...] = (Topics(), MemoryBank(), SerenaMemories(), RuleFiles(), AutoMemory(), DecisionRecords())
"""A file that the user names goes to the first of these that recognises it. If none does, it is a plain note."""


def find_sources(project: str) -> dict[Path, Source]:
    """Returns the files and folders in a project that could be imported, each with its kind."""
    root = Path(os.path.realpath(project))
    found = {Path(os.path.realpath(path)): source for source in SOURCES for path in source.find(root)}
    # A cloned repository must not be able to have files from elsewhere copied into it.
    return {path: source for path, source in found.items() if path.is_relative_to(root)}
