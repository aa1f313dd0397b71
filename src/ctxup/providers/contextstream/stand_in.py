"""Lets the bridge stand in for ContextStream's own stdio server, by reading that server's variables and saved key."""

import json
from collections.abc import Mapping

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.net.bridge_route import BridgeRoute, stored_route, with_bearer
from ctxup.providers.contextstream.entry import HEADER_FOR_VARIABLE
from ctxup.providers.contextstream.settings import DEFAULT_API_URL, DEFAULT_MCP_URL, KEY_VARIABLE
from ctxup.secrets.api_key import clean_key
from ctxup.secrets.origins import check_url, origin_of, same_origin
from ctxup.secrets.store import Credential, CredentialStore

_NAME = "contextstream"
_MAX_KEY_FILE_BYTES = 1024 * 1024


def route_from_environment(host: Host, url: str | None, headers: Mapping[str, str], *, allow_http: bool) -> BridgeRoute:
    settings = {name: value.strip() for name, value in host.env.items() if value.strip()}
    chosen = url or settings.get("CONTEXTSTREAM_MCP_HTTP_URL")
    if not chosen and not same_origin(settings.get("CONTEXTSTREAM_API_URL", DEFAULT_API_URL), DEFAULT_API_URL):
        raise CtxupError(
            "CONTEXTSTREAM_API_URL names a server of your own, so nothing is sent to the hosted one.",
            "Set CONTEXTSTREAM_MCP_HTTP_URL to that server's MCP endpoint.",
            code="wrong_origin",
        )
    address = chosen or DEFAULT_MCP_URL
    mapped = {
        header: settings[variable]
        for variable, header in HEADER_FOR_VARIABLE.items()
        if variable in settings and variable != KEY_VARIABLE
    }
    mapped.update(headers)
    store = CredentialStore(host)
    if KEY_VARIABLE not in settings and store.describe(_NAME):
        return stored_route(host, _NAME, address, mapped, with_key=True, allow_http=allow_http)
    address = check_url(address, allow_http=allow_http)
    if KEY_VARIABLE in settings:
        key = _given_key(settings[KEY_VARIABLE])
        return BridgeRoute(address, lambda: with_bearer(mapped, key))
    return BridgeRoute(address, lambda: with_bearer(mapped, _saved_key(host, store, address)))


def _given_key(value: str) -> str:
    if value.startswith(("${", "{env:")) and value.endswith("}"):
        raise CtxupError(
            f"{KEY_VARIABLE} holds a reference to a variable, which the editor did not fill in.",
            "Set that variable for the editor, or remove the line and run `ctxup login`.",
            code="no_key",
        )
    return clean_key(value)


def _saved_key(host: Host, store: CredentialStore, url: str) -> str:
    ours_decides = store.describe(_NAME) or store.signed_out(_NAME)
    vendor = None if ours_decides else vendor_key(host)
    if vendor is None:
        return store.key_for(_NAME, url)
    api_url = vendor.api_url or DEFAULT_API_URL
    if same_origin(url, api_url) or (same_origin(api_url, DEFAULT_API_URL) and same_origin(url, DEFAULT_MCP_URL)):
        return vendor.key
    raise CtxupError(
        f"The key in ~/.contextstream/credentials.json is for another server than {origin_of(url)}.",
        f"Set {KEY_VARIABLE}, or run `ctxup login` with --url.",
        code="wrong_origin",
    )


def vendor_key(host: Host) -> Credential | None:
    """Returns the key in `~/.contextstream/credentials.json`, if any. Raises if the file is damaged.

    That file names no MCP server, so `mcp_url` is empty. So is `api_url` if the file has none.
    """
    path = host.home / ".contextstream" / "credentials.json"
    try:
        saved = json.loads((disk.read_bytes(path, _MAX_KEY_FILE_BYTES) or b"").strip() or b"{}")
        if not isinstance(saved, dict):
            raise ValueError("it is not a JSON object")
        key, api_url = saved.get("api_key") or "", saved.get("api_url") or ""
        if not (isinstance(key, str) and isinstance(api_url, str)):
            raise ValueError("api_key or api_url is not a string")
        return Credential(clean_key(key), mcp_url="", api_url=api_url.strip()) if key else None
    except (CtxupError, ValueError, RecursionError) as error:
        reason = error.cause if isinstance(error, CtxupError) else str(error)
        raise CtxupError(
            f"{host.pretty(path)} could not be used: {reason.rstrip('.')}.",
            "Correct it, or run `ctxup login`.",
            code="no_key",
        ) from error
