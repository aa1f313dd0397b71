"""The stand-in's state and switches."""

import secrets
import threading
import uuid

from support.standin.endpoint import CURRENT_TOOLS, STATELESS, WITH_HANDSHAKE, ContextStream, Notarium
from support.standin.faults import NAMED, Fault
from support.standin.rest import Rest, error
from support.standin.wire import Response, Server


class StandIn:
    def __init__(self, port=0, tls=None):
        """`tls` is a server's SSLContext."""
        self.port = port
        self.keys = set()
        self.key = self.issue_key()
        self.minted = []
        self.email = "ana@example.com"
        self.team = None
        self.selected = "personal"
        self.team_source = "context"  # Or, as on older servers, "me" or "plan".
        self.workspaces = []
        self.projects = []
        self.indexed = set()
        self.add_workspace("Acme")
        self.hook_context = "Context from the stand-in."

        self.wrapped = False
        self.page_cap = 100
        self.paging = "all"  # Or "has_next", "total_pages", "total", "none", or "list" for a bare array.

        self.device = "approve"
        self.user_code = "KQ7M-22XA"
        self.interval = 0.05
        self.expires_in = 600

        self.tools = list(CURRENT_TOOLS)
        self.sessions = True
        self.event_streams = False
        self.revisions = (*WITH_HANDSHAKE, STATELESS)

        self.notarium_token = f"ntp_{secrets.token_hex(6)}_{secrets.token_hex(24)}"
        self.notarium_auth = True
        self.notarium_scope = "write"
        self.notarium_names_scope = True
        self.notarium_structured = True
        self.notarium_projects = [
            {
                "id": "p1",
                "handle": "acme/website",
                "displayName": "Website",
                "space": "acme",
                "status": "active",
            }
        ]

        self.notarium_former_handles = []

        self.requests = []
        self.tool_calls = []
        self.mcp = ContextStream(self)
        self._notarium = Notarium(self)
        self._rest = Rest(self)
        self._faults = []
        self._lock = threading.Lock()
        self._tls = tls
        self._server = None

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def mcp_url(self):
        return f"{self.url}/mcp"

    @property
    def notarium_url(self):
        return f"{self.url}/notarium"

    @property
    def env(self):
        return {
            "CONTEXTSTREAM_API_URL": self.url,
            "CONTEXTSTREAM_MCP_HTTP_URL": self.mcp_url,
            "CTXUP_HTTP_TIMEOUT": "5",
        }

    def issue_key(self):
        key = f"cs_{secrets.token_hex(20)}"
        self.keys.add(key)
        return key

    def revoke(self, key):
        self.keys.discard(key)

    def add_workspace(self, name, **fields):
        self.workspaces.append({"id": str(uuid.uuid4()), "name": name, **fields})
        return self.workspaces[-1]

    def add_project(self, name, workspace_id=None, **fields):
        workspace_id = workspace_id or self.workspaces[0]["id"]
        self.projects.append({"id": str(uuid.uuid4()), "name": name, "workspace_id": workspace_id, **fields})
        return self.projects[-1]

    def requests_to(self, path, method=None):
        return [
            request
            for request in self.requests
            if path in (request.path, request.path.removeprefix("/api/v1")) and method in (None, request.method)
        ]

    def notify(self, method):
        """Send a notification to every client that is listening on the ContextStream endpoint."""
        for inbox in list(self.mcp.listeners):
            inbox.put({"jsonrpc": "2.0", "method": method})

    def fail(self, path, fault, times=None, *, method=None, retry_after=1, location=None):
        """Misbehave on `path` (with or without /api/v1; "*" is any), `times` times or else until heal().

        `fault` is an HTTP status, a wire.Response to send as it is, "html", "redirect", "silence", "drip"
        (a body that never ends), "hang_up", or "work_then_502" or "work_then_hang_up" (after doing the work).
        """
        assert not isinstance(fault, str) or fault in NAMED, f"choose a status or one of {NAMED}"
        other_origin = f"{self.url.replace('127.0.0.1', 'localhost')}/elsewhere"
        self._faults.append(Fault(path, fault, times, method, retry_after, location or other_origin))

    def heal(self):
        self._faults.clear()

    def start(self):
        self._server = Server(self.port, self._answer, self._tls)
        self.port = self._server.server_address[1]
        return self

    def stop(self):
        if not self._server.stopping.is_set():
            self._server.stop()
        self.mcp.open_sessions.clear()

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            fault = next((fault for fault in self._faults if fault.matches(request)), None)
            if fault and fault.times:
                fault.times -= 1
        return fault.respond(request, self._route, self._server.stopping) if fault else self._route(request)

    def _route(self, request):
        endpoint = {"/mcp": self.mcp, "/notarium/mcp": self._notarium}.get(request.path)
        if endpoint:
            return endpoint.answer(request, self._server.stopping)
        if request.path.startswith("/api/v1/"):
            return self._rest.answer(request)
        if request.path == "/notarium/api/health":
            return Response(200, {"ok": True})
        if request.path == "/device" and request.query.get("user_code") == self.user_code:
            self.device = "approve"
            return Response(200, b"Approved. Go back to the terminal.\n", {"Content-Type": "text/plain"})
        return error(404, "No such route")
