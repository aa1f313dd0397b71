"""Changes a store's topics. Every write passes the guard, takes the lock, keeps the old text and updates the index."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from typing import Any

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.project_root import find_root
from ctxup.formats.text import encoding_of
from ctxup.memory.model.config import CONFIG_NAME
from ctxup.memory.model.folder import INDEX_FILE, decode
from ctxup.memory.model.frontmatter import with_fields
from ctxup.memory.model.lesson import Lesson, Triggers
from ctxup.memory.model.topic import DAMAGE, NOT_UTF8, UNCLOSED, Topic, TopicFile, read_topic
from ctxup.memory.store import generated, guard
from ctxup.memory.store.author import Seen
from ctxup.memory.store.discovery import has_other_worktrees
from ctxup.memory.store.files import locked, replace_file
from ctxup.memory.store.history import History
from ctxup.memory.store.index import keeps_index, write_index
from ctxup.memory.store.lessons import candidates, has_title, replaces_unseen, updated_text
from ctxup.memory.store.location import EDITOR, PACKAGE, PROJECT, WORKTREE
from ctxup.memory.store.reading import existing_name, load, read_bytes
from ctxup.memory.store.store import Store
from ctxup.memory.store.worktrees import Uncommitted
from ctxup.secrets.known import known_keys


@frozen
class SavedLesson:
    store: Store
    name: str
    severity: str
    updated: bool
    """Whether it changed an existing lesson."""
    triggers: Triggers


def _changed(name: str) -> CtxupError:
    return CtxupError(f"'{name}' was changed in the meantime.", "Nothing was written. Try again.", code="changed")


def _fields_that_stay(old: Topic, new: Topic) -> dict[str, str | Sequence[str]]:
    """A new text keeps the old pin and triggers unless it has those fields, since models mostly send only a body."""
    fields: dict[str, str | Sequence[str]] = {
        "pinned": "true" if old.pinned else "",
        "commands": old.commands,
        "paths": old.paths,
    }
    staying = {key: value for key, value in fields.items() if value and key not in new.fields}
    return {} if UNCLOSED in new.problems else staying


class Writer:
    """Changes one store. With `dry_run`, a change is checked as usual but not written."""

    def __init__(self, store: Store, *, dry_run: bool = False) -> None:
        self.store = store
        self.config = store.config
        self.host = store.host
        self.dry_run = dry_run
        self._new_folders = 0

    def checked(self, name: str, content: str) -> bytes:
        """Returns the bytes that a save would store, or raises as it would."""
        self.check_writable()
        guard.check_name(name)
        return guard.checked_content(name, content, self.config, self.host.state_dir)

    def check_name(self, name: str, *, replace: bool) -> None:
        """Raises if no text could be saved under this name."""
        self.check_writable()
        guard.check_name(name)
        if not replace and self.store.has(name):
            fix = f"Change it with `ctxup memory edit {name}`, or pass --replace to `ctxup memory add`."
            raise CtxupError(f"{self.store.display_path(name)} already exists.", fix, code="topic_exists")

    def save(self, name: str, content: str, *, replace: bool = True, seen: Seen | None = None) -> Topic:
        """Creates or replaces a topic. `_fields_that_stay` says what it keeps of the old one.

        If the topic is no longer as it was `seen`, the error's code is "changed".
        """
        data = self.checked(name, content)
        topic = read_topic(name, data).topic
        with self._writing():
            self.check_name(name, replace=replace)
            self._check_seen(name, seen)
            if f"{name}.md" in self.store.file_names():
                old = load(self.store, name).topic
                if seen and seen.was_read:  # The new text was made from characters that may have been misread.
                    self.check_editable(old)
                if staying := _fields_that_stay(old, topic):
                    data = with_fields(data.decode().lstrip("\ufeff"), staying).encode()
                    self.store.warnings += (
                        f"It keeps its `{key}`. To drop them, put `{key}: []` in its frontmatter."
                        for key in staying
                        if key != "pinned"
                    )
            self._write_topic(name, data)
        return topic

    def _check_seen(self, name: str, seen: Seen | None) -> None:
        if seen is None:
            return
        data = read_bytes(self.store, name) if self.store.has(name) else None
        # A checkout may have changed only the line endings.
        if data is not None and decode(data)[0].replace("\r\n", "\n") == seen.text.replace("\r\n", "\n"):
            return
        if seen.was_read or not (data is None or History(self.store).was_saved(name, data)):
            raise _changed(name)

    def rewrite(self, before: TopicFile, content: str) -> Topic:
        """Replaces a topic that was loaded earlier, unless somebody else has changed it since."""
        name = before.topic.name
        self.check_writable()
        topic = read_topic(name, guard.checked_content(name, content, self.config, self.host.state_dir)).topic
        with self._writing():
            self._check_seen(name, Seen(before.text))
            self._write_text(name, content, like=read_bytes(self.store, name))
        return topic

    def check_editable(self, topic: Topic, problems: tuple[str, ...] = (NOT_UTF8,)) -> None:
        """Raises if writing the topic's text back would damage its file."""
        if damage := [problem for problem in topic.problems if problem in problems]:
            fix = "Save it as UTF-8 first. It was left as it is." if damage[0] == NOT_UTF8 else "Repair it first."
            raise CtxupError(f"{self.store.display_path(topic.name)} {damage[0]}.", fix, code="damaged_topic")

    def _write_text(self, name: str, text: str, *, like: bytes) -> None:
        """Writes a topic in the encoding of its present file."""
        self.check_editable(read_topic(name, like).topic)
        encoding = encoding_of(like)
        self._write_topic(name, encoding.bom + text.lstrip("\ufeff").encode(encoding.codec, "replace"))

    def pin(self, name: str, *, pinned: bool) -> bool:
        """Pins or unpins a topic, and returns whether that changed it."""
        changes = {"pinned": "true" if pinned else ""}
        return self._set_fields(name, changes, unless=lambda topic: topic.pinned == pinned)

    def deprecate(self, name: str) -> bool:
        """Retires a topic that has no successor, and returns whether that changed it."""
        return self._set_fields(name, {"status": "deprecated"}, unless=lambda topic: topic.is_retired)

    def retire(self, name: str, successor: str) -> bool:
        """Marks a topic as superseded, and returns whether that changed it. An earlier successor stays."""
        changes = {"status": "superseded", "superseded_by": successor}
        older_ones = load(self.store, name).topic.superseded_names
        if successor in older_ones:  # We are going back to a topic that this one had retired.
            changes["supersedes"] = ", ".join(each for each in older_ones if each != successor)
        return self._set_fields(name, changes, unless=lambda old: old.status != "active" and bool(old.superseded_by))

    def _set_fields(self, name: str, changes: dict[str, str], unless: Callable[[Topic], bool]) -> bool:
        """Changes frontmatter fields, keeping the rest of the file and its encoding."""
        self.check_writable()
        name = existing_name(self.store, name)
        with self._writing():
            data = read_bytes(self.store, name)
            parsed = read_topic(name, data)
            if unless(parsed.topic):
                return False
            self.check_editable(parsed.topic, DAMAGE)
            self._write_text(name, with_fields(parsed.text, changes), like=data)
        return True

    def save_lesson(self, lesson: Lesson, *, seen: Seen | None = None) -> SavedLesson:
        """Saves a lesson. If one has this title, only the fields that are given change.

        If that would replace something that is no longer as it was `seen`, the error's code is "changed".
        """
        self.check_writable()
        guard.checked_content("", lesson.text(), self.config, self.host.state_dir)  # Before the folder is created.
        lesson.triggers(Topic("", ""), self.store.project)
        with self._writing():
            earlier = next((each for each in candidates(self.store, lesson) if has_title(each, lesson)), None)
            triggers = lesson.triggers(earlier or Topic("", ""), self.store.project)
            if earlier:
                name, data = earlier.name, read_bytes(self.store, earlier.name)
                self.check_editable(earlier, DAMAGE)
                if seen and replaces_unseen(lesson, Topic(name, seen.text), earlier):
                    self._check_seen(name, seen)
                text = updated_text(read_topic(name, data).text, lesson, triggers)
            else:
                name, data, text = self._free_name(lesson), b"", lesson.completed(triggers).text()
            guard.checked_content("", text, self.config, self.host.state_dir)
            self._write_text(name, text, like=data)
        if earlier and earlier.is_retired:
            self.store.warnings.append(
                "This lesson is retired, and stays so. To use it again, set its status to active."
            )
        return SavedLesson(self.store, name, Topic(name, text).severity, earlier is not None, triggers)

    def _free_name(self, lesson: Lesson) -> str:
        plain, unique = lesson.names()
        names = chain((plain, unique), (f"{unique}-{number}" for number in count(2)))
        return next(name for name in names if not os.path.lexists(self.store.file_of(name)))

    def restore(self, name: str, data: bytes) -> None:
        """Writes the exact bytes of an earlier version."""
        self.check_writable()
        if known_keys(self.host.state_dir).find_in(decode(data)[0]):
            fix = f"`ctxup memory show {name} --previous N` prints it with the key masked."
            raise CtxupError("That version holds a key that ctxup stores.", fix, code="secret_detected")
        with self._writing():
            self._write_topic(name, data)

    def move(self, name: str, target: "Writer") -> None:
        """Writes the topic to `target` first, so that an interruption leaves two copies rather than none."""
        self.check_writable()
        data = read_bytes(self.store, name)
        seen = Seen(read_topic(name, data).text)
        History(self.store).check_can_keep(name, data)
        if self.store.kind == WORKTREE:
            # A removed worktree's note must go first, or the copy of the new file would take its place.
            target._check_can_receive(name, data)
            self.delete(name, seen=seen)
            target._receive(name, data)
        else:
            target._receive(name, data)
            self.delete(name, seen=seen)

    def _receive(self, name: str, data: bytes) -> None:
        """Writes the exact bytes of a topic from another store, which must be new here."""
        self._check_can_receive(name, data)
        with self._writing():
            self._check_free(name)
            self._write_topic(name, data)

    def _check_can_receive(self, name: str, data: bytes) -> None:
        self.check_writable()
        self._check_free(name)
        guard.checked_content(name, decode(data)[0], self.config, self.host.state_dir)

    def _check_free(self, name: str) -> None:
        if self.store.has(name):
            cause = f"{self.store.display_path(name)} already exists."
            raise CtxupError(cause, "Merge the two topics, or remove one first.", code="topic_exists")

    def take_back(self, name: str, expected: bytes | None, data: bytes | None) -> None:
        """Restores a file for `undo`. The caller then calls `take_back_generated`."""
        self.check_writable()
        with self._writing():
            current = read_bytes(self.store, name) if self.store.has(name) else None
            if current != expected:
                raise _changed(name)
            self._replace(name, current, data, "undo")

    def take_back_generated(self, patches: list[Any]) -> None:
        with self._writing():
            if not generated.take_back(self.store.folder, patches):
                write_index(self.store)

    def delete(self, name: str, *, seen: Seen | None = None) -> str:
        self.check_writable()
        if name == "index":
            guard.check_name(name)
        name = existing_name(self.store, name)
        with self._writing():
            self._check_seen(name, seen)
            self._change(name, read_bytes(self.store, name), None)
        return name

    def refresh_index(self) -> None:
        """Updates `index.md` after topics came or went by other means. A read never changes a file that git tracks."""
        is_allowed = keeps_index(self.store) and not (self.config.problem or self.config.read_only)
        if is_allowed and not git.tracks(self.host, self.store.folder / INDEX_FILE):
            with contextlib.suppress(OSError), locked(self.store.folder, self.host.cache_dir):
                write_index(self.store, only_if_topics_differ=True)

    def check_writable(self) -> None:
        if self.store.kind == EDITOR:
            cause = f"That note is in {self.store.title}, which ctxup only reads."
            raise CtxupError(cause, "Change it in Claude Code, with /memory.", code="read_only")
        if self.config.problem:
            raise self.config.problem
        if self.config.read_only:
            cause = f'The memory is in read-only mode: {CONFIG_NAME} sets "readOnly".'
            raise CtxupError(cause, "Nothing was changed.", code="read_only")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Creates the folder and holds its lock. A dry run only checks that it could."""
        try:
            if self.dry_run:
                nearest = next(filter(os.path.lexists, (self.store.folder, *self.store.folder.parents)))
                if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
                    raise OSError(errno.EACCES, os.strerror(errno.EACCES))
                yield
                return
            if self.store.is_personal:
                # On macOS and Windows this is also the state folder, which must be private.
                self.host.config_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._new_folders = sum(not each.exists() for each in (self.store.folder, *self.store.folder.parents))
            self.store.folder.mkdir(parents=True, exist_ok=True)
            with locked(self.store.folder, self.host.cache_dir):
                yield
            self._share_with_worktrees()
        except OSError as error:
            cause = f"Cannot write in {self.store.folder}: {error.strerror}."
            fix = "Check that it is a folder, its permissions and the free space."
            raise CtxupError(cause, fix, code="unwritable") from error

    def _write_topic(self, name: str, data: bytes) -> None:
        self.store.warnings += guard.unchecked_secret_warnings(decode(data)[0], self.config)
        file_names = self.store.file_names()
        old = read_bytes(self.store, name) if f"{name}.md" in file_names else None
        if old is None:
            guard.check_new_name(name, file_names)
        self.store.warnings += [f"This topic {problem}." for problem in read_topic(name, data).topic.problems]
        self._change(name, old, data)

    def _change(self, name: str, old: bytes | None, new: bytes | None) -> None:
        """Writes or deletes a topic, and updates the index. The caller must hold the lock."""
        is_undoable = bool(self.store.author.run) and old != new and not self.dry_run
        before = generated.contents(self.store.folder) if is_undoable else {}
        self._replace(name, old, new, "change")
        if not self.dry_run:
            write_index(self.store, saved=name if old != new else "")
        if is_undoable:
            patch = generated.reverse_patch(before, generated.contents(self.store.folder), self._new_folders)
            History(self.store).record_generated(patch)

    def _replace(self, name: str, old: bytes | None, new: bytes | None, kind: str) -> None:
        if old == new:
            return
        history, path = History(self.store), self.store.folder / f"{name}.md"
        if self.dry_run:
            history.check_can_keep(name, old)
        else:
            with history.recording(name, old, new, kind):
                if new is None:
                    path.unlink()
                else:
                    replace_file(path, new)
        old_text, new_text = (None if data is None else decode(data)[0] for data in (old, new))
        self.store.author.changes.append((self.store, name, old_text, new_text))

    def _share_with_worktrees(self) -> None:
        """Copies a new note at once, since its worktree may be removed before anything opens the memory again."""
        top = find_root(self.store.root, self.host.home) if self.store.kind in (PROJECT, PACKAGE) else None
        if top and has_other_worktrees(self.host.state_dir, top):
            Uncommitted(self.host, top, self.store.root).update()
