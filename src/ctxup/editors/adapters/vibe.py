"""Mistral Vibe."""

import re
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills
from ctxup.editors.dialect import Dialect, Timeout
from ctxup.editors.permissions import Grant, Permissions
from ctxup.engine.entry_values import Entry, WantedEntry
from ctxup.servers.model import Remote, Server, Stdio, Variable

_SIGN_IN_KEYS = ("auth", "api_key_env", "api_key_header", "api_key_format")
_WORD = r""""([^"]*)"|'([^']*)'|(\S+)"""


class VibeDialect(Dialect):
    """Vibe splits a command that is a string into words, and takes headers in the entry or in its `auth` table."""

    def stdio_fields(self, server: Stdio) -> Entry:
        is_one_word = not re.search(r"""[\s"'\\]""", server.command)
        return super().stdio_fields(server) | ({} if is_one_word else {"command": [server.command]})

    def render(self, name: str, server: Server) -> WantedEntry:
        wanted = super().render(name, server)
        # It refuses to start if an entry has headers in both places.
        return wanted._replace(drop=(*wanted.drop, ("auth",))) if "headers" in wanted.fields else wanted

    def read(self, entry: Entry) -> Server | None:
        if isinstance(command := entry.get("command"), str):
            entry = {**entry, "command": ["".join(word) for word in re.findall(_WORD, command)]}
        if isinstance(auth := entry.get("auth"), dict):
            entry = {**auth, **entry}
        server = super().read(entry)
        if not (isinstance(server, Remote) and entry.get("api_key_env")):
            return server
        prefix = str(entry.get("api_key_format", "Bearer ")).removesuffix("{token}")
        key = {str(entry.get("api_key_header", "Authorization")): Variable(str(entry["api_key_env"]), prefix)}
        return server._replace(headers={**key, **server.headers})


class Vibe(Editor):
    id = "vibe"
    name = "Mistral Vibe"
    aliases = ("mistral-vibe",)
    commands = ("vibe",)
    variables = ("VIBE_HOME",)
    in_terminal = True
    seen_working = ("entry", "rules", "skills")
    dialect = VibeDialect(
        container=("mcp_servers",),
        name_key="name",
        syntax="toml",
        type_key="transport",
        stdio_type="stdio",
        remote_type="streamable-http",
        cwd_key="cwd",
        timeout=Timeout("tool_timeout_sec", 1),
        switch="disabled",
        remote_only=_SIGN_IN_KEYS,
        more_read_keys=("auth", "api_key_env", "api_key_header", "api_key_format"),
    )
    skills = Skills(user=(".agents", ".vibe"), project=(".agents", ".vibe"))
    permissions = Permissions(one_tool=Grant(("tools", "{server}_{tool}", "permission"), "always"))
    reload_step = "start a new session"
    trust_step = "trust the folder when it asks"

    def folder(self, host: Host) -> Path:
        return host.env_path("VIBE_HOME") or host.home / ".vibe"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "config.toml"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".vibe" / "config.toml"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / "AGENTS.md")]
