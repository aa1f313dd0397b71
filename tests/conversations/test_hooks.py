"""What hooks say about past conversations."""

import sqlite3
import sys
from contextlib import closing

import pytest

from ctxup.conversations import recall
from ctxup.memory.language.going_on import only_asks_to_go_on
from support.sandbox import write
from support.transcripts import Claude, Codex

REQUEST = "Add a discount to the cart"


@pytest.mark.parametrize(
    "prompt",
    [
        *("go on", "Continue.", "ok, keep going!", "Please pick up where we left off 🙏", "where were we?"),
        *("continue what Claude was doing", "Can you carry on from the last session?"),
        *("continua", "Pode continuar de onde paramos", "prossiga, por favor", "segue daí"),
        *("Continúa", "sigue donde lo dejamos", "¡Adelante!", "¿Puedes seguir con la tarea?"),
    ],
)
def test_only_asks_to_go_on(prompt):
    assert only_asks_to_go_on(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        *("", "ok", "go", "hello there", "continue the migration", "don't continue", "do not go on", "resume.pdf"),
        *(
            "what does continue do in Python?",
            "não continue",
            "no sigas",
            "no continúe",
            "sigue fallando",
            "what is resume",
        ),
        *("continua dando erro", "go on and delete it"),
    ],
)
def test_asks_for_something_else(prompt):
    assert not only_asks_to_go_on(prompt)


def test_the_opening_has_one_line_about_a_recent_conversation(sandbox, on, hook):
    Claude(sandbox, age=8 * 86400).task("Too old")
    assert hook("start") == ""
    claude = Claude(sandbox).task()
    (line,) = hook("start", conversation="new").splitlines()
    assert REQUEST in line and claude.id in line and "mcp__opencontext__read_conversations" in line
    assert hook("start", conversation="new") == ""
    assert hook("start", conversation=claude.id) == ""
    assert hook("start", source="resume") == ""
    assert hook("subagent", agent_id="a") == ""


def test_the_line_about_a_conversation_that_went_on_has_the_original_request(sandbox, on, hook):
    Claude(sandbox).task()
    codex = Codex(sandbox).user("go on")
    assert f'(conversation {codex.id}), the user asked: "{REQUEST}"' in hook("start")


def test_a_time_in_the_future_does_not_make_a_conversation_the_latest_for_ever(sandbox, on, hook, listed):
    Claude(sandbox).user("Wrong clock", timestamp="2999-01-01T00:00:00Z")
    listed()
    Codex(sandbox).user("Newer")
    assert "Newer" in hook("start")


def test_go_on_brings_the_handoff_only_as_the_first_prompt(sandbox, on, hook):
    Claude(sandbox).task()
    codex = Codex(sandbox, age=0).user("go on")
    text = hook("prompt", "go on", conversation=codex.id)
    assert REQUEST in text and "cart.py" in text and "pytest tests/test_cart.py" in text
    assert hook("prompt", "go on", conversation=codex.id) == ""
    assert hook("prompt", REQUEST, conversation="other") == hook("prompt", "go on", conversation="other") == ""
    hook("start", conversation="resumed", source="resume")
    assert hook("prompt", "go on", conversation="resumed") == ""
    assert hook("prompt", "go on", agent_id="subagent") == ""
    older_than_the_setting = Codex(sandbox, age=0).user("Mine").answer("Done")
    assert hook("prompt", "go on", conversation=older_than_the_setting.id) == ""


def test_the_handoff_fits_an_editor_that_counts_bytes(sandbox, on, hook):
    Claude(sandbox).task("割引" * 3000).answer("Last " + "語" * 3000)
    text = hook("prompt", "go on")
    assert len(text.encode()) <= 10_000 and "Last answer:\n> Last" in text


def test_a_compaction_brings_back_the_users_own_words_and_the_files(sandbox, on, hook):
    Codex(sandbox, age=0).user("Another conversation")
    claude = Claude(sandbox).task().user("Never round down")
    hook("prompt", "Never round down", conversation=claude.id, editor="claude")
    claude.user("Keep the old API").edit("api.py")
    text = hook("start", conversation=claude.id, source="compact", editor="claude")
    assert f"> {REQUEST}" in text and "> Never round down\n> Keep the old API" in text and "> cart.py\n> api.py" in text
    assert "Another" not in text and "still fails" not in text
    claude.user("Summary:\nSo far", isCompactSummary=True)
    assert hook("prompt", "Next", conversation=claude.id, editor="claude") == ""


def test_a_compaction_that_no_hook_reported_is_noticed_at_the_next_prompt(sandbox, on, hook):
    codex = Codex(sandbox).user("Never round down")
    hook("prompt", "Never round down", conversation=codex.id)
    codex.add("compacted", message="So far")
    assert "> Never round down" in hook("prompt", "Next", conversation=codex.id)
    assert hook("prompt", "Again", conversation=codex.id) == ""


def test_prompts_keep_the_index_up_to_date_in_every_repository(sandbox, on, hook, listed):
    (sandbox.root / "other").mkdir()
    here, there = Claude(sandbox).task(), Claude(sandbox, sandbox.root / "other").task()
    for _ in range(2):
        hook("prompt", "Hello")
    here.path.unlink()
    there.path.unlink()
    assert [each["resume"] for each in listed("--all-projects")] == [None, None]
    assert REQUEST in hook("prompt", "go on")


def test_a_prompt_reads_only_a_piece_of_a_backlog_and_go_on_still_works(sandbox, on, hook, listed, monkeypatch):
    monkeypatch.setattr(recall, "_UPDATE_SECONDS", 0)
    for age in (900, 800, 700):
        Claude(sandbox, age=age).task()
    Claude(sandbox).user("First").run("cat", output="x" * 600_000).user("Beyond the piece")
    assert "> First\n\nThe user's later instructions, oldest first:\n> Beyond the piece" in hook("prompt", "go on")
    assert len(listed("--dry-run")) == 1


def test_a_busy_or_damaged_index_does_not_cost_the_notes(sandbox, on, hook, listed):
    write(sandbox.project / ".opencontext/pin.md", "---\npinned: true\n---\n# Use tabs")
    Claude(sandbox).task()
    listed()
    Codex(sandbox).user("Newer")
    index = sandbox.data / "conversations/index.db"
    with closing(sqlite3.connect(index)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "> Newer" in hook("prompt", "go on")
    index.write_bytes(b"damaged" * 1000)
    assert "Use tabs" in hook("start")


def test_a_paused_memory_pauses_this_too(sandbox, on, hook):
    write(sandbox.project / ".opencontext.json", '{"disabled": true}')
    Claude(sandbox).task()
    assert hook("start") == hook("prompt", "go on") == ""


@pytest.mark.parametrize("event", ["start", "prompt"])
def test_with_the_setting_off_a_hook_imports_reads_and_stores_nothing(sandbox, event):
    Claude(sandbox).task()
    program = (sys.executable, "-X", "importtime", "-m", "ctxup")
    payload = f'{{"cwd": "{sandbox.project}", "session_id": "new", "prompt": "go on"}}'
    result = sandbox.spawn("hook", event, "--provider", "local", "--editor", "codex", stdin=payload, program=program)
    assert "ctxup.memory.library" in result.err
    assert "ctxup.conversations" not in result.err and REQUEST not in result.out
    assert not (sandbox.data / "conversations").exists()


def test_a_prompt_indexes_its_own_conversation_even_if_the_listing_runs_out_of_time(
    sandbox, on, hook, listed, monkeypatch
):
    monkeypatch.setattr("ctxup.conversations.sources.Sources.newest_first", lambda *_: [])
    claude = Claude(sandbox).task()
    hook("prompt", "Thanks", conversation=claude.id, editor="claude", transcript_path=str(claude.path))
    assert [each["id"] for each in listed("--dry-run")] == [claude.id]


def test_a_conversation_beyond_the_newest_few_is_found_by_its_id(sandbox, on, listed):
    oldest, *_ = [Claude(sandbox, age=9000 - number).user(f"Task {number}") for number in range(40)]
    listed()
    assert "> Task 0" in sandbox.run("handoff", oldest.id).out
