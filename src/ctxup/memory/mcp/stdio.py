"""Serves the memory over stdio.

Editors send their first request to the model without our tools unless we are ready within about a second, which
is how long the MCP SDK takes to import. So this speaks the protocol itself, and loads the memory at the first call.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from ctxup.base.known_projects import keeps_conversations
from ctxup.base.own_folders import default_folders
from ctxup.memory.mcp.client import Client
from ctxup.memory.mcp.roots import ClientRoots, folders_in
from ctxup.memory.mcp.server import SERVER_INFO, call_tool, tool_list, tool_named
from ctxup.memory.mcp.tools import INSTRUCTIONS, Tool
from ctxup.net import jsonrpc
from ctxup.net.jsonrpc import Message, RpcError, object_at

if TYPE_CHECKING:
    from ctxup.memory.projects import Projects

_ROOTS = "roots"
_ABOUT = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}

Answer = Message | Callable[[], Message | None] | None
"""A response, or the work that will give one, or None if there is nothing to say."""


def serve_stdio(open_projects: "Callable[[], Projects]", state_dir: str) -> int:
    """Serves until stdin has ended and every call has run. Returns the exit code: 1 if an answer was not delivered."""
    source, sink = jsonrpc.claim_stdio()
    lost_output = threading.Event()

    def write(line: bytes) -> None:
        try:
            jsonrpc.write_all(sink, line)
        except OSError:  # The client has gone. The saves that it sent still run.
            lost_output.set()

    connection = ClientSession(open_projects, write, partial(keeps_conversations, state_dir))
    for line in jsonrpc.read_lines(source):
        connection.receive(line)
    return 0 if connection.close() and not lost_output.is_set() else 1


class ClientSession:
    """One client. Tool calls run in order on a thread of their own, and everything else is answered at once."""

    def __init__(
        self,
        open_projects: "Callable[[], Projects]",
        write: Callable[[bytes], None],
        has_conversations: Callable[[], bool] = lambda: False,
    ) -> None:
        self._projects = cache(open_projects)
        self._has_conversations = has_conversations
        """Asked for each request, so that turning the setting off also stops a server that is running."""
        self._write = write
        self._write_lock = threading.Lock()
        self._client = Client()
        self._roots = ClientRoots(self._send)
        self._capabilities: Message | None = None
        """What the client declared in `initialize`, if it has sent that."""
        self._cancelled: dict[str, threading.Event] = {}
        """For each call that has no answer yet, by the `repr` of its id, whether the client has cancelled it."""
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def receive(self, line: bytes) -> None:
        try:
            parsed = json.loads(line.decode())
        except (ValueError, RecursionError):
            self._send(RpcError(jsonrpc.PARSE_ERROR, jsonrpc.NOT_A_MESSAGE).response(None))
            return
        is_batch = isinstance(parsed, list) and bool(parsed)
        answers = [self._answer(each) for each in (parsed if is_batch else [parsed])]
        if any(map(callable, answers)):
            self._jobs.put(partial(self._deliver, answers, is_batch))
        else:
            self._deliver(answers, is_batch)

    def close(self) -> bool:
        """Waits for the queued calls, however many. Returns whether all of them ran."""
        self._roots.close()
        self._jobs.put(None)
        self._worker.join()
        return self._jobs.empty()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()

    def _deliver(self, answers: list[Answer], is_batch: bool) -> None:
        responses = [response for each in answers if (response := each() if callable(each) else each)]
        if responses:
            self._send(responses if is_batch else responses[0])

    def _send(self, message: Message | list[Message]) -> None:
        with self._write_lock:
            self._write(jsonrpc.to_line(message))

    def _answer(self, message: Any) -> Answer:
        if not jsonrpc.is_message(message):
            return RpcError(jsonrpc.INVALID_REQUEST, jsonrpc.NOT_A_MESSAGE).response(jsonrpc.id_for_error(message))
        method, params = message.get("method"), object_at(message, "params")
        if jsonrpc.is_request(message):
            try:
                return self._answer_request(message["id"], method, params)
            except RpcError as error:
                return error.response(message["id"])
        if method is None:
            self._roots.receive(message)
        elif method == "notifications/roots/list_changed":
            self._roots.changed()
        elif method == "notifications/cancelled" and (cancelled := self._cancelled.get(repr(params.get("requestId")))):
            cancelled.set()
        return None

    def _answer_request(self, request_id: int | str, method: str, params: Message) -> Answer:
        if method == "initialize":
            return jsonrpc.response(request_id, self._initialize(params))
        is_stateless = _is_stateless(params)
        if method == "ping":
            result = {}
        elif method == "server/discover" and is_stateless:
            result = {**_ABOUT, **_NOT_CACHED, "supportedVersions": jsonrpc.STATELESS_REVISIONS}
        elif method not in ("tools/list", "tools/call"):
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, "Method not found. This server has only tools.")
        elif self._capabilities is None and not is_stateless:
            raise RpcError(jsonrpc.INVALID_PARAMS, "Send initialize first.")
        elif method == "tools/list":
            result = {
                **tool_list(with_conversations=self._has_conversations()),
                **(_NOT_CACHED if is_stateless else {}),
            }
        else:
            tool = tool_named(params.get("name"), with_conversations=self._has_conversations())
            if not isinstance(params.get("arguments"), dict | None):
                raise RpcError(jsonrpc.INVALID_PARAMS, "The arguments must be an object.")
            cancelled = self._cancelled[repr(request_id)] = threading.Event()
            return partial(self._answer_call, request_id, tool, params, cancelled)
        return _response(request_id, params, result)

    def _initialize(self, params: Message) -> Message:
        asked, known = params.get("protocolVersion"), jsonrpc.HANDSHAKE_REVISIONS
        if not isinstance(asked, str):
            raise RpcError(jsonrpc.INVALID_PARAMS, "initialize needs a protocolVersion.")
        self._capabilities = object_at(params, "capabilities")
        self._client.introduce(object_at(params, "clientInfo"))
        return {"protocolVersion": asked if asked in known else known[-1], "serverInfo": SERVER_INFO, **_ABOUT}

    def _answer_call(
        self, request_id: int | str, tool: Tool, params: Message, cancelled: threading.Event
    ) -> Message | None:
        """A cancelled call gets no answer. It does not start, but one that has started is never cut short."""
        try:
            answer = _response(request_id, params, self._call(tool, params, cancelled))
        except Exception as error:  # One call's fault must not end the server.
            sys.excepthook(*sys.exc_info())
            answer = RpcError(jsonrpc.INTERNAL_ERROR, f"Unexpected {type(error).__name__}.").response(request_id)
        self._cancelled.pop(repr(request_id), None)
        return None if cancelled.is_set() else answer

    def _call(self, tool: Tool, params: Message, cancelled: threading.Event) -> Message:
        projects, is_stateless = self._projects(), _is_stateless(params)
        capabilities = object_at(params, "_meta", jsonrpc.CAPABILITIES_KEY) if is_stateless else self._capabilities
        self._client.introduce(object_at(params, "_meta", jsonrpc.CLIENT_KEY))
        roots = (capabilities or {}).get(_ROOTS)
        if projects.root or not isinstance(roots, dict) or cancelled.is_set():
            folders = []
        elif not is_stateless:
            folders = self._roots.get(announces_changes=roots.get("listChanged") is True)
        elif (given := object_at(params, "inputResponses", _ROOTS)) or params.get("requestState") is not None:
            folders = folders_in(given)
        else:
            # In these revisions a server cannot send requests. It answers with a question, and the client calls again.
            question = {_ROOTS: {"method": "roots/list"}}
            return {"resultType": "input_required", "inputRequests": question, "requestState": _ROOTS}
        return (
            {}
            if cancelled.is_set()
            else call_tool(tool, object_at(params, "arguments"), projects, folders, self._client)
        )


def _is_stateless(params: Message) -> bool:
    """Whether a request stands by itself, with no handshake. Raises if it names a revision that we do not speak."""
    revision = object_at(params, "_meta").get(jsonrpc.REVISION_KEY)
    if not isinstance(revision, str) or revision in jsonrpc.HANDSHAKE_REVISIONS:
        return False
    if revision not in jsonrpc.STATELESS_REVISIONS:
        details = {"supported": jsonrpc.STATELESS_REVISIONS, "requested": revision}
        raise RpcError(jsonrpc.UNSUPPORTED_REVISION, "Unsupported protocol version", details)
    return True


def _response(request_id: int | str, params: Message, result: Message) -> Message:
    envelope = {"resultType": "complete", "_meta": {jsonrpc.SERVER_KEY: SERVER_INFO}} if _is_stateless(params) else {}
    return jsonrpc.response(request_id, envelope | result)


def serve_if_plain(arguments: list[str]) -> int | None:
    """Serves without loading Typer if the only flags are --no-project and --state-dir. Otherwise returns None."""
    no_project = arguments[:1] == ["--no-project"]
    match arguments[no_project:]:
        case []:
            state_dir = None
        case ["--state-dir", state_dir] if not state_dir.startswith("-"):
            pass
        case _:
            return None
    if os.isatty(0):
        return None

    def open_projects() -> "Projects":
        from ctxup.base.host import Host
        from ctxup.memory.projects import served_projects

        return served_projects(Host.current(), state_dir=state_dir, no_project=no_project)

    default_state_dir = default_folders(sys.platform, os.path.expanduser("~"), os.environ)[0]
    return serve_stdio(open_projects, os.path.expanduser(state_dir) if state_dir else default_state_dir)
