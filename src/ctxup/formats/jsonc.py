"""Edits JSON, with or without comments and trailing commas.

Comments and trailing commas are first replaced with spaces. The standard library's scanner then finds the values in
that "strict" copy, whose positions match the original's. An edit is verified by parsing only the text between the
item's two neighbours, so a 50 MB file is scanned once however many edits follow.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from json.decoder import scanstring  # type: ignore[attr-defined]
from typing import Any

from ctxup.base.records import NamedTuple
from ctxup.formats.document import Document, KeyPath, duplicated, same_data, wrong_type
from ctxup.formats.errors import MAX_DEPTH, FormatError, too_deep, unsafe_edit, unwritable
from ctxup.formats.splices import (
    Brackets,
    Item,
    Splice,
    add_item,
    indent_at,
    line_number,
    own_line_indent,
    remove_item,
    skip,
    spliced,
    starts_line,
)
from ctxup.formats.text import newline_of

_PROBLEMS = {
    "Expecting value": "a value is missing or misspelt",
    "Expecting property name": "a name in double quotes is expected",
    "Expecting ':'": "a colon is missing",
    "Expecting ','": "a comma or a closing bracket is missing",
    "Unterminated string": "a string is never closed",
    "Invalid control character": "a string contains a raw line break or control character",
    "Invalid \\": "a string contains a backslash that is not doubled",
    "Extra data": "more text follows the closing bracket",
}
_COMMA_AFTER_COMMENTS = r"(?s)//[^\r\n]*|/\*.*?\*/|(,)"
_SPACE = r"[ \t\r\n]*"
# The closing quote is optional and the repeats are bounded, so that nothing ever backtracks far.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_COMMENTS = rf'(?s)(?:[^"/]+|{_STRING}){{1,999}}|(//[^\r\n]*|/\*.*?\*/)|/.*'
_TRAILING_COMMAS = rf'(?s)(?:[^",\[{{]+|{_STRING}|[\[{{]{_SPACE},?|,(?!{_SPACE}[\]}}])){{1,999}}|(,)'
_LIST_OF_SCALARS = r"(?m)^(.*\[)\n((?:.*[^\[{\n]\n)+?)[ \t]*\](,?)$"
_LINE_WIDTH = 80
_CACHE_ENDS_FROM = 4096  # The end of a value at least this long is cached, so that it is scanned only once.
_REUSE_FROM = 16  # A container with at least this many items is not scanned again after an edit.
_CHUNK = 1 << 18


class JsonDocument(Document):
    def __init__(self, text: str, scanner: Scanner) -> None:
        super().__init__(text)
        self._scanner = scanner

    @classmethod
    def parse(cls, text: str) -> JsonDocument:
        try:
            scanner = Scanner(text)
            scanner.validate()
        except json.JSONDecodeError:
            scanner = Scanner(_make_strict(text)[0])
            try:
                scanner.validate()
            except json.JSONDecodeError as error:
                raise _syntax_error(text, error) from None
        return cls(text, scanner)

    @cached_property
    def leniencies(self) -> frozenset[str]:
        return frozenset() if self._scanner.strict is self.text else _make_strict(self.text)[1]

    def _starts(self, path: KeyPath) -> list[int]:
        """Where the root and each value along `path` start, as far as they exist."""
        scanner = self._scanner
        starts = [scanner.root]
        for depth, step in enumerate(path):
            opener = "{" if scanner.is_blank else scanner.strict[starts[-1]]
            if opener != ("[" if isinstance(step, int) else "{"):
                raise wrong_type(path[:depth], step, line_number(self.text, starts[-1]))
            if scanner.is_blank:
                break
            container = scanner.container(starts[-1])
            index = self._index(container, path[: depth + 1])
            if index is None:
                break
            starts.append(container.value_start(index))
        return starts

    def _index(self, container: Container, path: KeyPath) -> int | None:
        step = path[-1]
        if isinstance(step, int):
            return step if 0 <= step < len(container.items) else None
        count = container.keys.count(step)
        first = container.keys.index(step) if count else None
        if first is not None and count > 1:
            second = container.keys.index(step, first + 1)
            raise duplicated(path, line_number(self.text, container.items[second].start))
        return first

    def is_filled(self, path: KeyPath) -> bool:
        starts = self._starts(path)
        is_object = len(starts) > len(path) and self._scanner.strict.startswith("{", starts[-1])
        return is_object and bool(self._scanner.container(starts[-1]).keys)

    def span(self, path: KeyPath) -> tuple[int, int] | None:
        starts = self._starts(path)
        return (starts[-1], self._scanner.end_of(starts[-1])) if len(starts) > len(path) else None

    def _existing_steps(self, path: KeyPath) -> int:
        return len(self._starts(path)) - 1

    def _value(self, path: KeyPath) -> Any:
        return {} if self._scanner.is_blank else _load(self._scanner.strict, self._starts(path)[-1])

    def _container(self, path: KeyPath) -> Container:
        """The container at `path`, including the trailing comma that the strict copy hides."""
        container = self._scanner.container(self._starts(path)[-1])
        _, closer, items = container.brackets
        if not items or self._scanner.strict is self.text:
            return container
        tail = re.compile(_COMMA_AFTER_COMMENTS).finditer(self.text, items[-1].end, closer)
        if comma := next((token.start() for token in tail if token[1]), None):
            return container._replace(items=Items([*container.items.positions[:-1], comma], has_last_comma=True))
        return container

    def _item(self, path: KeyPath) -> tuple[Container, int]:
        container = self._container(path[:-1])
        index = self._index(container, path)
        assert index is not None
        return container, index

    def _insert(self, parent: KeyPath, step: str | int, value: Any) -> Document:
        if self._scanner.is_blank:
            return self._replace((), {step: value})
        container = self._container(parent)
        brackets = container.brackets
        indent = own_line_indent(self.text, brackets, self._indent_unit)
        is_empty = skip(_SPACE, self.text, brackets.opener + 1) == brackets.closer
        if indent is None and is_empty and self._is_multiline(parent):
            indent = indent_at(self.text, brackets.opener) + self._indent_unit
        name = self._render(step, None) + self._colon if isinstance(step, str) else ""
        item = name + self._render(value, indent, len(name))
        splices = add_item(self.text, brackets, item, indent=indent, space=self._space)
        count = len(brackets.items)
        return self._apply_and_verify(parent, brackets, range(count, count), splices, [(step, value)])

    def _add_words(self, path: KeyPath, count: int, words: list[str]) -> Document:
        brackets = self._container(path).brackets
        indent = own_line_indent(self.text, brackets, self._indent_unit)
        gap = self._space if indent is None else newline_of(self.text) + indent
        added = f",{gap}".join(self._render(word, None) for word in words)
        splices = add_item(self.text, brackets, added, indent=indent, space=self._space)
        return self._apply_and_verify(path, brackets, range(count, count), splices, list(enumerate(words, count)))

    def _replace(self, path: KeyPath, value: Any) -> Document:
        if not path:
            return self._replace_root(value)
        container, index = self._item(path)
        item = container.brackets.items[index]
        indent = indent_at(self.text, item.start) if self._is_multiline(path) else None
        splice = Splice(
            container.value_start(index),
            item.end,
            self._render(value, indent, container.value_start(index) - item.start),
        )
        changed = range(index, index + 1)
        return self._apply_and_verify(path[:-1], container.brackets, changed, [splice], [(path[-1], value)])

    def _replace_root(self, value: Any) -> Document:
        text, scanner, new = self.text, self._scanner, self._render(value, "")
        if not scanner.is_blank:
            text = spliced(text, [Splice(scanner.root, scanner.end_of(scanner.root), new)])
        elif not text or text.endswith("\n"):
            text += new + newline_of(text)
        else:
            text += newline_of(text) + new
        document = JsonDocument.parse(text)
        if not same_data(document.data, value):
            raise unsafe_edit()
        return document

    def _delete(self, path: KeyPath) -> Document:
        container, index = self._item(path)
        splices = remove_item(self.text, container.brackets, index)
        return self._apply_and_verify(path[:-1], container.brackets, range(index, index + 1), splices, [])

    def _apply_and_verify(
        self,
        parent: KeyPath,
        brackets: Brackets,
        changed: range,
        splices: list[Splice],
        expected: list[tuple[str | int, Any]],
    ) -> Document:
        """Applies the splices, and checks that they turn the `changed` items into `expected` and touch no others.

        Only the region between the neighbouring items is parsed, with a placeholder item on each side. The text
        outside it is copied unchanged, so if the region is right, the whole document is.
        """
        opener, closer, items = brackets
        is_object = self.text[opener] == "{"
        has_before, has_after = changed.start > 0, changed.stop < len(items)
        start = items[changed.start - 1].end if has_before else opener + 1
        end = items[changed.stop].start if has_after else closer
        if any(splice.start < start or splice.end > end for splice in splices):
            raise unsafe_edit(line_number(self.text, start))
        region = spliced(self.text[start:end], [Splice(a - start, b - start, new) for a, b, new in splices])

        placeholder = '"":0' if is_object else "0"
        head, tail = self.text[opener] + placeholder * has_before, placeholder * has_after + self.text[closer]
        expected = [("", 0)] * has_before + expected + [("", 0)] * has_after
        strict, lenient = head + region + tail, frozenset[str]()
        if not _reads_as(strict, expected, len(parent)):  # It may have comments or trailing commas.
            strict, lenient = _make_strict(strict)
            if not (strict.endswith(tail) and _reads_as(strict, expected, len(parent))):
                raise unsafe_edit(line_number(self.text, start))

        text = _replace_span(self.text, start, end, region)
        if lenient or self._scanner.strict is not self.text:
            strict = _replace_span(self._scanner.strict, start, end, strict[len(head) : -len(tail)])
        else:
            strict = text
        shift = len(region) - (end - start)
        ends = {
            first + shift * (first >= end): last + shift * (last > end)
            for first, last in self._scanner.ends.items()
            if not start <= first < end
        }
        scanner = Scanner(strict, ends)
        scanner.reuse_containers(self._scanner, opener, changed, end, shift)
        return JsonDocument(text, scanner)

    def _is_multiline(self, path: KeyPath) -> bool:
        """Whether a container written at `path` should take several lines."""
        if not path:
            return True
        container, index = self._item(path)
        return starts_line(self.text, container.brackets.items[index].start)

    @cached_property
    def _top_level(self) -> Container:
        scanner = self._scanner
        is_container = scanner.strict.startswith(("{", "["), scanner.root)
        return scanner.container(scanner.root) if is_container else Container(0, 0, Items([]), [])

    @cached_property
    def _indent_unit(self) -> str:
        """One level of indentation."""
        for item in self._top_level.brackets.items:
            if starts_line(self.text, item.start):
                outer = indent_at(self.text, self._scanner.root)
                return indent_at(self.text, item.start).removeprefix(outer)
        return "  "

    @cached_property
    def _space(self) -> str:
        """The spacing that this file uses after a colon or a comma."""
        top = self._top_level
        return "" if top.keys and self.text[top.value_start(0) - 1] == ":" else " "

    @cached_property
    def _has_trailing_commas(self) -> bool:
        """Whether the file's style is to end lists and objects with a comma, judging by its outermost object."""
        if self._scanner.strict is self.text or not self._top_level.keys:
            return False
        return self._container(()).brackets.items[-1].comma is not None

    @property
    def _colon(self) -> str:
        return ":" + self._space

    def _render(self, value: Any, indent: str | None, name_width: int = 0) -> str:
        """Writes a value on one line if `indent` is None. `name_width` is what precedes it on its first line."""
        unit, comma = (None, "," + self._space) if indent is None else (self._indent_unit, ",")
        try:
            text = json.dumps(value, indent=unit, separators=(comma, self._colon), ensure_ascii=False, allow_nan=False)
        except (TypeError, ValueError):
            raise unwritable("a date, or a number that is not finite or is this long", "JSON") from None
        text = text.encode("utf-8", "backslashreplace").decode()  # Escapes half a surrogate pair.
        if indent is None:
            return text
        lead = indent + " " * name_width
        text = lead + text.replace("\n", "\n" + indent)
        if "[\n" in text:
            text = re.sub(_LIST_OF_SCALARS, self._on_one_line, text)
        if self._has_trailing_commas:
            text = with_trailing_commas(text)
        return text.removeprefix(lead).replace("\n", newline_of(self.text))

    def _on_one_line(self, found: re.Match[str]) -> str:
        """Joins a short list, as Prettier would, so that a project's format check passes on what we wrote."""
        head, items, tail = found.groups()
        line = (
            head
            + ("," + self._space).join(item.strip(" \t").rstrip(",") for item in items.split("\n")[:-1])
            + "]"
            + tail
        )
        return line if len(line) <= _LINE_WIDTH else found[0]


def with_trailing_commas(text: str) -> str:
    """Adds a comma before each closing bracket that starts a line. The text must have no comments."""
    return re.sub(r"(?<=[^\s,\[{])(?=\r?\n[ \t]*[\]}])", ",", text)


def _reads_as(strict: str, expected: list[tuple[str | int, Any]], depth: int) -> bool:
    """Whether a container's text has exactly the expected keys and values."""
    scanner = Scanner(strict)
    try:
        scanner.validate(depth)
    except json.JSONDecodeError:
        return False
    container = scanner.container(0)
    if strict[0] == "{" and container.keys != [key for key, _ in expected]:
        return False
    values = [_load(strict, container.value_start(index)) for index in range(len(container.items))]
    return same_data(values, [value for _, value in expected])


def _replace_span(text: str, start: int, end: int, new: str) -> str:
    # Slicing copies a huge text twice, but `replace` copies it once. Use `replace` if it finds the right place.
    left, right = max(0, start - 256), end + 256
    old = text[left:right]
    if text.find(old) == left:
        return text.replace(old, text[left:start] + new + text[end:right], 1)
    return spliced(text, [Splice(start, end, new)])


def _syntax_error(text: str, error: json.JSONDecodeError) -> FormatError:
    problem = next((ours for theirs, ours in _PROBLEMS.items() if error.msg.startswith(theirs)), None)
    if error.pos >= len(text):
        problem = "it ends too early"
    elif text.startswith("/*", error.pos):
        problem = "a comment is never closed"
    cause = f"It is not valid JSON: {problem or 'a comma is out of place'}."
    return FormatError(cause, line=line_number(text, min(error.pos, len(text) - 1)))


# Finding where things are in the text


class Items(Sequence[Item]):
    """A container's items as one ascending list of numbers, which is quick to shift after an edit.

    Each item has four: its start, its value's start, its end, and its comma. Without a comma, the end is repeated.
    """

    def __init__(self, positions: list[int], *, has_last_comma: bool = False) -> None:
        self.positions = positions
        self._has_last_comma = has_last_comma

    def __len__(self) -> int:
        return len(self.positions) // 4

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        start, _, end, comma = self.positions[4 * index : 4 * index + 4]
        return Item(start, end, comma if self._has_last_comma or index < len(self) - 1 else None)


class Container(NamedTuple):
    """The positions inside one object or array. `keys` is empty for an array."""

    opener: int
    closer: int
    items: Items
    keys: list[str]

    @property
    def brackets(self) -> Brackets:
        return Brackets(self.opener, self.closer, self.items)

    def value_start(self, index: int) -> int:
        return self.items.positions[4 * index + 1]


def _shifted(positions: list[int], first: int, shift: int) -> list[int]:
    """The ascending positions, with those from `first` on moved."""
    index = bisect_left(positions, first)
    return positions[:index] + [position + shift for position in positions[index:]]


def _make_strict(text: str) -> tuple[str, frozenset[str]]:
    """Replaces comments and trailing commas with spaces. Also returns which of the two the text had."""
    used = set()
    for name, pattern in (("comments", _COMMENTS), ("trailing commas", _TRAILING_COMMAS)):
        blanked = re.sub(pattern, lambda match: " " * len(match[1]) if match[1] else match[0], text)
        if blanked != text:
            text = blanked
            used.add(name)
    return text, frozenset(used)


def _load(strict: str, start: int = 0) -> Any:
    return json.JSONDecoder(parse_int=_integer).raw_decode(strict, start)[0]


def _integer(digits: str) -> Any:
    try:
        return int(digits)
    except ValueError:  # Python refuses thousands of digits, as converting them takes quadratic time.
        from decimal import Decimal

        return Decimal(digits)


class _NotANumber(Exception):
    pass


def _refuse_constant(name: str) -> None:
    raise _NotANumber


class Scanner:
    """Finds where JSON values start and end, without building them. Raises JSONDecodeError for invalid JSON.

    `ends` maps the start of each large value to its end.
    """

    def __init__(self, strict: str, ends: dict[int, int] | None = None) -> None:
        self.strict = strict
        self.ends = ends or {}
        self.root = skip(_SPACE, strict, 0)
        self._containers: dict[int, Container] = {}
        # `len` drops each object as soon as it is checked, which keeps a huge file out of memory.
        self._check = json.JSONDecoder(
            object_pairs_hook=len, parse_int=len, parse_float=len, parse_constant=_refuse_constant
        ).raw_decode

    @property
    def is_blank(self) -> bool:
        return self.root == len(self.strict)

    def validate(self, depth: int = 0) -> None:
        """Checks the whole text, as a value that is nested `depth` levels deep."""
        if self.is_blank:
            return
        is_object = self.strict[self.root] == "{"
        end = self.container(self.root).brackets.closer + 1 if is_object else self.end_of(self.root)
        if (rest := skip(_SPACE, self.strict, end)) < len(self.strict):
            raise json.JSONDecodeError("Extra data", self.strict, rest)
        _check_depth(self.strict, MAX_DEPTH - depth)

    def end_of(self, start: int) -> int:
        if start in self.ends:
            return self.ends[start]
        try:
            end = self._check(self.strict, start)[1]
        except RecursionError:
            raise too_deep() from None
        except _NotANumber:
            words = re.compile(rf"(?s){_STRING}|(NaN|Infinity)").finditer(self.strict, start)
            position = next(word.start() for word in words if word[1])
            raise json.JSONDecodeError("Expecting value", self.strict, position) from None
        if end - start >= _CACHE_ENDS_FROM:
            self.ends[start] = end
        return end

    def container(self, start: int) -> Container:
        if start not in self._containers:
            self._containers[start] = self._read_container(start)
        return self._containers[start]

    def reuse_containers(self, old: Scanner, edited: int, changed: range, end: int, shift: int) -> None:
        """Takes over the large containers from before an edit, so that many edits do not scan them many times.

        The edit replaced the `changed` items of the container at `edited`, and moved the text from `end` on.
        """
        for opener, closer, items, keys in old._containers.values():
            if len(items) < _REUSE_FROM:
                continue
            if opener == edited:
                # The item before the edit is read again too, since its comma may have changed.
                kept, following = max(0, changed.start - 1), items.positions[4 * changed.stop :]
                start = items[kept].start if changed.start else skip(_SPACE, self.strict, opener + 1)
                read, read_keys, _ = self._read_items(opener, start, following[0] + shift if following else None)
                positions = items.positions[: 4 * kept] + read + _shifted(following, 0, shift)
                keys = keys[:kept] + read_keys + keys[changed.stop :]
                self._containers[opener] = Container(opener, closer + shift, Items(positions), keys)
            elif closer < edited:
                self._containers[opener] = Container(opener, closer, items, keys)
            elif opener < edited:
                moved = Items(_shifted(items.positions, end, shift))
                self._containers[opener] = Container(opener, closer + shift, moved, keys)

    def _read_container(self, opener: int) -> Container:
        positions, keys, closer = self._read_items(opener, skip(_SPACE, self.strict, opener + 1), None)
        return Container(opener, closer, Items(positions), keys)

    def _read_items(self, opener: int, position: int, until: int | None) -> tuple[list[int], list[str], int]:
        """Reads from the item at `position` to the one at `until`, or else to the closing bracket."""
        strict = self.strict
        space: Any = re.compile(_SPACE).match
        closing = "}" if strict[opener] == "{" else "]"
        positions, keys = list[int](), list[str]()
        more = not strict.startswith(closing, position)
        while more:
            if position == until:
                return positions, keys, position
            start = position
            if closing == "}":
                self._expect('"', position, "Expecting property name")
                key, position = scanstring(strict, position + 1)
                position = space(strict, position).end()
                self._expect(":", position, "Expecting ':' delimiter")
                position = space(strict, position + 1).end()
                keys.append(key)
            value_start, end = position, self.end_of(position)
            position = space(strict, end).end()
            more = strict.startswith(",", position)
            positions += [start, value_start, end, position if more else end]
            if more:
                position = space(strict, position + 1).end()
        self._expect(closing, position, "Expecting ',' delimiter")
        return positions, keys, position

    def _expect(self, character: str, position: int, message: str) -> None:
        if not self.strict.startswith(character, position):
            raise json.JSONDecodeError(message, self.strict, position)


def _check_depth(strict: str, limit: int) -> None:
    """Raises an error if valid JSON is nested too deeply.

    It reduces the text to its brackets, then removes the innermost pairs one level at a time.
    """
    one_kind = bytes.maketrans(b"{}", b"[]")
    others = bytes(set(range(256)) - set(b'[]{}"'))
    pieces, start, in_string = [], 0, 0
    while start < len(strict):
        end = skip(r"\\*", strict, start + _CHUNK) + 1  # Never split an escape sequence.
        chunk = strict[start:end].encode("latin-1", "ignore")
        if b"\\" in chunk:
            chunk = re.sub(rb'\\[\\"]', b"", chunk)
        parts = chunk.translate(one_kind, others).replace(b'""', b"").split(b'"')
        pieces.append(b"".join(parts[in_string::2]))
        start, in_string = end, (in_string + len(parts) - 1) % 2
    outline = b"".join(pieces)
    for _ in range(limit):
        outline = outline.replace(b"[]", b"")
        if not outline:
            return
    raise too_deep()
