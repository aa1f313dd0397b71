"""Qwen Code's hook protocol."""

from ctxup.hooks.event import AFTER_TOOL, EDIT, READ, SEARCH, SHELL
from ctxup.hooks.protocol import BASIC_EVENTS, HookProtocol


class QwenProtocol(HookProtocol):
    id = "qwen"
    rule_files = ("AGENTS.md", "QWEN.md", ".qwen/rules/*.md", "~/.qwen/QWEN.md")
    follows_imports = True
    # It has a SubagentStart, but the reply does not reach the subagent.
    events = {**BASIC_EVENTS, "PostToolUse": AFTER_TOOL}
    tools = {
        SHELL: ("run_shell_command",),
        READ: ("read_file",),
        EDIT: ("edit", "write_file"),
        SEARCH: ("grep_search", "glob"),
    }
    tool_name = "mcp__{server}__{tool}"
    can_hint = False
    # It has a SubagentStart, but only a custom agent whose prompt names `${hook_context}` gets the reply.
    opens_subagent_after_tool = True


PROTOCOL = QwenProtocol()
