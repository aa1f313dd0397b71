"""Factory Droid."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, ListCommand, RuleFile, Skills, existing, peek
from ctxup.editors.dialect import MILLISECONDS, Dialect
from ctxup.editors.hook_formats import NestedHookFormat


class DroidHookFormat(NestedHookFormat):
    """A hooks.json has the events at its top level, and settings.json has them under `hooks`."""

    def keys(self, name: str, file: Path, in_project: bool) -> tuple[str, ...]:
        return (name,) if file.name == "hooks.json" else (*self.container, name)


class Droid(Editor):
    id = "droid"
    name = "Factory Droid"
    aliases = ("factory",)
    commands = ("droid",)
    variables = ("FACTORY_HOME_OVERRIDE",)
    in_terminal = True
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "tool", "after-tool")
    dialect = Dialect(
        stdio_type="stdio",
        remote_type="http",
        sse_type="sse",
        variable="${NAME}",
        timeout=MILLISECONDS,
        switch="disabled",
        oauth=True,
        may_honour=(),
        passes_environment=True,
    )
    listing = ListCommand(("droid", "mcp", "list"), r"\bconnected\b")
    tool_name = "{server}___{tool}"
    also_reads = ("AGENTS.md", "CLAUDE.md")
    also_reads_at_home = (".agents/AGENTS.md",)
    skills = Skills(user=(".agents", ".factory"), project=(".agents", ".factory"))
    hooks = DroidHookFormat("droid", server_tool=tool_name)
    reload_step = "start a new session"

    def folder(self, host: Host) -> Path:
        return (host.env_path("FACTORY_HOME_OVERRIDE") or host.home) / ".factory"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".factory" / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".factory" / "AGENTS.md")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        folder = project / ".factory" if project else self.folder(host)
        usual, settings = folder / "hooks.json", folder / "settings.json"
        # It reads only the first of these that exists, so a new hooks.json would hide the user's hooks.
        in_use = existing(usual, folder / "hooks" / "hooks.json")
        return in_use[0] if in_use else settings if peek(settings, "json", "hooks") else usual
