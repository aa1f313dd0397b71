"""Converts between a server and its entry in an editor's config file."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import field, replace
from typing import Any, Literal

from ctxup.base.frozen import frozen
from ctxup.base.records import NamedTuple
from ctxup.engine.entry_values import Entry, Leaf, WantedEntry, value_at
from ctxup.engine.slots import EntrySlot, ListedEntrySlot
from ctxup.formats.document import KeyPath, Syntax
from ctxup.servers import model as servers
from ctxup.servers.model import Placeholder, Remote, Server, Stdio, Template, Transport, Value, Variable

# Values for `Dialect.rejects`.
UTF16 = frozenset({"UTF-16"})
STRICT_JSON = UTF16 | {"comments", "trailing commas", "a BOM"}

_URL_KEYS = ("url", "serverUrl", "httpUrl", "uri")
_HEADER_KEYS = ("headers", "http_headers")
_STDIO_ONLY = ("command", "args", "env", "environment", "cwd", "envFile")
_ALWAYS_READ = ("type", "transport", "name", "args", "cwd", "enabled", "disabled")
_TRANSPORT_NAMES = ("", "stdio", "local", "remote", "http", "streamablehttp", "sse")
# Editor-specific keys, in lower case and without `_`. A copy that dropped one would break, or would allow more.
_SIGNIFICANT_KEYS = {
    "takes variables from a file": ("envfile",),
    "takes variables from its editor's own store": ("envkeys",),
    "signs in": ("auth", "authprovidertype", "bearertoken", "httpheadershelperenvvars", "oauthresource", "scopes"),
    "runs in a sandbox": ("sandboxenabled", "sandbox"),
    "limits its tools": (
        *("includetools", "excludetools", "enabledtools", "disabledtools"),
        *("availabletools", "allowedtools", "blockedtools"),
    ),
}

Expansion = Literal[
    "${NAME:-default}", "$NAME", "${env:NAME}", "${workspaceFolder}", "${input:id}", "{file:path}", ".env"
]
"""A way in which an editor fills in values. `${workspaceFolder}` stands for `${userHome}` and the like too."""

_PATTERNS: Mapping[Expansion, tuple[str, ...]] = {
    "${workspaceFolder}": (servers.WORKSPACE_FOLDER, servers.USER_HOME, servers.EDITORS_OWN),
    "${input:id}": (servers.INPUT,),
    "{file:path}": (servers.FILE_CONTENT,),
    "${env:NAME}": (servers.ENV_VARIABLE,),
    "${NAME:-default}": (servers.VARIABLE_WITH_DEFAULT,),
    "$NAME": (servers.BARE_VARIABLE,),
}


class Timeout(NamedTuple):
    """The key that says how long the editor waits for a server's answer."""

    key: str
    units_per_second: int


SECONDS, MILLISECONDS = Timeout("timeout", 1), Timeout("timeout", 1000)


@frozen
class Dialect:
    """How one kind of config file describes an MCP server. The defaults are what most editors use."""

    container: KeyPath = ("mcpServers",)
    """The keys that lead to the object with the entries."""
    name_key: str = ""
    """If the entries are a list instead, the key under which each has its name."""
    syntax: Syntax = "json"
    type_key: str = "type"
    stdio_type: str = ""
    """The value of `type_key` for a stdio server. If it is empty, the key is left out."""
    remote_type: str = ""
    """The same for a remote server."""
    sse_type: str = ""
    """The same for a server with the older SSE transport. Empty if no type stands for that."""
    plain_url: Literal["http", "sse", "either"] = "http"
    """The transport that the editor uses for a `url` whose type names neither. With "either" it tries both."""
    command_key: str = "command"
    env_key: str = "env"
    url_key: str = "url"
    """Empty if the file cannot name a remote server."""
    headers_key: str = "headers"
    headers_inside: str = ""
    """The key of an object that contains `headers_key`, if the entry does not contain it directly."""
    helper_key: str = ""
    """The key for a command that prints the headers, if the editor supports one."""
    helper_suits_projects: bool = True
    """False if such a command in a project's file would break the server for a teammate who lacks ctxup."""
    variable: str = ""
    """How a value refers to an environment variable, with `NAME` for its name. Empty if it cannot."""
    expands: frozenset[Expansion] = frozenset()
    """What the editor expands in an entry, besides the `variable` form."""
    cwd_key: str = ""
    """The key for a command's working folder, if the editor has one."""
    timeout: Timeout | None = None
    switch: Literal["", "enabled", "disabled"] = ""
    """The key that turns an entry on or off, if the editor has one."""
    may_honour: tuple[str, ...] = ("enabled", "disabled", "cwd")
    """The keys that the editor may obey besides `switch` and `cwd_key`. Narrow it after testing the real editor."""
    passes_environment: bool = False
    """Whether the editor is known to hand its whole environment to a command. Many pass on only a few variables."""
    oauth: bool = False
    """Whether the editor can sign in to a remote server with OAuth."""
    bearer_only: bool = False
    """Whether `Authorization: Bearer` is the only header that the editor accepts as a sign-in."""
    stdio_only: tuple[str, ...] = ()
    """More keys that the editor rejects in a remote entry."""
    remote_only: tuple[str, ...] = ()
    """More keys that the editor rejects in a stdio entry."""
    more_read_keys: tuple[str, ...] = ()
    """Keys that a subclass's `read` understands, although `render` does not write them."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Fields that a new entry gets, and that the user may then change."""
    up_front: Mapping[str, Any] = field(default_factory=dict)
    """More `defaults`, which make the editor load a small server's tools at once. They must not make it required."""
    scaffold: Mapping[str, Any] = field(default_factory=dict)
    """Top-level fields that a new file gets."""
    rejects: frozenset[str] = UTF16
    """What the editor cannot parse in this file, such as comments."""

    @property
    def stdio_keys(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(filter(None, (self.command_key, self.env_key, *_STDIO_ONLY, self.cwd_key, *self.stdio_only)))
        )

    @property
    def remote_keys(self) -> tuple[str, ...]:
        return tuple(filter(None, (*_URL_KEYS, *_HEADER_KEYS, self.headers_inside, self.helper_key, *self.remote_only)))

    @property
    def header_maps(self) -> tuple[str, ...]:
        """The keys under which an entry has headers."""
        return (self.headers_key,)

    def header_leaves(self, headers: Collection[str]) -> list[Leaf]:
        """Returns every place in an entry where one of these headers could be."""
        above = (self.headers_inside,) if self.headers_inside else ()
        return [(*above, where, header) for where in self.header_maps for header in headers]

    @property
    def takes_sse(self) -> bool:
        return bool(self.url_key) and (bool(self.sse_type) or self.plain_url != "http")

    @property
    def switch_keys(self) -> tuple[str, ...]:
        """The keys that turn an entry off."""
        return (self.switch,) if self.switch else tuple(key for key in self.may_honour if key != "cwd")

    @property
    def may_use_cwd(self) -> bool:
        return bool(self.cwd_key) or "cwd" in self.may_honour

    def is_switched_off(self, entry: Entry) -> bool:
        return any(entry.get(key) is (key == "disabled") for key in self.switch_keys)

    def entries_in(self, data: Any) -> dict[str, Entry]:
        """Finds every entry in a parsed file, by name."""
        found = value_at(data, tuple(map(str, self.container)))
        if self.name_key:
            items = [dict(item) for item in found if isinstance(item, dict)] if isinstance(found, list) else []
            return {str(item.pop(self.name_key)): item for item in items if self.name_key in item}
        entries = found.items() if isinstance(found, dict) else ()
        return {str(name): entry for name, entry in entries if isinstance(entry, dict)}

    def slot(self, name: str) -> EntrySlot:
        """Describes the place of the entry called `name` to the engine."""
        connection = (*self.stdio_keys, *self.remote_keys, "type", "transport")
        address = (self.command_key, *_URL_KEYS)
        if self.name_key:
            return ListedEntrySlot(self.syntax, (*self.container, name), connection, address, self.name_key)
        return EntrySlot(self.syntax, (*self.container, name), connection, address)

    def takes_variables(self, server: Server) -> bool:
        """Whether this server's entry can refer to environment variables."""
        return bool(self.variable)

    def spelling_of(self, placeholder: Placeholder) -> str | None:
        """How the editor spells a placeholder, or None if it would not fill it in."""
        if placeholder.kind == "variable" and placeholder.default is None:
            return self.variable.replace("NAME", placeholder.name) or None
        text = str(placeholder)
        return text if servers.parts_of(self.read_text(text)) == (placeholder,) else None

    def render(self, name: str, server: Server) -> WantedEntry:
        """Returns the fields to write for a server, and the keys of the other transport to remove."""
        server = servers.with_texts(server, self.spell_text)
        if isinstance(server, Stdio):
            kind, fields = self.stdio_type, self.stdio_fields(server)
            if server.cwd and self.cwd_key:
                fields[self.cwd_key] = server.cwd
            stale = (*self.remote_keys, "args")
        else:
            kind, fields = self.remote_type, self.remote_fields(server)
            if server.transport == "sse" and self.plain_url == "sse":
                kind, fields = self.sse_type, {"url": fields.pop(self.url_key), **fields}
            elif server.transport == "sse":
                kind = self.sse_type or kind
            stale = (*self.stdio_keys, *_URL_KEYS, self.helper_key)
        if server.timeout and self.timeout:
            fields[self.timeout.key] = math.ceil(round(server.timeout * self.timeout.units_per_second, 3))
        if not server.enabled and self.switch:
            fields[self.switch] = self.switch == "disabled"
        fields = {self.type_key: kind, **fields} if kind else fields
        drop = tuple((key,) for key in (*stale, "type", "transport") if key and key not in fields)
        return WantedEntry(fields, drop, {key: value for key, value in self.defaults.items() if key not in fields})

    def stdio_fields(self, server: Stdio) -> Entry:
        return {
            self.command_key: server.command,
            "args": list(server.args),
            **self.spell_values(self.env_key, server.env),
        }

    def remote_fields(self, server: Remote) -> Entry:
        helper = {self.helper_key: server.helper} if server.helper else {}
        headers = self.spell_values(self.headers_key, server.headers)
        if headers and self.headers_inside:
            headers = {self.headers_inside: headers}
        return {self.url_key: server.url, **headers, **helper}

    def spell_values(self, key: str, values: Mapping[str, Value]) -> Entry:
        """Returns `{key: values}` with variables in the editor's syntax, or nothing if there are no values."""
        written = {
            name: value.prefix + self.variable.replace("NAME", value.name) if isinstance(value, Variable) else value
            for name, value in values.items()
        }
        return {key: written} if written else {}

    def spell_text(self, text: str) -> str:
        """Returns plain text with the placeholders in the editor's syntax, as far as it has one for them."""
        parts = servers.parts_of(text)
        if servers.parts_of(self.read_text(str(text))) == parts:
            return str(text)
        return "".join(part if isinstance(part, str) else self.spelling_of(part) or str(part) for part in parts)

    def read(self, entry: Entry) -> Server | None:
        """Parses an entry, whoever wrote it. Returns None if it has neither a URL nor a command."""
        timeout, enabled = self.read_timeout(entry), not self.is_switched_off(entry)
        if isinstance(entry.get("transport"), dict):  # Cline's CLI nests the fields like this.
            entry = entry["transport"]
        url = next((entry[key] for key in _URL_KEYS if isinstance(entry.get(key), str)), None)
        if url is not None:
            found = value_at(entry, (self.headers_inside, self.headers_key)) or entry.get(self.headers_key)
            headers, helper = self.read_values(found), str(entry.get(self.helper_key, ""))
            return Remote(self.read_text(url), headers, helper, self.read_transport(entry, url), timeout, enabled)
        command, args = entry.get(self.command_key), entry.get("args")
        words = [
            *(command if isinstance(command, list) else [command]),
            *(args if isinstance(args, list) else []),
        ]
        if not words or not isinstance(words[0], str):
            return None
        # Some editors fill in variables only for a remote server.
        reader = self if self.takes_variables(Stdio("")) or not self.variable else replace(self, variable="")
        program, *arguments = (reader.read_text(_as_text(word)) for word in words)
        folder = entry.get(self.cwd_key or "cwd") if self.may_use_cwd else None
        cwd = reader.read_text(folder) if isinstance(folder, str) else ""
        return Stdio(program, tuple(arguments), reader.read_values(entry.get(self.env_key)), cwd, timeout, enabled)

    def untranslatable(self, entry: Entry) -> list[str]:
        """Why what `read` returns does not mean the same as the entry. Each phrase follows the word "it"."""
        nested = entry.get("transport")
        fields = {**entry, **nested, "transport": ""} if isinstance(nested, dict) else entry
        reasons = []
        if kind := self.foreign_transport(entry):
            reasons.append(f"uses the transport {kind}")
        if fields.get(self.command_key) and any(fields.get(key) for key in _URL_KEYS):
            reasons.append("has both a command and a URL")
        for key in self.unread_keys(fields):
            if meaning := _meaning_of(key, fields[key]):
                reasons.append(f"{meaning} with `{key}`")
        return [*reasons, *(f"has a value of an unexpected type in `{key}`" for key in self._mistyped(fields))]

    def foreign_transport(self, entry: Entry) -> str:
        """The entry's type, if that is not stdio, streamable HTTP or SSE."""
        nested = entry.get("transport")
        fields = nested if isinstance(nested, dict) else entry
        kind = str(fields.get(self.type_key) or fields.get("type") or fields.get("transport") or "")
        return "" if re.sub("[-_]", "", kind.lower()) in _TRANSPORT_NAMES else kind

    def _mistyped(self, fields: Entry) -> Iterator[str]:
        """The keys whose values `read` would skip, or turn into text."""
        maps, switches = (self.env_key, *self.header_maps), self.switch_keys
        for key, value in fields.items():
            if key in maps:
                is_right = isinstance(value, dict) and all(isinstance(each, str) for each in value.values())
            elif key in ("args", "env_vars") or (key == self.command_key and isinstance(value, list)):
                is_right = isinstance(value, list) and all(isinstance(each, str) for each in value)
            elif key in switches:
                is_right = isinstance(value, bool)
            else:
                is_right = isinstance(value, str) or key not in (self.cwd_key or "cwd", self.helper_key)
            if not (is_right or value is None):
                yield key

    def unread_keys(self, entry: Entry) -> list[str]:
        """The keys of an entry that say something which `read` leaves out."""
        server = self.read(entry)
        understood = {
            *(self.render("", server).fields if server else ()),
            *_ALWAYS_READ,
            *_URL_KEYS,
            *self.more_read_keys,
        }
        understood -= set() if self.may_use_cwd else {"cwd"}
        return [
            str(key)
            for key, value in entry.items()
            if key not in understood and value not in (None, "", [], {}, self.defaults.get(key))
        ]

    def read_transport(self, entry: Entry, url: str) -> Transport:
        kind = str(entry.get(self.type_key) or entry.get("type") or entry.get("transport") or "").lower()
        if kind and kind in ("sse", self.sse_type.lower()):
            return "sse"
        if self.plain_url == "sse" and isinstance(entry.get("url"), str) and not (self.remote_type and kind):
            return "sse"
        # The editor finds out by trying. We cannot, but nearly every SSE server has this path.
        is_likely = self.plain_url == "either" and "http" not in kind and re.search(r"/sse/?(?:[?#]|\Z)", url)
        return "sse" if is_likely else "http"

    def read_timeout(self, entry: Entry) -> float | None:
        found = entry.get(self.timeout.key) if self.timeout else None
        if not self.timeout or isinstance(found, bool) or not isinstance(found, int | float) or not 0 < found < 1e12:
            return None
        return found / self.timeout.units_per_second

    def read_text(self, text: str) -> str:
        """Returns a `Template` if the editor would fill in any part of the text."""
        if "$" not in text and "{" not in text:
            return text
        patterns = [pattern for form, each in _PATTERNS.items() if form in self.expands for pattern in each]
        if self.variable:
            patterns.append(re.escape(self.variable).replace("NAME", r"(?P<name>[A-Za-z_]\w*)"))
        return Template.parse(text, patterns)

    def read_values(self, found: Any) -> dict[str, Value]:
        """Parses an entry's headers or environment, recognising references to variables."""

        def read_one(text: str) -> Value:
            match = self.variable and re.fullmatch(rf"(\w+ )?{self.variable_pattern}", text)
            return Variable(match[2], match[1] or "") if match else self.read_text(text)

        values = found.items() if isinstance(found, dict) else ()
        return {str(name): read_one(_as_text(value)) for name, value in values}

    @property
    def variable_pattern(self) -> str:
        """A regular expression for a reference to a variable. Its group is the variable's name."""
        return re.escape(self.variable).replace("NAME", r"([A-Za-z_]\w*)")


def _meaning_of(key: str, value: Any) -> str:
    """What an editor's own key does to the server, or "" if it only affects the editor, as approvals do."""
    name = key.lower().replace("_", "")
    if name == "tools" and isinstance(value, list) and value != ["*"]:
        return "limits its tools"
    if name == "oauth" and isinstance(value, dict) and {"clientId", "client_id", "scopes", "scope"} & value.keys():
        return "signs in"
    return next((meaning for meaning, names in _SIGNIFICANT_KEYS.items() if value and name in names), "")


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
