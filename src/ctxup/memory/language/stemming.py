"""Recognises text in a language that SQLite cannot stem, and stems it with Snowball.

The stemmers are loaded only when such text is met, so a memory in English never pays for them.
"""

from functools import cache

from ctxup.memory.language.base import Language
from ctxup.memory.language.english import English
from ctxup.memory.language.registry import LANGUAGES
from ctxup.memory.language.words import EVERYDAY_SHARE, RARE_SHARE, STOP_WORDS, VERY_COMMON_SHARE, fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PUNCTUATION = ".,;:!?¿¡()\"'*"
_SAMPLE_LENGTH = 2000
_SHORTEST_BASE = 3


class Stemmer:
    """One language's stop words and stems. Stems are made from folded words, and are folded."""

    def __init__(self, language: type[Language]) -> None:
        self.language = language
        self.stop_words = frozenset(language.stop_words.split())
        self.mark = f"·{language.stemmer[:3]}·"
        """Ends each stem in the catalog. No word has it, and it stops SQLite from stemming the stem as English."""
        self._endings = tuple(ending for ending, _ in language.stemming_endings)

    def stem(self, word: str) -> str:
        return fold(_snowball(self.language.stemmer)(self._respelt(word)))

    def has_own_letter(self, word: str) -> bool:
        """Whether a word that is not yet folded has one of the language's letters beyond ASCII."""
        return not word.isascii() and any(letter in self.language.letters for letter in word.lower())

    def marked(self, folded_text: str) -> str:
        """Returns the text as the catalog holds it. Words of other scripts stay as they are."""
        return " ".join(self.stem(word) + self.mark if word.isascii() else word for word in folded_text.split())

    def expected_share(self, word: str) -> float:
        """Like `words.expected_share`, for this language."""
        stem = self.stem(word)
        for words, share in (
            (self.language.very_common_words, VERY_COMMON_SHARE),
            (self.language.everyday_words, EVERYDAY_SHARE),
        ):
            # Only a word that begins alike can have the same stem, which spares stemming the whole list.
            if any(common[:2] == stem[:2] and self.stem(common) == stem for common in words.split()):
                return share
        return RARE_SHARE

    def _respelt(self, word: str) -> str:
        if word.endswith(self._endings):
            for ending, replacement in self.language.stemming_endings:
                if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_BASE:
                    return word.removesuffix(ending) + replacement
        return word


STEMMERS = tuple(Stemmer(language) for language in LANGUAGES if language.stemmer)
_ENGLISH_STOP_WORDS = frozenset(English.stop_words.split())
_SHARED_STOP_WORDS = frozenset(word for stemmer in STEMMERS for word in stemmer.stop_words & STOP_WORDS)


def stemmer_for(text: str) -> Stemmer | None:
    """Returns the stemmer of the language that the text is in, or None for English and every other language.

    A language is known by its stop words and its letters. Words are split only at spaces, so that neither "os.path"
    nor "example.com" counts.
    """
    written = [word.strip(_PUNCTUATION) for word in text[:_SAMPLE_LENGTH].lower().split()]
    folded = written if text.isascii() else [word if word.isascii() else fold(word) for word in written]
    other = sum(word in STOP_WORDS and word not in _SHARED_STOP_WORDS for word in folded)

    def evidence(stemmer: Stemmer) -> float:
        lookalikes = stemmer.language.lookalikes.split()
        own = [word for word in folded if word in stemmer.stop_words and word not in _ENGLISH_STOP_WORDS]
        accented = 0 if text.isascii() else sum(map(stemmer.has_own_letter, written))
        return accented + sum(0.5 if word in lookalikes else 1 for word in own)

    found = {stemmer: evidence(stemmer) for stemmer in STEMMERS}
    best = max(found, key=found.__getitem__)
    return best if found[best] >= 1 and found[best] > other else None


@cache
def _snowball(algorithm: str) -> "Callable[[str], str]":
    import Stemmer as snowball

    # Without its cache, one stemmer can serve several threads: it never lets go of the interpreter's lock.
    return snowball.Stemmer(algorithm, 0).stemWord  # type: ignore[no-any-return]
