"""Shows each worktree the notes that the repository's other worktrees have not committed.

Those notes are copied into the state folder, so that they outlive their worktree. `sources.json` beside the copies
says which file each came from, and has a signature of each checkout. While those match, no git process is needed.
`mirror.py` brings the copies up to date.
"""

import os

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
    """The uncommitted notes of one project or package, in all checkouts. `root` is its folder in the checkout `top`."""

    def __init__(self, machine: "UserFolders", top: str, root: str) -> None:
        self.machine = machine
        self.top = top
        self.root = root
        self.package = root[len(top) + 1 :]
        self.folder = os.path.join(uncommitted_folder(machine.state_dir, top), folder_key(self.package))

    def checkouts(self) -> list[str]:
        return list(dict.fromkeys([self.top, *filter(is_repository, worktrees(self.top))]))

    def root_in(self, checkout: str) -> str:
        return os.path.join(checkout, self.package) if self.package else checkout

    def topics_folder(self, checkout: str) -> str:
        """Returns "" if that checkout's store is paused or misconfigured."""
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
        return self._stored()[0]

    def _stored(self) -> tuple[dict[str, str], object]:
        stored = read_json(os.path.join(self.folder, SOURCES_FILE))
        sources = stored.get("sources")
        return sources if isinstance(sources, dict) else {}, stored.get("signature")

    def signature(self, sources: dict[str, str]) -> str:
        """Changes when a checkout comes, goes or commits, or one of its notes is added, edited or removed."""
        parts = []
        for checkout in sorted(self.checkouts()):
            folder = self.topics_folder(checkout)
            files = (os.path.join(folder, f"{name}.md") for name in sorted(sources) if sources[name] == checkout)
            parts += [checkout, commit_signature(checkout), signature(folder, *files)]
        return "\n".join(parts)

    def update(self) -> None:
        sources, stored_signature = self._stored()
        if stored_signature is None and not any(has_memory(self.root_in(each)) for each in self.checkouts()):
            return
        if stored_signature != self.signature(sources):
            from ctxup.memory.store.mirror import update_copies

            update_copies(self)

    def location(self) -> Location | None:
        """Returns the store of the copies that this checkout has no file for, if there are any."""
        own = self.topics_folder(self.top)
        try:
            names = {file[:-3] for file in os.listdir(self.folder) if file.endswith(".md")} if own else set()
        except OSError:
            return None
        hidden = frozenset(name for name in names if os.path.lexists(os.path.join(own, f"{name}.md")))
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
