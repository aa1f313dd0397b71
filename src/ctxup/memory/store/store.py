"""One store: a folder of topics with its config. `reading` and `Writer` work on its files."""

import os
from functools import cached_property

from ctxup.base.errors import CtxupError
from ctxup.memory.model.config import CONFIG_NAME, Config
from ctxup.memory.model.folder import cache_stem, is_topic_file
from ctxup.memory.store.author import Author
from ctxup.memory.store.location import EDITOR, PERSONAL, PROJECT, WORKSPACE, WORKTREE, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxup.base.host import Host
    from ctxup.memory.model.summary import Summary
    from ctxup.memory.search.catalog import Catalog
    from ctxup.memory.store.location import UserFolders


class Store:
    """Create one for each request, so that it sees the current config.

    It adds messages for the user or the model to `warnings`. `deadline` limits indexing, as in `Catalog`.
    """

    def __init__(
        self,
        location: Location,
        machine: "UserFolders",
        warnings: list[str],
        deadline: float | None = None,
        author: Author | None = None,
    ) -> None:
        self.root, self.scope, self.name = location.root, location.scope, location.name
        self.kind, self.project, self.default_path = location.kind, location.project, location.default_path
        self.is_personal = location.kind == PERSONAL
        self.is_private = location.kind in (PERSONAL, EDITOR)
        self.author = author or Author()
        self.viewed_from = ""
        """The folder that its library was opened for, if any."""
        self.nearer: list[Store] = []
        """The stores of its library that come before it."""
        self.hidden = location.hidden
        self._view = location.project if location.kind == WORKTREE else ""
        self.config = Config(location.root, location.default_path)
        self.warnings = warnings
        self.machine = machine
        self._deadline = deadline
        if self.config.problem:
            warnings.append(str(self.config.problem))
        config_file = os.path.join(self.root, CONFIG_NAME)
        if os.path.lexists(f"{config_file}c") and not os.path.lexists(config_file):
            warnings.append(f"{CONFIG_NAME}c is not read. Save its settings as strict JSON in {CONFIG_NAME}.")

    @cached_property
    def host(self) -> "Host":
        from ctxup.memory.store.facts import host_of

        return host_of(self.machine)

    @property
    def title(self) -> str:
        """Names the store in a sentence."""
        titles = {WORKTREE: "another worktree's uncommitted notes", EDITOR: "Claude Code's own memory"}
        if self.kind in titles or self.scope != PROJECT:
            return titles.get(self.kind, f"the {self.scope} memory")
        return f"the memory of {self.name}" if self.name else "the project's memory"

    @cached_property
    def folder_path(self) -> str:
        """The real path of its folder of topics. Raises if the config puts that outside the project."""
        folder = self.config.folder()
        if not os.path.lexists(folder) and (similar := _similar_sibling(folder)):
            self.warnings.append(f'{folder} does not exist, but {similar} does. Check "path" in {CONFIG_NAME}.')
        return folder

    @cached_property
    def folder(self) -> "Path":
        """`folder_path` as a Path, for code that hooks do not run."""
        from pathlib import Path

        return Path(self.folder_path)

    @property
    def cache_stem(self) -> str:
        return cache_stem(self.folder_path + self._view, str(self.machine.cache_dir))

    @cached_property
    def catalog(self) -> "Catalog":
        from ctxup.memory.search.catalog import shared_catalog

        return shared_catalog(self.folder_path, str(self.machine.cache_dir), self._deadline, self.hidden, self._view)

    def file_of(self, name: str) -> str:
        return os.path.join(self.folder_path, f"{name}.md")

    def display_path(self, name: str) -> str:
        """Returns a topic's path for a message, relative to the store's project if it has one."""
        if self.scope != PROJECT or self.kind == WORKTREE:
            return self.host.pretty(self.folder / f"{name}.md")
        return f"{self._relative_folder}/{name}.md".removeprefix("./")

    @cached_property
    def _relative_folder(self) -> str:
        return self.folder.relative_to(self.config.project).as_posix()

    def file_names(self) -> list[str]:
        try:
            names = os.listdir(self.folder_path)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            cause = f"{self.folder_path} cannot be read: {error.strerror}."
            raise CtxupError(cause, "Check its permissions.", code="unreadable") from error
        return [name for name in names if name[:-3] not in self.hidden] if self.hidden else names

    def topic_names(self) -> list[str]:
        return [file[:-3] for file in self.file_names() if is_topic_file(file)]

    def find(self, name: str) -> str | None:
        """Returns the name of an existing topic. A hand-made file is found even if its name is not valid."""
        for candidate in (name, name.removesuffix(".md")):
            is_plain = not set(candidate) & set("/\\:") and candidate.isprintable()
            file_name = f"{candidate}.md"
            # Check the listing, because macOS and Windows would also open README.md as readme.md.
            if is_plain and is_topic_file(file_name) and file_name in self.file_names():
                return candidate
        return None

    def has(self, name: str) -> bool:
        return self.find(name) is not None

    def is_shadowed(self, name: str) -> bool:
        """Whether a nearer store's topic of this name replaces a workspace's or an editor's.

        A package adds to its project, and no repository can silence a personal note.
        """
        return self.kind in (WORKSPACE, EDITOR) and any(os.path.lexists(each.file_of(name)) for each in self.nearer)

    def withholds(self, summary: "Summary", excerpt: str = "") -> bool:
        """Whether a listing must leave out a topic's text, or this excerpt of it, as a likely prompt injection.

        An excerpt is checked again, because it may have been cut out of the quotes that made it harmless.
        """
        from ctxup.memory.model.injection import find_injection

        return self.config.phrase_check and (summary.has_injection or find_injection(excerpt) is not None)


def _similar_sibling(folder: str) -> str | None:
    """Finds a sibling whose name differs from the folder's only in case or Unicode form."""
    from unicodedata import normalize

    def folded(name: str) -> str:
        return normalize("NFKC", name).casefold()

    parent, own = os.path.split(folder)
    try:
        return next((name for name in os.listdir(parent) if name != own and folded(name) == folded(own)), None)
    except OSError:
        return None
