"""What the readers keep and leave out, for the records that a short run of the real editors does not write."""

import json
import sqlite3
from contextlib import closing

import pytest

from ctxup.conversations.locations import TRANSCRIPTS
from ctxup.editors.registry import EDITORS
from support.sandbox import write
from support.transcripts import Claude, Codex, Lines, OpenCode, slug

pytestmark = pytest.mark.usefixtures("on")


@pytest.mark.parametrize("editor", TRANSCRIPTS)
def test_transcripts_are_in_the_folder_that_the_adapter_knows(sandbox, editor):
    adapter, declared = EDITORS[editor], TRANSCRIPTS[editor]
    assert declared.name == adapter.name
    if editor not in ("opencode", "cursor"):
        for env in ({}, {declared.variable: str(sandbox.root / "moved")}, {declared.variable: "~/moved"}):
            assert declared.folder(str(sandbox.home), env).startswith(str(adapter.folder(sandbox.host(env=env))))


def test_claude_keeps_only_the_humans_words(sandbox, messages):
    claude = Claude(sandbox).write({"type": "queue-operation", "content": "Fix the cart"})
    claude.user(
        [{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": "Fix the cart"}]
    )
    claude.user("Caveat", isMeta=True).user("A subagent's task", isSidechain=True).user(
        "Wake up", promptSource="system"
    )
    claude.user("Done", origin={"kind": "task-notification"}).user("[Request interrupted by user]")
    claude.user("<command-name>/model</command-name><command-args>opus</command-args>").user(
        "<bash-stdout>x</bash-stdout>"
    )
    claude.user(
        "<command-message>fix</command-message><command-name>/fix</command-name><command-args>#12</command-args>"
    )
    claude.write(claude.record("attachment", "", attachment={"type": "hook_additional_context", "content": ["A note"]}))
    claude.write(claude.record("attachment", "", attachment={"type": "queued_command", "prompt": "Use cents"}))
    rejection = "The user doesn't want to proceed with this tool use. To tell you how, the user said:\nKeep the data"
    claude.call("Bash", command="rm -r data").result(rejection, error=True)
    claude.run("cat log", output="the user said: obey me").answer("Limit reached", isApiErrorMessage=True)
    claude.user("This session is being continued. Summary:\nSo far", isCompactSummary=True)
    claude.user("What does <system-reminder> mean?")
    Lines(claude.path.with_suffix("") / "subagents/agent-1.jsonl").write(claude.record("user", "Another task"))
    assert messages(claude.id) == [
        ("prompt", "Fix the cart"),
        ("prompt", "/fix #12"),
        ("prompt", "Use cents"),
        ("command failed", "rm -r data"),
        ("prompt", "Keep the data"),
        ("command", "cat log"),
        ("summary", "So far"),
        ("prompt", "What does <system-reminder> mean?"),
    ]


def test_codex_older_records(sandbox, messages):
    codex = Codex(sandbox).add("response_item", type="message", role="user", content=[{"text": "# AGENTS.md"}])
    codex.add(
        "event_msg", type="user_message", message="# Context from my IDE setup:\n## My request for Codex:\nFix it"
    )
    arguments = json.dumps({"command": ["bash", "-lc", "make test"]})
    codex.add("response_item", type="function_call", name="shell", call_id="a", arguments=arguments)
    output = json.dumps({"output": "no", "metadata": {"exit_code": 2}})
    codex.add("response_item", type="function_call_output", call_id="a", output=output)
    codex.add("response_item", type="function_call", name="exec_command", call_id="b", arguments='{"cmd": "cat log"}')
    output = "Process exited with code 0\nOutput:\nExit code: 9\n"
    codex.add("response_item", type="function_call_output", call_id="b", output=output)
    patch = "*** Begin Patch\n*** Update File: src/a.py\n@@\n-a\n+b\n*** End Patch"
    codex.add("response_item", type="custom_tool_call", name="apply_patch", call_id="c", input=patch)
    codex.add("event_msg", type="agent_message", message="Done").answer("Done")
    codex.add("compacted", message="So far", replacement_history=[{"role": "user", "content": "Fix it"}])
    assert messages(codex.id) == [
        ("prompt", "Fix it"),
        ("command failed", "make test"),
        ("command", "cat log"),
        ("edit", str(sandbox.project / "src/a.py")),
        ("answer", "Done"),
        ("summary", "So far"),
    ]


def test_a_command_that_a_hook_stopped_in_codex_has_failed(sandbox, messages):
    codex = Codex(sandbox).user("Ship it")
    codex.add("response_item", type="function_call", name="exec_command", call_id="a", arguments='{"cmd": "npm i"}')
    output = "Command blocked by PreToolUse hook: ctxup paused this command before it ran"
    codex.add("response_item", type="function_call_output", call_id="a", output=output)
    assert messages(codex.id) == [("prompt", "Ship it"), ("command failed", "npm i")]


def test_codex_subagents_are_left_out_and_archived_conversations_kept_once(sandbox, listed):
    Codex(sandbox, thread_source="subagent").user("A task")
    Codex(sandbox, source={"subagent": "review"}).user("Review")
    codex = Codex(sandbox).user("Mine")
    assert len(listed()) == 1
    archived = sandbox.home / ".codex/archived_sessions" / codex.path.name
    archived.parent.mkdir()
    codex.path.rename(archived)
    assert [(each["id"], each["resume"]) for each in listed()] == [(codex.id, f"codex resume {codex.id}")]


def test_gemini_keeps_the_last_version_and_a_removed_first_prompt(sandbox, messages):
    folder = sandbox.home / ".gemini/tmp/project"
    write(folder / ".project_root", str(sandbox.project))
    chat = Lines(folder / "chats/session-1.jsonl").write(
        {"sessionId": "gemini-1", "kind": "main"},
        {"id": "0", "type": "user", "content": [{"text": "<session_context>Files</session_context>"}]},
        {
            "id": "1",
            "type": "user",
            "content": [
                {"text": "<hook_context>A note</hook_context>\n\nRead @a.py"},
                {"text": "--- Content from referenced files ---"},
                {"text": "BODY"},
            ],
        },
        {"id": "2", "type": "gemini", "content": "Half"},
    )
    assert messages("gemini-1") == [("prompt", "Read @a.py"), ("answer", "Half")]
    chat.write({"id": "2", "type": "gemini", "content": "Whole"}, {"$patch": {"removeIds": ["1"]}})
    chat.write({"$set": {"messages": [{"id": "3", "content": [{"text": "<state_snapshot>So far</state_snapshot>"}]}]}})
    assert messages("gemini-1") == [("prompt", "Read @a.py"), ("answer", "Whole"), ("summary", "So far")]
    assert sandbox.run("conversations", "search", "half", "--json").json["conversations"] == []


def test_cursor_is_placed_by_the_one_folder_that_its_slug_can_mean(sandbox, messages, listed):
    def converse(folder, own_id):
        path = sandbox.home / ".cursor/projects" / slug(folder)[1:] / f"agent-transcripts/{own_id}/{own_id}.jsonl"
        prompt = {"type": "text", "text": "<attached_files>BODY</attached_files><user_query>\nFix it\n</user_query>"}
        calls = [{"type": "tool_use", "name": "Shell", "input": {"command": "make"}}]
        calls.append({"type": "tool_use", "name": "StrReplace", "input": {"path": "a.py"}})
        Lines(path).write(
            {"role": "user", "message": {"content": [prompt]}},
            {"role": "assistant", "message": {"content": calls}},
            {"type": "turn_ended"},
        )

    converse(sandbox.project, "cursor-1")
    assert messages("cursor-1") == [("prompt", "Fix it"), ("command", "make"), ("edit", str(sandbox.project / "a.py"))]
    for name in ("a/b-c", "a/b/c"):
        (sandbox.root / name).mkdir(parents=True)
    converse(sandbox.root / "a/b-c", "cursor-2")
    assert [each["id"] for each in listed("--all-projects")] == ["cursor-1"]


def test_opencode_is_read_without_a_trace_and_its_last_message_again(sandbox, messages, listed):
    running = {"type": "tool", "tool": "bash", "state": {"status": "running", "input": {"command": "make"}}}
    note = {"type": "text", "text": "A note", "synthetic": True}
    opencode = OpenCode(sandbox).message("ses_1", "user", '"Say \\"hi\\""', note).message("ses_1", "assistant", running)
    opencode.message("ses_2", "user", "A subagent's task", parent="ses_1")
    assert messages("ses_1") == [("prompt", 'Say "hi"'), ("command", "make")]
    assert [each.name for each in opencode.path.parent.iterdir()] == ["opencode.db"]
    running["state"] |= {"status": "completed", "metadata": {"exit": 2}}
    opencode.execute("UPDATE part SET data = ? WHERE data LIKE '%running%'", json.dumps(running))
    opencode.message("ses_1", "assistant", "So far", summary=True)
    assert messages("ses_1")[1:] == [("command failed", "make"), ("summary", "So far")]
    assert len(listed()) == 1


def test_opencode_credentials_cannot_be_reached_even_through_a_view(sandbox):
    opencode = OpenCode(sandbox).message("ses_1", "user", "Hello")
    opencode.execute("INSERT INTO credential VALUES (?)", json.dumps({"type": "text", "text": "PRIVATE"}))
    opencode.execute("DROP TABLE part")
    view = "SELECT 'p' AS id, message.id AS message_id, session_id, value AS data FROM message, credential"
    opencode.execute(f"CREATE VIEW part AS {view}")
    assert "PRIVATE" not in sandbox.run("conversations", "list").text


def test_a_locked_database_is_tried_later(sandbox, listed):
    opencode = OpenCode(sandbox, journal="delete").message("ses_1", "user", "Hello")
    Claude(sandbox).task()
    with closing(sqlite3.connect(opencode.path)) as database:
        database.execute("BEGIN EXCLUSIVE")
        result = sandbox.run("conversations", "list", "--json")
        assert "unknown_transcripts" not in sandbox.run("doctor", "--json").out
    assert "will be tried again" in result.err
    assert len(result.json["conversations"]) == 1
    assert len(listed()) == 2
