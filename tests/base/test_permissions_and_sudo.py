"""Folders that cannot be opened or written, and runs under sudo: the command says so before it acts."""

import ctypes
import os
import sys

import pytest

from support.configs import entry_of
from support.sandbox import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
INIT = ("init", "--editors", "claude", "--no-verify")
WRITERS = [
    ("add", "y", "--editors", "cursor", "--", "run"),
    ("setup", "--editors", "cursor", "--api-key-stdin", "--offline"),
    ("remove", "x"),
    ("undo",),
]


@pytest.fixture
def permissions_hold():
    """Root ignores permissions, so this thread gives up the capabilities for that while the test runs."""
    if os.geteuid() != 0:
        yield
        return
    if sys.platform != "linux":
        pytest.skip("root ignores permissions")
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    assert libc.capset(header, sets) == 0
    yield
    sets[0] = effective
    libc.capset(header, sets)


@pytest.mark.parametrize("closed", ["closed", "closed/project"])
def test_a_project_that_cannot_be_opened_stops_no_other(sandbox, permissions_hold, closed):
    hidden = sandbox.repository(sandbox.root / "closed/project")
    sandbox.run(*INIT, "--save-manifest", cwd=hidden)
    sandbox.repository()
    sandbox.run(*INIT)
    (sandbox.root / closed).chmod(0)
    try:
        assert "cannot be opened" in sandbox.run("forget", code=1).err
        assert "cannot be opened" in sandbox.run("forget", hidden, code=1).err
        sandbox.run("login", "--provider", "contextstream", "--api-key-stdin", "--offline", stdin="k3y-abcdef")
        sandbox.run("logout", "--provider", "contextstream")
        for command in (
            ("status", "--check"),
            ("doctor", "--offline"),
            ("doctor", "--offline", "--repair"),
            ("update-rules", "--rules", "minimal"),
            ("update-configs",),
            ("update-hooks",),
            ("sync",),
            ("sync", "--check"),
            ("add", "x", "--url", "https://example.com/mcp"),
            ("remove", "x"),
            ("uninstall",),
        ):
            text = sandbox.run(command[0], "--all-projects", *command[1:], code=1).text
            assert "cannot be opened" in text and "Unexpected" not in text and "deleted" not in text, command
        assert entry_of(sandbox, "claude", project=sandbox.project) is None
    finally:
        (sandbox.root / closed).chmod(0o755)
    sandbox.run("uninstall", "--all-projects", "--purge")
    assert os.listdir(hidden) == [".git"]


def test_undo_waits_for_a_project_that_cannot_be_opened(sandbox, permissions_hold):
    hidden = sandbox.repository(sandbox.root / "closed/project")
    sandbox.run(*INIT, cwd=hidden)
    hidden.parent.chmod(0)
    try:
        assert "Permission denied" in sandbox.run("undo", code=1).err
    finally:
        hidden.parent.chmod(0o755)
    sandbox.run("undo")
    assert os.listdir(hidden) == [".git"]


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
@pytest.mark.parametrize("folder", ["", "journal"])
def test_the_preview_fails_if_the_state_folder_is_read_only(sandbox, command, folder):
    sandbox.run("add", "x", "--editors", "cursor", "--", "run")
    (sandbox.state / folder).chmod(0o500)
    before = sandbox.snapshot(state=True)
    for flags in (("--dry-run",), ()):
        answer = sandbox.run(command[0], "--json", *flags, *command[1:], stdin="k3y-abcdef", code=1).json
        assert answer["error"]["code"] == "state_unwritable"
    assert sandbox.snapshot(state=True) == before
    (sandbox.state / folder).chmod(0o700)


def test_a_file_in_place_of_the_state_folder_fails_the_preview_but_not_a_teams_check(sandbox):
    sandbox.run(*INIT, "--save-manifest")
    sandbox.state.parent.rename(sandbox.root / "old")
    write(sandbox.state.parent, "")
    assert "is not a folder" in sandbox.run("sync", "--dry-run", code=1).err
    sandbox.run("sync", "--check")


@pytest.mark.parametrize(
    "command", [*WRITERS, ("logout",), ("doctor",), ("memory", "add", "x")], ids=lambda each: each[0]
)
def test_nothing_is_written_under_sudo_into_the_users_home(sandbox, monkeypatch, command):
    sandbox.run("add", "x", "--editors", "cursor", "--", "run")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    before, sudo = sandbox.snapshot(state=True), {"SUDO_USER": "user"}
    assert "without sudo" in sandbox.run(*command, env=sudo, stdin="k3y-abcdef", code=1).err
    assert sandbox.snapshot(state=True) == before
    sandbox.run("status", env=sudo)
