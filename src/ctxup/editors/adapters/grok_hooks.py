"""Grok Build's hook protocol."""

from ctxup.hooks.event import EDIT, READ, SEARCH, SHELL, HookEvent, Payload
from ctxup.hooks.protocol import HookProtocol


class GrokProtocol(HookProtocol):
    id = "grok"
    rule_files = ("AGENTS.md", "CLAUDE.md", ".grok/rules/*.md")
    tools = {SHELL: ("run_terminal_command",), READ: ("read_file",), EDIT: ("search_replace",), SEARCH: ("grep",)}
    tool_name = "{server}__{tool}"
    may_drop_context = True

    def read(self, payload: Payload) -> HookEvent | None:
        event = super().read(payload)
        if event:
            event.missed_earlier_context = True  # It passes on only what a tool hook says.
        return event


PROTOCOL = GrokProtocol()
