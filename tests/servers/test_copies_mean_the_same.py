"""A copy means what its source means, or that editor gets none and the exit code is 1."""

import http.server
import json
import threading

import pytest

from support.configs import config_of, edit_json, entry_of, load
from support.sandbox import write

URL = "https://example.com/mcp"


def give(sandbox, editor, entries, project=None, **settings):
    config = config_of(sandbox, editor, project=project)
    return write(config.path, json.dumps({config.dialect.container[0]: entries, **settings}, indent=2))


def commands_in(sandbox, editor):
    return {name: each["command"] for name, each in load(config_of(sandbox, editor).path)["mcpServers"].items()}


def states(sandbox, name):
    (server,) = (each for each in sandbox.run("list", "--json").json["servers"] if each["name"] == name)
    return {copy["editor"]: copy["enabled"] for copy in server["editors"]}


@pytest.mark.parametrize(
    "names",
    [
        ["天气", "地图", "com.alpha/mcp", "com.beta/mcp"],
        ["a.b", "a/b", "a b", "a-b"],
        ["x" * 70 + "1", "x" * 70 + "2", "café", "cafè", "...", "acme/opencontext"],
    ],
)
def test_every_server_gets_a_name_of_its_own_and_keeps_it(sandbox, names):
    give(sandbox, "vscode", {name: {"command": f"run{number}"} for number, name in enumerate(names)})
    sandbox.run("copy", "--all", "--editors", "vscode,claude")
    assert sorted(commands_in(sandbox, "claude").values()) == [f"run{number}" for number in range(len(names))]
    assert "opencontext" not in commands_in(sandbox, "claude")
    sandbox.run("copy", "--all", "--editors", "vscode,claude", "--check")


@pytest.mark.parametrize("flags", [(), ("--from", "vscode")])
def test_a_short_name_never_replaces_an_unrelated_server(sandbox, flags):
    give(sandbox, "vscode", {"com.acme/search": {"command": "acme"}})
    give(sandbox, "claude", {"search": {"command": "mine"}})
    sandbox.run("copy", "--all", "--editors", "claude", *flags)
    assert commands_in(sandbox, "claude") == {"search": "mine", "com-acme-search": "acme"}


def test_a_renamed_copy_follows_its_source(sandbox):
    source = give(sandbox, "vscode", {"com.acme/search": {"command": "old"}})
    sandbox.run("copy", "--all", "--editors", "claude")
    edit_json(source, lambda data: data["servers"]["com.acme/search"].update(command="new"))
    sandbox.run("copy", "com.acme/search", "--from", "vscode", "--editors", "claude")
    assert commands_in(sandbox, "claude") == {"search": "new"}


@pytest.mark.parametrize("how", ["excluded", "allowed", "enablement", "claude", "copilot"])
def test_a_server_that_is_switched_off_outside_its_entry_is_copied_off_or_not_at_all(sandbox, how):
    entries, project = {"x": {"command": "run"}}, None
    if how == "claude":
        give(sandbox, "claude", entries, project := sandbox.repository())
        write(project / ".claude/settings.local.json", '{"disabledMcpjsonServers": ["x"]}')
    elif how == "copilot":
        give(sandbox, "copilot-cli", entries)
        write(sandbox.home / ".copilot/settings.json", '{"disabledMcpServers": ["x"]}')
    else:
        give(sandbox, "gemini", entries, mcp={how: ["x" if how == "excluded" else "y"]})
        if how == "enablement":
            write(sandbox.home / ".gemini/mcp-server-enablement.json", '{"x": {"enabled": false}}')
    result = sandbox.run("copy", "x", "--editors", "codex,cursor", code=1)
    assert entry_of(sandbox, "codex", "x", project)["enabled"] is False
    assert entry_of(sandbox, "cursor", "x", project) is None and "not copied, because" in result.out
    assert not any(states(sandbox, "x").values())


def test_a_key_that_the_editor_ignores_switches_nothing_off(sandbox):
    for editor in ("claude", "gemini"):
        give(sandbox, editor, {"x": {"command": "run", "disabled": True}})
    write(sandbox.home / ".codex/config.toml", '[mcp_servers.x]\ncommand = "run"\ndisabled = true\n')
    assert states(sandbox, "x") == {"claude": True, "codex": True, "gemini": True}
    sandbox.run("disable", "x")
    assert entry_of(sandbox, "codex", "x")["enabled"] is False and not any(states(sandbox, "x").values())


@pytest.mark.parametrize(
    ("editor", "entry", "reason"),
    [
        ("claude", {"type": "ws", "url": "wss://example.com"}, "transport ws"),
        ("vscode", {"command": "run", "envFile": ".env"}, "envFile"),
        ("vscode", {"command": "run", "sandboxEnabled": True}, "sandbox"),
        ("vscode", {"command": "run", "env": {"K": "${input:k}"}}, "${input:k}"),
        ("goose", {"type": "stdio", "cmd": "run", "env_keys": ["TOKEN"]}, "env_keys"),
        ("gemini", {"command": "run", "excludeTools": ["drop_table"]}, "limits its tools"),
        ("gemini", {"httpUrl": URL, "oauth": {"clientId": "mine"}}, "signs in"),
        ("cursor", {"command": "run", "url": URL}, "both a command and a URL"),
        ("cursor", {"command": "run", "args": "--all"}, "type in `args`"),
        ("cursor", {"command": "run", "args": [None, {"a": 1}]}, "type in `args`"),
        ("cursor", {"command": "run", "env": {"A": None, "B": [1]}}, "type in `env`"),
        ("cursor", {"command": "run", "env": ["A=1"]}, "type in `env`"),
        ("cursor", {"url": URL, "headers": {"A": 1}}, "type in `headers`"),
        ("cline", {"command": "run", "disabled": "yes"}, "type in `disabled`"),
        ("cursor", {"command": "run", "env": {"A": "${A}"}}, "only text"),
        ("cursor", {"command": "run", "env": {"A": "pa$word"}}, "only text"),
    ],
)
def test_what_cannot_be_carried_over_fails_and_the_rest_is_copied(sandbox, editor, entry, reason):
    fine = {"cmd" if editor == "goose" else "command": "fine"}
    give(sandbox, editor, {"x": entry, "fine": fine})
    first, second = (sandbox.run("copy", "--all", "--editors", "qwen", code=1) for _ in range(2))
    assert reason in first.err and first.err == second.err
    assert commands_in(sandbox, "qwen") == {"fine": "fine"}


def test_a_dollar_that_is_meant_for_the_program_reaches_it(sandbox):
    give(sandbox, "cursor", {"x": {"command": "sh", "args": ["-c", 'echo "$0 $1"', "${TEAM} $HOME", "${env:WHO}"]}})
    sandbox.run("copy", "--all", "--editors", "gemini,claude")
    for editor in ("gemini", "claude"):
        entry = entry_of(sandbox, editor, "x")
        assert "${TEAM}" not in str(entry["args"]) and "$HOME" not in str(entry["args"])
        assert sandbox.spawn(*entry["args"], env={"WHO": "me"}).out == "${TEAM} $HOME me\n"
    sandbox.run("copy", "--all", "--editors", "cursor,gemini,claude", "--check")


@pytest.mark.parametrize("editor", ["claude-desktop", "cline"])
@pytest.mark.parametrize(
    "server", [("--env", "T=${T}", "--", "run"), ("--", "run", "${T}"), ("--url", URL, "--header", "K: ${T}")]
)
def test_a_variable_is_refused_where_it_would_not_arrive(sandbox, editor, server):
    result = sandbox.run("add", "x", "--editors", f"{editor},codex", *server, code=1)
    assert "--secret T" in result.err and entry_of(sandbox, editor, "x") is None and entry_of(sandbox, "codex", "x")


@pytest.fixture(params=["challenge", "metadata"])
def oauth_url(request):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(401)
            hint = ' resource_metadata="http://127.0.0.1/x"' * (request.param == "challenge")
            self.send_header("WWW-Authenticate", f"Bearer{hint}")
            self.end_headers()

        def do_GET(self):
            self.send_response(200 if self.path.endswith("oauth-authorization-server") else 404)
            self.end_headers()
            self.wfile.write(b'{"authorization_endpoint": "http://127.0.0.1/authorize"}')

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


def test_a_server_that_needs_oauth_gets_no_bridge(sandbox, oauth_url):
    added = sandbox.run("add", "x", "--editors", "claude-desktop,cursor", "--url", oauth_url, code=1)
    copied = sandbox.run("copy", "x", "--editors", "claude-desktop", code=1)
    assert "Connectors" in added.err and "Connectors" in copied.err
    assert entry_of(sandbox, "claude-desktop", "x") is None and entry_of(sandbox, "cursor", "x")


@pytest.mark.slow
def test_doctor_names_oauth_for_a_bridge_that_was_added_offline(sandbox, oauth_url):
    sandbox.run("add", "x", "--editors", "claude-desktop", "--url", oauth_url, "--offline")
    said = sandbox.run("doctor", code=1).text
    assert "Connectors" in said and "expired" not in said


@pytest.mark.parametrize("is_disabled", [False, True])
def test_remove_takes_a_copied_server_from_its_source_too(sandbox, is_disabled):
    give(sandbox, "cursor", {"old": {"command": "run"}})
    sandbox.run("copy", "old", "--editors", "claude,codex")
    if is_disabled:
        sandbox.run("disable", "old")
    assert sandbox.run("remove", "old").out.count(" removed\n") == 3
    assert sandbox.run("list", "--json").json["servers"] == []


def test_remove_leaves_another_server_of_that_name_as_it_is(sandbox):
    give(sandbox, "cursor", {"x": {"command": "mine"}})
    sandbox.run("add", "x", "--editors", "claude", "--", "run")
    sandbox.run("disable", "x")
    assert "A different server called x stays in Cursor" in sandbox.run("remove", "x").out
    assert states(sandbox, "x") == {"cursor": False}


def test_a_disabled_server_with_an_odd_name_can_be_removed(sandbox):
    give(sandbox, "cursor", {"a.b/c": {"command": "run"}})
    sandbox.run("disable", "a.b/c")
    sandbox.run("remove", "a.b/c")
    assert sandbox.run("list", "--json").json["servers"] == []


def test_copy_all_shows_each_servers_results_together(sandbox):
    give(
        sandbox, "claude", {"a": {"command": "cat"}, "b": {"type": "sse", "url": URL}, "c": {"type": "ws", "url": URL}}
    )
    assert sandbox.run("copy", "--all", "--editors", "codex,gemini", code=1).out.splitlines()[:10] == [
        "a, user level",
        "  ✓ Codex          copied",
        "  ✓ Gemini CLI     copied",
        "    a comes from Claude Code: cat",
        "b, user level",
        "  ✓ Gemini CLI     copied",
        "  ✗ Codex          not copied, because it does not take the older SSE transport",
        f"    b comes from Claude Code: {URL} (SSE)",
        "c, user level",
        "  ✗ not copied, because in Claude Code it uses the transport ws",
    ]


def test_under_a_manifest_only_the_teams_editors_get_a_projects_server(sandbox):
    project = sandbox.repository()
    sandbox.run("setup", "--provider", "local", "--editors", "claude,cursor", "--scope", "global", "--no-verify")
    write(project / "ctxup.toml", 'version = 1\neditors = ["claude"]\n[providers.local]\n')
    give(sandbox, "cursor", {"mine": {"command": "run"}})
    sandbox.run("add", "docs", "--scope", "project", "--url", URL)
    sandbox.run("copy", "mine", "--scope", "project")
    assert list(load(project / ".mcp.json")["mcpServers"]) == ["docs", "mine"] and not (project / ".cursor").exists()
    sandbox.run("add", "docs", "--scope", "project", "--editors", "cursor", "--url", URL)
    assert entry_of(sandbox, "cursor", "docs", project)


def test_all_projects_covers_those_that_an_editor_lists_or_that_secure_touched(sandbox):
    listed, touched = (sandbox.repository(sandbox.root / name) for name in ("listed", "touched"))
    write(
        sandbox.home / ".claude.json", json.dumps({"projects": {str(listed): {}, "/gone": {}, str(sandbox.home): {}}})
    )
    give(sandbox, "claude", {"a": {"command": "run"}}, listed)
    write(touched / ".gitignore", ".mcp.json\n")
    give(sandbox, "claude", {"b": {"command": "run", "env": {"TOKEN": "ghp_" + "a1B2c3D4e5" * 3}}}, touched)
    sandbox.run("secure", cwd=touched)
    assert [each["name"] for each in sandbox.run("list", "--all-projects", "--json").json["servers"]] == ["a", "b"]


def test_disable_and_remove_reach_the_copies_that_got_another_name(sandbox):
    entries = {"com.acme/search": {"command": "acme"}, "search": {"command": "mine"}}
    write(sandbox.home / ".cursor/mcp.json", json.dumps({"mcpServers": entries}))
    sandbox.run("copy", "--all", "--editors", "codex")
    codex = sandbox.home / ".codex/config.toml"
    sandbox.run("disable", "com.acme/search")
    assert codex.read_text().count("enabled = false") == 1
    sandbox.run("remove", "com.acme/search")
    assert "acme" not in codex.read_text() and "mine" in codex.read_text()
    assert "acme" not in sandbox.run("list").out
