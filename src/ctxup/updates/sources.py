"""Finds the version that is now available from the source that ctxup was installed from."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from ctxup import __version__
from ctxup.base.disk import read_bytes
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.base.versions import is_newer, is_version
from ctxup.installer.programs import ProgramFailed
from ctxup.installer.record import InstallRecord
from ctxup.installer.source import clone, current_commit
from ctxup.net.http import Http

_GIT_SECONDS = 120
_INSTALL_BY_HAND = "Run the install script of the version that you want."


@frozen
class Available:
    """A version that can be installed, and the way to its install script."""

    version: str
    revision: str
    fetch_script: Callable[[], bytes]

    def is_upgrade_from(self, record: InstallRecord) -> bool:
        """Whether this is a higher version, or another commit of the same one."""
        if self.version == __version__:
            return bool(self.revision) and self.revision != record.revision
        return is_newer(self.version, __version__)


def find_available(host: Host, record: InstallRecord) -> Available:
    if record.kind == "release":
        return _from_release(Http(host), record)
    if record.kind == "checkout":
        return _from_checkout(host, record, Path(record.source))
    if record.kind == "git":
        with tempfile.TemporaryDirectory(prefix="ctxup-", ignore_cleanup_errors=True) as folder:
            try:
                clone(record.source, Path(folder), host.env, timeout=_GIT_SECONDS)
            except ProgramFailed as error:
                fix = "Check your connection and your access."
                raise CtxupError(f"git failed: {one_line(str(error))}", fix, code="git_failed") from None
            return _from_checkout(host, record, Path(folder))
    raise CtxupError(
        f"ctxup was installed from the wheel {record.shown_source}, which holds one version only.",
        "Run the install script again with CTXUP_SOURCE set to a newer wheel.",
        code="not_updatable",
    )


def _from_release(http: Http, record: InstallRecord) -> Available:
    url = f"{record.source}/version.json"
    summary = http.request("GET", url).json()
    unreadable = CtxupError(f"{url} does not describe a ctxup release.", _INSTALL_BY_HAND, code="bad_release")
    try:
        if summary["schema_version"] > 1:
            raise CtxupError(f"{url} is in a newer format than this ctxup reads.", _INSTALL_BY_HAND, code="bad_release")
        version, checksum = summary["version"], summary["sha256"][record.installer]
    except (KeyError, TypeError):
        raise unreadable from None
    if not is_version(version):
        raise unreadable

    def fetch_script() -> bytes:
        script = http.request("GET", f"{record.source}/{record.installer}").body
        if hashlib.sha256(script).hexdigest() != checksum:
            raise CtxupError(
                f"{record.source}/{record.installer} does not have the checksum that version.json gives.",
                "Nothing was changed. Try again later.",
                code="bad_checksum",
            )
        return script

    return Available(version, "", fetch_script)


def _from_checkout(host: Host, record: InstallRecord, folder: Path) -> Available:
    module = read_bytes(folder / "src" / "ctxup" / "__init__.py") or b""
    match = re.search(r'^__version__ = "(.+)"', module.decode(errors="replace"), re.MULTILINE)
    script = read_bytes(folder / record.installer)
    if not (match and is_version(match[1]) and script):
        raise CtxupError(f"{record.shown_source} no longer holds ctxup.", _INSTALL_BY_HAND, code="source_gone")
    return Available(match[1], current_commit(folder, host.env), lambda: script)
