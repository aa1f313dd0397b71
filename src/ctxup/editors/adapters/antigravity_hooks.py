"""Antigravity's hook protocol."""

import json

from ctxup.hooks.event import START, HookEvent, Payload
from ctxup.hooks.protocol import HookProtocol, ToolCall, folders_field, text_field


class AntigravityProtocol(HookProtocol):
    id = "antigravity"
    rule_files = ("AGENTS.md", "GEMINI.md", ".agents/rules/*.md", ".agent/rules/*.md")
    # There is no tool hook, because no reply is neutral: silence blocks, and "allow" can skip the user's approval.
    events = {"PreInvocation": START}
    can_hint = False
    can_deny = False

    def read(self, payload: Payload) -> HookEvent | None:
        # Not every build has a start event, so we use the first call to the model (number 0) instead.
        if payload.get("invocationNum"):
            return None
        event = HookEvent()
        event.conversation = text_field(payload, "conversationId")
        event.folders = folders_field(payload, "workspacePaths")
        return event

    def context(self, event: str, text: str) -> str:
        return json.dumps({"injectSteps": [{"ephemeralMessage": text}]})

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        return {"conversationId": conversation, "workspacePaths": [folder], "invocationNum": 0}


PROTOCOL = AntigravityProtocol()
