"""VS Code's hook protocol.

When Copilot CLI runs Claude Code's hooks, its payloads look like VS Code's. So this protocol knows the tools of both,
and each reply has the fields of both.
"""

import json

from ctxup.editors.adapters import copilot_hooks
from ctxup.hooks.event import EDIT, READ, SEARCH, SHELL, Payload
from ctxup.hooks.protocol import CLAUDE_EVENTS, HookProtocol, ToolCall

_OWN_TOOLS = {
    SHELL: ("run_in_terminal",),
    READ: ("read_file",),
    EDIT: (
        "editFiles",
        "create_file",
        "insert_edit_into_file",
        "replace_string_in_file",
        "multi_replace_string_in_file",
    ),
    SEARCH: ("grep_search", "file_search"),
}


class VSCodeProtocol(HookProtocol):
    id = "vscode"
    rule_files = (
        "AGENTS.md",
        "CLAUDE.md",
        ".claude/rules/*.md",
        ".github/copilot-instructions.md",
        ".github/instructions/*.instructions.md",
    )
    events = CLAUDE_EVENTS
    tools = {kind: (*names, *copilot_hooks.PROTOCOL.tools[kind]) for kind, names in _OWN_TOOLS.items()}
    glob_tool = "file_search"
    context_limit, limit_unit = copilot_hooks.PROTOCOL.context_limit, copilot_hooks.PROTOCOL.limit_unit

    def context(self, event: str, text: str) -> str:
        return _merge(super().context(event, text), copilot_hooks.PROTOCOL.context(event, text))

    def denial(self, reason: str) -> tuple[str, int]:
        return _merge(super().denial(reason)[0], copilot_hooks.PROTOCOL.denial(reason)[0]), 0

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        return {"timestamp": "1970-01-01T00:00:00Z", **super().sample(event, conversation, folder, prompt, call)}


def _merge(first_reply: str, second_reply: str) -> str:
    return json.dumps(json.loads(first_reply) | json.loads(second_reply))


PROTOCOL = VSCodeProtocol()
