"""The device-code box, and the prompt for a pasted key."""

import sys

from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.cli.progress import spinner
from ctxup.cli.session import Session
from ctxup.providers.base import Provider


def obtain_key(session: Session, provider: Provider, addresses: Settings, *, browser: bool) -> str:
    if provider.accounts.has_device_login:
        return device_login(session, provider, addresses, browser=browser)
    if not session.can_prompt:
        raise CtxupError(
            f"{provider.title} has no sign-in by browser.",
            f"Pass a token with --api-key-stdin{f' or {name}' if (name := provider.key_style.variable) else ''}.",
            code="no_key",
        )
    return pasted_key(provider)


def pasted_key(provider: Provider) -> str:
    from ctxup.cli.wizard.questions import secret

    return secret(f"Paste your {provider.title} key:")


def device_login(session: Session, provider: Provider, addresses: Settings, *, browser: bool) -> str:
    from ctxup.net.browser import open_browser

    code = provider.accounts.start_device_login(session.host, addresses)
    _show_code(session, code.user_code, code.url)
    if browser and open_browser(session.host, code.url):
        session.warn(_indent(), "It is open in your browser.")
    try:
        with spinner(session, "Waiting for you to approve it (Ctrl-C stops)"):
            return code.wait_for_key()
    finally:
        if sys.stderr.isatty():
            session.warn()


def _show_code(session: Session, code: str, url: str) -> None:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.padding import Padding
        from rich.panel import Panel
        from rich.text import Text

        words = Text.assemble("Approve this code in your browser\n\n", (code, "bold cyan"), justify="center")
        box = Panel.fit(words, title="Sign in", border_style="cyan", padding=(1, 4))
        Console(stderr=True).print(Padding(box, (1, 0, 0, 2), expand=False))
    else:
        session.warn(f"Your code: {code}")
    # Outside the box, so that a long address can be copied in one piece.
    session.warn(_indent(), "Approve it at ", (url, "underline"))


def _indent() -> str:
    return "  " * sys.stderr.isatty()
