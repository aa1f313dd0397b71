"""Finds out what a provider's server calls its tools, so that setup writes rules that name them."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.intent.request import Request
from ctxup.intent.selection import editors_to_set_up
from ctxup.providers.base import EntryContext, Provider
from ctxup.servers.inventory import take_inventory
from ctxup.servers.model import Stdio
from ctxup.servers.wrappers import starts_other_program
from ctxup.state.context import Context


def remote_server_settings(context: Context, provider: Provider, url: str, key: str) -> Settings:
    from ctxup.net.handshake import RemoteEndpoint, handshake_all
    from ctxup.net.settings import time_limit

    endpoint = RemoteEndpoint(url, {"Authorization": f"Bearer {key}"})
    (answer,) = handshake_all(context.host, [endpoint], timeout=time_limit(context.host))
    if isinstance(answer, CtxupError):
        raise answer
    return provider.tools.settings_from(answer.tools)


def local_server_settings(
    context: Context,
    request: Request,
    provider: Provider,
    scopes: Sequence[Path | None],
    settings: Settings,
    key: str | None,
) -> Settings:
    """For `--transport local`. An entry keeps the command that it has, so that command decides."""
    editors = {each for scope in scopes for each in editors_to_set_up(context, request, provider.server, scope)}
    entries = take_inventory(context, scopes, sorted(editors), name=provider.server, local="none").entries
    existing = next((each for each in entries if starts_other_program(context.host, each.server)), None)
    in_project = existing.project is not None if existing else None not in scopes
    entry = EntryContext(context.host, context.launcher, in_project, True, existing.server if existing else None)
    server = provider.server_for(settings, entry)
    if not isinstance(server, Stdio):
        return Settings()
    if (named := provider.tools.settings_from_command(server)) is not None:
        return named
    # Anybody may have written a project's entry, so that one is not started.
    if in_project or key is None or not request.verify:
        return Settings()
    return _ask(context, provider, server._replace(env={**server.env, provider.key_style.variable: key}))


def _ask(context: Context, provider: Provider, server: Stdio) -> Settings:
    """Starts the server in an empty home, so that this is safe in a dry run too. If it fails, doctor will say why."""
    from ctxup.doctor.probe import endpoint_for
    from ctxup.net.handshake import handshake_all
    from ctxup.net.settings import time_limit

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        host = replace(context.host, env={**context.host.env, "HOME": home, "USERPROFILE": home})
        try:
            (answer,) = handshake_all(host, [endpoint_for(host, server, Path(home))], timeout=time_limit(host))
        except CtxupError:
            return Settings()
    return Settings() if isinstance(answer, CtxupError) else provider.tools.settings_from(answer.tools)
