"""Lock files, which the system releases if the process dies."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ctxup.base.disk import PRIVATE
from ctxup.base.errors import CtxupError


@contextlib.contextmanager
def holding(path: Path, seconds: float, busy: CtxupError) -> Iterator[None]:
    """Holds the lock file, or raises `busy` after waiting that long for it. Other failures raise OSError."""
    with contextlib.ExitStack() as held:
        if not _take_if_free(path, held):
            from filelock import FileLock, Timeout

            try:
                held.enter_context(FileLock(path, mode=PRIVATE).acquire(timeout=seconds, poll_interval=0.02))
            except Timeout:
                raise busy from None
        yield


def _take_if_free(path: Path, held: contextlib.ExitStack) -> bool:
    """Takes the same lock as filelock does, whose import would be a tenth of a short command's time.

    Waiting, Windows, file systems without flock and every error are left to filelock.
    """
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(OSError), contextlib.ExitStack() as attempt:
            is_new = not os.path.lexists(path)
            flags = os.O_CREAT | os.O_EXCL if is_new else os.O_NOFOLLOW | os.O_NONBLOCK
            descriptor = os.open(path, os.O_RDWR | flags, PRIVATE)
            attempt.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if is_new and error.errno == errno.ENOSYS:
                    os.unlink(path)  # Where there is no flock, filelock takes the file itself for a held lock.
                raise
            if os.fstat(descriptor).st_nlink:  # Otherwise its last holder has just deleted it.
                held.push(attempt.pop_all())
                return True
    return False
