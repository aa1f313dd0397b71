"""Kimi Code."""

from pathlib import Path
from typing import Any

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills
from ctxup.editors.dialect import STRICT_JSON, Dialect, Timeout
from ctxup.editors.hook_commands import Shell
from ctxup.editors.hook_formats import HookCommand, HookFormat
from ctxup.editors.permissions import Grant, Permissions
from ctxup.engine.entry_values import Entry
from ctxup.servers.model import Remote, Server, Variable


class KimiDialect(Dialect):
    """Kimi Code expands no variables, but an entry may name the one that holds its token."""

    def read(self, entry: Entry) -> Server | None:
        server, token = super().read(entry), entry.get("bearerTokenEnvVar")
        if isinstance(server, Remote) and token:
            return server._replace(headers={**server.headers, "Authorization": Variable(str(token), "Bearer ")})
        return server


class KimiHookFormat(HookFormat):
    """All hooks are in one array of tables, and each hook names its event."""

    syntax = "toml"

    def keys(self, name: str, file: Path, in_project: bool) -> tuple[str, ...]:
        return self.container

    def item(self, name: str, command: HookCommand, matcher: str) -> dict[str, Any]:
        return {"event": name, **super().item(name, command, matcher)}

    def commands_in(self, name: str, item: dict[str, Any], shell: Shell) -> list[Any]:
        return [item.get("command")] if item.get("event") == name else []


class Kimi(Editor):
    id = "kimi"
    name = "Kimi Code"
    aliases = ("kimi-code",)
    commands = ("kimi",)
    variables = ("KIMI_CODE_HOME",)
    in_terminal = True
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "tool")
    dialect = KimiDialect(
        type_key="transport",
        sse_type="sse",
        cwd_key="cwd",
        timeout=Timeout("toolTimeoutMs", 1000),
        switch="enabled",
        oauth=True,
        remote_only=("bearerTokenEnvVar", "auth"),
        rejects=STRICT_JSON,
        more_read_keys=("bearerTokenEnvVar",),
    )
    tool_name = "mcp__{server}__{tool}"
    also_reads = ("AGENTS.md",)
    also_reads_at_home = (".agents/AGENTS.md",)
    skills = Skills(user=(".agents", ".kimi-code"), project=(".agents", ".kimi-code"))
    hooks = KimiHookFormat("kimi")
    permissions = Permissions(
        every_tool=Grant(("permission", "rules"), {"decision": "allow", "pattern": "mcp__{server}__*"}, in_list=True),
        one_tool=Grant(("permission", "rules"), {"decision": "allow", "pattern": tool_name}, in_list=True),
    )
    reload_step = "start a new session"
    trust_step = "trust the folder when it asks"

    def folder(self, host: Host) -> Path:
        return host.env_path("KIMI_CODE_HOME") or host.home / ".kimi-code"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".kimi-code" / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".kimi-code" / "AGENTS.md")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        # It has no project hooks, and on Windows it runs hooks with cmd.exe, for which we write no command.
        return None if project or host.system == "windows" else self.folder(host) / "config.toml"

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        return [ConfigFile(self.folder(host) / "config.toml", Dialect(syntax="toml"))]
