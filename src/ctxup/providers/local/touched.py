"""Finds the folders of a project in which a tool call works, since a package there may have a memory of its own."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_MAX_FOLDERS = 10
# A memory in here was written by a dependency's authors, not by the user's team.
_DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages", "vendor", "third_party"})


def touched_folders(lines: "Sequence[str]", files: "Sequence[str]", current: str, home: str) -> list[str]:
    """Returns the folders that these command lines change to, and those of these files."""
    entered = [current]
    for line in lines:
        if any(word in line.lower() for word in ("cd", "pushd", "set-location")):
            from ctxup.base.shell import commands_with_folders

            entered += [folder for _, folder in commands_with_folders(line, current, home)]
    folders = dict.fromkeys([*entered, *map(os.path.dirname, files)])
    return [folder for folder in folders if folder != current and "\0" not in folder][:_MAX_FOLDERS]


def in_own_project(touched: list[str], open_folders: "Sequence[str]", home: str) -> list[str]:
    """Keeps the folders that are in the conversation's own project. Any other folder's memory is a stranger's."""
    if not touched:
        return []
    from ctxup.base.project_root import can_be_project, find_root, is_inside

    projects = [find_root(folder, home) or os.path.realpath(folder) for folder in open_folders]
    projects = [project for project in projects if can_be_project(project, home)]
    return [
        folder
        for folder in map(os.path.realpath, touched)
        for project in projects
        if is_inside(folder, project) and _DEPENDENCY_FOLDERS.isdisjoint(folder[len(project) :].split(os.sep))
    ]
