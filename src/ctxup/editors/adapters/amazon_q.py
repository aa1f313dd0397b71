"""Amazon Q Developer in an IDE. Its CLI became Kiro's."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors import vscode_family
from ctxup.editors.base import ANY_SERVER, ConfigFile, Editor, RuleFile, existing, mentions, peek
from ctxup.editors.dialect import STRICT_JSON, Dialect


class AmazonQ(Editor):
    id = "amazon-q"
    name = "Amazon Q"
    aliases = ("amazonq",)
    dialect = Dialect(remote_type="http", switch="disabled", oauth=True, rejects=STRICT_JSON)

    def folder(self, host: Host) -> Path:
        return host.home / ".aws" / "amazonq"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host), *vscode_family.extension_traces(host, "amazonwebservices.amazon-q-vscode")]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return _files_in(self.folder(host), server)

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return _files_in(project / ".amazonq", server)

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".amazonq" / "rules" / f"{server}.md")]


def _files_in(folder: Path, server: str) -> list[Path | ConfigFile]:
    """Chooses mcp.json where Amazon Q reads it, because default.json defines the whole agent, with its tools."""
    plain, agent = folder / "mcp.json", folder / "default.json"
    if server == ANY_SERVER:
        return [plain, *existing(agent)]
    needs_agent = peek(agent, "json").get("useLegacyMcpJson") is False or mentions(agent, f'"{server}"')
    return [agent if needs_agent else plain]
