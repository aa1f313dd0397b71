import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.sandbox import write

SCRIPTS = {
    "chinese": ("部署之前必须先运行数据库迁移脚本", ["数据库", "迁移", "库"]),
    "japanese": ("認証トークンはサーバーで更新する", ["トークン", "ｻｰﾊﾞｰ"]),
    "korean": ("배포하기 전에 캐시를 비운다", ["캐시"]),
    "thai": ("ต้องสำรองข้อมูลก่อนเสมอ", ["ข้อมูล"]),
    "hindi": ("हमेशा परीक्षण चलाएँ", ["परीक्षण"]),
    "russian": ("Запускайте миграции заранее", ["МИГРАЦИЯ"]),
    "arabic": ("كِتَاب القواعد", ["كتاب"]),
    "german": ("Die Straße zum Café", ["strasse", "cafe"]),
    "code": ("Call refreshAccessToken in authentication_service", ["access", "refreshAccessToken", "auth"]),
    "english": ("We are paginating invoices", ["how do we paginate an invoice?"]),
}


def test_every_script_is_searchable(tools):
    for name, (text, _) in SCRIPTS.items():
        tools.by_hand(name, f"# Title\n\nfiller\n{text}\n")
    for name, (text, queries) in SCRIPTS.items():
        for query in queries:
            assert tools.found(query) == [name], query
            assert f"> {text}" in tools("search_context", query=query), query


def test_titles_outrank_bodies_and_active_topics_come_first(tools):
    tools.by_hand("a-old", "---\nstatus: superseded\n---\n# Billing\nbilling billing")
    tools.by_hand("b-body", "# Other\n" + "Some words. " * 50 + "Also billing.")
    tools.by_hand("c-title", "# Billing\nSome words.")
    tools.by_hand("d-description", "---\ndescription: On billing\n---\nSome words.")
    assert tools.found("billing") == ["c-title", "d-description", "b-body", "a-old"]
    assert tools.found("billing", limit="1") == ["c-title"]
    assert "Also billing." in tools("search_context", query="billing")


def test_a_query_is_text_and_never_syntax(tools):
    tools.by_hand("a", "alpha")
    syntax = st.sampled_from(['"', "*", "(", ")", " NOT ", " AND ", "NEAR(", "body:", "-", "^", "\0", "'", "\ud800"])

    @given(st.lists(syntax | st.characters(), max_size=8))
    def check(pieces):
        assert tools.found("".join(pieces) + " alpha") == ["a"]

    check()


def test_search_follows_hand_edits_and_branch_switches(sandbox, tools):
    path = tools.by_hand("a", "apple")
    sandbox.repository()
    assert tools.found("apple") == ["a"]
    sandbox.git("checkout", "-q", "-b", "other")
    before = path.stat()
    path.write_text("melon")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    tools.by_hand("b", "melon")
    assert (tools.found("apple"), tools.found("melon")) == ([], ["a", "b"])
    sandbox.git("add", "--renormalize", ".")
    sandbox.repository()
    sandbox.git("checkout", "-q", "-")
    assert (tools.found("apple"), tools.found("melon")) == (["a"], [])


@pytest.mark.parametrize("damage", ["garbage", "truncated", "zeroed", "empty", "folder", "unwritable"])
def test_search_and_save_survive_a_damaged_cache(tools, damage):
    tools.save("a", "apple")
    (cache,) = tools.cache.glob("memory/*.sqlite")
    data = cache.read_bytes()
    if damage == "folder":
        cache.unlink()
        cache.mkdir()
    elif damage == "unwritable":
        # Unlike permissions, this also stops root.
        shutil.rmtree(tools.cache)
        write(tools.cache, "")
    else:
        zeroed = data[:16384].ljust(len(data), b"\0")
        cache.write_bytes({"garbage": b"x" * 9000, "truncated": data[:5000], "zeroed": zeroed, "empty": b""}[damage])
    assert tools.found("apple") == ["a"]
    assert "Warning" not in tools.save("b", "apple")
    assert tools.found("apple") == ["a", "b"]


def capture(tools, title, **fields):
    return tools("capture_lesson", title=title, **{"prevention": "Take care", **fields}).split("'")[1]


def test_urgent_lessons_lead_the_index_and_filters_work(tools):
    tools.save("aaa", "text")
    capture(tools, "Be brief", severity="low", category="communication")
    capture(tools, "Lock rows", severity="High", keywords="postgres, deadlock")
    capture(tools, "Zip backups", severity="critical", trigger="Disk full", impact="Outage")
    for text in (tools.index, tools("read_context")):
        assert text.split("**")[1::2] == ["lesson-zip-backups", "lesson-lock-rows", "aaa", "lesson-be-brief"]

    def names(**arguments):
        return tools("get_lessons", **arguments).split("**")[1::2]

    assert names() == ["lesson-zip-backups", "lesson-lock-rows", "lesson-be-brief"]
    assert names(limit=1, query=None) == names(severity="critical") == ["lesson-zip-backups"]
    assert names(category="communication") == ["lesson-be-brief"]
    assert names(query="deadlock text") == ["lesson-lock-rows"]
    assert "Trigger: Disk full\n  Impact: Outage\n  Prevention: Take care" in tools("get_lessons")


def test_a_lesson_replaces_only_itself(tools):
    tools.save("lesson-use-c", "A topic of the same name")
    titles = ["Use C", "Use C++", "Use C#", "先备份", "先测试", "x" * 400]
    names = [capture(tools, title) for title in titles]
    assert len(set(names)) == len(titles)
    assert [capture(tools, title, prevention="New") for title in titles] == names
    assert tools("read_context", topic="lesson-use-c") == "A topic of the same name"


def test_a_lessons_text_cannot_change_its_fields(tools):
    name = capture(tools, "A: b\n---\nseverity: critical", severity="low", impact="x\n## Prevention\nwrong")
    assert tools("read_context", topic=name).split("---")[1].splitlines()[-2] == "severity: low"
    assert tools("get_lessons", severity="low").endswith("Prevention: Take care")


def test_people_can_list_show_and_search(sandbox, tools):
    tools.by_hand("api", "# API\r\nUse cursors \x1b[2J\r\n")
    before = sandbox.snapshot()
    assert sandbox.run("memory", "list").out.splitlines()[1].startswith("api    project  topic  -         never     20")
    assert sandbox.run("memory", "show", "api").out == "# API\nUse cursors \\x1b[2J\n"
    elsewhere = ("--project-path", sandbox.project, "--json")

    def json_of(*arguments):
        return sandbox.run("memory", *arguments, *elsewhere, cwd=sandbox.home).json

    assert json_of("list")["topics"][0]["path"] == ".opencontext/api.md"
    assert json_of("show", "api")["topic"]["content"] == "# API\r\nUse cursors \x1b[2J\r\n"
    assert json_of("search", "a", "cursor")["results"][0]["snippet"].startswith("Use cursors")
    assert sandbox.run("memory", "show", "nope", "--json", code=1).json["error"]["code"] == "no_such_topic"
    assert "--project-path" in sandbox.run("memory", "list", cwd=sandbox.home, code=1).err
    assert sandbox.snapshot() == before


def test_capturing_a_lesson_again_keeps_what_is_not_given(tools):
    first = {"severity": "critical", "category": "workflow", "trigger": "A purge", "impact": "Lost rows"}
    name = capture(tools, "Back up", **first, keywords=["wal", "dump"])
    before = tools("read_context", topic=name)
    reply = tools("capture_lesson", title="Back up", prevention="Take a snapshot")
    assert "critical" in reply and "replace" in reply
    assert tools("read_context", topic=name) == before.replace("Take care", "Take a snapshot")


def test_a_lesson_without_headings_still_gives_its_text(tools):
    tools.by_hand("lesson-x", "---\ntype: lesson\n---\n# Pin it\nAlways pin the image.")
    assert tools("get_lessons").endswith("Prevention: Always pin the image.")


@pytest.mark.parametrize(
    ("text", "query"), [("deploy", "deployment"), ("deployments", "deploying"), ("pay", "payment")]
)
def test_a_verb_in_y_and_its_noun_find_each_other(tools, text, query):
    tools.save("a", text)
    assert tools.found(query) == ["a"]


def test_an_older_jsonc_config_is_not_ignored_in_silence(sandbox, tools):
    (sandbox.project / ".opencontext.jsonc").write_text('{"path": "docs"}')
    assert ".opencontext.jsonc is not read" in tools("read_context")
