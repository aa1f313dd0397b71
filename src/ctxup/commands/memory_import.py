"""`memory import`: finds other tools' notes for a project, and says so during setup.

Setup loads this module, so the memory itself is imported only when it is needed.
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
from ctxup.providers.registry import PROVIDERS

if TYPE_CHECKING:
    from ctxup.commands.execute import Report
    from ctxup.memory.library import Importer, ImportStep, Library, OtherSource


def open_project(host: Host, project: Path, *, dry_run: bool = False) -> "Library":
    from ctxup.commands.memory_runs import journaled_author
    from ctxup.memory.library import open_memory

    return open_memory(
        host,
        [os.path.realpath(project)],
        personal=False,
        quick=True,
        dry_run=dry_run,
        author=journaled_author(host, "memory import"),
    )


def plan_import(library: "Library", paths: Sequence[Path] = (), *, again: bool = False) -> "list[ImportStep]":
    """Plans the import of `paths`, or else of the project's decision records."""
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist.", "Give a Markdown file, or a folder of them.")
    return _importer(library, again=again).plan(paths)


def other_sources(library: "Library") -> "list[OtherSource]":
    """Returns the project's rule files and other tools' memories, which are imported only if they are named."""
    return _importer(library).other_sources()


def editors_own_notes(library: "Library") -> dict[Path, str]:
    """Returns the folders in which editors keep private notes on the project, each with the editor's name."""
    host, project = library.primary.host, Path(library.primary.root)
    folders = {folder: editor.name for editor in EDITORS.values() for folder in editor.memory_folders(host, project)}
    return {folder: name for folder, name in folders.items() if any(folder.glob("*.md"))}


def _importer(library: "Library", *, again: bool = False) -> "Importer":
    return library.importer([provider.markers for provider in PROVIDERS.values()], again=again)


def mention_notes_to_import(host: Host, report: "Report", projects: Sequence[Path]) -> None:
    """Adds a note for each project in which an import would add something."""
    for project in projects:
        try:
            counts = Counter(
                step.kind for step in plan_import(open_project(host, project, dry_run=True)) if step.action == "add"
            )
        except CtxupError:
            continue  # Setup reports a memory that cannot be used.
        if counts:
            found = " and ".join(plural(count, kind) for kind, count in counts.items())
            where = () if host.cwd == project else ("--project-path", str(project))
            command = shell_line(host, ("ctxup", "memory", "import", *where))
            report.notes.append(f"Found {found}. To start the memory with them, run `{command}`.")
            report.importable.append(project)
