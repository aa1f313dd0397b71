"""All of the memory's SQL: the catalog's tables, and the table of vectors. Callers get typed values, never rows."""

from ctxup.memory.language.stemming import STEMMERS, Stemmer
from ctxup.memory.language.words import root, spellings
from ctxup.memory.model.summary import Summary

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
    from typing import TypeVar

    from ctxup.memory.model.topic import Topic

    Result = TypeVar("Result")
else:
    # The `sqlite3` package only adds adapters for dates, and importing `datetime` costs a prompt hook 2 ms.
    import _sqlite3 as sqlite3

SqlError = sqlite3.Error

# These are part of the files' names, so that two releases never read each other's cache. Increase one whenever
# its tables change, or the way in which their values are computed.
CATALOG_FORMAT = 6
VECTORS_FORMAT = 2

_TABLES = """
CREATE TABLE IF NOT EXISTS topics (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp INTEGER, digest TEXT, changed REAL,
    urgency INTEGER,  -- 0 for an active critical lesson, 1 for an active high one, else 2
    retired INTEGER,  -- by its own frontmatter, or because the topic in replaced_by supersedes it
    pinned INTEGER, has_injection INTEGER, sort_key TEXT, status TEXT, severity TEXT, category TEXT,
    description TEXT, supersedes TEXT, superseded_by TEXT, replaced_by TEXT, keywords TEXT, problem TEXT,
    index_entry TEXT,  -- its lines in index.md, or NULL if the file cannot be read
    gist TEXT, imported_from TEXT,
    commands TEXT, paths TEXT  -- one trigger on each line
);
CREATE INDEX IF NOT EXISTS stamps ON topics (name, stamp);
CREATE INDEX IF NOT EXISTS index_order ON topics (urgency, sort_key, name, index_entry);
CREATE INDEX IF NOT EXISTS listing_order ON topics (urgency, problem = '', retired, sort_key, name);
-- The names that a topic mentions or supersedes. They need not exist.
CREATE TABLE IF NOT EXISTS links (source INTEGER, target TEXT, replaces INTEGER, PRIMARY KEY (source, target))
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS targets ON links (target, replaces);
-- A long topic's passages as a hook shows them, one a line. `words.body` begins with the same lines.
CREATE TABLE IF NOT EXISTS passages (topic INTEGER PRIMARY KEY, lines TEXT);
-- The text arrives already split and folded; `ascii` leaves other scripts' words whole. `marks` has the mark of each
-- stemmer that the topic's words went through.
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(label, description, body, marks, tokenize = 'porter ascii');
"""
_TOPIC_COLUMNS = (
    *("name", "pinned", "status", "severity", "category"),
    *("description", "supersedes", "superseded_by", "keywords", "imported_from"),
)
_SUMMARY_COLUMNS = (*Summary.__annotations__, "replaced_by")
_MARK_REPLACED = """
UPDATE topics SET (replaced_by, retired) = (
    SELECT min(newer.name), count(*) > 0 OR topics.status != 'active' OR topics.superseded_by != ''
    FROM links JOIN topics AS newer ON newer.id = source WHERE target = topics.name AND replaces
) WHERE name = ?
"""
_MATCHING_LESSON = "severity != '' AND ? IN ('', severity) AND ? IN ('', category)"
_RECALLABLE = "NOT retired AND index_entry NOT NULL AND NOT (has_injection AND ?)"
# The columns count 8, 4 and 1 times. FTS5 fixes BM25's k1 at 1.2, and these weights give the effect of k1 = 2.
# Dividing by the highest possible score removes FTS5's own estimate of rarity, and leaves a number from 0 to 1.
_STRENGTH = "bm25(words, 4.8, 2.4, 0.6, 0) / bm25(words, 1e9, 1e9, 1e9, 0)"


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY


def is_corrupt(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Pattern:
    """A full-text query. Terms need no escaping, because folding has removed every quote from them."""

    def __init__(self, expression: str) -> None:
        self.expression = expression

    @classmethod
    def term(cls, term: str, stemmers: "Iterable[Stemmer]") -> "Pattern":
        """Matches a term in any inflection, in English and in the languages of `stemmers`."""
        own = [f'"{form}"' for form in spellings(term)] or [f'"{term}"' if root(term) == term else f'"{root(term)}"*']
        return cls._any_of([*own, *(f'"{each.marked(term)}"' for each in stemmers if term.isascii())])

    @classmethod
    def prefix(cls, start: str) -> "Pattern":
        return cls(f'"{start}"*')

    @classmethod
    def phrase(cls, words: str, stemmers: "Iterable[Stemmer]") -> "Pattern":
        return cls._any_of([f'"{words}"', *(f'"{each.marked(words)}"' for each in stemmers)])

    @classmethod
    def _any_of(cls, alternatives: list[str]) -> "Pattern":
        return cls(" OR ".join(dict.fromkeys(alternatives)))


class FileState:
    """The version of a topic's file that was indexed."""

    def __init__(self, stamp: int = 0, digest: str = "", changed: float = 0) -> None:
        self.stamp = stamp
        """From `folder.stamp`. With 0, the file is read again before the next query."""
        self.digest = digest
        self.changed = changed


class Database:
    """A connection to one catalog. Raises `SqlError`. With `hide_injections`, a query skips such topics."""

    def __init__(self, path: str = ":memory:", timeout: float = 5) -> None:
        self._connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
        self._execute = self._connection.execute

    def close(self) -> None:
        self._connection.close()

    def prepare(self) -> None:
        """Creates the tables if they are missing."""
        self._execute("PRAGMA synchronous = OFF")
        if self._execute("PRAGMA user_version").fetchone()[0] != CATALOG_FORMAT:
            script = f"BEGIN IMMEDIATE; {_TABLES} PRAGMA user_version = {CATALOG_FORMAT}; COMMIT;"
            self._connection.executescript(script)

    def in_snapshot(self, query: "Callable[[Database], Result]") -> "Result":
        """Runs `query` so that all of its statements see the same state."""
        self._execute("BEGIN")
        try:
            return query(self)
        finally:
            self._connection.rollback()

    # Indexing

    def transaction(self) -> sqlite3.Connection:
        """Takes the write lock. Use it in a `with` statement, which commits or rolls back."""
        self._execute("BEGIN IMMEDIATE")
        return self._connection

    def stamps(self) -> dict[str, int]:
        return dict(self._execute("SELECT name, stamp FROM topics"))

    def file_state(self, name: str) -> FileState | None:
        row = self._execute("SELECT stamp, digest, changed FROM topics WHERE name = ?", (name,)).fetchone()
        return FileState(*row) if row else None

    def remove(self, name: str) -> None:
        (topic_id,) = self._execute("SELECT id FROM topics WHERE name = ?", (name,)).fetchone()
        replaced = self._execute("SELECT target FROM links WHERE source = ? AND replaces", (topic_id,)).fetchall()
        self._execute("DELETE FROM topics WHERE id = ?", (topic_id,))
        self._execute("DELETE FROM words WHERE rowid = ?", (topic_id,))
        self._execute("DELETE FROM passages WHERE topic = ?", (topic_id,))
        self._execute("DELETE FROM links WHERE source = ?", (topic_id,))
        self._connection.executemany(_MARK_REPLACED, replaced)

    def insert(
        self,
        topic: "Topic",
        file: FileState,
        *,
        sort_key: str,
        index_entry: str | None,
        gist: str,
        has_injection: bool,
        links: "Mapping[str, bool]",
        words: tuple[str, ...],
        passages: "Sequence[str]" = (),
    ) -> None:
        """Adds a topic. `links` says of each name whether the topic replaces it. `words` fills that table's columns."""
        row = {
            **vars(file),
            **{column: getattr(topic, column) for column in _TOPIC_COLUMNS},
            "urgency": 2 if topic.is_retired else {"critical": 0, "high": 1}.get(topic.severity, 2),
            "retired": topic.is_retired,
            "problem": "; ".join(topic.problems),
            "sort_key": sort_key,
            "index_entry": index_entry,
            "gist": gist,
            "commands": "\n".join(topic.commands),
            "paths": "\n".join(topic.paths),
            "has_injection": has_injection,
        }
        statement = f"INSERT INTO topics ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        topic_id = self._execute(statement, tuple(row.values())).lastrowid
        self._connection.executemany("INSERT INTO links VALUES (?, ?, ?)", [(topic_id, *to) for to in links.items()])
        self._connection.executemany(_MARK_REPLACED, [(name,) for name in (topic.name, *filter(links.get, links))])
        statement = "INSERT INTO words (rowid, label, description, body, marks) VALUES (?, ?, ?, ?, ?)"
        self._execute(statement, (topic_id, *words))
        if passages:
            self._execute("INSERT INTO passages VALUES (?, ?)", (topic_id, "\n".join(passages)))

    # Listing

    def count(self) -> int:
        return self._count("topics")

    def page(self, limit: int) -> list[Summary]:
        """Lists urgent lessons first, then topics that need repair, then the active ones, then the rest."""
        return self._summaries("ORDER BY urgency, problem = '', retired, sort_key, name LIMIT ?", limit)

    def lessons_by_severity(self, severity: str, category: str, limit: int) -> list[Summary]:
        """An empty `severity` or `category` matches every lesson."""
        order = "retired, instr('critical high medium low', severity), sort_key"
        return self._summaries(f"WHERE {_MATCHING_LESSON} ORDER BY {order} LIMIT ?", severity, category, limit)

    def index_entries(self) -> list[str]:
        statement = "SELECT index_entry FROM topics WHERE index_entry NOT NULL ORDER BY urgency, sort_key, name"
        return [entry for (entry,) in self._execute(statement)]

    def index_entries_with_injection(self) -> dict[str, str]:
        """Returns the entries of the topics that hold a prompt injection, by name."""
        return dict(self._execute("SELECT name, index_entry FROM topics WHERE has_injection AND index_entry NOT NULL"))

    # Searching

    def stemmers(self) -> list[Stemmer]:
        """Returns the stemmers that some topic's words went through."""
        statement = "SELECT 1 FROM words(?) LIMIT 1"
        return [each for each in STEMMERS if self._execute(statement, (f'"{each.mark}"',)).fetchone()]

    def count_matches(self, pattern: Pattern) -> int:
        return self._count("words(?)", pattern.expression)

    def strengths(self, pattern: Pattern, among: "Collection[int] | None" = None) -> dict[int, float]:
        """Returns how strongly each topic matches, from 0 to 1, by its id."""
        # The plus sign makes this a filter. Without it, SQLite would run the search once for each id.
        only = "" if among is None else f" WHERE +rowid IN ({_id_list(among)})"
        return dict(self._execute(f"SELECT rowid, {_STRENGTH} FROM words(?){only}", (pattern.expression,)))

    def best_scored(self, scores: "Mapping[int, float]", limit: int) -> list[Summary]:
        """Returns the topics with the highest scores, the active ones first."""
        return self._best_scored(scores, limit, "1")

    def best_scored_lessons(
        self, scores: "Mapping[int, float]", limit: int, severity: str, category: str
    ) -> list[Summary]:
        return self._best_scored(scores, limit, _MATCHING_LESSON, severity, category)

    def _best_scored(self, scores: "Mapping[int, float]", limit: int, condition: str, *values: str) -> list[Summary]:
        statement = f"SELECT id, retired, sort_key FROM topics WHERE id IN ({_id_list(scores)}) AND {condition}"
        rows = self._execute(statement, values)
        order = {topic_id: (retired, -scores[topic_id], sort_key) for topic_id, retired, sort_key in rows}
        found = []
        for topic_id in sorted(order, key=order.__getitem__)[:limit]:
            (summary,) = self._summaries("WHERE id = ?", topic_id)
            summary.score = scores[topic_id]
            found.append(summary)
        return found

    def ids_by_digest(self) -> dict[str, int]:
        return dict(self._execute("SELECT digest, id FROM topics"))

    def names_by_digest(self) -> dict[str, str]:
        """Returns the readable topics, the active and recently changed ones first."""
        statement = "SELECT digest, name FROM topics WHERE index_entry NOT NULL ORDER BY retired, changed DESC"
        return dict(self._execute(statement))

    # Recalling: only active, readable topics

    def count_recallable(self, *, hide_injections: bool) -> int:
        return self._count(f"topics WHERE {_RECALLABLE}", hide_injections)

    def count_pins_and_lessons(self, *, hide_injections: bool) -> int:
        return self._count(f"topics WHERE (pinned OR severity != '') AND {_RECALLABLE}", hide_injections)

    def with_triggers(self, *, hide_injections: bool) -> list[Summary]:
        return self._summaries(f"WHERE commands || paths != '' AND {_RECALLABLE} ORDER BY name", hide_injections)

    def recallable(self, topic_id: int, *, hide_injections: bool) -> Summary | None:
        return next(iter(self._summaries(f"WHERE id = ? AND {_RECALLABLE}", topic_id, hide_injections)), None)

    def most_useful(
        self, limit: int, changed_since: float, by_use: "Sequence[str]", *, hide_injections: bool
    ) -> list[Summary]:
        """Returns pins, lessons, changed topics, then the rest. `by_use` names topics, the most used last.

        Lessons go by severity, those without a trigger first. Then use decides, then links to a topic, then age.
        """
        ranks = "".join(f" WHEN ? THEN {rank}" for rank in range(len(by_use)))
        use = f"CASE name{ranks} ELSE -1 END DESC," if by_use else ""
        links = "(SELECT count(*) FROM links WHERE target = name)"
        lessons = (
            "severity = '', instr('critical high medium low', severity), severity != '' AND commands || paths != ''"
        )
        order = f"NOT pinned, {lessons}, changed <= ?, {use} {links} DESC, changed DESC, name"
        clause = f"WHERE {_RECALLABLE} ORDER BY {order} LIMIT ?"
        return self._summaries(clause, hide_injections, changed_since, *by_use, limit)

    def passages(self, topic_id: int) -> list[str]:
        """Returns a long topic's passages, and nothing for a short one. One that may not be shown is empty."""
        row = self._execute("SELECT lines FROM passages WHERE topic = ?", (topic_id,)).fetchone()
        return row[0].split("\n") if row else []

    def passages_matching(self, topic_id: int, pattern: Pattern) -> list[int]:
        """Returns the positions, among a topic's passages, of those that match."""
        statement = "SELECT highlight(words, 2, '*', '') FROM words(?) WHERE rowid = ?"
        (body,) = self._execute(statement, (pattern.expression, topic_id)).fetchone() or ("",)
        return [position for position, line in enumerate(body.split("\n")) if "*" in line]

    def keywords_outside_lessons(self, topic_ids: "Collection[int]") -> dict[int, list[str]]:
        """Returns the keywords of those of these topics that have any and are not lessons."""
        wanted = f"id IN ({_id_list(topic_ids)}) AND keywords != '' AND severity = ''"
        rows = self._execute(f"SELECT id, keywords FROM topics WHERE {wanted}")
        return {topic_id: keywords.split(",") for topic_id, keywords in rows}

    def _count(self, source: str, *values: object) -> int:
        return int(self._execute(f"SELECT count(*) FROM {source}", values).fetchone()[0])

    def _summaries(self, clause: str, *values: object) -> list[Summary]:
        return list(map(_summary, self._execute(f"SELECT {', '.join(_SUMMARY_COLUMNS)} FROM topics {clause}", values)))


def _summary(row: "Iterable[object]") -> Summary:
    summary = Summary()
    vars(summary).update(zip(_SUMMARY_COLUMNS, row, strict=True))
    summary.pinned, summary.retired = bool(summary.pinned), bool(summary.retired)
    summary.has_injection = bool(summary.has_injection)
    summary.commands = tuple(vars(summary)["commands"].splitlines())
    summary.paths = tuple(vars(summary)["paths"].splitlines())
    if replaced_by := vars(summary).pop("replaced_by"):
        summary.superseded_by = summary.superseded_by or replaced_by
        summary.status = "superseded" if summary.status == "active" else summary.status
    return summary


def _id_list(topic_ids: "Iterable[int]") -> str:
    return ", ".join(map(str, topic_ids))


class Vectors:
    """A connection to one catalog's vectors, which are stored by the digest of a topic. Raises `SqlError`."""

    def __init__(self, path: str) -> None:
        self._connection = sqlite3.connect(path, timeout=1, isolation_level=None)
        self._execute = self._connection.execute

    def close(self) -> None:
        self._connection.close()

    def prepare(self) -> None:
        self._execute("PRAGMA synchronous = OFF")
        self._execute("CREATE TABLE IF NOT EXISTS vectors (digest TEXT PRIMARY KEY, matrix BLOB)")

    def matrices(self) -> dict[str, bytes]:
        return dict(self._execute("SELECT digest, matrix FROM vectors"))

    def digests(self) -> set[str]:
        return {digest for (digest,) in self._execute("SELECT digest FROM vectors")}

    def has(self, digest: str) -> bool:
        return bool(self._execute("SELECT 1 FROM vectors WHERE digest = ?", (digest,)).fetchall())

    def put(self, digest: str, matrix: bytes) -> None:
        self._execute("INSERT OR REPLACE INTO vectors VALUES (?, ?)", (digest, matrix))

    def remove(self, digests: "Iterable[str]") -> None:
        self._connection.executemany("DELETE FROM vectors WHERE digest = ?", [(digest,) for digest in digests])
