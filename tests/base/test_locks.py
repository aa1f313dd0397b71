import errno
import sys

import pytest
from filelock import FileLock, Timeout

from ctxup.base import locks
from ctxup.base.errors import CtxupError

BUSY = CtxupError("It is busy.")


def test_our_lock_and_that_of_filelock_exclude_each_other(tmp_path):
    path = tmp_path / "lock"
    with locks.holding(path, 0, BUSY), pytest.raises(Timeout):
        FileLock(path).acquire(timeout=0)
    with FileLock(path).acquire(timeout=0), pytest.raises(CtxupError, match="busy"), locks.holding(path, 0, BUSY):
        pass


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no flock.")
@pytest.mark.filterwarnings("ignore")
def test_a_file_system_without_flock_still_gets_a_lock(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", unsupported)
    path = tmp_path / "lock"
    with locks.holding(path, 0, BUSY), pytest.raises(CtxupError, match="busy"), locks.holding(path, 0, BUSY):
        pass
