"""Describes what a command wants the files to contain. The planner works out how to get there."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from ctxup.base.frozen import mutable
from ctxup.base.records import NamedTuple
from ctxup.engine.slots import Slot

OnForeign = Literal["displace", "keep if tracked", "keep", "refuse"]
"""What to do with a value that is not ours. `ownership.classify` has the exact conditions."""

KeepsUserValue = Callable[[Any, tuple[str | int, ...], Any, Any], bool]
"""Says whether something that the user wrote stays, although we want something else there.

It is given the whole present value, the keys that lead to the piece, the user's piece, and ours or None.
"""


class Edit(NamedTuple):
    """The user has changed or deleted one of the keys that we wrote into an entry or an item."""

    keys: tuple[str | int, ...]
    theirs: Any
    """None if they deleted it."""
    ours: Any
    is_contested: bool
    """Whether what we want there has changed too since we wrote it."""


Track = Callable[[Sequence[Any]], Iterable[Any]]
"""Yields the items that it is given, and may show progress while it does."""


class Owner(NamedTuple):
    """Who an artifact is there for. An artifact with several owners is removed when the last one leaves."""

    server: str
    project: str
    """The project's folder, or "" at user level."""
    editor: str
    part: str
    """The kind of artifact, such as `configs` or `rules`. The engine only stores and compares it."""


def never(value: Any) -> bool:
    return False


def always(value: Any) -> bool:
    return True


class Artifact(NamedTuple):
    """A slot in a file, and the value that we want in it."""

    path: Path
    slot: Slot
    value: Any = None
    recognises: Callable[[Any], bool] = never
    """Says whether a value is clearly ours, even if the receipt does not list it."""
    on_foreign: OnForeign = "displace"
    secret: bool = False
    """The value contains a key, so the file must be private and must not reach git."""
    secret_advice: str = "Pass the key with --api-key-stdin, or refer to a variable as ${NAME}."
    """What to tell the user if the file can reach git."""
    shared: bool = False
    """The artifact belongs to a team, so a committed value in its slot counts as an earlier version of it."""
    scaffold: Any = None
    """What to write into an empty file first: frontmatter as text, or top-level keys as a mapping."""
    new_mode: int | None = None
    """The permissions for the file, if we create it."""
    rejects: frozenset[str] = frozenset()
    """What the editor cannot load in this file, such as `comments` or `a BOM`."""
    keeps_user_value: KeepsUserValue | None = None
    keeps_edit: Callable[[Edit], bool] = never
    """Says whether an edit stays. Unlike `keeps_user_value`, it is asked only if the receipt proves the edit."""


class Claim(NamedTuple):
    """An owner's request for an artifact."""

    owner: Owner
    artifact: Artifact


class Cleanup(NamedTuple):
    """A request to remove a value that the artifact recognises, even though the receipt does not list it."""

    owner: Owner
    artifact: Artifact
    hint: str
    """A file that does not contain this text is skipped, so it is no error if that file does not parse."""
    even_if_committed: bool = True


class Rewrite(NamedTuple):
    """A change to an existing entry. ctxup does not become its owner, so only `undo` takes the change back."""

    owner: Owner
    artifact: Artifact


@mutable
class Goal:
    """Everything that one run wants."""

    command: str
    claims: list[Claim] = field(default_factory=list)
    covers: set[Owner] = field(default_factory=set)
    """The owners that this run decides for. Any slot that they own and do not claim again is given up."""
    cleanups: list[Cleanup] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)
    moved_secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """The stored name of each secret that this run puts into the key store. No record may keep a copy of these."""
    keep_committed: bool = False
    """When a slot that came from git is given up, return it to its committed value instead of emptying it."""
    team_servers: set[tuple[str, str]] = field(default_factory=set)
    """Each server and project that a manifest manages. Its slots count as a team's, even where they were made."""
    is_final: bool = False
    """The run cannot be undone, so a text that the user has edited stays."""
    forgets: bool = False
    """The covered owners' files are gone for good, so nothing about them is set aside."""
    choices: dict[str, Any] = field(default_factory=dict)
    """Changes to the saved choices. It is a JSON merge patch, so that concurrent runs all take effect."""
