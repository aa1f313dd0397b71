"""Searches one store's catalog for `search_context`, `get_lessons` and `ctxup memory search`."""

from ctxup.base.errors import CtxupError
from ctxup.memory import preferences
from ctxup.memory.language.words import root, searchable
from ctxup.memory.model.summary import Summary
from ctxup.memory.search.catalog import Catalog
from ctxup.memory.search.database import Database
from ctxup.memory.search.ranking import Query, Ranking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ctxup.memory.model.topic import Topic
    from ctxup.memory.search.semantic import SemanticSearch

_CANDIDATES = 200
# A topic that has no word of the query is found if semantic search gives it more evidence than this.
_RELATED = 0.5
_SNIPPET_WIDTH = 200


def semantic_search(state_dir: str, cache_dir: str) -> "SemanticSearch | None":
    """Returns semantic search if the user has chosen it and its model is on disk. The model is not loaded yet."""
    if not preferences.is_hybrid(state_dir):
        return None
    from ctxup.memory.search.embedding import download_folder
    from ctxup.memory.search.semantic import with_model

    try:
        return with_model(preferences.model_dir(state_dir) or download_folder(cache_dir))
    except (CtxupError, OSError):
        return None


def find_topics(catalog: Catalog, query: str, limit: int, semantic: "SemanticSearch | None") -> list[Summary]:
    """Ranks the topics, with the active ones first."""

    def ask(database: Database) -> list[Summary]:
        return database.best_scored(_scores(catalog, database, query, max(limit, _CANDIDATES), semantic), limit)

    return catalog.ask(ask)


def find_lessons(
    catalog: Catalog, query: str, severity: str, category: str, limit: int, semantic: "SemanticSearch | None"
) -> list[Summary]:
    """Finds lessons by relevance, or by severity if the query is empty. An empty filter matches everything."""

    def ask(database: Database) -> list[Summary]:
        if not query.strip():
            return database.lessons_by_severity(severity, category, limit)
        scores = _scores(catalog, database, query, database.count(), semantic)
        return database.best_scored_lessons(scores, limit, severity, category)

    return catalog.ask(ask)


def _scores(
    catalog: Catalog, database: Database, query: str, candidates: int, semantic: "SemanticSearch | None"
) -> dict[int, float]:
    by_words = Ranking(database, Query.of_search(query), candidates).evidence
    by_meaning = semantic.evidence(catalog, database, query) if semantic else {}
    found = by_words.keys() | {topic_id for topic_id, evidence in by_meaning.items() if evidence > _RELATED}
    return {topic_id: by_words.get(topic_id, 0) + by_meaning.get(topic_id, 0) for topic_id in found}


def snippet(topic: "Topic", query: str) -> str:
    """Picks the part of a topic that best shows why a search found it."""
    from ctxup.memory.model.topic import short

    wanted_terms = Query.of_search(query).terms
    # The catalog matches word stems. Matching the beginnings of words is close enough for a snippet.
    starts = [f" {term[: max(4, len(term) - 3)] if term.isascii() else root(term)}" for term in wanted_terms]
    best, most = "", -1
    for piece in _snippet_candidates(topic):
        words = " " + " ".join(searchable(piece).split())
        hits = sum(start in words for start in starts)
        if hits > most:
            best, most = piece, hits
        if hits == len(starts):
            break
    return short(best, _SNIPPET_WIDTH + 6)


def _snippet_candidates(topic: "Topic") -> "Iterator[str]":
    for line in map(str.strip, topic.body.split("\n")):
        if not line.strip("-=*_") or line.lstrip("# ") == topic.description:
            continue
        if len(line) <= _SNIPPET_WIDTH:
            yield line
            continue
        # The pieces of a long line overlap, so that every word is whole in at least one of them.
        for start in range(0, len(line) - _SNIPPET_WIDTH // 4, _SNIPPET_WIDTH * 3 // 4):
            end = start + _SNIPPET_WIDTH
            yield ("..." if start else "") + line[start:end] + ("..." if end < len(line) else "")
