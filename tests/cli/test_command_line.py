"""Flags, exit codes and output that every command shares."""

import json
import sys

import pytest

from ctxup import __version__
from ctxup.cli.registry import COMMANDS
from ctxup.updates.upgrade import REFRESHES
from support.configs import entry_of, load
from support.sandbox import CTXUP, write

LOCAL = ("setup", "--provider", "local", "--no-verify")


def test_the_written_entry_is_verified_by_a_real_handshake(sandbox):
    report = sandbox.spawn(
        "setup", "--yes", "--provider", "opencontext", "--editors", "claude-code, Copilot", "--json"
    ).json
    assert report["verified"] == [
        {"server": "opencontext", "editors": ["claude", "vscode"], "detail": "connected, 6 tools"}
    ]
    entry = entry_of(sandbox, "claude")
    assert (entry["command"], entry["env"]["PATH"]) == ("ctxup", f"{CTXUP.parent}:${{PATH}}")


def test_a_server_that_does_not_start_fails_the_setup(sandbox):
    host = sandbox.host
    broken = write(sandbox.root / "ctxup", "#!/bin/sh\necho 'no such module' >&2\n")
    broken.chmod(0o755)
    sandbox.host = lambda *arguments: type(host())(**{**vars(host(*arguments)), "program": str(broken)})
    assert "no such module" in sandbox.run("setup", "--provider", "local", "--editors", "cursor", code=1).err


def test_python_dash_m_writes_the_launcher(sandbox):
    module = (sys.executable, "-m", "ctxup")
    assert sandbox.spawn("--version", program=module).out == f"ctxup {__version__}\n"
    sandbox.spawn(*LOCAL, "--editors", "cursor", program=module)
    assert entry_of(sandbox, "cursor")["command"] == str(CTXUP)


def test_a_link_to_the_program_is_what_editors_are_given(sandbox):
    (link := sandbox.bin / "ctxup").symlink_to(CTXUP)
    sandbox.spawn(*LOCAL, "--editors", "cursor")
    assert entry_of(sandbox, "cursor")["command"] == str(link)


def test_a_moved_state_folder_is_named_for_editors_with_a_bare_environment(sandbox):
    sandbox.spawn(*LOCAL, "--editors", "cursor", env={"XDG_STATE_HOME": str(sandbox.root / "state")})
    assert entry_of(sandbox, "cursor")["args"] == ["serve", "--state-dir", str(sandbox.root / "state/ctxup")]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.slow
def test_every_command_has_help_with_an_example(sandbox, command):
    assert "Example" in sandbox.run(*command.split(), "--help").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("setup --editors curser", "Did you mean 'cursor'?"),
        ("setup --editors ,", "empty"),
        ("setup --provider locl", "Did you mean 'local'?"),
        ("setup --scope everywhere", "--scope"),
        ("setup --switch-account", "not supported"),
        ("uninstall --git-hooks", "not supported"),
        ("uninstall --only hook", "Did you mean 'hooks'?"),
        ("setup --provider notarium --editors zed", "--url"),
        ("setup --editors zed --url http://example.com/mcp", "--allow-http"),
        ("setup --editors zed --workspace-id a`b", "--workspace-id"),
        ("setup --project-path missing", "not a folder"),
        ("setup --scope global --project-path .", "--scope global"),
        ("setup --api-key-stdin", "got nothing"),
        ("configure", "--rules"),
        ("init --scope global", "for a project"),
        ("init --editors zed --rules-file package.json", "not a rules file"),
        ("login THE-KEY", "does not take"),
        ("add x", "either a URL or a command"),
        ("add a.b -- run", "not a name"),
        ("add contextstream -- run", "provider's entry"),
        ("add x --url https://example.com --header nocolon", "has no ':'"),
    ],
)
def test_wrong_usage_exits_2_with_the_cause_and_writes_nothing(sandbox, arguments, message):
    before = sandbox.snapshot(state=True)
    command, *rest = arguments.split()
    result = sandbox.run(command, "--json", *rest, code=2)
    assert message in result.err and result.json["error"]["code"] == "usage"
    assert sandbox.snapshot(state=True) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("status", "everything"), "does not take the argument 'everything'"),
        (("setup", "--editors", "claude", "cursor", "zed"), "does not take the argument 'cursor'"),
        (("login", "--offline", "swordfish"), "does not take argument 3,"),
        (("status", "Xk29 fQ(7z)"), "does not take argument 2,"),
    ],
)
def test_an_extra_argument_is_named_unless_it_may_be_a_secret(sandbox, arguments, message):
    said = sandbox.run(*arguments, code=2).err
    assert message in said and "swordfish" not in said and "Xk29" not in said


def test_the_parsers_errors_are_one_plain_line(sandbox):
    assert "'--to'. Choose from: project, workspace, personal" in sandbox.run("memory", "move", "x", code=2).err
    assert "'z' is not a whole number" in sandbox.run("memory", "restore", "x", "--previous", "z", code=2).err


def test_undo_is_not_offered_when_the_program_is_about_to_be_deleted(sandbox):
    sandbox.run(*LOCAL, "--editors", "cursor")
    said = sandbox.run("uninstall", "--all-projects", "--dependents").out
    assert "files changed" in said and "ctxup undo" not in said


def test_setup_with_no_editor_names_the_flag(sandbox):
    assert "--editors" in sandbox.run(*LOCAL, code=1).err
    assert not list(sandbox.home.iterdir())


def test_detected_editors_are_the_default_and_then_the_saved_ones_are(sandbox):
    (sandbox.home / ".cursor").mkdir()
    sandbox.run(*LOCAL, "--only-configured", code=1)
    sandbox.run(*LOCAL)
    (sandbox.home / ".codex").mkdir()
    sandbox.run("setup", "--no-verify")
    assert entry_of(sandbox, "cursor") and entry_of(sandbox, "codex") is None


def test_check_exits_1_only_if_something_would_change(sandbox):
    assert sandbox.run(*LOCAL, "--editors", "zed", "--check", "--json", code=1).json["changed"]
    assert sandbox.run(*LOCAL, "--editors", "zed", "-q").text == ""
    sandbox.run(*LOCAL, "--check")


def test_home_is_never_a_project(sandbox):
    sandbox.repository(sandbox.home)
    assert "never a project" in sandbox.run("init", "--editors", "claude", cwd=sandbox.home, code=1).err
    sandbox.run(*LOCAL, "--editors", "claude", cwd=sandbox.home)
    assert not (sandbox.home / "CLAUDE.md").exists()


def test_the_project_is_the_git_root_above(sandbox):
    sandbox.repository()
    (below := sandbox.project / "src/deep").mkdir(parents=True)
    sandbox.run("init", "--editors", "claude", "--no-verify", cwd=below)
    assert entry_of(sandbox, "claude", project=sandbox.project)["command"] == "ctxup"
    assert not list(below.iterdir())
    assert str(sandbox.root) not in "".join(path.read_text() for path in sandbox.project.glob("[!.]*.md"))


def test_scope_all_refreshes_a_project_entry_but_creates_none(sandbox):
    sandbox.repository()
    write(sandbox.project / ".mcp.json", '{"mcpServers": {"opencontext": {"command": "npx", "disabled": true}}}')
    assert "run `ctxup init`" in sandbox.run(*LOCAL, "--editors", "claude,cursor").out
    assert entry_of(sandbox, "claude", project=sandbox.project) == {
        "type": "stdio",
        "command": "ctxup",
        "args": ["serve"],
        "disabled": True,
    }
    assert not (sandbox.project / ".cursor").exists()


def test_a_tracked_entry_of_another_installer_is_left_unless_asked(sandbox):
    path = write(sandbox.project / ".mcp.json", theirs := '{"mcpServers": {"opencontext": {"command": "npx"}}}')
    sandbox.repository()
    assert "--replace" in sandbox.run("init", "--editors", "claude", "--no-verify").out
    assert path.read_text() == theirs
    sandbox.run("init", "--no-verify", "--replace")
    assert load(path)["mcpServers"]["opencontext"]["command"] == "ctxup"
    sandbox.run("uninstall")
    assert sandbox.git("status", "--porcelain", "--ignored") == ""


def test_init_never_overwrites_the_memorys_config(sandbox):
    config = write(sandbox.project / ".opencontext.json", mine := '{"path": "notes"}')
    sandbox.run("init", "--editors", "claude", "--no-verify")
    assert config.read_text() == mine and (sandbox.project / "notes/.gitignore").exists()


def test_claude_desktop_is_told_that_it_has_no_project(sandbox):
    sandbox.run(*LOCAL, "--editors", "claude-desktop")
    assert entry_of(sandbox, "claude-desktop")["args"] == ["serve", "--no-project"]


def test_a_form_that_the_editor_rejects_is_pointed_out(sandbox):
    write(sandbox.home / ".gemini/settings.json", '\ufeff{"a": 1, // fine here\n}')
    assert (
        "take a BOM and trailing commas out of ~/.gemini/settings.json"
        in sandbox.run(*LOCAL, "--editors", "gemini").out
    )


@pytest.mark.parametrize("command", ["update-configs", "update-rules", "update-hooks", "migrate-remote"])
def test_a_refresh_with_nothing_to_do_suggests_setup(sandbox, command):
    (sandbox.home / ".cursor").mkdir()
    before = sandbox.snapshot(state=True)
    assert "ctxup setup" in sandbox.run(command).out
    assert sandbox.snapshot(state=True) == before


def test_without_a_receipt_a_refresh_serves_the_editors_that_have_the_entry(sandbox):
    write(sandbox.home / ".cursor/mcp.json", '{"mcpServers": {"opencontext": {"command": "npx"}}}')
    (sandbox.home / ".codex").mkdir()
    for command in ("update-rules", "update-hooks", "update-configs"):
        sandbox.run(command)
    assert entry_of(sandbox, "cursor")["args"] == ["serve"]
    assert (sandbox.home / ".cursor/plugins/local/ctxup-opencontext/rules/opencontext.mdc").exists() and (
        sandbox.home / ".cursor/hooks.json"
    ).exists()
    assert not list((sandbox.home / ".codex").iterdir())


def test_status_tells_current_outdated_edited_and_missing_apart(sandbox):
    sandbox.run(*LOCAL, "--editors", "claude,cursor")
    (sandbox.home / ".cursor/mcp.json").unlink()
    rules = sandbox.home / ".claude/CLAUDE.md"
    write(rules, rules.read_text().replace("Before", "After"))
    write(sandbox.home / ".config/ctxup/templates/local/standard.md.j2", "New text.")

    rows = sandbox.run("status", "--json", "--check", code=1).json["editors"]

    assert {row["editor"]: (row["entry"], row["rules"], row["hooks"]) for row in rows} == {
        "claude": ("current", "edited", "current"),
        "cursor": ("missing", "outdated", "current"),
    }
    sandbox.run("update-configs")
    assert entry_of(sandbox, "cursor") is None


def test_other_peoples_text_cannot_steer_the_terminal(sandbox):
    write(sandbox.home / ".claude/CLAUDE.md", "\x1b]0;owned\x07Mine.\n")
    output = sandbox.run(*LOCAL, "--editors", "claude", "--dry-run").out
    assert "\x1b" not in output and r"\x1b]0;owned" in output


def test_a_memory_server_of_ones_own_stays_out_of_project_files(sandbox):
    sandbox.run(*LOCAL, "--editors", "cursor", "--url", "http://127.0.0.1:7010")
    sandbox.run("init", "--no-verify")
    assert entry_of(sandbox, "cursor") == {"url": "http://127.0.0.1:7010/mcp"}
    assert entry_of(sandbox, "cursor", project=sandbox.project)["command"] == "ctxup"
    sandbox.run(*LOCAL, "--url", "")
    assert entry_of(sandbox, "cursor")["args"] == ["serve"]


def test_status_does_not_pass_over_a_named_rules_file_or_a_broken_link(sandbox):
    sandbox.run(
        "setup", "--scope", "project", "--editors", "zed", "--auth", "oauth", "--offline", "--rules-file", "AI.md"
    )
    (sandbox.project / "AI.md").unlink()
    assert "Named files     -           missing" in sandbox.run("status", "--check", code=1).out
    sandbox.run("update-rules")
    write(sandbox.project / ".contextstream/config.json", "{")
    assert "config.json, line 1" in sandbox.run("status", "--check", code=1).out


def test_a_refresh_of_no_projects_is_no_error(sandbox):
    sandbox.run("update-rules", "--scope", "project", "--all-projects", "--provider", "local", "--rules-file", "x.md")


def test_only_existing_refreshes_what_is_there_and_brings_nothing_back(sandbox):
    sandbox.run("init", "--editors", "claude,codex", "--no-verify")
    write(sandbox.project / "CLAUDE.md", "Another branch's.\n")
    (sandbox.project / ".claude/settings.json").unlink()
    before = sandbox.snapshot()
    agents = sandbox.project / "AGENTS.md"
    write(agents, agents.read_text().replace("structural", "older"))
    for command in REFRESHES:
        sandbox.run(*command)
    assert sandbox.snapshot() == before
    sandbox.run("update-hooks", "--scope", "project", "--hooks", "off", "--only-existing")
    assert sandbox.run("status", "--json", "--editors", "codex").json["current"]


def test_setup_says_when_its_entry_is_switched_off_or_hidden(sandbox):
    write(sandbox.home / ".codex/config.toml", '[mcp_servers.opencontext]\ncommand = "npx"\nenabled = false\n')
    own = {str(sandbox.repository()): {"mcpServers": {"opencontext": {"command": "npx"}}}}
    write(sandbox.home / ".claude.json", json.dumps({"projects": own}))
    report = sandbox.spawn("setup", "--yes", "--provider", "local", "--editors", "claude,codex", "--json").json
    steps = " ".join(report["next_steps"])
    assert "Codex: opencontext is switched off" in steps and "hides this one" in steps
    assert [each["editors"] for each in report["verified"]] == [["claude"]]


@pytest.mark.parametrize("command", ["status", "history", "detect-editors", "generate-configs"])
def test_a_command_that_only_reads_takes_the_general_flags(sandbox, command):
    assert sandbox.run(command, "--dry-run", "--format", "table").out == sandbox.run(command).out
    assert sandbox.run(command, "--version").out == f"ctxup {__version__}\n"


def test_editors_can_be_described_one_by_one_and_for_a_project(sandbox):
    assert [each["id"] for each in sandbox.run("detect-editors", "--editors", "zed", "--json").json["all"]] == ["zed"]
    generate = ("generate-configs", "--provider", "local", "--editors", "cursor", "--scope", "project")
    (item,) = sandbox.run(*generate).json["editors"]
    sandbox.run("init", "--editors", "cursor", "--no-verify")
    assert load(sandbox.project / item["config_path"])["mcpServers"]["opencontext"] == item["server_config"]


def test_an_interrupt_still_gives_one_json_object(sandbox, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("ctxup.engine.planner.plan", interrupt)
    assert sandbox.run("status", "--json", code=130).json["error"]["code"] == "interrupted"


def test_setup_says_which_of_several_providers_it_took(sandbox):
    sandbox.run(*LOCAL, "--editors", "zed")
    sandbox.run("setup", "--provider", "contextstream", "--auth", "oauth", "--offline")
    assert "run it again with --provider local" in sandbox.run("setup", "--offline").out


@pytest.mark.parametrize("editor", ["claude", "codex"])
def test_the_summary_says_disabled_enabled_and_removed(sandbox, editor):
    def summary(*arguments):
        return sandbox.run(*arguments, "db").out.splitlines()[1].split("  ")[-1].strip()

    sandbox.run("add", "db", "--editors", editor, "--", "srv")
    commands = ("disable", "enable", "disable", "remove")
    assert [summary(each) for each in commands] == ["disabled", "enabled", "disabled", "removed"]
