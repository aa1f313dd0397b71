"""`ctxup headers`: gives an editor the key, so that no file of the editor's has to hold it."""

import json
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError, suggest
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.provider_list import BUILT_IN_PROVIDER, DEFAULT_PROVIDER, LISTED_PROVIDERS
from ctxup.cli.session import Session

_WITH_A_KEY = {each.id: each.server for each in LISTED_PROVIDERS if each is not BUILT_IN_PROVIDER}
# Where an editor says which server it is about to send the headers to.
_ANNOUNCED_URLS = ("CLAUDE_CODE_MCP_SERVER_URL",)


@frozen
class KeyFlags:
    """Which stored key is meant."""

    name: Annotated[
        str | None, Argument(help=f"The entry's name. Default: {DEFAULT_PROVIDER.server}.", show_default=False)
    ] = None
    provider: Annotated[str | None, Option(help=f"{' or '.join(_WITH_A_KEY)}, in place of NAME.")] = None
    state_dir: Annotated[
        str | None, Option(metavar="DIR", help="ctxup's state folder, for an editor that cannot tell.")
    ] = None

    def entry_name(self) -> str:
        provider = (self.provider or "").strip().lower()
        if provider in (BUILT_IN_PROVIDER.id, BUILT_IN_PROVIDER.server):
            raise UsageError("The built-in memory has no key and no remote server.", "Use `ctxup serve`.")
        if provider and provider not in _WITH_A_KEY:
            raise UsageError(f"There is no provider '{provider}'.", suggest(provider, list(_WITH_A_KEY)))
        if provider and self.name not in (None, _WITH_A_KEY[provider]):
            raise UsageError(f"NAME is '{self.name}', but --provider is '{provider}'.", "Give only one.")
        return self.name or _WITH_A_KEY.get(provider, DEFAULT_PROVIDER.server)

    def host(self, session: Session) -> Host:
        host = session.host
        return replace(host, state_dir=host.path(self.state_dir)) if self.state_dir else host


def machine_headers(host: Host, name: str) -> dict[str, str]:
    """The headers that a provider wants from this machine, and that a shared entry cannot hold."""
    listed = next((each for each in LISTED_PROVIDERS if each.server == name), None)
    headers: dict[str, str] = listed.load("provider").PROVIDER.vendor_program.machine_headers(host) if listed else {}
    return headers


def headers(
    session: Session,
    which: KeyFlags,
    url: Annotated[str | None, Option(help="Refuse unless the key belongs to this URL's origin.")] = None,
    header: Annotated[
        list[str] | None,
        Option(metavar="'K: V'", help="Print this header instead, with its stored secrets filled in. Can be repeated."),
    ] = None,
) -> int:
    """Print the Authorization header for an editor, as JSON.

    \b
    Examples:
      ctxup headers
      ctxup headers crm --url https://crm.example.com/mcp
    """
    from ctxup.secrets.store import CredentialStore

    host, name = which.host(session), which.entry_name()
    destinations = [] if url is None else [url]
    destinations += filter(None, map(host.env.get, _ANNOUNCED_URLS))
    if header:
        print(json.dumps(_with_secrets(host, header, destinations)))
        return 0
    key = CredentialStore(host).require(name, destinations).key
    print(json.dumps({**machine_headers(host, name), "Authorization": f"Bearer {key}"}))
    return 0


def _with_secrets(host: Host, typed: list[str], destinations: list[str]) -> dict[str, str]:
    from ctxup.secrets.server_secrets import SecretStore

    if not destinations or not all(":" in each for each in typed):
        raise UsageError("--header takes a name and a value, and needs --url.", "Write it like --header 'X-Key: V'.")
    secrets, filled = SecretStore(host), {}
    for name, _, value in (each.partition(":") for each in typed):
        for url in destinations:  # Each of them must be allowed to have it.
            filled[name.strip()] = secrets.fill_in_remote(value.strip(), url)
    return filled
