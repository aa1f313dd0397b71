"""Recall around a tool call: finds the topics whose triggers match its commands or files, and the packages it enters.

This runs around most tool calls and nearly always finds nothing, so it loads the rest of recall only after a match.
"""

import os
import time

from ctxup.base.project_root import find_root, is_inside
from ctxup.memory.recall.trigger_cache import COMMANDS, PATHS, triggers_of
from ctxup.memory.store.discovery import roots_above
from ctxup.memory.store.location import PROJECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import TypeVar

    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.store.location import UserFolders
    from ctxup.memory.store.store import Store

    Item = TypeVar("Item")

# A hundred triggers take about a millisecond.
_SECONDS_PER_STORE = 0.1
_MAX_TEXT = 200_000


class Hit:
    """A topic, and its trigger that matched."""

    def __init__(self, store: "Store", name: str, trigger: str) -> None:
        self.store = store
        self.name = name
        self.trigger = trigger
        self.key = f"{store.folder_path}/{name}"
        """Identifies the topic in a conversation's log."""


class _Budget:
    """The CPU time for one store's triggers. They may come with a cloned repository, and must not slow every call."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._end = time.process_time() + _SECONDS_PER_STORE

    def over(self, items: "Iterable[Item]") -> "Iterator[Item]":
        """Yields the items until the time is used up."""
        for item in items:
            if time.process_time() > self._end:
                return
            yield item


def before_commands(stores: "Sequence[Store]", listener: "Listener", lines: "Sequence[str]") -> tuple[str, str]:
    hits = _hits_for_commands(stores, lines)
    if not (hits := [hit for hit in hits if listener.enforces or not listener.has_recorded(hit.key)]):
        return "", ""
    from ctxup.memory.recall.triggered import pause

    return pause(hits, listener)


def after_files(
    stores: "Sequence[Store]",
    listener: "Listener",
    files: "Sequence[str]",
    folders: "Sequence[str]",
    machine: "UserFolders",
) -> str:
    texts, home = [], str(machine.home)
    if hits := [hit for hit in _hits_for_files(stores, files, home) if not listener.has_claimed(hit.key)]:
        from ctxup.memory.recall.triggered import file_notes

        texts.append(file_notes(hits, listener))
        listener.used += len(texts[0]) + 1
    projects = [roots[-1] for folder in folders if (roots := roots_above(folder, home))]
    packages = [store for store in stores if store.kind == PROJECT and store.root not in projects]
    if new := [store for store in packages if listener.claim(store.folder_path)]:
        from ctxup.memory.recall.delivery import PACKAGE
        from ctxup.memory.recall.opening import opening

        texts.append(opening(new, listener, machine, PACKAGE))
    return "\n".join(filter(None, texts))


def _hits_for_commands(stores: "Sequence[Store]", lines: "Sequence[str]") -> list[Hit]:
    # Reading the lines is the dearer part, and is needed only if they have all the plain words of a trigger.
    text = "\n".join(line[:_MAX_TEXT] for line in lines).replace('"', "").replace("'", "").lower()
    hits: dict[str, Hit] = {}
    commands = None
    for store in stores:
        triggers = [(name, trigger) for name, own in triggers_of(store, COMMANDS).items() for trigger in own]
        budget = _Budget()
        for name, trigger in budget.over(triggers):
            if not _may_be_in(trigger, text) or store.is_shadowed(name):
                continue
            from ctxup.memory.model.command_trigger import Commands, CommandTrigger

            if commands is None:
                commands = Commands(*lines)
                budget.restart()
            if CommandTrigger(trigger).matches(commands):
                hit = Hit(store, name, trigger)
                hits.setdefault(hit.key, hit)
    return list(hits.values())


def _may_be_in(trigger: str, text: str) -> bool:
    """False if the trigger has a plain word that is nowhere in the text. Other words have several spellings."""
    plain = (word for word in trigger.lower().split() if word.isalnum() and word not in ("install", "run"))
    return "'" in trigger or '"' in trigger or all(word in text for word in plain)


def _hits_for_files(stores: "Sequence[Store]", files: "Sequence[str]", home: str) -> list[Hit]:
    hits = []
    for store in stores:
        if not (topics := triggers_of(store, PATHS)):
            continue
        from ctxup.memory.model.path_trigger import matching_glob

        paths = [path for file in files for path in _relative_paths(store, file, home)]
        budget = _Budget()
        for name, globs in budget.over(topics.items()):
            if glob := next(filter(None, (matching_glob(budget.over(globs), path) for path in paths)), ""):
                hits.append(Hit(store, name, glob))
    return hits


def _relative_paths(store: "Store", file: str, home: str) -> list[str]:
    """Returns a file's path from the store's project. A store that serves many also uses the file's repository."""
    folder, name = os.path.split(file)
    folder = os.path.realpath(folder)
    roots = [] if store.is_personal else [store.project]
    if store.scope != PROJECT:
        roots.append(find_root(folder, home) or folder)
    inside = (os.path.join(folder, name)[len(root) + 1 :] for root in roots if is_inside(folder, root))
    return [path.replace(os.sep, "/") for path in inside]
