"""`disable` and `enable`."""

import json
from itertools import permutations

import pytest

from ctxup.editors.registry import EDITORS
from support.configs import config_of, edit_json, entry_of, files_holding, one_editor_per
from support.sandbox import write

TOKEN = "ghp_" + "a1B2c3D4e5" * 3
CURSOR = f"""{{
  "mcpServers": {{
    "a": {{"command": "a"}},
    // about b
    "b": {{
      "command":   "b", /* inside */
      "env": {{"TOKEN": "{TOKEN}"}},
    }},
    "c": {{ "url": "https://example.com/mcp" }}
  }}
}}
""".replace("\n", "\r\n")


@pytest.fixture
def cursor(sandbox):
    return write(sandbox.home / ".cursor/mcp.json", CURSOR)


def states(sandbox, name):
    servers = {each["name"]: each["editors"] for each in sandbox.run("list", "--json").json["servers"]}
    return [copy["enabled"] for copy in servers.get(name, ())]


@pytest.mark.parametrize(
    "editor", one_editor_per(lambda each: (each.dialect.switch, each.dialect.syntax, type(each.dialect.slot("x"))))
)
def test_it_uses_the_editors_switch_or_sets_the_entry_aside(sandbox, editor):
    for name in ("x", "y"):
        sandbox.run("add", name, "--editors", editor, "--", "run", name)
    before, path = sandbox.snapshot(), config_of(sandbox, editor, "x").path

    sandbox.run("disable", "x", "--check", code=1)
    sandbox.run("disable", "x")

    assert states(sandbox, "x") == [False] and states(sandbox, "y") == [True]
    assert ("x" in path.read_text().replace('"', " ").replace(",", " ").split()) == bool(EDITORS[editor].dialect.switch)
    assert "disabled already" in sandbox.run("disable", "x", "--check").out
    sandbox.run("status", "--check")
    sandbox.run("enable", "x")
    assert sandbox.snapshot() == before
    sandbox.run("enable", "x", "--check")


@pytest.mark.parametrize("order", list(permutations("abc")))
def test_entries_come_back_whole_in_any_order(sandbox, cursor, order):
    for name in order:
        sandbox.run("disable", name)
    assert files_holding(sandbox, TOKEN) == []
    for name in reversed(order):
        sandbox.run("enable", name)
    assert cursor.read_bytes() == CURSOR.encode()


def test_the_bytes_come_back_after_the_file_has_changed_on_both_sides(sandbox, cursor):
    def changed(text):
        return text.replace('"a"}', '"another"}').replace("example.com", "www.example.com")

    sandbox.run("disable", "b")
    write(cursor, changed(cursor.read_bytes().decode()))
    sandbox.run("enable", "b")
    assert cursor.read_bytes().decode() == changed(CURSOR)


def test_the_entry_comes_back_after_the_editor_has_rewritten_the_file(sandbox, cursor):
    entry = entry_of(sandbox, "cursor", "b")
    sandbox.run("disable", "b")
    edit_json(cursor, lambda data: data["mcpServers"].clear())
    sandbox.run("enable", "b")
    assert entry_of(sandbox, "cursor", "b") == entry


def test_undo_takes_back_either_and_no_preview_shows_the_secret(sandbox, cursor):
    shown = sandbox.run("disable", "b", "--dry-run").text + sandbox.run("disable", "b").text
    disabled = cursor.read_bytes()
    shown += sandbox.run("enable", "b", "--dry-run").text + sandbox.run("enable", "b").text
    sandbox.run("undo")
    assert cursor.read_bytes() == disabled and states(sandbox, "b") == [False]
    sandbox.run("undo")
    assert cursor.read_bytes() == CURSOR.encode() and TOKEN not in shown


def test_a_switch_that_the_user_set_is_turned_on(sandbox):
    path = write(sandbox.home / ".codex/config.toml", '[mcp_servers.x]\ncommand = "x"\nenabled = false # slow\n')
    sandbox.run("enable", "x")
    assert path.read_text() == '[mcp_servers.x]\ncommand = "x"\nenabled = true # slow\n'


def test_a_per_project_entry_of_claude_code_is_paused_too(sandbox):
    sandbox.repository()
    text = json.dumps({"projects": {str(sandbox.project): {"mcpServers": {"x": {"command": "x"}}}}}, indent=2)
    path = write(sandbox.home / ".claude.json", text)
    sandbox.run("disable", "x")
    assert '"x"' not in path.read_text()
    assert sandbox.run("list", "--json").json["servers"][0]["editors"][0]["scope"] == "local"
    sandbox.run("enable", "x")
    assert path.read_text() == text


def test_an_entry_whose_secret_could_not_come_back_is_not_taken_out(sandbox):
    path = write(sandbox.project / ".cursor/mcp.json", CURSOR)
    sandbox.repository()
    assert "can reach git" in sandbox.run("disable", "b", code=1).err
    assert path.read_bytes() == CURSOR.encode()
    sandbox.run("disable", "a")
    sandbox.run("enable", "a")
    assert path.read_bytes() == CURSOR.encode()


def test_other_commands_leave_a_disabled_server_disabled(sandbox):
    sandbox.run("add", "x", "--editors", "cursor,codex", "--", "run")
    sandbox.run("disable", "x")
    assert "ctxup enable x" in sandbox.run("add", "x", "--", "run", "--new", code=1).err
    sandbox.run("copy", "--all", "--from", "codex", "--editors", "cursor")
    sandbox.run("doctor", "--repair", "--offline")
    assert states(sandbox, "x") == [False, False]
    sandbox.run("remove", "x")
    assert states(sandbox, "x") == [] and sandbox.run("uninstall", "--purge", "--yes")


def test_an_entry_that_the_user_wrote_meanwhile_is_not_replaced(sandbox, cursor):
    sandbox.run("disable", "a")
    edit_json(cursor, lambda data: data["mcpServers"].update(a={"command": "newer"}))
    sandbox.run("enable", "a")
    assert entry_of(sandbox, "cursor", "a") == {"command": "newer"}


def test_a_purge_first_puts_back_what_only_ctxup_has(sandbox, cursor):
    sandbox.run("disable", "b")
    assert "enabled again" in sandbox.run("uninstall", "--purge", "--yes").out
    assert cursor.read_bytes() == CURSOR.encode()


def test_a_broken_file_that_may_have_the_server_is_a_failure(sandbox, cursor):
    write(sandbox.home / ".codex/config.toml", "[mcp_servers.a]\n= 1\n")
    assert "config.toml, line 2" in sandbox.run("disable", "a", code=1).err
    assert entry_of(sandbox, "cursor", "a") is None
    assert "Did you mean 'b'" in sandbox.run("disable", "bb", code=1).err


COMMENTED = {
    "cursor": '{"mcpServers": {\n  "u": {"command": "u"},\n  "v": {\n    // why\n    "command": "v" /* how */\n  }\n}}',
    "gemini": '{\n  "mcpServers": {\n    "v": {\n      // why\n      "command": "v" /* how */\n    }\n  }\n}\n',
    "continue": "name: mine\nmcpServers:\n  - name: v\n    # why\n    command: v # how\n",
}


@pytest.mark.parametrize("editor", COMMENTED)
@pytest.mark.parametrize("reformat", [False, True])
def test_an_entrys_comments_come_back_although_the_file_has_changed(sandbox, editor, reformat):
    path = sandbox.home / ".continue/config.yaml" if editor == "continue" else config_of(sandbox, editor).path
    write(path, COMMENTED[editor])
    sandbox.run("disable", "v")
    sandbox.run("add", "w", "--editors", editor, "--", "run")
    if reformat and editor != "continue":
        edit_json(path, lambda data: data.update(theme="dark"))
    sandbox.run("enable", "v")
    assert "why" in path.read_text() and "how" in path.read_text()
    assert states(sandbox, "v") == states(sandbox, "w") == [True]


def test_a_container_that_ctxup_made_goes_with_the_last_disabled_entry(sandbox):
    path = write(sandbox.home / ".claude.json", '{\n  "theme": "dark"\n}\n')
    sandbox.run("add", "x", "--editors", "claude", "--", "run")
    sandbox.run("setup", "--provider", "local", "--editors", "claude", "--scope", "global", "--no-verify")
    for command in (("disable", "x"), ("uninstall", "--yes"), ("remove", "x")):
        sandbox.run(*command)
    assert path.read_text() == '{\n  "theme": "dark"\n}\n'
