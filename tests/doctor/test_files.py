"""Files that are refused, hidden, untrusted or out of date, and what --repair does about them."""

import json
import shutil

import pytest

from support.sandbox import write


def test_a_file_that_does_not_parse(clinic):
    clinic.setup("notarium", "cursor")
    write(clinic.cursor, clinic.cursor.read_text().rstrip()[:-1])
    assert "line" in clinic.cannot_repair("unreadable_file", "--offline")["message"]


@pytest.mark.parametrize(
    ("editor", "file", "lead", "form"),
    [
        ("claude", ".claude.json", "// mine\n", "comments"),
        ("claude", ".claude/settings.json", "// mine\n", "comments"),
        ("gemini", ".gemini/settings.json", "\ufeff", "a BOM"),
    ],
)
def test_a_file_that_its_editor_cannot_load(clinic, editor, file, lead, form):
    clinic.setup("notarium", editor, hooks="advise")
    path = clinic.box.home / file
    write(path, lead + path.read_text())
    assert form in clinic.cannot_repair("rejected_file", "--offline")["message"]


def test_keys_of_both_transports(clinic):
    clinic.setup("notarium", "codex")
    config = clinic.box.home / ".codex" / "config.toml"
    write(config, config.read_text().replace("url =", "env = {}\nurl ="))
    clinic.repairs("rejected_entry", "--offline")
    assert "env =" not in config.read_text()


def test_a_url_without_the_type_that_claude_code_needs(clinic):
    clinic.put(clinic.claude, "notarium", {"url": clinic.service.mcp_url})
    assert '"http"' in clinic.cannot_repair("rejected_entry")["fix"]


def test_a_project_entry_hides_ours_only_if_it_names_another_server(clinic):
    clinic.setup("contextstream", "cursor")
    clinic.put(clinic.shared, "contextstream", {"url": clinic.service.mcp_url})
    assert clinic.codes("--offline") == []
    clinic.put(clinic.shared, "contextstream", {"command": "npx", "args": ["@contextstream/mcp-server"]})
    assert clinic.cannot_repair("hidden_entry", "--offline")["where"][0]["path"] == str(clinic.shared)


def test_claude_codes_per_project_entry_hides_ours(clinic):
    clinic.setup("notarium", "claude")
    own = {"mcpServers": {"notarium": {"type": "http", "url": "http://127.0.0.1:9/mcp"}}}
    clinic.edit(clinic.claude, lambda data: data.update(projects={str(clinic.box.project): own}))
    assert "claude mcp remove notarium" in clinic.cannot_repair("hidden_entry", "--offline")["fix"]


def test_rules_that_a_new_file_hides_are_moved(clinic):
    clinic.setup("notarium", "codex", scope="all")
    override = write(clinic.box.project / "AGENTS.override.md", "Use tabs.\n")
    clinic.repairs("hidden_rules", "--offline")
    assert override.read_text().startswith("Use tabs.\n") and "start_session" in override.read_text()


def test_a_project_entry_waits_for_trust_which_repair_does_not_give(clinic):
    clinic.setup("notarium", "claude", scope="project")
    clinic.cannot_repair("trust_pending", "--offline")
    approval = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["notarium"]}
    clinic.edit(clinic.claude, lambda data: data.update(projects={str(clinic.box.project): approval}))
    assert clinic.codes("--offline") == []


def test_what_is_missing_or_edited_is_previewed_mended_and_undone(clinic):
    box = clinic.box
    clinic.setup("contextstream", "claude,cursor", hooks="advise", scope="all")
    healthy, rules = box.snapshot(), box.project / "CLAUDE.md"
    clinic.cursor.unlink()
    (box.home / ".claude" / "settings.json").unlink()
    write(rules, rules.read_text().replace("<!-- END", "- Losing code\n<!-- END"))
    spoilt = box.snapshot(state=True)

    preview = box.run("doctor", "--offline", "--repair", "--dry-run", code=1)
    assert "-- Losing code" in preview.out and clinic.service.key not in preview.text
    box.run("doctor", "--offline", "--check", code=1)
    assert box.snapshot(state=True) == spoilt

    clinic.repairs("edited missing", "--offline")
    assert box.snapshot() == healthy
    box.run("doctor", "--offline", "--repair", "--check")
    box.run("undo")
    assert clinic.codes("--offline") == ["edited", "missing"]


def test_rules_from_another_template_are_outdated(clinic):
    clinic.setup("notarium", "claude")
    write(clinic.box.home / ".config/ctxup/templates/notarium/standard.md.j2", "Our own words.\n")
    clinic.repairs("outdated", "--offline")
    write(clinic.box.home / ".config/ctxup/templates/notarium/standard.md.j2", "{% if %}\n")
    clinic.cannot_repair("cannot_update", "--offline")


def test_repair_brings_back_nothing_that_was_uninstalled(clinic):
    clinic.setup("notarium", "claude,cursor,windsurf", hooks="advise")
    clinic.box.run("uninstall", "-y", "--editors", "claude")
    clinic.box.run("uninstall", "-y", "--editors", "windsurf", "--only", "rules,hooks")
    wanted = clinic.box.snapshot()
    clinic.cursor.unlink()
    clinic.repairs("missing", "--offline")
    assert clinic.box.snapshot() == wanted


def test_repair_keeps_an_entry_that_the_user_put_in_place_of_ours(clinic):
    clinic.setup("notarium", "cursor,windsurf")
    clinic.put(clinic.cursor, "notarium", {"url": "http://127.0.0.1:9/mine"})
    theirs = clinic.cursor.read_bytes()
    (clinic.box.home / ".codeium/windsurf/mcp_config.json").unlink()
    clinic.repairs("missing", "--offline")
    assert clinic.cursor.read_bytes() == theirs


def test_an_added_server_that_has_gone(clinic):
    clinic.box.run("add", "docs", "--editors", "cursor", "--url", clinic.service.mcp_url)
    write(clinic.cursor, "{}")
    assert "ctxup add docs" in clinic.cannot_repair("missing")["fix"]


def test_a_project_that_has_gone(clinic):
    other = clinic.box.repository(clinic.box.root / "other")
    clinic.setup("notarium", "cursor", scope="project", cwd=other)
    shutil.rmtree(other)
    assert clinic.cannot_repair("project_gone", "--all-projects")["where"][0]["project"] == str(other)
    clinic.box.run("forget", "-y")
    assert clinic.codes("--all-projects") == []


def test_a_manifest_that_has_changed_is_left_to_sync(clinic):
    clinic.setup("notarium", "cursor", "--save-manifest", scope="project")
    assert clinic.codes("--offline") == []
    clinic.shared.unlink()
    clinic.repairs("missing", "--offline")

    manifest = clinic.box.project / "ctxup.toml"
    assert '"standard"' in manifest.read_text()
    write(manifest, manifest.read_text().replace('"standard"', '"minimal"'))
    assert "ctxup sync" in clinic.cannot_repair("manifest_unsynced", "--offline")["fix"]
    clinic.box.run("sync")
    assert clinic.codes("--offline") == []
    write(manifest, "editers = []\n" + manifest.read_text())
    assert "editors" in clinic.cannot_repair("bad_manifest", "--offline")["fix"]


def test_repair_does_not_undo_a_teammates_sync(clinic):
    clinic.setup("notarium", "cursor", "--save-manifest", scope="project")
    receipt, manifest = clinic.box.state / "receipt.json", clinic.box.project / "ctxup.toml"
    mine = receipt.read_bytes()
    write(manifest, manifest.read_text().replace('"standard"', '"minimal"'))
    clinic.box.run("sync")
    write(receipt, mine)
    pulled = clinic.box.snapshot()
    assert clinic.codes("--repair", "--offline") == []
    assert clinic.box.snapshot() == pulled


@pytest.mark.parametrize("name", ["receipt.json", "credentials.json"])
def test_state_that_is_damaged_or_newer(clinic, name):
    clinic.setup("notarium", "cursor")
    path = (clinic.box.state if name == "receipt.json" else clinic.box.data) / name
    write(path, json.dumps(json.loads(path.read_text()) | {"version": 99}))
    assert "self-update" in clinic.cannot_repair("newer_state")["fix"]
    write(path, "{")
    assert name in clinic.cannot_repair("damaged_state")["message"]
    assert path.read_text() == "{"


@pytest.mark.parametrize("config", ['{"readOnly": false,}', '{"path": "../shared"}'])
def test_a_memory_that_refuses_every_write(clinic, config):
    clinic.setup("local", "cursor")
    write(clinic.box.project / ".opencontext.json", config)
    assert ".opencontext.json" in str(clinic.cannot_repair("bad_memory"))


def test_undoing_a_repair_does_not_open_a_key_to_others(clinic):
    clinic.setup("contextstream", "cursor")
    clinic.cursor.chmod(0o644)
    clinic.repairs("key_readable")
    assert "removed" not in clinic.box.run("undo").out
    assert clinic.cursor.stat().st_mode & 0o777 == 0o600


def test_hooks_that_the_editor_has_switched_off_are_noted(clinic):
    clinic.setup("local", "claude", hooks="advise")
    clinic.edit(clinic.box.home / ".claude/settings.json", lambda data: data.update(disableAllHooks=True))
    assert "disableAllHooks" in str(clinic.doctor()["notes"])
