"""Qoder CLI."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, ListCommand, RuleFile, Skills
from ctxup.editors.dialect import MILLISECONDS, Dialect
from ctxup.editors.hook_formats import NestedHookFormat
from ctxup.editors.permissions import Grant, Permissions


class Qoder(Editor):
    id = "qoder"
    name = "Qoder CLI"
    aliases = ("qodercli",)
    commands = ("qodercli",)
    variables = ("QODER_CONFIG_DIR",)
    in_terminal = True
    seen_working = ("entry", "skills")
    dialect = Dialect(
        remote_type="http", sse_type="sse", variable="${NAME}", cwd_key="cwd", timeout=MILLISECONDS, oauth=True
    )
    listing = ListCommand(("qodercli", "mcp", "list"), r"\bConnected\b")
    tool_name = "mcp__{server}__{tool}"
    also_reads = ("AGENTS.md",)
    skills = Skills(user=(".agents", ".qoder"), project=(".agents", ".qoder"))
    hooks = NestedHookFormat("qoder")
    permissions = Permissions(
        every_tool=Grant(("permissions", "allow"), "mcp__{server}__*", in_list=True),
        one_tool=Grant(("permissions", "allow"), tool_name, in_list=True),
    )
    reload_step = "start a new session"
    trust_step = "trust the folder and approve the project's server when it asks"

    def folder(self, host: Host) -> Path:
        return host.env_path("QODER_CONFIG_DIR") or host.home / ".qoder"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host) / "settings.json"]  # The folder itself is shared with the Qoder IDE.

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "settings.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".qoder" / "settings.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".qoder" / "rules" / f"{server}.md")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".qoder" if project else self.folder(host)) / "settings.json"
