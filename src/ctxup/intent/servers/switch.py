"""Checks and resolves `disable` and `enable`."""

from collections.abc import Sequence
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.terminal_text import one_line
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.intent.resolution import Resolution
from ctxup.parts.added_servers import entry_owner
from ctxup.parts.disabling import claim_disabled, disabled_owner, release_switch
from ctxup.parts.proposal import LeftOut, Proposal
from ctxup.servers.copies import name_of_copies, switched_off_by
from ctxup.servers.definition import check_not_a_provider
from ctxup.servers.inventory import FoundEntry, no_such_server, take_inventory
from ctxup.state.context import Context


@frozen
class CheckedSwitch:
    request: Request
    name: str
    scopes: list[Path | None]
    enabled: bool


def check_switch(context: Context, request: Request, name: str, *, enabled: bool) -> CheckedSwitch:
    check_not_a_provider(name)
    return CheckedSwitch(request, name, scopes_with_entries(context, request), enabled)


def resolve_switch(context: Context, checked: CheckedSwitch) -> Resolution:
    name, proposal = checked.name, Proposal(checked.request.command)
    # The inventory is taken here, because another run may set an entry aside before we get the lock.
    inventory = take_inventory(context, checked.scopes, checked.request.editors)
    copies = name_of_copies(context, name, inventory.entries)
    for file in inventory.unreadable_with(name):
        proposal.fail(file.error, disabled_owner(name, None, file.editor.id))
    entries = [each for each in inventory.entries if each.name in (name, copies)]
    if not (entries or proposal.messages.problems):
        raise no_such_server(name, inventory.entries)
    in_files = [entry for entry in entries if not entry.taken_out_by]
    if checked.enabled:
        proposal.goal.covers.update(owner for entry in entries for owner in entry.taken_out_by)
        _enable(context, proposal, in_files, checked.scopes[-1])
    else:
        _disable(context, proposal, in_files)
    return Resolution(proposal)


def _disable(context: Context, proposal: Proposal, entries: Sequence[FoundEntry]) -> None:
    for entry in entries:
        if not entry.server.enabled and entry.config.dialect.switch:
            continue
        try:
            claim_disabled(context, proposal, entry)
        except CtxupError as error:
            proposal.fail(error, disabled_owner(entry.name, entry.project, entry.editor.id))
            continue
        if not entry.config.dialect.switch:
            proposal.note("Where an editor has no switch, ctxup keeps the entry until `ctxup enable` puts it back.")
        if entry.scope == "project":
            proposal.note("If you commit the project's files like this, the server is off for your teammates too.")


def _enable(context: Context, proposal: Proposal, entries: Sequence[FoundEntry], project: Path | None) -> None:
    recorded = context.receipt.owners
    for entry in entries:
        # This also drops the record of an entry that the user has enabled, or written again, by hand.
        proposal.goal.covers.update(recorded & {disabled_owner(entry.name, entry.project, entry.editor.id)})
        if not entry.server.enabled:
            release_switch(context, proposal, entry)
        if obstacle := switched_off_by(context, entry, project):
            where = f" ({context.host.pretty(obstacle.file)})" if obstacle.file else ""
            reason = f"{obstacle.cause}{where}"
            cause = f"{entry.editor.name} still does not load {one_line(entry.name)}, because {reason}."
            proposal.fail(LeftOut(cause, reason, obstacle.fix, "switched_off"), entry_owner(entry))
