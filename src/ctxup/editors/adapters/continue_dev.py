"""Continue. Its IDE extensions load config.yaml and the mcpServers folders, but its CLI only config.yaml."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from ctxup.base.host import Host
from ctxup.editors import vscode_family
from ctxup.editors.base import ConfigFile, Editor, Obstacle, RuleFile, Skills, frontmatter, peek
from ctxup.editors.dialect import Dialect
from ctxup.editors.permissions import Grant, Permissions
from ctxup.engine.entry_values import Entry, value_at
from ctxup.engine.slots import EntrySlot, ListedEntrySlot
from ctxup.servers.model import Server

_HEADERS = ("requestOptions", "headers")


class ConfigYamlDialect(Dialect):
    """An entry in config.yaml has its headers under `requestOptions`."""

    def slot(self, name: str) -> EntrySlot:
        return replace(cast(ListedEntrySlot, super().slot(name)), nested=_HEADERS)

    def read(self, entry: Entry) -> Server | None:
        return super().read({"headers": value_at(entry, _HEADERS), **entry})


_CONFIG_YAML = ConfigYamlDialect(
    syntax="yaml", name_key="name", remote_type="streamable-http", sse_type="sse", cwd_key="cwd"
)


class Continue(Editor):
    id = "continue"
    name = "Continue"
    skills = Skills(user=(".continue",), project=(".claude", ".continue"))
    variables = ("CONTINUE_GLOBAL_DIR",)
    dialect = Dialect(remote_type="http", sse_type="sse")
    also_reads = ("AGENTS.md",)
    # The file is the CLI's, and names a tool without its server.
    permissions = Permissions(one_tool=Grant(("allow",), "{tool}", in_list=True))
    seen_working = ("entry", "rules")

    def folder(self, host: Host) -> Path:
        return host.env_path("CONTINUE_GLOBAL_DIR") or host.home / ".continue"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host), *vscode_family.extension_installs(host, "continue.continue")]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        own_file = ConfigFile(self.folder(host) / "mcpServers" / f"{server}.json", self.dialect)
        # A new config.yaml would hide an older config.json, and stop Continue from creating its starter file.
        config = self.folder(host) / "config.yaml"
        return [ConfigFile(config, _CONFIG_YAML, formerly=own_file) if config.exists() else own_file]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".continue" / "mcpServers" / f"{server}.json"]

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        return [ConfigFile(self.folder(host) / "permissions.yaml", Dialect(syntax="yaml"))]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        if not host.which("cn"):
            return None
        config = self.folder(host) / "config.yaml"
        if not config.exists():
            fix = "Start `cn` once to create it, then run `ctxup update-configs`."
            return Obstacle("its CLI reads servers only from config.yaml, which does not exist yet", fix, config)
        is_in_project = project and self.configs(host, project, name)[0].path.exists()
        if is_in_project and name not in _CONFIG_YAML.entries_in(peek(config, "yaml")):
            return Obstacle("its CLI reads no project's servers", "Set the server up with --scope global too.")
        return None

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [_rule_file(self.folder(host), server)]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [_rule_file(project / ".continue", server)]


def _rule_file(folder: Path, server: str) -> RuleFile:
    return RuleFile(folder / "rules" / f"{server}.md", frontmatter("alwaysApply: true"))
