"""The client's side of MCP's streamable HTTP: a POST for each message, and event streams for what comes back."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

import anyio
import httpx2
from anyio.abc import TaskGroup

from ctxup.base.errors import CtxupError
from ctxup.net import faults
from ctxup.net.jsonrpc import (
    MAX_MESSAGE_BYTES,
    Deliver,
    Message,
    error_response,
    is_message,
    is_request,
    object_at,
    parse_message,
    parse_messages,
    to_line,
)
from ctxup.net.mcp_http import LAST_EVENT_HEADER, POST_HEADERS, SESSION_HEADER, HttpTransport
from ctxup.net.routing_headers import RoutingHeaders

_RESUME_ATTEMPTS = 2
# Each request holds a connection, and a script may pipe in thousands. The others wait their turn.
_REQUESTS_AT_ONCE = 64


@contextlib.asynccontextmanager
async def connect(transport: HttpTransport, deliver: Deliver, *, listens: bool = False) -> AsyncIterator[Deliver]:
    """Yields a function that sends a message. `deliver` gets the server's, with one answer for every request.

    If it `listens`, that includes the messages that belong to no request. The session is ended on leaving.
    """
    async with transport:
        try:
            async with anyio.create_task_group() as tasks:
                session = _Session(transport, tasks, deliver, listens)
                yield session.send
                tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await session.end()


@dataclass
class _Position:
    """How far an event stream has been read, so that it can be resumed."""

    event_id: str = ""
    pause: float = 1.0


class _Session:
    def __init__(self, transport: HttpTransport, tasks: TaskGroup, deliver: Deliver, listens: bool) -> None:
        self._transport = transport
        self._tasks = tasks
        self._deliver = deliver
        self._wants_to_listen = listens
        self._routing = RoutingHeaders()
        self._session_id = ""
        self._requests: dict[str, anyio.CancelScope] = {}
        """The requests that have no answer yet, by the `repr` of their id."""
        self._turns = anyio.Semaphore(_REQUESTS_AT_ONCE)
        self._unsent: set[anyio.CancelScope] = set()

    async def send(self, message: Message) -> None:
        """Starts a request without waiting for it. Any other message is sent at once, so that order is kept."""
        method, headers = message.get("method"), self._routing.headers_for(message)
        is_cancellation = method == "notifications/cancelled"
        cancelled = self._requests.get(repr(object_at(message, "params").get("requestId"))) if is_cancellation else None
        if is_request(message):
            scope = self._requests[repr(message["id"])] = anyio.CancelScope()
            self._unsent.add(scope)
            self._tasks.start_soon(self._ask, message, headers, scope)
        elif is_cancellation and (self._routing.is_stateless or cancelled in self._unsent):
            # In the stateless revisions, a client cancels a request by closing its connection.
            if cancelled:
                cancelled.cancel()
        else:
            await self._http("POST", headers, message)
            if method == "notifications/initialized" and self._session_id and self._wants_to_listen:
                self._wants_to_listen = False
                self._tasks.start_soon(self._listen)

    async def end(self) -> None:
        if self._session_id:
            await self._http("DELETE", self._routing.headers_for({}))

    async def _http(self, verb: str, headers: dict[str, str], message: Message | None = None) -> httpx2.Response:
        session = {SESSION_HEADER: self._session_id} if self._session_id else {}
        request = httpx2.Request(
            verb,
            self._transport.url,
            headers={**POST_HEADERS, **session, **headers},
            content=to_line(message) if message else None,
            extensions={"timeout": {"connect": self._transport.time_limit}},
        )
        response = await self._transport.handle_async_request(request)
        response.request = request
        return response

    async def _ask(self, message: Message, headers: dict[str, str], scope: anyio.CancelScope) -> None:
        with scope:
            async with self._turns:
                self._unsent.discard(scope)
                response = await self._http("POST", headers, message)
                if message["method"] == "initialize":
                    self._session_id = response.headers.get(SESSION_HEADER, "")
                try:
                    answer = await self._answer_in(response)
                except CtxupError as error:
                    answer = error_response(None, error)
            self._routing.learn(message["method"], object_at(answer, "result"))
            await self._deliver({**answer, "id": message["id"]})
        self._unsent.discard(scope)
        if self._requests.get(repr(message["id"])) is scope:
            del self._requests[repr(message["id"])]

    async def _answer_in(self, response: httpx2.Response) -> Message:
        url = self._transport.url
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            if is_message(answer := parse_message(await response.aread())) and "method" not in answer:
                return answer
            raise faults.bad_reply(url, "sent an answer that is not JSON-RPC")
        position, failures = _Position(), 0
        while True:
            if response.is_success and (streamed := await self._read_events(response, position)):
                return streamed
            failures = 0 if response.is_success else failures + 1
            if not position.event_id or failures == _RESUME_ATTEMPTS:
                raise faults.bad_reply(url, "ended its event stream without an answer")
            await anyio.sleep(position.pause)
            response = await self._open_stream(position)

    async def _listen(self) -> None:
        position = _Position()
        while (response := await self._open_stream(position)).is_success:
            with contextlib.suppress(CtxupError):
                if answer := await self._read_events(response, position):
                    await self._deliver(answer)
            await anyio.sleep(position.pause)

    async def _open_stream(self, position: _Position) -> httpx2.Response:
        can_resume = position.event_id and position.event_id.isascii()
        resume = {LAST_EVENT_HEADER: position.event_id} if can_resume else {}
        return await self._http("GET", self._routing.headers_for({}) | resume)

    async def _read_events(self, response: httpx2.Response, position: _Position) -> Message | None:
        """Delivers the server's own messages until an answer comes. Returns that, or None if the stream ends first."""
        try:
            async for event in httpx2.EventSource(response, max_event_size=MAX_MESSAGE_BYTES):
                position.event_id = event.id or position.event_id
                position.pause = position.pause if event.retry is None else min(event.retry, 60_000) / 1000
                if event.event != "message" or not event.data:
                    continue
                if not (messages := parse_messages(event.data)):
                    raise faults.bad_reply(self._transport.url, "sent an event that is not JSON-RPC")
                for message in (each for each in messages if "method" in each):
                    await self._deliver(message)
                if answer := next((each for each in messages if "method" not in each), None):
                    return answer
        except httpx2.SSEError:
            raise faults.bad_reply(self._transport.url, "sent an event stream that cannot be read") from None
        except (httpx2.HTTPError, OSError):
            return None
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()
        return None
