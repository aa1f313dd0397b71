"""Keeps the bridge's session alive when the server restarts or the key changes."""

import contextlib
import json
import re
from collections.abc import AsyncIterator, Callable, Mapping

import anyio
import anyio.to_thread
import httpx2

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.net import faults
from ctxup.net.faults import NetworkError
from ctxup.net.jsonrpc import METHOD_NOT_FOUND, Message, is_request, parse_message
from ctxup.net.mcp_http import (
    LAST_EVENT_HEADER,
    POST_HEADERS,
    SESSION_HEADER,
    HttpStatusError,
    HttpTransport,
    is_quick_query,
)
from ctxup.net.routing_headers import VERSION_HEADER
from ctxup.net.settings import retry_pauses

# The protocol prescribes 404 for a lost session, but many servers send 400 or 401 with one of these messages.
_SESSION_GONE = re.compile(
    rb"(no valid|invalid|unknown|expired) session|session( id)? (not found|expired)|not initialized", re.I
)


class ReconnectingTransport(HttpTransport):
    """Retries requests, and starts a new session when the server has lost the old one.

    The caller keeps using the first session's id. Only this class knows the current one.
    """

    def __init__(
        self, host: Host, url: str, headers: Mapping[str, str], read_headers: Callable[[], Mapping[str, str]]
    ) -> None:
        super().__init__(host, url, headers)
        self._current_headers = headers
        self._read_headers = read_headers
        self._pauses = retry_pauses(host)
        self._session = ""
        self._initialize: Message = {}
        self._session_setup: dict[str, Message] = {}
        """The editor's log level and subscriptions, which are sent again when a new session starts."""
        self._session_lock, self._key_lock = anyio.Lock(), anyio.Lock()
        self._listener_task: int | None = None
        self._listening_session = ""
        self._stale_event_id: str | None = None

    async def deliver(self, request: httpx2.Request, message: Message) -> httpx2.Response:
        # The long-lived GET for server events starts without an event id. Other GETs resume a broken answer.
        if request.method == "GET" and LAST_EVENT_HEADER not in request.headers:
            self._listener_task = anyio.get_current_task().id
        if request.method == "GET" and self._listener_task == anyio.get_current_task().id:
            return await self._listen(request)
        if message.get("method") == "initialize":
            self._initialize, self._session = message, ""
        pauses = iter(self._pauses)
        while True:
            try:
                # A response, or a request to resume one, would mean nothing in a new session.
                response = await self._send_with_recovery(request, message, may_renew="method" in message)
            except NetworkError as error:
                pause = error.pause_before_retry(pauses, repeatable=is_quick_query(message))
                if pause is not None:
                    await anyio.sleep(pause)
                    continue
                if error.may_have_run and not is_quick_query(message):
                    fix = "The call may have run, so it was not sent again."
                    raise CtxupError(error.cause, fix, code=error.code) from None
                raise
            self._remember_session_state(message, response)
            return response

    async def send(self, request: httpx2.Request, message: Message, limit: float = 0) -> httpx2.Response:
        if message.get("method") == "initialize" or not self._session:
            request.headers.pop(SESSION_HEADER, None)
        elif request.method == "DELETE":
            request.headers[SESSION_HEADER] = self._session
        return await super().send(request, message, limit)

    async def _send_with_recovery(
        self, request: httpx2.Request, message: Message, *, may_renew: bool
    ) -> httpx2.Response:
        """Sends the request, recovering once from a lost session and once from a changed key.

        Sending again is safe in these two cases, because the server refused the request without running it.
        """
        may_reread = True
        while True:
            session, headers = self._session, self._current_headers
            if session:
                request.headers[SESSION_HEADER] = session
            if request.method == "GET" and may_renew:
                self._forget_old_events(request, session)
            try:
                return await self.send(request, message)
            except HttpStatusError as error:
                if may_renew and session and _session_is_gone(error):
                    may_renew = False
                    await self._start_new_session(session, request)
                elif may_reread and error.status == 401 and await self._key_changed_from(headers):
                    may_reread = False
                else:
                    raise

    async def _key_changed_from(self, refused: Mapping[str, str]) -> bool:
        """Reads the headers again, and returns whether they now differ from those that the server refused."""
        async with self._key_lock:
            if self._current_headers == refused:
                with contextlib.suppress(CtxupError):
                    fresh = await anyio.to_thread.run_sync(self._read_headers, abandon_on_cancel=True)
                    self.use_headers(fresh)
                    self._current_headers = fresh
        return self._current_headers != refused

    async def _start_new_session(self, lost: str, original: httpx2.Request) -> None:
        """Repeats the editor's `initialize` and setup, unless another task has already replaced the `lost` session."""
        async with self._session_lock:
            if self._session != lost:
                return
            try:
                session = await self._replay({**self._initialize, "id": "ctxup-initialize"}, original, "")
                await self._replay({"jsonrpc": "2.0", "method": "notifications/initialized"}, original, session)
            except NetworkError as error:
                # Even if `initialize` ran, the editor's own message has not been sent.
                error.may_have_run = False
                raise
            for number, message in enumerate(list(self._session_setup.values())):
                with contextlib.suppress(NetworkError):
                    await self._replay({**message, "id": f"ctxup-{number}"}, original, session)
            self._session = session

    async def _replay(self, message: Message, original: httpx2.Request, session: str) -> str:
        """Sends a message whose answer the editor is not waiting for. Returns the session id in the response."""
        headers = dict(POST_HEADERS)
        if session:
            headers[SESSION_HEADER] = session
        if message["method"] != "initialize" and VERSION_HEADER in original.headers:
            headers[VERSION_HEADER] = original.headers[VERSION_HEADER]
        request = httpx2.Request(
            "POST", original.url, headers=headers, content=json.dumps(message), extensions=original.extensions
        )
        try:
            with anyio.fail_after(self.time_limit):
                async with contextlib.aclosing(await super().send(request, message)) as response:
                    async for line in response.aiter_lines():
                        if parse_message(line.removeprefix("data:").encode()).keys() & {"result", "error"}:
                            break
        except TimeoutError:
            raise faults.timed_out(self.url, self.time_limit) from None
        except httpx2.HTTPError as error:
            raise faults.connection_error(self.url, error, None, self.secrets) from None
        return str(response.headers.get(SESSION_HEADER, ""))

    def _remember_session_state(self, message: Message, response: httpx2.Response) -> None:
        method, params = message.get("method"), message.get("params") or {}
        if not is_request(message):
            return
        if method == "initialize":
            self._session = response.headers.get(SESSION_HEADER, "")
        elif method == "logging/setLevel":
            self._session_setup["level"] = message
        elif method == "resources/subscribe":
            self._session_setup[f"resource {params.get('uri')}"] = message
        elif method == "resources/unsubscribe":
            self._session_setup.pop(f"resource {params.get('uri')}", None)

    async def _listen(self, request: httpx2.Request) -> httpx2.Response:
        """Opens the stream of server events. Temporary failures are retried without end."""
        pause = self._pauses[0]
        while True:
            try:
                response = await self._send_with_recovery(request, {}, may_renew=self._listening_session != "")
            except NetworkError as error:
                if not (error.temporary or error.status in (401, 409, 429) or error.code == "timeout"):
                    raise
                await anyio.sleep(max(pause, error.retry_after or 0))
                pause = min(pause * 2, self._pauses[-1] * 8)
            else:
                self._listening_session = request.headers.get(SESSION_HEADER, "")
                return httpx2.Response(
                    200, headers={"content-type": "text/event-stream"}, content=_until_broken(response)
                )

    def _forget_old_events(self, request: httpx2.Request, session: str) -> None:
        """Removes a Last-Event-ID header that belongs to an earlier session."""
        if session != self._listening_session:
            self._stale_event_id = request.headers.get(LAST_EVENT_HEADER, self._stale_event_id)
        if request.headers.get(LAST_EVENT_HEADER) == self._stale_event_id:
            request.headers.pop(LAST_EVENT_HEADER, None)


def _session_is_gone(error: HttpStatusError) -> bool:
    if error.status != 404:
        return error.status in (400, 401) and bool(_SESSION_GONE.search(error.body))
    problem = parse_message(error.body).get("error")
    return not (isinstance(problem, dict) and problem.get("code") == METHOD_NOT_FOUND)


async def _until_broken(response: httpx2.Response) -> AsyncIterator[bytes]:
    """Yields the response's body, and treats a broken connection as its normal end."""
    async with contextlib.aclosing(response):
        with contextlib.suppress(httpx2.HTTPError):
            async for chunk in response.aiter_bytes():
                yield chunk
