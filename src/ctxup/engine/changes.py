"""The result of planning: each file's new content, and what that means for each owner."""

from collections.abc import Callable, Mapping
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.records import NamedTuple
from ctxup.engine.goal import Owner
from ctxup.engine.journal import Step
from ctxup.engine.reading import Snapshot
from ctxup.engine.receipt import FileRecord, Receipt, patched

Action = Literal["created", "updated", "unchanged", "removed", "restored", "kept", "failed"]
Found = Literal["current", "outdated", "edited", "missing", "foreign", "unreadable"]


class Outcome(NamedTuple):
    """What happens to one owner's slot."""

    owner: Owner
    action: Action
    found: Found
    """The state of the slot before the change."""


@mutable
class FileChange:
    """The planned change to one file."""

    path: Path
    """The path that the editor uses, which may be a link."""
    before: Snapshot
    """The file as it was read, under its real path."""
    after: bytes | None
    """The new content, or None if there will be no file."""
    record_before: FileRecord | None
    record_after: FileRecord | None
    plan_again: Callable[[], "FileChange"]
    """Reads the file again and makes a fresh change for it."""
    recorded_as: tuple[str, ...] = ()
    """Other paths under which the receipt knows the file."""
    mode: int | None = None
    """The permissions to set, or None to keep the present or default ones."""
    steps: list[Step] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rejected_forms: list[str] = field(default_factory=list)
    """What the file contains that its editor cannot load, such as `comments`."""
    secrets: list[str] = field(default_factory=list)
    """The keys in the new content, which output must mask."""
    was_private: bool = False
    """Whether a value that the steps replace has a secret which git could not reach."""
    drops_secret: bool = False
    """Whether an undo gives an entry back without the secret that was moved out of it."""
    problem: CtxupError | None = None
    snippets: Callable[[], list[str]] = list
    """Gives text that the user can paste in by hand if the file cannot be edited."""
    branch: str = ""
    """The branch or commit that is checked out in the file's repository."""
    takes_back: tuple[int, ...] = ()
    """In an undo, the runs whose change to this file is reversed."""
    waits_for: tuple[int, ...] = ()
    """In an undo, the runs that cannot be reversed yet, because what they wrote is not in the file."""
    left_undone: CtxupError | None = None
    """Why something of the user's could not be put back. Unlike `problem`, it does not stop the change."""

    def only_adds_for(self, owner: Owner) -> bool:
        """Whether all that the owner had in this file is still there, so that an empty slot of theirs is a new one."""
        slots = self.record_before.owned_slots.values() if self.record_before else ()
        present = sum(each.owner == owner and each.found != "missing" for each in self.outcomes)
        return 0 < sum(owner in slot.owners for slot in slots) <= present

    @property
    def touches_file(self) -> bool:
        return self.after != self.before.data or (self.after is not None and self.mode is not None)

    @property
    def touches_anything(self) -> bool:
        """Whether the file or its record in the receipt changes."""
        return self.touches_file or self.record_after != self.record_before or bool(self.recorded_as)

    def fail(self, problem: CtxupError) -> None:
        """Marks the change as failed, so that the file and its record stay as they are."""
        self.problem = problem
        self.after, self.mode = self.before.data, None
        self.record_after, self.recorded_as = self.record_before, ()
        self.steps, self.notes = [], []
        self.takes_back, self.waits_for, self.left_undone = (), (), None
        self.outcomes = [outcome._replace(action="failed") for outcome in self.outcomes]


@mutable
class Plan:
    """Everything that one run will change. `--dry-run` shows it, and `apply` carries it out."""

    command: str
    receipt: Receipt
    changes: list[FileChange]
    choices: dict[str, Any]
    """A JSON merge patch for the saved choices."""
    undoes: tuple[int, ...] = ()
    """The numbers of the runs that this plan takes back, if it is an undo."""
    moved_secrets: Mapping[str, str] = field(default_factory=dict)
    """As in `Goal`."""
    run_number: int | None = None
    """Set once the plan has been applied."""

    @property
    def failed(self) -> bool:
        return any(change.problem for change in self.changes)

    @property
    def moving(self) -> set[Owner]:
        """The owners that move from one file to another, so that their empty slot in the new file is not drift."""
        actions = {(owner, action) for change in self.changes for owner, action, _ in change.outcomes}
        return {owner for owner, action in actions if action == "removed" and (owner, "created") in actions}

    def is_addition(self, change: FileChange, owner: Owner) -> bool:
        """Whether the owner's empty slot in this file is a new one, rather than one that has gone missing."""

        def was_in(each: FileChange) -> bool:
            return any(owner in slot.owners for slot in (each.record_before or FileRecord()).owned_slots.values())

        if was_in(change):
            return change.only_adds_for(owner)
        # A later release may give the owner a further file, such as a script for a new hook event.
        earlier = [each for each in self.changes if was_in(each)]
        return bool(earlier) and all(each.only_adds_for(owner) for each in earlier)

    @property
    def touches_files(self) -> bool:
        return any(change.touches_file for change in self.changes)

    @property
    def touches_anything(self) -> bool:
        return (
            bool(self.undoes)
            or any(change.touches_anything for change in self.changes)
            or patched(self.receipt.choices, self.choices) != self.receipt.choices
        )
