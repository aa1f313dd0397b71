"""What `--repair` writes: a refresh of everything that ctxup itself installed."""

import os
from pathlib import Path

from ctxup.doctor.checklist import Checklist
from ctxup.doctor.findings import Where
from ctxup.engine.changes import Plan
from ctxup.engine.goal import Artifact, Cleanup, Owner
from ctxup.engine.slots import FileSlot
from ctxup.intent.drift import propose_restore
from ctxup.intent.request import Request
from ctxup.intent.resolution import project_owner
from ctxup.parts.added_servers import move_added_servers
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Messages, Proposal
from ctxup.state.choices import ChoiceChanges
from ctxup.state.context import Context


def propose_repair(
    context: Context, request: Request, checklist: Checklist, discovered: ChoiceChanges, *, reveal_keys: bool
) -> Proposal:
    """Restores what is ours. The only choices that it saves are those `discovered` from the servers."""
    restoring = propose_restore(context.after(discovered), request, checklist.scopes, reveal_keys=reveal_keys)
    if not request.provider:
        move_added_servers(context, restoring, checklist.scopes, request.editors)
    not_ours = {
        (each.config.path, each.config.dialect.slot(each.name).name) for each in checklist.entries if not each.ours
    }
    # Entries have checks of their own, and the advice that goes with a first setup is not repeated.
    problems = [each for each in restoring.messages.problems if not (each.owner and each.owner.part == ENTRY_PART)]

    proposal = Proposal(request.command, Messages(problems))
    proposal.goal.claims = [
        claim for claim in restoring.goal.claims if (claim.artifact.path, claim.artifact.slot.name) not in not_ours
    ]
    proposal.goal.covers = restoring.goal.covers
    proposal.goal.cleanups = restoring.goal.cleanups
    # Once the deletion is committed, the file is generated again, and ignored.
    proposal.goal.cleanups += (
        Cleanup(project_owner(provider.server, project), Artifact(path, FileSlot(), recognises=bool), "")
        for provider, project in checklist.providers_in_projects()
        for path in provider.local_data.generated_files_in_git(context.host, project)
    )
    proposal.goal.choices.update(discovered.patch)
    return proposal


class Repairs:
    """Which files a repair would change, and for what."""

    def __init__(self, plan: Plan) -> None:
        self._explained: set[tuple[str, str, str]] = set()
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        self._changed = {
            (str(change.before.path), owner.server, owner.part)
            for change in plan.changes
            for owner, action, _ in change.outcomes
            if change.touches_file and action not in ("unchanged", "kept", "failed")
        }
        self.files = {path for path, _, _ in self._changed}

    def can_repair(self, server: str, part: str, where: Where) -> bool:
        """Whether a repair rewrites that part. If so, the caller's finding stands in for a bare "outdated"."""
        change = (os.path.realpath(where.path or ""), server, part)
        self._explained.add(change)
        return change in self._changed

    def is_explained(self, real: Path, owner: Owner) -> bool:
        return (str(real), owner.server, owner.part) in self._explained
