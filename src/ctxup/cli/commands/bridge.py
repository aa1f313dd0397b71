"""`ctxup bridge`: a stdio MCP server that forwards to a remote one, with the stored key."""

from typing import Annotated

from typer import Option

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.cli.commands.headers import KeyFlags, machine_headers
from ctxup.cli.session import Session


def bridge(
    session: Session,
    which: KeyFlags,
    url: Annotated[str | None, Option(help="The remote server; by default the one signed in to.")] = None,
    no_key: Annotated[bool, Option("--no-key", help="Send no stored key.")] = False,
    header: Annotated[list[str] | None, Option(metavar="'K: V'", help="Send this header too. Can be repeated.")] = None,
    env_header: Annotated[
        list[str] | None,
        Option(metavar="'K=[Bearer ]VAR'", help="Send a variable's value as a header. Can be repeated."),
    ] = None,
    allow_http: Annotated[bool, Option("--allow-http", help="Allow plain http beyond this machine.")] = False,
    from_env: Annotated[
        bool, Option("--from-env", help="Take the key, URL and settings from the vendor's own variables.")
    ] = False,
) -> int:
    """Forward MCP between an editor's stdio and a remote server.

    \b
    Examples:
      ctxup bridge
      ctxup bridge crm
      ctxup bridge --no-key --url https://example.com/mcp --env-header X-Token=MY_TOKEN
    """
    from ctxup.net.bridge_route import stored_route

    host, name = which.host(session), which.entry_name()
    if session.flags.offline:
        raise UsageError("The bridge cannot work without the network.", "Leave out --offline.")
    headers = dict([*map(_literal, header or ()), *(_from_variable(host, text) for text in env_header or ())])
    if not no_key:
        headers = machine_headers(host, name) | headers
    if from_env:
        from ctxup.providers.loaded import DEFAULT
        from ctxup.providers.registry import BY_SERVER

        provider = None if no_key else BY_SERVER.get(name)
        route = provider.vendor_program.bridge_route(host, url, headers, allow_http=allow_http) if provider else None
        if route is None:
            raise UsageError(f"--from-env is for {DEFAULT.title} with a key.", "Leave out NAME and --no-key.")
    else:
        route = stored_route(host, name, url, headers, with_key=not no_key, allow_http=allow_http)
    # Before the HTTP library loads, so that a missing key is reported at once.
    first = route.read_headers()

    from ctxup.net.bridge import run_bridge

    return 0 if run_bridge(host, route.url, first, route.read_headers) else 1


def _literal(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise UsageError("A --header has no colon.", "Write it like --header 'X-Team: blue'.")
    return name.strip(), value.strip()


def _from_variable(host: Host, text: str) -> tuple[str, str]:
    name, _, source = (part.strip() for part in text.partition("="))
    scheme, space, variable = source.rpartition(" ")
    if not variable.isidentifier():
        raise UsageError("An --env-header names no variable.", "Write it like --env-header X-Token=MY_TOKEN.")
    if not host.env.get(variable, "").strip():
        cause = f"The variable {variable}, which the header {name} is taken from, is not set."
        raise CtxupError(cause, "Set it for the editor.", code="unset_variable")
    return name, scheme + space + host.env[variable]
