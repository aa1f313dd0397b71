"""Gemini CLI."""

from pathlib import Path
from typing import Any

from ctxup.base.host import Host
from ctxup.base.settings import is_rules_file_in_project
from ctxup.editors.base import ConfigFile, Editor, ListCommand, Obstacle, RuleFile, Skills, peek
from ctxup.editors.dialect import MILLISECONDS, STRICT_JSON, Dialect
from ctxup.editors.hook_formats import TIMEOUT_SECONDS, NestedHookFormat
from ctxup.editors.permissions import Grant, Permissions
from ctxup.editors.policies import denied_by, last_value, lists_at, managed_folder, not_allowed_by
from ctxup.engine.entry_values import Entry


class Gemini(Editor):
    id = "gemini"
    name = "Gemini CLI"
    skills = Skills(user=(".agents", ".gemini"), project=(".agents", ".gemini"))
    aliases = ("gemini-cli",)
    commands = ("gemini",)
    variables = ("GEMINI_CLI_HOME",)
    dialect = Dialect(
        remote_type="http",
        variable="${NAME}",
        oauth=True,
        rejects=STRICT_JSON - {"comments"},
        sse_type="sse",
        plain_url="either",
        cwd_key="cwd",
        timeout=MILLISECONDS,
        expands=frozenset({"${NAME:-default}", "$NAME", ".env"}),
        may_honour=(),
        passes_environment=True,
    )
    tool_name = "mcp_{server}_{tool}"
    listing = ListCommand(("gemini", "mcp", "list"), "Connected", "Disabled")
    reload_step = "start a new session in a folder that you trust"
    trust_step = "trust the folder when it asks"
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "prompt", "tool", "after-tool", "subagent")
    hooks = NestedHookFormat(
        "gemini",
        server_tool=tool_name,
        windows_shell="powershell",
        timeout=TIMEOUT_SECONDS * 1000,
        rejects=dialect.rejects,
    )
    in_terminal = True
    permissions = Permissions(
        every_tool=Grant(("trust",), True, in_entry=True), one_tool=Grant(("tools", "allowed"), tool_name, in_list=True)
    )

    def folder(self, host: Host) -> Path:
        return (host.env_path("GEMINI_CLI_HOME") or host.home) / ".gemini"

    def traces(self, host: Host) -> list[Path]:
        # The folder alone proves nothing, because Antigravity uses it too.
        return [self.folder(host) / "settings.json"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "settings.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".gemini" / "settings.json"]

    def listed_projects(self, host: Host) -> list[str]:
        folder = self.folder(host)
        return [*peek(folder / "projects.json", "json", "projects"), *peek(folder / "trustedFolders.json", "json")]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        settings = self._settings(host, project)
        for file, names in lists_at(settings, "mcp", "excluded").items():
            if name in names:
                return denied_by("mcp.excluded", file)
        # A server must be on the list of every file that has one.
        for file, names in lists_at(settings, "mcp", "allowed").items():
            if name.lower() not in (str(each).strip().lower() for each in names):
                return not_allowed_by("mcp.allowed", file)
        switches = self.folder(host) / "mcp-server-enablement.json"
        if peek(switches, "json", name.lower()).get("enabled") is False:
            return Obstacle("it is switched off", f"Run `gemini mcp enable {name}`.", switches, switched_off=True)
        return None

    def _settings(self, host: Host, project: Path | None) -> dict[Path, dict[str, Any]]:
        """Its settings files, weakest first."""
        system = managed_folder(host, linux="gemini-cli", macos="GeminiCli", windows="gemini-cli")
        files = (
            host.env_path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system / "system-defaults.json",
            self.folder(host) / "settings.json",
            *([project / ".gemini" / "settings.json"] if project else []),
            host.env_path("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or system / "settings.json",
        )
        return {file: peek(file, "json") for file in files}

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "GEMINI.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / "GEMINI.md")]

    def rules(self, host: Host, project: Path | None, server: str) -> list[RuleFile]:
        named = last_value(self._settings(host, project), "context", "fileName")
        names = filter(is_rules_file_in_project, named if isinstance(named, list) else [named])
        # If it reads AGENTS.md, one block there serves other editors too.
        files = [(project or self.folder(host)) / name for name in sorted(names, key="AGENTS.md".__ne__)]
        return [RuleFile(path) for path in files] or super().rules(host, project, server)

    def pending_trust(self, host: Host, project: Path, server: str) -> bool:
        levels = peek(self.folder(host) / "trustedFolders.json", "json")
        trusted = [
            Path(path) if level == "TRUST_FOLDER" else Path(path).parent
            for path, level in levels.items()
            if level in ("TRUST_FOLDER", "TRUST_PARENT")
        ]
        return not any(map(project.is_relative_to, trusted))

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        if last_value(self._settings(host, project), "hooksConfig", "enabled") is False:
            return ["Gemini CLI runs no hooks while hooksConfig.enabled is false in its settings."]
        return []

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".gemini" if project else self.folder(host)) / "settings.json"
