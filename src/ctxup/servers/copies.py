"""Compares the copies of a server that different editors have, apart from how each editor spells or starts it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ctxup.base.host import Host
from ctxup.base.placeholders import secrets_named_in
from ctxup.base.terminal_text import one_line
from ctxup.editors.base import Obstacle
from ctxup.engine.slots import digest_of
from ctxup.providers.registry import BY_SERVER
from ctxup.secrets.recognition import is_secret_setting, names_a_secret
from ctxup.servers.definition import anchored, valid_name
from ctxup.servers.inventory import FoundEntry
from ctxup.servers.model import Remote, Server, Stdio, Variable, normalised, placeholders_in, values_of
from ctxup.servers.wrappers import MARK, MARK_HEADER, real_server
from ctxup.state.context import Context
from ctxup.state.editor_files import obstacle_to


def server_behind(host: Host, entry: FoundEntry) -> Server:
    """The server that an entry stands for, without the launcher, bridge or sign-in that ctxup put around it."""
    server = real_server(host, entry.server)
    if isinstance(server, Remote) and server.headers.get(MARK_HEADER) == MARK:
        is_stored_secret = secrets_named_in([server.headers.get("Authorization")])
        ours = (MARK_HEADER,) if is_stored_secret else (MARK_HEADER, "Authorization")
        server = server._replace(headers={name: value for name, value in server.headers.items() if name not in ours})
    return anchored(normalised(server), entry.project)


def switched_off_by(context: Context, entry: FoundEntry, project: Path | None) -> Obstacle | None:
    """The setting outside the entry, such as a deny list, that keeps its editor from loading it in `project`."""
    obstacle = obstacle_to(context, entry.editor, entry.name, entry.config.path, entry.fields, entry.project or project)
    return obstacle if obstacle and obstacle.file and os.path.exists(obstacle.file) else None


def is_on(context: Context, entry: FoundEntry, project: Path | None = None) -> bool:
    """Whether the entry's editor would load it, when it runs in `project` or outside any."""
    return entry.server.enabled and not switched_off_by(context, entry, project)


def why_not_portable(entry: FoundEntry) -> list[str]:
    """Why no other editor, and no manifest, can hold the same server. Each phrase follows the word "it"."""
    return [one_line(reason) for reason in entry.config.dialect.untranslatable(entry.fields)]


def secrets_only_the_editor_reads(entry: FoundEntry) -> list[str]:
    """Names the plaintext secrets in settings such as `oauth.clientSecret`, where ctxup has no way to fill one in."""
    found = []
    for key in entry.config.dialect.unread_keys(entry.fields):
        value = entry.fields.get(key)
        for name, text in value.items() if isinstance(value, dict) else [(key, value)]:
            is_named = re.search(r"(?i)(?:secret|token|password|key)\Z", str(name))
            if is_named and isinstance(text, str) and is_secret_setting(str(name), text):
                found.append(f"{key}.{name}" if isinstance(value, dict) else key)
    return found


def name_of_copies(context: Context, name: str, entries: Sequence[FoundEntry]) -> str | None:
    """The other name that `copy` gave to this server's copies, if it made any."""
    others = () if valid_name(name) == name else {entry.name for entry in entries}
    return next((other for other in sorted(others) if context.choices.original_name(other) == name), None)


def sends_nothing(server: Remote) -> bool:
    """Whether a request to the server carries no credentials, and goes to a URL that is known already."""
    has_placeholder = placeholders_in(*values_of(server)) or secrets_named_in(values_of(server))
    return not (server.helper or has_placeholder or any(map(names_a_secret, server.headers)))


def portable_names(context: Context, entries: Sequence[FoundEntry]) -> dict[str, str]:
    """For each entry's name, one that every editor takes. Two different servers never get the same one.

    `com.acme/search` becomes `search` if that is free or is its copy already, and otherwise `com-acme-search`.
    """
    by_name: dict[str, list[FoundEntry]] = {}
    for entry in entries:
        by_name.setdefault(entry.name, []).append(entry)
    names = {name: name for name in by_name if valid_name(name) == name}
    choices = {name: _name_choices(name) for name in sorted(by_name.keys() - names.keys())}
    wanted = Counter(choice for each in choices.values() for choice in set(each))
    given: set[str] = set()

    def is_copy_of(original: str, name: str) -> bool:
        if name not in by_name or name in given:
            return False
        if recorded := context.choices.original_name(name):
            return recorded == original
        versions = versions_of(context.host, [*by_name[original], *by_name[name]])
        return all(any(entry.name == original for entry in version) for version in versions)

    for original, each in choices.items():
        free = (name for name in each if name not in by_name and wanted[name] == 1 and name.lower() not in BY_SERVER)
        names[original] = next((name for name in each if is_copy_of(original, name)), None) or next(free, each[-1])
        given.add(names[original])
    return names


def _name_choices(name: str) -> list[str]:
    """Best first. The last is unique to the name."""
    whole = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-_")
    unique = f"{whole[:55] or 'server'}-{digest_of(name)[:6]}"
    keeps_letters = name.isascii() and whole
    return [valid_name(name), *([whole] if len(whole) <= 64 else []), unique] if keeps_letters else [unique]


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
