"""The two MCP endpoints, over streamable HTTP, for revisions with a handshake and those without."""

import json
import queue
import secrets

from support.standin.wire import Response

CURRENT_TOOLS = (
    "init",
    "context",
    "search",
    "session",
    "memory",
    "graph",
    "project",
    "workspace",
    "skill",
    "entity",
    "help",
)
LEGACY_TOOLS = ("session_init", "context_smart", "search", "session", "memory", "graph", "project", "help")
ROUTER_TOOLS = ("operations", "execute_operation", "batch_operations")
NOTARIUM_TOOLS = (
    "whoami",
    "get_my_projects",
    "start_session",
    "search",
    "recall",
    "get_note",
    "list_notes",
    "remember_about_project",
    "remember_about_user",
    "create_note",
    "edit_note",
)
_NOTARIUM_WRITERS = ("remember_about_project", "remember_about_user", "create_note", "edit_note")

WITH_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS = "2026-07-28"
_META = "io.modelcontextprotocol/"
_EVENTS = {"Content-Type": "text/event-stream"}


def _error(status, message, code, text, **more):
    body = {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": code, "message": text, **more}}
    return Response(status, body)


def _event(message):
    return f"event: message\ndata: {json.dumps(message)}\n\n".encode()


class Endpoint:
    name = ""

    def __init__(self, service):
        self.service = service
        self.open_sessions = set()
        self.listeners = []

    def answer(self, request, stopping):
        message = request.body if isinstance(request.body, dict) else {}
        if not self.admits(request):
            response = _error(401, message, -32001, "Unauthorized")
            response.headers["WWW-Authenticate"] = f'Bearer realm="{self.name}"'
            return response
        session = request.headers.get("mcp-session-id")
        if session and session not in self.open_sessions:
            return _error(404, message, -32001, "Session not found")
        if request.method != "POST" and not session:
            return Response(405)
        if request.method == "GET":
            return Response(200, self._listen(stopping), _EVENTS)
        if request.method == "DELETE":
            self.open_sessions.discard(session)
            return Response(200)
        params = message.get("params") or {}
        revision = params.get("_meta", {}).get(f"{_META}protocolVersion")
        if revision and STATELESS in self.service.revisions:
            return self._stateless(request, message, params, revision)
        if message.get("method") == "initialize":
            return self._initialize(message, params)
        if self.keeps_sessions() and not session:
            return _error(400, message, -32600, "Missing session ID")
        if "id" not in message or "method" not in message:
            return Response(202)
        result = self._result(message["method"], params)
        return _error(200, message, -32601, "Method not found") if result is None else self._reply(message, result)

    def _initialize(self, message, params):
        known = [revision for revision in self.service.revisions if revision != STATELESS]
        asked = params.get("protocolVersion")
        if not known:
            return self._unsupported(message, asked)
        agreed = asked if asked in known else known[-1]
        response = self._reply(
            message,
            {
                "protocolVersion": agreed,
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": self._info(),
            },
        )
        if self.keeps_sessions():
            response.headers["Mcp-Session-Id"] = session = secrets.token_hex(8)
            self.open_sessions.add(session)
        return response

    def _stateless(self, request, message, params, revision):
        method = message.get("method")
        routing = {"mcp-protocol-version": revision, "mcp-method": method}
        if method == "tools/call":
            routing["mcp-name"] = params.get("name")
        if any(request.headers.get(name) != value for name, value in routing.items()):
            return _error(400, message, -32020, "A routing header does not match the body")
        if revision != STATELESS:
            return self._unsupported(message, revision)
        if "id" not in message:
            return Response(202)
        discovery = {"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}
        result = discovery if method == "server/discover" else self._result(method, params)
        if result is None:
            return _error(404, message, -32601, "Method not found")
        caching = {} if method == "tools/call" else {"ttlMs": 0, "cacheScope": "private"}
        return self._reply(
            message,
            {**result, **caching, "resultType": "complete", "_meta": {f"{_META}serverInfo": self._info()}},
        )

    def _unsupported(self, message, asked):
        data = {"supported": list(self.service.revisions), "requested": asked}
        return _error(400, message, -32022, "Unsupported protocol version", data=data)

    def _info(self):
        return {"name": self.name, "version": "1.0.0"}

    def _result(self, method, params):
        if method == "ping":
            return {}
        if method == "tools/list":
            return {
                "tools": [
                    {
                        "name": name,
                        "description": f"Stands in for {name}.",
                        "inputSchema": {"type": "object", "properties": {}},
                    }
                    for name in self.tools()
                ]
            }
        if method != "tools/call":
            return None
        name, arguments = params.get("name"), params.get("arguments") or {}
        if name not in self.tools():
            return {"content": [{"type": "text", "text": f"Unknown tool {name}"}], "isError": True}
        self.service.tool_calls.append((name, arguments))
        try:
            text, data = self.call(name, arguments)
        except LookupError as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}
        return {"content": [{"type": "text", "text": text}], **({"structuredContent": data} if data else {})}

    def call(self, name, arguments):
        return f"{name} ran", {"tool": name, "arguments": arguments}

    def _reply(self, message, result):
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return Response(200, _event(reply), dict(_EVENTS)) if self.service.event_streams else Response(200, reply)

    def _listen(self, stopping):
        inbox = queue.SimpleQueue()
        self.listeners.append(inbox)
        try:
            yield b": listening\n\n"
            while not stopping.is_set():
                try:
                    yield _event(inbox.get(timeout=0.1))
                except queue.Empty:
                    continue
        finally:
            self.listeners.remove(inbox)


class ContextStream(Endpoint):
    name = "contextstream"

    def admits(self, request):
        offered = (request.bearer, *map(request.headers.get, ("x-contextstream-api-key", "x-api-key")))
        return not self.service.keys.isdisjoint(offered)

    def keeps_sessions(self):
        return self.service.sessions

    def tools(self):
        return self.service.tools


class Notarium(Endpoint):
    name = "notarium"

    def admits(self, request):
        return not self.service.notarium_auth or request.bearer == self.service.notarium_token

    def keeps_sessions(self):
        return False

    def tools(self):
        hidden = _NOTARIUM_WRITERS if self.service.notarium_scope == "read" else ()
        return [name for name in NOTARIUM_TOOLS if name not in hidden]

    def call(self, name, arguments):
        projects = [item for item in self.service.notarium_projects if item["status"] == "active"]
        handles = [item["handle"] for item in projects]
        known = {*handles, *(each.rpartition("/")[2] for each in handles), *self.service.notarium_former_handles}
        if arguments.get("project") not in (None, *known):
            raise LookupError("No such project")
        if name == "whoami":
            text, data = "You are pat:u1:t1 (ana).", {"principal": "pat:u1:t1", "scope": self.service.notarium_scope}
            if not self.service.notarium_names_scope:
                del data["scope"]
        elif name == "get_my_projects":
            bullets = (f"- {item['displayName']}: `{item['handle']}` ({item['status']})" for item in projects)
            text, data = "\n".join(bullets), {"projects": projects}
        else:
            text, data = super().call(name, arguments)
        return text, data if self.service.notarium_structured else None
