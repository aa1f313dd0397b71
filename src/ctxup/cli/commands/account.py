"""`login`, `logout` and `whoami`."""

from functools import partial

from ctxup.base.settings import Settings
from ctxup.cli import flags
from ctxup.cli.flags import Preview, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session
from ctxup.cli.sign_in_prompts import obtain_key
from ctxup.commands import account
from ctxup.providers.registry import PROVIDERS

STORED_IN = {
    "keyring": "the system keyring",
    "file": "a private file (mode 0600)",
    "environment": "the environment",
    "vendor's file": "the service's own credentials file",
}


def login(
    session: Session,
    preview: Preview,
    settings: Settings,
    provider: flags.ProviderFlag = None,
    no_browser: flags.NoBrowserFlag = False,
    api_key_stdin: flags.KeyStdinFlag = False,
) -> int:
    """Get a key and store it, then refresh the entries that hold a copy.

    \b
    Examples:
      ctxup login
      printf %s "$TOKEN" | ctxup login --api-key-stdin
    """
    key = flags.key_from_stdin(api_key_stdin)
    request = make_request(session, "login", "global", None, preview, provider, settings, key=key)
    obtain = partial(obtain_key, session, browser=not no_browser)
    return finish(session, account.login(open_context(session), request, obtain), preview)


def logout(session: Session, preview: Preview, provider: flags.ProviderFlag = None) -> int:
    """Remove the key, and every copy of it in editors' files.

    \b
    Example:
      ctxup logout --dry-run
    """
    request = make_request(session, "logout", "global", None, preview, provider)
    return finish(session, account.logout(open_context(session), request), preview)


def whoami(session: Session, _read_only: flags.ReadOnly, provider: flags.ProviderFlag = None) -> int:
    """Show whose key is in use, and where it is kept.

    \b
    Example:
      ctxup whoami --json
    """
    identity = account.whoami(open_context(session), make_request(session, "whoami", "global", provider=provider))
    if session.wants_json:
        session.emit_json({"ok": True, **identity._asdict()})
    if not identity.stored_in:
        session.say("You use the built-in memory, which needs no account, so you are not signed in anywhere.")
        return 0
    session.say(
        (identity.account or "An unnamed account", "bold"), f" on {PROVIDERS[identity.provider].title} ({identity.url})"
    )
    if identity.team:
        session.say(f"Member of {identity.team}.")
    session.say(f"The key is in {STORED_IN[identity.stored_in]}.", "" if identity.checked else " It was not checked.")
    return 0
