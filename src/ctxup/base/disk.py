"""Reads files with a size limit, and writes them atomically."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ctxup.base.errors import CtxupError

MAX_FILE_BYTES = 256 * 1024 * 1024
PRIVATE = 0o600
_BINARY = getattr(os, "O_BINARY", 0)
# Without this flag, opening a named pipe waits for a writer.
_NO_WAIT = getattr(os, "O_NONBLOCK", 0)
_RENAME_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes | None:
    """Returns a regular file's content, or None if there is no such file."""
    found = read_with_status(path, limit)
    return found[0] if found else None


def read_with_status(path: Path, limit: int = MAX_FILE_BYTES) -> tuple[bytes, os.stat_result] | None:
    """Like `read_bytes`, but also returns the status of the file that was read."""
    try:
        _check_readable(path, os.stat(path), limit)
        with open(os.open(path, os.O_RDONLY | _BINARY | _NO_WAIT), "rb") as file:
            status = os.fstat(file.fileno())
            _check_readable(path, status, limit)
            return file.read(), status
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise CtxupError(
            f"{path} cannot be read: {error.strerror}.",
            "Check the path and its permissions.",
            code="unreadable",
        ) from error


def _check_readable(path: Path, status: os.stat_result, limit: int) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise CtxupError(f"{path} is not a regular file.", "Move it out of the way.", code="not_a_file")
    if status.st_size > limit:
        raise CtxupError(
            f"{path} is larger than the limit of {limit / 2**20:g} MB.", "Make it smaller.", code="too_large"
        )


def is_writable(path: Path) -> bool:
    """Root may write anywhere, but something without write bits is still meant to be left alone."""
    return os.access(path, os.W_OK) and bool(os.stat(path).st_mode & 0o222)


def write_atomically(
    path: Path,
    data: bytes,
    *,
    mode: int | None = None,
    like: os.stat_result | None = None,
    temporary: Path | None = None,
    before_rename: Callable[[], None] | None = None,
) -> None:
    """Replaces `path` in one step, so that nobody ever sees a half-written file. Raises OSError.

    The new file gets `mode`, or else the mode of `like`, or else the default for new files. It keeps the owner of
    `like`. `before_rename` may raise to cancel the write.
    """
    temporary = temporary or path.with_name(f".{path.name}.ctxup-{os.urandom(4).hex()}.tmp")
    if mode is None and like is not None:
        mode = stat.S_IMODE(like.st_mode)
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o666 if mode is None else PRIVATE)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if like is not None:
                _copy_identity(path, descriptor, like)
            if mode is not None:
                os.chmod(temporary, mode)
            os.fsync(descriptor)
        if before_rename:
            before_rename()
        _rename(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def _copy_identity(original: Path, descriptor: int, like: os.stat_result) -> None:
    """Gives the new file the original's owner, group and extended attributes."""
    if sys.platform != "win32":
        made = os.fstat(descriptor)
        if (made.st_uid, made.st_gid) != (like.st_uid, like.st_gid):
            os.fchown(descriptor, like.st_uid, like.st_gid)
    if sys.platform == "linux":
        # Access lists and SELinux labels are extended attributes.
        with contextlib.suppress(OSError):
            for name in os.listxattr(original):
                os.setxattr(descriptor, name, os.getxattr(original, name))


def _rename(source: Path, target: Path) -> None:
    for pause in _RENAME_PAUSES:
        try:
            return os.replace(source, target)
        except PermissionError:
            # Windows refuses while an editor or a virus scanner holds the target open.
            time.sleep(pause)
    return os.replace(source, target)


def make_private_folder(folder: Path) -> None:
    """Creates a folder for ctxup's own data. Other users cannot open it, and git ignores it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore = folder / ".gitignore"
    if not ignore.exists():
        write_atomically(ignore, b"*\n")
