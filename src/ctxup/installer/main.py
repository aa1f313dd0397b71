"""The installer's three jobs: install, preview and uninstall."""

import io
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.provider_list import ALIAS
from ctxup.installer import windows
from ctxup.installer.build import Builder
from ctxup.installer.console import Console
from ctxup.installer.layout import Layout
from ctxup.installer.options import USAGE, Options, parse_options
from ctxup.installer.posix import Posix, quote
from ctxup.installer.programs import find_program
from ctxup.installer.source import choose_source
from ctxup.installer.system import START, System

_YES_FLAGS = ("-y", "--yes", "--non-interactive")
_SECONDS_TO_REMOVE = 60
_UNINSTALL_FLAGS = ("--purge", "--drop-secrets", "--dry-run", *_YES_FLAGS, "-q", "--quiet", "-v", "--verbose", "--json")


def main(argv: list[str], system: System | None = None) -> int:
    options = parse_options(argv)
    _prepare_process()
    try:
        _check_user()
        layout = Layout(system or _this_system(options.script))
        if options.has("-h", "--help"):
            print(USAGE.format(script=options.script, bin_dir=layout.bin_dir, root=layout.root))
            return 0
        installer = Installer(options, layout)
        if options.has("--uninstall"):
            return installer.uninstall()
        return installer.preview() if options.dry_run else installer.install()
    except CtxupError as error:
        print(f"error: {error.cause}\n  {error.fix}", file=sys.stderr)
        return error.exit_code
    except OSError as error:
        print(f"error: {error}\n  Fix that, then run this again.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


class Installer:
    def __init__(self, options: Options, layout: Layout) -> None:
        self.options = options
        self.layout = layout
        self.console = Console(quiet=options.has("-q", "--quiet"), json=options.json)

    def install(self) -> int:
        """Builds a new version beside the old one and only then switches to it, so a failure changes nothing."""
        layout = self.layout
        builder = self._builder()
        version = layout.create_version()
        try:
            name = builder.build(version)
            layout.place_launcher(layout.launcher, version)
        finally:
            if not layout.starts(version):
                layout.discard_version(version)
        # Editors' files may name the alias, or a launcher in an earlier CTXUP_BIN_DIR.
        for launcher in layout.launchers():
            if launcher != layout.launcher:
                layout.place_launcher(launcher, version)
        for stuck in layout.retire_versions(keep=version):
            self.console.warn(f"The old version in {stuck} could not be removed. A later install will try again.")
        self.console.say(f"Installed {name} as {layout.launcher}")
        self._make_available(version)
        return self._run_setup([layout.launcher])

    def preview(self) -> int:
        """Installs into the temporary folder, so that the real `ctxup setup --dry-run` can show its diff."""
        layout, version = self.layout, self.options.work / "preview"
        name = self._builder().build(version)
        self.console.say(f"Would install {name} in {layout.root}, as {layout.launcher}")
        self._make_available(version)
        return self._run_setup([layout.system.python(version), "-I", "-c", START, layout.launcher])

    def uninstall(self) -> int:
        layout, arguments = self.layout, self.options.forwarded
        for argument in arguments:
            if argument not in _UNINSTALL_FLAGS:
                raise UsageError(
                    f"--uninstall removes everything, so it does not take {argument}.",
                    "To remove only a part, run: ctxup uninstall",
                )
        if layout.is_ours(layout.launcher):
            program = layout.launcher
        elif version := layout.current_version():
            program = layout.system.own_launcher(version)
        else:
            self.console.say(f"ctxup is not installed in {layout.root}.")
            return 0
        # Entries and hooks go first, or editors would keep calling a program that is gone.
        everywhere = "--all-projects", "--dependents", "--yes"
        if _run_attached([program, "uninstall", *everywhere, *arguments], stdin=subprocess.DEVNULL):
            raise CtxupError(
                "ctxup could not take itself out of your editors, so the program stays.",
                "Fix the cause above and run this again. If ctxup does not start, first reinstall it with --no-setup.",
            )
        if self.options.dry_run:
            self.console.say(
                f"Would remove {layout.launcher}, the program in {layout.root}, "
                "and any alias and PATH entry that this installer added."
            )
            return 0
        layout.system.remove_from_path(layout.root, self.console)
        if sys.platform == "win32" and Path(sys.prefix) in layout.versions():
            remove_after_exit(self.options.script)
            self.console.say(
                f"Removed ctxup. Its files in {layout.root} go in a moment, unless an editor still runs it."
            )
            return 0
        try:
            layout.remove()
        except OSError as error:
            raise CtxupError(
                f"{error.filename} cannot be removed: {error.strerror}.",
                "Close the editors that still run ctxup, then run this again.",
            ) from None
        self.console.say("Removed ctxup.")
        return 0

    def _builder(self) -> Builder:
        """Makes the checks that need no download, and returns what builds the new version."""
        source, launcher = choose_source(self.options), self.layout.launcher
        if os.path.lexists(launcher) and not self.layout.is_ours(launcher):
            raise CtxupError(
                f"{launcher} exists, and this installer did not write it.",
                "Remove it with the tool that installed it, or set CTXUP_BIN_DIR to another folder.",
            )
        return Builder(self.options, self.layout, source, self.console)

    def _make_available(self, version: Path) -> None:
        """Lets the user run ctxup by name."""
        layout = self.layout
        if self.options.has("--alias"):
            self._add_alias(version)
        if layout.bin_dir not in map(Path, os.get_exec_path()):
            self._add_to_path()
        first = find_program("ctxup")
        if first and not layout.is_ours(first):
            self.console.warn(f"{first} comes first on PATH, so `ctxup` runs that one and not {layout.launcher}.")

    def _add_alias(self, version: Path) -> None:
        alias = self.layout.command(ALIAS)
        if self.layout.is_ours(alias):
            return
        if taken := alias if os.path.lexists(alias) else find_program(ALIAS):
            self.console.warn(f"{taken} already exists, so no alias was added.")
        elif self.options.dry_run:
            self.console.say(f"Would add {alias}")
        else:
            self.layout.place_launcher(alias, version)
            self.console.say(f"Added {alias}")

    def _add_to_path(self) -> None:
        layout, options = self.layout, self.options
        allowed = not options.has("--no-modify-path")
        if not (
            allowed and layout.system.add_to_path(layout.bin_dir, layout.root, self.console, dry_run=options.dry_run)
        ):
            self.console.say(f"{layout.bin_dir} is not on PATH. Add it to run ctxup by name.")
        elif not options.dry_run:
            # install.ps1 runs inside the user's session, and adds this folder to that session's PATH too.
            (options.work / "added-to-path").write_bytes(os.fsencode(layout.bin_dir))

    def _run_setup(self, program: Sequence[str | Path]) -> int:
        options = self.options
        if options.has("--no-setup"):
            return 0
        command = [*map(str, program), "setup", *options.forwarded]
        if options.piped and os.isatty(1) and not os.isatty(0) and not options.has("--api-key-stdin"):
            _reattach_terminal()
        if options.has(*_YES_FLAGS) or options.dry_run or (os.isatty(0) and os.isatty(1)):
            return _run_attached(command)
        line = _command_line(command, options.script)
        self.console.say(
            f"There is no terminal to ask questions on. Next, run this in one, or add --yes:\n  {line}",
            even_if_quiet=True,
        )
        return 0


def remove_after_exit(script: str) -> None:
    """For `uninstall --self` on Windows, which cannot delete a running program. The Python outside it does that."""
    python = Path(sys.base_prefix, "python.exe" if sys.platform == "win32" else "bin/python3")
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); from ctxup.installer import main; main.keep_removing(sys.argv[2])"
    )
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        [python, "-I", "-B", "-c", code, Path(__file__).parents[2], script],
        cwd=Path.home(),
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )


def keep_removing(script: str) -> None:
    layout = Layout(_this_system(script))
    for _ in range(_SECONDS_TO_REMOVE):
        time.sleep(1)
        with suppress(OSError):
            layout.remove()
            return


def _this_system(script: str) -> System:
    if sys.platform == "win32":
        return windows.Windows(windows.RegistryPath())
    # install.ps1 has never followed XDG_DATA_HOME, and must find what it installed earlier.
    return Posix(follows_xdg=script == "install.sh")


def _prepare_process() -> None:
    """Makes a termination clean up as Ctrl-C does, and makes any path printable."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: sys.exit(143))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _check_user() -> None:
    if sys.platform == "win32":
        return
    if not os.path.isdir(os.environ.get("HOME", "")):
        raise CtxupError("HOME is not a folder.", "Set it to your home folder.")
    if os.geteuid() == 0 and (os.environ.get("SUDO_USER") or os.environ.get("DOAS_USER") or "root") != "root":
        raise CtxupError(
            "This was run through sudo, so it would set up root's editors or leave root's files in your home.",
            "Run it again without sudo. To install for root itself, unset SUDO_USER and DOAS_USER.",
        )


def _reattach_terminal() -> None:
    """Makes the terminal our standard input again. Under `curl | sh`, standard input is the script."""
    terminal = 1
    if sys.platform != "win32":
        # The device is opened by its own name, because macOS cannot poll /dev/tty.
        # After `su` it belongs to the first user, and then only our own handle on it can be read.
        with suppress(OSError):
            terminal = os.open(os.ttyname(1), os.O_RDONLY)
    os.dup2(terminal, 0)


def _run_attached(command: Sequence[str | Path], stdin: int | None = None) -> int:
    """Runs ctxup with our own output, and returns its exit code as a shell would."""
    # Ctrl-C reaches ctxup too, which needs time to roll back. An ignored signal would be inherited; a handler is not.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        code = subprocess.Popen(command, stdin=stdin).wait()
    except OSError as error:
        print(f"{command[0]} cannot be run: {error.strerror}.", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGINT, previous)
    return code if code >= 0 else 128 - code


def _command_line(command: list[str], script: str) -> str:
    """Spells a command for the shell that the user ran the script in."""
    if script == "install.ps1":
        return "& " + " ".join("'" + word.replace("'", "''") + "'" for word in command)
    return " ".join(map(quote, command))
