"""Goose."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills
from ctxup.editors.dialect import SECONDS, Dialect
from ctxup.editors.permissions import NEVER_ASKS
from ctxup.engine.entry_values import WantedEntry
from ctxup.servers.model import Remote, Server, placeholders_in, values_of


class GooseDialect(Dialect):
    """An entry repeats its own name, and lists the variables that its URL and headers use."""

    def takes_variables(self, server: Server) -> bool:
        return isinstance(server, Remote)

    def render(self, name: str, server: Server) -> WantedEntry:
        wanted = super().render(name, server)
        values = values_of(server) if isinstance(server, Remote) else ()
        used = [each.name for each in placeholders_in(*values)]
        return wanted._replace(fields={"name": name, **wanted.fields, **({"env_keys": used} if used else {})})


class Goose(Editor):
    id = "goose"
    name = "Goose"
    skills = Skills(
        user=(".agents", ".claude", ".config/agents", ".config/goose"), project=(".agents", ".claude", ".goose")
    )
    variables = ("GOOSE_PATH_ROOT", "XDG_CONFIG_HOME")
    dialect = GooseDialect(
        container=("extensions",),
        syntax="yaml",
        stdio_type="stdio",
        remote_type="streamable_http",
        command_key="cmd",
        env_key="envs",
        url_key="uri",
        variable="${NAME}",
        oauth=True,
        defaults={"enabled": True},
        timeout=SECONDS,
        switch="enabled",
        passes_environment=True,
    )
    also_reads = ("AGENTS.md",)
    reload_step = "start a new session"
    in_terminal = True
    permissions = NEVER_ASKS
    seen_working = ("entry", "rules")

    def folder(self, host: Host) -> Path:
        if root := host.env_path("GOOSE_PATH_ROOT"):
            return root / "config"
        return host.app_data / "Block" / "goose" / "config" if host.system == "windows" else host.xdg_config / "goose"

    def traces(self, host: Host) -> list[Path]:
        # We do not look for the `goose` command, because a database migration tool has the same name.
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "config.yaml"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return self.project_rules(self.folder(host), server)

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".goosehints")]
