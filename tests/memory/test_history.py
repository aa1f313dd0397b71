"""History, and the commands that stand on it: restore, log and undo."""

import os
import shutil
import time

import pytest

from ctxup.memory.model.folder import folder_key
from ctxup.memory.store import archive
from support.sandbox import write


def previous(sandbox, name, steps=1, *flags, **options):
    return sandbox.run("memory", "show", name, "--previous", steps, "--json", *flags, **options).json["topic"][
        "content"
    ]


def logged(sandbox, *flags):
    changes = sandbox.run("memory", "log", "--json", *flags).json["changes"]
    return [(each["name"], each["action"], each["editor"], bool(each["commit"])) for each in changes]


def history_bytes(sandbox):
    return sum(path.stat().st_size for path in sandbox.data.glob("memory-history-v2/**/*") if path.is_file())


def test_every_version_of_a_personal_note_is_kept_however_old(sandbox, tools, monkeypatch):
    for number in range(12):
        tools("save_context", topic="style", content=f"# Version {number}", scope="personal")
    tools("delete_context", topic="style", scope="personal")
    later = time.time() + 400 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    tools("save_context", topic="other", content="# Other", scope="personal")
    assert "--personal" in sandbox.run("memory", "restore", "style", code=1).err
    sandbox.run("memory", "restore", "style", "--personal", "--previous", 12)
    assert tools("read_context", topic="style").endswith("# Version 0")
    assert previous(sandbox, "style") == "# Version 11"
    assert not tools.folder.exists()


def test_a_text_that_was_overwritten_or_deleted_by_hand_is_kept(sandbox, tools):
    tools.save("a", "# Saved")
    file = tools.by_hand("a", "# By hand")
    sandbox.run("memory", "restore", "a")
    assert file.read_text() == "# Saved"
    shutil.rmtree(tools.folder)
    sandbox.run("memory", "restore", "a", "--previous", 2)
    assert file.read_text() == "# By hand"


def test_restore_also_finds_what_only_git_has(sandbox, tools):
    data = "# Caf\xe9\r\n".encode("cp1252")
    file = tools.by_hand("My Notes", data)
    sandbox.repository()
    sandbox.git("rm", "-q", file)
    sandbox.git("commit", "-qm", "tidy")
    sandbox.run("memory", "restore", "My Notes")
    assert file.read_bytes() == data


@pytest.mark.parametrize("name", ["../outside", "a/b", "index", ""])
def test_restore_of_a_name_that_never_was_writes_nothing(sandbox, tools, name):
    tools.save("a", "# A")
    write(sandbox.project / "outside.md", "text")
    sandbox.repository()
    before = sandbox.snapshot()
    sandbox.run("memory", "restore", name, code=1)
    assert sandbox.snapshot() == before


@pytest.mark.parametrize("change", ["renamed", "renamed, with no git", "moved to another disk", "cloned again"])
def test_history_follows_the_project(sandbox, tools, change):
    if "no git" not in change:
        sandbox.repository()
    tools.save("a", "# One")
    tools.save("a", "# Two")
    folder = sandbox.root / "new name"
    if change.startswith("renamed"):
        sandbox.project.rename(folder)
    else:
        shutil.copytree(sandbox.project, folder)
        shutil.rmtree(sandbox.project)
    if change == "cloned again":
        sandbox.git("clone", "-q", folder, sandbox.project, cwd=folder)
        folder = sandbox.project
    assert previous(sandbox, "a", 2 if change == "cloned again" else 1, cwd=folder) == "# One"
    sandbox.run("memory", "add", "a", "--replace", stdin="# Three", cwd=folder)
    assert previous(sandbox, "a", 2, cwd=folder) == "# One"


@pytest.mark.parametrize(("url", "is_same"), [("git@forge.test:a/b.git", True), ("git@forge.test:a/c.git", False)])
def test_history_reaches_a_new_clone_elsewhere_once_the_old_one_is_gone(sandbox, tools, url, is_same):
    sandbox.repository()
    sandbox.git("remote", "add", "origin", "https://me:t0ken@forge.test/a/b")
    tools.save("a", "# Never committed")
    clone = sandbox.root / "clone"
    sandbox.git("clone", "-q", sandbox.project, clone)
    sandbox.git("remote", "set-url", "origin", url, cwd=clone)
    sandbox.run("memory", "restore", "a", cwd=clone, code=1)
    sandbox.project.rename(sandbox.root / "trash")
    sandbox.run("memory", "restore", "a", cwd=clone, code=0 if is_same else 1)
    assert (clone / ".opencontext/a.md").exists() == is_same
    assert "t0ken" not in next(sandbox.data.rglob("about.json")).read_text()


def test_a_backup_that_an_older_server_writes_after_the_upgrade_is_in_its_place(sandbox, tools):
    tools.save("a", "# First")
    tools.save("a", "# Second")
    old = sandbox.state / "memory-backups-v1" / folder_key(str(tools.folder))
    for text in ("# Second", "# Third"):
        write(old / f"{folder_key('a')}.{time.time_ns():020}.md", text)
    tools.by_hand("a", "# Fourth")
    assert [previous(sandbox, "a", steps) for steps in (1, 2, 3)] == ["# Third", "# Second", "# First"]


def test_the_backups_of_format_1_are_read_and_then_migrated(sandbox, tools):
    tools.by_hand("a", "# Now")
    sandbox.repository()
    old = sandbox.state / "memory-backups-v1" / folder_key(str(tools.folder))
    for number, (name, text) in enumerate((("a", "# First"), ("a", "# Second"), ("gone", "# Gone"))):
        write(old / f"{folder_key(name)}.{10**18 + number:020}.md", text)
    assert [previous(sandbox, "a", steps) for steps in (1, 2)] == ["# Second", "# First"]
    tools.save("a", "# Later")
    assert not old.parent.exists()
    folder = sandbox.project.rename(sandbox.root / "renamed")
    assert [previous(sandbox, "a", steps, cwd=folder) for steps in (1, 2, 3)] == ["# Now", "# Second", "# First"]
    sandbox.run("memory", "restore", "gone", cwd=folder)
    assert (folder / ".opencontext/gone.md").read_text() == "# Gone"


def test_nothing_is_replaced_if_the_old_text_cannot_be_kept(sandbox, tools):
    file = tools.by_hand("a", "# Only copy")
    write(sandbox.data / "memory-history-v2", "a file")
    for flags in ((), ("--dry-run",)):
        assert "cannot be kept" in sandbox.run("memory", "remove", "a", *flags, code=1).err
    assert "cannot be kept" in tools.refused("save_context", topic="a", content="# New")
    assert file.read_text() == "# Only copy"
    assert sandbox.run("history", "--json").json["runs"] == []
    assert "could not be recorded" in tools.save("b", "# New")


def test_history_is_bounded_but_keeps_the_last_text_of_a_deleted_note(sandbox, tools, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 20_000)
    monkeypatch.setattr(archive, "_MEASURE_EVERY", 500)
    tools.save("deleted", "# Deleted")
    tools("delete_context", topic="deleted")
    tools.save("lost", "# Lost")
    (tools.folder / "lost.md").unlink()
    for number in range(30):
        tools.save("busy", f"# {number}\n" + "word " * 400)
    assert history_bytes(sandbox) < 26_000
    assert [previous(sandbox, name) for name in ("deleted", "lost")] == ["# Deleted", "# Lost"]
    assert previous(sandbox, "busy").startswith("# 28\n")
    sandbox.run("memory", "show", "busy", "--previous", 29, code=1)


def test_a_projects_own_limits_apply(sandbox, tools, monkeypatch):
    tools.configure(history={"retentionDays": 1})
    tools.save("a", "# One")
    tools("delete_context", topic="a")
    later = time.time() + 2 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    tools.save("b", "# B")
    sandbox.run("memory", "restore", "a", code=1)
    tools.configure(history={"enabled": False})
    assert "undo" not in sandbox.run("memory", "remove", "b").out
    assert "not taken back" in sandbox.run("undo", code=1).err


def test_a_cut_off_record_costs_only_itself(sandbox, tools):
    tools.save("a", "# One")
    (log,) = sandbox.data.glob("memory-history-v2/*/log.jsonl")
    log.write_bytes(log.read_bytes() + b'\n{"time":1,"sto')
    tools.save("a", "# Two")
    assert previous(sandbox, "a") == "# One"
    assert len(logged(sandbox)) == 2


def test_a_command_adds_to_history_what_it_changed_and_not_the_index(sandbox, tools):
    for number in range(200):
        tools.by_hand(f"topic-{number}", f"# Topic {number}")
    tools("read_context")
    sandbox.run("memory", "add", "new", stdin="# New")
    assert history_bytes(sandbox) < 2000 < len(tools.index)


def test_the_log_has_every_change_with_its_editor(sandbox, tools_in):
    codex = tools_in(sandbox.repository(), "codex")
    sandbox.run("memory", "add", "x", stdin="# X")
    sandbox.run("memory", "remove", "x")
    codex.save("a", "# A")
    sandbox.git("add", "-A")
    sandbox.git("commit", "-qm", "work", "--date=2024-01-05T12:00:00")
    sandbox.run("memory", "retire", "a")
    later = time.time() + 5
    os.utime(codex.by_hand("b", "# B"), (later, later))
    assert logged(sandbox) == [
        ("b", "added", None, False),
        ("a", "retired", "ctxup memory retire", False),
        ("x", "removed", "ctxup memory remove", False),
        ("x", "added", "ctxup memory add", False),
        ("a", "added", "codex", True),
    ]
    for since, count in (("2d", 4), ("1 week ago", 4), ("yesterday", 4), ("2024-01-05", 5), ("2999-01-01", 0)):
        assert len(logged(sandbox, "--since", since)) == count
    assert "2026-03-01" in sandbox.run("memory", "log", "--since", "soon", code=2).err


COMMANDS = [
    ("memory", "add", "new", "--supersedes", "a"),
    ("memory", "add", "a", "--replace"),
    ("memory", "add", "new", "--personal"),
    ("memory", "remove", "a", "b"),
    ("memory", "retire", "a", "b"),
    ("memory", "pin", "a"),
    ("memory", "restore", "b"),
    ("memory", "move", "a", "--to", "personal"),
    ("memory", "import"),
    ("remember", "Never run `npm publish`"),
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_undo_takes_a_command_back_to_the_byte(sandbox, tools, command):
    write(sandbox.project / "docs/adr/0001-queues.md", "# Use queues\n## Status\nAccepted\n## Decision\nYes.")
    sandbox.host().config_dir.mkdir(parents=True)
    sandbox.repository()
    os.utime(tools.by_hand("a", "\ufeff# A\r\n"), (0, 0))
    tools.save("b", "# Earlier")
    tools.save("b", "# B")
    before, everything = sandbox.snapshot(), sandbox.snapshot(state=True)
    sandbox.run(*command, "--dry-run", stdin="# New")
    assert {key: value for key, value in sandbox.snapshot(state=True).items() if "cache" not in key} == {
        key: value for key, value in everything.items() if "cache" not in key
    }

    sandbox.run(*command, stdin="# New")
    after = sandbox.snapshot()
    (run,) = sandbox.run("history", "--json").json["runs"]
    assert after != before and run["files"] and run["command"] in " ".join(command)
    assert all(each["diff"] for each in sandbox.run("undo", "--dry-run", "--json").json["files"])
    assert sandbox.snapshot() == after
    assert sandbox.run("undo", "--json").json["changed"]
    assert sandbox.snapshot() == before
    assert "no run to take back" in sandbox.run("undo").out


def test_undo_takes_back_setups_and_memory_commands_in_their_order(sandbox):
    sandbox.repository()
    before = sandbox.snapshot()
    sandbox.run("memory", "add", "a", stdin="# One")
    sandbox.run("setup", "--yes", "--no-verify", "--provider", "local", "--editors", "cursor")
    set_up = sandbox.snapshot()
    sandbox.run("memory", "add", "a", "--replace", stdin="# Two")
    assert not sandbox.run("memory", "add", "a", "--replace", "--json", stdin="# Two").json["changed"]
    sandbox.run("memory", "pin", "a")
    sandbox.run("undo", 2)
    assert sandbox.snapshot() == set_up
    sandbox.run("undo", 2)
    assert sandbox.snapshot() == before


def test_undo_leaves_what_has_changed_since(sandbox, tools):
    for name in ("a", "b"):
        tools.save(name, f"# {name}")
    sandbox.run("memory", "retire", "a", "b")
    edited = tools.by_hand("a", "# Edited")
    tools.save("c", "# From an editor")
    assert "left alone" in sandbox.run("undo").out
    assert (edited.read_text(), (tools.folder / "b.md").read_text()) == ("# Edited", "# b")
    assert "From an editor" in tools.index and "DEPRECATED" not in tools.index


def test_an_undo_that_cannot_write_can_be_tried_again(sandbox, tools):
    sandbox.run("memory", "add", "a", stdin="# A")
    tools.configure(readOnly=True)
    assert "read-only" in sandbox.run("undo", code=1).err
    tools.configure()
    assert "a.md: removed" in sandbox.run("undo").out
    assert [run["files"] for run in sandbox.run("history", "--json").json["runs"]] == [[str(tools.folder / "a.md")]] * 2


def test_a_stored_key_does_not_come_back_with_an_old_version(sandbox, tools):
    key = "plain-words-that-are-a-key"
    tools.by_hand("a", f"# Uses {key}")
    tools.save("a", "# Clean")
    flags = ("--url", "https://docs.example.invalid/mcp", "--editors", "claude", "--yes")
    sandbox.run("add", "docs", *flags, "--api-key-stdin", stdin=key)
    assert "holds a key" in sandbox.run("memory", "restore", "a", code=1).err
    assert key not in sandbox.run("memory", "show", "a", "--previous", 1).text


def test_one_wrong_name_of_several_changes_nothing(sandbox, tools):
    file = tools.by_hand("a", "# A")
    for command in ("remove", "retire"):
        sandbox.run("memory", command, "a", "nope", code=1)
    assert file.read_text() == "# A"


def test_move_keeps_the_bytes_and_overwrites_nothing(sandbox, tools):
    data = "# Mine\r\n".encode("utf-16")
    file, personal = tools.by_hand("a", data), sandbox.host().config_dir / "memory/a.md"
    sandbox.repository()
    assert "git's history" in sandbox.run("memory", "move", "a", "--to", "personal").err
    assert personal.read_bytes() == data and not file.exists()
    assert not sandbox.run("memory", "move", "a", "--to", "personal", "--json").json["changed"]
    tools.by_hand("a", "# Theirs")
    assert "already exists" in sandbox.run("memory", "move", "a", "--to", "project", code=1).err
    assert (personal.read_bytes(), file.read_text()) == (data, "# Theirs")
    file.unlink()
    sandbox.run("memory", "move", "a", "--to", "project")
    assert file.read_bytes() == data and not personal.exists()


def test_a_move_whose_old_text_cannot_be_kept_leaves_no_copy(sandbox, tools):
    write(sandbox.host().config_dir / "memory/a.md", "# Private")
    write(sandbox.data / "memory-history-v2", "not a folder")
    assert "Nothing was changed" in sandbox.run("memory", "move", "a", "--to", "project", code=1).err
    assert not tools.folder.exists()


def test_restore_does_not_put_a_note_that_was_made_personal_back_into_the_project(sandbox, tools):
    tools.save("a", "# Private")
    sandbox.run("memory", "move", "a", "--to", "personal")
    sandbox.run("memory", "remove", "a", "--personal")
    assert "--personal" in sandbox.run("memory", "restore", "a", code=1).err
    assert not (tools.folder / "a.md").exists()


def test_history_follows_a_folder_that_was_renamed_and_then_became_a_repository(sandbox, tools):
    tools.save("a", "# One")
    tools.save("a", "# Two")
    folder = sandbox.project.rename(sandbox.root / "renamed")
    sandbox.git("init", "-q", cwd=folder)
    assert previous(sandbox, "a", 1, cwd=folder) == "# One"
