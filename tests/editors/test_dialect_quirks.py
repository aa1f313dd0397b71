"""Entries and hook files that an editor would misread if they were written in the usual way."""

import json

import pytest

from support.configs import by_name, entry_of, files_holding, load
from support.sandbox import write

URL = "https://example.com/mcp"
KEY = "some-key-0123456789"
LOCAL = ("setup", "--provider", "local", "--no-verify", "--editors")
NEWER = "droid,grok,pi,kimi,qoder,crush,vibe,openhands,auggie,warp,amazon-q,copilot-jetbrains,visual-studio,lm-studio"


@pytest.mark.parametrize("editor", NEWER.split(","))
def test_a_server_is_listed_and_copied_with_its_headers(sandbox, editor):
    sandbox.run("add", "x", "--editors", editor, "--url", URL, "--header", "X-Team: red")

    (listed,) = sandbox.run("list", "--json").json["servers"]
    assert (listed["name"], [each["editor"] for each in listed["editors"]]) == ("x", [editor])
    sandbox.run("copy", "x", "--editors", "cursor")
    assert entry_of(sandbox, "cursor", "x") == {"url": URL, "headers": {"X-Team": "red"}}


def test_vibes_command_survives_a_space_in_both_directions(sandbox):
    write(sandbox.home / ".vibe/config.toml", "[[mcp_servers]]\nname = 'y'\ncommand = 'uvx \"a b\"'\nargs = ['c']\n")
    sandbox.run("add", "x", "--editors", "vibe", "--", "/my tools/run", "a")
    sandbox.run("copy", "x", "y", "--editors", "zed")

    assert entry_of(sandbox, "vibe", "x")["command"] == ["/my tools/run"]
    assert entry_of(sandbox, "zed", "x") == {"command": "/my tools/run", "args": ["a"]}
    assert entry_of(sandbox, "zed", "y") == {"command": "uvx", "args": ["a b", "c"]}


def test_vibes_auth_table_is_copied(sandbox):
    auth = 'auth = { type = "static", headers = { X-Team = "red" }, api_key_env = "TOKEN" }'
    write(sandbox.home / ".vibe/config.toml", f'[[mcp_servers]]\nname = "x"\nurl = "{URL}"\n{auth}\n')
    sandbox.run("copy", "x", "--editors", "claude")
    assert entry_of(sandbox, "claude", "x")["headers"] == {"Authorization": "Bearer ${TOKEN}", "X-Team": "red"}


def test_an_entry_in_a_list_goes_without_disturbing_those_added_around_it(sandbox):
    file = sandbox.home / ".vibe/config.toml"
    sandbox.run("add", "x", "--editors", "vibe", "--", "run")
    before, after = '[[mcp_servers]]\nname = "a" # first\n', '\n[[mcp_servers]]\nname = "b" # last\n'
    write(file, f"{before}\n{file.read_text()}{after}")

    sandbox.run("remove", "x")
    assert file.read_text() == before + after
    sandbox.run("undo")
    assert set(by_name(load(file)["mcp_servers"])) == {"a", "b", "x"}


def test_a_name_that_is_twice_in_a_list_is_refused(sandbox):
    text = '[[mcp_servers]]\nname = "x"\n' * 2
    file = write(sandbox.home / ".vibe/config.toml", text)
    assert "appears twice" in sandbox.run("add", "x", "--editors", "vibe", "--", "run", code=1).err
    assert file.read_text() == text


def test_pi_is_given_text_that_it_neither_runs_nor_expands(sandbox):
    sandbox.run("add", "x", "--editors", "pi", "--env", "A=!date", "--env", "B=5$each", "--", "run")
    sandbox.run("copy", "x", "--editors", "zed")

    assert entry_of(sandbox, "pi", "x")["env"] == {"A": "$!date", "B": "5$$each"}
    assert entry_of(sandbox, "zed", "x")["env"] == {"A": "!date", "B": "5$each"}


def test_crush_is_not_given_text_that_it_would_run(sandbox):
    result = sandbox.run("add", "x", "--editors", "crush,zed", "--url", URL, "--header", "X-Team: $(date)", code=1)
    assert "would run that as a command" in result.err
    assert entry_of(sandbox, "crush", "x") is None
    assert entry_of(sandbox, "zed", "x")


def test_a_key_in_nested_headers_is_masked_and_goes_without_the_users_header(sandbox):
    add = ("add", "x", "--editors", "copilot-jetbrains", "--url", URL)
    assert KEY not in sandbox.run(*add, "--api-key-stdin", "--dry-run", stdin=KEY).text
    sandbox.run(*add, "--api-key-stdin", stdin=KEY)
    file = sandbox.home / ".config/github-copilot/intellij/mcp.json"
    write(file, file.read_text().replace('"headers": {', '"headers": {"X-Mine": "1",'))

    sandbox.run(*add, "--header", "X-Team: red")
    headers = entry_of(sandbox, "copilot-jetbrains", "x")["requestInit"]["headers"]
    assert (headers["X-Mine"], headers["X-Team"]) == ("1", "red")
    sandbox.run(*add, "--auth", "bridge")
    assert files_holding(sandbox, KEY) == []


def test_visual_studio_and_claude_code_each_have_their_own_key_in_one_file(sandbox):
    file = sandbox.project / ".mcp.json"
    for editor in ("claude", "visual-studio"):
        sandbox.run(*LOCAL, editor, "--scope", "project")
    assert list(load(file)["mcpServers"]) == list(load(file)["servers"]) == ["opencontext"]
    sandbox.run("uninstall", "--editors", "visual-studio")
    assert list(load(file)) == ["mcpServers"]


@pytest.mark.parametrize(
    ("editor", "file", "content", "root"),
    [
        ("warp", ".warp/.mcp.json", {"servers": {}}, "servers"),
        ("amazon-q", ".aws/amazonq/default.json", {"useLegacyMcpJson": False}, "mcpServers"),
    ],
)
def test_the_entry_joins_the_list_that_the_editor_is_using(sandbox, editor, file, content, root):
    path = write(sandbox.home / file, json.dumps(content))
    sandbox.run("add", "x", "--editors", editor, "--", "run")
    assert load(path) == {**content, root: {"x": {"command": "run", "args": []}}}


THEIRS = [{"hooks": [{"type": "command", "command": "theirs"}]}]


@pytest.mark.parametrize(
    ("editor", "file", "wrapped", "event"),
    [
        ("droid", ".factory/settings.json", True, "UserPromptSubmit"),
        ("droid", ".factory/hooks/hooks.json", False, "UserPromptSubmit"),
        ("openhands", ".openhands/hooks.json", True, "UserPromptSubmit"),
        ("openhands", ".openhands/hooks.json", False, "UserPromptSubmit"),
        ("openhands", ".openhands/hooks.json", False, "user_prompt_submit"),
    ],
)
def test_our_hook_joins_the_users_instead_of_hiding_them(sandbox, editor, file, wrapped, event):
    path = write(sandbox.home / file, json.dumps({"hooks": {event: THEIRS}} if wrapped else {event: THEIRS}))
    before = sandbox.snapshot()
    sandbox.run(*LOCAL, editor)

    theirs, ours = (load(path)["hooks"] if wrapped else load(path))[event]
    assert [theirs] == THEIRS and " hook prompt " in str(ours)
    assert not (sandbox.home / ".factory/hooks.json").exists()
    sandbox.run("uninstall", "--purge")
    assert sandbox.snapshot() == before


def test_grok_gets_no_second_copy_of_claude_codes_user_rules(sandbox):
    own = sandbox.home / ".grok/rules/opencontext.md"
    sandbox.run(*LOCAL, "grok")
    assert own.exists()
    sandbox.run(*LOCAL, "claude,grok")
    assert not own.exists()
    sandbox.run("uninstall", "--editors", "claude")
    assert "read_context" in (own if own.exists() else sandbox.home / ".claude/CLAUDE.md").read_text()


def test_the_user_can_add_tables_to_the_toml_lists_that_we_started(sandbox):
    file = sandbox.home / ".kimi-code/config.toml"
    sandbox.run(*LOCAL, "kimi", "--allow-tools", "read")
    theirs = '[[hooks]]\nevent = "Stop"\n\n[[permission.rules]]\npattern = "Bash"\n'
    write(file, f"{file.read_text()}\n{theirs}")
    assert len(load(file)["permission"]["rules"]) > 1

    sandbox.run("uninstall")
    assert file.read_text().strip() == theirs.strip()


@pytest.mark.parametrize(
    ("editor", "file", "text"),
    [
        (
            "vibe",
            ".vibe/config.toml",
            '[[mcp_servers]]\nname = "x"\ntransport = "http"\nurl = "URL"\n\n'
            '[mcp_servers.auth]\ntype = "static"\nheaders = { Authorization = "Bearer KEY" }\n',
        ),
        (
            "copilot-jetbrains",
            ".config/github-copilot/intellij/mcp.json",
            '{"servers": {"x": {"url": "URL", "requestInit": {"headers": {"Authorization": "Bearer KEY"}}}}}',
        ),
    ],
    ids=["vibe", "copilot-jetbrains"],
)
def test_secure_moves_a_key_out_of_nested_headers(sandbox, editor, file, text):
    write(sandbox.home / file, text.replace("URL", URL).replace("KEY", KEY))
    assert KEY not in sandbox.run("secure", "--yes").text
    assert files_holding(sandbox, KEY) == ["home/.local/share/ctxup-data/secrets.json"]
    assert URL in entry_of(sandbox, editor, "x")["args"]
