"""The bridge as an editor runs it, spoken to line by line, in front of the stand-in."""

import contextlib
import json
import os
import queue
import subprocess
import threading
import time

import pytest

from ctxup.net.handshake import StdioEndpoint, handshake_all
from ctxup.secrets.store import Credential, CredentialStore
from support.sandbox import CTXUP
from support.standin import CURRENT_TOOLS, StandIn
from support.standin.wire import Response

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "editor", "version": "1"},
}


@pytest.fixture
def service(sandbox):
    with StandIn() as running:
        CredentialStore(sandbox.host()).save("contextstream", Credential(running.key, running.mcp_url))
        yield running


class Editor:
    def __init__(self, process):
        self.process = process
        self.inbox = queue.SimpleQueue()
        self.count = 0
        threading.Thread(target=lambda: list(map(self.inbox.put, process.stdout)), daemon=True).start()

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.inbox.get(timeout=60))

    def ask(self, method, **params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        answer = self.receive()
        assert answer["id"] == self.count
        return answer

    def search(self):
        return self.ask("tools/call", name="search", arguments={})


@contextlib.contextmanager
def connected(sandbox, *arguments, env=None, code=0):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    variables = {**sandbox.env, "CTXUP_HTTP_TIMEOUT": "4", **(env or {})}
    with subprocess.Popen([CTXUP, "bridge", *arguments], env=variables, encoding="utf-8", **pipes) as process:
        try:
            editor = Editor(process)
            assert "serverInfo" in editor.ask("initialize", **HELLO)["result"]
            editor.send(method="notifications/initialized")
            assert editor.ask("ping")["result"] == {}
            yield editor
            process.stdin.close()
            assert (process.wait(60), process.stderr.read()) == (code, "")
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def posted(service, method):
    return [request for request in service.requests_to("/mcp", "POST") if request.body.get("method") == method]


def test_headers_reach_the_server_and_the_session_is_ended(sandbox, service):
    flags = ("--header", "X-Team: a: b", "--env-header", "X-Token=MINE", "--header", "authorization: other")
    with connected(sandbox, *flags, env={"MINE": "Zoë"}) as editor:
        assert editor.search()["result"]["content"][0]["text"] == "search ran"
    sent = posted(service, "tools/call")[0].headers
    assert sent["authorization"] == f"Bearer {service.key}"
    assert (sent["x-team"], sent["mcp-protocol-version"]) == ("a: b", "2025-06-18")
    assert sent["x-token"].encode("latin-1").decode() == "Zoë"
    assert not service.mcp.open_sessions


@pytest.mark.parametrize("event_streams", [False, True])
@pytest.mark.slow
def test_restart_is_survived(sandbox, service, event_streams):
    service.event_streams = event_streams
    with connected(sandbox) as editor:
        editor.ask("logging/setLevel", level="debug")
        wait_for(lambda: service.mcp.listeners)
        service.restart()
        for number in range(10):
            editor.send(id=f"call {number}", method="tools/call", params={"name": "search"})
        assert all("result" in editor.receive() for _ in range(10))
        assert len(service.tool_calls) == 10
        assert [request.body["params"] for request in posted(service, "initialize")] == [HELLO, HELLO]
        assert len(posted(service, "logging/setLevel")) == 2

        # An editor that is idle still hears the server, however many restarts it takes.
        for _ in range(3 if event_streams else 1):
            service.stop()
            wait_for(lambda: not service.mcp.listeners)
            service.start()
            wait_for(lambda: service.mcp.listeners)
            service.notify("notifications/tools/list_changed")
            assert editor.receive()["method"] == "notifications/tools/list_changed"
    assert not service.mcp.open_sessions


@pytest.mark.slow
def test_each_fault_is_answered_and_no_call_runs_twice(sandbox, service):
    with connected(sandbox) as editor:
        for fault, words, ran in [
            ("work_then_502", "may have run", 1),
            ("work_then_hang_up", "may have run", 1),
            (402, "out of credits", 0),
            (401, "ctxup login", 0),
            ("html", "HTML", 0),
            ("redirect", "does not follow redirects", 0),
            (Response(202), "nothing instead of", 0),
        ]:
            service.tool_calls.clear()
            service.fail("/mcp", fault, times=1, method="POST")
            assert words in editor.search()["error"]["message"]
            assert len(service.tool_calls) == ran
        assert not service.requests_to("/elsewhere")

        service.fail("/mcp", 503, times=1, method="POST")
        assert "result" in editor.ask("tools/list")
        service.fail("/mcp", Response(400, b"Bad Request: No valid session ID provided"), times=1, method="POST")
        assert "result" in editor.search()
        service.stop()
        assert "connection was refused" in editor.search()["error"]["message"]
        service.start()
        assert "result" in editor.search()


def test_rotated_key_is_picked_up_but_not_one_for_another_origin(sandbox, service):
    store = CredentialStore(sandbox.host())
    with connected(sandbox) as editor:
        service.revoke(service.key)
        foreign = service.issue_key()
        store.save("contextstream", Credential(foreign, "http://127.0.0.1:9/mcp"))
        assert "did not accept the key" in editor.search()["error"]["message"]
        store.save("contextstream", Credential(service.issue_key(), service.mcp_url))
        assert "result" in editor.search()
    assert len(service.tool_calls) == 1
    assert foreign not in {request.bearer for request in service.requests}


@pytest.mark.slow
def test_call_that_hangs_holds_up_no_other_and_makes_the_exit_code_1(sandbox, service):
    with connected(sandbox, code=1) as editor:
        service.fail("/mcp", "silence", times=1, method="POST")
        editor.send(id="slow", method="tools/call", params={"name": "search"})
        wait_for(lambda: posted(service, "tools/call"))
        assert "result" in editor.search()
    assert editor.receive()["error"]["data"]["ctxup"]["code"] == "closed"


def test_script_that_sends_everything_at_once(sandbox, service):
    lines = [
        "\ufeff" + json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}),
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        "",
        "not json",
        '{"jsonrpc": "2.0", "id": 2, "method": "ping", "params": {"half": "\\ud83d"}}',
        '{"jsonrpc": "2.0", "id": 3, "method": "tools/call",'
        ' "params": {"name": "search", "arguments": {"n": 9007199254740993, "none": null}}}',
        '{"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}',
    ]
    result = sandbox.spawn("bridge", stdin="\r\n".join(lines))
    answers = {answer["id"]: answer for answer in map(json.loads, result.out.splitlines())}
    assert (answers[None]["error"]["code"], answers[2]["error"]["code"]) == (-32700, -32600)
    assert answers[3]["result"]["structuredContent"]["arguments"] == {"n": 9007199254740993, "none": None}
    assert posted(service, "notifications/roots/list_changed")
    assert result.err == ""


def test_handshake_through_the_bridge_keeps_the_cause(sandbox, service):
    CredentialStore(sandbox.host()).save("stale", Credential("revoked", service.mcp_url))
    elsewhere = {**sandbox.env, "XDG_STATE_HOME": str(sandbox.root / "other")}
    targets = [
        StdioEndpoint(str(CTXUP), ("bridge", *arguments), elsewhere, sandbox.project)
        for arguments in [
            ("--state-dir", str(sandbox.state)),
            ("stale", "--state-dir", str(sandbox.state)),
            (),
        ]
    ]
    good, stale, missing = handshake_all(sandbox.host(), targets, timeout=120)
    assert (good.tools, stale.code) == (CURRENT_TOOLS, "unauthorized")
    assert "No key is stored for contextstream. Run `ctxup login`." in missing.cause


def test_from_env_maps_settings_to_headers(sandbox, service):
    key = service.issue_key()
    env = {
        **service.env,
        "CONTEXTSTREAM_API_KEY": f" {key}\n",
        "CONTEXTSTREAM_CONTEXT_PACK": "true",
        "CONTEXTSTREAM_TOOLSET": "",
    }
    with connected(sandbox, "--from-env", env=env):
        sent = service.requests[0].headers
    assert sent["authorization"] == f"Bearer {key}"
    assert {name for name in sent if "contextstream" in name} == {"x-contextstream-context-pack-enabled"}


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--url", "http://127.0.0.1:9/mcp"], 1, "is not sent to http://127.0.0.1:9"),
        (["notarium"], 1, "ctxup login --provider notarium"),
        (["other", "--no-key"], 2, "--url"),
        (["--no-key", "--url", "http://example.invalid/mcp"], 2, "--allow-http"),
        (["--header", "nocolon"], 2, "no colon"),
        (["--env-header", "X-Token=UNSET"], 1, "UNSET"),
        (["--provider", "notaruim"], 2, "Did you mean 'notarium'"),
        (["--offline"], 2, "--offline"),
        (["--from-env", "--no-key"], 2, "--from-env"),
    ],
)
def test_refusal_before_anything_is_sent(sandbox, service, arguments, code, words):
    result = sandbox.run("bridge", *arguments, code=code)
    assert words in result.err
    assert (result.out, service.requests) == ("", [])


@pytest.mark.skipif(os.name == "nt", reason="pipes always block there")
def test_pipes_that_do_not_block(sandbox, service):
    (source, to_bridge), (from_bridge, sink) = os.pipe(), os.pipe()
    os.set_blocking(source, False)
    os.set_blocking(sink, False)
    with (
        subprocess.Popen([CTXUP, "bridge"], env=sandbox.env, stdin=source, stdout=sink) as process,
        open(from_bridge) as process.stdout,
        open(to_bridge, "w") as process.stdin,
    ):
        os.close(source)
        os.close(sink)
        editor = Editor(process)
        editor.ask("initialize", **HELLO)
        large = {"text": "x" * 2**20}
        assert (
            editor.ask("tools/call", name="search", arguments=large)["result"]["structuredContent"]["arguments"]
            == large
        )
