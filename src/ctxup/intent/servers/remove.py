"""Checks and resolves `remove`."""

from pathlib import Path

from ctxup.base.frozen import frozen
from ctxup.editors.base import ConfigFile
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Cleanup, Owner, always
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.intent.resolution import Resolution
from ctxup.parts.added_servers import entry_owner
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Proposal
from ctxup.parts.registry import release_scope
from ctxup.servers.builder import entry_slot
from ctxup.servers.definition import check_name, valid_name
from ctxup.servers.inventory import FoundEntry, take_inventory
from ctxup.state.choices import scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


@frozen
class CheckedRemoval:
    request: Request
    name: str
    scopes: list[Path | None]
    entries: list[FoundEntry]

    @property
    def has_valid_name(self) -> bool:
        """Somebody else may have given an entry a name that ctxup would not. Such a name never goes into a path."""
        return valid_name(self.name) == self.name


def check_remove(context: Context, request: Request, name: str) -> CheckedRemoval:
    scopes = scopes_with_entries(context, request)
    checked = CheckedRemoval(
        request, name, scopes, take_inventory(context, scopes, request.editors, set_aside=False).named(name)
    )
    if checked.has_valid_name or not checked.entries:
        check_name(name)
    return checked


def resolve_remove(context: Context, checked: CheckedRemoval) -> Resolution:
    request, name, scopes = checked.request, checked.name, checked.scopes
    proposal = Proposal(request.command)

    def remove_whoever_wrote_it(owner: Owner, config: ConfigFile) -> None:
        entry = entry_slot(context.host, config, name)._replace(recognises=always)
        proposal.goal.cleanups.append(Cleanup(owner, entry, name))

    # `config_files`, below, does not lead to these.
    for entry in (each for each in checked.entries if each.scope == "local" or not checked.has_valid_name):
        remove_whoever_wrote_it(entry_owner(entry), entry.config)
    if not checked.has_valid_name:
        return Resolution(proposal)

    emptied = {scope for scope in scopes if release_scope(context, proposal, name, scope, request.editors)}
    for scope in scopes:
        # A server that ctxup added goes only from the editors that ctxup gave it to.
        for editor in request.editors or context.choices.scope(name, scope).editors or EDITORS:
            for config in config_files(context, EDITORS[editor], name, scope):
                remove_whoever_wrote_it(Owner(name, scope_key(scope), editor, ENTRY_PART), config)
    if emptied.issuperset(context.choices.scopes(name)) and context.choices.settings(name):
        proposal.choices.forget_settings(name)
    return Resolution(proposal)
