"""`search`."""

import shlex
from typing import Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.terminal_text import one_line
from ctxup.cli import flags
from ctxup.cli.commands.servers import AllowHttpFlag, RegistryUrlFlag
from ctxup.cli.server_sources import open_registry
from ctxup.cli.session import Session
from ctxup.servers.sources.mcp_registry import Listed
from ctxup.servers.sources.server_json import ways_of


def search(
    session: Session,
    words: Annotated[list[str], Argument(help="What to look for. One of the words must be in the server's id.")],
    _read_only: flags.ReadOnly,
    registry_url: RegistryUrlFlag = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="The most servers to show.")] = 20,
    allow_http: AllowHttpFlag = False,
) -> int:
    """Find servers in the MCP Registry.

    \b
    Example:
      ctxup search postgres
    """
    if not (words := " ".join(words).split()):
        raise UsageError("There is nothing to search for.", "Give a word, as in `ctxup search postgres`.")
    found = open_registry(session, registry_url, allow_http=allow_http).search(words, limit)
    if session.wants_json:
        servers = [
            {"id": each.id, "version": each.version, "description": each.description, "status": each.status}
            | {"via": _kinds(each)}
            for each in found.servers
        ]
        session.emit_json({"ok": True, "servers": servers, "complete": found.is_complete})
    for each in found.servers:
        status = "" if each.status == "active" else f"  {one_line(each.status, 20)}"
        offered = f"  {one_line(each.version, 30)}  {', '.join(_kinds(each)) or 'cannot be added'}"
        session.say((one_line(each.id), "bold"), (offered, "dim"), (status, "yellow"))
        session.say(f"  {one_line(each.description, 78)}")
    if not found.servers:
        session.say("No server was found. Try one word of its name.")
        return 0
    session.say()
    if not found.is_complete:
        session.say("There may be more. Add a word, or raise --limit.")
    where = f" --registry-url {shlex.quote(registry_url)}" if registry_url else ""
    session.say(f"To add one: ctxup add --registry ID{where}{' --allow-http' if allow_http else ''}")
    return 0


def _kinds(listed: Listed) -> list[str]:
    return list(dict.fromkeys(way.via for way in ways_of(listed)))
