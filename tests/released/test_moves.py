"""What a release wrote into a file that we no longer use is moved over, and loses nothing on the way."""

import shutil

import pytest

from ctxup.editors.adapters.cursor import Cursor
from ctxup.editors.base import ConfigFile
from ctxup.updates.upgrade import REFRESHES
from support.configs import edit_json, load
from support.releases import lay_out, recorded
from support.sandbox import write

pytestmark = pytest.mark.slow

MOVES = {
    "Documents/Cline/Rules/opencontext.md": "Documents/Cline/Rules/opencontext-user.md",
    ".cursor/rules/opencontext.mdc": ".cursor/plugins/local/ctxup-opencontext/rules/opencontext.mdc",
    ".continue/mcpServers/opencontext.json": ".continue/config.yaml",
    ".continue/mcpServers/db.json": ".continue/config.yaml",
}
EDITORS = ("--editors", "cline,cursor,continue", "--scope", "global")
REFRESH = [("update-configs", *EDITORS), ("update-rules", *EDITORS), ("update-hooks", *EDITORS)]


@pytest.fixture
def version():
    """The last release that wrote to these files."""
    return "0.1.0"


def in_continue(home):
    return {each.pop("name"): each for each in load(home / ".continue/config.yaml").get("mcpServers") or ()}


@pytest.mark.parametrize(
    "commands", [REFRESH, [("doctor", "--repair", "--offline", *EDITORS)]], ids=["refresh", "repair"]
)
def test_a_refresh_or_a_repair_moves_it_with_what_the_user_added(home, commands):
    sandbox, folder = home.sandbox, home.sandbox.home
    own = {"env": {"MINE": "1"}, "connectionTimeout": 9}
    edit_json(
        folder / ".continue/mcpServers/opencontext.json", lambda data: data["mcpServers"]["opencontext"].update(own)
    )
    database = load(folder / ".continue/mcpServers/db.json")["mcpServers"]["db"]

    for command in commands:
        sandbox.run(*command, code=None)

    assert [old for old, new in MOVES.items() if (folder / old).exists() or not (folder / new).exists()] == []
    assert load(folder / ".cursor/plugins/local/ctxup-opencontext/.cursor-plugin/plugin.json")["name"]
    assert in_continue(folder)["opencontext"] == {"command": str(sandbox.bin / "ctxup"), "args": ["serve"], **own}
    assert in_continue(folder)["db"] == database
    moved = sandbox.snapshot()
    for command in commands:
        sandbox.run(*command, code=None)
    assert sandbox.snapshot() == moved
    sandbox.run("status", "--check", *EDITORS)


@pytest.mark.parametrize("left", ["a provider", "an added server"])
def test_the_end_of_an_upgrade_names_the_command_that_moves_the_entries(home, left):
    sandbox, only = home.sandbox, ("--editors", "continue")
    sandbox.run(*(("remove", "db") if left == "a provider" else ("uninstall", "--scope", "global")), *only)
    assert "Run `ctxup update-configs` to bring the entries in Continue" in sandbox.run(*REFRESHES[-1], *only).out
    sandbox.run("update-configs", *only)
    assert "update-configs" not in sandbox.run(*REFRESHES[-1], *only).out


def test_without_the_receipt_the_former_files_are_still_cleaned(home):
    shutil.rmtree(home.sandbox.state)
    home.sandbox.run("uninstall", *EDITORS)
    assert [old for old in MOVES if (home.sandbox.home / old).exists()] == [".continue/mcpServers/db.json"]


def test_an_entry_stays_where_it_is_while_the_new_file_is_broken(home):
    write(home.sandbox.home / ".continue/config.yaml", "a: b: c\n")
    home.sandbox.run(*REFRESH[0])
    assert len(list((home.sandbox.home / ".continue/mcpServers").iterdir())) == 2


def test_a_team_passes_its_check_after_a_project_file_has_moved_and_sync_moves_it(sandbox, version, monkeypatch):
    # No project file has moved so far, so this makes one do so.
    def moved(self, project, server):
        former = ConfigFile(project / ".cursor/mcp.json", self.dialect)
        return [ConfigFile(project / ".cursor/new.json", self.dialect, formerly=former)]

    monkeypatch.setattr(Cursor, "project_configs", moved)
    lay_out(sandbox.project, recorded(version, "team"))
    sandbox.repository()
    old = sandbox.project / ".cursor/mcp.json"
    text, names = old.read_text(), set(load(old)["mcpServers"])
    sandbox.run("sync", "--check")
    for right, wrong in (("notes.example", "other.example"), ("db-server", "other-server")):
        write(old, text.replace(right, wrong))
        sandbox.run("sync", "--check", code=1)
    write(old, text)

    sandbox.run("sync", "--trust")

    assert set(load(sandbox.project / ".cursor/new.json")["mcpServers"]) == names
    assert not old.exists() or not load(old).get("mcpServers")
    sandbox.run("sync", "--check")
