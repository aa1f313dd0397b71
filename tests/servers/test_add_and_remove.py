"""`add` and `remove`, and the secrets that pass through them."""

import json

import pytest

from support.configs import edit_json, entry_of, files_holding, load
from support.sandbox import write

URL = "https://example.com/mcp"
SECRET = "s3cr3t-9f8e7d6c5b4a"
LITERALS = [
    ("--url", URL, "--header", f"Authorization: Bearer {SECRET}"),
    ("--url", f"{URL}?api_key={SECRET}"),
    ("--env", f"GITHUB_TOKEN={SECRET}", "--", "run"),
    ("--env", f"DB=postgres://me:{SECRET}@db/x", "--", "run"),
    ("--env", f"DB_PASS={SECRET}", "--", "run"),
    ("--url", f"https://example.com/s/ZjQ3YTk4YzEtMmI1ZC00{SECRET}/mcp"),
    ("--", "run", "--token", SECRET),
    ("--", "run", f"--password={SECRET}"),
    ("--", "run", "--header", f"X-Api-Key: {SECRET}"),
]


@pytest.mark.parametrize("arguments", LITERALS)
def test_a_literal_secret_is_refused_for_a_project_and_hidden_everywhere(sandbox, arguments):
    editors = ("add", "x", "--editors", "claude,codex,goose,claude-desktop")
    refused = sandbox.run(*editors, "--scope", "project", *arguments, code=1)
    assert "can reach git" in refused.err and not list(sandbox.project.iterdir())

    shown = [refused, sandbox.run(*editors, "--dry-run", *arguments), sandbox.run(*editors, *arguments)]
    shown += [sandbox.run("history", "-v"), sandbox.run("remove", "x", "--dry-run"), sandbox.run("undo", "--dry-run")]
    assert not [result.text for result in shown if SECRET in result.text]
    holders = files_holding(sandbox, SECRET)
    assert len(holders) == 4 and {(sandbox.root / name).stat().st_mode & 0o777 for name in holders} == {0o600}


@pytest.mark.parametrize("layout", ["home is a repository", "linked into one", "bare repository"])
def test_a_key_stays_out_of_dotfiles_in_git(sandbox, layout):
    path = write(sandbox.home / ".cursor/mcp.json", "{}")
    if layout == "home is a repository":
        sandbox.repository(sandbox.home)
    elif layout == "linked into one":
        path.rename(target := sandbox.repository(sandbox.root / "dotfiles") / "mcp.json")
        path.symlink_to(target)
    else:
        sandbox.git("init", "-q", "--bare", ".dotfiles", cwd=sandbox.home)
        sandbox.git("--git-dir=.dotfiles", "--work-tree=.", "add", path, cwd=sandbox.home)

    sandbox.run("add", "x", "--editors", "cursor", *LITERALS[0], code=1)
    sandbox.run("add", "x", "--editors", "cursor", "--url", URL, "--api-key-stdin", stdin=SECRET)

    assert entry_of(sandbox, "cursor", "x")["args"][:2] == ["bridge", "x"]
    assert files_holding(sandbox, SECRET) == []


def test_a_file_that_git_ignores_may_hold_a_key_and_gets_its_mode_back(sandbox):
    write(sandbox.home / ".gitignore", "*\n")
    sandbox.repository(sandbox.home)
    path = write(sandbox.home / ".cursor/mcp.json", "{}")
    path.chmod(0o644)
    sandbox.run("add", "x", "--editors", "cursor", "--url", URL, "--api-key-stdin", stdin=f' "Bearer {SECRET}"\n')
    assert entry_of(sandbox, "cursor", "x")["headers"]["Authorization"] == f"Bearer {SECRET}"
    assert path.stat().st_mode & 0o777 == 0o600
    sandbox.run("remove", "x")
    assert path.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("scope", ["global", "project"])
def test_a_new_key_for_an_added_server_reaches_every_copy(sandbox, scope):
    sandbox.run("add", "x", "--editors", "cursor,zed", "--url", URL, "--api-key-stdin", stdin=SECRET)
    sandbox.run(
        "add", "x", "--editors", "claude", "--scope", scope, "--url", URL, "--api-key-stdin", stdin="n3w-k3y-123456"
    )
    assert files_holding(sandbox, SECRET) == [] and len(files_holding(sandbox, "n3w-k3y")) == 2


def test_a_variable_is_spelt_in_each_editors_way(sandbox):
    editors = "claude,cursor,codex,opencode,zed"
    sandbox.run(
        "add",
        "x",
        "--editors",
        editors,
        "--scope",
        "project",
        "--url",
        URL,
        "--header",
        "Authorization: Bearer ${TOKEN}",
    )
    entries = {editor: entry_of(sandbox, editor, "x", sandbox.project) for editor in editors.split(",")}
    assert [entries[each]["headers"]["Authorization"] for each in ("claude", "cursor", "opencode")] == [
        "Bearer ${TOKEN}",
        "Bearer ${env:TOKEN}",
        "Bearer {env:TOKEN}",
    ]
    assert entries["codex"] == {"url": URL, "bearer_token_env_var": "TOKEN"}
    assert entries["zed"]["args"][-2:] == ["--env-header", "Authorization=Bearer TOKEN"]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_diff_masks_other_servers_secrets_whatever_they_are_called(sandbox, indent):
    theirs = {
        "command": "x",
        "args": ["--token", "argument-secret", "-phunter2"],
        "env": {"ODD": "plain-looking-value"},
    }
    data = {
        "pad": ["x" * 50] * 500,
        "mcpServers": {"theirs": theirs},
        "primaryApiKey": "top-level-secret",
        "more": ["y" * 50] * 500,
    }
    write(sandbox.home / ".claude.json", json.dumps(data, indent=indent))

    for command in (
        ("add", "x", "--editors", "claude", "--dry-run", "--env", "MODE=visible", "--", "run"),
        ("remove", "theirs", "--dry-run"),
    ):
        diff = sandbox.run(*command).out
        assert "********" in diff and len(diff) < 3000
        assert not [
            secret for secret in ("argument-secret", "hunter2", "plain-looking", "top-level-secret") if secret in diff
        ]
        assert command[0] == "remove" or "visible" in diff


def test_undo_does_not_put_a_secret_back_into_a_project_file(sandbox):
    entry = {"url": URL, "headers": {"X-Api-Key": SECRET, "X-Team": "red"}}
    path = write(sandbox.project / ".mcp.json", json.dumps({"mcpServers": {"x": entry}}))
    sandbox.run("remove", "x", "--scope", "project")
    assert "Left out: X-Api-Key" in sandbox.run("undo").out
    assert load(path)["mcpServers"]["x"] == {"url": URL, "headers": {"X-Team": "red"}}


def test_another_servers_secret_does_not_follow_its_name_to_a_new_address(sandbox):
    entry = {"url": "https://old.example.org/mcp", "headers": {"X-Api-Key": SECRET}}
    write(sandbox.home / ".cursor/mcp.json", json.dumps({"mcpServers": {"x": entry}}))
    sandbox.run("add", "x", "--editors", "cursor", "--url", URL)
    assert entry_of(sandbox, "cursor", "x") == {"url": URL}
    sandbox.run("remove", "x")
    assert entry_of(sandbox, "cursor", "x") == entry


def test_adding_again_drops_our_old_header_and_keeps_the_users(sandbox):
    sandbox.run("add", "x", "--editors", "cursor", "--url", URL, "--header", "X-Old: 1")
    edit_json(
        sandbox.home / ".cursor/mcp.json", lambda data: data["mcpServers"]["x"]["headers"].update({"X-Mine": "2"})
    )
    sandbox.run("add", "x", "--url", URL, "--header", "X-New: 3")
    assert entry_of(sandbox, "cursor", "x")["headers"] == {"X-Mine": "2", "X-New": "3"}


def test_awkward_text_stays_text_in_every_syntax(sandbox):
    words = ['a "b" \\ c', "$(x); `y`", "line\nbreak", "# no: [comment", "é😀", "", "no", "1.0"]
    sandbox.run("add", "x", "--editors", "claude,codex,goose", "--", "run", *words)
    assert [entry_of(sandbox, editor, "x")["args"] for editor in ("claude", "codex", "goose")] == [words] * 3


def test_two_paths_to_one_file_are_written_once(sandbox):
    first = write(sandbox.home / ".cursor/mcp.json", "{}")
    (second := sandbox.home / ".kiro/settings/mcp.json").parent.mkdir(parents=True)
    second.symlink_to(first)
    assert len(sandbox.run("add", "x", "--editors", "cursor,kiro", "--json", "--", "run").json["files"]) == 1
    sandbox.run("remove", "x", "--editors", "kiro")
    assert entry_of(sandbox, "cursor", "x")


def add_with_key(sandbox, url, editors, *flags, key=SECRET):
    return sandbox.run("add", "x", "--editors", editors, "--url", url, "--api-key-stdin", *flags, stdin=key)


@pytest.mark.parametrize("key", [(), ("--api-key-stdin",)])
def test_a_projects_address_does_not_reach_user_level_entries(sandbox, key):
    add_with_key(sandbox, URL, "cursor")
    sandbox.run("add", "x", "--editors", "claude", "--scope", "project", "--url", f"{URL}/staging", *key, stdin="n3w")
    assert entry_of(sandbox, "cursor", "x")["url"] == URL


def test_a_key_for_another_server_moves_the_entries_that_needed_the_old_one(sandbox):
    add_with_key(sandbox, URL, "cursor,claude,claude-desktop")
    assert "moves too" in add_with_key(sandbox, "https://other.example/mcp", "cursor", key="n3w-k3y").out
    assert files_holding(sandbox, "example.com") == []


def test_the_auth_mode_of_an_added_server_is_kept(sandbox):
    add_with_key(sandbox, URL, "cursor", "--auth", "bridge")
    add_with_key(sandbox, URL, "cursor", key="n3w-k3y-123456")
    assert files_holding(sandbox, "n3w-k3y") == []


def test_a_secret_header_of_the_users_does_not_follow_to_another_server(sandbox):
    sandbox.run("add", "x", "--editors", "cursor", "--url", URL)
    own = {"Authorization": f"Bearer {SECRET}", "X-Team": "red"}
    edit_json(sandbox.home / ".cursor/mcp.json", lambda data: data["mcpServers"]["x"].update(headers=own))
    assert "not carried over" in sandbox.run("add", "x", "--url", "https://other.example/mcp").out
    assert files_holding(sandbox, SECRET) == [] and entry_of(sandbox, "cursor", "x")["headers"]["X-Team"] == "red"


def test_ordinary_settings_come_back_to_a_project_file(sandbox):
    entry = {"command": "j", "args": ["--auth", "oauth"], "env": {"JIRA_PROJECT_KEY": "ABC", "CREDENTIALS": "./a.json"}}
    path = write(sandbox.project / ".mcp.json", text := json.dumps({"mcpServers": {"jira": entry}}))
    sandbox.run("remove", "jira", "--scope", "project")
    sandbox.run("undo")
    assert path.read_text() == text


def test_what_may_keep_a_server_from_starting_is_pointed_out(sandbox):
    said = sandbox.run("add", "x", "--editors", "claude,zed", "--", "./run", "--dsn", "${DB_URL}").out
    assert "Zed cannot refer to a variable, so the server must inherit DB_URL" in said and "./run is relative" in said
    assert "no-such-program is not on PATH" in sandbox.run("add", "y", "--editors", "zed", "--", "no-such-program").out
    assert "PATH" not in sandbox.run("add", "z", "--editors", "zed", "--", "cat").out


def test_remove_names_the_editor_that_keeps_a_shared_entry(sandbox):
    sandbox.run("add", "x", "--scope", "project", "--editors", "claude,copilot-cli", "--url", URL)
    for _ in range(2):
        said = sandbox.run("remove", "x", "--scope", "project", "--editors", "claude").out
        assert "stays for Copilot CLI" in said and "is back" not in said


def test_dependents_are_the_added_entries_that_run_ctxup(sandbox):
    add_with_key(sandbox, URL, "cursor,claude,claude-desktop")
    assert "logout" not in sandbox.run("uninstall", "--dependents").out
    assert files_holding(sandbox, URL) == ["home/.cursor/mcp.json"]


def test_a_new_key_that_cannot_reach_a_copy_is_a_failure(sandbox):
    add_with_key(sandbox, URL, "cursor,windsurf")
    write(path := sandbox.home / ".cursor/mcp.json", path.read_text() + "{")
    again = ("add", "x", "--editors", "windsurf", "--url", URL, "--api-key-stdin")
    assert "mcp.json, line" in sandbox.run(*again, stdin="n3w-k3y", code=1).err


def test_a_new_key_leaves_the_users_headers_theirs(sandbox):
    add_with_key(sandbox, URL, "cursor,windsurf", "--header", "X-Ours: 1")
    edit_json(sandbox.home / ".cursor/mcp.json", lambda data: data["mcpServers"]["x"]["headers"].update(Mine="1"))
    add_with_key(sandbox, URL, "windsurf", key="n3w-k3y")
    assert {"X-Ours", "Mine"} < set(entry_of(sandbox, "cursor", "x")["headers"])
    sandbox.run("add", "x", "--editors", "cursor", "--url", URL)
    assert "Mine" in entry_of(sandbox, "cursor", "x")["headers"]


def test_a_key_outranks_a_saved_oauth(sandbox):
    sandbox.run("add", "x", "--editors", "cursor", "--url", URL, "--auth", "oauth")
    add_with_key(sandbox, URL, "cursor")
    assert files_holding(sandbox, SECRET) == ["home/.cursor/mcp.json"]
