"""What a part is, and the installation that it works from."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.settings import Layers, Setting, Settings
from ctxup.editors.base import Editor
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Artifact, Owner
from ctxup.engine.reading import read_slot
from ctxup.parts.policy import PERSONAL, Policy
from ctxup.parts.proposal import Proposal
from ctxup.secrets.api_key import Key
from ctxup.state.choices import scope_key
from ctxup.state.context import Context

if TYPE_CHECKING:
    from ctxup.providers.base import Provider

ENTRY_PART = "configs"
"""`Owner.part` for a server's entry. Receipts and `uninstall --only` spell it "configs"."""
PROJECT_FILES = "project"
"""`Owner.part` for a provider's own files in a project: its link and starter files."""
NO_EDITOR = ""
"""`Owner.editor` for project files, and for the files that --rules-file names."""

LABELS = {
    ENTRY_PART: "entry",
    "rules": "rules",
    "hooks": "hooks",
    "skills": "skills",
    "permissions": "permissions",
    PROJECT_FILES: "files",
    "pause": "disabled state",
}
"""Each part's name in reports, in display order. It is here so that a report need not import the parts."""

Mode = Literal["create", "refresh", "restore", "rekey", "migrate"]
"""Which entries an installation writes.

`create` writes all of them. `refresh` rewrites those that exist, and `restore` also those that have gone
missing. `rekey` rewrites those that hold an old key, and `migrate` those that start the vendor's server.
"""


@frozen
class Installation:
    """One provider at user level or in one project, with everything about it decided."""

    provider: "Provider"
    project: Path | None
    layers: Layers
    mode: Mode
    chosen: Settings = field(default_factory=Settings)
    """The settings that this run asked for, without those that a first setup adds by itself."""
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each editor, the parts that this run writes."""
    editors_with_rules: tuple[str, ...] = ()
    """Every editor that has rules here, in this run or not. They decide which rule files are shared."""
    key: Key | None = None
    project_files: Literal["none", "link", "all"] = "none"
    selects_editors: bool = False
    """Whether the editors become the saved selection, as they do in a setup or a sync."""
    moved_editors: tuple[str, ...] = ()
    """Editors whose entry moves to another file in this run."""
    replace: bool = False
    """Whether to replace another installer's entry even if git tracks it."""
    policy: Policy = PERSONAL

    @cached_property
    def settings(self) -> Settings:
        return self.layers.merged()

    @property
    def server(self) -> str:
        return self.provider.server

    def owner(self, editor: str, part: str) -> Owner:
        return Owner(self.server, scope_key(self.project), editor, part)

    def editors_for(self, part: str) -> list[Editor]:
        return [EDITORS[editor] for editor, parts in self.parts.items() if part in parts]


class Part(ABC):
    """One kind of thing that ctxup installs. Setup, status, doctor and uninstall loop over the parts.

    A part only states what it wants. The engine reads the files back and compares, for all parts alike.
    """

    name: ClassVar[str]
    """Its name in the receipt and in `uninstall --only`."""
    subject: ClassVar[str]
    """How doctor begins a sentence about it, such as "The entry is"."""
    settings: ClassVar[tuple[Setting[Any], ...]] = ()
    """A flag for one of these asks for the part, even after it was uninstalled."""
    in_projects: ClassVar[Literal["always", "on request", "never"]] = "always"
    """A part that is "on request" goes into a project only with --scope project."""

    @abstractmethod
    def claim(self, context: Context, proposal: Proposal, installation: Installation) -> None:
        """Adds what the installation's editors should have."""

    @abstractmethod
    def cleanups(
        self, context: Context, provider: "Provider", project: Path | None, editor: Editor
    ) -> Iterable[tuple[Artifact, str]]:
        """Every slot that could hold the part, each with a text that its file contains if it does."""


def at_user_level(
    context: Context, proposal: Proposal, owner: Owner, find_artifacts: Callable[[], list[Artifact]]
) -> list[Any]:
    """The values that the owner's part will have at user level once the run is over."""
    owner = owner._replace(project="")
    key = owner, owner in proposal.goal.covers, len(proposal.claimed_by(owner))
    if key not in proposal.user_level_values:
        proposal.user_level_values[key] = _values_in(context, proposal, owner, find_artifacts())
    return proposal.user_level_values[key]


def _values_in(context: Context, proposal: Proposal, owner: Owner, artifacts: list[Artifact]) -> list[Any]:
    paths = {artifact.path for artifact in artifacts}
    if paths and owner in proposal.goal.covers:
        return [artifact.value for artifact in proposal.claimed_by(owner) if artifact.path in paths]
    values = []
    for artifact in artifacts if context.choices.scope(owner.server, None).part(owner.editor, owner.part) else ():
        with contextlib.suppress(CtxupError):
            values.append(read_slot(artifact.path, artifact.slot))
    return list(filter(None, values))
