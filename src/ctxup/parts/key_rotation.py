"""Keeps the copies of a key in editors' files in step with the store, whatever a run's scope and editors."""

from dataclasses import replace

from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.parts.base import ENTRY_PART, Installation
from ctxup.parts.entry import claim_entry
from ctxup.parts.proposal import Proposal
from ctxup.providers.base import Provider
from ctxup.secrets.api_key import Key
from ctxup.secrets.recognition import fingerprint
from ctxup.servers.inventory import read_entry
from ctxup.servers.model import Remote, Server, Variable
from ctxup.servers.wrappers import MARK_HEADER, is_ours, remote_of
from ctxup.state.context import Context
from ctxup.state.editor_files import all_user_level_files


def claim_stale_copies(context: Context, proposal: Proposal, rekeying: Installation) -> None:
    """Rewrites every user-level entry that holds a replaced key, or that has waited for one since a logout."""
    server, key = rekeying.server, rekeying.key
    stored = context.store.describe(server)
    stale = {*context.retired_keys, *([stored.fingerprint] if stored else [])} - {key.fingerprint if key else ""}
    # After a logout the files are searched even if the records are gone.
    if key and not stale and not context.choices.has_scope(server, None):
        return
    claimed = {(claim.artifact.path, claim.artifact.slot.name) for claim in proposal.goal.claims}
    for editor, config in all_user_level_files(context, server):
        if (config.path, config.dialect.slot(server).name) in claimed:
            continue
        try:
            entry = read_entry(config, server)
        except CtxupError as error:
            if stale:
                proposal.fail(error, rekeying.owner(editor.id, ENTRY_PART))
            continue
        if entry is None:
            continue
        if key and _relies_on_key_for_other_server(context, entry, key):
            at_new_url = replace(rekeying, layers=rekeying.layers._replace(chosen=Settings(url=key.url)))
            claim_entry(context, proposal, at_new_url, editor, config, create=False)
            proposal.ask_user_to("The server is another one now: run `ctxup setup` in each project, to link it there.")
        elif not stale.isdisjoint(fingerprints_in(entry)) or _has_wrong_key(rekeying.provider, entry, key):
            # A key for another address cannot take the old one's place, so the old one is only removed.
            fits = key and (not isinstance(entry, Remote) or key.covers(entry.url))
            claim_entry(
                context, proposal, rekeying if fits else replace(rekeying, key=None), editor, config, create=False
            )


def fingerprints_in(server: Server) -> set[str]:
    """The fingerprint of the last word of each header or variable."""
    values = (server.headers if isinstance(server, Remote) else server.env).values()
    return {fingerprint(value.split()[-1]) for value in values if isinstance(value, str) and value.strip()}


def _relies_on_key_for_other_server(context: Context, entry: Server, key: Key) -> bool:
    remote = remote_of(entry)
    if not (remote and is_ours(context.host, entry)) or key.covers(remote.url):
        return False
    if isinstance(entry, Remote):
        return not any(isinstance(value, Variable) for value in entry.headers.values())
    return "--no-key" not in entry.args


def _has_wrong_key(provider: Provider, entry: Server, key: Key | None) -> bool:
    """Whether an entry that ctxup wrote to hold the key has another one, or none."""
    if not isinstance(entry, Remote) or MARK_HEADER not in entry.headers:
        return False
    name = next((name for name in (provider.key_style.header, "Authorization") if name in entry.headers), None)
    key_header = {name: entry.headers[name]} if name else {}
    if not all(isinstance(value, str) for value in key_header.values()):
        return False
    expected = {key.fingerprint} if key and key.covers(entry.url) else set()
    return fingerprints_in(Remote(entry.url, key_header)) != expected
