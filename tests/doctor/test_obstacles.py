"""Settings in an editor that keep it from loading an entry or running a hook."""

import json

import pytest

from support.sandbox import CTXUP, write

NAME = "opencontext"
BY_NAME, OTHER = [{"serverName": NAME}], [{"serverName": "other"}]
OUR_COMMAND = [{"serverCommand": ["ctxup", "serve"]}]
CLAUDE, MANAGED = "home/.claude/settings.json", "system/etc/claude-code/managed-settings.json"
GEMINI, QWEN = "home/.gemini/settings.json", "home/.qwen/settings.json"
CODEX, CODE = "system/etc/codex/requirements.toml", "home/.config/Code/User/settings.json"
AMP = "home/.config/amp/settings.json"
REJECT = {"matches": {"command": "*"}, "action": "reject"}

# The editor and its files. The last of them is the one to blame.
BLOCKING = [
    ("claude", {CLAUDE: {"deniedMcpServers": BY_NAME}}),
    ("claude", {MANAGED: {"allowedMcpServers": []}}),
    ("claude", {MANAGED: {"allowedMcpServers": [*BY_NAME, {"serverCommand": ["other"]}]}}),
    (
        "claude",
        {
            CLAUDE: {"allowedMcpServers": BY_NAME},
            MANAGED: {"allowManagedMcpServersOnly": True, "allowedMcpServers": OTHER},
        },
    ),
    ("claude", {"system/etc/claude-code/managed-mcp.json": {"mcpServers": {}}}),
    ("claude", {"system/etc/claude-code/managed-settings.d/1.json": {"strictPluginOnlyCustomization": ["mcp"]}}),
    ("claude", {"project/.claude/settings.json": {"deniedMcpServers": OUR_COMMAND}}),
    ("codex", {CODEX: "[mcp_servers]"}),
    ("codex", {CODEX: f'[mcp_servers.{NAME}.identity]\ncommand = "other"'}),
    ("gemini", {GEMINI: {"mcp": {"excluded": [NAME]}}}),
    (
        "gemini",
        {GEMINI: {"mcp": {"allowed": [NAME]}}, "system/etc/gemini-cli/settings.json": {"mcp": {"allowed": ["x"]}}},
    ),
    ("qwen", {QWEN: {"mcp": {"excluded": ["open*"]}}}),
    ("qwen", {"project/.qwen/settings.json": {"mcp": {"allowed": ["other"]}}}),
    ("copilot-cli", {"system/etc/github-copilot/managed-settings.json": {"allowedMcpServers": OTHER}}),
    ("vscode", {CODE: {"chat.mcp.access": "none"}}),
    ("vscode", {CODE: {"chat.mcp.deniedServers": BY_NAME}}),
    ("vscode", {"system/etc/vscode/policy.json": {"ChatMCP": "registry"}}),
    ("amp", {AMP: {"amp.mcpPermissions": [REJECT]}}),
    ("opencode", {"system/etc/opencode/opencode.json": {"mcp": {NAME: {"enabled": False}}}}),
    ("zed", {"home/.config/zed/settings.json": {"disable_ai": True}}),
]
HARMLESS = [
    (
        "claude",
        {CLAUDE: {"allowedMcpServers": BY_NAME, "deniedMcpServers": OTHER}, MANAGED: {"allowedMcpServers": OTHER}},
    ),
    ("claude", {MANAGED: {"allowedMcpServers": OUR_COMMAND, "deniedMcpServers": [7, {"serverUrl": "*"}]}}),
    ("claude", {MANAGED: "not JSON"}),
    (
        "codex",
        {
            CODEX: f"[mcp_servers.{NAME}.identity.command]\nexecutable = '{CTXUP}'\n"
            "args = [{match='regex', expression='s.*'}]"
        },
    ),
    ("gemini", {GEMINI: {"mcp": {"allowed": [NAME], "excluded": "odd"}}}),
    (
        "qwen",
        {QWEN: {"mcp": {"allowed": ["open*"]}}, "system/etc/qwen-code/settings.json": {"mcp": {"allowed": ["x"]}}},
    ),
    ("amp", {AMP: {"amp.mcpPermissions": [{"matches": {"args": "serve"}, "action": "allow"}, REJECT]}}),
]
SETUP = ("setup", "--provider", "local", "--json", "--editors")


def plant(sandbox, files):
    for name, data in files.items():
        path = write(sandbox.root / name, data if isinstance(data, str) else json.dumps(data))
    return path


def findings(sandbox, code):
    report = sandbox.run("doctor", "--json", code=None).json
    return [each for each in report["findings"] if each["code"] == code]


@pytest.mark.parametrize(("editor", "files"), BLOCKING)
@pytest.mark.slow
def test_setup_and_doctor_name_the_file_that_blocks_the_entry(sandbox, editor, files):
    sandbox.repository()
    culprit = plant(sandbox, files)

    report = sandbox.run(*SETUP, editor, "--hooks", "off").json

    (warning,) = report["warnings"]
    assert f"will not load {NAME}" in warning and culprit.name in warning
    assert report["verified"] == []
    (finding,) = findings(sandbox, "blocked_entry")
    assert [where["path"] for where in finding["where"]] == [str(culprit).replace(str(sandbox.home), "~")]


@pytest.mark.parametrize(("editor", "files"), HARMLESS)
def test_lists_that_let_the_entry_through_get_no_warning(sandbox, editor, files):
    plant(sandbox, files)
    assert sandbox.run(*SETUP, editor, "--dry-run").json["warnings"] == []


@pytest.mark.parametrize(
    ("system", "folder"), [("macos", "Library/Application Support/ClaudeCode"), ("windows", "Program Files/ClaudeCode")]
)
def test_managed_settings_are_found_on_the_other_systems_and_a_preview_warns_too(sandbox, system, folder):
    sandbox.system = system
    plant(
        sandbox, {f"system/{folder}/managed-settings.json": {"deniedMcpServers": [{"serverUrl": "https://*.test/*"}]}}
    )
    added = sandbox.run("add", "x", "--editors", "claude", "--url", "https://a.test/mcp", "--dry-run")
    assert "deniedMcpServers lists it" in added.err


def test_add_warns_of_a_reserved_name_only_for_the_editor_that_reserves_it(sandbox):
    (warning,) = sandbox.run("add", "workspace", "--json", "--editors", "claude,cursor", "--", "absent").json[
        "warnings"
    ]
    assert warning.startswith("Claude Code will not load workspace, because that name is reserved.")
    assert len(findings(sandbox, "blocked_entry")) == 1
    sandbox.run("remove", "workspace")
    assert findings(sandbox, "blocked_entry") == []


def test_a_server_that_the_user_switched_off_in_the_editor_is_no_fault(clinic):
    plant(clinic.box, {"home/.copilot/settings.json": {"disabledMcpServers": [NAME]}})
    assert "copilot mcp enable" in clinic.setup("local", "copilot-cli").err
    report = clinic.doctor()
    assert report["working"] == []
    assert report["ok"] and "switched off" in report["skipped"][0]["reason"]


@pytest.mark.parametrize(
    ("editor", "files", "words"),
    [
        ("codex", {"home/.codex/config.toml": "[[hooks.Stop]]\nhooks = []"}, "hooks are in both"),
        ("codex", {CODEX: "allow_managed_hooks_only = true"}, "allow_managed_hooks_only"),
        ("claude", {MANAGED: {"allowManagedHooksOnly": True}}, "allowManagedHooksOnly"),
        ("gemini", {GEMINI: {"hooksConfig": {"enabled": False}}}, "hooksConfig.enabled"),
        ("qwen", {QWEN: {"disableAllHooks": True}}, "disableAllHooks"),
    ],
)
def test_setup_and_doctor_say_what_stands_in_the_way_of_hooks(clinic, editor, files, words):
    plant(clinic.box, files)
    assert words in clinic.setup("local", editor, hooks="advise").out
    assert any(words in note for note in clinic.doctor()["notes"])


def test_codexs_record_of_trusted_hooks_is_not_taken_for_hooks(clinic):
    plant(clinic.box, {"home/.codex/config.toml": '[hooks.state."a"]\ntrusted_hash = "b"'})
    assert "in both" not in clinic.setup("local", "codex", hooks="advise").out
