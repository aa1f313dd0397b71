"""A repository that passed a release's `sync --check` still passes, and the check still notices real drift."""

import re

import pytest

from ctxup.providers.rule_text import RULES_VERSION
from support.configs import edit_json
from support.releases import lay_out, recorded
from support.sandbox import write

pytestmark = pytest.mark.slow


@pytest.fixture
def team(sandbox, version):
    """A fresh clone, in a home where ctxup has never run."""
    lay_out(sandbox.project, recorded(version, "team"))
    sandbox.repository()
    return sandbox


def set_rules_version(team, line):
    manifest = team.project / "ctxup.toml"
    text, count = re.subn(r"(?m)^rules_version = \d+\n", line, manifest.read_text(encoding="utf-8"))
    assert count == 1
    write(manifest, text)
    team.repository()


def test_the_check_passes_on_every_system_and_writes_nothing(team):
    before = team.snapshot(state=True)
    for team.system in ("windows", "macos", "linux"):
        team.run("sync", "--check")
    assert team.snapshot(state=True) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("https://docs.example.com/mcp", "https://other.example.com/mcp"),
        ("https://notes.example.com/mcp", "https://other.example.com/mcp"),
        ("https://mcp.contextstream.io/mcp", "https://other.example.com/mcp"),
        ('"db-server"', '"other-server"'),
        ('"--read-only"', '"--read-write"'),
        ('"ctxup"', '"other-program"'),
    ],
)
def test_a_changed_url_or_command_fails_the_check_in_every_editors_file(team, version, old, new):
    entries = {
        name: file["text"]
        for name, file in recorded(version, "team").items()
        if name.endswith((".json", ".jsonc", ".toml", ".yaml")) and name != "ctxup.toml" and "hooks." not in name
    }
    changed = {write(team.project / name, text.replace(old, new)) for name, text in entries.items() if old in text}
    assert len(changed) >= 17
    team.repository()

    report = team.run("sync", "--check", "--json", code=1).json

    # An entry that starts another program counts as another installer's, which is an error and has no diff.
    in_diffs = {file["path"] for file in report["files"] if new in file.get("diff", "")}
    errors = " ".join(error["message"] for error in report["errors"] if error["code"] == "foreign_entry")
    assert [path for path in map(str, changed) if path not in in_diffs and path not in errors] == []


@pytest.mark.parametrize("version", ["0.1.0"])
def test_the_check_says_that_a_newer_version_exists_and_what_it_left_out_until_a_sync(team):
    notice = team.run("sync", "--check").out
    assert "a newer version exists" in notice and "did not compare" in notice and "the rules" in notice
    team.run("sync", "--trust")
    assert "newer version" not in team.run("sync", "--check").out


def test_after_the_next_rules_version_only_the_servers_addresses_are_compared(team, monkeypatch):
    for module in ("providers.rule_text", "intent.manifest", "intent.resolve_manifest"):
        monkeypatch.setattr(f"ctxup.{module}.RULES_VERSION", RULES_VERSION + 1)
    assert "only which servers exist" in team.run("sync", "--check").out

    write(team.project / "AGENTS.md", "No rules.\n")
    entries = team.project / ".mcp.json"
    edit_json(entries, lambda data: data["mcpServers"]["docs"].update(headers={"X-Other": "1"}))
    team.run("sync", "--check")
    edit_json(entries, lambda data: data["mcpServers"].pop("docs"))
    team.run("sync", "--check", code=1)


@pytest.mark.parametrize("version", ["0.1.0"])
@pytest.mark.parametrize(
    ("server", "change"),
    [
        ("docs", {"headersHelper": "ctxup headers docs; ./other"}),
        ("docs", {"headersHelper": "./ctxup headers docs"}),
        ("db", {"command": "./ctxup", "args": ["launch", "db", "--", "db-server", "--read-only"]}),
    ],
)
def test_an_older_manifest_lets_no_other_program_into_an_entry(team, server, change):
    edit_json(team.project / ".mcp.json", lambda data: data["mcpServers"][server].update(change))
    team.repository()
    team.run("sync", "--check", code=1)


def test_a_manifest_without_a_rules_version_passes(team):
    set_rules_version(team, "")
    team.run("sync", "--check")


def test_a_manifest_for_a_newer_ctxup_fails(team):
    set_rules_version(team, "rules_version = 999\n")
    report = team.run("sync", "--check", "--json", code=1).json
    assert [error["code"] for error in report["errors"]] == ["rules_version"]


def test_sync_brings_it_up_to_date(team):
    team.run("sync", "--trust")
    team.run("sync", "--check")
    team.repository()
    team.run("sync", "--check")
    team.run("status", "--check")
    assert (team.project / "AGENTS.md").read_text(encoding="utf-8").startswith("# Our conventions\n")


def test_all_means_the_editors_of_that_release_until_a_sync(team):
    manifest = team.project / "ctxup.toml"
    text, count = re.subn(r"(?ms)^editors = \[.*?\]", 'editors = ["all"]', manifest.read_text(encoding="utf-8"))
    assert count == 1
    write(manifest, text)
    team.repository()
    team.run("sync", "--check")

    team.run("sync", "--trust")
    assert (team.project / ".vibe" / "config.toml").exists()
    team.run("sync", "--check")


@pytest.mark.parametrize("more", [(), ("--save-manifest",)])
def test_the_check_still_passes_after_a_setup_of_all_editors(team, more):
    if more:
        team.run("sync", "--trust")  # A manifest is only saved over one that has been accepted.
    team.run("setup", "--provider", "local", "--editors", "all", "--no-verify", "--yes", *more)
    assert (team.project / "crush.json").exists() or (team.home / ".vibe" / "config.toml").exists()
    team.run("sync", "--check")
