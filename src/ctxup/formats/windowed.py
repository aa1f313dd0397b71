"""Edits one entry of a large map by parsing only that entry and its two neighbours.

TOML and YAML are parsed whole after each edit, so a run over N servers would take N times N steps. Both can be cut
at the start of an entry, and a few consecutive pieces are a valid document, which is edited and verified as usual.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from ctxup.base.records import NamedTuple
from ctxup.formats.document import MISSING, Document, KeyPath, Syntax, parse, plain_copy, same_data, with_change
from ctxup.formats.errors import FormatError
from ctxup.formats.text import newline_of

FEWEST_ENTRIES = 16
"""In a smaller map, parsing everything is as quick."""


class Outline(NamedTuple):
    """A text, cut up. It is `before`, `header` and the `pieces` in turn."""

    before: str
    header: str
    """The lines that a window must start with, such as YAML's `extensions:`."""
    names: list[str | None]
    """For each piece, the entry that it defines. None if it is about something else."""
    pieces: list[str]


Cut = Callable[[Any, str], Outline | None]
"""Cuts a document at the entries of a top-level key. Returns None if that is not safe."""


class WindowedDocument(Document):
    def __init__(self, syntax: Syntax, cut: Cut, key: str, data: dict[str, Any], outline: Outline) -> None:
        self._syntax, self._cut, self._key, self._data, self._outline = syntax, cut, key, data, outline
        super().__init__("".join((outline.before, outline.header, *outline.pieces)))

    @cached_property
    def _whole(self) -> Document:
        return parse(self._syntax, self.text)

    def get(self, path: KeyPath) -> Any:
        found: Any = self._data
        for step in path:
            if not (isinstance(found, dict) and isinstance(step, str)):
                return self._whole.get(path)
            if step not in found:
                return MISSING
            found = found[step]
        return self._whole.get(path) if found is None else plain_copy(found)

    def is_filled(self, path: KeyPath) -> bool:
        return path in ((), (self._key,)) or super().is_filled(path)

    def span(self, path: KeyPath) -> tuple[int, int] | None:
        return self._whole.span(path)

    def set(self, path: KeyPath, value: Any) -> Document:
        return self._edited(path, lambda document: document.set(path, value))

    def remove(self, path: KeyPath) -> Document:
        return self._edited(path, lambda document: document.remove(path))

    def _edited(self, path: KeyPath, edit: Callable[[Document], Document]) -> Document:
        is_entry = len(path) > 1 and path[0] == self._key and len(self._data[self._key]) >= FEWEST_ENTRIES
        try:
            edited = self._edited_in_window(str(path[1]), edit) if is_entry else None
        except FormatError:  # The whole document gives the right line number, or may allow the edit.
            edited = None
        return edited or edit(self._whole)

    def _edited_in_window(self, name: str, edit: Callable[[Document], Document]) -> Document | None:
        (before, header, names, pieces), path = self._outline, (self._key, name)
        if name in self._data[self._key]:
            if names.count(name) != 1:
                return None
            index = names.index(name)
            start = max(0, index - 1)
        else:
            start = index = next((each for each in reversed(range(len(names))) if names[each] is not None), 0)
        end = index + 2
        window = parse(self._syntax, header + "".join(pieces[start:end]))
        # The window must have all of the entry, and a sibling, so that removing the entry does not empty the map.
        if not same_data(window.get(path), self.get(path)) or not set(names[start:end]) - {None, name}:
            return None
        if newline_of(window.text) != newline_of(self.text):
            return None
        edited = edit(window)
        if edited.text == window.text:
            return self
        outline = self._cut(edited, self._key)
        if outline is None or (outline.before, outline.header) != ("", header):
            return None
        names = [*names[:start], *outline.names, *names[end:]]
        pieces = [*pieces[:start], *outline.pieces, *pieces[end:]]
        data = with_change(self._data, path, edited.get(path))
        return WindowedDocument(self._syntax, self._cut, self._key, data, Outline(before, header, names, pieces))

    def _existing_steps(self, path: KeyPath) -> int:
        return self._whole._existing_steps(path)

    def _value(self, path: KeyPath) -> Any:
        return self._whole._value(path) if path else plain_copy(self._data)

    def _insert(self, parent: KeyPath, step: str | int, value: Any) -> Document:
        return self._whole._insert(parent, step, value)

    def _replace(self, path: KeyPath, value: Any) -> Document:
        return self._whole._replace(path, value)

    def _delete(self, path: KeyPath) -> Document:
        return self._whole._delete(path)


def windowed(document: Document, syntax: Syntax, cut: Cut, data: Any, container: KeyPath) -> Document:
    """Returns `document` itself unless `container` is a large top-level map that can be cut."""
    entries = data.get(container[0]) if len(container) == 1 and isinstance(data, dict) else None
    if not isinstance(entries, dict) or len(entries) < FEWEST_ENTRIES:
        return document
    outline = cut(document, str(container[0]))
    return WindowedDocument(syntax, cut, str(container[0]), data, outline) if outline else document
