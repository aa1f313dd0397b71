"""pi."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, ListCommand, RuleFile, Shadow, Skills
from ctxup.editors.dialect import SECONDS, STRICT_JSON, Dialect
from ctxup.editors.hook_plugins import PluginHookFormat
from ctxup.editors.permissions import NEVER_ASKS
from ctxup.engine.entry_values import WantedEntry
from ctxup.servers.model import Placeholder, Server, Stdio, Template, Value, Variable, parts_of

_RULE_FILES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")


class PiDialect(Dialect):
    """In a header or variable, pi expands `$NAME` and runs a value that starts with `!`. A `$` escapes both."""

    def render(self, name: str, server: Server) -> WantedEntry:
        if isinstance(server, Stdio):
            return super().render(name, server._replace(env=_escaped(server.env)))
        return super().render(name, server._replace(headers=_escaped(server.headers)))

    def read_values(self, found: Any) -> dict[str, Value]:
        values = super().read_values(found)
        return {name: _unescaped(str(value)) if isinstance(value, str) else value for name, value in values.items()}


def _escaped(values: Mapping[str, Value]) -> dict[str, Value]:
    def escape(text: str) -> str:
        return Template.of(re.sub(r"\$|\A!", r"$\g<0>", p) if isinstance(p, str) else p for p in parts_of(text))

    return {name: escape(value) if isinstance(value, str) else value for name, value in values.items()}


def _unescaped(text: str) -> Value:
    if text.startswith("!"):
        return Template.of([Placeholder("other", text)])
    pieces = re.findall(r"(?s)\$([$!])|\$\{(\w+)\}|\$([A-Za-z_]\w*)|(.[^$]*)", text)
    parts = [sign or rest or Placeholder("variable", braced or bare) for sign, braced, bare, rest in pieces]
    return Variable.or_text(Template.of(parts)) if parts else ""


class Pi(Editor):
    id = "pi"
    name = "pi"
    commands = ("pi",)
    variables = ("PI_CODING_AGENT_DIR",)
    in_terminal = True
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "prompt", "tool", "after-tool")
    dialect = PiDialect(
        variable="${NAME}",
        cwd_key="cwd",
        timeout=SECONDS,
        switch="enabled",
        passes_environment=True,
        oauth=True,
        # Without this, the model can reach the tools only from a script, and the first prompt does not wait for them.
        up_front={"exposure": "direct"},
        rejects=STRICT_JSON,
    )
    listing = ListCommand(("pi", "mcp", "list"), r"\bconnected\b")
    tool_name = "mcp__{server}__{tool}"
    skills = Skills(user=(".agents", ".pi/agent"), project=(".agents", ".pi"))
    hooks = PluginHookFormat("pi", source="pi.js")
    permissions = NEVER_ASKS
    reload_step = "run /reload"
    trust_step = "trust the project when it asks"

    def folder(self, host: Host) -> Path:
        return host.env_path("PI_CODING_AGENT_DIR") or host.home / ".pi" / "agent"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".pi" / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return self.project_rules(self.folder(host), server)

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        override, usual, claudes = (RuleFile(project / name) for name in _RULE_FILES)
        return [usual, claudes, override]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        override, usual, claudes = ((project or self.folder(host)) / name for name in _RULE_FILES)
        return [Shadow((override,), (usual,)), Shadow((override, usual), (claudes,))]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".pi" if project else self.folder(host)) / "extensions"
