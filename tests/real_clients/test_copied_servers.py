"""Real editors start exactly the servers that `list` calls on, with what `add` and `copy` wrote for them."""

import json

import pytest

from ctxup.editors.registry import EDITORS
from ctxup.engine.reading import opened
from support.clients import CLIENTS, only
from support.configs import config_of
from support.sandbox import CTXUP, write
from support.terminal_agents import AGENTS

pytestmark = pytest.mark.real_clients

EVERY = (*CLIENTS, "droid", "pi")


@pytest.fixture
def client(request, sandbox, model):
    sandbox.repository()
    return (CLIENTS | AGENTS)[request.param](sandbox, model)


@pytest.fixture
def recorder(sandbox):
    """A server that saves its folder, its other arguments and its environment in a file named by the first."""
    (sandbox.root / "started").mkdir()
    script = (
        f'#!/bin/sh\nname=$1; shift\n{{ pwd; echo "$@"; env; }} >{sandbox.root}/started/$name\nexec {CTXUP} serve\n'
    )
    server = write(sandbox.root / "server", script)
    server.chmod(0o755)
    return str(server)


def started(client):
    client.trust_folder()
    client.env |= {"WHO": "ana", "UNNAMED": "inherited"}
    if client.id in ("pi", "qwen"):  # pi has no listing, and Qwen Code's also starts the servers that are excluded.
        client.converse("Hello")
    else:
        client.status("plain")
    return {path.name: path.read_text().splitlines() for path in (client.sandbox.root / "started").iterdir()}


def set_keys(sandbox, editor, name, **keys):
    config = config_of(sandbox, editor)
    with opened(config.path) as file:
        slot = config.dialect.slot(name)
        slot.write(file, slot.read(file) | keys)
    config.path.write_text(file.text)


def listed_as_on(sandbox, editor):
    servers = sandbox.run("list", "--json", "--editors", editor).json["servers"]
    return {each["name"] for each in servers if each["editors"][0]["enabled"]}


@only(*EVERY)
def test_on_and_off_and_each_key_mean_to_the_editor_what_they_mean_to_ctxup(sandbox, client, recorder):
    (folder := sandbox.home / "srv").mkdir()
    rich = {"command": recorder, "args": ["rich", "${env:WHO}", "$HOME ${TEXT}"], "cwd": str(folder)}
    servers = {
        name: {"command": recorder, "args": [name]} for name in ("plain", "disabled", "notenabled", "paused", "cwd")
    }
    servers["rich"] = rich | {"env": {"FIXED": "a b", "NAMED": "${env:WHO}"}}
    write(config_of(sandbox, "vscode").path, json.dumps({"servers": servers}))
    sandbox.run("copy", "--all", "--editors", client.id)
    set_keys(sandbox, client.id, "disabled", disabled=True)
    set_keys(sandbox, client.id, "notenabled", enabled=False)
    set_keys(sandbox, client.id, "cwd", cwd=str(folder))
    sandbox.run("disable", "paused")

    ran, dialect = started(client), EDITORS[client.id].dialect

    seen = {
        "on": sorted(ran),
        "uses cwd": ran["cwd"][0] == str(folder),
        "passes its environment": "UNNAMED=inherited" in ran["plain"],
    }
    assert seen == {
        "on": sorted(listed_as_on(sandbox, client.id)),
        "uses cwd": bool(dialect.cwd_key) or "cwd" in dialect.may_honour,
        "passes its environment": dialect.passes_environment,
    }
    assert "paused" not in ran
    assert ran["rich"][:2] == [str(folder), "ana $HOME ${TEXT}"] and {"FIXED=a b", "NAMED=ana"} <= set(ran["rich"])


OUTSIDE_SWITCHES = {
    "claude": (".claude/settings.json", {"deniedMcpServers": [{"serverName": "off"}]}),
    "gemini": (".gemini/mcp-server-enablement.json", {"off": {"enabled": False}}),
    "qwen": (".qwen/settings.json", {"mcp": {"excluded": ["off"]}}),
    "copilot-cli": (".copilot/settings.json", {"disabledMcpServers": ["off"]}),
}


@only(*OUTSIDE_SWITCHES)
def test_a_switch_outside_the_entry_is_judged_as_the_editor_judges_it(sandbox, client, recorder):
    file, settings = OUTSIDE_SWITCHES[client.id]
    write(sandbox.home / file, json.dumps(settings))
    for name in ("plain", "off"):
        sandbox.run("add", name, "--editors", client.id, "--", recorder, name)
    assert set(started(client)) == listed_as_on(sandbox, client.id) == {"plain"}


@only("claude")
def test_claude_code_does_not_start_a_projects_server_that_was_declined(sandbox, client, recorder):
    for name in ("plain", "off"):
        sandbox.run("add", name, "--editors", "claude", "--scope", "project", "--", recorder, name)
    choices = {"enabledMcpjsonServers": ["plain", "off"], "disabledMcpjsonServers": ["off"]}
    write(sandbox.project / ".claude/settings.local.json", json.dumps(choices))
    assert set(started(client)) == listed_as_on(sandbox, "claude") == {"plain"}
