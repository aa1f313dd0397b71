"""The installed program on disk.

    ROOT/versions/ctxup-DATE-ID/   a Python environment for each install, with its install record
    ROOT/launchers                 the path of every launcher that we wrote
    ROOT/profiles, ROOT/paths      what we added to PATH, on POSIX and on Windows
    BIN_DIR/ctxup                  the launcher, which starts the current version

Editors' files name a launcher, so its path stays the same across upgrades.
"""

import os
import re
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.installer import record
from ctxup.installer.files import add_line, is_copy, read_lines
from ctxup.installer.source import absolute
from ctxup.installer.system import System

KEEP_SECONDS = 7 * 24 * 60 * 60
"""How long a replaced version stays. A server that was started before the upgrade still loads modules from it."""


class Layout:
    def __init__(self, system: System) -> None:
        self.system = system
        root = os.environ.get("CTXUP_INSTALL_DIR")
        self.root = absolute(root) if root else system.default_root()
        self.bin_dir = self._choose_bin_dir()
        self.launcher = self.command("ctxup")
        if re.search(r"[\x00-\x1f\x7f]", f"{self.root}{self.bin_dir}"):
            raise CtxupError("A folder's name holds a control character.", "Set CTXUP_INSTALL_DIR and CTXUP_BIN_DIR.")

    def _choose_bin_dir(self) -> Path:
        if chosen := os.environ.get("CTXUP_BIN_DIR"):
            return absolute(chosen)
        earlier = [launcher.parent for launcher in self.launchers() if launcher.stem == "ctxup"]
        return earlier[-1] if earlier else Path.home() / ".local" / "bin"

    def command(self, name: str) -> Path:
        return self.bin_dir / (name + self.system.executable_suffix)

    def is_ours(self, launcher: Path) -> bool:
        return self.system.is_ours(launcher, self.versions())

    def launchers(self) -> list[Path]:
        """Returns every launcher that we wrote and that nobody has replaced since."""
        return list(filter(self.is_ours, map(Path, read_lines(self.root / "launchers"))))

    def place_launcher(self, launcher: Path, version: Path) -> None:
        try:
            launcher.parent.mkdir(parents=True, exist_ok=True)
            self.system.replace_launcher(launcher, self.system.own_launcher(version))
        except OSError as error:
            raise CtxupError(
                f"{launcher} cannot be written: {error.strerror}.",
                "If an editor is running ctxup, close it. Otherwise set CTXUP_BIN_DIR to a writable folder.",
            ) from None
        add_line(self.root / "launchers", str(launcher))

    def versions(self) -> list[Path]:
        return sorted(path for path in (self.root / "versions").glob("ctxup-*") if path.is_dir())

    def starts(self, version: Path) -> bool:
        """Whether the launcher starts this version."""
        return is_copy(self.launcher, self.system.own_launcher(version))

    def current_version(self) -> Path | None:
        """Returns the version in use, even if the launcher was deleted."""
        versions = self.versions()
        finished = [path for path in versions if (path / record.FILE_NAME).exists()]
        candidates = list(filter(self.starts, versions)) or [p for p in finished if not (p / "retired").exists()]
        return candidates[-1] if candidates else None

    def create_version(self) -> Path:
        version = self.root / "versions" / f"ctxup-{time.strftime('%Y%m%d')}-{uuid.uuid4().hex[:6]}"
        try:
            # Outside the home, as in a container image, other users are meant to run it.
            version.mkdir(0o700 if version.is_relative_to(Path.home()) else 0o755, parents=True)
        except OSError as error:
            raise CtxupError(
                f"{version.parent} cannot be created: {error.strerror}.",
                "Set CTXUP_INSTALL_DIR to a folder that you can write to.",
            ) from None
        return version

    def discard_version(self, version: Path) -> None:
        shutil.rmtree(version, ignore_errors=True)
        self._remove_root_if_empty()

    def retire_versions(self, *, keep: Path) -> list[Path]:
        """Dates the other versions as out of use and deletes the expired ones. Returns those that it could not."""
        stuck = []
        for version in self.versions():
            marker = version / "retired"
            try:
                if version != keep and not marker.exists():
                    marker.touch()
                elif version != keep and time.time() - marker.stat().st_mtime > KEEP_SECONDS:
                    shutil.rmtree(version)
            except OSError:
                stuck.append(version)
        return stuck

    def remove(self) -> None:
        """Deletes the launchers and every version. Anything else in these folders stays."""
        for launcher in filter(self.is_ours, {*self.launchers(), self.launcher}):
            self.system.remove_launcher(launcher)
        for version in self.versions():
            shutil.rmtree(version)
        (self.root / "launchers").unlink(missing_ok=True)
        self._remove_root_if_empty()

    def _remove_root_if_empty(self) -> None:
        with suppress(OSError):
            (self.root / "versions").rmdir()
            self.root.rmdir()
