"""A store's triggers in one small file, so that a tool call that matches none loads neither SQLite nor a topic.

The file names the state of the folder that it was made from, and is compared with every topic's stamp on each call.
So a hand edit or a `git pull` counts at once.
"""

import json

from ctxup.memory.model.folder import checksum, scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.search.database import Database
    from ctxup.memory.store.store import Store

    Triggers = dict[str, dict[str, list[str]]]

COMMANDS = "commands"
PATHS = "paths"
# Part of the file's name. Increase it whenever a topic's triggers are read differently.
_FORMAT = 1


def triggers_of(store: "Store", kind: str) -> dict[str, list[str]]:
    """Returns the COMMANDS or the PATHS of each active topic that has some, by the topic's name."""
    path = f"{store.cache_stem}-triggers-v{_FORMAT}.json"
    try:
        stamps = scan(store.folder_path)
    except OSError:
        return {}
    for name in store.hidden:
        stamps.pop(name, None)
    if not stamps:
        return {}
    state = f"{hash(tuple(stamps.values()))} {checksum('/'.join(stamps).encode())} {store.config.phrase_check}"
    try:
        with open(path, "rb") as file:
            cached: Triggers = json.load(file)[state]
        return cached[kind]
    except (OSError, ValueError, LookupError, TypeError):
        return _rebuild(store, stamps, path, state)[kind]


def _rebuild(store: "Store", stamps: dict[str, int], path: str, state: str) -> "Triggers":
    from contextlib import suppress

    from ctxup.base.errors import CtxupError

    def ask(database: "Database") -> "tuple[Triggers, bool]":
        topics = database.with_triggers(hide_injections=store.config.phrase_check)
        found = {
            COMMANDS: {topic.name: list(topic.commands) for topic in topics if topic.commands},
            PATHS: {topic.name: list(topic.paths) for topic in topics if topic.paths},
        }
        return found, database.stamps() == stamps

    try:
        triggers, is_settled = store.catalog.ask(ask)
    except CtxupError:
        return {COMMANDS: {}, PATHS: {}}
    # The stamps differ while a file has only just changed, or is still waiting to be indexed.
    if is_settled:
        # A reader that finds half of this file cannot parse it, and asks the catalog.
        with suppress(OSError), open(path, "w", encoding="utf-8") as file:
            file.write(json.dumps({state: triggers}))
    return triggers
