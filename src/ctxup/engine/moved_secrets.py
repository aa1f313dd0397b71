"""Takes the secrets that have gone into the key store out of ctxup's own records, and fills them in again.

A record keeps a mark in each one's place. `undo`, `enable` and `remove` fetch the secret when they restore the text.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ctxup.base.host import Host
from ctxup.engine.journal import Journal, JournalEntry
from ctxup.engine.receipt import FileRecord, OwnedSlot, Patch
from ctxup.engine.slots import TakenOutSlot
from ctxup.secrets.known import TextFinder

_MARK = "<ctxup stored secret {}>"
# In a file's text, this stands for a secret that is escaped as in a JSON string.
_ESCAPED_MARK = "<ctxup escaped secret {}>"
_ANY_MARK = r"<ctxup (stored|escaped) secret ([\w./-]+)>"
_NAMED_SECRET = r"<ctxup \w+ secret [\w./-]+>|\{secret:[\w./-]+\}"
# A shorter text may be part of an ordinary word.
_TELLING_LENGTH = 8


class Scrubber:
    """Replaces secrets with marks. `names` has the stored name for each secret's text."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._marks = {_escaped(text): _ESCAPED_MARK.format(name) for text, name in names.items()}
        self._marks |= {text: _MARK.format(name) for text, name in names.items()}
        self._secrets = TextFinder(self._marks)
        self._fragments = TextFinder(fragment for text in names for fragment in _fragments_of(text))

    def journal(self, journal: Journal) -> None:
        for number in journal.numbers():
            run = journal.read(number)
            if run and run.can_be_undone and (files := list(map(self.entry, run.files))) != run.files:
                replace(run, files=files).save(journal.path_of(number))

    def entry(self, entry: JournalEntry, *, is_current: bool = False) -> JournalEntry:
        steps = tuple(step._replace(before=self._value(step.before)) for step in entry.steps)
        return entry._replace(
            steps=steps,
            back=self._patch(entry.back),  # Without it, undo goes by the steps instead of the exact bytes.
            record_before=entry.record_before and self.record(entry.record_before),
            record_after=entry.record_after and self.record(entry.record_after, is_current=is_current),
        )

    def record(self, record: FileRecord, *, is_current: bool = False) -> FileRecord:
        """In a current record, a disabled entry stays as it is. `secure` treats it like any entry in a file."""
        return replace(
            record,
            owned_slots={
                name: owned if is_current and isinstance(owned.slot, TakenOutSlot) else self._owned(owned)
                for name, owned in record.owned_slots.items()
            },
            original=record.original if self._patch(record.original) == record.original else None,
            set_aside=tuple(each._replace(record=self.record(each.record)) for each in record.set_aside),
        )

    def _owned(self, owned: OwnedSlot) -> OwnedSlot:
        displaced = self._value(owned.displaced)
        if isinstance(displaced, dict) and "entry" in displaced and isinstance(displaced.get("text"), str):
            # A disabled entry is kept as data and as text. The data is enough to enable it.
            is_clean = not self._fragments.find_in(re.sub(_ANY_MARK, "", displaced["text"]))
            displaced = displaced if is_clean else {key: item for key, item in displaced.items() if key != "text"}
        lines = tuple(map(self._file_text, owned.displaced_lines))
        return owned._replace(displaced=displaced, displaced_lines=() if None in lines else tuple(map(str, lines)))

    def _value(self, value: Any) -> Any:
        return _with_texts(value, self._marked)

    def _patch(self, patch: Patch | None) -> Patch | None:
        if patch is None:
            return None
        text = None if b"\0" in patch.text else self._file_text(patch.text.decode(errors="surrogateescape"))
        return None if text is None else patch._replace(text=text.encode(errors="surrogateescape"))

    def _file_text(self, text: str) -> str | None:
        """None if the text has a secret that is cut off, or spelled in a way that a mark cannot stand for."""
        marked = self._marked(text)
        return None if self._fragments.find_in(re.sub(_ANY_MARK, "", marked)) else marked

    def _marked(self, text: str) -> str:
        spans = sorted(self._secrets.spans_in(text), key=lambda span: (span[0], -span[1]))
        in_names = {each for found in re.finditer(_NAMED_SECRET, text) for each in range(*found.span())}
        pieces, done = [], 0
        for start, end in spans:
            is_in_word = end - start < _TELLING_LENGTH and re.search(
                r"\w", text[start - 1 : start] + text[end : end + 1]
            )
            if start >= done and start not in in_names and not is_in_word:
                pieces += [text[done:start], self._marks[text[start:end]]]
                done = end
        return "".join(pieces) + text[done:]


def _fragments_of(secret: str) -> list[str]:
    """Pieces that any spelling of the secret has. A patch may begin or end inside one, so they overlap."""
    runs = re.findall(r"[A-Za-z0-9_]+", secret)
    if len(runs) > 1 and max(map(len, runs)) < _TELLING_LENGTH:
        return [run for run in runs if len(run) > 3]
    size = _TELLING_LENGTH
    return [
        piece
        for run in runs
        if len(run) >= size
        for piece in (run[:size], run[len(run) // 2 :][:size], run[-size:])
        if len(piece) == size
    ]


def fetch_secrets(host: Host, value: Any) -> dict[str, str | None]:
    """The text of each secret that a value has a mark for, or None if it is no longer stored."""
    names = list(dict.fromkeys(name for _, name in re.findall(_ANY_MARK, repr(value))))
    if not names:
        return {}
    from ctxup.secrets.server_secrets import SecretStore

    return dict.fromkeys(names) | SecretStore(host).reveal(names)


def filled_in(value: Any, secrets: Mapping[str, str | None]) -> Any:
    """The value with secrets in place of its marks. One that is no longer stored becomes empty."""

    def secret_for(mark: re.Match[str]) -> str:
        text = secrets.get(mark[2]) or ""
        return _escaped(text) if mark[1] == "escaped" else text

    return _with_texts(value, lambda text: re.sub(_ANY_MARK, secret_for, text))


def restored_by(entry: JournalEntry) -> list[Any]:
    """What `undo` would put back: values and text in the file, and the entries that were disabled."""
    slots = entry.record_before.owned_slots.values() if entry.record_before else ()
    disabled = [owned.displaced for owned in slots if isinstance(owned.slot, TakenOutSlot)]
    return [*(step.before for step in entry.steps), entry.back, *disabled]


def with_secrets(entry: JournalEntry, secrets: Mapping[str, str | None]) -> JournalEntry:
    """Fills in the marks in `restored_by(entry)`."""

    def with_disabled_entries(record: FileRecord | None) -> FileRecord | None:
        if record is None:
            return None
        disabled = {
            name: owned._replace(displaced=filled_in(owned.displaced, secrets))
            for name, owned in record.owned_slots.items()
            if isinstance(owned.slot, TakenOutSlot)
        }
        return replace(record, owned_slots=record.owned_slots | disabled)

    back = entry.back
    if back:
        text = filled_in(back.text.decode(errors="surrogateescape"), secrets).encode(errors="surrogateescape")
        back = back._replace(text=text)
    steps = tuple(step._replace(before=filled_in(step.before, secrets)) for step in entry.steps)
    before, after = map(with_disabled_entries, (entry.record_before, entry.record_after))
    return entry._replace(steps=steps, back=back, record_before=before, record_after=after)


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
