"""The entry builder: turns a server into one editor's entry. Every entry that ctxup writes or prints comes from here.

The steps are `fitting.py` (what the editor can express), `connection.py` (how the key gets there), the editor's
`Dialect` (spelling), and last what happens to the values of an entry that is already there.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from ctxup.base import disk
from ctxup.base.host import Host
from ctxup.base.placeholders import secrets_named_in
from ctxup.base.records import NamedTuple
from ctxup.base.settings import AuthMode
from ctxup.editors.base import ConfigFile
from ctxup.editors.dialect import Dialect
from ctxup.engine.entry_values import Leaf, WantedEntry, leaves, overlay
from ctxup.engine.goal import Artifact, KeepsUserValue
from ctxup.engine.users_edits import has_comments
from ctxup.formats.text import decode_lossy
from ctxup.secrets.api_key import Key
from ctxup.secrets.known import Stamps, file_stamps
from ctxup.secrets.origins import host_of, origin_of, same_origin
from ctxup.secrets.positions import is_secret_value
from ctxup.secrets.recognition import is_secret_setting, names_a_secret
from ctxup.servers.connection import Connection, connect
from ctxup.servers.definition import holds_evident_secret, holds_secret
from ctxup.servers.fitting import fit, fit_bridge
from ctxup.servers.inventory import FoundEntry
from ctxup.servers.model import Remote, Server, Stdio, Value, headers_or_env, values_of
from ctxup.servers.spec import Access, Destination, DoesNotFit, EntrySpec
from ctxup.servers.wrappers import MARK_HEADER, behind_bridge, is_ours, remote_of
from ctxup.state.context import Context

ON_PATH_NOTE = "Project files name bare `ctxup`, so it must be on each editor's PATH, for teammates too."
CONNECTORS_ADVICE = "Add its URL in the editor itself instead, under Settings > Connectors."

_REFERENCE = r"\$\{[^}]+\}|\{(?:env|file):[^}]+\}|^(?:\w+ )?\$[A-Z_][A-Z0-9_]*$"
_RUNNER = (
    r"npx|npm|pnpm|pnpx|yarn|bunx?|deno|node|tsx|uvx?|pipx|poetry|python[\d.]*|py|docker|podman|java|go|cargo|dotnet"
    r"|dnx|ruby|php|perl|env|sudo|ssh|wsl|(?:ba|z|da|fi)?sh|cmd|pwsh|powershell|nix|mise|op|ctxup"
)


class BuiltEntry(NamedTuple):
    artifact: Artifact
    server: Server
    """What the editor will start or connect to, which may be one of ctxup's wrappers."""
    mode: AuthMode | None
    """How the key gets there. None if there is no sign-in."""
    notes: list[str]


def build_entry(spec: EntrySpec, destination: Destination) -> BuiltEntry:
    """Raises `DoesNotFit` if the editor cannot run the server."""
    name, editor, dialect = spec.access.name, destination.editor.name, destination.config.dialect
    server, losses = (
        (spec.server, [])
        if spec.verbatim
        else fit(name, spec.server, destination, may_inherit=_may_inherit(spec, destination))
    )
    notes = [f"For {name}, {editor} {loss}." for loss in losses]

    connection, carried = _connect(spec, server, destination)
    if connection.mode == "bridge" and spec.auth not in ("auto", "bridge"):
        notes.append(f"{editor} cannot use `{spec.auth}` in that file, so it goes through `ctxup bridge`.")

    wanted = _render(spec.access, connection.server, destination.config)
    wanted = wanted._replace(
        carried=tuple(leaf for leaf in leaves(wanted.fields) if len(leaf) > 1 and leaf[-1] in carried)
    )
    if spec.loads_up_front and isinstance(server, Stdio):
        wanted = wanted._replace(defaults={**wanted.defaults, **dialect.up_front})

    if stale := _stale_secrets(spec.drop_secrets_of, spec.server):
        if isinstance(spec.server, Remote):
            notes.append(
                f"The old server's {', '.join(stale)} header is not carried over to {origin_of(spec.server.url)}."
            )
            wanted = _dropping(wanted, dialect.header_leaves(stale))
        else:
            notes.append(f"{name} runs another program now, which does not get the old one's {', '.join(stale)}.")
            wanted = _dropping(wanted, ((dialect.env_key, variable) for variable in stale))
    # A value that now comes from the key store replaces the plaintext one.
    stored = [key for key, value in headers_or_env(server).items() if secrets_named_in([value])]
    in_env = [(dialect.env_key, key) for key in stored]
    wanted = _dropping(wanted, dialect.header_leaves(stored) if isinstance(server, Remote) else in_env)
    if spec.is_exact:
        wanted = _dropping(wanted, ((key,) for key in (*dialect.stdio_keys, *dialect.remote_keys)))

    holds_secret_for = holds_evident_secret if spec.is_committed else holds_secret
    artifact = entry_slot(destination.host, destination.config, name)._replace(
        value=wanted,
        secret=connection.holds_key or (not spec.verbatim and holds_secret_for(spec.server)),
        keeps_user_value=_keeps_user_value(spec) if spec.keeps_references else None,
    )
    return BuiltEntry(artifact, connection.server, connection.mode, notes)


def rebuild_entry(context: Context, entry: FoundEntry, server: Server, key: Key | None) -> Artifact:
    """Changes how an existing entry starts or reaches its server, and leaves its other fields alone."""
    dialect, old = entry.config.dialect, entry.server
    editor_ignores_cwd = isinstance(old, Stdio) and old.cwd and not dialect.cwd_key
    if isinstance(server, Stdio) and editor_ignores_cwd:
        server = server._replace(cwd="")
    spec = EntrySpec(
        server._replace(timeout=None, enabled=True),  # These are not written, so the entry keeps its own.
        Access.bearer(entry.name, key),
        "bridge",
        verbatim=bool(secrets_named_in(values_of(server))),
    )
    built = build_entry(spec, Destination.of(context, entry.editor, entry.config, entry.file_scope))

    maps = dialect.header_maps if isinstance(old, Remote) else (dialect.env_key,)
    old_values: list[Leaf] = [(where, name) for where in maps for name in headers_or_env(old)]
    if dialect.cwd_key:
        old_values.append((dialect.cwd_key,))
    wanted = _dropping(built.artifact.value, old_values)._replace(defaults={})
    if isinstance(old, Stdio) and isinstance(server, Stdio) and _has_comments(entry):
        # `launch` overrides these variables. They stay, with the reference, so that a comment beside one stays too.
        references = {
            name: value for name, value in server.env.items() if name in old.env and secrets_named_in([value])
        }
        if references:
            wanted = wanted._replace(fields=overlay(wanted.fields, {dialect.env_key: references}))
    if isinstance(written := entry.fields.get(dialect.env_key), dict) and isinstance(built.server, Stdio):
        # `read` has turned a number or a switch into text. In the file it keeps its type.
        typed = {name: each for name, each in written.items() if not isinstance(each, str) and name in built.server.env}
        wanted = wanted._replace(fields=overlay(wanted.fields, {dialect.env_key: typed})) if typed else wanted
    if type(built.server) is type(old) and not isinstance(entry.fields.get("transport"), dict):
        # The transport stays, and so does the user's way of naming it.
        wanted = wanted._replace(
            fields={field: value for field, value in wanted.fields.items() if field != dialect.type_key},
            drop=tuple(leaf for leaf in wanted.drop if leaf != (dialect.type_key,)),
        )
    return built.artifact._replace(value=wanted)


def _has_comments(entry: FoundEntry) -> bool:
    return _file_has_comments(file_stamps([entry.config.path]))


@lru_cache(maxsize=8)
def _file_has_comments(stamps: Stamps) -> bool:
    return any(has_comments(decode_lossy(disk.read_bytes(Path(path)) or b"")) for path, *_ in stamps)


def entry_slot(host: Host, config: ConfigFile, name: str) -> Artifact:
    """Where the entry goes, and how one of ours is recognised there."""
    dialect = config.dialect

    def recognises(fields: Any) -> bool:
        return is_ours(host, dialect.read(fields))

    return Artifact(
        config.path,
        dialect.slot(name),
        recognises=recognises,
        scaffold=dialect.scaffold or None,
        new_mode=config.new_mode,
        rejects=dialect.rejects,
    )


def _connect(spec: EntrySpec, server: Server, destination: Destination) -> tuple[Connection, dict[str, Value]]:
    """Returns the connection, and the user's headers that it carries over from the old entry."""
    connection, carried = connect(server, spec.access, spec.auth, destination), dict[str, Value]()
    if isinstance(server, Stdio):
        return connection, carried
    old = spec.carry_headers_from
    if (old_remote := remote_of(old)) and (behind_bridge(old) or isinstance(connection.server, Stdio)):
        # The engine keeps the user's headers within an entry, but not on their way into or out of a bridge entry.
        carried = _users_headers(spec.access, server, old_remote)
        with_carried = server._replace(headers={**server.headers, **carried})
        connection = connect(with_carried, spec.access, spec.auth, destination)
    if isinstance(connection.server, Stdio) and (spec.needs_oauth or (spec.auth == "oauth" and spec.access.keyless)):
        raise DoesNotFit("cannot sign in with OAuth to a server in its config file", CONNECTORS_ADVICE)
    if isinstance(connection.server, Stdio) and not spec.verbatim:
        bridge = fit_bridge(server, connection.server, may_inherit=_may_inherit(spec, destination))
        connection = connection._replace(server=bridge)
    return connection, carried


def _may_inherit(spec: EntrySpec, destination: Destination) -> bool:
    """A team's manifest is taken at its word: its entries may be at work in editors that we could not test."""
    return destination.config.dialect.passes_environment or (spec.is_committed and destination.project is not None)


def _render(access: Access, server: Server, config: ConfigFile) -> WantedEntry:
    if isinstance(server, Stdio) and config.command_prefix:
        words = (*config.command_prefix, server.command, *server.args)
        server = server._replace(command=words[0], args=words[1:])
    return _dropping(config.dialect.render(access.name, server), _old_key_fields(access, server, config.dialect))


def _dropping(wanted: WantedEntry, fields: Iterable[Leaf]) -> WantedEntry:
    return wanted._replace(drop=(*wanted.drop, *fields))


def _old_key_fields(access: Access, server: Server, dialect: Dialect) -> list[Leaf]:
    """Every field in which an earlier sign-in may have left the key."""
    if isinstance(server, Stdio):
        return [(dialect.env_key, access.style.variable)] if access.style.variable else []
    fields = dialect.header_leaves(access.own_headers)
    if not access.keyless:
        token_keys = (key for key in dialect.remote_only if key.startswith("bearer_token"))
        fields += [(key,) for key in token_keys if key not in dialect.remote_fields(server)]
    return fields


def _users_headers(access: Access, server: Remote, existing: Remote) -> dict[str, Value]:
    """The headers that the user added. A secret one is not carried to another origin."""
    ours = {name.lower() for name in (*access.own_headers, *server.headers)}
    stays_at_origin = same_origin(server.url, existing.url)
    return {
        name: value
        for name, value in existing.headers.items()
        if name.lower() not in ours
        and (stays_at_origin or not (isinstance(value, str) and is_secret_value(name, value)))
    }


def _stale_secrets(old: Server | None, new: Server) -> list[str]:
    """The variables and headers that `old` gave to another program or origin, and that `new` does not set itself."""
    if old is None or type(old) is not type(new) or _is_same_recipient(old, new):
        return []
    return [
        name
        for name, value in headers_or_env(old).items()
        if name not in headers_or_env(new) and name != MARK_HEADER
        if not isinstance(value, str) or names_a_secret(name) or is_secret_value(name, value)
    ]


def _is_same_recipient(old: Server, new: Server) -> bool:
    if isinstance(old, Remote) or isinstance(new, Remote):
        return isinstance(old, Remote) and isinstance(new, Remote) and same_origin(old.url, new.url)
    return _program_of(old) == _program_of(new)


def _program_of(server: Stdio) -> list[str]:
    """What tells one program from another: a runner such as npx counts together with its operands, less versions."""
    program = re.sub(r"(?i)\.(?:exe|cmd)\Z", "", server.command)
    if not re.fullmatch(_RUNNER, re.split(r"[/\\]", program)[-1]):
        return [program]
    operands = (word for word in server.args if not re.fullmatch(r"-[\w-]+", word))
    return [program, *(re.sub(r"(?<=\w)(?:@|==|:)(?:latest|v?\d[\w.-]*)\Z", "", word) for word in operands)]


def _keeps_user_value(spec: EntrySpec) -> KeepsUserValue:
    """Implements `EntrySpec.keeps_references` and `keeps_sse` for the engine, which asks about each differing value."""
    server = spec.server

    def keeps_user_value(entry: Any, keys: tuple[str | int, ...], users: Any, ours: Any) -> bool:
        if isinstance(server, Remote) and keys in (("type",), ("transport",)):
            return users == "sse" and spec.keeps_sse and server.url in entry.values()
        if isinstance(server, Remote):
            is_same_server = host_of(entry) == host_of({"url": server.url})
        else:
            is_same_server = any(server.command in _words(value)[:1] for value in entry.values())
        return is_same_server and _refers_to_same_secrets(str(keys[-1]), _words(users), _words(ours))

    return keeps_user_value


def _words(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [value] if isinstance(value, str) else []


def _refers_to_same_secrets(name: str, users: list[str], ours: list[str]) -> bool:
    """Whether the values differ only in that the user's has references where ours has secrets."""
    # An argument is named by the flag before it.
    return len(users) == len(ours) > 0 and all(
        theirs == mine or (re.search(_REFERENCE, theirs) and is_secret_setting(flag, mine))
        for flag, theirs, mine in zip((name, *ours), users, ours, strict=False)
    )
