"""Kimi Code's hook protocol."""

import json

from ctxup.hooks.event import HookEvent, Payload
from ctxup.hooks.protocol import HookProtocol, text_field


class KimiProtocol(HookProtocol):
    id = "kimi"
    rule_files = ("AGENTS.md", ".kimi-code/AGENTS.md")
    # It also has PostToolUse and SubagentStart, but discards their replies.
    tool_name = "mcp__{server}__{tool}"
    neutral = ""  # It shows the model any other output of a prompt hook, even `{}`.
    can_hint = False
    opens_with_prompt = True

    def read(self, payload: Payload) -> HookEvent | None:
        event, parts = super().read(payload), payload.get("prompt")
        if event and isinstance(parts, list):
            event.prompt = "\n".join(text_field(part, "text") for part in parts if isinstance(part, dict))
        return event

    def context(self, event: str, text: str) -> str:
        return json.dumps({"message": text})


PROTOCOL = KimiProtocol()
