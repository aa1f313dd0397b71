"""Chooses the few notes that a prompt is about. Unlike a search, it prefers silence to a weak match.

It writes nothing in the project.
"""

import math
import sqlite3

from ctxup.base.errors import CtxupError
from ctxup.memory.everyday import base_forms
from ctxup.memory.notes import Note, NoteSource
from ctxup.memory.ranking import Query, Ranking
from ctxup.memory.search import Summary, summaries
from ctxup.memory.words import phrase, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.vectors import Meaning

MAX_NOTES = 3
_CANDIDATES = 50
# The best chance match grows with the logarithm of the number of topics, so the evidence that is needed does too.
# docs/benchmarks.md says how these were chosen.
_KEYWORD_BAR, _HYBRID_BAR = 0.41, 0.86
_SIZE_OFFSET = 30


class Match(Note):
    """A note and how well it fits a prompt. A score of 1 is just enough to be recalled."""

    is_asked_about = True

    def __init__(self, source: NoteSource, summary: Summary, score: float, words: list[str]) -> None:
        super().__init__(source, summary)
        self.score = score
        self.words = words


def matches(sources: list[NoteSource], prompt: str, meaning: "Meaning | None" = None) -> list[Match]:
    """Returns the active topics that come closest to a prompt, best first. With `meaning`, the search is hybrid."""
    query = Query.of_prompt(prompt)
    found = [match for source in sources for match in _matches_in(source, query, meaning)] if query.terms else []
    return sorted(found, key=lambda match: -match.score)


def recalled(found: list[Match]) -> list[Match]:
    """Returns the matches that are good enough to add to a conversation, and not far behind the best one."""
    return [match for match in found[:MAX_NOTES] if match.score >= max(1, found[0].score / 2)]


def _matches_in(source: NoteSource, query: Query, meaning: "Meaning | None") -> list[Match]:
    def ask(database: sqlite3.Connection) -> list[Match]:
        ranking = Ranking(database, query, _CANDIDATES)
        scores = _scores(ranking, meaning.evidence(source.catalog, database, query.text) if meaning else {})
        for topic_id in _named_by_keyword(database, ranking, query):
            scores[topic_id] = max(scores.get(topic_id, 0), 1)
        found: list[Match] = []
        for topic_id in sorted(scores, key=scores.__getitem__, reverse=True):
            for summary in summaries(database, f"WHERE id = ? AND {source.usable}", topic_id):
                found.append(Match(source, summary, scores[topic_id], ranking.words.get(topic_id, [])))
            if len(found) == 2 * MAX_NOTES:
                break
        return found

    try:
        return source.catalog.ask(ask)
    except CtxupError:
        return []


def _scores(ranking: Ranking, by_meaning: dict[int, float]) -> dict[int, float]:
    """Scores each topic against the bar. One that has no vector yet is judged by its words alone."""
    size = math.log(ranking.size + _SIZE_OFFSET)
    by_words = {
        topic_id: evidence
        for topic_id, evidence in ranking.evidence.items()
        if not ranking.rests_on_one_everyday_word(topic_id)
    }
    scores = {topic_id: evidence / (_KEYWORD_BAR * size) for topic_id, evidence in by_words.items()}
    # The model is better at telling that a prompt is about some topic than at telling which.
    about_any = max(by_meaning.values(), default=0)
    for topic_id, evidence in by_meaning.items():
        scores[topic_id] = (by_words.get(topic_id, 0) + evidence + about_any) / (_HYBRID_BAR * size)
    return scores


def _named_by_keyword(database: sqlite3.Connection, ranking: Ranking, query: Query) -> list[int]:
    """Returns the topics that have a whole keyword in the prompt. Their authors asked for exactly that."""

    def is_telling(keyword: str) -> bool:
        words = terms(keyword)
        if not words or any(query.forms.isdisjoint(base_forms(word)) for word in words):
            return False
        # A word that many topics have is a category, and does not point to this one.
        return ranking.count(" AND ".join(map(phrase, words))) <= max(MAX_NOTES, ranking.size // 20)

    best = ", ".join(map(str, ranking.best()))
    rows = database.execute(f"SELECT id, keywords FROM topics WHERE id IN ({best}) AND keywords != ''")
    return [topic_id for topic_id, keywords in rows if any(map(is_telling, keywords.split(",")))]
