"""Plans and applies a command's proposal, and reports the result. Every command that writes comes through here."""

from collections.abc import Callable, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.host import refuse_sudo
from ctxup.editors.registry import EDITORS
from ctxup.engine import planner
from ctxup.engine.apply import apply, check_can_record
from ctxup.engine.changes import Plan
from ctxup.engine.entry_values import WantedEntry
from ctxup.engine.goal import Owner
from ctxup.engine.reading import reading_once
from ctxup.engine.receipt import Receipt
from ctxup.formats.text import decode_lossy
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Problem, Proposal
from ctxup.secrets.known import CREDENTIALS_FILE, SECRETS_FILE, known_keys
from ctxup.secrets.recognition import fingerprint
from ctxup.state.context import LOST_RECEIPT, Context
from ctxup.state.editor_files import obstacle_to

if TYPE_CHECKING:
    from ctxup.doctor.findings import Verified
    from ctxup.providers.base import Welcome

Build = Callable[[Context], Proposal]
SideEffect = Callable[[], list[str]]
"""A change outside the editors' files, such as storing a key. It returns notes for the user."""


@mutable
class Report:
    """What a command did or would do, for the CLI to show as text or JSON."""

    plan: Plan
    dry_run: bool
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    verified: list["Verified"] = field(default_factory=list)
    not_loaded: set[Owner] = field(default_factory=set)
    """The entries that their editor will not load. Each has a warning."""
    welcome: "Welcome | None" = None
    """Set by a setup that has succeeded."""
    importable: list[Path] = field(default_factory=list)
    """The projects in which `memory import` would add something."""
    reviewable: list[Path | None] = field(default_factory=list)
    """The project, or None for user level, if `memory review` has `rule` findings there."""
    verb: Literal["copy", "disable", "enable", "remove", "secure", "revert"] | None = None
    """Set by those commands, whose summary says what happened to the server rather than to its parts."""
    about: dict[str, str] = field(default_factory=dict)
    """See `Messages.about`."""
    saves_settings: bool = False
    """Whether a setting was given that takes effect without a change to any file."""
    is_final: bool = False
    """Whether the journal or the program goes too, so that `undo` is not on offer."""

    @property
    def ok(self) -> bool:
        return not (self.problems or self.plan.failed)


def execute(context: Context, build: Build, *, dry_run: bool, side_effects: Sequence[SideEffect] = ()) -> Report:
    """Runs the side effects and writes the files, unless this is a preview or the request is refused.

    `build` must change nothing. It runs again after the side effects, and again if another ctxup has changed
    the receipt before we get the lock.
    """
    if not context.is_blank:
        refuse_sudo(context.host)
    proposal, notes = build(context), [LOST_RECEIPT] if context.receipt.lost else []
    side_effect_notes: list[str] = []
    if proposal.messages.problems and proposal.is_empty(context):
        proposal.goal.choices.clear()  # The request is refused, so none of its choices is saved.
    elif side_effects:
        check_can_record(context.host.state_dir)
        if not dry_run:
            side_effect_notes = [note for side_effect in side_effects for note in side_effect()]
            proposal = build(context)
    if known_keys(context.host.state_dir).find_in(repr(proposal.goal.choices)):
        raise CtxupError(
            "That has a stored key in it, which would end up in a project's files or in ctxup's records.",
            "Refer to a variable as ${NAME} instead.",
            code="secret_in_git",
        )
    plan = planner.plan(context.host, context.receipt, proposal.goal, lambda: context.retired_keys, context.track)

    def plan_again(receipt: Receipt) -> Plan:
        nonlocal proposal
        fresh = replace(context, receipt=receipt)
        proposal = build(fresh)
        return planner.plan(fresh.host, receipt, proposal.goal, lambda: fresh.retired_keys)

    if not dry_run:
        plan = apply(plan, plan_again)
        update_key_stores(context, plan)
    elif plan.touches_anything and not context.is_blank:
        check_can_record(context.host.state_dir)
    messages, not_loaded = proposal.messages, _entries_not_loaded(context, proposal, plan)
    return Report(
        plan,
        dry_run,
        [*messages.problems, *map(Problem, context.unreachable.values())],
        notes=list(dict.fromkeys((*notes, *messages.notes, *side_effect_notes))),
        steps=list(dict.fromkeys((*_steps_in_editors(context, plan), *messages.steps))),
        warnings=list(dict.fromkeys((*messages.warnings, *not_loaded.values()))),
        not_loaded=set(not_loaded),
        about=messages.about,
    )


def update_key_stores(context: Context, plan: Plan) -> None:
    """After a run, moves the stores of format 1, and records which files refer to stored secrets."""
    if any((context.host.state_dir / name).exists() for name in (CREDENTIALS_FILE, SECRETS_FILE)):
        context.store.migrate()
        context.secrets.migrate()
    texts = {
        str(change.before.path): (decode_lossy(change.before.data or b""), decode_lossy(change.after or b""))
        for change in plan.changes
        if change.touches_file and any(b"{secret:" in (data or b"") for data in (change.before.data, change.after))
    }
    if texts:
        context.secrets.note_files(texts)


def execute_with_keys(
    context: Context, build: Build, *, dry_run: bool, side_effects: Sequence[SideEffect] = ()
) -> Report:
    """As `execute`, then updates the key in the entries just written if a concurrent login or logout changed it."""
    report = execute(context, build, dry_run=dry_run, side_effects=side_effects)
    written = {fingerprint(key) for change in report.plan.changes if change.touches_file for key in change.secrets}
    if dry_run or not written or written.isdisjoint(context.store.retired()):
        return report

    def catch_up(context: Context) -> Proposal:
        from ctxup.intent.resolve import rekeying
        from ctxup.parts.key_rotation import rotate_provider_key
        from ctxup.providers.registry import PROVIDERS

        proposal = Proposal(report.plan.command)
        for provider in PROVIDERS.values():
            rotate_provider_key(context, proposal, rekeying(context, provider, context.store.key(provider.server)))
        return proposal

    report.notes.append("Another ctxup replaced or removed the key meanwhile, and the entries have followed.")
    again = execute(Context.load(context.host), catch_up, dry_run=False)
    report.problems += [*again.problems, *(Problem(each.problem) for each in again.plan.changes if each.problem)]
    return report


@reading_once()
def _entries_not_loaded(context: Context, proposal: Proposal, plan: Plan) -> dict[Owner, str]:
    """A warning for each entry that something in its editor's settings will keep from loading."""
    actions = {owner: action for change in plan.changes for owner, action, _ in change.outcomes}
    projects = {Path(owner.project) for owner in actions if owner.project}
    only_project = next(iter(projects)) if len(projects) == 1 else None
    warnings = {}
    for owner, artifact in proposal.goal.claims:
        if not isinstance(artifact.value, WantedEntry) or actions.get(owner) in ("kept", "failed"):
            continue
        # A refresh of many projects would read the same large settings files for each. Doctor does that.
        if owner.project and len(projects) > 1 and actions.get(owner) == "unchanged":
            continue
        editor, project = EDITORS[owner.editor], Path(owner.project) if owner.project else only_project
        if found := obstacle_to(context, editor, owner.server, artifact.path, artifact.value.shown(), project):
            source = f" ({context.host.pretty(found.file)})" if found.file else ""
            warnings[owner] = f"{editor.name} will not load {owner.server}, because {found.cause}{source}. {found.fix}"
    return warnings


def _steps_in_editors(context: Context, plan: Plan) -> list[str]:
    """What the user has to do in each editor before the changes take effect."""
    steps: dict[str, list[str]] = {}
    for change in plan.changes:
        for owner, action, _ in change.outcomes:
            editor = EDITORS.get(owner.editor)
            if editor is None or action in ("kept", "failed"):
                continue
            todo = steps.setdefault(editor.name, [])
            if change.rejected_forms:
                forms = " and ".join(change.rejected_forms)
                todo.append(f"take {forms} out of {context.host.pretty(change.path)}, or it cannot load that file")
            if action != "unchanged":
                todo.append(editor.unload_step if action == "removed" and editor.unload_step else editor.reload_step)
            if action in ("created", "updated") and owner.part == "hooks" and editor.hook_trust_step:
                todo.append(editor.hook_trust_step)
            if action == "created" and owner.project and owner.part == ENTRY_PART and editor.trust_step:
                todo.append(editor.trust_step)
    editors_by_step: dict[str, list[str]] = {}
    for name, todo in steps.items():
        editors_by_step.setdefault("; ".join(dict.fromkeys(todo)), []).append(name)
    return [f"{', '.join(names)}: {step}." for step, names in editors_by_step.items() if step]
