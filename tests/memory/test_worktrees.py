"""Notes that are not committed yet, across a repository's worktrees."""

import shutil
import subprocess

import pytest

from support.memory_hooks import reply_to, said
from support.sandbox import write


@pytest.fixture
def feature(sandbox, tools_in):
    sandbox.repository()
    sandbox.git("worktree", "add", "-q", sandbox.root / "feature")
    return tools_in(sandbox.root / "feature", "codex")


def remove(sandbox, feature):
    sandbox.git("worktree", "remove", "--force", feature.folder.parent)


def test_a_lesson_reaches_the_other_worktrees_and_outlives_its_own(sandbox, tools, feature):
    feature("capture_lesson", title="Publish from CI", prevention="Never run `npm publish`.")
    assert feature("read_context").count("lesson-publish-from-ci") == 1
    remove(sandbox, feature)
    assert "(uncommitted in another worktree)" in tools("get_lessons")
    assert "[other-worktree]" in said("start", sandbox.project)
    assert reply_to("tool", sandbox.project, tool_name="Bash", tool_input={"command": "npm publish"})
    assert "--to project" in tools("read_context", topic="lesson-publish-from-ci")
    assert sandbox.git("status", "--porcelain") == ""

    sandbox.run("uninstall", "--yes", "--purge")
    sandbox.run("memory", "move", "lesson-publish-from-ci", "--to", "project")
    assert "another worktree" not in tools("get_lessons")
    sandbox.run("undo")
    assert "another worktree" in tools("get_lessons")
    sandbox.run("memory", "remove", "lesson-publish-from-ci")
    assert "No lessons" in tools("get_lessons")
    sandbox.run("memory", "restore", "lesson-publish-from-ci")
    assert (tools.folder / "lesson-publish-from-ci.md").exists()


def test_clearing_the_state_folder_loses_neither_such_a_note_nor_history(sandbox, tools, feature):
    sandbox.run("memory", "add", "api", stdin="# API\nOpaque cursors.")
    sandbox.run("memory", "remove", "api")
    feature("capture_lesson", title="Publish from CI", prevention="Never run `npm publish`.")
    remove(sandbox, feature)
    shutil.rmtree(sandbox.state)
    assert "npm publish" in tools("get_lessons")
    sandbox.run("memory", "restore", "api")
    assert "Opaque cursors." in (tools.folder / "api.md").read_text()


def test_a_hand_written_note_is_followed_until_it_is_deleted(sandbox, tools, feature):
    file = feature.by_hand("kafka", "# Kafka")
    assert tools.found("kafka") == ["kafka"]
    write(file, "# Kafka has twelve partitions")
    assert "twelve" in tools("read_context", topic="kafka")
    file.unlink()
    assert tools.found("kafka") == []
    assert "twelve" in sandbox.run("memory", "show", "kafka", "--previous", 1).out


def test_a_change_goes_to_the_worktree_that_has_the_note(tools, feature):
    feature.save("kafka", "# Kafka")
    assert str(feature.folder) in tools("read_context", topic="kafka")
    assert str(feature.folder) in tools.save("kafka", "# Kafka, revised")
    assert (feature.folder / "kafka.md").read_text() == "# Kafka, revised"
    feature.by_hand("kafka", "# Kafka, by hand")
    assert "by hand" in tools.refused("delete_context", topic="kafka")
    tools("delete_context", topic="kafka")
    assert not (feature.folder / "kafka.md").exists() and not tools.folder.exists()


@pytest.mark.parametrize("is_removed", [False, True])
def test_git_carries_a_note_once_it_is_committed(sandbox, tools, feature, is_removed):
    feature.save("kafka", "# Kafka")
    sandbox.git("add", "-A", cwd=feature.folder)
    assert tools.found("kafka") == ["kafka"]
    sandbox.commit(cwd=feature.folder)
    if is_removed:
        remove(sandbox, feature)
    assert tools.found("kafka") == []
    sandbox.git("merge", "-q", "feature")
    tools("delete_context", topic="kafka")
    assert tools.found("kafka") == []


def test_two_worktrees_with_one_name_each_keep_theirs(sandbox, tools, feature):
    feature.save("kafka", "# Theirs")
    tools.save("kafka", "# Ours")
    assert [each("read_context", topic="kafka") for each in (tools, feature)] == ["# Ours", "# Theirs"]
    remove(sandbox, feature)
    assert tools("read_context", topic="kafka") == "# Ours"
    assert sandbox.run("memory", "show", "kafka", "--previous", 1).out == "# Theirs\n"


def test_a_packages_note_reaches_that_package(sandbox, feature, tools_in):
    (feature.folder.parent / "web/.opencontext").mkdir(parents=True)
    tools_in(feature.folder.parent / "web").save("styles", "# Zeppelin styles")
    (sandbox.project / "web").mkdir()
    assert "Zeppelin styles" in said("start", sandbox.project / "web")
    assert tools_in(sandbox.project).found("zeppelin") == ["styles"]


def test_a_paused_worktree_shares_nothing_and_a_link_is_not_followed(sandbox, tools, feature):
    feature.folder.mkdir()
    (feature.folder / "secret.md").symlink_to(write(sandbox.home / "diary.md", "# Kafka diary"))
    assert tools.found("kafka") == []
    feature.by_hand("kafka", "# Kafka")
    write(feature.folder.parent / ".opencontext.json", '{"disabled": true}')
    assert tools.found("kafka") == []


def test_another_repository_at_the_same_path_gets_no_note(sandbox, tools, feature):
    feature.save("kafka", "# Kafka")
    remove(sandbox, feature)
    sandbox.project.rename(sandbox.root / "renamed")
    sandbox.repository()
    assert tools.found("kafka") == []
    assert "Kafka" in said("start", sandbox.root / "renamed")


def test_a_hook_starts_no_process_while_nothing_changes(sandbox, tools, feature, monkeypatch):
    feature.save("kafka", "# Kafka partitions")
    tools.save("redis", "# Redis")
    assert "Kafka" in said("prompt", sandbox.project, "kafka partitions")
    started = []
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **_: started.append(arguments))
    assert "Kafka" in said("prompt", sandbox.project, "kafka partitions")
    assert started == []


def test_a_note_that_arrives_in_this_checkout_is_listed_once(tools, feature):
    feature.save("a", "# Quokkas")
    feature.save("b", "# Wombats")
    assert tools.found("quokkas") == ["a"]
    tools.by_hand("a", "# Quokkas")
    assert tools.found("quokkas") == ["a"]
