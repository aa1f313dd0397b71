"""Recognises a password where it stands alone, because it was named somewhere else.

"The password is X" gives X away, and "log in with X" does not. Between runs, only fingerprints are kept.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ctxup.secrets.recognition import MASK, fingerprint

# A password such as "shopfront" is also the project's name, and people must still be able to say that.
_ORDINARY_WORDS = r"[A-Za-z][a-z]{0,14}(?:[ _-][a-z]{1,15})?"
_SHORTEST = 6
_LONGEST = 200


class Trace(NamedTuple):
    """Enough to recognise a password, without holding it."""

    fingerprint: str
    length: int
    words: int


def trace_of(password: str) -> Trace:
    return Trace(fingerprint(password), len(password), len(password.split()))


def named_in(text: str) -> set[str]:
    """Returns the secrets that the text names, and that could not be taken for ordinary words elsewhere."""
    from ctxup.secrets.prose import named_secrets

    # The punctuation after a password may belong to the sentence.
    found = {value.rstrip(".,:;?!)]}`*").strip() for value in named_secrets(text)}
    return {each for each in found if _SHORTEST <= len(each) <= _LONGEST and not re.fullmatch(_ORDINARY_WORDS, each)}


class Repeats:
    """The passwords that have been named so far."""

    def __init__(self, traces: Iterable[Trace] = ()) -> None:
        self._fingerprints: set[str] = set()
        self._lengths_by_words: dict[int, set[int]] = {}
        for trace in traces:
            self.add(trace)

    def add(self, trace: Trace) -> None:
        self._fingerprints.add(trace.fingerprint)
        self._lengths_by_words.setdefault(trace.words, set()).add(trace.length)

    def mask(self, text: str) -> str:
        found = {piece for piece in self._candidates(text) if fingerprint(piece) in self._fingerprints}
        for password in sorted(found, key=len, reverse=True):
            text = text.replace(password, MASK)
        return text

    def _candidates(self, text: str) -> Iterator[str]:
        """Yields each piece of the text that has a password's length, and begins and ends at a space or punctuation."""
        words = text.split()
        for count, lengths in self._lengths_by_words.items():
            shortest = min(lengths)
            for phrase in {" ".join(words[start : start + count]) for start in range(len(words))}:
                if len(phrase) < shortest:
                    continue
                signs = re.finditer("[^A-Za-z0-9]", phrase)
                edges = {0, len(phrase), *(edge for sign in signs for edge in sign.span())}
                # A value may follow a short option without a space, as in `-pX`.
                starts = edges | {2} if phrase.startswith("-") else edges
                yield from (phrase[start : start + n] for start in starts for n in lengths if start + n in edges)
