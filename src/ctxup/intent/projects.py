"""Which projects a command is about."""

import os
from pathlib import Path

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.project_root import can_be_project, find_root
from ctxup.intent.request import Request
from ctxup.servers.inventory import known_projects
from ctxup.state.context import Context

MANIFEST_NAME = "ctxup.toml"

# What is in these folders is somebody else's code.
_NOT_SCANNED = frozenset({"node_modules", "site-packages", "__pycache__"})


def current_project(context: Context, request: Request) -> Path | None:
    host = context.host
    if request.project_path is None:
        here = Path(os.path.realpath(host.cwd))
        if root := find_root(here, host.home):
            return Path(root)
        known = set(context.projects)
        if set_up := next((folder for folder in (here, *here.parents) if folder in known), None):
            return set_up
        if request.scope != "project":
            return None
        folder = here
    else:
        folder = _folder(host, request.project_path, "--project-path")
    if not can_be_project(folder, host.home):
        raise CtxupError(
            f"{folder} is your home folder or above it, which is never a project.",
            "Change to a project's folder, or name one with --project-path.",
            code="no_project",
        )
    return folder


def projects_of(context: Context, request: Request) -> list[Path]:
    """The projects in the request's scope. Recorded ones may no longer exist."""
    if request.scan:
        found = repositories_below(context.host, _folder(context.host, request.scan, "--scan"))
        if not found:
            raise CtxupError(f"There is no git repository below {request.scan}.", "Check --scan.", code="no_project")
        return found
    if request.all_projects:
        return reachable(context, context.projects)
    project = None if request.scope == "global" else current_project(context, request)
    return [project] if project else []


def reachable(context: Context, projects: list[Path]) -> list[Path]:
    """Leaves out the projects that cannot be opened, and notes each in the context, for the command's report."""
    for project in projects:
        try:
            os.scandir(project).close()
            os.stat(os.path.join(project, os.curdir))
        except (FileNotFoundError, NotADirectoryError):
            pass  # Each command has its own words for a project that is gone.
        except OSError as error:
            cause = f"{project} cannot be opened, so it was left out: {error.strerror}."
            fix = "Check the permissions of that folder and those above it, then run this again."
            context.unreachable[project] = CtxupError(cause, fix, code="unreadable")
    return [project for project in projects if project not in context.unreachable]


def scopes_of(context: Context, request: Request) -> list[Path | None]:
    """The projects, preceded by None for user level if that is in scope."""
    return [*([] if request.scope == "project" else [None]), *projects_of(context, request)]


def scopes_with_entries(context: Context, request: Request) -> list[Path | None]:
    """As `scopes_of`, for a command about existing entries: there `--all-projects` covers every known project."""
    scopes = scopes_of(context, request)
    if not request.all_projects:
        return scopes
    here = find_root(Path(os.path.realpath(context.host.cwd)), context.host.home)
    return list(dict.fromkeys((*scopes, *reachable(context, known_projects(context)), *([Path(here)] if here else []))))


def repositories_below(host: Host, top: Path) -> list[Path]:
    found = []
    for folder, children, files in os.walk(top):
        if (".git" in children or ".git" in files) and can_be_project(folder, host.home):
            found.append(Path(folder))
        children[:] = [name for name in children if not name.startswith(".") and name not in _NOT_SCANNED]
    return sorted(found)


def gone_note(project: Path) -> str:
    return f"{project} was moved or deleted. `ctxup forget` drops it, and says how to set it up where it is now."


def _folder(host: Host, typed: Path, flag: str) -> Path:
    folder = Path(os.path.realpath(host.path(typed)))
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", f"Check {flag}.")
    return folder
