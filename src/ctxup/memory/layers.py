"""Finds the memories that apply in a folder: a package's, its repository's and the user's personal one.

Hooks load this on every prompt, so it works on plain strings.
"""

import os

from ctxup.base.project_root import find_root, is_repository
from ctxup.memory.config import Config, has_memory

PROJECT = "project"
PERSONAL = "personal"
SCOPES = (PROJECT, PERSONAL)
PERSONAL_FOLDER = "memory"
"""The name of the personal memory's folder in ctxup's config folder."""


class Layer:
    """One memory. `root` is the project or package that it belongs to, or the personal memory's own folder."""

    def __init__(self, root: str, scope: str = PROJECT, label: str = "") -> None:
        self.root = root
        self.scope = scope
        self.label = label
        """Tells the layers apart: "personal", a package's path below the outermost memory, or "" for that one."""

    @property
    def is_personal(self) -> bool:
        return self.scope == PERSONAL

    def config(self) -> Config:
        """Reads the layer's settings. `Config.folder()` is where its topics are."""
        return Config(self.root, default_path=".") if self.is_personal else Config(self.root)


def personal_layer(config_dir: "str | os.PathLike[str]") -> Layer:
    """Returns the personal memory, whether or not it exists. Its folder may be a link, for example into dotfiles."""
    return Layer(os.path.realpath(os.path.join(config_dir, PERSONAL_FOLDER)), PERSONAL, PERSONAL)


def project_layers(folder: "str | os.PathLike[str]", home: "str | os.PathLike[str]") -> list[Layer]:
    """Returns the memories at and above `folder`, nearest first, without leaving its repository."""
    roots = []
    root = find_root(folder, home, has_memory)
    while root:
        roots.append(root)
        root = None if is_repository(root) else find_root(os.path.dirname(root), home, has_memory)
    return [Layer(root, PROJECT, root[len(roots[-1]) + 1 :].replace(os.sep, "/")) for root in roots]


def layers_for(folder: str | None, home: str, config_dir: str) -> list[Layer]:
    """Returns the memories that exist for `folder`: the nearest first and the personal one last."""
    personal = personal_layer(config_dir)
    layers = project_layers(folder, home) if folder else []
    return [*layers, personal] if os.path.isdir(personal.root) else layers
