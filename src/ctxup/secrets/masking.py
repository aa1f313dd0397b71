"""Hides the secrets in the text of a config file, however its syntax spells them."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ctxup.secrets.known import TextFinder
from ctxup.secrets.positions import Span, secret_in_value, secrets_in_argument, secrets_in_script, secrets_in_text
from ctxup.secrets.recognition import MASK, is_reference, mask, may_be_a_password, names_a_secret

_SETTING_MAPS = frozenset({"env", "envs", "environment", "headers", "http_headers", "oauth", "settings"})
# What may stand between two words of a secret: punctuation, an escape, or a line break with its indentation.
_GAP = r"(?:\\(?:[nrtbf]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8})|[^A-Za-z0-9])*?"
_COMMENTED_OUT = r"""((?://|#|/\*)[ \t]*["']?([A-Z][A-Z0-9_]+)["']?[ \t]*[:=][ \t]*)("(?:[^"\\\n]|\\.)+"|'[^'\n]+')"""
_SHORT = 6
_PIECE = 40


def values_to_mask(data: Any) -> Iterator[tuple[str, bool]]:
    """Yields each text in a document that may be a secret, judging by where it is, and whether it counts as one."""
    stack: list[tuple[str, Any, bool]] = [("", data, False)]
    while stack:
        name, value, is_setting = stack.pop()
        if isinstance(value, dict):
            # A server may be named `auth`, which does not make everything in its entry a secret.
            stack += ((str(key), item, is_setting or name in _SETTING_MAPS) for key, item in value.items())
        elif isinstance(value, list) and name in ("args", "command"):
            words = [word for word in value if isinstance(word, str)]
            for before, word in pairwise(("", *words)):
                yield from _spans(word, secrets_in_argument(word, before))
                yield from [(word, False)] if may_be_a_password(word) else ()
        elif isinstance(value, list):
            stack += ((name, item, is_setting) for item in value)
        elif type(value) is int and is_setting:
            yield from _spans(str(value), secret_in_value(name, str(value)))
        elif isinstance(value, str) and (is_setting or names_a_secret(name)):
            yield from _spans(value, secret_in_value(name, value))
            yield from () if is_reference(value) else [(value, False)]
        elif isinstance(value, str) and name in ("command", "cmd", "headersHelper"):
            yield from _spans(value, secrets_in_script(value))
        elif isinstance(value, str) and name.lower().endswith(("url", "uri")):
            yield from _spans(value, secrets_in_text(value))


def _spans(text: str, spans: list[Span]) -> Iterator[tuple[str, bool]]:
    return ((text[span.start : span.end], True) for span in spans)


class Masker:
    """Masks these secrets, and whatever else `mask` finds. The text keeps its number of lines."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._spelled_freely, pieces = [], set[str]()
        for secret in secrets:
            words = re.findall(r"[A-Za-z0-9]+", secret)
            if len(words) > 1 and not re.fullmatch(r"[\w.+=@:~-]+", secret, re.ASCII):
                self._spelled_freely.append((secret, words))
            # The text may begin or end inside a long secret.
            lines = [line.strip() for line in secret.splitlines()]
            chunks = (line[start : start + _PIECE] for line in lines for start in range(0, len(line), _PIECE))
            parts = (*lines, *chunks, secret[-_PIECE:]) if len(secret) > 10 * _PIECE else ()
            pieces |= {secret, *(part for part in parts if len(part) >= _SHORT)}
        spellings = (
            each
            for piece in pieces
            for each in (piece, json.dumps(piece)[1:-1], json.dumps(piece, ensure_ascii=False)[1:-1])
        )
        self._pieces = TextFinder(spelling for spelling in spellings if spelling.strip() and "\n" not in spelling)

    def __call__(self, text: str) -> str:
        for secret, words in self._spelled_freely:
            if max(words, key=len) in text:
                lead, trail = (re.escape(each) for each in re.split(r"[A-Za-z0-9](?s:.*)[A-Za-z0-9]", secret))
                pattern = f"(?:{lead})?{_GAP.join(words)}(?:{trail})?"
                text = re.sub(pattern, lambda found: re.sub(r"\S[^\r\n]*", MASK, found[0]), text)
        for piece in sorted(self._pieces.find_in(text), key=len, reverse=True):
            is_short = len(piece) < _SHORT
            text = (
                re.sub(rf"(?<![\w-]){re.escape(piece)}(?![\w-])", MASK, text) if is_short else text.replace(piece, MASK)
            )
        return mask(re.sub(_COMMENTED_OUT, _without_secret, text))


def _without_secret(variable: re.Match[str]) -> str:
    """A variable that was commented out is no part of the document's data, but may still have a working token."""
    before, name, quoted = variable.groups()
    return f"{before}{quoted[0]}{MASK}{quoted[0]}" if secret_in_value(name, quoted[1:-1]) else variable[0]
