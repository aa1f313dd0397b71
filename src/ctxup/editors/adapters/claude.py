"""Claude Code."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxup.base.disk import PRIVATE, read_bytes
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.launcher import PROGRAM
from ctxup.editors.base import (
    ANY_SERVER,
    ConfigFile,
    Editor,
    ListCommand,
    Obstacle,
    RuleFile,
    Shadow,
    Skills,
    first_existing,
    mentions,
    peek,
)
from ctxup.editors.dialect import MILLISECONDS, STRICT_JSON, Dialect
from ctxup.editors.hook_formats import NestedHookFormat
from ctxup.editors.permissions import Grant, Permissions
from ctxup.editors.policies import (
    ASK_ADMINISTRATOR,
    any_rule_matches,
    denied_by,
    last_value,
    lists_at,
    managed_folder,
    not_allowed_by,
)
from ctxup.engine.entry_values import Entry
from ctxup.servers.model import Server, Stdio

_RESERVED_NAMES = ("workspace", "claude-in-chrome", "computer-use", "remote-devices")


class _Dialect(Dialect):
    """Writes `/FOLDER/ctxup serve` as `ctxup serve` with FOLDER first on its PATH, and reads that back.

    A project's entry can only say `ctxup serve`. If the user's own said anything else, Claude Code would warn of
    conflicting scopes in each such project, and advise removing the team's entry. Windows has not been tried.
    """

    def stdio_fields(self, server: Stdio) -> Entry:
        program = re.fullmatch(rf"(/[^:$]*)/{PROGRAM}", server.command)
        if program and server.args == ("serve",) and "PATH" not in server.env:
            server = server._replace(command=PROGRAM, env={**server.env, "PATH": f"{program[1]}:${{PATH}}"})
        return super().stdio_fields(server)

    def read(self, entry: Entry) -> Server | None:
        env = entry["env"] if isinstance(entry.get("env"), dict) else {}
        folder = re.fullmatch(r"(/[^:$]*):\$\{PATH\}", str(env.get("PATH")))
        if folder and entry.get("command") == PROGRAM:
            others = {name: value for name, value in env.items() if name != "PATH"}
            entry = {**entry, "command": f"{folder[1]}/{PROGRAM}", "env": others}
        return super().read(entry)


class Claude(Editor):
    id = "claude"
    name = "Claude Code"
    skills = Skills(user=(".claude",), project=(".claude",))
    other_rule_files = (".claude/CLAUDE.md", "CLAUDE.local.md")
    aliases = ("claude-code",)
    commands = ("claude",)
    variables = ("CLAUDE_CONFIG_DIR",)
    dialect = _Dialect(
        stdio_type="stdio",
        remote_type="http",
        helper_key="headersHelper",
        variable="${NAME}",
        oauth=True,
        rejects=STRICT_JSON - {"a BOM"},
        sse_type="sse",
        timeout=MILLISECONDS,
        expands=frozenset({"${NAME:-default}"}),
        may_honour=(),
        passes_environment=True,
    )
    tool_name = "mcp__{server}__{tool}"
    listing = ListCommand(("claude", "mcp", "list"), "Connected", "Pending approval|Not checked|Needs authentication")
    reload_step = "start a new session"
    trust_step = "trust the folder and approve the project's server when it asks"
    remove_private_entry_step = "run `claude mcp remove {server} --scope local` in the project"
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "prompt", "tool", "after-tool", "subagent")
    hooks = NestedHookFormat("claude", rejects=STRICT_JSON - {"a BOM"})
    in_terminal = True
    refused_types = (None,)
    permissions = Permissions(
        every_tool=Grant(("permissions", "allow"), "mcp__{server}", in_list=True),
        one_tool=Grant(("permissions", "allow"), tool_name, in_list=True),
    )

    def folder(self, host: Host) -> Path:
        return host.env_path("CLAUDE_CONFIG_DIR") or host.home / ".claude"

    def user_file(self, host: Host) -> Path:
        current = (host.env_path("CLAUDE_CONFIG_DIR") or host.home) / ".claude.json"
        return first_existing(self.folder(host) / ".config.json", current)

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host), self.user_file(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        # The file is private because Claude Code will later store account details in it.
        return [ConfigFile(self.user_file(host), self.dialect, new_mode=PRIVATE)]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".mcp.json"]

    def private_config(self, host: Host, project: Path) -> ConfigFile | None:
        container = ("projects", project.as_posix(), "mcpServers")
        return ConfigFile(self.user_file(host), replace(self.dialect, container=container), new_mode=PRIVATE)

    def private_configs(self, host: Host, server: str) -> dict[Path, ConfigFile]:
        file = self.user_file(host)
        return {
            Path(project): ConfigFile(file, replace(self.dialect, container=("projects", project, "mcpServers")))
            for project, settings in peek(file, "json", "projects").items()
            if isinstance(settings, dict)
            and settings.get("mcpServers")
            and server in (ANY_SERVER, *self.dialect.entries_in(settings))
        }

    def listed_projects(self, host: Host) -> list[str]:
        return list(peek(self.user_file(host), "json", "projects"))

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        if name in _RESERVED_NAMES:
            return Obstacle("that name is reserved", f"Run `ctxup remove {name}`, and add it under another name.")
        if (only_source := _managed_folder(host) / "managed-mcp.json").exists():
            if name in peek(only_source, "json", "mcpServers"):
                return None
            return Obstacle("it loads only the servers that your organisation provides", ASK_ADMINISTRATOR, only_source)
        managed = _managed_settings(host)
        settings = self._own_settings(host, project) | managed
        return _obstacle_in_lists(settings, managed, name, entry) or self._switched_off(host, project, name, settings)

    def _own_settings(self, host: Host, project: Path | None) -> dict[Path, dict[str, Any]]:
        """The user's and the project's settings, weakest first."""
        in_project = (
            [project / ".claude" / name for name in ("settings.json", "settings.local.json")] if project else []
        )
        return {file: peek(file, "json") for file in (self.folder(host) / "settings.json", *in_project)}

    def _switched_off(self, host: Host, project: Path | None, name: str, settings: dict[Path, Any]) -> Obstacle | None:
        if project is None:
            return None
        user_file = self.user_file(host)
        known = {user_file: peek(user_file, "json", "projects", project.as_posix())}
        lists = [*lists_at(known, "disabledMcpServers").items()]
        if mentions(project / ".mcp.json", f'"{name}"'):
            lists += lists_at(known | settings, "disabledMcpjsonServers").items()
        for file, names in lists:
            if name in names:
                return Obstacle(
                    "it is switched off for this project", "Switch it on with /mcp.", file, switched_off=True
                )
        return None

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "CLAUDE.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        names = ["CLAUDE.md", f".claude/rules/{server}.md"]
        if _imports_agents(project):
            names.insert(0, "AGENTS.md")
        return [RuleFile(project / name) for name in names]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        if project is None or _imports_agents(project):
            return []
        return [
            Shadow(
                (project / "CLAUDE.md", project / "CLAUDE.local.md"),
                (project / "AGENTS.md",),
                "machine",
                skips_empty=True,
            )
        ]

    def skill_folders(self, host: Host, project: Path | None) -> list[Path]:
        return super().skill_folders(host, project) if project else [self.folder(host) / "skills"]

    def pending_trust(self, host: Host, project: Path, server: str) -> bool:
        known = peek(self.user_file(host), "json", "projects", project.as_posix())
        approvals = [peek(self.folder(host) / "settings.json", "json")]
        if known.get("hasTrustDialogAccepted"):
            approvals += [known, *(peek(file, "json") for file in project.glob(".claude/settings*.json"))]
        return not any(
            each.get("enableAllProjectMcpServers") or server in (each.get("enabledMcpjsonServers") or ())
            for each in approvals
        )

    def memory_folders(self, host: Host, project: Path) -> list[Path]:
        from ctxup.memory.setup import claude_memory_folder

        return list(filter(None, [claude_memory_folder(host, project)]))

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".claude" if project else self.folder(host)) / "settings.json"

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        return [ConfigFile(self.folder(host) / "settings.json", self.dialect)]

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        notes = []
        managed = _managed_settings(host)
        if last_value(self._own_settings(host, project) | managed, "disableAllHooks") is True:
            notes.append("Claude Code runs no hooks while disableAllHooks is set in its settings.")
        if last_value(managed, "allowManagedHooksOnly") is True:
            notes.append("Claude Code does not run ctxup's hooks: its managed settings set allowManagedHooksOnly.")
        if host.system == "windows" and not host.which("git"):
            notes.append("Claude Code needs Git for Windows to run ctxup's hooks.")
        return notes


def _managed_folder(host: Host) -> Path:
    return managed_folder(
        host, linux="claude-code", macos="ClaudeCode", windows="ClaudeCode", windows_base="Program Files"
    )


def _managed_settings(host: Host) -> dict[Path, dict[str, Any]]:
    folder = _managed_folder(host)
    files = (folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json")))
    return {file: peek(file, "json") for file in files}


def _obstacle_in_lists(settings: dict[Path, Any], managed: dict[Path, Any], name: str, entry: Entry) -> Obstacle | None:
    """The lists of all files are merged, and a denial wins."""
    for file, data in managed.items():
        locked = data.get("strictPluginOnlyCustomization")
        if locked is True or (isinstance(locked, list) and "mcp" in locked):
            return Obstacle("it loads servers only from plugins", ASK_ADMINISTRATOR, file)
    for file, rules in lists_at(settings, "deniedMcpServers").items():
        if any_rule_matches(rules, name, entry):
            return denied_by("deniedMcpServers", file)
    allowed = lists_at(managed if last_value(managed, "allowManagedMcpServersOnly") else settings, "allowedMcpServers")
    rules = [rule for each in allowed.values() for rule in each if isinstance(rule, dict)]
    # Once a rule names a command or a URL, a name is no longer enough for a server of that kind.
    by_address = [rule for rule in rules if ("serverUrl" if "url" in entry else "serverCommand") in rule]
    if allowed and not any_rule_matches(by_address or rules, name, entry):
        return not_allowed_by("allowedMcpServers", list(allowed)[-1])
    return None


def _imports_agents(project: Path) -> bool:
    """Whether the project's CLAUDE.md has an `@AGENTS.md` line outside its code blocks."""
    try:
        text = (read_bytes(project / "CLAUDE.md") or b"").decode("utf-8-sig", "replace")
    except CtxupError:
        return False
    outside_code = re.split(r"(?m)^ *(?:```|~~~).*", text)[::2] if "AGENTS.md" in text else ()
    return any(re.search(r"(?m)^ *@(?:\./)?AGENTS\.md[ \r]*$", part) for part in outside_code)
