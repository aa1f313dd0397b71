"""Checks and resolves `remove`."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.editors.base import ConfigFile
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Cleanup, Owner, always
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.intent.resolution import Resolution
from ctxup.parts.added_servers import entry_owner
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.disabling import disabled_owner
from ctxup.parts.proposal import Proposal
from ctxup.parts.registry import release_scope
from ctxup.secrets.write_guard import WriteGuard
from ctxup.servers.builder import entry_slot
from ctxup.servers.copies import name_of_copies, versions_of
from ctxup.servers.definition import check_name, valid_name
from ctxup.servers.inventory import FoundEntry, take_inventory
from ctxup.state.choices import in_registry_order, scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


@frozen
class CheckedRemoval:
    request: Request
    name: str
    scopes: list[Path | None]
    entries: list[FoundEntry]
    renamed_copies: "CheckedRemoval | None" = None

    @property
    def has_valid_name(self) -> bool:
        """Somebody else may have given an entry a name that ctxup would not. Such a name never goes into a path."""
        return valid_name(self.name) == self.name


def check_remove(context: Context, request: Request, name: str) -> CheckedRemoval:
    scopes = scopes_with_entries(context, request)
    inventory = take_inventory(context, scopes, request.editors)
    other = name_of_copies(context, name, inventory.entries)
    copies = CheckedRemoval(request, other, scopes, inventory.named(other)) if other else None
    checked = CheckedRemoval(request, name, scopes, inventory.named(name), copies)
    if checked.has_valid_name or not (checked.entries or copies):
        check_name(name)
    for entry in checked.entries:
        _check_can_put_back(context, entry)
    return checked


def _check_can_put_back(context: Context, entry: FoundEntry) -> None:
    """Raises if the entry that `add` or `copy` replaced has a secret which may not return to its file."""
    path = entry.config.path
    owned = context.owned_slots_in(path).get(entry.config.dialect.slot(entry.name).name)
    guard = WriteGuard(context.host, path, entry.scope == "project", frozenset)
    if owned and owned.displaced and set(guard.new_to_git(owned.displaced)) - set(guard.new_to_git(entry.fields)):
        raise CtxupError(
            f"{path} can reach git, and ctxup has the only copy of a secret in the earlier {entry.name} entry.",
            "Have git ignore that file, and run this again. To go on without the secret, delete the entry by hand.",
            code="secret_in_git",
        )


def resolve_remove(context: Context, checked: CheckedRemoval) -> Resolution:
    proposal = Proposal(checked.request.command)
    for each in filter(None, (checked, checked.renamed_copies)):
        _remove(context, proposal, each)
    return Resolution(proposal)


def _remove(context: Context, proposal: Proposal, checked: CheckedRemoval) -> None:
    request, name, scopes = checked.request, checked.name, checked.scopes

    def remove_whoever_wrote_it(owner: Owner, config: ConfigFile) -> None:
        entry = entry_slot(context.host, config, name)._replace(recognises=always)
        proposal.goal.cleanups.append(Cleanup(owner, entry, name))

    targets = {scope: _editors_to_remove_from(context, checked, scope) for scope in scopes}
    for entry in (each for each in checked.entries if each.scope == "local" or not checked.has_valid_name):
        # `config_files`, below, does not lead to these.
        remove_whoever_wrote_it(entry_owner(entry), entry.config)
        proposal.goal.covers.update(entry.taken_out_by)
    if not checked.has_valid_name:
        return

    emptied = {scope for scope in scopes if release_scope(context, proposal, name, scope, request.editors)}
    for scope, editors in targets.items():
        for editor in editors:
            for config in config_files(context, EDITORS[editor], name, scope):
                remove_whoever_wrote_it(Owner(name, scope_key(scope), editor, ENTRY_PART), config)
    for entry in (each for each in checked.entries if each.scope != "local"):
        if entry.editor.id not in targets[entry.project] and not _shares_file(entry, checked.entries, targets):
            # An entry that stays also stays disabled.
            proposal.goal.covers.discard(disabled_owner(name, entry.project, entry.editor.id))
    if emptied.issuperset(context.choices.scopes(name)) and context.choices.settings(name):
        proposal.choices.forget_settings(name)


def _shares_file(entry: FoundEntry, entries: list[FoundEntry], targets: Mapping[Path | None, Collection[str]]) -> bool:
    return any(each.config.path == entry.config.path and each.editor.id in targets[entry.project] for each in entries)


def _editors_to_remove_from(context: Context, checked: CheckedRemoval, scope: Path | None) -> Collection[str]:
    """A server that ctxup added goes from every editor that has that same server, but not where one only has its name.

    If it replaced an entry, this run only takes that back, since the name stays in use.
    """
    ours = context.choices.scope(checked.name, scope).editors
    if checked.request.editors or not ours:
        return checked.request.editors or EDITORS
    entries = [each for each in checked.entries if each.project == scope and each.scope != "local"]
    slots = (context.owned_slots_in(each.config.path).get(each.config.dialect.slot(each.name).name) for each in entries)
    if any(owned and owned.displaced is not None for owned in slots):
        return ours
    alike = (
        version for version in versions_of(context.host, entries) if any(each.editor.id in ours for each in version)
    )
    return in_registry_order((*ours, *(entry.editor.id for version in alike for entry in version)))
