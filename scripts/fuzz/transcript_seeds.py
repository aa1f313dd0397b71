"""One short transcript for each reader. Its first line names the editor, and `@` stands for the project's folder."""

import json

_TEXT = [{"type": "text", "text": "<user_query><user_input>Fix it</user_input></user_query>"}]
_RUN = {"command": "make", "commands": ["make"]}
_CALL = [{"type": "tool_use", "id": "c", "name": name, "input": _RUN} for name in ("Bash", "Execute", "run_commands")]
_RESULT = [{"type": "tool_result", "tool_use_id": "c", "is_error": True, "content": "Exit code 3"}]
_MESSAGES = [{"role": role, "content": c} for role, c in (("user", _TEXT), ("assistant", _CALL), ("user", _RESULT))]
_TODO = {"todos": [{"content": "a", "status": "pending"}]}
_RESPONSE = {"functionResponse": {"id": "c", "name": "run_shell_command", "response": {"output": "Exit Code: 3"}}}
_SHELL = {"id": "c", "name": "run_shell_command", "args": _RUN}
_WHERE = {"cwd": "@", "gitBranch": "main", "timestamp": "2026-01-01T00:00:00Z"}

_RECORDS = {
    "claude": [{"type": message["role"], **_WHERE, "message": message} for message in _MESSAGES],
    "codex": [
        {"type": "session_meta", "payload": {"id": "one", "cwd": "@", "git": {"branch": "main"}}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Fix it"}},
        {"type": "event_msg", "payload": {"type": "CommandExecution", "id": "c", "command": ["a"], "exit_code": 3}},
        {
            "type": "event_msg",
            "payload": {"type": "item_completed", "item": {"type": "FileChange", "changes": {"a": 1}}},
        },
        {
            "type": "response_item",
            "payload": {"type": "function_call", "call_id": "d", "name": "update_plan", "arguments": json.dumps(_TODO)},
        },
        {
            "type": "response_item",
            "payload": {"type": "function_call_output", "call_id": "d", "output": "Exit code: 1"},
        },
    ],
    "gemini": [
        {"sessionId": "one", "kind": "main"},
        {"id": "1", "type": "user", "content": _TEXT},
        {"id": "2", "type": "gemini", "content": "Yes", "toolCalls": [{**_SHELL, "result": [_RESPONSE]}]},
        {"$set": {"messages": [{"id": "3", "content": "<state_snapshot>a</state_snapshot>"}]}},
    ],
    "qwen": [
        {"type": "user", **_WHERE, "message": {"parts": _TEXT}},
        {"type": "assistant", "message": {"parts": [{"functionCall": _SHELL}, _RESPONSE]}},
    ],
    "copilot-cli": [
        {"type": "session.start", "data": {"sessionId": "one", "context": {"cwd": "@", "branch": "main"}}},
        {"type": "user.message", "data": {"content": "Fix it"}},
        {"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": "edit", "arguments": {"path": "a"}}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c", "shellExecution": {"exitCode": 3}}},
    ],
    "pi": [
        {"type": "session", "id": "one", **_WHERE},
        {"type": "message", "message": _MESSAGES[0]},
        {
            "type": "message",
            "message": {
                "role": "assistant",
                "content": [{"type": "toolCall", "id": "c", "name": "bash", "arguments": _RUN}],
            },
        },
        {"type": "message", "message": {"role": "toolResult", "toolCallId": "c", "isError": True, "content": "a"}},
    ],
    "droid": [
        {"type": "session_start", "id": "one", "cwd": "@"},
        *({"type": "message", "message": m} for m in _MESSAGES),
    ],
    "cursor": [{"role": message["role"], "message": message} for message in _MESSAGES],
    # The session's file, and then the messages'.
    "cline": [{"cwd": "@", "metadata": {"git": {"branch": "main"}}}, {"agent": "lead", "messages": _MESSAGES}],
    # Each message, followed by its one part.
    "opencode": [
        *({"role": "user"}, {"type": "text", "text": '"Fix it"'}, {"role": "assistant"}),
        {"type": "tool", "tool": "bash", "state": {"status": "completed", "input": _RUN, "metadata": {"exit": 3}}},
    ],
}
TRANSCRIPT_SEEDS = [
    "\n".join([editor, *(json.dumps(record, separators=(",", ":")) for record in records), ""])
    for editor, records in _RECORDS.items()
]
