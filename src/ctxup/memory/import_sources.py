"""Says where notes to import come from, and finds a project's folders of decision records."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ctxup.base.project_root import is_inside
from ctxup.memory.folder import decode, read_file

DECISION_RECORD = "decision record"
AUTO_MEMORY = "auto-memory note"
_PARENTS = ("doc", "docs", "documentation", "architecture")
_FOLDER = re.compile(r"(?i)\.?(?:adrs?|madr|(?:architectur(?:e|al)[-_ ])?decisions?(?:[-_ ](?:records?|log))?)")


class ImportSource(NamedTuple):
    path: Path
    kind: str = ""
    """The kind of note that a folder is known to hold. If it is empty, each file's content decides."""


def decision_folders(project: Path) -> list[Path]:
    """Returns the usual folders for decision records that this project has, and the one that adr-tools names."""
    found: list[Path] = []
    level = [project]
    for _ in range(3):
        children = [child for folder in level for child in _subfolders(folder)]
        found += (child for child in children if _FOLDER.fullmatch(child.name))
        level = [child for child in children if child.name.lower() in _PARENTS]
    try:
        named = decode(read_file(str(project / ".adr-dir"), 4096))[0].strip()
        found += [Path(os.path.realpath(project / named))] if named else []
    except (OSError, ValueError):
        pass
    # A cloned repository must not be able to have files from elsewhere copied into it.
    return [each for each in dict.fromkeys(found) if is_inside(os.path.realpath(each), project) and os.path.isdir(each)]


def _subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if child.is_dir())
    except OSError:
        return []
