"""Kiro's hook protocol."""

from ctxup.hooks.event import PROMPT, START
from ctxup.hooks.protocol import HookProtocol


class KiroProtocol(HookProtocol):
    id = "kiro"
    rule_files = ("AGENTS.md", ".kiro/steering/*.md")
    events = {"SessionStart": START, "UserPromptSubmit": PROMPT}
    neutral = ""
    can_hint = False
    can_deny = False

    def context(self, event: str, text: str) -> str:
        return text


PROTOCOL = KiroProtocol()
