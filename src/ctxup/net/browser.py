"""Opens a web page in a graphical browser, if the user is likely to see it there."""

import os
import subprocess
import sys
from pathlib import Path

from ctxup.base.errors import UsageError
from ctxup.base.host import Host
from ctxup.secrets.origins import check_url

_TEXT_BROWSERS = frozenset({"lynx", "links", "links2", "elinks", "w3m", "www-browser", "browsh", "carbonyl"})
_SSH_VARIABLES = ("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY")
# An opener that fails exits at once. One that is still running after this long has become the browser.
_FAILURE_WAIT_SECONDS = 0.5


def open_browser(host: Host, url: str) -> bool:
    """Opens the page, and returns whether a browser was started. Does nothing over SSH or without a display."""
    try:
        url = check_url(url, allow_http=True)
    except UsageError:
        return False
    if any(host.env.get(variable) for variable in _SSH_VARIABLES):
        return False
    try:
        if sys.platform == "win32":
            os.startfile(url)
            return True
        return _start(host, url)
    except OSError:
        return False


def _start(host: Host, url: str) -> bool:
    opener = _find_opener(host)
    if opener is None:
        return False
    # With no terminal and no BROWSER, xdg-open cannot start a text browser that takes over the screen.
    process = subprocess.Popen(
        [opener, url],
        env={name: value for name, value in host.env.items() if name != "BROWSER"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        return process.wait(_FAILURE_WAIT_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return True


def _find_opener(host: Host) -> Path | None:
    """Finds a program that opens URLs: one named in BROWSER, else the system's. Text browsers are skipped."""
    preferred = [name.removesuffix("%s").strip() for name in host.env.get("BROWSER", "").split(":")]
    if host.system == "macos":
        names = [*preferred, "open"]
    elif host.env.get("WSL_DISTRO_NAME"):
        names = [*preferred, "wslview", *(["xdg-open"] if _has_display(host) else [])]
    else:
        names = [*preferred, "xdg-open"] if _has_display(host) else []
    for found in filter(None, map(host.which, filter(None, names))):
        if _TEXT_BROWSERS.isdisjoint({found.name, found.resolve().name}):
            return found
    return None


def _has_display(host: Host) -> bool:
    return bool(host.env.get("DISPLAY") or host.env.get("WAYLAND_DISPLAY"))
