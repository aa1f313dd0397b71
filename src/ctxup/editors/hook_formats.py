"""The formats of hook files that several editors share. A format that only one editor uses is in its adapter."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from ctxup.base.frozen import frozen
from ctxup.base.records import NamedTuple
from ctxup.editors.dialect import UTF16
from ctxup.editors.hook_commands import Shell
from ctxup.formats.document import Syntax
from ctxup.hooks.protocol import HookProtocol, load_protocol

TIMEOUT_SECONDS = 10
"""How long the editor waits for a hook. The hook gives up by itself well before that."""


class HookCommand(NamedTuple):
    """A hook's command line, written for each shell."""

    label: str
    shell: Shell
    """The shell to write it for, if the file has room for only one command line."""
    lines: Mapping[Shell, str]

    @property
    def line(self) -> str:
        return self.lines[self.shell]


@frozen
class HookFormat:
    """A file with a list of commands under each event's name."""

    protocol_id: str
    """Names the editor's hook protocol, with its events and tools, which is in `adapters/ID_hooks.py`."""
    server_tool: str = "mcp__{server}__{tool}"
    """How a matcher names an MCP server's tool."""
    windows_shell: Shell = "sh"
    timeout: int = TIMEOUT_SECONDS
    """In the editor's own unit."""
    container: tuple[str, ...] = ("hooks",)
    """The keys that lead to the object with the events."""
    project_container: tuple[str, ...] | None = None
    """The same for a project's file, if that differs."""
    scaffold: Mapping[str, Any] | None = None
    """Top-level fields that a new file needs."""
    rejects: frozenset[str] = UTF16
    """What the editor cannot parse in this file."""

    syntax: ClassVar[Syntax] = "json"
    inner_key: ClassVar[str] = ""
    """The key of the nested list, if each item is a group of hooks."""
    command_keys: ClassVar[Mapping[Shell, str]] = {}
    """The key for each shell, if an item has a command line for each."""

    @property
    def protocol(self) -> HookProtocol:
        return load_protocol(self.protocol_id)

    def keys(self, name: str, file: Path, in_project: bool) -> tuple[str, ...]:
        """Returns the keys that lead to the list of hooks for the editor's event `name` in `file`."""
        if in_project and self.project_container is not None:
            return (*self.project_container, name)
        return (*self.container, name)

    def item(self, name: str, command: HookCommand, matcher: str) -> dict[str, Any]:
        """Builds the item that we add to that list."""
        return {"command": command.line, **({"matcher": matcher} if matcher else {}), "timeout": self.timeout}

    def commands_in(self, name: str, item: dict[str, Any], shell: Shell) -> list[Any]:
        """Returns the commands in an item of that list. Anyone may have written it, so they may not be strings."""
        return [item.get(self.command_keys.get(shell, "command"))]


@frozen
class NestedHookFormat(HookFormat):
    """Claude Code's format: each event has groups of commands, and each group may have a matcher."""

    names_its_shell: bool = False
    """Whether a hook that is not for sh needs a "shell" field."""
    inner_key = "hooks"

    def item(self, name: str, command: HookCommand, matcher: str) -> dict[str, Any]:
        hook = {"type": "command", "command": command.line, "timeout": self.timeout}
        if self.names_its_shell and command.shell != "sh":
            hook["shell"] = command.shell
        return {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}

    def commands_in(self, name: str, item: dict[str, Any], shell: Shell) -> list[Any]:
        hooks = item.get("hooks")
        return [hook.get("command") for hook in hooks if isinstance(hook, dict)] if isinstance(hooks, list) else []


class ScriptHookFormat(HookFormat):
    """A folder with one script for each event, named after the event. All providers share each script."""

    # We recognise our scripts by their exact text, so changing this line would orphan the existing ones.
    _HEADER = "# Written by ctxup, for every provider that it has set up. Once edited, this file is yours."

    def file_name(self, name: str, shell: Shell) -> str:
        return name if shell == "sh" else f"{name}.ps1"

    def script(self, shell: Shell, line: str) -> str:
        shebang = "#!/bin/sh\n" if shell == "sh" else ""
        return f"{shebang}{self._HEADER}\n{line}\n"

    def line_in(self, shell: Shell, script: str) -> str:
        """Returns the script's command line, or "" if the rest of the script is not what we write."""
        script = script.replace("\r\n", "\n")
        line = script.removesuffix("\n").rpartition("\n")[2]
        return line if script == self.script(shell, line) else ""
