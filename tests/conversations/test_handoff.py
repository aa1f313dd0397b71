"""`ctxup handoff`, which needs no setting."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxup.conversations import model, sources
from ctxup.conversations.handoff import Handoff
from ctxup.conversations.index import Index
from ctxup.conversations.privacy import TranscriptMasker
from support.sandbox import write
from support.transcripts import Claude, Codex


def test_it_has_what_the_next_agent_needs_and_stores_nothing(sandbox):
    claude = Claude(sandbox).task().user("Never round down").edit("src/tax.py").run("ruff check", 1).run("ruff check")
    claude.call("Write", file_path="refused.py").result("Denied", error=True).call("Bash", command="rm -r x")
    claude.result("Denied", error=True).call("TodoWrite", todos=[{"content": "Fix rounding", "status": "pending"}])
    claude.answer("Next is the rounding.")
    before = sandbox.snapshot(state=True, times=True)
    lead, _, rest = sandbox.run("handoff").out.partition("\n\n")
    assert lead.startswith(f"Handoff from Claude Code, 9 minutes ago, on branch master (conversation {claude.id}).\n")
    assert rest.split("\n\n") == [
        "The user's request:\n> Add a discount to the cart",
        "The user's later instructions, oldest first:\n> Never round down",
        "Files edited:\n> cart.py\n> src/tax.py",
        "Last failing command (exit code 1):\n> pytest tests/test_cart.py",
        "The editor's to-do list:\n> [pending] Fix rounding",
        "Last answer:\n> Next is the rounding.\n",
    ]
    assert sandbox.run("handoff", "--json").json["conversation"]["id"] == claude.id
    assert sandbox.snapshot(state=True, times=True) == before


def test_files_that_a_command_wrote_count_as_edited(sandbox):
    for name in ("new.py", "src/a.py", "read.py", "refused.py"):
        write(sandbox.project / name, "")
    claude = Claude(sandbox).user("Fix it").run("cat > new.py <<'EOF'\nx > read.py\nEOF")
    claude.run("cd src && sed -i s/a/b/ a.py").run("sed -n 1p read.py 2>/dev/null > deleted.txt")
    claude.call("Bash", command="echo > refused.py").result("Denied", error=True)
    assert "Files edited:\n> new.py\n> src/a.py\n\n" in sandbox.run("handoff").out


def test_tasks_have_their_last_status(sandbox):
    claude = Claude(sandbox).user("Do both").call("TaskCreate", subject="One").call("TaskCreate", subject="Two")
    claude.call("TaskUpdate", taskId="1", status="completed")
    assert "> [completed] One\n> [pending] Two" in sandbox.run("handoff").out


def test_this_branch_is_preferred_by_where_a_conversation_ended(sandbox):
    older = Claude(sandbox, branch="elsewhere", age=900).user("Older, here")
    older.run("cat big", output="x" * 200_000).branch = "master"
    older.answer("Switched")
    newer = Claude(sandbox, branch="other", age=300).user("Newer, elsewhere")
    assert "Older, here" in sandbox.run("handoff").out
    assert "Newer, elsewhere" in sandbox.run("handoff", newer.id[:8]).out
    (sandbox.project / ".git/HEAD").write_text("ref: refs/heads/third\n")
    assert "Newer, elsewhere" in sandbox.run("handoff").out


def test_a_file_that_was_only_touched_is_not_the_latest(sandbox):
    Claude(sandbox, age=9000).user("Old").path.touch()
    Codex(sandbox).user("New")
    assert "> New" in sandbox.run("handoff").out
    assert "> Old" in sandbox.run("handoff", "--editors", "claude").out


def test_a_conversation_that_began_with_go_on_has_the_original_request(sandbox):
    Claude(sandbox, age=3000).user("Something else")
    Claude(sandbox, age=900).task()
    Codex(sandbox, age=600).user("go on").answer("Going on").user("Use cents")
    Codex(sandbox).user("continue").answer("Nearly there")
    text = sandbox.run("handoff").out
    for expected in ("request:\n> Add a discount", "first:\n> Use cents\n\n", "> cart.py", "answer:\n> Nearly there"):
        assert expected in text
    assert "Something else" not in text


def test_an_agent_that_runs_it_does_not_get_its_own_conversation(sandbox):
    Codex(sandbox).user("The earlier task")
    Claude(sandbox, age=1).user("See what Codex was doing").call("Bash", command="ctxup handoff")
    assert "The earlier task" in sandbox.run("handoff").out


def test_none_and_unknown_ones_get_a_cause_and_a_fix(sandbox):
    assert sandbox.run("handoff", "--json", code=1).json["error"]["code"] == "no_conversation"
    Claude(sandbox, id="same-1").task()
    Claude(sandbox, id="same-2").task()
    assert sandbox.run("handoff", "nope", "--json", code=1).json["error"]["code"] == "unknown_conversation"
    assert "Give more of the id" in sandbox.run("handoff", "same", code=1).err
    assert "cannot read the conversations of zed" in sandbox.run("handoff", "--editors", "zed", code=2).err


def test_a_long_conversation_keeps_every_section_and_the_latest_instructions(sandbox):
    claude = Claude(sandbox).task("Request " + "word " * 5000)
    for number in range(70):
        claude.user(f"Instruction {number} " + "<b> " * 200).edit(f"file{number}.py")
    text = sandbox.run("handoff").out
    assert 3700 < len(text) <= 4000
    for expected in ("> Request word", "Instruction 69", "earlier left out", "file69.py", "pytest", "still fails"):
        assert expected in text


def test_a_huge_transcript_is_read_at_its_ends_and_says_so(sandbox, monkeypatch):
    monkeypatch.setattr(sources, "_HEAD_BYTES", 5000)
    monkeypatch.setattr(sources, "_TAIL_BYTES", 5000)
    Claude(sandbox).user("First").run("a", output="x" * 9000).user("Middle").run("b", output="x" * 9000).user("Last")
    text = sandbox.run("handoff").out
    assert ("First" in text, "Middle" in text, "Last" in text, "only its beginning" in text) == (
        True,
        False,
        True,
        True,
    )


_KINDS = [model.PROMPT, model.ANSWER, model.COMMAND, model.EDIT, model.SUMMARY, model.TODO_LIST, model.TASK_STATUS]
_TEXTS = st.builds(str.__mul__, st.text("a <\n\x1b/é", min_size=1, max_size=6), st.integers(1, 400))


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(_KINDS), _TEXTS), max_size=25), st.integers(0, 4000))
def test_it_never_exceeds_its_room(sandbox, pairs, room):
    entries = [model.Entry(str(key), kind, text, failure=key % 2) for key, (kind, text) in enumerate(pairs)]
    masker = TranscriptMasker(str(sandbox.state), Index(str(sandbox.state), 1))
    text = Handoff(model.Conversation("codex"), entries, masker, is_whole=True).text("", room)
    assert len(text) <= room
    assert "</" not in text and "\x1b" not in text
