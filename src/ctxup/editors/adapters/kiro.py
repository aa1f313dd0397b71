"""Kiro."""

from pathlib import Path
from typing import Any

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills, frontmatter
from ctxup.editors.dialect import Dialect
from ctxup.editors.hook_commands import Shell
from ctxup.editors.hook_formats import HookCommand, HookFormat
from ctxup.editors.permissions import Grant, Permissions


class KiroHookFormat(HookFormat):
    """Kiro keeps all hooks in one list, and each hook names its event."""

    def keys(self, name: str, file: Path, in_project: bool) -> tuple[str, ...]:
        return self.container

    def item(self, name: str, command: HookCommand, matcher: str) -> dict[str, Any]:
        action = {"type": "command", "command": command.line}
        return {"name": f"ctxup {command.label}", "trigger": name, "action": action, "timeout": self.timeout}

    def commands_in(self, name: str, item: dict[str, Any], shell: Shell) -> list[Any]:
        action = item.get("action")
        return [action.get("command")] if isinstance(action, dict) and item.get("trigger") == name else []


class Kiro(Editor):
    id = "kiro"
    name = "Kiro"
    skills = Skills(user=(".kiro",), project=(".kiro",))
    commands = ("kiro", "kiro-cli")
    variables = ("KIRO_HOME",)
    dialect = Dialect(variable="${NAME}", oauth=True, plain_url="either", switch="disabled")
    also_reads = ("AGENTS.md",)
    install_link = "https://kiro.dev/launch/mcp/add?name={name}&config={entry}"
    hooks = KiroHookFormat("kiro", scaffold={"version": "v1"})
    permissions = Permissions(
        every_tool=Grant(("autoApprove",), "*", in_list=True, in_entry=True),
        one_tool=Grant(("autoApprove",), "{tool}", in_list=True, in_entry=True),
    )

    def traces(self, host: Host) -> list[Path]:
        return [host.home / ".kiro", *filter(None, [host.env_path("KIRO_HOME")])]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        # Kiro CLI 2 follows the variable, and version 3 is reported not to.
        return [folder / "settings" / "mcp.json" for folder in dict.fromkeys(self.traces(host))]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".kiro" / "settings" / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return self.project_rules(host.home, server)

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".kiro" / "steering" / f"{server}.md", frontmatter("inclusion: always"))]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        # Any failing hook may block Kiro, and we do not know which shell it uses on Windows, so we add none there.
        return None if host.system == "windows" else (project or host.home) / ".kiro" / "hooks" / "ctxup.json"

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        notes = [] if project else ["Some Kiro versions read only a project's hooks: add those with --scope project."]
        # Its hooks are part of an agent's definition, which we would have to take over.
        if host.which("kiro-cli"):
            notes.append(
                "Kiro CLI 2 does not run these hooks, and version 3 may not. It still gets the entry and rules."
            )
        return notes
