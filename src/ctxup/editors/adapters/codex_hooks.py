"""Codex's hook protocol."""

from ctxup.hooks.event import EDIT, READ, SHELL
from ctxup.hooks.protocol import CLAUDE_EVENTS, HookProtocol


class CodexProtocol(HookProtocol):
    id = "codex"
    rule_files = ("AGENTS.override.md or AGENTS.md", "~/.codex/AGENTS.md")
    events = CLAUDE_EVENTS
    # It reads and searches through the shell.
    tools = {SHELL: ("Bash",), READ: ("Bash",), EDIT: ("apply_patch",)}
    context_limit, limit_unit = 10_000, "bytes"
    tool_name = "mcp__{server}__{tool}"

    def full_tool_name(self, server: str, tool: str) -> str:
        return super().full_tool_name(server.replace("-", "_"), tool)


PROTOCOL = CodexProtocol()
