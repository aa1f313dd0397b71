"""Qwen Code."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, ListCommand, Obstacle, RuleFile, Skills, peek
from ctxup.editors.dialect import MILLISECONDS, UTF16, Dialect
from ctxup.editors.hook_formats import TIMEOUT_SECONDS, NestedHookFormat
from ctxup.editors.permissions import Grant, Permissions
from ctxup.editors.policies import denied_by, last_value, lists_at, managed_folder, not_allowed_by
from ctxup.engine.entry_values import Entry


class Qwen(Editor):
    id = "qwen"
    name = "Qwen Code"
    skills = Skills(user=(".agents", ".qwen"), project=(".agents", ".qwen"))
    other_rule_files = ("QWEN.md",)
    aliases = ("qwen-code",)
    commands = ("qwen",)
    variables = ("QWEN_HOME",)
    # Qwen Code treats `url` as an SSE endpoint whatever the type says, so we use `httpUrl`.
    dialect = Dialect(
        url_key="httpUrl",
        variable="${NAME}",
        oauth=True,
        up_front={"alwaysLoadTools": True},
        rejects=UTF16 | {"trailing commas"},
        plain_url="sse",
        cwd_key="cwd",
        timeout=MILLISECONDS,
        expands=frozenset({"$NAME", ".env"}),
        may_honour=(),
        passes_environment=True,
    )
    tool_name = "mcp__{server}__{tool}"
    also_reads = ("AGENTS.md",)
    listing = ListCommand(("qwen", "mcp", "list"), "Connected", "Pending approval")
    reload_step = "start a new session"
    trust_step = "run `qwen mcp approve` with the server's name"
    seen_working = ("entry", "rules", "hooks")
    hooks_seen = ("start", "prompt", "tool", "after-tool", "subagent")
    hooks = NestedHookFormat(
        "qwen",
        windows_shell="powershell",
        # Up to 0.23.3 the unit is milliseconds. Later versions use seconds, but take 1000 or more for milliseconds.
        timeout=TIMEOUT_SECONDS * 1000,
        names_its_shell=True,
        rejects=dialect.rejects,
    )
    in_terminal = True
    permissions = Permissions(
        every_tool=Grant(("trust",), True, in_entry=True),
        one_tool=Grant(("permissions", "allow"), tool_name, in_list=True),
    )

    def folder(self, host: Host) -> Path:
        return host.env_path("QWEN_HOME") or host.home / ".qwen"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "settings.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".qwen" / "settings.json"]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        settings = self._settings(host, project)
        for file, patterns in lists_at(settings, "mcp", "excluded").items():
            if any(fnmatchcase(name, str(each)) for each in patterns):
                return denied_by("mcp.excluded", file)
        # Unlike Gemini CLI, it joins the lists of all files.
        allowed = lists_at(settings, "mcp", "allowed")
        if allowed and not any(fnmatchcase(name, str(each)) for patterns in allowed.values() for each in patterns):
            return not_allowed_by("mcp.allowed", list(allowed)[-1])
        return None

    def _settings(self, host: Host, project: Path | None) -> dict[Path, dict[str, Any]]:
        """Its settings files, weakest first."""
        system = managed_folder(host, linux="qwen-code", macos="QwenCode", windows="qwen-code")
        files = (
            host.env_path("QWEN_CODE_SYSTEM_DEFAULTS_PATH") or system / "system-defaults.json",
            self.folder(host) / "settings.json",
            *([project / ".qwen" / "settings.json"] if project else []),
            host.env_path("QWEN_CODE_SYSTEM_SETTINGS_PATH") or system / "settings.json",
        )
        return {file: peek(file, "json") for file in files}

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "rules" / f"{server}.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".qwen" / "rules" / f"{server}.md")]

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        if last_value(self._settings(host, project), "disableAllHooks") is True:
            return ["Qwen Code runs no hooks while disableAllHooks is set in its settings."]
        return []

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".qwen" if project else self.folder(host)) / "settings.json"
