"""Chooses the few notes that a prompt is about. Unlike a search, it prefers silence to a weak match.

It writes nothing in the project.
"""

import math

from ctxup.base.errors import CtxupError
from ctxup.memory import preferences
from ctxup.memory.language.words import terms
from ctxup.memory.model.summary import Summary
from ctxup.memory.recall.delivery import PROMPT, deliver, is_wanted
from ctxup.memory.recall.notes import Note, heading_for
from ctxup.memory.search.database import Database
from ctxup.memory.search.finding import semantic_search
from ctxup.memory.search.ranking import Query, Ranking
from ctxup.memory.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.search.semantic import SemanticSearch, Track
    from ctxup.memory.store.location import UserFolders

_NEAR_MISSES = 3
MAX_NOTES = 3
_CANDIDATES = 50
# The best chance match grows with the logarithm of the number of topics, so the evidence that is needed does too.
# docs/benchmarks.md says how these were chosen.
_KEYWORD_THRESHOLD, _HYBRID_THRESHOLD = 0.41, 0.86
_SIZE_OFFSET = 30
# Among this few topics, one rarely has most of a prompt's terms by chance. The bonus fades quickly in a larger store.
_SMALL_STORE, _COVERAGE_BONUS = 10, 0.6
# Lessons get none: a model lists their keywords generously, and their rules are in the opening anyway.
_KEYWORD_BONUS = 0.2
# Below this score, a match without a shared phrase is so often beside the point that only its title is worth the room.
_STRONG_SCORE = 1.5


class Match(Note):
    """A note and how well it fits a prompt. A score of 1 is just enough to be recalled.

    Its gist is the passage that matches. A weak match has none, and comes as its title. A lesson keeps its rule.
    """

    def __init__(self, store: Store, summary: Summary, score: float, words: list[str]) -> None:
        super().__init__(store, summary)
        self.score = score
        self.words = words


class Explanation:
    """What `ctxup memory recall` shows for a prompt."""

    def __init__(self, found: list[Match], *, is_hybrid: bool, warnings: list[str]) -> None:
        self.recalled = _good_enough(found)
        self.near_misses = [match for match in found[len(self.recalled) :] if match.score > 0][:_NEAR_MISSES]
        self.is_hybrid = is_hybrid
        self.warnings = warnings


def notes_for(stores: list[Store], listener: "Listener", prompt: str, machine: "UserFolders") -> str:
    """Returns the text that the prompt hook adds, and records the use of its topics."""
    found = _matches(stores, prompt, semantic_search(str(machine.state_dir), str(machine.cache_dir)), least_score=1)
    notes = _good_enough([match for match in found if is_wanted(listener, match)])
    if not notes:
        return ""
    heading = heading_for(stores, listener, " that match the prompt")
    return deliver(listener, PROMPT, heading, [(note, note.text()) for note in notes])


def explain(stores: list[Store], prompt: str, machine: "UserFolders", track: "Track") -> Explanation:
    """Unlike the hook, this first computes any missing vectors. `track` shows its progress."""
    semantic, warnings = semantic_search(str(machine.state_dir), str(machine.cache_dir)), []
    if semantic and semantic.model:
        for store in stores:
            semantic.index(store.catalog, track)
    elif preferences.is_hybrid(str(machine.state_dir)):
        semantic = None
        warnings.append("Semantic search cannot be used, so only keywords count. `ctxup doctor` says why.")
    return Explanation(_matches(stores, prompt, semantic), is_hybrid=semantic is not None, warnings=warnings)


def _matches(
    stores: list[Store], prompt: str, semantic: "SemanticSearch | None", least_score: float = 0
) -> list[Match]:
    """Returns the active topics that come closest to a prompt, best first. With `semantic`, the search is hybrid."""
    query = Query.of_prompt(prompt)
    found = (
        [match for store in stores for match in _matches_in(store, query, semantic, least_score)] if query.terms else []
    )
    return sorted(found, key=lambda match: -match.score)


def _good_enough(found: list[Match]) -> list[Match]:
    """Returns the matches that are good enough to add to a conversation, and not far behind the best one."""
    return [match for match in found[:MAX_NOTES] if match.score >= max(1, found[0].score / 2)]


def _matches_in(store: Store, query: Query, semantic: "SemanticSearch | None", least_score: float) -> list[Match]:
    def ask(database: Database) -> list[Match]:
        ranking = Ranking(database, query, _CANDIDATES)
        by_meaning = semantic.evidence(store.catalog, database, query.text) if semantic else {}
        scores = _scores(ranking, _evidence_of_words(database, ranking, query), by_meaning)
        found: list[Match] = []
        for topic_id in sorted(scores, key=scores.__getitem__, reverse=True):
            if least_score and scores[topic_id] < least_score:
                break
            if summary := database.recallable(topic_id, hide_injections=store.config.phrase_check):
                match = Match(store, summary, scores[topic_id], ranking.words.get(topic_id, []))
                # Hybrid scores lie closer together, so `_STRONG_SCORE` says nothing about them.
                has_more_than_words = topic_id in ranking.with_phrase or topic_id in by_meaning
                is_strong = match.score >= (1 if has_more_than_words else _STRONG_SCORE)
                if not summary.severity:
                    match.gist = (ranking.best_passage(topic_id) or summary.gist) if is_strong else ""
                found.append(match)
            if len(found) == 2 * MAX_NOTES:
                break
        return found

    try:
        return store.catalog.ask(ask)
    except CtxupError:
        return []


def _evidence_of_words(database: Database, ranking: Ranking, query: Query) -> dict[int, float]:
    keywords = database.keywords_outside_lessons(ranking.best())
    coverage_bonus = _COVERAGE_BONUS * (_SMALL_STORE / max(ranking.size, _SMALL_STORE)) ** 2
    found = {}
    for topic_id, evidence in ranking.evidence.items():
        if ranking.rests_on_one_everyday_word(topic_id):
            continue
        if len(ranking.words.get(topic_id, [])) > 1:
            evidence *= 1 + coverage_bonus * ranking.coverage(topic_id)
        if any(words and all(map(query.has, words)) for words in map(terms, keywords.get(topic_id, []))):
            evidence *= 1 + _KEYWORD_BONUS
        found[topic_id] = evidence
    return found


def _scores(ranking: Ranking, by_words: dict[int, float], by_meaning: dict[int, float]) -> dict[int, float]:
    """Scores each topic against the threshold. One that has no vector yet is judged by its words alone."""
    size = math.log(ranking.size + _SIZE_OFFSET)
    scores = {topic_id: evidence / (_KEYWORD_THRESHOLD * size) for topic_id, evidence in by_words.items()}
    # The model is better at telling that a prompt is about some topic than at telling which.
    about_any = max(by_meaning.values(), default=0)
    for topic_id, evidence in by_meaning.items():
        scores[topic_id] = (by_words.get(topic_id, 0) + evidence + about_any) / (_HYBRID_THRESHOLD * size)
    return scores
