"""Reads and writes ctxup.toml, the manifest. Anybody may have written one, so all of it is checked."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ctxup import __version__
from ctxup.base.errors import CtxupError, suggest
from ctxup.base.placeholders import secrets_named_in
from ctxup.base.settings import (
    ADDRESSES,
    ALLOW_HTTP,
    ALLOW_TOOLS,
    API_URL,
    AUTH,
    INSTALL_FROM,
    MIN_VERSION,
    URL,
    Setting,
    Settings,
)
from ctxup.base.terminal_text import one_line
from ctxup.base.versions import is_newer, is_version
from ctxup.editors.registry import editor_ids
from ctxup.engine.reading import opened, read_data
from ctxup.engine.slots import FileText
from ctxup.intent.projects import MANIFEST_NAME
from ctxup.providers.base import Provider, settings_of
from ctxup.providers.loaded import ALL_SETTINGS
from ctxup.providers.registry import BY_SERVER, PROVIDERS
from ctxup.providers.rule_text import RULES_VERSION
from ctxup.secrets.origins import check_url
from ctxup.secrets.recognition import is_secret_setting
from ctxup.servers.definition import check_name, definition_of, holds_evident_secret, server_from_definition
from ctxup.servers.model import Server, values_of
from ctxup.state.choices import Choices, SavedScope

VERSION = 1
_HEADER = "# This project's AI editor setup. Apply it with `ctxup sync`. Never put a secret here.\n"


class Manifest(NamedTuple):
    editors: tuple[str, ...] = ()
    providers: Mapping[str, Settings] = {}
    servers: Mapping[str, Server] = {}
    rules_version: int = RULES_VERSION
    editors_once_current: tuple[str, ...] = ()
    """What `editors` becomes when `rules_version` is raised. It differs only for `all`."""


class _Type(NamedTuple):
    description: str
    fits: Callable[[Any], bool]


_NUMBER = _Type("a whole number", lambda value: type(value) is int and value > 0)
_BOOLEAN = _Type("true or false", lambda value: isinstance(value, bool))
_TEXT = _Type("text", lambda value: isinstance(value, str))
_TABLE = _Type("a table", lambda value: isinstance(value, dict))
_TEXT_LIST = _Type("a list of text", lambda value: isinstance(value, list) and all(map(_TEXT.fits, value)))
_TEXT_TABLE = _Type("a table of text", lambda value: isinstance(value, dict) and all(map(_TEXT.fits, value.values())))
_FOR_RULES = (MIN_VERSION, INSTALL_FROM)
_TOP_LEVEL = {
    "version": _NUMBER,
    "rules_version": _NUMBER,
    **{each.name: _Type(each.kind.description, each.kind.fits_manifest) for each in _FOR_RULES},
    "editors": _TEXT_LIST,
    "providers": _TABLE,
    "servers": _TABLE,
}
_SERVER = {
    "url": _TEXT,
    "type": _Type('"http" or "sse"', lambda value: value in ("http", "sse")),
    "headers": _TEXT_TABLE,
    "allow_http": _BOOLEAN,
    "command": _TEXT_LIST,
    "env": _TEXT_TABLE,
    "cwd": _TEXT,
    "timeout": _Type("a number of seconds", lambda value: type(value) in (int, float)),
    "enabled": _BOOLEAN,
}


def read_manifest(project: Path) -> Manifest | None:
    return read_manifest_file(project / MANIFEST_NAME, for_user=False)


def read_manifest_file(path: Path, *, for_user: bool) -> Manifest | None:
    """A manifest for the user's own editors may hold more than a project's: permissions, and stored secrets."""
    if not path.exists():
        return None
    data = read_data(path, "toml")
    # This comes first, because a newer manifest may have keys and editors that we would call mistakes.
    if is_version(needed := data.get(MIN_VERSION.name)) and is_newer(str(needed), __version__):
        cause = f"{path} needs ctxup {needed} or newer, and this is {__version__}."
        raise CtxupError(cause, _how_to_upgrade(data), code="too_old")
    try:
        return parse_manifest(data, for_user=for_user)
    except CtxupError as error:
        is_from_newer = _NUMBER.fits(data.get("rules_version")) and data["rules_version"] > RULES_VERSION
        fix = f"A newer ctxup wrote it. {_how_to_upgrade(data)}" if is_from_newer else error.fix
        raise CtxupError(f"{path}: {error.cause}", fix, code="bad_manifest") from error


def _how_to_upgrade(data: Mapping[str, Any]) -> str:
    source = data.get(INSTALL_FROM.name)
    elsewhere = f", or install it from {source}, as the team does" if INSTALL_FROM.kind.fits_manifest(source) else ""
    return f"Upgrade: run `ctxup self-update`{elsewhere}."


def names_provider(project: Path, provider: str) -> bool:
    """Whether the project has a manifest that names the provider. One that cannot be read is assumed to."""
    try:
        manifest = read_manifest(project)
    except CtxupError:
        return True
    return manifest is not None and provider in manifest.providers


def was_applied(project: Path, provider: str, saved: SavedScope) -> bool:
    """Whether the last `sync` applied the manifest as it is now. A `git pull` can change that."""
    try:
        manifest = read_manifest(project) or Manifest()
    except CtxupError:
        return False
    applied = (RULES_VERSION, saved.settings, set(saved.manifest_editors or ()))
    return (manifest.rules_version, manifest.providers.get(provider), set(manifest.editors)) == applied


def needs_consent(manifest: Manifest) -> list[str]:
    """Describes each command and unusual address in the manifest. Saved consent is a hash of this text."""
    items = [
        f"reach {name} at {settings[URL]}" + (", with your key from the environment" if settings[AUTH] == "env" else "")
        for name, settings in manifest.providers.items()
        if settings[URL] not in (None, PROVIDERS[name].defaults[URL])
    ]
    for name, settings in manifest.providers.items():
        if settings[API_URL] not in (None, PROVIDERS[name].defaults[API_URL]):
            items.append(f"reach the API of {name} at {settings[API_URL]}")
        if settings[ALLOW_TOOLS] not in (None, "none"):
            items.append(f"let the model call {settings[ALLOW_TOOLS]} tools without asking: {PROVIDERS[name].title}")
    for name, server in manifest.servers.items():
        table = definition_of(server)
        item = (
            f"reach {name} at {table['url']}" if "url" in table else f"run for {name}: {shlex.join(table['command'])}"
        )
        if "cwd" in table:
            # This comes before the command, whose words could otherwise be chosen to read the same.
            item = f"start in {json.dumps(table['cwd'])} and {item}"
        if "type" in table:
            item = f"use SSE to {item}"
        values = table.get("headers") or table.get("env")
        items.append(f"{item} with {json.dumps(values)}" if values else item)
    return [item.replace("\n", "\\n") for item in items]


def unaccepted(choices: Choices, project: Path, manifest: Manifest) -> list[str]:
    return [item for item in needs_consent(manifest) if not choices.has_accepted(project, item)]


def parse_manifest(data: dict[str, Any], *, for_user: bool = False) -> Manifest:
    if _NUMBER.fits(data.get("version")) and data["version"] > VERSION:
        raise CtxupError(f"It is in format {data['version']}, from a newer ctxup.", _how_to_upgrade(data))
    _check_table("", data, _TOP_LEVEL)
    for required, example in (("version", VERSION), ("editors", '["claude"]')):
        if not data.get(required):
            raise CtxupError(f"'{required}' is missing.", f"Add this line at the top: {required} = {example}")
    providers = data.get("providers", {})
    for name in providers.keys() & BY_SERVER.keys() - PROVIDERS.keys():
        raise CtxupError(f"There is no key 'providers.{name}'.", f"Did you mean '{BY_SERVER[name].id}'?")
    _check_table("providers.", providers, dict.fromkeys(PROVIDERS, _TABLE))
    # A manifest that was written by hand for the first release may lack the key.
    rules_version = data.get("rules_version", 1)
    for_rules = Settings() if for_user else Settings(**{each.name: data.get(each.name) for each in _FOR_RULES})
    if is_secret_setting("", data.get(INSTALL_FROM.name, "")):
        raise _secret_error(INSTALL_FROM.name)
    return Manifest(
        editors=editor_ids(",".join(data["editors"]), rules_version),
        providers={
            name: _parse_provider(PROVIDERS[name], table, for_user=for_user).over(for_rules)
            for name, table in providers.items()
        },
        servers={
            name: _parse_server(name, table, for_user=for_user) for name, table in data.get("servers", {}).items()
        },
        rules_version=rules_version,
        editors_once_current=editor_ids(",".join(data["editors"])),
    )


def _check_table(prefix: str, table: dict[str, Any], types: Mapping[str, _Type]) -> None:
    for key, value in table.items():
        if key not in types:
            raise CtxupError(f"There is no key '{prefix}{one_line(key, 60)}'.", suggest(key, list(types)))
        if not types[key].fits(value):
            raise CtxupError(f"'{prefix}{key}' must be {types[key].description}.", "Correct it.")


def _keys_of(provider: Provider, *, for_user: bool) -> dict[str, Setting[Any]]:
    own = settings_of(provider)
    if for_user:
        return {
            each.name: each
            for each in own
            if each.saved_for != "project" and (each.in_manifest or each.menu or each in ADDRESSES)
        }
    return {each.name: each for each in ALL_SETTINGS if each.in_manifest and (each in own or each.under_any_provider)}


def _parse_provider(provider: Provider, table: dict[str, Any], *, for_user: bool) -> Settings:
    where, keys = f"providers.{provider.id}", _keys_of(provider, for_user=for_user)
    types = {name: _Type(setting.kind.description, setting.kind.fits_manifest) for name, setting in keys.items()}
    _check_table(f"{where}.", table, types)
    settings = Settings(**{name: keys[name].kind.from_manifest(value) for name, value in table.items()})
    if provider.needs_account and not (settings[URL] or provider.defaults[URL]):
        raise CtxupError(f"'{where}.url' is missing.", "Add your server's address there.")
    for url in settings.only(*ADDRESSES).values.values():
        check_url(url, allow_http=bool(settings[ALLOW_HTTP]))
        if is_secret_setting("", url):
            raise _secret_error(where)
    return settings.over(Settings(hooks="off"))


def _parse_server(name: str, table: Any, *, for_user: bool) -> Server:
    check_name(name)
    _check_table("servers.", {name: table}, {name: _TABLE})
    _check_table(f"servers.{name}.", table, _SERVER)
    if bool(table.get("url")) == bool(table.get("command")):
        raise CtxupError(f"'servers.{name}' needs either url or command.", "Give it exactly one of them.")
    server = server_from_definition(table)
    stored = secrets_named_in(values_of(server))
    if holds_evident_secret(server) or any(not for_user or not re.fullmatch(rf"{name}/\w+", each) for each in stored):
        raise _secret_error(f"servers.{name}")
    return server


def _secret_error(where: str) -> CtxupError:
    return CtxupError(f"'{where}' holds a secret, and this file is committed.", "Refer to a variable as ${NAME}.")


def provider_table(provider: Provider, settings: Settings, *, for_user: bool = False) -> dict[str, Any]:
    """The settings that a team can share, as a manifest spells them."""
    keys = _keys_of(provider, for_user=for_user).values()
    shared = (each for each in keys if each in settings_of(provider) and settings[each] is not None)
    values = {each: each.kind.to_manifest(settings[each]) for each in shared}
    return {each.name: value for each, value in values.items() if each.kind.fits_manifest(value)}


def updated_manifest(
    project: Path, editors: tuple[str, ...], provider: Provider, settings: Settings, servers: Mapping[str, Server]
) -> tuple[str, Manifest]:
    """The project's manifest with these written into it. The user's comments and other tables are kept."""
    with opened(project / MANIFEST_NAME) as file:
        file.become(file.text or f"{_HEADER}version = {VERSION}\n")
        document = file.document("toml").set(("rules_version",), RULES_VERSION)
        listed = document.data.get("editors", [])  # Their order and spelling stay, and so do their comments.
        known = editor_ids(",".join(listed)) if listed else ()
        document = document.set(("editors",), [*listed, *(each for each in editors if each not in known)])
        document = document.set(("providers", provider.id), provider_table(provider, settings))
        for name, server in servers.items():
            document = document.set(("servers", name), definition_of(server))
    return document.text, parse_manifest(document.data)


def user_manifest_text(manifest: Manifest) -> str:
    header = "# My AI editor setup. Apply it with `ctxup sync --scope global`. Never put a secret here.\n"
    document = FileText(f"{header}version = {VERSION}\n").document("toml").set(("editors",), list(manifest.editors))
    for name, settings in manifest.providers.items():
        document = document.set(("providers", name), provider_table(PROVIDERS[name], settings, for_user=True))
    servers = {name: definition_of(server) for name, server in manifest.servers.items()}
    return (document.set(("servers",), servers) if servers else document).text


def with_current_rules_version(project: Path) -> str:
    with opened(project / MANIFEST_NAME) as file:
        return file.document("toml").set(("rules_version",), RULES_VERSION).text
