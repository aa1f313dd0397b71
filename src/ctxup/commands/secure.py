"""`secure`: moves plaintext secrets out of editors' files and into the key store, whoever wrote the entries."""

from functools import partial

from ctxup.commands.execute import Report, execute
from ctxup.intent.request import Request
from ctxup.intent.servers.secure import AskSecret, Securing, check_secure, resolve_secure
from ctxup.state.context import Context


def secure(context: Context, request: Request, securing: Securing, ask: AskSecret) -> Report:
    # Resolving may ask for values, so it happens only once.
    resolution, new_secrets = resolve_secure(context, check_secure(context, request, securing), ask)
    proposal = resolution.claim_all(context)
    side_effects = [partial(context.secrets.save, new_secrets)] if new_secrets else []
    report = execute(context, lambda _: proposal, dry_run=request.dry_run, side_effects=side_effects)
    report.verb = "revert" if securing.revert else "secure"
    return report
