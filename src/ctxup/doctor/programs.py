"""Whether an editor would find the program that an entry or a hook names."""

import os
import re
from dataclasses import replace
from pathlib import Path

from ctxup.base.host import Host
from ctxup.base.launcher import PROGRAM, arguments_if_ours
from ctxup.base.terminal_text import one_line
from ctxup.doctor.findings import Diagnosis, Where
from ctxup.doctor.repair import Repairs
from ctxup.editors.base import Editor
from ctxup.state.context import Context

_SYSTEM_FOLDERS = {
    "linux": ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin"),
    "macos": ("/usr/bin", "/bin", "/usr/sbin", "/sbin"),
}


def with_path(host: Host, folders: list[str]) -> Host:
    # An empty PATH would stand for the current folder.
    return replace(host, env={**host.env, "PATH": os.pathsep.join(folders) or os.defpath})


def shell_folders(host: Host, projects: list[Path | None]) -> list[str]:
    """The folders on PATH, less those that a repository could have filled."""
    folders = (each for each in host.env.get("PATH", "").split(os.pathsep) if os.path.isabs(each))
    return [
        folder
        for folder in folders
        if not any(project and Path(os.path.realpath(folder)).is_relative_to(project) for project in projects)
    ]


def from_desktop(host: Host) -> Host:
    """The host without what a shell's profile adds to PATH. On Windows every program gets the same PATH."""
    system = _SYSTEM_FOLDERS.get(host.system)
    return host if system is None else with_path(host, [each for each in shell_folders(host, []) if each in system])


def as_started(host: Host, editor: Editor) -> Host:
    return host if editor.in_terminal else from_desktop(host)


class ProgramFinder:
    def __init__(self, found: Diagnosis, context: Context, scopes: list[Path | None], repairs: Repairs) -> None:
        self._found = found
        self._launcher = context.launcher.command[0]
        self._repairs = repairs
        self._whole_path = context.host
        self.host = with_path(context.host, shell_folders(context.host, scopes))
        """A host whose PATH has no folder inside a project."""

    def check(self, program: str, editor: Editor, server: str, part: str, where: Where, *, ours: bool) -> bool:
        """Returns whether the program can be started, and reports why not. `ours` says that it is ctxup."""
        if re.search(r"[/\\]", program):
            return self._check_path(program, server, part, where, ours=ours)
        shown, found = one_line(program), self._found
        located = self.host.which(program)
        if located is None and ours and self._is_this_ctxup(self._whole_path.which(program)):
            return True
        if located is None and not ours and self._whole_path.which(program):
            found.skip(f"Not run: {shown} is found only inside the project.", server, where)
        elif located is None:
            folder = os.path.dirname(self._launcher)
            fix = f"Put {folder} on your PATH." if ours else "Install it, or give its full path in the entry."
            repairable = ours and where.project is None and self._repairs.can_repair(server, part, where)
            found.find("missing_command", f"{shown} is not on PATH.", fix, server, where, repairable=repairable)
        elif as_started(self.host, editor).which(program) is None and where.project:
            # A project's files are shared, so they cannot name this machine's folders.
            found.note(f"If a desktop editor does not find `{shown}` in a project, start it from a terminal.")
        elif as_started(self.host, editor).which(program) is None:
            message = f"{shown} is on your shell's PATH, which an editor started from the desktop may not have."
            repairable = ours and self._repairs.can_repair(server, part, where)
            found.find("needs_shell_path", message, f"Name it as {located}.", server, where, repairable=repairable)
            return False
        return located is not None

    def _check_path(self, program: str, server: str, part: str, where: Where, *, ours: bool) -> bool:
        path, shown = (where.project or self.host.home) / program, one_line(program)
        if not (os.path.isfile(path) and os.access(path, os.X_OK)) and self.host.which(str(path)) is None:
            state = "cannot be run" if os.path.exists(path) else "does not exist"
            fix = f"Run `{PROGRAM} setup` or `{PROGRAM} add` again." if ours else "Install it, or correct its path."
            repairable = ours and self._repairs.can_repair(server, part, where)
            self._found.find("missing_command", f"{shown} {state}.", fix, server, where, repairable=repairable)
            return False
        # In a shared file the program is a shell, which finds ctxup in the home folder.
        is_ctxup = ours and arguments_if_ours(program, ()) is not None
        if is_ctxup and not self._is_this_ctxup(path) and self._repairs.can_repair(server, part, where):
            message = f"{shown} is another ctxup than this one, {self._launcher}."
            self._found.find("stale_command", message, "", server, where, repairable=True)
        return True

    def _is_this_ctxup(self, path: Path | None) -> bool:
        return path is not None and os.path.realpath(path) == os.path.realpath(self._launcher)
