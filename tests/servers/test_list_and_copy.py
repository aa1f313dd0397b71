"""`list` and `copy`, and how `add` writes what an editor has no setting for."""

import json

import pytest

from support.configs import WITH_MCP, config_of, edit_json, entry_of, files_holding, load
from support.sandbox import write
from support.terminal import Terminal

URL = "https://example.com/mcp"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3


def give(sandbox, editor, project=None, **entries):
    config = config_of(sandbox, editor, project=project)
    return write(config.path, json.dumps({config.dialect.container[0]: entries}, indent=2))


def listed(sandbox, *flags, code=0):
    servers = sandbox.run("list", "--json", *flags, code=code).json["servers"]
    return {each["name"]: {(copy["editor"], copy["scope"]): copy for copy in each["editors"]} for each in servers}


@pytest.fixture
def uneven(sandbox):
    github = {"command": "npx", "args": ["-y", "github"], "env": {"GITHUB_TOKEN": TOKEN}}
    give(sandbox, "cursor", github=github, docs={"url": URL})
    write(sandbox.home / ".codex/config.toml", f'[mcp_servers.docs]\nurl = "{URL}/old"\nenabled = false\n')
    private = {str(sandbox.project): {"mcpServers": {"mine": {"command": "mine", "args": ["--token", "hunter22"]}}}}
    elsewhere = {"/another/project": {"mcpServers": {"other": {"command": "other"}}}}
    write(sandbox.home / ".claude.json", json.dumps({"projects": private | elsewhere}))
    give(sandbox, "claude", sandbox.project, db={"command": "db"})
    sandbox.repository()


def test_the_list_says_what_is_off_what_differs_and_what_has_a_secret(sandbox, uneven):
    before = sandbox.snapshot(state=True)
    shown = sandbox.run("list").out
    user_level, _, project = shown.partition("\n\n")
    assert user_level.splitlines()[1:] == [
        f"  docs  {URL}",
        "    on       Cursor",
        f"  docs  {URL}/old",
        "    off      Codex",
        "    not in   Claude Code",
        "    differs  choose one with `ctxup copy docs --from EDITOR`",
        "  github  npx -y github with GITHUB_TOKEN",
        "    on       Cursor",
        "    not in   Claude Code, Codex",
        "    secret   GITHUB_TOKEN in plaintext; run `ctxup secure github`",
    ]
    assert "  db  db\n    on       Claude Code\n" in project and "on       Claude Code (for you only)" in project
    assert "npx -y github with GITHUB_TOKEN" in shown and "other" not in shown
    everything = shown + sandbox.run("list", "-v").out + sandbox.run("list", "--json").out
    assert TOKEN not in everything and "hunter22" not in everything
    assert sandbox.snapshot(state=True) == before


def test_the_json_says_where_each_entry_is(sandbox, uneven):
    found = listed(sandbox)
    assert {name: list(copies) for name, copies in found.items()} == {
        "db": [("claude", "project")],
        "docs": [("cursor", "global"), ("codex", "global")],
        "github": [("cursor", "global")],
        "mine": [("claude", "local")],
    }
    codex = found["docs"]["codex", "global"]
    assert (codex["path"], codex["enabled"]) == (str(sandbox.home / ".codex/config.toml"), False)
    assert found["github"]["cursor", "global"]["plaintext_secrets"] == ["GITHUB_TOKEN"]
    assert list(listed(sandbox, "--scope", "global", "--editors", "codex")) == ["docs"]


def test_a_switch_outside_the_entry_counts_too(sandbox):
    give(sandbox, "gemini", x={"command": "npx", "args": ["context7-mcp"]})
    write(sandbox.home / ".gemini/mcp-server-enablement.json", '{"x": {"enabled": false}}')
    copy = listed(sandbox)["x"]["gemini", "global"]
    assert (copy["enabled"], copy["runs"]) == (False, "npx context7-mcp")
    assert "gemini mcp enable x" in sandbox.run("enable", "x", code=1).err


def test_every_file_that_an_editor_loads_is_read(sandbox):
    write(sandbox.home / ".continue/config.yaml", "mcpServers:\n  - name: a\n    command: a\n")
    write(sandbox.home / ".continue/mcpServers/any.json", '{"mcpServers": {"b": {"command": "b"}}}')
    for name, file in (("c", "opencode.json"), ("d", "opencode.jsonc")):
        write(sandbox.home / ".config/opencode" / file, json.dumps({"mcp": {name: {"command": [name]}}}))
    assert list(listed(sandbox)) == ["a", "b", "c", "d"]


def test_a_broken_file_hides_no_other(sandbox, uneven):
    write(sandbox.home / ".codex/config.toml", "a = = 1\n")
    result = sandbox.run("list", code=1)
    assert "config.toml, line 1" in result.err and "github" in result.out and "db" in result.out


def test_a_name_cannot_take_over_the_terminal(sandbox):
    give(sandbox, "cursor", **{"a\x1b[2J\nb": {"command": "c\x1b]0;d\n", "args": [None, 1]}, "odd": [], "bare": {}})
    shown = sandbox.run("list").out
    assert "\x1b" not in shown and "\\x1b[2J b" in shown


def test_every_editor_gets_a_copy_and_the_list_still_fits(sandbox):
    name = "a-server-with-quite-a-long-name"
    entry = {"command": "run", "args": ["${env:HOME}/" + "x" * 90], "env": {"KEY": "${env:USER}"}, "cwd": "/"}
    give(sandbox, "vscode", **{name: entry})
    before = sandbox.snapshot()

    sandbox.run("copy", name, "--editors", "all")

    copies = listed(sandbox)[name]
    assert {editor for editor, _ in copies} == set(WITH_MCP) and {each["variant"] for each in copies.values()} == {1}
    assert max(map(len, sandbox.run("list").out.splitlines())) <= 80
    assert "nothing to copy" in sandbox.run("copy", "--all", "--editors", "all", "--check").out
    sandbox.run("undo")
    assert sandbox.snapshot() == before


def test_each_editor_gets_placeholders_in_its_own_way(sandbox):
    entry = {"command": "run", "args": ["${workspaceFolder}/db", "${env:URL}"], "cwd": "${workspaceFolder}"}
    give(sandbox, "vscode", db=entry)
    sandbox.run("copy", "db", "--editors", "codex,gemini")
    for editor in ("codex", "gemini"):
        args = entry_of(sandbox, editor, "db")["args"]
        assert args[0] == "launch" and "${workspaceFolder}" not in str(entry_of(sandbox, editor, "db"))
    assert entry_of(sandbox, "codex", "db")["env_vars"] == ["URL"]
    assert "opens no project" in sandbox.run("copy", "db", "--editors", "claude-desktop", code=1).err


def test_a_launched_copy_really_starts_in_its_folder_with_its_variable(sandbox):
    (folder := sandbox.home / "srv").mkdir()
    script = 'echo "$PWD $0 $NAME"'
    flags = ("--editors", "zed", "--cwd", "~/srv", "--env", "NAME=${WHO:-nobody}")
    sandbox.run("add", "x", *flags, "--", "sh", "-c", script, "${GREETING}")
    entry = entry_of(sandbox, "zed", "x")
    started = sandbox.spawn(*entry["args"], program=[entry["command"]], env={"GREETING": "hello"})
    assert started.out == f"{folder} hello nobody\n"


@pytest.mark.parametrize("scope", ["global", "project"])
def test_a_stored_secret_reaches_a_copy_that_starts_in_a_relative_folder(sandbox, scope):
    (sandbox.repository() / "srv").mkdir()
    flags = ("--editors", "cursor", "--scope", scope, "--cwd", "srv", "--secret", "TOKEN")
    sandbox.run("add", "x", *flags, "--", "sh", "-c", 'echo "$PWD $TOKEN"', stdin=TOKEN)
    sandbox.run("copy", "x", "--editors", "codex")
    args = entry_of(sandbox, "codex", "x", sandbox.project if scope == "project" else None)["args"]
    assert sandbox.spawn(*args).out == f"{sandbox.project / 'srv'} {TOKEN}\n"


def test_codex_is_told_to_pass_on_a_variable_that_has_a_default(sandbox):
    sandbox.run("add", "x", "--editors", "codex", "--", "run", "${LEVEL:-info}")
    assert entry_of(sandbox, "codex", "x")["env_vars"] == ["LEVEL"]


def test_text_that_the_program_fills_in_stays_text(sandbox):
    sandbox.run("add", "x", "--editors", "cursor,codex", "--env", "TEAM=red", "--", "proxy", "X-Team:${TEAM}")
    assert [entry_of(sandbox, editor, "x")["args"] for editor in ("cursor", "codex")] == [["X-Team:${TEAM}"]] * 2


def test_sse_is_written_in_each_editors_way_or_the_editor_is_named(sandbox):
    editors = "claude,qwen,cline,cursor,codex,claude-desktop"
    result = sandbox.run("add", "x", "--editors", editors, "--url", URL, "--type", "sse", "--timeout", "90", code=1)
    assert entry_of(sandbox, "claude", "x") == {"type": "sse", "url": URL, "timeout": 90000}
    assert entry_of(sandbox, "qwen", "x") == {"url": URL, "timeout": 90000}
    assert entry_of(sandbox, "cline", "x") == {"type": "sse", "url": URL, "timeout": 90}
    assert entry_of(sandbox, "cursor", "x") == {"url": URL} and "Cursor has no timeout setting" in result.out
    assert "did not get x" in result.err and "Codex" in result.err and "Claude Desktop" in result.err
    assert entry_of(sandbox, "codex", "x") is None
    assert "did not get y" in sandbox.run("add", "y", "--editors", "codex", "--url", URL, "--type", "sse", code=1).err


def test_type_http_overrules_an_sse_that_the_user_set(sandbox):
    add = ("add", "x", "--editors", "claude", "--url", URL)
    sandbox.run(*add)
    edit_json(sandbox.home / ".claude.json", lambda data: data["mcpServers"]["x"].update(type="sse"))
    sandbox.run(*add, "--type", "http")
    assert entry_of(sandbox, "claude", "x") == {"type": "http", "url": URL}


def test_an_input_is_never_written_where_it_would_be_dead_text(sandbox):
    give(sandbox, "vscode", gh={"type": "http", "url": URL, "headers": {"X-Key": "${input:gh}"}, "dev": {"watch": "*"}})
    result = sandbox.run("copy", "gh", "--editors", "cursor", code=1)
    assert "cannot fill in ${input:gh}" in result.err and "not copied: dev" in result.err
    assert files_holding(sandbox, "input:gh") == ["home/.config/Code/User/mcp.json"]


def test_copies_that_differ_need_from_and_come_back_on_remove(sandbox):
    give(sandbox, "cursor", x={"command": "new"})
    old = give(sandbox, "windsurf", x={"command": "old", "env": {"OLD": "1"}}, y={"command": "y"}).read_bytes()
    refused = sandbox.run("copy", "--all", "--editors", "cursor,windsurf,zed", code=1)
    assert (
        "as in `ctxup copy x --from" in refused.err
        and entry_of(sandbox, "zed", "y")
        and not entry_of(sandbox, "zed", "x")
    )

    sandbox.run("copy", "x", "--from", "cursor", "--editors", "windsurf,zed")
    assert [entry_of(sandbox, editor, "x")["command"] for editor in ("windsurf", "zed")] == ["new", "new"]
    assert {copy["variant"] for copy in listed(sandbox)["x"].values()} == {1}
    sandbox.run("remove", "x")
    assert config_of(sandbox, "windsurf").path.read_bytes() == old and entry_of(sandbox, "cursor", "x")


def test_a_terminal_asks_which_copy_to_use(sandbox):
    give(sandbox, "cursor", x={"command": "new"})
    give(sandbox, "windsurf", x={"command": "old"})
    with Terminal(sandbox, "copy", "x") as terminal:
        terminal.see("Windsurf: old").answer("The copies of x differ", "\x1b[B").finish()
    assert entry_of(sandbox, "cursor", "x")["command"] == "old"


def test_a_plaintext_secret_is_announced_and_never_reaches_a_project(sandbox, uneven):
    result = sandbox.run("copy", "github", "--editors", "zed")
    assert "secret in plaintext (GITHUB_TOKEN)" in result.err and TOKEN not in result.text
    assert config_of(sandbox, "zed").path.stat().st_mode & 0o777 == 0o600
    assert "can reach git" in sandbox.run("copy", "github", "--scope", "project", "--editors", "cursor", code=1).err
    assert not [name for name in files_holding(sandbox, TOKEN) if name.startswith("project")]
    added = sandbox.run("add", "y", "--editors", "zed", "--env", f"TOKEN={TOKEN}", "--", "run")
    assert "secret in plaintext (TOKEN)" in added.err


def test_a_server_stays_at_its_level_and_a_provider_is_left_to_setup(sandbox, uneven):
    sandbox.run("setup", "--provider", "local", "--editors", "cursor", "--scope", "global", "--no-verify")
    sandbox.run("copy", "db", "--editors", "cursor")
    sandbox.run("copy", "--all", "--from", "cursor", "--editors", "zed")
    assert entry_of(sandbox, "cursor", "db", sandbox.project) and not entry_of(sandbox, "cursor", "db")
    assert list(load(config_of(sandbox, "zed").path)["context_servers"]) == ["docs", "github"]
    assert "ctxup setup" in sandbox.run("copy", "opencontext", code=2).err
    assert "Did you mean 'github'" in sandbox.run("copy", "githb", code=1).err


def test_a_stored_key_follows_by_the_new_editors_own_route(sandbox):
    sandbox.run("add", "x", "--editors", "claude-desktop", "--url", URL, "--api-key-stdin", stdin=TOKEN)
    sandbox.run("copy", "x", "--editors", "claude")
    assert "headers x" in entry_of(sandbox, "claude", "x")["headersHelper"] and files_holding(sandbox, TOKEN) == []
    assert "secret in plaintext" in sandbox.run("copy", "x", "--editors", "cursor").err
    assert not sandbox.run("list", "--json").json["servers"][0]["differs"]


def test_a_name_that_some_editor_would_refuse_gets_a_valid_one(sandbox):
    give(sandbox, "cursor", **{"github.com/acme/my.tool": {"command": "run"}})
    assert "called my-tool" in sandbox.run("copy", "--all", "--editors", "cursor,codex").out
    assert entry_of(sandbox, "codex", "my-tool") and not entry_of(sandbox, "cursor", "my-tool")
    sandbox.run("copy", "--all", "--editors", "cursor,codex", "--check")
    assert "such as 'a-b'" in sandbox.run("add", "a.b", "--", "run", code=2).err


def test_copies_that_look_alike_are_told_apart_without_showing_a_value(sandbox):
    for editor, token in (("cursor", TOKEN), ("gemini", TOKEN + "2")):
        give(sandbox, editor, gh={"command": "gh", "env": {"GH_TOKEN": token, "MODE": "ro"}})
    assert "gh  the same, except for GH_TOKEN\n" in sandbox.run("list").out
    refusal = sandbox.run("copy", "gh", code=1).err
    assert "differ in GH_TOKEN." in refusal and TOKEN not in refusal


def test_the_name_of_a_variable_for_the_bridge_is_not_a_secret(sandbox):
    sandbox.run("add", "docs", "--editors", "zed", "--url", URL, "--header", "X-Key: ${DOCS_KEY}")
    assert listed(sandbox)["docs"]["zed", "global"]["plaintext_secrets"] == []


def test_a_secret_that_cannot_go_into_the_project_is_refused_once_with_advice_that_works(sandbox, uneven):
    refusal = sandbox.run("copy", "mine", code=1).err
    assert refusal.count("error:") == 1 and "`ctxup copy mine --scope global`" in refusal
    sandbox.run("copy", "mine", "--scope", "global")
    assert entry_of(sandbox, "cursor", "mine")["args"] == ["--token", "hunter22"]


def test_editors_that_are_left_out_for_one_reason_share_an_error(sandbox):
    result = sandbox.run("add", "x", "--editors", "claude,codex,zed", "--url", URL, "--type", "sse", code=1)
    assert result.err.count("did not get x") == 1 and "The same goes for Zed." in result.err


@pytest.mark.parametrize("name", ["Brave Search", "microsoft/playwright-mcp"])
def test_remove_takes_any_name_that_list_shows(sandbox, name):
    config = give(sandbox, "cursor", **{name: {"command": "a"}, "other": {"command": "b"}})
    original = config.read_bytes()
    sandbox.run("remove", name)
    assert list(listed(sandbox)) == ["other"]
    sandbox.run("undo")
    assert config.read_bytes() == original


def test_remove_says_where_a_server_still_is_and_reaches_a_private_entry(sandbox, uneven):
    original = (sandbox.home / ".claude.json").read_bytes()
    assert "`ctxup remove mine --scope project`" in sandbox.run("remove", "mine").out
    sandbox.run("remove", "mine", "--scope", "project")
    assert "mine" not in listed(sandbox)
    sandbox.run("undo")
    assert (sandbox.home / ".claude.json").read_bytes() == original


def test_removing_a_disabled_server_does_not_claim_that_it_is_back(sandbox, uneven):
    sandbox.run("disable", "github")
    assert "is back" not in sandbox.run("remove", "github").out and "github" not in listed(sandbox)


def test_a_url_or_a_quoted_line_in_place_of_a_command_is_pointed_out(sandbox):
    assert "--url" in sandbox.run("add", "x", URL, "--editors", "cursor", code=2).err
    assert "without the quotes" in sandbox.run("add", "x", "--editors", "cursor", "--", "git mcp").out
