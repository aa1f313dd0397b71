"""Whatever a release stored or wrote into a home still opens, works and can be taken back."""

import json
import shutil
import sys

import pytest

from ctxup import __version__
from support.configs import edit_json, entry_of
from support.interface import json_fields
from support.releases import VERSIONS, users_files
from support.sandbox import REPOSITORY, write

pytestmark = pytest.mark.slow

PARTS = ("entry", "rules", "hooks")
HOOK_EVIDENCE = ("Run migrations before deploying", "Context from the stand-in.")


def status_rows(rows):
    return {(row["server"], row["project"], row["editor"]): row for row in rows}


def contents(snapshot):
    return {name: content for name, (content, _, _) in snapshot.items()}


def uninstall_everything(sandbox):
    listed = {server["name"] for server in sandbox.run("list", "--json").json["servers"]}
    sandbox.run("uninstall", "--all-projects")
    for server in ("crm", "db", *listed & {"paused"}):
        sandbox.run("remove", server)
    if "vault" in listed:
        sandbox.run("secure", "vault", "--revert")
    sandbox.run("remove", "docs", "--scope", "project", cwd=sandbox.root / "team")


def test_status_knows_every_part_as_ours(home):
    today = status_rows(home.sandbox.run("status", "--all-projects", "--json").json["editors"])
    for name, old in status_rows(json.loads(home.fill(json.dumps(home.recording["status"])))).items():
        for part in PARTS:
            assert old[part] is None or today[name][part] in ("current", "outdated"), (name, part)


def test_doctor_reaches_every_server_and_can_repair_whatever_is_new(home):
    report = home.sandbox.run("doctor", "--all-projects", "--json", code=None).json
    old = home.recording["doctor"]
    assert {each["server"] for each in report["working"]} >= set(old["working"]) >= set(home.recording["keys"])
    assert [each for each in report["findings"] if not each["repairable"] and each["code"] not in old["findings"]] == []


def test_the_keys_open(home):
    for server, key in home.recording["keys"].items():
        assert home.sandbox.run("headers", server).json == {"Authorization": f"Bearer {key}"}


def test_the_memory_and_its_backups_open(home):
    assert "opaque cursors" in home.sandbox.run("memory", "show", "api").out
    assert "page numbers" in home.sandbox.run("memory", "show", "api", "--previous", "1").out


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_the_personal_memory_and_its_backups_open(home):
    assert "short answers" in home.sandbox.run("memory", "show", "style", "--personal").out
    assert "long answers" in home.sandbox.run("memory", "show", "style", "--personal", "--previous", "1").out


@pytest.mark.parametrize("version", VERSIONS[2:])
def test_history_triggers_worktree_notes_and_conversations_open(home):
    run = home.sandbox.run
    assert run("memory", "recall", "--command", "npm publish", "--json").json["paused"]
    assert "Push a tag" in run("memory", "recall", "--path", "release/notes.md").out
    assert "Left in a worktree" in run("memory", "show", "orphan").out
    run("memory", "restore", "draft")
    assert "A draft that was removed" in run("memory", "show", "draft").out
    (found,) = run("conversations", "search", "discount", "--json").json["conversations"]
    assert "The discount is in." in run("conversations", "show", found["id"]).out


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_secured_server_still_gets_its_secret(home):
    entry = entry_of(home.sandbox, "droid", "vault")
    assert home.recording["secret"] not in json.dumps(entry)
    started = home.sandbox.spawn(*entry["args"], program=(entry["command"],), env=entry.get("env"))
    assert started.out.strip() == home.recording["secret"]


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_what_exists_nowhere_else_leaves_the_state_folder_with_the_first_run(home):
    home.sandbox.run("add", "new", "--editors", "goose", "--", "run")
    shutil.rmtree(home.sandbox.state)
    test_the_keys_open(home)
    test_a_secured_server_still_gets_its_secret(home)
    test_a_disabled_server_can_be_enabled(home)


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_disabled_server_can_be_enabled(home):
    home.sandbox.run("enable", "paused")
    assert entry_of(home.sandbox, "claude", "paused")["command"] == "paused-server"
    assert entry_of(home.sandbox, "codex", "paused").get("enabled", True)


def test_the_install_record_opens(home, monkeypatch):
    record = write(home.sandbox.root / "environment/ctxup-install.json", home.fill(home.recording["install_record"]))
    source = home.sandbox.root / "source"
    source.symlink_to(REPOSITORY)
    monkeypatch.setattr(sys, "prefix", str(record.parent))
    answer = home.sandbox.run("self-update", "--dry-run", "--json").json
    assert (answer["source"], answer["latest_version"]) == (str(source), __version__)


def test_its_hook_commands_get_the_same_kind_of_answer(home):
    for old in home.recording["hooks"]:
        command, payload = home.fill(old["command"]), home.fill(old["payload"])
        answer = home.sandbox.spawn(
            "-c", command, program=("sh",), stdin=payload, env={"CTXUP_HOOKS": "debug"}, code=old["code"]
        )
        assert bool(answer.out.strip()) == bool(old["output"].strip()), command
        assert bool(answer.err) == bool(old["code"]), (command, answer.err)
        assert all(words in answer.out for words in HOOK_EVIDENCE if words in old["output"]), command
        if old["output"].startswith("{"):
            assert json_fields(json.loads(old["output"])) <= json_fields(answer.json), command


def test_uninstall_restores_the_original_bytes(home):
    uninstall_everything(home.sandbox)
    assert users_files(home.sandbox) == home.original


@pytest.mark.parametrize("interrupted", [False, True], ids=["finished", "interrupted"])
def test_undoing_every_run_restores_the_original_bytes(home, interrupted):
    if interrupted:
        home.interrupt()
    for _ in home.sandbox.run("history", "--json").json["runs"]:
        home.sandbox.run("undo", code=None)
    # Modes are left out: a file whose key was replaced stays private after undo.
    assert contents(users_files(home.sandbox)) == contents(home.original)


def test_a_killed_run_is_settled(home):
    home.interrupt()
    assert entry_of(home.sandbox, "cursor", "late")
    home.sandbox.run("remove", "late")
    assert not (home.sandbox.state / "pending.json").exists()
    uninstall_everything(home.sandbox)
    assert users_files(home.sandbox) == home.original


def test_a_refresh_makes_everything_current_and_uninstall_still_restores_the_original_bytes(home):
    sandbox = home.sandbox
    # The release recorded the consent to this manifest, so sync needs no --trust.
    sandbox.run("sync", cwd=sandbox.root / "team")
    for command in ("update-configs", "update-rules", "update-hooks"):
        sandbox.run(command, "--scope", "all", "--all-projects")
    sandbox.run("status", "--all-projects", "--check")
    assert "Style" in (sandbox.project / "CLAUDE.md").read_text()
    assert "--enforce" in (sandbox.home / ".claude/settings.json").read_text()

    uninstall_everything(sandbox)
    assert users_files(sandbox) == home.original


@pytest.mark.parametrize("version", ["0.1.0"])
def test_records_of_format_1_are_saved_as_format_2_and_lose_nothing(home):
    sandbox = home.sandbox
    names = ("receipt.json", "displaced.json")
    old = {name: json.loads((sandbox.state / name).read_text()) for name in names}
    runs = sandbox.run("history", "--json").json["runs"]
    sandbox.run("add", "new", "--editors", "goose", "--", "run")

    for name in names:
        new = json.loads(((sandbox.state if name == "receipt.json" else sandbox.data) / name).read_text())
        assert (old[name]["version"], new["version"]) == (1, 2)
        for path, record in old[name]["files"].items():
            slots = [{**each, "pieces": None, "branch": ""} for each in record["holdings"]]
            kept = [{**each, "slot": None} for each in new["files"][path]["holdings"][: len(slots)]]
            assert kept == [{**each, "slot": None} for each in slots], path
    assert sandbox.run("history", "--json").json["runs"][1:] == runs


def test_an_edit_to_what_the_release_wrote_is_named_when_it_goes(home):
    edit_json(home.sandbox.home / ".config/Code/User/mcp.json", lambda data: data["servers"]["db"].update(mine=1))
    assert "your edit to ctxup's entry (mine)" in home.sandbox.run("remove", "db").out


@pytest.mark.parametrize("version", ["0.1.0"])
def test_what_the_release_wrote_is_not_taken_for_the_users_edit(home):
    assert "your edit" not in home.sandbox.run("uninstall", "--all-projects", "--dry-run").out
    assert "your edit" not in home.sandbox.run("remove", "db").out
