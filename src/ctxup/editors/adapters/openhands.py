"""The OpenHands CLI."""

import re
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Skills, existing, peek
from ctxup.editors.dialect import STRICT_JSON, Dialect
from ctxup.editors.hook_formats import NestedHookFormat

_HOOK_FILE = Path(".openhands", "hooks.json")


class OpenHandsHookFormat(NestedHookFormat):
    """The events may be at the top or under `hooks`, and spelled in two ways. A mixture breaks the whole file."""

    def keys(self, name: str, file: Path, in_project: bool) -> tuple[str, ...]:
        container = self.container if "hooks" in peek(file, "json") else ()
        snake_case = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
        return (*container, name if name in peek(file, "json", *container) else snake_case)


class OpenHands(Editor):
    id = "openhands"
    name = "OpenHands"
    commands = ("openhands",)
    variables = ("OPENHANDS_PERSISTENCE_DIR",)
    in_terminal = True
    seen_working = ("entry", "rules", "hooks", "skills")
    hooks_seen = ("start", "tool")
    dialect = Dialect(
        type_key="transport", remote_type="http", sse_type="sse", cwd_key="cwd", switch="enabled", rejects=STRICT_JSON
    )
    also_reads = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
    skills = Skills(user=(".agents", ".openhands"), project=(".agents", ".openhands"))
    hooks = OpenHandsHookFormat("openhands", server_tool=".*{tool}", rejects=STRICT_JSON)
    reload_step = "start a new session"

    def folder(self, host: Host) -> Path:
        return host.env_path("OPENHANDS_PERSISTENCE_DIR") or host.home / ".openhands"

    def traces(self, host: Host) -> list[Path]:
        return [self.folder(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [self.folder(host) / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        # It loads a plain file in this folder whole, but only one for each name, whether a skill's or a project's.
        # Its variable moves neither rules nor hooks.
        return [RuleFile(host.home / ".openhands" / "skills" / f"{server}-user-rules.md")]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".openhands" / "skills" / f"{server}-rules.md")]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        if project:  # A new file in a project would hide all of each teammate's own hooks.
            return next(iter(existing(project / _HOOK_FILE)), None)
        # On Windows it runs hooks with cmd.exe, for which we write no command.
        return None if host.system == "windows" else host.home / _HOOK_FILE
