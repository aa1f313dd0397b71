"""Shows each worktree the notes that the repository's other worktrees have not committed.

Those notes are copied into the data folder, so that they outlive their worktree. `sources.json` beside the copies
says which file each came from, and has a signature of each checkout. While those match, no git process is needed.
`mirror.py` brings the copies up to date.
"""

import os
from functools import cached_property

from ctxup.base.project_root import is_repository, worktrees
from ctxup.memory.model.config import CONFIG_NAME, DEFAULT_PATH, Config, has_memory
from ctxup.memory.model.folder import folder_key
from ctxup.memory.store.discovery import uncommitted_folder
from ctxup.memory.store.facts import commit_signature, read_json, signature
from ctxup.memory.store.location import WORKTREE, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ctxup.memory.store.location import UserFolders

SOURCES_FILE = "sources.json"


class Uncommitted:
    """The uncommitted notes of one project or package, in all checkouts. `root` is its folder in the checkout `top`.

    It looks at the checkouts once, so create one for each use.
    """

    def __init__(self, machine: "UserFolders", top: str, root: str) -> None:
        self.machine = machine
        self.top = top
        self.root = root
        self.package = root[len(top) + 1 :]
        self.folder = os.path.join(uncommitted_folder(machine.state_dir, top), folder_key(self.package))

    @cached_property
    def checkouts(self) -> dict[str, str]:
        """The folder of topics in each checkout, which is "" if that store is disabled or misconfigured."""
        tops = sorted({self.top, *filter(is_repository, worktrees(self.top))})
        return {top: self._topics_folder(top) for top in tops}

    @cached_property
    def commits(self) -> dict[str, str]:
        return {checkout: commit_signature(checkout) for checkout in self.checkouts}

    @cached_property
    def _listings(self) -> str:
        return signature(*self.checkouts.values())

    @cached_property
    def stored(self) -> dict[str, object]:
        return read_json(os.path.join(self.folder, SOURCES_FILE))

    def root_in(self, checkout: str) -> str:
        return os.path.join(checkout, self.package) if self.package else checkout

    def _topics_folder(self, checkout: str) -> str:
        root = self.root_in(checkout)
        if not os.path.lexists(os.path.join(root, CONFIG_NAME)):
            folder = os.path.join(root, DEFAULT_PATH)
            if not os.path.islink(folder):
                return folder
        from ctxup.base.errors import CtxupError

        config = Config(root)
        try:
            return "" if config.disabled or config.problem else config.folder()
        except CtxupError:
            return ""

    def sources(self) -> dict[str, str]:
        """Returns the checkout that each copy came from. That of a removed worktree has none."""
        sources = self.stored.get("sources")
        return sources if isinstance(sources, dict) else {}

    def signature(self, sources: dict[str, str]) -> str:
        """Changes when a checkout comes, goes or commits, or one of its notes is added, edited or removed."""
        files = (f"{self.checkouts.get(sources[name], '')}{os.sep}{name}.md" for name in sorted(sources))
        return f"{self.commits} {self._listings} {signature(*files)}"

    def update(self) -> None:
        if not self.stored and not any(map(os.path.isdir, self.checkouts.values())):
            return
        if self.stored.get("signature") != self.signature(self.sources()):
            from ctxup.memory.store.mirror import update_copies

            update_copies(self)

    def location(self) -> Location | None:
        """Returns the store of the copies that this checkout has no file for, if there are any."""
        own = self.checkouts[self.top]
        try:
            names = {file[:-3] for file in os.listdir(self.folder) if file.endswith(".md")} if own else set()
        except OSError:
            return None
        hidden = frozenset(name for name in names if os.access(f"{own}{os.sep}{name}.md", os.F_OK))
        if names == hidden:
            return None
        name = "/".join(filter(None, ("other-worktree", self.package.replace(os.sep, "/"))))
        return Location(os.path.realpath(self.folder), WORKTREE, name, ".", project=self.root, hidden=hidden)


def stores_of_other_worktrees(machine: "UserFolders", folder: str, top: str, *, update: bool) -> "Iterator[Location]":
    """Yields a store for `folder`, and for each folder above it, that has uncommitted notes elsewhere."""
    while len(folder) >= len(top):
        notes = Uncommitted(machine, top, folder)
        if folder == top or has_memory(folder) or os.path.isdir(notes.folder):
            if update:
                notes.update()
            yield from filter(None, [notes.location()])
        folder = os.path.dirname(folder)


def stores_of_their_packages(machine: "UserFolders", top: str, *, update: bool) -> "Iterator[Location]":
    """Yields a store for each package that has uncommitted notes elsewhere, even if this checkout lacks it."""
    copies = uncommitted_folder(machine.state_dir, top)
    for name in sorted(os.listdir(copies)) if os.path.isdir(copies) else ():
        if package := read_json(os.path.join(copies, name, SOURCES_FILE)).get("package"):
            notes = Uncommitted(machine, top, os.path.join(top, str(package)))
            if update:
                notes.update()
            yield from filter(None, [notes.location()])


def has_orphans(folder: str) -> bool:
    """Whether a folder of copies has a note whose worktree is gone."""
    sources = read_json(os.path.join(folder, SOURCES_FILE)).get("sources")
    checkouts = sources if isinstance(sources, dict) else {}
    names = [file[:-3] for file in os.listdir(folder) if file.endswith(".md")] if os.path.isdir(folder) else []
    return any(name not in checkouts or not is_repository(checkouts[name]) for name in names)
