"""Turns a checked request into installations. Nothing after this selects editors or reads saved settings."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.settings import AUTH, RULES_FILES, Settings
from ctxup.engine.goal import Owner
from ctxup.engine.reading import read_slot
from ctxup.intent import precedence
from ctxup.intent.check import CheckedRequest
from ctxup.intent.manifest import names_provider, read_manifest, was_applied
from ctxup.intent.part_selection import Selection, select_for_refresh, select_for_setup, unrecorded_editors
from ctxup.intent.projects import MANIFEST_NAME
from ctxup.intent.resolution import Resolution, SettingsToSave, project_owner
from ctxup.intent.resolve_manifest import resolve_manifest, save_in_manifest
from ctxup.parts.base import Installation
from ctxup.parts.policy import PERSONAL, TEAM
from ctxup.parts.proposal import Proposal
from ctxup.parts.rules import RulesPart
from ctxup.providers.base import Provider, settings_of
from ctxup.secrets.api_key import PLACEHOLDER_KEY, Key
from ctxup.state.choices import SavedScope, in_registry_order
from ctxup.state.context import Context


class Account(NamedTuple):
    """What signing in to a provider has found out."""

    key: Key | None = None
    settings: Settings = Settings()
    """What the service said about the account. It is saved like a choice."""
    links: Mapping[Path, Settings] = {}


def resolve(context: Context, checked: CheckedRequest, accounts: Mapping[Provider, Account] = {}) -> Resolution:
    """Decides what is to be installed where. It reads files, but changes nothing and calls nothing."""
    resolution = Resolution(Proposal(checked.request.command, checked.messages))
    for project, manifest in checked.manifests.items():
        is_check = checked.purpose == "check"
        resolve_manifest(context, resolution, project, manifest, replace=checked.request.replace, is_check=is_check)
    for provider, chosen in checked.chosen.items():
        account = accounts.get(provider, Account())
        settings = _with_earlier_lists(context, checked, provider, account.settings.over(chosen.settings))
        if checked.purpose == "set up":
            _resolve_setup(context, resolution, checked, provider, account, settings)
        else:
            not_saved = [each for each in settings_of(provider) if chosen.to_save[each] != chosen.settings[each]]
            _resolve_refresh(context, resolution, checked, provider, account, settings, settings.without(*not_saved))
        if account.key and checked.purpose != "restore":
            resolution.rekeyings.append(rekeying(context, provider, account.key))
    return resolution


def rekeying(context: Context, provider: Provider, key: Key | None) -> Installation:
    """The installation that gives the key to the user-level entries that hold an older one."""
    layers = precedence.layers_at(context.choices, provider, None, Settings())
    return Installation(provider, None, layers, "rekey", key=key)


def _with_earlier_lists(context: Context, checked: CheckedRequest, provider: Provider, chosen: Settings) -> Settings:
    if not any(setting.kind.add_to and chosen[setting] for setting in settings_of(provider)):
        return chosen
    earlier = precedence.earlier_lists(context.choices, provider, checked.scopes)
    if checked.request.save_manifest and (project := checked.scopes[-1]):
        with contextlib.suppress(CtxupError):  # Saving the manifest reports a damaged one.
            manifest = read_manifest(project)
            earlier = manifest.providers.get(provider.id, earlier) if manifest else earlier
    return precedence.with_earlier_lists(provider, chosen, earlier)


def _resolve_setup(
    context: Context,
    resolution: Resolution,
    checked: CheckedRequest,
    provider: Provider,
    account: Account,
    chosen: Settings,
) -> None:
    request, proposal, server = checked.request, resolution.proposal, provider.server
    asked_for = chosen.without(*provider.machine_settings)
    chosen = chosen.over(precedence.first_setup_settings(context.choices, provider, checked.scopes))
    proposal.choices.save_settings(server, chosen.only(*provider.machine_settings))
    chosen = chosen.without(*provider.machine_settings)
    precedence.save_settings(proposal.choices, provider, checked.scopes, chosen)
    for scope in checked.scopes:
        if scope:
            own = account.links.get(scope, Settings()).over(chosen.without(*provider.link_settings))
        else:
            own = precedence.for_user_level(provider, chosen, checked.scopes)
        layers = precedence.layers_at(context.choices, provider, scope, own)
        settings = layers.merged()
        selection = select_for_setup(context, request, server, scope)
        getting_rules = (editor for editor, parts in selection.items() if RulesPart.name in parts)
        needs_placeholder = request.dry_run and provider.needs_account and settings[AUTH] != "oauth"
        installation = Installation(
            provider,
            scope,
            layers,
            "create" if scope is None or request.scope == "project" else "restore",
            asked_for,
            selection,
            _editors_with_rules(context.choices.scope(server, scope), *getting_rules),
            key=account.key or (PLACEHOLDER_KEY if needs_placeholder else None),
            project_files="all" if request.scope == "project" else "link",
            selects_editors=True,
            replace=request.replace,
        )
        if scope and request.save_manifest:
            save_in_manifest(context, resolution, installation, scope)
            continue
        resolution.installations.append(installation)
        proposal.choices.save_scope(server, scope)
        if scope:
            precedence.save_link(proposal.choices, provider, scope, settings)


def _resolve_refresh(
    context: Context,
    resolution: Resolution,
    checked: CheckedRequest,
    provider: Provider,
    account: Account,
    chosen: Settings,
    to_save: Settings,
) -> None:
    request, proposal = checked.request, resolution.proposal
    proposal.choices.save_settings(provider.server, to_save.only(*provider.machine_settings))
    to_save = to_save.without(*provider.machine_settings)
    unrecorded = unrecorded_editors(context, request, provider.server, checked.scopes)
    installations = []
    for scope in checked.scopes:
        selection = select_for_refresh(context, request, provider, scope, checked.parts, unrecorded)
        try:
            if selection and (found := _refreshed(context, proposal, checked, provider, scope, selection, chosen)):
                installations.append(replace(found, key=account.key))
        except CtxupError as error:
            proposal.fail(error, project_owner(provider.server, scope))

    asked_for = request.settings.only(*settings_of(provider)).without(*provider.machine_settings)
    if checked.purpose == "refresh" and asked_for:
        installations = _without_manifests(proposal, checked, provider, installations)
    if request.only_existing:
        installations = _only_existing(context, installations)
    for each in installations:
        if each.project and each.project_files == "link":
            precedence.save_link(proposal.choices, provider, each.project, each.settings)
            proposal.note(*provider.linking.unchecked_notes(each.project, each.settings))
    resolution.installations += installations

    if installations and to_save:
        scopes = [each.project for each in installations if not each.policy.is_shared]
        if any(checked.scopes) and not any(scopes):  # The file was meant for a project that the run left out.
            to_save = to_save.without(RULES_FILES)
        resolution.settings_to_save.append(SettingsToSave(provider, scopes, to_save))


def _refreshed(
    context: Context,
    proposal: Proposal,
    checked: CheckedRequest,
    provider: Provider,
    scope: Path | None,
    selection: Selection,
    chosen: Settings,
) -> Installation | None:
    request, saved = checked.request, context.choices.scope(provider.server, scope)
    follows_manifest = scope is not None and names_provider(scope, provider.id)
    was_synced = scope is not None and saved.is_shared and (scope / MANIFEST_NAME).exists()
    # A refresh goes by the last `sync`, so it would undo what a teammate has changed since.
    if scope and (follows_manifest or was_synced) and not was_applied(scope, provider.id, saved):
        cause = f"its {MANIFEST_NAME} is from another version of ctxup or has changed since the last sync"
        proposal.note(f"{scope} was left as it is, because {cause}. Run `ctxup sync` there.")
        return None

    own = chosen if scope else precedence.for_user_level(provider, chosen, checked.scopes)
    layers = precedence.layers_at(context.choices, provider, scope, own)
    getting_rules = (editor for editor, parts in selection.items() if RulesPart.name in parts)
    editors_with_rules = _editors_with_rules(saved, *getting_rules)
    if follows_manifest:
        layers = precedence.layers_under_manifest(saved.settings)
        editors_with_rules = saved.manifest_editors or editors_with_rules
    return Installation(
        provider,
        scope,
        layers,
        "restore" if checked.purpose == "restore" else "refresh",
        chosen,
        selection,
        editors_with_rules,
        project_files="link" if chosen.only(*provider.link_settings) and not follows_manifest else "none",
        moved_editors=() if scope else tuple(request.config_paths),
        replace=request.replace,
        policy=TEAM if follows_manifest else PERSONAL,
    )


def _editors_with_rules(saved: SavedScope, *in_this_run: str) -> tuple[str, ...]:
    return in_registry_order((*in_this_run, *(each for each in saved.editors if saved.part(each, RulesPart.name))))


def _without_manifests(
    proposal: Proposal, checked: CheckedRequest, provider: Provider, installations: list[Installation]
) -> list[Installation]:
    """Leaves out the projects that follow a manifest, which no flag may change. Fails if nothing else is left."""
    others = [each for each in installations if not each.policy.is_shared]
    for project in checked.scopes:
        if project and names_provider(project, provider.id):
            cause = f"{project / MANIFEST_NAME} decides that setting."
            error = CtxupError(cause, "Change it there and run `ctxup sync`.", code="has_manifest")
            if others:
                proposal.note(str(error))
            else:
                proposal.fail(error)
    return others


def _only_existing(context: Context, installations: list[Installation]) -> list[Installation]:
    """For --only-existing: leaves out the missing parts, which may be on another branch or gone with the editor."""
    wanted = {
        each.owner(editor, part) for each in installations for editor in each.parts for part in each.parts[editor]
    }
    present: set[Owner] = set()
    for path, owned in context.owned_slots():
        with contextlib.suppress(CtxupError):  # The plan reports a file that cannot be read.
            if owned.owners.isdisjoint(wanted) or read_slot(path, owned.slot) is None:
                continue
        present |= owned.owners

    def existing_parts(installation: Installation) -> Selection:
        return {
            editor: tuple(part for part in parts if installation.owner(editor, part) in present)
            for editor, parts in installation.parts.items()
        }

    return [replace(each, parts=existing_parts(each)) for each in installations]
