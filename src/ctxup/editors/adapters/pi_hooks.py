"""The hook protocol of our extension for pi, `editors/plugins/pi.js`, which speaks Claude Code's."""

from ctxup.hooks.event import AFTER_TOOL, EDIT, READ, SEARCH, SHELL
from ctxup.hooks.protocol import BASIC_EVENTS, HookProtocol


class PiProtocol(HookProtocol):
    id = "pi"
    rule_files = ("AGENTS.override.md or AGENTS.md or CLAUDE.md",)
    events = {**BASIC_EVENTS, "PostToolUse": AFTER_TOOL}
    tools = {SHELL: ("bash", "powershell"), READ: ("read",), EDIT: ("edit", "write"), SEARCH: ("grep", "find")}
    glob_tool = "find"
    tool_name = "mcp__{server}__{tool}"
    can_hint = False


PROTOCOL = PiProtocol()
