"""Which providers and editors a run is about, where the flags leave that open."""

from collections.abc import Sequence
from pathlib import Path

from ctxup.editors.registry import detected
from ctxup.intent.request import Request
from ctxup.providers.base import Provider
from ctxup.providers.registry import DEFAULT, PROVIDERS
from ctxup.servers.inventory import names_with_entry
from ctxup.state.choices import in_registry_order
from ctxup.state.context import Context


def provider_to_set_up(context: Context, request: Request, scopes: Sequence[Path | None]) -> Provider:
    """The provider that was named, else the one in use here, else one in use anywhere, else the default."""
    if request.provider:
        return PROVIDERS[request.provider]
    choices = context.choices
    here = (each for scope in reversed(scopes) for each in PROVIDERS.values() if choices.has_scope(each.server, scope))
    anywhere = (each for each in PROVIDERS.values() if each.server in choices.servers)
    return next(here, None) or next(anywhere, DEFAULT)


def installed_providers(context: Context, request: Request, scopes: Sequence[Path | None]) -> list[Provider]:
    """The provider that was named, else all that are set up, whether by ctxup or by another installer."""
    if request.provider:
        return [PROVIDERS[request.provider]]
    choices = context.choices
    unknown = [provider.server for provider in PROVIDERS.values() if not choices.knows(provider.server)]
    servers = {*choices.servers, *names_with_entry(context, unknown, scopes)}
    found = [provider for provider in PROVIDERS.values() if provider.server in servers]
    is_first_use = not any(choices.knows(provider.server) for provider in PROVIDERS.values())
    return found or ([DEFAULT] if request.editors and is_first_use else [])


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
