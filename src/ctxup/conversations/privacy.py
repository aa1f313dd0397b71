"""Makes a transcript's text safe to store and to show. Nothing leaves this package without passing through here."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from ctxup.base.terminal_text import printable, without_tags
from ctxup.conversations.index import Index
from ctxup.conversations.model import Entry

if TYPE_CHECKING:
    from ctxup.secrets.known import KnownKeys
    from ctxup.secrets.repeats import Repeats

MAX_TEXT_CHARACTERS = 16_000
_TERMINAL_CODES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_INVISIBLE = "[\u200b\u2060\ufeff\U000e0000-\U000e007f]"
# A secret that begins before a limit must be seen whole to be recognised.
_LONGEST_SECRET = 1000
ELLIPSIS = " [...]"


class TranscriptMasker:
    """Hides the keys that ctxup holds, the passwords that it has seen named, and whatever looks like a secret."""

    def __init__(self, state_dir: str, index: Index) -> None:
        self._state_dir = state_dir
        self._index = index

    @cached_property
    def _repeats(self) -> "Repeats":
        from ctxup.secrets.repeats import Repeats, Trace

        return Repeats(Trace(*row) for row in self._index.password_traces())

    def learn(self, entries: Iterable[Entry]) -> set[str]:
        """Returns the passwords that these unmasked entries name. From now on they are hidden everywhere."""
        from ctxup.secrets.repeats import named_in, trace_of

        texts = dict.fromkeys(entry.text[: MAX_TEXT_CHARACTERS + _LONGEST_SECRET] for entry in entries)
        passwords = named_in(_plain("\n".join(texts)))
        for password in passwords:
            self._repeats.add(trace_of(password))
        return passwords

    def mask_known_keys(self, masked: str) -> str:
        """For a text from the index, since ctxup may have been given a key after it was stored."""
        return self._known.mask(masked)

    @cached_property
    def _known(self) -> "KnownKeys":
        from ctxup.secrets.known import known_keys

        return known_keys(self._state_dir)

    def text(self, text: str, limit: int) -> str:
        """Returns at most `limit` characters, without secrets or anything that a terminal would act on."""
        from ctxup.secrets.prose import mask_leaks
        from ctxup.secrets.recognition import mask

        start = text[: limit + _LONGEST_SECRET]
        if len(start) < len(text):
            # Masking shortens the text, which could bring the first half of a secret that was cut into view.
            start = re.sub(r"(?<!\S)\S{1,1000}\Z", "", start) + ELLIPSIS
        masked = self._repeats.mask(mask(mask_leaks(self._known.mask(_plain(start)))))
        return clipped(printable(masked), limit)

    def line(self, text: str, limit: int) -> str:
        return " ".join(self.text(text, limit).split())


def _plain(text: str) -> str:
    """Removes what could hide a secret's shape, such as the colour code before a pasted token."""
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODES, "", text)
    if not text.isascii():
        text = re.sub(_INVISIBLE, "", text)
    return text.replace("\r\n", "\n")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit - len(ELLIPSIS), 0)].rstrip() + ELLIPSIS


def quoted(text: str) -> str:
    """Marks each line of masked text as a quotation, which cannot open or close a tag."""
    return "\n".join(f"> {line}" for line in without_tags(text).split("\n") if line.strip())
