"""`undo`, `history`, `uninstall`, and what the receipt keeps for them."""

import json
import shutil

import pytest

from support.configs import edit_json, entry_of, files_holding, load
from support.sandbox import write

LOCAL = ("setup", "--provider", "local", "--no-verify", "--editors")
VENDOR = """{
  "mcpServers": {
    "opencontext": {
      "command": "npx", // pinned
      "args": ["-y", "opencontext-mcp"],
      "env": {"THEIR_TOKEN": "t0ps3cret-value"}
    }
  }
}
"""


def test_undo_goes_back_one_run_at_a_time(sandbox):
    write(sandbox.home / ".cursor/mcp.json", VENDOR)
    sandbox.repository()
    states = []
    for command in (
        (*LOCAL, "cursor,claude"),
        ("add", "x", "--", "run"),
        ("update-rules", "--rules", "minimal"),
        ("uninstall",),
    ):
        states.append((sandbox.snapshot(), sandbox.run("status", "--json").json))
        sandbox.run(*command)

    for state in reversed(states):
        sandbox.run("undo")
        assert (sandbox.snapshot(), sandbox.run("status", "--json").json) == state

    assert "no run to take back" in sandbox.run("undo").out
    runs = sandbox.run("history", "--json").json["runs"]
    assert [run["command"] for run in runs if run["undone"]] == ["uninstall", "update-rules", "add x", "setup"]


def test_undo_removes_only_our_change_from_a_file_edited_since(sandbox):
    path = write(sandbox.home / ".claude.json", '{"starts": 1}')
    rules = write(sandbox.home / ".claude/CLAUDE.md", "Mine.\n")
    sandbox.run(*LOCAL, "claude")
    edit_json(path, lambda data: data.update(starts=2))
    write(rules, "First.\n" + rules.read_text() + "\nLast.\n")

    sandbox.run("undo")

    assert load(path) == {"starts": 2}
    assert rules.read_text() == "First.\nMine.\n\nLast.\n"


def test_undoing_a_change_to_an_entry_keeps_keys_added_since(sandbox):
    sandbox.run("add", "x", "--editors", "cline", "--", "run")
    sandbox.run("add", "x", "--url", "https://example.com/mcp")
    edit_json(next(sandbox.home.rglob("cline_mcp*")), lambda data: data["mcpServers"]["x"].update(autoApprove=["a"]))
    sandbox.run("undo")
    assert entry_of(sandbox, "cline", "x") == {"command": "run", "args": [], "autoApprove": ["a"]}


def test_an_undo_that_fails_for_one_file_can_be_finished_later(sandbox):
    before = sandbox.snapshot()
    sandbox.run("add", "x", "--editors", "claude,cursor", "--", "run")
    path = sandbox.home / ".claude.json"
    whole = path.read_text()
    write(path, "{")

    sandbox.run("undo", code=1)
    assert entry_of(sandbox, "cursor", "x") is None

    write(path, whole)
    sandbox.run("undo")
    assert sandbox.snapshot() == before


def test_a_displaced_entry_comes_back_and_its_secret_stays_out_of_the_receipt(sandbox):
    path = write(sandbox.home / ".cursor/mcp.json", VENDOR)
    preview = sandbox.run(*LOCAL, "cursor", "--dry-run")
    sandbox.run(*LOCAL, "cursor")
    assert "t0ps3cret" not in preview.text and files_holding(sandbox, "t0ps3cret") == ["home/.cursor/mcp.json"]
    assert {file.stat().st_mode & 0o777 for file in sandbox.state.rglob("*.json")} == {0o600}

    sandbox.run("uninstall")
    assert path.read_text() == VENDOR
    assert not (sandbox.data / "displaced.json").exists()


def test_an_entry_that_the_user_made_into_something_else_is_left(sandbox):
    sandbox.run(*LOCAL, "cursor")
    edit_json(sandbox.home / ".cursor/mcp.json", lambda data: data["mcpServers"]["opencontext"].update(command="mine"))
    assert "left alone" in sandbox.run("uninstall").out
    assert entry_of(sandbox, "cursor")["command"] == "mine"


def test_a_shared_block_goes_with_its_last_owner(sandbox):
    sandbox.repository()
    sandbox.run(*LOCAL, "codex,opencode")
    sandbox.run("uninstall", "--editors", "codex")
    assert "OPENCONTEXT" in (sandbox.project / "AGENTS.md").read_text()
    sandbox.run("uninstall", "--editors", "opencode")
    assert not (sandbox.project / "AGENTS.md").exists()


def test_what_was_uninstalled_stays_uninstalled(sandbox):
    sandbox.repository()
    sandbox.run(*LOCAL, "claude,cursor,zed")
    sandbox.run("uninstall", "--only", "hooks")
    sandbox.run("uninstall", "--editors", "zed")
    sandbox.run("uninstall", "--editors", "cursor", "--scope", "project")
    left = sandbox.snapshot()

    for command in (("setup", "--no-verify"), ("update-hooks",), ("update-rules",), ("update-configs",)):
        sandbox.run(*command)
        assert sandbox.snapshot() == left, command

    sandbox.run("update-hooks", "--hooks", "advise")
    assert (sandbox.home / ".claude/settings.json").exists()


def test_bare_uninstall_keeps_memory_and_added_servers_and_says_so(sandbox):
    sandbox.run("init", "--editors", "claude", "--no-verify")
    topic = write(sandbox.project / ".opencontext/api.md", "# API")
    sandbox.run("add", "x", "--", "run")

    assert "x (added) at user level" in sandbox.run("uninstall", "--purge", code=1).err
    assert entry_of(sandbox, "claude", project=sandbox.project)
    assert "x (added) at user level" in sandbox.run("uninstall").out
    assert topic.exists() and entry_of(sandbox, "claude", "x") and not (sandbox.project / ".mcp.json").exists()


def test_a_config_moved_into_dotfiles_since_is_still_cleaned(sandbox):
    sandbox.run("add", "x", "--editors", "cursor", "--", "run")
    path, moved = sandbox.home / ".cursor/mcp.json", sandbox.home / "moved.json"
    path.rename(moved)
    path.symlink_to(moved)

    sandbox.run("remove", "x")

    assert path.is_symlink() and load(path) == {}
    assert json.loads((sandbox.state / "receipt.json").read_text())["files"] == {}


def test_a_lost_receipt_is_reported_and_what_was_displaced_still_returns(sandbox):
    path = write(sandbox.home / ".cursor/mcp.json", VENDOR)
    sandbox.run(*LOCAL, "cursor,claude")
    (sandbox.state / "receipt.json").unlink()

    assert "(the receipt) is missing" in sandbox.run("uninstall").out
    assert path.read_text() == VENDOR and entry_of(sandbox, "claude") is None


def test_without_a_receipt_somebody_elses_entry_is_not_ours(sandbox):
    path = write(sandbox.home / ".cursor/mcp.json", VENDOR)
    write(sandbox.home / ".codex/config.toml", "broken = ")
    assert "Nothing of ctxup's" in sandbox.run("uninstall").out
    assert path.read_text() == VENDOR and not sandbox.state.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "damaged"), ("[]", "damaged"), ('{"version": 1}', "damaged"), ('{"version": 99}', "newer ctxup")],
)
@pytest.mark.parametrize("name", ["receipt.json", "displaced.json", "pending.json"])
def test_state_that_cannot_be_read_stops_everything_and_loses_nothing(sandbox, name, content, message):
    sandbox.run(*LOCAL, "cursor")
    write(sandbox.state / name, content)
    before = sandbox.snapshot(state=True)

    for command in (("uninstall",), ("undo",), ("status",), (*LOCAL, "claude")):
        error = sandbox.run(*command, code=1).err
        assert message in error and name in error
    assert sandbox.snapshot(state=True) == before


def test_backups_are_bounded_and_out_of_gits_sight(sandbox):
    sandbox.repository(sandbox.home)
    for number in range(55):
        sandbox.run("add", "x", "--editors", "cursor", "--", f"run{number}")
    assert len(list((sandbox.state / "journal").iterdir())) == 50
    assert sandbox.git("status", "--porcelain", "-uall", cwd=sandbox.home) == "?? .cursor/mcp.json\n"


def test_a_toml_date_in_a_displaced_entry_survives(sandbox):
    path = write(
        sandbox.home / ".codex/config.toml", original := "[mcp_servers.x]\ncommand = 'a'\nsince = 2020-01-02\n"
    )
    sandbox.run("remove", "x")
    assert "since" not in path.read_text()
    write(path, path.read_text() + "# later\n")
    sandbox.run("undo")
    assert load(path) == load(write(sandbox.root / "a.toml", original))


def test_a_deleted_project_is_reported_and_can_be_forgotten(sandbox):
    other = sandbox.repository(sandbox.root / "other")
    sandbox.run(*LOCAL, "claude", cwd=other)
    shutil.rmtree(other)

    assert "moved or deleted" in sandbox.run("update-rules", "--all-projects").out
    assert sandbox.run("status", "--all-projects", "--json").json["gone_projects"] == [str(other)]
    assert not other.exists()

    sandbox.run("forget")
    sandbox.run("status", "--all-projects", "--check")
    sandbox.run("uninstall", "--purge")


@pytest.mark.parametrize("set_up_again", [False, True])
def test_a_renamed_project_is_cleaned_where_it_is_now(sandbox, set_up_again):
    write(sandbox.project / "CLAUDE.md", "Mine.\n")
    sandbox.repository()
    init = ("init", "--editors", "claude,codex,opencode", "--no-verify")
    sandbox.run(*init)
    moved = sandbox.project.rename(sandbox.root / "moved")
    if set_up_again:
        sandbox.run("forget", cwd=moved), sandbox.run(*init, cwd=moved)
    sandbox.run("uninstall", cwd=moved)
    assert (
        sandbox.git("status", "--porcelain", "--ignored", "-uall", cwd=moved).replace("!! .claude/\n", "").count("\n")
        == 0
    )


def test_undo_does_not_bring_a_moved_project_back(sandbox):
    sandbox.run("init", "--editors", "claude", "--no-verify")
    sandbox.run("uninstall")
    moved = sandbox.project.rename(sandbox.root / "moved")
    assert "moved or deleted" in sandbox.run("undo", cwd=moved, code=1).err
    assert not sandbox.project.exists()


def test_an_edit_inside_our_block_is_never_lost_silently(sandbox):
    sandbox.run(*LOCAL, "claude")
    path = sandbox.home / ".claude/CLAUDE.md"
    write(path, edited := path.read_text().replace("## Project memory", "## Project memory\nMy line."))

    assert "replaces your edit" in sandbox.run("update-rules").out
    sandbox.run("undo")
    assert path.read_text() == edited
    assert "left alone" in sandbox.run("undo").out and path.read_text() == edited


def test_files_of_ours_in_a_folder_moved_into_dotfiles_still_go(sandbox):
    sandbox.run(*LOCAL, "cursor")
    moved = (sandbox.home / ".cursor").rename(sandbox.home / "dotfiles")
    (sandbox.home / ".cursor").symlink_to(moved)
    sandbox.run("uninstall")
    assert not [path for path in moved.rglob("*") if path.is_file()]


def test_an_entry_that_the_user_repointed_returns_after_a_later_setup(sandbox):
    sandbox.run(*LOCAL, "cursor")
    edit_json(sandbox.home / ".cursor/mcp.json", lambda data: data["mcpServers"]["opencontext"].update(command="mine"))
    sandbox.run(*LOCAL, "cursor")
    sandbox.run("uninstall")
    assert entry_of(sandbox, "cursor")["command"] == "mine"


@pytest.mark.parametrize(
    ("editor", "file", "text", "more"),
    [
        ("cursor", ".cursor/mcp.json", VENDOR, "// Later.\n"),
        (
            "codex",
            ".codex/config.toml",
            '[mcp_servers.opencontext]\ncommand = "npx"\nargs = [\n  "oc@1.2", # Do not upgrade\n]\n',
            '\n[projects."/x"]\ntrust_level = "trusted"\n',
        ),
    ],
)
def test_a_displaced_entry_gets_its_comments_back_in_a_file_edited_since(sandbox, editor, file, text, more):
    path = write(sandbox.home / file, text)
    sandbox.run(*LOCAL, editor)
    write(path, path.read_text() + more)
    sandbox.run("uninstall")
    assert path.read_text() == text + more


def test_a_link_that_a_save_turned_into_a_file_gets_the_displaced_entry_too(sandbox):
    target, live = write(sandbox.home / "dot/m.json", VENDOR), sandbox.home / ".cursor/mcp.json"
    live.parent.mkdir()
    live.symlink_to(target)
    sandbox.run(*LOCAL, "cursor")
    live.unlink()
    write(live, target.read_text())
    sandbox.run("uninstall")
    assert live.read_text() == target.read_text() == VENDOR


def test_a_purge_promises_no_undo(sandbox):
    sandbox.run(*LOCAL, "cursor")
    assert "undo" not in sandbox.run("uninstall", "--purge").out


def test_without_a_receipt_all_projects_still_covers_this_one(sandbox):
    sandbox.repository()
    sandbox.run(*LOCAL, "claude")
    (sandbox.state / "receipt.json").unlink()
    sandbox.run("status", "--check", code=1)
    sandbox.run("uninstall", "--all-projects")
    assert not (sandbox.project / "CLAUDE.md").exists()


def test_an_undo_of_format_1_that_was_killed_is_settled(sandbox):
    for name in "ab":
        sandbox.run("add", name, "--editors", "cursor", "--", "run")
    first_state = shutil.copytree(sandbox.state, sandbox.root / "state")
    sandbox.run("undo")
    undo = load(sandbox.state / "journal/000003.closed.json")
    for described in (undo, *undo["files"]):
        for added_in_format_2 in ("waiting", "takes_back", "waits_for", "branch"):
            described.pop(added_in_format_2, None)
    shutil.rmtree(sandbox.state)
    first_state.rename(sandbox.state)
    write(sandbox.state / "pending.json", json.dumps({**undo, "version": 1, "undoes": 2}))

    assert "run 1 (add a)" in sandbox.run("undo", "--dry-run").out
    assert "run 1 (add a)" in sandbox.run("undo").out
    assert not (sandbox.home / ".cursor").exists()
