"""Commands, servers, variables and keys."""

import json

import pytest

from support.keyrings import gnome_keyring
from support.sandbox import CTXUP, write
from support.standin import LEGACY_TOOLS


def test_a_ctxup_that_has_moved_is_named_and_mended(clinic):
    clinic.setup("notarium", "claude,claude-desktop", hooks="advise")
    for path in (clinic.claude, *clinic.box.home.glob(".config/Claude/*"), clinic.box.home / ".claude/settings.json"):
        write(path, path.read_text().replace(str(clinic.box.bin), "/gone").replace(str(CTXUP.parent), "/gone"))
    finding = clinic.finding("missing_command", "--offline")
    assert "/gone/ctxup" in finding["message"] and len(finding["where"]) == 3
    clinic.repairs("missing_command", "--offline")


def test_another_install_of_ctxup_is_stale(clinic):
    clinic.setup("notarium", "cursor", "--auth", "bridge")
    clinic.change(clinic.cursor, "notarium", command=str(clinic.script(clinic.box.root / "old" / "ctxup", "exit 1")))
    clinic.repairs("stale_command", "--offline")


def test_a_project_entry_needs_ctxup_on_path(clinic):
    clinic.setup("local", "cursor", scope="project")
    (clinic.box.bin / "ctxup").unlink()
    assert str(CTXUP.parent) in clinic.cannot_repair("missing_command")["fix"]


def test_an_added_server_that_is_not_installed_or_fails(clinic):
    clinic.box.run("add", "docs", "--editors", "claude", "--", "docs-server")
    assert clinic.cannot_repair("missing_command")["server"] == "docs"
    clinic.script(clinic.box.bin / "docs-server", 'echo "no index ${FROM_THE_SHELL:-here}" >&2; exit 3')
    finding = clinic.cannot_repair("server_failed", env={"FROM_THE_SHELL": "leaked"})
    assert "code 3" in finding["message"] and "no index here" in finding["message"]


def test_a_desktop_editor_has_no_shell_path(clinic):
    program = clinic.script(clinic.box.bin / "docs-server", "exit 0")
    clinic.box.run("add", "docs", "--editors", "claude-desktop", "--", "docs-server")
    assert str(program) in clinic.cannot_repair("needs_shell_path")["fix"]


def test_an_expired_key_is_named_by_every_way_in(clinic):
    clinic.setup("contextstream", "claude,cursor,claude-desktop")
    clinic.service.revoke(clinic.service.key)
    findings = clinic.doctor()["findings"]
    assert {(each["code"], "ctxup login" in each["fix"]) for each in findings} == {("key_rejected", True)}
    assert {where["editor"] for each in findings for where in each["where"]} == {"claude", "cursor", "claude-desktop"}


def test_after_a_logout_the_key_is_missing(clinic):
    clinic.setup("notarium", "claude,cursor,claude-desktop")
    clinic.box.run("logout", "--provider", "notarium")
    findings = clinic.doctor("--offline")["findings"]
    assert {each["code"] for each in findings} == {"missing_key"}
    assert {where["editor"] for each in findings for where in each["where"]} == {"claude", "cursor", "claude-desktop"}


def test_a_replaced_key_that_came_back_from_a_backup(clinic):
    clinic.setup("contextstream", "cursor")
    backup, clinic.service.key = clinic.cursor.read_bytes(), clinic.service.issue_key()
    clinic.setup("contextstream", "cursor")
    write(clinic.cursor, backup)
    clinic.repairs("stale_key")
    assert clinic.service.key in clinic.cursor.read_text()


def test_an_entry_for_another_server_than_the_keys(clinic):
    clinic.setup("contextstream", "claude")
    clinic.change(clinic.claude, "contextstream", url=clinic.service.mcp_url.replace("127.0.0.1", "localhost"))
    clinic.service.requests.clear()
    clinic.cannot_repair("wrong_origin")
    assert clinic.service.requests == []


@pytest.mark.slow
def test_a_keyring_that_is_out_of_reach(clinic):
    with gnome_keyring(clinic.box) as keyring:
        clinic.box.env |= {**keyring.env, "CTXUP_CREDENTIAL_STORE": "keyring"}
        clinic.setup("notarium", "claude")
        assert clinic.codes("--offline") == []
    # Not the user's real session bus, which is where the store would look next.
    credentials = clinic.box.data / "credentials.json"
    clinic.edit(credentials, lambda data: data["keys"]["notarium"]["slot"].update(bus=""))
    clinic.cannot_repair("keyring_unreachable", "--offline")


def test_a_server_that_is_down(clinic):
    clinic.setup("notarium", "cursor,windsurf")
    clinic.service.stop()
    assert len(clinic.cannot_repair("unreachable")["where"]) == 2


def test_a_header_helper_that_fails(clinic):
    entry = {"type": "http", "url": clinic.service.mcp_url, "headersHelper": "echo the vault is sealed >&2; exit 1"}
    clinic.put(clinic.claude, "contextstream", entry)
    assert "the vault is sealed" in clinic.cannot_repair("helper_failed")["message"]


def test_an_unset_variable_is_named(clinic):
    clinic.setup("contextstream", "claude,cursor,codex,opencode", "--auth", "env")
    finding = clinic.cannot_repair("unset_variable")
    assert "CONTEXTSTREAM_API_KEY" in finding["message"] and len(finding["where"]) == 4
    assert clinic.codes(env={"CONTEXTSTREAM_API_KEY": clinic.service.key}) == []


@pytest.mark.parametrize(
    ("file", "port", "team"),
    [
        (".claude.json", "${PORT}", "${TEAM:-red}-${SIDE}"),
        (".cursor/mcp.json", "${env:PORT}", "red-${env:SIDE}"),
        (".gemini/settings.json", "$PORT", "${TEAM:-red}-$SIDE"),
    ],
)
def test_variables_are_filled_in_as_each_editor_does(clinic, file, port, team):
    entry = {"type": "http", "url": f"http://127.0.0.1:{port}/notarium/mcp", "headers": {"X-Team": team}}
    clinic.put(clinic.box.home / file, "notarium", entry)
    clinic.service.notarium_auth = False
    assert "PORT" in clinic.finding("unset_variable", env={"SIDE": "left"})["message"]
    assert clinic.codes(env={"SIDE": "left", "PORT": str(clinic.service.port)}) == []
    assert clinic.service.requests[0].headers["x-team"] == "red-left"


def test_a_variable_in_another_editors_spelling(clinic):
    clinic.put(clinic.cursor, "notarium", {"url": clinic.service.mcp_url, "headers": {"Authorization": "Bearer ${T}"}})
    assert "${env:T}" in clinic.finding("unset_variable", env={"T": "set"})["fix"]


def test_an_entry_that_is_switched_off_is_not_run(clinic):
    clinic.put(clinic.cursor, "opencontext", {"command": "/gone", "disabled": True})
    report = clinic.doctor()
    assert report["findings"] == [] and "switched off" in report["skipped"][0]["reason"]


def test_rules_for_tools_that_the_gateway_calls_otherwise(clinic):
    clinic.setup("contextstream", "opencode,cursor", "--skills", "off", scope="all")
    clinic.service.tools = list(LEGACY_TOOLS)
    assert "`context`, `init`" in clinic.finding("unknown_tool")["message"]
    clinic.repairs("unknown_tool")
    assert "session_init" in (clinic.box.home / ".config/opencode/AGENTS.md").read_text()
    clinic.box.run("status", "--check")


def test_rules_for_tools_that_a_read_only_token_lacks(clinic):
    clinic.setup("notarium", "opencode")
    clinic.service.notarium_scope = "read"
    assert "`create_note`" in clinic.doctor()["findings"][0]["message"]
    clinic.repairs("outdated unknown_tool")
    assert "can only read" in (clinic.box.home / ".config/opencode/AGENTS.md").read_text()


def test_a_key_that_others_can_read(clinic):
    clinic.setup("contextstream", "cursor")
    clinic.cursor.chmod(0o644)
    clinic.repairs("key_readable", "--offline")
    assert clinic.cursor.stat().st_mode & 0o777 == 0o600
    (clinic.box.data / "credentials.json").chmod(0o644)
    assert "chmod 600" in clinic.cannot_repair("key_readable", "--offline")["fix"]


def test_a_key_in_a_home_that_became_a_repository(clinic):
    clinic.setup("contextstream", "cursor")
    clinic.box.repository(clinic.box.home)
    clinic.repairs("key_in_git", "--offline")
    assert clinic.service.key not in clinic.cursor.read_text()


def test_a_key_that_somebody_put_in_a_project(clinic):
    key = clinic.service.key
    clinic.put(clinic.shared, "contextstream", {"command": "npx", "env": {"CONTEXTSTREAM_API_KEY": key}})
    assert key not in json.dumps(clinic.cannot_repair("key_in_git"))
