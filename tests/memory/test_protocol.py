import json
import socket
import sys

import anyio
import httpx
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.types.version import KNOWN_PROTOCOL_VERSIONS, LATEST_PROTOCOL_VERSION

from ctxup.memory.mcp.tools import INSTRUCTIONS
from support.sandbox import CTXUP, write

REVISIONS = KNOWN_PROTOCOL_VERSIONS


def connect(server, revision, monkeypatch, **options):
    if revision == LATEST_PROTOCOL_VERSION:
        return Client(server, **options)
    # The client has no setting for the revision that it offers.
    monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", revision)
    return Client(server, mode="legacy", **options)


def over_stdio(sandbox, cwd):
    return StdioServerParameters(command=str(CTXUP), args=["serve"], cwd=cwd, env=sandbox.env)


def url_of(wire):
    return wire.process.stderr.readline().split()[-1]


async def exercise(client, revision):
    async def call(name, failing=False, **arguments):
        result = await client.call_tool(name, arguments)
        (block,) = result.content
        assert result.is_error == failing, block.text
        return block.text

    async with client:
        assert client.protocol_version == revision
        assert client.instructions == INSTRUCTIONS
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert len(listed) == 6
        assert all("project_path" in tool.input_schema["properties"] for tool in listed.values())
        if revision == LATEST_PROTOCOL_VERSION:
            reading = {name for name, tool in listed.items() if tool.annotations.read_only_hint}
            assert reading == {"read_context", "search_context", "get_lessons"}
        assert ".opencontext/api.md" in await call("save_context", topic="api", content="# API\nCursors, é")
        assert await call("read_context", topic="api") == "# API\nCursors, é"
        assert "> Cursors, é" in await call("search_context", query="cursor", limit=3)
        await call("capture_lesson", title="Pin it", severity="high", prevention="Use a lock file")
        assert "Prevention: Use a lock file" in await call("get_lessons", severity="high")
        assert "- **api**: API" in await call("read_context")
        assert ".opencontext/api.md" in await call("delete_context", topic="api")
        assert ".opencontext/api.md" in await call("read_context", failing=True, topic="api")


@pytest.mark.parametrize("revision", REVISIONS)
def test_the_official_client_uses_every_tool_over_stdio(sandbox, monkeypatch, revision):
    anyio.run(exercise, connect(over_stdio(sandbox, sandbox.project), revision, monkeypatch), revision)


@pytest.mark.slow
def test_the_official_client_uses_every_tool_over_http(serve, monkeypatch):
    url = url_of(serve("--http", "--port", 0))
    for revision in REVISIONS:
        anyio.run(exercise, connect(url, revision, monkeypatch), revision)


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_server_started_in_home_saves_in_the_clients_root(sandbox, monkeypatch, revision):
    project = sandbox.root / "my é project"
    project.mkdir()

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=project.as_uri())])

    async def save():
        server = over_stdio(sandbox, sandbox.home)
        async with connect(server, revision, monkeypatch, list_roots_callback=roots) as client:
            await client.call_tool("save_context", {"topic": "a", "content": "text"})

    anyio.run(save)
    assert (project / ".opencontext/a.md").read_text() == "text"
    assert not (sandbox.home / ".opencontext").exists()


@pytest.mark.slow
def test_roots_are_asked_again_after_a_change_and_not_awaited_for_ever(sandbox, serve):
    other = sandbox.root / "other"
    other.mkdir()
    wire = serve().greet(roots={"listChanged": True})
    wire.ask("save_context", topic="first", content="text")
    wire.send(id=wire.receive()["id"], result={"roots": [{"uri": other.as_uri()}]})
    wire.answer()
    wire.ask("read_context", topic="first")
    assert wire.answer() == "text"

    wire.send(method="notifications/roots/list_changed")
    wire.ask("save_context", topic="second", content="text")
    assert wire.receive()["method"] == "roots/list"
    while "result" not in wire.receive():
        continue
    assert (other / ".opencontext/first.md").exists()
    assert (sandbox.project / ".opencontext/second.md").exists()


def test_piped_requests_are_all_answered_in_order_with_nothing_else_on_stdout(serve):
    wire = serve().greet()
    wire.process.stdin.write("not json\n")
    wire.ask("save_context", topic="a", content="text")
    wire.ask("read_context", topic="a")
    wire.ask("no_such_tool")
    wire.process.stdin.close()
    replies = {message.get("id"): message for message in map(json.loads, wire.process.stdout)}
    assert replies[2]["result"]["content"][0]["text"] == "text"
    assert replies[3]["error"]["code"] == types.INVALID_PARAMS
    assert wire.process.wait() == 0


def test_a_cancelled_call_neither_runs_nor_is_answered_and_a_ping_does_not_wait(sandbox, serve):
    wire = serve().greet(roots={"listChanged": True})
    wire.ask("read_context")
    question = wire.receive()
    wire.ask("save_context", topic="unwanted", content="text")
    wire.send(method="notifications/cancelled", params={"requestId": 2})
    wire.send(id="ping", method="ping")
    assert wire.receive()["id"] == "ping"
    wire.send(id=question["id"], result={"roots": [{"uri": "https://example.com/"}, {"uri": 7}, None]})
    wire.process.stdin.close()
    assert [json.loads(line)["id"] for line in wire.process.stdout] == [1]
    assert not (sandbox.project / ".opencontext/unwanted.md").exists()


def test_a_bom_garbage_and_a_batch_are_answered(serve):
    wire = serve().greet()

    def answer_to(line):
        wire.process.stdin.buffer.write(line + b"\r\n")
        wire.process.stdin.flush()
        return wire.receive()

    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
    assert answer_to(b"\xef\xbb\xbf" + ping)["result"] == {}
    for garbage in (b"not json", b'"\xff"', b"[" * 100_000):
        assert answer_to(garbage)["error"]["code"] == types.PARSE_ERROR
    for malformed in (b"[]", b"7", b"{}", b'{"jsonrpc":"2.0","id":[],"method":"ping"}'):
        assert answer_to(malformed)["error"]["code"] == types.INVALID_REQUEST
    assert answer_to(b'{"jsonrpc":"2.0","id":"x","method":3}')["id"] == "x"

    call = b'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"read_context"}}'
    batch = answer_to(b"[" + b",".join((call, b'{"jsonrpc":"2.0","method":"note"}', ping, b"7")) + b"]")
    assert [(each["id"], "result" in each) for each in batch] == [(2, True), (1, True), (None, False)]


def test_listing_the_tools_loads_neither_the_sdk_nor_typer(sandbox, serve):
    wire = serve("--no-project", "--state-dir", sandbox.root, program=(sys.executable, "-X", "importtime", CTXUP))
    wire.greet().send(id=1, method="tools/list")
    assert wire.receive()["result"]["tools"]
    wire.process.stdin.close()
    loaded = {line.split("|")[-1].strip() for line in wire.process.stderr}
    assert "ctxup.memory.mcp.tools" in loaded
    assert loaded.isdisjoint({"mcp", "typer", "anyio", "platformdirs"})


def test_a_projects_own_packages_on_pythonpath_are_not_imported(sandbox, serve):
    for name in ("mcp", "json", "queue", "platformdirs", "typer"):
        write(sandbox.project / name / "__init__.py", "raise SystemExit('the project was imported')")
    wire = serve(env={"PYTHONPATH": "."}).greet()
    wire.ask("save_context", topic="a", content="text")
    assert wire.answer().startswith("Saved")
    assert "Forward MCP" in sandbox.spawn("bridge", "--help", env={"PYTHONPATH": "."}).out
    assert sandbox.spawn("hook", "start", "--editor", "claude", stdin="{}", env={"PYTHONPATH": "."}).err == ""


def test_with_no_project_the_list_comes_afresh_from_the_given_state_folder(sandbox, serve):
    state = sandbox.root / "state"
    wire = serve("--no-project", "--state-dir", state).greet()
    wire.ask("read_context")
    assert "ctxup init" in wire.answer()
    places = {str(sandbox.project): {}}
    write(state / "receipt.json", json.dumps({"choices": {"opencontext": {"places": places}}}))
    wire.ask("read_context")
    assert f"- {sandbox.project}" in wire.answer()
    wire.ask("save_context", topic="a", content="text", project_path=str(sandbox.project))
    assert wire.answer().startswith("Saved")


@pytest.mark.slow
def test_http_checks_host_and_origin_on_every_path(serve):
    url = url_of(serve("--http", "--port", 0))
    base = url.removesuffix("mcp")
    assert base.startswith("http://127.0.0.1:")
    with httpx.Client(trust_env=False) as http:
        assert http.get(base).json()["name"] == "opencontext-mcp"
        assert http.get(base, headers={"Origin": "http://localhost:6274"}).status_code == 200
        assert http.post(base + "other", json={}).status_code == 404
        for address in (base, url):
            for name in ("site.example", "localhost.site.example:3032"):
                assert http.post(address, headers={"Host": name}).status_code == 421
            for origin in ("https://site.example", "null", "http://127.0.0.1.site.example"):
                assert http.post(address, headers={"Origin": origin}).status_code == 403


@pytest.mark.slow
def test_http_with_a_token_refuses_requests_without_it(serve):
    url = url_of(serve("--http", "--port", 0, "--token-env", "TOKEN", env={"TOKEN": "sesame\n"}))
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    with httpx.Client(trust_env=False, headers={"Accept": "application/json, text/event-stream"}) as http:
        for headers in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": "Basic sesame"}):
            assert http.post(url, json=request, headers=headers).status_code == 401
        allowed = http.post(url, json=request, headers={"Authorization": "Bearer sesame", "Host": "box.lan"})
    assert len(allowed.json()["result"]["tools"]) == 6


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--http", "--host", "0.0.0.0"], "--token-env"),
        (["--http", "--token-env", "UNSET"], "not set"),
        (["--port", "1"], "--http"),
        (["--root", "~"], "home"),
        (["--root", "/"], "home"),
        (["--root", "missing"], "not a folder"),
        (["--root", ".", "--no-project"], "one of them"),
    ],
)
def test_bad_flags_are_explained(sandbox, arguments, named):
    assert named in sandbox.run("serve", *arguments, code=2).err


def test_a_port_in_use_is_named(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in sandbox.run("serve", "--http", "--port", port, code=1).err
