"""Kilo Code: version 7, and the extension's older files."""

from dataclasses import replace
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors import vscode_family
from ctxup.editors.adapters import opencode
from ctxup.editors.base import (
    ConfigFile,
    Editor,
    ListCommand,
    RuleFile,
    Skills,
    existing,
    first_existing,
    merged_layers,
)
from ctxup.editors.dialect import SECONDS, STRICT_JSON, Dialect
from ctxup.editors.hook_plugins import PluginHookFormat
from ctxup.editors.permissions import Grant, Permissions
from ctxup.engine.goal import Artifact

_EXTENSION = "kilocode.kilo-code"
_LEGACY_DIALECT = Dialect(
    remote_type="streamable-http",
    rejects=STRICT_JSON,
    sse_type="sse",
    cwd_key="cwd",
    timeout=SECONDS,
    switch="disabled",
)
# In a project file Kilo drops an entry that refers to a variable.
_PROJECT_DIALECT = replace(opencode.DIALECT, variable="", expands=frozenset())


class Kilo(Editor):
    id = "kilo"
    name = "Kilo Code"
    skills = Skills(
        user=(".agents", ".claude", ".config/kilo", ".kilo", ".kilocode"),
        project=(".agents", ".claude", ".kilo", ".kilocode"),
    )
    other_rule_files = (".kilocoderules",)
    aliases = ("kilo-code",)
    commands = ("kilo",)
    variables = ("KILO_CONFIG", "KILO_CONFIG_DIR", *vscode_family.VARIABLES)
    dialect = opencode.DIALECT
    listing = ListCommand(("kilo", "mcp", "list"), r"\bconnected\b", "needs auth")
    tool_name = "{server}_{tool}"
    also_reads = ("AGENTS.md",)
    # A pattern such as `git_*` would also match the tools of a server called git_hub.
    permissions = Permissions(one_tool=Grant(("permission", tool_name), "allow"))
    hooks = PluginHookFormat("kilo", source="opencode.js", server_tool=tool_name)
    seen_working = ("entry", "rules", "hooks")
    hooks_seen = ("start", "prompt", "tool", "after-tool", "subagent")

    def folder(self, host: Host) -> Path:
        return host.env_path("KILO_CONFIG_DIR") or host.xdg_config / "kilo"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host), *vscode_family.extension_traces(host, _EXTENSION)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        layers = [self.folder(host) / name for name in ("kilo.jsonc", "kilo.json")]
        named = host.env_path("KILO_CONFIG")
        current = [named] if named else merged_layers(server, *layers, default=layers[0])
        storage = vscode_family.extension_storage(host, _EXTENSION)
        old = existing(*(folder / "settings" / "mcp_settings.json" for folder in storage))
        return [*current, *(ConfigFile(file, _LEGACY_DIALECT, vscode_family.command_prefix(file)) for file in old)]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        layers = [folder / name for folder in (project / ".kilo", project) for name in ("kilo.jsonc", "kilo.json")]
        current = merged_layers(server, *layers, default=project / "kilo.jsonc")
        old = existing(project / ".kilocode" / "mcp.json", project / ".kilo" / "mcp.json")
        return [
            *(ConfigFile(file, _PROJECT_DIALECT) for file in current),
            *(ConfigFile(file, _LEGACY_DIALECT) for file in old),
        ]

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        return [file for file in self.configs(host, None, server) if file.dialect is not _LEGACY_DIALECT]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return self.project_rules(host.home, server)

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        # The default is .kilocode, because both old and new versions read it.
        folder = first_existing(project / ".kilo" / "rules", project / ".kilocode" / "rules")
        return [RuleFile(folder / f"{server}.md")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".kilo" if project else self.folder(host)) / "plugins"

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        return opencode.offline_start_notes(self, host, self.folder(host), project)

    def hook_companions(self, host: Host, project: Path | None) -> list[Artifact]:
        return opencode.npm_settings(project / ".kilo" if project else self.folder(host))
