"""Recognises a private note in a text that is about to be saved in a repository, under whatever name."""

import re
from collections.abc import Collection, Sequence

from ctxup.memory.language.words import terms
from ctxup.memory.model.topic import Topic
from ctxup.memory.search.finding import find_topics
from ctxup.memory.store.lessons import share_in
from ctxup.memory.store.reading import load_or_empty
from ctxup.memory.store.store import Store

# The share of a private note's words that makes a text a new version of it, under the same name and under another.
_SAME_NAME = 0.5
_OTHER_NAME = 0.8
# A shorter note's words meet by chance in any long text, so the text must then be mostly that note.
_DISTINCTIVE_WORDS = 8
_CANDIDATES = 3
_QUERY_LENGTH = 100  # Every save searches, and the cost grows with the words.


def private_source(
    stores: Sequence[Store], target: Store, new: Topic, met: Collection[str]
) -> tuple[Store, str] | None:
    """Returns the store and name of a private note that `new` repeats or supersedes, unless `target` had it already.

    It compares the topics whose names the author has `met`, and those that a search for the text's beginning finds.
    """
    public = [store for store in stores if not store.is_private]
    successor_of = [name for name in new.superseded_names if not any(store.has(name) for store in public)]
    for store in (each for each in stores if each.is_private):
        if older := next(filter(store.has, successor_of), None):
            return store, older
        found = find_topics(store.catalog, new.body[:_QUERY_LENGTH], _CANDIDATES, None)
        for name in dict.fromkeys([*filter(store.has, [new.name, *met]), *(each.name for each in found)]):
            private = load_or_empty(store, name).topic
            if _repeats(new, private) and not (
                target.has(new.name) and _repeats(load_or_empty(target, new.name).topic, private)
            ):
                return store, name
    return None


def _repeats(topic: Topic, private: Topic) -> bool:
    if topic.name == private.name:
        return share_in(private.body, topic.body) >= _SAME_NAME
    # Without the title, which a new name often changes too.
    words, text = private.prevention, topic.prevention
    if words and words == text:
        return True
    own, others = (set(re.findall(r"\w+", each.casefold())) for each in (words, topic.body))
    if len(own & others) * 3 < len(own) and len(own) > _DISTINCTIVE_WORDS:
        return False  # Most saves end here, before the slower comparison of word forms.
    is_distinctive = len(terms(words)) >= _DISTINCTIVE_WORDS
    return share_in(words, topic.body) >= _OTHER_NAME and (is_distinctive or share_in(text, words) >= _SAME_NAME)
