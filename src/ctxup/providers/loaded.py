"""Constants that load every provider's code. `add`, `copy` and the like avoid this module, to start quickly."""

from typing import Any

from ctxup.base.provider_list import BUILT_IN_PROVIDER, DEFAULT_PROVIDER
from ctxup.base.settings import GENERAL_SETTINGS, Setting
from ctxup.providers.base import Provider
from ctxup.providers.registry import PROVIDERS

DEFAULT = PROVIDERS[DEFAULT_PROVIDER.id]
BUILT_IN = PROVIDERS[BUILT_IN_PROVIDER.id]

ALL_SETTINGS: tuple[Setting[Any], ...] = tuple(
    dict.fromkeys((*GENERAL_SETTINGS, *(setting for each in PROVIDERS.values() for setting in each.settings)))
)


def owners_of(setting: Setting[Any]) -> list[Provider]:
    """The providers that declare the setting. A general setting has none."""
    return [provider for provider in PROVIDERS.values() if setting in provider.settings]
