"""Changes files in the memory folder safely: under a lock, atomically, and with a backup of the old text."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ctxup.base import locks
from ctxup.base.disk import PRIVATE, make_private_folder, write_atomically
from ctxup.base.errors import CtxupError
from ctxup.memory.catalog import folder_key
from ctxup.memory.config import Config

_TEMPORARY_FOLDER = ".ctxup-tmp"
_WAIT_SECONDS = 60
_DAY_NS = 24 * 3600 * 10**9
_MAX_BACKUPS = 1000


@contextlib.contextmanager
def locked(folder: Path, cache_dir: Path) -> Iterator[None]:
    """Holds the folder's write lock. The system releases it if the process dies."""
    with contextlib.ExitStack() as held:
        if not _lock_folder_itself(folder, held):
            make_private_folder(cache_dir / "memory")
            lock = cache_dir / "memory" / f"{folder_key(os.path.normcase(folder))}.lock"
            held.enter_context(locks.holding(lock, _WAIT_SECONDS, _busy(folder)))
        yield


def _lock_folder_itself(folder: Path, held: contextlib.ExitStack) -> bool:
    """Tries to lock the folder directly, and returns whether that worked. It does not on Windows or NFS.

    This is better than a lock file in the cache, because it also excludes other users and containers.
    """
    if sys.platform != "win32":
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        held.callback(os.close, descriptor)
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.005)
            except OSError:
                return False
            else:
                return True
        raise _busy(folder)
    return False


def _busy(folder: Path) -> CtxupError:
    return CtxupError(f"Another process has held {folder} for {_WAIT_SECONDS} seconds.", "Try again.", code="busy")


def replace_file(path: Path, data: bytes) -> None:
    """Replaces a file atomically. The caller must hold the lock. Raises OSError.

    The new file is written in a temporary folder that git ignores, so nothing that a killed process leaves behind
    can be committed. The next write removes it.
    """
    workspace = path.with_name(_TEMPORARY_FOLDER)
    _clear(workspace)
    workspace.mkdir()
    try:
        (workspace / ".gitignore").write_bytes(b"*\n")
        like = path.lstat() if path.exists() else None
        try:
            write_atomically(path, data, like=like, temporary=workspace / "pending")
        except PermissionError:
            if like is None:
                raise
            # A teammate's file in a shared folder: we may replace it, but not keep its owner.
            write_atomically(path, data, mode=like.st_mode & 0o777, temporary=workspace / "pending")
    finally:
        with contextlib.suppress(OSError):
            _clear(workspace)


def _clear(workspace: Path) -> None:
    if workspace.is_symlink():
        workspace.unlink()
    elif workspace.exists():
        for name in ("pending", ".gitignore"):
            (workspace / name).unlink(missing_ok=True)
        workspace.rmdir()


class Backups:
    """Keeps the text that a save or a delete replaces, since git only has what was committed.

    Backups are exact copies named `TOPIC-KEY.TIME.md`. They are kept outside the project, in a folder whose name
    includes the format's version.
    """

    def __init__(self, memory_folder: str, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._folder = state_dir / "memory-backups-v1" / folder_key(memory_folder)

    def of(self, name: str) -> list[Path]:
        """Returns a topic's earlier versions, newest first."""
        return sorted(self._folder.glob(f"{folder_key(name)}.*.md"), reverse=True)

    def keep(self, name: str, data: bytes, config: Config) -> None:
        """Saves a backup, and deletes those that are too old or too many. Raises OSError."""
        if not config.history or config.backups_per_topic < 1:
            return
        make_private_folder(self._state_dir)
        make_private_folder(self._folder)
        now = time.time_ns()
        write_atomically(self._folder / f"{folder_key(name)}.{now:020}.md", data, mode=PRIVATE)
        times = {path: path.name.split(".")[1] for path in self._folder.glob("*.*.md")}
        cutoff = f"{max(0, now - int(config.backup_days * _DAY_NS)):020}"
        surplus = [
            *self.of(name)[int(config.backups_per_topic) :],
            *sorted(times, key=times.__getitem__, reverse=True)[_MAX_BACKUPS:],
            *(path for path, made in times.items() if made < cutoff),
        ]
        for path in surplus:
            with contextlib.suppress(FileNotFoundError):
                path.unlink()
