"""`copy`, `disable` and `enable`."""

from ctxup.base.terminal_text import one_line
from ctxup.commands.execute import Report, execute
from ctxup.engine.changes import Action
from ctxup.intent.request import Request
from ctxup.intent.servers.copy import CopySelection, check_copy, resolve_copy
from ctxup.intent.servers.switch import check_switch, resolve_switch
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Proposal
from ctxup.state.context import Context


def copy_servers(context: Context, request: Request, selection: CopySelection) -> Report:
    checked = check_copy(context, request, selection)
    report = execute(context, lambda context: resolve_copy(checked).claim_all(context), dry_run=request.dry_run)
    report.verb = "copy"
    return report


def set_enabled(context: Context, request: Request, name: str, *, enabled: bool) -> Report:
    checked = check_switch(context, request, name, enabled=enabled)

    def build(context: Context) -> Proposal:
        return resolve_switch(context, checked).claim_all(context)

    report = execute(context, build, dry_run=request.dry_run)
    _report_as_entries(report, "restored" if enabled else "updated")
    report.verb = "enable" if enabled else "disable"
    if report.ok and not (report.plan.touches_files or report.steps):
        report.notes.append(f"{one_line(name)} is {'enabled' if enabled else 'disabled'} already.")
    return report


def _report_as_entries(report: Report, action: Action) -> None:
    """The engine sees the `DISABLED` part being added or removed. To the user, it is the entry that changes."""
    for change in report.plan.changes:
        if change.touches_file:
            change.notes = [note for note in change.notes if not note.startswith("This replaces")]
        change.outcomes = [
            outcome._replace(
                owner=outcome.owner._replace(part=ENTRY_PART), action=action if change.touches_file else outcome.action
            )
            for outcome in change.outcomes
        ]
