"""Replaces the secrets that `secure` has stored with marks in the journal, and fills them in again for `undo`."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from ctxup.engine.journal import JournalEntry
from ctxup.engine.receipt import FileRecord, Patch

_MARK = "<ctxup stored secret {}>"
_ANY_MARK = r"<ctxup stored secret ([\w./-]+)>"
# In a file's bytes, these stand for a secret that is escaped as in a JSON string.
_ESCAPED_MARK = "<ctxup escaped secret {}>"
_ANY_ESCAPED_MARK = r"<ctxup escaped secret ([\w./-]+)>"


def without_secrets(entry: JournalEntry, names: Mapping[str, str]) -> JournalEntry:
    """Returns the entry with a mark in place of each secret. `names` has the stored name for each secret's text."""
    marks = {_escaped(text): _ESCAPED_MARK.format(name) for text, name in names.items()}
    marks |= {text: _MARK.format(name) for text, name in names.items()}
    pattern = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))

    def marked(text: str) -> str:
        return re.sub(pattern, lambda found: marks[found[0]], text)

    # If the file spells a secret in any other way, undo goes by the steps instead of the exact bytes.
    is_literal = entry.back and all(_is_spelled_as_in_json(text, entry.back.text) for text in names)
    return entry._replace(
        steps=tuple(step._replace(before=_with_texts(step.before, marked)) for step in entry.steps),
        back=_with_text(entry.back, marked) if is_literal else None,
        record_before=entry.record_before and _without_original_text(entry.record_before),
    )


def _without_original_text(record: FileRecord) -> FileRecord:
    """The record without its copy of the file's earlier text, which may span the secret."""
    record = record.copy()
    record.original = None if record.original and record.original.text else record.original
    return record


def secrets_needed_by(entry: JournalEntry) -> list[str]:
    return list(dict.fromkeys(re.findall(_ANY_MARK, repr([step.before for step in entry.steps]))))


def with_secrets(entry: JournalEntry, secrets: Mapping[str, str]) -> JournalEntry:
    """The opposite of `without_secrets`. `secrets` has the text for each stored name."""

    def filled_in(text: str) -> str:
        text = re.sub(_ANY_ESCAPED_MARK, lambda found: _escaped(secrets.get(found[1], "")), text)
        return re.sub(_ANY_MARK, lambda found: secrets.get(found[1], ""), text)

    unescaped = re.findall(_ANY_MARK, entry.back.text.decode("latin-1")) if entry.back else []
    is_literal = all(map(str.isascii, secrets.values())) and all(
        _needs_no_escape(secrets.get(name, "")) for name in unescaped
    )
    return entry._replace(
        steps=tuple(step._replace(before=_with_texts(step.before, filled_in)) for step in entry.steps),
        back=_with_text(entry.back, filled_in) if is_literal else None,
    )


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]


def _needs_no_escape(text: str) -> bool:
    return _escaped(text) == text and "'" not in text


def _is_spelled_as_in_json(text: str, data: bytes) -> bool:
    is_there = text.isascii() and _escaped(text).encode() in data
    return is_there and (_needs_no_escape(text) or text.encode() not in data)


def _with_text(patch: Patch | None, change: Callable[[str], str]) -> Patch | None:
    # Latin-1 maps every byte to a character and back, and the secrets are ASCII by now.
    return patch and patch._replace(text=change(patch.text.decode("latin-1")).encode("latin-1"))


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
