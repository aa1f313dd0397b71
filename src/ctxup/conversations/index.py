"""The private index, and all of its SQL. It outlives the editors' own files, so it is stored data and not a cache.

Every text in it is masked already. Changing its tables needs a new FORMAT and a migration.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.own_folders import data_folder
from ctxup.conversations.model import ANSWER, COMMAND, EDIT, PLAN, PROMPT, SUMMARY, TASK, TODO_LIST, Conversation, Entry

FORMAT = 1
INDEX_FOLDER = "conversations"
_FIRST_FEW = 30

_TABLES = (
    """CREATE TABLE conversations (
        number INTEGER PRIMARY KEY, editor TEXT, id TEXT, folder TEXT, repository TEXT, branch TEXT,
        title TEXT,  -- empty until it has a request
        started REAL, updated REAL, source TEXT, UNIQUE (editor, id))""",
    "CREATE INDEX by_repository ON conversations (repository, updated)",
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY, conversation INTEGER, key TEXT, kind TEXT, text TEXT, time REAL, failure INTEGER,
        UNIQUE (conversation, key))""",
    "CREATE INDEX in_order ON entries (conversation)",
    "CREATE INDEX by_kind ON entries (conversation, kind)",
    # Its rowid is the entry's number. The text arrives split and folded, as for the memory's search.
    "CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'porter ascii')",
    # How far each transcript has been read. `stamp` is empty until it has been read to its end.
    "CREATE TABLE sources (key TEXT PRIMARY KEY, stamp TEXT, position INTEGER, editor TEXT, id TEXT) WITHOUT ROWID",
    "CREATE TABLE forgotten (editor TEXT, id TEXT, repository TEXT, PRIMARY KEY (editor, id)) WITHOUT ROWID",
    # A `Trace` of each password that a conversation names.
    """CREATE TABLE passwords (
        fingerprint TEXT, length INTEGER, words INTEGER, conversation INTEGER, PRIMARY KEY (fingerprint, conversation)
    ) WITHOUT ROWID""",
    f"PRAGMA user_version = {FORMAT}",
)
_FIELDS = ("editor", "id", "folder", "repository", "branch", "title", "started", "updated", "source")
_CONVERSATIONS = f"SELECT {', '.join(_FIELDS)} FROM conversations"
_SAVE_CONVERSATION = f"""
INSERT INTO conversations ({", ".join(_FIELDS)}) VALUES ({", ".join("?" * len(_FIELDS))})
ON CONFLICT DO UPDATE SET branch = iif(excluded.branch = '', branch, excluded.branch),
    title = iif(title = '', excluded.title, title), updated = max(updated, excluded.updated), source = excluded.source
"""
_NUMBER = "(SELECT number FROM conversations WHERE editor = ? AND id = ?)"
_ENTRY = "key, kind, entries.text, time, failure"
_MATCHES = """
FROM words JOIN entries ON entries.number = words.rowid JOIN conversations ON conversations.number = conversation
WHERE words MATCH ?
"""
SEARCHED_KINDS = (PROMPT, ANSWER, COMMAND, EDIT, SUMMARY, PLAN)


class Selection(NamedTuple):
    """Which conversations a question is about."""

    repository: str | None
    """None stands for all."""
    editors: Sequence[str]

    @property
    def condition(self) -> str:
        places = ", ".join("?" * len(self.editors))
        return f"editor IN ({places})" + ("" if self.repository is None else " AND repository = ?")

    @property
    def values(self) -> list[str]:
        return [*self.editors, *([] if self.repository is None else [self.repository])]


class Progress(NamedTuple):
    """How far one source has been read, and which conversation it holds."""

    stamp: str = ""
    position: int = 0
    editor: str = ""
    id: str = ""


def index_path(state_dir: str) -> str:
    return os.path.join(data_folder(state_dir), INDEX_FOLDER, "index.db")


class Index:
    """Until something is written, a missing file reads as an empty index and is not created."""

    def __init__(self, state_dir: str, lock_seconds: float) -> None:
        self.path = index_path(state_dir)
        self._lock_seconds = lock_seconds
        self._connection: sqlite3.Connection | None = None
        self._must_merge = False

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    # Reading

    def conversations(self, selection: Selection, limit: int = -1, since: float = 0) -> list[Conversation]:
        """Newest first."""
        query = f"{_CONVERSATIONS} WHERE title != '' AND {selection.condition} AND updated >= ?"
        return list(
            map(_conversation, self._rows(f"{query} ORDER BY updated DESC LIMIT ?", *selection.values, since, limit))
        )

    def newest_first(self, selection: Selection, since: float) -> Iterator[Conversation]:
        """Like `conversations`, but cheap for a caller that stops after the first few."""
        first = self.conversations(selection, _FIRST_FEW, since)
        yield from first
        if len(first) == _FIRST_FEW:
            given = {each.key for each in first}
            yield from (each for each in self.conversations(selection, since=since) if each.key not in given)

    def without_request(self, selection: Selection) -> list[Conversation]:
        """Those that are never listed, because no prompt was found in them."""
        query = f"{_CONVERSATIONS} WHERE title = '' AND {selection.condition}"
        return list(map(_conversation, self._rows(query, *selection.values)))

    def conversation(self, editor: str, own_id: str) -> Conversation | None:
        rows = self._rows(f"{_CONVERSATIONS} WHERE editor = ? AND id = ?", editor, own_id)
        return _conversation(rows[0]) if rows else None

    def entries(self, conversation: Conversation, kinds: Sequence[str] = ()) -> list[Entry]:
        """In the order of their writing. Without `kinds`, all of them."""
        of_kind = f"AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        query = f"SELECT {_ENTRY} FROM entries WHERE conversation = {_NUMBER} {of_kind} ORDER BY number"
        return [Entry(*row) for row in self._rows(query, *conversation.key, *kinds)]

    def prompts_and_latest(self, conversation: Conversation, count: int) -> list[Entry]:
        """Every prompt, and the last `count` entries of any kind."""
        own = f"SELECT number FROM entries WHERE conversation = {_NUMBER}"
        wanted = f"{own} AND kind = '{PROMPT}' UNION ALL SELECT * FROM ({own} ORDER BY number DESC LIMIT ?)"
        query = f"SELECT {_ENTRY} FROM entries WHERE number IN ({wanted}) ORDER BY number"
        return [Entry(*row) for row in self._rows(query, *conversation.key, *conversation.key, count)]

    def progress(self, source: str) -> Progress:
        rows = self._rows("SELECT stamp, position, editor, id FROM sources WHERE key = ?", source)
        return Progress(*rows[0]) if rows else Progress()

    def forgotten(self, selection: Selection) -> list[Conversation]:
        """Only their editors, ids and repositories are known."""
        rows = self._rows(
            f"SELECT editor, id, repository FROM forgotten WHERE {selection.condition}", *selection.values
        )
        return [Conversation(*row) for row in rows]

    def is_forgotten(self, conversation: Conversation) -> bool:
        return bool(self._rows("SELECT 1 FROM forgotten WHERE editor = ? AND id = ?", *conversation.key))

    def keys_matching(self, selection: Selection, pattern: str) -> set[tuple[str, str]]:
        query = f"SELECT DISTINCT editor, id {_MATCHES} AND {selection.condition}"
        return set(self._rows(query, pattern, *selection.values))

    def best_matches(self, selection: Selection, pattern: str) -> list[tuple[tuple[str, str], int]]:
        """Returns each matching entry's conversation and number, best first. The user's own words count double."""
        order = f"bm25(words) * iif(kind = '{PROMPT}', 2, 1), updated DESC"
        query = (
            f"SELECT editor, id, entries.number {_MATCHES} AND title != '' AND {selection.condition} ORDER BY {order}"
        )
        return [((editor, own_id), number) for editor, own_id, number in self._rows(query, pattern, *selection.values)]

    def entry(self, number: int) -> Entry | None:
        rows = self._rows(f"SELECT {_ENTRY} FROM entries WHERE number = ?", number)
        return Entry(*rows[0]) if rows else None

    def password_traces(self) -> list[tuple[str, int, int]]:
        return self._rows("SELECT DISTINCT fingerprint, length, words FROM passwords")

    def entries_with(self, text: str, words: str) -> list[tuple[Conversation, Entry]]:
        """The entries, in any repository, that have exactly this text. `words` is its folded form."""
        searched = "SELECT rowid FROM words WHERE words MATCH ?"
        others = f"""SELECT entries.number FROM conversations CROSS JOIN entries ON conversation = conversations.number
            WHERE kind IN ('{TODO_LIST}', '{TASK}')"""
        query = f"""SELECT {", ".join(_FIELDS)}, {_ENTRY} FROM entries
            CROSS JOIN conversations ON conversations.number = conversation
            WHERE entries.number IN ({searched} UNION ALL {others}) AND instr(entries.text, ?)"""
        rows = self._rows(query, f'"{words}"', text)
        return [(_conversation(row[: len(_FIELDS)]), Entry(*row[len(_FIELDS) :])) for row in rows]

    # Writing. All of this belongs inside `writing`.

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. Raises `index_busy` if another ctxup is still writing after `lock_seconds`."""
        with self._explained():
            database = self._connect() or self._create()
            database.execute("BEGIN IMMEDIATE")
            try:
                yield
                if self._must_merge:
                    database.execute("INSERT INTO words (words) VALUES ('optimize')")
                    self._must_merge = False
                database.execute("COMMIT")
            finally:
                database.rollback()

    def save(self, conversation: Conversation, entries: Iterable[tuple[Entry, str]]) -> None:
        """Adds or replaces entries, each of which comes with its words for the search."""
        self._rows(_SAVE_CONVERSATION, *(getattr(conversation, field) for field in _FIELDS))
        ((owner,),) = self._rows(f"SELECT {_NUMBER}", *conversation.key)
        database = self._connect() or self._create()
        for entry, words in entries:
            values = (entry.kind, entry.text, entry.failure, owner, entry.key)
            old = database.execute(
                "SELECT number FROM entries WHERE conversation = ? AND key = ?", values[3:]
            ).fetchone()
            if old:
                (number,) = old
                database.execute(
                    "UPDATE entries SET (kind, text, failure) = (?, ?, ?) WHERE number = ?", (*values[:3], number)
                )
                database.execute("DELETE FROM words WHERE rowid = ?", old)
            else:
                columns = "kind, text, failure, conversation, key, time"
                added = database.execute(
                    f"INSERT INTO entries ({columns}) VALUES (?, ?, ?, ?, ?, ?)", (*values, entry.time)
                )
                number = added.lastrowid
            if words:
                database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (number, words))

    def save_title(self, conversation: Conversation) -> None:
        query = "UPDATE conversations SET title = ? WHERE editor = ? AND id = ?"
        self._rows(query, conversation.title, *conversation.key)

    def save_password_trace(self, conversation: Conversation, trace: tuple[str, int, int]) -> bool:
        """Returns whether it is new to the index."""
        is_new = not self._rows("SELECT 1 FROM passwords WHERE fingerprint = ? LIMIT 1", trace[0])
        self._rows(f"INSERT OR IGNORE INTO passwords VALUES (?, ?, ?, {_NUMBER})", *trace, *conversation.key)
        return is_new

    def save_failure(self, conversation: Conversation, key: str, failure: int) -> None:
        query = f"UPDATE entries SET failure = ? WHERE conversation = {_NUMBER} AND key = ?"
        self._rows(query, failure, *conversation.key, key)

    def save_progress(self, source: str, progress: Progress) -> None:
        self._rows("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", source, *progress)

    def forget(self, conversations: Iterable[Conversation]) -> None:
        """Deletes all but their ids, and leaves none of their words in the file."""
        for conversation in conversations:
            key = conversation.key
            self._rows("INSERT OR IGNORE INTO forgotten VALUES (?, ?, ?)", *key, conversation.repository)
            self._rows(
                f"DELETE FROM words WHERE rowid IN (SELECT number FROM entries WHERE conversation = {_NUMBER})", *key
            )
            self._rows(f"DELETE FROM entries WHERE conversation = {_NUMBER}", *key)
            self._rows(f"DELETE FROM passwords WHERE conversation = {_NUMBER}", *key)
            self._rows("DELETE FROM conversations WHERE editor = ? AND id = ?", *key)
        self.erase_deleted_words()

    def erase_deleted_words(self) -> None:
        """FTS5 only marks words as deleted, until it merges its segments. That is slow, so it waits for the commit."""
        self._must_merge = True

    def allow_again(self, keys: Iterable[tuple[str, str]]) -> None:
        for key in keys:
            self._rows("DELETE FROM forgotten WHERE editor = ? AND id = ?", *key)
            self._rows("DELETE FROM sources WHERE editor = ? AND id = ?", *key)

    # The file

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            database = self._connect()
            return database.execute(query, list(map(_storable, values))).fetchall() if database else []

    def _connect(self) -> sqlite3.Connection | None:
        if self._connection is None and os.path.exists(self.path):
            database = self._open()
            try:
                version = _version(database)
                if version > FORMAT:
                    cause = f"{self.path} was written by a newer ctxup (format {version})."
                    raise CtxupError(cause, "Run `ctxup self-update`. Nothing was changed.", code="newer_state")
                self._connection = database if version else None
            finally:
                if self._connection is None:
                    database.close()
        return self._connection

    def _open(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=self._lock_seconds, isolation_level=None)
        database.execute("PRAGMA secure_delete = ON")
        return database

    def _create(self) -> sqlite3.Connection:
        from pathlib import Path

        from ctxup.base import disk

        folder = Path(self.path).parent
        disk.make_private_folder(folder.parent)
        disk.make_private_folder(folder)
        os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, disk.PRIVATE))
        with contextlib.closing(self._open()) as database:
            database.execute("BEGIN IMMEDIATE")
            for statement in () if _version(database) else _TABLES:  # Another ctxup may have been quicker.
                database.execute(statement)
            database.execute("COMMIT")
        self._connection = self._open()
        return self._connection

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                cause = "Another ctxup is updating the index of conversations."
                raise CtxupError(cause, "Try again in a moment.", code="index_busy") from error
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                fix = "Restore it from a backup, or move it away to index again what the editors still have."
                raise CtxupError(f"{self.path} is damaged ({error}).", fix, code="damaged_state") from error
            fix = "Check that its folder is yours, and that the disk is not full."
            raise CtxupError(f"{self.path} cannot be used: {error}.", fix, code="unwritable") from error


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _storable(value: object) -> object:
    """A path that is not UTF-8 cannot be stored as text."""
    if isinstance(value, str) and not value.isascii():
        return value.encode("utf-8", "backslashreplace").decode()
    return value


def _conversation(row: Sequence[Any]) -> Conversation:
    conversation = Conversation("")
    vars(conversation).update(zip(_FIELDS, row, strict=True))
    return conversation
