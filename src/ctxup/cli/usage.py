"""Turns the parser's complaints into ctxup's own errors."""

import re
from itertools import pairwise

from ctxup.base.errors import UsageError
from ctxup.providers.registry import PROVIDERS

# What people most often give as an argument, by the option that a command has for it.
_INSTEAD_OF_AN_ARGUMENT = {
    "--api-key-stdin": "A key goes in through --api-key-stdin.",
    "--file": "The text goes in through a pipe or --file.",
    "--editors": "Editors are named with commas and no spaces, as in --editors claude,cursor.",
}


def parser_error(error: Exception) -> UsageError | None:
    """The usage error that `error` stands for, or None if the parser did not raise it."""
    # Typer keeps its parser's exception classes private, so they are known by their methods.
    describe = getattr(error, "format_message", None)
    if describe is None:
        return None
    unknown_command = re.match(r"No such command '([\w-]+)'", describe())
    flag = unknown_command[1] if unknown_command else getattr(error, "option_name", "")
    for provider in PROVIDERS.values():  # Scripts written for a vendor's own program may use its flags and commands.
        if flag in provider.vendor_program.unsupported:
            return UsageError(f"{flag} is not supported by ctxup.", provider.vendor_program.unsupported[flag])
    context = getattr(error, "ctx", None)
    command = getattr(context, "command_path", "ctxup")
    if "unexpected extra argument" in describe():  # The parser would quote it, and it may be a key.
        options = {name for each in context.command.params for name in each.opts} if context else set()
        hints = [hint for option, hint in _INSTEAD_OF_AN_ARGUMENT.items() if option in options]
        fix = " ".join([*hints, f"See `{command} --help`."])
        return UsageError("There is an argument that the command does not take.", fix)
    return (
        UsageError(describe(), f"See `{command} --help`.") if describe() else UsageError("Name one of those commands.")
    )


def asks_for_json(arguments: list[str]) -> bool:
    return bool({"--json", "--format=json"} & set(arguments)) or ("--format", "json") in pairwise(arguments)
