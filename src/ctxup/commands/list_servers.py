"""`list`: every MCP server in every editor, whoever wrote it."""

from itertools import groupby
from pathlib import Path

from ctxup.base.placeholders import secrets_named_in
from ctxup.base.records import NamedTuple
from ctxup.editors.registry import detected
from ctxup.engine.reading import reading_once
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.secrets.known import known_keys
from ctxup.servers.copies import is_on, portable_names, secrets_only_the_editor_reads, server_behind, versions_of
from ctxup.servers.definition import secret_settings
from ctxup.servers.inventory import FoundEntry, UnreadableFile, as_seen_by, take_inventory
from ctxup.servers.model import Server, text_of, values_of
from ctxup.servers.wrappers import real_server
from ctxup.state.choices import in_registry_order, scope_key
from ctxup.state.context import Context


class Copy(NamedTuple):
    entry: FoundEntry
    server: Server
    version: int
    """Copies of one name in one scope have the same number if they are the same server. It starts at 0."""
    secrets: list[str]
    """The names of the settings that hold a secret in plaintext."""
    missing_secrets: list[str]
    """The stored secrets that it refers to and that this machine lacks."""


class ServerList(NamedTuple):
    copies: list[Copy]
    """Sorted by scope, name and version."""
    editors: tuple[str, ...]
    """Those that are installed or have a server."""
    unreadable: list[UnreadableFile]
    portable_names: dict[str, str]
    """For each entry's name, the one that its copies have or would get."""


@reading_once()
def list_servers(context: Context, request: Request) -> ServerList:
    host, scopes = context.host, scopes_with_entries(context, request)
    found = take_inventory(context, scopes, request.editors)
    here = scopes[-1] if scopes and not request.all_projects else None

    def scope_and_name(entry: FoundEntry) -> tuple[tuple[str, ...], str]:
        return Path(scope_key(entry.project)).parts, entry.name

    installed = request.editors or detected(host)
    entries = sorted(as_seen_by(installed, found.entries), key=scope_and_name)
    copies = [
        _copy_of(context, entry, number, here)
        for _, same_name in groupby(entries, scope_and_name)
        for number, version in enumerate(versions_of(host, same_name))
        for entry in version
    ]
    editors = in_registry_order((*installed, *(copy.entry.editor.id for copy in copies)))
    return ServerList(copies, editors, found.unreadable, portable_names(context, found.entries))


def _copy_of(context: Context, entry: FoundEntry, version: int, project: Path | None) -> Copy:
    server = server_behind(context.host, entry)._replace(enabled=is_on(context, entry, project))
    # Anybody can commit an entry that names a secret, so only the user's own files can be missing one.
    references = secrets_named_in(values_of(server)) if entry.scope != "project" else []
    missing = [name for name in references if not context.secrets.bindings_of(name)]
    return Copy(entry, server, version, _secrets_of(context, entry), missing)


def _secrets_of(context: Context, entry: FoundEntry) -> list[str]:
    text = " ".join(map(text_of, values_of(entry.server)))
    found = [*secret_settings(real_server(context.host, entry.server)), *secrets_only_the_editor_reads(entry)]
    return found or (["a stored key"] if known_keys(context.host.state_dir).find_in(text) else [])
