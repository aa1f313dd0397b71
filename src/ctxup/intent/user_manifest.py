"""Applies a manifest at user level, as `sync --scope global` does."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ctxup.base.placeholders import label_of, secret_reference
from ctxup.base.settings import URL
from ctxup.engine.goal import OnForeign
from ctxup.engine.reading import reading_once
from ctxup.intent.check import CheckedRequest
from ctxup.intent.manifest import Manifest
from ctxup.intent.projects import MANIFEST_NAME
from ctxup.intent.resolution import Resolution
from ctxup.intent.resolve import Account, resolve
from ctxup.intent.resolve_manifest import release_what_was_dropped
from ctxup.parts.added_servers import AddedServer
from ctxup.servers.copies import portable_names, server_behind, versions_of
from ctxup.servers.inventory import FoundEntry, take_inventory
from ctxup.servers.model import Placeholder, Server, Template, parts_of, with_texts
from ctxup.servers.secured import (
    as_in_a_manifest,
    references_in,
    with_ids,
    with_references_replaced,
)
from ctxup.state.context import Context


def default_path(context: Context) -> Path:
    return context.host.config_dir / MANIFEST_NAME


@reading_once()
def resolve_user_manifest(context: Context, checked: CheckedRequest, manifest: Manifest) -> Resolution:
    """The providers are set up as by `setup`, without the network. The servers are added as by `add`."""
    accounts = {}
    for provider, chosen in checked.chosen.items():
        key = context.store.key(provider.server)
        accounts[provider] = Account(
            key if key and key.covers(chosen.settings.over(provider.defaults)[URL] or "") else None
        )
    resolution = resolve(context, checked, accounts)

    existing = take_inventory(context, [None], manifest.editors).entries
    names, by_name = portable_names(context, existing), defaultdict[str, list[FoundEntry]](list)
    for entry in existing:
        by_name[names[entry.name]].append(entry)
    for name, server in manifest.servers.items():
        # An editor that has this very server keeps its entry, and with it the way in which it holds its secrets.
        same = [each for each in by_name[name] if _is_same(context, name, each, server)]
        editors = tuple(each for each in manifest.editors if each not in {entry.editor.id for entry in same})
        server = _with_this_machines_secrets(context, server, same)
        for missing in (each for each in references_in(server) if editors and not context.secrets.bindings_of(each)):
            resolution.proposal.ask_user_to(
                f"Give {name} its secret: `ctxup secure {name} --secret {label_of(missing)}`."
            )
        key = context.store.key(name)
        on_foreign: OnForeign = "displace" if checked.request.replace else "refuse"
        added = AddedServer(name, server, None, editors, key, on_foreign=on_foreign, is_listed=True)
        resolution.added_servers.append(added)
    release_what_was_dropped(context, resolution.proposal, None, manifest)
    return resolution


def _is_same(context: Context, name: str, entry: FoundEntry, wanted: Server) -> bool:
    host = context.host

    def fill_in_home(text: str) -> str:
        parts = [str(host.home) if part == Placeholder("userHome") else part for part in parts_of(text)]
        return Template.parse("".join(map(str, parts))) if isinstance(text, Template) else text

    found = replace(entry, server=as_in_a_manifest(host, name, server_behind(host, entry)))
    forms = (wanted, with_texts(wanted, fill_in_home))
    return any(len(versions_of(host, [found, replace(entry, server=each)])) == 1 for each in forms)


def _with_this_machines_secrets(context: Context, server: Server, same: list[FoundEntry]) -> Server:
    """Gives each reference the id that another editor's entry has, or else a new one."""
    known = {label_of(each): each for entry in same for each in references_in(server_behind(context.host, entry))}
    if known:
        return with_references_replaced(server, lambda each: secret_reference(known.get(label_of(each), each)))
    return with_ids(context, server, dict.fromkeys(references_in(server)), {})[0] if references_in(server) else server
