"""A store's triggers in one small file, so that a tool call that matches none loads neither SQLite nor a topic.

The file names the state of the folder that it was made from, and is compared with every topic's stamp on each call.
So a hand edit or a `git pull` counts at once.
"""

import json
import os
from operator import attrgetter

from ctxup.memory.model.folder import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.search.database import Database
    from ctxup.memory.store.store import Store

    Triggers = dict[str, dict[str, list[str]]]

COMMANDS = "commands"
PATHS = "paths"
# Part of the file's name. Increase it whenever a topic's triggers are read differently.
_FORMAT = 1
_STAMP = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino")


def triggers_of(store: "Store", kind: str) -> dict[str, list[str]]:
    """Returns the COMMANDS or the PATHS of each active topic that has some, by the topic's name."""
    path = f"{store.cache_stem}-triggers-v{_FORMAT}.json"
    try:
        state = _state_of(store)
    except OSError:  # A file has just gone, or the folder cannot be listed. The catalog deals with both.
        state = ""
    try:
        with open(path, "rb") as file:
            cached: Triggers = json.load(file)[state]
        return cached[kind]
    except (OSError, ValueError, LookupError, TypeError):
        return _rebuild(store, path, state)[kind]


def _state_of(store: "Store") -> str:
    """Like `folder.scan` for the whole folder at once. This is most of the hook's work, and so is a third quicker."""
    folder = store.folder_path
    names = [name for name in os.listdir(folder) if name.endswith(".md")]
    descriptor = os.open(folder, os.O_RDONLY) if os.stat in os.supports_dir_fd else None
    try:
        paths = [os.path.join(folder, name) for name in names] if descriptor is None else names
        stamps = tuple([_STAMP(os.lstat(path, dir_fd=descriptor)) for path in paths])
    finally:
        if descriptor is not None:
            os.close(descriptor)
    listing = os.fsencode("/".join([*names, "", *sorted(store.hidden)]))
    return f"{hash(stamps)} {checksum(listing)} {store.config.phrase_check}"


def _rebuild(store: "Store", path: str, state: str) -> "Triggers":
    from contextlib import suppress

    from ctxup.base.errors import CtxupError

    def ask(database: "Database") -> "tuple[Triggers, bool]":
        topics = database.with_triggers(hide_injections=store.config.phrase_check)
        found = {
            COMMANDS: {topic.name: list(topic.commands) for topic in topics if topic.commands},
            PATHS: {topic.name: list(topic.paths) for topic in topics if topic.paths},
        }
        return found, all(database.stamps().values()) and not store.catalog.pending

    try:
        triggers, is_settled = store.catalog.ask(ask)
    except CtxupError:
        return {COMMANDS: {}, PATHS: {}}
    # A file that has only just changed has no stamp yet, since a second change might not alter it.
    if is_settled and state:
        # A reader that finds half of this file cannot parse it, and asks the catalog.
        with suppress(OSError), open(path, "w", encoding="utf-8") as file:
            file.write(json.dumps({state: triggers}))
    return triggers
