"""A request that `bridge` or `serve` has read gets its answer, or the exit code is 1."""

import json
import subprocess
import sys

import pytest

from ctxup.net.handshake import RemoteEndpoint, handshake_all
from support.sandbox import CTXUP
from support.standin.wire import Response, Server
from support.stateless_server import stateless_server

HELLO = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}


def request(request_id, method, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def script(*messages):
    opening = request("hello", "initialize", **HELLO), {"jsonrpc": "2.0", "method": "notifications/initialized"}
    return "".join(json.dumps(each) + "\n" for each in (*opening, *messages))


class Remote:
    """Answers a call with its arguments, after `seconds` if that is one of them."""

    def __init__(self):
        self.redirects, self.pages, self.seen = {}, {}, []
        self.server = Server(0, self.answer)
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}/mcp"

    def answer(self, http):
        self.seen.append(http)
        if http.path in self.redirects:
            status, location = self.redirects[http.path]
            return Response(status, b"", {"Location": location})
        message = http.body or {}
        if "id" not in message:
            return Response(202)
        params, envelope = message.get("params", {}), {"jsonrpc": "2.0", "id": message["id"]}
        if message["method"] == "initialize":
            result = {**HELLO, "capabilities": {"tools": {}}, "serverInfo": {"name": "remote", "version": "1"}}
        elif message["method"] == "tools/list" and self.pages:
            if params.get("cursor") not in self.pages:
                return Response(200, envelope | {"error": {"code": -32602, "message": "Invalid cursor"}})
            name, following = self.pages[params.get("cursor")]
            result = {"tools": [{"name": name, "inputSchema": {}}], "nextCursor": following}
        else:
            self.server.stopping.wait(params.get("seconds", 0))
            result = {"tools": [], **params}
        if params.get("batched"):
            batch = [{"jsonrpc": "2.0", "method": "notifications/message"}, envelope | {"result": result}]
            return Response(200, f"data: {json.dumps(batch)}\n\n".encode(), {"Content-Type": "text/event-stream"})
        return Response(200, envelope | {"result": result})


@pytest.fixture
def remote():
    running = Remote()
    yield running
    running.server.stop()


def bridge(sandbox, remote, *messages, **options):
    done = sandbox.spawn("bridge", "--no-key", "--url", remote.url, stdin=script(*messages), **options)
    hello, *answers = map(json.loads, done.out.splitlines())
    assert "result" in hello
    return answers


@pytest.mark.slow
def test_the_bridge_waits_for_slow_and_queued_calls_after_its_input_has_ended(sandbox, remote):
    calls = [request(number, "tools/call", seconds=4 * (number == 0)) for number in range(300)]
    answers = bridge(sandbox, remote, *calls)
    assert sorted(each["id"] for each in answers if "result" in each) == list(range(300))


@pytest.mark.slow
def test_a_call_that_the_server_never_answers_gets_an_error_and_exit_code_1(sandbox, remote):
    batch = [request(1, "tools/call", seconds=600), request(2, "tools/call")]
    [answers] = bridge(sandbox, remote, batch, env={"CTXUP_HTTP_TIMEOUT": "3"}, code=1)
    assert {each["id"]: "result" in each for each in answers} == {1: False, 2: True}


@pytest.mark.slow
def test_batches_and_repeated_ids(sandbox, remote):
    notification = {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 3}}
    mixed = [request(1, "ping"), notification, 7, request(2, "tools/call"), request(3, "tools/call", seconds=600)]
    twice = request(4, "tools/call", n=1), request(4, "tools/call", n=2)

    answers = bridge(sandbox, remote, mixed, cancel, [notification], [], *twice, request(5, "tools/call", batched=True))

    [batch] = [each for each in answers if isinstance(each, list)]
    assert {each["id"]: "result" in each for each in batch} == {1: True, 2: True, None: False}
    singles = [each for each in answers if each is not batch]
    assert sorted(each["result"]["n"] for each in singles if each.get("id") == 4) == [1, 2]
    assert [each["error"]["code"] for each in singles if "error" in each] == [-32600]
    assert [each.get("method", "answer") for each in singles if each.get("id", 5) == 5] == [
        "notifications/message",
        "answer",
    ]


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_within_the_origin_is_followed_with_the_key(sandbox, remote, status):
    remote.redirects = {"/mcp": (status, "/mcp/"), "/mcp/": (status, f"{remote.url}/v2?x=1")}
    [answer] = handshake_all(sandbox.host(), [RemoteEndpoint(remote.url, {"Authorization": "Bearer k"})])
    assert answer.server_name == "remote"
    assert (remote.seen[-1].path, remote.seen[-1].bearer) == ("/mcp/v2", "k")


@pytest.mark.parametrize(
    ("status", "location"),
    [(307, "/mcp"), (302, "/moved"), (307, "//localhost:{port}/moved"), (307, "https://127.0.0.1:{port}/moved")],
)
def test_any_other_redirect_is_named_and_gets_no_key(sandbox, remote, status, location):
    remote.redirects = {"/mcp": (status, location.format(port=remote.server.server_address[1]))}
    [answer] = handshake_all(sandbox.host(), [RemoteEndpoint(remote.url, {"Authorization": "Bearer k"})])
    assert answer.code == "redirect" and {each.path for each in remote.seen} == {"/mcp"}


@pytest.mark.parametrize(
    ("pages", "tools"),
    [
        ({None: ("a", ""), "": ("b", "c"), "c": ("c", None)}, "abc"),
        ({None: ("a", "b"), "b": ("b", "")}, "ab"),
        ({None: ("a", ""), "": ("a", "")}, "a"),
    ],
    ids=["a cursor", "the end, and refused", "the end, and taken for the start"],
)
def test_an_empty_cursor(sandbox, remote, pages, tools):
    remote.pages = pages
    assert handshake_all(sandbox.host(), [RemoteEndpoint(remote.url)])[0].tools == tuple(tools)


@pytest.mark.slow
def test_a_script_reaches_a_server_that_is_only_stateless(sandbox):
    with stateless_server() as server:
        answers = bridge(sandbox, server, [request(1, "ping"), request(2, "tools/list"), request(3, "prompts/list")])
    assert {each["id"]: list(each.get("result", ["error"])) for each in answers[0]} == {
        1: [],
        2: ["tools"],
        3: ["error"],
    }


def saves(count):
    arguments = ({"topic": f"note-{number}", "content": f"Note {number}."} for number in range(count))
    return [request(number, "tools/call", name="save_context", arguments=each) for number, each in enumerate(arguments)]


@pytest.mark.slow
def test_serve_finishes_saves_that_take_longer_than_any_fixed_wait(sandbox):
    sandbox.repository()
    # Each save takes a while, and any timed wait for a thread runs out at once.
    program = """
import sys, threading, time
from ctxup.__main__ import main
from ctxup.memory.mcp import stdio
call, join = stdio.call_tool, threading.Thread.join
stdio.call_tool = lambda *arguments: time.sleep(0.1) or call(*arguments)
threading.Thread.join = lambda self, timeout=None: join(self, timeout and 0)
sys.exit(main())
"""
    done = sandbox.spawn("-c", program, "serve", program=(sys.executable,), stdin=script(*saves(5)))
    assert len(done.out.splitlines()) == 6
    assert len(list(sandbox.project.glob(".opencontext/note-*.md"))) == 5


@pytest.mark.slow
@pytest.mark.parametrize("command", ["serve", "bridge"])
def test_answers_that_cannot_be_delivered_make_the_exit_code_1(sandbox, remote, command):
    sandbox.repository()
    flags = ("--no-key", "--url", remote.url) if command == "bridge" else ()
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([CTXUP, command, *flags], env=sandbox.env, cwd=sandbox.project, **pipes) as process:
        process.stdout.close()
        process.stdin.write(script(*saves(3)).encode())
        process.stdin.close()
        assert process.wait(60) == 1
    assert len(list(sandbox.project.glob(".opencontext/note-*.md"))) == (3 if command == "serve" else 0)
