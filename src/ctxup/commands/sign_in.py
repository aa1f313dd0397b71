"""Finds the key for a provider, checks it with the service, and stores it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.settings import ADDRESSES, ALLOW_HTTP, API_URL, KEYLESS, URL, Setting, Settings
from ctxup.commands.execute import SideEffect
from ctxup.providers.base import Provider
from ctxup.providers.loaded import BUILT_IN
from ctxup.secrets.api_key import Key, clean_key
from ctxup.secrets.origins import check_url, same_origin
from ctxup.state.context import Context

if TYPE_CHECKING:
    from ctxup.secrets.store import Credential


@dataclass
class SignIn:
    provider: Provider
    addresses: Settings
    key: Key | None = None
    unsaved: "Credential | None" = None
    """The key, if it is not in the store yet."""
    account: str = ""
    assumed: Setting[str] | None = None
    """If the user changed only one of --url and --api-url, the other one, which the key must not be sent to."""
    source: str = ""
    """The variable or file that the key came from, if the user did not give it just now."""

    def check(self, context: Context) -> None:
        """Asks the service whose key it is."""
        self.refuse_if_assumed(API_URL)
        try:
            self.account = self.provider.accounts.check_key(
                context.host, self.addresses, self.key and self.key.reveal()
            )
        except CtxupError as error:
            if error.code != "unauthorized" or not self.source:
                raise
            cause = f"{error.cause} The key came from {self.source}."
            raise CtxupError(cause, "Correct or remove it there, and run `ctxup login`.", code=error.code) from error

    def refuse_if_assumed(self, address: Setting[str]) -> None:
        """Call this before sending the key to the address."""
        if self.assumed is address:
            raise self._assumed_address_error(address)

    def advice(self, context: Context) -> list[str]:
        """The steps that `login` advises for a new key. Call this before the key is saved."""
        server, variable = self.provider.server, self.provider.key_style.variable
        before, exported = context.store.describe(server), context.host.env.get(variable, "").strip()
        run_setup = f"run `ctxup setup --provider {self.provider.id}`"
        advice = []
        if self.unsaved and exported and self.unsaved.key not in exported:
            advice.append(f"{variable} holds another key, which would take this one's place. Unset it.")
        if self.unsaved and context.choices.settings(server)[KEYLESS]:
            advice.append(f"The entries were written without a sign-in: {run_setup} to give them this key.")
        if before and before.account and self.account not in ("", before.account) and context.choices.scopes(server):
            advice.append(f"This is another account than {before.account}: {run_setup} to check the links.")
        return advice

    def side_effects(self, context: Context) -> list[SideEffect]:
        """Stores a new key, once `execute` has accepted the request."""
        return [partial(self.save, context)] if self.unsaved else []

    def save(self, context: Context) -> list[str]:
        """Stores a new key, and returns what the user should know about that."""
        if self.unsaved is None:
            return []
        before = context.store.describe(self.provider.server)
        is_same_key = before and self.key and before.fingerprint == self.key.fingerprint
        account = self.account or (before.account if before and is_same_key else "")
        notice = context.store.save(self.provider.server, replace(self.unsaved, account=account))
        self.unsaved = None
        context.forget_cached_keys()
        notes = []
        if before and not is_same_key:
            notes.append(f"The new key for {self.provider.title} has replaced the stored one.")
        if notice:
            notes.append(notice)
        if self.assumed:
            notes.append(str(self._assumed_address_error(self.assumed)))
        return notes

    def _assumed_address_error(self, address: Setting[str]) -> CtxupError:
        return CtxupError(
            f"One address is new, but the key would also go to {self.addresses[address]}.",
            f"Name yours, or that one, with {address.flag}.",
            code="no_gateway",
        )


def named_addresses(context: Context, provider: Provider, chosen: Settings) -> Settings:
    """Where the user has said that a key goes. A project's files never count: anybody may have written them."""
    stored = context.store.describe(provider.server)
    of_stored_key = Settings(url=stored.mcp_url, api_url=stored.api_url or None) if stored else Settings()
    return chosen.over(context.choices.settings(provider.server), of_stored_key).only(*ADDRESSES)


def addresses_of(context: Context, provider: Provider, chosen: Settings) -> Settings:
    return named_addresses(context, provider, chosen).over(provider.defaults).only(*ADDRESSES)


def assumed_address(context: Context, provider: Provider, chosen: Settings) -> Setting[str] | None:
    """If one of a service's two addresses has moved and the other was not named, returns the other."""
    usual, earlier = provider.defaults, named_addresses(context, provider, Settings())
    own = [address for address in ADDRESSES if usual[address]]
    for named, baseline in ((chosen, earlier.over(usual)), (chosen.over(earlier), usual)):
        has_moved = any(named.has(each) and not same_origin(str(named[each]), str(baseline[each])) for each in own)
        if has_moved and (missing := [address for address in own if not named.has(address)]):
            return missing[0]
    return None


def find_key(context: Context, provider: Provider, chosen: Settings, given: str | None) -> SignIn:
    """Takes the given key, else the environment's, else the stored one, else the vendor's. Calls nothing."""
    variable, addresses = provider.key_style.variable, addresses_of(context, provider, chosen)
    if text := given or context.host.env.get(variable, "").strip():
        assumed = assumed_address(context, provider, chosen)
        return replace(with_new_key(provider, addresses, text), assumed=assumed, source="" if given else variable)
    if key := context.store.key(provider.server):
        fits = all(map(key.covers, addresses.values.values()))
        return SignIn(provider, addresses, key if fits else None)

    outside = _vendor_key(context, provider)
    if not isinstance(outside, tuple):
        return SignIn(provider, addresses)
    text, its_addresses = outside
    addresses = named_addresses(context, provider, chosen).over(its_addresses, addresses)
    its_api_url = check_url(str(its_addresses[API_URL]), allow_http=bool(chosen[ALLOW_HTTP]))
    if not same_origin(its_api_url, str(addresses[API_URL])):
        return SignIn(provider, addresses)
    if addresses[URL] == provider.defaults[URL] and addresses[API_URL] != provider.defaults[API_URL]:
        raise CtxupError(
            f"{provider.title}'s own saved key is for {addresses[API_URL]}, whose gateway ctxup does not know.",
            "Name it with --url.",
            code="no_gateway",
        )
    return replace(with_new_key(provider, addresses, text), source=f"{provider.title}'s own credentials file")


def has_key(context: Context, provider: Provider) -> bool:
    """Whether a key is in the environment, the store or the vendor's file. It does not open the keyring."""
    in_environment = context.host.env.get(provider.key_style.variable, "").strip()
    return bool(in_environment or context.store.describe(provider.server) or _vendor_key(context, provider))


def _vendor_key(context: Context, provider: Provider) -> tuple[str, Settings] | CtxupError | None:
    """The key that the vendor's program saved. An error is returned, because it only explains a missing key."""
    try:
        return None if context.store.signed_out(provider.server) else provider.vendor_program.saved_key(context.host)
    except CtxupError as error:
        return error


def with_new_key(provider: Provider, addresses: Settings, text: str) -> SignIn:
    from ctxup.secrets.store import Credential

    url, api_url = addresses[URL], addresses[API_URL]
    if not url:
        raise UsageError(f"{provider.title}: a key needs the server's address.", "Give it with --url.")
    key = clean_key(text)
    return SignIn(provider, addresses, Key.given(key, url, api_url), Credential(key, url, api_url or ""))


def no_key_error(context: Context, provider: Provider) -> CtxupError:
    stored = context.store.describe(provider.server)
    elsewhere = f" for that address (the stored one is for {stored.mcp_url})" if stored else ""
    if not provider.needs_account:
        cause = f"{provider.title}: no key is stored{elsewhere}."
        return CtxupError(cause, "It needs one only for a server that you name with --url.", code="no_key")
    if context.choices.settings(provider.server)[KEYLESS] and not stored:
        cause = f"Your {provider.title} server was set up without a sign-in, so no key is stored."
        return CtxupError(cause, "If it asks for one now, run `ctxup setup` with --api-key-stdin.", code="no_key")
    outside = None if stored else _vendor_key(context, provider)
    damage = f" {outside.cause}" if isinstance(outside, CtxupError) else ""
    return CtxupError(
        f"There is no {provider.title} key{elsewhere}.{damage}",
        f"{'Run `ctxup login`, pass' if provider.accounts.has_device_login else 'Pass'} one with --api-key-stdin or "
        f"{provider.key_style.variable}, let the editors sign in with --auth oauth, or use --provider {BUILT_IN.id}, "
        "which needs no account.",
        code="no_key",
    )
