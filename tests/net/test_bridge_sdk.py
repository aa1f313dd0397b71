"""The bridge between the SDK's own client and the SDK's own server, neither of which we wrote."""

import socket
import threading
from typing import Annotated

import anyio
import pytest
import uvicorn
from mcp import Client, StdioServerParameters, types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import Field

from ctxup.net.handshake import RemoteEndpoint, call_tool, handshake_all
from support.sandbox import CTXUP
from support.stateless_server import stateless_server


class Events(EventStore):
    def __init__(self):
        self.stored = []

    async def store_event(self, stream_id, message):
        self.stored.append((stream_id, message))
        return str(len(self.stored))

    async def replay_events_after(self, last_event_id, send_callback):
        last = int(last_event_id)
        stream = self.stored[last - 1][0]
        for number, (stream_id, message) in enumerate(self.stored[last:], last + 1):
            if stream_id == stream and message:
                await send_callback(EventMessage(message, str(number)))
        return stream


@pytest.fixture
def remote():
    server = MCPServer("real", log_level="CRITICAL")
    server.began, server.cancelled = threading.Event(), threading.Event()

    @server.tool()
    async def count(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], ctx: Context) -> str:
        await ctx.report_progress(1, 2)
        return region * 500_000

    @server.tool()
    async def ask(ctx: Context) -> str:
        form = {"type": "object", "properties": {"name": {"type": "string"}}}
        answer = await ctx.session.elicit_form("Who?", form, related_request_id=ctx.request_id)
        return answer.content["name"]

    @server.tool()
    async def wait() -> str:
        server.began.set()
        try:
            await anyio.sleep_forever()
        finally:
            server.cancelled.set()

    @server.tool()
    async def hang_up(ctx: Context) -> str:
        await ctx.close_sse_stream()
        return "resumed"

    @server.resource("note://é")
    def note() -> str:
        return "a note"

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        app = server.streamable_http_app(event_store=Events(), retry_interval=50)
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=web.run, args=([listener],), daemon=True)
        thread.start()
        yield server
        web.should_exit = True
        thread.join(30)


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_everything_passes_both_ways(sandbox, remote, mode, revision):
    progress = []

    async def on_progress(done, total, message):
        progress.append((done, total))

    async def on_question(context, question):
        return types.ElicitResult(action="accept", content={"name": "Ana"})

    async def converse():
        command = StdioServerParameters(
            command=str(CTXUP), args=["bridge", "--no-key", "--url", remote.url], env=sandbox.env
        )
        with anyio.fail_after(120):
            async with Client(command, mode=mode, elicitation_callback=on_question) as client:
                assert client.protocol_version == revision
                assert [tool.name for tool in (await client.list_tools()).tools] == ["count", "ask", "wait", "hang_up"]
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(client.call_tool, "wait")
                    assert await anyio.to_thread.run_sync(remote.began.wait, 60)
                    counted = await client.call_tool("count", {"region": "Zoë"}, progress_callback=on_progress)
                    tasks.cancel_scope.cancel()
                assert await anyio.to_thread.run_sync(remote.cancelled.wait, 60)
                assert (len(counted.content[0].text), progress) == (1_500_000, [(1, 2)])
                assert (await client.read_resource("note://é")).contents[0].text == "a note"
                if mode == "legacy":
                    assert (await client.call_tool("ask")).content[0].text == "Ana"

    anyio.run(converse)


def test_our_own_client_lists_the_tools_and_resumes_a_stream_that_the_server_closed(sandbox, remote):
    endpoint = RemoteEndpoint(remote.url)
    (greeting,) = handshake_all(sandbox.host(), [endpoint])
    assert (greeting.server_name, len(greeting.tools)) == ("real", 4)
    assert call_tool(sandbox.host(), endpoint, "hang_up", {}).text == "resumed"


@pytest.mark.slow
@pytest.mark.parametrize("refusal", [-32022, -32600])
def test_a_client_that_sends_initialize_can_use_a_server_that_is_only_stateless(sandbox, refusal):
    async def on_question(context, question):
        return types.ElicitResult(action="accept", content={"name": "Ana"})

    async def converse(server):
        changed = anyio.Event()

        async def on_message(message):
            if getattr(message, "method", "") == "notifications/tools/list_changed":
                changed.set()

        arguments = ["bridge", "--no-key", "--url", server.url]
        command = StdioServerParameters(command=str(CTXUP), args=arguments, env=sandbox.env)
        with anyio.fail_after(120):
            async with Client(
                command, mode="legacy", elicitation_callback=on_question, message_handler=on_message
            ) as client:
                assert client.protocol_version == "2025-11-25"
                assert [tool.name for tool in (await client.list_tools()).tools] == ["greet"]
                assert (await client.call_tool("greet")).content[0].text == "Hello, Ana"
                server.notifications.put("notifications/tools/list_changed")
                await changed.wait()

    with stateless_server() as server:
        server.refusal = refusal
        anyio.run(converse, server)
