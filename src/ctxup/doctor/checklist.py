"""Picks from the inventory the entries that doctor checks, and adds what the receipt says about each."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.doctor.findings import Where
from ctxup.engine.receipt import OwnedSlot
from ctxup.intent.request import Request
from ctxup.intent.selection import requested_providers
from ctxup.providers.base import Provider
from ctxup.providers.registry import PROVIDERS
from ctxup.servers.inventory import NO_SERVER, FoundEntry, Inventory, take_inventory
from ctxup.servers.model import Remote
from ctxup.servers.wrappers import is_ours, remote_of
from ctxup.state.context import Context


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CheckedEntry(FoundEntry):
    owned: OwnedSlot | None
    """The receipt's record of it."""
    marked: bool
    """Whether it has ctxup's command or header. Anybody can copy those."""

    @property
    def where(self) -> Where:
        return Where(self.editor.id, self.project, self.config.path)

    @property
    def in_project_file(self) -> bool:
        return self.scope == "project"

    @property
    def is_incomplete(self) -> bool:
        """Whether it has neither a command nor a URL."""
        return self.server is NO_SERVER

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
        return self.config.dialect.is_switched_off(self.fields)


class Unreadable(NamedTuple):
    name: str
    where: Where
    error: CtxupError


class Checklist(NamedTuple):
    names: list[str]
    """The providers' servers, and those that ctxup has added."""
    scopes: list[Path | None]
    """The scopes to check, without projects that are gone."""
    entries: list[CheckedEntry]
    unreadable: list[Unreadable]
    user_level: list[CheckedEntry]
    """The user-level entries, even if only projects are checked. They show which URLs the user knows."""

    def providers_in_projects(self) -> list[tuple[Provider, Path]]:
        """Pairs each provider that has an entry with each project that is checked."""
        in_use = {entry.name for entry in (*self.entries, *self.user_level)}
        providers = [each for each in PROVIDERS.values() if each.server in in_use]
        return [(provider, project) for provider in providers for project in self.scopes if project]


def make_checklist(context: Context, request: Request, scopes: list[Path | None]) -> Checklist:
    added = () if request.provider else sorted({owner.server for owner in context.added_owners} - {""})
    names = [*(provider.server for provider in requested_providers(request)), *added]
    scopes = [scope for scope in scopes if scope is None or scope.is_dir()]
    position = {scope: number for number, scope in enumerate(dict.fromkeys((None, *scopes)))}
    checklist = Checklist(names, scopes, [], [], [])
    for name in names:
        inventory = take_inventory(context, list(position), request.editors, name=name, with_taken_out=False)
        entries = sorted(_checked(context, inventory), key=lambda each: (position[each.project], each.scope == "local"))
        checklist.user_level.extend(each for each in entries if each.project is None)
        checklist.entries.extend(each for each in entries if each.project in scopes)
        for file in (each for each in inventory.unreadable if each.project in scopes):
            owned = context.owned_slots_in(file.path).values()
            owners = {owner.editor for slot in owned for owner in slot.owners if owner.server == name}
            for editor in _checked_for([each.id for each in file.readers], owners):
                checklist.unreadable.append(Unreadable(name, Where(editor, file.project, file.path), file.error))
    return checklist


def _checked(context: Context, inventory: Inventory) -> list[CheckedEntry]:
    found = (*inventory.entries, *inventory.incomplete)
    readers: dict[tuple[Path, Path | None], list[str]] = {}
    for entry in found:
        readers.setdefault((entry.config.path, entry.project), []).append(entry.editor.id)
    checked = []
    for entry in found:
        owned = context.owned_slots_in(entry.config.path).get(entry.config.dialect.slot(entry.name).name)
        owners = {owner.editor for owner in owned.owners} if owned else set()
        if entry.editor.id in _checked_for(readers[entry.config.path, entry.project], owners):
            checked.append(CheckedEntry(**vars(entry), owned=owned, marked=is_ours(context.host, entry.server)))
    return checked


def _checked_for(readers: list[str], owners: set[str]) -> list[str]:
    """A file that several editors read is checked for those that it was written for, else for the first."""
    return [each for each in dict.fromkeys(readers) if each in owners] or readers[:1]
