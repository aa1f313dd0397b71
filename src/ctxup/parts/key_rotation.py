"""Updates every user-level entry when its key is replaced or removed, whatever the run's --scope and --editors."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.editors.base import ConfigFile, Editor
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Owner
from ctxup.parts.added_servers import AddedServer, claim_added_server
from ctxup.parts.base import ENTRY_PART, Installation
from ctxup.parts.entry import claim_entry
from ctxup.parts.proposal import Proposal
from ctxup.secrets.api_key import Key
from ctxup.secrets.recognition import fingerprint
from ctxup.servers.inventory import read_entry
from ctxup.servers.model import Remote, Server, Variable
from ctxup.servers.wrappers import MARK_HEADER, is_ours, remote_of
from ctxup.state.context import Context
from ctxup.state.editor_files import all_user_level_files


class _StaleEntry(NamedTuple):
    editor: Editor
    config: ConfigFile
    server: Server
    has_old_url: bool
    """Whether it relies on the stored key, but names a server that the new key is not for."""


def rotate_provider_key(context: Context, proposal: Proposal, rekeying: Installation) -> None:
    """Gives `rekeying.key` to a provider's stale entries. After a logout that is None, and they lose the old key."""
    key = rekeying.key
    for stale in _stale_entries(context, proposal, rekeying.server, key, rekeying.provider.key_style.header):
        wanted = rekeying
        if key and stale.has_old_url:
            wanted = replace(rekeying, layers=rekeying.layers._replace(chosen=Settings(url=key.url)))
            proposal.ask_user_to("The server is another one now: run `ctxup setup` in each project, to link it there.")
        elif key and isinstance(stale.server, Remote) and not key.covers(stale.server.url):
            wanted = replace(rekeying, key=None)  # The new key may not go there, so the old one is only removed.
        claim_entry(context, proposal, wanted, stale.editor, stale.config, create=False)


def rotate_added_key(context: Context, proposal: Proposal, added: AddedServer, key: Key, done: Collection[str]) -> None:
    """Gives the key of `add --api-key-stdin` to the stale entries that an earlier `add` wrote, outside `done`."""
    editors = set(context.choices.scope(added.name, None).editors) - set(done)
    found = _stale_entries(context, proposal, added.name, key, "Authorization", editors)
    # `claim_added_server` writes all of an editor's files, so it is called once for each editor.
    for stale in {each.editor.id: each for each in found}.values():
        wanted = replace(added, project=None, editors=(stale.editor.id,))
        if stale.has_old_url:
            proposal.note(
                f"{stale.editor.name}'s {added.name} entry moves too: the key for its old address is replaced."
            )
            claim_added_server(context, proposal, wanted)
        elif isinstance(stale.server, Remote) and is_ours(context.host, stale.server):
            owned = context.owned_slots_in(stale.config.path).get(stale.config.dialect.slot(added.name).name)
            written = {leaf[-1] for leaf in (owned.written if owned else ())} - {"Authorization"}
            headers = {header: value for header, value in stale.server.headers.items() if header in written}
            server = stale.server._replace(headers=headers)
            claim_added_server(context, proposal, replace(wanted, server=server, auth="inline"))


def _stale_entries(
    context: Context, proposal: Proposal, name: str, key: Key | None, header: str, editors: Collection[str] = EDITORS
) -> Iterator[_StaleEntry]:
    """The user-level entries that hold a replaced key, lack one since a logout, or name the key's former server.

    Entries that the proposal already rewrites are left out, and a file that cannot be read becomes its problem.
    """
    stored = context.store.describe(name)
    old_keys = {*context.retired_keys, *([stored.fingerprint] if stored else [])} - {key.fingerprint if key else ""}
    claimed = {(claim.artifact.path, claim.artifact.slot.name) for claim in proposal.goal.claims}
    for editor, config in all_user_level_files(context, name):
        if editor.id not in editors or (config.path, config.dialect.slot(name).name) in claimed:
            continue
        try:
            entry = read_entry(config, name)
        except CtxupError as error:
            if old_keys:
                proposal.fail(error, Owner(name, "", editor.id, ENTRY_PART))
            continue
        if entry is None:
            continue
        has_old_url = key is not None and _relies_on_key_for_other_server(context, entry, header, key)
        if has_old_url or not old_keys.isdisjoint(fingerprints_in(entry)) or _has_wrong_key(entry, header, key):
            yield _StaleEntry(editor, config, entry, has_old_url)


def fingerprints_in(server: Server) -> set[str]:
    """The fingerprint of the last word of each header or variable."""
    values = (server.headers if isinstance(server, Remote) else server.env).values()
    return {fingerprint(value.split()[-1]) for value in values if isinstance(value, str) and value.strip()}


def _relies_on_key_for_other_server(context: Context, entry: Server, header: str, key: Key) -> bool:
    remote = remote_of(entry)
    if not (remote and is_ours(context.host, entry)) or key.covers(remote.url):
        return False
    if isinstance(entry, Remote):
        return not any(isinstance(value, Variable) for value in map(entry.headers.get, (header, "Authorization")))
    return "--no-key" not in entry.args


def _has_wrong_key(entry: Server, header: str, key: Key | None) -> bool:
    """Whether an entry that ctxup wrote to hold the key has another one, or none."""
    if not isinstance(entry, Remote) or MARK_HEADER not in entry.headers:
        return False
    name = next((name for name in (header, "Authorization") if name in entry.headers), None)
    key_header = {name: entry.headers[name]} if name else {}
    if not all(isinstance(value, str) for value in key_header.values()):
        return False
    expected = {key.fingerprint} if key and key.covers(entry.url) else set()
    return fingerprints_in(Remote(entry.url, key_header)) != expected
