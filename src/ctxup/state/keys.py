"""A key as commands pass it around: without its text, until that is needed."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ctxup.engine.entry_values import KEY_PLACEHOLDER
from ctxup.net.urls import same_origin
from ctxup.secrets.recognition import fingerprint
from ctxup.state.context import Context


class Key(NamedTuple):
    fingerprint: str
    reveal: Callable[[], str]
    covers: Callable[[str], bool]
    """Whether the key may be sent to a URL."""
    url: str = ""
    """The MCP server that it was given for."""

    @classmethod
    def given(cls, text: str, url: str, api_url: str | None = None) -> "Key":
        origins = [url, api_url] if api_url else [url]
        return cls(fingerprint(text), lambda: text, lambda other: any(same_origin(other, own) for own in origins), url)

    def masked(self) -> "Key":
        """The same key for a plan that is only looked at, so that the keyring is never asked."""
        return self._replace(reveal=lambda: KEY_PLACEHOLDER)


PLACEHOLDER_KEY = Key("", lambda: KEY_PLACEHOLDER, lambda url: True)
"""Stands in for the key in a preview that has not signed in."""


def stored_key(context: Context, name: str) -> Key | None:
    stored = context.store.describe(name)
    if stored is None:
        return None
    reveal = cache(lambda: context.store.key_for(name, stored.mcp_url))
    return Key(stored.fingerprint, reveal, stored.covers, stored.mcp_url)
