"""Makes a command's flags from the table of settings."""

from collections.abc import Iterator
from inspect import Parameter
from typing import Annotated, Any, Literal

from typer import Option

from ctxup.base.settings import GENERAL_SETTINGS, Setting, Settings
from ctxup.providers.registry import PROVIDERS


def setting_parameters(command: str) -> Iterator[Parameter]:
    for setting in _settings_of(command):
        owners = (
            [] if setting in GENERAL_SETTINGS else [each for each in PROVIDERS.values() if setting in each.settings]
        )
        panel = owners[0].title if len(owners) == 1 else None
        option = Option(setting.flag, metavar=setting.metavar, help=setting.help, rich_help_panel=panel)
        yield _parameter(setting.name, _type_of(setting), option)
        if setting.kind.flag_style == "flag pair":
            # As the other half of a pair, the negative flag would cost the help a column.
            yield _parameter(f"no_{setting.name}", bool, Option(f"--no-{setting.flag[2:]}", hidden=True))


def take_settings(command: str, values: dict[str, Any]) -> Settings:
    """Removes the settings' flags from the parsed values, and returns those that were given."""
    settings = Settings()
    for setting in _settings_of(command):
        if (typed := values.pop(setting.name)) not in (None, False, []):
            settings = settings.changed(setting, setting.kind.from_flag(typed))
        if setting.kind.flag_style == "flag pair" and values.pop(f"no_{setting.name}"):
            settings = settings.changed(setting, False)
    return settings


def _settings_of(command: str) -> list[Setting[Any]]:
    # `add` is the one command with settings that is about no provider.
    of_providers = () if command == "add" else (setting for each in PROVIDERS.values() for setting in each.settings)
    return [setting for setting in dict.fromkeys((*GENERAL_SETTINGS, *of_providers)) if command in setting.commands]


def _type_of(setting: Setting[Any]) -> Any:
    if setting.kind.choices:
        return Literal[setting.kind.choices] | None
    return {"text": str | None, "repeated": list[str] | None}.get(setting.kind.flag_style, bool)


def _parameter(name: str, value_type: Any, option: Any) -> Parameter:
    default = False if value_type is bool else None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[value_type, option])
