"""Takes back `memory` commands, from the records that they left in history."""

import contextlib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.memory.model.folder import read_file
from ctxup.memory.store import generated
from ctxup.memory.store.archive import Archive, Record, digest_of
from ctxup.memory.store.author import Author
from ctxup.memory.store.location import Location
from ctxup.memory.store.store import Store
from ctxup.memory.store.writer import Writer


@dataclass
class Reversal:
    """What an undo does to one topic's file. None means that there is no file."""

    store: Store
    name: str
    current: bytes | None
    restored: bytes | None
    notes: list[str] = field(default_factory=list)
    problem: CtxupError | None = None

    @property
    def path(self) -> Path:
        return Path(self.store.file_of(self.name))


def _records(state_dir: Path, runs: Collection[str]) -> Iterator[tuple[Archive, Record]]:
    """Yields the records of these runs, newest first."""
    for archive in Archive.all(state_dir) if runs else ():
        yield from ((archive, record) for record in reversed(archive.records()) if record.run in runs)


def files_by_run(state_dir: Path, runs: Collection[str]) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    for _, record in _records(state_dir, runs):
        if record.name:
            found.setdefault(record.run, {})[os.path.join(record.folder, f"{record.name}.md")] = None
    return {run: sorted(files) for run, files in found.items()}


def take_back(host: Host, runs: Collection[str], *, dry_run: bool) -> list[Reversal]:
    """Restores each topic that these runs changed, unless it has been changed since."""
    by_folder: dict[str, list[tuple[Archive, Record]]] = {}
    for archive, record in _records(host.state_dir, runs):
        by_folder.setdefault(record.folder, []).append((archive, record))
    return [each for records in by_folder.values() for each in _take_back_in_store(host, records, dry_run)]


def _take_back_in_store(host: Host, records: list[tuple[Archive, Record]], dry_run: bool) -> list[Reversal]:
    changes = [(archive, record) for archive, record in records if record.name]
    if not changes:
        return []
    store = _store_of(host, changes[0][1])
    reversals: dict[str, Reversal] = {}
    for archive, record in changes:
        if record.name not in reversals:
            current = _content(store.file_of(record.name))
            reversals[record.name] = Reversal(store, record.name, current, current)
        _step_back(reversals[record.name], archive, record)
    wanted = [each for each in reversals.values() if each.restored != each.current]
    writer = Writer(store, dry_run=dry_run)
    for reversal in wanted:
        try:
            writer.take_back(reversal.name, reversal.current, reversal.restored)
        except CtxupError as error:
            reversal.problem = error
    if wanted and not dry_run:
        is_whole = not any(each.notes or each.problem for each in reversals.values())
        patches = [record.details for _, record in records if record.kind == "generated"] if is_whole else []
        with contextlib.suppress(CtxupError, OSError):
            writer.take_back_generated(patches)
            generated.remove_new_folders(store.folder, patches)
    return list(reversals.values())


def _store_of(host: Host, record: Record) -> Store:
    where = record.details
    location = Location(record.root, where["kind"], default_path=where["path"], project=where["project"])
    return Store(location, host, [], author=Author("ctxup undo"))


def _content(path: str) -> bytes | None:
    try:
        return read_file(path)
    except OSError:
        return None


def _step_back(reversal: Reversal, archive: Archive, record: Record) -> None:
    restore = f"`ctxup memory restore {record.name}` brings back an earlier text."
    if not (os.path.isdir(record.root) or reversal.store.is_personal):
        cause = f"{record.root} was moved or deleted, so '{record.name}' was not taken back there."
        reversal.problem = CtxupError(cause, f"Where it is now, {restore}", code="gone")
    elif digest_of(reversal.restored) == record.after:
        before = archive.text(record.before)
        if record.before and before is None:
            cause = f"The earlier text of '{record.name}' is no longer in history."
            reversal.problem = CtxupError(cause, "Committed versions are in `git log`.", code="no_backup")
        else:
            reversal.restored = before
    elif digest_of(reversal.restored) != record.before and not reversal.notes:
        reversal.notes.append(f"It has been changed since that run, so it was left alone. {restore}")
