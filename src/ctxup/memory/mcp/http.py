"""Serves the memory over stateless streamable HTTP."""

import hmac
import os
import socket
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxup import __version__
from ctxup.base.errors import CtxupError, UsageError
from ctxup.memory.mcp.client import Client
from ctxup.memory.mcp.server import SERVER_INFO, SERVER_NAME, call_tool, tool_list, tool_named
from ctxup.memory.mcp.tools import INSTRUCTIONS
from ctxup.memory.model.folder import MAX_TOPIC_BYTES
from ctxup.memory.projects import Projects
from ctxup.net.jsonrpc import RpcError
from ctxup.secrets.origins import is_loopback_name

ENDPOINT = "/mcp"
_MAX_CLIENTS = 256


def _host_name(authority: str) -> str:
    name, colon, port = authority.rpartition(":")
    return (name if colon and port.isdigit() else authority).removeprefix("[").removesuffix("]")


class AccessCheck:
    """Checks Host, Origin and the token before any route sees a request."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        hosts = headers.getlist("host")
        # A web page can point its own name at this machine (DNS rebinding), but it cannot know the token.
        # So with a token any name is accepted, which a server behind a proxy needs.
        if len(hosts) != 1 or not (self._token or is_loopback_name(_host_name(hosts[0]))):
            return JSONResponse({"error": "This server answers only as localhost or 127.0.0.1."}, 421)
        for origin in headers.getlist("origin"):
            scheme, _, authority = origin.lower().partition("://")
            own = authority == hosts[0].lower() or is_loopback_name(_host_name(authority))
            if scheme not in ("http", "https") or not own:
                return JSONResponse({"error": "Requests from other sites are refused."}, 403)
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
            if scheme.lower() != "bearer" or not right:
                error = {"error": "This server needs its token, in the Authorization header."}
                return JSONResponse(error, 401, {"WWW-Authenticate": "Bearer"})
        return None


async def _info(request: Request) -> Response:
    return JSONResponse(
        {"name": SERVER_NAME, "version": __version__, "transport": "streamable-http", "endpoint": ENDPOINT}
    )


def _build_server(projects: Projects) -> Server[Any]:
    one_at_a_time = anyio.Lock()

    @lru_cache(maxsize=_MAX_CLIENTS)
    def client_at(address: str, user_agent: str) -> Client:
        """Stateless HTTP has no conversations, so a client is told apart by these."""
        client = Client()
        client.introduce({"name": f"{user_agent.partition('/')[0] or 'a client'} over HTTP"})
        return client

    async def on_list_tools(context: ServerRequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(tool_list())

    async def on_call_tool(context: ServerRequestContext, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            tool = tool_named(params.name)
        except RpcError as error:
            raise MCPError(error.code, str(error)) from None
        request = context.request
        assert isinstance(request, Request)
        client = client_at(request.client.host if request.client else "", request.headers.get("user-agent", ""))
        async with one_at_a_time:
            result = await anyio.to_thread.run_sync(call_tool, tool, params.arguments or {}, projects, (), client)
        return types.CallToolResult.model_validate(result)

    return Server(
        SERVER_NAME,
        version=__version__,
        title=SERVER_INFO["title"],
        instructions=INSTRUCTIONS,
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
    )


def _listen(address: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = f"Cannot listen on {address}, port {port}: {os.strerror(number) if number > 0 else error}."
        raise CtxupError(cause, "Choose another with --host or --port.", code="cannot_listen") from error
    # Connections inherit this. Without it a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_http(projects: Projects, address: str, port: int, token: str | None, announce: Callable[[str], None]) -> None:
    """Serves until interrupted. `announce` is called with the endpoint's URL once the port is open."""
    address = address.removeprefix("[").removesuffix("]")
    if not token and not is_loopback_name(address):
        raise UsageError(
            f"Serving on '{address}' would let other machines read and change the memory.",
            "Put a token in an environment variable and name it with --token-env.",
        )
    # Other people can reach this server, even on loopback.
    projects = replace(projects, serves_personal=False)
    app = _build_server(projects).streamable_http_app(
        streamable_http_path=ENDPOINT,
        stateless_http=True,
        json_response=True,
        max_request_body_size=2 * MAX_TOPIC_BYTES,
        # The SDK's own check would cover only the endpoint. AccessCheck covers every path.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        custom_starlette_routes=[Route("/", _info)],
    )
    settings = uvicorn.Config(
        AccessCheck(app, token), log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=2
    )
    with _listen(address, port) as listener:
        shown = f"[{address}]" if ":" in address else address
        announce(f"http://{shown}:{listener.getsockname()[1]}{ENDPOINT}")
        uvicorn.Server(settings).run([listener])
