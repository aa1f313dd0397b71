"""Auggie, Augment Code's CLI."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills, frontmatter
from ctxup.editors.dialect import Dialect

_ALWAYS = frontmatter("type: always_apply")


class Auggie(Editor):
    id = "auggie"
    name = "Auggie"
    aliases = ("augment",)
    commands = ("auggie",)
    in_terminal = True
    dialect = Dialect(remote_type="http", sse_type="sse")
    also_reads = ("AGENTS.md", "CLAUDE.md")
    # A new ~/.claude would make Claude Code look installed.
    skills = Skills(user=(".augment", ".claude"), project=(".claude", ".augment"))
    reload_step = "start a new session"

    def traces(self, host: Host) -> list[Path]:
        return [host.home / ".augment"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return self.project_configs(host.home, server)

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".augment" / "settings.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return self.project_rules(host.home, server)

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".augment" / "rules" / f"{server}.md", _ALWAYS)]
