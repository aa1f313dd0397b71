"""`ctxup serve`: the built-in memory's MCP server."""

import re
import sys
from typing import Annotated

from typer import Option

from ctxup.base.errors import UsageError
from ctxup.cli.session import Session

_DEFAULT_HOST = "127.0.0.1"
_DEFAULT_PORT = 3032


def serve(
    session: Session,
    root: Annotated[
        str | None,
        Option(metavar="DIR", help="The project. Default: the editor's open folder, else the current one."),
    ] = None,
    no_project: Annotated[
        bool, Option("--no-project", help="Ignore the current folder; the tools take project_path.")
    ] = False,
    state_dir: Annotated[
        str | None, Option(metavar="DIR", help="Where ctxup keeps its list of projects, and backups.")
    ] = None,
    http: Annotated[bool, Option("--http", help="Serve streamable HTTP instead of stdio.")] = False,
    host: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Address to listen on; any but loopback needs a token.",
            show_default=_DEFAULT_HOST,
        ),
    ] = None,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, help="Port; 0 picks a free one.", show_default=str(_DEFAULT_PORT)),
    ] = None,
    token_env: Annotated[
        str | None, Option(metavar="VAR", help="Environment variable holding the bearer token to require.")
    ] = None,
) -> int:
    """Run the built-in memory's MCP server. Editors start it themselves.

    \b
    Examples:
      ctxup serve --root ~/code/shop
      ctxup serve --http
      ctxup serve --http --host 0.0.0.0 --token-env MEMORY_TOKEN
    """
    from ctxup.memory.projects import served_projects

    if root is not None and no_project:
        raise UsageError("--root and --no-project contradict each other.", "Give one of them.")
    if not http and (host, port, token_env) != (None, None, None):
        raise UsageError("--host, --port and --token-env are for HTTP.", "Add --http.")
    projects = served_projects(session.host, state_dir=state_dir, no_project=no_project, root=root)
    if http:
        token = None if token_env is None else _token(session, token_env)
        from ctxup.memory.mcp.http import serve_http

        def announce(url: str) -> None:
            session.warn(f"Serving the memory at {url}")

        serve_http(projects, host or _DEFAULT_HOST, _DEFAULT_PORT if port is None else port, token, announce)
        return 0
    from ctxup.memory.mcp.stdio import serve_stdio

    if sys.stdin.isatty():
        session.warn("Waiting for an MCP client on stdin; Ctrl-D ends it. To read the memory: ctxup memory list")
    return serve_stdio(lambda: projects, str(projects.host.state_dir))


def _token(session: Session, variable: str) -> str:
    token = session.host.env.get(variable, "").strip()
    if not token:
        # What was given may be the token itself, so it is not repeated.
        raise UsageError(
            "The variable named by --token-env is not set, or is empty.",
            "Give the name of an environment variable that holds the token.",
        )
    if not re.fullmatch("[!-~]+", token):
        raise UsageError(f"The token in {variable} cannot go in a header.", "Use ASCII without spaces.")
    return token
