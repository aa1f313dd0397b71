"""Compares the copies of a server that different editors have, apart from how each editor spells or starts it."""

from collections.abc import Iterable

from ctxup.base.host import Host
from ctxup.base.placeholders import secrets_named_in
from ctxup.servers.definition import anchored
from ctxup.servers.inventory import FoundEntry
from ctxup.servers.model import Remote, Server, Stdio, Variable, normalised
from ctxup.servers.wrappers import MARK, MARK_HEADER, real_server


def server_behind(host: Host, entry: FoundEntry) -> Server:
    """The server that an entry stands for, without the launcher, bridge or sign-in that ctxup put around it."""
    server = real_server(host, entry.server)
    if isinstance(server, Remote) and server.headers.get(MARK_HEADER) == MARK:
        is_stored_secret = secrets_named_in([server.headers.get("Authorization")])
        ours = (MARK_HEADER,) if is_stored_secret else (MARK_HEADER, "Authorization")
        server = server._replace(headers={name: value for name, value in server.headers.items() if name not in ours})
    return anchored(normalised(server), entry.project)


def versions_of(host: Host, entries: Iterable[FoundEntry]) -> list[list[FoundEntry]]:
    """Groups the entries that are the same server. In each group, the one with the most settings comes first."""
    servers = [(entry, server_behind(host, entry)) for entry in entries]
    servers.sort(key=lambda pair: _completeness(*pair), reverse=True)
    groups: list[tuple[Server, list[FoundEntry]]] = []
    for entry, server in servers:
        group = next((members for first, members in groups if _is_copy_of(first, server, entry)), None)
        if group is None:
            groups.append((server, [entry]))
        else:
            group.append(entry)
    return [members for _, members in groups]


def differences(*servers: Server) -> list[str]:
    """Names the settings in which these servers differ, without showing a value."""
    first, *others = settings = [_named_settings(server) for server in servers]
    names = dict.fromkeys(name for each in settings for name in each)
    found = [name for name in names if any(each.get(name) != first.get(name) for each in others)]
    # Most editors have no timeout, so it is worth naming only if nothing else differs.
    return found or ["the timeout"]


def _named_settings(server: Server) -> dict[str, object]:
    if isinstance(server, Remote):
        return {"the URL": server.url, "the transport": server.transport, "the helper": server.helper, **server.headers}
    return {"the command": server.command, "the arguments": server.args, "the folder": server.cwd, **server.env}


def _completeness(entry: FoundEntry, server: Server) -> tuple[int, bool, bool]:
    settings = len(server.env) if isinstance(server, Stdio) else server.transport == "sse"
    return settings, server.timeout is not None, server.enabled


def _is_copy_of(original: Server, server: Server, entry: FoundEntry) -> bool:
    """Ignores whether either is disabled, and settings that the entry's editor cannot express."""
    if original.timeout and server.timeout and abs(original.timeout - server.timeout) >= 1:
        return False
    return _comparable(original, entry) == _comparable(server, entry)


def _comparable(server: Server, entry: FoundEntry) -> Server:
    server = server._replace(timeout=None, enabled=True)
    if isinstance(server, Stdio):
        return server._replace(env={name: value for name, value in server.env.items() if value != Variable(name)})
    headers = {name.lower(): value for name, value in server.headers.items()}
    finds_out = entry.config.dialect.plain_url == "either"
    return server._replace(headers=headers, transport="http" if finds_out else server.transport)
