"""`disable` and `enable`: pause a server in every editor, losing nothing."""

from collections.abc import Sequence
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.commands.execute import Report, execute
from ctxup.engine.changes import Action
from ctxup.intent.projects import scopes_of
from ctxup.intent.request import Request
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.pause import claim_pause, pause_owner, release_switch
from ctxup.parts.proposal import Proposal
from ctxup.servers.definition import check_not_a_provider
from ctxup.servers.inventory import FoundEntry, no_such_server, take_inventory
from ctxup.state.context import Context
from ctxup.state.editor_files import obstacle_to


def set_enabled(context: Context, request: Request, name: str, *, enabled: bool) -> Report:
    check_not_a_provider(name)
    scopes = scopes_of(context, request)

    def build(context: Context) -> Proposal:
        proposal = Proposal(request.command)
        found = take_inventory(context, scopes, request.editors, set_aside=True)
        for each in found.unreadable_with(name):
            proposal.fail(each.error, pause_owner(name, None, each.editor.id))
        set_aside = [entry for entry in found.named(name) if entry.set_aside_by]
        entries = [entry for entry in found.named(name) if not entry.set_aside_by]
        if not (entries or set_aside or proposal.messages.problems):
            raise no_such_server(name, found.entries)
        if enabled:
            proposal.goal.covers.update(owner for each in set_aside for owner in each.set_aside_by)
            _enable(context, proposal, entries, scopes[-1])
        else:
            _disable(context, proposal, entries)
        return proposal

    report = execute(context, build, dry_run=request.dry_run)
    _report_as_entries(report, "restored" if enabled else "updated")
    if report.ok and not (report.plan.touches_files or report.steps):
        report.notes.append(f"{one_line(name)} is {'enabled' if enabled else 'disabled'} already.")
    return report


def _disable(context: Context, proposal: Proposal, entries: Sequence[FoundEntry]) -> None:
    for entry in entries:
        if not entry.server.enabled and entry.config.dialect.switch:
            continue
        try:
            claim_pause(context, proposal, entry)
        except CtxupError as error:
            proposal.fail(error, pause_owner(entry.name, entry.project, entry.editor.id))
            continue
        if not entry.config.dialect.switch:
            proposal.note("Where an editor has no switch, ctxup keeps the entry until `ctxup enable` puts it back.")
        if entry.scope == "project":
            proposal.note("If you commit the project's files like this, the server is off for your teammates too.")


def _enable(context: Context, proposal: Proposal, entries: Sequence[FoundEntry], project: Path | None) -> None:
    recorded = context.receipt.owners
    for entry in entries:
        # This also drops the record of an entry that the user has enabled, or written again, by hand.
        proposal.goal.covers.update(recorded & {pause_owner(entry.name, entry.project, entry.editor.id)})
        if not entry.server.enabled:
            release_switch(context, proposal, entry)
        obstacle = obstacle_to(
            context, entry.editor, entry.name, entry.config.path, entry.fields, entry.project or project
        )
        if obstacle and obstacle.switched_off:
            proposal.ask_user_to(f"{entry.editor.name} has a switch of its own elsewhere. {obstacle.fix}")


def _report_as_entries(report: Report, action: Action) -> None:
    """The engine sees a pause being added or removed. To the user, it is the entry that changes."""
    for change in report.plan.changes:
        if change.touches_file:
            change.notes = [note for note in change.notes if not note.startswith("This replaces")]
        change.outcomes = [
            outcome._replace(
                owner=outcome.owner._replace(part=ENTRY_PART), action=action if change.touches_file else outcome.action
            )
            for outcome in change.outcomes
        ]
