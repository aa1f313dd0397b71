"""Reads the parts of a message that many editors have in common: text, tool calls and their results."""

import re
from functools import cached_property

from ctxup.conversations.model import (
    ANSWER,
    COMMAND,
    EDIT,
    LOOKUP,
    NO_EXIT_CODE,
    PLAN,
    PROMPT,
    TASK,
    TASK_STATUS,
    TODO_LIST,
    Transcript,
)
from ctxup.conversations.readers.base import Record, string
from ctxup.hooks import event
from ctxup.hooks.protocol import HookProtocol, load_protocol

# What editors and hooks put into the same message as the human's words.
_INJECTED_TAGS = (
    *("system-reminder", "system_reminder", "hook_context", "session_context", "environment_details"),
    *("ide_opened_file", "ide_selection", "qwen:user-prompt-submit-context"),
    *("environment_context", "subagent_notification"),
)
_ATTACHED_FILES = "--- Content from referenced files ---"
_TODO_TOOLS = ("todowrite", "todo_write", "write_todos", "update_plan")
_EXIT_CODE = r"(?i)\bexit(?:ed with)? code:? (\d{1,3})\b"


def text_of(content: Record) -> str:
    """Joins the text of a message's content, which is a string or a list of blocks. Thinking is left out."""
    if not isinstance(content, list):
        return string(content)
    blocks = (block for block in content if isinstance(block, dict) and not block.get("thought"))
    return "\n".join(filter(None, (string(block.get("text")) for block in blocks)))


def own_words(text: str) -> str:
    """Removes from a prompt what the human did not type."""
    for tag in _INJECTED_TAGS if "<" in text else ():
        kept, *injected = text.split(f"<{tag}>")
        # Without a closing tag, the human was talking about the tag.
        after = (each.partition(f"</{tag}>")[2] if f"</{tag}>" in each else f"<{tag}>{each}" for each in injected)
        text = kept + "".join(after)
    return text.partition(_ATTACHED_FILES)[0].strip()


def inside(tag: str, text: str) -> str:
    """Returns what stands between `<tag ...>` and the last `</tag>`, or "" if there is no such tag."""
    return text.partition(f"<{tag}")[2].partition(">")[2].rpartition(f"</{tag}>")[0]


def exit_code_in(output: str) -> int:
    """Returns the failure of a tool call that the editor has marked as an error."""
    found = re.search(_EXIT_CODE, output[:80]) or re.search(f"(?s:.*){_EXIT_CODE[4:]}", output[-200:], re.IGNORECASE)
    return (found and int(found[1])) or NO_EXIT_CODE


class Tools:
    """Turns one editor's tool calls into entries. Its hook protocol knows the tools' kinds and arguments."""

    def __init__(self, protocol_id: str, **more: tuple[str, ...]) -> None:
        """`more` has tools, by kind, that the editor records under other names than it gives to hooks."""
        self._protocol_id, self._more = protocol_id, more

    @cached_property
    def _parser(self) -> HookProtocol:
        """Loaded late, since a hook lists every editor's transcripts and reads few of them."""
        known, parser = load_protocol(self._protocol_id).tools, HookProtocol()
        parser.tools = {kind: (*known.get(kind, ()), *self._more.get(kind, ())) for kind in (event.SHELL, event.EDIT)}
        return parser

    @cached_property
    def _names(self) -> set[str]:
        return {name.lower() for names in self._parser.tools.values() for name in names}

    def add_call(self, transcript: Transcript, key: str, name: str, arguments: Record) -> None:
        name = name.lower()
        if name in self._names:
            self._add_command_or_edit(transcript, key, name, arguments)
        elif name in _TODO_TOOLS:
            transcript.add(key, TODO_LIST, _todo_list(arguments.get("todos") or arguments.get("plan")))
        elif name == "taskcreate":
            transcript.add(key, TASK, string(arguments["subject"]))
        elif name == "taskupdate" and "status" in arguments:
            transcript.add(key, TASK_STATUS, f"{arguments['taskId']} {arguments['status']}")
        elif name == "exitplanmode":
            transcript.add(key, PLAN, string(arguments.get("plan")))
        elif name.endswith("read_conversations"):
            transcript.add(key, LOOKUP, "read_conversations")

    def _add_command_or_edit(self, transcript: Transcript, key: str, name: str, arguments: Record) -> None:
        payload = {"tool_name": name, "tool_input": arguments, "cwd": transcript.folder}
        call = self._parser.parse(event.BEFORE_TOOL, payload)
        if call is None:
            return
        transcript.add(key, EDIT, "\n".join(call.paths))
        for number, command in enumerate(call.commands):
            kind = LOOKUP if command.startswith("ctxup handoff") else COMMAND
            transcript.add(command_key(key, number), kind, command)

    def add_message(self, transcript: Transcript, key: str, role: str, content: Record) -> None:
        """Adds a message in the shape of Anthropic's API, where a tool's result comes in a user's message."""
        blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
        results = [block for block in blocks if block.get("type") == "tool_result"]
        if role == "assistant":
            transcript.add(key, ANSWER, text_of(content))
        elif role == "user" and not results:
            transcript.add(key, PROMPT, own_words(text_of(content)))
        for number, block in enumerate(blocks):
            if block.get("type") == "tool_use":
                self.add_call(transcript, string(block.get("id")) or f"{key}/{number}", block["name"], block["input"])
        for result in results:
            if result.get("is_error"):
                transcript.fail(string(result["tool_use_id"]), exit_code_in(text_of(result.get("content"))))


def command_key(call: str, number: int) -> str:
    """The key of one of a tool call's commands. Only Cline's calls have several."""
    return f"{call}#{number}" if number else call


def _todo_list(items: Record) -> str:
    if isinstance(items, str):  # Droid's is text already.
        return items
    return "\n".join(
        f"[{item['status']}] {item.get('content') or item.get('description') or item['step']}" for item in items
    )
