"""Stores one API key for each server, in `credentials.json` and the system keyring.

A key is saved together with the URLs that it was given for, and is never handed out for another origin.
"""

from collections.abc import Iterable
from dataclasses import field
from functools import cache

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.provider_list import BUILT_IN_PROVIDER, DEFAULT_PROVIDER, LISTED_PROVIDERS
from ctxup.base.terminal_text import one_line
from ctxup.secrets.api_key import Key
from ctxup.secrets.known import CREDENTIALS_FILE
from ctxup.secrets.origins import origin_of, same_origin
from ctxup.secrets.vault import StoredKey, Vault, vault_format


@frozen
class Credential:
    """A key's text, with the URLs that it may be sent to."""

    key: str = field(repr=False)
    mcp_url: str
    api_url: str = ""
    account: str = ""


class CredentialStore(Vault):
    """The user's API keys, by the name of their server's entry."""

    _file_name = CREDENTIALS_FILE
    _format = vault_format(if_damaged="Delete it, then run `ctxup login`.")

    def key(self, name: str) -> Key | None:
        """Returns a server's key, or None if none was saved. The keyring is not opened before `Key.reveal`."""
        stored = self.describe(name)
        if stored is None:
            return None
        return Key(stored.fingerprint, cache(lambda: self.key_for(name, stored.mcp_url)), stored.covers, stored.mcp_url)

    def signed_out(self, name: str) -> bool:
        return name in self._read().signed_out

    def load(self, name: str) -> Credential | None:
        """Returns a server's key, or None if none was saved. Raises if the keyring does not give it back."""
        stored = self._load(name)
        return Credential(stored.key, stored.mcp_url, stored.api_url, stored.account) if stored else None

    def key_for(self, name: str, url: str) -> str:
        """Returns the secret. Raises unless there is one that may be sent to `url`."""
        return self.require(name, [url]).key

    def require(self, name: str, destinations: Iterable[str] = ()) -> Credential:
        """Returns the credential. Raises unless there is one that may be sent to all of `destinations`."""
        credential = self.load(name)
        if credential is None:
            raise CtxupError(f"No key is stored for {one_line(name)}.", how_to_sign_in(name), code="no_key")
        allowed = [own for own in (credential.mcp_url, credential.api_url) if own]
        for url in destinations:
            if not any(same_origin(url, own) for own in allowed):
                origins = " and ".join(dict.fromkeys(map(_shown_origin, allowed)))
                raise CtxupError(
                    f"The key for {one_line(name)} belongs to {origins}, so it is not sent to {_shown_origin(url)}.",
                    "If you trust that server, sign in to it and give its address with --url.",
                    code="wrong_origin",
                )
        return credential

    def save(self, name: str, credential: Credential) -> str | None:
        """Stores the key, replacing any earlier one. Returns a notice for the user, if there is one."""
        for url in (credential.mcp_url, *filter(None, [credential.api_url])):
            origin_of(url)  # Raises if the URL is not valid.
        return self._save(
            {name: StoredKey.new(credential.key, credential.mcp_url, credential.api_url, credential.account)}
        )

    def _how_to_enter(self, name: str) -> str:
        return how_to_sign_in(name)


def how_to_sign_in(name: str) -> str:
    """Returns a sentence with the command that stores a key for the server called `name`."""
    if name == DEFAULT_PROVIDER.server:
        return "Run `ctxup login`."
    for provider in LISTED_PROVIDERS:
        if name == provider.server and provider is BUILT_IN_PROVIDER:
            return "Only a memory server at a URL needs one. For that, run `ctxup login --provider local --url URL`."
        if name == provider.server:
            return f"Run `ctxup login --provider {provider.id}`."
    return f"Run `ctxup add {one_line(name)} --url URL --api-key-stdin`."


def _shown_origin(url: str) -> str:
    try:
        return origin_of(url)
    except CtxupError:
        return "an address that is not valid"
