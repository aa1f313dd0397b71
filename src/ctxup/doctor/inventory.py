"""Reads every entry back from the editors' own files, whoever wrote it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.launcher import arguments_if_ours, split_line
from ctxup.doctor.findings import Where
from ctxup.editors.base import ConfigFile, Editor, mentions
from ctxup.editors.dialect import is_switched_off
from ctxup.editors.registry import EDITORS
from ctxup.engine.reading import read_slot
from ctxup.engine.receipt import OwnedSlot
from ctxup.intent.request import Request
from ctxup.providers.registry import BY_SERVER, PROVIDERS
from ctxup.servers.entries import is_ours, read_entry, remote_of
from ctxup.servers.model import Remote, Server, Stdio, Value
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


@dataclass(frozen=True, eq=False)
class CheckedEntry:
    """One entry, as one editor reads it."""

    name: str
    editor: Editor
    project: Path | None
    config: ConfigFile
    fields: dict[str, Any] = field(repr=False)
    server: Server | None = field(repr=False)
    """None if it has neither a command nor a URL."""
    owned: OwnedSlot | None = field(repr=False)
    marked: bool
    """Whether it has ctxup's command or header. Anybody can copy those."""
    private: bool = False
    """Whether it is for one project, but in the user's own file."""

    @property
    def where(self) -> Where:
        return Where(self.editor.id, self.project, self.config.path)

    @property
    def in_project_file(self) -> bool:
        return self.project is not None and not self.private

    @property
    def recorded(self) -> bool:
        """Whether the receipt has it, with the same command or URL."""
        return self.owned is not None and self.owned.slot.identity(self.fields) == self.owned.identity

    @property
    def ours(self) -> bool:
        return self.recorded or (self.marked and (self.owned is not None or not self.in_project_file))

    @property
    def remote(self) -> Remote | None:
        """The remote server that it reaches, directly or through the bridge."""
        return remote_of(self.server)

    @property
    def switched_off(self) -> bool:
        return is_switched_off(self.fields)


class Unreadable(NamedTuple):
    name: str
    where: Where
    error: CtxupError


class Inventory(NamedTuple):
    names: list[str]
    scopes: list[Path | None]
    """The places to check, without projects that are gone."""
    entries: list[CheckedEntry]
    unreadable: list[Unreadable]
    user_level: list[CheckedEntry]
    """The user-level entries, even if only projects are checked. They show which URLs the user knows."""


def take_inventory(context: Context, request: Request, scopes: list[Path | None]) -> Inventory:
    added = sorted({owner.server for owner in context.receipt.owners} - {*BY_SERVER, ""})
    names = [PROVIDERS[request.provider].server] if request.provider else [*BY_SERVER, *added]
    editors = [EDITORS[each] for each in request.editors or EDITORS]
    scopes = [scope for scope in scopes if scope is None or scope.is_dir()]
    inventory = Inventory(names, scopes, [], [], [])
    for name in names:
        private = {editor.id: editor.private_configs(context.host, name) for editor in editors if any(scopes)}
        for scope in dict.fromkeys((None, *scopes)):
            files = [(each, file) for each in editors for file in config_files(context, each, name, scope)]
            own = [(each, private[each.id][scope]) for each in editors if scope and scope in private[each.id]]
            for found in (*_read(context, name, scope, files, False), *_read(context, name, scope, own, True)):
                if isinstance(found, CheckedEntry):
                    if scope is None:
                        inventory.user_level.append(found)
                    if scope in scopes:
                        inventory.entries.append(found)
                elif scope in scopes:
                    inventory.unreadable.append(found)
    return inventory


def _read(
    context: Context, name: str, scope: Path | None, files: list[tuple[Editor, ConfigFile]], private: bool
) -> Iterator[CheckedEntry | Unreadable]:
    seen: set[Path] = set()
    for editor, config in files:
        if not mentions(config.path, name):
            continue
        slot = config.dialect.slot(name)
        owned = context.owned_slots_in(config.path).get(slot.name)
        # A file that several editors read is checked for those it was written for, else for the first.
        readers = {each.id for each, file in files if file.path == config.path}
        owners = readers & {owner.editor for owner in owned.owners} if owned else set()
        if editor.id not in owners and (owners or config.path in seen):
            continue
        seen.add(config.path)
        try:
            if (fields := read_slot(config.path, slot)) is not None:
                server = read_entry(config, name)
                yield CheckedEntry(
                    name, editor, scope, config, fields, server, owned, is_ours(context.host, server), private
                )
        except CtxupError as error:
            yield Unreadable(name, Where(editor.id, scope, config.path), error)


def headers_or_variables(server: Server) -> Mapping[str, Value]:
    """Its headers, or its variables."""
    return server.headers if isinstance(server, Remote) else server.env


def started_by(host: Host, server: Server) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """The words of its command or header helper, and their arguments if the program is ctxup."""
    words = (server.command, *server.args) if isinstance(server, Stdio) else split_line(host, server.helper)
    return words, arguments_if_ours(words[0], words[1:]) if words else None
