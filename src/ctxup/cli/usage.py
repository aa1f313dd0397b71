"""Turns the parser's complaints into ctxup's own errors."""

import re
from itertools import pairwise

from ctxup.base.errors import UsageError
from ctxup.editors.registry import EDITORS
from ctxup.providers.registry import PROVIDERS

# What people most often give as an argument, by the option that a command has for it.
_INSTEAD_OF_AN_ARGUMENT = {
    "--api-key-stdin": "A key goes in through --api-key-stdin.",
    "--file": "The text goes in through a pipe or --file.",
    "--editors": "Editors are named with commas and no spaces, as in --editors claude,cursor.",
}
_SENTENCES = ("text", "prompt", "query")
_TAKE_SECRETS = ("--api-key-stdin", "--secret")


def parser_error(error: Exception, arguments: list[str]) -> UsageError | None:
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
    if extra := re.search(r"unexpected extra argument\S* \((.*)\)", describe(), re.DOTALL):
        options = {name for each in context.command.params for name in each.opts} if context else set()
        hints = [hint for option, hint in _INSTEAD_OF_AN_ARGUMENT.items() if option in options]
        if context and any(each.name in _SENTENCES for each in context.command.params):
            hints.insert(0, "Put text of several words in quotes.")
        fix = " ".join([*hints, f"See `{command} --help`."])
        return UsageError(f"`{command}` does not take {_name_argument(extra[1], arguments, options)}.", fix)
    cause = " ".join(describe().split()).replace("is not a valid int range", "is not a whole number")
    return UsageError(cause, f"See `{command} --help`.") if cause else UsageError("Name one of those commands.")


def _name_argument(extra: str, arguments: list[str], options: set[str]) -> str:
    """Quotes the first extra argument, or gives its position if it may be a secret. `extra` has all of them."""
    matches = [(number, each) for number, each in enumerate(arguments, 1) if f"{extra} ".startswith(f"{each} ")]
    if not matches:
        return "that many arguments"
    number, argument = matches[-1]
    is_plain_word = re.fullmatch(r"[a-z][a-z.-]{0,19}", argument) and options.isdisjoint(_TAKE_SECRETS)
    if argument in EDITORS or is_plain_word:
        return f"the argument '{argument}'"
    return f"argument {number}, which is not shown in case it is a secret"


def asks_for_json(arguments: list[str]) -> bool:
    return bool({"--json", "--format=json"} & set(arguments)) or ("--format", "json") in pairwise(arguments)
