"""Which providers and editors a run is about, where the flags leave that open."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError
from ctxup.base.provider_list import DEFAULT_PROVIDER
from ctxup.editors.registry import EDITORS, detected
from ctxup.intent.request import Request
from ctxup.providers.registry import BY_SERVER, PROVIDERS
from ctxup.servers.inventory import names_with_entry
from ctxup.state.choices import in_registry_order
from ctxup.state.context import Context

if TYPE_CHECKING:
    from ctxup.providers.base import Provider


def requested_providers(request: Request) -> "list[Provider]":
    """The provider that `--provider` names, else all of them."""
    return [PROVIDERS[request.provider]] if request.provider else list(PROVIDERS.values())


def provider_to_set_up(context: Context, request: Request, scopes: Sequence[Path | None]) -> "Provider":
    """The provider that was named, else the one in use here, else one in use anywhere, else the default."""
    if request.provider:
        return PROVIDERS[request.provider]
    choices = context.choices
    here = (each for scope in reversed(scopes) for each in PROVIDERS.values() if choices.has_scope(each.server, scope))
    anywhere = (each for each in PROVIDERS.values() if each.server in choices.servers)
    return next(here, None) or next(anywhere, None) or PROVIDERS[DEFAULT_PROVIDER.id]


def installed_providers(context: Context, request: Request, scopes: Sequence[Path | None]) -> "list[Provider]":
    """The provider that was named, else all that are set up, whether by ctxup or by another installer."""
    if request.provider:
        return [PROVIDERS[request.provider]]
    choices = context.choices
    unknown = [provider.server for provider in PROVIDERS.values() if not choices.knows(provider.server)]
    servers = {*choices.servers, *names_with_entry(context, unknown, scopes)}
    found = [provider for provider in PROVIDERS.values() if provider.server in servers]
    is_first_use = not any(choices.knows(provider.server) for provider in PROVIDERS.values())
    return found or ([PROVIDERS[DEFAULT_PROVIDER.id]] if request.editors and is_first_use else [])


def editors_to_set_up(context: Context, request: Request, server: str, scope: Path | None) -> tuple[str, ...]:
    """The editors that were named, else the saved selection, else those that are installed."""
    if request.editors is not None:
        return request.editors
    choices, saved = context.choices, context.choices.scope(server, scope)
    if not saved.editors:
        editors = choices.usual_editors(server) or choices.usual_editors(*choices.servers)
    elif request.scope == "all":
        editors = in_registry_order((*saved.editors, *choices.scope(server, None).editors))
    else:
        editors = saved.editors
    if not editors and not request.only_configured:
        editors = detected(context.host)
    return tuple(editor for editor in editors if not saved.was_uninstalled(editor))


def editors_for_server(
    context: Context, request: Request, name: str, scopes: list[Path | None], *, own_first: bool = False
) -> tuple[str, ...]:
    """For `add` and `copy`: the editors that were named, else the providers' editors, else those that are installed.

    With `own_first`, the editors that ctxup already gave this server come before the providers'.
    """
    choices = context.choices
    editors = request.editors or (choices.usual_editors(name) if own_first else ()) or choices.usual_editors(*BY_SERVER)
    editors = editors or (() if request.only_configured else detected(context.host))
    if not any(EDITORS[each].configs(context.host, scope, name) for each in editors for scope in scopes):
        raise CtxupError(
            "None of those editors has a config file for that scope." if editors else "No editor was found.",
            "Name yours with --editors, as in --editors claude,cursor.",
            code="no_editors",
        )
    return editors
