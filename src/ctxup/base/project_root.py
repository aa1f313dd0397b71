"""Finds the project that a folder belongs to.

Hooks use this on every prompt, so it works on plain strings: pathlib is slow to import.
"""

import os
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    AnyPath = str | os.PathLike[str]


def is_repository(folder: "AnyPath") -> bool:
    """Whether `folder` is the top of a git work tree. In a linked worktree or a submodule, `.git` is a file."""
    return os.path.lexists(os.path.join(folder, ".git"))


def is_inside(path: "AnyPath", folder: "AnyPath") -> bool:
    """Whether `path` is `folder` or lies below it. Links must already be resolved in both."""
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(folder, "")))


def can_be_project(folder: "AnyPath", home: "AnyPath") -> bool:
    """False for the home folder, the folders above it, and a drive's root. `folder` must be a real path."""
    return os.path.dirname(folder) != os.fspath(folder) and not is_inside(_real_home(os.fspath(home)), folder)


@cache
def _real_home(home: str) -> str:
    """Cached, because `find_root` needs it at every folder on the way up."""
    return os.path.realpath(home)


def find_root(start: "AnyPath", home: "AnyPath", is_root: "Callable[[str], bool]" = is_repository) -> str | None:
    """Returns the real path of the nearest folder at or above `start` that `is_root` accepts.

    The search never leaves the repository that it starts in, and stops before the home folder.
    """
    folder = os.path.realpath(start)
    while can_be_project(folder, home):
        if is_root(folder):
            return folder
        if is_repository(folder):
            break
        folder = os.path.dirname(folder)
    return None


def git_dir(top: "AnyPath") -> str:
    """Returns the folder that holds this checkout's HEAD and index."""
    dot_git = os.path.join(top, ".git")
    return dot_git if os.path.isdir(dot_git) else _path_in(dot_git, "gitdir:") or dot_git


def common_git_dir(top: "AnyPath") -> str:
    """Returns the real path of the git folder that all checkouts of a repository share, which identifies it."""
    own = git_dir(top)
    return _path_in(os.path.join(own, "commondir")) or os.path.realpath(own)


def head_of(top: "AnyPath") -> str:
    """Returns the full name of this checkout's branch, the commit if HEAD is detached, or "" if it is unreadable."""
    return _first_line(os.path.join(git_dir(top), "HEAD")).removeprefix("ref: ")


def worktrees(top: "AnyPath") -> list[str]:
    """Returns the real paths of a repository's checkouts, the main one first. `top` may be any one of them."""
    common = common_git_dir(top)
    try:
        linked = sorted(os.listdir(os.path.join(common, "worktrees")))
    except OSError:
        linked = []
    git_paths = [common, *(_path_in(os.path.join(common, "worktrees", name, "gitdir")) for name in linked)]
    return [os.path.dirname(path) for path in git_paths if os.path.basename(path) == ".git"]


def _path_in(file: str, prefix: str = "") -> str:
    """Returns the real path that one of git's one-line files points to, or "" if there is no such file."""
    named = _first_line(file).removeprefix(prefix).strip()
    return os.path.realpath(os.path.join(os.path.dirname(file), named)) if named and "\0" not in named else ""


def _first_line(file: str) -> str:
    if not os.path.isfile(file):  # Opening a named pipe would wait for a writer.
        return ""
    try:
        with open(file, "rb") as opened:
            return os.fsdecode(opened.readline(4096)).strip()
    except (OSError, ValueError):
        return ""
