"""Builds the command lines with which editors start ctxup, and recognises them again."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from ctxup.base.host import Host
from ctxup.base.provider_list import ALIAS

PROGRAM = "ctxup"
_SHELL = "/bin/sh"


class Launcher(NamedTuple):
    """A command that starts ctxup."""

    command: tuple[str, ...]
    state_flags: tuple[str, ...] = ()
    """Names the state folder, if ctxup would not find it without the shell's environment variables."""
    config_home: str = ""
    """The value of XDG_CONFIG_HOME, if ctxup would not find its config folder without it."""

    def argv(self, *arguments: str) -> tuple[str, ...]:
        return (*self.command, *arguments, *self.state_flags)


# For project files. They are shared with teammates, so they must not contain this machine's paths.
ON_PATH = Launcher((PROGRAM,))


def installed(host: Host) -> Launcher:
    """Returns the launcher for this installation.

    It uses an absolute path, because desktop editors do not get the shell's PATH, and one that survives upgrades.
    """
    usual_state = {
        "linux": host.home / ".local" / "state" / PROGRAM,
        "macos": host.home / "Library" / "Application Support" / PROGRAM,
    }.get(host.system, host.state_dir)
    state_flags = () if host.state_dir == usual_state else ("--state-dir", str(host.state_dir))
    usual_config = host.home / ".config" / PROGRAM if host.system == "linux" else usual_state
    is_moved = host.config_dir != usual_config and host.config_dir.parent == host.env_path("XDG_CONFIG_HOME")
    return Launcher(_command(host), state_flags, str(host.config_dir.parent) if is_moved else "")


def _command(host: Host) -> tuple[str, ...]:
    suffix = ".exe" if sys.platform == "win32" else ""
    started = host.path(host.program)
    own = started.with_name(PROGRAM + suffix) if started.stem in (PROGRAM, ALIAS) else None
    if own is None or not own.is_file():
        own = Path(sys.executable).with_name(PROGRAM + suffix)
    if not own.is_file():
        return (sys.executable, "-m", PROGRAM)
    # Prefer a link on PATH: an upgrade replaces the versioned folder that it points into, but keeps the link.
    links = (host.which(PROGRAM), host.home / ".local" / "bin" / PROGRAM)
    stable = next((link for link in links if link and os.path.realpath(link) == str(own)), own)
    return (str(stable),)


def without_home_path(host: Host, launcher: Launcher) -> Launcher:
    """Returns a launcher that works in any home folder, for a file that several machines share through git."""
    flags = tuple(host.pretty(Path(word)) if os.path.isabs(word) else word for word in launcher.state_flags)
    program = Path(launcher.command[0])
    if not program.is_relative_to(host.home):
        return Launcher(launcher.command, flags)
    if host.system == "windows" or len(launcher.command) > 1:
        return Launcher(ON_PATH.command, flags)
    # A shell finds the home folder, so this works even for a desktop editor that lacks the shell's PATH.
    script = f'exec ~/{shlex.quote(program.relative_to(host.home).as_posix())} "$@"'
    return Launcher((_SHELL, "-c", script, PROGRAM), flags)


def is_temporary(host: Host, launcher: Launcher) -> bool:
    """Whether the program is in a cache that may be cleared, as it is under `uvx` or `pipx run`."""
    parts = {part.lower() for part in Path(launcher.command[0]).parts}
    return bool(parts & {"archive-v0", "environments-v2"}) or {".cache", "pipx"} <= parts


def arguments_if_ours(command: str, args: tuple[str, ...]) -> tuple[str, ...] | None:
    """Returns ctxup's own arguments if this command starts ctxup, wherever it is installed. Otherwise None."""
    if re.fullmatch(rf"(?i)(.*[/\\])?{PROGRAM}(\.exe|\.cmd)?", command):
        return args
    starts_from_home = (command, *args[:1], *args[2:3]) == (_SHELL, "-c", PROGRAM)
    if starts_from_home and re.fullmatch(rf"""exec ~/(?:[\w./-]*{PROGRAM}|'[^']*{PROGRAM}') "\$@\"""", args[1]):
        return args[3:]
    return args[2:] if args[:2] == ("-m", PROGRAM) else None


def shell_line(host: Host, argv: tuple[str, ...]) -> str:
    """Quotes a command for an editor that passes it as one string to sh, or to cmd on Windows."""
    if host.system != "windows":
        return shlex.join(argv)
    return " ".join(word if re.fullmatch(r"[\w./:\\=-]+", word) else f'"{word}"' for word in argv)


def split_line(host: Host, line: str) -> tuple[str, ...]:
    """Reverses `shell_line`. Returns nothing if the line cannot be parsed."""
    if host.system == "windows":
        return tuple(word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line))
    try:
        return tuple(shlex.split(line))
    except ValueError:
        return ()
