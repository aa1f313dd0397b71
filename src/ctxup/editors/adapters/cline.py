"""Cline: the extension's two engines, and the CLI."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors import vscode_family
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills, existing
from ctxup.editors.dialect import SECONDS, STRICT_JSON, Dialect
from ctxup.editors.hook_formats import ScriptHookFormat
from ctxup.editors.permissions import Grant, Permissions

_EXTENSION = "saoudrizwan.claude-dev"
_SETTINGS = Path("settings", "cline_mcp_settings.json")


class Cline(Editor):
    id = "cline"
    name = "Cline"
    skills = Skills(user=(".agents", ".cline"), project=(".agents", ".claude", ".cline", ".clinerules"))
    commands = ("cline",)
    variables = ("CLINE_MCP_SETTINGS_PATH", "CLINE_DATA_DIR", "CLINE_DIR", *vscode_family.VARIABLES)
    # The extension expands ${env:NAME}, but the CLI reads the same file and does not.
    dialect = Dialect(
        remote_type="streamableHttp",
        oauth=True,
        rejects=STRICT_JSON,
        sse_type="sse",
        plain_url="sse",
        cwd_key="cwd",
        timeout=SECONDS,
        switch="disabled",
        expands=frozenset({"${env:NAME}"}),
    )
    also_reads = ("AGENTS.md",)
    non_rule_folders = (".clinerules/hooks",)
    hooks = ScriptHookFormat("cline", windows_shell="powershell")
    refused_types = ("http", "streamable-http")
    permissions = Permissions(one_tool=Grant(("autoApprove",), "{tool}", in_list=True, in_entry=True))
    seen_working = ("entry", "rules", "hooks")
    hooks_seen = ("start", "tool", "after-tool")

    def folder(self, host: Host) -> Path:
        return host.env_path("CLINE_DIR") or host.home / ".cline"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host), *vscode_family.extension_traces(host, _EXTENSION)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        named = host.env_path("CLINE_MCP_SETTINGS_PATH")
        new = named or (host.env_path("CLINE_DATA_DIR") or self.folder(host) / "data") / _SETTINGS
        old = [storage / _SETTINGS for storage in vscode_family.extension_storage(host, _EXTENSION)]
        # The new engine imports the old file only if the new file does not exist, so we must not create it first.
        awaits_copy = existing(*old) and not named and not new.exists()
        files = old if awaits_copy else [new, *old]
        return [ConfigFile(file, self.dialect, vscode_family.command_prefix(file)) for file in files]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        # Cline loads one rule file of each name, and the user's wins, so this one must differ from a project's.
        folder = _documents_folder(host) / "Cline" / "Rules"
        return [RuleFile(folder / f"{server}-user.md", formerly=folder / f"{server}.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        rules = project / ".clinerules"
        return [RuleFile(rules if rules.is_file() else rules / f"{server}.md")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        if project is None:
            return _documents_folder(host) / "Cline" / "Hooks"
        return None if (project / ".clinerules").is_file() else project / ".clinerules" / "hooks"


def _documents_folder(host: Host) -> Path:
    """Finds the user's Documents folder, which may be translated or moved."""
    from platformdirs import user_documents_path

    # platformdirs only knows about the real home folder, not one that `host` describes.
    return user_documents_path() if host.home == Path.home() else host.home / "Documents"
