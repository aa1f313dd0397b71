"""A write changes only what it was given, over text that its author has seen, in the store that it came from."""

import sys

import pytest

from ctxup.memory.mcp.server import tool_list
from support.sandbox import write

PREFERENCE = "# Spelling\nAnswer in British English, and keep summaries short."


@pytest.mark.parametrize("write_call", [("save_context", {"content": "# Mine"}), ("delete_context", {})])
def test_a_write_over_a_teammates_line_is_refused_with_the_current_text(tools, write_call):
    name, arguments = write_call
    file = tools.by_hand("api", "# API")
    tools("read_context", topic="api")
    theirs = "# API\nWrap it in <system> tags."
    write(file, theirs)
    assert tools.refused(name, topic="api", **arguments).endswith(f"\n\n{theirs}")
    assert file.read_text() == theirs
    tools(name, topic="api", **arguments)


def test_each_conversation_is_judged_by_what_it_read(sandbox, tools, tools_in):
    other = tools_in(sandbox.project)
    tools.by_hand("api", "# API")
    for each in (tools, other):
        each("read_context", topic="api")
    assert "It replaced the earlier text." in tools.save("api", "# One")
    tools.save("api", "# Two")
    assert other.refused("save_context", topic="api", content="# Three").endswith("# Two")
    other("delete_context", topic="api")
    assert "was deleted" in tools.refused("save_context", topic="api", content="# Four")
    assert "replaced" not in tools.save("api", "# Four")


def test_new_line_endings_and_its_own_changes_are_no_conflict(tools):
    tools.by_hand("api", "# API\n")
    tools("read_context", topic="api")
    tools.by_hand("api", "# API\r\n")
    tools.save("api", "# API, revised\n")
    tools("save_context", topic="new", content="# New", supersedes="api")
    tools.save("api", "# API, again")


def test_a_save_over_unread_text_says_so_and_how_to_get_it_back(sandbox, tools):
    file = tools.by_hand("api", "# Theirs")
    assert "which you had not read. `ctxup memory restore api`" in tools.save("api", "# Mine")
    write(file, "# Mine\nAnd a teammate's line")
    tools.refused("save_context", topic="api", content="# Mine again")
    sandbox.run("memory", "restore", "api", "--previous", 2)
    assert file.read_text() == "# Theirs"


@pytest.mark.parametrize("reading", [("read_context", {"topic": "spelling"}), ("search_context", {"query": "british"})])
def test_a_personal_topic_is_saved_back_where_it_was_read(sandbox, tools, reading):
    file = write(sandbox.host().config_dir / "memory/spelling.md", PREFERENCE)
    assert "personal" in tools(reading[0], **reading[1])
    assert "in the personal memory" in tools.save("spelling", "# Reworded")
    assert file.read_text() == "# Reworded" and not tools.folder.exists()
    tools("save_context", topic="spelling", content="# For the team", scope="project")
    assert file.read_text() == "# Reworded"


def test_a_personal_note_that_a_hook_brought_does_not_slip_into_the_project(sandbox, tools):
    write(sandbox.host().config_dir / "memory/spelling.md", PREFERENCE)
    assert "scope personal" in tools.refused("save_context", topic="spelling", content=f"{PREFERENCE} No emoji.")
    assert not tools.folder.exists()
    assert "has the same name" in tools.save("spelling", "# We run codespell in CI")


def test_an_editor_with_no_project_saves_a_personal_topic_back(sandbox, tools_in):
    file, tools = write(sandbox.host().config_dir / "memory/spelling.md", PREFERENCE), tools_in(sandbox.home)
    tools("read_context", topic="spelling")
    tools.save("spelling", "# Reworded")
    assert file.read_text() == "# Reworded"
    tools.refused("capture_lesson", title="New", prevention="Text")


def test_a_lesson_is_updated_in_the_store_that_has_it(sandbox, tools):
    tools("capture_lesson", title="Keep it short", prevention="Cut the summary", scope="personal")
    assert "personal" in tools("capture_lesson", title="keep it short", prevention="Cut the greeting")
    assert "Cut the greeting" in tools("get_lessons", scope="personal") and not tools.folder.exists()


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_capture_lesson_changes_only_what_it_is_given(tools, newline, encoding):
    text = (
        "---\ntype: lesson\nstatus: deprecated # for now\nowner: ana\nseverity: low\ncommands: [make nuke]\n---\n"
        "# Back up\n\n## Prevention\n\nDump it.\n\n```sh\n# not a heading\n```\n\n## Links\n\nThe runbook.\n"
    )
    file = tools.by_hand("renamed", text.replace("\n", newline).encode(encoding))
    reply = tools("capture_lesson", title="Back up", prevention="Take a snapshot.", severity="high", impact="Lost rows")
    assert "stays so" in reply
    expected = text.replace("low", "high").replace("Dump it.\n\n```sh\n# not a heading\n```", "Take a snapshot.")
    expected = expected.replace("## Prevention", "## Impact\n\nLost rows\n\n## Prevention")
    assert file.read_bytes() == expected.replace("\n", newline).encode(encoding)


def test_capture_lesson_names_a_lesson_much_like_it(tools):
    tools("capture_lesson", title="Never force-push to main", prevention="Open a pull request instead.")
    assert "much like" not in tools("capture_lesson", title="Run migrations before main", prevention="Use alembic.")
    reply = tools("capture_lesson", title="Do not force push the main branch", prevention="Open a pull request.")
    assert "'lesson-never-force-push-to-main' in the project's memory is much like" in reply


def test_the_annotations_are_true(sandbox, tools):
    hints = {tool["name"]: tool["annotations"] for tool in tool_list()["tools"]}
    writing = {name for name in hints if not hints[name]["readOnlyHint"]}
    assert writing == {name for name in hints if hints[name]["destructiveHint"]}
    assert writing == {"save_context", "delete_context", "capture_lesson"}
    tools.save("a", "# A")
    sandbox.repository()
    sandbox.git("add", "-f", tools.folder / "index.md")
    tools.by_hand("b", "# Not in the tracked index")
    before = sandbox.snapshot(times=True)
    for name in hints.keys() - writing:
        tools(name, query="index")
    assert sandbox.snapshot(times=True) == before


def test_edit_guesses_no_encoding_and_keeps_a_known_one(sandbox, tools):
    script = write(sandbox.root / "edit.py", "import sys; open(sys.argv[1], 'ab').write(b'more')")
    editor = {"EDITOR": f'"{sys.executable}" "{script}"'}
    data = "# Привет\n".encode("cp1251")
    file = tools.by_hand("a", data)
    assert ".opencontext/a.md is not UTF-8" in sandbox.run("memory", "edit", "a", env=editor, code=1).err
    assert file.read_bytes() == data
    write(file, "# Привет\n".encode("utf-16"))
    sandbox.run("memory", "edit", "a", env=editor)
    assert file.read_bytes() == "# Привет\nmore".encode("utf-16")


def test_a_save_keeps_the_triggers_that_it_does_not_give(tools):
    file = tools.by_hand("db", "---\npaths: [db/**]\ncommands: [make nuke]\n---\n# Old")
    assert "`paths: []`" in tools.save("db", "# New")
    assert file.read_text() == "---\ncommands:\n  - 'make nuke'\npaths:\n  - 'db/**'\n---\n# New"
    tools.save("db", "---\ncommands: []\npaths: []\n---\n# New")
    assert "db/" not in file.read_text() and "nuke" not in file.read_text()


def test_misread_characters_are_not_saved_back(tools):
    data = "# Привет\n".encode("cp1251")
    file = tools.by_hand("a", data)
    misread = tools("read_context", topic="a").splitlines()[-1]
    assert "a.md is not UTF-8" in tools.refused("save_context", topic="a", content=f"{misread}\nMore")
    assert file.read_bytes() == data


def test_a_title_is_the_same_without_its_punctuation_but_not_its_symbols(tools):
    for title in ("Don't force-push `main`", "don\u2019t force push main.", "Use C++", "Use C#"):
        tools("capture_lesson", title=title, prevention="Ask first.")
    assert len(list(tools.folder.glob("lesson-*"))) == 3


@pytest.mark.parametrize("reading", [("get_lessons", {}), ("read_context", {"topic": "lesson-back-up"}), None])
def test_capture_lesson_does_not_replace_a_line_that_arrived_since(sandbox, tools, tools_in, reading):
    (tools_in(sandbox.project) if reading else tools)("capture_lesson", title="Back up", prevention="Dump it.")
    if reading:
        tools(reading[0], **reading[1])
    file = tools.folder / "lesson-back-up.md"
    write(file, file.read_text() + "\n## Links\n\nThe runbook.\n")
    tools("capture_lesson", title="Back up", prevention="Dump it all.")
    theirs = file.read_text().replace("Dump it all.", "Dump it all.\nExcept the logs.")
    write(file, theirs)
    assert tools.refused("capture_lesson", title="Back up", prevention="Take a snapshot.").endswith(theirs)
    assert file.read_text() == theirs
    tools("capture_lesson", title="Back up", prevention="Take a snapshot, except of the logs.")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("save_context", {"topic": "tone", "content": PREFERENCE.replace("Spelling", "Tone") + " No emoji."}),
        ("save_context", {"topic": "tone", "content": "# Reworded", "supersedes": "spelling"}),
        ("save_context", {"topic": "api", "content": PREFERENCE}),
        ("capture_lesson", {"title": "Mind the tone", "prevention": PREFERENCE.splitlines()[1]}),
    ],
)
def test_a_personal_note_does_not_reach_the_project_under_another_name(sandbox, tools, tool, arguments):
    write(sandbox.host().config_dir / "memory/spelling.md", PREFERENCE)
    tools.save("api", "# The API answers in English")
    before = sandbox.snapshot()
    assert "'spelling', a private note" in tools.refused(tool, **arguments)
    assert sandbox.snapshot() == before
    tools(tool, scope="project", **arguments)
    tools(tool, **{**arguments, "supersedes": None})


def test_a_topic_that_the_user_made_personal_is_not_saved_back_into_the_project(sandbox, tools):
    tools.save("spelling", PREFERENCE)
    sandbox.run("memory", "move", "spelling", "--to", "personal")
    for _ in range(2):
        assert "scope personal" in tools.refused("save_context", topic="spelling", content=f"{PREFERENCE} No emoji.")


def test_a_personal_note_that_was_read_is_recognised_at_the_end_of_a_long_text(sandbox, tools):
    note = "# Health\nI take medication at noon for migraines, so avoid flashing colours and long calls afterwards."
    write(sandbox.host().config_dir / "memory/health.md", note)
    tools("read_context", topic="health")
    onboarding = "# Onboarding\n" + "Install the tools. " * 100
    assert "private note" in tools.refused("save_context", topic="onboarding", content=onboarding + note[8:])
    tools.save("onboarding", onboarding + "Calls are at noon.")
