"""Linux and macOS: launchers are small scripts, and PATH is set by one line in a shell profile."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctxup.installer.console import Console
from ctxup.installer.files import add_line, read_lines, read_small_file
from ctxup.installer.system import START

MARK = "# written by the ctxup installer"
"""Identifies our launchers and our profile lines. Earlier releases wrote it too, so it must not change."""
_OPEN_A_TERMINAL = "Open a new terminal to run ctxup by name."


@dataclass
class Posix:
    follows_xdg: bool = True
    macos: bool = sys.platform == "darwin"
    executable_suffix: str = ""

    def default_root(self) -> Path:
        data = os.environ.get("XDG_DATA_HOME", "")
        return (Path(data) if self.follows_xdg and os.path.isabs(data) else Path.home() / ".local/share") / "ctxup"

    def python(self, version: Path) -> Path:
        return version / "bin" / "python"

    def own_launcher(self, version: Path) -> Path:
        return version / "launcher"

    def create_launcher(self, version: Path) -> None:
        # Both forms leave the launcher's own path in sys.argv[0], which ctxup writes into editors' files.
        python = str(self.python(version))
        # A '#!' line cannot be quoted, and older kernels read only 127 bytes of it.
        if quote(python) == python and len(python) <= 120:
            text = f"#!{python} -I\n{MARK}\nimport sys\nfrom ctxup.__main__ import main\nsys.exit(main())\n"
        else:
            text = f'#!/bin/sh\n{MARK}\nexec {quote(python)} -I -c {quote(START)} "$0" "$@"\n'
        self.own_launcher(version).write_bytes(os.fsencode(text))
        self.own_launcher(version).chmod(0o755)

    def is_ours(self, launcher: Path, versions: Sequence[Path]) -> bool:
        return read_small_file(launcher).split(b"\n", 2)[1:2] == [MARK.encode()]

    def replace_launcher(self, launcher: Path, original: Path) -> None:
        _replace_file(launcher, original.read_bytes(), like=original)

    def remove_launcher(self, launcher: Path) -> None:
        launcher.unlink()

    def add_to_path(self, folder: Path, root: Path, console: Console, *, dry_run: bool) -> bool:
        profile = self._profile()
        if profile is None or ":" in str(folder):
            return False
        line = _path_line(folder, fish=profile.suffix == ".fish")
        marked_line = os.fsencode(f"{line} {MARK}")
        try:
            content = profile.read_bytes() if profile.exists() else b""
            if marked_line in content.splitlines():
                console.say(_OPEN_A_TERMINAL)
            elif dry_run:
                console.say(f"Would add to {profile}: {line}")
            else:
                # The state that the file was in is saved, so that uninstalling can restore its exact bytes.
                state = _state_of(profile, content)
                profile.parent.mkdir(parents=True, exist_ok=True)
                with profile.open("ab") as file:
                    file.write((b"\n" if state == "unterminated" else b"") + marked_line + b"\n")
                add_line(root / "profiles", f"{state} {profile}")
                console.say(f"Added {folder} to PATH in {profile}. {_OPEN_A_TERMINAL}")
        except OSError:
            console.warn(f"{profile} cannot be written. To run ctxup by name, add this to it: {line}")
        return True

    def remove_from_path(self, root: Path, console: Console) -> None:
        for entry in read_lines(root / "profiles"):
            state, _, profile = entry.partition(" ")
            try:
                _remove_our_lines(Path(profile), state)
            except OSError:
                console.warn(f"{profile} cannot be written. Delete the line in it that ends with: {MARK}")
        (root / "profiles").unlink(missing_ok=True)

    def _profile(self) -> Path | None:
        """Returns the one file that the user's shell reads, or None for a shell whose syntax we do not write."""
        home, shell = Path.home(), os.environ.get("SHELL", "")
        if shell.endswith("zsh"):
            return Path(os.environ.get("ZDOTDIR") or home, ".zshrc")
        if shell.endswith("fish"):
            return Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "fish/conf.d/ctxup.fish")
        if shell.endswith(("csh", "/nu")):
            return None
        if shell.endswith("bash"):
            # Terminals on Linux read .bashrc. A login shell reads only the first of the others that exists.
            names = [".bash_profile", ".bash_login"] if self.macos else [".bashrc", ".bash_profile", ".bash_login"]
            for name in names:
                if (home / name).is_file():
                    return home / name
        return home / ".profile"


def quote(text: str) -> str:
    """Makes text one word for a shell, spelled as earlier releases did so that their profile lines still match."""
    return text if re.fullmatch(r"[A-Za-z0-9_./,:=@+-]+", text) else "'" + text.replace("'", r"'\''") + "'"


def _path_line(folder: Path, *, fish: bool) -> str:
    if Path.home() in folder.parents:
        word = '"$HOME"' + quote(f"/{folder.relative_to(Path.home())}")
    else:
        word = quote(str(folder))
    if fish:
        return f"contains -- {word} $PATH; or set -gx PATH {word} $PATH"
    return f'case ":$PATH:" in *:{word}:*) ;; *) export PATH={word}:"$PATH" ;; esac'


def _state_of(profile: Path, content: bytes) -> str:
    if not os.path.lexists(profile):
        return "missing"
    return "unterminated" if content and not content.endswith(b"\n") else "plain"


def _remove_our_lines(profile: Path, earlier_state: str) -> None:
    """Takes our lines out of a profile. A link stays a link, and the file keeps its mode."""
    target = profile.resolve()
    lines = target.read_bytes().splitlines(keepends=True) if target.exists() else []
    kept = [line for line in lines if not line.rstrip(b"\r\n").endswith(f" {MARK}".encode())]
    if kept == lines:
        return
    if not os.access(target, os.W_OK):
        raise PermissionError
    content = b"".join(kept)
    if earlier_state == "unterminated" and lines[-1] not in kept:
        content = content.removesuffix(b"\n")
    if earlier_state == "missing" and not content and not profile.is_symlink():
        target.unlink()
    else:
        _replace_file(target, content, like=target)


def _replace_file(path: Path, content: bytes, *, like: Path) -> None:
    """Writes a file atomically, with the mode of another."""
    temporary = path.with_name(f"{path.name}.ctxup-{os.getpid()}")
    try:
        temporary.touch(0o600, exist_ok=False)
        temporary.write_bytes(content)
        shutil.copymode(like, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
