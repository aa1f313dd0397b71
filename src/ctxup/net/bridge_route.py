"""Decides where a bridge goes, and which key it may take there."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ctxup.base.errors import UsageError
from ctxup.base.host import Host
from ctxup.base.placeholders import secrets_named_in
from ctxup.secrets.origins import check_url
from ctxup.secrets.store import CredentialStore


class BridgeRoute(NamedTuple):
    url: str
    read_headers: Callable[[], Mapping[str, str]]
    """Looks the key up again each time, so that a running bridge follows a rotation."""


def stored_route(
    host: Host, name: str, url: str | None, headers: Mapping[str, str], *, with_key: bool, allow_http: bool
) -> BridgeRoute:
    store = CredentialStore(host)
    stored = store.describe(name) if with_key or url is None else None
    if url is None and stored is None and not with_key:
        raise UsageError("There is no URL to forward to.", "Give one with --url.")
    if url is None:
        url = (stored or store.require(name)).mcp_url
    # Whoever bound a key to a plain http origin passed --allow-http at the time.
    address = check_url(url, allow_http=allow_http or bool(stored and stored.covers(url)))
    if secrets_named_in((address, *headers.values())):
        from ctxup.secrets.server_secrets import SecretStore

        secrets = SecretStore(host)
        headers = {name: secrets.fill_in_remote(value, address) for name, value in headers.items()}
        address = secrets.fill_in_remote(address, address)
    if not with_key:
        return BridgeRoute(address, lambda: headers)
    return BridgeRoute(address, lambda: with_bearer(headers, store.key_for(name, address)))


def with_bearer(headers: Mapping[str, str], key: str) -> dict[str, str]:
    others = {name: value for name, value in headers.items() if name.lower() != "authorization"}
    return {**others, "Authorization": f"Bearer {key}"}
