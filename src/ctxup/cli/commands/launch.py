"""Declares `ctxup launch` for help and completion. Editors' calls are handled in `__main__`, before Typer loads."""

from typing import Annotated

from typer import Argument, Option

from ctxup.cli.session import Session


def launch(
    session: Session,
    name: Annotated[str, Argument(help="The entry's name.")],
    command: Annotated[list[str], Argument(metavar="-- COMMAND ARGS", help="The stdio server.")],
    env: Annotated[list[str] | None, Option(metavar="K=V", help="Set a variable. Can be repeated.")] = None,
    cwd: Annotated[str, Option(metavar="DIR", help="The server's working folder.", show_default=False)] = "",
    state_dir: Annotated[
        str, Option(metavar="DIR", help="ctxup's state folder, if it is not the default.", show_default=False)
    ] = "",
) -> int:
    """Start a stdio server with its stored secrets in the environment.

    \b
    Example:
      ctxup launch db --env 'DB_URL={ctxup:DATABASE_URL}' -- my-db-server
    """
    from ctxup.servers.launch import Launch, start

    flags = [word for each in env or () for word in ("--env", each)]
    start(session.host, Launch.parse([name, *flags, "--cwd", cwd, "--state-dir", state_dir, "--", *command]))
