"""Mentions a newer version after a command. The check runs in a background process, so that nobody waits for it."""

import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

from ctxup import __version__
from ctxup.base.disk import make_private_folder, read_bytes, write_atomically
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.versions import is_newer
from ctxup.installer.record import read_record

DAY = 24 * 60 * 60
SCHEMA_VERSION = 1
FILE_NAME = "update-check.json"


class LastCheck(NamedTuple):
    source: str
    latest: str = ""
    checked_at: int = 0
    shown_at: int = 0


def update_notice(host: Host) -> str | None:
    """Returns a line to show after a command, at most once a day. Never raises.

    It writes to the cache and may start a network call, so do not call it under --offline or in a preview.
    """
    if host.env.get("CTXUP_NO_UPDATE_CHECK", "") not in ("", "0"):
        return None
    try:
        return _notice(host, int(time.time()))
    except (CtxupError, OSError):
        return None


def _notice(host: Host, now: int) -> str | None:
    record = read_record(Path(sys.prefix))
    if record is None or record.kind == "wheel":
        return None
    last = load_last_check(host.cache_dir, record.shown_source)
    # A time in the future means that the clock was wrong.
    check = not 0 <= now - last.checked_at < DAY
    show = not 0 <= now - last.shown_at < DAY and is_newer(last.latest, __version__)
    if check or show:
        # The times are saved first. If that fails we do nothing, or we would do it after every command.
        checked_at, shown_at = now if check else last.checked_at, now if show else last.shown_at
        save_last_check(host.cache_dir, last._replace(checked_at=checked_at, shown_at=shown_at))
    if check:
        _start_check(host)
    return f"ctxup {last.latest} is available (you have {__version__}). Run: ctxup self-update" if show else None


def load_last_check(cache_dir: Path, source: str) -> LastCheck:
    """Reads the cached result. One that is damaged, or is about another source, counts as empty."""
    try:
        data = json.loads(read_bytes(cache_dir / FILE_NAME, 2**16) or b"")
        last = LastCheck(*(data[name] for name in LastCheck._fields))
        current = data["schema_version"] == SCHEMA_VERSION and last.source == source
    except (CtxupError, ValueError, KeyError, TypeError, RecursionError):
        return LastCheck(source)
    return last if current and tuple(map(type, last)) == (str, str, int, int) else LastCheck(source)


def save_last_check(cache_dir: Path, last: LastCheck) -> None:
    make_private_folder(cache_dir)
    content = json.dumps({"schema_version": SCHEMA_VERSION, **last._asdict()})
    write_atomically(cache_dir / FILE_NAME, content.encode())


def _start_check(host: Host) -> None:
    import subprocess

    detached = 0
    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    no_prompts = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
    subprocess.Popen(
        [sys.executable, "-I", "-m", "ctxup.updates.notice", str(host.cache_dir)],
        cwd=host.home,
        env={**host.env, **no_prompts, "GIT_ASKPASS": ""},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=detached,
    )


def _check(cache_dir: Path) -> None:
    """Runs in the background process. Nobody reads its output, and after a failure the next try is a day later."""
    from ctxup.updates.sources import find_available

    if record := read_record(Path(sys.prefix)):
        latest = find_available(Host.current(), record).version
        save_last_check(cache_dir, load_last_check(cache_dir, record.shown_source)._replace(latest=latest))


if __name__ == "__main__":
    _check(Path(sys.argv[1]))
