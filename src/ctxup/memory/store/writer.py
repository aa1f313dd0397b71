"""Changes a store's topics. Every write passes the guard, takes the lock, keeps the old text and updates the index."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.formats.text import encoding_of
from ctxup.memory.model.config import CONFIG_NAME
from ctxup.memory.model.folder import read_file
from ctxup.memory.model.frontmatter import with_fields
from ctxup.memory.model.lesson import Lesson, Triggers
from ctxup.memory.model.topic import CONFLICTED, NOT_UTF8, UNCLOSED, Topic, TopicFile, read_topic
from ctxup.memory.store import guard
from ctxup.memory.store.files import locked, replace_file
from ctxup.memory.store.history import History
from ctxup.memory.store.index import keeps_index, write_index
from ctxup.memory.store.reading import existing_name, load, read_bytes
from ctxup.memory.store.store import Store


@frozen
class SavedLesson:
    name: str
    severity: str
    updated: bool
    """Whether it replaced an earlier version."""
    triggers: Triggers


class Writer:
    """Changes one store. With `dry_run`, a change is checked as usual but not written."""

    def __init__(self, store: Store, *, dry_run: bool = False) -> None:
        self.store = store
        self.config = store.config
        self.host = store.host
        self.dry_run = dry_run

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

    def save(self, name: str, content: str, *, replace: bool = True) -> Topic:
        """Creates or replaces a topic. A pin stays, unless the new text has a `pinned` field of its own."""
        data = self.checked(name, content)
        topic = read_topic(name, data).topic
        with self._writing():
            self.check_name(name, replace=replace)
            if "pinned" not in topic.fields and UNCLOSED not in topic.problems and self._is_pinned(name):
                data = with_fields(data.decode().lstrip("\ufeff"), {"pinned": "true"}).encode()
            self._write_topic(name, data)
        return topic

    def _is_pinned(self, name: str) -> bool:
        return f"{name}.md" in self.store.file_names() and load(self.store, name).topic.pinned

    def rewrite(self, before: TopicFile, content: str) -> Topic:
        """Replaces a topic that was loaded earlier, unless somebody else has changed it since."""
        name = before.topic.name
        self.check_writable()
        data = guard.checked_content(name, content, self.config, self.host.state_dir)
        with self._writing():
            if load(self.store, name).text != before.text:
                raise CtxupError(f"'{name}' was changed in the meantime.", "Edit it again.", code="changed")
            self._write_topic(name, data)
        return read_topic(name, data).topic

    def pin(self, name: str, *, pinned: bool) -> bool:
        """Pins or unpins a topic, and returns whether that changed it."""
        changes = {"pinned": "true" if pinned else ""}
        return self._set_fields(name, changes, unless=lambda topic: topic.pinned == pinned)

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
            topic = parsed.topic
            if unless(topic):
                return False
            if damage := [problem for problem in topic.problems if problem in (CONFLICTED, NOT_UTF8, UNCLOSED)]:
                raise CtxupError(
                    f"{self.store.display_path(name)} {damage[0]}.", "Repair it first.", code="damaged_topic"
                )
            encoding = encoding_of(data)
            self._write_topic(name, encoding.bom + with_fields(parsed.text, changes).encode(encoding.codec))
        return True

    def save_lesson(self, lesson: Lesson) -> SavedLesson:
        """Saves a lesson. If one with this title exists, it is updated and keeps the fields that are not given."""
        self.check_writable()
        guard.checked_content("", lesson.text(), self.config, self.host.state_dir)  # Before the folder is created.
        lesson.triggers(Topic("", ""), self.store.root)
        with self._writing():
            plain, unique = lesson.names()
            taken = os.path.lexists(self.store.folder / f"{unique}.md") or not self._is_free_for(plain, lesson)
            name = unique if taken else plain
            updated = f"{name}.md" in self.store.file_names()
            earlier = read_topic(name, read_bytes(self.store, name) if updated else b"").topic
            triggers = lesson.triggers(earlier, self.store.root)
            lesson = lesson.completed(earlier, triggers)
            text = with_fields(lesson.text(), {"pinned": "true"}) if earlier.pinned else lesson.text()
            self._write_topic(name, guard.checked_content("", text, self.config, self.host.state_dir))
        return SavedLesson(name, lesson.severity, updated, triggers)

    def _is_free_for(self, name: str, lesson: Lesson) -> bool:
        """Whether the name is unused, or belongs to an earlier version of this lesson."""
        try:
            existing = read_topic(name, read_file(self.store.file_of(name))).topic
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return bool(existing.severity) and existing.title.casefold() == lesson.heading.casefold()

    def delete(self, name: str) -> str:
        self.check_writable()
        if name == "index":
            guard.check_name(name)
        name = existing_name(self.store, name)
        with self._writing():
            data = read_bytes(self.store, name)
            if not self.dry_run:
                self._back_up(name, data)
                (self.store.folder / f"{name}.md").unlink()
                write_index(self.store)
        return name

    def refresh_index(self) -> None:
        """Updates `index.md` after topics were added or removed by other means, if writing is allowed and possible."""
        if keeps_index(self.store) and not (self.config.problem or self.config.read_only):
            with contextlib.suppress(OSError), locked(self.store.folder, self.host.cache_dir):
                write_index(self.store, only_if_topics_differ=True)

    def check_writable(self) -> None:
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
            self.store.folder.mkdir(parents=True, exist_ok=True)
            with locked(self.store.folder, self.host.cache_dir):
                yield
        except OSError as error:
            cause = f"Cannot write in {self.store.folder}: {error.strerror}."
            fix = "Check that it is a folder, its permissions and the free space."
            raise CtxupError(cause, fix, code="unwritable") from error

    def _write_topic(self, name: str, data: bytes) -> None:
        file_names = self.store.file_names()
        old = read_bytes(self.store, name) if f"{name}.md" in file_names else None
        if old is None:
            guard.check_new_name(name, file_names)
        self.store.warnings += [f"This topic {problem}." for problem in read_topic(name, data).topic.problems]
        if self.dry_run:
            return
        if old != data:
            if old is not None:
                self._back_up(name, old)
            replace_file(self.store.folder / f"{name}.md", data)
        write_index(self.store, saved=name if old != data else "")

    def _back_up(self, name: str, data: bytes) -> None:
        try:
            History(self.store).keep(name, data)
        except OSError as error:
            self.store.warnings.append(
                f"No backup of the old text was kept in {self.host.state_dir}: {error.strerror}."
            )
