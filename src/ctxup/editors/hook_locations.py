"""Works out where a provider's hooks go in an editor's files, what to write there, and what is there now."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.launcher import ON_PATH, Launcher, arguments_if_ours
from ctxup.editors.base import Editor, mentions, peek
from ctxup.editors.hook_commands import SHELLS, Shell, command_line, script_argv, shell_argv, words_of
from ctxup.editors.hook_formats import HookCommand, HookFormat, ScriptHookFormat
from ctxup.editors.hook_plugins import PluginHook, PluginHookFormat
from ctxup.engine.goal import Artifact
from ctxup.engine.reading import read_slot
from ctxup.engine.slots import FileSlot, ItemSlot
from ctxup.hooks.event import BEFORE_TOOL, PROMPT, START, SUBAGENT
from ctxup.hooks.invocation import Invocation
from ctxup.hooks.turn import provider_hooks

_PROGRAM_PATTERN = r"""(?:^|[\s/\\'";&|(])(?i:ctxup(?:\.exe|\.cmd)?)['"]?\)?"""


@frozen
class HookLocation:
    """The place for one provider's hook on one event: an item in a list in a settings file."""

    hooks: HookFormat
    path: Path
    name: str
    """The editor's name for the event."""
    event: str
    """Our name for the event, from `hooks/event.py`."""
    provider: str
    shell: Shell
    in_project: bool
    on_windows: bool

    @property
    def label(self) -> str:
        return f"{self.provider} {self.event}"

    @property
    def pattern(self) -> str:
        """A regular expression that finds our command for this provider and event, wherever ctxup is installed."""
        return rf"{_PROGRAM_PATTERN} hook {self.event} --provider {self.provider}\b"

    def is_useful(self, mode: str) -> bool:
        """Whether the provider wants a hook here and it could have an effect. `mode` is "advise" or "enforce"."""
        protocol, wanted = self.hooks.protocol, provider_hooks(self.provider)
        if self._repeats_dropped_context:
            return True
        if protocol.opens_with_prompt and self.event in (START, PROMPT):
            return self.event == PROMPT and (START in wanted.events or PROMPT in wanted.events)
        if self.event not in wanted.events:
            return False
        if kind := protocol.kind_of_event.get(self.name):
            if not wanted.wants(self.event, kind):
                return False
        elif self.event in wanted.tool_kinds and not self._wanted_tools():
            return False
        return self.event != BEFORE_TOOL or protocol.can_hint or (protocol.can_deny and mode in wanted.denies_in)

    @property
    def _repeats_dropped_context(self) -> bool:
        """Whether this hook delivers the context that the editor dropped. Every provider needs it, for every tool."""
        return self.event == BEFORE_TOOL and self.hooks.protocol.may_drop_context

    def _wanted_tools(self) -> list[str]:
        """Returns the editor's tools of the kinds that the provider lists for this event."""
        kinds = provider_hooks(self.provider).tool_kinds.get(self.event, ())
        return list(dict.fromkeys(name for kind in kinds for name in self.hooks.protocol.tools.get(kind, ())))

    def _matcher(self, server: str, enforce: bool) -> str:
        """Returns the pattern of the tools that start this hook. An empty one matches every tool."""
        if self.event == SUBAGENT:
            return self.hooks.protocol.subagent_tool
        names = [] if self._repeats_dropped_context else self._wanted_tools()
        if names and enforce:
            server_tools = provider_hooks(self.provider).server_tools
            names += [self.hooks.server_tool.format(server=server, tool=tool) for tool in server_tools]
        return "|".join(names)

    def artifact(self, value: Any) -> Artifact:
        """Describes this location to the engine, with the value that we want in it."""
        keys = self.hooks.keys(self.name, self.path, self.in_project)
        slot = ItemSlot(self.hooks.syntax, keys, self.label, self.pattern, self.hooks.inner_key)
        hooks = self.hooks
        return Artifact(self.path, slot, value, self._only_runs_ctxup, scaffold=hooks.scaffold, rejects=hooks.rejects)

    def _only_runs_ctxup(self, item: Any) -> bool:
        """Whether an item that matches our pattern is free of anything that the user has added to its command."""
        if not isinstance(item, dict):
            return False
        lines = {str(line) for shell in SHELLS for line in self.hooks.commands_in(self.name, item, shell) if line}
        return all(any(self._is_unwrapped_command(shell, line) for shell in SHELLS) for line in lines)

    def _is_unwrapped_command(self, shell: Shell, line: str) -> bool:
        words = words_of(shell, line, self.hooks.protocol)
        starts_ctxup = bool(words) and arguments_if_ours(words[0], words[1:]) is not None
        return starts_ctxup and command_line(shell, words, self.hooks.protocol).startswith(line)

    def value(self, server: str, mode: str, launcher: Launcher) -> Any:
        """Builds what we write here."""
        enforce = self.event == BEFORE_TOOL and mode == "enforce"
        invocation = Invocation(self.event, self.provider, self.hooks.protocol_id, server, enforce)
        return self._item(launcher.argv(*invocation.arguments()), self._matcher(server, enforce))

    def _item(self, argv: tuple[str, ...], matcher: str) -> Any:
        command = HookCommand(self.label, self.shell, {shell: self._command_line(shell, argv) for shell in SHELLS})
        return self.hooks.item(self.name, command, matcher)

    def _command_line(self, shell: Shell, argv: tuple[str, ...]) -> str:
        if self.on_windows and shell == "sh":
            argv = tuple(word.replace("\\", "/") for word in argv)
        return command_line(shell, argv, self.hooks.protocol)

    def commands(self) -> list[str]:
        """Reads all the commands that run on this event, whoever wrote them."""
        *container, last = self.hooks.keys(self.name, self.path, self.in_project)
        items = peek(self.path, self.hooks.syntax, *container).get(last)
        return [
            line
            for item in (items if isinstance(items, list) else ())
            if isinstance(item, dict)
            for line in self.hooks.commands_in(self.name, item, self.shell)
            if isinstance(line, str)
        ]

    def may_have_our_hook(self) -> bool:
        """A quick text search, to avoid parsing the file once for each event."""
        return mentions(self.path, f" hook {self.event} ")

    def is_users_file(self) -> bool:
        """Whether the hook needs a whole file, and the one that is there is the user's own or has their edits."""
        return False

    def is_as_written(self, line: str) -> bool:
        """Whether ctxup could have written exactly this command line here."""
        words = words_of(self.shell, line, self.hooks.protocol)
        arguments = arguments_if_ours(words[0], words[1:]) if words else None
        if not arguments:
            return False
        program, invocation = words[: -len(arguments)], Invocation.parse(arguments[1:])
        if self.in_project and (program != ON_PATH.command or invocation.state_dir):
            return False
        return line == command_line(self.shell, (*program, *invocation.arguments()), self.hooks.protocol)

    def argv(self, line: str) -> tuple[str, ...]:
        """Returns the process that the editor starts for this command line."""
        return shell_argv(self.shell, line)


class _WholeFileLocation(HookLocation):
    """A location in a file that is ours alone, until the user edits it."""

    def _is_ours(self, text: str) -> bool:
        raise NotImplementedError

    def _text(self) -> str:
        """Reads the file. Returns "" if there is none, and a placeholder that is not ours if it is unreadable."""
        try:
            return read_slot(self.path, FileSlot()) or ""
        except CtxupError:
            return "?"

    def is_users_file(self) -> bool:
        text = self._text()
        return bool(text) and not self._is_ours(text)

    def artifact(self, value: Any) -> Artifact:
        return Artifact(self.path, FileSlot(), value, self._is_ours, "keep")


class _ScriptLocation(_WholeFileLocation):
    """A script for one event, which serves every provider."""

    hooks: ScriptHookFormat

    @property
    def pattern(self) -> str:
        return f"{_PROGRAM_PATTERN} hook {self.event} --editor "

    def _is_ours(self, text: str) -> bool:
        return self.is_as_written(self.hooks.line_in(self.shell, text))

    def artifact(self, value: Any) -> Artifact:
        return super().artifact(value)._replace(new_mode=None if self.on_windows else 0o755)

    def value(self, server: str, mode: str, launcher: Launcher) -> str:
        argv = launcher.argv(*Invocation(self.event, editor=self.hooks.protocol_id).arguments())
        return self.hooks.script(self.shell, self._command_line(self.shell, argv))

    def commands(self) -> list[str]:
        text = self._text()
        return [self.hooks.line_in(self.shell, text) or text] if text else []

    def argv(self, line: str) -> tuple[str, ...]:
        return script_argv(self.shell, self.path)


class _PluginLocation(_WholeFileLocation):
    """A row in a provider's plugin. The plugin uses no shell, but a row is read as the command line for sh."""

    hooks: PluginHookFormat

    def _is_ours(self, text: str) -> bool:
        return self.hooks.is_unedited(text)

    def _item(self, argv: tuple[str, ...], matcher: str) -> PluginHook:
        return PluginHook(self.event, matcher, argv)

    def may_have_our_hook(self) -> bool:
        return True

    def commands(self) -> list[str]:
        rows = (row for row in self.hooks.hooks_in(self._text()) if row.event == self.event)
        return [command_line("sh", row.argv, self.hooks.protocol) for row in rows]

    def argv(self, line: str) -> tuple[str, ...]:
        return words_of("sh", line, self.hooks.protocol)


def hook_locations(host: Host, editor: Editor, project: Path | None, provider: str) -> Iterator[HookLocation]:
    """Yields a location for each of the editor's events, whether or not the provider uses that event."""
    hooks, path = editor.hooks, editor.hook_path(host, project)
    if hooks is None or path is None or not provider_hooks(provider).events:
        return
    on_windows, protocol = host.system == "windows", hooks.protocol
    # Teammates on every system share a project's file, so it uses sh unless it has room for a command per shell.
    may_use_windows_shell = project is None or hooks.command_keys or isinstance(hooks, ScriptHookFormat)
    shell = hooks.windows_shell if on_windows and may_use_windows_shell else "sh"
    events = list(protocol.events.items())
    if protocol.subagent_tool:
        events.append((protocol.name_of(BEFORE_TOOL), SUBAGENT))
    for name, event in events:
        kind, file = HookLocation, path
        if isinstance(hooks, ScriptHookFormat):
            kind, file = _ScriptLocation, path / hooks.file_name(name, shell)
        elif isinstance(hooks, PluginHookFormat):
            kind, file = _PluginLocation, path / hooks.file_name(provider)
        yield kind(hooks, file, name, event, provider, shell, project is not None, on_windows)


def hook_artifacts(wanted: list[tuple[HookLocation, Any]]) -> list[Artifact]:
    """Describes one editor's hooks to the engine, given each location and its value. A plugin holds them all."""
    if wanted and isinstance(first := wanted[0][0], _PluginLocation):
        rows = [row for _, row in wanted if row]
        return [first.artifact(first.hooks.plugin(rows) if rows else None)]
    return [location.artifact(value) for location, value in wanted]


class InstalledHook(NamedTuple):
    """One of our hooks, as found in an editor's file."""

    path: Path
    event: str
    """The editor's name for the event."""
    command: str
    argv: tuple[str, ...]
    """How the editor would run it, including the shell."""
    sample_payload: bytes
    """Input to test it with. It names no conversation, so the hook does not remember the test."""
    program: str
    copies: int
    """How many hooks for this provider run on this event from this file, including other programs' duplicates."""
    as_written: bool
    """Whether it is exactly what ctxup writes. If so, it is safe to run even from a project's file."""


def installed_hooks(
    host: Host,
    editor: Editor,
    project: Path | None,
    *,
    provider: str,
    is_duplicate: Callable[[str], bool] = lambda _: False,
) -> list[InstalledHook]:
    """Reads our hooks for a provider from the editor's files. A file that cannot be parsed has none.

    `is_duplicate` says whether a command is another program's hook for the same provider.
    """
    found = []
    for location in hook_locations(host, editor, project, provider):
        if not location.may_have_our_hook():
            continue
        protocol, commands = location.hooks.protocol, location.commands()
        ours = [line for line in commands if re.search(location.pattern, line)]
        duplicates = [line for line in commands if is_duplicate(line)]
        sample = protocol.sample(location.event, "", str(project or host.cwd), "Does this hook run?", ("Read", {}))
        found += [
            InstalledHook(
                path=location.path,
                event=location.name,
                command=line,
                argv=location.argv(line),
                sample_payload=json.dumps(sample).encode(),
                program=next(iter(words_of(location.shell, line, protocol)), ""),
                copies=len(ours) + len(duplicates),
                as_written=location.is_as_written(line),
            )
            for line in ours
        ]
    return found
