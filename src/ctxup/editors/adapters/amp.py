"""Amp."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, ListCommand, Obstacle, RuleFile, Shadow, Skills, first_existing, peek
from ctxup.editors.dialect import Dialect
from ctxup.editors.permissions import NEVER_ASKS
from ctxup.editors.policies import command_of, lists_at, managed_folder, matches_wildcard
from ctxup.engine.entry_values import Entry, value_at

# Amp loads these only where there is no AGENTS.md.
_FALLBACKS = ("AGENT.md", "CLAUDE.md")


class Amp(Editor):
    id = "amp"
    name = "Amp"
    skills = Skills(user=(".agents", ".claude", ".config/agents", ".config/amp"), project=(".agents", ".claude"))
    commands = ("amp",)
    variables = ("AMP_SETTINGS_FILE",)
    dialect = Dialect(container=("amp.mcpServers",), variable="${NAME}", oauth=True, plain_url="either")
    listing = ListCommand(("amp", "mcp", "list"))
    trust_step = "run `amp mcp approve` with the server's name"
    in_terminal = True
    permissions = NEVER_ASKS

    def folder(self, host: Host) -> Path:
        return host.home / ".config" / "amp"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host), *filter(None, [host.env_path("AMP_SETTINGS_FILE")])]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [host.env_path("AMP_SETTINGS_FILE") or _settings(self.folder(host))]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [_settings(project / ".amp")]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        managed = managed_folder(host, linux="ampcode", macos="ampcode", windows="ampcode") / "managed-settings.json"
        files = [managed, *(config.path for place in (project, None) for config in self.configs(host, place, name))]
        program, *args = command_of(entry) or [None]
        values = {"url": entry.get("url"), "command": program, "args": " ".join(map(str, args))}
        for file, rules in lists_at({file: peek(file, "json") for file in files}, "amp.mcpPermissions").items():
            for rule in rules:  # The first rule that matches decides.
                wanted = value_at(rule, ("matches",))
                patterns = wanted.items() if isinstance(wanted, dict) else ()
                if patterns and all(
                    values.get(key) is not None and matches_wildcard(str(values[key]), each) for key, each in patterns
                ):
                    fix = "Put a rule that allows it first, or ask whoever manages the file."
                    return (
                        Obstacle("amp.mcpPermissions rejects it", fix, file) if rule.get("action") == "reject" else None
                    )
        return None

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(self.folder(host) / "AGENTS.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / name) for name in ("AGENTS.md", *_FALLBACKS)]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        if project is None:
            return []
        usual, singular, claudes = (file.path for file in self.project_rules(project, ""))
        return [Shadow((usual,), (singular,)), Shadow((usual, singular), (claudes,))]


def _settings(folder: Path) -> Path:
    return first_existing(folder / "settings.json", folder / "settings.jsonc", folder / "settings.json")
