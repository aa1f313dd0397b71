"""Declares `ctxup hook` for help and completion. Editors' calls are answered in `__main__`, before Typer loads."""

from typing import Annotated

from typer import Argument, Option

from ctxup.base.provider_list import LISTED_PROVIDERS
from ctxup.cli.session import Session

_PROVIDER_HELP = f"The provider to answer for: {', '.join(listed.id for listed in LISTED_PROVIDERS)}."


def hook(
    session: Session,
    event: Annotated[str, Argument(help="The event: start, prompt, tool, after-tool or subagent.", show_default=False)],
    provider: Annotated[str, Option(help=_PROVIDER_HELP, show_default=False)] = "",
    editor: Annotated[str, Option(help="The editor that sent the JSON on stdin.", show_default=False)] = "",
    server: Annotated[str, Option(help="The MCP server's name, if it is not the default.", show_default=False)] = "",
    enforce: Annotated[bool, Option("--enforce", help="Answer as `--hooks enforce` asks.")] = False,
    state_dir: Annotated[
        str, Option(metavar="DIR", help="ctxup's state folder, if it is not the default.", show_default=False)
    ] = "",
) -> int:
    """Answer an editor's hook: JSON on stdin, the reply on stdout.

    \b
    Examples:
      echo '{"source":"startup"}' | ctxup hook start --provider local --editor claude
      echo '{"prompt":"Add a migration"}' | ctxup hook prompt --provider local --editor claude
    """
    import sys

    from ctxup.hooks.invocation import Invocation
    from ctxup.hooks.process import answer
    from ctxup.hooks.turn import Machine

    host = session.host
    state_dir = state_dir or str(host.state_dir)
    machine = Machine(str(host.home), state_dir, str(host.cache_dir), str(host.config_dir), host.env)
    data = b"" if sys.stdin.isatty() else sys.stdin.read().encode("utf-8", "replace")
    output, code = answer(Invocation(event, provider, editor, server, enforce), data, machine)
    print(output, file=sys.stderr if code else sys.stdout)
    return code
