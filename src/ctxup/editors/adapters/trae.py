"""Trae."""

import re
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, Obstacle, RuleFile, Skills, existing, frontmatter
from ctxup.editors.dialect import Dialect
from ctxup.engine.entry_values import Entry
from ctxup.servers.model import Server, Stdio


class UserDialect(Dialect):
    """Trae's `command` may not contain a space, so such a path becomes an argument of a program that starts it."""

    def stdio_fields(self, server: Stdio) -> Entry:
        if starter := _starter_for(server.command, server.args):
            server = server._replace(command=starter[0], args=(*starter[1:], server.command, *server.args))
        return super().stdio_fields(server)

    def read(self, entry: Entry) -> Server | None:
        server = super().read(entry)
        if isinstance(server, Stdio):
            for index, word in enumerate(server.args):
                if (server.command, *server.args[:index]) == _starter_for(word, server.args[index + 1 :]):
                    return server._replace(command=word, args=server.args[index + 1 :])
        return server


def _starter_for(command: str, args: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the words to put first. There are none if no starter is needed, or if it would misread the rest."""
    if " " in command and command.startswith("/") and "=" not in command:
        return ("/usr/bin/env",)
    if (
        " " in command
        and re.match(r"[A-Za-z]:[\\/]", command)
        and not re.search(r'[&|<>^%!"\r\n]', "".join((command, *args)))
    ):
        return ("cmd", "/d", "/c", "call")
    return ()


class Trae(Editor):
    id = "trae"
    name = "Trae"
    skills = Skills(user=(".trae",), project=(".trae",))
    commands = ("trae",)
    variables = ("XDG_CONFIG_HOME",)
    trust_step = "turn on project-level MCP in its settings"

    def traces(self, host: Host) -> list[Path]:
        return [host.app_data / "Trae", host.app_data / "Trae CN"]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        editions = self.traces(host)
        dialect = UserDialect(**vars(self.dialect))
        return [ConfigFile(folder / "User" / "mcp.json", dialect) for folder in existing(*editions) or editions[:1]]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".trae" / "mcp.json"]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        if " " in str(entry.get("command", "")):
            return Obstacle("its command contains a space", "Start it through a link or script whose path has none.")
        return None

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        usual, chinese = self.traces(host)
        rules = host.home / (".trae-cn" if chinese.exists() and not usual.exists() else ".trae") / "user_rules"
        # Sources disagree on whether this is a folder or a file.
        note = "Trae's user rules are known only from third parties. Check that they appear under Settings > Rules."
        return [RuleFile(rules if rules.is_file() else rules / f"{server}.md", note_when_new=note)]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".trae" / "rules" / f"{server}.md", frontmatter("alwaysApply: true"))]
