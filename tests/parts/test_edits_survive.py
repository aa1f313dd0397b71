"""What the user changed in our hook or entry survives every command that writes it again."""

import json
import re
import shutil

import pytest

from ctxup.editors.registry import EDITORS
from support.configs import edit_json, entry_of, load
from support.sandbox import CTXUP
from support.standin import StandIn

LOCAL = ("setup", "--provider", "local", "--no-verify", "--scope", "global", "--editors")
REFRESHES = [("update-hooks",), ("update-configs",), ("configure", "--rules", "minimal"), ("doctor", "--repair")]
TIMEOUT = r'(?i)(timeout\w*"?\s*[:=]\s*)\d+'


def refresh(sandbox, **options):
    for command in REFRESHES:
        sandbox.run(*command, code=None, **options)


@pytest.mark.parametrize("editor", [each.id for each in EDITORS.values() if each.hooks])
@pytest.mark.slow
def test_a_hooks_timeout(sandbox, editor):
    sandbox.run(*LOCAL, editor)
    file = EDITORS[editor].hook_path(sandbox.host(), None)
    if not (file and file.is_file() and file.suffix in (".json", ".toml") and re.search(TIMEOUT, file.read_text())):
        pytest.skip("The built-in memory's hooks have no timeout to set here.")
    for seconds in (77000, 3):
        edited = re.sub(TIMEOUT, rf"\g<1>{seconds}", file.read_text())
        file.write_text(edited)
        sandbox.run("update-hooks")
        sandbox.run(*LOCAL, editor)
        assert file.read_text() == edited
    sandbox.run("status", "--check")
    sandbox.run("uninstall")
    assert not file.exists() or "ctxup" not in file.read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        lambda group: group.update(matcher="Bash|Mine"),
        lambda group: group.pop("matcher"),
        lambda group: group["hooks"][0].pop("timeout"),
        lambda group: group["hooks"][0].update(timeout=77, statusMessage="Recalling"),
    ],
)
def test_a_changed_or_deleted_key_of_a_hook(sandbox, edit):
    sandbox.run(*LOCAL, "claude")
    file = sandbox.home / ".claude/settings.json"
    edit_json(file, lambda data: edit(data["hooks"]["PreToolUse"][0]))
    edited = load(file)
    refresh(sandbox)
    assert load(file) == edited


def test_a_raised_timeout_needs_no_receipt_and_outlives_a_new_command(sandbox):
    sandbox.run(*LOCAL, "claude")
    file = sandbox.home / ".claude/settings.json"
    file.write_text(re.sub(TIMEOUT, r"\g<1>77", file.read_text()).replace(str(CTXUP), "/old/ctxup"))
    shutil.rmtree(sandbox.state)
    sandbox.run(*LOCAL, "claude")
    assert "/old/" not in file.read_text() and set(re.findall(r'"timeout": (\d+)', file.read_text())) == {"77"}


@pytest.mark.slow
def test_added_arguments_and_a_path_of_the_users_own(sandbox):
    sandbox.run(*LOCAL, "claude,cursor")
    more = ["--root", str(sandbox.project)]
    edit_json(sandbox.home / ".cursor/mcp.json", lambda data: data["mcpServers"]["opencontext"]["args"].extend(more))
    edit_json(sandbox.home / ".claude.json", lambda data: data["mcpServers"]["opencontext"]["env"].update(PATH="/mine"))
    refresh(sandbox)
    assert entry_of(sandbox, "cursor")["args"] == ["serve", *more]
    claudes = entry_of(sandbox, "claude")
    assert (claudes["command"], claudes["env"]) == (str(CTXUP), {"PATH": "/mine"})


@pytest.mark.slow
def test_a_changed_header_stays_until_its_flag_is_given(sandbox):
    header, file = "X-ContextStream-Transcripts-Enabled", sandbox.home / ".cursor/mcp.json"
    with StandIn() as service:
        flags = ("--api-key-stdin", "--editors", "cursor", "--scope", "global", "--transcripts", "on", "--no-verify")
        sandbox.run("setup", *flags, stdin=service.key, env=service.env)
        edit_json(file, lambda data: data["mcpServers"]["contextstream"]["headers"].update({header: "false"}))
        refresh(sandbox, env=service.env)
        assert entry_of(sandbox, "cursor", "contextstream")["headers"][header] == "false"
        sandbox.run("configure", "--transcripts", "on", env=service.env)
    assert entry_of(sandbox, "cursor", "contextstream")["headers"][header] == "true"


def test_without_ctxup_on_path_claude_code_gets_a_private_entry_which_doctor_watches(sandbox):
    sandbox.repository()
    before = sandbox.snapshot()
    sandbox.run(*LOCAL, "claude")
    sandbox.run("init", "--no-verify", "--editors", "claude", "--hooks", "off")
    claudes = load(sandbox.home / ".claude.json")
    assert claudes["projects"][str(sandbox.project)]["mcpServers"] == claudes["mcpServers"]
    sandbox.run("status", "--check")

    shared = sandbox.project / ".mcp.json"
    text = shared.read_text()
    shared.write_text(json.dumps({"mcpServers": {"opencontext": {"type": "http", "url": "http://127.0.0.1:9/mcp"}}}))
    findings = sandbox.run("doctor", "--offline", "--json", code=1).json["findings"]
    assert "hidden_entry" in [each["code"] for each in findings]
    shared.write_text(text)

    sandbox.run("uninstall")
    assert sandbox.snapshot() == before
