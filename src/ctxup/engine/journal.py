"""The journal has one private file per run, with what `undo` and crash recovery need.

A run writes everything that it intends to do to `pending.json`, then writes the user's files, then the receipt, and
finally renames `pending.json` into the journal. If it is killed on the way, the next run finds `pending.json` and
records the part that happened. Every step of that can safely be repeated.
"""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.records import NamedTuple
from ctxup.base.versioned_json import VersionedJson
from ctxup.engine.goal import Owner
from ctxup.engine.receipt import PENDING_NAME, FileRecord, Patch, Receipt, content_hash, patched
from ctxup.engine.slots import FileText, Slot, digest_of, slot_from_json, slot_to_json
from ctxup.formats.text import decode

MAX_RUNS = 50
"""How many undoable runs are kept. The same number of closed runs is kept too, for `history`."""
MAX_BYTES = 32 * 2**20
_CLOSED = ".closed"
_RUN = VersionedJson(2, if_damaged="Move it aside. You will not be able to undo that one run.")


class Step(NamedTuple):
    """The change to one slot."""

    slot: Slot
    before: Any
    after: str
    """The digest of the whole new value."""


class JournalEntry(NamedTuple):
    """The change to one file."""

    path: str
    owners: tuple[Owner, ...]
    steps: tuple[Step, ...]
    hash_before: str
    hash_after: str
    """Each hash is "" if there is no file."""
    back: Patch | None
    """Turns the new content back into the old. None if that would be too large to store."""
    mode_before: int | None
    record_before: FileRecord | None
    record_after: FileRecord | None
    new_folders: tuple[str, ...]
    recorded_as: tuple[str, ...]
    """Other paths under which the receipt knew the file."""
    branch: str = ""
    takes_back: tuple[int, ...] = ()
    waits_for: tuple[int, ...] = ()
    was_private: bool = False
    """These four are as in `FileChange`."""

    def to_json(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "steps": [{**step._asdict(), "slot": slot_to_json(step.slot)} for step in self.steps],
            "back": self.back and self.back.to_json(),
            "record_before": self.record_before and self.record_before.to_json(),
            "record_after": self.record_after and self.record_after.to_json(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "JournalEntry":
        return cls(
            path=stored["path"],
            owners=tuple(Owner(*owner) for owner in stored["owners"]),
            steps=tuple(Step(slot_from_json(step["slot"]), step["before"], step["after"]) for step in stored["steps"]),
            hash_before=stored["hash_before"],
            hash_after=stored["hash_after"],
            back=Patch.from_json(stored["back"]),
            mode_before=stored["mode_before"],
            record_before=stored["record_before"] and FileRecord.from_json(stored["record_before"]),
            record_after=stored["record_after"] and FileRecord.from_json(stored["record_after"]),
            new_folders=tuple(stored["new_folders"]),
            recorded_as=tuple(stored["recorded_as"]),
            branch=stored.get("branch", ""),
            takes_back=tuple(stored.get("takes_back", ())),
            waits_for=tuple(stored.get("waits_for", ())),
            was_private=stored.get("was_private", False),
        )


@mutable
class Run:
    """The changes that one command made."""

    number: int
    time: str
    command: str
    files: list[JournalEntry]
    choices: dict[str, Any]
    """The merge patch that the run applied to the saved choices."""
    choices_back: dict[str, Any]
    """The merge patch that reverses it."""
    undoes: tuple[int, ...] = ()
    """The numbers of the runs that this one took back, if it was an undo."""
    undone: tuple[str, ...] | None = None
    """The files that `undo` has taken back so far. None until it has tried."""
    waiting: tuple[str, ...] = ()
    """The files in which `undo` did not find what this run wrote."""
    memory_run: str = ""
    """For a `memory` command, which has no `files`: the id of its changes in the memory's history."""
    forgot: Sequence[tuple[str, str, str]] = ()
    allowed: Sequence[tuple[str, str, str]] = ()
    """For `conversations forget`, which has no `files` either: each conversation's editor, id and repository."""

    @property
    def can_be_undone(self) -> bool:
        return not self.undoes and (self.undone is None or len(self.undone) < len(self.files))

    def note_undo(self, undo: "Run") -> None:
        """Notes which of this run's files `undo` has taken back, and which it waits for."""
        done, waiting = set(self.undone or ()), set(self.waiting)
        for entry in undo.files:
            done.update((entry.path, *entry.recorded_as) if self.number in entry.takes_back else ())
            waiting.update((entry.path, *entry.recorded_as) if self.number in entry.waits_for else ())
        self.undone = tuple(each.path for each in self.files if each.path in done)
        self.waiting = tuple(each.path for each in self.files if each.path in waiting - done)

    def save(self, path: Path) -> None:
        _RUN.save(path, {**vars(self), "files": [entry.to_json() for entry in self.files]})

    @classmethod
    def read(cls, path: Path) -> "Run | None":
        def build(stored: dict[str, Any]) -> Run:
            if stored["version"] == 1:
                stored = _from_format_1(stored)
            return cls(
                number=int(stored["number"]),
                time=stored["time"],
                command=stored["command"],
                files=[JournalEntry.from_json(entry) for entry in stored["files"]],
                choices=stored["choices"],
                choices_back=stored["choices_back"],
                undoes=tuple(stored["undoes"]),
                undone=None if stored["undone"] is None else tuple(stored["undone"]),
                waiting=tuple(stored["waiting"]),
                memory_run=stored.get("memory_run", ""),
                forgot=list(map(tuple, stored.get("forgot", ()))),
                allowed=list(map(tuple, stored.get("allowed", ()))),
            )

        return _RUN.load(path, build)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """In format 1 an undo took back one run, in every file that it lists."""
    undoes = [] if stored["undoes"] is None else [stored["undoes"]]
    files = [{**entry, "takes_back": undoes} for entry in stored["files"]]
    return {**stored, "undoes": undoes, "files": files, "waiting": []}


class Journal:
    """The folder of runs. One that cannot be undone any more is named `N.closed.json`, so trimming reads no file."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "journal"

    def path_of(self, number: int, *, closed: bool = False) -> Path:
        return self.folder / f"{number:06}{_CLOSED if closed else ''}.json"

    def numbers(self) -> list[int]:
        """The numbers of the stored runs, newest first."""
        names = {path.stem.removesuffix(_CLOSED) for path in self.folder.glob("*.json")}
        return sorted((int(name) for name in names if name.isdecimal()), reverse=True)

    def next_number(self) -> int:
        return max(self.numbers(), default=0) + 1

    def read(self, number: int) -> Run | None:
        return Run.read(self.path_of(number, closed=True)) or Run.read(self.path_of(number))

    def mark_undone(self, undo: Run) -> None:
        """Updates each run that `undo` took back."""
        for run in filter(None, map(self.read, undo.undoes)):
            run.note_undo(undo)
            if run.can_be_undone:
                run.save(self.path_of(run.number))
            else:
                self.close(run)

    def close(self, run: Run) -> None:
        """Keeps a run only for `history`. Its backups are dropped, as they may have secrets in them."""
        files = [each._replace(steps=(), back=None, record_before=None, record_after=None) for each in run.files]
        replace(run, files=files).save(self.path_of(run.number, closed=True))
        self.path_of(run.number).unlink(missing_ok=True)

    def trim(self) -> None:
        """Deletes the oldest runs beyond the limits. A closed run never takes the place of one that can be undone."""
        total, numbers = 0, self.numbers()
        for closed in (False, True):
            paths = filter(os.path.exists, (self.path_of(number, closed=closed) for number in numbers))
            for position, path in enumerate(paths):
                total += os.path.getsize(path)
                if position and (position >= MAX_RUNS or total > MAX_BYTES):
                    path.unlink()


def temporary_for(path: Path) -> Path:
    """The temporary file to use for writing `path`, named so that `recover` can find it after a crash."""
    return path.with_name(f".{path.name}.ctxup-{os.getpid()}.tmp")


def load_receipt(state_dir: Path) -> Receipt:
    """Reads the receipt, including what an interrupted run had done. Writes nothing."""
    receipt = Receipt.read(state_dir)
    if run := interrupted_run(state_dir):
        _add_to_receipt(receipt, run)
    return receipt


def interrupted_run(state_dir: Path) -> Run | None:
    """The part of an interrupted run that reached the files, or None if nothing did."""
    run = Run.read(state_dir / PENDING_NAME)
    if run is None:
        return None
    intended, run.files = run.files, [entry for entry in run.files if _was_written(entry)]
    changed_a_slot = any(entry.steps for entry in run.files)
    return run if changed_a_slot or run.files == intended else None


def recover(state_dir: Path) -> None:
    """Records what an interrupted run did, and deletes its temporary files. The caller must hold the lock."""
    intended = Run.read(state_dir / PENDING_NAME)
    if intended is None:
        return
    receipt = Receipt.read(state_dir)
    for entry in intended.files:
        receipt.folders.update(entry.new_folders)
        path = Path(entry.path)
        with contextlib.suppress(OSError):
            for leftover in path.parent.glob(".*.ctxup-*.tmp"):
                if leftover.name.startswith(f".{path.name}.ctxup-"):
                    leftover.unlink()
    commit(receipt, interrupted_run(state_dir), pending_is_exact=False)


def commit(receipt: Receipt, run: Run | None, *, pending_is_exact: bool) -> None:
    """Saves `run` in the receipt and the journal. It must list only the changes that really happened.

    `pending_is_exact` says that `pending.json` already equals `run`, so it does not need writing again.
    """
    pending = receipt.state_dir / PENDING_NAME
    if run:
        _add_to_receipt(receipt, run)
    remove_unused_folders(receipt)
    receipt.save()
    if run is None:
        pending.unlink()
        return
    journal = Journal(receipt.state_dir)
    journal.folder.mkdir(mode=0o700, exist_ok=True)
    journal.mark_undone(run)
    if not pending_is_exact:
        run.save(pending)
    os.replace(pending, journal.path_of(run.number, closed=bool(run.undoes)))
    if run.undoes:
        journal.close(run)
    journal.trim()


def _add_to_receipt(receipt: Receipt, run: Run) -> None:
    receipt.choices = patched(receipt.choices, run.choices)
    for entry in run.files:
        for path in (*entry.recorded_as, entry.path):
            receipt.files.pop(path, None)
        if entry.record_after:
            receipt.files[entry.path] = entry.record_after
        receipt.folders.update(entry.new_folders)


def _was_written(entry: JournalEntry) -> bool:
    try:
        data = disk.read_bytes(Path(entry.path))
        found = content_hash(data)
        if found in (entry.hash_after, entry.hash_before):
            return found == entry.hash_after
        # The editor has rewritten the file since, so look at our slots alone.
        file = FileText(decode(data or b"")[0])
        return any(digest_of(step.slot.read(file)) != digest_of(step.before) for step in entry.steps)
    except CtxupError:
        return entry.record_after is not None  # We cannot tell, so keep the record of what was displaced.


def unused_folders(receipt: Receipt) -> list[str]:
    """The folders that we created and have no file in any more, innermost first."""
    holding = {os.path.dirname(path) for path, record in receipt.files.items() if record.owned_slots}
    in_use: set[str] = set()
    for folder in holding:
        while folder not in in_use:
            in_use.add(folder)
            folder = os.path.dirname(folder)
    return sorted(receipt.folders - in_use, reverse=True)


def remove_unused_folders(receipt: Receipt) -> None:
    for folder in unused_folders(receipt):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
        if not os.path.isdir(folder):
            receipt.folders.remove(folder)
