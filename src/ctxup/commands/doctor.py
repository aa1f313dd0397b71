"""`doctor`: runs every check. With --repair it also repairs what it can, and checks again."""

from collections.abc import Callable
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import refuse_sudo
from ctxup.commands.execute import Report, execute
from ctxup.doctor import drift, hiding, listings, secrets
from ctxup.doctor.checklist import Checklist, make_checklist
from ctxup.doctor.connections import Answers, check_connections
from ctxup.doctor.conversations import check_conversations
from ctxup.doctor.files import check_files
from ctxup.doctor.findings import Code, Diagnosis, Finding
from ctxup.doctor.hooks import check_hooks
from ctxup.doctor.other_servers import check_other_servers
from ctxup.doctor.programs import ProgramFinder
from ctxup.doctor.repair import Repairs, propose_repair
from ctxup.doctor.tool_names import check_tool_names, learn_names
from ctxup.doctor.trust import check_entry_trust
from ctxup.engine.changes import Plan
from ctxup.intent.projects import scopes_of
from ctxup.intent.request import Request
from ctxup.parts.proposal import Proposal
from ctxup.state.choices import ChoiceChanges
from ctxup.state.context import LOST_RECEIPT, Context


class Checkup(NamedTuple):
    diagnosis: Diagnosis
    """The state after the repair, if there was one."""
    repair: Report | None = None
    mended: tuple[Finding, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.diagnosis.findings and (self.repair is None or self.repair.ok)


def doctor(
    open_context: Callable[[], Context], request: Request, *, repair: bool, ask_editors: bool = False
) -> Checkup:
    try:
        context = open_context()
        context.store.names()
    except CtxupError as error:
        return Checkup(_state_is_unusable(error))
    refuse_sudo(context.host)  # It starts the servers and hooks, which write their caches.
    answers: Answers = {}
    before, discovered = _diagnose(context, request, answers, ask_editors=ask_editors)
    if not (repair and any(finding.repairable for finding in before.findings)):
        return Checkup(before)

    def build(context: Context) -> Proposal:
        checklist = make_checklist(context, request, scopes_of(context, request))
        return propose_repair(context, request, checklist, discovered, reveal_keys=not request.dry_run)

    report = execute(context, build, dry_run=request.dry_run)
    if request.dry_run:
        return Checkup(before, report)
    after, _ = _diagnose(open_context(), request, answers, ask_editors=ask_editors)
    remaining = {(each.code, each.server, where) for each in after.findings for where in each.where}
    mended = [
        each._replace(where=gone)
        for each in before.findings
        if (gone := tuple(where for where in each.where if (each.code, each.server, where) not in remaining))
    ]
    if secrets.REVOKE in before.notes:
        after.note(secrets.REVOKE)
    return Checkup(after, report, tuple(mended))


def _state_is_unusable(error: CtxupError) -> Diagnosis:
    found = Diagnosis()
    code: Code = "newer_state" if error.code.startswith("newer") else "damaged_state"
    found.find(code, error.cause, error.fix, "")
    found.skip("Nothing else was checked: every check depends on that file.", "")
    return found


def _diagnose(
    context: Context, request: Request, answers: Answers, *, ask_editors: bool
) -> tuple[Diagnosis, ChoiceChanges]:
    found, scopes = Diagnosis(), scopes_of(context, request)
    checklist = make_checklist(context, request, scopes)
    proposal, plan = _plan_repair(context, request, checklist, ChoiceChanges())
    repairs = Repairs(plan)
    programs = ProgramFinder(found, context, checklist.scopes, repairs)

    drift.check_projects(found, context, scopes)
    unusable = check_files(found, checklist, plan, repairs) | secrets.check_keys(found, context, checklist, repairs)
    secrets.check_exposure(found, context, checklist, repairs)
    secrets.check_secrets(found, context, request, checklist)
    blocked = hiding.check_blocked_entries(found, context, checklist, repairs)
    unusable |= {entry for entry, scope in blocked if scope == entry.project}
    connected = check_connections(
        found, context, checklist, programs, answers, unusable=unusable, offline=request.offline
    )
    other_servers = check_other_servers(found, context, request, checklist)
    hiding.check_hidden_entries(found, checklist)
    hiding.check_hidden_rules(found, context, request, checklist, repairs)
    check_hooks(found, context, request, checklist, programs, repairs)
    check_entry_trust(found, context.host, checklist)
    if ask_editors and request.offline:
        found.skip("No editor was asked, because of --offline.", "")
    elif ask_editors:
        listings.ask_editors(found, context, checklist, programs.host, blocked)
    discovered = learn_names(context, connected)
    if discovered.patch:
        proposal, plan = _plan_repair(context, request, checklist, discovered)
        repairs.follow(plan)
    check_tool_names(found, context, checklist, connected, repairs)
    drift.check_memories(found, context, checklist, repairs)
    drift.check_drift(found, proposal, plan, repairs)
    drift.check_added(found, context, request, checklist)
    drift.check_manifests(found, context, checklist, repairs)
    drift.check_machine(found, context)
    check_conversations(found, context, request)

    if context.receipt.lost:
        found.note(LOST_RECEIPT)
    if not (checklist.entries or plan.changes or found.findings or found.working or other_servers):
        found.note("Nothing is set up here, so there was nothing to check. Run `ctxup setup`.")
    return found, discovered


def _plan_repair(
    context: Context, request: Request, checklist: Checklist, discovered: ChoiceChanges
) -> tuple[Proposal, Plan]:
    """The plan has placeholders for keys, so it must never be applied."""
    proposal = propose_repair(context, request, checklist, discovered, reveal_keys=False)
    return proposal, proposal.preview(context)
