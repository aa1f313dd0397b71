"""Checks that MCP servers work by connecting to them, and calls single tools.

The work is done in `mcp_client`, which is imported only when needed because its libraries are slow to load.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.net.settings import time_limit


@frozen
class RemoteEndpoint:
    """An MCP server that is reached over streamable HTTP."""

    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


@frozen
class StdioEndpoint:
    """An MCP server that is started as a child process."""

    command: str
    args: Sequence[str] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    """The whole environment: nothing is inherited."""
    cwd: Path


Endpoint = RemoteEndpoint | StdioEndpoint


@frozen
class Handshake:
    """What a working server reported: its name and the names of its tools."""

    server_name: str
    tools: tuple[str, ...]
    refuses_initialize: bool = False
    """Whether it speaks only the stateless revisions of the protocol."""


@frozen
class ToolReply:
    """A tool's result: its text, and its structured content if it has any."""

    text: str
    structured: Any


def handshake_all(
    host: Host, endpoints: Sequence[Endpoint], *, timeout: float = 20, on_done: Callable[[], None] | None = None
) -> list[Handshake | CtxupError]:
    """Connects to each endpoint and lists its tools. Returns a result or an error for each, in order.

    Each endpoint has `timeout` seconds. `on_done` is called whenever one finishes.
    """
    if not endpoints:
        return []
    import anyio

    from ctxup.net import mcp_client

    return anyio.run(mcp_client.handshake_all, host, endpoints, timeout, on_done)


def call_tool(host: Host, endpoint: Endpoint, name: str, arguments: Mapping[str, Any]) -> ToolReply:
    """Connects and calls one tool. If the server marks the result as an error, raises with the code "tool_error"."""
    import anyio

    from ctxup.net import mcp_client

    return anyio.run(mcp_client.call_tool, host, endpoint, name, dict(arguments), time_limit(host))
