"""The last step of `uninstall --purge`: deletes ctxup's own records, keys and backups."""

import os
import shutil

from ctxup.base.errors import CtxupError
from ctxup.base.project_root import is_inside
from ctxup.commands.execute import Report
from ctxup.engine.apply import check_can_record, locked
from ctxup.engine.receipt import FileRecord, Receipt
from ctxup.memory.setup import personal_folder
from ctxup.parts.proposal import Problem
from ctxup.state.context import Context


def purge_warning(context: Context) -> str:
    """What a purge would delete, for the user to confirm."""
    keys, owed = context.store.names(), _files_owed_an_original(context)
    doomed = [
        *([f"the stored {'key' if len(keys) == 1 else 'keys'} for {', '.join(keys)}"] if keys else []),
        *([f"the saved copy of what ctxup replaced in {owed}"] if owed else []),
        "the backups of your files and of the memory",
    ]
    return f"--purge deletes {', '.join(doomed)}, and the history that `ctxup undo` needs."


def _files_owed_an_original(context: Context) -> str:
    paths = {path for path, version in context.receipt.set_aside if version.owes_original}
    return ", ".join(map(context.host.pretty, sorted(paths)))


def originals_newly_owed(report: Report) -> list[Problem]:
    """Stops --purge once for each replaced value that this run could not restore, since we have its only copy."""

    def owed(record: FileRecord | None) -> int:
        return sum(each.owes_original for each in record.set_aside) if record else 0

    fix = "To keep it, uninstall where ctxup's version of the file is. To go on without it, run this again."
    return [
        Problem(CtxupError(f"--purge would delete what ctxup replaced in {change.path}.", fix, code="original_owed"))
        for change in report.plan.changes
        if owed(change.record_after) > owed(change.record_before)
    ]


def purge(context: Context, report: Report) -> str:
    """Deletes ctxup's own records and keys, and returns what to tell the user."""
    state = context.host.state_dir
    if os.path.lexists(state):
        check_can_record(state)
    if owed := _files_owed_an_original(context if report.dry_run else Context.load(context.host)):
        report.warnings.append(f"--purge deletes the saved copy of what ctxup replaced in {owed}.")
    if report.dry_run:
        return f"--purge would then delete the stored keys and ctxup's records in {context.host.pretty(state)}."
    if state.exists():
        with locked(state):
            if Receipt.read(state).owners:
                cause = "Another ctxup has just installed something."
                report.problems.append(Problem(CtxupError(cause, "Run this again.", code="still_installed")))
                return "Nothing was purged."
            context.store.purge()
            context.secrets.purge()
            for folder in (state / "journal", *state.glob("memory-backups-*")):
                shutil.rmtree(folder, ignore_errors=True)
            # Files go by name, because on macOS the user's own templates share this folder.
            for file in (*state.glob("*.json"), *state.glob(".*.tmp")):
                file.unlink()
        for file in (*state.glob("*lock"), state / ".gitignore"):
            file.unlink(missing_ok=True)
    # Variables or a link can put the personal memory inside the cache folder.
    if not is_inside(personal_folder(context.host), context.host.cache_dir.resolve()):
        shutil.rmtree(context.host.cache_dir, ignore_errors=True)
    # This comes last, because on Windows the cache is inside this folder.
    if state.exists() and not any(state.iterdir()):
        state.rmdir()
    return "The stored keys, the receipt, the backups and the cache were deleted."
