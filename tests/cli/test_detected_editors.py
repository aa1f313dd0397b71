"""`--editors detected`, and the README's command."""

import re
import shlex

import pytest

from ctxup.editors.registry import EDITORS
from support.sandbox import REPOSITORY

README_FLAGS = shlex.split(re.search(r"(?m)^\./install\.sh (.*)", (REPOSITORY / "README.md").read_text("utf-8"))[1])
LOCAL = ("setup", "--provider", "local", "--scope", "global", "--no-verify", "--editors")


def editors_in(report):
    return {one["editor"] for each in report["files"] for one in each["artifacts"]}


def test_the_readmes_command_saves_its_choices_until_there_is_an_editor(sandbox):
    before = sandbox.snapshot()
    said = sandbox.run("setup", *README_FLAGS).out
    assert sandbox.snapshot() == before and "No editor was found" in said

    (sandbox.home / ".claude").mkdir()
    sandbox.repository()
    sandbox.run(*shlex.split(re.search(r"`ctxup (setup[^`]*)`", said)[1]), "--no-verify")
    assert not (sandbox.project / ".claude").exists()
    assert "mcp__opencontext" in (sandbox.home / ".claude/settings.json").read_text()
    assert sandbox.run("conversations", "list", "--json").json["ok"]


def test_the_readmes_command_leads_to_the_review_of_a_repository_that_it_has_not_seen(sandbox):
    (sandbox.home / ".claude").mkdir()
    assert "run `ctxup memory review`" in sandbox.run("setup", *README_FLAGS, "--no-verify").out
    for command in ((), ("status",), ("memory", "list")):
        assert "`ctxup memory review`" in sandbox.run(*command).out


def test_it_goes_beside_others_and_what_is_left_out_is_named(sandbox):
    for folder in (".cursor", ".codex"):
        (sandbox.home / folder).mkdir()
    assert "Installed, but left out: Codex." in sandbox.run(*LOCAL, "cursor").out
    report = sandbox.run(*LOCAL, "Detected,zed", "--json").json
    assert editors_in(report) == {"cursor", "codex", "zed"} and "left out" not in str(report["notes"])
    sandbox.run("uninstall", "--editors", "codex")
    assert "left out" not in sandbox.run(*LOCAL, "cursor").out


@pytest.mark.parametrize("command", ["uninstall", "init", "update-rules", "add x --url https://example.com/mcp"])
def test_finding_none_never_means_all(sandbox, command):
    sandbox.run(*command.split(), "--editors", "detected", code=1)
    assert not list(sandbox.home.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("editor", EDITORS)
def test_setting_one_editor_up_makes_no_other_look_installed(sandbox, editor):
    sandbox.run(*LOCAL, editor, code=None)
    found = sandbox.run("detect-editors", "--json").json["detected"]
    assert {each["id"] for each in found} <= {editor, *(["vscode"] if editor == "roo" else [])}  # Roo lives in it.
