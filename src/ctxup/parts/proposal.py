"""What a command wants written, together with what it has to tell the user."""

from dataclasses import field
from typing import Any

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.records import NamedTuple
from ctxup.engine import planner
from ctxup.engine.changes import Plan
from ctxup.engine.goal import Artifact, Claim, Goal, Owner
from ctxup.parts.nested_rules import NestedRuleFiles
from ctxup.state.choices import ChoiceChanges
from ctxup.state.context import Context


class LeftOut(CtxupError):
    """A server did not reach an editor, or any. The summary shows `reason`, which follows the word "because"."""

    def __init__(self, cause: str, reason: str, fix: str, code: str) -> None:
        super().__init__(cause, fix, code=code)
        self.reason = reason


class Problem(NamedTuple):
    """An error from before planning. Errors in editing a file are in the plan instead."""

    error: CtxupError
    owner: Owner | None = None


@mutable
class Messages:
    """What a command has to tell the user."""

    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    """What the user still has to do."""
    about: dict[str, str] = field(default_factory=dict)
    """For a note or warning that is about one server, its name. `copy` shows it under that server."""

    def copy(self) -> "Messages":
        return Messages(list(self.problems), list(self.warnings), list(self.notes), list(self.steps), dict(self.about))


class Proposal:
    def __init__(self, command: str, messages: Messages | None = None) -> None:
        self.goal = Goal(command)
        self.messages = messages.copy() if messages else Messages()
        self.choices = ChoiceChanges(self.goal.choices)
        self.not_compared: set[Owner] = set()
        """What `sync --check` did not compare in full, because the manifest has an older `rules_version`."""
        self.unfulfilled: set[Owner] = set()
        """What failed, and is still saved as wanted, so that status and doctor go on reporting it."""
        self.nested_rule_files = NestedRuleFiles()
        self.user_level_values: dict[tuple[Owner, bool, int], list[Any]] = {}
        """The cache of `at_user_level`, by owner, whether the goal covers it, and its number of claims so far."""
        self._by_owner: dict[Owner, list[Artifact]] = {}

    def claim(self, owner: Owner, *artifacts: Artifact) -> None:
        self.goal.claims += [Claim(owner, artifact) for artifact in artifacts]
        self._by_owner.setdefault(owner, []).extend(artifacts)

    def claimed_by(self, owner: Owner) -> list[Artifact]:
        return self._by_owner.get(owner, [])

    def fail(self, error: CtxupError, owner: Owner | None = None) -> None:
        self.messages.problems.append(Problem(error, owner))

    def note(self, *texts: str) -> None:
        self.messages.notes += texts

    def ask_user_to(self, *steps: str) -> None:
        self.messages.steps += steps

    def is_empty(self, context: Context) -> bool:
        """Whether there is nothing to write and nothing to remove."""
        return not (
            self.goal.claims or self.goal.rewrites or self.goal.cleanups or self.goal.covers & context.receipt.owners
        )

    def preview(self, context: Context) -> Plan:
        """The plan, for reading only. It does not look up which keys were replaced."""
        return planner.plan(context.host, context.receipt, self.goal, frozenset, context.track)
