"""Reads the key that ContextStream's own program saved."""

import json

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.secrets.api_key import clean_key
from ctxup.secrets.store import Credential

_MAX_BYTES = 1024 * 1024


def vendor_key(host: Host) -> Credential | None:
    """Returns the key in `~/.contextstream/credentials.json`, if any. Raises if the file is damaged.

    That file names no MCP server, so `mcp_url` is empty. So is `api_url` if the file has none.
    """
    path = host.home / ".contextstream" / "credentials.json"
    try:
        saved = json.loads((disk.read_bytes(path, _MAX_BYTES) or b"").strip() or b"{}")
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
