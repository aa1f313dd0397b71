"""What an event carries in each editor, and what a provider gets by asking for one."""

import json

import pytest

from ctxup.editors.registry import EDITORS
from ctxup.hooks.conversation import ConversationLog
from ctxup.hooks.event import AFTER_TOOL, BEFORE_TOOL, EDIT, READ, SEARCH, SHELL, SUBAGENT
from ctxup.hooks.protocol import load_protocol
from ctxup.providers.notarium import hooks as notarium
from support.sandbox import write

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n+*** Add File: c.py\n*** End Patch"


@pytest.mark.parametrize(
    ("editor", "tool", "arguments", "kind", "expected"),
    [
        ("claude", "Bash", {"command": "make"}, "shell", ["make"]),
        ("claude", "Bash", {"command": 3}, "shell", []),
        ("claude", "Read", {"file_path": "src/../a.py"}, "read", ["a.py"]),
        ("claude", "NotebookEdit", {"notebook_path": "a.ipynb"}, "edit", ["a.ipynb"]),
        ("claude", "Grep", {"pattern": "x", "path": "src"}, "search", ["src"]),
        ("claude", "mcp__files__read", {"path": "a.py", "command": "make"}, "other", []),
        ("codex", "Bash", {"command": ["bash", "-lc", "make all"]}, "shell", ["make all"]),
        ("codex", "Bash", {"command": ["git", "commit", "-m", "a b"]}, "shell", ["git commit -m 'a b'"]),
        ("codex", "apply_patch", {"command": PATCH}, "edit", ["a.py", "b.py"]),
        ("gemini", "replace", {"file_path": "a.py"}, "edit", ["a.py"]),
        ("qwen", "run_shell_command", {"command": "make"}, "shell", ["make"]),
        ("droid", "Execute", {"command": "make"}, "shell", ["make"]),
        ("cursor", "Write", {"file_path": "a.py"}, "edit", ["a.py"]),
        ("copilot", "view", {"path": "a.py"}, "read", ["a.py"]),
        ("vscode", "read_file", {"filePath": "a.py"}, "read", ["a.py"]),
        ("vscode", "bash", {"command": "make"}, "shell", ["make"]),
        ("cline", "run_commands", {"commands": '["make", "ls"]'}, "shell", ["make", "ls"]),
        ("cline", "run_commands", {"commands": '["$x" ] && ls'}, "shell", ['["$x" ] && ls']),
        ("cline", "read_files", {"files": '[{"path": "a.py"}, {"path": "b.py"}, 3]'}, "read", ["a.py", "b.py"]),
        ("windsurf", "", {"command": "make"}, "shell", ["make"]),
    ],
)
def test_a_tool_call_has_its_kind_and_its_commands_or_paths(tmp_path, editor, tool, arguments, kind, expected):
    protocol = load_protocol(editor)
    for name in {BEFORE_TOOL, AFTER_TOOL} & {*protocol.events.values()}:
        event = protocol.parse(name, protocol.sample(name, "one", str(tmp_path), "", (tool, arguments)))
        commands, paths = (expected, []) if kind == "shell" else ([], [str(tmp_path / path) for path in expected])
        assert (event.tool_kind, list(event.commands), list(event.paths)) == (kind, commands, paths)


@pytest.mark.parametrize(
    ("source", "kind", "cleared"),
    [("startup", "new", False), ("clear", "new", True), ("resume", "resumed", False), ("compact", "compacted", True)],
)
def test_a_start_says_how_the_conversation_began(source, kind, cleared):
    event = load_protocol("claude").parse("start", {"source": source, "transcript_path": "/t.jsonl"})
    assert (event.start_kind, event.history_cleared, event.transcript) == (kind, cleared, "/t.jsonl")


@pytest.mark.parametrize(
    ("editor", "event", "payload", "expected"),
    [
        ("claude", "tool", {}, False),
        ("claude", "tool", {"agent_id": "a1"}, True),
        ("copilot", "subagent", {}, True),
        ("cline", "tool", {"workspaceRoots": ["/repo"], "agent_id": "a1", "parent_agent_id": None}, False),
        ("cline", "tool", {"workspaceRoots": ["/repo"], "agent_id": "a2", "parent_agent_id": "a1"}, True),
    ],
)
def test_a_subagent_is_told_from_its_parent(editor, event, payload, expected):
    assert load_protocol(editor).parse(event, payload).is_subagent == expected


@pytest.fixture
def asking(monkeypatch):
    """Changes what Notarium's hooks declare, and nothing else."""

    def ask(*events, **declarations):
        for name, value in {"HOOK_EVENTS": events, **declarations}.items():
            monkeypatch.setattr(notarium, name, value, raising=False)

    return ask


def matchers(hooks, editor):
    """Returns the matcher of each installed hook, by the editor's name for its event."""
    found = {}
    for hook in hooks.installed(editor, "notarium"):
        settings = json.loads(hook.path.read_text())
        items = settings.get("hooks", settings)[hook.event]
        found[hook.event] = " and ".join(item.get("matcher", "") for item in items) or None
    return found


def reply(hooks, event, editor="claude", sent=None, **details):
    # With a flag before the command, the hook is answered in this process, which has the changed declaration.
    command = ("-v", "hook", event, "--provider", "notarium", "--editor", editor)
    return hooks.sandbox.run(*command, stdin=json.dumps(sent or hooks.payload(editor, event, **details))).out


def test_a_provider_gets_new_events_by_declaring_them(hooks, asking):
    kinds = {BEFORE_TOOL: (SHELL,), AFTER_TOOL: (READ, EDIT)}
    asking(BEFORE_TOOL, AFTER_TOOL, SUBAGENT, HOOK_TOOLS=kinds, HOOKS_DENY_IN=("advise", "enforce"))
    original = hooks.sandbox.snapshot()
    hooks.install("notarium")
    expected = {
        "claude": {
            "PreToolUse": "Bash|PowerShell",
            "PostToolUse": "Read|Edit|Write|NotebookEdit",
            "SubagentStart": None,
        },
        "codex": {"PreToolUse": "Bash", "PostToolUse": "Bash|apply_patch", "SubagentStart": None},
        "gemini": {"BeforeTool": "run_shell_command and invoke_agent", "AfterTool": "read_file|replace|write_file"},
        "cursor": {"preToolUse": "Shell", "postToolUse": "Read|Write"},
        "copilot-cli": {"preToolUse": None, "postToolUse": None, "subagentStart": None},
        "windsurf": {"pre_run_command": None},
        "kiro": {},
    }
    assert {editor: matchers(hooks, editor) for editor in expected} == expected
    assert [hook.event for hook in hooks.installed("cline", "notarium")] == ["PreToolUse", "PostToolUse"]
    hooks.cli("uninstall", "--yes")
    assert hooks.sandbox.snapshot() == original


def test_an_editor_without_a_tool_of_the_kind_gets_no_hook(hooks, asking):
    asking(AFTER_TOOL, HOOK_TOOLS={AFTER_TOOL: (SEARCH,)})
    hooks.install("notarium", ["claude", "codex"])
    assert (matchers(hooks, "claude"), matchers(hooks, "codex")) == ({"PostToolUse": "Grep|Glob"}, {})


def test_without_a_matcher_a_provider_still_gets_only_what_it_asked_for(hooks, asking):
    asking(AFTER_TOOL, HOOK_TOOLS={AFTER_TOOL: (READ,)})
    assert "start_session" in reply(hooks, AFTER_TOOL, "copilot", call=("view", {"path": "a.py"}))
    assert reply(hooks, AFTER_TOOL, "copilot", call=("bash", {"command": "ls"})).strip() == "{}"
    assert reply(hooks, BEFORE_TOOL, "copilot", call=("view", {"path": "a.py"})).strip() == "{}"


def test_each_subagent_is_told_what_its_parent_has_already_heard(hooks, asking):
    asking("start", SUBAGENT)
    assert "start_session" in reply(hooks, "start", conversation="one")
    sent = hooks.payload("claude", SUBAGENT, "one")
    replies = [reply(hooks, SUBAGENT, sent={**sent, "agent_id": agent}) for agent in ("a", "b", "a")]
    assert ["start_session" in each for each in replies] == [True, True, False]
    assert json.loads(replies[0])["hookSpecificOutput"]["hookEventName"] == "SubagentStart"


def test_every_editors_sample_of_each_of_its_events_parses():
    for protocol in {editor.hooks.protocol for editor in EDITORS.values() if editor.hooks}:
        for event in protocol.events.values():
            assert (
                protocol.parse(event, protocol.sample(event, "one", "/repo", "hi", ("Read", {}))).conversation == "one"
            )


def test_a_subagents_task_is_not_taken_for_a_prompt(hooks):
    hooks.remember()
    sent = hooks.payload("copilot", "prompt")
    assert hooks.call("prompt", "local", "copilot", sent={**sent, "agentId": "a1"}) == "{}"
    assert hooks.lesson in hooks.call("prompt", "local", "copilot", sent=sent)


def test_geminis_subagent_gets_the_text_in_its_task_and_keeps_its_other_arguments(hooks, asking):
    asking(SUBAGENT)
    arguments = json.loads(reply(hooks, SUBAGENT, "gemini", prompt="Fix it"))["hookSpecificOutput"]["tool_input"]
    assert arguments["agent_name"] == "generalist"
    assert arguments["prompt"].startswith("Fix it\n\nThe user keeps notes in Notarium.")
    assert reply(hooks, SUBAGENT, "gemini", sent=hooks.payload("gemini", BEFORE_TOOL)).strip() == "{}"


def test_each_provider_opens_with_geminis_first_prompt(hooks):
    hooks.remember()
    said = [hooks.context("prompt", each, "gemini", conversation="one", prompt="hi") for each in ("local", "notarium")]
    assert hooks.lesson in said[0] and "start_session" in said[1]
    assert hooks.call("prompt", "local", "gemini", conversation="one", prompt="hi") == "{}"


def test_text_that_a_start_hook_put_before_geminis_prompt_is_not_the_users():
    payload = {"prompt": "<hook_context>Topic billing</hook_context>\n\nhello"}
    assert load_protocol("gemini").parse("prompt", payload).prompt.strip() == "hello"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sed -n '1,200p' src/a.py", ["src/a.py"]),
        ("nl -ba src/a.py | sed -n 1,9p; head -n 5 'my notes.md'", ["src/a.py", "my notes.md"]),
        ("cd src && cat a.py", ["src/a.py"]),
        ("bash -lc 'cat src/*.py'", ["src/a.py", "src/b.py"]),
        ("rg -n total src/b.py", ["src/b.py"]),
        ("cat > src/b.py <<EOF\ncat src/a.py\nEOF", ["src/b.py"]),
        ("Get-Content -Raw src/a.py", ["src/a.py"]),
        ("rg total src", []),
        ("pytest src/a.py 2>/dev/null", []),
        ("echo 'cat src/a.py'", []),
        ("cat missing.py 'a\0b' no/*.py '~nobody/x' 'unclosed", []),
    ],
)
def test_after_a_shell_command_the_files_that_it_read_or_wrote_are_its_paths(tmp_path, line, expected):
    for name in ("src/a.py", "src/b.py", "my notes.md"):
        write(tmp_path / name, "")
    protocol = load_protocol("codex")
    event = protocol.parse(AFTER_TOOL, protocol.sample(AFTER_TOOL, "", str(tmp_path), "", ("Bash", {"command": line})))
    assert list(event.paths) == [str(tmp_path / name) for name in expected]


@pytest.mark.parametrize(
    ("editor", "character", "lines"), [("claude", "é", 100), ("claude", "😀", 50), ("codex", "語", 33)]
)
def test_text_past_an_editors_limit_loses_whole_lines_from_its_end(editor, character, lines):
    assert load_protocol(editor).within_limit("\n".join([character * 99] * 200)) == "\n".join([character * 99] * lines)


def test_a_conversation_of_any_length_keeps_its_facts_and_can_record_more(tmp_path):
    conversation = ConversationLog(str(tmp_path), "one")
    assert conversation.record_once("paused first")
    for number in range(100):
        assert conversation.claim([f"{number} {'x' * 8000}"])
    assert [conversation.record_once(fact) for fact in ("paused first", "paused last")] == [False, True]
    assert not conversation.claim([f"99 {'x' * 8000}"])
    assert sum(file.stat().st_size for file in tmp_path.rglob("*.log*")) < 300_000
