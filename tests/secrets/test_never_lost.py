"""A secret's only copy is never destroyed."""

import json
import os
import shutil
import sys

import pytest

from support import entry_reader
from support.keyrings import gnome_keyring
from support.sandbox import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="These start the entries as a POSIX editor would.")

TOKEN = "tok-" + "a1B2c3D4e5" * 3
GH = {"command": "srv", "args": ["x"], "env": {"GITHUB_TOKEN": TOKEN}}


@pytest.fixture(autouse=True)
def program(sandbox):
    write(sandbox.bin / "srv", entry_reader.PROGRAM).chmod(0o755)


def at_user_level(sandbox, editor="cursor", name="gh", server=GH, **options):
    path = sandbox.home / entry_reader.USER_FILES[editor]
    entry_reader.write_entry(editor, path, name, server, **options)
    return path


def in_ignored_file(sandbox):
    write(sandbox.project / ".gitignore", ".mcp.json\n")
    sandbox.repository()
    entry_reader.write_entry("claude", sandbox.project / ".mcp.json", "gh", GH)


def tokens(sandbox, project=None):
    entries = entry_reader.entries(sandbox.home, project or sandbox.project)
    return [entry_reader.meaning(sandbox, each)[1].get("GITHUB_TOKEN") for each in entries]


def test_purge_counts_a_disabled_entry(sandbox):
    at_user_level(sandbox)
    sandbox.run("secure")
    sandbox.run("disable", "gh")
    assert "gh in ~/.cursor/mcp.json" in sandbox.run("uninstall", "--purge", code=1).err
    sandbox.run("enable", "gh")
    assert tokens(sandbox) == [TOKEN]


@pytest.mark.parametrize("state_is_lost", [False, True])
def test_purge_counts_an_entry_in_another_project(sandbox, state_is_lost):
    in_ignored_file(sandbox)
    sandbox.run("secure")
    if state_is_lost:
        shutil.rmtree(sandbox.state)
    assert ".mcp.json" in sandbox.run("uninstall", "--purge", cwd=sandbox.home, code=1).err
    assert tokens(sandbox) == [TOKEN]


def test_purge_counts_an_entry_in_a_file_that_does_not_parse(sandbox):
    config = at_user_level(sandbox)
    sandbox.run("secure")
    write(config, config.read_text() + "oops")
    assert "without their secrets" in sandbox.run("uninstall", "--purge", code=1).err


def test_doctor_names_a_missing_secret_in_any_known_project(sandbox):
    at_user_level(sandbox, "claude", local_to=sandbox.repository())
    sandbox.run("secure")
    (sandbox.data / "secrets.json").unlink()
    assert "is not stored" in sandbox.run("doctor", "--all-projects", "--offline", cwd=sandbox.home, code=1).out


def test_purge_waits_for_a_project_that_was_moved(sandbox):
    in_ignored_file(sandbox)
    sandbox.run("secure")
    moved = sandbox.project.rename(sandbox.root / "moved")
    sandbox.run("forget", cwd=sandbox.home)
    assert "--drop-secrets" in sandbox.run("uninstall", "--purge", cwd=sandbox.home, code=1).err
    sandbox.run("secure", "--revert", cwd=moved)
    sandbox.run("uninstall", "--purge", cwd=sandbox.home)
    assert tokens(sandbox, moved) == [TOKEN] and not sandbox.data.exists()


def test_the_secrets_of_a_deleted_project_go_when_asked(sandbox):
    in_ignored_file(sandbox)
    sandbox.run("secure")
    shutil.rmtree(sandbox.project)
    sandbox.run("uninstall", "--purge", "--drop-secrets", cwd=sandbox.home)
    assert not sandbox.data.exists()


def test_purge_waits_for_an_entry_in_a_stash(sandbox):
    sandbox.repository()
    entry_reader.write_entry("claude", sandbox.project / ".mcp.json", "gh", GH)
    sandbox.run("secure")
    sandbox.git("stash", "--include-untracked")
    sandbox.run("uninstall", "--purge", code=1)
    sandbox.git("stash", "pop")
    assert tokens(sandbox) == [TOKEN]


@pytest.mark.parametrize("command", [("forget",), ("uninstall", "--all-projects", "--purge")])
def test_an_entry_that_was_disabled_in_a_moved_project_is_kept(sandbox, command):
    in_ignored_file(sandbox)
    sandbox.run("disable", "gh")
    moved = sandbox.project.rename(sandbox.root / "moved")
    sandbox.run(*command, cwd=sandbox.home, code=None)
    moved.rename(sandbox.project)
    sandbox.run("enable", "gh")
    assert tokens(sandbox) == [TOKEN]


def test_secure_reaches_a_disabled_entry_and_undo_takes_that_back(sandbox):
    config = at_user_level(sandbox)
    original = config.read_text()
    sandbox.run("disable", "gh")
    assert "Stored: GITHUB_TOKEN" in sandbox.run("secure").out
    sandbox.run("enable", "gh")
    assert TOKEN not in config.read_text() and tokens(sandbox) == [TOKEN]
    sandbox.run("undo", "3")
    assert config.read_text() == original


@pytest.mark.parametrize("commands", [[("secure",)], [("disable", "gh")], [("secure",), ("disable", "gh")]])
def test_the_state_folder_can_be_cleared(sandbox, commands):
    at_user_level(sandbox)
    for command in commands:
        sandbox.run(*command)
    shutil.rmtree(sandbox.state)
    sandbox.run("enable", "gh")
    assert tokens(sandbox) == [TOKEN]


def test_a_replaced_entry_and_an_added_key_outlive_the_state_folder(sandbox):
    at_user_level(sandbox)
    sandbox.run("add", "gh", "--editors", "cursor", "--", "other")
    sandbox.run("add", "crm", "--editors", "claude", "--url", "https://a.example/mcp", "--api-key-stdin", stdin="k3y")
    shutil.rmtree(sandbox.state)
    assert sandbox.run("headers", "crm").json == {"Authorization": "Bearer k3y"}
    sandbox.run("remove", "gh")
    assert TOKEN in (sandbox.home / ".cursor/mcp.json").read_text()


def test_enable_does_not_drop_a_secret_for_a_file_that_has_come_under_git(sandbox):
    at_user_level(sandbox)
    sandbox.run("disable", "gh")
    sandbox.repository(sandbox.home)
    for command in (("enable", "gh"), ("uninstall", "--purge")):
        assert "ctxup secure gh" in sandbox.run(*command, code=1).err
    sandbox.run("secure", "gh")
    sandbox.run("enable", "gh")
    assert tokens(sandbox) == [TOKEN]


def test_under_sudo_nothing_is_stored(sandbox, monkeypatch):
    at_user_level(sandbox)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    before = sandbox.snapshot(state=True)
    sandbox.run("secure", env={"SUDO_USER": "ann"}, code=1)
    assert sandbox.snapshot(state=True) == before


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            ".codex/config.toml",
            f'[mcp_servers.gh]\nurl = "https://a.example/mcp" # A\n'
            f'[mcp_servers.gh.http_headers]\n# B\nX-Key = "{TOKEN}" # C\n',
        ),
        (
            ".codex/config.toml",
            f'[mcp_servers.gh]\ncommand = "x" # A\nargs = [\n  "--token", # B\n  "{TOKEN}", # C\n]\n',
        ),
        (
            ".gemini/settings.json",
            f'{{"mcpServers": {{"gh": {{ // A\n"httpUrl": "https://a.example/mcp", /* B */\n'
            f'"headers": {{\n"X-Key": "{TOKEN}" // C\n}}}}}}}}',
        ),
        (
            ".config/goose/config.yaml",
            f"extensions:\n  gh: # A\n    type: stdio\n    cmd: x\n    envs:\n      # B\n      X_KEY: {TOKEN} # C\n",
        ),
    ],
)
def test_no_comment_is_lost_on_the_way_there_or_back(sandbox, path, text):
    config = write(sandbox.home / path, text)
    for command in (("secure",), ("secure", "--revert")):
        sandbox.run(*command)
        now = config.read_text()
        assert [now.count(f" {letter}\n") + now.count(f" {letter} ") for letter in "ABC"] == [1, 1, 1], now
        assert (TOKEN in now) == ("--revert" in command)


def test_a_second_secret_in_one_editor_leaves_the_first_with_the_other(sandbox):
    config = at_user_level(sandbox)
    at_user_level(sandbox, "gemini")
    sandbox.run("secure")
    write(config, config.read_text().replace('"x"', '"x", "--password", "s3cond-0ne"'))
    sandbox.run("secure", "gh", "--trust", "--editors", "cursor")
    assert "s3cond-0ne" not in config.read_text() and tokens(sandbox) == [TOKEN, TOKEN]


LIMITED_KEYRING = """
from keyring.backends.SecretService import Keyring as SecretService

class Keyring(SecretService):
    def set_password(self, service, item, secret):
        if len(secret) > 1280:  # As on Windows.
            raise OSError("The stub received bad data")
        super().set_password(service, item, secret)
"""


@pytest.mark.slow
def test_a_secret_that_the_keyring_refuses_goes_to_the_file_alone(sandbox):
    write(sandbox.root / "backend/limited.py", LIMITED_KEYRING)
    values = {"long": TOKEN * 50, "short": TOKEN + "1", "later": TOKEN + "2"}
    with gnome_keyring(sandbox) as keyring:
        sandbox.env |= {"PYTHONPATH": str(sandbox.root / "backend"), "PYTHON_KEYRING_BACKEND": "limited.Keyring"}
        for name, value in values.items():
            at_user_level(sandbox, name=name, server={**GH, "env": {"GITHUB_TOKEN": value}})
        assert "long/GITHUB_TOKEN" in sandbox.run("secure", "long", "short", env=keyring.env).out
        assert "private file" not in sandbox.run("secure", env=keyring.env).out
        assert keyring.secrets() == [values["short"], values["later"]]

        shutil.rmtree(sandbox.state)
        assert tokens(sandbox) == list(values.values())
        sandbox.run("secure", "--revert", env=keyring.env)
        sandbox.run("uninstall", "--purge", env=keyring.env)
        assert keyring.secrets() == []


def test_a_store_of_an_older_ctxup_that_ran_meanwhile_is_merged(sandbox):
    at_user_level(sandbox)
    sandbox.run("secure")
    stored = json.loads((sandbox.data / "secrets.json").read_text())
    (record,) = stored["keys"].values()
    write(sandbox.state / "secrets.json", json.dumps({**stored, "version": 1, "keys": {"old/KEY-1": record}}))
    assert tokens(sandbox) == [TOKEN] and not (sandbox.state / "secrets.json").exists()
    assert len(json.loads((sandbox.data / "secrets.json").read_text())["keys"]) == 2


def test_too_much_input_for_a_secret_is_refused(sandbox):
    refusal = sandbox.run("add", "x", "--editors", "cursor", "--secret", "K", "--", "srv", stdin="a" * 100_001, code=2)
    assert "100,000" in refusal.err


def as_stored_by_0_2_0(sandbox):
    stored = json.loads((sandbox.data / "secrets.json").read_text())
    del stored["used_in"]
    shutil.rmtree(sandbox.data)
    (sandbox.state / "receipt.json").unlink()
    write(sandbox.state / "secrets.json", json.dumps({**stored, "version": 1}))


def test_purge_waits_for_a_secret_whose_file_an_older_ctxup_did_not_record(sandbox):
    in_ignored_file(sandbox)
    sandbox.run("secure")
    as_stored_by_0_2_0(sandbox)
    moved = sandbox.project.rename(sandbox.root / "moved")
    at_user_level(sandbox, name="other", server={"command": "srv", "args": [], "env": {}})
    for command in (("disable", "other"), ("enable", "other")):  # These migrate the store.
        sandbox.run(*command, cwd=sandbox.home)
    assert "gh in a file that an older" in sandbox.run("uninstall", "--purge", cwd=sandbox.home, code=1).err
    sandbox.run("secure", "--revert", cwd=moved)
    sandbox.run("uninstall", "--purge", cwd=sandbox.home)
    assert TOKEN in (moved / ".mcp.json").read_text()


@pytest.mark.parametrize("command", [("remove", "gh"), ("secure", "--revert"), ("undo",)])
def test_purge_goes_on_once_an_older_ctxup_has_let_go_of_a_secret(sandbox, command):
    at_user_level(sandbox)
    sandbox.run("secure")
    sandbox.run(*command)
    as_stored_by_0_2_0(sandbox)
    sandbox.run("uninstall", "--purge")
    assert not (sandbox.state / "secrets.json").exists()


def test_purge_waits_for_a_file_that_was_renamed(sandbox):
    config = at_user_level(sandbox)
    sandbox.run("secure")
    parked = config.rename(config.with_suffix(".off"))
    assert "--drop-secrets" in sandbox.run("uninstall", "--purge", code=1).err
    parked.rename(config)
    assert tokens(sandbox) == [TOKEN]


@pytest.mark.parametrize("value", [TOKEN, "sword fish"])
@pytest.mark.parametrize(
    ("taken_by", "back_by"),
    [(("secure",), ("undo",)), (("disable", "gh"), ("enable", "gh")), (("disable", "gh"), ("undo",))],
)
def test_a_secret_is_neither_dropped_nor_put_back_once_git_can_reach_its_file(sandbox, value, taken_by, back_by):
    in_ignored_file(sandbox)
    config = write(sandbox.project / ".mcp.json", json.dumps({"mcpServers": {"gh": {**GH, "env": {"ACME": value}}}}))
    sandbox.run(*taken_by)
    write(sandbox.project / ".gitignore", "")
    sandbox.run(*back_by, code=1)
    assert value not in config.read_text()
    write(sandbox.project / ".gitignore", ".mcp.json\n")
    sandbox.run(*back_by)
    assert value in config.read_text()


def test_securing_a_copy_is_not_taken_for_the_users_edit(sandbox):
    at_user_level(sandbox)
    sandbox.run("copy", "gh", "--editors", "claude")
    sandbox.run("secure")
    assert "your edit" not in sandbox.run("remove", "gh").text


@pytest.mark.parametrize("forget", [as_stored_by_0_2_0, lambda sandbox: shutil.rmtree(sandbox.state)])
def test_the_command_that_a_purge_advises_finds_a_project_that_the_receipt_lacks(sandbox, forget):
    in_ignored_file(sandbox)
    sandbox.run("secure")
    forget(sandbox)
    assert "secure --revert --all-projects" in sandbox.run("uninstall", "--purge", cwd=sandbox.home, code=1).err
    sandbox.run("secure", "--revert", "--all-projects", cwd=sandbox.home)
    sandbox.run("uninstall", "--purge", cwd=sandbox.home)
    assert TOKEN in (sandbox.project / ".mcp.json").read_text()


def test_remove_does_not_drop_the_secret_of_a_replaced_entry(sandbox):
    at_user_level(sandbox)
    sandbox.run("add", "gh", "--editors", "cursor", "--", "other")
    sandbox.git("init", str(sandbox.home))
    assert "only copy" in sandbox.run("remove", "gh", code=1).err
    write(sandbox.home / ".gitignore", ".cursor\n")
    sandbox.run("remove", "gh")
    assert tokens(sandbox) == [TOKEN]


@pytest.mark.parametrize("was_in_reach", [False, True])
def test_undo_gives_git_no_plain_secret_that_it_could_not_reach_before(sandbox, was_in_reach):
    config = at_user_level(sandbox, server={**GH, "env": {"ACME": "sword fish"}})
    if was_in_reach:
        sandbox.repository(sandbox.home)
    sandbox.run("remove", "gh")
    if not was_in_reach:
        sandbox.repository(sandbox.home)
    assert ("Left out: ACME" not in sandbox.run("undo").out) == ("sword fish" in config.read_text()) == was_in_reach
