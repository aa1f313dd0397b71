"""Devin Desktop and Devin CLI, which share their files."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, Limit, RuleFile, Skills, frontmatter
from ctxup.editors.dialect import Dialect
from ctxup.editors.hook_formats import NestedHookFormat
from ctxup.editors.permissions import Grant, Permissions

_LIMIT = Limit(32 * 1024, "bytes")


class Devin(Editor):
    id = "devin"
    name = "Devin"
    skills = Skills(user=(".agents", ".config/devin"), project=(".agents", ".devin", ".windsurf"))
    commands = ("devin", "devin-desktop")
    variables = ("XDG_CONFIG_HOME",)
    dialect = Dialect(type_key="transport", remote_type="http", oauth=True, sse_type="sse", switch="disabled")
    also_reads = ("AGENTS.md", "CLAUDE.md")
    hooks = NestedHookFormat("devin", project_container=())
    permissions = Permissions(
        every_tool=Grant(("permissions", "allow"), "mcp__{server}__*", in_list=True),
        one_tool=Grant(("permissions", "allow"), "mcp__{server}__{tool}", in_list=True),
    )

    def folder(self, host: Host) -> Path:
        return (host.app_data if host.system == "windows" else host.xdg_config) / "devin"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp_config.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".devin" / "mcp_config.json"]

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        return [ConfigFile(self.folder(host) / "config.json", self.dialect)]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md", limit=_LIMIT)]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".devin" / "rules" / f"{server}.md", frontmatter("trigger: always_on"), _LIMIT)]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return project / ".devin" / "hooks.v1.json" if project else self.folder(host) / "config.json"
