"""The memory's front door. Tools, hooks and commands call `open_memory`, then only the `Library` that it returns.

A hook loads this module on every event, so each method imports the part that it needs.
"""

import os
import time

from ctxup.base.errors import CtxupError
from ctxup.base.project_root import find_root
from ctxup.memory.store.author import Author, Seen
from ctxup.memory.store.discovery import ALWAYS, FINDERS, Viewpoint, personal_location, primary_location
from ctxup.memory.store.location import (
    CLAUDE_CODE,
    EDITOR,
    KINDS,
    PACKAGE,
    PERSONAL,
    PROJECT,
    SCOPES,
    WORKSPACE,
    WORKTREE,
    Location,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from ctxup.formats.blocks import Markers
    from ctxup.memory.importers.planner import Importer, ImportStep, OtherSource
    from ctxup.memory.model.lesson import Lesson
    from ctxup.memory.model.summary import Summary
    from ctxup.memory.model.topic import Topic, TopicFile
    from ctxup.memory.recall.delivery import Delivery
    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.recall.prompt import Explanation, Match
    from ctxup.memory.review.finding import ReviewFinding
    from ctxup.memory.review.review import Review
    from ctxup.memory.search.semantic import SemanticSearch, Track
    from ctxup.memory.store.location import AnyPath, UserFolders
    from ctxup.memory.store.store import Store
    from ctxup.memory.store.writer import SavedLesson, Writer
    from ctxup.memory.upkeep.check import Finding
    from ctxup.memory.upkeep.log import Change
    from ctxup.memory.upkeep.stats import Glance, Period, Stats, Use

__all__ = [
    "EDITOR",
    "PERSONAL",
    "PROJECT",
    "SCOPES",
    "WORKSPACE",
    "WORKTREE",
    "Author",
    "Delivery",
    "Glance",
    "ImportStep",
    "Importer",
    "Library",
    "Match",
    "OtherSource",
    "Period",
    "Review",
    "ReviewFinding",
    "Seen",
    "Stats",
    "Store",
    "Use",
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
    scope: str = "",
    personal: bool = True,
    shared: bool = False,
    existing_only: bool = False,
    in_hook: bool = False,
    quick: bool = False,
    dry_run: bool = False,
    author: Author | None = None,
) -> "Library":
    """Opens the stores that apply in `folders`, or with a `scope` only those of that scope.

    The first store is the primary one, which gets new topics: that of `folders[0]` itself, the nearest workspace's
    for that scope, or with no folder the personal one. It is included even if it is missing, disabled or broken.

    - `personal=False` leaves out the personal store. `shared`, for a server that others reach, also the editors'.
    - `existing_only`: there is no primary store, and the library may be empty.
    - `in_hook` limits indexing, and opens packages and editors' stores only for the moments that use them.
    - `quick` trusts the cached list of packages, as a hook does.
    - `dry_run`: a change is checked as usual, but not written.
    - `author` is who makes the changes. An editor does not get its own notes.
    """
    left_out = (PERSONAL, EDITOR) if shared else () if personal else (PERSONAL,)
    kinds = [kind for kind in KINDS if kind not in left_out and scope in ("", Location("", kind).scope)]
    view = Viewpoint(machine, folders, quick=quick or in_hook, dry_run=dry_run)
    library = Library(view, kinds, time.monotonic() + HOOK_INDEXING_SECONDS if in_hook else None, author)
    library.scope = scope
    if not existing_only:
        library.open_primary(primary_location(view, scope))
    library.open_kinds(ALWAYS if in_hook else KINDS, reader=author.name if author else "")
    return library


class Library:
    """An ordered list of named stores, nearest first. Reads cover them all, and the nearest wins a topic's name."""

    def __init__(self, view: Viewpoint, kinds: list[str], deadline: float | None, author: Author | None) -> None:
        self.machine = view.machine
        self.dry_run = view.dry_run
        self._view = view
        self._unopened_kinds = kinds
        self._deadline = deadline
        self.author = author or Author()
        self.warnings: list[str] = []
        """Messages that the caller should pass on to the user or the model."""
        self.unusable: list[CtxupError] = []
        """For each of the user's and the project's stores that is disabled or misconfigured, the reason."""
        self.stores: list[Store] = []
        self.scope = ""
        """The scope that was asked for, if any."""

    def open_primary(self, location: Location) -> None:
        self.stores = [self._open(location)]

    def open_kinds(self, kinds: "Sequence[str]", reader: str = "") -> None:
        """Adds the stores of these kinds, unless that was done. `reader` is the editor that will get their notes."""
        for kind in [each for each in self._unopened_kinds if each in kinds]:
            self._unopened_kinds.remove(kind)
            for location in () if kind == EDITOR and reader in CLAUDE_CODE else FINDERS[kind](self._view):
                if any((each.root, each.kind) == (location.root, location.kind) for each in self.stores):
                    continue
                store = self._open(location)
                if self._is_readable(store) and all(store.folder_path != each.folder_path for each in self.stores):
                    self.stores.append(store)
        self.stores.sort(key=lambda store: KINDS.index(store.kind))
        for position, store in enumerate(self.stores):
            store.nearer = self.stores[:position]

    def _open(self, location: Location) -> "Store":
        from ctxup.memory.store.store import Store

        store = Store(location, self.machine, self.warnings, self._deadline, self.author)
        store.viewed_from = next(iter(self._view.folders), "")
        return store

    def _is_readable(self, store: "Store") -> bool:
        """Records why a store cannot be read, instead of raising: the other stores must still work."""
        # A config that cannot be read might say "disabled", so it is treated as if it did.
        if store.config.problem or store.config.disabled:
            disabled = CtxupError(f'The memory of {store.root} is paused: its config sets "disabled".')
            if store.kind in (PROJECT, PERSONAL):
                self.unusable.append(store.config.problem or disabled)
            return False
        try:
            if not os.access(store.folder_path, os.R_OK):
                store.file_names()  # Raises with the cause.
        except CtxupError as error:
            self.warnings.append(str(error))
            if error.code != "unreadable" and store.kind in (PROJECT, PERSONAL):
                self.unusable.append(error)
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

    def primary_of(self, scope: str, folders: "Sequence[AnyPath]") -> "Store":
        """Returns the store that gets new topics of this scope in `folders`, even if it is not one of `stores`."""
        location = primary_location(Viewpoint(self.machine, folders, quick=True, dry_run=self.dry_run), scope)
        return next((store for store in self.stores if store.root == location.root), None) or self._open(location)

    def label(self, store: "Store") -> str:
        """Says in a listing which store a topic is from. It is empty for a project's primary store."""
        from ctxup.base.terminal_text import one_line

        if store.scope != PROJECT or store.kind == WORKTREE:
            return {WORKTREE: "uncommitted in another worktree", EDITOR: store.title}.get(store.kind, store.name)
        return "" if store is self.primary else f"in {one_line(store.name) or 'the root'}"

    def display_path(self, store: "Store", name: str) -> str:
        """Returns a topic's path for a message: relative to the project if it is in the primary store."""
        if store.kind == WORKTREE:
            store = self._original_store(store, name)
        return store.display_path(name) if store is self.primary else store.host.pretty(store.folder / f"{name}.md")

    def _original_store(self, store: "Store", name: str) -> "Store":
        """For a copy of another worktree's note, returns that worktree's store, if it still exists."""
        top = find_root(store.project, self.machine.home) if store.kind == WORKTREE else None
        if top is None:
            return store
        from ctxup.memory.store.worktrees import Uncommitted

        notes = Uncommitted(self.machine, top, store.project)
        checkout = notes.sources().get(name.removesuffix(".md"))
        return self._open(Location(notes.root_in(checkout))) if checkout else store

    def is_orphan(self, store: "Store", name: str) -> bool:
        """Whether a note was left uncommitted in a worktree that has been removed."""
        return store.kind == WORKTREE and self._original_store(store, name) is store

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

    def private_source(self, store: "Store", new: "Topic", met: "Sequence[str]") -> "tuple[Store, str] | None":
        """Returns the store and name of a private note that saving `new` in `store` would expose, if any."""
        from ctxup.memory.store.audience import private_source

        return private_source(self.stores, store, new, met) if store.scope == PROJECT else None

    def has_history(self, store: "Store", name: str) -> bool:
        from ctxup.memory.upkeep.versions import earlier_versions

        return bool(earlier_versions(store, name, 1))

    def store_with_history(self, name: str) -> "Store":
        """Like `store_of`, but also finds a topic that was deleted or moved."""
        from ctxup.memory.upkeep.versions import store_with_history

        return store_with_history(self.stores, name) or self.primary

    def read_previous(self, store: "Store", name: str, steps: int) -> "TopicFile":
        """Returns a topic as it was `steps` versions ago."""
        from ctxup.memory.model.topic import read_topic
        from ctxup.memory.upkeep.versions import earlier_version

        return read_topic(name, earlier_version(store, name, steps))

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

    def _writer(self, store: "Store", name: str = "") -> "Writer":
        """A change to another worktree's note goes to that worktree's file."""
        from ctxup.memory.store.writer import Writer

        return Writer(self._original_store(store, name), dry_run=self.dry_run)

    def check_writable(self, store: "Store", name: str = "") -> None:
        self._writer(store, name).check_writable()

    def check_editable(self, store: "Store", topic: "Topic") -> None:
        self._writer(store, topic.name).check_editable(topic)

    def check_name(self, name: str, *, replace: bool) -> None:
        """Raises if `save` would refuse this name, whatever the text."""
        self._writer(self.primary).check_name(name, replace=replace)

    def save(
        self, name: str, content: str, *, store: "Store | None" = None, replace: bool = True, seen: Seen | None = None
    ) -> list[str]:
        """Saves a topic, by default in the primary store. Returns the names of the topics that this retired.

        If the topic is no longer as it was `seen`, the error's code is "changed".
        """
        store = store or self.primary
        others = [] if len(self.stores) == 1 or store.has(name) else self.stores_with(name)
        topic = self._writer(store, name).save(name, content, replace=replace, seen=seen)
        for other in others:
            self.warnings.append(f"{self.display_path(other, name)} has the same name. It was not changed.")
        return self._retire_superseded(store, topic)

    def rewrite(self, store: "Store", before: "TopicFile", content: str) -> list[str]:
        """Like `save`, for a topic that was loaded earlier. It keeps the file's encoding."""
        return self._retire_superseded(store, self._writer(store, before.topic.name).rewrite(before, content))

    def lesson_with_title(self, lesson: "Lesson") -> "tuple[Store, str] | None":
        """Returns the store and name of the lesson that `save_lesson` would update, if any."""
        from ctxup.memory.store.lessons import has_title

        return next(((store, each.name) for store, each in self._lessons_near(lesson) if has_title(each, lesson)), None)

    def _lessons_near(self, lesson: "Lesson") -> "list[tuple[Store, Topic]]":
        from ctxup.memory.store.lessons import candidates

        return [(store, each) for store in self.stores if store.kind != EDITOR for each in candidates(store, lesson)]

    def save_lesson(self, lesson: "Lesson", *, seen: Seen | None = None) -> "SavedLesson":
        """Updates the nearest lesson with this title, or adds one to the primary store. `seen` is as in `save`."""
        from ctxup.memory.store.lessons import has_title, resembles

        near = self._lessons_near(lesson)
        for store, topic in near:
            if has_title(topic, lesson):
                return self._writer(store, topic.name).save_lesson(lesson, seen=seen)
        saved = self._writer(self.primary).save_lesson(lesson)
        for store, topic in [each for each in near if resembles(each[1], lesson)][:2]:
            self.warnings.append(
                f"The lesson '{topic.name}' in {store.title} is much like this one. If they say the same, "
                "delete one. To update a lesson, give its exact title."
            )
        return saved

    def pin(self, store: "Store", name: str, *, pinned: bool) -> bool:
        """Pins or unpins a topic, and returns whether that changed it."""
        return self._writer(store, name).pin(name, pinned=pinned)

    def deprecate(self, store: "Store", name: str) -> bool:
        """Retires a topic, and returns whether that changed it."""
        return self._writer(store, name).deprecate(name)

    def delete(self, store: "Store", name: str, *, seen: Seen | None = None) -> str:
        """Deletes a topic, and returns its exact name. `seen` is as in `save`."""
        from ctxup.memory.model.topic import references

        name = self._writer(store, name).delete(name, seen=seen)
        for _, other in self.page()[0]:
            if name in references(f"{other.supersedes}, {other.superseded_by}") and not other.has_injection:
                self.warnings.append(f"'{other.name}' still refers to it. Remove that line from its frontmatter.")
        return name

    def restore(self, store: "Store", name: str, steps: int) -> None:
        """Makes an earlier version the topic's text. The one that it replaces stays in history."""
        from ctxup.memory.upkeep.versions import earlier_version

        self._writer(store, name).restore(name, earlier_version(store, name, steps))

    def move(self, store: "Store", name: str, target: "Store") -> None:
        self._writer(store, name).move(name, self._writer(target))

    def warn_of_unread_notes(self) -> None:
        """For a listing: warns of notes in the primary store's folder that are not topics, such as `auth/login.md`."""
        from ctxup.memory.store.strays import warn_of_unread_notes

        warn_of_unread_notes(self.primary)

    def refresh_indexes(self, *, create: bool = True) -> None:
        """Updates each store's `index.md` if topics were added or removed by other means."""
        for store in self.stores:
            if create or os.path.lexists(store.file_of("index")):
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
                return self._writer(newer_store if newer_store in stores else stores[0], older).retire(older, newer)
            except CtxupError as error:
                self.warnings.append(f"'{older}' was not retired. {error}")
        return False

    # Recall: what a hook adds to the model's context

    def recall_at_start(self, listener: "Listener", *, for_subagent: bool = False) -> str:
        """A package's notes wait until a prompt matches them or the conversation works there."""
        self.open_kinds([] if for_subagent else [EDITOR], reader=listener.editor)
        if not (stores := [store for store in self.stores if store.kind != PACKAGE]):
            return ""
        from ctxup.memory.recall.delivery import START, SUBAGENT
        from ctxup.memory.recall.opening import opening

        return opening(stores, listener, self.machine, SUBAGENT if for_subagent else START)

    def recall_for_commands(self, listener: "Listener", lines: "Sequence[str]") -> tuple[str, str]:
        """Returns the context to add before a shell runs these lines, and the reason for denying that, if any."""
        if not self.stores:
            return "", ""
        from ctxup.memory.recall.tool_call import before_commands

        return before_commands(self._stores_of_tool_hooks(), listener, lines)

    def recall_for_files(self, listener: "Listener", files: "Sequence[str]", folders: "Sequence[str]") -> str:
        """Returns the notes about files that were just read or edited, in a conversation that works in `folders`."""
        if not self.stores:
            return ""
        from ctxup.memory.recall.tool_call import after_files

        return after_files(self._stores_of_tool_hooks(), listener, files, folders, self.machine)

    def _stores_of_tool_hooks(self) -> "list[Store]":
        """A package counts only if the tool call is in it, and it is then one of the folders' own stores."""
        return [store for store in self.stores if store.kind in ALWAYS]

    def recall_for_prompt(self, listener: "Listener", prompt: str) -> str:
        """Returns the notes that match a prompt, and a reminder to save if the prompt calls for one."""
        from ctxup.memory.recall.reminder import reminder_to_save

        reminder = "" if self.unusable else reminder_to_save(listener, prompt)
        self.open_kinds(KINDS, reader=listener.editor)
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

    # Use

    def record_read(self, store: "Store", name: str, text: str) -> None:
        """Records that a model has read a topic, which also moves it up in later openings."""
        from ctxup.memory.store.usage import READ, Usage, estimated_tokens

        Usage(store).record(READ, 1, estimated_tokens(text), [name])

    def last_uses(self, store: "Store") -> dict[str, float]:
        from ctxup.memory.store.usage import Usage

        return Usage(store).last_uses()

    def estimated_tokens(self, text: str) -> int:
        from ctxup.memory.store.usage import estimated_tokens

        return estimated_tokens(text)

    def stats(self, since: float) -> "Stats":
        from ctxup.memory.upkeep.stats import stats

        return stats(self.stores, since)

    def glance(self) -> "Glance":
        """Returns the number of notes and the last save."""
        from ctxup.memory.upkeep.stats import glance

        return glance(self.stores)

    # Upkeep and import

    def check(self) -> "tuple[list[Finding], int]":
        """Checks the personal store, or else all of the project's. Returns the findings and the number of topics."""
        from ctxup.memory.upkeep.check import check

        return check(self.primary)

    def log(self, name: str, limit: int, since: float = 0) -> "list[tuple[Store, Change]]":
        """Returns the changes to one topic, or with no `name` to all, newest first."""
        from ctxup.memory.upkeep.log import log

        return log(self.stores, name, limit, since)

    def was_committed(self, store: "Store", name: str) -> bool:
        return any(change.commit for each, change in self.log(name, 1000) if each is store)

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

    def review(self, user_rules: "Sequence[Path]", own_blocks: "Sequence[Markers]") -> "Review":
        """Returns the review of these stores. `Review` describes the arguments."""
        from ctxup.memory.review.review import Review

        def store_at(folder: str) -> "Store":
            return self.primary_of(PROJECT, [folder])

        personal = next((store for store in self.stores if store.is_personal), None) or self.personal_store
        wanted = None if self.scope == WORKSPACE else personal
        return Review(self.stores, wanted, store_at, user_rules, own_blocks, dry_run=self.dry_run)
