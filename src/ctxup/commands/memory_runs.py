"""Puts `memory` commands into the journal, so that `history` lists them and `undo` takes them back.

A run in the journal holds only an id. The texts stay in the memory's history, whose records name that id.
"""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.memory.library import Author

if TYPE_CHECKING:
    from ctxup.engine.changes import FileChange


def journaled_author(host: Host, command: str) -> Author:
    """Returns the author of a command's changes, who adds the run to the journal just before the first of them."""
    memory_run = os.urandom(8).hex()

    def add_to_journal() -> None:
        from ctxup.engine.apply import record_run

        record_run(host.state_dir, command, memory_run=memory_run)

    return Author(f"ctxup {command}", memory_run, add_to_journal)


def take_back(host: Host, numbers: Collection[int], *, dry_run: bool) -> "tuple[list[FileChange], list[CtxupError]]":
    """Takes back these runs' changes to topics. Returns them for the report, and what can never be taken back.

    Raises before changing anything if a store cannot be written just now, so that the runs can be undone later.
    """
    from ctxup.engine.changes import FileChange
    from ctxup.engine.journal import Journal
    from ctxup.engine.reading import Snapshot
    from ctxup.memory.setup import files_by_run, take_back_runs

    runs = [run for run in map(Journal(host.state_dir).read, numbers) if run and run.memory_run]
    if not (ids := [run.memory_run for run in runs]):
        return [], []
    for each in take_back_runs(host, ids, dry_run=True):
        if each.problem and each.problem.code not in ("gone", "no_backup"):
            raise each.problem
    recorded = files_by_run(host.state_dir, ids)
    problems = [
        CtxupError(
            f"Run {run.number} ({run.command}) left nothing in the memory's history, so it was not taken back.",
            'The project may set "history" limits. Committed versions are in `git log`.',
            code="no_backup",
        )
        for run in runs
        if run.memory_run not in recorded
    ]
    changes = []
    for each in take_back_runs(host, ids, dry_run=dry_run):
        after = each.current if each.problem else each.restored
        change = FileChange(each.path, Snapshot(each.path, each.current, None), after, None, None, _never_planned_again)
        if change.touches_file and not dry_run:
            change.notes.append("removed" if after is None else "restored")
        change.notes += each.notes
        changes.append(change)
        problems += filter(None, [each.problem])
    return changes, problems


def _never_planned_again() -> "FileChange":
    raise AssertionError("The engine only reports a topic's change, and never applies it.")
