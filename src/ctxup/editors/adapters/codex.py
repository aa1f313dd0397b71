"""OpenAI Codex."""

import os
import re
from pathlib import Path
from typing import Any

from ctxup.base import git
from ctxup.base.host import Host
from ctxup.base.settings import is_rules_file_in_project
from ctxup.editors.base import (
    ConfigFile,
    Editor,
    Limit,
    ListCommand,
    Obstacle,
    RuleFile,
    Shadow,
    Skills,
    existing,
    mentions,
    peek,
)
from ctxup.editors.dialect import STRICT_JSON, Dialect, Timeout
from ctxup.editors.hook_formats import NestedHookFormat
from ctxup.editors.permissions import Grant, Permissions
from ctxup.editors.policies import ASK_ADMINISTRATOR, command_of, managed_folder
from ctxup.engine.entry_values import Entry, value_at
from ctxup.servers.model import Remote, Server, Stdio, Variable

_MAX_BYTES = 32 * 1024
_OVERRIDE_NOTE = (
    "Codex's rules are in AGENTS.override.md, since a new AGENTS.md would hide your CLAUDE.md "
    "from another editor. If you add an AGENTS.md, run `ctxup update-rules`."
)


class CodexDialect(Dialect):
    """Codex does not expand variables inside values. It has separate keys that name variables instead."""

    @property
    def header_maps(self) -> tuple[str, ...]:
        return ("http_headers", "env_http_headers")

    def takes_variables(self, server: Server) -> bool:
        if isinstance(server, Stdio):
            # `env_vars` can only pass a variable on under its own name.
            return all(value == Variable(name) for name, value in server.env.items() if isinstance(value, Variable))
        return all(
            not value.prefix or (name.lower(), value.prefix) == ("authorization", "Bearer ")
            for name, value in server.headers.items()
            if isinstance(value, Variable)
        )

    def stdio_fields(self, server: Stdio) -> Entry:
        passed = [name for name, value in server.env.items() if isinstance(value, Variable)]
        fixed = {name: value for name, value in server.env.items() if name not in passed}
        return super().stdio_fields(server._replace(env=fixed)) | ({"env_vars": passed} if passed else {})

    def remote_fields(self, server: Remote) -> Entry:
        fixed = {name: value for name, value in server.headers.items() if not isinstance(value, Variable)}
        fields = super().remote_fields(server._replace(headers=fixed))
        for name, value in server.headers.items():
            if isinstance(value, Variable) and value.prefix:
                fields["bearer_token_env_var"] = value.name
            elif isinstance(value, Variable):
                fields.setdefault("env_http_headers", {})[name] = value.name
        return fields

    def read(self, entry: Entry) -> Server | None:
        server = super().read(entry)
        if isinstance(server, Stdio) and isinstance(passed := entry.get("env_vars"), list):
            return server._replace(env={**{str(name): Variable(str(name)) for name in passed}, **server.env})
        if not isinstance(server, Remote):
            return server
        named = self.read_values(entry.get("env_http_headers"))
        headers = {**server.headers, **{name: Variable(str(variable)) for name, variable in named.items()}}
        if token := entry.get("bearer_token_env_var"):
            headers["Authorization"] = Variable(str(token), "Bearer ")
        return server._replace(headers=headers)


class Codex(Editor):
    id = "codex"
    name = "Codex"
    skills = Skills(user=(".agents", ".codex"), project=(".agents", ".codex"))
    commands = ("codex",)
    variables = ("CODEX_HOME",)
    dialect = CodexDialect(
        container=("mcp_servers",),
        syntax="toml",
        headers_key="http_headers",
        helper_key="http_headers_helper",
        helper_suits_projects=False,
        oauth=True,
        bearer_only=True,
        stdio_only=("env_vars",),
        remote_only=(
            "env_http_headers",
            "bearer_token_env_var",
            "bearer_token",
            "http_headers_helper_env_vars",
            "oauth_resource",
        ),
        cwd_key="cwd",
        timeout=Timeout("tool_timeout_sec", 1),
        switch="enabled",
        may_honour=(),
    )
    tool_name = "mcp__{server}__{tool}"
    listing = ListCommand(("codex", "mcp", "list"))
    reload_step = "start a new session"
    trust_step = "trust the folder when it asks"
    hook_trust_step = "review the hooks with /hooks, or it does not run them"
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "prompt", "tool", "after-tool", "subagent")
    hooks = NestedHookFormat("codex", windows_shell="powershell", rejects=STRICT_JSON)
    in_terminal = True
    rejects_empty_keys = True
    permissions = Permissions(
        every_tool=Grant(("default_tools_approval_mode",), "approve", in_entry=True),
        one_tool=Grant(("tools", "{tool}", "approval_mode"), "approve", in_entry=True),
    )

    def folder(self, host: Host) -> Path:
        return host.env_path("CODEX_HOME") or host.home / ".codex"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "config.toml"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".codex" / "config.toml"]

    def listed_projects(self, host: Host) -> list[str]:
        return list(peek(self.folder(host) / "config.toml", "toml", "projects"))

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        file = _requirements_file(host)
        allowed = peek(file, "toml").get("mcp_servers")
        if not isinstance(allowed, dict) or _has_identity(entry, value_at(allowed, (name, "identity"))):
            return None
        return Obstacle("your organisation's list of servers lacks its name or address", ASK_ADMINISTRATOR, file)

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return self.project_rules(self.folder(host), server)

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / "AGENTS.md"), RuleFile(project / "AGENTS.override.md", note_when_new=_OVERRIDE_NOTE)]

    def rules(self, host: Host, project: Path | None, server: str) -> list[RuleFile]:
        files = super().rules(host, project, server)
        if project is None:
            return files  # The user-level file has no limit.
        fallbacks = [RuleFile(path) for path in existing(*self._rule_order(host, project)[2:])]
        limit = self._limit(host, project)
        return [file._replace(limit=limit) for file in (*files, *fallbacks)]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        order = self._rule_order(host, project)
        return [
            Shadow(tuple(order[:index]), (order[index],), skips_empty=not project) for index in range(1, len(order))
        ]

    def _rule_order(self, host: Host, project: Path | None) -> list[Path]:
        """The rule files of one folder. Codex loads only the first that exists."""
        named = self._setting(host, project, "project_doc_fallback_filenames") if project else None
        fallbacks = filter(is_rules_file_in_project, named if isinstance(named, list) else ())
        names = dict.fromkeys(("AGENTS.override.md", "AGENTS.md", *fallbacks))
        return [(project or self.folder(host)) / name for name in names]

    def _limit(self, host: Host, project: Path) -> Limit:
        """The files from the top of the repository down to the project share one limit."""
        size, above = self._setting(host, project, "project_doc_max_bytes"), git.folders_up_to_root(project)[1:]
        used = sum(file.stat().st_size for folder in above for file in existing(*self._rule_order(host, folder))[:1])
        return Limit(max(0, (size if type(size) is int else _MAX_BYTES) - used), "bytes", "project_doc_max_bytes")

    def _setting(self, host: Host, project: Path, name: str) -> Any:
        folders = [folder / ".codex" for folder in git.folders_up_to_root(project)]
        files = (folder / "config.toml" for folder in (*folders, self.folder(host)))
        values = (peek(file, "toml").get(name) for file in files if mentions(file, name))
        return next((value for value in values if value is not None), None)

    def pending_trust(self, host: Host, project: Path, server: str) -> bool:
        known = peek(self.folder(host) / "config.toml", "toml", "projects", str(project))
        return known.get("trust_level") != "trusted"

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".codex" if project else self.folder(host)) / "hooks.json"

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        file = (project / ".codex" if project else self.folder(host)) / "config.toml"
        config, required = peek(file, "toml"), peek(_requirements_file(host), "toml")
        notes = []
        # `hooks.state` only records trust. Each event is a list.
        if isinstance(hooks := config.get("hooks"), dict) and any(
            isinstance(each, list) and each for each in hooks.values()
        ):
            notes.append(
                f"Codex warns at each start when hooks are in both {host.pretty(file)} and hooks.json, "
                "but runs them all. To end the warning, move yours to hooks.json."
            )
        if any(value_at(each, ("features", "hooks")) is False for each in (config, required)):
            notes.append("Codex runs no hooks while features.hooks is false in its settings.")
        if required.get("allow_managed_hooks_only") is True:
            notes.append("Codex does not run ctxup's hooks: its managed settings set allow_managed_hooks_only.")
        return notes

    def pending_hook_trust(self, host: Host, file: Path, event: str) -> bool:
        # Codex stores a hash for each trusted hook. We can see that there is one, but not whether it still matches.
        states = peek(self.folder(host) / "config.toml", "toml", "hooks", "state")
        trusted = [
            _normalise(key) for key, state in states.items() if isinstance(state, dict) and state.get("trusted_hash")
        ]
        names = {_normalise(f"{path}:{event}") for path in (file, os.path.realpath(file))}
        return not any(name in key for key in trusted for name in names)


def _requirements_file(host: Host) -> Path:
    if host.system == "macos":
        return host.root / "etc/codex/requirements.toml"
    return managed_folder(host, linux="codex", macos="", windows="OpenAI/Codex") / "requirements.toml"


def _has_identity(entry: Entry, identity: Any) -> bool:
    """Whether the entry has the URL or command that requirements.toml gives for its name."""
    if "url" in entry:
        return _satisfies(entry["url"], value_at(identity, ("url",)))
    (program, *args), wanted = command_of(entry) or [""], value_at(identity, ("command",))
    if not isinstance(wanted, dict):
        return bool(program == wanted)
    rules = wanted.get("args") or []
    return program == wanted.get("executable") and len(args) == len(rules) and all(map(_satisfies, args, rules))


def _satisfies(text: Any, rule: Any) -> bool:
    if not isinstance(rule, dict):
        return bool(text == rule)
    if rule.get("match") == "prefix":
        return str(text).startswith(str(rule.get("value")))
    if rule.get("match") != "regex":
        return bool(text == rule.get("value"))
    try:
        return re.fullmatch(str(rule.get("expression")), str(text)) is not None
    except re.error:
        return True  # Codex has another syntax for regular expressions, so we cannot tell.


def _normalise(text: str) -> str:
    """Drops case and punctuation, so that the event SessionStart matches Codex's key `FILE:session_start:0:0`."""
    return re.sub(r"[\W_]", "", text).lower()
