"""What the memory's MCP server says, whatever the transport. `stdio.py` and `http.py` deliver it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ctxup import __version__
from ctxup.memory.mcp.conversations import READ_CONVERSATIONS, conversations_reply
from ctxup.memory.mcp.tools import TOOLS, Tool
from ctxup.net.jsonrpc import INVALID_PARAMS, Message, RpcError

if TYPE_CHECKING:
    from pathlib import Path

    from ctxup.memory.mcp.client import Client
    from ctxup.memory.projects import Projects

SERVER_NAME = "opencontext-mcp"
SERVER_INFO = {"name": SERVER_NAME, "title": "ctxup memory", "version": __version__}


def _offered(with_conversations: bool) -> dict[str, Tool]:
    return {**TOOLS, READ_CONVERSATIONS.name: READ_CONVERSATIONS} if with_conversations else TOOLS


def tool_list(*, with_conversations: bool = False) -> Message:
    """The result of `tools/list`."""
    return {"tools": [_describe(tool) for tool in _offered(with_conversations).values()]}


def _describe(tool: Tool) -> Message:
    return {
        "name": tool.name,
        "title": tool.title,
        "description": tool.description,
        "inputSchema": tool.schema,
        "annotations": {
            "title": tool.title,
            "readOnlyHint": not tool.writes,
            "destructiveHint": tool.destroys,
            # A second delete would remove a further store's topic of that name.
            "idempotentHint": tool.name != "delete_context",
            "openWorldHint": False,
        },
        # Claude Code only names the other tools. `alwaysLoad` in the entry would put all six into every request.
        "_meta": {"anthropic/alwaysLoad": not tool.on_demand},
    }


def tool_named(name: object, *, with_conversations: bool = False) -> Tool:
    tools = _offered(with_conversations)
    if not isinstance(name, str) or name not in tools:
        raise RpcError(INVALID_PARAMS, f"Unknown tool. The tools are: {', '.join(tools)}.")
    return tools[name]


def call_tool(
    tool: Tool, arguments: Message, projects: "Projects", roots: "Sequence[Path]", client: "Client"
) -> Message:
    """The result of `tools/call`. Calls share catalogs and must keep their order, so make one at a time."""
    from ctxup.memory.mcp.replies import reply

    if tool is READ_CONVERSATIONS:
        text, failed = conversations_reply(arguments, projects, roots)
    else:
        text, failed = reply(tool, arguments, projects, roots, client)
    # A path that is not UTF-8 would otherwise stop the client.
    return {"content": [{"type": "text", "text": text.encode(errors="backslashreplace").decode()}], "isError": failed}
