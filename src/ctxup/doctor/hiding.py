"""Entries and rule files that an editor passes over, because of its settings or in favour of another."""

import os
from collections import defaultdict
from pathlib import Path

from ctxup.base.launcher import arguments_if_ours
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Diagnosis, Where, where_of
from ctxup.doctor.repair import Repairs
from ctxup.editors.base import Editor, mentions
from ctxup.editors.registry import EDITORS
from ctxup.engine.slots import BlockSlot
from ctxup.intent.request import Request
from ctxup.servers.model import Stdio
from ctxup.state.context import Context
from ctxup.state.editor_files import obstacle_to


def by_strength(checklist: Checklist) -> dict[tuple[str, str, Path | None], list[CheckedEntry]]:
    """For each server, editor and place, the entries that apply there. The editor takes the first."""
    own: dict[tuple[str, str, Path | None], list[CheckedEntry]] = defaultdict(list)
    for entry in sorted(checklist.entries, key=lambda entry: entry.scope != "local"):
        own[entry.name, entry.editor.id, entry.project].append(entry)
    for entry in checklist.user_level:
        for project in filter(None, checklist.scopes):
            own[entry.name, entry.editor.id, project].append(entry)
    return dict(own)


def check_blocked_entries(
    found: Diagnosis, context: Context, checklist: Checklist, repairs: Repairs
) -> set[tuple[CheckedEntry, Path | None]]:
    """Returns each entry that its editor will not load, with the place where that is so."""
    blocked: set[tuple[CheckedEntry, Path | None]] = set()
    # The user level comes first, so that what holds everywhere is said once.
    for (name, _, project), (entry, *_) in sorted(by_strength(checklist).items(), key=lambda item: bool(item[0][2])):
        editor = entry.editor
        obstacle = obstacle_to(context, editor, name, entry.config.path, entry.fields, project)
        if obstacle is None or entry.switched_off:
            continue
        blocked.add((entry, project))
        if project and (entry, None) in blocked:
            continue
        where = Where(editor.id, project, obstacle.file or entry.config.path)
        message = f"{editor.name} does not load it, because {obstacle.cause}."
        if obstacle.switched_off:
            found.skip(f"{message} {obstacle.fix}", name, where)
        else:
            repairable = obstacle.file is None and repairs.can_repair(name, "configs", entry.where)
            found.find("blocked_entry", message, obstacle.fix, name, where, repairable=repairable)
    return blocked


def check_hidden_entries(found: Diagnosis, checklist: Checklist) -> None:
    for winner, *others in by_strength(checklist).values():
        weaker = [each for each in others if (each.project, each.scope) != (winner.project, winner.scope)]
        differing = [each for each in weaker if _address(each) != _address(winner)]
        if winner.recorded and winner.scope == "local" and any(each.in_project_file for each in differing):
            # Ours stood in for the project's entry, which the team has since pointed elsewhere.
            message = "Your own entry for this project hides the project's, which names another server."
            fix = f"Remove it: {winner.editor.remove_private_entry_step.format(server=winner.name)}."
            found.find("hidden_entry", message, fix, winner.name, winner.where)
        if winner.recorded or not any(each.ours for each in differing):
            continue
        if winner.scope == "local":
            message = "Your own entry for this project hides ctxup's, and names another server."
            fix = f"Remove it: {winner.editor.remove_private_entry_step.format(server=winner.name)}."
        else:
            message = "The project's entry hides your user-level one, and names another server."
            fix = "Remove it from the project's file, or run `ctxup setup --scope project --replace` there."
        found.find("hidden_entry", message, fix, winner.name, winner.where)


def _address(entry: CheckedEntry) -> object:
    if entry.remote:
        return entry.remote.url.rstrip("/")
    server = entry.server
    if entry.is_incomplete or not isinstance(server, Stdio):
        return None
    arguments = arguments_if_ours(server.command, server.args)
    return (server.command, server.args) if arguments is None else arguments[:1]


def check_hidden_rules(
    found: Diagnosis, context: Context, request: Request, checklist: Checklist, repairs: Repairs
) -> None:
    for path, owned in context.owned_slots():
        real, marker = str(path), owned.slot.name
        for owner in sorted(owned.owners) if isinstance(owned.slot, BlockSlot) else ():
            where, editor = where_of(owner, Path(real)), EDITORS.get(owner.editor)
            asked = owner.server in checklist.names and where.project in checklist.scopes
            if not (asked and editor and editor.id in (request.editors or EDITORS) and os.path.exists(real)):
                continue
            winner = _winner_over(context, editor, where.project, real)
            if winner and not any(mentions(file, marker) for file in (winner, *winner.glob("*"))):
                name = winner.relative_to(where.project) if where.project else context.host.pretty(winner)
                message = f"The editor reads {name} in place of the file that has the rules."
                fix = f"Remove {name}, or put the rules there too with `ctxup update-rules --rules-file {name}`."
                moved = [
                    repairs.can_repair(owner.server, "rules", each) for each in (where, where._replace(path=winner))
                ]
                found.find("hidden_rules", message, fix, owner.server, where, repairable=any(moved))


def _winner_over(context: Context, editor: Editor, project: Path | None, real: str) -> Path | None:
    for shadow in editor.shadows(context.host, project):
        if not {real, os.path.dirname(real)}.isdisjoint(map(os.path.realpath, shadow.losers)):
            for winner in (each for each in shadow.winners if not shadow.is_ignored(each)):
                if os.path.realpath(winner) != real and (winner.is_file() or any(winner.glob("*"))):
                    return winner
    return None
