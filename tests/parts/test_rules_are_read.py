"""Rules go only into a rules file that the editor will load, and doctor agrees with setup."""

import random

import pytest

from support.sandbox import CTXUP, write

INIT = ("init", "--no-verify", "--hooks", "off", "--skills", "off", "--editors")
OURS = "<!-- OPENCONTEXT:START -->"
VENDORS = "<contextstream>\n# ContextStream Rules\nCall init.\n</contextstream>\n"
SCRIPT = "#!/bin/sh\nmake\n"


@pytest.fixture(autouse=True)
def on_path(sandbox):
    (sandbox.bin / "ctxup").symlink_to(CTXUP)


def hidden_rules(sandbox):
    findings = sandbox.run("doctor", "--offline", "--json", code=None).json["findings"]
    return [each for each in findings if each["code"] == "hidden_rules"]


@pytest.mark.parametrize("target", ["build.sh", "Makefile", "requirements.txt", "debian/rules", "50-usb.rules"])
def test_a_link_to_something_else_is_passed_over(sandbox, target):
    script = write(sandbox.project / target, SCRIPT)
    (sandbox.project / "CLAUDE.md").symlink_to(target)
    sandbox.repository()
    sandbox.run(*INIT, "claude")
    assert script.read_text() == SCRIPT
    assert OURS in (sandbox.project / ".claude/rules/opencontext.md").read_text()
    sandbox.run("status", "--check")


@pytest.mark.parametrize("target", ["docs/agents.md", "instructions.txt", ".cursorrules"])
def test_a_link_to_a_rules_file_is_followed(sandbox, target):
    rules = write(sandbox.project / target, "Mine.\n")
    (sandbox.project / "CLAUDE.md").symlink_to(target)
    sandbox.repository()
    sandbox.run(*INIT, "claude")
    assert OURS in rules.read_text()


@pytest.mark.parametrize(
    ("link", "flags"),
    [
        ("home/.claude/CLAUDE.md", ("--editors", "claude", "--scope", "global")),
        ("project/GEMINI.md", ("--editors", "gemini", "--scope", "project")),
        ("project/NOTES.md", ("--editors", "cursor", "--scope", "project", "--rules-file", "NOTES.md")),
    ],
)
def test_with_no_other_file_such_a_link_is_an_error(sandbox, link, flags):
    script = write((sandbox.root / link).with_name("build.sh"), SCRIPT)
    (sandbox.root / link).symlink_to("build.sh")
    sandbox.repository()
    report = sandbox.run("setup", "--provider", "local", "--no-verify", "--json", *flags, code=1).json
    assert [error["code"] for error in report["errors"]] == ["not_a_rules_file"]
    assert "not a rules file" in sandbox.run("doctor", "--offline", code=1).text
    assert script.read_text() == SCRIPT


@pytest.mark.parametrize("provider", ["local", "contextstream"])
def test_a_file_with_only_another_installers_block_is_the_one_that_zed_reads(sandbox, provider):
    winner = write(sandbox.project / ".cursorrules", VENDORS)
    loser = write(sandbox.project / ".github/copilot-instructions.md", "Mine.\n")
    sandbox.repository()
    flags = ("--provider", provider, "--auth", "oauth", "--offline", "--scope", "project", "--editors", "zed")
    sandbox.run("setup", *flags)
    assert "ctxup rules" in winner.read_text() and loser.read_text() == "Mine.\n"
    assert not sandbox.run("setup", *flags, "--json").json["changed"]
    assert not hidden_rules(sandbox)


@pytest.mark.parametrize(
    ("editor", "scope", "empty", "users", "gets_rules"),
    [
        ("claude", "project", "project/CLAUDE.md", "project/AGENTS.md", "project/.claude/rules/opencontext.md"),
        ("opencode", "project", "project/AGENTS.md", "project/CLAUDE.md", "project/AGENTS.md"),
        ("codex", "project", "project/AGENTS.override.md", "project/AGENTS.md", "project/AGENTS.override.md"),
        ("codex", "global", "home/.codex/AGENTS.override.md", "home/.codex/AGENTS.md", "home/.codex/AGENTS.md"),
    ],
)
def test_an_empty_file_hides_others_only_where_the_real_editor_was_seen_to_let_it(
    sandbox, editor, scope, empty, users, gets_rules
):
    write(sandbox.root / empty, "")
    write(sandbox.root / users, "Mine.\n")
    sandbox.repository()
    before = sandbox.snapshot()
    sandbox.run("setup", "--provider", "local", "--no-verify", "--hooks", "off", "--scope", scope, "--editors", editor)
    assert OURS in (sandbox.root / gets_rules).read_text() and not hidden_rules(sandbox)
    sandbox.run("uninstall")
    assert sandbox.snapshot() == before


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_doctor_finds_no_hidden_rules_after_a_setup_in_any_project(sandbox, seed):
    draw = random.Random(seed)
    names = [".rules", ".cursorrules", ".clinerules", ".roorules", ".github/copilot-instructions.md", "AGENT.md"]
    names += ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "WARP.md", ".junie/guidelines.md"]
    names += [".junie/AGENTS.md", ".roo/rules/mine.md"]
    marked = "<!-- BEGIN ContextStream -->\nTheirs.\n<!-- END ContextStream -->\n"
    files = {name: draw.choice(["Mine.\n", "Mine.\n", "", "\n", VENDORS, marked]) for name in draw.sample(names, 3)}
    for name, text in files.items():
        write(sandbox.project / name, text)
    sandbox.repository()
    editors = draw.sample(["zed", "claude", "codex", "amp", "opencode", "pi", "roo", "junie", "warp"], 3)
    command = (*INIT, ",".join(editors), *draw.choice([(), ("--save-manifest",)]))

    sandbox.run(*command)

    assert not sandbox.run(*command, "--json").json["changed"], str((files, command))
    assert not hidden_rules(sandbox), str((files, command))
