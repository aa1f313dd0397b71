"""Added servers in a project that git or a manifest shares."""

import json
import shlex

import pytest

from support.configs import entry_of, load
from support.sandbox import write

INIT = ("init", "--editors", "claude,codex", "--save-manifest", "--no-verify")


def test_add_says_how_to_get_a_server_into_the_manifest_and_that_works(sandbox):
    sandbox.repository()
    sandbox.run(*INIT)
    flags = ("--scope", "project", "--cwd", "tools", "--timeout", "20")
    hint = sandbox.run("add", "db", *flags, "--", "srv").out.partition("does not list db")[2].split("`")[1]

    sandbox.run(*shlex.split(hint)[1:], "--no-verify")

    saved = load(sandbox.project / "ctxup.toml")["servers"]
    assert saved == {"db": {"command": ["srv"], "cwd": "tools", "timeout": 20}}
    assert str(sandbox.root) not in json.dumps(entry_of(sandbox, "claude", "db", sandbox.project))
    sandbox.run("sync", "--check")


def test_the_advice_for_a_commands_secret_in_a_tracked_file_works(sandbox):
    write(sandbox.project / ".mcp.json", "{}")
    sandbox.repository()
    add = ("add", "db", "--scope", "project", "--editors", "claude")
    refused = sandbox.run(*add, "--env", "TOKEN=s3cr3t-9f8e7d6c5b4a", "--", "srv", code=1).err
    assert "--api-key-stdin" not in refused and "--env 'NAME=${NAME}'" in refused
    sandbox.run(*add, "--env", "TOKEN=${TOKEN}", "--", "srv")


@pytest.mark.parametrize(
    ("server", "addition", "shown"),
    [
        ('command = ["./run"]', 'cwd = "/elsewhere"', 'start in "/elsewhere" and run for x: ./run'),
        ('url = "https://example.com/mcp"', 'type = "sse"', "use SSE to reach x at https://example.com/mcp"),
    ],
)
def test_a_new_key_that_bears_on_what_runs_needs_consent_again(sandbox, server, addition, shown):
    text = f'version = 1\nrules_version = 3\neditors = ["claude"]\n[servers.x]\n{server}\n'
    path = write(sandbox.project / "ctxup.toml", text)
    sandbox.run("sync", "--trust")
    write(path, f"{text}{addition}\n")
    assert shown in sandbox.run("sync", code=1).err


def test_placeholders_that_the_first_release_wrote_as_text_still_pass_its_check(sandbox):
    """The manifest, the entries and the words of the consent are as 0.1.0 produced them."""
    args, env = ["${workspaceFolder}", "${env:DSN}"], {"A": "${HOME}/x", "B": "{env:B}", "C": "${C}"}
    table = f"command = {json.dumps(['srv', *args])}\n[servers.db.env]\n"
    table += "".join(f'{name} = "{value}"\n' for name, value in env.items())
    write(sandbox.project / "ctxup.toml", f'version = 1\neditors = ["cursor", "zed"]\n[servers.db]\n{table}')
    cursor = {"type": "stdio", "command": "srv", "args": args, "env": env | {"C": "${env:C}"}}
    zed = {"command": "srv", "args": args, "env": {"A": "${HOME}/x", "B": "{env:B}"}}
    write(sandbox.project / ".cursor/mcp.json", json.dumps({"mcpServers": {"db": cursor}}))
    write(sandbox.project / ".zed/settings.json", json.dumps({"context_servers": {"db": zed}}))
    sandbox.repository()

    sandbox.run("sync", "--check")
    consent = f"run for db: srv '${{workspaceFolder}}' '${{env:DSN}}' with {json.dumps(env)}\n"
    assert consent in sandbox.run("sync", code=1).err

    sandbox.run("sync", "--trust")
    assert entry_of(sandbox, "cursor", "db", sandbox.project)["env"]["A"] == "${env:HOME}/x"
    assert entry_of(sandbox, "zed", "db", sandbox.project)["args"][0] == "launch"
    sandbox.run("sync", "--check")
