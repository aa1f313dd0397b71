"""The bridge: relays MCP messages between an editor's stdio and a streamable HTTP server."""

import asyncio
import contextlib
import json
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import anyio
import anyio.to_thread

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.net import jsonrpc, streamable_http
from ctxup.net.jsonrpc import Deliver, Message, error_response, is_request, object_at
from ctxup.net.reconnecting import ReconnectingTransport
from ctxup.net.stateless_adapter import StatelessAdapter

_NEVER_ANSWERED = ("subscriptions/listen",)
_NOT_JSON = object()


def run_bridge(host: Host, url: str, headers: Mapping[str, str], read_headers: Callable[[], Mapping[str, str]]) -> bool:
    """Relays until stdin has ended and the server has answered. Returns whether every request got its answer.

    After a 401, `read_headers` is asked for a new key.
    """
    transport = ReconnectingTransport(host, url, headers, read_headers)
    source, sink = jsonrpc.claim_stdio()

    async def serve() -> bool:
        return await _Bridge(sink, transport.time_limit).serve(transport, source)

    return anyio.run(serve)


@dataclass(eq=False)
class _Reply:
    """The answers to one line of input. A batch's are written together, once the last has come."""

    is_batch: bool
    missing: int
    answers: list[Message] = field(default_factory=list)


class _Bridge:
    """Moves messages in both directions, and makes sure that every request gets exactly one answer."""

    def __init__(self, sink: int, patience: float) -> None:
        """Once the input has ended, the bridge gives up after `patience` seconds in which nothing has moved."""
        self._sink = sink
        self._patience = patience
        self._inbox: deque[tuple[Any, _Reply]] = deque()
        self._pending: dict[Any, deque[tuple[str, _Reply]]] = {}
        """The method and reply of each request that has no answer yet, by id. A careless script may repeat an id."""
        self._initializing = 0
        self._has_ended = False
        self._lost_output = False
        self._news = anyio.Event()
        self._write_lock = anyio.Lock()
        self._running = anyio.CancelScope()

    async def serve(self, transport: ReconnectingTransport, source: int) -> bool:
        loop = asyncio.get_running_loop()

        def read() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                for line in jsonrpc.read_lines(source):
                    loop.call_soon_threadsafe(self._queue_line, line)
                loop.call_soon_threadsafe(self._queue_line, None)

        # This needs a daemon thread: a read from stdin cannot be cancelled, and not every system can poll it.
        threading.Thread(target=read, daemon=True).start()
        adapter = StatelessAdapter(self._forward_to_editor)
        async with (
            streamable_http.connect(transport, adapter.from_server, listens=True) as adapter.to_server,
            anyio.create_task_group() as adapter.tasks,
        ):
            with self._running:
                await self._forward_all(adapter.from_editor)
            adapter.tasks.cancel_scope.cancel()
        return await self._answer_the_rest() and not self._lost_output

    def _queue_line(self, line: bytes | None) -> None:
        if line is None:
            self._has_ended = True
        else:
            try:
                parsed = json.loads(line)
            except (ValueError, RecursionError):
                parsed = _NOT_JSON
            is_batch = isinstance(parsed, list) and bool(parsed)
            reply = _Reply(is_batch, len(parsed) if is_batch else 1)
            self._inbox.extend((message, reply) for message in (parsed if is_batch else [parsed]))
        self._note_progress()

    def _note_progress(self) -> None:
        self._news.set()
        if self._has_ended:
            self._running.deadline = anyio.current_time() + self._patience

    async def _wait_while(self, condition: Callable[[], object]) -> None:
        while condition():
            self._news = anyio.Event()
            await self._news.wait()

    async def _forward_all(self, send: Deliver) -> None:
        while True:
            await self._wait_while(lambda: not (self._inbox or self._has_ended))
            if not self._inbox:
                break
            if "method" in object_at(self._inbox[0][0]):
                # A script may not wait for the answer to `initialize`, but later messages need its session id.
                await self._wait_while(lambda: self._initializing)
            await self._forward_to_server(*self._inbox.popleft(), send)
            self._note_progress()
        await self._wait_while(lambda: any(each[0][0] not in _NEVER_ANSWERED for each in self._pending.values()))

    async def _forward_to_server(self, message: Any, reply: _Reply, send: Deliver) -> None:
        if not _can_be_forwarded(message):
            code = jsonrpc.PARSE_ERROR if message is _NOT_JSON else jsonrpc.INVALID_REQUEST
            error = CtxupError(jsonrpc.NOT_A_MESSAGE, code="bad_message")
            await self._add_to(reply, error_response(jsonrpc.id_for_error(message), error, code))
            return
        if is_request(message):
            self._pending.setdefault(message["id"], deque()).append((message["method"], reply))
            self._initializing += message["method"] == "initialize"
        else:
            await self._add_to(reply, None)
            if message.get("method") == "notifications/cancelled":
                await self._settle(object_at(message, "params").get("requestId"), None)
        await send(message)

    async def _forward_to_editor(self, message: Message) -> None:
        if "method" in message:
            await self._write(message)
        else:
            await self._settle(message.get("id"), message)
        if message.get("method") in (None, "notifications/progress"):
            self._note_progress()

    async def _settle(self, request_id: Any, answer: Message | None) -> None:
        """Ends a request, without an answer if it was cancelled. A later answer to it is dropped."""
        if waiting := self._pending.get(request_id) if jsonrpc.is_id(request_id) else None:
            method, reply = waiting.popleft()
            if not waiting:
                del self._pending[request_id]
            self._initializing -= method == "initialize"
            await self._add_to(reply, answer)

    async def _answer_the_rest(self) -> bool:
        """Gives an error to each request that the server has not answered. Returns whether there was none."""
        sent = [(request_id, *each) for request_id, waiting in self._pending.items() for each in waiting]
        unsent = list(self._inbox)
        cause = f"The bridge's input was closed, and the server did not answer within {self._patience:g} seconds."
        for request_id, _, reply in sent:
            error = CtxupError(cause, "The call may have run. CTXUP_HTTP_TIMEOUT allows more time.", code="closed")
            await self._add_to(reply, error_response(request_id, error))
        for message, reply in unsent:
            request_id, error = jsonrpc.id_for_error(message), CtxupError(cause, "This was not sent.", code="closed")
            await self._add_to(reply, None if request_id is None else error_response(request_id, error))
        return not unsent and all(method in _NEVER_ANSWERED for _, method, _ in sent)

    async def _add_to(self, reply: _Reply, answer: Message | None) -> None:
        reply.missing -= 1
        reply.answers += [answer] if answer else []
        if reply.answers and not reply.missing:
            await self._write(reply.answers if reply.is_batch else reply.answers[0])

    async def _write(self, message: Message | list[Message]) -> None:
        with anyio.CancelScope(shield=True):
            async with self._write_lock:
                try:
                    await anyio.to_thread.run_sync(jsonrpc.write_all, self._sink, jsonrpc.to_line(message))
                except OSError:
                    self._lost_output = True
                    self._running.cancel()


def _can_be_forwarded(message: Any) -> bool:
    try:
        # Python reads NaN and half of a surrogate pair, which servers need not.
        json.dumps(message, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError):
        return False
    return jsonrpc.is_message(message)
