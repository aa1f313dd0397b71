"""GitHub Copilot CLI."""

from dataclasses import replace
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.adapters.claude import Claude
from ctxup.editors.adapters.vscode import VSCode, instructions_file
from ctxup.editors.base import ConfigFile, Editor, ListCommand, Obstacle, RuleFile, Skills, peek
from ctxup.editors.dialect import MILLISECONDS, Dialect
from ctxup.editors.permissions import Grant, Permissions
from ctxup.editors.policies import lists_at, managed_folder, obstacle_in_rules
from ctxup.engine.entry_values import Entry

# Copilot CLI reads the entries in Claude Code's .mcp.json, but never runs their header helper.
_SHARED_DIALECT = replace(
    Claude.dialect, helper_key="", remote_only=(Claude.dialect.helper_key,), may_honour=("disabled",)
)
_APPROVALS = ("locations", "{project}", "tool_approvals")


class CopilotCli(Editor):
    id = "copilot-cli"
    name = "Copilot CLI"
    skills = Skills(user=(".agents", ".copilot"), project=(".agents", ".claude", ".github"))
    other_rule_files = (".github/copilot-instructions.md",)
    commands = ("copilot",)
    variables = ("COPILOT_HOME",)
    dialect = Dialect(
        stdio_type="local",
        remote_type="http",
        variable="${NAME}",
        oauth=True,
        defaults={"tools": ["*"]},
        sse_type="sse",
        cwd_key="cwd",
        timeout=MILLISECONDS,
        expands=frozenset({"${NAME:-default}", "$NAME"}),
        may_honour=("disabled",),
        passes_environment=True,
    )
    tool_name = "{server}-{tool}"
    also_reads = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
    listing = ListCommand(("copilot", "mcp", "list"))
    reload_step = "start a new session"
    trust_step = "trust the folder when it asks"
    seen_working = ("entry", "rules", "hooks")
    hooks_seen = ("start", "prompt", "tool", "after-tool", "subagent")
    # VS Code and Copilot CLI read the same hook folders and each other's format, so they share one file.
    hooks = VSCode.hooks
    in_terminal = True
    permissions = Permissions(
        every_tool=Grant(_APPROVALS, {"kind": "mcp", "serverName": "{server}", "toolName": None}, in_list=True),
        one_tool=Grant(_APPROVALS, {"kind": "mcp", "serverName": "{server}", "toolName": "{tool}"}, in_list=True),
    )

    def folder(self, host: Host) -> Path:
        return host.env_path("COPILOT_HOME") or host.home / ".copilot"

    def traces(self, host: Host) -> list[Path]:
        # The folder alone proves nothing, because VS Code keeps its rules and hooks there too.
        return [self.folder(host) / "config.json", self.folder(host) / "mcp-config.json"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp-config.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        # .mcp.json hides .github/mcp.json. It is Claude Code's file too, so it gets one entry for both.
        shared = ConfigFile(project / ".mcp.json", _SHARED_DIALECT)
        own = project / ".github" / "mcp.json"
        return [own if own.exists() and not shared.path.exists() else shared]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        own = self.folder(host) / "settings.json"
        if any(name in names for names in lists_at({own: peek(own, "json")}, "disabledMcpServers").values()):
            return Obstacle("it is switched off", f"Run `copilot mcp enable {name}`.", own, switched_off=True)
        system = managed_folder(
            host, linux="github-copilot", macos="GitHubCopilot", windows="GitHubCopilot", windows_base="Program Files"
        )
        managed = {(file := system / "managed-settings.json"): peek(file, "json")}
        return obstacle_in_rules(managed, name, entry, allow="allowedMcpServers", deny="deniedMcpServers")

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        return [ConfigFile(self.folder(host) / "permissions-config.json", self.dialect)]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [instructions_file(self.folder(host), server)]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [instructions_file(project / ".github", server)]

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        if peek(self.folder(host) / "settings.json", "json").get("disableAllHooks") is True:
            return ["Copilot CLI runs no hooks while disableAllHooks is set in its settings."]
        return []

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".github" if project else self.folder(host)) / "hooks" / "ctxup.json"
