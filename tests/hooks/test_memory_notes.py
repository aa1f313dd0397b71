import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.sandbox import CTXUP, write

NESTED = ("hookSpecificOutput", "additionalContext")


@pytest.fixture(autouse=True)
def memory(hooks):
    hooks.remember()


@pytest.mark.parametrize(
    ("editor", "where"),
    [
        *((editor, NESTED) for editor in ("claude", "codex", "gemini", "qwen", "devin", "vscode")),
        ("copilot", ("additionalContext",)),
        ("cursor", ("additional_context",)),
        ("cline", ("contextModification",)),
        ("antigravity", ("injectSteps", 0, "ephemeralMessage")),
    ],
)
def test_a_conversation_starts_with_lessons_then_topics(hooks, editor, where):
    said = json.loads(hooks.call("start", "local", editor))
    for key in where:
        said = said[key]
    assert said.index("unless the user says otherwise") < said.index(hooks.lesson) < said.index("api-pagination")


def test_a_prompt_brings_what_matches_once(hooks):
    said = hooks.context("prompt", conversation="one")
    assert hooks.lesson in said
    assert "mcp__opencontext__read_context" in said
    assert "pagination" not in said
    assert hooks.call("prompt", conversation="one") == "{}"
    assert hooks.context("prompt", conversation="two") == said
    assert hooks.call("prompt", prompt="thanks") == "{}"


def test_notes_come_again_after_compaction_but_not_on_resume(hooks):
    start = hooks.payload("claude", "start", "one")
    said = hooks.context("start", sent=start)
    assert hooks.call("prompt", conversation="one") == "{}"
    assert hooks.call("start", sent={**start, "source": "resume"}) == "{}"
    assert hooks.context("start", sent={**start, "source": "compact"}) == said
    assert hooks.call("start", sent={**start, "source": "compact"}) == "{}"


def test_a_large_memory_is_cut_and_the_rest_comes_with_a_prompt(hooks):
    write(hooks.sandbox.project / ".opencontext/zebra.md", "# Zebra crossings")
    for number in range(120):
        write(hooks.sandbox.project / f".opencontext/part-{number}.md", f"# {'Lengthy ' * 10}{number}")
    said = hooks.context("start", conversation="one")
    assert 7500 < len(said) <= 8000
    assert "Zebra" not in said
    assert "Zebra" in hooks.context("prompt", conversation="one", prompt="paint the zebra crossings")


def test_cursor_running_claudes_hook_and_its_own_gets_one_answer_in_its_dialect(hooks):
    sent = hooks.payload("cursor", "start")
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda editor: hooks.call("start", "local", editor, sent=sent), ["claude", "cursor"] * 4)
    said = "\n".join(json.loads(reply)["additional_context"] for reply in replies if reply != "{}")
    assert said.count(hooks.lesson) == 1
    assert hooks.lesson in json.loads(hooks.call("start", sent=hooks.payload("cursor", "start")))["additional_context"]


def test_clines_new_engine_gets_before_a_tool_what_it_threw_away(hooks):
    def before(tool, conversation):
        reply = hooks.call("tool", "local", "cline", conversation=conversation, call=(tool, {}))
        return json.loads(reply).get("contextModification")

    said = json.loads(hooks.call("start", "local", "cline", conversation="one"))["contextModification"]
    assert [before(tool, "one") for tool in ("read_file", "read_files", "read_files")] == [None, said, None]
    assert [before("read_files", "no start hook") for _ in range(2)] == [said, None]


def test_clines_one_script_serves_the_providers_that_are_set_up(hooks):
    hooks.install("notarium", ["cline"])
    argv = hooks.installed("cline")[0].argv
    assert hooks.lesson not in hooks.run(argv, hooks.payload("cline", "start"))[1]
    hooks.install("local", ["cline"])
    said = hooks.run(argv, hooks.payload("cline", "start"))[1]
    assert said.index("start_session") < said.index(hooks.lesson)


@pytest.mark.parametrize(
    ("editor", "change"),
    [
        ("cursor", {"workspace_roots": []}),
        ("cline", {"workspaceRoots": [None, 3]}),
        ("antigravity", {"invocationNum": 2}),
        ("claude", {"cwd": "/no/such/folder"}),
    ],
)
def test_with_no_project_or_past_the_start_nothing_is_said(hooks, editor, change):
    reply = hooks.call("start", "local", editor, sent={**hooks.payload(editor, "start"), **change})
    assert json.loads(reply) in ({}, {"cancel": False})


def test_the_off_switch(hooks):
    assert hooks.call("start", env={"CTXUP_HOOKS": "OFF"}) == "{}"


def test_a_conversations_name_is_no_path_and_their_number_is_bounded(hooks):
    folder = hooks.sandbox.home / ".cache/ctxup/hooks-v1"
    for number in range(300):
        write(folder / f"{number}.log", "")
    before = hooks.sandbox.snapshot()
    for name in ("../../../escaped", "/" + "x" * 5000, "\0\ud800"):
        assert hooks.lesson in hooks.context("start", conversation=name)
        assert hooks.call("start", conversation=name) == "{}"
    assert hooks.sandbox.snapshot() == before
    assert len(list(folder.iterdir())) <= 200


def test_a_damaged_or_unwritable_cache_costs_only_a_repeat(hooks):
    said = hooks.context("start", conversation="one")
    [log] = (hooks.sandbox.home / ".cache/ctxup/hooks-v1").iterdir()
    write(log, b'\xff[1]\n[null, 2, "forgot"]\n["cut')
    assert hooks.context("start", conversation="one") == said
    assert hooks.call("start", conversation="one") == "{}"
    assert hooks.context("start", env={"XDG_CACHE_HOME": str(CTXUP)}) == said


def test_every_root_of_a_workspace_is_recalled(hooks):
    other = write(hooks.sandbox.root / "shop/.opencontext/zebra.md", "# Zebra crossings").parents[1]
    sent = hooks.payload("cursor", "start")
    sent["workspace_roots"] = [str(hooks.sandbox.project), str(other)]
    said = hooks.call("start", "local", "cursor", sent=sent)
    assert "[shop] Topic zebra" in said and "[project] Topic api-pagination" in said
