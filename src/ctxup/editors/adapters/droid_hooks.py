"""Factory Droid's hook protocol."""

from ctxup.hooks.event import AFTER_TOOL, EDIT, READ, SEARCH, SHELL
from ctxup.hooks.protocol import BASIC_EVENTS, HookProtocol


class DroidProtocol(HookProtocol):
    id = "droid"
    rule_files = ("AGENTS.md", "CLAUDE.md", ".factory/AGENTS.md")
    events = {**BASIC_EVENTS, "PostToolUse": AFTER_TOOL}
    tools = {SHELL: ("Execute",), READ: ("Read",), EDIT: ("Edit", "Create", "ApplyPatch"), SEARCH: ("Grep", "Glob")}
    tool_name = "{server}___{tool}"
    can_hint = False


PROTOCOL = DroidProtocol()
