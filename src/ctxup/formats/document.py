"""Reads and edits a JSON, TOML or YAML file by key path.

`Document` breaks every edit down into inserts, replacements and deletions. The subclass for each syntax makes those
by splicing the text, and parses the result again to check that nothing else changed.
"""

import enum
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Final, Literal

from ctxup.formats.errors import MAX_DEPTH, MAX_SIZE, FormatError, too_deep, too_large

Syntax = Literal["json", "toml", "yaml"]
KeyPath = tuple[str | int, ...]
"""The way to a value: a string for each key of a map, and an integer for each index of a list."""


class Missing(enum.Enum):
    MISSING = enum.auto()


MISSING: Final = Missing.MISSING


def parse(syntax: Syntax, text: str) -> "Document":
    """Parses `text`. Each syntax is imported only when it is needed, which keeps start-up fast."""
    if len(text) > MAX_SIZE:
        raise too_large()
    match syntax:
        case "json":
            from ctxup.formats.jsonc import JsonDocument

            return JsonDocument.parse(text)
        case "toml":
            from ctxup.formats.toml import TomlDocument

            return TomlDocument(text)
        case "yaml":
            from ctxup.formats.yaml import YamlDocument

            return YamlDocument(text)


class Document(ABC):
    """A parsed file. It is immutable: an edit returns a new document, or this one if nothing changes."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_SIZE:
            raise too_large()
        self._text = text

    @property
    def text(self) -> str:
        return self._text

    @property
    def data(self) -> Any:
        """A fresh copy of all the data. It is `{}` if the text is blank or has only comments."""
        return self._value(())

    @property
    def leniencies(self) -> frozenset[str]:
        """What the text uses that a strict parser would reject, such as `comments` in JSON."""
        return frozenset()

    def get(self, path: KeyPath) -> Any:
        """The value at `path`, or MISSING."""
        return self._value(path) if self._existing_steps(path) == len(path) else MISSING

    def is_filled(self, path: KeyPath) -> bool:
        """Whether `path` has a map with something in it. Unlike `get`, this need not copy a large one."""
        found = self.get(path)
        return isinstance(found, dict) and bool(found)

    def span(self, path: KeyPath) -> tuple[int, int] | None:
        """Where the text of the map at `path` starts and ends, if it is written in one place."""
        return None

    def for_entries_of(self, container: KeyPath) -> "Document":
        """The same document, in the form in which editing many entries of this map takes linear time."""
        return self

    def set(self, path: KeyPath, value: Any) -> "Document":
        """Puts `value` at `path`. It creates missing containers, and edits only the parts that differ."""
        value = plain_copy(value, len(path))
        existing = self._existing_steps(path)
        if existing == len(path):
            return self._update(path, self._value(path), value)
        for step in reversed(path[existing + 1 :]):
            if isinstance(step, int) and step != 0:
                raise _no_such_item(path)
            value = {step: value} if isinstance(step, str) else [value]
        parent, step = path[:existing], path[existing]
        items = self._value(parent) if isinstance(step, int) else {}
        if isinstance(step, int) and step != len(items or ()):
            raise _no_such_item(path)
        return self._insert(parent, step, value)

    def append(self, path: KeyPath, item: Any) -> "Document":
        """Adds `item` at the end of the list at `path`, creating the list if it is missing."""
        items = self.get(path)
        return self.set((*path, len(items) if isinstance(items, list) else 0), item)

    def remove(self, path: KeyPath) -> "Document":
        """Removes a key or a list item, if it is there. Its parent stays, even if it becomes empty."""
        if not path:
            return self.set((), {})
        return self._delete(path) if self._existing_steps(path) == len(path) else self

    def _update(self, path: KeyPath, old: Any, new: Any) -> "Document":
        if same_data(old, new):
            return self
        if isinstance(old, dict) and isinstance(new, dict):
            return self._update_map(path, old, new)
        if isinstance(old, list) and isinstance(new, list):
            return self._update_list(path, old, new)
        self._existing_steps(path)  # Raises an error if the key appears twice.
        return self._replace(path, new)

    def _update_map(self, path: KeyPath, old: dict[str, Any], new: dict[str, Any]) -> "Document":
        # Add before deleting, so that the map is never empty in between and keeps its layout.
        document = self
        for key, value in new.items():
            if key in old:
                document = document._update((*path, key), old[key], value)
            else:
                document = document._insert(path, key, value)
        for key in old:
            if key not in new:
                document = document._delete((*path, key))
        return document

    def _update_list(self, path: KeyPath, old: list[Any], new: list[Any]) -> "Document":
        # When a list shrinks, leave the unchanged items at its end alone, so that they keep their comments.
        tail = 0
        while tail < len(new) < len(old) and same_data(old[-1 - tail], new[-1 - tail]):
            tail += 1
        document = self
        for index, item in enumerate(new[: min(len(old), len(new) - tail)]):
            document = document._update((*path, index), old[index], item)
        if added := new[len(old) :]:
            are_words = bool(old) and all(isinstance(item, str) for item in new)
            document = (document._add_words if are_words else document._add_items)(path, len(old), added)
        for index in reversed(range(len(new) - tail, len(old) - tail)):
            document = document._delete((*path, index))
        return document

    def _add_items(self, path: KeyPath, count: int, items: list[Any]) -> "Document":
        """Appends to a list that has `count` items."""
        document = self
        for index, item in enumerate(items, count):
            document = document._insert(path, index, item)
        return document

    def _add_words(self, path: KeyPath, count: int, words: list[str]) -> "Document":
        """As `_add_items`, for strings after strings. A syntax may do that in one edit, with the same result."""
        return self._add_items(path, count, words)

    @abstractmethod
    def _existing_steps(self, path: KeyPath) -> int:
        """How many steps of `path` exist. Raises an error for a duplicated key or the wrong kind of container."""

    @abstractmethod
    def _value(self, path: KeyPath) -> Any:
        """A fresh copy of the value at a path that exists."""

    @abstractmethod
    def _insert(self, parent: KeyPath, step: str | int, value: Any) -> "Document":
        """Adds a new key to a map, or an item at the end of a list."""

    @abstractmethod
    def _replace(self, path: KeyPath, value: Any) -> "Document": ...

    @abstractmethod
    def _delete(self, path: KeyPath) -> "Document": ...


def describe(path: KeyPath) -> str:
    return "'" + ".".join(map(str, path)) + "'" if path else "The top level"


def wrong_type(path: KeyPath, step: str | int, line: int | None) -> FormatError:
    """The error for a value at `path` that is not the kind of container that `step` needs."""
    wanted = "a list" if isinstance(step, int) else "a map of names to values"
    return FormatError(f"{describe(path)} is not {wanted}.", line=line)


def duplicated(path: KeyPath, line: int | None) -> FormatError:
    return FormatError(f"{describe(path)} appears twice.", "Keep one, then run this again.", line=line)


def _no_such_item(path: KeyPath) -> FormatError:
    return FormatError(f"{describe(path)} is outside its list.", "Run this again.")


# Plain data


def same_data(a: Any, b: Any) -> bool:
    """Compares two values. Key order does not matter, NaN equals NaN, and True does not equal 1."""
    pending: list[Any] = [[(a, b)]]
    while pending:
        for left, right in pending.pop():
            if left is right:
                continue
            if type(left) is str:
                if left != right:
                    return False
            elif isinstance(left, dict):
                if not isinstance(right, dict) or left.keys() != right.keys():
                    return False
                pending.append(zip(left.values(), map(right.__getitem__, left), strict=True))
            elif isinstance(left, list | tuple):
                if not isinstance(right, list | tuple) or len(left) != len(right):
                    return False
                pending.append(zip(left, right, strict=True))
            elif type(left) is bool or type(right) is bool or (left != right and not _both_nan(left, right)):
                return False
    return True


def _both_nan(a: Any, b: Any) -> bool:
    return bool(a != a and b != b)


def plain_copy(value: Any, depth: int = 0) -> Any:
    """A copy made of dicts and lists. Raises an error if it would be nested too deeply at `depth`."""
    nests = isinstance(value, Mapping | list | tuple)
    if depth + nests > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, Mapping):
        return {key: plain_copy(inner, depth + 1) for key, inner in value.items()}
    return [plain_copy(inner, depth + 1) for inner in value] if nests else value


def check_depth(data: Any) -> None:
    """Raises an error if the data is nested too deeply."""
    level = [data]
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return
    raise too_deep()


def value_at(data: Any, path: KeyPath) -> Any:
    for step in path:
        data = data[step]
    return data


def with_change(data: Any, path: KeyPath, value: Any) -> Any:
    """A copy of `data` with `value` at `path`, or without that path if it is MISSING. Unchanged parts are shared."""
    if not path:
        return value
    step, changed = path[0], data.copy()
    if len(path) > 1:
        changed[step] = with_change(data[step], path[1:], value)
    elif value is MISSING:
        del changed[step]
    elif isinstance(changed, list) and step == len(changed):
        changed.append(value)
    else:
        changed[step] = value
    return changed
