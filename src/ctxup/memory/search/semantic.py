"""Semantic search: keeps vectors for each topic in the cache, and compares a query with them.

A topic has one vector for its heading and one for each of its first passages, and the closest of them counts. They
are found by the digest of a topic's text, so a stale one is never used. A topic that has none yet is ranked
by its words alone, and so is everything if the model cannot be used.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice

from ctxup.base.errors import CtxupError
from ctxup.memory.model.folder import checksum, read_file, topic_digest
from ctxup.memory.search import embedding
from ctxup.memory.search.catalog import Catalog
from ctxup.memory.search.database import VECTORS_FORMAT, Database, SqlError, Vectors, is_corrupt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.search.embedding import Vector

    Track = Callable[[Sequence[tuple[str, str]]], Iterable[tuple[str, str]]]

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


def with_model(model_folder: str) -> "SemanticSearch":
    status = os.stat(embedding.weights_in(model_folder))
    return _shared(model_folder, status.st_size, status.st_mtime_ns)


@cache
def _shared(model_folder: str, size: int, modified: int) -> "SemanticSearch":
    return SemanticSearch(model_folder, checksum(f"{size} {modified}".encode())[:8])


class SemanticSearch:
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

    def evidence(self, catalog: Catalog, database: Database, text: str) -> dict[int, float]:
        """Returns the evidence that each topic with a vector is about the text, by its id. It indexes nothing."""
        ids, path = database.ids_by_digest(), self._path(catalog)
        matrices: dict[str, bytes] = {}
        if os.path.exists(path):
            with _tolerating_errors(path), contextlib.closing(Vectors(path)) as vectors:
                matrices = {digest: data for digest, data in vectors.matrices().items() if digest in ids}
        if not matrices or self.model is None:
            return {}
        import numpy

        if self._last_query[0] != text or self._last_query[1] is None:
            self._last_query = text, self.model.embed(text)
        # The last number in a row is its cosine with a generic request, which this subtracts.
        query = numpy.append(self._last_query[1], numpy.float32(-1))
        row_bytes = query.size * 2
        matrices = {digest: data for digest, data in matrices.items() if data and len(data) % row_bytes == 0}
        matrix = numpy.frombuffer(b"".join(matrices.values()), numpy.float16).reshape(-1, query.size)
        cosines = iter((matrix.astype(numpy.float32) @ query).tolist())
        return {
            ids[digest]: _WEIGHT * max(islice(cosines, len(data) // row_bytes)) for digest, data in matrices.items()
        }

    def index(self, catalog: Catalog, track: "Track" = iter) -> None:
        """Gives vectors to each topic that has none, and drops those of texts that are gone."""
        names = catalog.ask(Database.names_by_digest)
        if not names:
            return
        path = self._path(catalog)
        with _tolerating_errors(path), contextlib.closing(Vectors(path)) as vectors:
            vectors.prepare()
            known = vectors.digests()
            vectors.remove(known - names.keys())
            for digest, name in track([(digest, name) for digest, name in names.items() if digest not in known]):
                if self._stopping or self.model is None:
                    return
                # Another editor's server may be indexing the same store.
                if not vectors.has(digest) and (texts := _passages(catalog.folder, name, digest)):
                    vectors.put(digest, b"".join(self._row(self.model.embed(text)) for text in texts))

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
        return f"{catalog.stem}-vectors-v{VECTORS_FORMAT}-{self._model_key}.db"


@contextlib.contextmanager
def _tolerating_errors(path: str) -> Iterator[None]:
    """An SQLite error only ends the block. A damaged file is deleted, to be built again."""
    try:
        yield
    except SqlError as error:
        if is_corrupt(error):
            with contextlib.suppress(OSError):
                os.unlink(path)


def _passages(folder: str, name: str, digest: str) -> list[str]:
    """Returns the texts to embed for a topic, or none if its file no longer has this digest."""
    from ctxup.memory.model.topic import read_topic

    try:
        data = read_file(os.path.join(folder, f"{name}.md"))
    except OSError:
        return []
    if topic_digest(name, data) != digest:
        return []
    topic = read_topic(name, data).topic
    title, keywords = topic.title or name, topic.keywords.strip("[]")
    lines = (line for line in topic.body[:10_000].split("\n") if not line.startswith("# "))
    words = " ".join(lines).split()[: _PASSAGE_WORDS * _MAX_PASSAGES]
    passages = (" ".join(words[start : start + _PASSAGE_WORDS]) for start in range(0, len(words), _PASSAGE_WORDS))
    return [f"{title}. {topic.full_description} {keywords}", *(f"{title}. {keywords} {each}" for each in passages)]
