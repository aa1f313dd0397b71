"""The files of one repository's history, in `memory-history-v2/KEY/` under the data folder.

`log.jsonl` has one `Record` on each line, oldest first. `texts/` has each version once, named by its SHA-256.
`about.json` says where the repository was last seen. A save only appends, so its cost does not grow with the log.
"""

import contextlib
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ctxup.base.disk import PRIVATE, make_private_folder, write_atomically
from ctxup.base.own_folders import data_folder
from ctxup.memory.store.facts import read_json, write_json
from ctxup.memory.store.files import locked

FOLDER = "memory-history-v2"
MAX_BYTES = 32 * 2**20
# The size is measured whenever the log has grown by this much, and after a large text.
_MEASURE_EVERY = 8 * 1024
_LARGE_TEXT = 128 * 1024


class Record(NamedTuple):
    """One change to a topic."""

    time: float
    store: str
    """The store's project or package, relative to the top of the repository."""
    name: str
    before: str | None
    after: str | None
    """The digests of the two texts. None means that there was no file."""
    by: str = ""
    """The editor that made the change, or the ctxup command."""
    root: str = ""
    """The store's root, and the folder of its topics, in the checkout where the change was made."""
    folder: str = ""
    run: str = ""
    """The id of the `memory` command, for `undo`."""
    kind: str = "change"
    """Or "undo", "copy" (found in a worktree), "backup" (from format 1), or "generated" (about `index.md`)."""
    details: Any = None
    """What else `undo` needs: the store's location, or the reverse patches of the generated files."""


def digest_of(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


class Archive:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._log = folder / "log.jsonl"

    @staticmethod
    def all(state_dir: Path) -> "list[Archive]":
        return [Archive(log.parent) for log in sorted(Path(data_folder(state_dir), FOLDER).glob("*/log.jsonl"))]

    def about(self) -> dict[str, object]:
        return read_json(str(self.folder / "about.json"))

    def records(self, last_bytes: int | None = None) -> list[Record]:
        """Skips a line that a crash or a full disk has cut short. `last_bytes` reads only the end of the log."""
        try:
            with self._log.open("rb") as file:
                file.seek(0 if last_bytes is None else max(file.seek(0, os.SEEK_END) - last_bytes, 0))
                lines = file.read().splitlines()
        except (FileNotFoundError, NotADirectoryError):
            return []
        found = []
        for line in lines:
            with contextlib.suppress(ValueError, TypeError):
                found.append(Record(**json.loads(line)))
        return found

    def text(self, digest: str | None) -> bytes | None:
        """Returns None if the text was dropped or is damaged."""
        if not (digest and re.fullmatch("[0-9a-f]{64}", digest)):
            return None
        try:
            data = (self.folder / "texts" / digest).read_bytes()
        except OSError:
            return None
        return data if digest_of(data) == digest else None

    @contextlib.contextmanager
    def writing(self, about: dict[str, object], cache_dir: Path) -> Iterator[None]:
        """Creates the archive and holds its lock, which `append` and `drop` need. Raises OSError."""
        make_private_folder(self.folder.parent.parent)
        for folder in (self.folder.parent, self.folder, self.folder / "texts"):
            folder.mkdir(mode=0o700, exist_ok=True)
        with locked(self.folder, cache_dir):
            if self.about() != about:
                write_json(str(self.folder / "about.json"), about)
            yield

    def append(self, record: Record, *texts: bytes | None) -> int:
        """Stores the texts, then the record. Returns the log's earlier size, for `truncate`."""
        for data in texts:
            if data is not None and self.text(digest := digest_of(data)) is None:
                write_atomically(self.folder / "texts" / str(digest), data, mode=PRIVATE)
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with open(os.open(self._log, flags, PRIVATE), "ab") as file:
            size = file.tell()
            file.write(_line(record))
            file.flush()
            if record.before:
                os.fsync(file.fileno())
        return size

    def truncate(self, size: int) -> None:
        os.truncate(self._log, size)

    def trim_if_due(self, earlier_size: int, text_size: int) -> None:
        """Drops the oldest records of an archive that is over `MAX_BYTES`, until it has a fifth of that free."""
        if earlier_size // _MEASURE_EVERY == self._log.stat().st_size // _MEASURE_EVERY and text_size < _LARGE_TEXT:
            return
        with os.scandir(self.folder / "texts") as entries:
            sizes = {entry.name: entry.stat().st_size for entry in entries}
        total = sum(sizes.values()) + self._log.stat().st_size
        if total <= MAX_BYTES:
            return
        records = self.records()
        uses = Counter(digest for record in records for digest in {record.before, record.after} if digest)
        latest = {(record.store, record.name): record for record in records if record.kind != "generated"}
        dropped = set()
        for position, record in enumerate(records[:-1]):
            if total <= MAX_BYTES * 0.8:
                break
            is_gone = not os.path.lexists(os.path.join(record.folder, f"{record.name}.md"))
            if latest.get((record.store, record.name)) is record and is_gone:
                continue  # The last version of a deleted topic.
            dropped.add(position)
            total -= len(_line(record))
            for digest in filter(None, {record.before, record.after}):
                uses[digest] -= 1
                total -= 0 if uses[digest] else sizes.get(digest, 0)
        self.drop(lambda _: dropped)

    def drop(self, choose: Callable[[list[Record]], set[int]]) -> None:
        """Deletes the records at the positions that `choose` returns, and the texts that only they name."""
        records = self.records()
        if not (dropped := choose(records)):
            return
        kept = [record for position, record in enumerate(records) if position not in dropped]
        write_atomically(self._log, b"".join(map(_line, kept)), mode=PRIVATE)
        named = {digest for record in kept for digest in (record.before, record.after)}
        for text in (self.folder / "texts").iterdir():
            if text.name not in named:
                text.unlink()


def _line(record: Record) -> bytes:
    """The line break comes first, so that it also ends a line that was cut short."""
    fields = {key: value for key, value in record._asdict().items() if value != Record._field_defaults.get(key, ...)}
    return b"\n" + json.dumps(fields, separators=(",", ":")).encode()
