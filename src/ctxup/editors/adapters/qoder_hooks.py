"""Qoder CLI's hook protocol."""

from ctxup.hooks.protocol import CLAUDE_EVENTS, HookProtocol


class QoderProtocol(HookProtocol):
    id = "qoder"
    rule_files = ("AGENTS.md", ".qoder/rules/*.md")
    events = CLAUDE_EVENTS
    tool_name = "mcp__{server}__{tool}"
    can_hint = False


PROTOCOL = QoderProtocol()
