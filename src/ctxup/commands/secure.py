"""`secure`: moves plaintext secrets out of editors' files and into the key store, whoever wrote the entries."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ctxup.commands.execute import Report, execute
from ctxup.intent.request import Request
from ctxup.intent.servers.secure import AskSecret, Securing, check_secure, resolve_secure
from ctxup.servers.inventory import FoundEntry, take_full_inventory
from ctxup.servers.secured import NewSecret, references_in
from ctxup.servers.wrappers import real_server
from ctxup.state.context import Context


def secure(context: Context, request: Request, securing: Securing, ask: AskSecret) -> Report:
    # Resolving may ask for values, so it happens only once.
    resolution, new_secrets = resolve_secure(context, check_secure(context, request, securing), ask)
    proposal = resolution.claim_all(context)
    if not request.dry_run:
        proposal.note(*store_secrets(context, new_secrets))
    return execute(context, lambda _: proposal, dry_run=request.dry_run)


def store_secrets(context: Context, secrets: Mapping[str, NewSecret]) -> list[str]:
    """Returns the store's notes for the user."""
    notices = [context.secrets.save(name, secret.text, secret.binding) for name, secret in secrets.items()]
    return [notice for notice in notices if notice]


def entries_with_stored_secrets(context: Context, scopes: Sequence[Path | None]) -> list[FoundEntry]:
    """The entries that would stop working without ctxup's key store."""
    stored, entries = set(context.secrets.names()), take_full_inventory(context, *filter(None, scopes)).entries
    return [each for each in entries if not stored.isdisjoint(references_in(real_server(context.host, each.server)))]
