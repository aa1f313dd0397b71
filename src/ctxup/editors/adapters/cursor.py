"""Cursor."""

import json
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills, frontmatter, peek
from ctxup.editors.dialect import Dialect
from ctxup.editors.hook_formats import HookFormat
from ctxup.editors.permissions import Grant, Permissions
from ctxup.engine.goal import Artifact
from ctxup.engine.slots import FileSlot

_ALWAYS = frontmatter("alwaysApply: true")


class Cursor(Editor):
    id = "cursor"
    name = "Cursor"
    skills = Skills(
        user=(".agents", ".claude", ".cursor", ".codex"), project=(".agents", ".claude", ".cursor", ".codex")
    )
    other_rule_files = (".cursorrules",)
    commands = ("cursor",)
    dialect = Dialect(
        stdio_type="stdio",
        variable="${env:NAME}",
        oauth=True,
        plain_url="either",
        expands=frozenset({"${workspaceFolder}"}),
        passes_environment=True,
    )
    also_reads = ("AGENTS.md", "CLAUDE.md")
    install_link = "cursor://anysphere.cursor-deeplink/mcp/install?name={name}&config={entry_base64}"
    trust_step = "enable the project's server under Customize, or in older versions Settings > MCP"
    hooks = HookFormat("cursor", server_tool="MCP:{tool}", windows_shell="powershell", scaffold={"version": 1})
    permissions = Permissions(
        every_tool=Grant(("mcpAllowlist",), "{server}:*", in_list=True),
        one_tool=Grant(("mcpAllowlist",), "{server}:{tool}", in_list=True),
    )

    def traces(self, host: Host) -> list[Path]:
        return [host.home / ".cursor"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [host.home / ".cursor" / "mcp.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".cursor" / "mcp.json"]

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        # A list in this file replaces the one in Cursor's settings, so we only add to one that is there.
        file = host.home / ".cursor" / "permissions.json"
        return [ConfigFile(file, self.dialect)] if isinstance(peek(file, "json").get("mcpAllowlist"), list) else []

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        # Cursor's help names ~/.cursor/rules, but users report that only a local plugin's rules reach the agent.
        plugin = host.home / ".cursor" / "plugins" / "local" / f"ctxup-{server}"
        text = json.dumps({"name": plugin.name, "description": f"Loads rules/{server}.mdc."}, indent=2) + "\n"
        manifest = Artifact(plugin / ".cursor-plugin" / "plugin.json", FileSlot(), text, text.__eq__, "keep")
        former = host.home / ".cursor" / "rules" / f"{server}.mdc"
        return [RuleFile(plugin / "rules" / f"{server}.mdc", _ALWAYS, pointer=manifest, formerly=former)]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".cursor" / "rules" / f"{server}.mdc", _ALWAYS)]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project or host.home) / ".cursor" / "hooks.json"
