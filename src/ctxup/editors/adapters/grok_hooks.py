"""Grok Build's hook protocol."""

from ctxup.hooks.event import AFTER_TOOL, EDIT, READ, SEARCH, SHELL, HookEvent, Payload
from ctxup.hooks.protocol import BASIC_EVENTS, HookProtocol


class GrokProtocol(HookProtocol):
    id = "grok"
    rule_files = ("AGENTS.md", "CLAUDE.md", ".grok/rules/*.md")
    events = {**BASIC_EVENTS, "PostToolUse": AFTER_TOOL}
    tools = {
        SHELL: ("run_terminal_command",),
        READ: ("read_file",),
        EDIT: ("search_replace", "write"),
        SEARCH: ("grep",),
    }
    tool_name = "{server}__{tool}"
    may_drop_context = True

    def read(self, payload: Payload) -> HookEvent | None:
        event = super().read(payload)
        if event:
            event.missed_earlier_context = True  # It passes on only what a tool hook says.
            event.subagent = event.conversation if payload.get("subagentType") else ""
        return event


PROTOCOL = GrokProtocol()
