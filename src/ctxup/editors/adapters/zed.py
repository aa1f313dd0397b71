"""Zed."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, Obstacle, RuleFile, Shadow, Skills, peek
from ctxup.editors.dialect import SECONDS, Dialect
from ctxup.editors.permissions import Grant, Permissions
from ctxup.engine.entry_values import Entry

# Zed loads the first of these that exists, and no other.
_RULE_ORDER = (
    ".rules",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "AGENT.md",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
)


class Zed(Editor):
    id = "zed"
    name = "Zed"
    skills = Skills(user=(".agents",), project=(".agents",))
    commands = ("zed", "zeditor")
    variables = ("XDG_CONFIG_HOME",)
    dialect = Dialect(
        container=("context_servers",), oauth=True, timeout=SECONDS, switch="enabled", passes_environment=True
    )
    loads_both_layers = False  # Older releases have no user-level rule file.
    trust_step = "trust the worktree when it asks"
    permissions = Permissions(
        one_tool=Grant(("agent", "tool_permissions", "tools", "mcp:{server}:{tool}", "default"), "allow")
    )
    seen_working = ("entry", "rules")

    def folder(self, host: Host) -> Path:
        if host.system == "windows":
            return host.app_data / "Zed"
        return (host.xdg_config if host.system == "linux" else host.home / ".config") / "zed"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "settings.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".zed" / "settings.json"]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        file = self.folder(host) / "settings.json"
        if peek(file, "json").get("disable_ai") is True:
            return Obstacle("disable_ai is set", "Take that setting out.", file)
        return None

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        present = [project / name for name in _RULE_ORDER if (project / name).is_file()]
        return [RuleFile(path) for path in (project / "AGENTS.md", *present)]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        order = [project / name for name in _RULE_ORDER if not (project / name).is_dir()] if project else []
        return [Shadow(tuple(order[:index]), (order[index],), files_only=True) for index in range(1, len(order))]
