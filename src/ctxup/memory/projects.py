"""Works out which project a tool call or a command is about, and so which folder `open_memory` gets."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.known_projects import projects_set_up
from ctxup.base.project_root import can_be_project, find_root, is_repository, worktrees
from ctxup.base.terminal_text import one_line
from ctxup.memory.model.config import has_memory

_MAX_LISTED = 50
_SYSTEM_TREES = ("/bin", "/sbin", "/snap", "/nix", "/System", "/Applications", "/Library")
_SYSTEM_TREES_IN_USR = ("/usr/bin", "/usr/lib", "/usr/share", "/usr/local/bin", "/usr/local/lib")
_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/usr", "/usr/local", "/opt", "/var", "/etc", "/mnt", "/srv")
_WINDOWS_TREES = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA")
_ELECTRON_FILES = ("resources/app.asar", "resources/app/product.json")


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def project_at(start: Path, host: Host) -> Path | None:
    """Returns the nearest folder with a memory or a repository, or else `start` unless that is clearly no project."""
    start = _real(start)
    if not os.path.isdir(start):
        return None
    if root := find_root(start, host.home, lambda folder: has_memory(folder) or is_repository(folder)):
        return Path(root)
    return start if can_be_project(start, host.home) and not _belongs_to_software(start, host) else None


def projects_in(folder: Path) -> list[Path]:
    """Returns the repositories in a plain folder that holds several, and otherwise the folder itself."""
    if has_memory(folder) or is_repository(folder):
        return [folder]
    repositories: list[Path] = []
    for child in _subfolders(folder):
        repositories += [child] if is_repository(child) else filter(is_repository, _subfolders(child))
    return list(dict.fromkeys(map(_real, repositories))) if len(repositories) > 1 else [folder]


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return sorted(Path(entry) for entry in entries if entry.name[0] != "." and entry.is_dir())
    except OSError:
        return []


def _belongs_to_software(folder: Path, host: Host) -> bool:
    """Whether this is a system, application or shared folder rather than somebody's project.

    An editor with no folder open starts its servers in whichever folder it was started from.
    """
    home = _real(host.home)
    if folder.is_relative_to(home):
        first, *below = folder.relative_to(home).parts
        if first.startswith(".") or first in ("Library", "AppData", "Applications", "snap"):
            return True
        if first in ("Desktop", "Documents", "Downloads") and not below:
            return True
    trees: list[str | Path] = [
        *_SYSTEM_TREES,
        *_SYSTEM_TREES_IN_USR,
        *filter(None, map(host.env_path, _WINDOWS_TREES)),
    ]
    return (
        folder in map(_real, _SHARED_FOLDERS)
        or any(folder.is_relative_to(_real(tree)) for tree in trees)
        or ".app/Contents/" in f"{folder.as_posix()}/"
        or any(os.path.exists(above / name) for above in (folder, *folder.parents) for name in _ELECTRON_FILES)
    )


def named_project(text: str | Path, host: Host, flag: str) -> Path:
    """Returns exactly the folder that was given with `flag`, after checking that it can be a project."""
    folder = _real(host.path(text))
    if not os.path.isdir(folder):
        raise UsageError(f"{flag} {text} is not a folder.", "Give the project's folder.")
    if not can_be_project(folder, host.home):
        raise UsageError(f"{folder} cannot be a project: it is or holds your home.", "Give a project's folder.")
    return folder


@frozen
class Projects:
    """The projects that one server may use: those that are open, and those that are set up."""

    host: Host
    set_up: Callable[[], Sequence[str]]
    """Returns the folders in which the memory is set up."""
    root: Path | None = None
    """The value of `--root`, which takes precedence over the client's roots."""
    use_working_folder: bool = True
    serves_personal: bool = True
    """False for a server that other people can reach, which must not show them its user's personal memory."""

    def choose(self, project_path: str, client_roots: Sequence[Path]) -> Path:
        """Returns the project for a tool call. If that is unclear, raises an error that lists the choices."""
        open_folders = self._open_projects(client_roots)
        open_projects = open_folders if self.root else [each for top in open_folders for each in projects_in(top)]
        if not project_path and len(open_projects) == 1:
            return open_projects[0]
        if not project_path and open_projects == open_folders and (likely := self._most_likely(open_projects)):
            return likely
        known = [folder for folder in map(_real, self.set_up()) if can_be_project(folder, self.host.home)]
        allowed = list(dict.fromkeys([*open_projects, *known]))
        if not project_path:
            cause = "Several projects are open." if open_projects else "No project is open."
            if len(open_folders) == 1:
                cause = "The open folder holds several repositories."
            raise CtxupError(cause, _how_to_choose(allowed), code="project_needed")
        if found := self._look_up(project_path, list(dict.fromkeys([*allowed, *open_folders]))):
            return found
        cause = f"'{one_line(project_path)}' is not one of the projects that are set up."
        raise CtxupError(cause, _how_to_choose(allowed), code="unknown_project")

    def _open_projects(self, client_roots: Sequence[Path]) -> list[Path]:
        if self.root:
            return [self.root]
        found = [project for root in client_roots if (project := project_at(root, self.host))]
        return list(dict.fromkeys(found)) or self._working_project()

    def _working_project(self) -> list[Path]:
        project = project_at(self.host.cwd, self.host) if self.use_working_folder else None
        return [project] if project else []

    def _most_likely(self, open_projects: list[Path]) -> Path | None:
        """Picks among several open projects: the one we were started in, or else the only one with a memory."""
        likely = [folder for folder in self._working_project() if folder in open_projects] or list(
            filter(has_memory, open_projects)
        )
        return likely[0] if len(likely) == 1 else None

    def _look_up(self, text: str, allowed: list[Path]) -> Path | None:
        """Finds the allowed project that `text` names, by its folder's name or by a path in it or in a worktree."""
        named = [folder for folder in allowed if folder.name == text]
        if len(named) == 1:
            return named[0]
        if "\0" in text or not (os.path.isabs(text) or text.startswith("~") or self._working_project()):
            return None
        # Compare it as text first: on Windows, merely resolving a network path connects to that machine.
        path = self.host.path(text)
        if path.drive.startswith("\\\\") and not any(path.drive == folder.drive for folder in allowed):
            return None
        home = self.host.home
        root = find_root(path, home, lambda each: Path(each) in allowed or has_memory(each) or is_repository(each))
        if root is None or Path(root) in allowed:
            return Path(root) if root else None
        # Another package of an allowed project's repository is allowed too, in any of its worktrees.
        tops = {top for project in allowed if (top := find_root(project, home))}
        checkouts = tops.union(*(worktrees(top) for top in tops))
        return Path(root) if find_root(root, home) in checkouts else None


def served_projects(host: Host, *, state_dir: str | None, no_project: bool, root: str | None = None) -> Projects:
    """Returns the projects of a server that was started with these flags."""
    host = replace(host, state_dir=host.path(state_dir)) if state_dir else host
    return Projects(
        host,
        set_up=lambda: projects_set_up(str(host.state_dir), "opencontext"),
        root=None if root is None else named_project(root, host, "--root"),
        use_working_folder=not no_project,
    )


def _how_to_choose(allowed: list[Path]) -> str:
    if not allowed:
        return "Ask the user to run `ctxup init` in a project's folder, then pass that folder as project_path."
    lines = [f"- {one_line(str(folder), 1000)}" for folder in allowed[:_MAX_LISTED]]
    if len(allowed) > _MAX_LISTED:
        lines.append(f"and {len(allowed) - _MAX_LISTED} more, which can be given by their folder's name.")
    return "\n".join(["Pass one of these as project_path:", *lines])
