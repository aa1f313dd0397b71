"""Shows a setting as a row of the plan screen or the menu, and asks for its new value."""

from typing import Any

from ctxup.base.asking import Option
from ctxup.base.settings import Menu, Setting, Settings, as_typed
from ctxup.cli.wizard.questions import choose
from ctxup.intent import offers
from ctxup.providers.base import Provider


def menu_of(setting: Setting[Any]) -> Menu:
    return setting.menu or Menu(setting.flag, setting.help, {})


def setting_row(setting: Setting[Any], settings: Settings) -> Option[str]:
    value, menu = settings[setting], menu_of(setting)
    return Option(setting.name, menu.label, menu.meanings.get(value, ""), as_typed(value))


def ask_setting(provider: Provider, setting: Setting[Any], settings: Settings) -> Settings:
    """Returns the new value, or nothing if the user kept the present one."""
    now, menu = settings[setting], menu_of(setting)
    values = [value for value in menu.meanings if value == now or offers.is_offered(provider, setting, value)]
    options = [Option(value, as_typed(value), menu.meanings[value]) for value in values]
    value = choose(menu.question, options, now, back=now)
    return Settings() if value == now else Settings().changed(setting, value)
