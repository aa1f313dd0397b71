"""Visual Studio."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.adapters.vscode import instructions_file
from ctxup.editors.base import ConfigFile, Editor, RuleFile
from ctxup.editors.dialect import Dialect


class VisualStudio(Editor):
    id = "visual-studio"
    name = "Visual Studio"
    dialect = Dialect(
        container=("servers",),
        stdio_type="stdio",
        remote_type="http",
        sse_type="sse",
        expands=frozenset({"${input:id}"}),
        oauth=True,
        # Claude Code reads the same file, and reports an error if its own key is missing.
        scaffold={"mcpServers": {}},
    )
    reload_step = "turn on the server's tools in the chat's tool picker"
    unload_step = "restart the editor"

    def traces(self, host: Host) -> list[Path]:
        return [host.local_app_data / "Microsoft" / "VisualStudio"] if host.system == "windows" else []

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [host.home / ".mcp.json"]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(host.home / "copilot-instructions.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [instructions_file(project / ".github", server)]
