"""`list`: every MCP server in every editor, whoever wrote it."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ctxup.editors.registry import detected
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.secrets.known import known_keys
from ctxup.servers.copies import server_behind, versions_of
from ctxup.servers.definition import secret_settings
from ctxup.servers.inventory import FoundEntry, UnreadableFile, take_inventory
from ctxup.servers.model import Server, text_of, values_of
from ctxup.servers.wrappers import real_server
from ctxup.state.choices import in_registry_order, scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import obstacle_to


class Copy(NamedTuple):
    entry: FoundEntry
    server: Server
    version: int
    """Copies of one name in one scope have the same number if they are the same server. It starts at 0."""
    secrets: list[str]
    """The names of the settings that hold a secret in plaintext."""


class ServerList(NamedTuple):
    copies: list[Copy]
    """Sorted by scope, name and version."""
    editors: tuple[str, ...]
    """Those that are installed or have a server."""
    unreadable: list[UnreadableFile]


def list_servers(context: Context, request: Request) -> ServerList:
    host, scopes = context.host, scopes_with_entries(context, request)
    found = take_inventory(context, scopes, request.editors)
    here = scopes[-1] if scopes and not request.all_projects else None

    def scope_and_name(entry: FoundEntry) -> tuple[Path, str]:
        return Path(scope_key(entry.project)), entry.name

    copies = [
        Copy(entry, _server_of(context, entry, here), number, _secrets_of(context, entry))
        for _, same_name in groupby(sorted(found.entries, key=scope_and_name), scope_and_name)
        for number, version in enumerate(versions_of(host, same_name))
        for entry in version
    ]
    installed = request.editors or detected(host)
    # A project's file may be read by editors that this user does not have.
    read_by_installed = {copy.entry.config.path for copy in copies if copy.entry.editor.id in installed}
    first_reader = {copy.entry.config.path: copy.entry.editor for copy in reversed(copies)}

    def is_shown(entry: FoundEntry) -> bool:
        path = entry.config.path
        return entry.editor.id in installed or (path not in read_by_installed and first_reader[path] is entry.editor)

    copies = [copy for copy in copies if is_shown(copy.entry)]
    return ServerList(
        copies, in_registry_order((*installed, *(copy.entry.editor.id for copy in copies))), found.unreadable
    )


def _server_of(context: Context, entry: FoundEntry, project: Path | None) -> Server:
    """The entry's server, disabled if a setting outside the entry switches it off."""
    server = server_behind(context.host, entry)
    obstacle = obstacle_to(context, entry.editor, entry.name, entry.config.path, entry.fields, entry.project or project)
    return server._replace(enabled=False) if obstacle and obstacle.switched_off else server


def _secrets_of(context: Context, entry: FoundEntry) -> list[str]:
    text = " ".join(map(text_of, values_of(entry.server)))
    return secret_settings(real_server(context.host, entry.server)) or (
        ["a stored key"] if known_keys(context.host.state_dir).find_in(text) else []
    )
