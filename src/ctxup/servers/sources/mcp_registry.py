"""Reads an MCP Registry through version 0.1 of its API. Everything that it returns is untrusted text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.net import faults
from ctxup.net.faults import NetworkError
from ctxup.net.http import Http
from ctxup.net.jsonrpc import object_at
from ctxup.secrets.origins import check_url

OFFICIAL_URL = "https://registry.modelcontextprotocol.io"
_OFFICIAL_META = "io.modelcontextprotocol.registry/official"
_PAGE_SIZE = 100
_MAX_PAGES = 10
_MAX_QUERIES = 3
_FORGE_PREFIX = "io.github."


class Listed(NamedTuple):
    """One version of a server, as the registry lists it."""

    id: str
    version: str
    description: str
    status: str
    """Either "active", "deprecated" or "deleted"."""
    status_message: str
    details: dict[str, Any]
    """Its server.json."""


class Found(NamedTuple):
    servers: list[Listed]
    is_complete: bool


def text_at(data: Any, key: str) -> str:
    """The text under a key, or nothing if the registry sent anything else."""
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, str) else ""


def objects_at(data: Any, key: str) -> list[dict[str, Any]]:
    value = data.get(key) if isinstance(data, dict) else None
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


class McpRegistry:
    def __init__(self, host: Host, url: str | None, *, allow_http: bool) -> None:
        base = check_url(url or OFFICIAL_URL, allow_http=allow_http).rstrip("/")
        self.url = base.removesuffix("/servers").removesuffix("/v0.1")
        self._http = Http(host)

    def get(self, server_id: str, version: str = "latest") -> Listed:
        url = f"{self.url}/v0.1/servers/{quote(server_id, safe='')}/versions/{quote(version, safe='')}"
        try:
            listed = _listed(self._http.request("GET", url).json())
        except NetworkError as error:
            if error.status != 404:
                raise
            wanted = one_line(server_id if version == "latest" else f"{server_id}@{version}")
            fix = "`ctxup search WORDS` shows the ids."
            raise CtxupError(f"{self.url} has no server '{wanted}'.", fix, code="not_in_registry") from None
        if listed is None or listed.id != server_id:
            raise faults.bad_reply(url, "did not send the server that was asked for")
        return listed

    def search(self, words: Sequence[str], limit: int) -> Found:
        """Finds servers with all the words in their id, title or description, and at least one in their id.

        The registry itself only looks for one piece of text in the id, so it is asked once for each word. It does
        not rank, so every page is read before the best are chosen.
        """
        words = [word.lower() for word in words]
        found: dict[str, Listed] = {}
        is_complete = True
        for word in sorted(dict.fromkeys(words), key=len, reverse=True)[:_MAX_QUERIES]:
            # Most ids have the prefix, so for a word inside it the real matches may lie beyond the last page.
            narrower = [f"/{word}", f"-{word}", f"{_FORGE_PREFIX}{word}"] if word in _FORGE_PREFIX else []
            for query in (*narrower, word):
                has_more = False
                for page, has_more in self._pages(query):  # noqa: B007
                    found |= {each.id: each for each in page if each.status != "deleted" and _has_all(each, words)}
                is_complete &= not has_more
        ranked = sorted(found.values(), key=lambda each: (each.status != "active", -_relevance(each, words)))
        return Found(ranked[:limit], is_complete and len(ranked) <= limit)

    def _pages(self, word: str) -> Iterator[tuple[list[Listed], bool]]:
        """Yields each page, and whether there is another."""
        query = {"search": word, "version": "latest", "limit": str(_PAGE_SIZE)}
        for _ in range(_MAX_PAGES):
            url = f"{self.url}/v0.1/servers?{urlencode(query, errors='replace')}"
            reply = self._http.request("GET", url).json()
            if not isinstance(reply, dict) or "servers" not in reply:
                raise faults.bad_reply(url, "did not send a list of MCP servers")
            cursor = text_at(object_at(reply, "metadata"), "nextCursor")
            yield [each for each in map(_listed, objects_at(reply, "servers")) if each], bool(cursor)
            if not cursor:
                return
            query["cursor"] = cursor


def _listed(item: Any) -> Listed | None:
    details, meta = object_at(item, "server"), object_at(object_at(item, "_meta"), _OFFICIAL_META)
    if not text_at(details, "name"):
        return None
    name, version, description = (text_at(details, key) for key in ("name", "version", "description"))
    return Listed(
        name, version, description, text_at(meta, "status") or "active", text_at(meta, "statusMessage"), details
    )


def _has_all(listed: Listed, words: Sequence[str]) -> bool:
    text = f"{listed.id.removeprefix(_FORGE_PREFIX)} {text_at(listed.details, 'title')} {listed.description}".lower()
    return all(word in text or (word.startswith(_FORGE_PREFIX) and word in listed.id.lower()) for word in words)


def _relevance(listed: Listed, words: Sequence[str]) -> int:
    """A word counts most as the publisher or the whole name, then as a word of the name, then inside it."""
    publisher, _, name = listed.id.lower().removeprefix(_FORGE_PREFIX).rpartition("/")
    name_words = [each for each in re.split(r"[\W_]+", name) if each not in ("mcp", "server")]
    title = text_at(listed.details, "title").lower()
    score = 0
    for word in words:
        score += 4 * (word in publisher.split(".")) + 3 * ([word] == name_words) + 2 * (word in name_words)
        score += (word in name) + (word in title)
    return score
