import os
import sys
import textwrap
import time

import pytest

from ctxup.base.errors import CtxupError
from ctxup.net.handshake import Handshake, RemoteEndpoint, StdioEndpoint, call_tool, handshake_all
from support.sandbox import write
from support.standin import CURRENT_TOOLS, StandIn
from support.standin.wire import Response

SERVER = """
    import json, os, sys
    print("a banner that is not JSON", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "initialize":
            info = {"name": "plain", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        elif request["method"] == "tools/list":
            later = (request.get("params") or {}).get("cursor")
            names = sorted(os.environ) if later else [os.path.basename(os.getcwd())]
            result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
            result["nextCursor"] = "more"
        else:
            continue
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@pytest.fixture
def service():
    with StandIn() as running:
        yield running


def remote(service):
    return RemoteEndpoint(service.mcp_url, {"Authorization": f"Bearer {service.key}"})


def script(sandbox, source, *arguments, **env):
    file = write(sandbox.root / f"server{len(list(sandbox.root.iterdir()))}.py", textwrap.dedent(source))
    return StdioEndpoint(sys.executable, ("-S", str(file), *arguments), {"LANG": "C.UTF-8", **env}, sandbox.project)


def greet(sandbox, target, **options):
    return handshake_all(sandbox.host(), [target], **options)[0]


def test_importing_loads_no_heavy_library(sandbox):
    modules = (
        "ctxup.net.handshake, ctxup.secrets.store, ctxup.providers.notarium.api, ctxup.providers.contextstream.api"
    )
    check = f"import sys, {modules}; print(sorted({{'mcp', 'httpx', 'keyring', 'anyio'}} & set(sys.modules)))"
    assert sandbox.spawn("-c", check, program=[sys.executable]).out == "[]\n"


@pytest.mark.parametrize("event_streams", [False, True])
@pytest.mark.parametrize("revisions", [("2025-03-26",), ("2026-07-28",), ("2025-11-25", "2026-07-28")])
def test_remote_server_of_any_revision(sandbox, service, revisions, event_streams):
    service.revisions, service.event_streams = revisions, event_streams
    refuses_initialize = revisions == ("2026-07-28",)
    assert greet(sandbox, remote(service)) == Handshake("contextstream", CURRENT_TOOLS, refuses_initialize)
    assert not service.mcp.open_sessions


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        (401, "unauthorized", "did not accept the key"),
        (402, "out_of_credits", "No credits left"),
        (404, "not_found", "HTTP 404"),
        (429, "rate_limited", "Try again in 1 s"),
        (503, "server_error", "HTTP 503"),
        ("html", "bad_reply", "an HTML page"),
        (Response(200, {"ok": True}), "bad_reply", "instead of an MCP message"),
        ("redirect", "redirect", "/elsewhere"),
        ("hang_up", "unreachable", "broke"),
        ("silence", "timeout", "within 1 seconds"),
        ("drip", "timeout", "within 1 seconds"),
    ],
)
def test_remote_fault_is_named(sandbox, service, fault, code, words):
    service.fail("/mcp", fault)
    error = greet(sandbox, remote(service), timeout=1 if code == "timeout" else 20)
    assert (error.code, words in str(error)) == (code, True), error
    assert not service.requests_to("/elsewhere")


def test_server_that_repeats_the_key(sandbox, service):
    for status in (200, 400, 401):
        body = {"jsonrpc": "2.0", "id": None, "error": {"code": -1, "message": f"no {service.key}\x1b[2J"}}
        service.fail("/mcp", Response(status, body), times=1)
        message = str(greet(sandbox, remote(service)))
        assert "no ********" in message
        assert "\x1b" not in message


def test_one_bad_target_does_not_stop_the_rest(sandbox, service):
    with StandIn() as gone:
        pass
    targets = [
        remote(gone),
        RemoteEndpoint("${UNSET}/mcp", {}),
        RemoteEndpoint(service.mcp_url, {"X-Key": "two\nlines"}),
        StdioEndpoint("no-such-server", (), sandbox.env, sandbox.project),
        StdioEndpoint(str(write(sandbox.root / "plain.txt", "")), (), {}, sandbox.project),
        StdioEndpoint(sys.executable, (), {}, sandbox.root / "moved"),
        StdioEndpoint(sys.executable, ("\0",), {}, sandbox.project),
        remote(service),
    ]
    done = []
    *failed, last = handshake_all(sandbox.host(), targets, on_done=lambda: done.append(1))
    assert [error.code for error in failed] == ["unreachable", "usage", "bad_header", "no_command"] + [
        "cannot_start"
    ] * 3
    assert "refused" in failed[0].cause
    assert (last.server_name, len(done)) == ("contextstream", len(targets))


def test_child_gets_exactly_its_environment_and_every_page_is_read(sandbox):
    found = greet(sandbox, script(sandbox, SERVER, ONLY="this"))
    assert found.server_name == "plain"
    assert [name for name in found.tools if not name.startswith("__CF")] == ["project", "LANG", "ONLY"]


def test_child_that_dies_is_quoted_without_its_secrets(sandbox):
    source = """
        import os, sys
        print("starting", file=sys.stderr)
        sys.exit(f"refused {os.environ['MY_TOKEN']} and {sys.argv[2]}")
    """
    error = greet(sandbox, script(sandbox, source, "--api-key", "opensesame", MY_TOKEN="swordfish"))
    assert error.code == "exited"
    assert error.cause.endswith(
        "exited with code 1 before it answered. Its last output was: refused ******** and ********"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_silent_child_and_its_own_child_are_ended(sandbox):
    source = """
        import os, signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.fork()
        open(f"{os.getpid()}.pid", "w").close()
        time.sleep(600)
    """
    assert greet(sandbox, script(sandbox, source), timeout=2).code == "timeout"
    started = [int(file.stem) for file in sandbox.project.glob("*.pid")]
    assert len(started) == 2
    deadline = time.monotonic() + 20
    while any(os.path.exists(f"/proc/{number}/cwd") for number in started):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_child_that_floods_its_output_meets_the_deadline(sandbox):
    error = greet(sandbox, script(sandbox, "while True: print('noise')"), timeout=1)
    assert error.code == "timeout"


def test_tool_call_and_tool_error(sandbox, service):
    reply = call_tool(sandbox.host(), remote(service), "search", {"query": "é"})
    assert (reply.text, reply.structured["arguments"]) == ("search ran", {"query": "é"})
    with pytest.raises(CtxupError, match="Unknown tool nothing") as caught:
        call_tool(sandbox.host(), remote(service), "nothing", {})
    assert caught.value.code == "tool_error"
