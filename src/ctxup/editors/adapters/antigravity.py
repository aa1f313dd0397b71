"""Google Antigravity."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, Limit, RuleFile, Skills, existing, first_existing, frontmatter
from ctxup.editors.dialect import Dialect
from ctxup.editors.hook_formats import HookFormat
from ctxup.editors.permissions import Grant, Permissions

_LIMIT = Limit(24000, "bytes")


class Antigravity(Editor):
    id = "antigravity"
    name = "Antigravity"
    skills = Skills(user=(".gemini/config",), project=(".agents",))
    commands = ("antigravity", "agy")
    dialect = Dialect(url_key="serverUrl", oauth=True, plain_url="either", cwd_key="cwd", switch="disabled")
    also_reads = ("AGENTS.md", "GEMINI.md")
    hooks = HookFormat("antigravity", container=("ctxup",))
    permissions = Permissions(
        every_tool=Grant(("permissions", "allow"), "mcp({server}/*)", in_list=True),
        one_tool=Grant(("permissions", "allow"), "mcp({server}/{tool})", in_list=True),
    )

    def traces(self, host: Host) -> list[Path]:
        return [host.home / ".gemini" / name for name in ("antigravity", "antigravity-ide", "antigravity-cli")]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        before_version_2 = existing(host.home / ".gemini" / "antigravity" / "mcp_config.json")
        return [host.home / ".gemini" / "config" / "mcp_config.json", *before_version_2]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".agents" / "mcp_config.json"]

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        # Only the CLI keeps its permissions in a file.
        return [
            ConfigFile(cli / "settings.json", self.dialect)
            for cli in existing(host.home / ".gemini" / "antigravity-cli")
        ]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(host.home / ".gemini" / "GEMINI.md", limit=_LIMIT)]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        current = project / ".agents" / "rules"
        folder = first_existing(current, project / ".agent" / "rules", current)
        return [RuleFile(folder / f"{server}.md", frontmatter("trigger: always_on"), _LIMIT)]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".agents" if project else host.home / ".gemini" / "config") / "hooks.json"
