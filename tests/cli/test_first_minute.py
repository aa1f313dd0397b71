"""What somebody sees who has just installed ctxup."""

import pytest

from support.sandbox import write

LOCAL = ("setup", "--provider", "local", "--no-verify", "--editors", "claude,cursor")


def test_bare_ctxup_points_to_setup_and_later_shows_the_state_in_a_few_lines(sandbox):
    new = sandbox.run().out
    assert "`ctxup setup`" in new and len(new.splitlines()) <= 3
    sandbox.run(*LOCAL)
    later = sandbox.run().out
    assert "Built-in memory: set up for Claude Code, Cursor." in later and "up to date" in later
    assert len(later.splitlines()) <= 4
    (sandbox.home / ".cursor" / "mcp.json").unlink()
    assert "`ctxup status`" in sandbox.run().out


def test_setup_says_where_the_memory_is_and_what_to_try_and_keeps_paths_for_verbose(sandbox):
    result = sandbox.run(*LOCAL).out
    assert ".opencontext/" in result and "Tell your editor" in result and "mcp.json" not in result
    assert "Built-in memory, user level" in result and "Built-in memory, user level" in sandbox.run("status").out
    sandbox.run("undo")
    assert "~/.cursor/mcp.json" in sandbox.run(*LOCAL, "-v").out


def test_whoami_makes_sense_without_an_account(sandbox):
    sandbox.run(*LOCAL)
    assert "needs no account" in sandbox.run("whoami").out
    assert sandbox.run("whoami", "--json").json["provider"] == "local"
    assert "ctxup login" in sandbox.run("whoami", "--provider", "contextstream", code=1).err


def test_help_keeps_each_providers_flags_apart(sandbox):
    setup = sandbox.run("setup", "--help").out
    assert setup.index("--hooks") < setup.index("─ ContextStream") < setup.index("--toolset")
    init = sandbox.run("init", "--help").out
    assert "--rules" in init and "--handle" not in init and "--repeat-rules" not in init


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("setup --editors claude,curs", "claude,cursor"),
        ("setup --provider no", "notarium"),
        ("remove d", "docs"),
        ("memory show a", "api-contracts"),
    ],
)
def test_completion_offers_editors_providers_servers_and_topics(sandbox, line, offered):
    write(
        sandbox.home / ".cursor" / "mcp.json", '{"mcpServers": {"docs": {"command": "x"}, "d$(x)": {"command": "x"}}}'
    )
    write(sandbox.project / ".opencontext" / "api-contracts.md", "# API\n")
    env = {"_CTXUP_COMPLETE": "complete_bash", "COMP_WORDS": f"ctxup {line}", "COMP_CWORD": str(len(line.split()))}
    assert sandbox.spawn(env=env).out.split() == [offered]


def test_saving_a_manifest_names_the_editors_that_it_leaves_out(sandbox):
    sandbox.git("init", "-q")
    quick = ("--yes", "--no-verify", "--editors")
    sandbox.run("setup", "--provider", "local", *quick, "claude,codex")
    assert "not in ctxup.toml: Codex." in sandbox.run("init", "--save-manifest", *quick, "claude").out
    sandbox.run("update-rules")
    sandbox.run("status", "--check")
    assert "not in ctxup.toml" not in sandbox.run("init", "--save-manifest", *quick, "codex").out


def test_a_removal_does_not_ask_to_start_the_server(sandbox):
    assert "start the server" in sandbox.run("setup", "--provider", "local", "--editors", "vscode", "--no-verify").out
    removal = sandbox.run("uninstall").out
    assert "VS Code: restart the editor." in removal and "start the server" not in removal


def test_the_first_screen_of_help_has_the_daily_commands(sandbox):
    first_screen = "\n".join(sandbox.run("--help").out.splitlines()[:24])
    assert all(f"ctxup {command}" in first_screen for command in ("setup", "remember", "memory", "handoff", "doctor"))


def test_only_commands_with_an_account_show_its_flag_and_all_take_it(sandbox):
    for command in (("memory", "list"), ("remember",), ("handoff",), ("conversations", "list"), ()):
        assert "account" not in sandbox.run(*command, "--help").out.lower()
    assert "--account-mode" in sandbox.run("login", "--help").out
    sandbox.repository()
    sandbox.run("--account-mode", "auto", "memory", "list", "--account-mode", "auto")


def test_unquoted_text_is_named_with_its_fix(sandbox):
    said = sandbox.run("remember", "never", "run", "that", code=2).err
    assert "the argument 'run'" in said and "in quotes" in said
