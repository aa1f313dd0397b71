"""Lets an editor that opens with `initialize` use a server that speaks only the stateless revisions.

Messages pass untouched until the server refuses `initialize`. From then on the adapter keeps the session's state,
repeats it in each request's `_meta`, and turns the server's `input_required` results into requests to the editor.
"""

import asyncio
import itertools
from typing import Any

import anyio
from anyio.abc import TaskGroup

from ctxup.net import jsonrpc
from ctxup.net.jsonrpc import Deliver, Message, RpcError, is_request, object_at

_LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
_CANCELLED = "notifications/cancelled"
_STATELESS_FIELDS = ("resultType", "cacheScope", "ttlMs")
_MOST_QUESTIONS = 20


class StatelessAdapter:
    to_server: Deliver
    tasks: TaskGroup

    def __init__(self, to_editor: Deliver) -> None:
        self._to_editor = to_editor
        self._initialize: Message = {}
        self._meta: Message = {}
        """What we add to the `_meta` of each request. It is empty unless we are translating."""
        self._list_changes: Message = {}
        self._resources: dict[str, None] = {}
        self._listening = anyio.CancelScope()
        self._ids = (f"ctxup-stateless-{number}" for number in itertools.count())
        self._waiting: dict[Any, asyncio.Future[Message]] = {}
        """Our own requests to either side, by id."""
        self._relaying: dict[str, anyio.CancelScope] = {}
        """The editor's requests, by the `repr` of their id."""

    async def from_editor(self, message: Message) -> None:
        method = message.get("method")
        if method == "initialize" and is_request(message):
            self._initialize, self._meta = message, {}
        if not self._meta:
            await self.to_server(message)
        elif is_request(message):
            scope = self._relaying[repr(message["id"])] = anyio.CancelScope()
            self.tasks.start_soon(self._answer, message, scope)
        elif method is None:
            self._take_answer(message)
        elif method == "notifications/initialized":
            self._listen_again()
        elif method == _CANCELLED and (
            named := self._relaying.get(repr(object_at(message, "params").get("requestId")))
        ):
            named.cancel()

    async def from_server(self, message: Message) -> None:
        if "method" in message:
            if not (self._meta and message["method"] == "notifications/subscriptions/acknowledged"):
                await self._to_editor(message)
        elif not self._take_answer(message):
            initialize = self._initialize if message.get("id") == self._initialize.get("id") else {}
            if initialize:
                self._initialize = {}
            if initialize and object_at(message, "error").get("code") in jsonrpc.WANTS_DISCOVERY:
                self.tasks.start_soon(self._discover, initialize, message)
            else:
                await self._to_editor(message)

    def _take_answer(self, answer: Message) -> bool:
        waiting = self._waiting.pop(answer.get("id"), None)
        if waiting and not waiting.done():
            waiting.set_result(answer)
        return waiting is not None

    async def _ask(self, send: Deliver, method: str, params: Message) -> Message:
        """Returns the result, or raises RpcError. If the caller is cancelled, so is the request."""
        request_id = next(self._ids)
        waiting = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            await send(jsonrpc.request(request_id, method, params))
            answer = await waiting
        finally:
            if self._waiting.pop(request_id, None) is not None:
                with anyio.CancelScope(shield=True):
                    await send({"jsonrpc": "2.0", "method": _CANCELLED, "params": {"requestId": request_id}})
        if error := object_at(answer, "error"):
            raise RpcError(error["code"], error["message"], error.get("data"))
        return object_at(answer, "result")

    async def _ask_server(self, method: str, params: Message) -> Message:
        return await self._ask(self.to_server, method, {**params, "_meta": object_at(params, "_meta") | self._meta})

    async def _discover(self, initialize: Message, refusal: Message) -> None:
        """Answers `initialize` from `server/discover`, or passes the refusal on if that fails too."""
        hello = object_at(initialize, "params")
        meta = {
            jsonrpc.REVISION_KEY: jsonrpc.STATELESS_REVISIONS[-1],
            jsonrpc.CAPABILITIES_KEY: object_at(hello, "capabilities"),
            **({jsonrpc.CLIENT_KEY: client} if (client := object_at(hello, "clientInfo")) else {}),
        }
        try:
            about = await self._ask(self.to_server, "server/discover", {"_meta": meta})
        except RpcError:
            await self._to_editor(refusal)
            return
        self._meta, capabilities = meta, object_at(about, "capabilities")
        changing = (
            kind for kind in ("tools", "prompts", "resources") if object_at(capabilities, kind).get("listChanged")
        )
        self._list_changes = {f"{kind}ListChanged": True for kind in changing}
        asked, known = hello.get("protocolVersion"), jsonrpc.HANDSHAKE_REVISIONS
        server = object_at(about, "_meta", jsonrpc.SERVER_KEY) or object_at(about, "serverInfo")
        result = {
            "protocolVersion": asked if asked in known else known[-1],
            "capabilities": capabilities,
            "serverInfo": {"name": "server", "version": ""} | server,
            **({"instructions": about["instructions"]} if about.get("instructions") else {}),
        }
        await self._to_editor(jsonrpc.response(initialize["id"], result))

    async def _answer(self, request: Message, scope: anyio.CancelScope) -> None:
        with scope:
            try:
                result = await self._result_of(request["method"], object_at(request, "params"))
                answer = jsonrpc.response(request["id"], result)
            except RpcError as error:
                answer = error.response(request["id"])
            await self._to_editor(answer)
        self._relaying.pop(repr(request["id"]), None)

    async def _result_of(self, method: str, params: Message) -> Message:
        if method == "logging/setLevel":
            self._meta[_LOG_LEVEL_KEY] = params.get("level")
        elif method == "resources/subscribe":
            self._resources[str(params.get("uri"))] = None
            self._listen_again()
        elif method == "resources/unsubscribe":
            self._resources.pop(str(params.get("uri")), None)
            self._listen_again()
        elif method != "ping":
            return await self._relay(method, params)
        return {}

    async def _relay(self, method: str, params: Message) -> Message:
        """Sends the request again with the editor's answers, for as long as the server has questions."""
        replies: Message = {}
        for _ in range(_MOST_QUESTIONS):
            result = await self._ask_server(method, params | replies)
            if result.get("resultType") != "input_required":
                return {name: value for name, value in result.items() if name not in _STATELESS_FIELDS}
            answers = {
                name: await self._ask(self._to_editor, str(object_at(each).get("method")), object_at(each, "params"))
                for name, each in object_at(result, "inputRequests").items()
            }
            replies = {"inputResponses": answers, "requestState": result.get("requestState")}
            replies = {name: value for name, value in replies.items() if value not in (None, {})}
        raise RpcError(jsonrpc.INTERNAL_ERROR, f"The server still asked for input after {_MOST_QUESTIONS} answers.")

    def _listen_again(self) -> None:
        """Replaces the subscription, which stands in for a session's stream of notifications."""
        self._listening.cancel()
        self._listening = anyio.CancelScope()
        resources = {"resourceSubscriptions": list(self._resources)} if self._resources else {}
        if wanted := self._list_changes | resources:
            self.tasks.start_soon(self._listen, wanted, self._listening)

    async def _listen(self, wanted: Message, scope: anyio.CancelScope) -> None:
        with scope:
            for attempt in itertools.count():
                try:
                    await self._ask_server("subscriptions/listen", {"notifications": wanted})
                except RpcError as error:
                    if error.code != jsonrpc.UNDELIVERED:  # The server has refused, and would again.
                        return
                await anyio.sleep(min(attempt + 1, 30))
