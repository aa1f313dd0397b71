"""Says where a store is and what kind it is. The finders that `discovery.py` lists return these."""

import os

from ctxup.memory.model.config import DEFAULT_PATH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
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
        @property
        def env(self) -> Mapping[str, str]: ...


PROJECT = "project"
"""A store in the current folder or above it, in its repository."""
WORKTREE = "worktree"
"""The notes that the repository's other worktrees have not committed."""
PACKAGE = "package"
"""A store below the root of a monorepo."""
WORKSPACE = "workspace"
PERSONAL = "personal"
EDITOR = "editor"
"""The notes that an editor keeps for itself."""
CLAUDE_CODE = ("claude", "claude-code")
"""The one editor with such notes: its id in a hook, and its name as an MCP client."""
KINDS = (PROJECT, WORKTREE, PACKAGE, WORKSPACE, PERSONAL, EDITOR)
"""Nearest first."""
SCOPES = (PROJECT, WORKSPACE, PERSONAL)
"""The audiences that a topic can be saved for."""


class Location:
    """Where one store is, whether or not it exists."""

    def __init__(
        self,
        root: str,
        kind: str = PROJECT,
        name: str = "",
        default_path: str = DEFAULT_PATH,
        *,
        project: str = "",
        hidden: frozenset[str] = frozenset(),
    ) -> None:
        self.root = root
        """The folder for its config file: a project, a package, or with `default_path` "." the store's own folder."""
        self.kind = kind
        self.scope = PROJECT if kind in (WORKTREE, PACKAGE) else kind
        self.name = name
        """Tells a library's stores apart, as "personal" or a package's path does. It is "" for the project."""
        self.default_path = default_path
        """The folder of its topics below `root`, unless the config sets "path"."""
        self.project = project or root
        """The project or package that its topics are about."""
        self.hidden = hidden
        """The names of files in its folder that are not topics of this store."""
