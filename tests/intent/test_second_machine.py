"""`export` on one machine, and `sync --scope global` on another."""

import json
import tomllib

import pytest

from support.configs import entry_of
from support.sandbox import Sandbox, write

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def exported(sandbox):
    entry = {"command": "gh-mcp", "args": [str(sandbox.home / "notes")], "env": {"GH_TOKEN": TOKEN}}
    write(sandbox.home / ".cursor" / "mcp.json", json.dumps({"mcpServers": {"gh": entry}}))
    setup = ("setup", "--provider", "local", "--editors", "claude,cursor", "--scope", "global", "--no-verify")
    sandbox.run(*setup, "--rules", "minimal", "--allow-tools", "all")
    sandbox.run("add", "docs", "--url", "https://docs.example.com/mcp")
    return sandbox.run("export").out


@pytest.fixture
def second(sandbox):
    (sandbox.root / "second").mkdir()
    return Sandbox(sandbox.root / "second")


def test_the_export_has_no_secret_and_nothing_of_this_machine(sandbox, exported):
    assert TOKEN not in exported and str(sandbox.root) not in exported
    assert tomllib.loads(exported)["servers"]["gh"]["command"] == ["gh-mcp", "${userHome}/notes"]
    sandbox.run("secure")
    assert sandbox.run("export").out == exported


def test_one_command_sets_up_the_second_machine(second, exported):
    write(second.home / ".config" / "ctxup" / "ctxup.toml", exported)

    result = second.run("sync", "--scope", "global", cwd=second.home)

    assert "ctxup secure gh --secret GH_TOKEN" in result.out
    assert all(entry_of(second, editor, name) for editor in ("claude", "cursor") for name in ("opencontext", "docs"))
    second.run("secure", "gh", "--secret", "GH_TOKEN", stdin=TOKEN)
    second.run("sync", "--scope", "global", "--check")
    second.run("status", "--check")
    assert second.run("export").out == exported


def test_another_file_needs_consent_and_a_dropped_server_goes(second, exported):
    file = write(second.root / "mine.toml", exported)
    sync = ("sync", "--scope", "global", "--file", file)
    refusal = second.run(*sync, code=1).err
    assert "gh-mcp" in refusal and "without asking" in refusal and not (second.home / ".cursor").exists()
    second.run(*sync, "--trust")
    write(file, exported.replace("[servers.docs]", "[servers.manual]"))
    second.run(*sync, "--trust")
    assert entry_of(second, "cursor", "manual") and not entry_of(second, "cursor", "docs")


def test_the_first_machine_keeps_the_entries_that_it_has(sandbox, exported):
    before = entry_of(sandbox, "cursor", "gh")
    sandbox.run("sync", "--scope", "global", "--file", write(sandbox.root / "m.toml", exported), "--trust")
    assert entry_of(sandbox, "cursor", "gh") == before


def test_a_projects_manifest_can_neither_ask_for_a_stored_secret_nor_grant_permissions(sandbox):
    for table in ('[servers.gh]\ncommand = ["x", "{secret:gh/GH_TOKEN}"]', '[providers.local]\nallow_tools = "all"'):
        write(sandbox.project / "ctxup.toml", f'version = 1\neditors = ["cursor"]\n{table}\n')
        assert sandbox.run("sync", "--trust", "--json", code=1).json["errors"][0]["code"] == "bad_manifest"


def test_a_server_with_an_unusual_name_is_exported_under_one_that_every_editor_takes(sandbox, second):
    entry = {"command": "brave", "env": {"BRAVE_API_KEY": TOKEN}}
    write(sandbox.home / ".cursor" / "mcp.json", json.dumps({"mcpServers": {"Brave Search": entry}}))
    sandbox.run("secure")
    result = sandbox.run("export")
    assert "it is Brave-Search here" in result.err

    file = write(second.root / "ctxup.toml", result.out)
    second.run("sync", "--scope", "global", "--file", str(file), "--trust")
    assert "Stored" in second.run("secure", "Brave-Search", "--secret", "BRAVE_API_KEY", stdin="new").out
    sandbox.run("sync", "--scope", "global", "--file", str(file), "--trust")
    assert entry_of(sandbox, "cursor", "Brave-Search") is None
