"""The hook protocol of our plugin for OpenCode, `editors/plugins/opencode.js`, which speaks Claude Code's."""

from ctxup.hooks.event import EDIT, READ, SEARCH, SHELL
from ctxup.hooks.protocol import CLAUDE_EVENTS, HookProtocol


class OpenCodeProtocol(HookProtocol):
    id = "opencode"
    rule_files: "tuple[str, ...]" = ("AGENTS.md or CLAUDE.md", "~/.config/opencode/AGENTS.md")
    events = CLAUDE_EVENTS
    tools = {SHELL: ("bash",), READ: ("read",), EDIT: ("edit", "write", "apply_patch"), SEARCH: ("grep", "glob")}
    tool_name = "{server}_{tool}"
    can_hint = False


PROTOCOL = OpenCodeProtocol()
