"""`add`: gives the editors any other MCP server, and stores its key and secrets."""

from functools import partial

from ctxup.commands.execute import Report, SideEffect, execute
from ctxup.intent.request import Request
from ctxup.intent.servers.add import NewServers, check_add, resolve_add
from ctxup.parts.proposal import Proposal
from ctxup.secrets.api_key import Key
from ctxup.state.context import Context


def add(context: Context, request: Request, new: NewServers) -> Report:
    checked = check_add(context, request, new)

    def build(context: Context) -> Proposal:
        return resolve_add(context, checked).claim_all(context)

    side_effects: list[SideEffect] = []
    if checked.new_secrets:
        side_effects.append(partial(context.secrets.save, checked.new_secrets))
    for added in checked.servers:
        if added.key and request.key is not None:
            side_effects.append(partial(_store_key, context, added.name, added.key))
    return execute(context, build, dry_run=request.dry_run, side_effects=side_effects)


def _store_key(context: Context, name: str, key: Key) -> list[str]:
    from ctxup.secrets.store import Credential

    notice = context.store.save(name, Credential(key.reveal(), key.url))
    context.forget_cached_keys()
    return [notice] if notice else []
