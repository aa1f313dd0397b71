"""What the memory shows of itself: `memory list`, `memory stats`, `status`, and the records behind them."""

import os
import stat
import time

import pytest

from ctxup.memory.store import usage
from support.memory_hooks import reply_to, said
from support.sandbox import write

DAY = 24 * 3600
LESSON = "lesson-never-run-npm-publish"


@pytest.fixture
def memory(sandbox, tools):
    sandbox.repository()
    sandbox.run("remember", "Never run `npm publish`", "--severity", "high")
    tools.save("kafka", "# Kafka partitions\nThere are twelve.")
    tools.save("billing", "---\npaths: [src/billing/**]\n---\n# Money is in cents")


def run_command(folder, line="npm publish --tag zanzibar", **options):
    return reply_to("tool", folder, tool_name="Bash", tool_input={"command": line}, **options)


def stats(sandbox, *flags, **options):
    return sandbox.run("memory", "stats", "--json", *flags, **options).json


def delivered(found):
    return {moment: each["notes"] for moment, each in found["deliveries"].items() if each["notes"]}


def last_uses(sandbox, **options):
    return {
        each["name"]: each["last_used"] for each in sandbox.run("memory", "list", "--json", **options).json["topics"]
    }


def test_the_list_is_a_table(sandbox, memory):
    said("start", sandbox.project)
    run_command(sandbox.project)
    today = time.strftime("%Y-%m-%d")
    assert [line.replace(today, "YYYY-MM-DD") for line in sandbox.run("memory", "list").out.splitlines()] == [
        "Topic                         Store    Kind         Triggers        Last use  Changed     Description",
        f"{LESSON}  project  high lesson  npm publish     just now  YYYY-MM-DD  Never run `npm publish`",
        "billing                       project  topic        src/billing/**  never     YYYY-MM-DD  Money is in cents",
        "kafka                         project  topic        -               never     YYYY-MM-DD  Kafka partitions",
    ]
    first = sandbox.run("memory", "list", "--json").json["topics"][0]
    assert (first["kind"], first["commands"], first["paths"]) == ("lesson", ["npm publish"], [])


@pytest.mark.parametrize("columns", [80, 100, 120])
def test_the_list_fits_a_terminal(sandbox, tools, memory, monkeypatch, columns):
    from ctxup.cli.commands import memory_overview
    from ctxup.cli.table import width_of

    tools.by_hand("wide", f"---\npaths: [{'目录/' * 40}x]\n---\n# {'数据库' * 30}")
    monkeypatch.setattr(memory_overview, "_terminal_width", lambda: columns)
    lines = sandbox.run("memory", "list").out.splitlines()
    assert len(lines) == 5 and max(map(width_of, lines)) <= columns
    assert "npm publish" in lines[1] and ("Description" in lines[0]) == (columns > 100)
    assert "数据库" * 30 in sandbox.run("memory", "list", "-v").out
    name = "long-" * 14 + "name"
    tools.by_hand(name, "# Long")
    lines = sandbox.run("memory", "list").out.splitlines()
    assert name in lines and max(map(width_of, lines)) <= columns


def test_stats_count_each_moment_and_its_tokens(sandbox, tools, memory):
    empty = stats(sandbox)
    assert (empty["weeks"], empty["tokens"]) == ([], 0)
    assert "No note has reached" in sandbox.run("memory", "stats").out
    assert not (tools.cache / usage.FOLDER).exists()

    opening = said("start", sandbox.project, conversation="one")
    texts = [
        opening,
        said("subagent", sandbox.project),
        said("prompt", sandbox.project, "how many kafka partitions for zanzibar?"),
        run_command(sandbox.project)["permissionDecisionReason"],
        run_command(sandbox.project)["permissionDecisionReason"],
        said("after-tool", sandbox.project, tool_name="Read", tool_input={"file_path": "src/billing/zanzibar.py"}),
        tools("read_context", topic="kafka"),
    ]
    found = stats(sandbox)
    assert delivered(found) == {"start": 3, "subagent": 1, "prompt": 1, "pause": 2, "path": 1, "read": 1}
    assert found["tokens"] == sum(map(usage.estimated_tokens, texts))
    assert found["conversations"] == 1
    assert [(each["name"], each["times"]) for each in found["pauses"]] == [(LESSON, 2)]
    assert found["opening"]["notes"] == 3 and abs(found["opening"]["tokens"] - len(opening) / 4) < 10
    (held,) = found["stores"]
    assert (held["topics"], held["lessons"], held["with_triggers"]) == (3, 1, 2)
    assert all(last_uses(sandbox).values())
    assert LESSON in sandbox.run("memory", "stats").out

    (log,) = (tools.cache / usage.FOLDER).glob("*.log")
    assert "zanzibar" not in log.read_text() and "one" not in log.read_text().split()
    assert os.name == "nt" or [stat.S_IMODE(each.stat().st_mode) for each in (log, log.parent)] == [0o600, 0o700]


def test_stats_go_by_week_and_since(sandbox, memory, monkeypatch):
    now = time.time()
    for days in (100, 21, 0):
        monkeypatch.setattr(time, "time", lambda days=days: now - days * DAY)
        run_command(sandbox.project)
    assert [week["deliveries"]["pause"]["notes"] for week in stats(sandbox)["weeks"]] == [1, 0, 0, 1]
    assert [delivered(stats(sandbox, "--since", since))["pause"] for since in ("2d", "1y", "99999y")] == [1, 3, 3]


def test_a_shared_note_counts_in_the_project_where_it_came(sandbox):
    other = sandbox.repository(sandbox.root / "other")
    sandbox.repository()
    sandbox.run("remember", "--personal", "Never run `npm publish`")
    for folder in (sandbox.project, other, other):
        run_command(folder)
    found = [stats(sandbox), stats(sandbox, cwd=other), stats(sandbox, "--personal")]
    assert [delivered(each) for each in found] == [{"pause": 1}, {"pause": 2}, {"pause": 3}]


def test_worktrees_and_a_renamed_repository_share_the_record(sandbox, memory):
    sandbox.git("worktree", "add", "-q", sandbox.root / "fix")
    run_command(sandbox.root / "fix")
    assert delivered(stats(sandbox, cwd=sandbox.root / "fix")) == delivered(stats(sandbox)) == {"pause": 1}
    assert last_uses(sandbox, cwd=sandbox.project.rename(sandbox.root / "renamed"))[LESSON]


def test_the_record_is_bounded_and_keeps_totals_and_last_uses(sandbox, tools, memory, monkeypatch):
    monkeypatch.setattr(usage, "MAX_BYTES", 1500)
    monkeypatch.setattr(usage, "_EXACT_LINES", 3)
    tools("read_context", topic="billing")
    for _ in range(20):
        run_command(sandbox.project)
        tools("read_context", topic="kafka")
    (log,) = (tools.cache / usage.FOLDER).glob("*.log")
    assert log.stat().st_size <= 1500 and "billing" not in log.read_text()
    found = stats(sandbox)
    assert delivered(found) == {"pause": 20, "read": 21} and found["pauses"][0]["times"] == 20
    assert last_uses(sandbox)["billing"]


def test_a_record_that_cannot_be_written_or_read_stops_nothing(sandbox, tools, memory):
    blocker = write(tools.cache / usage.FOLDER, "a file")
    assert run_command(sandbox.project)["permissionDecision"] == "deny"
    assert stats(sandbox)["weeks"] == []
    blocker.unlink()
    run_command(sandbox.project)
    (log,) = blocker.glob("*.log")
    write(log, log.read_bytes() + b"nan\tpause\t\t1\t1\t\n1e30\tpause\t\t1\t1\t\n\xff\n")
    write(log.with_suffix(".json"), '{"kafka": 1e300, "billing": "x"}')
    assert delivered(stats(sandbox)) == {"pause": 1}
    assert [name for name, used in last_uses(sandbox).items() if used] == [LESSON]
    sandbox.run("memory", "list")


def test_status_and_the_overview_give_the_notes_and_the_last_save(sandbox, tools):
    sandbox.repository()
    assert sandbox.run("status", "--json").json["memory"] is None
    sandbox.run("setup", "--yes", "--no-verify", "--provider", "local", "--editors", "cursor")
    assert "none yet" in sandbox.run().out
    tools.by_hand("a", "# A")
    assert "1, none saved on this machine" in sandbox.run("status").out
    tools("save_context", topic="mine", content="# Mine", scope="personal")
    before = sandbox.snapshot(state=True, times=True)
    for command in ((), ("status",)):
        assert "Notes here: 2, last saved just now" in sandbox.run(*command).out
    found = sandbox.run("status", "--json", cwd=sandbox.home).json["memory"]
    assert (found["notes"], found["last_saved"]) == (1, "mine")
    assert sandbox.snapshot(state=True, times=True) == before
