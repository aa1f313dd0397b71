"""The entries that ctxup did not write. Doctor never runs them, but it can tell that a program is missing."""

import os
from dataclasses import replace
from pathlib import Path

from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line, plural
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Diagnosis
from ctxup.doctor.variables import expand
from ctxup.intent.request import Request
from ctxup.servers.inventory import once_per_file, take_inventory
from ctxup.servers.model import Stdio, placeholders_in
from ctxup.servers.wrappers import behind_launch
from ctxup.state.context import Context
from ctxup.state.editor_files import obstacle_to


def check_other_servers(found: Diagnosis, context: Context, request: Request, checklist: Checklist) -> int:
    """Returns how many such servers there are."""
    if request.provider:
        return 0
    inventory = take_inventory(context, checklist.scopes, request.editors, with_taken_out=False)
    checked = {(each.config.path, each.name) for each in checklist.entries}
    others = [each for each in once_per_file(inventory.entries) if (each.config.path, each.name) not in checked]
    for other in others:
        entry = CheckedEntry(**vars(other), owned=None, marked=False)
        problem = _missing_program(context.host, entry) if entry.server.enabled else None
        if problem and not obstacle_to(
            context, entry.editor, entry.name, entry.config.path, entry.fields, entry.project
        ):
            fix = "Install it, or correct the entry. `ctxup disable NAME` switches a server off."
            found.find("missing_command", problem, fix, entry.name, entry.where)
    if count := len({each.name for each in others}):
        found.note(f"Not started, since ctxup did not add them: {plural(count, 'other server')}.")
    return count


def _missing_program(host: Host, entry: CheckedEntry) -> str | None:
    """Says what is missing. A program that depends on something that only the editor knows is taken to be there."""
    for server in (entry.server, behind_launch(entry.server)):
        if not isinstance(server, Stdio):
            continue
        path = {name: value for name, value in server.env.items() if name.upper() == "PATH"}
        expanded = expand(host, entry, Stdio(server.command, (), path, server.cwd))
        filled = expanded.server
        if expanded.unset or expanded.needs_editor or not isinstance(filled, Stdio):
            continue
        if placeholders_in(filled.command, filled.cwd) or entry.config.command_prefix:
            continue
        folders = os.pathsep.join((*map(str, filled.env.values()), host.env.get("PATH", "")))
        if problem := _problem_with(replace(host, env={"PATH": folders}), filled, entry.project):
            # A command line that was pasted into `command` may hold a secret, so only its first word is shown.
            first, *rest = filled.command.split() or [""]
            return f"{one_line(first)}{' ...' if rest else ''} {problem}."
    return None


def _problem_with(host: Host, server: Stdio, project: Path | None) -> str | None:
    # Some editors split a command at its spaces, and some expand `~`.
    readings = dict.fromkeys((server.command, *server.command.split()[:1]))
    problem = None
    for command in readings:
        if "/" not in command and "\\" not in command:
            if host.which(command):
                return None
            problem = "is not on PATH"
            continue
        path = host.path(command) if command.startswith("~") else Path(server.cwd, command)
        if not (project or path.is_absolute()):
            return None  # It is relative to whichever project is open.
        path = (project or host.home) / path
        if host.which(str(path)):
            return None
        problem = problem or ("cannot be run" if os.path.exists(path) else "does not exist")
    return problem
