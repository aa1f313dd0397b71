"""Reads a user's file, with errors that name the file and the line."""

import os
import stat
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.base.records import NamedTuple
from ctxup.engine.slots import FileText, Slot
from ctxup.formats.document import Syntax
from ctxup.formats.errors import FormatError
from ctxup.formats.text import decode

_SETTLE_SECONDS = 0.3
_POLL_SECONDS = 0.02

T = TypeVar("T")
_already_read: ContextVar[dict[Hashable, Any] | None] = ContextVar("already_read", default=None)


def with_location(error: CtxupError, path: Path) -> CtxupError:
    """Adds the file's name and line to a parsing error. Other errors are returned as they are."""
    if not isinstance(error, FormatError):
        return error
    where = f"{path}, line {error.line}" if error.line else str(path)
    return CtxupError(f"{where}: {error.cause}", error.fix or "Correct the file and run this again.", code=error.code)


def keeps_changing(path: Path) -> CtxupError:
    return CtxupError(f"{path} keeps changing.", "Close the editor that uses it and run this again.", code="busy")


@contextmanager
def opened(path: Path) -> Iterator[FileText]:
    """Yields the file's text, which is empty if there is no file. Parsing errors in the block name the file."""
    try:
        yield FileText(decode(disk.read_bytes(path) or b"")[0])
    except FormatError as error:
        raise with_location(error, path) from error


@contextmanager
def reading_once() -> Iterator[None]:
    """Inside, each file is read and parsed once, however many servers are looked up in it. Write no file there."""
    known = _already_read.get()
    token = _already_read.set({} if known is None else known)
    try:
        yield
    finally:
        _already_read.reset(token)


def remembered(key: Hashable, read: Callable[[], T]) -> T:
    """What `read` returns, which inside `reading_once` is kept under `key`. The caller must not change it."""
    known = _already_read.get()
    if known is None:
        return read()
    if key not in known:
        known[key] = read()
    return cast(T, known[key])


def read_slot(path: Path, slot: Slot) -> Any:
    try:
        return slot.read(remembered((path, "text"), lambda: FileText(decode(disk.read_bytes(path) or b"")[0])))
    except FormatError as error:
        raise with_location(error, path) from error


def read_data(path: Path, syntax: Syntax) -> dict[str, Any]:
    """The data of a document whose top level is a map. It is empty if there is no file."""
    with opened(path) as file:
        file.document(syntax).get(("",))  # Raises an error if the top level is not a map.
        return dict(file.document(syntax).data)


def _signature(status: os.stat_result | None) -> tuple[int, ...] | None:
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode)


class Snapshot(NamedTuple):
    """A file as it was when we read it. `data` and `status` are None if there was no file."""

    path: Path
    data: bytes | None
    status: os.stat_result | None

    @classmethod
    def take(cls, path: Path) -> "Snapshot":
        return cls(path, *(disk.read_with_status(path) or (None, None)))

    @property
    def mode(self) -> int | None:
        return stat.S_IMODE(self.status.st_mode) if self.status else None

    def is_current(self) -> bool:
        """Whether the file is still as it was read."""
        # Two writes within one clock tick share an mtime, so compare the content too. The quick check
        # comes last, which leaves the shortest gap before the caller's write.
        return disk.read_bytes(self.path) == self.data and self._looks_current()

    def _looks_current(self) -> bool:
        try:
            return _signature(os.stat(self.path)) == _signature(self.status)
        except OSError:
            return self.status is None

    def was_being_written(self) -> bool:
        """Whether the file was read in the middle of a write. If it was just modified, this waits briefly to see."""
        if self.status is None:
            return False
        age = max(0.0, time.time() - self.status.st_mtime)
        deadline = time.monotonic() + _SETTLE_SECONDS - age
        while self._looks_current():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        time.sleep(_POLL_SECONDS)
        return True

    def missing_folders(self) -> list[Path]:
        """The folders that must be created for the file, innermost first."""
        return [] if self.status else [folder for folder in self.path.parents if not os.path.lexists(folder)]

    def check_writable(self) -> None:
        """Raises an error if the file cannot be written, so that a dry run reports it too."""
        folder = self.path.parents[len(self.missing_folders())]
        if not os.path.isdir(folder):
            raise CtxupError(f"{folder} is not a folder.", "Move it out of the way.", code="not_a_folder")
        for path in (self.path, folder) if self.status else (folder,):
            if not disk.is_writable(path):
                raise CtxupError(
                    f"{path} is read-only.",
                    "Make it writable, or make the change where it is managed.",
                    code="read_only",
                )
