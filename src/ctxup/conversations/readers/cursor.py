"""Cursor's CLI: `projects/SLUG/agent-transcripts/ID/ID.jsonl`, which has no times and no tool results.

Unverified: Cursor needs an account, so this follows other people's descriptions of the file.
"""

import os
from functools import cache

from ctxup.conversations.model import PROMPT, Source, Transcript
from ctxup.conversations.readers.base import LinesReader, Record, names_in, slug, stem
from ctxup.conversations.readers.messages import Tools, inside, text_of

_TOOLS = Tools("cursor", edit=("StrReplace", "Edit", "Delete"))


class CursorReader(LinesReader):
    editor = "cursor"
    pattern = (".+", "agent-transcripts", ".+", r".+\.jsonl")
    names_folders_by_project = True

    def begin(self, source: Source, transcript: Transcript) -> None:
        transcript.id = stem(source.path)
        transcript.folder = transcript.folder or _project_named(source.path.split(os.sep)[-4])
        transcript.note_time(source.modified)

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        content = record["message"]["content"]
        if record["role"] == "user":
            transcript.add(key, PROMPT, inside("user_query", text_of(content)))
        else:
            _TOOLS.add_message(transcript, key, record["role"], content)


@cache
def _project_named(name: str) -> str:
    """Finds the folder that a slug stands for. If both `a/b-c` and `a/b/c` exist, it is neither."""
    top, rest = os.sep, slug(name)
    if os.name == "nt":
        top, rest = f"{rest[:1]}:\\", rest[2:]
    found = _folders_matching(top, rest)
    return found[0] if len(found) == 1 else ""


def _folders_matching(folder: str, rest: str) -> list[str]:
    if not rest:
        return [folder] if os.path.isdir(folder) else []
    steps = ((name, slug(name)) for name in names_in(folder))
    return [
        found
        for name, step in steps
        if step and f"{rest}-".startswith(f"{step}-")
        for found in _folders_matching(os.path.join(folder, name), rest[len(step) + 1 :])
    ]


READER = CursorReader()
