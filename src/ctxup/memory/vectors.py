"""Semantic search: keeps vectors for each topic in the cache, and compares a query with them.

A topic has one vector for its heading and one for each of its first passages, and the closest of them counts. They
are found by the digest of a topic's text, so a stale one is never used. A topic that has none yet is ranked
by its words alone, and so is everything if the model cannot be used.
"""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice

from ctxup.base.errors import CtxupError
from ctxup.memory import embedding, preferences
from ctxup.memory.catalog import Catalog, checksum, topic_digest
from ctxup.memory.folder import read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.embedding import Vector

    Track = Callable[[Sequence[tuple[str, str]]], Iterable[tuple[str, str]]]

# Increase this whenever the table changes, or the text that is embedded.
_FORMAT = 2
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (digest TEXT PRIMARY KEY, matrix BLOB)"
# Puts a cosine on the scale of the evidence from words.
_WEIGHT = 3.3
_PASSAGE_WORDS = 70
_MAX_PASSAGES = 4
# Some topics are close to any request about code. Only what a prompt has beyond these counts as evidence.
_GENERIC_REQUESTS = (
    *("add a new function to this file", "fix the bug in this code", "write a test for it", "refactor this method"),
    *("rename the variable", "update the docs", "why does this fail?", "run the script and print the output"),
    *("add a command line option", "remove the unused code"),
)


def meaning_at(state_dir: str, cache_dir: str) -> "Meaning | None":
    """Returns semantic search if the user has chosen it and its model is there. Loads nothing."""
    if not preferences.is_hybrid(state_dir):
        return None
    try:
        return meaning_of(preferences.model_dir(state_dir) or embedding.download_folder(cache_dir))
    except (CtxupError, OSError):
        return None


def meaning_of(model_folder: str) -> "Meaning":
    status = os.stat(embedding.weights_in(model_folder))
    return _shared(model_folder, status.st_size, status.st_mtime_ns)


@cache
def _shared(model_folder: str, size: int, modified: int) -> "Meaning":
    return Meaning(model_folder, checksum(f"{size} {modified}".encode())[:8])


class Meaning:
    """Semantic search with one model, which is loaded when it is first needed."""

    def __init__(self, model_folder: str, model_key: str) -> None:
        self._model_folder = model_folder
        self._model_key = model_key
        self._last_query: tuple[str, Vector] = ("", None)
        self._indexers: dict[str, threading.Thread] = {}
        self._stopping = False

    @cached_property
    def model(self) -> embedding.Model | None:
        try:
            return embedding.Model(self._model_folder)
        except CtxupError:
            return None

    def evidence(self, catalog: Catalog, database: sqlite3.Connection, text: str) -> dict[int, float]:
        """Returns the evidence that each topic with a vector is about the text, by its id. It indexes nothing."""
        ids = dict(database.execute("SELECT digest, id FROM topics"))
        path, rows = self._path(catalog), []
        if os.path.exists(path):
            with _tolerating_errors(path), _connect(path) as vectors:
                rows = [row for row in vectors.execute("SELECT digest, matrix FROM vectors") if row[0] in ids]
        if not rows or self.model is None:
            return {}
        import numpy

        if self._last_query[0] != text or self._last_query[1] is None:
            self._last_query = text, self.model.embed(text)
        # The last number in a row is its cosine with a generic request, which this subtracts.
        query = numpy.append(self._last_query[1], numpy.float32(-1))
        row_bytes = query.size * 2
        rows = [row for row in rows if row[1] and len(row[1]) % row_bytes == 0]
        matrix = numpy.frombuffer(b"".join(data for _, data in rows), numpy.float16).reshape(-1, query.size)
        cosines = iter((matrix.astype(numpy.float32) @ query).tolist())
        return {ids[digest]: _WEIGHT * max(islice(cosines, len(data) // row_bytes)) for digest, data in rows}

    def index(self, catalog: Catalog, track: "Track" = iter) -> None:
        """Gives vectors to each topic that has none, and drops those of texts that are gone."""
        statement = "SELECT digest, name FROM topics WHERE entry NOT NULL ORDER BY retired, changed DESC"
        names = catalog.ask(lambda database: dict(database.execute(statement)))
        if not names:
            return
        path = self._path(catalog)
        with _tolerating_errors(path), _connect(path) as vectors:
            vectors.execute("PRAGMA synchronous = OFF")
            vectors.execute(_TABLE)
            known = {digest for (digest,) in vectors.execute("SELECT digest FROM vectors")}
            vectors.executemany("DELETE FROM vectors WHERE digest = ?", [(each,) for each in known - names.keys()])
            for digest, name in track([(digest, name) for digest, name in names.items() if digest not in known]):
                if self._stopping or self.model is None:
                    return
                # Another editor's server may be indexing the same memory.
                is_done = vectors.execute("SELECT 1 FROM vectors WHERE digest = ?", (digest,)).fetchall()
                if not is_done and (texts := _passages(catalog.folder, name, digest)):
                    matrix = b"".join(self._row(self.model.embed(text)) for text in texts)
                    vectors.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?)", (digest, matrix))

    def index_in_background(self, catalog: Catalog, wait: float = 0) -> None:
        """Indexes in a thread that ends with the process, and waits for it for at most `wait` seconds."""
        import atexit

        def run() -> None:
            with contextlib.suppress(CtxupError):
                self.index(catalog.copy())

        if not self._indexers:
            atexit.register(self._stop)
        thread = self._indexers.get(catalog.stem)
        if thread:
            # It may have listed the topics before the latest change.
            thread.join(wait / 2)
        if thread is None or not thread.is_alive():
            thread = self._indexers[catalog.stem] = threading.Thread(target=run, daemon=True)
            thread.start()
        thread.join(wait / 2)

    def _stop(self) -> None:
        """Lets the threads finish their topic, because Python can crash if it exits while one is in native code."""
        self._stopping = True
        for thread in self._indexers.values():
            thread.join(5)

    def _row(self, vector: "Vector") -> bytes:
        import numpy

        return bytes(numpy.append(vector, vector @ self._generic_request).astype(numpy.float16).tobytes())

    @cached_property
    def _generic_request(self) -> "Vector":
        assert self.model
        return sum(map(self.model.embed, _GENERIC_REQUESTS)) / len(_GENERIC_REQUESTS)

    def _path(self, catalog: Catalog) -> str:
        return f"{catalog.stem}-vectors-v{_FORMAT}-{self._model_key}.db"


@contextlib.contextmanager
def _tolerating_errors(path: str) -> Iterator[None]:
    """An SQLite error only ends the block. A damaged file is deleted, to be built again."""
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            with contextlib.suppress(OSError):
                os.unlink(path)


def _connect(path: str) -> "contextlib.closing[sqlite3.Connection]":
    return contextlib.closing(sqlite3.connect(path, timeout=1, isolation_level=None))


def _passages(folder: str, name: str, digest: str) -> list[str]:
    """Returns the texts to embed for a topic, or none if its file no longer has this digest."""
    from ctxup.memory.topic import read_topic

    try:
        data = read_file(os.path.join(folder, f"{name}.md"))
    except OSError:
        return []
    if topic_digest(name, data) != digest:
        return []
    topic = read_topic(name, data)[0]
    title, keywords = topic.title or name, topic.keywords.strip("[]")
    lines = (line for line in topic.body[:10_000].split("\n") if not line.startswith("# "))
    words = " ".join(lines).split()[: _PASSAGE_WORDS * _MAX_PASSAGES]
    passages = (" ".join(words[start : start + _PASSAGE_WORDS]) for start in range(0, len(words), _PASSAGE_WORDS))
    return [f"{title}. {topic.full_description} {keywords}", *(f"{title}. {keywords} {each}" for each in passages)]
