"""Changes files in a store's folder safely: under a lock, and atomically."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ctxup.base import locks
from ctxup.base.disk import make_private_folder, write_atomically
from ctxup.base.errors import CtxupError
from ctxup.memory.model.folder import folder_key

_TEMPORARY_FOLDER = ".ctxup-tmp"
_WAIT_SECONDS = 60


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
    scratch = path.with_name(_TEMPORARY_FOLDER)
    _clear(scratch)
    scratch.mkdir()
    try:
        (scratch / ".gitignore").write_bytes(b"*\n")
        like = path.lstat() if path.exists() else None
        try:
            write_atomically(path, data, like=like, temporary=scratch / "pending")
        except PermissionError:
            if like is None:
                raise
            # A teammate's file in a shared folder: we may replace it, but not keep its owner.
            write_atomically(path, data, mode=like.st_mode & 0o777, temporary=scratch / "pending")
    finally:
        with contextlib.suppress(OSError):
            _clear(scratch)


def _clear(scratch: Path) -> None:
    if scratch.is_symlink():
        scratch.unlink()
    elif scratch.exists():
        for name in ("pending", ".gitignore"):
            (scratch / name).unlink(missing_ok=True)
        scratch.rmdir()
