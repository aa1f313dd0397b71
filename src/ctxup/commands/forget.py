"""`forget`: drops projects that no longer exist from ctxup's records."""

from collections.abc import Iterator
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.commands.execute import Report, execute
from ctxup.intent.projects import reachable
from ctxup.intent.request import Request
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Proposal
from ctxup.parts.registry import release_scope
from ctxup.providers.registry import PROVIDERS
from ctxup.state.context import Context


def forget(context: Context, request: Request, named: list[Path]) -> Report:
    set_aside = {owner for _, each in context.receipt.set_aside for owner in each.owned.owners}
    recorded = sorted({*context.projects, *(Path(owner.project) for owner in set_aside if owner.project)})
    gone = [
        project for project in reachable(context, named or recorded) if project in recorded and not project.is_dir()
    ]
    for project in named:
        if project not in gone and project not in context.unreachable:
            fix = (
                "Use `ctxup uninstall --scope project` in it."
                if project.is_dir()
                else "See `ctxup status --all-projects`."
            )
            raise CtxupError(f"{project} is not a recorded project that has disappeared.", fix, code="not_gone")

    def build(context: Context) -> Proposal:
        proposal = Proposal(request.command)
        proposal.goal.forgets = True
        for project in gone:
            proposal.note(f"{'Would forget' if request.dry_run else 'Forgot'} {project}.")
            proposal.note(*_how_to_set_up_again(context, project))
            if any(
                owned.displaced is not None and path.is_relative_to(project) for path, owned in context.owned_slots()
            ):
                proposal.note("ctxup had replaced something there, which no uninstall can now put back.")
            for server in {*context.choices.servers, *(owner.server for owner in context.receipt.owners | set_aside)}:
                release_scope(context, proposal, server, project)
        for project in reachable(context, named or list(context.choices.projects_with_consent)):
            if project in context.choices.projects_with_consent and (named or not project.exists()):
                proposal.choices.forget_accepted(project)
        for project in reachable(context, named or context.choices.touched_projects):
            if project in context.choices.touched_projects and not project.exists():
                proposal.choices.forget_touched(project)
        if not (gone or context.unreachable):
            proposal.note("Every recorded project still exists.")
        return proposal

    report = execute(context, build, dry_run=request.dry_run)
    # Files that no longer exist are not worth a line each.
    report.plan.changes = [change for change in report.plan.changes if change.problem]
    return report


def _how_to_set_up_again(context: Context, project: Path) -> Iterator[str]:
    for provider in PROVIDERS.values():
        saved = context.choices.scope(provider.server, project)
        scope = "project" if any(saved.part(editor, ENTRY_PART) for editor in saved.editors) else "all"
        command = f"setup --provider {provider.id} --scope {scope} --editors {','.join(saved.editors)}"
        if saved.editors:
            yield f"If it was moved, run there: ctxup {'sync' if saved.is_shared else command}"
