"""Grok Build. It also loads Claude Code's servers, rules and hooks; of two entries with one name, its own wins."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills
from ctxup.editors.dialect import STRICT_JSON, Dialect, Timeout
from ctxup.editors.hook_formats import NestedHookFormat
from ctxup.editors.permissions import Grant, Permissions

_SKILL_FOLDERS = (".agents", ".claude", ".cursor", ".grok")


class Grok(Editor):
    id = "grok"
    name = "Grok Build"
    aliases = ("grok-build",)
    commands = ("grok",)
    variables = ("GROK_HOME",)
    in_terminal = True
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "tool", "after-tool", "subagent")
    dialect = Dialect(
        container=("mcp_servers",),
        syntax="toml",
        sse_type="sse",
        variable="${NAME}",
        expands=frozenset({"${NAME:-default}"}),
        timeout=Timeout("tool_timeout_sec", 1),
        switch="enabled",
        oauth=True,
    )
    tool_name = "{server}__{tool}"
    also_reads = ("AGENTS.md", "CLAUDE.md")
    also_reads_at_home = (".claude/CLAUDE.md",)
    skills = Skills(user=_SKILL_FOLDERS, project=_SKILL_FOLDERS)
    hooks = NestedHookFormat("grok", rejects=STRICT_JSON)
    permissions = Permissions(
        every_tool=Grant(("permission", "allow"), "MCPTool({server}__*)", in_list=True),
        one_tool=Grant(("permission", "allow"), "MCPTool({server}__{tool})", in_list=True),
    )
    reload_step = "start a new session"
    trust_step = "trust the folder when it asks"

    def folder(self, host: Host) -> Path:
        return host.env_path("GROK_HOME") or host.home / ".grok"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "config.toml"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".grok" / "config.toml"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "rules" / f"{server}.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".grok" / "rules" / f"{server}.md")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".grok" if project else self.folder(host)) / "hooks" / "ctxup.json"
