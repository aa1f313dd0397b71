"""Loads the providers that `ctxup.base.provider_list` names, and gathers the table of all settings."""

from typing import Any

from ctxup.base.errors import UsageError, suggest
from ctxup.base.provider_list import BUILT_IN_PROVIDER, DEFAULT_PROVIDER, LISTED_PROVIDERS
from ctxup.base.settings import GENERAL_SETTINGS, Setting
from ctxup.providers.base import Provider

PROVIDERS: dict[str, Provider] = {listed.id: listed.load("provider").PROVIDER for listed in LISTED_PROVIDERS}
BY_SERVER = {provider.server: provider for provider in PROVIDERS.values()}
DEFAULT = PROVIDERS[DEFAULT_PROVIDER.id]
BUILT_IN = PROVIDERS[BUILT_IN_PROVIDER.id]

ALL_SETTINGS: tuple[Setting[Any], ...] = tuple(
    dict.fromkeys((*GENERAL_SETTINGS, *(setting for each in PROVIDERS.values() for setting in each.settings)))
)


def settings_of(provider: Provider) -> tuple[Setting[Any], ...]:
    return (*GENERAL_SETTINGS, *provider.settings)


def owners_of(setting: Setting[Any]) -> list[Provider]:
    """The providers that declare the setting. A general setting has none."""
    return [provider for provider in PROVIDERS.values() if setting in provider.settings]


def title_of(server: str) -> str:
    """What people are shown for an entry's name."""
    return BY_SERVER[server].title if server in BY_SERVER else server


def provider_named(typed: str) -> Provider:
    """Finds a provider by its id, or by the name of its entry."""
    name = typed.strip().lower()
    found = PROVIDERS.get(name) or BY_SERVER.get(name)
    if found is None:
        raise UsageError(f"There is no provider called '{name}'.", suggest(name, list(PROVIDERS)))
    return found
