"""The notes that an editor's model keeps for itself, in the layout of Claude Code's auto-memory.

They are private, so only a note's own `type` can put it into a repository. Its words are never used to guess.
"""

import re

from ctxup.memory.importers.source import ImportedNote, Source, SourceFile, topic_name
from ctxup.memory.model.frontmatter import normalised
from ctxup.memory.model.topic import Topic

_INDEX_STEM = "MEMORY"
_SHARED_TYPES = ("project", "reference")
_TYPES = ("user", "feedback", *_SHARED_TYPES)
_POINTER = re.compile(r"(?m)^[ \t]*[*+-] +\[[^\[\]\n]*\]\([^()\n:]*\.md\).*\n?")


class AutoMemory(Source):
    kind = "auto-memory note"

    def parse(self, file: SourceFile) -> ImportedNote | None:
        path = file.path
        has_layout = path.with_name(f"{_INDEX_STEM}.md").exists() or any(
            folder.name == "memory" and folder.parent.parent.name == "projects" for folder in path.parents
        )
        is_about_the_user = _note_type(Topic(path.stem, file.text)) in ("user", "feedback")
        if is_about_the_user or (has_layout and not path.is_relative_to(file.root)):
            return parse(path.stem, file.text)
        return None


def _note_type(topic: Topic) -> str:
    """Returns the type in the frontmatter, or "". Newer versions put it under `metadata`."""
    nested = re.search(r"(?<![\w-])type: *[\"']?(\w+)", topic.fields.get("metadata", ""))
    word = normalised(topic.fields.get("type") or (nested[1] if nested else ""))
    return word if word in _TYPES else ""


def parse(stem: str, text: str) -> ImportedNote:
    topic = Topic(stem, text)
    kind = _note_type(topic)
    return ImportedNote(
        "auto-memory" if stem == _INDEX_STEM else topic_name(stem),
        topic.full_description or topic.title or topic.fields.get("name", ""),
        # The index mostly points to the other files, but older versions kept notes in it too.
        _POINTER.sub("", topic.body) if stem == _INDEX_STEM else topic.body,
        AutoMemory.kind,
        personal=kind == "user",
        # Feedback may be one repository's rule or a habit of the user's.
        private=kind not in ("user", *_SHARED_TYPES),
    )
