"""Keeps every text that ctxup saves, replaces or deletes in a store, since git has only what was committed.

History belongs to a repository rather than to a path: its worktrees share it, and it follows a rename.
"""

import contextlib
import heapq
import math
import os
import re
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ctxup.base.errors import CtxupError
from ctxup.base.project_root import common_git_dir, find_root
from ctxup.memory.model.folder import decode, folder_key, read_file
from ctxup.memory.store.archive import FOLDER, Archive, Record, digest_of
from ctxup.memory.store.discovery import repository_key
from ctxup.memory.store.location import WORKTREE
from ctxup.memory.store.store import Store


def _origin_key(top: str) -> str:
    """Returns what all clones of one remote share, over HTTPS or SSH. It is a hash, since a URL may hold a token."""
    try:
        config = decode(read_file(os.path.join(common_git_dir(top), "config")))[0]
    except OSError:
        return ""
    url = re.search(r'\[remote "origin"\][^\[]*?\burl *= *(?:\w+://)?(?:[^@/\s]*@)?(.+)', config)
    return folder_key(url[1].strip().replace(":", "/").rstrip("/").removesuffix(".git")) if url else ""


class History:
    """One store's part of an archive."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._host = host = store.host
        root = store.project if store.kind == WORKTREE else store.root
        top = None if store.is_personal else find_root(root, host.home)
        self._package = root[len(top) + 1 :].replace(os.sep, "/") if top else ""
        key = "personal" if store.is_personal else repository_key(top) if top else folder_key(root)
        self._archive = Archive(host.data_dir / FOLDER / key)
        path = top or root
        if top and os.path.basename(common := common_git_dir(top)) == ".git":
            path = os.path.dirname(common)
        # A move to another disk keeps the time in a repository's key. A plain folder has only its inode.
        self._inode = f"inode {os.stat(path).st_ino}" if os.path.isdir(path) else ""
        mark = key.partition("-")[2] or self._inode
        self._about: dict[str, object] = {"version": 2, "path": path, "mark": mark}
        if top and (origin := _origin_key(top)):
            self._about["origin"] = origin

    @property
    def is_on(self) -> bool:
        return self._store.config.history and self._store.config.backups_per_topic >= 1

    # Reading

    @cached_property
    def _archives(self) -> list[Archive]:
        """Its own archive, and those of an earlier clone or of this project before it was moved."""

        def is_related(about: dict[str, object]) -> bool:
            is_same = any(about.get(key) and about[key] == self._about.get(key) for key in ("mark", "origin"))
            is_same |= about.get("mark") == self._inode != ""  # It was a plain folder before `git init`.
            return about.get("path") == self._about["path"] or (is_same and not os.path.lexists(str(about.get("path"))))

        others = [] if self._store.is_personal else Archive.all(self._host.state_dir)
        others = [each for each in others if each.folder != self._archive.folder and is_related(each.about())]
        return [self._archive, *others]

    def records(self, name: str = "") -> list[Record]:
        """Returns the store's records, or one topic's, oldest first."""
        found = [self._from_backup(file) for file in self._old_backups()]
        for archive in reversed(self._archives):
            found += (each for each in archive.records() if each.store == self._package and each.kind != "generated")
        names = (name, f"?{folder_key(name)}")
        found = [each for each in found if not name or each.name in names]
        # A server of an older release may still be running, and writing backups, after the first ones were migrated.
        backups = sorted((each for each in found if each.kind == "backup"), key=lambda each: each.time)
        return list(heapq.merge(backups, (each for each in found if each.kind != "backup"), key=lambda each: each.time))

    def text(self, digest: str | None) -> bytes | None:
        for archive in self._archives:
            if (data := archive.text(digest)) is not None:
                return data
        return next((data for data in map(Path.read_bytes, self._old_backups()) if digest_of(data) == digest), None)

    def versions(self, name: str) -> list[bytes]:
        """Returns a topic's earlier texts, newest first. The text that it has now is not the first of them."""
        digests: list[str | None] = []
        for digest in (each for record in self.records(name) for each in (record.before, record.after)):
            if digest and [digest] != digests[-1:]:
                digests.append(digest)
        with contextlib.suppress(OSError):
            if digests[-1:] == [digest_of(read_file(self._store.file_of(name)))]:
                digests.pop()
        return [data for data in map(self.text, reversed(digests)) if data is not None]

    def last_save(self) -> Record | None:
        """Returns the latest recent record of a topic being saved. Its cost does not grow with the log."""
        recent = self._archive.records(last_bytes=64 * 1024)
        saves = [each for each in recent if each.store == self._package and each.kind == "change" and each.after]
        return saves[-1] if saves else None

    def was_saved(self, name: str, data: bytes) -> bool:
        """Whether the last change that ctxup made to the topic left this text."""
        return [record.after for record in self.records(name)[-1:]] == [digest_of(data)]

    def last_texts_of_deleted(self) -> dict[str, str]:
        """Returns the last text of each topic that is gone, unless `undo` took back its creation."""
        present = set(self._store.topic_names())
        latest = {record.name: record for record in self.records() if record.name not in present}
        texts = {name: self.text(each.after or each.before) for name, each in latest.items() if each.kind != "undo"}
        return {name: decode(data)[0] for name, data in texts.items() if data is not None}

    # Writing

    @contextlib.contextmanager
    def recording(self, name: str, before: bytes | None, after: bytes | None, kind: str = "change") -> Iterator[None]:
        """Keeps both texts, then lets the caller change the file. Raises if the old text cannot be kept."""
        store = self._store
        with contextlib.ExitStack() as held:
            size = None
            try:
                if self.is_on:
                    held.enter_context(self._archive.writing(self._about, self._host.cache_dir))
                    self._migrate()
                store.author.begin()
                if self.is_on:
                    record = self._record(name, kind, digest_of(before), digest_of(after))
                    size = self._archive.append(record, before, after)
            except OSError as error:
                if before is not None and self.is_on:
                    raise self._cannot_keep(name, str(error.strerror)) from error
                store.warnings.append(f"This change could not be recorded in {self._host.data_dir}: {error.strerror}.")
            try:
                yield
            except (OSError, CtxupError):
                if size is not None:
                    self._archive.truncate(size)
                raise
            if size is not None:
                with contextlib.suppress(OSError):
                    self._apply_limits()
                    self._archive.trim_if_due(size, len(before or b"") + len(after or b""))

    def check_can_keep(self, name: str, before: bytes | None) -> None:
        """Raises where `recording` would, for a dry run."""
        folder = self._archive.folder
        nearest = next(filter(os.path.lexists, (folder, *folder.parents)))
        if before is not None and self.is_on and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise self._cannot_keep(name, f"{nearest} is not a writable folder")

    def _cannot_keep(self, name: str, reason: str) -> CtxupError:
        cause = f"The old text of '{name}' cannot be kept in {self._host.data_dir}: {reason}."
        fix = "Nothing was changed. Free some space, or correct that folder's permissions."
        return CtxupError(cause, fix, code="history_unwritable")

    def keep(self, name: str, data: bytes) -> None:
        """Keeps a text that is about to be lost by other means than a write, unless it is kept already."""
        digest = digest_of(data)
        if self.is_on and not any(digest in (each.before, each.after) for each in self.records(name)):
            with self._archive.writing(self._about, self._host.cache_dir):
                self._archive.append(self._record(name, "copy", digest, None), data)

    def record_generated(self, details: Any) -> None:
        """Records how to take back what a command did to `index.md` and its like. Without it, undo writes them anew."""
        if self.is_on:
            with contextlib.suppress(OSError), self._archive.writing(self._about, self._host.cache_dir):
                self._archive.append(self._record("", "generated", None, None)._replace(details=details))

    def _record(self, name: str, kind: str, before: str | None, after: str | None) -> Record:
        store = self._store
        details = (
            {"kind": store.kind, "path": store.default_path, "project": store.project} if store.author.run else None
        )
        where = (store.root, store.folder_path, store.author.run, kind, details)
        return Record(round(time.time(), 3), self._package, name, before, after, store.author.name, *where)

    def _apply_limits(self) -> None:
        """Applies "history.maxBackupsPerTopic" and "history.retentionDays", if the config sets them."""
        config = self._store.config
        if math.isinf(config.backups_per_topic) and math.isinf(config.backup_days):
            return

        def surplus(records: list[Record]) -> set[int]:
            oldest, counts, dropped = time.time() - config.backup_days * 24 * 3600, dict[str, int](), set()
            for position, record in reversed(list(enumerate(records))):
                if record.store == self._package:
                    count = counts[record.name] = counts.get(record.name, 0) + 1
                    if record.time < oldest or (record.name and count > config.backups_per_topic):
                        dropped.add(position)
            return dropped

        self._archive.drop(surplus)

    # Format 1 had a folder for each store's path, with files named `HASH-OF-NAME.NANOSECONDS.md`.

    def _old_backups(self) -> list[Path]:
        folder = self._host.state_dir / "memory-backups-v1" / folder_key(self._store.folder_path)
        files = [file for file in folder.glob("*.*.md") if file.name.split(".")[1].isdecimal()]
        return sorted(files, key=lambda file: file.name.split(".")[1])

    def _from_backup(self, file: Path) -> Record:
        """The topic's name cannot be recovered, so the record has "?" and its hash instead."""
        key, nanoseconds = file.name.split(".")[:2]
        digest = digest_of(file.read_bytes())
        return Record(int(nanoseconds) / 1e9, self._package, f"?{key}", digest, None, kind="backup")

    def _migrate(self) -> None:
        for file in self._old_backups():
            self._archive.append(self._from_backup(file), file.read_bytes())
            file.unlink()
            for folder in (file.parent, file.parent.parent):
                with contextlib.suppress(OSError):
                    if os.listdir(folder) == [".gitignore"]:
                        (folder / ".gitignore").unlink()
                    folder.rmdir()
