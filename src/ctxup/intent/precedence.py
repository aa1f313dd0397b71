"""Fills the `Layers` of a provider's settings from flags, variables and saved choices, and saves new values."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.settings import (
    ADDRESSES,
    ALLOW_HTTP,
    DEFAULTS,
    INSTALL_FROM,
    MIN_VERSION,
    RULES_FILES,
    TRANSPORT,
    URL,
    Layers,
    Settings,
)
from ctxup.editors.registry import EDITORS
from ctxup.engine.reading import read_slot
from ctxup.engine.slots import BlockSlot
from ctxup.providers.base import Provider, settings_of
from ctxup.secrets.origins import check_url
from ctxup.state.choices import ChoiceChanges, Choices
from ctxup.state.context import Context


class Chosen(NamedTuple):
    """The settings that one run asks for."""

    settings: Settings
    to_save: Settings
    """Without the values that came from environment variables, except addresses, which are saved with the key."""


def chosen_settings(context: Context, provider: Provider, flags: Settings) -> Chosen:
    """The flags that apply to the provider, over its environment variables. Raises if one cannot be used."""
    own_flags, saved = flags.only(*settings_of(provider)), context.choices.settings(provider.server)
    from_environment = provider.vendor_program.settings_from_environment(context.host)
    chosen = own_flags.over(from_environment)
    for address in ADDRESSES:
        if url := chosen[address]:
            chosen = chosen.changed(address, check_url(url, allow_http=bool(chosen[ALLOW_HTTP] or saved[ALLOW_HTTP])))
    chosen = provider.normalize(chosen, saved)
    check_transport(context, provider, chosen)
    only_in_environment = [each for each in settings_of(provider) if from_environment[each] and not own_flags[each]]
    return Chosen(chosen, chosen.only(*ADDRESSES).over(chosen.without(*only_in_environment)))


def check_transport(context: Context, provider: Provider, settings: Settings) -> None:
    if settings[TRANSPORT] == "local" and (refusal := provider.vendor_program.local_transport_refusal(context.host)):
        raise refusal


def layers_at(choices: Choices, provider: Provider, project: Path | None, chosen: Settings) -> Layers:
    """The layers in a project, or at user level. Raises if the project's link file is damaged."""
    for_scope, for_user = choices.scope(provider.server, project).settings, choices.settings(provider.server)
    if project is None:
        return Layers(chosen=chosen, saved=for_scope.over(for_user), defaults=DEFAULTS)
    if not provider.needs_account:
        for_user = for_user.without(URL)  # Teammates cannot reach the user's own memory server.
    saved = for_scope.over(for_user).without(MIN_VERSION, INSTALL_FROM, *provider.link_settings)
    return Layers(link=provider.link_at(project, chosen, for_scope), chosen=chosen, saved=saved, defaults=DEFAULTS)


def layers_under_manifest(in_manifest: Settings) -> Layers:
    """No flag, variable or choice of the user's counts in a project that follows a manifest."""
    return Layers(saved=in_manifest, defaults=DEFAULTS)


def settings_at(choices: Choices, provider: Provider, project: Path | None, chosen: Settings) -> Settings:
    return layers_at(choices, provider, project, chosen).merged()


def first_setup_settings(choices: Choices, provider: Provider, scopes: list[Path | None]) -> Settings:
    """Each `Setting.first_setup` that the user has no saved value for, if nothing is set up in these scopes yet."""
    if any(choices.has_scope(provider.server, scope) for scope in scopes if scope is None or None not in scopes):
        return Settings()
    saved = choices.settings(provider.server)
    first = Settings(**{each.name: each.first_setup for each in settings_of(provider) if saved[each] is None})
    # A machine's setting would also reach the setups that it already has.
    return first.without(*provider.machine_settings) if choices.scopes(provider.server) else first


def for_user_level(provider: Provider, chosen: Settings, scopes: list[Path | None]) -> Settings:
    """Leaves out what describes a project. A --rules-file belongs to the project, if the run has one."""
    general = chosen.without(*(each for each in settings_of(provider) if each.saved_for == "project"))
    return general if any(scopes) else chosen.only(RULES_FILES).over(general)


def with_earlier_lists(provider: Provider, chosen: Settings, earlier: Settings) -> Settings:
    """Adds the values of each flag that can be repeated to those that were given in earlier runs."""
    for setting in settings_of(provider):
        if setting.kind.add_to and chosen[setting]:
            chosen = chosen.changed(setting, setting.kind.add_to(earlier[setting] or [], chosen[setting]))
    return chosen


def earlier_lists(choices: Choices, provider: Provider, scopes: list[Path | None]) -> Settings:
    """The lists that are saved for the run's one scope, else those in the rules that a teammate committed."""
    if not scopes or sum(map(bool, scopes)) > 1:
        return Settings()
    project = scopes[-1]
    in_rules = settings_in_rules(provider, project) if project else Settings()
    return choices.scope(provider.server, project).settings.over(in_rules)


def settings_in_rules(provider: Provider, project: Path) -> Settings:
    """What the project's rules record, which a teammate may have committed."""
    paths = {file.path: None for editor in EDITORS.values() for file in editor.project_rules(project, provider.server)}
    for path in filter(Path.is_file, paths) if provider.link_settings else ():
        with contextlib.suppress(CtxupError):
            if found := provider.from_rules(read_slot(path, BlockSlot(provider.markers)) or ""):
                return found
    return Settings()


def known_link(choices: Choices, provider: Provider, project: Path) -> Settings:
    """The project's link on this machine, else the one in its rules. Raises if the link file is damaged."""
    link = provider.link_at(project, Settings(), choices.scope(provider.server, project).settings)
    return link or settings_in_rules(provider, project).only(*provider.link_settings)


def save_settings(changes: ChoiceChanges, provider: Provider, scopes: list[Path | None], chosen: Settings) -> None:
    """A run at user level saves what every project inherits. A run in projects alone saves only theirs."""
    reach = ("account", "everywhere") if None in scopes else ("account",) if provider.needs_account else ()
    inherited = [setting for setting in settings_of(provider) if setting.saved_for in reach]
    changes.save_settings(provider.server, chosen.only(*inherited))

    unlinked = chosen.without(*provider.link_settings)
    projects = [scope for scope in scopes if scope]
    for project in projects:
        # The project's own value would otherwise go on hiding the one that was just chosen for everywhere.
        overridden = unlinked.only(*inherited).values
        changes.save_scope_settings(provider.server, project, unlinked.without(*inherited), forget=overridden)
    if not projects:
        changes.save_scope_settings(provider.server, None, chosen.only(RULES_FILES))


def save_link(changes: ChoiceChanges, provider: Provider, project: Path, settings: Settings) -> None:
    link = settings.only(*provider.link_settings)
    if any(link.values.values()):
        names = [setting.name for setting in provider.link_settings]
        changes.save_scope_settings(provider.server, project, link, forget=names)
