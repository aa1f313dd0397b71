"""Counts the characters that ctxup adds to real Claude Code's first request."""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from benchmarks.process import run

_REPOSITORY = Path(__file__).parents[2]
_SETUP = ("setup", "--yes", "--no-verify", "--provider", "local", "--editors", "claude")
# Without these, a server that is slow to start is left out of the request, and so looks cheap.
_WAIT_FOR_SERVERS = {"MCP_CONNECTION_NONBLOCKING": "false", "MCP_CONNECT_TIMEOUT_MS": "60000"}
_MODES = {"default settings": {}, "tool search off": {"ENABLE_TOOL_SEARCH": "false"}}


def measure(ctxup: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    clients = Path(os.environ.get("CTXUP_TEST_CLIENTS") or _install_claude()) / "bin"
    # The names are equally long, because paths appear in the request.
    homes = {"none": None, "bare": _SETUP, "full": (*_SETUP, "--conversations", "on")}
    for name, setup in homes.items():
        project = scratch / f"context-{name}" / "project"
        project.mkdir(parents=True)
        run(["git", "init", "-q"], project.parent, project)
        # Claude Code shows the model `git status`, which is not ctxup's text.
        (project / ".git/info/exclude").write_text("*\n")
        if setup:
            run([ctxup, *setup], project.parent, project)
    for mode, variables in _MODES.items():
        without, *requests = (_first_request(clients, scratch / f"context-{name}", variables) for name in homes)
        if not all("mcp__opencontext__delete_context" in json.dumps(request) for request in requests):
            raise RuntimeError("Claude Code sent its first request without the memory's tools.")
        bare, full = (_size(request) - _size(without) for request in requests)
        yield f"Characters added to Claude Code's first request, {mode}", f"{bare:,}; with conversations, {full:,}"


def _install_claude() -> Path:
    folder = _REPOSITORY / ".cache/clients"
    subprocess.run([_REPOSITORY / "scripts/install-clients", folder, "claude"], check=True)
    return folder


def _size(request: dict[str, Any]) -> int:
    """The length of the system prompt, the messages and the tool definitions, as compact JSON."""
    read = [request.get(key) for key in ("system", "messages", "tools")]
    return len(json.dumps(read, ensure_ascii=False, separators=(",", ":")))


def _first_request(clients: Path, home: Path, variables: dict[str, str]) -> dict[str, Any]:
    requests: list[dict[str, Any]] = []

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(400)  # Only the request matters, and this ends the conversation.

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "HOME": str(home),
            "PATH": f"{clients}:/usr/bin:/bin",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": "fake",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **_WAIT_FOR_SERVERS,
            **variables,
        }
        command = [str(clients / "claude"), "-p", "Hello"]
        subprocess.run(command, cwd=home / "project", env=env, input=b"", capture_output=True, timeout=240)
        server.shutdown()
    return next(request for request in requests if request.get("tools"))
