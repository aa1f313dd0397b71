"""Declares where each editor keeps its transcripts, and how it resumes one. `readers/` reads them.

This is apart from the adapters because hooks use it, and an adapter takes longer to import than a hook may.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Transcripts:
    """One editor's transcripts. They are in `below`, in the folder that `variable` names or else in `~/default`."""

    def __init__(self, name: str, variable: str, default: str, below: str, resume: str) -> None:
        self.name = name
        self.variable = variable
        self._default = default
        self._below = below
        self.resume = resume
        """The command that opens a conversation again, with `{id}`."""

    def folder(self, home: str, env: "Mapping[str, str]") -> str:
        named = env.get(self.variable, "").strip()
        top = os.path.join(home, named.removeprefix("~/") or self._default)
        return os.path.abspath(os.path.join(top, self._below))


TRANSCRIPTS = {
    "claude": Transcripts("Claude Code", "CLAUDE_CONFIG_DIR", ".claude", "projects", "claude --resume {id}"),
    "codex": Transcripts("Codex", "CODEX_HOME", ".codex", "sessions", "codex resume {id}"),
    "gemini": Transcripts("Gemini CLI", "GEMINI_CLI_HOME", "", ".gemini/tmp", "gemini --resume {id}"),
    "opencode": Transcripts("OpenCode", "XDG_DATA_HOME", ".local/share", "opencode", "opencode --session {id}"),
    "copilot-cli": Transcripts("Copilot CLI", "COPILOT_HOME", ".copilot", "session-state", "copilot --resume={id}"),
    "qwen": Transcripts("Qwen Code", "QWEN_HOME", ".qwen", "projects", "qwen --resume {id}"),
    "cline": Transcripts("Cline", "CLINE_DIR", ".cline", "data/sessions", "cline --id {id}"),
    "pi": Transcripts("pi", "PI_CODING_AGENT_DIR", ".pi/agent", "sessions", "pi --session {id}"),
    "droid": Transcripts("Factory Droid", "FACTORY_HOME_OVERRIDE", "", ".factory/sessions", "droid --resume {id}"),
    "cursor": Transcripts("Cursor", "", ".cursor", "projects", "cursor-agent --resume {id}"),
}
