"""Devin's hook protocol."""

import json

from ctxup.hooks.event import AFTER_TOOL, EDIT, READ, SEARCH, SHELL
from ctxup.hooks.protocol import BASIC_EVENTS, HookProtocol


class DevinProtocol(HookProtocol):
    id = "devin"
    rule_files = ("AGENTS.md", "CLAUDE.md", ".devin/rules/*.md", ".cursor/rules/*.mdc", ".windsurf/rules/*.md")
    events = {**BASIC_EVENTS, "PostToolUse": AFTER_TOOL}
    tools = {SHELL: ("exec",), READ: ("read",), EDIT: ("edit", "write"), SEARCH: ("grep", "glob")}
    can_hint = False

    def denial(self, reason: str) -> tuple[str, int]:
        return json.dumps({"decision": "block", "reason": reason}), 0


PROTOCOL = DevinProtocol()
