"""Taking back survives git and time: what we displaced belongs to the content that we wrote, not to a path."""

import json
import shutil

import pytest

from support.configs import edit_json, entry_of, load
from support.sandbox import Sandbox, write

URL = "https://docs.example.com/mcp"
ADD = ("add", "docs", "--scope", "project", "--editors", "claude", "--url", URL)
REMOVE = ("remove", "docs", "--scope", "project")
INIT = ("init", "--editors", "claude", "--no-verify")
TAKE_BACK = pytest.mark.parametrize("take_back", [("undo",), REMOVE], ids=["undo", "remove"])


def servers(command, name="docs", **more):
    return json.dumps({"mcpServers": {name: {"command": command, **more}}}) + "\n"


def block(text):
    return f"Mine.\n\n<!-- OPENCONTEXT:START -->\n{text}\n<!-- OPENCONTEXT:END -->\n"


@pytest.fixture
def config(sandbox):
    sandbox.repository()
    sandbox.git("branch", "-M", "main")
    return sandbox.project / ".mcp.json"


def on_two_branches(sandbox, path, on_main, on_other):
    """Commits one version of the file on each branch, and ends on main."""
    sandbox.git("switch", "-qc", "other")
    if on_other:
        write(path, on_other)
    sandbox.repository()
    sandbox.git("switch", "-q", "main")
    write(path, on_main)
    sandbox.repository()


@TAKE_BACK
@pytest.mark.parametrize("tracked", [False, True])
def test_a_stash_uses_up_nothing(sandbox, config, take_back, tracked):
    write(config, mine := servers("mine"))
    if tracked:
        sandbox.repository()
    sandbox.run(*ADD)
    sandbox.git("stash", "-u")
    stashed = sandbox.snapshot()

    first = sandbox.run(*take_back, code=None)
    assert sandbox.snapshot() == stashed and ".mcp.json" in first.text

    sandbox.git("stash", "pop")
    sandbox.run(*take_back)
    assert config.read_text() == mine


def test_undo_passes_over_a_run_whose_file_is_away_and_comes_back_to_it(sandbox, config):
    sandbox.run("add", "first", "--editors", "cursor", "--", "run")
    write(config, mine := servers("mine"))
    sandbox.run(*ADD)
    away = config.rename(sandbox.root / "away")

    assert "could not be put back" in sandbox.run("undo", code=1).err
    sandbox.run("undo")
    assert entry_of(sandbox, "cursor", "first") is None
    assert "Run 2 (add docs) can be taken back once" in sandbox.run("undo").out

    away.rename(config)
    sandbox.run("undo")
    assert config.read_text() == mine and sandbox.run("undo").out == "There is no run to take back.\n"


def test_undoing_a_removal_does_not_create_a_stashed_file(sandbox, config):
    write(config, mine := servers("mine"))
    sandbox.run(*REMOVE)
    sandbox.git("stash", "-u")
    sandbox.run("undo", code=1)
    sandbox.git("stash", "pop")
    sandbox.run("undo")
    assert config.read_text() == mine


def test_undoing_a_removal_leaves_another_branchs_file_alone(sandbox, config):
    on_two_branches(sandbox, config, mine := servers("mine"), servers("x", "unrelated"))
    sandbox.run(*REMOVE)
    sandbox.repository()
    sandbox.git("switch", "-q", "other")
    sandbox.run("undo", code=1)
    assert sandbox.git("status", "--porcelain") == ""
    sandbox.git("switch", "-q", "main")
    sandbox.git("switch", "-qc", "from-main")
    sandbox.run("undo")
    assert config.read_text() == mine


@pytest.mark.parametrize("again", [("uninstall",), ("uninstall", "--all-projects"), ("undo", "2")])
@pytest.mark.parametrize("on_other", [None, block("The other branch's own.")], ids=["absent", "different"])
@pytest.mark.slow
def test_uninstall_on_another_branch_loses_no_record(sandbox, config, on_other, again):
    rules = sandbox.project / "CLAUDE.md"
    on_two_branches(sandbox, rules, mine := block("Main's own."), on_other)
    sandbox.run(*INIT)
    sandbox.repository()
    sandbox.git("switch", "-q", "other")

    assert "still saved" in sandbox.run("uninstall").out
    assert sandbox.git("status", "--porcelain") == ""

    sandbox.git("switch", "-q", "main")
    sandbox.run(*again)
    assert rules.read_text() == mine and not config.exists()


@TAKE_BACK
def test_another_branchs_server_with_the_same_command_is_not_taken_for_ours(sandbox, config, take_back):
    on_two_branches(sandbox, config, servers("npx", args=["a"]), servers("npx", args=["b"]))
    sandbox.run(*ADD[:-2], "--", "npx", "ours")
    sandbox.repository()
    sandbox.git("switch", "-q", "other")
    sandbox.run(*take_back)
    assert sandbox.git("status", "--porcelain") == ""


@TAKE_BACK
@pytest.mark.parametrize("on_other", [None, servers("theirs")], ids=["absent", "different"])
def test_each_branch_gets_its_own_original(sandbox, config, on_other, take_back):
    on_two_branches(sandbox, config, mine := servers("mine"), on_other)
    for branch in ("main", "other"):
        sandbox.git("switch", "-q", branch)
        sandbox.run(*ADD)
        sandbox.repository()

    for branch, original in (("other", on_other), ("main", mine)):
        sandbox.git("switch", "-q", branch)
        sandbox.run(*take_back)
        assert (config.read_text() if config.exists() else None) == original
        sandbox.repository()


@TAKE_BACK
def test_the_same_content_on_two_branches_is_told_apart(sandbox, config, take_back):
    on_two_branches(sandbox, config, mine := servers("mine"), servers("theirs"))
    for branch in ("main", "other"):
        sandbox.git("switch", "-q", branch)
        sandbox.run(*ADD)
        sandbox.repository()
    sandbox.git("switch", "-q", "main")
    sandbox.run(*take_back)
    assert "theirs" not in config.read_text()
    if config.read_text() != mine:  # The last run was the other branch's.
        sandbox.run(*take_back)
    assert config.read_text() == mine


def test_a_file_written_during_a_stash_goes_again_and_the_stashed_one_keeps_its_original(sandbox, config):
    write(config, mine := servers("mine"))
    sandbox.run(*ADD)
    sandbox.git("stash", "-u")
    sandbox.run(*ADD)
    sandbox.run(*REMOVE)
    sandbox.git("stash", "pop")
    sandbox.run(*REMOVE)
    assert config.read_text() == mine


def test_an_older_version_of_ours_that_git_brings_back_keeps_its_original(sandbox, config):
    write(config, mine := servers("mine"))
    sandbox.run(*ADD)
    sandbox.repository()
    sandbox.run(*ADD[:-1], "https://v2.example.com/mcp")
    for _ in range(2):
        sandbox.git("checkout", "--", ".")
        sandbox.run(*REMOVE)
        assert config.read_text() == mine


def test_the_original_returns_after_a_rebase(sandbox, config):
    write(config, mine := servers("mine"))
    sandbox.repository()
    sandbox.git("switch", "-qc", "feature")
    sandbox.run(*ADD)
    sandbox.repository()
    sandbox.git("switch", "-q", "main")
    write(sandbox.project / "later.txt", "Later.\n")
    sandbox.repository()
    sandbox.git("rebase", "-q", "main", "feature")
    sandbox.git("branch", "-M", "main")
    sandbox.run("undo")
    assert config.read_text() == mine


@pytest.mark.parametrize("how", ["worktree", "moved", "unrelated"])
def test_the_original_follows_the_content_to_another_checkout(sandbox, config, how):
    write(config, mine := servers("mine"))
    sandbox.run(*ADD)
    sandbox.repository()
    there = sandbox.root / "there"
    if how == "worktree":
        sandbox.git("worktree", "add", "-q", there)
    elif how == "moved":
        sandbox.project.rename(there)
    else:
        shutil.copy(config, sandbox.repository(there))
    sandbox.run(*REMOVE, cwd=there)
    assert load(there / ".mcp.json") == ({"mcpServers": {}} if how == "unrelated" else json.loads(mine))


def test_a_second_original_does_not_overwrite_the_first(sandbox):
    path = write(sandbox.home / ".cursor/mcp.json", first := servers("first"))
    add, remove = ("add", "docs", "--editors", "cursor", "--url", URL), ("remove", "docs")
    sandbox.run(*add)
    ours = path.read_text()
    write(path, second := servers("second", args=[]))
    sandbox.run(*add)
    sandbox.run(*remove)
    assert path.read_text() == second
    write(path, ours)
    sandbox.run(*remove)
    assert path.read_text() == first


def test_a_purge_names_an_original_before_it_deletes_the_only_copy(sandbox, config):
    write(config, servers("mine", "opencontext"))
    sandbox.run(*INIT)
    sandbox.git("stash", "-u")
    assert ".mcp.json" in sandbox.run("uninstall", "--purge", code=1).err
    assert "mine" in (sandbox.data / "displaced.json").read_text()
    assert ".mcp.json" in sandbox.run("uninstall", "--purge").err
    assert not sandbox.state.exists()


def test_forget_drops_what_was_set_aside(sandbox):
    other = sandbox.repository(sandbox.root / "other")
    write(other / ".mcp.json", servers("mine", "opencontext"))
    sandbox.run(*INIT, cwd=other)
    shutil.rmtree(other)
    sandbox.run("uninstall", "--all-projects")
    assert (sandbox.data / "displaced.json").exists()
    sandbox.run("forget")
    assert load(sandbox.state / "receipt.json")["files"] == {}


@pytest.mark.slow
def test_undone_runs_do_not_evict_those_that_can_be_undone(sandbox):
    for number in range(40):
        sandbox.run("add", f"s{number}", "--editors", "cursor", "--", "run")
    for _ in range(30):
        sandbox.run("undo")
    for number in range(20):
        sandbox.run("add", f"later{number}", "--editors", "cursor", "--", "run")
    sandbox.run("undo", "30")
    assert not (sandbox.home / ".cursor").exists()


def test_undo_n_previews_and_does_what_n_undos_do(sandbox, config):
    write(config, servers("mine"))
    sandbox.run("add", "first", "--editors", "cursor", "--", "run")
    before = sandbox.snapshot(), sandbox.run("status", "--json").json
    for command in (ADD, INIT, ("update-rules", "--rules", "minimal"), ("uninstall",)):
        sandbox.run(*command)

    state = sandbox.snapshot(state=True)
    preview = sandbox.run("undo", "4", "--dry-run", "--json").json
    assert sandbox.snapshot(state=True) == state
    done = sandbox.run("undo", "4", "--json").json
    assert [{**each, "diff": None} for each in done["files"]] == [{**each, "diff": None} for each in preview["files"]]
    assert (sandbox.snapshot(), sandbox.run("status", "--json").json) == before

    assert "Only 1 run could" in sandbox.run("undo", "9").out
    sandbox.run("undo", "0", code=2)


def test_undo_1_is_undo(sandbox):
    for name in "ab":
        sandbox.run("add", name, "--editors", "cursor", "--", "run")
    sandbox.run("undo", "1")
    assert list(load(sandbox.home / ".cursor/mcp.json")["mcpServers"]) == ["a"]


def test_what_a_committed_manifest_manages_stays_for_its_author_too(sandbox, config):
    write(config, mine := servers("mine", "opencontext"))
    sandbox.run("add", "db", "--scope", "project", "--editors", "claude", "--", "run")
    sandbox.run("init", "--editors", "claude,cursor", "--save-manifest", "--no-verify")
    sandbox.repository()
    for _ in range(2):
        assert "--committed" in sandbox.run("uninstall").out
        assert sandbox.git("status", "--porcelain") == ""

    sandbox.run("uninstall", "--committed")
    assert load(config) == json.loads(mine)
    assert [path.name for path in sandbox.project.iterdir() if path.name != ".git"] == [".mcp.json"]


@pytest.mark.parametrize("synced", [False, True])
def test_committed_removes_the_oauth_entries_of_a_clones_manifest(sandbox, tmp_path, synced):
    sandbox.run(
        "setup", "--scope", "project", "--editors", "cursor,claude", "--auth", "oauth", "--save-manifest", "--offline"
    )
    clone = Sandbox(tmp_path)
    clone.git("clone", "-q", sandbox.repository(), clone.project)
    if synced:
        clone.run("sync", "--trust")
    clone.run("uninstall")
    assert clone.git("status", "--porcelain") == ""

    edit_json(clone.project / ".mcp.json", lambda data: data["mcpServers"].update(mine={"command": "x"}))
    clone.run("uninstall", "--committed")
    assert entry_of(clone, "cursor", "contextstream", clone.project) is None
    assert list(load(clone.project / ".mcp.json")["mcpServers"]) == ["mine"]


def test_committed_names_an_entry_that_it_cannot_tell_from_another_installers(sandbox, tmp_path):
    sandbox.run("setup", "--scope", "project", "--editors", "cursor", "--auth", "oauth", "--offline")
    clone = Sandbox(tmp_path)
    clone.git("clone", "-q", sandbox.repository(), clone.project)
    assert "mcp.json has a contextstream entry" in clone.run("uninstall", "--committed").out


@pytest.mark.parametrize(("answer", "code"), [("n", 1), ("y", 0)])
def test_a_purge_on_a_terminal_asks_first(sandbox, answer, code):
    terminal = pytest.importorskip("support.terminal")
    sandbox.run("setup", "--editors", "cursor", "--api-key-stdin", "--offline", stdin="k3y-abcdefgh")
    with terminal.Terminal(sandbox, "uninstall", "--purge") as screen:
        screen.see("key for contextstream").answer("Delete them for good?", answer).finish(code)
    assert sandbox.state.exists() == (sandbox.home / ".cursor/mcp.json").exists() == (answer == "n")


def test_an_entry_that_is_written_again_in_a_worktree_keeps_the_original(sandbox, config):
    write(config, mine := servers("mine"))
    sandbox.run(*ADD)
    sandbox.repository()
    sandbox.git("worktree", "add", "-q", there := sandbox.root / "there")
    sandbox.run(*ADD[:-2], "--", "run", cwd=there)
    sandbox.run(*REMOVE, cwd=there)
    assert load(there / ".mcp.json") == json.loads(mine)


def test_setup_brings_back_a_projects_entry_that_is_stashed_so_doctor_agrees(sandbox, config):
    sandbox.run(*INIT)
    sandbox.git("stash", "-u")
    sandbox.run("setup", "--provider", "local", "--editors", "claude", "--no-verify")
    sandbox.run("status", "--check")


def test_a_second_setup_changes_nothing_while_another_editors_rules_are_stashed(sandbox, config):
    sandbox.run("init", "--editors", "claude,opencode", "--no-verify")
    sandbox.git("stash", "-u")
    setup = ("setup", "--provider", "local", "--editors", "claude", "--no-verify")
    sandbox.run(*setup)
    assert "Nothing changed" in sandbox.run(*setup).out


def test_a_stashed_original_does_not_go_to_a_branch_that_went_back_to_the_same_entry(sandbox, config):
    write(config, servers("mine"))
    sandbox.run(*ADD)
    sandbox.git("stash", "-u")
    sandbox.git("switch", "-qc", "other")
    sandbox.run(*ADD)
    sandbox.repository()
    sandbox.run(*ADD[:-2], "--", "run")
    sandbox.git("stash")
    sandbox.run(*REMOVE)
    assert not config.exists()


def test_an_editor_whose_rules_were_uninstalled_does_not_decide_where_anothers_go(sandbox, config):
    sandbox.run(*INIT)
    sandbox.run("uninstall", "--only", "rules")
    sandbox.run("init", "--editors", "claude,copilot-cli", "--no-verify")
    sandbox.run("status", "--check")


@pytest.mark.parametrize("committed", [False, True])
def test_rules_are_placed_in_one_run_after_the_records_are_lost(sandbox, committed):
    setup = ("setup", "--provider", "local", "--scope", "project", "--no-verify", "--editors")
    sandbox.repository()
    sandbox.run(*setup, "cline")
    sandbox.run(*setup, "opencode")
    if committed:
        sandbox.git("add", "-A")
        sandbox.git("commit", "-m", "rules")
    shutil.rmtree(sandbox.state)

    sandbox.run(*setup, "cline,opencode")
    # Teammates may rely on the committed file. Otherwise Cline reads the rules from AGENTS.md alone.
    assert (sandbox.project / ".clinerules/opencontext.md").exists() == committed
    after_one_run = sandbox.snapshot(times=True)
    sandbox.run(*setup, "cline,opencode")
    assert sandbox.snapshot(times=True) == after_one_run
