"""LM Studio."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, existing
from ctxup.editors.dialect import STRICT_JSON, Dialect


class LMStudio(Editor):
    id = "lm-studio"
    name = "LM Studio"
    aliases = ("lmstudio",)
    commands = ("lms",)
    has_projects = False
    dialect = Dialect(plain_url="either", rejects=STRICT_JSON)
    install_link = "lmstudio://add_mcp?name={name}&config={entry_base64}"
    reload_step = "turn on the server in the chat's Program tab"
    unload_step = "restart the editor"

    def traces(self, host: Host) -> list[Path]:
        # An installation that began with an older version keeps the second folder.
        return [host.home / ".lmstudio", host.home / ".cache" / "lm-studio"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        folders = self.traces(host)
        return [folder / "mcp.json" for folder in existing(*folders) or folders[:1]]
