"""Notarium, through its MCP tools. Never `start_session`: that would consume the user's change delta."""

import re
from typing import Any
from urllib.parse import urlsplit

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.net.faults import bad_reply
from ctxup.net.handshake import RemoteEndpoint, ToolReply, call_tool, handshake_all
from ctxup.net.settings import time_limit
from ctxup.providers.notarium.provider import only_reads
from ctxup.secrets.origins import check_url, origin_of


@frozen
class TokenOwner:
    name: str
    """The user's name, or nothing if the server gives only an opaque id."""
    is_read_only: bool


@frozen
class NotariumProject:
    handle: str
    name: str
    archived: bool


def mcp_url(base_or_full_url: str) -> str:
    parts = urlsplit(check_url(base_or_full_url, allow_http=True))
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/mcp") + "/mcp", fragment="").geturl()


def whoami(host: Host, url: str, token: str | None) -> TokenOwner:
    reply = _call(host, url, token, "whoami")
    fields = reply.structured if isinstance(reply.structured, dict) else {}
    principal = _label(fields.get("principal"))
    # Newer servers put the user's name after the id, in the text reply only.
    named = re.search(r"\b\w+:[\w:-]+`? \(([^()\n]+)\)", reply.text)
    name = one_line(named[1], 80) if named else "" if ":" in principal else principal
    if (scope := fields.get("scope")) in ("read", "write"):
        return TokenOwner(name, is_read_only=scope == "read")
    # The Rust server names no scope, but no server shows its write tools to a token that cannot use them.
    (answer,) = handshake_all(host, [_endpoint(url, token)], timeout=time_limit(host))
    if isinstance(answer, CtxupError):
        raise answer
    return TokenOwner(name, is_read_only=only_reads(answer.tools))


def resolves(host: Host, url: str, token: str | None, handle: str) -> bool:
    """Whether the server knows a handle that it does not list, such as a bare slug or a former name."""
    try:
        _call(host, url, token, "search", {"query": handle, "project": handle, "limit": 1})
    except CtxupError as error:
        if error.code != "tool_error":
            raise
        return False
    return True


def projects(host: Host, url: str, token: str | None) -> list[NotariumProject]:
    reply = _call(host, url, token, "get_my_projects")
    listed = reply.structured.get("projects") if isinstance(reply.structured, dict) else None
    if not isinstance(listed, list):
        bullets = re.finditer(r"(?m)^[ \t]*[-*] [^`\n]*`([^`\n]+)`(.*)", reply.text)
        listed = [
            {"handle": bullet[1], "status": "archived" if re.search(r"\barchived\b", bullet[2]) else "active"}
            for bullet in bullets
        ]
    return [_project(url, item) for item in listed]


def _project(url: str, item: Any) -> NotariumProject:
    handle = item.get("handle") if isinstance(item, dict) else None
    # A handle is copied into rules exactly, so it is refused rather than cleaned.
    if not isinstance(handle, str) or not handle.isprintable() or not re.fullmatch(r'[^\s`"<>]{1,300}', handle):
        raise bad_reply(url, "listed a project without a valid handle")
    return NotariumProject(handle, _label(item.get("displayName")) or handle, item.get("status") == "archived")


def _label(value: Any) -> str:
    if isinstance(value, dict):
        names = ("displayName", "username", "name", "email", "id")
        value = next(filter(None, map(value.get, names)), None)
    return one_line(value) if isinstance(value, str) else ""


def _endpoint(url: str, token: str | None) -> RemoteEndpoint:
    return RemoteEndpoint(mcp_url(url), {"Authorization": f"Bearer {token}"} if token else {})


def _call(host: Host, url: str, token: str | None, tool: str, arguments: dict[str, Any] | None = None) -> ToolReply:
    try:
        return call_tool(host, _endpoint(url, token), tool, arguments or {})
    except CtxupError as error:
        if error.code != "unauthorized":
            raise
        problem = "did not accept the token" if token else "needs a token"
        raise CtxupError(
            f"The Notarium server at {origin_of(url)} {problem} (HTTP 401).",
            "Make one under Settings > Account > API tokens; give it with --api-key-stdin or NOTARIUM_TOKEN.",
            code="unauthorized",
        ) from error
