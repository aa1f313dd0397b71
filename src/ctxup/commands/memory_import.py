"""`memory import`: finds other tools' notes for a project, and says so during setup.

Setup loads this module, so the memory itself is imported only once there is something to read.
"""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.launcher import shell_line
from ctxup.base.terminal_text import plural
from ctxup.editors.registry import EDITORS
from ctxup.memory.import_sources import AUTO_MEMORY, DECISION_RECORD, ImportSource, decision_folders

if TYPE_CHECKING:
    from ctxup.commands.execute import Report
    from ctxup.memory.importing import ImportStep


def plan_import(host: Host, project: Path | None, paths: Sequence[Path], warnings: list[str]) -> "list[ImportStep]":
    """Plans the import of `paths`, or else of what is found. With no project, every note is personal."""
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist.", "Give a Markdown file, or a folder of them.")
    sources = [ImportSource(path) for path in paths] or (_found_in(host, project) if project else [])
    if not sources:
        return []
    from ctxup.memory.importing import plan
    from ctxup.memory.layers import Layer, personal_layer
    from ctxup.memory.store import Memory

    shared = Memory(Layer(os.path.realpath(project)), host, warnings) if project else None
    return plan(sources, shared, Memory(personal_layer(host.config_dir), host, warnings))


def _found_in(host: Host, project: Path) -> list[ImportSource]:
    project = Path(os.path.realpath(project))
    records = [ImportSource(folder, DECISION_RECORD) for folder in decision_folders(project)]
    folders = [folder for editor in EDITORS.values() for folder in editor.memory_folders(host, project)]
    return [*records, *(ImportSource(folder, AUTO_MEMORY) for folder in folders if os.path.isdir(folder))]


def mention_notes_to_import(host: Host, report: "Report", projects: Sequence[Path]) -> None:
    """Adds a note for each project in which an import would add something."""
    for project in projects:
        try:
            counts = Counter(step.kind for step in plan_import(host, project, (), []) if step.action == "add")
        except CtxupError:
            continue  # Setup reports a memory that cannot be used.
        if counts:
            found = " and ".join(plural(count, kind) for kind, count in counts.items())
            where = () if host.cwd == project else ("--project-path", str(project))
            command = shell_line(host, ("ctxup", "memory", "import", *where))
            report.notes.append(f"Found {found}. To start the memory with them, run `{command}`.")
            report.importable.append(project)
