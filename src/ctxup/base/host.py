"""Describes the machine that ctxup runs on as a plain value, so that any OS's layout can be tested on any other."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from ctxup.base.frozen import frozen
from ctxup.base.own_folders import default_folders

System = Literal["linux", "macos", "windows"]


@frozen
class Host:
    system: System
    home: Path
    cwd: Path
    env: Mapping[str, str]
    state_dir: Path
    """Holds the receipt, the journal and the credentials."""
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


def _own_folders() -> tuple[str, str, str]:
    if sys.platform == "win32":  # Only the system knows where a folder has been moved to.
        from platformdirs import PlatformDirs

        folders = PlatformDirs("ctxup", appauthor=False)
        return folders.user_state_dir, folders.user_cache_dir, folders.user_config_dir
    return default_folders(sys.platform, os.path.expanduser("~"), os.environ)
