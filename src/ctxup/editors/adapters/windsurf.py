"""Windsurf, before it became Devin Desktop."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, Limit, RuleFile, Skills, frontmatter
from ctxup.editors.dialect import Dialect
from ctxup.editors.hook_commands import Shell
from ctxup.editors.hook_formats import HookCommand, HookFormat


class WindsurfHookFormat(HookFormat):
    command_keys: ClassVar[Mapping[Shell, str]] = {"sh": "command", "powershell": "powershell"}

    def item(self, name: str, command: HookCommand, matcher: str) -> dict[str, Any]:
        lines = {key: command.lines[shell] for shell, key in self.command_keys.items()}
        return {**lines, "show_output": False}


class Windsurf(Editor):
    id = "windsurf"
    name = "Windsurf"
    skills = Skills(user=(".agents", ".codeium/windsurf"), project=(".agents", ".windsurf"))
    other_rule_files = (".windsurfrules",)
    commands = ("windsurf",)
    dialect = Dialect(
        url_key="serverUrl", variable="${env:NAME}", oauth=True, plain_url="either", expands=frozenset({"{file:path}"})
    )
    also_reads = ("AGENTS.md",)
    hooks = WindsurfHookFormat("windsurf", windows_shell="powershell")

    def folder(self, host: Host) -> Path:
        return host.home / ".codeium" / "windsurf"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp_config.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "memories" / "global_rules.md", limit=Limit(6000))]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [
            RuleFile(project / ".windsurf" / "rules" / f"{server}.md", frontmatter("trigger: always_on"), Limit(12000))
        ]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".windsurf" if project else self.folder(host)) / "hooks.json"
