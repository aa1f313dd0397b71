"""Warp."""

from dataclasses import replace
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Shadow, Skills, peek
from ctxup.editors.dialect import STRICT_JSON, Dialect

_SKILL_FOLDERS = (".agents", ".claude", ".warp")


class Warp(Editor):
    id = "warp"
    name = "Warp"
    commands = ("warp-terminal",)
    dialect = Dialect(
        plain_url="either", variable="${NAME}", cwd_key="working_directory", oauth=True, rejects=STRICT_JSON
    )
    skills = Skills(user=_SKILL_FOLDERS, project=_SKILL_FOLDERS)
    reload_step = "check that the server is on under Settings > Agents > MCP servers"
    unload_step = "restart the editor"
    trust_step = "start the project's server under Settings > Agents > MCP servers"

    def traces(self, host: Host) -> list[Path]:
        return [host.home / ".warp", host.xdg_config / "warp-terminal"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return self.project_configs(host.home, server)

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        # It accepts several names for the list but reads only one, so a second list would hide the user's.
        file = project / ".warp" / ".mcp.json"
        present = peek(file, "json")
        key = next((key for key in ("mcpServers", "mcp_servers", "servers") if key in present), "mcpServers")
        return [ConfigFile(file, replace(self.dialect, container=(key,)))]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(host.home / ".agents" / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / "AGENTS.md"), RuleFile(project / "WARP.md")]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        return [Shadow((project / "WARP.md",), (project / "AGENTS.md",))] if project else []
