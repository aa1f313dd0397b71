"""Builds one version: a Python environment with ctxup in it, which has been seen to start."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.installer.console import Console
from ctxup.installer.layout import Layout
from ctxup.installer.options import Options
from ctxup.installer.programs import ProgramFailed, find_program, run_captured
from ctxup.installer.record import InstallRecord, read_record, write_record
from ctxup.installer.source import Source, clone, current_commit, is_checkout

_PINS = "constraints.txt"
# These would send packages somewhere else. A mirror or proxy that the user configured still applies.
_IGNORED_VARIABLES = (
    *("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV"),
    *("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "UV_VENV_RELOCATABLE"),
)


class Builder:
    def __init__(self, options: Options, layout: Layout, source: Source, console: Console) -> None:
        self.options = options
        self.layout = layout
        self.source = source
        self.console = console
        self.work = options.work
        self.uv = find_program("uv")
        if not self.uv and not importlib.util.find_spec("ensurepip"):
            raise CtxupError(
                f"{sys.executable} cannot make a virtual environment: its ensurepip module is missing.",
                f"On Debian and Ubuntu: sudo apt install python3.{sys.version_info.minor}-venv. "
                "Or install uv. Then run this again.",
            )

    def build(self, version: Path) -> str:
        """Installs ctxup into the folder and returns its name and version number."""
        source, layout = self.source, self.layout
        extras = self._choose_extras()
        suffix = f"[{','.join(extras)}]" if extras else ""
        self.console.say(f"Installing ctxup{suffix} from {source.shown} ...")
        checkout = self._fetch_checkout()
        self._collect_pins(checkout)
        with self._step("Creating a Python environment", f"No Python environment could be made in {version}."):
            self._create_environment(version)
        with self._step("Downloading and installing packages", f"ctxup could not be installed from {source.shown}."):
            self._install_package(version, self._requirement(checkout, suffix))
        layout.system.create_launcher(version)
        with self._step("Checking that it starts", "The new ctxup does not start."):
            self._run(layout.system.own_launcher(version), "--help")
            name = self._run(layout.system.own_launcher(version), "--version").rpartition("\n")[2]
        # The home folder may be a git repository.
        (version / ".gitignore").write_text("*\n")
        revision = current_commit(checkout, os.environ) if checkout else ""
        folders = str(layout.root), str(layout.bin_dir)
        record = InstallRecord(self.options.script, source.kind, source.location, revision, *folders, extras)
        write_record(version, record)
        return name

    def _choose_extras(self) -> tuple[str, ...]:
        """Returns the extras that were asked for, and those that the current version has."""
        extras = {"semantic"} if self.options.has("--semantic") else set()
        current = self.layout.current_version()
        try:
            if current and (record := read_record(current)):
                extras.update(record.extras)
        except CtxupError as error:
            # Installing again is the cure for such a record, so it must not stop us.
            self.console.warn(f"{error.cause} If you use semantic search, install with --semantic.")
        return tuple(sorted(extras))

    def _fetch_checkout(self) -> Path | None:
        """Returns the folder with the source code, or None if the source is a wheel."""
        if self.source.kind == "checkout":
            return Path(self.source.location)
        if self.source.kind != "git":
            return None
        checkout = self.work / "source"
        # A script that belongs to no release or checkout has already cloned it, to get this installer.
        if not checkout.exists():
            checkout.mkdir()
            # No spinner here: it would draw over git's password prompt.
            with _explained(f"{self.source.shown} cannot be fetched."):
                clone(self.source.location, checkout, os.environ)
        if not is_checkout(checkout):
            raise CtxupError(f"{self.source.shown} does not hold ctxup.", "Check CTXUP_SOURCE.")
        return checkout

    def _collect_pins(self, checkout: Path | None) -> None:
        """Puts the pinned versions into the work folder. A release's script has already downloaded its own."""
        if folder := checkout or self.options.checkout:
            shutil.copyfile(folder / _PINS, self.work / _PINS)
        elif not self.options.release:
            (self.work / _PINS).touch()
            self.console.warn("A wheel comes without pins, so it gets the newest dependencies that it allows.")

    def _requirement(self, checkout: Path | None, extras: str) -> str:
        """Names the package by a URL or a plain name, because pip and uv read meaning into ' ', '[' and '#'."""
        if checkout and self.options.script == "install.ps1":
            # No link here: most Windows accounts may not create one, and PowerShell 5.1 can follow it when deleting.
            return f"ctxup{extras} @ {checkout.as_uri()}"
        if checkout:
            (self.work / "package").symlink_to(checkout)
            return f"./package{extras}"
        if self.source.kind == "release":
            return f"./{next(self.work.glob('*.whl')).name}{extras}"
        if "://" in self.source.location:
            return f"ctxup{extras} @ {self.source.location}"
        return f"./{Path(shutil.copy(self.source.location, self.work)).name}{extras}"

    def _create_environment(self, version: Path) -> None:
        if self.uv:
            # Stops uv from looking for settings in the parent folders, which other users can write to.
            (self.work / "uv.toml").touch()
            self._run(self.uv, "venv", "--no-project", "--python", sys.executable, version)
        else:
            self._run(sys.executable, "-I", "-m", "venv", version)

    def _install_package(self, version: Path, requirement: str) -> None:
        python = self.layout.system.python(version)
        if self.uv:
            flags = "--compile-bytecode", "--reinstall-package", "ctxup", "--build-constraint", _PINS
            self._run(self.uv, "pip", "install", "--python", python, *flags, "--constraint", _PINS, requirement)
        else:
            self._run(python, "-m", "pip", "install", "--compile", "--constraint", _PINS, requirement)

    @contextmanager
    def _step(self, doing: str, failure: str) -> Iterator[None]:
        with _explained(failure), self.console.progress(doing):
            yield

    def _run(self, *command: str | Path) -> str:
        """Runs a program in the work folder, so that the current project's settings cannot steer the install."""
        env = {name: value for name, value in os.environ.items() if name not in _IGNORED_VARIABLES}
        env |= {"PIP_USER": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        # With `symlink`, from a variable or uv.toml, `uv cache clean` would take the packages away.
        env |= {"UV_LINK_MODE": "copy"}
        # Before 25.3, pip pins the build backend only through PIP_CONSTRAINT.
        env |= {"PIP_CONSTRAINT": _PINS, "PIP_BUILD_CONSTRAINT": _PINS}
        if self.options.dry_run:
            env |= {"PIP_NO_CACHE_DIR": "1", "UV_CACHE_DIR": str(self.work / "cache")}
        return run_captured(command, self.work, env)


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    """If a program fails, shows its output and stops the install with this message."""
    try:
        yield
    except ProgramFailed as error:
        print(error, file=sys.stderr)
        raise CtxupError(failure, "Nothing was changed. The cause is above.") from None
