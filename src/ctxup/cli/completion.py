"""Offers editors, providers, servers and topics to the shell. It is loaded only while a shell completes a word."""

import contextlib
from collections.abc import Callable, Iterable
from inspect import Parameter
from typing import get_args

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.provider_list import LISTED_PROVIDERS
from ctxup.editors.registry import EDITORS


def add_completions(command: str, parameters: Iterable[Parameter], host: Host) -> None:
    for parameter in parameters:
        if source := _source_for(command, parameter.name):
            for declaration in get_args(parameter.annotation)[1:]:
                declaration.autocompletion = _completer(source, host)


def _source_for(command: str, parameter: str) -> Callable[[Host], Iterable[str]] | None:
    if parameter == "editors":
        return lambda host: [*EDITORS, "detected"]
    if parameter in ("editor", "from_editor"):
        return lambda host: EDITORS
    if parameter == "provider":
        return lambda host: [each.id for each in LISTED_PROVIDERS]
    if parameter in ("name", "names", "topic") and command.rpartition(" ")[2] != "add":
        return _topics if command.startswith("memory ") else _servers
    return None


def _completer(source: Callable[[Host], Iterable[str]], host: Host) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        earlier, comma, _ = incomplete.rpartition(",")
        with contextlib.suppress(CtxupError, OSError):  # A shell has no place for an error message.
            # A name comes from somebody's file, and the shell would run or expand one with special characters.
            names = (name for name in source(host) if all(each.isalnum() or each in "._-" for each in name))
            return [f"{earlier}{comma}{name}" for name in dict.fromkeys(names) if name not in earlier.split(",")]
        return []

    return complete


def _servers(host: Host) -> list[str]:
    from ctxup.intent.projects import scopes_of
    from ctxup.intent.request import Request
    from ctxup.servers.inventory import take_inventory
    from ctxup.state.context import Context

    context = Context.load(host)
    entries = take_inventory(context, scopes_of(context, Request("complete"))).entries
    return sorted({*(entry.name for entry in entries), *context.choices.servers})


def _topics(host: Host) -> list[str]:
    from ctxup.memory.library import open_memory

    stores = open_memory(host, [host.cwd], existing_only=True).stores
    return sorted({name for store in stores for name in store.topic_names()})
