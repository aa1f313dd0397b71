"""The OpenHands CLI's hook protocol."""

import json

from ctxup.hooks.event import BEFORE_TOOL, PROMPT, SHELL, HookEvent, Payload
from ctxup.hooks.protocol import HookProtocol, ToolCall, text_field


class OpenHandsProtocol(HookProtocol):
    id = "openhands"
    rule_files = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".openhands/skills/*.md")
    tools = {SHELL: ("terminal",)}
    can_hint = False
    opens_with_prompt = True

    def read(self, payload: Payload) -> HookEvent | None:
        return super().read({**payload, "cwd": payload.get("working_dir"), "prompt": text_field(payload, "message")})

    def context(self, event: str, text: str) -> str:
        return json.dumps({"additionalContext": text})

    def denial(self, reason: str) -> tuple[str, int]:
        return json.dumps({"decision": "deny", "reason": reason}), 0

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        tool, arguments = call
        fields: dict[str, Payload] = {
            PROMPT: {"message": prompt},
            BEFORE_TOOL: {"tool_name": tool, "tool_input": arguments},
        }
        name = self.name_of(event)
        return {"event_type": name, "session_id": conversation, "working_dir": folder, **fields.get(event, {})}


PROTOCOL = OpenHandsProtocol()
