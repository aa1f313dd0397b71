"""Compares what is in the files with what is wanted, for the commands that only look."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.engine.changes import Plan
from ctxup.intent.check import CheckedRequest, check_inspection
from ctxup.intent.manifest import read_manifest
from ctxup.intent.request import Request
from ctxup.intent.resolution import project_owner
from ctxup.intent.resolve import Account, resolve
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Problem, Proposal
from ctxup.state.context import Context


class Comparison(NamedTuple):
    proposal: Proposal
    plan: Plan
    """What would bring the files up to date. It has placeholders for keys, so it must never be applied."""


def propose_restore(
    context: Context, request: Request, scopes: Sequence[Path | None], *, reveal_keys: bool
) -> Proposal:
    """The proposal that brings everything installed up to date, and brings back what has gone missing."""
    checked = check_inspection(context, request, scopes)
    keys = {provider: context.store.key(provider.server) for provider in checked.chosen}
    accounts = {provider: Account(key if reveal_keys else key.masked()) for provider, key in keys.items() if key}
    return resolve(context, checked, accounts).claim_all(context)


def compare_with_manifest(context: Context, project: Path) -> Comparison:
    """What `sync --check` finds in the project. It ignores the receipt, so every machine gets the same answer."""
    context, request = Context.blank(context.host), Request("sync", "project", dry_run=True, offline=True)
    try:
        manifest = read_manifest(project)
        checked = CheckedRequest(request, "check", manifests={project: manifest} if manifest else {})
        proposal = resolve(context, checked).claim_all(context)
    except CtxupError as error:
        proposal = Proposal(request.command)
        proposal.fail(error, project_owner("", project))
    plan = proposal.preview(context)
    proposal.messages.problems += foreign_entries(plan)
    return Comparison(proposal, plan)


def older_release_note(project: Path) -> str:
    return f"{project} was set up by an older ctxup. Run `ctxup sync` there to bring it up to date."


def foreign_entries(plan: Plan) -> list[Problem]:
    """The entries that a manifest wants, but that another installer has put into git."""
    fix = "Run `ctxup sync --replace` to put the manifest's entry in its place."
    return [
        Problem(
            CtxupError(f"{change.path} has another installer's {owner.server} entry.", fix, code="foreign_entry"), owner
        )
        for change in plan.changes
        for owner, action, found in change.outcomes
        if (owner.part, action, found) == (ENTRY_PART, "kept", "foreign")
    ]
