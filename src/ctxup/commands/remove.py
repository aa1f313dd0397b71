"""`remove`: takes a server out of the editors, and says what is left of it."""

import shlex
from pathlib import Path

from ctxup.base.terminal_text import one_line
from ctxup.commands.execute import Report, execute
from ctxup.editors.registry import EDITORS
from ctxup.intent.projects import current_project
from ctxup.intent.request import Request
from ctxup.intent.servers.remove import check_remove, resolve_remove
from ctxup.parts.disabling import DISABLED
from ctxup.parts.proposal import Proposal
from ctxup.servers.inventory import once_per_file, take_inventory
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


def remove(context: Context, request: Request, name: str) -> Report:
    checked = check_remove(context, request, name)
    is_in_manifest = any(context.choices.scope(name, scope).manifest_editors for scope in checked.scopes)

    def build(context: Context) -> Proposal:
        return resolve_remove(context, checked).claim_all(context)

    report = execute(context, build, dry_run=request.dry_run)
    report.verb = "remove"
    report.notes += _notes_after_removal(context, request, name, checked.scopes, report)
    if is_in_manifest:
        report.notes.append(f"ctxup.toml still lists {name}. Take it out there, or `ctxup sync` brings it back.")
    return report


def _notes_after_removal(
    context: Context, request: Request, name: str, scopes: list[Path | None], report: Report
) -> list[str]:
    notes = []
    outcomes = (outcome for change in report.plan.changes for outcome in change.outcomes)
    actions = {outcome.action for outcome in outcomes if outcome.owner.part != DISABLED}
    sharing = _editors_sharing_file(context, request, name, scopes)
    if sharing:
        names = ", ".join(EDITORS[each].name for each in sharing)
        notes.append(f"The entry stays for {names}, in the same file. Add {','.join(sharing)} to --editors.")
    elif not actions:
        notes.append(f"No editor has a server called {name} in this scope.")
    elif not request.editors and not {"restored", "kept"} & actions:
        notes += _other_servers_of_that_name(context, name, scopes, report)
    notes += _where_else(context, request, name, scopes)
    if not request.dry_run and context.store.describe(name) and not Context.load(context.host).choices.scopes(name):
        notes.append(f"The key for {name} is still stored. `ctxup uninstall --purge` removes it.")
    if "restored" in actions or ("kept" in actions and not sharing):
        notes.append(f"The {name} entry from before `ctxup add` is back. Run this again to remove that too.")
    return notes


def _other_servers_of_that_name(context: Context, name: str, scopes: list[Path | None], report: Report) -> list[str]:
    changed = {change.path for change in report.plan.changes}
    left = [each for each in take_inventory(context, scopes).named(name) if each.config.path not in changed]
    editors = ", ".join(dict.fromkeys(each.editor.name for each in once_per_file(left)))
    return [f"A different server called {name} stays in {editors}. Run this again to remove it."] if left else []


def _where_else(context: Context, request: Request, name: str, scopes: list[Path | None]) -> list[str]:
    """Says why `list` may still show a server after `remove`."""
    notes, shown = [], shlex.quote(one_line(name, 70))
    others = [each for each in (None, current_project(context, request)) if each not in scopes]
    for scope in {each.project for each in take_inventory(context, others, request.editors).named(name)}:
        where, option = ("in this project", "project") if scope else ("at user level", "global")
        notes.append(f"There is one {where}: `ctxup remove {shown} --scope {option}` removes that.")
    return notes


def _editors_sharing_file(context: Context, request: Request, name: str, scopes: list[Path | None]) -> list[str]:
    """The editors that were not named, but have the entry in the same file as one that was."""
    named = request.editors or ()
    files = (
        config for scope in scopes for each in named for config in config_files(context, EDITORS[each], name, scope)
    )
    slots = (owned for file in files for owned in context.owned_slots_in(file.path).values())
    return sorted({owner.editor for owned in slots for owner in owned.owners if owner.server == name} - set(named))
