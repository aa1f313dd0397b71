"""`secure` and `export`."""

import getpass
import sys
from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.terminal_text import one_line
from ctxup.cli import flags
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session

# Linux cannot start a program with a much longer variable or argument.
_MAX_INPUT = 100_000


def secure(
    session: Session,
    targets: Targets,
    preview: Preview,
    names: Annotated[list[str] | None, Argument(help="The servers. Default: all of them.")] = None,
    secret: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Ask for a new value of this stored secret, or read it from stdin."),
    ] = None,
    trust: Annotated[bool, Option("--trust", help="Let a server whose command you changed have its secrets.")] = False,
    revert: Annotated[bool, Option("--revert", help="Put the secrets back into the editors' files.")] = False,
) -> int:
    """Move plaintext secrets out of your editors' files and into the key store.

    \b
    Examples:
      ctxup secure --dry-run
      ctxup secure github
      printf %s "$TOKEN" | ctxup secure github --secret GITHUB_TOKEN
    """
    from ctxup.commands.secure import secure as run_secure
    from ctxup.intent.servers.secure import Securing

    if (secret or trust) and (revert or not names):
        raise UsageError("--secret and --trust are for a server that you name.", "Name it, and leave out --revert.")

    flags.check_secret_names(secret or ())

    def ask(label: str, server: str) -> str | None:
        return _typed_secret(f"{label} for {server}") if session.can_prompt else None

    def confirm(what: str) -> bool:
        if preview.dry_run or not session.can_prompt:
            return True
        session.say(what)
        return input("Go on? [y/N] ").strip().lower() in ("y", "yes")

    securing = Securing(names or (), revert, trust, read_secrets(secret or ()), confirm)
    request = make_request(session, "secure", "all", targets, preview)
    return finish(session, run_secure(open_context(session), request, securing, ask), preview)


def read_secrets(names: Sequence[str]) -> dict[str, str]:
    """Asks for each value on a terminal. From a pipe, one value is all of the input, and several are a line each."""
    if not names or sys.stdin.isatty():
        values = [_typed_secret(name) for name in names]
    else:
        text = sys.stdin.read(_MAX_INPUT + 1)
        if len(text) > _MAX_INPUT:
            raise UsageError(f"--secret got more than {_MAX_INPUT:,} characters.", "Pipe in only the secret's value.")
        text = text.removeprefix("\ufeff").strip("\r\n")
        values = text.splitlines() if len(names) > 1 else [text]
    if len(values) != len(names) or not all(value.strip() and "\0" not in value for value in values):
        fix = 'Type it when asked, or pipe in a line for each: printf %s "$TOKEN" | ctxup ...'
        raise UsageError("--secret got no usable value.", fix)
    return dict(zip(names, values, strict=True))


def _typed_secret(what: str) -> str:
    return getpass.getpass(f"{one_line(what)} (not shown): ").strip()


def export(session: Session, _read_only: flags.ReadOnly) -> int:
    """Print your user-level setup as a manifest, with no secret and nothing of this machine.

    \b
    Example:
      ctxup export > ctxup.toml     on another machine: ctxup sync --scope global --file ctxup.toml
    """
    from ctxup.commands.export import export as run_export

    text, warnings, is_complete = run_export(open_context(session))
    for warning in warnings:
        session.show_warning(warning)
    if session.wants_json:
        session.emit_json({"ok": is_complete, "manifest": text, "warnings": warnings})
    else:
        print(text, end="")
    return 0 if is_complete else 1
