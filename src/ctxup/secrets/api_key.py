"""An API key as commands pass it around, and the cleaning of one that the user has pasted."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.secrets.origins import same_origin
from ctxup.secrets.recognition import fingerprint

KEY_PLACEHOLDER = "<your key>"
MAX_KEY_LENGTH = 8192
# Spaces, straight and curly quotes, a byte order mark, and the zero-width space that web pages add.
_WRAPPING = " \t\r\n\xa0\ufeff\u200b\"'`\u2018\u2019\u201c\u201d"


class KeyStyle(NamedTuple):
    """How a service takes its key."""

    variable: str = ""
    header: str = "Authorization"
    prefix: str = "Bearer "
    other_headers: tuple[str, ...] = ()
    """Headers that the service accepts too, so an old key may be in one of them."""
    oauth: bool = False


class Key(NamedTuple):
    """A key whose text is fetched only by `reveal`, because opening the keyring is slow and may prompt the user."""

    fingerprint: str
    reveal: Callable[[], str]
    covers: Callable[[str], bool]
    """Whether the key may be sent to a URL."""
    url: str = ""
    """The MCP server that it was given for."""

    @classmethod
    def given(cls, text: str, url: str, api_url: str | None = None) -> "Key":
        """A key that the user has just given, which is not in the store yet."""
        origins = [url, api_url] if api_url else [url]
        return cls(fingerprint(text), lambda: text, lambda other: any(same_origin(other, own) for own in origins), url)

    def masked(self) -> "Key":
        """The same key for a plan that will not be applied: `reveal` gives a placeholder."""
        return self._replace(reveal=lambda: KEY_PLACEHOLDER)


PLACEHOLDER_KEY = Key("", lambda: KEY_PLACEHOLDER, lambda url: True)
"""Stands in for the key in a --dry-run that has not signed in."""


def clean_key(text: str) -> str:
    """Returns the key without quotes, spaces or a "Bearer" prefix. Raises if what remains cannot be a key."""
    key = re.sub(r"(?i)^(?:authorization:\s*)?bearer(?:\s+|$)", "", text.strip(_WRAPPING)).strip(_WRAPPING)
    if not key:
        raise CtxupError("The key is empty.", "Copy it again, and paste all of it.", code="bad_key")
    if len(key) > MAX_KEY_LENGTH or not re.fullmatch("[!-~]+", key):
        raise CtxupError(
            "That is not a key: it is too long, or holds a space, a line break or a non-ASCII character.",
            "Copy it again, with nothing around it.",
            code="bad_key",
        )
    return key
