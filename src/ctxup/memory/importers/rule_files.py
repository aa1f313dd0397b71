"""Editors' rule files: Cursor's `.mdc`, Copilot's instructions, Claude Code's rules, `AGENTS.md` and their kin."""

import os
from dataclasses import replace
from pathlib import Path

from ctxup.memory.importers.notes import plain_note
from ctxup.memory.importers.source import ImportedNote, Source, SourceFile, topic_name
from ctxup.memory.model.frontmatter import Frontmatter, normalised

_FOLDERS = (
    *(".cursor/rules", ".github/instructions", ".claude/rules", ".clinerules", ".windsurf/rules", ".devin/rules"),
    *(".kiro/steering", ".roo/rules", ".continue/rules", ".agents/rules", ".agent/rules", ".trae/rules"),
    *(".kilo/rules", ".kilocode/rules", ".qwen/rules", ".augment/rules", ".amazonq/rules", ".junie/rules"),
)
_FILES = (
    *(".github/copilot-instructions.md", ".claude/CLAUDE.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"),
    *(".cursorrules", ".windsurfrules", ".clinerules", ".roorules", ".goosehints"),
)
# How Cursor, Windsurf and Kiro say that a rule is in every conversation.
_ALWAYS = {"alwaysapply": "true", "trigger": "always_on", "inclusion": "always"}


class RuleFiles(Source):
    kind = "rule file"
    suffixes = ("", ".txt")

    def find(self, project: Path) -> list[Path]:
        return [project / name for name in dict.fromkeys((*_FOLDERS, *_FILES)) if os.path.exists(project / name)]

    def parse(self, file: SourceFile) -> ImportedNote | None:
        fields = Frontmatter(file.text.strip()).fields()
        base = _folder_that_it_rules(file.path)
        has_rule_keys = not {"globs", "applyto", "alwaysapply"}.isdisjoint(fields)
        if not (base or has_rule_keys or file.path.name.lower().endswith((".mdc", ".instructions.md"))):
            return None
        note = plain_note(file, self.kind)
        is_always = any(normalised(fields.get(key, "")) == value for key, value in _ALWAYS.items())
        # Cursor has kept a rule as `NAME/RULE.md`.
        name = topic_name(file.path.parent.name) if file.stem == "RULE" else note.name
        if base and base != file.root and base.is_relative_to(file.root):
            # A package's rules apply only to its own files, and their globs start from it.
            package = base.relative_to(file.root).as_posix()
            paths = tuple(_below(package, glob) for glob in (() if is_always else note.paths) or ("**",))
            return replace(note, name=topic_name(f"{package}-{name}"), paths=paths)
        return replace(note, name=name, pinned=note.pinned or is_always)


def _folder_that_it_rules(path: Path) -> Path | None:
    """Returns the project or package that has this file among its rules, or None if it is in no usual place."""
    text = path.as_posix()
    found = [text.removesuffix(name) for name in _FILES if text.endswith(f"/{name}")]
    found += [text.rpartition(f"/{folder}/")[0] + "/" for folder in _FOLDERS if f"/{folder}/" in text]
    return Path(min(found, key=len)) if found else None


def _below(package: str, glob: str) -> str:
    negation, glob = "!" * glob.startswith("!"), glob.removeprefix("!").removeprefix("./")
    # A glob without a slash matches at any depth.
    return f"{negation}{package}/{'' if '/' in glob or glob == '**' else '**/'}{glob.lstrip('/')}"
