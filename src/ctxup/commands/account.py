"""`login`, `logout` and `whoami`: the stored key, and the entries that hold a copy of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import refuse_sudo
from ctxup.base.settings import API_URL, URL, Settings
from ctxup.commands import sign_in
from ctxup.commands.execute import Report, execute_with_keys
from ctxup.intent.check import ignored_flags
from ctxup.intent.precedence import chosen_settings
from ctxup.intent.request import Request
from ctxup.intent.resolve import rekeying
from ctxup.parts.key_rotation import rotate_provider_key
from ctxup.parts.proposal import Messages, Proposal
from ctxup.providers.base import Provider
from ctxup.providers.loaded import BUILT_IN, DEFAULT
from ctxup.providers.registry import PROVIDERS
from ctxup.secrets.api_key import PLACEHOLDER_KEY, Key
from ctxup.state.context import Context

ObtainKey = Callable[[Provider, Settings], str]
"""Gets a new key from the user, for the given addresses."""


class Identity(NamedTuple):
    provider: str
    account: str
    url: str
    stored_in: str
    """Empty if the memory in use needs no key."""
    checked: bool
    team: str | None


def account_provider(context: Context, request: Request) -> Provider:
    """The provider that was named, else the first that has an account here, even one that is signed out."""
    if request.provider:
        return PROVIDERS[request.provider]
    choices, store = context.choices, context.store

    def has_account(provider: Provider) -> bool:
        name = provider.server
        is_remote = name in choices.servers and (provider.needs_account or choices.settings(name).has(URL))
        return bool(is_remote or name in store.names() or store.signed_out(name))

    return next(filter(has_account, PROVIDERS.values()), DEFAULT)


def login(context: Context, request: Request, obtain_key: ObtainKey) -> Report:
    provider = account_provider(context, request)
    chosen = chosen_settings(context, provider, request.settings)
    messages = Messages(warnings=ignored_flags(request.settings, [provider]))
    addresses = sign_in.addresses_of(context, provider, chosen.settings)
    assumed = sign_in.assumed_address(context, provider, chosen.settings)
    if not addresses[URL]:
        raise UsageError(f"{provider.title}: signing in needs the server's address.", "Give it with --url.")

    variable = provider.key_style.variable
    text = request.key or context.host.env.get(variable, "").strip()
    source = variable if text and not request.key else ""
    if not text and request.dry_run:
        messages.notes.append("A real run would sign in first.")
        return _update_copies(context, request, provider, PLACEHOLDER_KEY, messages)
    if not text:
        if request.offline:
            fix = "Leave out --offline, or pass --api-key-stdin."
            raise CtxupError("Signing in needs the network.", fix, code="offline")
        sign_in.SignIn(provider, addresses, assumed=assumed).refuse_if_assumed(API_URL)
        context.store.probe()
        text = obtain_key(provider, addresses)
        if provider.accounts.has_device_login:
            # The service shows a new key only once, so it is stored before anything else can fail.
            messages.notes += sign_in.with_new_key(provider, addresses, text).save(context)

    signed_in = replace(sign_in.with_new_key(provider, addresses, text), assumed=assumed, source=source)
    if not request.offline:
        signed_in.check(context)
    messages.notes += signed_in.advice(context)
    if not request.dry_run:
        if not request.offline:
            provider.accounts.select_account(context.host, chosen.settings.over(addresses), text)
        messages.notes += signed_in.save(context)
    whose = f" as {signed_in.account}" if signed_in.account else ""
    messages.notes.insert(0, f"{'Would sign' if request.dry_run else 'Signed'} in to {provider.title}{whose}.")
    return _update_copies(context, request, provider, signed_in.key, messages, chosen.to_save)


def logout(context: Context, request: Request) -> Report:
    refuse_sudo(context.host)
    provider = account_provider(context, request)
    stored, variable = context.store.describe(provider.server), provider.key_style.variable
    if stored:
        notes = [f"The key for {provider.title} {'would be' if request.dry_run else 'was'} removed."]
    else:
        notes = [f"No key was stored for {provider.title}."]
    others = [each.id for each in PROVIDERS.values() if each is not provider and context.store.describe(each.server)]
    notes += [f"The key for {each} stays. `ctxup logout --provider {each}` removes it." for each in others]
    if not request.dry_run and (notice := context.store.delete(provider.server)):
        notes.append(notice)
    if stored:
        notes.append("The key itself stays valid until you revoke it in your account.")
    if context.host.env.get(variable):
        notes.append(f"{variable} is still set, so the next setup would store it again.")
    return _update_copies(context, request, provider, None, Messages(notes=notes))


def _update_copies(
    context: Context,
    request: Request,
    provider: Provider,
    key: Key | None,
    messages: Messages,
    to_save: Settings | None = None,
) -> Report:
    def build(context: Context) -> Proposal:
        proposal = Proposal(request.command, messages)
        rotate_provider_key(context, proposal, rekeying(context, provider, key))
        if to_save and context.choices.knows(provider.server):
            proposal.choices.save_settings(provider.server, to_save)
        return proposal

    return execute_with_keys(context, build, dry_run=request.dry_run)


def whoami(context: Context, request: Request) -> Identity:
    provider = account_provider(context, request)
    signed_in = sign_in.find_key(context, provider, chosen_settings(context, provider, request.settings).settings, None)
    needs_no_account = BUILT_IN.server in context.choices.servers and provider.server not in context.choices.servers
    if signed_in.key is None and (provider is BUILT_IN or (needs_no_account and not request.provider)):
        return Identity(BUILT_IN.id, account="", url="", stored_in="", checked=False, team=None)
    if signed_in.key is None:
        raise sign_in.no_key_error(context, provider)
    stored = None if signed_in.unsaved else context.store.describe(provider.server)
    team = None
    if not request.offline:
        signed_in.check(context)
        team = provider.accounts.team_name(context.host, signed_in.addresses, signed_in.key.reveal())
    in_environment = context.host.env.get(provider.key_style.variable)
    return Identity(
        provider=provider.id,
        account=signed_in.account or (stored.account if stored else ""),
        url=str(signed_in.addresses[URL]),
        stored_in=stored.where if stored else "environment" if in_environment else "vendor's file",
        checked=not request.offline,
        team=team,
    )
