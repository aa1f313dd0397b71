"""Gemini CLI's hook protocol."""

import json

from ctxup.hooks.event import (
    AFTER_TOOL,
    BEFORE_TOOL,
    EDIT,
    PROMPT,
    READ,
    SEARCH,
    SHELL,
    START,
    SUBAGENT,
    HookEvent,
    Payload,
)
from ctxup.hooks.protocol import HookProtocol, ToolCall, text_field


class GeminiProtocol(HookProtocol):
    id = "gemini"
    rule_files = ("GEMINI.md", "~/.gemini/GEMINI.md")
    rule_names_in = ".gemini/settings.json"
    follows_imports = True
    events = {"SessionStart": START, "BeforeAgent": PROMPT, "BeforeTool": BEFORE_TOOL, "AfterTool": AFTER_TOOL}
    tools = {
        SHELL: ("run_shell_command",),
        READ: ("read_file",),
        EDIT: ("replace", "write_file"),
        SEARCH: ("grep_search", "search_file_content", "glob"),
    }
    tool_name = "mcp_{server}_{tool}"
    subagent_tool = "invoke_agent"
    can_hint = False
    # `gemini -p` puts a start hook's context in front of the prompt, and `--resume` then drops that whole message.
    opens_with_prompt = True

    def read(self, payload: Payload) -> HookEvent | None:
        event = super().read(payload)
        if event and event.prompt.startswith("<hook_context>"):
            event.prompt = event.prompt.partition("</hook_context>")[2]
        return event

    def reply(self, event_name: str, event: HookEvent, text: str) -> str:
        if event_name != SUBAGENT:
            return self.context(event_name, text)
        # New arguments approve nothing: Gemini CLI still asks the user whatever it would have asked.
        arguments = {**event.arguments, "prompt": f"{text_field(event.arguments, 'prompt')}\n\n{text}"}
        return json.dumps({"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}})

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        if event == SUBAGENT:
            event, call = BEFORE_TOOL, (self.subagent_tool, {"agent_name": "generalist", "prompt": prompt})
        return super().sample(event, conversation, folder, prompt, call)

    def denial(self, reason: str) -> tuple[str, int]:
        return json.dumps({"decision": "deny", "reason": reason}), 0


PROTOCOL = GeminiProtocol()
