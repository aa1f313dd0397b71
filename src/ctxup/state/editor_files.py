"""Finds an editor's config files, also when a variable or `--config-path` has moved them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from os.path import realpath
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ANY_SERVER, ConfigFile, Editor, Obstacle, peek
from ctxup.editors.registry import EDITORS
from ctxup.engine.entry_values import Entry
from ctxup.engine.goal import Owner
from ctxup.engine.slots import EntrySlot
from ctxup.state.context import Context


def location_of(host: Host, editor: Editor) -> dict[str, str]:
    """The variables that move the editor's user-level files in this environment."""
    return {name: str(host.env_path(name)) for name in editor.variables if host.env_path(name)}


def profiles_of(
    context: Context, editor: Editor, server: str, project: Path | None, *, only_in_use: bool = False
) -> list[Host]:
    """The host as each profile of the editor sees it.

    Someone who ran setup under two values of CLAUDE_CONFIG_DIR has two profiles, and a later command serves
    both, whatever its own environment. `only_in_use` leaves out the present profile if only others are set up.
    """
    host, present = context.host, location_of(context.host, editor)
    others = [each for each in ({}, *context.choices.locations(editor.id)) if each != present]
    if project or not others:
        return [host]
    other_variables = {name: value for name, value in host.env.items() if name not in editor.variables}
    owner = Owner(server, "", editor.id, "configs")

    def is_in_use(profile: Host) -> bool:
        files = _with_former(editor.configs(profile, None, server), server)
        paths = (config.path for config in files if config.path.exists())
        if server == ANY_SERVER:
            return any(paths)
        return any(owner in owned.owners for path in paths for owned in context.owned_slots_in(path).values())

    profiles = [profile for each in others if is_in_use(profile := replace(host, env=other_variables | each))]
    if not (only_in_use and profiles) or is_in_use(host):
        return [host, *profiles]
    was_moved_here = present and any(config.path.exists() for config in editor.configs(host, None, server))
    return [host, *profiles] if was_moved_here else profiles


def config_files(
    context: Context, editor: Editor, server: str, project: Path | None, *, only_in_use: bool = False
) -> list[ConfigFile]:
    """The files that have the entry or would get it. Until it has been moved, that is its former file."""
    if project:
        return _with_former(editor.configs(context.host, project, server), server)
    if named := context.choices.config_path(editor.id):
        return [ConfigFile(named, editor.dialect)]
    profiles = profiles_of(context, editor, server, None, only_in_use=only_in_use)
    files = {config.path: config for host in profiles for config in editor.configs(host, None, server)}
    return _with_former(files.values(), server)


def _with_former(files: Iterable[ConfigFile], server: str) -> list[ConfigFile]:
    def has_entry(config: ConfigFile) -> bool:
        return server == ANY_SERVER or server in config.dialect.entries_in(peek(config.path, config.dialect.syntax))

    found = []
    for config in files:
        if former := config.formerly if config.formerly and has_entry(config.formerly) else None:
            found.append(former._replace(moves_to=config))
        if not former or has_entry(config):
            found.append(config)
    return found


def obstacle_to(
    context: Context, editor: Editor, name: str, file: Path, entry: Entry, project: Path | None
) -> Obstacle | None:
    """What keeps the editor from loading the entry in `file` when it runs in `project`, in that file's profile."""
    if type(editor).obstacle is Editor.obstacle:
        return None
    first, *others = profiles_of(context, editor, name, None)
    owning = (host for host in others if any(config.path == file for config in editor.configs(host, None, name)))
    return editor.obstacle(next(owning, first), project, name, entry)


def files_to_write(
    context: Context, editor: Editor, server: str, project: Path | None, *, only_in_use: bool
) -> list[ConfigFile]:
    """The same as `config_files`, but a project file that editors share is in the dialect of the first of them."""
    files = config_files(context, editor, server, project, only_in_use=only_in_use)
    saved = context.choices.scope(server, project)
    if project is None or saved.is_shared:
        return files
    earlier = takewhile(lambda other: other is not editor, EDITORS.values())
    installed = [other for other in earlier if saved.part(other.id, "configs")]
    theirs = [config for other in installed for config in other.configs(context.host, project, server)]
    first = {(config.path, config.dialect.container): config for config in reversed(theirs)}
    return [first.get((own.path, own.dialect.container), own) for own in files]


def other_recorded_files(
    context: Context, editor: Editor, server: str, known: list[ConfigFile]
) -> Iterator[ConfigFile]:
    """The user-level entries that we wrote outside the `known` files, such as a migrated per-project one."""
    owner = Owner(server, "", editor.id, "configs")
    seen = {(realpath(config.path), config.dialect.container) for config in known}
    for path, owned in context.owned_slots():
        if owner in owned.owners and isinstance(owned.slot, EntrySlot):
            container = owned.slot.keys[:-1]
            if (realpath(path), container) not in seen and container[-1:] == editor.dialect.container:
                yield ConfigFile(path, replace(editor.dialect, container=container))


def all_user_level_files(context: Context, server: str) -> Iterator[tuple[Editor, ConfigFile]]:
    """Every user-level file of every editor that could hold the entry."""
    for editor in EDITORS.values():
        files = config_files(context, editor, server, None)
        for config in (*files, *other_recorded_files(context, editor, server, files)):
            yield editor, config
