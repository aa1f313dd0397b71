"""Keeps a searchable copy of the topics in SQLite.

The copy is only a cache: it is compared with the folder before every query, and rebuilt if it is damaged. The topic
parser is imported only when a topic has changed, to keep hooks fast.
"""

import os
import re
import sqlite3
import time
import zlib
from collections.abc import Callable

from ctxup.base.errors import CtxupError
from ctxup.memory import index
from ctxup.memory.activity import Activity
from ctxup.memory.folder import read_file, scan, stamp
from ctxup.memory.words import searchable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from ctxup.memory.topic import Topic

    Result = TypeVar("Result")

# This is part of the file's name, so that two releases never read each other's cache. Increase it whenever
# the tables change, or the way in which their values are computed.
FORMAT = 2
_BATCH_SECONDS = 0.3
# More than any opening has room for.
_MAX_ESSENTIAL = 500
_UNUSED_SECONDS = 90 * 24 * 3600
_TABLES = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS topics (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp INTEGER, digest TEXT, changed REAL,
    lead INTEGER,  -- 0 for a critical lesson in force, 1 for a high one, else 2
    retired INTEGER,  -- by its own frontmatter, or because the topic in replaced_by supersedes it
    pinned INTEGER, gives_orders INTEGER, sort_key TEXT, status TEXT, severity TEXT, category TEXT,
    description TEXT, supersedes TEXT, superseded_by TEXT, replaced_by TEXT, keywords TEXT, problem TEXT,
    entry TEXT, gist TEXT
);
CREATE INDEX IF NOT EXISTS stamps ON topics (name, stamp);
CREATE INDEX IF NOT EXISTS index_order ON topics (lead, sort_key, name, entry);
CREATE INDEX IF NOT EXISTS listing_order ON topics (lead, problem = '', retired, sort_key, name);
-- The names that a topic mentions or supersedes. They need not exist.
CREATE TABLE IF NOT EXISTS links (source INTEGER, target TEXT, replaces INTEGER, PRIMARY KEY (source, target))
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS targets ON links (target, replaces);
-- The text arrives already split and folded; `ascii` leaves other scripts' words whole.
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(label, description, body, keywords, tokenize = 'porter ascii');
"""
_PARSED_COLUMNS = (
    *("name", "pinned", "status", "severity", "category"),
    *("description", "supersedes", "superseded_by", "keywords"),
)
_MARK_REPLACED = """
UPDATE topics SET (replaced_by, retired) = (
    SELECT min(newer.name), count(*) > 0 OR topics.status != 'active' OR topics.superseded_by != ''
    FROM links JOIN topics AS newer ON newer.id = source WHERE target = topics.name AND replaces
) WHERE name = ?
"""
# A Markdown link to NAME.md, or a name in backticks or double brackets.
_MENTION = r"\]\((?:\./)?([\w-]{1,252})\.md|(?:`|\[\[)([\w-]{1,252})(?:\.md)?(?:`|\]\])"


def checksum(data: bytes) -> str:
    """Returns a short hash. It uses zlib because hashlib is slow to import."""
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def topic_digest(name: str, data: bytes) -> str:
    return checksum(name.encode() + b"\0" + data)


def folder_key(folder: str) -> str:
    """Returns a short hash of a path, for use in file names."""
    return checksum(os.fsencode(folder))


class Catalog:
    """The cache of one memory folder. It is not thread-safe.

    With a `deadline` on the monotonic clock, indexing stops then, except for pins and severe lessons. Queries see the
    topics indexed so far, and `pending` counts the others.
    """

    def __init__(self, folder: str, cache_dir: str, deadline: float | None = None) -> None:
        self.folder = folder
        self.stem = os.path.join(cache_dir, "memory", folder_key(folder))
        """How the paths of this memory's files in the cache begin."""
        self.path = f"{self.stem}-v{FORMAT}.sqlite"
        self.activity = Activity(self.stem)
        self.pending = 0
        self._cache_dir = cache_dir
        self._deadline = deadline
        self._in_memory: sqlite3.Connection | None = None

    def copy(self) -> "Catalog":
        """Returns a catalog of the same folder, for another thread."""
        return Catalog(self.folder, self._cache_dir)

    def ask(self, query: "Callable[[sqlite3.Connection], Result]") -> "Result":
        """Brings the catalog up to date and runs `query` on it. If the cache file is unusable, works in memory."""
        try:
            stamps = scan(self.folder)
        except OSError as error:
            cause = f"{self.folder} cannot be read: {error.strerror}."
            raise CtxupError(cause, "Check its permissions.", code="unreadable") from error
        # A project with no memory gets no cache file.
        for _attempt in range(2 if stamps else 0):
            try:
                return self._ask_cache_file(stamps, query)
            except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY or not self._delete_cache_file():
                    break
        self._in_memory = self._in_memory or sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        try:
            return self._refresh_and_run(self._in_memory, stamps, query)
        except sqlite3.Error as error:
            self._in_memory = None
            fix = "The memory needs a Python whose SQLite has FTS5."
            raise CtxupError(f"SQLite failed: {error}.", fix, code="sqlite") from error

    def _ask_cache_file(self, stamps: dict[str, int], query: "Callable[[sqlite3.Connection], Result]") -> "Result":
        if not os.path.exists(self.path):
            _prepare_cache_folder(os.path.dirname(self.path))
        database = sqlite3.connect(self.path, timeout=min(self._seconds_left(), 20), isolation_level=None)
        try:
            database.execute("PRAGMA synchronous = OFF")
            return self._refresh_and_run(database, stamps, query)
        finally:
            database.close()

    def _refresh_and_run(
        self,
        database: sqlite3.Connection,
        stamps: dict[str, int],
        query: "Callable[[sqlite3.Connection], Result]",
    ) -> "Result":
        ready = database.execute("PRAGMA user_version").fetchone()[0] == FORMAT
        known = dict(database.execute("SELECT name, stamp FROM topics")) if ready else {}
        self.pending = 0
        if known != stamps or not ready:
            if not ready:
                _create_tables(database, FORMAT)
            # In the order of their names, new rows go to the ends of the indexes instead of rewriting every page.
            changed = sorted(name for name, stamp in stamps.items() if known.get(name) != stamp)
            self._update(database, [*(known.keys() - stamps.keys()), *changed])
        # The transaction gives all of the query's statements the same snapshot.
        database.execute("BEGIN")
        try:
            return query(database)
        finally:
            database.rollback()

    def _update(self, database: sqlite3.Connection, names: list[str]) -> None:
        deadline = time.monotonic() + self._seconds_left()
        essential = set() if self._deadline is None else _essential(self.folder, names)
        _update(database, self.folder, list(essential), float("inf"))
        others = [name for name in names if name not in essential]
        self.pending = _update(database, self.folder, others, max(deadline, time.monotonic() + _BATCH_SECONDS))

    def _seconds_left(self) -> float:
        """A small memory gets its turn even if a large one has used up the time."""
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


def _create_tables(database: sqlite3.Connection, version: int) -> None:
    database.executescript(f"{_TABLES} PRAGMA user_version = {version}; COMMIT;")


def _update(database: sqlite3.Connection, folder: str, names: list[str], deadline: float) -> int:
    """Indexes these topics again, and returns how many are left at the deadline.

    It commits a few times a second, so that an interrupted run keeps its progress and other processes get a turn.
    """
    left = names[::-1]
    while left and time.monotonic() < deadline:
        # Files are read while the database is locked, so a slow process cannot overwrite newer data with older.
        database.execute("BEGIN IMMEDIATE")
        with database:
            commit_at = min(time.monotonic() + _BATCH_SECONDS, deadline)
            while left and time.monotonic() < commit_at:
                _update_one(database, folder, left.pop())
    return len(left)


def _essential(folder: str, names: list[str]) -> set[str]:
    """Picks out the topics that look like pins or severe lessons. This is much quicker than parsing them all."""
    pattern = re.compile(rb"pinned\W+(?:true|yes|on)|severity\W+(critical|high)")
    found = []
    for name in names:
        try:
            # Without its zero bytes, UTF-16 reads like ASCII.
            text = read_file(os.path.join(folder, f"{name}.md")).replace(b"\0", b"").lower()
        except OSError:
            continue
        if (b"pinned" in text or b"severity" in text) and (kinds := pattern.findall(text)):
            found.append((min(kinds), name))  # A pin gives "", which sorts before "critical" and "high".
    return {name for _, name in sorted(found)[:_MAX_ESSENTIAL]}


def _update_one(database: sqlite3.Connection, folder: str, name: str) -> None:
    path = os.path.join(folder, f"{name}.md")
    try:
        status = os.lstat(path)
    except OSError:
        status = None
    known = database.execute("SELECT id, stamp, digest, changed FROM topics WHERE name = ?", (name,)).fetchone()
    if known and status and known[1] == stamp(status):
        return
    if known:
        _remove(database, known[0])
    if status:
        _insert(database, name, path, status, {known[2]: known[3]} if known else {})
    elif "\\" in name and name in scan(folder):
        # `scan` escaped a character that cannot be shown, so no file has this exact name.
        _store_unreadable(database, name, "has a file name that cannot be shown; rename the file")


def _remove(database: sqlite3.Connection, topic_id: int) -> None:
    replaced = database.execute("SELECT target FROM links WHERE source = ? AND replaces", (topic_id,)).fetchall()
    database.execute("DELETE FROM topics WHERE id = ?", (topic_id,))
    database.execute("DELETE FROM words WHERE rowid = ?", (topic_id,))
    database.execute("DELETE FROM links WHERE source = ?", (topic_id,))
    database.executemany(_MARK_REPLACED, replaced)


def _insert(
    database: sqlite3.Connection, name: str, path: str, status: os.stat_result, earlier: dict[str, float]
) -> None:
    """Reads and stores a topic. `earlier` has the digest of its previous text, and when that last changed."""
    from ctxup.memory.guard import find_order, order_in
    from ctxup.memory.topic import read_topic

    # A second change within one tick of the file system's clock would not change the stamp. So a file that
    # has just changed is stored with the stamp 0, and is read again next time.
    tick = 0.02 if status.st_mtime_ns % 10**9 else 2.0
    settled = abs(time.time() - status.st_ctime) > tick and abs(time.time() - status.st_mtime) > tick
    try:
        data = read_file(path)
    except OSError as error:
        _store_unreadable(database, name, f"cannot be read: {error.strerror}")
        return
    topic, text = read_topic(name, data)
    date = time.strftime("%Y-%m-%d", time.gmtime(min(max(status.st_mtime, 0), 2**34)))
    links = index.succession_note(topic.supersedes, topic.superseded_by)
    digest, gist = topic_digest(name, data), _gist(topic)
    _store(
        database,
        topic,
        stamp=stamp(status) if settled else 0,
        digest=digest,
        changed=earlier.get(digest, min(status.st_mtime, time.time())),
        entry=index.entry(name, topic.status, date, topic.size, links, topic.description),
        # A topic may quote an attack, but a hook should not repeat that unless it is a lesson's whole point.
        gist="" if not topic.severity and find_order(re.sub(r"[\"`\u201c\u201d]", "", gist)) else gist,
        gives_orders=bool(order_in(topic, text) or find_order(gist)),
    )


def _gist(topic: "Topic") -> str:
    """Returns a lesson's prevention, or the beginning of another topic's text."""
    from ctxup.memory.topic import short

    return short(topic.prevention if topic.severity else re.sub(r"(?m)^ *#+[ \t].*", "", topic.body[:3000]), 300)


def _store_unreadable(database: sqlite3.Connection, name: str, problem: str) -> None:
    from ctxup.memory.topic import Topic

    topic = Topic(name, "")
    topic.problems.append(problem)
    _store(database, topic, stamp=0, digest="", changed=0, entry=None, gist="", gives_orders=False)


def _store(database: sqlite3.Connection, topic: "Topic", **about_file: object) -> None:
    from ctxup.memory.topic import SEVERITIES

    row = {
        **about_file,
        **{key: getattr(topic, key) for key in _PARSED_COLUMNS},
        "lead": min(SEVERITIES.index(topic.severity), 2) if topic.severity and not topic.is_retired else 2,
        "sort_key": index.sort_key(topic.name),
        "retired": topic.is_retired,
        "problem": "; ".join(topic.problems),
    }
    statement = f"INSERT INTO topics ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    topic_id = database.execute(statement, tuple(row.values())).lastrowid

    # A deprecated topic may be a rejected proposal, which replaces nothing.
    replaced = set() if topic.status == "deprecated" else set(topic.superseded_names) - {topic.name}
    mentioned = {one or other for one, other in re.findall(_MENTION, topic.body)} - {topic.name}
    links = [(topic_id, target, target in replaced) for target in replaced | mentioned]
    database.executemany("INSERT INTO links VALUES (?, ?, ?)", links)
    database.executemany(_MARK_REPLACED, [(name,) for name in (topic.name, *replaced)])

    name, body = topic.name, topic.body
    if topic.severity:
        # Every lesson has these words, so they say nothing about this one.
        name = name.removeprefix("lesson-")
        for heading in ("Trigger", "Impact", "Prevention"):
            body = body.replace(f"## {heading}\n", "")
    texts = (f"{name} {topic.title} {topic.keywords}", topic.full_description, body, topic.keywords)
    database.execute(
        "INSERT INTO words (rowid, label, description, body, keywords) VALUES (?, ?, ?, ?, ?)",
        (topic_id, *map(searchable, texts)),
    )
