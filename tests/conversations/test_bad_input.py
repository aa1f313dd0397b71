"""Transcripts and indexes that are not what they should be."""

import json
import os
import sqlite3
import tracemalloc
from contextlib import closing

import pytest

from ctxup.conversations.readers import base
from support.sandbox import write
from support.transcripts import Claude, Codex, Lines, OpenCode

pytestmark = pytest.mark.usefixtures("on")


def findings(sandbox):
    return [each["code"] for each in sandbox.run("doctor", "--json", code=None).json["findings"]]


def test_unknown_records_are_skipped(sandbox, messages):
    claude = Claude(sandbox)
    claude.raw(b"\xef\xbb\xbf" + json.dumps(claude.record("user", "First")).encode() + b"\r\n")
    claude.write(None, ["message"], {"type": "new", "message": 1}, {"type": "user", "message": 5})
    claude.raw(b'"message"\xff\x00\n\n' + b'{"message":' + b"[" * 100_000 + b"\n")
    claude.user(7).user([None, {"text": 1}]).call("Bash", command=None).call("TodoWrite", todos=3)
    claude.user("Lone \ud800", uuid="\ud800", timestamp=1e999, gitBranch="\udc00")
    assert messages(claude.id) == [("prompt", "First"), ("prompt", "Lone \\ud800")]


def test_a_half_written_last_line_waits(sandbox, messages):
    claude = Claude(sandbox).user("First")
    line = json.dumps(claude.record("user", "Second")).encode()
    claude.raw(line[:50])
    assert len(messages(claude.id)) == 1
    for rest in (line[50:], b"\n"):
        claude.raw(rest)
        assert messages(claude.id) == [("prompt", "First"), ("prompt", "Second")]


def test_a_line_past_the_limit_is_skipped(sandbox, messages, monkeypatch):
    monkeypatch.setattr(base, "MAX_LINE_BYTES", 1000)
    claude = Claude(sandbox).user("First").user("long " * 1000).user("Last")
    assert messages(claude.id) == [("prompt", "First"), ("prompt", "Last")]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_transcript(sandbox, messages):
    claude = Claude(sandbox).user("First")
    with claude.path.open("ab") as file:
        file.truncate(300 * 2**20)  # One endless line, which takes no room on the disk.
    claude.raw(b"\n").user("Last")
    tracemalloc.start()
    try:
        assert messages(claude.id) == [("prompt", "First"), ("prompt", "Last")]
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


def test_what_is_no_transcript_is_passed_over(sandbox, listed):
    folder = Claude(sandbox).task().path.parent
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "folder.jsonl").mkdir()
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    write(folder / "empty.jsonl", "")
    write(sandbox.home / ".cline/data/sessions/1/1.messages.json", '{"messages": [')
    write(sandbox.home / ".local/share/opencode/opencode.db", "no database" * 100)
    for cwd in ("relative", "/nul\0", "/\ud800", 5):
        Claude(sandbox).user("Nowhere", cwd=cwd)
    assert len(listed("--all-projects")) == 1
    assert "discount" in sandbox.run("handoff").out


def test_doctor_says_when_an_editors_files_yield_no_prompts(sandbox):
    Codex(sandbox)  # It was opened and closed again.
    assert findings(sandbox) == []
    Lines(Claude(sandbox).path).write({"kind": "human", "text": "Hello"})
    text = sandbox.run("doctor", code=1).text
    assert "Claude Code's latest conversations yield no prompts, so its format may have changed" in " ".join(
        text.split()
    )
    Claude(sandbox).task()
    assert findings(sandbox) == []
    Codex(sandbox).add("event_msg", type="human_said", text="Hello").answer("Hi")
    OpenCode(sandbox).execute("ALTER TABLE session RENAME TO thread")
    assert findings(sandbox) == ["unknown_transcripts"] * 2
    sandbox.run("configure", "--yes", "--conversations", "off")
    assert findings(sandbox) == []


def test_a_newer_or_damaged_index_is_named_and_left_alone(sandbox, listed):
    Claude(sandbox).task()
    listed()
    index = sandbox.data / "conversations/index.db"
    with closing(sqlite3.connect(index)) as database:
        database.execute("PRAGMA user_version = 2")
    for content, code in ((index.read_bytes(), "newer_state"), (b"damaged" * 1000, "damaged_state")):
        index.write_bytes(content)
        Claude(sandbox).task()
        assert sandbox.run("conversations", "list", "--json", code=1).json["error"]["code"] == code
        assert findings(sandbox) == [code]
        assert index.read_bytes() == content


def test_a_line_of_countless_tiny_values_is_skipped_before_it_fills_the_memory(sandbox):
    Claude(sandbox).user("First").user([{"type": "text", "text": "Swollen"}, *[{}] * 250_000]).user("Last")
    shown = sandbox.run("handoff").out
    assert "First" in shown and "Last" in shown and "Swollen" not in shown
