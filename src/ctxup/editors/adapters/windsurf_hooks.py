"""Windsurf's hook protocol."""

import os

from ctxup.hooks.event import BEFORE_TOOL, EDIT, OTHER, READ, SHELL, HookEvent, Payload
from ctxup.hooks.protocol import DENIED_EXIT_CODE, HookProtocol, ToolCall, object_field, text_field


class WindsurfProtocol(HookProtocol):
    id = "windsurf"
    rule_files = ("AGENTS.md", ".windsurfrules", ".windsurf/rules/*.md")
    # Its events after a tool cannot add context.
    kind_of_event = {"pre_run_command": SHELL, "pre_read_code": READ, "pre_write_code": EDIT, "pre_mcp_tool_use": OTHER}
    events = dict.fromkeys(kind_of_event, BEFORE_TOOL)
    # A payload names no tool, so the event's name stands for it.
    tools = {SHELL: ("pre_run_command",), READ: ("pre_read_code",), EDIT: ("pre_write_code",)}
    neutral = ""
    can_hint = False

    def read(self, payload: Payload) -> HookEvent | None:
        event = HookEvent()
        event.conversation = text_field(payload, "trajectory_id")
        event.arguments = object_field(payload, "tool_info")
        event.folders = (text_field(event.arguments, "cwd") or os.getcwd(),)
        server = text_field(event.arguments, "mcp_server_name")
        action = text_field(payload, "agent_action_name") or "pre_run_command"
        event.tool = f"{server}-{text_field(event.arguments, 'mcp_tool_name')}" if server else action
        return event

    def denial(self, reason: str) -> tuple[str, int]:
        return reason, DENIED_EXIT_CODE

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        _, arguments = call
        details = {"command_line": text_field(arguments, "command"), "cwd": folder}
        return {"agent_action_name": "pre_run_command", "trajectory_id": conversation, "tool_info": details}


PROTOCOL = WindsurfProtocol()
