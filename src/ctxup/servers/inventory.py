"""The inventory: every MCP entry in every editor's files, whoever wrote it. All commands find entries here."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ctxup.base.errors import CtxupError, suggest
from ctxup.base.frozen import mutable
from ctxup.base.host import Host
from ctxup.base.project_root import can_be_project
from ctxup.base.records import NamedTuple
from ctxup.base.terminal_text import one_line
from ctxup.editors.base import ANY_SERVER, ConfigFile, Editor, mentions
from ctxup.editors.registry import EDITORS
from ctxup.engine.entry_values import Entry
from ctxup.engine.goal import Owner
from ctxup.engine.journal import Journal
from ctxup.engine.reading import read_data, read_slot, reading_once, remembered
from ctxup.engine.receipt import OwnedSlot
from ctxup.engine.slots import TAKEN_OUT, EntrySlot, TakenOutSlot
from ctxup.formats.document import KeyPath
from ctxup.providers.registry import BY_SERVER
from ctxup.secrets.known import UNKNOWN_FILE
from ctxup.servers.model import Server, Stdio
from ctxup.state.choices import in_registry_order, scope_from_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files, profiles_of

if TYPE_CHECKING:
    from ctxup.providers.base import Provider

EntryScope = Literal["global", "project", "local"]
"""A "local" entry applies to one project but is stored outside it, for this user only."""

LocalEntries = Literal["none", "in scope", "all"]
"""Which local entries to look for: none, those of the given projects, or those of any project."""

NO_SERVER = Stdio("")
"""Stands in for the server of an entry that has neither a command nor a URL."""


@dataclass(frozen=True, eq=False, repr=False)
class FoundEntry:
    """One entry, as one editor reads it."""

    name: str
    editor: Editor
    config: ConfigFile
    scope: EntryScope
    project: Path | None
    fields: Entry
    """The entry as it is in the file."""
    server: Server
    """What the editor starts or connects to, which may be one of ctxup's wrappers."""
    taken_out_by: frozenset[Owner] = frozenset()
    """If `disable` took the entry out of its file, the owners of that record in the receipt."""

    @property
    def provider(self) -> "Provider | None":
        """The provider whose entry has this name. `setup` and `uninstall` manage such an entry."""
        return BY_SERVER.get(self.name)

    @property
    def file_scope(self) -> Path | None:
        """The project that the entry's file is in. Unlike `project`, it is None for a local entry."""
        return self.project if self.scope == "project" else None


class UnreadableFile(NamedTuple):
    config: ConfigFile
    project: Path | None
    error: CtxupError
    readers: list[Editor]

    @property
    def path(self) -> Path:
        return self.config.path

    @property
    def editor(self) -> Editor:
        return self.readers[0]


@mutable
class Inventory:
    entries: list[FoundEntry] = field(default_factory=list)
    """An entry in a file that several editors read is here once for each of them."""
    incomplete: list[FoundEntry] = field(default_factory=list)
    """The entries that have neither a command nor a URL."""
    unreadable: list[UnreadableFile] = field(default_factory=list)
    replaced: list[FoundEntry] = field(default_factory=list)
    """The entries that ours took the place of, which are kept in the receipt. `take_full_inventory` finds them."""

    def named(self, name: str) -> list[FoundEntry]:
        return [entry for entry in self.entries if entry.name == name]

    def unreadable_with(self, name: str) -> list[UnreadableFile]:
        """The unreadable files that may have an entry with this name."""
        return [each for each in self.unreadable if each.error.code != "unparsable" or mentions(each.path, name)]


@reading_once()
def take_inventory(
    context: Context,
    scopes: Sequence[Path | None],
    editors: Iterable[str] | None = None,
    *,
    name: str = ANY_SERVER,
    local: LocalEntries = "in scope",
    with_taken_out: bool = True,
) -> Inventory:
    """Reads the entries in these scopes, editor by editor.

    With `name`, only the files that mention it are parsed. It may become part of a path, so it must be a valid name.
    `with_taken_out` includes the entries that `disable` took out of their files.
    """
    inventory, editor_ids = Inventory(), tuple(editors or EDITORS)
    parsed: dict[Path, dict[str, Any]] = {}
    unreadable: dict[Path, UnreadableFile] = {}
    for editor in (EDITORS[each] for each in editor_ids):
        for config, scope, project in _files_of(context, editor, scopes, name, local):
            try:
                found = _entries_in(config, name, parsed)
            except CtxupError as error:
                unreadable.setdefault(config.path, UnreadableFile(config, project, error, []))
                unreadable[config.path].readers.append(editor)
                continue
            for entry_name, fields in found.items():
                server = server_in(config, fields)
                entry = FoundEntry(entry_name, editor, config, scope, project, fields, server or NO_SERVER)
                (inventory.entries if server else inventory.incomplete).append(entry)
    inventory.unreadable += unreadable.values()
    for entry in _taken_out_entries(context, scopes) if with_taken_out else ():
        if entry.editor.id in editor_ids and name in (ANY_SERVER, entry.name):
            inventory.entries.append(entry)
    return inventory


def known_projects(context: Context) -> list[Path]:
    """Every existing project that a command has touched, or that an editor's own files list."""
    host = context.host
    stashed = (owner.project for _, version in context.receipt.set_aside for owner in version.owned.owners)
    listed = (
        folder
        for editor in EDITORS.values()
        if type(editor).listed_projects is not Editor.listed_projects
        for profile in profiles_of(context, editor, ANY_SERVER, None)
        for folder in editor.listed_projects(profile)
    )
    folders = {*map(str, (*context.projects, *context.choices.touched_projects)), *stashed, *listed}
    folders |= _secured_projects(context, folders)
    existing = {os.path.realpath(each) for each in folders if os.path.isabs(each) and os.path.isdir(each)}
    return sorted(Path(each) for each in existing if can_be_project(each, host.home))


def _secured_projects(context: Context, known: Collection[str]) -> set[str]:
    """Further projects with a stored secret. The receipt lacks them if it was lost, or if 0.2.0 secured them."""
    host, used_in, found = context.host, context.secrets.used_in(), set[str]()
    if UNKNOWN_FILE in used_in:
        journal = Journal(host.state_dir)
        runs = (run for run in map(journal.read, journal.numbers()) if run and run.command.startswith("secure"))
        found |= {owner.project for run in runs for file in run.files for owner in file.owners}
    paths = [Path(each) for each in used_in if each != UNKNOWN_FILE]
    configs = (config for editor in EDITORS.values() for config in editor.configs(host, None, ANY_SERVER))
    for path in set(paths) - {config.path.resolve() for config in configs} if paths else ():
        folders = [each for each in path.parents[:3] if can_be_project(str(each), host.home)]
        if not any(str(each) in known for each in folders):
            found |= {str(each) for each in folders if path in _files_for_any_entry(host, each)}
    return found


def take_full_inventory(context: Context, *more_projects: Path) -> Inventory:
    """Every entry that an editor has or may get back: also those that ctxup has replaced and would restore."""
    scopes = list(dict.fromkeys((None, *known_projects(context), *context.projects, *more_projects)))
    inventory = take_inventory(context, scopes, local="all")
    for path, owned in context.owned_slots():
        if isinstance(owned.slot, EntrySlot) and isinstance(owned.displaced, dict):
            inventory.replaced += _from_receipt(context, path, owned, owned.slot.keys, owned.displaced)
    return inventory


def _files_of(
    context: Context, editor: Editor, scopes: Sequence[Path | None], name: str, local: LocalEntries
) -> Iterator[tuple[ConfigFile, EntryScope, Path | None]]:
    for scope in scopes:
        files = config_files(context, editor, name, scope)
        for config in _existing(files) if name == ANY_SERVER else files:
            yield config, "project" if scope else "global", scope
    if local == "none" or (local == "in scope" and not any(scopes)):
        return
    projects = {os.path.realpath(scope): scope for scope in scopes if scope}
    if type(editor).private_configs is Editor.private_configs:
        return
    for profile in profiles_of(context, editor, name, None):
        for folder, config in editor.private_configs(profile, name).items():
            in_scope = projects.get(os.path.realpath(folder) if "\0" not in str(folder) else "")
            if in_scope or local == "all":
                yield config, "local", in_scope or folder


def _existing(files: list[ConfigFile]) -> Iterator[ConfigFile]:
    """Those of the files and their `formerly` files that exist. A name with `ANY_SERVER` in it is a glob."""
    for config in (*files, *(each.formerly for each in files if each.formerly)):
        is_glob = ANY_SERVER in config.path.name
        for path in sorted(config.path.parent.glob(config.path.name)) if is_glob else [config.path]:
            if os.path.lexists(path):
                yield config._replace(path=path)


def _entries_in(config: ConfigFile, name: str, parsed: dict[Path, dict[str, Any]]) -> dict[str, Entry]:
    if name != ANY_SERVER:
        fields = _fields_of(config, name)
        return {} if fields is None else {name: fields}
    if config.path not in parsed:
        parsed[config.path] = read_data(config.path, config.dialect.syntax)
    return config.dialect.entries_in(parsed[config.path])


def _fields_of(config: ConfigFile, name: str) -> Entry | None:
    return read_slot(config.path, config.dialect.slot(name)) if mentions(config.path, name) else None


def read_entry(config: ConfigFile, name: str) -> Server | None:
    """Reads one entry from one file. Raises if the file mentions the name but cannot be parsed."""
    fields = _fields_of(config, name)
    return server_in(config, fields) if fields else None


def server_in(config: ConfigFile, fields: Entry) -> Server | None:
    """Parses an entry of this file, without the words that a sandboxed editor puts before a command."""
    server = config.dialect.read(fields)
    prefix = config.command_prefix
    if isinstance(server, Stdio) and prefix and (server.command, *server.args)[: len(prefix)] == prefix:
        command, *args = server.args[len(prefix) - 1 :] or ("",)
        return server._replace(command=command, args=tuple(args))
    return server


def _taken_out_entries(context: Context, scopes: Sequence[Path | None]) -> Iterator[FoundEntry]:
    """Reads the entries that `disable` took out of their files back from the receipt."""
    for path, owned in context.owned_slots():
        slot = owned.slot
        if not (isinstance(slot, TakenOutSlot) and owned.displaced):
            continue
        if any(scope_from_key(owner.project) in scopes for owner in owned.owners) and _is_absent(path, slot):
            for entry in _from_receipt(context, path, owned, slot.keys, owned.displaced["entry"]):
                yield replace(entry, server=entry.server._replace(enabled=False), taken_out_by=owned.owners)


def _from_receipt(context: Context, path: Path, owned: OwnedSlot, keys: KeyPath, fields: Entry) -> Iterator[FoundEntry]:
    """The entry that was at `keys` in the file, once for each of the record's editors."""
    for owner in sorted(owned.owners):
        project, editor = scope_from_key(owner.project), EDITORS.get(owner.editor)
        if editor is None:
            continue
        files = config_files(context, editor, owner.server, project)
        known = next((each for each in files if each.path.resolve() == path), None)
        dialect = replace(known.dialect if known else editor.dialect, container=keys[:-1])
        config = known._replace(dialect=dialect) if known else ConfigFile(path, dialect)
        scope: EntryScope = "global" if project is None else "project" if known else "local"
        if server := server_in(config, fields):
            yield FoundEntry(owner.server, editor, config, scope, project, fields, server)


def is_taken_out(context: Context, path: Path, name: str) -> bool:
    def read() -> dict[Any, list[TakenOutSlot]]:
        by_name: dict[Any, list[TakenOutSlot]] = {}
        for owned in context.owned_slots_in(path).values():
            if isinstance(owned.slot, TakenOutSlot):
                by_name.setdefault(owned.slot.keys[-1], []).append(owned.slot)
        return by_name

    return any(_is_absent(path, slot) for slot in remembered((path, "taken out"), read).get(name, ()))


def _is_absent(path: Path, slot: TakenOutSlot) -> bool:
    try:
        return bool(read_slot(path, slot) == TAKEN_OUT)
    except CtxupError:  # Whoever edits the file will report what is wrong with it.
        return True


def as_seen_by(editors: Collection[str], entries: Sequence[FoundEntry]) -> list[FoundEntry]:
    """A project's file may be read by editors that the user lacks. It counts for these editors, else for the first."""
    read_by_them = {entry.config.path for entry in entries if entry.editor.id in editors}
    first_reader = {entry.config.path: entry.editor for entry in reversed(entries)}
    return [
        entry
        for entry in entries
        if entry.editor.id in editors
        or (entry.config.path not in read_by_them and first_reader[entry.config.path] is entry.editor)
    ]


def once_per_file(entries: Iterable[FoundEntry]) -> list[FoundEntry]:
    """Keeps an entry that several editors read only for the first of them."""
    first: dict[tuple[str, str], FoundEntry] = {}
    for entry in entries:
        first.setdefault((os.path.realpath(entry.config.path), entry.config.dialect.slot(entry.name).name), entry)
    return list(first.values())


def editors_with_entry(context: Context, name: str, scopes: Iterable[Path | None]) -> tuple[str, ...]:
    """The editors that have the entry, or an unreadable file that mentions it, at user level or in these scopes."""
    return _editors_with(context, name, list(dict.fromkeys((None, *scopes))))


def names_with_entry(context: Context, names: Collection[str], scopes: Iterable[Path | None]) -> set[str]:
    """Those of the names that some editor has an entry for, at user level or in these scopes."""
    found = {name for name in names if _editors_with(context, name, [None])}
    for project in filter(None, scopes):
        # Listing every editor's files is the slow step, so it is done once for all names.
        missing = [name for name in names if name not in found]
        files = _files_for_any_entry(context.host, project) if missing else []
        likely = (name for name in missing if any(ANY_SERVER in file.name or mentions(file, name) for file in files))
        found.update(name for name in likely if _editors_with(context, name, [project]))
    return found


def _editors_with(context: Context, name: str, scopes: Sequence[Path | None]) -> tuple[str, ...]:
    inventory = take_inventory(context, scopes, name=name, local="none", with_taken_out=False)
    first_readers = {entry.config.path: entry.editor.id for entry in reversed(inventory.entries)}
    return in_registry_order((*first_readers.values(), *(each.editor.id for each in inventory.unreadable)))


def _files_for_any_entry(host: Host, project: Path) -> list[Path]:
    """The project's config files that exist, and the globs whose folders do."""
    configs = (config for editor in EDITORS.values() for config in editor.configs(host, project, ANY_SERVER))
    paths = (each.path for config in configs for each in (config, config.formerly) if each)
    return [path for path in paths if os.access(path.parent if ANY_SERVER in path.name else path, os.F_OK)]


def no_such_server(name: str, entries: Iterable[FoundEntry], editor: str | None = None) -> CtxupError:
    known = sorted({one_line(entry.name, 70) for entry in entries})
    who = f"{EDITORS[editor].name} has no" if editor else "No editor has a"
    return CtxupError(
        f"{who} server called '{one_line(name, 70)}' here.",
        suggest(name, known) if known else "`ctxup list` shows the servers that there are.",
        code="no_such_server",
    )
