"""Finds out whether MCP servers expect their clients to sign in with OAuth. It sends no credentials."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.net.faults import NetworkError
from ctxup.net.http import Http
from ctxup.secrets.origins import origin_of

_SECONDS = 4
_PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def needing_oauth(host: Host, urls: Collection[str]) -> set[str]:
    """A server that cannot be reached counts as not needing OAuth. Doctor reports it later."""
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda url: _needs_oauth(Http(host), url), urls)
        return {url for url, needs_it in zip(urls, answers, strict=True) if needs_it}


def _needs_oauth(http: Http, url: str) -> bool:
    accept = {"Accept": "application/json, text/event-stream"}
    try:
        http.request("POST", url, headers=accept, json=_PING, retry=False, timeout=_SECONDS)
    except CtxupError as error:
        if isinstance(error, NetworkError) and error.status == 401:
            return "resource_metadata" in error.challenge or _has_oauth_metadata(http, url)
    return False


def _has_oauth_metadata(http: Http, url: str) -> bool:
    """Looks in the places that the MCP specification's revisions name."""
    resource = "oauth-protected-resource"
    for name in dict.fromkeys((resource + urlsplit(url).path.rstrip("/"), resource, "oauth-authorization-server")):
        try:
            found = http.request("GET", f"{origin_of(url)}/.well-known/{name}", retry=False, timeout=_SECONDS).json()
        except CtxupError:
            continue
        if isinstance(found, dict) and found.keys() & {"authorization_servers", "authorization_endpoint"}:
            return True
    return False
