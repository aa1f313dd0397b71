"""Opens short sessions with MCP servers, over HTTP or as child processes. `handshake` is the way in."""

import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

import anyio

from ctxup import __version__
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.net import faults, jsonrpc
from ctxup.net.handshake import Endpoint, Handshake, RemoteEndpoint, ToolReply
from ctxup.net.jsonrpc import Deliver, Message, RpcError, object_at
from ctxup.net.server_process import ServerProcess, load_process_support
from ctxup.secrets.origins import origin_of
from ctxup.secrets.positions import secrets_in, secrets_in_command

_Result = TypeVar("_Result")
_Action = Callable[["_Client"], Awaitable[_Result]]

_REMOTE_AT_ONCE = 16
# Starting a server is mostly CPU work, so starting more at once would only make each miss its deadline.
_PROCESSES_AT_ONCE = min(8, max(2, os.cpu_count() or 2))
_IDENTITY = {"name": "ctxup", "version": __version__}


async def handshake_all(
    host: Host, endpoints: Sequence[Endpoint], timeout: float, on_done: Callable[[], None] | None
) -> list[Handshake | CtxupError]:
    results: dict[int, Handshake | CtxupError] = {}
    remote, processes = anyio.Semaphore(_REMOTE_AT_ONCE), anyio.Semaphore(_PROCESSES_AT_ONCE)
    if not all(isinstance(endpoint, RemoteEndpoint) for endpoint in endpoints):
        load_process_support()  # Before any deadline starts, or a healthy server would be blamed for the wait.

    async def handshake(index: int, endpoint: Endpoint) -> None:
        async with remote if isinstance(endpoint, RemoteEndpoint) else processes:
            try:
                results[index] = await _in_session(host, endpoint, timeout, _list_tools)
            except CtxupError as error:
                results[index] = error
        if on_done:
            on_done()

    async with anyio.create_task_group() as tasks:
        for index, endpoint in enumerate(endpoints):
            tasks.start_soon(handshake, index, endpoint)
    return [results[index] for index in range(len(endpoints))]


async def call_tool(host: Host, endpoint: Endpoint, name: str, arguments: dict[str, Any], timeout: float) -> ToolReply:
    params = {"name": name, "arguments": arguments}
    result = await _in_session(host, endpoint, timeout, lambda client: client.ask("tools/call", params))
    content = result.get("content")
    parts = map(object_at, content if isinstance(content, list) else ())
    text = "\n".join(str(part.get("text", "")) for part in parts if part.get("type") == "text")
    if result.get("isError"):
        raise CtxupError(f"The tool {name} failed: {faults.quote(text, _secrets(endpoint))}", code="tool_error")
    return ToolReply(text, result.get("structuredContent"))


async def _list_tools(client: "_Client") -> Handshake:
    names: list[str] = []
    cursors: set[str | None] = set()
    cursor = None
    while client.has_tools and cursor not in cursors:
        cursors.add(cursor)
        try:
            page = await client.ask("tools/list", {} if cursor is None else {"cursor": cursor})
        except RpcError:
            if cursor == "":  # An empty cursor is a valid one, but some servers mean by it that the list has ended.
                break
            raise
        tools = page.get("tools")
        if not isinstance(tools, list) or not all(map(_is_tool, tools)):
            raise ValueError("a tool in its list lacks a name or an input schema")
        names += [one_line(tool["name"]) for tool in tools]
        cursor = None if page.get("nextCursor") is None else str(page["nextCursor"])
    return Handshake(one_line(client.server_name), tuple(dict.fromkeys(names)), client.is_stateless)


def _is_tool(tool: Any) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str) and isinstance(tool.get("inputSchema"), dict)


class _Client:
    """Asks a server one thing at a time."""

    send: Deliver

    def __init__(self) -> None:
        self.is_greeted = False
        self.has_tools = False
        self.server_name = ""
        self._envelope: Message = {}
        self._asked = 0
        self._answer: Message | None = None
        self._is_closed = False
        self._news = anyio.Event()

    @property
    def is_stateless(self) -> bool:
        return bool(self._envelope)

    async def greet(self, *, stateless: bool) -> None:
        if stateless:
            about_us = {jsonrpc.CAPABILITIES_KEY: {}, jsonrpc.CLIENT_KEY: _IDENTITY}
            self._envelope = {"_meta": {jsonrpc.REVISION_KEY: jsonrpc.STATELESS_REVISIONS[-1], **about_us}}
            result = await self.ask("server/discover", {})
            server = object_at(result, "_meta", jsonrpc.SERVER_KEY) or object_at(result, "serverInfo")
        else:
            hello = {"protocolVersion": jsonrpc.HANDSHAKE_REVISIONS[-1], "capabilities": {}, "clientInfo": _IDENTITY}
            result = await self.ask("initialize", hello)
            if result.get("protocolVersion") not in jsonrpc.HANDSHAKE_REVISIONS:
                raise ValueError(f"it named the protocol version {result.get('protocolVersion')}")
            server = object_at(result, "serverInfo")
            await self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        self.is_greeted = True
        self.has_tools = object_at(result, "capabilities").get("tools") is not None
        self.server_name = str(server.get("name", ""))

    async def ask(self, method: str, params: Message) -> Message:
        self._asked, self._answer, self._news = self._asked + 1, None, anyio.Event()
        await self.send(jsonrpc.request(self._asked, method, params | self._envelope))
        if not self._is_closed:
            await self._news.wait()
        match self._answer:
            case None:
                raise EOFError
            case {"error": {"code": code, "message": text} as error}:
                raise RpcError(code, text, error.get("data"))
        return object_at(self._answer, "result")

    async def receive(self, message: Message) -> None:
        if "method" not in message and message.get("id") == self._asked:
            self._answer = message
            self._news.set()
        elif jsonrpc.is_request(message):
            refusal = RpcError(jsonrpc.METHOD_NOT_FOUND, "Method not found").response(message["id"])
            await self.send(jsonrpc.response(message["id"], {}) if message["method"] == "ping" else refusal)

    def close(self) -> None:
        self._is_closed = True
        self._news.set()


async def _in_session(host: Host, endpoint: Endpoint, timeout: float, action: _Action[_Result]) -> _Result:
    """Connects, runs `action` and disconnects, all within `timeout`. Every failure is raised as a CtxupError."""
    secrets, deadline = _secrets(endpoint), anyio.current_time() + timeout
    first_failure = None
    # Like editors, try `initialize` first: some older servers never answer a method that they do not know.
    for stateless in (False, True):
        client = _Client()
        target = endpoint if isinstance(endpoint, RemoteEndpoint) else ServerProcess(endpoint, secrets)
        results: list[_Result] = []
        failure: BaseException | None = None
        try:
            with anyio.CancelScope(deadline=deadline):
                async with _connect(host, target, client) as client.send:
                    await client.greet(stateless=stateless)
                    results.append(await action(client))
        except Exception as error:
            failure = _innermost(error)
        if results:
            return results[0]
        if client.is_greeted or not (isinstance(failure, RpcError) and failure.code in jsonrpc.WANTS_DISCOVERY):
            raise _explain(target, failure, timeout, secrets)
        first_failure = first_failure or failure
    raise _explain(target, first_failure, timeout, secrets)


def _connect(
    host: Host, target: ServerProcess | RemoteEndpoint, client: _Client
) -> AbstractAsyncContextManager[Deliver]:
    if isinstance(target, ServerProcess):
        return target.connect(client.receive, client.close)
    from ctxup.net import streamable_http
    from ctxup.net.mcp_http import HttpTransport

    return streamable_http.connect(HttpTransport(host, target.url, target.headers), client.receive)


def _secrets(endpoint: Endpoint) -> list[str]:
    if isinstance(endpoint, RemoteEndpoint):
        return secrets_in(endpoint.headers)
    return secrets_in_command(endpoint.args, endpoint.env)


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _explain(
    target: ServerProcess | RemoteEndpoint, failure: BaseException | None, timeout: float, secrets: list[str]
) -> CtxupError:
    """Builds the error for a failed session. If `failure` is None, the session timed out."""
    match failure:
        case CtxupError():
            return failure
        case RpcError(data={"ctxup": {"code": str(code), "cause": str(cause), "fix": str(fix)}}):
            code, cause, fix = (faults.quote(text, secrets, 600) for text in (code, cause, fix))
            return CtxupError(cause, fix, code=code)
    detail = faults.quote(str(failure) or type(failure).__name__, secrets).rstrip(".")
    if isinstance(target, RemoteEndpoint):
        if failure is None:
            return faults.timed_out(target.url, timeout)
        return CtxupError(f"{origin_of(target.url)} did not answer as an MCP server: {detail}.", code="protocol")
    output = f" Its last output was: {target.last_output}" if target.last_output else ""
    if failure is None:
        return CtxupError(f"{target.name} did not answer within {timeout:g} seconds.{output}", code="timeout")
    if isinstance(failure, EOFError):
        ending = "closed its output" if target.exit_code is None else f"exited with code {target.exit_code}"
        return CtxupError(f"{target.name} {ending} before it answered.{output}", code="exited")
    return CtxupError(f"{target.name} did not answer as an MCP server: {detail}.{output}", code="protocol")
