"""Decides whose value is in a slot that we want to fill, and what follows from that.

`classify` gives an `Ownership`, and `DECISIONS` says what the planner does about each one.
"""

from enum import Enum, auto
from typing import Any, Literal, Protocol

from ctxup.base.records import NamedTuple
from ctxup.engine.changes import Found
from ctxup.engine.goal import Artifact
from ctxup.engine.receipt import OwnedSlot
from ctxup.engine.slots import EntrySlot, Slot
from ctxup.engine.users_edits import is_only_reformatted
from ctxup.formats.document import same_data


class Ownership(Enum):
    EMPTY = auto()
    """The slot has no value."""

    # The receipt lists the slot.
    OURS = auto()
    """We wrote it. The user may have edited it, but it is still the same thing, such as the same server."""
    REPURPOSED = auto()
    """We wrote it, and the user has since made it into something else."""
    PULLED = auto()
    """It is a team's entry and it changed. A `git pull` does that, so it is not taken for the user's own."""

    # The receipt does not list the slot, but the value is recognisably ctxup's.
    RECOGNISED = auto()
    """It is not in git. Most likely the receipt was lost."""
    COMMITTED = auto()
    """It is what the last commit has, so it came from a teammate's ctxup."""
    COMMITTED_THEN_EDITED = auto()
    """The last commit has the slot too, with a different value."""

    # The value is somebody else's.
    TEAM = auto()
    """It is committed, and either equals what we want or is an earlier version of a team's artifact."""
    FOREIGN = auto()
    """We may replace it."""
    PROTECTED = auto()
    """The artifact never replaces anything, as with a starter file that the user has edited."""
    OTHER_INSTALLER = auto()
    """It is in a file that git tracks, and the artifact does not replace those."""
    NAME_TAKEN = auto()
    """The user has a different server of their own under the name that a team's server needs."""


class Decision(NamedTuple):
    action: Literal["write", "keep", "refuse"]
    found: Found
    """The state to report if the value differs from the wanted one."""
    adopt: bool = False
    """Assume that we also created the file and the containers around the slot."""
    back_up: bool = False
    """Save the present value, so that it is put back when we give up the slot."""
    from_git: bool = False
    """Teammates rely on the committed value, so `uninstall` leaves it."""
    note: str = ""


_TRACKED = "This file is tracked by git and has an entry from another installer. Pass --replace to replace it."

DECISIONS = {
    Ownership.EMPTY: Decision("write", "missing"),
    Ownership.OURS: Decision("write", "edited"),
    Ownership.REPURPOSED: Decision("write", "edited", back_up=True),
    Ownership.PULLED: Decision("write", "edited"),
    Ownership.RECOGNISED: Decision("write", "outdated", adopt=True),
    Ownership.COMMITTED: Decision("write", "outdated", adopt=True, from_git=True),
    Ownership.COMMITTED_THEN_EDITED: Decision("write", "edited", adopt=True, from_git=True),
    Ownership.TEAM: Decision("write", "foreign", from_git=True),
    Ownership.FOREIGN: Decision("write", "foreign", back_up=True),
    Ownership.PROTECTED: Decision("keep", "foreign"),
    Ownership.OTHER_INSTALLER: Decision("keep", "foreign", note=_TRACKED),
    Ownership.NAME_TAKEN: Decision("refuse", "foreign"),
}


class GitFacts(Protocol):
    """What git knows about the file. Asking starts a process, so `classify` asks only when it must."""

    @property
    def is_tracked(self) -> bool: ...

    def committed(self, slot: Slot) -> Any: ...


def classify(artifact: Artifact, present: Any, owned: OwnedSlot | None, git: GitFacts) -> Ownership:
    """Says whose value `present` is. `owned` is what the receipt has for the slot, if anything."""
    slot = artifact.slot
    if present is None:
        return Ownership.EMPTY

    if owned and (
        artifact.recognises(present) or owned.has_same_identity(present) or is_only_reformatted(owned, present)
    ):
        return Ownership.OURS
    if artifact.recognises(present):
        committed = git.committed(slot)
        if committed is None:
            return Ownership.RECOGNISED
        return Ownership.COMMITTED if committed == present else Ownership.COMMITTED_THEN_EDITED

    if artifact.on_foreign == "keep":
        return Ownership.PROTECTED
    if owned:
        return Ownership.PULLED if owned.shared and isinstance(slot, EntrySlot) else Ownership.REPURPOSED

    wanted = slot.merge(present, artifact.value, ())
    if artifact.on_foreign == "keep if tracked" and wanted != present and git.is_tracked:
        return Ownership.OTHER_INSTALLER
    committed = git.committed(slot)
    if artifact.on_foreign == "refuse" and committed != present and slot.identity(present) != slot.identity(wanted):
        return Ownership.NAME_TAKEN
    if committed is not None and (same_data(wanted, present) or (artifact.shared and committed == present)):
        return Ownership.TEAM
    return Ownership.FOREIGN


def state_found(decision: Decision, present: Any, owned: OwnedSlot | None, *, changed: bool) -> Found:
    """The state to report for a slot that was filled. `changed` says whether that changed the file."""
    if present is not None and not changed:
        return "current"
    if owned and owned.is_intact(present):
        return "outdated"  # Nobody edited our part, so it is the wanted value that has moved on.
    return decision.found
