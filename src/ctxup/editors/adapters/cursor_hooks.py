"""Cursor's hook protocol."""

import json

from ctxup.hooks.event import AFTER_TOOL, BEFORE_TOOL, EDIT, PROMPT, READ, SEARCH, SHELL, START, HookEvent, Payload
from ctxup.hooks.protocol import HookProtocol, ToolCall, folders_field, text_field


class CursorProtocol(HookProtocol):
    id = "cursor"
    rule_files = ("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules/*.mdc")
    loads_nested_rules = True
    # A reply to its subagentStart can only allow or deny.
    events = {"sessionStart": START, "beforeSubmitPrompt": PROMPT, "preToolUse": BEFORE_TOOL, "postToolUse": AFTER_TOOL}
    tools = {SHELL: ("Shell",), READ: ("Read",), EDIT: ("Write",), SEARCH: ("Grep", "Glob")}
    context_limit = 10_000
    can_hint = False

    def read(self, payload: Payload) -> HookEvent | None:
        event = super().read(payload)
        if event:
            event.conversation = text_field(payload, "conversation_id") or event.conversation
            event.folders = tuple(map(_native_path, folders_field(payload, "workspace_roots")))
        return event

    def context(self, event: str, text: str) -> str:
        reply: Payload = {"additional_context": text}
        if event == PROMPT:
            reply["continue"] = True
        return json.dumps(reply)

    def denial(self, reason: str) -> tuple[str, int]:
        return json.dumps({"permission": "deny", "agent_message": reason, "user_message": reason}), 0

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        own: Payload = {"conversation_id": conversation, "cursor_version": "0", "workspace_roots": [folder]}
        return {**super().sample(event, "", "", prompt, call), **own}


def _native_path(root: str) -> str:
    """Removes the slash that Cursor puts before a Windows drive letter, as in `/c:/work`."""
    return root[1:] if root.startswith("/") and root[2:3] == ":" else root


PROTOCOL = CursorProtocol()
