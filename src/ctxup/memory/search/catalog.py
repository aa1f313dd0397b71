"""Keeps a searchable copy of the topics in SQLite.

The copy is only a cache: it is compared with the folder before every query, and rebuilt if it is damaged.
"""

import os
import re
import time
from functools import lru_cache

from ctxup.base.errors import CtxupError
from ctxup.memory.model.folder import cache_stem, read_file, scan
from ctxup.memory.search.database import CATALOG_FORMAT, Database, SqlError, is_busy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")

_BATCH_SECONDS = 0.3
# More than any opening has room for.
_MAX_ESSENTIAL = 500
_UNUSED_SECONDS = 90 * 24 * 3600


class Catalog:
    """The cache of one store's folder. It is not thread-safe.

    With a `deadline` on the monotonic clock, indexing stops then, except for pins, lessons and triggers. Queries
    see the topics indexed so far, and `pending` counts the others. The topics in `hidden` are left out, and each
    `view` of one folder has a cache of its own.
    """

    def __init__(
        self,
        folder: str,
        cache_dir: str,
        deadline: float | None = None,
        hidden: frozenset[str] = frozenset(),
        view: str = "",
    ) -> None:
        self.folder = folder
        self._hidden, self._view = hidden, view
        self.stem = cache_stem(folder + view, cache_dir)
        self.path = f"{self.stem}-v{CATALOG_FORMAT}.sqlite"
        self.pending = 0
        self._cache_dir = cache_dir
        self._deadline = deadline
        self._in_memory: Database | None = None

    def copy(self) -> "Catalog":
        """Returns a catalog of the same folder, for another thread."""
        return Catalog(self.folder, self._cache_dir, None, self._hidden, self._view)

    def ask(self, query: "Callable[[Database], Result]") -> "Result":
        """Brings the catalog up to date and runs `query` on it. If the cache file is unusable, works in memory."""
        try:
            stamps = scan(self.folder)
        except OSError as error:
            cause = f"{self.folder} cannot be read: {error.strerror}."
            raise CtxupError(cause, "Check its permissions.", code="unreadable") from error
        for name in self._hidden:
            stamps.pop(name, None)
        # A project with no memory gets no cache file.
        for _attempt in range(2 if stamps else 0):
            try:
                return self._ask_cache_file(stamps, query)
            except (SqlError, OSError, UnicodeDecodeError) as error:
                if is_busy(error) or not self._delete_cache_file():
                    break
        self._in_memory = self._in_memory or Database()
        try:
            return self._refresh_and_run(self._in_memory, stamps, query)
        except SqlError as error:
            self._in_memory = None
            fix = "The memory needs a Python whose SQLite has FTS5."
            raise CtxupError(f"SQLite failed: {error}.", fix, code="sqlite") from error

    def _ask_cache_file(self, stamps: dict[str, int], query: "Callable[[Database], Result]") -> "Result":
        if not os.path.exists(self.path):
            _prepare_cache_folder(os.path.dirname(self.path))
        database = Database(self.path, timeout=min(self._seconds_left(), 20))
        try:
            return self._refresh_and_run(database, stamps, query)
        finally:
            database.close()

    def _refresh_and_run(
        self, database: Database, stamps: dict[str, int], query: "Callable[[Database], Result]"
    ) -> "Result":
        database.prepare()
        known = database.stamps()
        self.pending = 0
        if newly_hidden := self._hidden & known.keys():
            with database.transaction():
                for name in filter(database.file_state, newly_hidden):
                    database.remove(name)
            known = database.stamps()
        if known != stamps:
            # In the order of their names, new rows go to the ends of the indexes instead of rewriting every page.
            changed = sorted(name for name, stamp in stamps.items() if known.get(name) != stamp)
            self._update(database, [*(known.keys() - stamps.keys()), *changed])
        return database.in_snapshot(query)

    def _update(self, database: Database, names: list[str]) -> None:
        deadline = time.monotonic() + self._seconds_left()
        essential = set() if self._deadline is None else _essential(self.folder, names)
        _index(database, self.folder, list(essential), float("inf"))
        others = [name for name in names if name not in essential]
        self.pending = _index(database, self.folder, others, max(deadline, time.monotonic() + _BATCH_SECONDS))

    def _seconds_left(self) -> float:
        """Never less than one batch, so that a small store is indexed even after a large one has used up the time."""
        return float("inf") if self._deadline is None else max(self._deadline - time.monotonic(), _BATCH_SECONDS)

    def _delete_cache_file(self) -> bool:
        removed = False
        for path in (f"{self.path}-journal", self.path):
            try:
                os.unlink(path)
            except OSError:
                continue
            removed = True
        return removed


# A server keeps its catalogs between calls, so that one that had to be built in memory is not built again each time.
shared_catalog = lru_cache(maxsize=16)(Catalog)


def _prepare_cache_folder(folder: str) -> None:
    """Creates the private cache folder, and deletes the files that have not changed for 90 days."""
    import contextlib
    from pathlib import Path

    from ctxup.base.disk import make_private_folder

    make_private_folder(Path(folder))
    for old in Path(folder).iterdir():
        with contextlib.suppress(OSError):
            if time.time() - old.stat().st_mtime > _UNUSED_SECONDS:
                old.unlink()


def _index(database: Database, folder: str, names: list[str], deadline: float) -> int:
    """Indexes these topics again, and returns how many are left at the deadline.

    It commits a few times a second, so that an interrupted run keeps its progress and other processes get a turn.
    """
    from ctxup.memory.search.indexing import index_topic

    left = names[::-1]
    while left and time.monotonic() < deadline:
        # Files are read while the database is locked, so a slow process cannot overwrite newer data with older.
        with database.transaction():
            commit_at = min(time.monotonic() + _BATCH_SECONDS, deadline)
            while left and time.monotonic() < commit_at:
                index_topic(database, folder, left.pop())
    return len(left)


def _essential(folder: str, names: list[str]) -> set[str]:
    """Picks out the topics that look like pins or lessons, or have triggers. This is much quicker than parsing."""
    # The number of a group is its rank.
    pattern = re.compile(
        rb"pinned\W+(true|yes|on)|severity\W+(?:(critical)|(high))|\n\W{0,9}(commands|paths)\W?:|type\W+(lesson)"
    )
    found = []
    for name in names:
        try:
            # Without its zero bytes, UTF-16 reads like ASCII.
            text = read_file(os.path.join(folder, f"{name}.md")).replace(b"\0", b"").lower()
        except OSError:
            continue
        frontmatter = text[: text.rfind(b"---") + 1]
        if ranks := [match.lastindex or 0 for match in pattern.finditer(frontmatter)]:
            found.append((min(ranks), name))
    return {name for _, name in sorted(found)[:_MAX_ESSENTIAL]}
