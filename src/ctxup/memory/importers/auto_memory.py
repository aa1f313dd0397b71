"""Parses the notes that an editor's model keeps for itself, in the layout of Claude Code's auto-memory."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ctxup.memory.importers.source import ImportedNote, topic_name
from ctxup.memory.model.frontmatter import normalised
from ctxup.memory.model.topic import Topic

_KIND = "auto-memory note"
_INDEX_STEM = "MEMORY"
# Feedback says how this user wants the model to work, so it is not for the team either.
_PERSONAL_TYPES = ("user", "feedback")
_TYPES = (*_PERSONAL_TYPES, "project", "reference")
_PERSONAL_WORDS = re.compile(r"(?i)^[\W_]*(?:user|feedback|personal|about (?:me|the user))(?![a-z])|preferences")
_POINTER = re.compile(r"(?m)^[ \t]*[*+-] +\[[^\[\]\n]*\]\([^()\n:]*\.md\).*\n?")


class AutoMemory:
    def find(self, project: Path, editor_memories: Sequence[Path]) -> list[Path]:
        return list(filter(os.path.isdir, editor_memories))

    def parse(self, path: Path, text: str, *, is_known: bool) -> list[ImportedNote] | None:
        if is_known or path.with_name(f"{_INDEX_STEM}.md").exists() or _note_type(Topic(path.stem, text)):
            return parse(path.stem, text)
        return None


def _note_type(topic: Topic) -> str:
    """Returns the type in the frontmatter, or "". Newer versions put it under `metadata`."""
    nested = re.search(r"(?<![\w-])type: *[\"']?(\w+)", topic.fields.get("metadata", ""))
    word = normalised(topic.fields.get("type") or (nested[1] if nested else ""))
    return word if word in _TYPES else ""


def parse(stem: str, text: str) -> list[ImportedNote]:
    """Returns the notes in one file. If it has no type, its sections about the user become a personal note."""
    topic = Topic(stem, text)
    name = "auto-memory" if stem == _INDEX_STEM else topic_name(stem)
    description = topic.full_description or topic.title or topic.fields.get("name", "")
    if kind := _note_type(topic):
        return [ImportedNote(name, description, topic.body, _KIND, personal=kind in _PERSONAL_TYPES)]
    if _PERSONAL_WORDS.search(stem) or _PERSONAL_WORDS.search(topic.title):
        return [ImportedNote(name, description, topic.body, _KIND, personal=True)]
    shared, personal = "", ""
    is_personal = False
    # The index mostly points to the other files, but older versions kept notes in it too.
    for section in re.split(r"(?m)^(?=#{1,6} )", _POINTER.sub("", topic.body) if stem == _INDEX_STEM else topic.body):
        heading = section.partition("\n")[0] if section.startswith("#") else ""
        is_personal = bool(_PERSONAL_WORDS.search(heading)) or (is_personal and heading.startswith("###"))
        if is_personal:
            personal += section
        else:
            shared += section
    notes = [
        ImportedNote(name, description, shared, _KIND),
        ImportedNote(f"{name}-preferences", "", personal, _KIND, personal=True),
    ]
    return [note for note in notes if re.sub(r"(?m)^#.*", "", note.body).strip()]
