"""GitHub Copilot in JetBrains IDEs."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.adapters.vscode import instructions_file
from ctxup.editors.base import ConfigFile, Editor, RuleFile
from ctxup.editors.dialect import Dialect


class CopilotJetBrains(Editor):
    id = "copilot-jetbrains"
    name = "Copilot for JetBrains"
    variables = ("XDG_CONFIG_HOME",)
    dialect = Dialect(container=("servers",), stdio_type="stdio", headers_inside="requestInit", plain_url="either")

    def folder(self, host: Host) -> Path:
        return (host.local_app_data if host.system == "windows" else host.xdg_config) / "github-copilot" / "intellij"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "global-copilot-instructions.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [instructions_file(project / ".github", server)]
