"""Runs the new version's install script, then has the new version refresh what the old one wrote."""

import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, Self

from ctxup import __version__
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.installer.programs import ProgramFailed, run_captured
from ctxup.installer.record import InstallRecord, read_record
from ctxup.updates.sources import Available, find_available

REFRESHES = (
    ("update-hooks", "--scope", "all", "--all-projects", "--only-configured", "--only-existing"),
    ("update-rules", "--all-projects", "--only-configured", "--only-existing"),
)


class Refresh(NamedTuple):
    """The result of one of the commands in REFRESHES."""

    arguments: tuple[str, ...]
    ok: bool
    output: str

    @property
    def command(self) -> str:
        return self.arguments[0]


@frozen
class Upgrade:
    host: Host
    record: InstallRecord
    available: Available

    @classmethod
    def find(cls, host: Host, *, offline: bool) -> Self:
        """Looks up the latest version at the source that this copy was installed from."""
        if offline:
            raise CtxupError("self-update needs the network.", "Run it without --offline.", code="offline")
        record = read_record(Path(sys.prefix))
        if record is None:
            raise CtxupError(
                f"This ctxup, in {sys.prefix}, was not installed by install.sh or install.ps1.",
                "Upgrade it the way you installed it, then run `ctxup update-hooks` and `ctxup update-rules`.",
                code="not_updatable",
            )
        return cls(host, record, find_available(host, record))

    @property
    def is_due(self) -> bool:
        return self.available.is_upgrade_from(self.record)

    @property
    def name(self) -> str:
        version, revision = self.available.version, self.available.revision
        return f"ctxup {version} (commit {revision[:12]})" if revision else f"ctxup {version}"

    def install(self) -> None:
        """Installs the new version. The launcher is switched last, so after a failure this version is still in use."""
        record = self.record
        base_python = sys.base_prefix if sys.platform == "win32" else os.path.join(sys.base_prefix, "bin")
        env = {
            **self.host.env,
            "CTXUP_INSTALL_DIR": record.install_dir,
            "CTXUP_BIN_DIR": record.bin_dir,
            "CTXUP_SOURCE": "" if record.kind == "release" else record.source,
            # The Python that we run on may not be on PATH.
            "PATH": os.pathsep.join(filter(None, [self.host.env.get("PATH"), base_python])),
        }
        with tempfile.TemporaryDirectory(prefix="ctxup-", ignore_cleanup_errors=True) as folder:
            script = Path(folder, record.installer)
            script.write_bytes(self.available.fetch_script())
            try:
                run_captured([*self._shell(), script, "--no-setup", "--no-modify-path"], Path(folder), env)
            except ProgramFailed as error:
                raise CtxupError(
                    f"ctxup {self.available.version} could not be installed:\n{error}",
                    f"ctxup {__version__} is still installed and working.",
                    code="update_failed",
                ) from None

    def refresh(self) -> list[Refresh]:
        """Has the new version rewrite the hooks and rules that exist."""
        launcher = Path(self.record.bin_dir, "ctxup.exe" if sys.platform == "win32" else "ctxup")
        results = []
        for arguments in REFRESHES:
            try:
                # It runs in the home folder, so that the current project is not set up by accident.
                output = run_captured([launcher, *arguments, "--yes"], self.host.home, self.host.env)
                results.append(Refresh(arguments, True, output))
            except ProgramFailed as error:
                results.append(Refresh(arguments, False, str(error)))
        return results

    def _shell(self) -> list[str]:
        if self.record.installer == "install.sh":
            return [str(self.host.which("sh") or "/bin/sh")]
        shell = self.host.which("pwsh") or self.host.which("powershell") or "powershell"
        return [str(shell), "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]
