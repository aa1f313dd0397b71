"""Gemini CLI's hook protocol."""

import json

from ctxup.hooks.event import AFTER_TOOL, BEFORE_TOOL, EDIT, PROMPT, READ, SEARCH, SHELL, START
from ctxup.hooks.protocol import HookProtocol


class GeminiProtocol(HookProtocol):
    id = "gemini"
    events = {"SessionStart": START, "BeforeAgent": PROMPT, "BeforeTool": BEFORE_TOOL, "AfterTool": AFTER_TOOL}
    tools = {
        SHELL: ("run_shell_command",),
        READ: ("read_file",),
        EDIT: ("replace", "write_file"),
        SEARCH: ("grep_search", "search_file_content", "glob"),
    }
    tool_name = "mcp_{server}_{tool}"
    can_hint = False

    def denial(self, reason: str) -> tuple[str, int]:
        return json.dumps({"decision": "deny", "reason": reason}), 0


PROTOCOL = GeminiProtocol()
