"""Copilot CLI's hook protocol."""

import json

from ctxup.hooks.event import AFTER_TOOL, BEFORE_TOOL, EDIT, PROMPT, READ, SEARCH, SHELL, START, SUBAGENT, Payload
from ctxup.hooks.protocol import HookProtocol, ToolCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class CopilotProtocol(HookProtocol):
    id = "copilot"
    rule_files = (
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
        ".github/copilot-instructions.md",
        ".github/instructions/*.instructions.md",
        "~/.copilot/copilot-instructions.md",
    )
    events = {
        "sessionStart": START,
        "userPromptSubmitted": PROMPT,
        "preToolUse": BEFORE_TOOL,
        "postToolUse": AFTER_TOOL,
        "subagentStart": SUBAGENT,
    }
    tools = {
        SHELL: ("bash", "powershell"),
        READ: ("view",),
        EDIT: ("edit", "create", "apply_patch"),
        SEARCH: ("grep", "rg", "glob"),
    }
    context_limit, limit_unit = 10_000, "bytes"
    tool_name = "{server}-{tool}"

    def real_caller(self, payload: Payload, env: "Mapping[str, str]") -> str:
        # VS Code runs the same hook file, but only VS Code names the event in its payload.
        return "vscode" if "hook_event_name" in payload or "hookEventName" in payload else self.id

    def context(self, event: str, text: str) -> str:
        return json.dumps({"additionalContext": text})

    def denial(self, reason: str) -> tuple[str, int]:
        return json.dumps({"permissionDecision": "deny", "permissionDecisionReason": reason}), 0

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        tool, arguments = call
        fields: dict[str, Payload] = {
            START: {"source": "new"},
            PROMPT: {"prompt": prompt},
            BEFORE_TOOL: {"toolName": tool, "toolArgs": json.dumps(arguments)},
            AFTER_TOOL: {"toolName": tool, "toolArgs": arguments},
        }
        return {"sessionId": conversation, "timestamp": 0, "cwd": folder, **fields.get(event, {})}


PROTOCOL = CopilotProtocol()
