"""Cline's hook protocol."""

import json

from ctxup.hooks.event import AFTER_TOOL, BEFORE_TOOL, EDIT, PROMPT, READ, SEARCH, SHELL, START, HookEvent, Payload
from ctxup.hooks.protocol import HookProtocol, ToolCall, folders_field, object_field, text_field


class ClineProtocol(HookProtocol):
    id = "cline"
    rule_files = ("AGENTS.md", ".clinerules", ".clinerules/*", ".cline/rules/*", ".cursorrules", ".windsurfrules")
    events = {"TaskStart": START, "UserPromptSubmit": PROMPT, "PreToolUse": BEFORE_TOOL, "PostToolUse": AFTER_TOOL}
    # The new engine's names come first, then the old one's.
    tools = {
        SHELL: ("run_commands", "execute_command"),
        READ: ("read_files", "read_file"),
        EDIT: ("editor", "apply_patch", "write_to_file", "replace_in_file"),
        SEARCH: ("search_codebase", "search_files"),
    }
    context_limit = 50_000
    neutral = '{"cancel":false}'
    can_deny = False  # A denial would end the whole task.
    may_drop_context = True

    def read(self, payload: Payload) -> HookEvent | None:
        call = object_field(payload, "preToolUse", "postToolUse")
        event = HookEvent()
        event.conversation = text_field(payload, "taskId")
        event.folders = folders_field(payload, "workspaceRoots")
        event.subagent = text_field(payload, "agent_id") if payload.get("parent_agent_id") else ""
        event.prompt = text_field(object_field(payload, "userPromptSubmit"), "prompt")
        event.tool = text_field(call, "toolName")
        event.arguments = object_field(call, "parameters")
        if event.tool == "use_mcp_tool":
            event.tool = f"{text_field(event.arguments, 'server_name')}-{text_field(event.arguments, 'tool_name')}"
        event.missed_earlier_context = _is_from_new_engine(event.tool)
        return event

    def context(self, event: str, text: str) -> str:
        return json.dumps({"cancel": False, "contextModification": text})

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        tool, arguments = call
        fields: dict[str, Payload] = {
            PROMPT: {"userPromptSubmit": {"prompt": prompt}},
            BEFORE_TOOL: {"preToolUse": {"toolName": tool, "parameters": arguments}},
            AFTER_TOOL: {"postToolUse": {"toolName": tool, "parameters": arguments}},
        }
        name = self.name_of(event)
        return {"hookName": name, "taskId": conversation, "workspaceRoots": [folder], **fields.get(event, {})}


def _is_from_new_engine(tool: str) -> bool:
    """Whether a tool name belongs to Cline's new engine, which discards what start and prompt hooks return."""
    return "__" in tool or tool in ("search_codebase", "read_files", "run_commands", "editor", "fetch_web_content")


PROTOCOL = ClineProtocol()
