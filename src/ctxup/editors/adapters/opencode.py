"""OpenCode."""

from dataclasses import replace
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import (
    ConfigFile,
    Editor,
    ListCommand,
    Obstacle,
    RuleFile,
    Shadow,
    Skills,
    existing,
    mentions,
    merged_layers,
    peek,
)
from ctxup.editors.dialect import MILLISECONDS, Dialect
from ctxup.editors.hook_plugins import PluginHookFormat
from ctxup.editors.permissions import NEVER_ASKS
from ctxup.editors.policies import ASK_ADMINISTRATOR, managed_folder
from ctxup.engine.entry_values import Entry
from ctxup.engine.goal import Artifact
from ctxup.engine.slots import FileSlot
from ctxup.servers.model import Stdio


class OpenCodeDialect(Dialect):
    def stdio_fields(self, server: Stdio) -> Entry:
        return {"command": [server.command, *server.args], **self.spell_values(self.env_key, server.env)}


DIALECT = OpenCodeDialect(
    container=("mcp",),
    stdio_type="local",
    remote_type="remote",
    env_key="environment",
    variable="{env:NAME}",
    oauth=True,
    remote_only=("oauth",),
    defaults={"enabled": True},
    plain_url="either",
    expands=frozenset({"{file:path}"}),
    timeout=MILLISECONDS,
    switch="enabled",
    passes_environment=True,
)

_NO_RETRIES = """\
# Written by ctxup. Once there is a plugin, the editor waits for `npm install` in this folder before it starts.
# Without a network, npm's retries would hold up every start for over a minute.
fetch-retries=0
"""


def npm_settings(*folders: Path) -> list[Artifact]:
    """Returns an `.npmrc` for each config folder that has none of the user's, so that an offline start stays quick."""
    files = dict.fromkeys(folder / ".npmrc" for folder in folders)
    return [
        Artifact(file, FileSlot(), _NO_RETRIES, lambda text: text.split() == _NO_RETRIES.split(), "keep")
        for file in files
        if not existing(file) or mentions(file, "# Written by ctxup.")
    ]


def offline_start_notes(editor: Editor, host: Host, folder: Path, project: Path | None) -> list[str]:
    """Warns if the editor has failed to install its packages in its user-level `folder`, and npm would retry there."""
    npmrc = folder / ".npmrc"
    # The editor writes the .gitignore just before it tries.
    has_failed = existing(folder / ".gitignore") and not existing(folder / "node_modules")
    gets_ours = project is None and not existing(npmrc)
    if not has_failed or gets_ours or mentions(npmrc, "fetch-retries"):
        return []
    return [
        f"With a plugin, {editor.name} waits over a minute at each start until it has reached the npm registry once. "
        f"If it cannot, add `fetch-retries=0` to {host.pretty(npmrc)}."
    ]


class OpenCode(Editor):
    id = "opencode"
    name = "OpenCode"
    skills = Skills(
        user=(".agents", ".claude", ".config/opencode", ".opencode"), project=(".agents", ".claude", ".opencode")
    )
    commands = ("opencode",)
    variables = ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "XDG_CONFIG_HOME")
    # Without a schema, OpenCode adds one itself, and uninstall could then no longer remove a file that we created.
    dialect = replace(DIALECT, scaffold={"$schema": "https://opencode.ai/config.json"})
    tool_name = "{server}_{tool}"
    listing = ListCommand(("opencode", "mcp", "list"), r"\bconnected\b", "needs auth")
    reload_step = "start a new session"
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "prompt", "tool", "after-tool", "subagent")
    hooks = PluginHookFormat("opencode", source="opencode.js", server_tool=tool_name)
    in_terminal = True
    refused_types = ("http",)
    permissions = NEVER_ASKS

    def folder(self, host: Host) -> Path:
        return host.env_path("OPENCODE_CONFIG_DIR") or host.xdg_config / "opencode"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host), host.home / ".opencode"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        if named := host.env_path("OPENCODE_CONFIG"):
            return [named]
        layers = [self.folder(host) / name for name in ("opencode.jsonc", "opencode.json", "config.json")]
        return [*merged_layers(server, *layers, default=layers[1])]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        names = ("opencode.jsonc", "opencode.json")
        layers = [folder / name for folder in (project / ".opencode", project) for name in names]
        return [*merged_layers(server, *layers, default=layers[-1])]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        folder = managed_folder(host, linux="opencode", macos="opencode", windows="opencode")
        for file in (folder / "opencode.json", folder / "opencode.jsonc"):
            if peek(file, "json", "mcp", name).get("enabled") is False:
                return Obstacle("your organisation has switched it off", ASK_ADMINISTRATOR, file)
        return None

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md"), RuleFile(host.home / ".claude" / "CLAUDE.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / "AGENTS.md"), RuleFile(project / "CLAUDE.md")]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        own, fallback = self.rules(host, project, "")
        return [Shadow((own.path,), (fallback.path,), "repository")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".opencode" if project else self.folder(host)) / "plugins"

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        return offline_start_notes(self, host, self.folder(host), project)

    def hook_companions(self, host: Host, project: Path | None) -> list[Artifact]:
        if project:
            return npm_settings(project / ".opencode")
        # It waits for each of its config folders, and its installer creates ~/.opencode.
        return npm_settings(self.folder(host), *existing(host.xdg_config / "opencode", host.home / ".opencode"))
