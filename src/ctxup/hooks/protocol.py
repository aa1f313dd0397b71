"""The base of every hook protocol: an editor's events and tools, what it sends to a hook, and the reply it expects.

Each editor's own protocol is next to its adapter, in `editors/adapters/ID_hooks.py`.
"""

import json
import os
import sys

from ctxup.hooks.event import (
    AFTER_TOOL,
    BEFORE_TOOL,
    COMPACTED,
    EDIT,
    NEW,
    OTHER,
    PROMPT,
    READ,
    RESUMED,
    SEARCH,
    SHELL,
    START,
    SUBAGENT,
    HookEvent,
    Payload,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

ToolCall = tuple[str, Payload]
"""A tool's name and its arguments."""

DENIED_EXIT_CODE = 42
"""The hook's command turns this into exit code 2. We cannot use 2 directly, since Python exits with it on errors."""

BASIC_EVENTS = {"SessionStart": START, "UserPromptSubmit": PROMPT, "PreToolUse": BEFORE_TOOL}
"""The events that every editor with Claude Code's protocol has."""
CLAUDE_EVENTS = {**BASIC_EVENTS, "PostToolUse": AFTER_TOOL, "SubagentStart": SUBAGENT}
CLAUDE_TOOLS = {
    SHELL: ("Bash",),
    READ: ("Read",),
    EDIT: ("Edit", "Write", "NotebookEdit"),
    SEARCH: ("Grep", "Glob"),
}

_START_KINDS = {"resume": RESUMED, "fork": RESUMED, "compact": COMPACTED}
_MAX_FOLDERS = 20
_PATH_ARGUMENTS = ("file_path", "filePath", "path", "notebook_path", "target_file")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class HookProtocol:
    """How one editor talks to its hooks. The defaults are Claude Code's protocol, which most editors follow."""

    id = ""
    """The value of `--editor` in the hook's command."""

    events: "Mapping[str, str]" = BASIC_EVENTS
    """Maps the editor's name for each event to ours. List only events on which a hook's reply has an effect."""
    tools: "Mapping[str, tuple[str, ...]]" = CLAUDE_TOOLS
    """The names of the editor's own tools, by kind. Matchers list them in this order.

    A shell is listed under READ too if the editor has no tool for reading.
    """
    glob_tool = "glob"
    """The SEARCH tool that finds files by name, in lower case."""
    subagent_tool = ""
    """For an editor with no usable SUBAGENT event: the tool that starts a subagent, whose task our hook extends."""
    kind_of_event: "Mapping[str, str]" = {}
    """For an editor that has an event for each kind of tool instead of matchers: the kind that each one is for."""
    tool_name = ""
    """The name of an MCP tool as the model sees it, from `{server}` and `{tool}`. Empty if unknown."""

    rule_files: "tuple[str, ...]" = ()
    """The rule files that it loads, in a project or below `~/`. `*` is any path; of "A or B", the first that exists."""
    rule_names_in = ""
    """A settings file, in a project or at home, whose `fileName` replaces the project's part of `rule_files`."""
    loads_nested_rules = False
    """Whether it also loads the rule files of a subfolder that it works in, and of folders above the repository."""
    follows_imports = False
    """Whether `@PATH` in a rule file makes it load that file too."""

    neutral = "{}"
    """The reply that changes nothing."""
    context_limit = 40_000
    """The most context, in `limit_unit`, that reaches the model whole. The default is for editors with none known."""
    limit_unit = "characters"
    """Either "characters", as JavaScript counts them, or "bytes" of UTF-8."""
    can_hint = True
    """Whether a hook can add context before a tool call."""
    can_deny = True
    """Whether a hook can deny a tool call."""
    may_drop_context = False
    """Whether the editor sometimes discards a hook's context. If so, we save it and repeat it before a tool call."""
    opens_with_prompt = False
    """Whether the editor ignores or misplaces a start hook's context. If so, the first prompt brings it instead."""
    opens_subagent_after_tool = False
    """Whether nothing reaches a subagent at its start. If so, the result of its first read or edit brings that."""

    def real_caller(self, payload: Payload, env: "Mapping[str, str]") -> str:
        """Returns the id of the protocol to reply in. Some editors also run hooks that were written for another."""
        return self.id

    def read(self, payload: Payload) -> HookEvent | None:
        """Copies a payload's fields into an event. Returns None for a payload that the hook should ignore."""
        event, source = HookEvent(), text_field(payload, "source")
        event.conversation = text_field(payload, "session_id", "parentAgentId", "sessionId")
        event.folders = (text_field(payload, "cwd") or os.getcwd(),)
        event.transcript = text_field(payload, "transcript_path", "transcriptPath")
        event.subagent = text_field(payload, "agent_id", "agentId")
        event.start_kind = _START_KINDS.get(source, NEW)
        event.history_cleared = source in ("compact", "clear")
        event.prompt = text_field(payload, "prompt")
        event.tool = text_field(payload, "tool_name", "toolName")
        event.arguments = object_field(payload, "tool_input", "toolArgs")
        if not event.arguments and (bare_text := text_field(payload, "tool_input", "toolArgs")):
            event.arguments = {"input": bare_text}  # Copilot CLI sends a patch so.
        return event

    def context(self, event: str, text: str) -> str:
        """Returns the reply that adds `text` to the model's context."""
        name = self.name_of(event)
        return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})

    def reply(self, event_name: str, event: HookEvent, text: str) -> str:
        """Calls `context`. Override it for a reply that must repeat part of the payload."""
        return self.context(event_name, text)

    def denial(self, reason: str) -> tuple[str, int]:
        """Returns the reply and the exit code that deny a tool call."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}), 0

    def sample(self, event: str, conversation: str, folder: str, prompt: str, call: ToolCall) -> Payload:
        """Builds a payload like the editor's, for `ctxup doctor` and the tests."""
        tool, arguments = call
        fields: dict[str, Payload] = {
            START: {"source": "startup"},
            PROMPT: {"prompt": prompt},
            BEFORE_TOOL: {"tool_name": tool, "tool_input": arguments},
            AFTER_TOOL: {"tool_name": tool, "tool_input": arguments},
            SUBAGENT: {"agent_id": "sample"},
        }
        return {"session_id": conversation, "cwd": folder, "hook_event_name": self.name_of(event), **fields[event]}

    def full_tool_name(self, server: str, tool: str) -> str:
        return self.tool_name.format(server=server, tool=tool)

    # The rest is derived from the above. An editor that runs Claude Code's hooks may use Claude Code's names for
    # events and tools, so those are understood in every protocol.

    def name_of(self, event: str) -> str:
        """Returns the editor's name for one of our events."""
        return next(name for names in (self.events, CLAUDE_EVENTS) for name in names if names[name] == event)

    def size_of(self, text: str) -> int:
        """Measures text in `limit_unit`."""
        if self.limit_unit == "bytes":
            return len(text.encode("utf-8", "replace"))
        return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2

    def within_limit(self, text: str) -> str:
        """Drops whole lines from the end until the text fits. The editor would cut its middle, or hide most of it."""
        if self.size_of(text) <= self.context_limit:
            return text
        kept, room = [], self.context_limit + 1
        for line in text.split("\n"):
            room -= self.size_of(line) + 1
            if room < 0:
                break
            kept.append(line)
        return "\n".join(kept)

    def kind_of(self, tool: str) -> str:
        for tools in (self.tools, CLAUDE_TOOLS):
            for kind, names in tools.items():
                if tool.lower() in map(str.lower, names):
                    return kind
        return OTHER

    def parse(self, event_name: str, payload: Payload) -> HookEvent | None:
        """Calls `read`, then fills in the tool's kind, commands and paths."""
        event = self.read(payload)
        if event is None or not event.folders:
            return None
        if event_name == SUBAGENT and event.tool != self.subagent_tool:
            return None
        event.is_subagent = event_name == SUBAGENT or bool(event.subagent)
        event.tool_kind = self.kind_of(event.tool) if event.tool else OTHER
        arguments, paths = event.arguments, []
        if event.tool_kind == SHELL:
            event.commands = _command_lines(arguments)
            if event_name == AFTER_TOOL:
                from ctxup.hooks.shell_files import files_in

                paths = files_in(event.commands, os.path.join(event.folders[0], text_field(arguments, "workdir")))
        elif event.tool_kind in (READ, EDIT):
            paths = _named_files(arguments) or _patched_files(arguments)
        elif event.tool_kind == SEARCH:
            paths = [text_field(arguments, "path", "dir_path", "file_path", "target_directory", "paths") or "."]
            event.searches_names = event.tool.lower() in (self.glob_tool, HookProtocol.glob_tool)
            if event.searches_names:
                event.file_pattern = text_field(arguments, "pattern", "glob_pattern", "query")
            else:
                event.file_pattern = text_field(arguments, "includePattern", "glob", "include")
        event.paths = tuple(dict.fromkeys(os.path.abspath(os.path.join(event.folders[0], path)) for path in paths))
        return event


def load_protocol(protocol_id: str) -> HookProtocol:
    """Imports one editor's protocol, and no adapter. Raises LookupError if there is no such protocol."""
    name = protocol_id.replace("-", "_")
    if not name.isidentifier():
        raise LookupError(protocol_id)
    module = f"ctxup.editors.adapters.{name}_hooks"
    try:
        __import__(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise LookupError(protocol_id) from None
    protocol: HookProtocol = sys.modules[module].PROTOCOL
    return protocol


def text_field(fields: Payload, *names: str) -> str:
    """Returns the first of these fields that is a non-empty string."""
    return next((value for value in map(fields.get, names) if value and isinstance(value, str)), "")


def object_field(fields: Payload, *names: str) -> Payload:
    """Returns the first of these fields that is an object. Some editors send the object as JSON text."""
    for value in map(fields.get, names):
        found = json.loads(value) if isinstance(value, str) and value.startswith("{") else value
        if isinstance(found, dict):
            return found
    return {}


def folders_field(fields: Payload, name: str) -> tuple[str, ...]:
    """Returns the paths in a field that lists a workspace's folders."""
    listed = fields.get(name)
    if not isinstance(listed, list):
        return ()
    return tuple(folder for folder in listed[:_MAX_FOLDERS] if folder and isinstance(folder, str))


def _list_field(fields: Payload, name: str) -> list[object]:
    """Returns a field's items. Cline sends a list as JSON text, and any other text counts as a single item."""
    value = fields.get(name)
    if isinstance(value, str) and value.startswith(('["', "[{")):
        try:
            value = json.loads(value)
        except ValueError:
            return [value]
    return value if isinstance(value, list) else [value] if value else []


def _command_lines(arguments: Payload) -> tuple[str, ...]:
    if "commands" in arguments:
        return tuple(line for line in _list_field(arguments, "commands") if isinstance(line, str))
    argv = arguments.get("command")
    if not isinstance(argv, list):
        line = text_field(arguments, "command", "command_line", "cmd")
        return (line,) if line else ()
    if len(argv) == 1 or (len(argv) == 3 and argv[1] in ("-c", "-lc")):
        return (str(argv[-1]),)
    import shlex

    return (shlex.join(map(str, argv)),)


def _named_files(arguments: Payload) -> list[str]:
    """Returns the tool's one path, or each path of a tool that takes several files."""
    entries = [arguments, *_list_field(arguments, "files"), *_list_field(arguments, "replacements")]
    paths = (text_field(entry, *_PATH_ARGUMENTS) if isinstance(entry, dict) else entry for entry in entries)
    return [path for path in paths if path and isinstance(path, str)]


def _patched_files(arguments: Payload) -> list[str]:
    """Returns the files that an `apply_patch` call names in its patch."""
    lines = text_field(arguments, "command", "input", "patch", "patchText").split("\n")
    return [line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS)]
