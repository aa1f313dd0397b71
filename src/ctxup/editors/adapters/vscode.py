"""VS Code with GitHub Copilot, and its variants."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from ctxup.base.host import Host
from ctxup.editors import vscode_family
from ctxup.editors.base import ConfigFile, Editor, Obstacle, RuleFile, Skills, frontmatter, peek
from ctxup.editors.dialect import Dialect
from ctxup.editors.hook_commands import Shell
from ctxup.editors.hook_formats import HookCommand, HookFormat
from ctxup.editors.policies import ASK_ADMINISTRATOR, obstacle_in_rules
from ctxup.engine.entry_values import Entry

_ALWAYS = frontmatter('applyTo: "**"')
# With these values of chat.mcp.access, it starts no server that mcp.json defines by hand.
_CLOSED = ("none", "registry")


class CopilotHookFormat(HookFormat):
    command_keys: ClassVar[Mapping[Shell, str]] = {"sh": "bash", "powershell": "powershell"}

    def item(self, name: str, command: HookCommand, matcher: str) -> dict[str, Any]:
        lines = {key: command.lines[shell] for shell, key in self.command_keys.items()}
        return {"type": "command", **lines, "timeoutSec": self.timeout}


class VSCode(Editor):
    id = "vscode"
    name = "VS Code"
    skills = Skills(user=(".agents", ".claude", ".copilot"), project=(".agents", ".claude", ".github"))
    other_rule_files = (".github/copilot-instructions.md",)
    aliases = ("copilot",)
    commands = ("code", "code-insiders", "codium")
    variables = vscode_family.VARIABLES
    dialect = Dialect(
        container=("servers",),
        stdio_type="stdio",
        remote_type="http",
        variable="${env:NAME}",
        oauth=True,
        stdio_only=("sandboxEnabled",),
        remote_only=("oauth",),
        sse_type="sse",
        cwd_key="cwd",
        expands=frozenset({"${workspaceFolder}", "${input:id}"}),
        may_honour=(),
        passes_environment=True,
    )
    also_reads = ("AGENTS.md", "CLAUDE.md")
    install_link = "vscode:mcp/install?{named_entry}"
    reload_step = "run 'MCP: List Servers' and start the server"
    unload_step = "restart the editor"
    trust_step = "trust the workspace, and the server when it asks"
    hooks = CopilotHookFormat("copilot", windows_shell="powershell", scaffold={"version": 1})
    seen_working = ("entry",)

    def traces(self, host: Host) -> list[Path]:
        return [folder.parent for folder in vscode_family.user_folders(host)]

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        return [
            ConfigFile(folder / "mcp.json", self.dialect, vscode_family.command_prefix(folder))
            for user in vscode_family.user_folders(host) or [vscode_family.default_user_folder(host)]
            for folder in (user, *vscode_family.profile_folders(user))
        ]

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".vscode" / "mcp.json"]

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        # On the other systems, policies are not in a file that we can read.
        policy_file = host.root / "etc/vscode/policy.json"
        policy = peek(policy_file, "json") if host.system == "linux" else {}
        if policy.get("ChatMCP") in _CLOSED:
            return Obstacle(f"the ChatMCP policy is {policy['ChatMCP']}", ASK_ADMINISTRATOR, policy_file)
        files = (folder / "settings.json" for folder in vscode_family.user_folders(host))
        settings = {file: peek(file, "json") for file in files}
        for file, data in settings.items():
            if data.get("chat.mcp.access") in _CLOSED:
                return Obstacle(f"chat.mcp.access is {data['chat.mcp.access']}", 'Set it to "all".', file)
        return obstacle_in_rules(
            {policy_file: policy}, name, entry, allow="ChatAllowedMcpServers", deny="ChatDeniedMcpServers"
        ) or obstacle_in_rules(settings, name, entry, allow="chat.mcp.allowedServers", deny="chat.mcp.deniedServers")

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [instructions_file(host.home / ".copilot", server)]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [instructions_file(project / ".github", server)]

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        return (project / ".github" if project else host.home / ".copilot") / "hooks" / "ctxup.json"


def instructions_file(folder: Path, server: str) -> RuleFile:
    return RuleFile(folder / "instructions" / f"{server}.instructions.md", _ALWAYS)
