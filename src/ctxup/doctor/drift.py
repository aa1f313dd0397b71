"""What is missing or outdated, compared with what a refresh or a `sync` would write."""

from pathlib import Path

from ctxup.base.launcher import shell_line
from ctxup.doctor.checklist import Checklist
from ctxup.doctor.findings import Code, Diagnosis, Where, where_of
from ctxup.doctor.repair import Repairs
from ctxup.engine.changes import Plan
from ctxup.intent.drift import compare_with_manifest, older_release_note
from ctxup.intent.projects import MANIFEST_NAME
from ctxup.intent.request import Request
from ctxup.parts.base import PROJECT_FILES
from ctxup.parts.disabling import DISABLED
from ctxup.parts.proposal import Proposal
from ctxup.parts.registry import PARTS
from ctxup.providers.registry import PROVIDERS
from ctxup.servers.inventory import is_taken_out
from ctxup.state.context import Context

_SUBJECTS = {**{part.name: part.subject for part in PARTS.values()}, PROJECT_FILES: "A file is"}
_STATES: dict[Code, str] = {
    "missing": "missing",
    "outdated": "not what this ctxup would write",
    "edited": "not as ctxup wrote it any more",
}


def check_drift(found: Diagnosis, proposal: Proposal, plan: Plan, repairs: Repairs) -> None:
    """Runs after the checks that can say more exactly what is wrong with a file."""
    for error, owner in proposal.messages.problems:
        found.find("cannot_update", error.cause, error.fix, owner.server if owner else "", where_of(owner))
    moving = plan.moving
    for change in plan.changes:
        for owner, action, state in change.outcomes:
            where = where_of(owner, change.path)
            if problem := change.problem:
                code: Code = "unreadable_file" if state == "unreadable" else "cannot_update"
                found.find(code, problem.cause, problem.fix, owner.server, where)
            elif owner in moving:
                if action == "removed" and not repairs.is_explained(change.before.path, owner):
                    message = f"{_SUBJECTS[owner.part]} in a file that ctxup no longer uses for this editor."
                    found.find("outdated", message, "", owner.server, where, repairable=True)
            elif change.touches_file and action not in ("unchanged", "kept"):
                is_lost = state == "missing" and not plan.is_addition(change, owner)
                code = "missing" if is_lost else "edited" if state == "edited" else "outdated"
                if not repairs.is_explained(change.before.path, owner):
                    message = f"{_SUBJECTS[owner.part]} {_STATES[code]}."
                    found.find(code, message, "", owner.server, where, repairable=True)


def check_added(found: Diagnosis, context: Context, request: Request, checklist: Checklist) -> None:
    """Reports a missing server from `add`. The receipt has no definition of it, so only the user can bring it back."""
    present = {(each.name, each.where.editor, each.project) for each in checklist.entries}
    present |= {(each.name, each.where.editor, each.where.project) for each in checklist.unreadable}
    for path, owned in context.owned_slots():
        for owner in sorted(owned.owners & context.added_owners):
            name, where = owner.server, where_of(owner, path)
            is_asked_about = name in checklist.names and where.project in checklist.scopes
            if not is_asked_about or owner.editor not in (request.editors or (owner.editor,)):
                continue
            synced = context.choices.scope(name, where.project).is_shared
            if is_taken_out(context, path, name):
                if owner.part == DISABLED:
                    found.skip(f"It is disabled. `ctxup enable {name}` puts it back.", name, where)
            elif not synced and owner.part != DISABLED and (name, owner.editor, where.project) not in present:
                fix = f"Run `ctxup add {name}` again, or `ctxup remove {name}` if you no longer want it."
                found.find("missing", "The entry is missing.", fix, name, where)


def check_projects(found: Diagnosis, context: Context, scopes: list[Path | None]) -> None:
    for project, error in context.unreachable.items():
        found.find("unreadable_file", error.cause, error.fix, "", Where(project=project))
    for scope in scopes:
        if scope and not scope.is_dir():
            fix = "Run `ctxup forget`, which drops it and says how to set it up where it is now."
            found.find("project_gone", "A project was moved or deleted.", fix, "", Where(project=scope))


def check_memories(found: Diagnosis, context: Context, checklist: Checklist, repairs: Repairs) -> None:
    """Lets each provider in use check its own files in the projects. Its server may connect in spite of them."""
    for provider, project in checklist.providers_in_projects():
        problems, notes = provider.local_data.check_project(project)
        for path, error in problems:
            found.find("bad_memory", error.cause, error.fix, provider.server, Where("", project, path))
        for path in provider.local_data.generated_files_in_git(context.host, project):
            where = Where("", project, path)
            message = (
                f"git tracks the generated {path.name}, so any two pull requests with a note conflict. "
                f"Delete it and commit that, or to keep it, add `!{path.name}` to the .gitignore beside it."
            )
            fix = f"Run `{shell_line(context.host, ('git', '-C', str(path.parent), 'rm', '-f', path.name))}`."
            repairable = repairs.can_repair(provider.server, PROJECT_FILES, where)
            found.find("tracked_index", message, fix, provider.server, where, repairable=repairable)
        found.note(*notes)


def check_machine(found: Diagnosis, context: Context) -> None:
    for provider in PROVIDERS.values():
        found.note(*provider.local_data.check_machine(context.host, context.choices.settings(provider.server)))


def check_manifests(found: Diagnosis, context: Context, checklist: Checklist, repairs: Repairs) -> None:
    for project in (each for each in checklist.scopes if each and (each / MANIFEST_NAME).exists()):
        proposal, plan = compare_with_manifest(context, project)
        for error, _ in proposal.messages.problems:
            code: Code = "manifest_unsynced" if error.code == "foreign_entry" else "bad_manifest"
            found.find(code, error.cause, error.fix, "", Where("", project, project / MANIFEST_NAME))
        if proposal.not_compared:
            found.note(older_release_note(project))
        for change in plan.changes:
            if (change.touches_file or change.problem) and str(change.before.path) not in repairs.files:
                message = f"The project's files are not what its {MANIFEST_NAME} asks for."
                fix = "Run `ctxup sync` there; add --dry-run to see the difference first."
                found.find("manifest_unsynced", message, fix, "", Where("", project, change.path))
