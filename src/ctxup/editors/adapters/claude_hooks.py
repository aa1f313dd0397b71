"""Claude Code's hook protocol."""

from ctxup.hooks.event import SHELL, Payload
from ctxup.hooks.protocol import CLAUDE_EVENTS, CLAUDE_TOOLS, HookProtocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class ClaudeProtocol(HookProtocol):
    id = "claude"
    rule_files = (
        "CLAUDE.md or CLAUDE.local.md or AGENTS.md",
        "CLAUDE.local.md",
        ".claude/CLAUDE.md",
        ".claude/rules/*.md",
        "~/.claude/CLAUDE.md",
    )
    loads_nested_rules = True
    follows_imports = True
    events = CLAUDE_EVENTS
    tools = {**CLAUDE_TOOLS, SHELL: ("Bash", "PowerShell")}
    context_limit = 10_000
    tool_name = "mcp__{server}__{tool}"

    def real_caller(self, payload: Payload, env: "Mapping[str, str]") -> str:
        # Devin, Cursor, Grok, VS Code and Copilot CLI all run the hooks in Claude Code's settings.
        # Claude Code inherits Devin's variable when it runs in Devin's terminal, but then it names its transcript.
        if "DEVIN_PROJECT_DIR" in env and "transcript_path" not in payload:
            return "devin"
        if "cursor_version" in payload:
            return "cursor"
        if "workspaceRoot" in payload and "hookEventName" in payload:
            return "grok"
        if "timestamp" in payload:
            return "vscode"
        return self.id


PROTOCOL = ClaudeProtocol()
