import json
import shutil

import pytest

from ctxup.base.provider_list import LISTED_PROVIDERS
from ctxup.editors.registry import EDITORS
from support.sandbox import write

THEIRS = '{ "matcher":"Bash",  "hooks":[{"type":"command","command":"lint --editor ctxup"}] }'
LATER = '{"hooks": [ {"command": "notify"} ]}'


def events(hooks, editor, provider="local"):
    return [hook.event for hook in hooks.installed(editor, provider)]


@pytest.mark.parametrize(
    ("editor", "mode", "expected"),
    [
        ("claude", "advise", ["SessionStart", "UserPromptSubmit", "PreToolUse"]),
        ("gemini", "advise", ["BeforeAgent"]),
        ("gemini", "enforce", ["BeforeAgent", "BeforeTool"]),
        ("cursor", "advise", ["sessionStart", "beforeSubmitPrompt"]),
        ("windsurf", "advise", []),
        ("windsurf", "enforce", ["pre_run_command", "pre_mcp_tool_use"]),
        ("antigravity", "enforce", ["PreInvocation"]),
        ("kiro", "enforce", ["SessionStart", "UserPromptSubmit"]),
        ("zed", "enforce", []),
    ],
)
def test_an_editor_gets_only_events_that_can_do_something(hooks, editor, mode, expected):
    hooks.install("contextstream", [editor], "--hooks", mode)
    assert events(hooks, editor, "contextstream") == expected


def test_a_provider_gets_only_the_events_that_it_uses(hooks):
    for provider in ("local", "notarium"):
        hooks.install(provider, ["claude"])
    assert events(hooks, "claude") == ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart"]
    assert events(hooks, "claude", "notarium") == ["SessionStart"]


def test_gemini_gets_milliseconds_and_a_matcher_in_its_own_words(hooks):
    hooks.install("contextstream", ["gemini"], "--hooks", "enforce")
    [group] = json.loads((hooks.sandbox.home / ".gemini/settings.json").read_text())["hooks"]["BeforeTool"]
    assert group["hooks"][0]["timeout"] == 10_000
    assert {"glob", "mcp_contextstream_search"} <= set(group["matcher"].split("|"))


@pytest.mark.slow
def test_ten_installs_leave_one_of_each_and_other_hooks_in_place(hooks):
    file = write(hooks.sandbox.home / ".codex/hooks.json", f'{{"hooks": {{"SessionStart": [\n{THEIRS}\n]}}}}')
    hooks.install()
    head, _, tail = file.read_text().partition("\n]")
    write(file, f"{head},\n{LATER}\n]{tail}")
    before = file.read_text().replace(str(hooks.program), "CTXUP")
    counts = {editor: len(hooks.installed(editor)) for editor in hooks.editors}
    for number in range(10):
        hooks.move(f"install{number}")
        if number % 2:
            shutil.rmtree(hooks.sandbox.state)
        hooks.install()
    assert file.read_text().replace(str(hooks.program), "CTXUP") == before
    assert before.index(THEIRS) < before.index("CTXUP") < before.index(LATER)
    for editor, count in counts.items():
        assert [(hook.copies, hook.program) for hook in hooks.installed(editor)] == [(1, str(hooks.program))] * count


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
@pytest.mark.slow
def test_providers_coexist_rerun_without_change_and_go_one_by_one(hooks, system):
    hooks.sandbox.system = system
    hooks.move()
    original = hooks.sandbox.snapshot()
    for provider in (listed.id for listed in LISTED_PROVIDERS):
        hooks.install(provider, None, "--hooks", "enforce")
    installed = hooks.sandbox.snapshot(times=True)
    for provider in (listed.id for listed in LISTED_PROVIDERS):
        hooks.install(provider)
    assert hooks.sandbox.snapshot(times=True) == installed

    local = [hooks.installed(editor) for editor in hooks.editors]
    hooks.cli("uninstall", "--yes", "--provider", "contextstream")
    assert [hooks.installed(editor) for editor in hooks.editors] == local
    assert not hooks.installed("claude", "contextstream")
    hooks.cli("uninstall", "--yes")
    assert hooks.sandbox.snapshot() == original


def test_uninstall_without_a_receipt_takes_ours_and_leaves_theirs(hooks):
    file = write(hooks.sandbox.home / ".claude/settings.json", f'{{"hooks": {{"SessionStart": [{THEIRS}]}}}}')
    for provider in (listed.id for listed in LISTED_PROVIDERS):
        hooks.install(provider, None, "--hooks", "enforce")
    shutil.rmtree(hooks.sandbox.state)
    hooks.cli("uninstall", "--yes")
    assert not [path for path, (data, *_) in hooks.sandbox.snapshot().items() if b" hook " in str(data).encode()]
    assert THEIRS in file.read_text()


def test_project_hooks_hold_nothing_of_this_machine(hooks):
    write(hooks.sandbox.project / ".openhands" / "hooks.json", "{}")
    hooks.install("contextstream", None, "--scope", "project", "--hooks", "enforce")
    for editor in set(hooks.editors) - {"kimi"}:  # It has no project hooks.
        found = hooks.installed(editor, "contextstream", hooks.sandbox.project)
        assert {(hook.program, hook.as_written) for hook in found} == {("ctxup", True)}
        assert str(hooks.sandbox.root) not in found[0].path.read_text()
        assert not hooks.installed(editor, "contextstream")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("ctxup hook", "touch x; ctxup hook"),
        ("ctxup hook", "./tools/ctxup hook"),
        ("ctxup hook", "python -m ctxup hook"),
        ("--editor claude", "--editor $(id)"),
        ("--editor claude", "--editor claude --state-dir ."),
        ("echo '{}'", "echo '{}'; id"),
    ],
)
def test_a_changed_project_command_is_not_as_written(hooks, old, new):
    hooks.install("notarium", ["claude"], "--scope", "project")
    file = hooks.sandbox.project / ".claude/settings.json"
    write(file, file.read_text().replace(old, new))
    assert [hook.as_written for hook in hooks.installed("claude", "notarium", hooks.sandbox.project)] == [False]


@pytest.mark.parametrize("content", ["#!/bin/sh\nmy-check\n", b"\x7fELF\xff\xfe\x00"], ids=["script", "binary"])
def test_a_cline_script_of_the_users_stays_theirs(hooks, content):
    script = write(hooks.sandbox.home / "Documents/Cline/Hooks/PreToolUse", content)
    original = hooks.sandbox.snapshot()
    assert "your own script" in hooks.install("local", ["cline"]).text
    assert events(hooks, "cline") == ["TaskStart", "UserPromptSubmit", "PostToolUse"]
    hooks.cli("uninstall", "--yes")
    assert hooks.sandbox.snapshot() == original
    assert script.exists()


@pytest.mark.parametrize("vendor", ["working", "deleted", "our alias"])
def test_only_the_vendors_working_hook_takes_the_place_of_ours(hooks, vendor):
    program = hooks.sandbox.home / "vendor bin" / "contextstream-mcp"
    write(program, "#!/bin/sh\n")
    if vendor != "working":
        program.unlink()
    if vendor == "our alias":
        program.symlink_to(hooks.program)
    theirs = json.dumps({"hooks": [{"command": f'"{program}" hook pre-tool-use --contextstream-managed-hook=v1'}]})
    file = write(hooks.sandbox.home / ".claude/settings.json", f'{{"hooks": {{"PreToolUse": [{theirs}]}}}}')
    said = hooks.install("contextstream", ["claude"]).text
    assert theirs in file.read_text()
    assert ("own hooks stay" in said) == (vendor == "working")
    copies = [hook.copies for hook in hooks.installed("claude", "contextstream")]
    assert copies == ([1, 1] if vendor == "working" else [1, 1, 1])
    if vendor == "deleted":
        write(program, "#!/bin/sh\n")
        assert "doubled_hooks" in hooks.cli("doctor", "--offline", "--json", code=None).out
        hooks.install("contextstream", ["claude"])
        assert events(hooks, "claude", "contextstream") == ["SessionStart", "UserPromptSubmit"]


def test_the_user_is_told_why_a_hook_will_not_run_yet(hooks):
    write(hooks.sandbox.home / ".claude/settings.json", '{"disableAllHooks": true}')
    said = hooks.install("local", ["claude", "codex"]).text
    assert "disableAllHooks" in said
    assert "/hooks" in said


def test_hooks_and_rules_spell_a_tool_alike():
    for editor in EDITORS.values():
        if editor.hooks and editor.id != "vscode":
            assert editor.hooks.protocol.tool_name == editor.tool_name
    assert [EDITORS[each].hook_tier for each in ("claude", "cline", "aider")] == ["A", "B", "C"]
