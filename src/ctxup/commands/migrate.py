"""`migrate-remote`: turns entries that start a vendor's own stdio server into remote ones."""

from ctxup.base.errors import CtxupError
from ctxup.base.settings import API_URL
from ctxup.commands.execute import Report, execute, execute_with_keys
from ctxup.commands.sign_in import SignIn, find_key, with_new_key
from ctxup.intent.request import Request
from ctxup.intent.servers.migrate import OldEntry, check_migration, resolve_migration
from ctxup.parts.proposal import Messages, Proposal
from ctxup.providers.capabilities import Migration
from ctxup.secrets.origins import same_origin
from ctxup.secrets.recognition import fingerprint
from ctxup.state.context import Context


def migrate_remote(context: Context, request: Request) -> Report:
    checked = check_migration(context, request)
    provider, migration, chosen, old = checked.provider, checked.migration, checked.chosen, checked.old
    if not old:
        note = f"No stdio entry named {provider.server} was found. `ctxup setup` creates remote ones."
        return execute(context, lambda _: Proposal(request.command, Messages(notes=[note])), dry_run=True)

    notes = [migration.note]
    signed_in = find_key(context, provider, chosen.settings, None)
    _refuse_other_api(old, migration, signed_in)
    if signed_in.key and not request.offline:
        signed_in = _unless_rejected(context, old, signed_in, notes)
    if signed_in.key is None:
        signed_in = _key_from_entries(context, request, old, signed_in, notes)
    if signed_in.account:
        notes.insert(0, f"Signed in to {provider.title} as {signed_in.account}.")

    def build(context: Context) -> Proposal:
        resolution = resolve_migration(context, checked, signed_in.key, signed_in.addresses, Messages(notes=notes))
        return resolution.claim_all(context)

    return execute_with_keys(context, build, dry_run=request.dry_run, side_effects=signed_in.side_effects(context))


def _refuse_other_api(old: list[OldEntry], migration: Migration, signed_in: SignIn) -> None:
    known = str(signed_in.addresses[API_URL])
    for entry in old:
        if (api_url := entry.variable(migration.api_url_variable)) and not same_origin(api_url, known):
            raise CtxupError(
                f"{entry.config.path} points at another {signed_in.provider.title} API than {known}.",
                "Name that server with --api-url, and its gateway with --url.",
                code="no_gateway",
            )


def _unless_rejected(context: Context, old: list[OldEntry], at_hand: SignIn, notes: list[str]) -> SignIn:
    """Drops the key at hand if it is dead, so that it does not replace an entry's working one."""
    in_entries = {fingerprint(text) for each in old if (text := each.variable(at_hand.provider.key_style.variable))}
    entries_have_other_keys = bool(in_entries - {at_hand.key and at_hand.key.fingerprint})
    try:
        if at_hand.unsaved or entries_have_other_keys:
            at_hand.check(context)
    except CtxupError as error:
        if error.code != "unauthorized" or not entries_have_other_keys:
            raise
        notes.append(f"The key in {at_hand.source or 'the store'} does not work.")
        return SignIn(at_hand.provider, at_hand.addresses)
    return at_hand


def _key_from_entries(
    context: Context, request: Request, old: list[OldEntry], without_key: SignIn, notes: list[str]
) -> SignIn:
    """Takes the first key in the old entries that works. The user's own files come before any project's."""
    provider = without_key.provider
    for entry in sorted(old, key=lambda each: each.project is not None):
        if not (text := entry.variable(provider.key_style.variable)):
            continue
        path = context.host.pretty(entry.config.path)
        try:
            signed_in = with_new_key(provider, without_key.addresses, text)
            if not request.offline:
                signed_in.check(context)
        except CtxupError as error:
            if error.code not in ("unauthorized", "bad_key"):
                raise
            notes.append(f"The key in {path} does not work.")
            continue
        notes.append(f"The key in {path} {'would move' if request.dry_run else 'moved'} into ctxup's store.")
        return signed_in
    return without_key
