"""Finds the conversations that have all the words of a query, and the passages that show it."""

from typing import NamedTuple

from ctxup.conversations.index import Index, Selection
from ctxup.conversations.model import Conversation, Entry
from ctxup.conversations.privacy import ELLIPSIS, TranscriptMasker, clipped
from ctxup.memory.language.words import fold, root, terms

_MOST_TERMS = 20
_MATCHES_EACH = 3
_PASSAGE_CHARACTERS = 240


class Found(NamedTuple):
    conversation: Conversation
    matches: list[Entry]
    """The best first. Each has only the passage that matches as its text."""


def search(index: Index, selection: Selection, query: str, limit: int, masker: TranscriptMasker) -> list[Found]:
    """Conversations with all the words in one message come first, then those that have them far apart."""
    wanted = (terms(query) or terms(query, keep_stop_words=True))[:_MOST_TERMS]
    # Folding has removed every quote, so a term cannot end its phrase.
    patterns = [f'"{term}"' if root(term) == term else f'"{root(term)}"*' for term in wanted]
    if not patterns:
        return []
    ranked = index.best_matches(selection, " AND ".join(patterns))
    together = {key for key, _ in ranked}
    if len(together) < limit and len(patterns) > 1:
        apart = set.intersection(*(index.keys_matching(selection, pattern) for pattern in patterns)) - together
        if apart:
            ranked += [match for match in index.best_matches(selection, " OR ".join(patterns)) if match[0] in apart]
    numbers: dict[tuple[str, str], list[int]] = {}
    for key, number in ranked:
        numbers.setdefault(key, []).append(number)
    found = []
    for key in list(numbers)[:limit]:
        entries = filter(None, map(index.entry, numbers[key][: _MATCHES_EACH * 3]))
        passages = {passage.text: passage for passage in (_passage(entry, wanted, masker) for entry in entries)}
        if conversation := index.conversation(*key):
            found.append(Found(conversation, list(passages.values())[:_MATCHES_EACH]))
    return found


def _passage(entry: Entry, wanted: list[str], masker: TranscriptMasker) -> Entry:
    """Cuts an entry down to the place where the most of the wanted terms are close together."""
    text = " ".join(masker.mask_known_keys(entry.text).split())
    if len(text) > _PASSAGE_CHARACTERS:
        # The index stems words, so only a term's beginning is compared.
        stems = [term[: max(4, len(term) - 3)] for term in wanted]
        starts = range(0, len(text), _PASSAGE_CHARACTERS // 3)

        def score(start: int) -> int:
            window = " ".join(fold(text[start : start + _PASSAGE_CHARACTERS * 2 // 3]).split())
            return sum(stem in window for stem in stems)

        start = max(starts, key=score)
        if start:
            word_start = text.rfind(" ", max(start - 30, 0), start) + 1
            text = f"{ELLIPSIS.strip()} {text[word_start or start :]}"
    return Entry(entry.key, entry.kind, clipped(text, _PASSAGE_CHARACTERS), entry.time, entry.failure)
