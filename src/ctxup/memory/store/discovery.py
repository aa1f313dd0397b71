"""Finds the stores that apply in some folders. To add a kind of store, write a finder and list it in `FINDERS`.

Every hook runs the finders of `ALWAYS`, so those only stat files, and import more only once they have found something.
"""

import os

from ctxup.base.errors import CtxupError
from ctxup.base.own_folders import data_folder
from ctxup.base.project_root import can_be_project, common_git_dir, find_root, is_inside, is_repository
from ctxup.memory.model.config import DEFAULT_PATH, has_memory
from ctxup.memory.presence import UNCOMMITTED_FOLDER
from ctxup.memory.store.location import EDITOR, PACKAGE, PERSONAL, PROJECT, WORKSPACE, WORKTREE, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from ctxup.memory.store.location import AnyPath, UserFolders

_MAX_PROJECTS = 4


class Viewpoint:
    """Who is looking for stores, and from where."""

    def __init__(self, machine: "UserFolders", folders: "Sequence[AnyPath]", *, quick: bool, dry_run: bool) -> None:
        self.machine = machine
        self.quick = quick
        """Whether a cached list of packages will do."""
        self.dry_run = dry_run
        self.folders = {os.path.realpath(folder): find_root(folder, machine.home) for folder in folders}
        """Each folder, with the top of its repository if it is in one."""


def personal_location(config_dir: "AnyPath") -> Location:
    """The personal store's folder may be a link, for example into the user's dotfiles."""
    return Location(os.path.realpath(os.path.join(config_dir, "memory")), PERSONAL, PERSONAL, default_path=".")


def primary_location(view: Viewpoint, scope: str) -> Location:
    """Returns where new topics of this scope go. Only a workspace's store must exist already."""
    if scope == PERSONAL or not view.folders:
        return personal_location(view.machine.config_dir)
    folder, top = next(iter(view.folders.items()))
    if scope != WORKSPACE:
        return next((each for each in _project_stores(view) if each.root == folder), Location(folder))
    if location := _nearest_workspace(view):
        return location
    parent = os.path.dirname(top) if top else ""
    example = f", such as {parent}" if parent and can_be_project(parent, view.machine.home) else ""
    fix = "Create a folder called .opencontext in one of your own folders above the repository and below your home"
    raise CtxupError(f"There is no workspace memory for {folder}.", f"{fix}{example}.", code="no_workspace")


def roots_above(folder: "AnyPath", home: "AnyPath") -> list[str]:
    """Returns the folders at and above `folder` that have a store, nearest first, without leaving its repository."""
    roots = []
    root = find_root(folder, home, has_memory)
    while root:
        roots.append(root)
        root = None if is_repository(root) else find_root(os.path.dirname(root), home, has_memory)
    return roots


def repository_key(top: str) -> str:
    """Names a repository's folder of records. It is the same in all worktrees, and after the repository is renamed.

    `git init` and `git clone` write `description` once, so its time tells apart repositories that reuse an inode.
    """
    common = common_git_dir(top)
    try:
        return f"{os.stat(common).st_ino:x}-{os.stat(os.path.join(common, 'description')).st_mtime_ns:x}"
    except OSError:
        from ctxup.memory.model.folder import folder_key

        return folder_key(common)


def uncommitted_folder(state_dir: "AnyPath", top: str) -> str:
    return os.path.join(data_folder(state_dir), UNCOMMITTED_FOLDER, repository_key(top))


def _project_stores(view: Viewpoint) -> "Iterator[Location]":
    """Yields each folder's package and project stores. With several projects, names start with the project's."""
    chains = [roots for folder in view.folders if (roots := roots_above(folder, view.machine.home))]
    projects = list(dict.fromkeys(roots[-1] for roots in chains))[:_MAX_PROJECTS]
    project_of = {root: roots[-1] for roots in chains if roots[-1] in projects for root in roots}
    for root, project in project_of.items():
        prefix = os.path.basename(project) if len(projects) > 1 else ""
        package = root[len(project) + 1 :].replace(os.sep, "/")
        yield Location(root, PROJECT, "/".join(filter(None, (prefix, package))))


def has_other_worktrees(state_dir: "AnyPath", top: str) -> bool:
    """Whether the repository has linked worktrees, or notes that a removed one left."""
    return os.path.isdir(os.path.join(common_git_dir(top), "worktrees")) or os.path.isdir(
        uncommitted_folder(state_dir, top)
    )


def _worktree_stores(view: Viewpoint) -> "Iterator[Location]":
    for folder, top in view.folders.items():
        if top and has_other_worktrees(view.machine.state_dir, top):
            from ctxup.memory.store.worktrees import stores_of_other_worktrees

            yield from stores_of_other_worktrees(view.machine, folder, top, update=not view.dry_run)


def _package_stores(view: Viewpoint) -> "Iterator[Location]":
    for folder, top in view.folders.items():
        if top and roots_above(folder, view.machine.home) in ([], [top]):
            from ctxup.memory.store.packages import packages_of

            for package in packages_of(view, top):
                yield Location(os.path.join(top, *package.split("/")), PACKAGE, package)
            if has_other_worktrees(view.machine.state_dir, top):
                from ctxup.memory.store.worktrees import stores_of_their_packages

                yield from stores_of_their_packages(view.machine, top, update=not view.dry_run)


def _workspace_stores(view: Viewpoint) -> "Iterator[Location]":
    """Yields the stores above each repository. A worktree also gets those above its main checkout."""
    home = view.machine.home
    for top in filter(None, view.folders.values()):
        for checkout in dict.fromkeys((top, os.path.dirname(common_git_dir(top)))):
            folder = os.path.dirname(checkout)
            while can_be_project(folder, home):
                # The store of an enclosing repository is that repository's own.
                if has_memory(folder) and not find_root(folder, home) and (found := _workspace_in(folder)):
                    yield found
                folder = os.path.dirname(folder)


def _nearest_workspace(view: Viewpoint) -> Location | None:
    """Returns the nearest workspace, which is the folder's own store if that is in no repository."""
    own = (_workspace_in(folder) for folder, top in view.folders.items() if not top and has_memory(folder))
    return next(filter(None, (*own, *_workspace_stores(view))), None)


def _workspace_in(folder: str) -> Location | None:
    """Returns the folder's store unless another user could have put it there. It may be a link to a clone."""
    entry = os.path.join(folder, DEFAULT_PATH)
    target = os.path.realpath(entry)
    if not all(map(_is_own, (folder, entry, target))):
        return None
    if is_inside(target, folder) and not os.path.islink(entry):
        return Location(folder, WORKSPACE, WORKSPACE)
    return Location(target, WORKSPACE, WORKSPACE, DEFAULT_PATH if has_memory(target) else ".", project=folder)


def _is_own(path: str) -> bool:
    user = getattr(os, "geteuid", None)  # Windows reports no owners.
    return user is None or not os.path.lexists(path) or os.lstat(path).st_uid == user()


def _personal_store(view: Viewpoint) -> "Iterator[Location]":
    location = personal_location(view.machine.config_dir)
    if os.path.isdir(location.root):
        yield location


def _editor_stores(view: Viewpoint) -> "Iterator[Location]":
    from ctxup.memory.preferences import shares_editor_memory

    if view.folders and shares_editor_memory(str(view.machine.state_dir)):
        from ctxup.memory.store.claude_memory import store_for

        for folder, top in view.folders.items():
            yield from filter(None, [store_for(view.machine, top or folder, may_cache=not view.dry_run)])


FINDERS: "dict[str, Callable[[Viewpoint], Iterable[Location]]]" = {
    PROJECT: _project_stores,
    WORKTREE: _worktree_stores,
    PACKAGE: _package_stores,
    WORKSPACE: _workspace_stores,
    PERSONAL: _personal_store,
    EDITOR: _editor_stores,
}
ALWAYS = (PROJECT, WORKTREE, WORKSPACE, PERSONAL)
"""The kinds that a hook opens at once. It adds the others at the moments that need them.

`presence.py` must know a trace of each."""
