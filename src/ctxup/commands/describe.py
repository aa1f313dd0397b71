"""`detect-editors` and `generate-configs`, which write nothing and use no network.

Their JSON fields are named as in the default provider's own CLI, so that its users' scripts keep working.
"""

import base64
import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ctxup import __version__
from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.launcher import ON_PATH
from ctxup.base.settings import AUTH, KEYLESS, TRANSPORT, URL, Layers, Settings
from ctxup.commands.sign_in import find_key
from ctxup.editors.base import Editor
from ctxup.editors.registry import EDITORS, detected
from ctxup.engine.entry_values import resolve
from ctxup.intent.check import ignored_flags
from ctxup.intent.precedence import chosen_settings
from ctxup.intent.projects import current_project
from ctxup.intent.request import Request
from ctxup.intent.selection import provider_to_set_up
from ctxup.providers.base import EntryContext, Provider
from ctxup.providers.loaded import DEFAULT
from ctxup.providers.registry import PROVIDERS
from ctxup.secrets.api_key import KEY_PLACEHOLDER
from ctxup.servers.builder import build_entry
from ctxup.servers.model import Remote
from ctxup.servers.spec import Access, Destination, EntrySpec
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files

_ANY_PROJECT = Path("/")


def describe_editors(context: Context) -> dict[str, Any]:
    evidence = {editor.id: editor.evidence(context.host) for editor in EDITORS.values()}
    provider = next((each for each in PROVIDERS.values() if each.server in context.choices.servers), DEFAULT)
    return {
        "detected": [
            {"id": each.id, "name": each.name, "evidence": evidence[each.id], **_facts(context, each, provider.server)}
            for each in EDITORS.values()
            if evidence[each.id]
        ],
        "all": [{"id": each.id, "name": each.name, "installed": bool(evidence[each.id])} for each in EDITORS.values()],
    }


def _facts(context: Context, editor: Editor, server: str) -> dict[str, Any]:
    files = config_files(context, editor, server, None)
    in_project = editor.configs(context.host, _ANY_PROJECT, server)
    rules = editor.rules(context.host, None, server)
    return {
        "enforcement_tier": editor.hook_tier,
        "supports_remote": bool(files and editor.dialect.url_key),
        "supports_hooks": editor.has_hooks,
        "supports_project_config": bool(in_project),
        "config_path": str(files[0].path) if files else "",
        "config_paths": [str(config.path) for config in files],
        "project_config_path": in_project[0].path.relative_to(_ANY_PROJECT).as_posix() if in_project else "",
        "rules_path": str(rules[0].path) if rules else "",
    }


def generate_configs(context: Context, request: Request, *, links: bool) -> tuple[dict[str, Any], list[str]]:
    """Returns the entries, and warnings. Only the `inline` auth mode puts the key into them."""
    provider = provider_to_set_up(context, request, [None])
    flags, warnings = request.settings, ignored_flags(request.settings, [provider])
    if flags[TRANSPORT] == "local" and (refusal := provider.vendor_program.local_transport_refusal(context.host)):
        warnings.append(f"These entries are remote. {refusal}")
        flags = flags.changed(TRANSPORT, "remote")
    chosen = chosen_settings(context, provider, flags).settings
    signed_in = find_key(context, provider, chosen, request.key)
    saved = context.choices.settings(provider.server).without(AUTH)
    layers = Layers(chosen=chosen, key_addresses=signed_in.addresses, saved=saved, defaults=provider.defaults)
    settings = layers.merged()
    project = current_project(context, request) if request.scope == "project" else None
    if settings[AUTH] == "inline":
        if signed_in.key is None:
            raise CtxupError("--preauth needs a key.", "Run `ctxup login`, or pass --api-key.", code="no_key")
        if links:
            raise UsageError("A link ends up in a browser's history, so it never holds a key.", "Leave out --preauth.")
        if project:
            raise UsageError("A project's file reaches git, so it never holds a key.", "Leave out --preauth.")
    if project:
        settings = layers._replace(link=provider.link_at(project, chosen, Settings())).merged()

    keyless = bool(settings[KEYLESS]) or not provider.needs_account
    access = Access(provider.server, provider.key_style, signed_in.key, keyless)
    items = []
    for editor_id in request.editors or context.choices.usual_editors(provider.server) or detected(context.host):
        editor = EDITORS[editor_id]
        entry = _entry(context, provider, settings, access, editor, project)
        if links and entry["server_config"]:
            entry["install_link"] = _install_link(editor, provider.server, entry["server_config"])
        items.append(
            {"editor": editor.id, "editor_name": editor.name, **_facts(context, editor, provider.server), **entry}
        )
    return {
        "version": __version__,
        "provider": provider.id,
        "server_name": provider.server,
        "editors": items,
        "remote_mcp_url": (settings[URL] or "").partition("?")[0],
        "credentials_path": str(context.store.path),
        "config_dir": str(context.host.state_dir),
        **DEFAULT.vendor_program.generated_config_fields(context.host),
    }, warnings


def _entry(
    context: Context, provider: Provider, settings: Settings, access: Access, editor: Editor, project: Path | None
) -> dict[str, Any]:
    files = config_files(context, editor, provider.server, project)
    if not files:
        return {"config_path": "", "config_format": "yaml", "transport": "none", "server_config": {}}
    launcher, auth = ON_PATH if project else context.launcher, settings[AUTH] or "oauth"
    names_project = any(settings[each] for each in provider.link_settings if each.saved_for == "project")
    server = provider.server_for(settings, EntryContext(context.host, launcher, names_project, editor.has_projects))
    destination = Destination(context.host, editor, files[0], project, launcher)
    destination.can_hold_key = auth == "inline"  # The user decides where the printed text goes.
    wanted = build_entry(EntrySpec(server, access, auth, verbatim=True), destination).artifact.value
    fields = resolve(wanted.fields, lambda key, _: key.prefix + (key.reveal() if auth == "inline" else KEY_PLACEHOLDER))
    return {
        "config_path": str(files[0].path),
        "config_format": files[0].dialect.syntax,
        "transport": "remote" if isinstance(server, Remote) else "local",
        "server_config": {**fields, **wanted.defaults},
    }


def _install_link(editor: Editor, name: str, entry: dict[str, Any]) -> str:
    compact = json.dumps(entry, separators=(",", ":"))
    return editor.install_link.format(
        name=quote(name),
        entry=quote(compact, safe=""),
        entry_base64=quote(base64.b64encode(compact.encode()), safe=""),
        named_entry=quote(json.dumps({"name": name, **entry}, separators=(",", ":")), safe=""),
    )
