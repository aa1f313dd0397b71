"""Carries out a plan. This is the only code that changes a user's file."""

import contextlib
import errno
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ctxup.base import disk, locks
from ctxup.base.errors import CtxupError
from ctxup.engine.changes import FileChange, Plan
from ctxup.engine.journal import (
    Journal,
    JournalEntry,
    Run,
    commit,
    recover,
    remove_unused_folders,
    temporary_for,
    unused_folders,
)
from ctxup.engine.reading import Snapshot, keeps_changing
from ctxup.engine.receipt import PENDING_NAME, Patch, Receipt, content_hash, patch_between, patched, stamp_of
from ctxup.formats.text import encoding_of

_LOCK_SECONDS = 120
_WRITE_ATTEMPTS = 30
# A bind mount or another user's file gives these errors on rename or chown, but can be written in place.
_CANNOT_REPLACE = (errno.EBUSY, errno.EXDEV, errno.EPERM)


def apply(plan: Plan, plan_again: Callable[[Receipt], Plan]) -> Plan:
    """Writes the plan's changes and records them. Returns the plan as it was carried out.

    If another run changed the receipt in the meantime, `plan_again` makes a new plan. If somebody changed a file,
    just that file is planned again.
    """
    state_dir = plan.receipt.state_dir
    is_unfinished = os.path.exists(state_dir / PENDING_NAME) or any(map(_is_empty, unused_folders(plan.receipt)))
    if not (plan.touches_anything or is_unfinished):
        return plan
    check_can_record(state_dir)
    try:
        with locked(state_dir):
            recover(state_dir)
            if plan.receipt.stamp != stamp_of(state_dir):
                plan = plan_again(Receipt.read(state_dir))
            if plan.touches_anything:
                _carry_out(plan)
            else:
                remove_unused_folders(plan.receipt)  # An earlier run may have failed to.
    except OSError as error:
        raise _cannot_record(state_dir, str(error.strerror or error)) from error
    return plan


def _is_empty(folder: str) -> bool:
    try:
        return not os.listdir(folder)
    except OSError:
        return False


def check_can_record(state_dir: Path) -> None:
    """Raises an error if the state folder cannot be written, so that a preview fails where the run would."""
    for folder in (state_dir, Journal(state_dir).folder):
        nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
        if not os.path.isdir(nearest):
            raise _cannot_record(state_dir, f"{nearest} is not a folder")
        if not disk.is_writable(nearest):
            raise _cannot_record(state_dir, f"{nearest} is read-only")
    if os.path.exists(state_dir / "lock") and not os.access(state_dir / "lock", os.W_OK):
        raise _cannot_record(state_dir, "its lock file cannot be written")


def _cannot_record(state_dir: Path, reason: str) -> CtxupError:
    return CtxupError(
        f"ctxup cannot keep its records in {state_dir}: {reason}.",
        "No file was damaged. Free some space or correct the permissions, then run this again.",
        code="state_unwritable",
    )


@contextlib.contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """Holds the lock that lets only one ctxup write at a time."""
    busy = CtxupError(
        f"Another ctxup has been running for over {_LOCK_SECONDS} seconds.",
        "Wait for it to finish or stop it, then run this again.",
        code="locked",
    )
    disk.make_private_folder(state_dir)
    with locks.holding(state_dir / "lock", _LOCK_SECONDS, busy):
        yield


def _carry_out(plan: Plan) -> None:
    receipt = plan.receipt
    pending = receipt.state_dir / PENDING_NAME
    choices = patched(receipt.choices, plan.choices)
    run = Run(
        number=Journal(receipt.state_dir).next_number(),
        time=_now(),
        command=plan.command,
        files=[],
        choices=plan.choices,
        choices_back=patch_between(choices, receipt.choices),
        undoes=plan.undoes,
    )
    scrubbed = _scrub_records(plan)
    entries = [scrubbed(_journal_entry(plan, change)) for change in plan.changes]

    def save_pending() -> None:
        run.files = [entry for entry in entries if entry]
        run.save(pending)

    save_pending()
    pending_is_exact = True
    for index, change in enumerate(plan.changes):
        for attempt in range(1, _WRITE_ATTEMPTS + 1):
            if not change.touches_file or _try_to_write(change, last=attempt == _WRITE_ATTEMPTS):
                break
            change = plan.changes[index] = change.plan_again()
            entries[index] = scrubbed(_journal_entry(plan, change))
            save_pending()
        if change.problem and (abandoned := entries[index]):
            receipt.folders.update(abandoned.new_folders)
            entries[index], pending_is_exact = None, False
    run.files = [entry for entry in entries if entry]
    commit(receipt, run, pending_is_exact=pending_is_exact)
    plan.run_number = run.number


def _scrub_records(plan: Plan) -> Callable[[JournalEntry | None], JournalEntry | None]:
    """Takes the plan's `moved_secrets` out of the earlier records. Returns the same treatment for the new ones."""
    if not plan.moved_secrets:
        return lambda entry: entry
    from ctxup.engine.moved_secrets import Scrubber

    scrubber, receipt = Scrubber(plan.moved_secrets), plan.receipt
    scrubber.journal(Journal(receipt.state_dir))
    receipt.files = {path: scrubber.record(record, is_current=True) for path, record in receipt.files.items()}
    return lambda entry: entry and scrubber.entry(entry, is_current=True)


def _try_to_write(change: FileChange, *, last: bool) -> bool:
    """Writes the change or marks it as failed. Returns False if the file must be planned again first."""
    try:
        _write(change)
    except _ChangedMeanwhile:
        if not last:
            return False
        change.fail(keeps_changing(change.path))
    except CtxupError as error:
        change.fail(error)
    except OSError as error:
        cause = f"{change.path} could not be written: {error.strerror or error}."
        change.fail(CtxupError(cause, "It is unchanged. Fix the problem and run this again.", code="unwritable"))
    return True


def _journal_entry(plan: Plan, change: FileChange) -> JournalEntry | None:
    """What the journal records about a change, or None if there is nothing to record."""
    # An undo lists even the files that need no change, so that they count as undone.
    if change.problem or not (change.touches_anything or plan.undoes):
        return None
    before = change.before
    return JournalEntry(
        path=str(before.path),
        owners=tuple(dict.fromkeys(outcome.owner for outcome in change.outcomes)),
        steps=tuple(change.steps),
        hash_before=content_hash(before.data),
        hash_after=content_hash(change.after),
        back=Patch.between(change.after or b"", before.data or b""),
        mode_before=before.mode,
        record_before=change.record_before,
        record_after=change.record_after,
        new_folders=tuple(map(str, before.missing_folders())) if change.after is not None else (),
        recorded_as=change.recorded_as,
        branch=change.branch,
        takes_back=change.takes_back,
        waits_for=change.waits_for,
        was_private=change.was_private,
    )


class _ChangedMeanwhile(Exception):
    """Somebody wrote the file after we read it."""


def _write(change: FileChange) -> None:
    """Writes, deletes or changes the permissions of one file. If it raises an error, nothing has changed."""
    before = change.before
    check = partial(_check_unchanged, before)
    if change.after is None:
        check()
        os.unlink(before.path)
    elif change.after == before.data and change.mode is not None:
        check()
        os.chmod(before.path, change.mode)
    elif before.status and before.status.st_nlink > 1:
        _write_in_place(before, change.after, change.mode)
    else:
        before.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            disk.write_atomically(
                before.path,
                change.after,
                mode=change.mode,
                like=before.status,
                temporary=temporary_for(before.path),
                before_rename=check,
            )
        except OSError as error:
            if before.status is None or error.errno not in _CANNOT_REPLACE:
                raise
            _write_in_place(before, change.after, change.mode)


def _check_unchanged(before: Snapshot) -> None:
    if not before.is_current():
        raise _ChangedMeanwhile


def _write_in_place(before: Snapshot, after: bytes, mode: int | None) -> None:
    """Overwrites a file that cannot be replaced by renaming, such as one with hard links.

    The old and new content are padded to the same length with blank lines, which every format ignores. That
    reserves the disk space before anything is overwritten, and keeps the file valid between any two system calls.
    """
    old = before.data or b""
    blank = "\n".encode(encoding_of(old).codec)
    length = max(len(old), len(after))
    with open(before.path, "r+b") as file:
        _check_unchanged(before)
        if mode is not None:
            os.chmod(before.path, mode)
        try:
            os.lseek(file.fileno(), 0, os.SEEK_END)
            _write_all(file.fileno(), blank * ((length - len(old)) // len(blank)))
            _overwrite(file.fileno(), after, blank * ((length - len(after)) // len(blank)))
        except OSError:
            _overwrite(file.fileno(), old, blank * ((os.fstat(file.fileno()).st_size - len(old)) // len(blank)))
            raise


def _overwrite(descriptor: int, content: bytes, padding: bytes) -> None:
    os.lseek(descriptor, 0, os.SEEK_SET)
    _write_all(descriptor, content + padding)
    os.ftruncate(descriptor, len(content))
    os.fsync(descriptor)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def record_run(state_dir: Path, command: str, **what_it_does: Any) -> None:
    """Adds a run whose changes are not the engine's to the journal. `what_it_does` are fields of `Run`."""
    with locked(state_dir):
        recover(state_dir)
        journal = Journal(state_dir)
        journal.folder.mkdir(mode=0o700, exist_ok=True)
        run = Run(journal.next_number(), _now(), command, [], {}, {}, **what_it_does)
        run.save(journal.path_of(run.number))
        journal.trim()


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
