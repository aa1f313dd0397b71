"""Claude Desktop."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, existing
from ctxup.editors.dialect import STRICT_JSON, Dialect


class ClaudeDesktop(Editor):
    id = "claude-desktop"
    name = "Claude Desktop"
    variables = ("XDG_CONFIG_HOME",)
    dialect = Dialect(url_key="", rejects=STRICT_JSON, may_honour=())
    has_projects = False
    reload_step = "quit it fully, from the tray or menu bar too, and open it again"

    def traces(self, host: Host) -> list[Path]:
        if host.system != "windows":
            return [host.app_data / "Claude"]
        # The Store (MSIX) build sees a private copy of AppData.
        packages = host.local_app_data / "Packages"
        return [host.app_data / "Claude", *sorted(packages.glob("Claude_*"))]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        usual, *packages = self.traces(host)
        folders = [*existing(usual), *(package / "LocalCache" / "Roaming" / "Claude" for package in packages)]
        return [folder / "claude_desktop_config.json" for folder in folders or [usual]]
