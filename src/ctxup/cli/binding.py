"""Lets a command take its flags in groups.

A command is `def name(session: Session, group: SomeFlags, own: Annotated[str, Option()] = "") -> int`.
Each dataclass parameter stands for the flags that are its fields. A parameter called `settings` stands for
the flags that the table of settings gives to the command. The return value is the exit code.
"""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args

from typer import Option

from ctxup.base.host import Host
from ctxup.cli.registry import WITH_ACCOUNT
from ctxup.cli.session import CommonFlags, Session

Command = Callable[..., int]


def bind(
    name: str, command: Command, open_session: Callable[[CommonFlags], Session], completing_for: Host | None
) -> Command:
    """Returns the command with a flat signature, which Typer can read."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    parameters = inspect.signature(command).parameters
    for parameter in list(parameters.values())[1:]:
        if parameter.name == "settings":
            from ctxup.cli.setting_flags import setting_parameters, take_settings

            flat += setting_parameters(name)
        elif dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flat += _parameters(parameter.annotation)
        else:
            flat.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
    flat += [
        _hidden(each) if each.name == "account_mode" and name not in WITH_ACCOUNT else each
        for each in _parameters(CommonFlags)
    ]
    if completing_for:
        from ctxup.cli.completion import add_completions

        add_completions(name, flat, completing_for)

    def bound(**values: Any) -> int:
        def take(group: Any) -> Any:
            return group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})

        session = open_session(take(CommonFlags))
        grouped = {parameter: take(group) for parameter, group in groups.items()}
        if "settings" in parameters:
            grouped["settings"] = take_settings(name, values)
        return command(session, **grouped, **values)

    bound.__doc__ = command.__doc__
    bound.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    vars(bound)["__signature__"] = inspect.Signature(flat)
    return bound


def _hidden(parameter: inspect.Parameter) -> inspect.Parameter:
    value_type, _ = get_args(parameter.annotation)
    return parameter.replace(annotation=Annotated[value_type, Option(hidden=True)])


def _parameters(group: Any) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in dataclasses.fields(group)
    ]
