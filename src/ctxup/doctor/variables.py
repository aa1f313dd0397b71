"""Fills in an entry's variables the way its editor does."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.doctor.checklist import CheckedEntry
from ctxup.formats.text import decode_lossy
from ctxup.servers.model import Remote, Server, Stdio, Value, Variable
from ctxup.servers.wrappers import behind_bridge

_NAME = r"[A-Za-z_]\w*"
# Each of these includes, or takes the place of, the form that ctxup writes.
_WIDER_FORMS = {
    "${NAME:-default}": rf"\$\{{(?P<name>{_NAME})(?::-(?P<default>[^}}]*))?\}}",
    "${env:NAME}": rf"\$\{{env:(?P<name>{_NAME})\}}",
}
_ONLY_EDITOR_KNOWS = re.compile(r"\$\{(?:input|command|config):|\{file:|\$\{\{|\$\{workspaceFolder")
_ANY_REFERENCE = re.compile(rf"(?:\w+ )?(?:\$\{{(?:env:)?|\{{env:)({_NAME})(?::-[^}}]*)?\}}")


class Expanded(NamedTuple):
    server: Server
    used: dict[str, str]
    """The variables that went into it."""
    unset: list[str]
    unknown_form: list[str]
    """Variables that it names in a way that its editor sends on as it stands."""
    needs_editor: bool
    """It holds a value that only the editor can fill in, such as a prompt's answer."""


def expand(host: Host, entry: CheckedEntry, server: Server) -> Expanded:
    expander = _Expander(host, entry)
    if isinstance(server, Remote):
        filled: Server = server._replace(url=expander.text(server.url), headers=expander.values(server.headers))
    else:
        # A bridge inherits the variables that its editor has no way to pass on.
        bridge = behind_bridge(server)
        named = (each.name for each in (bridge.headers.values() if bridge else ()) if isinstance(each, Variable))
        env = {**{name: Variable(name) for name in named}, **server.env}
        command, *args = map(expander.text, (server.command, *server.args))
        filled = Stdio(command, tuple(args), expander.values(env), expander.text(server.cwd))
    needs_editor = expander.needs_editor or bool(entry.fields.get("envFile"))
    return Expanded(filled, expander.used, sorted(expander.unset), sorted(expander.unknown_form), needs_editor)


class _Expander:
    def __init__(self, host: Host, entry: CheckedEntry) -> None:
        expands, spelling = entry.config.dialect.expands, entry.config.dialect.variable
        written = re.escape(spelling).replace("NAME", f"(?P<name>{_NAME})")
        self._form = next((form for name, form in _WIDER_FORMS.items() if name in expands), written)
        self._form += rf"|\$(?P<bare>{_NAME})" if "$NAME" in expands else ""
        self._env = {**(_dotenv(host, entry) if ".env" in expands else {}), **host.env}
        folders = (
            {"${userHome}": host.home, "${workspaceFolder}": entry.project} if "${workspaceFolder}" in expands else {}
        )
        self._folders = {reference: str(folder) for reference, folder in folders.items() if folder}
        self.used: dict[str, str] = {}
        self.unset: set[str] = set()
        self.unknown_form: set[str] = set()
        self.needs_editor = False

    def values(self, values: Mapping[str, Value]) -> dict[str, Value]:
        return {name: self._value(value) for name, value in values.items()}

    def text(self, text: str) -> str:
        for reference, folder in self._folders.items():
            text = text.replace(reference, folder)
        self.needs_editor |= _ONLY_EDITOR_KNOWS.search(text) is not None
        return re.sub(self._form, self._replacement, text) if self._form else text

    def _value(self, value: Value) -> str:
        if isinstance(value, Variable):
            return value.prefix + self._look_up(value.name, None)
        filled = self.text(str(value))
        if filled == value and not self.needs_editor and (match := _ANY_REFERENCE.fullmatch(filled)):
            self.unknown_form.add(match[1])
        return filled

    def _replacement(self, match: re.Match[str]) -> str:
        groups = match.groupdict()
        return self._look_up(groups["name"] or groups["bare"], groups.get("default"))

    def _look_up(self, name: str, default: str | None) -> str:
        if value := self._env.get(name):
            self.used[name] = value
        elif default is None:
            self.unset.add(name)
        return value or default or ""


def _dotenv(host: Host, entry: CheckedEntry) -> dict[str, str]:
    """The variables in the .env beside the editor's user-level settings."""
    try:
        data = disk.read_bytes(entry.editor.configs(host, None, entry.name)[0].path.with_name(".env")) or b""
    except CtxupError:
        return {}
    lines = re.findall(rf"(?m)^[ \t]*(?:export +)?({_NAME})[ \t]*=(.*)$", decode_lossy(data))
    return {name: value.strip().strip("\"'") for name, value in lines}
