"""The list of supported editors. A new editor is one more line here, and its adapter loads when it is needed."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

from ctxup.base.errors import UsageError, suggest
from ctxup.base.host import Host
from ctxup.editors.base import Editor

# Each id with its `module:class` in `adapters/`. They are grouped by the rules version that brought them,
# so that `all` in an older manifest keeps its meaning.
_ADAPTERS: dict[int, dict[str, str]] = {
    1: {
        "claude": "claude:Claude",
        "claude-desktop": "claude_desktop:ClaudeDesktop",
        "cursor": "cursor:Cursor",
        "vscode": "vscode:VSCode",
        "windsurf": "windsurf:Windsurf",
        "codex": "codex:Codex",
        "opencode": "opencode:OpenCode",
        "cline": "cline:Cline",
        "kilo": "kilo:Kilo",
        "roo": "roo:Roo",
        "antigravity": "antigravity:Antigravity",
        "aider": "aider:Aider",
        "gemini": "gemini:Gemini",
        "qwen": "qwen:Qwen",
        "copilot-cli": "copilot_cli:CopilotCli",
        "devin": "devin:Devin",
        "zed": "zed:Zed",
        "kiro": "kiro:Kiro",
        "junie": "junie:Junie",
        "continue": "continue_dev:Continue",
        "goose": "goose:Goose",
        "amp": "amp:Amp",
        "trae": "trae:Trae",
    },
    2: {
        "droid": "droid:Droid",
        "grok": "grok:Grok",
        "pi": "pi:Pi",
        "kimi": "kimi:Kimi",
        "qoder": "qoder:Qoder",
        "crush": "crush:Crush",
        "vibe": "vibe:Vibe",
        "openhands": "openhands:OpenHands",
        "auggie": "auggie:Auggie",
        "warp": "warp:Warp",
        "amazon-q": "amazon_q:AmazonQ",
        "copilot-jetbrains": "copilot_jetbrains:CopilotJetBrains",
        "visual-studio": "visual_studio:VisualStudio",
        "lm-studio": "lm_studio:LMStudio",
    },
}


class _Editors(Mapping[str, Editor]):
    """The editors by id. Going through the ids loads no adapter."""

    def __init__(self) -> None:
        self._targets = {editor: target for group in _ADAPTERS.values() for editor, target in group.items()}
        self._loaded: dict[str, Editor] = {}

    def __getitem__(self, editor: str) -> Editor:
        if editor not in self._loaded:
            module, _, name = self._targets[editor].partition(":")
            adapter = getattr(import_module(f"ctxup.editors.adapters.{module}"), name)
            self._loaded.setdefault(editor, adapter())  # Another thread may have been quicker.
        return self._loaded[editor]

    def __contains__(self, editor: object) -> bool:
        return editor in self._targets

    def __iter__(self) -> Iterator[str]:
        return iter(self._targets)

    def __len__(self) -> int:
        return len(self._targets)


EDITORS: Mapping[str, Editor] = _Editors()


def editor_ids(typed: str, rules_version: int | None = None, host: Host | None = None) -> tuple[str, ...]:
    """Parses a list of editors, which may have aliases or `all`. Returns ids in the registry's order.

    With a `host`, it may also have `detected`. Only then can the result be empty.
    """
    names = [name.strip().lower() for name in typed.split(",") if name.strip()]
    if not names:
        raise UsageError("The list of editors is empty.", "Name some, as in --editors claude,cursor.")
    if "detected" in names and host is None:
        raise UsageError("`detected` differs from machine to machine, so it cannot be used here.", "Name the editors.")
    chosen = {_id_of(name) for name in names if name not in ("all", "detected")}
    if "all" in names:
        versions = (version for version in _ADAPTERS if rules_version is None or version <= max(rules_version, 1))
        chosen.update(editor for version in versions for editor in _ADAPTERS[version])
    if "detected" in names and host:
        chosen.update(detected(host))
    return tuple(each for each in EDITORS if each in chosen)


def _id_of(name: str) -> str:
    if name in EDITORS:
        return name
    known = {each: editor.id for editor in EDITORS.values() for each in (editor.id, *editor.aliases)}
    if name not in known:
        raise UsageError(f"There is no editor called '{name}'.", suggest(name, [*known, "all", "detected"]))
    return known[name]


def detected(host: Host) -> tuple[str, ...]:
    """Returns the ids of the editors that are installed."""
    return tuple(editor.id for editor in EDITORS.values() if editor.evidence(host))


def is_in_non_rule_folder(file: Path) -> bool:
    """Whether a file that is inside a rule folder is something other than rules, such as a hook script."""
    return any(file.parent.match(folder) for editor in EDITORS.values() for folder in editor.non_rule_folders)
