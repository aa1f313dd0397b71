"""`export`: the user-level setup as a manifest, for `sync --scope global` on another machine."""

import re
from collections import defaultdict
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.settings import HOOKS, RULES, Settings
from ctxup.base.terminal_text import one_line
from ctxup.editors.registry import EDITORS
from ctxup.engine.reading import reading_once
from ctxup.intent.manifest import Manifest, parse_manifest, user_manifest_text
from ctxup.intent.precedence import settings_at
from ctxup.providers.registry import BY_SERVER, PROVIDERS
from ctxup.servers.copies import is_on, portable_names, server_behind, versions_of, why_not_portable
from ctxup.servers.definition import definition_of, secret_settings
from ctxup.servers.inventory import FoundEntry, take_inventory
from ctxup.servers.model import Placeholder, Server, Template, parts_of, with_texts
from ctxup.servers.secured import as_in_a_manifest, uses_stored_key
from ctxup.state.choices import in_registry_order
from ctxup.state.context import Context


class Exported(NamedTuple):
    manifest: str
    warnings: list[str]
    is_complete: bool
    """False if a server or a file was left out. Each has a warning."""


@reading_once()
def export(context: Context) -> Exported:
    choices = context.choices
    providers = {
        each.id: _settings(context, each.id) for each in PROVIDERS.values() if choices.has_scope(each.server, None)
    }
    found = take_inventory(context, [None])
    warnings, left_out = list[str](), [each.error.cause for each in found.unreadable]
    added = [entry for entry in found.entries if not entry.provider]
    copies, names = defaultdict[str, list[FoundEntry]](list), portable_names(context, added)
    for entry in added:
        copies[names[entry.name]].append(entry)

    servers = {}
    for name, entries in sorted(copies.items()):
        portable = [entry for entry in entries if not why_not_portable(entry)]
        if not portable:
            left_out.append(f"{one_line(entries[0].name, 70)}, because it {why_not_portable(entries[0])[0]}.")
            continue
        first, *others = versions_of(context.host, portable)
        server = _portable(context.host, name, first[0])._replace(enabled=any(is_on(context, each) for each in first))
        try:
            _check(name, server)
        except CtxupError as error:
            left_out.append(error.cause)
            continue
        servers[name] = server
        if first[0].name != name:
            warnings.append(f"Not every editor takes the name {one_line(first[0].name, 70)}, so it is {name} here.")
        if any(
            _portable(context.host, name, version[0])._replace(enabled=server.enabled) != server for version in others
        ):
            warnings.append(f"The copies of {name} differ. This is {first[0].editor.name}'s.")
        if uses_stored_key(context.host, first[0].server):
            warnings.append(f"On the other machine, give {name} its key with `ctxup add {name} --api-key-stdin`.")

    editors = choices.usual_editors(*BY_SERVER) if providers else ()
    editors = editors or in_registry_order(each.editor.id for name in servers for each in copies[name])
    if not set(editors) & set(EDITORS):
        raise CtxupError("Nothing is set up at user level.", "Run `ctxup setup` first.", code="not_set_up")
    text = user_manifest_text(Manifest(editors, providers, servers))
    return Exported(text, [*(f"Left out: {cause}" for cause in left_out), *warnings], not left_out)


def _check(name: str, server: Server) -> None:
    """Raises unless `sync` can read the server back, and no secret is left in it."""
    if left := secret_settings(server):
        raise CtxupError(f"{name}, because the secret in {one_line(', '.join(left))} cannot become a reference.")
    parse_manifest({"version": 1, "editors": ["all"], "servers": {name: definition_of(server)}}, for_user=True)


def _settings(context: Context, provider_id: str) -> Settings:
    provider = PROVIDERS[provider_id]
    settings = settings_at(context.choices, provider, None, Settings())
    saved = context.choices.scope(provider.server, None)
    # A part that was uninstalled everywhere is exported as switched off.
    for setting in (RULES, HOOKS):
        if all(saved.part(editor, setting.name) is False for editor in saved.editors):
            settings = settings.changed(setting, "off")
    return settings


def _portable(host: Host, name: str, entry: FoundEntry) -> Server:
    """The server with a reference in place of each secret, and a placeholder in place of the home folder."""
    server = as_in_a_manifest(host, name, server_behind(host, entry))
    home = re.escape(str(host.home)) + r"(?![\w.-])"

    def without_home(text: str) -> str:
        parts: list[str | Placeholder] = []
        for part in parts_of(text):
            first, *rest = re.split(home, part) if isinstance(part, str) else [part]
            parts.append(first)
            for piece in rest:
                parts += [Placeholder("userHome"), piece]
        return Template.of(parts)

    return with_texts(server, without_home)
