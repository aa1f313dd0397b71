"""Describes the machine that ctxup runs on as a plain value, so that any OS's layout can be tested on any other."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.own_folders import data_folder, default_folders
from ctxup.base.terminal_text import one_line

System = Literal["linux", "macos", "windows"]
_MAX_SECONDS = 3600


@frozen
class Host:
    system: System
    home: Path
    cwd: Path
    env: Mapping[str, str]
    state_dir: Path
    """Holds the receipt and the journal."""
    config_dir: Path
    """Holds the user's template overrides."""
    cache_dir: Path
    program: str
    """How this process was started: `sys.argv[0]`."""
    root: Path = Path("/")
    """The folder that holds `etc` and the other system-wide folders."""

    @classmethod
    def current(cls) -> "Host":
        state_dir, cache_dir, config_dir = map(Path, _own_folders())
        systems: dict[str, System] = {"win32": "windows", "darwin": "macos"}
        return cls(
            system=systems.get(sys.platform, "linux"),
            home=Path.home(),
            cwd=Path.cwd(),
            env=dict(os.environ),
            state_dir=state_dir,
            config_dir=config_dir,
            cache_dir=cache_dir,
            program=sys.argv[0],
        )

    def path(self, text: str | Path) -> Path:
        """Turns a path that a user typed into an absolute one. Expands `~`, but does not follow links."""
        typed = Path(text)
        if typed.parts[:1] == ("~",):
            typed = self.home.joinpath(*typed.parts[1:])
        return Path(os.path.normpath(self.cwd / typed))

    def env_path(self, variable: str) -> Path | None:
        """Returns the path in an environment variable, or None if it is unset or blank."""
        value = self.env.get(variable, "").strip()
        return self.path(value) if value else None

    def env_seconds(self, variable: str, default: float) -> float:
        """Reads a number of seconds from an environment variable. Raises if it is out of range."""
        text = self.env.get(variable, "").strip()
        try:
            seconds = float(text) if text else default
        except ValueError:
            seconds = 0
        if not 0 < seconds <= _MAX_SECONDS:
            raise CtxupError(
                f"{variable} is '{one_line(text, 40)}'.",
                f"Set it to a number of seconds above 0 and up to {_MAX_SECONDS}, or unset it.",
                code="bad_setting",
            )
        return seconds

    @property
    def data_dir(self) -> Path:
        """Holds the keys, the secrets and the entries that ctxup took out of files."""
        return Path(data_folder(self.state_dir))

    @property
    def xdg_config(self) -> Path:
        """Where tools that follow the XDG convention on every OS keep their settings."""
        value = self.env.get("XDG_CONFIG_HOME", "")
        return Path(value) if os.path.isabs(value) else self.home / ".config"

    @property
    def app_data(self) -> Path:
        """Where desktop applications keep their settings."""
        if self.system == "windows":
            return self.env_path("APPDATA") or self.home / "AppData" / "Roaming"
        if self.system == "macos":
            return self.home / "Library" / "Application Support"
        return self.xdg_config

    @property
    def local_app_data(self) -> Path:
        """Where Windows applications keep what does not roam."""
        return self.env_path("LOCALAPPDATA") or self.home / "AppData" / "Local"

    def which(self, command: str) -> Path | None:
        import shutil

        found = shutil.which(command, path=self.env.get("PATH", ""))
        return self.path(found) if found else None

    def pretty(self, path: Path) -> str:
        """Formats a path for display, with `~` in place of the home folder."""
        return str("~" / path.relative_to(self.home)) if path.is_relative_to(self.home) else str(path)


def refuse_sudo(host: Host) -> None:
    """Raises if ctxup runs as root through sudo or doas, and would leave root's files in another user's home."""
    if sys.platform != "win32" and os.geteuid() == 0:
        import pwd

        user = host.env.get("SUDO_USER") or host.env.get("DOAS_USER") or "root"
        if user != "root" and os.path.realpath(host.home) != os.path.realpath(pwd.getpwuid(0).pw_dir):
            raise CtxupError(
                f"This was run through sudo, so it would leave root's files in {host.home}.",
                "Run it again without sudo. If root's files are what you want, unset SUDO_USER and DOAS_USER.",
                code="sudo",
            )


def _own_folders() -> tuple[str, str, str]:
    if sys.platform == "win32":  # Only the system knows where a folder has been moved to.
        from platformdirs import PlatformDirs

        folders = PlatformDirs("ctxup", appauthor=False)
        return folders.user_state_dir, folders.user_cache_dir, folders.user_config_dir
    return default_folders(sys.platform, os.path.expanduser("~"), os.environ)
