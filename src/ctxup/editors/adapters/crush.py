"""Crush."""

import re
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills, merged_layers
from ctxup.editors.dialect import STRICT_JSON, Dialect
from ctxup.editors.permissions import Grant, Permissions
from ctxup.servers.model import Template, parts_of

_COMMAND = r"(?P<other>\$\(.*\))"


class CrushDialect(Dialect):
    """Crush runs any `$(command)` in an entry, and has no way to escape one."""

    def read_text(self, text: str) -> str:
        return Template.parse(text, [_COMMAND]) if re.search(_COMMAND, text) else super().read_text(text)

    def spell_text(self, text: str) -> str:
        if any(isinstance(part, str) and "$(" in part for part in parts_of(text)):
            cause = "One of the server's values contains `$(`, and Crush would run that as a command."
            raise CtxupError(cause, "Move it into a script or a variable, or leave Crush out.")
        return super().spell_text(text)


class Crush(Editor):
    id = "crush"
    name = "Crush"
    commands = ("crush",)
    variables = ("CRUSH_GLOBAL_CONFIG", "XDG_CONFIG_HOME")
    in_terminal = True
    seen_working = ("entry", "rules")
    dialect = CrushDialect(
        container=("mcp",),
        stdio_type="stdio",
        remote_type="http",
        sse_type="sse",
        variable="${NAME}",
        expands=frozenset({"$NAME"}),
        switch="disabled",
        rejects=STRICT_JSON,
        passes_environment=True,
    )
    tool_name = "mcp_{server}_{tool}"
    also_reads = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
    skills = Skills(user=(".agents", ".claude", ".config/agents", ".config/crush"), project=(".agents", ".claude"))
    permissions = Permissions(one_tool=Grant(("permissions", "allowed_tools"), tool_name, in_list=True))

    def folder(self, host: Host) -> Path:
        return host.env_path("CRUSH_GLOBAL_CONFIG") or host.xdg_config / "crush"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "crush.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        usual = project / "crush.json"
        return [*merged_layers(server, project / ".crush.json", usual, default=usual)]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "CRUSH.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / "CRUSH.md")]
