"""The bridge: relays MCP messages between an editor's stdio and a streamable HTTP server."""

import asyncio
import contextlib
import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

import anyio
import anyio.to_thread

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.net import jsonrpc, streamable_http
from ctxup.net.jsonrpc import Deliver, Message, error_response, is_request, object_at
from ctxup.net.reconnecting import ReconnectingTransport

# How long the bridge waits for outstanding answers after its input has ended.
_SHUTDOWN_SECONDS = 3.0
_NEVER_ANSWERED = ("subscriptions/listen",)


def run_bridge(host: Host, url: str, headers: Mapping[str, str], read_headers: Callable[[], Mapping[str, str]]) -> None:
    """Relays until stdin ends. After a 401, `read_headers` is asked for a new key."""
    transport = ReconnectingTransport(host, url, headers, read_headers)
    source, sink = jsonrpc.claim_stdio()

    async def serve() -> None:
        await _Bridge(sink).serve(transport, source)

    anyio.run(serve)


class _Bridge:
    """Moves messages in both directions, and makes sure that every request gets exactly one answer."""

    def __init__(self, sink: int) -> None:
        self._sink = sink
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._pending: dict[Any, str] = {}
        """The method of each request that has no answer yet, by the request's id."""
        self._progress = anyio.Event()
        self._write_lock = anyio.Lock()
        self._running = anyio.CancelScope()

    async def serve(self, transport: ReconnectingTransport, source: int) -> None:
        loop = asyncio.get_running_loop()

        def read() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                for line in jsonrpc.read_lines(source):
                    loop.call_soon_threadsafe(self._queue_line, line)
                loop.call_soon_threadsafe(self._queue_line, None)

        # This needs a daemon thread: a read from stdin cannot be cancelled, and not every system can poll it.
        threading.Thread(target=read, daemon=True).start()
        async with streamable_http.connect(transport, self._forward_to_editor, listens=True) as send:
            with self._running:
                while (line := await self._lines.get()) is not None:
                    await self._forward_to_server(line, send)
                await self._wait_while(lambda: any(m not in _NEVER_ANSWERED for m in self._pending.values()))
        closed = CtxupError("The bridge's input was closed before the server answered.", code="closed")
        for request_id in self._pending:
            await self._write(error_response(request_id, closed))

    def _queue_line(self, line: bytes | None) -> None:
        self._lines.put_nowait(line)
        if line is None:
            self._running.deadline = anyio.current_time() + _SHUTDOWN_SECONDS

    async def _wait_while(self, condition: Callable[[], bool]) -> None:
        while condition():
            self._progress = anyio.Event()
            await self._progress.wait()

    async def _forward_to_server(self, line: bytes, send: Deliver) -> None:
        message = jsonrpc.parse_message(line)
        if not _can_be_forwarded(message):
            code = jsonrpc.INVALID_REQUEST if message or line.startswith(b"[") else jsonrpc.PARSE_ERROR
            error = CtxupError(jsonrpc.NOT_A_MESSAGE, code="bad_message")
            await self._write(error_response(jsonrpc.id_for_error(message), error, code))
            return
        if "method" in message:
            # A script may not wait for the answer to `initialize`, but later messages need its session id.
            await self._wait_while(lambda: "initialize" in self._pending.values())
        if is_request(message):
            self._pending[message["id"]] = message["method"]
        elif message.get("method") == "notifications/cancelled":
            cancelled = object_at(message, "params").get("requestId")
            self._pending.pop(cancelled if jsonrpc.is_id(cancelled) else None, None)
        await send(message)

    async def _forward_to_editor(self, message: Message) -> None:
        if "method" not in message and self._pending.pop(message.get("id"), None) is None:
            return  # The editor has cancelled that request.
        with anyio.CancelScope(shield=True):
            await self._write(message)
        self._progress.set()

    async def _write(self, message: Message) -> None:
        async with self._write_lock:
            try:
                await anyio.to_thread.run_sync(jsonrpc.write_all, self._sink, jsonrpc.to_line(message))
            except OSError:
                self._running.cancel()


def _can_be_forwarded(message: Message) -> bool:
    try:
        # Python reads NaN and half of a surrogate pair, which servers need not.
        json.dumps(message, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return False
    return jsonrpc.is_message(message)
