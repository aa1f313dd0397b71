"""The interface between hooks and providers: `answer_hook(turn)` takes a `Turn` and returns a `Verdict`."""

import os
import re
import sys

from ctxup.base import provider_list
from ctxup.base.own_folders import default_folders
from ctxup.hooks.event import BEFORE_TOOL, OTHER, HookEvent
from ctxup.hooks.invocation import Invocation
from ctxup.hooks.protocol import HookProtocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from ctxup.hooks.conversation import ConversationLog

MAX_CONTEXT_CHARACTERS = 2000
"""The most that one hook adds to the model's context, for all providers together."""

Verdict = tuple[str, str]
"""The context to add, and the reason for denying a tool call. Either may be empty."""

SILENCE = ("", "")


class ProviderHooks:
    """What a provider's `hooks` module declares. For a provider without hooks, `events` is empty."""

    def __init__(self, module: object = None) -> None:
        self.events: tuple[str, ...] = getattr(module, "HOOK_EVENTS", ())
        """The events that it gets, from `hooks/event.py`. Each is installed in every editor that has it."""
        self.tool_kinds: Mapping[str, tuple[str, ...]] = getattr(module, "HOOK_TOOLS", {})
        """The kinds of tool that it gets for BEFORE_TOOL and AFTER_TOOL. An event that is not listed gets all."""
        self.server_tools: tuple[str, ...] = getattr(module, "HOOK_SERVER_TOOLS", ())
        """Its own MCP tools that BEFORE_TOOL also gets with `--hooks enforce`."""
        self.denies_in: tuple[str, ...] = getattr(module, "HOOKS_DENY_IN", ("enforce",))
        """The values of `--hooks` with which it may deny a tool call."""
        self.uses_network: bool = getattr(module, "HOOKS_USE_NETWORK", False)
        """If so, `ctxup doctor --offline` does not run its hooks."""
        self.answer: Callable[[Turn], Verdict] = getattr(module, "answer_hook", lambda _: SILENCE)

    def wants(self, event: str, tool_kind: str) -> bool:
        """Whether it asked for this event and, if that is about a tool, for this kind."""
        if event not in self.tool_kinds:
            return event in self.events
        may_be_its_server = event == BEFORE_TOOL and tool_kind == OTHER and bool(self.server_tools)
        return event in self.events and (tool_kind in self.tool_kinds[event] or may_be_its_server)


def provider_hooks(provider_id: str) -> ProviderHooks:
    """Imports one provider's hooks. An unknown provider has none."""
    for listed in provider_list.LISTED_PROVIDERS:
        if listed.id == provider_id:
            try:
                return ProviderHooks(listed.load("hooks"))
            except ModuleNotFoundError as error:
                if error.name != f"ctxup.providers.{provider_id}.hooks":
                    raise
    return ProviderHooks()


class Turn:
    """One hook event, as one provider sees it."""

    def __init__(
        self,
        invocation: Invocation,
        protocol: HookProtocol,
        details: HookEvent,
        machine: "Machine",
        room: int = MAX_CONTEXT_CHARACTERS,
    ) -> None:
        self.event = invocation.event
        self.server = invocation.server
        self.enforce = invocation.enforce
        self.protocol = protocol
        self.details = details
        self.machine = machine
        self.room = room
        """How many characters this provider may add."""

    @property
    def conversation(self) -> "ConversationLog":
        from ctxup.hooks.conversation import ConversationLog

        name = self.details.conversation
        if name and self.details.is_subagent:
            # A subagent knows nothing that hooks told its parent.
            name = f"{name} {self.details.subagent}" if self.details.subagent else ""
        return ConversationLog(self.machine.cache_dir, name)

    def tool(self, name: str) -> str:
        """Formats the name of one of the server's tools the way this editor shows it to the model."""
        if not self.protocol.tool_name:
            return f"`{name}` (on the `{self.server}` MCP server)"
        return f"`{self.protocol.full_tool_name(self.server, name)}`"

    def say(self, *lines: str, heading: str = "") -> Verdict:
        """Adds the lines to the context, leaving out those that do not fit or that this conversation has had."""
        from ctxup.base.terminal_text import without_tags
        from ctxup.hooks.conversation import digest

        room, fitting = self.room - len(heading), {}
        for line in map(without_tags, lines):
            room -= len(line) + 1
            if room >= 0:
                fitting[digest(line)] = line
        new_keys = self.conversation.claim(list(fitting))
        new_lines = [line for key, line in fitting.items() if key in new_keys]
        return ("\n".join([heading, *new_lines]).lstrip(), "") if new_lines else SILENCE


class Machine:
    """The folders and environment that a hook needs. It replaces `Host`, which takes too long to import."""

    def __init__(self, home: str, state_dir: str, cache_dir: str, config_dir: str, env: "Mapping[str, str]") -> None:
        self.home = home
        self.state_dir = os.path.join(home, state_dir[2:]) if state_dir.startswith(("~/", "~\\")) else state_dir
        self.cache_dir = cache_dir
        self.config_dir = config_dir
        self.env = env

    @classmethod
    def current(cls, state_dir: str = "") -> "Machine":
        home = os.path.expanduser("~")
        default_state_dir, cache_dir, config_dir = default_folders(sys.platform, home, os.environ)
        return cls(home, state_dir or default_state_dir, cache_dir, config_dir, os.environ)

    def is_off(self, variable: str) -> bool:
        """Whether an environment variable is set to a value that means "off"."""
        return self.env.get(variable, "").strip().lower() in ("off", "false", "no", "0")


def safe_id(value: object) -> str:
    """Returns an id that was read from a file, or "" if it has characters that could carry an instruction."""
    return value if isinstance(value, str) and re.fullmatch(r"\w[\w.:/-]{0,199}", value) else ""
