"""Scores topics against a prompt or a search query.

A topic's evidence is BM25 with two changes. A word's rarity is estimated as if the store also held 100 ordinary
notes, so that it means something in a store of one topic. And two words that follow each other in both texts count
again as a phrase. The sum is divided by the cube root of the query's own weight, since a long prompt shares some
words with any topic.
"""

import math
from itertools import islice, pairwise

from ctxup.memory.language.stemming import Stemmer, stemmer_for
from ctxup.memory.language.words import (
    RARE_SHARE,
    base_forms,
    expected_share,
    fold,
    is_grammar,
    is_unspaced,
    spell_symbols,
    terms,
)
from ctxup.memory.search.database import Database, Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_ORDINARY_NOTES = 100
# A phrase is rarely there by chance, so it counts this much even if a long topic has it only once.
_PHRASE_STRENGTH = 0.5
_PREFIX_WEIGHT = 0.5

_MAX_SCORED_TERMS = 20
_MAX_SEARCH_TERMS = 32
_MAX_PROMPT_TERMS = 40
_PROMPT_END_LENGTH = 3000


class Query:
    """The text of a search or a prompt, split into terms and into the pairs of terms that follow each other."""

    def __init__(self, text: str, wanted_terms: list[str], stemmer: Stemmer | None, *, prefixes: bool = False) -> None:
        self.text = text
        self.stemmer = stemmer
        """The stemmer of the text's language, if that has one."""
        self.prefixes = prefixes
        """Whether a word also finds the longer words that it begins, as "auth" finds "authentication"."""
        self.terms: list[str] = []
        self._forms: set[str] = set()
        for term in wanted_terms:
            # "test" and "tests" find the same topics, so they must not count twice.
            if not self.has(term):
                self.terms.append(term)
                self._forms |= self._forms_of(term)
        self.phrases = dict(islice(self._phrases(), _MAX_PROMPT_TERMS))
        """The first and last term of each phrase, by its words."""

    @classmethod
    def of_search(cls, text: str) -> "Query":
        """Drops stop words, unless the search has nothing else."""
        text = text[:2000]
        stemmer = stemmer_for(text)
        found = _without_stop_words(text, stemmer) or terms(text, keep_stop_words=True)
        return cls(text, found[:_MAX_SEARCH_TERMS], stemmer, prefixes=True)

    @classmethod
    def of_prompt(cls, text: str) -> "Query":
        """Reads only the two ends of a long prompt, because people put a request before or after what they paste."""
        if len(text) > 2 * _PROMPT_END_LENGTH:
            text = f"{text[:_PROMPT_END_LENGTH]} {text[-_PROMPT_END_LENGTH:]}"
        stemmer = stemmer_for(text)
        found = _without_stop_words(text, stemmer)
        found = [term for term in found if len(term) > 1 and not term.isdigit() and not is_grammar(term)]
        half = _MAX_PROMPT_TERMS // 2
        return cls(text, found if len(found) <= _MAX_PROMPT_TERMS else found[:half] + found[-half:], stemmer)

    def has(self, term: str) -> bool:
        """Whether the query has this term, in any inflection."""
        return not self._forms.isdisjoint(self._forms_of(term))

    def _forms_of(self, term: str) -> set[str]:
        return {self.stemmer.stem(term)} if self.stemmer and term.isascii() else base_forms(term)

    def _phrases(self) -> "Iterator[tuple[str, tuple[str, str]]]":
        """Yields each two terms that follow each other, with at most one word between, as in "user's timezone"."""
        words, kept = fold(spell_symbols(self.text)).split(), set(self.terms)
        for start, end in pairwise(position for position, word in enumerate(words) if word in kept):
            if end - start <= 2 and words[start] != words[end]:
                yield " ".join(words[start : end + 1]), (words[start], words[end])


def _without_stop_words(text: str, stemmer: Stemmer | None) -> list[str]:
    return [term for term in terms(text) if not (stemmer and term in stemmer.stop_words)]


class Ranking:
    """The evidence that each topic is about a query, by the topic's id in the catalog.

    Two limits bound the work. Only a long query's rarest terms are scored. And once more than `candidates` topics
    have evidence, a term that is in more topics than that is scored only for the best `candidates` so far.
    """

    def __init__(self, database: Database, query: Query, candidates: int) -> None:
        self._database = database
        self._candidates = candidates
        self.size = database.count()
        self.evidence: dict[int, float] = {}
        self.words: dict[int, list[str]] = {}
        """The query's terms that each topic has."""
        self.with_phrase: set[int] = set()
        """The topics that share a phrase with the query, of which one word is rare."""

        stemmers = database.stemmers()
        # A query of a word or two does not show its language, so the store's languages count too.
        languages = list(dict.fromkeys(filter(None, (query.stemmer, *stemmers))))
        self._shares = {
            term: max([expected_share(term), *(each.expected_share(term) for each in languages if term.isascii())])
            for term in query.terms
        }
        self._patterns = patterns = {term: Pattern.term(term, stemmers) for term in query.terms}
        counts = {term: database.count_matches(patterns[term]) for term in query.terms}
        self._rarities = rarity = {term: self._rarity(term, count) for term, count in counts.items()}
        # Words that no topic has are in this sum too, and so count against every match.
        scale = math.cbrt(sum(rarity.values()))
        scored = sorted(filter(counts.get, counts), key=counts.__getitem__)[:_MAX_SCORED_TERMS]
        for term in scored:
            for topic_id in self._add(patterns[term], counts[term], rarity[term] / scale):
                self.words.setdefault(topic_id, []).append(term)
        for term in query.terms if query.prefixes else ():
            if len(term) >= 4 and term.isascii():
                count = database.count_matches(Pattern.prefix(term))
                self._add(Pattern.prefix(term), count, _PREFIX_WEIGHT * self._rarity(term, count) / scale)
        for words, (first, second) in query.phrases.items():
            if first not in scored or second not in scored or is_unspaced(first[0]):
                continue
            has_rare_word = RARE_SHARE in (self._shares[first], self._shares[second])
            # "code review" names a subject, but "fix the test" does not.
            if has_rare_word or words == f"{first} {second}":
                weight, count = (rarity[first] + rarity[second]) / 2, min(counts[first], counts[second])
                found = self._add(Pattern.phrase(words, stemmers), count, weight / scale, _PHRASE_STRENGTH)
                self.with_phrase.update(found if has_rare_word else ())

    def best(self) -> list[int]:
        return sorted(self.evidence, key=self.evidence.__getitem__, reverse=True)[: self._candidates]

    def rests_on_one_everyday_word(self, topic_id: int) -> bool:
        words = self.words.get(topic_id, [])
        return len(words) == 1 and self._shares[words[0]] > RARE_SHARE

    def coverage(self, topic_id: int) -> float:
        """Returns the share of the query's weight that a topic has terms for."""
        return sum(self._rarities[term] for term in self.words.get(topic_id, [])) / sum(self._rarities.values())

    def best_passage(self, topic_id: int) -> str:
        """Returns the passage of a long topic that has the query's rarest terms, or "" if none has any."""
        passages = self._database.passages(topic_id)
        weights: dict[int, float] = {}
        for term in self.words.get(topic_id, []) if passages else ():
            lines = self._database.passages_matching(topic_id, self._patterns[term])
            matching = [position for position in lines if position < len(passages)]
            for position in matching:
                # A term that runs through the whole topic does not say which passage is meant.
                weights[position] = weights.get(position, 0) + self._rarities[term] / math.sqrt(len(matching))
        shown = [position for position in sorted(weights) if passages[position]]
        return passages[max(shown, key=weights.__getitem__)] if shown else ""

    def _rarity(self, term: str, count: int) -> float:
        """Returns how unlikely a topic is to have the term by chance."""
        # One of the topics that have it may be the very one that the query is about, and so counts only half.
        expected_count = max(count - 0.5, 0) + _ORDINARY_NOTES * self._shares[term]
        rarity = -math.log(expected_count / (self.size + _ORDINARY_NOTES))
        # Without spaces, half of all pairs of characters lie across two words. One that no topic has is likely such.
        return rarity / 2 if " " in term and not count else rarity

    def _add(self, pattern: Pattern, count: int, weight: float, least_strength: float = 0) -> list[int]:
        """Adds one term's evidence, and returns the topics that got some."""
        if not count:
            return []
        among = self.best() if min(count, len(self.evidence)) > self._candidates else None
        strengths = self._database.strengths(pattern, among)
        for topic_id, strength in strengths.items():
            self.evidence[topic_id] = self.evidence.get(topic_id, 0) + weight * max(strength, least_strength)
        return list(strengths)
