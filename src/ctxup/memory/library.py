"""The memory's front door. Tools, hooks and commands call `open_memory`, then only the `Library` that it returns.

A hook loads this module on every event, so each method imports the part that it needs.
"""

import os
import time

from ctxup.base.errors import CtxupError
from ctxup.memory.store.discovery import PERSONAL, PROJECT, SCOPES, Location, find_stores, personal_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ctxup.formats.blocks import Markers
    from ctxup.memory.importers.planner import Importer, ImportStep, OtherSource
    from ctxup.memory.model.lesson import Lesson
    from ctxup.memory.model.summary import Summary
    from ctxup.memory.model.topic import Topic, TopicFile
    from ctxup.memory.recall.delivery import Delivery
    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.recall.prompt import Explanation, Match
    from ctxup.memory.search.semantic import SemanticSearch, Track
    from ctxup.memory.store.discovery import AnyPath, UserFolders
    from ctxup.memory.store.store import Store
    from ctxup.memory.store.writer import SavedLesson, Writer
    from ctxup.memory.upkeep.check import Finding
    from ctxup.memory.upkeep.log import Change

__all__ = [
    "PERSONAL",
    "PROJECT",
    "SCOPES",
    "Delivery",
    "ImportStep",
    "Importer",
    "Library",
    "Match",
    "OtherSource",
    "Store",
    "open_memory",
]

# How long a hook may spend filling empty caches. The next hook continues where it stopped.
HOOK_INDEXING_SECONDS = 1.5
# How long a search waits for the vectors of new topics.
_VECTOR_SECONDS = 3


def open_memory(
    machine: "UserFolders",
    folders: "Sequence[AnyPath]" = (),
    *,
    personal: bool = True,
    existing_only: bool = False,
    in_hook: bool = False,
    dry_run: bool = False,
) -> "Library":
    """Opens the stores that apply in `folders`, and unless `personal` is False, the user's personal one.

    The first store is the primary one, which gets new topics: that of `folders[0]` itself, or with no folder the
    personal one. It is included even if it is missing, disabled or broken. With `existing_only` there is no primary
    store, and the library may be empty. `in_hook` limits the time spent indexing. With `dry_run`, a change is
    checked as usual but not written.
    """
    locations = [each for each in find_stores(machine, folders) if personal or each.scope != PERSONAL]
    primary = None
    if not existing_only:
        wanted = Location(str(folders[0])) if folders else personal_location(machine.config_dir)
        primary = next((each for each in locations if (each.root, each.scope) == (wanted.root, wanted.scope)), wanted)
    deadline = time.monotonic() + HOOK_INDEXING_SECONDS if in_hook else None
    return Library(machine, primary, [each for each in locations if each is not primary], deadline, dry_run=dry_run)


class Library:
    """An ordered list of named stores, nearest first. Reads cover them all, and the nearest wins a topic's name."""

    def __init__(
        self,
        machine: "UserFolders",
        primary: Location | None,
        others: list[Location],
        deadline: float | None,
        *,
        dry_run: bool,
    ) -> None:
        self.machine = machine
        self.dry_run = dry_run
        self._deadline = deadline
        self.warnings: list[str] = []
        """Messages that the caller should pass on to the user or the model."""
        self.paused: list[CtxupError] = []
        """For each store that was left out as disabled or misconfigured, the reason."""
        self.stores = [self._open(primary)] if primary else []
        for store in [self._open(location) for location in others]:
            if self._is_readable(store) and all(store.folder_path != each.folder_path for each in self.stores):
                self.stores.append(store)

    def _open(self, location: Location) -> "Store":
        from ctxup.memory.store.store import Store

        return Store(location, self.machine, self.warnings, self._deadline)

    def _is_readable(self, store: "Store") -> bool:
        """Records why a store cannot be read, instead of raising: the other stores must still work."""
        # A config that cannot be read might say "disabled", so it is treated as if it did.
        if store.config.problem or store.config.disabled:
            disabled = CtxupError(f'The memory of {store.root} is paused: its config sets "disabled".')
            self.paused.append(store.config.problem or disabled)
            return False
        try:
            if not os.access(store.folder_path, os.R_OK):
                store.file_names()  # Raises with the cause.
        except CtxupError as error:
            self.warnings.append(str(error))
            if error.code != "unreadable":
                self.paused.append(error)
            return False
        return os.path.isdir(store.folder_path)

    # Stores

    @property
    def primary(self) -> "Store":
        return self.stores[0]

    @property
    def personal_store(self) -> "Store":
        """The personal store, whether or not it exists or is one of `stores`."""
        return self._open(personal_location(self.machine.config_dir))

    def label(self, store: "Store") -> str:
        """Says in a listing which store a topic is from. It is empty for a project's primary store."""
        from ctxup.base.terminal_text import one_line

        if store.is_personal:
            return store.name
        return "" if store is self.primary else f"in {one_line(store.name) or 'the root'}"

    def display_path(self, store: "Store", name: str) -> str:
        """Returns a topic's path for a message: relative to the project if it is in the primary store."""
        return store.display_path(name) if store is self.primary else store.host.pretty(store.folder / f"{name}.md")

    def stores_with(self, name: str) -> "list[Store]":
        return [store for store in self.stores if store.has(name)]

    def store_of(self, name: str) -> "Store":
        """Returns the nearest store that has this topic, or else the primary one, which will report it as missing."""
        return next((store for store in self.stores if store.has(name)), self.primary)

    # Reading

    def page(self, offset: int = 0, limit: int = -1) -> "tuple[list[tuple[Store, Summary]], int]":
        """Returns one page of topics with the urgent lessons first, and the total number of topics."""
        import heapq

        end = None if limit < 0 else offset + limit
        listings, total = [], 0
        for store in self.stores:
            found, count = store.catalog.ask(lambda db: (db.page(-1 if end is None else end), db.count()))
            listings.append([(store, summary) for summary in found])
            total += count
        return list(heapq.merge(*listings, key=lambda listed: not listed[1].is_urgent))[offset:end], total

    def search(self, query: str, limit: int) -> "list[tuple[Store, Summary, str]]":
        """Returns the best matches, each with a snippet."""
        from ctxup.memory.search.finding import find_topics, snippet
        from ctxup.memory.store.reading import load_or_empty

        semantic = self._semantic_search(_VECTOR_SECONDS) if query.strip() else None
        found = [(store, each) for store in self.stores for each in find_topics(store.catalog, query, limit, semantic)]
        found.sort(key=lambda match: (match[1].retired, -match[1].score))
        return [(store, each, snippet(load_or_empty(store, each.name).topic, query)) for store, each in found[:limit]]

    def lessons(self, query: str, severity: str, category: str, limit: int) -> "list[tuple[Store, Summary, Topic]]":
        """Returns lessons by relevance, or by severity if the query is empty."""
        from ctxup.memory.model.summary import SEVERITIES
        from ctxup.memory.search.finding import find_lessons
        from ctxup.memory.store.reading import load_or_empty

        semantic = self._semantic_search(_VECTOR_SECONDS) if query.strip() else None
        found = [
            (store, lesson)
            for store in self.stores
            for lesson in find_lessons(store.catalog, query, severity, category, limit, semantic)
        ]
        found.sort(key=lambda match: (match[1].retired, -match[1].score, SEVERITIES.index(match[1].severity)))
        return [(store, each, load_or_empty(store, each.name).topic) for store, each in found[:limit]]

    def load(self, store: "Store", name: str) -> "TopicFile":
        from ctxup.memory.store.reading import load

        return load(store, name)

    def read(self, store: "Store", name: str) -> "TopicFile":
        """Like `load`, but adds the warnings that the topic's reader needs."""
        from ctxup.memory.store.reading import load_with_warnings

        return load_with_warnings(store, name)

    def has_history(self, store: "Store", name: str) -> bool:
        from ctxup.memory.store.history import History

        return bool(History(store).versions(name))

    def read_previous(self, store: "Store", name: str, steps: int) -> "TopicFile":
        """Returns a topic as it was `steps` saves or deletes ago on this machine."""
        from ctxup.memory.store.history import History

        return History(store).read(name, steps)

    def update_vectors(self) -> None:
        """If semantic search is on, starts to index what has changed, in the background."""
        self._semantic_search(wait=0)

    def _semantic_search(self, wait: float) -> "SemanticSearch | None":
        """Returns semantic search if it is on, after waiting up to `wait` seconds for each store's new vectors."""
        from ctxup.memory.search.finding import semantic_search

        if semantic := semantic_search(str(self.machine.state_dir), str(self.machine.cache_dir)):
            for store in self.stores:
                semantic.index_in_background(store.catalog, wait)
        return semantic

    # Writing

    def _writer(self, store: "Store") -> "Writer":
        from ctxup.memory.store.writer import Writer

        return Writer(store, dry_run=self.dry_run)

    def check_writable(self, store: "Store") -> None:
        self._writer(store).check_writable()

    def check_name(self, name: str, *, replace: bool) -> None:
        """Raises if `save` would refuse this name, whatever the text."""
        self._writer(self.primary).check_name(name, replace=replace)

    def save(self, name: str, content: str, *, replace: bool = True) -> list[str]:
        """Saves a topic in the primary store, and returns the names of the topics that this retired."""
        is_new = len(self.stores) > 1 and not self.primary.has(name)
        topic = self._writer(self.primary).save(name, content, replace=replace)
        retired = self._retire_superseded(self.primary, topic)
        for other in self.stores_with(name)[1:] if is_new else []:
            self.warnings.append(f"{self.display_path(other, name)} has the same name. It was not changed.")
        return retired

    def rewrite(self, store: "Store", before: "TopicFile", content: str) -> list[str]:
        """Like `save`, for a topic that was loaded earlier. Raises if somebody else has changed it since."""
        return self._retire_superseded(store, self._writer(store).rewrite(before, content))

    def save_lesson(self, lesson: "Lesson") -> "SavedLesson":
        return self._writer(self.primary).save_lesson(lesson)

    def pin(self, store: "Store", name: str, *, pinned: bool) -> bool:
        """Pins or unpins a topic, and returns whether that changed it."""
        return self._writer(store).pin(name, pinned=pinned)

    def delete(self, name: str) -> "tuple[Store, str]":
        """Deletes a topic from the nearest store that has it. Returns that store and the topic's exact name."""
        from ctxup.memory.model.topic import references

        store = self.store_of(name)
        name = self._writer(store).delete(name)
        for _, other in self.page()[0]:
            if name in references(f"{other.supersedes}, {other.superseded_by}") and not other.has_injection:
                self.warnings.append(f"'{other.name}' still refers to it. Remove that line from its frontmatter.")
        return store, name

    def refresh_indexes(self) -> None:
        """Updates each store's `index.md` if topics were added or removed by other means."""
        for store in self.stores:
            self._writer(store).refresh_index()

    def _retire_superseded(self, store: "Store", topic: "Topic") -> list[str]:
        if topic.is_retired:
            return []
        return [older for older in topic.superseded_names if self._retire(older, topic.name, store)]

    def _retire(self, older: str, newer: str, newer_store: "Store") -> bool:
        # A personal topic must leave no trace in a repository, nor may a project's text retire a personal topic.
        stores = [each for each in self.stores_with(older) if each.scope == newer_store.scope]
        if older == newer:
            self.warnings.append("A topic cannot supersede itself.")
        elif not stores:
            self.warnings.append(f"Nothing was retired: the {newer_store.scope} memory has no topic '{older}'.")
        else:
            try:
                return self._writer(newer_store if newer_store in stores else stores[0]).retire(older, newer)
            except CtxupError as error:
                self.warnings.append(f"'{older}' was not retired. {error}")
        return False

    # Recall: what a hook adds to the model's context

    def recall_at_start(self, listener: "Listener", *, for_subagent: bool = False) -> str:
        if not self.stores:
            return ""
        from ctxup.memory.recall.delivery import START, SUBAGENT
        from ctxup.memory.recall.opening import opening

        return opening(self.stores, listener, self.machine, SUBAGENT if for_subagent else START)

    def recall_for_commands(self, listener: "Listener", lines: "Sequence[str]") -> tuple[str, str]:
        """Returns the context to add before a shell runs these lines, and the reason for denying that, if any."""
        if not self.stores:
            return "", ""
        from ctxup.memory.recall.tool_call import before_commands

        return before_commands(self.stores, listener, lines)

    def recall_for_files(self, listener: "Listener", files: "Sequence[str]", folders: "Sequence[str]") -> str:
        """Returns the notes about files that were just read or edited, in a conversation that works in `folders`."""
        if not self.stores:
            return ""
        from ctxup.memory.recall.tool_call import after_files

        return after_files(self.stores, listener, files, folders, self.machine)

    def recall_for_prompt(self, listener: "Listener", prompt: str) -> str:
        """Returns the notes that match a prompt, and a reminder to save if the prompt calls for one."""
        from ctxup.memory.recall.reminder import reminder_to_save

        reminder = "" if self.paused else reminder_to_save(listener, prompt)
        if not self.stores:  # Without a memory, the hook does not load SQLite.
            return reminder
        from ctxup.memory.recall.prompt import notes_for

        listener.room -= len(reminder) + 1
        return "\n".join(filter(None, (notes_for(self.stores, listener, prompt, self.machine), reminder)))

    def preview(self, room: int) -> "Listener":
        """Returns a listener for the methods above that has been told nothing, and of which no record is kept."""
        from ctxup.memory.recall.preview import Preview

        return Preview(room)

    def explain_prompt(self, prompt: str, track: "Track") -> "Explanation":
        """Returns what a prompt would bring and what it would just miss, without recording a use."""
        from ctxup.memory.recall.prompt import explain

        return explain(self.stores, prompt, self.machine, track)

    def record_use(self, store: "Store", name: str) -> None:
        """Records that a conversation needed a topic, which moves it up in later openings."""
        from ctxup.memory.recall.activity import Activity

        Activity(store.cache_stem).record_use([name])

    # Upkeep and import

    def check(self) -> "tuple[list[Finding], int]":
        """Checks the personal store, or else all of the project's. Returns the findings and the number of topics."""
        from ctxup.memory.upkeep.check import check

        return check(self.primary)

    def log(self, name: str, limit: int) -> "list[tuple[Store, Change]]":
        """Returns the changes to one topic, or with no `name` to all, newest first."""
        from ctxup.memory.upkeep.log import log

        return log(self.stores, name, limit)

    def last_changes(self, store: "Store") -> "dict[str, Change]":
        from ctxup.memory.upkeep.log import last_changes

        return last_changes(store)

    def importer(self, own_blocks: "Sequence[Markers]", *, again: bool = False) -> "Importer":
        """Returns the planner of imports into the primary store. `Importer` describes the arguments."""
        from ctxup.memory.importers.planner import Importer

        return Importer(self.primary, self.personal_store, own_blocks, again=again)

    def apply_import(self, steps: "Sequence[ImportStep]") -> "list[ImportStep]":
        """Writes the planned topics. Returns the steps, with any that failed turned into refusals."""
        from ctxup.memory.importers.planner import apply

        return apply(steps)
