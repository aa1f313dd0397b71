"""Branches that touch different topics merge, and `index.md` stays out of the way."""

import itertools
import re
import shlex

import pytest

from support.sandbox import write


def commit(sandbox):
    sandbox.git("add", "-A")
    sandbox.git("commit", "-qm", "work")


def findings(sandbox, code):
    found = sandbox.run("memory", "check", "--json", code=code).json["findings"]
    return {(each["code"], each["path"].removeprefix(".opencontext/")): each["message"] for each in found}


@pytest.fixture
def tracked(sandbox, tools):
    """A repository as 0.1.0 or OpenContext leave it."""
    for name in ("api", "deploy"):
        tools.save(name, f"# {name}")
    (tools.folder / ".gitignore").unlink()
    sandbox.repository()
    sandbox.git("branch", "base")


@pytest.mark.parametrize("start", ["init", "no memory"])
def test_branches_with_a_lesson_each_merge_on_a_forge(sandbox, tools, start):
    if start == "init":
        sandbox.run("init", "--yes", "--no-verify", "--editors", "cursor")
    sandbox.repository()
    sandbox.git("branch", "base")
    for branch in "abc":
        sandbox.git("checkout", "-qb", branch, "base")
        tools("capture_lesson", title=f"Lesson {branch}", prevention="Take care")
        commit(sandbox)
    # Like a forge, a bare repository ignores merge drivers.
    sandbox.git("clone", "-q", "--bare", ".", sandbox.root / "forge")
    for pair in itertools.combinations("abc", 2):
        sandbox.git("-C", sandbox.root / "forge", "merge-tree", "--write-tree", *pair)
    sandbox.git("merge", "-q", "a", "b")
    assert findings(sandbox, 0) == {}
    tools("read_context")
    assert tools.index.count("- **") == 3


def test_a_tracked_index_that_a_merge_left_wrong_fails_the_check(sandbox, tools, tracked):
    assert findings(sandbox, 0) == {}
    tools("delete_context", topic="api")
    commit(sandbox)
    sandbox.git("checkout", "-q", "base")
    tools.save("deploy", "# Deploy on Mondays")
    commit(sandbox)
    sandbox.git("merge", "-q", "@{-1}")
    assert "lists 'api', which does not exist; lists 'deploy' 2 times" in findings(sandbox, 1)["index", "index.md"]


def test_a_tracked_index_must_follow_a_status_but_not_a_size(sandbox, tools, tracked):
    tools.by_hand("api", "# api\n\nMore text.")
    assert findings(sandbox, 0) == {}
    tools.by_hand("api", "---\nstatus: deprecated\n---\n# api")
    assert "old status" in findings(sandbox, 1)["index", "index.md"]


@pytest.mark.slow
@pytest.mark.parametrize("choice", ["untrack", "keep"])
def test_doctor_offers_to_take_the_index_out_of_git(sandbox, tools, tracked, choice):
    sandbox.run("setup", "--yes", "--no-verify", "--provider", "local", "--scope", "global", "--editors", "cursor")
    (finding,) = sandbox.run("doctor", "--json", code=1).json["findings"]
    assert finding["code"] == "tracked_index"
    if choice == "untrack":
        sandbox.git(*shlex.split(re.search("`git (.*?)`", finding["fix"])[1]))
    else:
        write(tools.folder / ".gitignore", "!index.md\n")
    tools.save("new", "# New")
    commit(sandbox)
    sandbox.run("doctor")
    assert "**new**" in tools.index
    assert ("index.md" in sandbox.git("ls-files")) == (choice == "keep")


def test_the_rule_joins_the_users_own_and_spares_a_hand_written_index(sandbox, tools):
    ignore = write(tools.folder / ".gitignore", "drafts")
    tools.save("a", "text")
    tools.save("b", "text")
    assert re.fullmatch(r"drafts\n#.*\n/index.md\n", ignore.read_text())
    ignore.unlink()
    tools.by_hand("index", "My own list")
    tools.save("c", "text")
    sandbox.run("init", "--yes", "--no-verify", "--editors", "cursor")
    assert not ignore.exists()
