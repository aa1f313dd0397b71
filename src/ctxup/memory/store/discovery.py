"""Finds the stores that apply in some folders. To add a kind of store, write a finder and list it in `_FINDERS`."""

import os

from ctxup.base.project_root import find_root, is_repository
from ctxup.memory.model.config import DEFAULT_PATH, has_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Protocol

    AnyPath = str | os.PathLike[str]

    class UserFolders(Protocol):
        """The user's home and ctxup's own folders. Commands pass a `Host`, and hooks their lighter `Machine`."""

        @property
        def home(self) -> AnyPath: ...
        @property
        def state_dir(self) -> AnyPath: ...
        @property
        def cache_dir(self) -> AnyPath: ...
        @property
        def config_dir(self) -> AnyPath: ...


PROJECT = "project"
PERSONAL = "personal"
SCOPES = (PROJECT, PERSONAL)
_MAX_PROJECTS = 4


class Location:
    """Where one store is, whether or not it exists."""

    def __init__(self, root: str, scope: str = PROJECT, name: str = "", default_path: str = DEFAULT_PATH) -> None:
        self.root = root
        """The folder for its config file: a project, a package, or the personal store's own folder."""
        self.scope = scope
        self.name = name
        """Tells a library's stores apart: "personal", a package's path in its project, or "" for the project."""
        self.default_path = default_path
        """The folder of its topics below `root`, unless the config sets "path"."""


def personal_location(config_dir: "AnyPath") -> Location:
    """The personal store's folder may be a link, for example into the user's dotfiles."""
    return Location(os.path.realpath(os.path.join(config_dir, "memory")), PERSONAL, PERSONAL, default_path=".")


def roots_above(folder: "AnyPath", home: "AnyPath") -> list[str]:
    """Returns the folders at and above `folder` that have a store, nearest first, without leaving its repository."""
    roots = []
    root = find_root(folder, home, has_memory)
    while root:
        roots.append(root)
        root = None if is_repository(root) else find_root(os.path.dirname(root), home, has_memory)
    return roots


def _project_stores(machine: "UserFolders", folders: "Sequence[AnyPath]") -> "Iterator[Location]":
    """Yields each folder's package and project stores. With several projects, names start with the project's."""
    chains = [roots for folder in folders if (roots := roots_above(folder, machine.home))]
    projects = list(dict.fromkeys(roots[-1] for roots in chains))[:_MAX_PROJECTS]
    project_of = {root: roots[-1] for roots in chains if roots[-1] in projects for root in roots}
    for root, project in project_of.items():
        prefix = os.path.basename(project) if len(projects) > 1 else ""
        package = root[len(project) + 1 :].replace(os.sep, "/")
        yield Location(root, PROJECT, "/".join(filter(None, (prefix, package))))


def _personal_store(machine: "UserFolders", folders: "Sequence[AnyPath]") -> "Iterator[Location]":
    location = personal_location(machine.config_dir)
    if os.path.isdir(location.root):
        yield location


_FINDERS = (_project_stores, _personal_store)


def find_stores(machine: "UserFolders", folders: "Sequence[AnyPath]") -> list[Location]:
    """Returns the stores that exist for these folders, nearest first."""
    return [location for finder in _FINDERS for location in finder(machine, folders)]
