"""`update-configs`, `update-rules`, `update-hooks` and `configure`: write again what is already set up."""

from collections.abc import Sequence
from pathlib import Path

from ctxup.base.settings import AUTH, URL, Settings, as_typed
from ctxup.commands.execute import Report, execute_with_keys
from ctxup.commands.sign_in import SignIn, find_key, no_key_error
from ctxup.editors.registry import EDITORS
from ctxup.intent.check import check_refresh
from ctxup.intent.drift import propose_restore
from ctxup.intent.request import Request
from ctxup.intent.resolve import Account, resolve
from ctxup.parts.added_servers import move_added_servers
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.hooks import HooksPart
from ctxup.parts.proposal import Proposal
from ctxup.parts.rules import RulesPart
from ctxup.providers.base import Provider
from ctxup.servers.inventory import take_inventory
from ctxup.servers.wrappers import remote_of
from ctxup.state.choices import ChoiceChanges
from ctxup.state.context import Context

NOTHING_TO_DO = "Nothing of that kind is set up here, so there was nothing to do. Run `ctxup setup`."
NO_HOOKS = f"{NOTHING_TO_DO} If you turned the hooks off, `--hooks advise` brings them back."


def refresh(context: Context, request: Request, parts: tuple[str, ...]) -> Report:
    checked = check_refresh(context, request, parts)
    accounts, side_effects = {}, []
    for provider, chosen in checked.chosen.items() if ENTRY_PART in parts else ():
        signed_in = _sign_in(context, request, provider, chosen.settings)
        checked.messages.notes += signed_in.advice(context)
        side_effects += signed_in.side_effects(context)
        saved = context.choices.settings(provider.server)
        side_effects += provider.local_data.prepare_machine(
            context.host, chosen.settings, saved, context.track, offline=request.offline
        )
        accounts[provider] = Account(signed_in.key or context.store.key(provider.server))

    def build(context: Context) -> Proposal:
        if request.config_paths:
            context = context.after(_save_config_paths(ChoiceChanges(), request))
        proposal = resolve(context, checked, accounts).claim_all(context)
        if ENTRY_PART in parts and not (request.provider or request.settings):
            move_added_servers(context, proposal, checked.scopes, request.editors)
        _save_config_paths(proposal.choices, request)
        if request.config_paths and (added := context.added_servers):
            proposal.note(f"Added servers do not move by themselves: remove and add {', '.join(added)} again.")
        return proposal

    # Every release's `self-update` ends with this run, and none of them rewrites the entries.
    ends_an_upgrade = request.only_existing and RulesPart.name in parts
    left_to_do = _steps_for_outdated_entries(context, request, checked.scopes) if ends_an_upgrade else []
    report = execute_with_keys(context, build, dry_run=request.dry_run, side_effects=side_effects)
    report.steps[:0] = left_to_do
    for provider, chosen in checked.chosen.items() if report.ok else ():
        for setting in (each for each in provider.machine_settings if chosen.settings[each] is not None):
            report.saves_settings = True
            verb = "would be" if request.dry_run else "is"
            value = chosen.settings[setting]
            shown = as_typed(value) if isinstance(value, bool) else repr(value)
            report.notes.append(f"{setting.flag} {verb} saved as {shown} for this machine.")
        if not request.dry_run:
            report.notes += provider.local_data.after_saving(context.host, chosen.settings, context.track)
    if not (report.plan.changes or report.problems or report.notes or report.plan.touches_anything):
        only_hooks = parts == (HooksPart.name,)
        report.notes.append(NO_HOOKS if only_hooks else NOTHING_TO_DO)
    return report


def _steps_for_outdated_entries(context: Context, request: Request, scopes: Sequence[Path | None]) -> list[str]:
    proposal = propose_restore(context, request, scopes, reveal_keys=False)
    move_added_servers(context, proposal, scopes, request.editors)
    plan = proposal.preview(context)
    outdated = {owner for change in plan.changes for owner, _, found in change.outcomes if found == "outdated"}
    owners = [owner for owner in outdated | plan.moving if owner.part == ENTRY_PART]
    if not owners:
        return []
    editors = ", ".join(sorted({EDITORS[owner.editor].name for owner in owners}))
    flags = " --scope all --all-projects" if any(owner.project for owner in owners) else ""
    return [f"Run `ctxup update-configs{flags}` to bring the entries in {editors} up to date."]


def _save_config_paths(changes: ChoiceChanges, request: Request) -> ChoiceChanges:
    for editor, path in request.config_paths.items():
        changes.save_config_path(editor, path)
    return changes


def _sign_in(context: Context, request: Request, provider: Provider, chosen: Settings) -> SignIn:
    server = provider.server
    has_stored_key = context.store.describe(server) is not None
    if chosen[URL] or has_stored_key or context.choices.knows(server):
        signed_in = find_key(context, provider, chosen, request.key)
    else:
        # Only the user's own entries can say which server a key is for.
        entries = take_inventory(context, [None], name=server).entries
        urls = (remote.url for entry in entries if (remote := remote_of(entry.server)))
        signed_in = find_key(context, provider, chosen.changed(URL, next(urls, None)), request.key)

    auth = chosen.over(context.choices.settings(server))[AUTH]
    relies_on_stored_key = provider.needs_account and has_stored_key and auth not in ("oauth", "env")
    if signed_in.key is None and chosen.has(URL) and relies_on_stored_key:
        raise no_key_error(context, provider)
    if signed_in.unsaved and not request.offline:
        signed_in.check(context)
    return signed_in
