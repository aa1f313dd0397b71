"""An MCP server on loopback that speaks only revision 2026-07-28, checked against the SDK's types."""

import contextlib
import queue

from mcp_types import _v2026_07_28 as schema

from support.standin.wire import Response, Server

REVISION = "2026-07-28"
_REQUESTS = {
    "server/discover": schema.DiscoverRequest,
    "tools/list": schema.ListToolsRequest,
    "tools/call": schema.CallToolRequest,
    "subscriptions/listen": schema.SubscriptionsListenRequest,
}


class StatelessServer:
    def __init__(self):
        self.requests, self.notifications, self.refusal = [], queue.SimpleQueue(), -32022
        self.server = Server(0, self._answer)
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}/mcp"

    def _answer(self, request):
        if request.method != "POST":
            return Response(405)
        message = request.body
        self.requests.append(message)
        method, envelope = message.get("method"), {"jsonrpc": "2.0", "id": message.get("id")}
        headers = request.headers.get("mcp-protocol-version"), request.headers.get("mcp-method")
        if method not in _REQUESTS or headers != (REVISION, method):
            data = {"supported": [REVISION], "requested": "2025-11-25"}
            return Response(400, envelope | {"error": {"code": self.refusal, "message": "Unsupported", "data": data}})
        _REQUESTS[method].model_validate(message)
        if method == "subscriptions/listen":
            return Response(200, self._events(), {"Content-Type": "text/event-stream"})
        return Response(200, envelope | {"result": {"resultType": "complete", **_result(method, message["params"])}})

    def _events(self):
        while not self.server.stopping.is_set():
            with contextlib.suppress(queue.Empty):
                method = self.notifications.get(timeout=0.05)
                yield f'data: {{"jsonrpc": "2.0", "method": "{method}"}}\n\n'.encode()


def _result(method, params):
    uncached = {"cacheScope": "private", "ttlMs": 0}
    if method == "server/discover":
        info = {"io.modelcontextprotocol/serverInfo": {"name": "modern", "version": "1"}}
        capabilities = {"tools": {"listChanged": True}}
        return {"supportedVersions": [REVISION], "capabilities": capabilities, "_meta": info, **uncached}
    if method == "tools/list":
        return {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}], **uncached}
    if params.get("requestState") != "asked":
        form = {"type": "object", "properties": {"name": {"type": "string"}}}
        question = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": form}}
        return {"resultType": "input_required", "inputRequests": {"who": question}, "requestState": "asked"}
    return {"content": [{"type": "text", "text": f"Hello, {params['inputResponses']['who']['content']['name']}"}]}


@contextlib.contextmanager
def stateless_server():
    running = StatelessServer()
    try:
        yield running
    finally:
        running.server.stop()
