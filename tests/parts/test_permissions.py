"""`--allow-tools`: each editor's own setting is written at user level, and only ours is taken back."""

import json
import tomllib

import pytest

from ctxup.editors.registry import EDITORS
from support.sandbox import write

READING = ["read_context", "search_context", "get_lessons"]
WITH_SETTING = [id for id, each in EDITORS.items() if each.permissions.every_tool or each.permissions.one_tool]


def set_up(sandbox, editors, *flags):
    return sandbox.run("setup", "--yes", "--no-verify", "--provider", "local", "--editors", editors, *flags)


def claude_allows(sandbox):
    return json.loads((sandbox.home / ".claude/settings.json").read_text()).get("permissions", {}).get("allow")


def codex_entry(sandbox, name="opencontext"):
    return tomllib.loads((sandbox.home / ".codex/config.toml").read_text())["mcp_servers"][name]


def editors_files(sandbox):
    files = (path for path in sandbox.home.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if {"ctxup", "ctxup-data"}.isdisjoint(path.parts)}


def test_nothing_is_granted_without_the_flag_and_the_summary_names_it(sandbox):
    result = set_up(sandbox, "claude,codex")
    assert "--allow-tools" in result.out
    assert claude_allows(sandbox) is None
    assert set(codex_entry(sandbox)) == {"command", "args"}


def test_levels_replace_each_other_and_are_saved(sandbox):
    set_up(sandbox, "claude,codex", "--allow-tools", "all")
    set_up(sandbox, "claude,codex")
    assert claude_allows(sandbox) == ["mcp__opencontext"]
    assert codex_entry(sandbox)["default_tools_approval_mode"] == "approve"

    sandbox.run("configure", "--allow-tools", "read")
    assert claude_allows(sandbox) == [f"mcp__opencontext__{tool}" for tool in READING]
    assert codex_entry(sandbox)["tools"] == {tool: {"approval_mode": "approve"} for tool in READING}
    assert "default_tools_approval_mode" not in codex_entry(sandbox)

    sandbox.run("configure", "--allow-tools", "none")
    assert claude_allows(sandbox) is None
    assert set(codex_entry(sandbox)) == {"command", "args"}


@pytest.mark.parametrize("level", ["read", "all"])
@pytest.mark.parametrize("back", [("undo",), ("uninstall", "--yes", "--only", "permissions")], ids=["undo", "only"])
@pytest.mark.slow
def test_every_editors_grant_is_current_and_is_taken_back_to_the_byte(sandbox, level, back):
    set_up(sandbox, ",".join(WITH_SETTING), "--scope", "global", "--rules", "off", "--hooks", "off")
    before = editors_files(sandbox)
    sandbox.run("configure", "--allow-tools", level)
    assert editors_files(sandbox) != before
    sandbox.run("status", "--check")
    sandbox.run(*back)
    assert editors_files(sandbox) == before


@pytest.mark.parametrize("level", ["read", "all"])
def test_uninstall_leaves_nothing(sandbox, level):
    before = editors_files(sandbox)
    set_up(sandbox, ",".join(WITH_SETTING), "--scope", "global", "--allow-tools", level)
    sandbox.run("uninstall", "--yes")
    assert editors_files(sandbox) == before


def test_the_users_own_rules_stay_even_if_they_equal_ours(sandbox):
    own = ["Bash(ls)", "mcp__opencontext__read_context"]
    write(sandbox.home / ".claude/settings.json", json.dumps({"permissions": {"allow": own}}))
    set_up(sandbox, "claude", "--allow-tools", "read")
    assert claude_allows(sandbox) == [*own, "mcp__opencontext__search_context", "mcp__opencontext__get_lessons"]
    sandbox.run("status", "--check")
    sandbox.run("uninstall", "--yes")
    assert claude_allows(sandbox) == own


def test_a_grant_that_the_user_withdrew_is_not_given_again(sandbox):
    set_up(sandbox, "codex", "--allow-tools", "all")
    file = sandbox.home / ".codex/config.toml"
    write(file, file.read_text().replace('"approve"', '"prompt"'))
    assert "of your own" in set_up(sandbox, "codex").out
    assert codex_entry(sandbox)["default_tools_approval_mode"] == "prompt"


def test_a_grant_never_makes_an_entry(sandbox):
    set_up(sandbox, "gemini", "--scope", "global", "--allow-tools", "all")
    sandbox.run("uninstall", "--yes", "--only", "configs")
    sandbox.run("configure", "--allow-tools", "all")
    assert "mcpServers" not in json.loads((sandbox.home / ".gemini/settings.json").read_text())


def test_project_files_never_grant(sandbox):
    sandbox.repository()
    result = set_up(sandbox, "gemini", "--scope", "project", "--allow-tools", "all")
    assert "only changes user-level files" in result.text
    set_up(sandbox, "gemini")
    for folder in (sandbox.project, sandbox.home):
        assert "trust" not in (folder / ".gemini/settings.json").read_text()


def test_added_server_is_allowed_until_it_is_removed(sandbox):
    before = editors_files(sandbox)
    add = ("add", "docs", "--editors", "claude,codex,cline", "--url", "https://docs.example.com/mcp")
    assert "none were allowed" in sandbox.run(*add, "--allow-tools", "read").out
    assert not (sandbox.home / ".claude/settings.json").exists()

    assert "Cline: approve the tools when asked" in sandbox.run(*add, "--allow-tools", "all").out
    assert claude_allows(sandbox) == ["mcp__docs"]
    assert codex_entry(sandbox, "docs")["default_tools_approval_mode"] == "approve"
    sandbox.run("status", "--check")
    sandbox.run("remove", "docs")
    assert editors_files(sandbox) == before


def test_an_editor_that_approves_by_folder_follows_the_projects(sandbox):
    def approvals():
        file = sandbox.home / ".copilot/permissions-config.json"
        return json.loads(file.read_text())["locations"] if file.exists() else None

    sandbox.repository()
    assert "folder by folder" in set_up(sandbox, "copilot-cli", "--scope", "global", "--allow-tools", "all").out
    assert approvals() is None
    sandbox.run("init", "--yes", "--no-verify")
    ours = {"kind": "mcp", "serverName": "opencontext", "toolName": None}
    assert approvals() == {str(sandbox.project): {"tool_approvals": [ours]}}
    sandbox.run("status", "--check")
    sandbox.run("configure", "--allow-tools", "none", "--scope", "global")
    assert approvals() is None


def test_cursors_list_is_added_to_but_never_started(sandbox):
    file = sandbox.home / ".cursor/permissions.json"
    assert "Cursor: approve the tools when asked" in set_up(sandbox, "cursor", "--allow-tools", "all").out
    assert not file.exists()
    write(file, '{"mcpAllowlist": ["github:*"]}')
    set_up(sandbox, "cursor")
    assert json.loads(file.read_text()) == {"mcpAllowlist": ["github:*", "opencontext:*"]}
