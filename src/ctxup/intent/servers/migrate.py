"""Checks and resolves `migrate-remote`."""

from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import UsageError
from ctxup.base.frozen import frozen
from ctxup.base.settings import AUTH, TRANSPORT, Layers, Settings
from ctxup.editors.base import ConfigFile, Editor
from ctxup.intent.precedence import Chosen, chosen_settings
from ctxup.intent.projects import scopes_of
from ctxup.intent.request import Request
from ctxup.intent.resolution import EntryToMigrate, Resolution
from ctxup.parts.base import ENTRY_PART, Installation
from ctxup.parts.proposal import Messages, Proposal
from ctxup.providers.base import Provider
from ctxup.providers.capabilities import Migration
from ctxup.providers.loaded import DEFAULT
from ctxup.providers.registry import PROVIDERS
from ctxup.secrets.api_key import Key
from ctxup.secrets.recognition import fingerprint, is_reference
from ctxup.servers.inventory import once_per_file, take_inventory
from ctxup.servers.model import Stdio
from ctxup.servers.wrappers import starts_other_program
from ctxup.state.context import Context


class OldEntry(NamedTuple):
    """An entry that starts the vendor's own stdio server."""

    editor: Editor
    config: ConfigFile
    project: Path | None
    server: Stdio | None
    """None if the file cannot be read."""

    def variable(self, name: str) -> str:
        """The value of one of its variables, or "" if that is missing or only a reference."""
        value = self.server.env.get(name) if self.server else None
        return value if isinstance(value, str) and not is_reference(value) else ""


@frozen
class CheckedMigration:
    request: Request
    provider: Provider
    migration: Migration
    chosen: Chosen
    old: list[OldEntry]


def check_migration(context: Context, request: Request) -> CheckedMigration:
    provider = PROVIDERS[request.provider] if request.provider else DEFAULT
    migration = provider.vendor_program.migration
    if migration is None:
        raise UsageError(f"migrate-remote is only for {DEFAULT.title}'s entries.", "Leave out --provider.")
    chosen = chosen_settings(context, provider, request.settings.changed(TRANSPORT, "remote"))
    return CheckedMigration(request, provider, migration, chosen, _old_entries(context, request, provider.server))


def resolve_migration(
    context: Context, checked: CheckedMigration, key: Key | None, addresses: Settings, messages: Messages
) -> Resolution:
    """`addresses` are those that `key` belongs to."""
    provider, migration, chosen, old = checked.provider, checked.migration, checked.chosen, checked.old
    proposal = Proposal(checked.request.command, messages)
    resolution = Resolution(proposal)
    saved = context.choices.settings(provider.server)
    # An entry's own settings become its headers, so the saved ones are not laid over them.
    layers = Layers(chosen=chosen.settings, key_addresses=addresses, saved=saved.only(AUTH))
    for entry in old:
        installation = Installation(provider, entry.project, layers, "migrate", chosen.settings, key=key, replace=True)
        resolution.migrations.append(EntryToMigrate(installation, entry.editor, entry.config))
        proposal.choices.save_parts(provider.server, entry.project, entry.editor.id, {ENTRY_PART: True})
        own_key, path = entry.variable(provider.key_style.variable), context.host.pretty(entry.config.path)
        if own_key and key and fingerprint(own_key) != key.fingerprint:
            proposal.note(f"{path} held another key than the stored one, which takes its place.")
        if lost := sorted(set(entry.server.env if entry.server else ()) - migration.carried_variables):
            proposal.note(f"{path}: a remote entry has no place for {', '.join(lost)}.")
    # What all the entries agree on is saved, so that the rules and a later setup match them.
    agreed = migration.agreed_settings([entry.server for entry in old if entry.server])
    proposal.choices.save_settings(provider.server, chosen.to_save.over(saved, agreed))
    return resolution


def _old_entries(context: Context, request: Request, name: str) -> list[OldEntry]:
    scopes = scopes_of(context, request)
    inventory = take_inventory(context, scopes, name=name, local="all" if None in scopes else "in scope")
    found = sorted(once_per_file(inventory.entries), key=lambda each: (each.scope == "local", each.project or Path()))
    old = [
        OldEntry(each.editor, each.config, each.file_scope, each.server)
        for each in found
        if isinstance(each.server, Stdio) and starts_other_program(context.host, each.server)
    ]
    old += [OldEntry(each.editor, each.config, each.project, None) for each in inventory.unreadable]
    return [each for each in old if not request.editors or each.editor.id in request.editors]
