"""`status`: compares the files with what a refresh would write. It needs neither the network nor the keyring."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.engine.changes import Found, Plan
from ctxup.engine.goal import Owner
from ctxup.engine.reading import read_slot
from ctxup.intent.drift import compare_with_manifest, older_release_note, propose_restore
from ctxup.intent.projects import MANIFEST_NAME, gone_note, scopes_of
from ctxup.intent.request import Request
from ctxup.parts.base import PROJECT_FILES
from ctxup.parts.disabling import DISABLED
from ctxup.providers.loaded import BUILT_IN
from ctxup.providers.registry import PROVIDERS
from ctxup.servers.inventory import is_taken_out
from ctxup.state.choices import scope_key
from ctxup.state.context import LOST_RECEIPT, Context

if TYPE_CHECKING:
    from ctxup.memory.library import Glance

# Where a part has several files, the worst state stands for all of them.
_WORST_FIRST: tuple[Found, ...] = ("unreadable", "missing", "edited", "foreign", "outdated", "current")
_ERRORS_IN_READABLE_FILES = ("wrong_origin", "no_room", "not_a_rules_file", "bad_template")


class Row(NamedTuple):
    server: str
    project: str
    editor: str
    """Empty for the files that --rules-file names."""
    parts: dict[str, Found]
    """A part that is not installed is left out."""


class KeyStatus(NamedTuple):
    server: str
    stored_in: str
    account: str


class Status(NamedTuple):
    rows: list[Row]
    keys: list[KeyStatus]
    gone: list[Path]
    notes: list[str]
    has_errors: bool
    memory: "Glance | None"
    """Set if the built-in memory is set up."""

    @property
    def current(self) -> bool:
        states = (state for row in self.rows for state in row.parts.values())
        return not (self.gone or self.has_errors) and all(state == "current" for state in states)


def status(context: Context, request: Request) -> Status:
    scopes = scopes_of(context, request)
    proposal = propose_restore(context, request, scopes, reveal_keys=False)
    plan = proposal.preview(context)
    states = _states_in(plan)
    for error, owner in proposal.messages.problems:
        if owner:
            states[owner].append("outdated" if error.code in _ERRORS_IN_READABLE_FILES else "unreadable")
    for owner, found in _added_servers(context, request, scopes):
        states[owner].append(found)
    errors = [each.error for each in proposal.messages.problems] + [
        each.problem for each in plan.changes if each.problem
    ]
    errors += context.unreachable.values()
    gone = [scope for scope in scopes if scope and not scope.is_dir()]
    notes = [*([LOST_RECEIPT] if context.receipt.lost else []), *map(gone_note, gone)]

    # A manifest knows better than the receipt, which a clone lacks and a pull outdates.
    for project in (scope for scope in scopes if scope and (scope / MANIFEST_NAME).exists()):
        comparison = compare_with_manifest(context, project)
        errors += [problem.error for problem in comparison.proposal.messages.problems]
        by_manifest = _states_in(comparison.plan)
        for owner in comparison.proposal.not_compared:
            by_manifest[owner].append("outdated")
        if comparison.proposal.not_compared:
            notes.append(older_release_note(project))
        for owner, found_states in by_manifest.items():
            was_uninstalled = context.choices.scope(owner.server, project).part(owner.editor, owner.part) is False
            if _is_asked_about(request, owner) and not was_uninstalled:
                states[owner] = found_states

    for provider in PROVIDERS.values():
        if any(owner.server == provider.server for owner in states):
            for project in (scope for scope in scopes if scope and scope not in gone):
                problems, remarks = provider.local_data.check_project(project)
                errors += (error for _, error in problems)
                notes += remarks

    stored = {name: context.store.describe(name) for name in context.store.names()}
    keys = [KeyStatus(name, key.where, key.account) for name, key in stored.items() if key]
    notes = list(dict.fromkeys((*notes, *map(str, errors))))
    memory = None
    if any(owner.server == BUILT_IN.server for owner in states):
        from ctxup.commands.memory import glance_at_memory

        memory = glance_at_memory(context.host)
    return Status(_rows(states), keys, gone, notes, bool(errors) or context.receipt.lost, memory)


def _states_in(plan: Plan) -> defaultdict[Owner, list[Found]]:
    states: defaultdict[Owner, list[Found]] = defaultdict(list)
    moving = plan.moving
    for change in plan.changes:
        for owner, action, found in change.outcomes:
            is_new = found == "missing" and (owner in moving or plan.is_addition(change, owner))
            states[owner].append("outdated" if action in ("removed", "restored") or is_new else found)
    return states


def _rows(states: dict[Owner, list[Found]]) -> list[Row]:
    rows: dict[tuple[str, str, str], Row] = {}
    for owner, found_states in states.items():
        if owner.part != PROJECT_FILES:
            row = rows.setdefault(owner[:3], Row(*owner[:3], {}))
            row.parts[owner.part] = min(found_states, key=_WORST_FIRST.index)
    return sorted(rows.values(), key=lambda row: (row.project, row.server))


def _is_asked_about(request: Request, owner: Owner) -> bool:
    of_provider = not request.provider or owner.server == PROVIDERS[request.provider].server
    return of_provider and owner.editor in (request.editors or (owner.editor,))


def _added_servers(context: Context, request: Request, scopes: list[Path | None]) -> Iterator[tuple[Owner, Found]]:
    """A server from `add` can only be compared with what was written."""
    names = {scope_key(scope) for scope in scopes if scope is None or scope.is_dir()}
    for path, owned in context.owned_slots():
        for owner in sorted(owned.owners & context.added_owners):
            if owner.project not in names or not _is_asked_about(request, owner):
                continue
            if owner.part == DISABLED or is_taken_out(context, path, owner.server):
                continue
            try:
                present = read_slot(path, owned.slot)
                yield owner, "missing" if present is None else "current" if owned.is_intact(present) else "edited"
            except CtxupError:
                yield owner, "unreadable"
