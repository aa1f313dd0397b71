"""Reads entries from editors' files, and recognises the forms that ctxup writes."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.launcher import Launcher, arguments_if_ours, split_line
from ctxup.editors.base import ANY_SERVER, ConfigFile, Editor, mentions
from ctxup.editors.dialect import Dialect
from ctxup.editors.registry import EDITORS
from ctxup.engine.entry_values import Entry
from ctxup.engine.reading import read_slot
from ctxup.secrets.origins import is_loopback
from ctxup.secrets.recognition import is_secret_setting
from ctxup.servers.model import Remote, Server, Stdio, Value, Variable
from ctxup.state.choices import in_registry_order
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files

# This header marks an entry that names no command of ours, so that it is recognised without the receipt.
MARK_HEADER, MARK = "X-Configured-By", "ctxup"
_HEADER_VARIABLE = "CTXUP_HEADER_"


def read_entry(config: ConfigFile, name: str) -> Server | None:
    """Raises if the file names the server but cannot be read."""
    fields = read_slot(config.path, config.dialect.slot(name)) if mentions(config.path, name) else None
    return server_in(config, fields) if fields else None


def server_in(config: ConfigFile, fields: Entry) -> Server | None:
    """Parses an entry of this file, without the words that a sandboxed editor puts before a command."""
    server = config.dialect.read(fields)
    prefix = config.command_prefix
    if isinstance(server, Stdio) and prefix and (server.command, *server.args)[: len(prefix)] == prefix:
        command, *args = server.args[len(prefix) - 1 :] or ("",)
        return server._replace(command=command, args=tuple(args))
    return server


def entries_at(context: Context, name: str, scope: Path | None) -> Iterator[tuple[Editor, ConfigFile, Server | None]]:
    """Each file that has the entry, whoever wrote it. The server is None if the file cannot be read."""
    seen: set[Path] = set()
    for editor in EDITORS.values():
        for config in config_files(context, editor, name, scope):
            if config.path in seen:  # A shared file counts for the first editor that reads it.
                continue
            seen.add(config.path)
            try:
                if server := read_entry(config, name):
                    yield editor, config, server
            except CtxupError:
                yield editor, config, None


def editors_with_entry(context: Context, name: str, scopes: Iterable[Path | None]) -> tuple[str, ...]:
    """The editors that have the entry at user level or in one of these places."""
    return in_registry_order(
        editor.id for scope in {None, *scopes} for editor, _, _ in entries_at(context, name, scope)
    )


def names_with_entry(context: Context, names: Collection[str], scopes: Iterable[Path | None]) -> set[str]:
    """Those of the names that some editor has an entry for, at user level or in one of these places."""
    found = {name for name in names if any(entries_at(context, name, None))}
    for project in filter(None, scopes):
        # Listing every editor's files is the slow step, so it is done once for all names.
        missing = [name for name in names if name not in found]
        files = _files_for_any_entry(context.host, project) if missing else []
        likely = (name for name in missing if any(ANY_SERVER in file.name or mentions(file, name) for file in files))
        found.update(name for name in likely if any(entries_at(context, name, project)))
    return found


def _files_for_any_entry(host: Host, project: Path) -> list[Path]:
    """The project's config files that exist, and the globs whose folders do."""
    configs = (config for editor in EDITORS.values() for config in editor.configs(host, project, ANY_SERVER))
    paths = (each.path for config in configs for each in (config, config.formerly) if each)
    return [path for path in paths if os.access(path.parent if ANY_SERVER in path.name else path, os.F_OK)]


def is_ours(host: Host, server: Server | None) -> bool:
    """Whether ctxup evidently wrote the entry, wherever that ctxup was installed."""
    if isinstance(server, Remote):
        words = split_line(host, server.helper)
        return server.headers.get(MARK_HEADER) == MARK or (bool(words) and is_ours(host, Stdio(words[0], words[1:])))
    if server and (server.command, server.args[:1]) == ("flatpak-spawn", ("--host",)) and len(server.args) > 1:
        return is_ours(host, Stdio(server.args[1], server.args[2:]))
    return server is not None and arguments_if_ours(server.command, server.args) is not None


def starts_other_program(host: Host, server: Server | None) -> bool:
    return isinstance(server, Stdio) and not is_ours(host, server)


def bridged(name: str, remote: Remote, launcher: Launcher, dialect: Dialect, *, with_key: bool) -> Stdio:
    """The `ctxup bridge` entry that forwards to the remote server."""
    flags = ["--url", remote.url]
    if not with_key:
        flags.append("--no-key")
    if remote.url.startswith("http:") and not is_loopback(remote.url):
        flags.append("--allow-http")
    env: dict[str, Value] = {}
    for header, value in remote.headers.items():
        if isinstance(value, Variable):
            flags += ["--env-header", f"{header}={value.prefix}{value.name}"]
            passed_on = {value.name: Variable(value.name)}
            if dialect.takes_variables(Stdio("", env=passed_on)):
                env |= passed_on
        elif isinstance(value, str) and not is_secret_setting(header, value):
            flags += ["--header", f"{header}: {value}"]
        else:
            # Any user can read a command line, so a secret travels in a variable.
            variable = f"{_HEADER_VARIABLE}{len(env) + 1}"
            flags += ["--env-header", f"{header}={variable}"]
            env[variable] = value
    command, *args = launcher.argv("bridge", name, *flags)
    return Stdio(command, tuple(args), env)


def behind_bridge(server: Server | None) -> Remote | None:
    """The server that a bridge entry forwards to. None for any other entry."""
    arguments = arguments_if_ours(server.command, server.args) if isinstance(server, Stdio) else None
    if not isinstance(server, Stdio) or not arguments or arguments[0] != "bridge":
        return None
    url, headers = "", dict[str, Value]()
    for flag, value in pairwise(arguments):
        if flag == "--url":
            url = value
        elif flag == "--header":
            header, _, text = value.partition(":")
            headers[header] = text.strip()
        elif flag == "--env-header":
            header, _, source = value.partition("=")
            prefix, space, variable = source.rpartition(" ")
            is_carried = variable.startswith(_HEADER_VARIABLE)
            headers[header] = server.env.get(variable, "") if is_carried else Variable(variable, prefix + space)
    return Remote(url, headers)


def remote_of(server: Server | None) -> Remote | None:
    """The remote server that an entry reaches, directly or through the bridge."""
    return server if isinstance(server, Remote) else behind_bridge(server)
