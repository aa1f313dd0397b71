"""Sends one HTTP request to an MCP server.

It follows a redirect only within the origin, and turns every failure into a JSON-RPC error that names its cause.
"""

import contextlib
import json
from collections.abc import Mapping

import anyio
import httpx2

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.net import faults
from ctxup.net.faults import NetworkError
from ctxup.net.http import encode_headers
from ctxup.net.jsonrpc import MAX_MESSAGE_BYTES, Message, error_response, is_request, parse_message
from ctxup.net.settings import proxy_for, time_limit, tls_context
from ctxup.secrets.positions import secrets_in

SESSION_HEADER = "mcp-session-id"
LAST_EVENT_HEADER = "last-event-id"
POST_HEADERS = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
_MOST_REDIRECTS = 5
_PROTOCOL_HEADERS = ("host", "content-length", "transfer-encoding", LAST_EVENT_HEADER, *POST_HEADERS)


def is_quick_query(message: Message) -> bool:
    """Whether the server should answer this message quickly, and sending it twice is harmless."""
    method = message.get("method", "")
    return method in ("initialize", "server/discover", "ping") or method.endswith("/list")


class HttpStatusError(NetworkError):
    """An HTTP error status, with the body that came with it."""

    def __init__(self, error: NetworkError, body: bytes) -> None:
        super().__init__(error.cause, error.fix, code=error.code)
        vars(self).update(vars(error))
        self.body = body


class HttpTransport(httpx2.AsyncBaseTransport):
    """Sends requests to one server, with our headers, proxy, certificates and limits."""

    def __init__(self, host: Host, url: str, headers: Mapping[str, str]) -> None:
        self.url = url
        self.time_limit = time_limit(host)
        self.secrets: list[str] = []
        self.use_headers(headers)
        self._proxy = proxy = proxy_for(host, url)
        tls = tls_context(host, url)
        proxy_config = httpx2.Proxy(proxy.url, ssl_context=tls if proxy.secure else None) if proxy else None
        # Each call in progress holds a connection, so with a limit there might be none left to cancel one with.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=8)
        self._http = httpx2.AsyncHTTPTransport(verify=tls, proxy=proxy_config, trust_env=False, limits=limits)

    def use_headers(self, headers: Mapping[str, str]) -> None:
        self._headers = encode_headers({"Accept-Encoding": "identity", **headers})
        self.secrets += secrets_in(headers)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        message = parse_message(await request.aread())
        try:
            if request.method != "DELETE":
                return await self.deliver(request, message)
            # Ending the session is optional, and must not delay an exit.
            return await self.send(request, message, limit=1)
        except CtxupError as error:
            return self._response_for_error(message, error)

    async def deliver(self, request: httpx2.Request, message: Message) -> httpx2.Response:
        """Gets a message to the server. The bridge overrides this to retry and reconnect."""
        return await self.send(request, message)

    async def send(self, request: httpx2.Request, message: Message, limit: float = 0) -> httpx2.Response:
        """Makes one attempt. A tool call has no time limit here, because its caller decides when to give up."""
        unlimited = is_request(message) and not is_quick_query(message)
        limit = limit or self.time_limit
        try:
            with anyio.fail_after(None if unlimited else limit):
                return await self._exchange(request, message)
        except TimeoutError:
            raise faults.timed_out(self.url, limit) from None
        except (httpx2.HTTPError, OSError, UnicodeError) as error:
            raise faults.connection_error(self.url, error, self._proxy, self.secrets) from None

    async def _exchange(self, request: httpx2.Request, message: Message) -> httpx2.Response:
        """Sends the request and validates the response. An event stream is passed on unread."""
        headers = httpx2.Headers(self._headers)
        headers.update(
            [
                (name, value)
                for name, value in request.headers.raw
                if name.lower().startswith(b"mcp-") or name.lower().decode() in _PROTOCOL_HEADERS
            ]
        )
        response = await self._follow_redirects(request, headers)
        kind = response.headers.get("content-type", "").lower()
        is_stream = kind.startswith("text/event-stream") and (is_request(message) or request.method == "GET")
        if response.is_success and is_stream:
            return response
        body = await self._read_body(response)
        if not response.is_success:
            error = faults.status_error(self.url, response.status_code, response.headers, body, self.secrets)
            raise HttpStatusError(error, body)
        if request.method == "GET" or (is_request(message) and not _is_answer_to(parse_message(body), message)):
            raise faults.unexpected_body(self.url, body, "an MCP message")
        kept = {name: value for name, value in response.headers.items() if name.startswith("mcp-")}
        return httpx2.Response(response.status_code, headers={**kept, "content-type": "application/json"}, content=body)

    async def _follow_redirects(self, request: httpx2.Request, headers: httpx2.Headers) -> httpx2.Response:
        """Follows 307 and 308, which keep the method and body. Another origin never gets our headers."""
        url, redirects = request.url, 0
        while True:
            response = await self._http.handle_async_request(
                httpx2.Request(
                    request.method, url, headers=headers, content=request.content, extensions=request.extensions
                )
            )
            if response.status_code not in (307, 308) or "location" not in response.headers:
                return response
            try:
                url = url.join(response.headers["location"])
            except httpx2.InvalidURL:
                return response
            redirects += 1
            origin, own = ((each.scheme, each.host, each.port) for each in (url, request.url))
            if origin != own or redirects > _MOST_REDIRECTS:
                return response
            await response.aclose()

    async def _read_body(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        async with contextlib.aclosing(response):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_MESSAGE_BYTES:
                    raise faults.bad_reply(self.url, f"sent more than {MAX_MESSAGE_BYTES // 2**20} MB at once")
        return bytes(body)

    def _response_for_error(self, message: Message, error: CtxupError) -> httpx2.Response:
        """Builds the response that reports a failure to the caller."""
        status = error.status if isinstance(error, HttpStatusError) and error.status else 502
        if not is_request(message):
            return httpx2.Response(status if status >= 400 else 502)
        answer = error_response(message["id"], error)
        # MCP's own errors come with these statuses. Clients need them to negotiate the protocol version.
        if isinstance(error, HttpStatusError) and status in (400, 404):
            match parse_message(error.body):
                case {"jsonrpc": "2.0", "error": {"code": int(), "message": str()} as server_error}:
                    answer["error"] = {**server_error, "message": faults.quote(server_error["message"], self.secrets)}
        return httpx2.Response(200, headers={"content-type": "application/json"}, content=json.dumps(answer))

    async def aclose(self) -> None:
        await self._http.aclose()


def _is_answer_to(reply: Message, request: Message) -> bool:
    return reply.get("jsonrpc") == "2.0" and (
        "error" in reply or ("result" in reply and reply.get("id") == request["id"])
    )
