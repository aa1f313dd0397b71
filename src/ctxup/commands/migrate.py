"""`migrate-remote`: turns entries that start a vendor's own stdio server into remote ones."""

from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.settings import API_URL, AUTH, TRANSPORT, Layers
from ctxup.commands.execute import Report, execute, execute_with_keys
from ctxup.commands.sign_in import SignIn, find_key, with_new_key
from ctxup.editors.base import ConfigFile, Editor
from ctxup.intent.precedence import Chosen, chosen_settings
from ctxup.intent.projects import scopes_of
from ctxup.intent.request import Request
from ctxup.parts.base import ENTRY_PART, Installation
from ctxup.parts.entry import claim_entry
from ctxup.parts.proposal import Messages, Proposal
from ctxup.providers.base import Provider
from ctxup.providers.capabilities import Migration
from ctxup.providers.registry import DEFAULT, PROVIDERS
from ctxup.secrets.origins import same_origin
from ctxup.secrets.recognition import fingerprint, is_reference
from ctxup.servers.inventory import once_per_file, take_inventory
from ctxup.servers.model import Stdio
from ctxup.servers.wrappers import starts_other_program
from ctxup.state.context import Context


class _OldEntry(NamedTuple):
    editor: Editor
    config: ConfigFile
    project: Path | None
    server: Stdio | None
    """None if the file cannot be read."""

    def variable(self, name: str) -> str:
        value = self.server.env.get(name) if self.server else None
        return value if isinstance(value, str) and not is_reference(value) else ""


def migrate_remote(context: Context, request: Request) -> Report:
    provider = PROVIDERS[request.provider] if request.provider else DEFAULT
    migration = provider.vendor_program.migration
    if migration is None:
        raise UsageError(f"migrate-remote is only for {DEFAULT.title}'s entries.", "Leave out --provider.")
    chosen = chosen_settings(context, provider, request.settings.changed(TRANSPORT, "remote"))
    old = _old_entries(context, request, provider.server)
    if not old:
        note = f"No stdio entry named {provider.server} was found. `ctxup setup` creates remote ones."
        return execute(context, lambda _: Proposal(request.command, Messages(notes=[note])), dry_run=True)

    notes = [migration.note]
    signed_in = find_key(context, provider, chosen.settings, None)
    _refuse_other_api(old, migration, signed_in)
    if signed_in.key and not request.offline:
        signed_in = _unless_rejected(context, old, signed_in, notes)
    if signed_in.key is None:
        signed_in = _key_from_entries(context, request, old, signed_in, notes)
    if signed_in.account:
        notes.insert(0, f"Signed in to {provider.title} as {signed_in.account}.")

    def build(context: Context) -> Proposal:
        proposal = Proposal(request.command, Messages(notes=notes))
        _claim(context, proposal, provider, migration, old, chosen, signed_in)
        return proposal

    return execute_with_keys(context, build, dry_run=request.dry_run, side_effects=signed_in.side_effects(context))


def _old_entries(context: Context, request: Request, name: str) -> list[_OldEntry]:
    scopes = scopes_of(context, request)
    inventory = take_inventory(context, scopes, name=name, local="all" if None in scopes else "in scope")
    found = sorted(once_per_file(inventory.entries), key=lambda each: (each.scope == "local", each.project or Path()))
    old = [
        _OldEntry(each.editor, each.config, each.file_scope, each.server)
        for each in found
        if isinstance(each.server, Stdio) and starts_other_program(context.host, each.server)
    ]
    old += [_OldEntry(each.editor, each.config, each.project, None) for each in inventory.unreadable]
    return [each for each in old if not request.editors or each.editor.id in request.editors]


def _refuse_other_api(old: list[_OldEntry], migration: Migration, signed_in: SignIn) -> None:
    known = str(signed_in.addresses[API_URL])
    for entry in old:
        if (api_url := entry.variable(migration.api_url_variable)) and not same_origin(api_url, known):
            raise CtxupError(
                f"{entry.config.path} points at another {signed_in.provider.title} API than {known}.",
                "Name that server with --api-url, and its gateway with --url.",
                code="no_gateway",
            )


def _unless_rejected(context: Context, old: list[_OldEntry], at_hand: SignIn, notes: list[str]) -> SignIn:
    """Drops the key at hand if it is dead, so that it does not replace an entry's working one."""
    in_entries = {fingerprint(text) for each in old if (text := each.variable(at_hand.provider.key_style.variable))}
    entries_have_other_keys = bool(in_entries - {at_hand.key and at_hand.key.fingerprint})
    try:
        if at_hand.unsaved or entries_have_other_keys:
            at_hand.check(context)
    except CtxupError as error:
        if error.code != "unauthorized" or not entries_have_other_keys:
            raise
        notes.append(f"The key in {at_hand.source or 'the store'} does not work.")
        return SignIn(at_hand.provider, at_hand.addresses)
    return at_hand


def _key_from_entries(
    context: Context, request: Request, old: list[_OldEntry], without_key: SignIn, notes: list[str]
) -> SignIn:
    """Takes the first key in the old entries that works. The user's own files come before any project's."""
    provider = without_key.provider
    for entry in sorted(old, key=lambda each: each.project is not None):
        if not (text := entry.variable(provider.key_style.variable)):
            continue
        path = context.host.pretty(entry.config.path)
        try:
            signed_in = with_new_key(provider, without_key.addresses, text)
            if not request.offline:
                signed_in.check(context)
        except CtxupError as error:
            if error.code not in ("unauthorized", "bad_key"):
                raise
            notes.append(f"The key in {path} does not work.")
            continue
        notes.append(f"The key in {path} {'would move' if request.dry_run else 'moved'} into ctxup's store.")
        return signed_in
    return without_key


def _claim(
    context: Context,
    proposal: Proposal,
    provider: Provider,
    migration: Migration,
    old: list[_OldEntry],
    chosen: Chosen,
    signed_in: SignIn,
) -> None:
    saved, key = context.choices.settings(provider.server), signed_in.key
    # An entry's own settings become its headers, so the saved ones are not laid over them.
    layers = Layers(chosen=chosen.settings, key_addresses=signed_in.addresses, saved=saved.only(AUTH))
    for entry in old:
        installation = Installation(provider, entry.project, layers, "migrate", chosen.settings, key=key, replace=True)
        claim_entry(context, proposal, installation, entry.editor, entry.config, create=False)
        proposal.choices.save_parts(provider.server, entry.project, entry.editor.id, {ENTRY_PART: True})
        own_key, path = entry.variable(provider.key_style.variable), context.host.pretty(entry.config.path)
        if own_key and key and fingerprint(own_key) != key.fingerprint:
            proposal.note(f"{path} held another key than the stored one, which takes its place.")
        if lost := sorted(set(entry.server.env if entry.server else ()) - migration.carried_variables):
            proposal.note(f"{path}: a remote entry has no place for {', '.join(lost)}.")
    # What all the entries agree on is saved, so that the rules and a later setup match them.
    agreed = migration.agreed_settings([entry.server for entry in old if entry.server])
    proposal.choices.save_settings(provider.server, chosen.to_save.over(saved, agreed))
