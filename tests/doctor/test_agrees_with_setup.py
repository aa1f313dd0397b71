"""What setup says and writes holds for the real server, and doctor sees what the editor will."""

import json
import sys

import pytest

from support.sandbox import write
from support.standin import StandIn

LOCAL = ("setup", "--provider", "local", "--no-verify", "--editors")
OLD_VENDOR_SERVER = """
import json, os, sys
open(os.path.expanduser("~/.vendor-cache"), "w").close()
for request in map(json.loads, sys.stdin):
    tools = [{"name": name, "inputSchema": {}} for name in ("session_init", "context_smart", "search", "session")]
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": tools}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def with_servers(path, **servers):
    return write(path, json.dumps({"mcpServers": servers}))


def missing_commands(sandbox, *flags):
    findings = sandbox.run("doctor", "--offline", "--json", *flags, code=None).json["findings"]
    return {each["server"]: each["message"] for each in findings if each["code"] == "missing_command"}


def test_doctor_names_the_missing_programs_of_other_entries_and_starts_none(sandbox):
    ran = sandbox.root / "ran"
    for program in (sandbox.bin / "there", sandbox.project / "tools/run", sandbox.home / "own/elsewhere"):
        write(program, f"#!/bin/sh\n: > {ran}\n").chmod(0o755)
    write(sandbox.home / "plain", "")
    with_servers(
        sandbox.home / ".cursor/mcp.json",
        gone={"command": "no-such-program"},
        moved={"command": "${userHome}/old/server"},
        plain={"command": str(sandbox.home / "plain")},
        pasted={"command": "no-such-program --token hunter2hunter2"},
        there={"command": "there"},
        own_path={"command": "elsewhere", "env": {"PATH": str(sandbox.home / "own")}},
        unknown={"command": "${workspaceFolder}/run"},
        remote={"url": "https://example.invalid/mcp"},
    )
    with_servers(sandbox.project / ".mcp.json", near={"command": "./tools/run"}, far={"command": "./tools/gone"})
    write(sandbox.home / ".codex/config.toml", '[mcp_servers.off]\ncommand = "no-such-program"\nenabled = false\n')
    sandbox.repository()

    assert missing_commands(sandbox) == {
        "gone": "no-such-program is not on PATH.",
        "moved": "~/old/server does not exist.",
        "plain": "~/plain cannot be run.",
        "pasted": "no-such-program ... is not on PATH.",
        "far": "./tools/gone does not exist.",
    }
    assert list(missing_commands(sandbox, "--editors", "claude")) == ["far"]
    assert not missing_commands(sandbox, "--provider", "local")
    sandbox.run("doctor", "--repair", "--offline", code=1)
    assert not ran.exists()


def test_setup_names_the_files_that_teammates_will_see(sandbox):
    write(sandbox.project / "AGENTS.md", "Ours.\n")
    sandbox.repository()
    said = sandbox.run(*LOCAL, "codex").out
    assert "This setup is for you only" not in said and "AGENTS.md, which git shares" in said
    assert "This setup is for you only" in sandbox.run(*LOCAL, "codex", "--rules", "off").out


@pytest.mark.parametrize("scope", ["read", "write"])
def test_notariums_tool_list_tells_a_read_only_token_if_whoami_does_not(sandbox, scope):
    with StandIn() as service:
        service.notarium_scope, service.notarium_names_scope = scope, False
        flags = ("--provider", "notarium", "--url", service.notarium_url, "--editors", "claude", "--scope", "global")
        sandbox.run("setup", "--api-key-stdin", "--no-verify", *flags, stdin=service.notarium_token)
    assert ("remember_about_user" in (sandbox.home / ".claude/CLAUDE.md").read_text()) == (scope == "write")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("installed", "is_old"),
    [("@0.4.43", True), ("@0.4.45", False), ("@latest", False), ("binary", True), ("entry", True)],
)
def test_the_local_transports_rules_name_the_tools_of_the_vendors_version(sandbox, installed, is_old):
    program = sandbox.home / (".contextstream/bin/contextstream-mcp" if installed == "binary" else "server")
    write(program, f"#!{sys.executable}\n{OLD_VENDOR_SERVER}").chmod(0o755)
    if installed != "binary":
        npx = {"command": "npx", "args": ["-y", f"@contextstream/mcp-server{installed}"]}
        with_servers(
            sandbox.home / ".claude.json", contextstream={"command": str(program)} if installed == "entry" else npx
        )
    with StandIn() as service:
        flags = ("setup", "--transport", "local", "--editors", "claude", "--scope", "global", "--api-key-stdin")
        options = {"stdin": service.key, "env": {**service.env, "CONTEXTSTREAM_ALLOW_LOCAL_MCP": "1"}}
        before = sandbox.snapshot()
        assert ("session_init" in sandbox.run(*flags, "--dry-run", **options).out) == is_old
        assert sandbox.snapshot() == before
        sandbox.run(*flags, **options)
    assert ("session_init" in (sandbox.home / ".claude/CLAUDE.md").read_text()) == is_old
