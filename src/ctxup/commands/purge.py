"""The last step of `uninstall --purge`: deletes ctxup's own records, keys and backups."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ctxup.base import disk, git
from ctxup.base.errors import CtxupError
from ctxup.base.placeholders import secrets_named_in
from ctxup.base.project_root import is_inside
from ctxup.base.terminal_text import one_line, plural
from ctxup.commands.execute import Report
from ctxup.conversations.index import INDEX_FOLDER
from ctxup.engine.apply import check_can_record, locked
from ctxup.engine.journal import Journal
from ctxup.engine.receipt import FileRecord, Receipt
from ctxup.formats.text import decode_lossy
from ctxup.memory.setup import history_folders, personal_folder
from ctxup.parts.proposal import Problem
from ctxup.secrets.known import UNKNOWN_FILE, known_keys
from ctxup.secrets.recognition import fingerprint
from ctxup.servers.inventory import take_full_inventory
from ctxup.state.context import Context


def purge_warning(context: Context) -> str:
    """What a purge would delete, for the user to confirm."""
    keys, owed = context.store.names(), _files_owed_an_original(context)
    doomed = [
        *([f"the stored {'key' if len(keys) == 1 else 'keys'} for {', '.join(keys)}"] if keys else []),
        *([plural(len(secrets), "stored secret")] if (secrets := context.secrets.names()) else []),
        *([f"the saved copy of what ctxup replaced in {owed}"] if owed else []),
        *(["the index of conversations"] if (context.host.data_dir / INDEX_FOLDER).exists() else []),
        "the backups of your files and of the memory",
    ]
    return f"--purge deletes {', '.join(doomed)}, and the history that `ctxup undo` needs."


def secrets_in_use(context: Context, more_projects: Sequence[Path]) -> tuple[str, str]:
    """Describes the entries that need a stored secret, and the secrets whose entries may only be out of sight."""
    host, stored = context.host, set(context.secrets.names())
    if not stored:
        return "", ""
    inventory = take_full_inventory(context, *more_projects)
    entries = [*inventory.entries, *inventory.incomplete, *inventory.replaced]
    needed = {
        (entry.name, entry.config.path)
        for entry in entries
        if not stored.isdisjoint(secrets_named_in([repr(entry.fields)]))
    }
    # Any other file is searched as text: one that does not parse, or one in a project that only these records know.
    journal, used_in = Journal(host.state_dir), context.secrets.used_in()
    written = [entry for run in map(journal.read, journal.numbers()) if run for entry in run.files]
    others = {Path(path) for path in used_in if path != UNKNOWN_FILE}
    others |= {Path(each.path) for each in written} | {each.path for each in inventory.unreadable}
    # Release 0.2.0 did not record which file needs a secret, so only its journal can show that none does any more.
    taken_out = secrets_named_in([repr(step.before) for entry in written for step in entry.steps])
    unrecorded = set(used_in.get(UNKNOWN_FILE, ())).difference(taken_out)
    unseen = {(name, "a file that an older ctxup secured") for name in unrecorded}
    for path in others - {path.resolve() for _, path in needed} - {path for _, path in needed}:
        names = stored.intersection(secrets_named_in([_text_of(path)]))
        needed |= {(name.partition("/")[0], path) for name in names}
        if missing := set(used_in.get(str(path), ())) - names:
            # The entry was deleted by hand, unless its file has moved, or git has it in a stash or on a branch.
            elsewhere = secrets_named_in([decode_lossy(git.history_of(host, path))]) if path.exists() else missing
            unseen |= {(name, host.pretty(path)) for name in missing.intersection(elsewhere)}
    # A secret that an entry has in plaintext again is not the only copy.
    in_plaintext = set(map(fingerprint, known_keys(host.state_dir).find_in(repr([each.fields for each in entries]))))
    unaccounted = {
        (name.partition("/")[0], where)
        for name, where in unseen
        if name in stored and context.secrets.fingerprint_of(name) not in in_plaintext
    }
    return _described({(name, host.pretty(path)) for name, path in needed}), _described(unaccounted)


def _described(servers_in_files: set[tuple[str, str]]) -> str:
    return ", ".join(f"{one_line(name)} in {where}" for name, where in sorted(servers_in_files))


def _text_of(path: Path) -> str:
    try:
        return decode_lossy(disk.read_bytes(path) or b"")
    except CtxupError:
        return ""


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
    data = context.host.data_dir
    if state.exists() or data.exists():
        with locked(state):
            if Receipt.read(state).owners:
                cause = "Another ctxup has just installed something."
                report.problems.append(Problem(CtxupError(cause, "Run this again.", code="still_installed")))
                return "Nothing was purged."
            context.store.purge()
            context.secrets.purge()
            for folder in (state / "journal", data / INDEX_FOLDER, *history_folders(context.host)):
                shutil.rmtree(folder, ignore_errors=True)
            # Files go by name, because on macOS the user's own templates share this folder.
            for file in (
                file for folder in (state, data) for name in ("*.json", ".*.tmp") for file in folder.glob(name)
            ):
                file.unlink()
        for file in (*state.glob("*lock"), *data.glob("*lock"), state / ".gitignore", data / ".gitignore"):
            file.unlink(missing_ok=True)
    # Variables or a link can put the personal memory inside the cache folder.
    if not is_inside(personal_folder(context.host), context.host.cache_dir.resolve()):
        shutil.rmtree(context.host.cache_dir, ignore_errors=True)
    # This comes last, because on Windows the cache is inside this folder.
    for folder in (state, data):
        if folder.exists() and not any(folder.iterdir()):
            folder.rmdir()
    return "The stored keys, the receipt, the backups and the cache were deleted."
