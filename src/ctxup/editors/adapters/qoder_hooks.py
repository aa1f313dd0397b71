"""Qoder CLI's hook protocol."""

from ctxup.hooks.protocol import HookProtocol


class QoderProtocol(HookProtocol):
    id = "qoder"
    rule_files = ("AGENTS.md", ".qoder/rules/*.md")
    tool_name = "mcp__{server}__{tool}"
    can_hint = False


PROTOCOL = QoderProtocol()
