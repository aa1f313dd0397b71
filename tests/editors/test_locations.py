"""Each editor's file and entry, written out from its documentation rather than taken from the adapter."""

import json

import pytest

from support.configs import by_name, entry_of, load
from support.sandbox import CTXUP, write

APP = {"linux": ".config", "macos": "Library/Application Support", "windows": "AppData/Roaming"}
URL = "https://example.com/mcp"
KEY = "some-key-0123456789"
STDIO = {"command": "run", "args": ["a"], "env": {"K": "v"}}
HEADERS = {"headers": {"X-Team": "red"}}
TYPED_STDIO, TYPED_HTTP = {"type": "stdio", **STDIO}, {"type": "http", "url": URL, **HEADERS}
ARRAY = {"type": "local", "command": ["run", "a"], "environment": {"K": "v"}, "enabled": True}
ROO = "APP/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"

# editor: user file, project file, root key, stdio entry, remote entry
EXPECTED = {
    "claude": (
        ".claude.json",
        ".mcp.json",
        "mcpServers",
        {"type": "stdio", **STDIO},
        {"type": "http", "url": URL, **HEADERS},
    ),
    "claude-desktop": (
        "APP/Claude/claude_desktop_config.json",
        None,
        "mcpServers",
        STDIO,
        {"command": str(CTXUP), "args": ["bridge", "x", "--url", URL, "--no-key", "--header", "X-Team: red"]},
    ),
    "cursor": (
        ".cursor/mcp.json",
        ".cursor/mcp.json",
        "mcpServers",
        {"type": "stdio", **STDIO},
        {"url": URL, **HEADERS},
    ),
    "vscode": (
        "APP/Code/User/mcp.json",
        ".vscode/mcp.json",
        "servers",
        {"type": "stdio", **STDIO},
        {"type": "http", "url": URL, **HEADERS},
    ),
    "windsurf": (".codeium/windsurf/mcp_config.json", None, "mcpServers", STDIO, {"serverUrl": URL, **HEADERS}),
    "codex": (
        ".codex/config.toml",
        ".codex/config.toml",
        "mcp_servers",
        STDIO,
        {"url": URL, "http_headers": {"X-Team": "red"}},
    ),
    "opencode": (
        ".config/opencode/opencode.json",
        "opencode.json",
        "mcp",
        ARRAY,
        {"type": "remote", "url": URL, **HEADERS, "enabled": True},
    ),
    "cline": (
        ".cline/data/settings/cline_mcp_settings.json",
        None,
        "mcpServers",
        STDIO,
        {"type": "streamableHttp", "url": URL, **HEADERS},
    ),
    "kilo": (
        ".config/kilo/kilo.jsonc",
        "kilo.jsonc",
        "mcp",
        ARRAY,
        {"type": "remote", "url": URL, **HEADERS, "enabled": True},
    ),
    "roo": (ROO, ".roo/mcp.json", "mcpServers", STDIO, {"type": "streamable-http", "url": URL, **HEADERS}),
    "antigravity": (
        ".gemini/config/mcp_config.json",
        ".agents/mcp_config.json",
        "mcpServers",
        STDIO,
        {"serverUrl": URL, **HEADERS},
    ),
    "gemini": (
        ".gemini/settings.json",
        ".gemini/settings.json",
        "mcpServers",
        STDIO,
        {"type": "http", "url": URL, **HEADERS},
    ),
    "qwen": (".qwen/settings.json", ".qwen/settings.json", "mcpServers", STDIO, {"httpUrl": URL, **HEADERS}),
    "copilot-cli": (
        ".copilot/mcp-config.json",
        None,
        "mcpServers",
        {"type": "local", **STDIO, "tools": ["*"]},
        {"type": "http", "url": URL, **HEADERS, "tools": ["*"]},
    ),
    "devin": (
        {"windows": "APP/devin/mcp_config.json", "": ".config/devin/mcp_config.json"},
        ".devin/mcp_config.json",
        "mcpServers",
        STDIO,
        {"transport": "http", "url": URL, **HEADERS},
    ),
    "zed": (
        {"windows": "APP/Zed/settings.json", "": ".config/zed/settings.json"},
        ".zed/settings.json",
        "context_servers",
        STDIO,
        {"url": URL, **HEADERS},
    ),
    "kiro": (".kiro/settings/mcp.json", ".kiro/settings/mcp.json", "mcpServers", STDIO, {"url": URL, **HEADERS}),
    "junie": (".junie/mcp/mcp.json", ".junie/mcp/mcp.json", "mcpServers", STDIO, {"url": URL, **HEADERS}),
    "continue": (
        ".continue/mcpServers/x.json",
        ".continue/mcpServers/x.json",
        "mcpServers",
        STDIO,
        {"type": "http", "url": URL, **HEADERS},
    ),
    "goose": (
        {"windows": "APP/Block/goose/config/config.yaml", "": ".config/goose/config.yaml"},
        None,
        "extensions",
        {"name": "x", "type": "stdio", "cmd": "run", "args": ["a"], "envs": {"K": "v"}, "enabled": True},
        {"name": "x", "type": "streamable_http", "uri": URL, **HEADERS, "enabled": True},
    ),
    "amp": (".config/amp/settings.json", ".amp/settings.json", "amp.mcpServers", STDIO, {"url": URL, **HEADERS}),
    "trae": ("APP/Trae/User/mcp.json", ".trae/mcp.json", "mcpServers", STDIO, {"url": URL, **HEADERS}),
    "droid": (".factory/mcp.json", ".factory/mcp.json", "mcpServers", TYPED_STDIO, TYPED_HTTP),
    "grok": (".grok/config.toml", ".grok/config.toml", "mcp_servers", STDIO, {"url": URL, **HEADERS}),
    "pi": (".pi/agent/mcp.json", ".pi/mcp.json", "mcpServers", STDIO, {"url": URL, **HEADERS}),
    "kimi": (".kimi-code/mcp.json", ".kimi-code/mcp.json", "mcpServers", STDIO, {"url": URL, **HEADERS}),
    "qoder": (".qoder/settings.json", ".qoder/settings.json", "mcpServers", STDIO, TYPED_HTTP),
    "crush": (".config/crush/crush.json", "crush.json", "mcp", TYPED_STDIO, TYPED_HTTP),
    "vibe": (
        ".vibe/config.toml",
        ".vibe/config.toml",
        "mcp_servers",
        {"transport": "stdio", **STDIO},
        {"transport": "streamable-http", "url": URL, **HEADERS},
    ),
    "openhands": (".openhands/mcp.json", None, "mcpServers", STDIO, {"transport": "http", "url": URL, **HEADERS}),
    "auggie": (".augment/settings.json", ".augment/settings.json", "mcpServers", STDIO, TYPED_HTTP),
    "warp": (".warp/.mcp.json", ".warp/.mcp.json", "mcpServers", STDIO, {"url": URL, **HEADERS}),
    "amazon-q": (".aws/amazonq/mcp.json", ".amazonq/mcp.json", "mcpServers", STDIO, TYPED_HTTP),
    "copilot-jetbrains": (
        {"windows": "AppData/Local/github-copilot/intellij/mcp.json", "": ".config/github-copilot/intellij/mcp.json"},
        None,
        "servers",
        TYPED_STDIO,
        {"url": URL, "requestInit": HEADERS},
    ),
    "visual-studio": (".mcp.json", ".mcp.json", "servers", TYPED_STDIO, TYPED_HTTP),
    "lm-studio": (".lmstudio/mcp.json", None, "mcpServers", STDIO, {"url": URL, **HEADERS}),
}
COMMAND = ("--env", "K=v", "--", "run", "a")
CONTEXTSTREAM = ("setup", "--offline", "--url", URL)


def changed(sandbox, editor, *arguments, env=None):
    report = sandbox.run("add", "x", "--json", "--editors", editor, *arguments, *COMMAND, env=env).json
    return sorted(file["path"].removeprefix(f"{sandbox.root}/").removeprefix("home/") for file in report["files"])


@pytest.mark.parametrize("system", APP)
@pytest.mark.parametrize("editor", EXPECTED)
def test_the_entry_is_where_and_how_the_editor_reads_it(sandbox, editor, system):
    sandbox.system = system
    user, project, root, stdio, remote = EXPECTED[editor]
    user = user.get(system, user[""]) if isinstance(user, dict) else user
    path = sandbox.home / user.replace("APP", APP[system])

    sandbox.run("add", "x", "--editors", editor, *COMMAND)
    assert by_name(load(path)[root])["x"] == stdio
    sandbox.run("add", "x", "--editors", editor, "--url", URL, "--header", "X-Team: red")
    assert by_name(load(path)[root])["x"] == remote
    assert editor in [found["id"] for found in sandbox.run("detect-editors", "--json").json["detected"]] or editor in (
        "antigravity",
        "visual-studio",
    )
    if project:
        sandbox.run("add", "x", "--editors", editor, "--scope", "project", *COMMAND)
        assert by_name(load(sandbox.project / project)[root])["x"] == stdio


@pytest.mark.parametrize(
    ("editor", "variable", "file"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "moved/.claude.json"),
        ("codex", "CODEX_HOME", "moved/config.toml"),
        ("opencode", "XDG_CONFIG_HOME", "moved/opencode/opencode.json"),
        ("opencode", "OPENCODE_CONFIG", "moved"),
        ("opencode", "OPENCODE_CONFIG_DIR", "moved/opencode.json"),
        ("kilo", "KILO_CONFIG_DIR", "moved/kilo.jsonc"),
        ("vscode", "XDG_CONFIG_HOME", "moved/Code/User/mcp.json"),
        ("vscode", "VSCODE_PORTABLE", "moved/user-data/User/mcp.json"),
        ("cline", "CLINE_DIR", "moved/data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DATA_DIR", "moved/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_MCP_SETTINGS_PATH", "moved"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini/settings.json"),
        ("qwen", "QWEN_HOME", "moved/settings.json"),
        ("copilot-cli", "COPILOT_HOME", "moved/mcp-config.json"),
        ("continue", "CONTINUE_GLOBAL_DIR", "moved/mcpServers/x.json"),
        ("goose", "GOOSE_PATH_ROOT", "moved/config/config.yaml"),
        ("amp", "AMP_SETTINGS_FILE", "moved"),
        ("droid", "FACTORY_HOME_OVERRIDE", "moved/.factory/mcp.json"),
        ("grok", "GROK_HOME", "moved/config.toml"),
        ("pi", "PI_CODING_AGENT_DIR", "moved/mcp.json"),
        ("kimi", "KIMI_CODE_HOME", "moved/mcp.json"),
        ("qoder", "QODER_CONFIG_DIR", "moved/settings.json"),
        ("crush", "CRUSH_GLOBAL_CONFIG", "moved/crush.json"),
        ("vibe", "VIBE_HOME", "moved/config.toml"),
        ("openhands", "OPENHANDS_PERSISTENCE_DIR", "moved/mcp.json"),
    ],
)
def test_a_location_variable_is_honoured_and_remembered(sandbox, editor, variable, file):
    before = sandbox.snapshot()
    assert changed(sandbox, editor, env={variable: str(sandbox.root / "moved")}) == [file]
    sandbox.run("remove", "x")
    assert sandbox.snapshot() == before


@pytest.mark.parametrize(
    ("editor", "variable", "file"),
    [("kiro", "KIRO_HOME", "settings/mcp.json"), ("junie", "JUNIE_HOME", "mcp/mcp.json")],
)
def test_a_variable_that_only_some_versions_follow_gets_both_places_served(sandbox, editor, variable, file):
    before = sandbox.snapshot()
    edited = changed(sandbox, editor, env={variable: str(sandbox.root / "moved")})
    assert edited == [f".{editor}/{file}", f"moved/{file}"]
    sandbox.run("remove", "x")
    assert sandbox.snapshot() == before


@pytest.mark.parametrize(("editor", "url_key"), [("windsurf", "serverUrl"), ("junie", "url")])
def test_an_editor_that_documents_oauth_gets_the_url_alone(sandbox, editor, url_key):
    sandbox.run(*CONTEXTSTREAM, "--editors", editor, "--auth", "oauth")
    entry = entry_of(sandbox, editor, "contextstream")
    assert entry[url_key] == URL and "command" not in entry and "Authorization" not in entry["headers"]


def test_copilot_cli_is_not_given_a_helper_that_it_would_never_run(sandbox):
    keyed = ("add", "x", "--scope", "project", "--url", URL, "--api-key-stdin", "--editors")
    sandbox.run(*keyed, "claude", stdin=KEY)
    assert "headersHelper" in load(sandbox.project / ".mcp.json")["mcpServers"]["x"]

    sandbox.run(*keyed, "copilot-cli", stdin=KEY)

    entry = load(sandbox.project / ".mcp.json")["mcpServers"]["x"]
    assert entry == {"type": "stdio", "command": "ctxup", "args": ["bridge", "x", "--url", URL]}


def test_claude_code_and_copilot_cli_settle_on_one_entry_in_their_shared_file(sandbox):
    both = ("--editors", "claude,copilot-cli", "--scope", "project", "--api-key-stdin")
    said = sandbox.run(*CONTEXTSTREAM, *both, stdin=KEY).out
    assert "Copilot CLI: sign in" in said and "Claude Code: sign in" not in said
    assert "headersHelper" in load(sandbox.project / ".mcp.json")["mcpServers"]["contextstream"]

    installed = sandbox.snapshot(times=True)
    for again in (("update-configs", "--scope", "project", "--offline"), ("status", "--check")):
        sandbox.run(*again)
    assert sandbox.snapshot(times=True) == installed


@pytest.mark.parametrize("name", ["AGENT.md", "CLAUDE.md"])
def test_amps_rules_join_a_file_that_a_new_agents_md_would_hide(sandbox, name):
    own = write(sandbox.project / name, "Mine.\n")
    sandbox.run("init", "--editors", "amp", "--no-verify")
    assert "read_context" in own.read_text()
    assert [file.name for file in sandbox.project.glob("*.md")] == [name]


CLINE = "globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"
NEW_CLINE = ".cline/data/settings/cline_mcp_settings.json"
MSIX = "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"
FLATPAK = ".var/app/com.visualstudio.code/config/Code/User/mcp.json"
VARIANTS = [
    ".config/Code - Insiders/User/mcp.json",
    ".config/VSCodium/User/mcp.json",
    ".config/VSCodium - Insiders/User/mcp.json",
    ".vscodium-server-insiders/data/User/mcp.json",
    FLATPAK,
    ".vscode-server/data/User/mcp.json",
]


@pytest.mark.parametrize(
    ("editor", "present", "edited"),
    [
        ("claude", [".claude/.config.json", ".claude.json"], [".claude/.config.json"]),
        (
            "opencode",
            [".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"],
            [".config/opencode/opencode.jsonc"],
        ),
        ("cline", [f".config/Code/User/{CLINE}"], None),
        ("cline", [NEW_CLINE, f".config/Code/User/{CLINE}", f".config/Cursor/User/{CLINE}"], None),
        ("vscode", VARIANTS, None),
        ("claude-desktop", [MSIX], None),
        ("claude-desktop", [MSIX, "AppData/Roaming/Claude/claude_desktop_config.json"], None),
        ("antigravity", [".gemini/antigravity/mcp_config.json", ".gemini/config/mcp_config.json"], None),
        ("amp", [".config/amp/settings.jsonc"], None),
        ("lm-studio", [".cache/lm-studio/mcp.json"], None),
        ("trae", [".config/Trae CN/User/mcp.json"], None),
    ],
)
def test_the_files_that_are_really_read_are_the_ones_edited(sandbox, editor, present, edited):
    sandbox.system = "windows" if editor == "claude-desktop" else "linux"
    for file in present:
        write(sandbox.home / file, "{}")
    assert changed(sandbox, editor) == sorted(edited or present)


def test_a_flatpak_starts_the_command_on_the_host(sandbox):
    path = write(sandbox.home / FLATPAK, "{}")
    changed(sandbox, "vscode")
    entry = load(path)["servers"]["x"]
    assert [entry["command"], *entry["args"]] == ["flatpak-spawn", "--host", "run", "a"]


def test_a_profile_gets_the_entry_unless_it_shares_the_defaults(sandbox):
    user = sandbox.home / ".config/Code/User"
    listed = [{"location": "own"}, {"location": "shares", "useDefaultFlags": {"mcp": True}}]
    write(user / "globalStorage/storage.json", json.dumps({"userDataProfiles": listed}))
    for profile in listed:
        (user / "profiles" / profile["location"]).mkdir(parents=True)
    assert changed(sandbox, "vscode") == [".config/Code/User/mcp.json", ".config/Code/User/profiles/own/mcp.json"]


def test_kilos_older_project_file_is_served_in_its_own_dialect(sandbox):
    old = write(sandbox.project / ".kilocode/mcp.json", "{}")
    sandbox.run("add", "x", "--editors", "kilo", "--scope", "project", "--url", URL)
    assert load(old)["mcpServers"]["x"] == {"type": "streamable-http", "url": URL}


def test_antigravitys_older_rules_folder_is_served(sandbox):
    write(sandbox.project / ".agent/rules/mine.md", "Mine")
    sandbox.run("init", "--editors", "antigravity", "--no-verify")
    assert (sandbox.project / ".agent/rules/opencontext.md").read_text().startswith("---\ntrigger: always_on\n---\n")


def test_roos_custom_storage_path_is_followed(sandbox):
    write(sandbox.home / ".config/Code/User/settings.json", '{"roo-cline.customStoragePath": "~/roo", // mine\n}')
    assert changed(sandbox, "roo") == ["roo/settings/mcp_settings.json"]


def test_two_profiles_of_one_editor_are_both_kept_current(sandbox):
    sandbox.run("setup", "--provider", "local", "--editors", "codex", "--no-verify", env={"CODEX_HOME": "~/work"})
    sandbox.run("setup", "--no-verify", env={"CODEX_HOME": "~/play"})

    sandbox.run("update-rules", "--rules", "enhanced")

    assert all("Severity" in (sandbox.home / name / "AGENTS.md").read_text() for name in ("work", "play"))
    assert not (sandbox.home / ".codex").exists()


def test_a_saved_path_override_moves_the_entry_and_can_be_undone(sandbox):
    sandbox.run("setup", "--provider", "local", "--editors", "cursor,zed", "--no-verify")

    sandbox.run("configure", "--config-path", "cursor=~/portable/mcp.json")
    assert "opencontext" in load(sandbox.home / "portable/mcp.json")["mcpServers"]
    assert entry_of(sandbox, "cursor") is None
    assert changed(sandbox, "cursor") == ["portable/mcp.json"]

    sandbox.run("configure", "--config-path", "cursor=")
    assert entry_of(sandbox, "cursor")
    assert "opencontext" not in load(sandbox.home / "portable/mcp.json")["mcpServers"]


def test_detection_names_its_evidence(sandbox):
    write(sandbox.bin / "codex", "").chmod(0o755)
    (sandbox.home / ".vscode/extensions/saoudrizwan.claude-dev-4.1.13").mkdir(parents=True)
    (sandbox.home / ".gemini/antigravity").mkdir(parents=True)

    found = sandbox.run("detect-editors", "--format", "json").json

    assert {each["id"]: each["evidence"] for each in found["detected"]} == {
        "codex": [str(sandbox.bin / "codex")],
        "cline": [str(sandbox.home / ".vscode/extensions/saoudrizwan.claude-dev-4.1.13")],
        "antigravity": [str(sandbox.home / ".gemini/antigravity")],
    }
    assert len(found["all"]) == 37
