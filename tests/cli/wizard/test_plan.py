import json
import re

import pytest

from ctxup.editors.registry import EDITORS
from support.sandbox import write
from support.terminal import ENTER, ESCAPE, SPACE, UP

LOCAL = ("setup", "--provider", "local", "--no-verify")
EDITORS_QUESTION, PLAN, MENU = "Which editors?", "Apply this plan?", "What do you want to change?"


def row(wizard, label):
    return next(
        " ".join(each.split()[1:])
        for each in wizard.visible.splitlines()
        if each[2:].startswith(label) and each[0] != "✓"
    )


def test_built_in_memory_takes_three_answers(sandbox, start):
    wizard = start("setup").pick("Where should", "Built-in memory").answer(EDITORS_QUESTION).see(PLAN)
    assert "Toolset" not in wizard.visible
    planned = re.search(r"Plan: (\d+) files", wizard.visible)[1]
    wizard.answer(PLAN).finish()
    assert wizard.answers == 3
    assert f"{planned} files changed" in wizard.words
    assert "answers through the entry for Claude Code" in wizard.words
    assert "opencontext" in json.loads((sandbox.home / ".cursor" / "mcp.json").read_text())["mcpServers"]


@pytest.mark.slow
def test_only_a_first_setup_proposes_to_allow_the_tools(sandbox, start):
    settings = sandbox.home / ".claude" / "settings.json"
    wizard = start(*LOCAL, "--editors", "claude").see(PLAN)
    assert row(wizard, "Allow tools").startswith("tools all")
    wizard.answer(PLAN).finish()
    assert json.loads(settings.read_text())["permissions"] == {"allow": ["mcp__opencontext"]}

    sandbox.run("uninstall", "--yes")
    sandbox.run(*LOCAL, "--editors", "claude", "--yes")
    again = start(*LOCAL, "--editors", "claude").see("no file needs to change")
    assert row(again, "Allow tools").startswith("tools none")


@pytest.mark.slow
def test_init_has_its_provider_and_scope_fixed_and_setup_then_keeps_that_scope(sandbox, start):
    wizard = start("init", "--no-verify").answer(EDITORS_QUESTION).see(PLAN)
    assert "Scope" not in wizard.visible
    wizard.answer(PLAN).finish()
    assert (sandbox.project / ".opencontext.json").exists()
    assert not (sandbox.home / ".cursor" / "mcp.json").exists()

    again = start("setup").answer("Where should").answer(EDITORS_QUESTION).see("no file needs to change")
    assert row(again, "Scope").startswith("project")
    widened = start(*LOCAL, "--scope", "all").answer(EDITORS_QUESTION).see(PLAN)
    assert row(widened, "Scope").startswith("all")


@pytest.mark.slow
def test_choices_on_the_plan_screen_give_what_the_flags_give_and_start_a_rerun(sandbox, signed_in, start):
    arguments = ("setup", "--provider", "contextstream", "--editors", "claude,cursor", "--no-verify")
    wizard = start(*arguments).pick(PLAN, "Rules").pick("How much", "enhanced")
    wizard.pick(PLAN, "Hooks").pick("What should hooks", "off").pick(PLAN, "Toolset").pick("Which tools", "router")
    wizard.pick(PLAN, "Rules").see("How much").point_at("off").press(ESCAPE).answer(PLAN).finish()
    sandbox.run(*arguments, "--check", "--rules", "enhanced", "--hooks", "off", "--toolset", "router")

    again = start(*arguments).see("no file needs to change")
    assert [row(again, each).split()[0] for each in ("Rules", "Hooks", "Toolset")] == ["enhanced", "off", "router"]


@pytest.mark.slow
def test_every_editor_can_be_reached_in_24_rows(sandbox, start):
    wizard = start(*LOCAL).see("2 ticked")
    for editor in EDITORS.values():
        wizard.point_at(editor.name)
        assert EDITORS_QUESTION in wizard.visible
    wizard.press("zed" + SPACE).see("3 ticked").answer(EDITORS_QUESTION).see("Claude Code, Cursor, Zed")


def test_with_no_editor_found_one_must_be_ticked(sandbox, start):
    for folder in (".claude", ".cursor"):
        (sandbox.home / folder).rmdir()
    wizard = start(*LOCAL).see("No editor was found").press(ENTER).see("Tick at least one")
    wizard.answer("No editor", SPACE).answer(PLAN).finish()
    assert (sandbox.home / ".claude.json").exists()


def test_unticked_editor_is_said_to_stay_installed(sandbox, start):
    sandbox.run(*LOCAL)
    before = sandbox.snapshot()
    wizard = start(*LOCAL).see(EDITORS_QUESTION).point_at("Cursor").answer(EDITORS_QUESTION, SPACE)
    advice = re.search("ctxup (uninstall .*)", wizard.see("not uninstalled: Cursor.").visible)[1]
    wizard.answer(PLAN).finish()
    assert sandbox.snapshot() == before
    sandbox.run(*advice.split())
    assert not (sandbox.home / ".cursor" / "mcp.json").exists()
    assert (sandbox.home / ".claude.json").exists()


@pytest.mark.parametrize(("editors", "last"), [("claude,cursor,vscode,codex,zed,gemini", "Shared"), ("all", "more")])
@pytest.mark.slow
def test_plan_fits_one_screen(signed_in, start, editors, last):
    wizard = start("setup", "--provider", "contextstream", "--editors", editors).see(PLAN)
    plan = wizard.visible[wizard.visible.index("Plan:") :]
    assert all(word in plan for word in ("Claude Code", last, "Cancel", "Enter chooses"))


def test_small_terminal_still_reaches_every_choice(start):
    wizard = start(*LOCAL, "--editors", "all", rows=10, columns=40).see(PLAN).press(UP)
    wizard.until(lambda: wizard.pointed == "Cancel", "the last choice")
    wizard.answer(PLAN).finish(1)


def test_file_that_cannot_be_read_shows_before_the_confirmation(sandbox, start):
    broken = write(sandbox.home / ".cursor" / "mcp.json", "{ broken")
    wizard = start(*LOCAL).answer(EDITORS_QUESTION).see("cannot write entry").see("mcp.json")
    wizard.answer(PLAN).finish(1)
    assert broken.read_text() == "{ broken"
    assert (sandbox.home / ".claude.json").exists()


@pytest.mark.slow
def test_change_that_fails_leaves_the_plan_as_it_was(signed_in, start):
    wizard = start("setup", "--provider", "contextstream", "--editors", "claude", "--no-verify").see(PLAN)
    signed_in.fail("/workspaces", 402)
    wizard.pick(PLAN, "Rules").pick("How much", "off").see("402")
    assert row(wizard, "Rules").startswith("standard")


@pytest.mark.parametrize("no_color", ["", "1"])
@pytest.mark.slow
def test_no_color_is_honoured_by_every_kind_of_prompt(service, start, no_color):
    service.workspaces.clear()
    wizard = start("setup", "--no-verify", env={"NO_COLOR": no_color})
    wizard.see("Where should").point_at("ContextStream").answer("Where should").answer("How do you")
    wizard.answer(EDITORS_QUESTION).answer("Name your").pick(PLAN, "See the diff").see("q goes back").press("q")
    wizard.answer(PLAN).finish()
    codes = {int(code) for group in re.findall(r"\x1b\[([\d;]+)m", wizard.raw) for code in group.split(";")}
    assert any(30 <= code <= 48 or code >= 90 for code in codes) == (not no_color)


def test_terminal_without_unicode_gets_plain_symbols(start):
    wizard = start(*LOCAL, env={"PYTHONIOENCODING": "ascii"}).see("[x] Cursor").answer(EDITORS_QUESTION)
    wizard.answer(PLAN).finish()
    assert "\\u" not in wizard.raw
    assert "+ Editors" in wizard.text


def test_dumb_terminal_is_sent_to_the_flags(start):
    assert "--yes" in start("setup", env={"TERM": "dumb"}).finish(2).text


@pytest.mark.slow
def test_menu_shows_current_values_and_applies_changes(sandbox, signed_in, start):
    sandbox.run("setup", "--no-verify", "--toolset", "progressive")
    menu = start("configure").see(MENU)
    assert row(menu, "Toolset").startswith("progressive")
    menu.pick(MENU, "Toolset").pick("Which tools", "router").pick(MENU, "Transcripts").pick("Should the", "on")
    menu.pick(MENU, "See the diff").see('+ "X-ContextStream-Router-Mode": "true"').press("q")
    menu.pick(MENU, "Apply 2 changes").finish()
    headers = json.loads((sandbox.home / ".cursor" / "mcp.json").read_text())["mcpServers"]["contextstream"]["headers"]
    assert headers["X-ContextStream-Router-Mode"] == headers["X-ContextStream-Transcripts-Enabled"] == "true"


@pytest.mark.slow
def test_menu_offers_only_what_the_provider_has_and_a_change_taken_back_is_none(sandbox, start):
    sandbox.run(*LOCAL)
    before = sandbox.snapshot(state=True)
    menu = start("configure").see(MENU)
    assert not re.search("Toolset|Auth|Transcripts|Account", menu.visible)
    menu.pick(MENU, "Rules").pick("How much", "off").pick(MENU, "Rules").pick("How much", "standard")
    assert "Nothing changed." in menu.pick(MENU, "Leave").finish().text
    assert sandbox.snapshot(state=True) == before


@pytest.mark.slow
def test_menu_asks_which_provider_and_changes_only_that_one(sandbox, signed_in, start):
    sandbox.run("setup", "--no-verify")
    sandbox.run(*LOCAL)
    menu = start("configure").pick("Whose settings?", "Built-in").pick(MENU, "Rules").pick("How much", "off")
    menu.answer(MENU).finish()
    rules = (sandbox.project / "CLAUDE.md").read_text()
    assert ("BEGIN ContextStream" in rules, "OPENCONTEXT" in rules) == (True, False)


def test_menu_with_nothing_set_up_points_to_setup(start):
    assert "ctxup setup" in start("configure").finish(1).text
