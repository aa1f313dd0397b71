"""JetBrains Junie."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Shadow, Skills, existing
from ctxup.editors.dialect import Dialect


class Junie(Editor):
    id = "junie"
    name = "Junie"
    skills = Skills(user=(".junie",), project=(".junie",))
    commands = ("junie",)
    variables = ("JUNIE_HOME",)
    dialect = Dialect(oauth=True)
    also_reads = ("AGENTS.md",)

    def traces(self, host: Host) -> list[Path]:
        return [host.home / ".junie", *filter(None, [host.env_path("JUNIE_HOME")])]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        # The variable is documented for the CLI, not for the IDE plugin.
        return [folder / "mcp" / "mcp.json" for folder in dict.fromkeys(self.traces(host))]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".junie" / "mcp" / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(host.home / ".junie" / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        folder = project / ".junie"
        users_own = existing(folder / "AGENTS.md", folder / "guidelines.md")
        return [RuleFile(path) for path in (folder / "rules" / f"{server}.md", *users_own)]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        if project is None:
            return []
        usual = (project / "AGENTS.md", project / ".junie" / "rules")
        return [
            Shadow((project / ".junie" / "AGENTS.md",), usual),
            Shadow(usual, (project / ".junie" / "guidelines.md",)),
        ]
