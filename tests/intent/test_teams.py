"""ctxup.toml and `sync`, and many repositories at once."""

import json
import shutil

import pytest

from ctxup.providers.rule_text import RULES_VERSION
from support.configs import edit_json, entry_of, files_holding, load
from support.sandbox import Sandbox, write
from support.standin import StandIn

HEAD = 'version = 1\neditors = ["claude", "cursor"]\n'
COMMAND = '[servers.db]\ncommand = ["db-server", "--read-only"]\n'


@pytest.fixture
def teammate(sandbox, service, tmp_path):
    """A fresh clone, with another home, of a project that has all three providers and a server."""
    service.add_workspace("Acme")
    service.team = "Acme"
    write(sandbox.home / ".config/ctxup/templates/local/standard.md.j2", "Personal text.")
    sandbox.repository()
    sandbox.run("add", "docs", "--editors", "claude", "--scope", "project", "--url", "https://docs.example.com/mcp")
    sandbox.env |= {"CONTEXTSTREAM_API_KEY": service.key, "NOTARIUM_TOKEN": service.notarium_token}
    for provider in (
        ("contextstream", "--project-name", "app"),
        ("local",),
        ("notarium", "--url", service.notarium_url, "--note", "Style=n1"),
    ):
        sandbox.run("setup", "--save-manifest", "--editors", "all", "--no-verify", "--provider", *provider)
    sandbox.repository()
    other = Sandbox(tmp_path)
    other.git("clone", "-q", sandbox.project, other.project)
    service.requests.clear()
    return other


@pytest.mark.slow
def test_a_fresh_clone_passes_the_check_on_any_system_without_key_or_network(sandbox, service, teammate):
    assert sorted(load(teammate.project / "ctxup.toml")["providers"]) == ["contextstream", "local", "notarium"]
    assert files_holding(teammate, service.key) == files_holding(teammate, str(sandbox.root)) == []
    assert files_holding(teammate, "Personal text") == []
    write(teammate.home / ".aider.conf.yml", "read: MINE.md\n")
    for teammate.system in ("windows", "macos", "linux"):
        teammate.run("sync", "--check")
    assert service.requests == [] and not teammate.state.exists()

    sandbox.run("sync", "--check"), sandbox.run("status", "--check")
    for command in (
        ("sync", "--trust"),
        ("setup", "--provider", "local", "--rules", "minimal", "--no-verify"),
        ("update-rules",),
        ("uninstall",),
    ):
        teammate.run(*command)
        assert teammate.git("status", "--porcelain") == "", command


@pytest.mark.parametrize(
    ("file", "old", "new"), [(".cursor/mcp.json", "/mcp", "/other"), ("AGENTS.md", "Before any write", "Never")]
)
@pytest.mark.slow
def test_a_change_by_hand_fails_the_check_with_the_diff(teammate, file, old, new):
    path = teammate.project / file
    write(path, path.read_text().replace(old, new, 1))
    teammate.repository()
    removed = [line for line in teammate.run("sync", "--check", code=1).out.splitlines() if line.startswith("-")]
    assert any(new in line for line in removed)
    teammate.run("sync", "--trust")
    teammate.run("sync", "--check")


def test_another_rules_version_is_reported_as_that(sandbox):
    write(sandbox.project / "ctxup.toml", HEAD + "[providers.local]\n")
    sandbox.run("sync")
    write(sandbox.project / "ctxup.toml", HEAD + "rules_version = 99\n[providers.local]\nrules = 'minimal'\n")
    report = sandbox.run("sync", "--check", "--json", code=1).json
    assert [error["code"] for error in report["errors"]] == ["rules_version"] and not report["changed"]


def test_a_command_needs_consent_and_again_when_it_changes(sandbox):
    manifest = write(sandbox.project / "ctxup.toml", HEAD + COMMAND)
    assert "db-server --read-only" in sandbox.run("sync", "--yes", code=1).err
    assert list(sandbox.project.iterdir()) == [manifest]
    sandbox.run("sync", "--trust")
    sandbox.run("sync")
    write(manifest, HEAD + COMMAND + 'env = { LD_PRELOAD = "x.so" }\n')
    assert "LD_PRELOAD" in sandbox.run("sync", code=1).err
    assert "ctxup sync" in sandbox.run("init", "--save-manifest", "--no-verify", code=1).err
    assert "env" not in entry_of(sandbox, "claude", "db", sandbox.project)


def test_sync_removes_what_the_manifest_dropped_and_leaves_personal_servers(sandbox):
    manifest = write(sandbox.project / "ctxup.toml", HEAD + COMMAND + "[providers.local]\n")
    sandbox.run("sync", "--trust")
    sandbox.run("add", "added", "--editors", "claude", "--scope", "project", "--", "run")
    edit_json(sandbox.project / ".mcp.json", lambda data: data["mcpServers"].update(mine={"command": "x"}))
    write(manifest, HEAD.replace(', "cursor"', "") + "[providers.local]\n")

    sandbox.run("sync")

    assert sorted(load(sandbox.project / ".mcp.json")["mcpServers"]) == ["added", "mine", "opencontext"]
    assert not (sandbox.project / ".cursor").exists()
    sandbox.run("sync", "--check")


def test_a_manifest_cannot_send_the_stored_key_elsewhere(sandbox, service):

    sandbox.run("login", "--api-key-stdin", stdin=service.key)
    del sandbox.env["CONTEXTSTREAM_MCP_HTTP_URL"], sandbox.env["CONTEXTSTREAM_API_URL"]
    with StandIn() as other:
        write(
            sandbox.project / "ctxup.toml",
            HEAD + f'[providers.contextstream]\nurl = "{other.mcp_url}"\nauth = "bridge"\n',
        )
        write(sandbox.project / ".contextstream/config.json", json.dumps({"workspace_id": "w", "api_url": other.url}))
        sandbox.repository()
        assert other.mcp_url in sandbox.run("sync", code=1).err
        sandbox.run("sync", "--trust")
        bridge = entry_of(sandbox, "cursor", "contextstream", sandbox.project)["args"]
        assert other.mcp_url in bridge
        for command in (
            ("setup", "--editors", "claude"),
            ("update-configs", "--scope", "all"),
            ("setup", "--save-manifest", "--no-verify"),
        ):
            sandbox.run(*command, env={"CONTEXTSTREAM_API_KEY": service.key}, code=None)
        sandbox.spawn("headers", "--url", other.url, code=1)
        assert "is not sent to" in sandbox.spawn(*bridge, code=1).err
        assert service.key not in str([request.headers for request in other.requests])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "editor = []\n", "Did you mean 'editors'?"),
        (HEAD + "[providers.local]\nrule = 'x'\n", "Did you mean 'rules'?"),
        (HEAD + "[providers.notarum]\n", "Did you mean 'notarium'?"),
        (HEAD + "[servers.a]\ncomand = ['x']\n", "Did you mean 'command'?"),
        (HEAD.replace("cursor", "curser"), "Did you mean 'cursor'?"),
        (HEAD + "[providers.local]\nrules = 'loud'\n", "one of off, minimal"),
        (HEAD + "[providers.local]\nrules_files = ['../outside.md']\n", "inside the project"),
        (HEAD + "[providers.local]\nrules_files = ['/tmp/outside.md']\n", "inside the project"),
        (HEAD + "[providers.local]\nrules_files = ['.git/hooks/pre-commit']\n", "inside the project"),
        (HEAD + "[servers.'../../x']\ncommand = ['x']\n", "not a name"),
        (HEAD + "[servers.a]\ncommand = ['x']\nenv = { TOKEN = 'abc123' }\n", "holds a secret"),
        (HEAD + "[servers.a]\nurl = 'file:///etc/passwd'\n", "not an http"),
        (HEAD.replace("1", "2"), "newer ctxup"),
        ("editors = ['zed']\n", "'version' is missing"),
        (HEAD + "= 1", "line 3"),
    ],
)
def test_a_wrong_manifest_is_named_and_nothing_is_written(sandbox, text, message):
    write(sandbox.project / "ctxup.toml", text)
    before = sandbox.snapshot(state=True)
    assert message in sandbox.run("sync", "--trust", code=1).err
    assert sandbox.snapshot(state=True) == before


def test_a_manifest_with_a_bom_and_crlf_works_and_keeps_its_comments(sandbox):
    path = write(
        sandbox.project / "ctxup.toml", ("\ufeff# ours\n" + HEAD + "[providers.local] # why\n").replace("\n", "\r\n")
    )
    sandbox.run("sync")
    sandbox.run("init", "--save-manifest", "--rules", "minimal", "--no-verify")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf# ours\r\n") and b"# why\r\n" in path.read_bytes()
    assert load(path)["providers"]["local"]["rules"] == "minimal"
    sandbox.run("sync", "--check")


@pytest.mark.slow
def test_two_hundred_repositories_one_of_them_broken(sandbox):

    first = sandbox.repository(write(sandbox.root / "src/r0/CLAUDE.md", "Mine.\n").parent)
    for number in range(1, 198):
        shutil.copytree(
            first, sandbox.root / f"src/group{number % 7}/r{number}", ignore=shutil.ignore_patterns("*.sample")
        )
    sandbox.git("worktree", "add", "-q", "../tree", cwd=first)
    sandbox.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", sandbox.root / "src/group1/r1", "sub", cwd=first
    )
    sandbox.repository(first)
    broken = write(sandbox.root / "src/group2/r2/CLAUDE.md", "<!-- OPENCONTEXT:END -->\n")
    before = sandbox.snapshot()

    result = sandbox.run(
        "setup", "--provider", "local", "--editors", "claude,codex", "--scan", "../src", "--no-verify", code=1
    )
    assert result.err.count("error: ") == 1 and str(broken) in result.err
    sandbox.run("update-rules", "--all-projects", "--rules", "enhanced", code=1)
    rows = sandbox.run("status", "--all-projects", "--json").json["editors"]
    assert [row["rules"] for row in rows if row["project"] and row["editor"] == "claude"].count("current") == 199
    assert len(files_holding(sandbox, "ctxup rules v3, enhanced")) == 2 + 399

    sandbox.run("uninstall", "--all-projects", "--editors", "claude,codex", code=None)
    assert sandbox.snapshot() == before
    assert sandbox.git("status", "--porcelain", "--ignored", cwd=first) == ""


@pytest.fixture
def clone(sandbox, tmp_path):
    """A teammate who has synced a committed project."""
    write(
        sandbox.project / "ctxup.toml", HEAD + '[servers.docs]\nurl = "https://v1.example.com/mcp"\n[providers.local]\n'
    )
    sandbox.run("sync", "--trust")
    sandbox.repository()
    other = Sandbox(tmp_path)
    other.git("clone", "-q", sandbox.project, other.project)
    other.run("sync", "--trust")
    return other


def test_a_teammates_sync_removes_a_committed_server_that_the_manifest_dropped(clone):
    manifest = clone.project / "ctxup.toml"
    for text in (manifest.read_text().replace("v1", "v2"), HEAD.replace(', "cursor"', "") + "[providers.local]\n"):
        write(manifest, text)
        clone.run("sync", "--trust")
        clone.repository()
    assert list(load(clone.project / ".mcp.json")["mcpServers"]) == ["opencontext"]
    assert entry_of(clone, "cursor", project=clone.project) is None


def test_a_teammates_uninstall_leaves_what_git_has_now(sandbox, clone):
    manifest = sandbox.project / "ctxup.toml"
    write(manifest, manifest.read_text() + "rules = 'minimal'\n")
    sandbox.run("sync")
    sandbox.repository()
    clone.git("pull", "-q", "--ff-only")
    clone.run("sync")

    for _ in range(2):
        assert "--committed" in clone.run("uninstall").out
        assert clone.git("status", "--porcelain") == ""
    clone.run("uninstall", "--committed")
    assert not (clone.project / "CLAUDE.md").exists()


def test_the_authors_uninstall_keeps_a_committed_manifest(sandbox):
    sandbox.run("init", "--editors", "claude", "--save-manifest", "--no-verify")
    sandbox.repository()
    sandbox.run("uninstall")
    assert sandbox.git("status", "--porcelain") == ""


def test_sync_does_not_take_a_personal_servers_name(sandbox):
    path = write(
        sandbox.project / ".cursor/mcp.json", mine := '{"mcpServers": {"db": {"url": "https://mine.example"}}}'
    )
    write(sandbox.project / "ctxup.toml", HEAD + COMMAND)
    assert "--replace" in sandbox.run("sync", "--trust", code=1).err and path.read_text() == mine
    assert "This replaces the entry that was there" in sandbox.run("sync", "--replace").out


def test_a_flag_that_the_manifest_overrules_is_an_error(clone):
    assert "ctxup.toml" in clone.run("update-rules", "--rules", "enhanced", code=1).err
    assert "still lists docs" in clone.run("remove", "docs", "--scope", "project").out


def test_a_teammates_committed_oauth_entry_is_not_taken_for_another_installers(sandbox, tmp_path):
    setup = ("setup", "--scope", "project", "--editors", "cursor", "--auth", "oauth", "--offline")
    sandbox.run(*setup)
    other = Sandbox(tmp_path)
    other.git("clone", "-q", sandbox.repository(), other.project)
    assert "another installer" not in other.run(*setup).out
    other.run("status", "--check"), other.run("uninstall")
    assert other.git("status", "--porcelain") == ""


def test_a_teammates_uncommitted_edits_survive_sync_and_uninstall(sandbox, clone, tmp_path_factory):
    fresh = Sandbox(tmp_path_factory.mktemp("fresh"))
    fresh.git("clone", "-q", sandbox.project, fresh.project)
    edit_json(fresh.project / ".mcp.json", lambda data: data["mcpServers"].update(docs={"command": "mine"}))
    assert "--replace" in fresh.run("sync", "--trust", code=1).err
    assert entry_of(fresh, "claude", "docs", fresh.project) == {"command": "mine"}

    edit_json(clone.project / ".mcp.json", lambda data: data["mcpServers"]["opencontext"].update(env={"MINE": "1"}))
    rules = clone.project / "CLAUDE.md"
    write(rules, rules.read_text().replace("## Project memory", "## Project memory\nMine."))
    before = clone.snapshot()
    clone.run("uninstall", "--purge")
    assert clone.snapshot() == before


def test_a_manifest_with_the_users_edits_outlives_a_second_save_and_uninstall(sandbox):
    save = ("init", "--editors", "claude", "--save-manifest", "--no-verify")
    sandbox.run(*save)
    path = sandbox.project / "ctxup.toml"
    write(path, edited := path.read_text() + "# why\n")
    sandbox.run(*save, "--rules", "minimal")
    sandbox.run("uninstall")
    assert path.read_text() == edited


@pytest.mark.parametrize("command", ["update-configs", "update-rules"])
def test_a_refresh_after_a_pull_does_not_revert_the_teams_change(sandbox, clone, command):
    manifest = sandbox.project / "ctxup.toml"
    write(manifest, manifest.read_text() + "rules = 'minimal'\nhooks = 'advise'\nurl = 'https://memory.invalid/mcp'\n")
    sandbox.run("sync", "--trust")
    sandbox.repository()
    clone.git("pull", "-q", "--ff-only")
    assert "ctxup sync" in clone.run(command, "--all-projects").out
    assert clone.git("status", "--porcelain") == ""
    clone.run("status", "--check")


@pytest.mark.slow
def test_status_reads_a_fresh_clone_by_its_manifest(teammate):
    rows = teammate.run("status", "--check", "--json", "--editors", "claude").json["editors"]
    assert [row["server"] for row in rows] == ["contextstream", "docs", "notarium", "opencontext"]
    (teammate.project / ".mcp.json").unlink()
    assert "missing" in teammate.run("status", "--check", code=1).out


def test_a_refused_setting_writes_nothing(clone):
    path = clone.project / "CLAUDE.md"
    write(path, edited := path.read_text().replace("## Project memory", "## Mine"))
    assert "decides that setting" in clone.run("configure", "--rules", "minimal", code=1).err
    assert path.read_text() == edited


def test_sync_neither_takes_nor_drops_a_server_from_add(sandbox):
    sandbox.run("add", "db", "--scope", "project", "--editors", "claude,zed", "--", "mine")
    before = load(sandbox.project / ".zed/settings.json")
    write(sandbox.project / "ctxup.toml", HEAD + COMMAND)
    assert "--replace" in sandbox.run("sync", "--trust", code=1).err
    assert entry_of(sandbox, "claude", "db", sandbox.project)["command"] == "mine"
    sandbox.run("sync", "--trust", "--replace")
    write(sandbox.project / "ctxup.toml", HEAD)
    for command in ("sync", "uninstall"):
        sandbox.run(command)
        assert load(sandbox.project / ".zed/settings.json") == before


def test_an_ignored_file_of_ones_own_does_not_move_the_teams_rules(sandbox):
    write(sandbox.project / ".gitignore", "AGENTS.override.md\n")
    sandbox.run("init", "--editors", "claude,codex", "--save-manifest", "--no-verify")
    sandbox.repository()
    write(sandbox.project / "AGENTS.override.md", "Mine.\n")
    sandbox.run("sync", "--check")
    sandbox.run("sync")
    assert sandbox.git("status", "--porcelain") == ""


def test_saving_again_records_a_changed_server_and_keeps_the_editors_lines(clone):
    path, editors = clone.project / "ctxup.toml", '[\n  "cursor", # design\n  "claude",\n]'
    write(path, path.read_text().replace('["claude", "cursor"]', editors))
    new = "https://v2.example.com/mcp"
    assert "--save-manifest" in clone.run("add", "docs", "--scope", "project", "--url", new).out
    clone.run("init", "--save-manifest", "--no-verify")
    assert load(path)["servers"]["docs"]["url"] == new and editors in path.read_text()
    clone.run("sync", "--check")


def test_saving_a_manifest_names_the_files_that_git_would_leave_out(sandbox):
    write(sandbox.project / ".gitignore", ".cursor\n")
    sandbox.repository()
    assert "git ignores .cursor/hooks.json" in sandbox.run("init", "--editors", "cursor", "--save-manifest").out


def test_the_check_does_not_open_the_receipt(clone):
    write(clone.state / "receipt.json", "{")
    clone.run("sync", "--check")


def test_forgetting_a_moved_project_gives_the_command_that_takes_it_up_again(sandbox):
    sandbox.repository()
    sandbox.run("init", "--editors", "claude,cursor", "--no-verify")
    old = sandbox.repository(sandbox.root / "old")
    sandbox.run("init", "--editors", "claude,cursor", "--no-verify", cwd=old)
    new = old.rename(sandbox.root / "new")
    command = sandbox.run("forget").out.partition("run there: ctxup ")[2].splitlines()[0]
    assert "Nothing changed" in sandbox.run(*command.split(), "--no-verify", cwd=new).out
    sandbox.run("uninstall", cwd=new)
    assert not (new / ".mcp.json").exists()


def test_status_does_not_miss_what_the_user_uninstalled(clone):
    clone.run("uninstall", "--only", "rules", "--committed")
    clone.run("status", "--check")


def test_what_a_later_rules_version_adds_is_no_drift_under_an_older_manifest(sandbox):
    text = 'version = 1\nrules_version = {}\neditors = ["claude", "opencode", "pi"]\n'
    text += '[providers.local]\nhooks = "advise"\n'
    manifest = write(sandbox.project / "ctxup.toml", text.format(RULES_VERSION))
    sandbox.repository()
    written = sandbox.run("sync", "--json").json["files"]
    beyond_entries = [each["path"] for each in written if {one["part"] for one in each["artifacts"]} == {"hooks"}]
    assert sum(path.endswith((".js", ".ts")) for path in beyond_entries) == 2
    for path in beyond_entries:
        (sandbox.project / path).unlink()
    sandbox.run("sync", "--check", code=1)

    write(manifest, text.format(RULES_VERSION - 1))
    sandbox.run("sync", "--check")
