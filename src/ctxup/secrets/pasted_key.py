"""Cleans up a key that the user has pasted."""

import re

from ctxup.base.errors import CtxupError

MAX_KEY_LENGTH = 8192
# Spaces, straight and curly quotes, a byte order mark, and the zero-width space that web pages add.
_WRAPPING = " \t\r\n\xa0\ufeff\u200b\"'`\u2018\u2019\u201c\u201d"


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
