"""Edits TOML. tomllib reads the data, and a small scanner finds the positions in text that tomllib has accepted.

A table can be written with a header, as dotted keys or inline, or only be implied by its sub-tables. Each edit has
to handle all four.
"""

from __future__ import annotations

import re
import tomllib
from functools import cached_property
from itertools import pairwise
from typing import Any

from ctxup.base.records import NamedTuple
from ctxup.formats.document import (
    MISSING,
    Document,
    KeyPath,
    check_depth,
    plain_copy,
    same_data,
    value_at,
    with_change,
    wrong_type,
)
from ctxup.formats.errors import MAX_DEPTH, FormatError, too_deep, unsafe_edit, unwritable
from ctxup.formats.splices import (
    Brackets,
    Item,
    Splice,
    add_item,
    cut_lines,
    indent_at,
    line_end,
    line_number,
    line_start,
    own_line_indent,
    remove_item,
    skip,
    skip_back,
    spliced,
)
from ctxup.formats.text import newline_of
from ctxup.formats.windowed import Outline, windowed

# Maps down to `[mcp_servers.NAME]` get a header; deeper ones are written inline.
_DEEPEST_HEADER = 2
_HEADER_LINE = r"\r?\n[ \t]*\["
_COMMENT_LINES = r"(?:\r?\n[ \t]*#[^\r\n]*)*"
# Closing quotes are optional, so that a broken text is also scanned in linear time.
_ONE_LINE_STRING = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\n]*'?"""
_STRING = (
    r'"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"{0,5}'
    r"|'''[^']*(?:'(?!'')[^']*)*'{0,5}"
    rf"|{_ONE_LINE_STRING}"
)
_GAP = r"[ \t\r\n]*(?:#[^\n]*[ \t\r\n]*)*"
_KEY_PART = rf"[ \t]*([A-Za-z0-9_-]+|{_ONE_LINE_STRING})[ \t]*(\.?)"
_SCALAR = rf"{_STRING}|[^\s,\]}}#]+(?: \d\d:[^\s,\]}}#]+)?"  # A space may separate a date and its time.


def _within(path: KeyPath, ancestor: KeyPath) -> bool:
    return path[: len(ancestor)] == ancestor


class TomlDocument(Document):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._data = _load(text)

    @cached_property
    def _statements(self) -> list[Statement]:
        return _read_statements(self.text)

    def is_filled(self, path: KeyPath) -> bool:
        found = value_at(self._data, path) if self._existing_steps(path) == len(path) else None
        return isinstance(found, dict) and bool(found)

    def span(self, path: KeyPath) -> tuple[int, int] | None:
        if written := self._enclosing_value(path):
            return None if written[1] else (written[0], _value_end(self.text, written[0]))
        runs = self._runs(path)
        return (runs[0][0].start, line_end(self.text, runs[0][1].end)) if len(runs) == 1 else None

    def for_entries_of(self, container: KeyPath) -> Document:
        return windowed(self, "toml", TomlDocument._outline, self._data, container)

    def _outline(self, key: str) -> Outline | None:
        """Cuts at each header that starts another entry, or something that is no entry."""
        starts: list[int] = []
        names: list[str | None] = []
        for header in (each for each in self._statements if each.is_header):
            name = str(header.path[1]) if header.path[0] == key and len(header.path) > 1 else None
            if not names or names[-1] != name:
                starts.append(line_start(self.text, header.start))
                names.append(name)
        if not any(name is not None for name in names):
            return None
        pieces = [self.text[start:end] for start, end in pairwise((*starts, len(self.text)))]
        return Outline(self.text[: starts[0]], "", names, pieces)

    def _existing_steps(self, path: KeyPath) -> int:
        value: Any = self._data
        for depth, step in enumerate(path):
            if not isinstance(value, list if isinstance(step, int) else dict):
                raise wrong_type(path[:depth], step, self._line(path[:depth]))
            if step not in (range(len(value)) if isinstance(step, int) else value):
                return depth
            value = value_at(value, (step,))
        return len(path)

    def _line(self, path: KeyPath) -> int:
        for statement in self._statements:
            if _within(statement.path, path) or (not statement.is_header and _within(path, statement.path)):
                return line_number(self.text, statement.start)
        return 1

    def _value(self, path: KeyPath) -> Any:
        return plain_copy(value_at(self._data, path))

    def _enclosing_value(self, path: KeyPath) -> tuple[int, KeyPath] | None:
        """The start of the innermost `= value` that is or contains `path`, and the rest of the path.

        Returns None if `path` is defined by headers, or by dotted keys outside any braces.
        """
        pairs = (s for s in self._statements if not s.is_header and _within(path, s.path))
        pair = next(pairs, None)
        if pair is None or pair.value_start is None:
            return None
        start, rest = pair.value_start, path[len(pair.path) :]
        while rest:
            inline = _read_inline(self.text, start)
            index = next((index for index, key in enumerate(inline.keys) if _within(rest, key)), None)
            if index is None:
                break
            start, rest = inline.value_starts[index], rest[len(inline.keys[index]) :]
        return start, rest

    def _insert(self, parent: KeyPath, step: str | int, value: Any) -> Document:
        path = (*parent, step)
        if written := self._enclosing_value(parent):
            start, dotted = written
            brackets = _read_inline(self.text, start).brackets
            is_key = isinstance(step, str)
            item = _render_pair((*dotted, step), value) if is_key else _render_value(value)
            indent = own_line_indent(self.text, brackets, "  ")
            splices = add_item(self.text, brackets, item, indent=indent, padding=" " * is_key)
        elif isinstance(value, dict) and (isinstance(step, int) or len(path) <= _DEEPEST_HEADER):
            splices = [self._add_table(parent, _render_table(path, value))]
        elif isinstance(step, str) and len(path) <= _DEEPEST_HEADER and _is_one_table(value):
            # An inline array would make the file invalid as soon as somebody added a `[[table]]` of that name.
            splices = [self._add_table(parent, _render_table((*path, 0), value[0]))]
        elif isinstance(step, int):
            return self._replace(parent, [*self._value(parent), value])
        else:
            splices = [self._add_pair(parent, step, value)]
        return self._apply_and_verify(splices, path, value)

    def _add_words(self, path: KeyPath, count: int, words: list[str]) -> Document:
        written = self._enclosing_value(path)
        assert written  # Only an array of tables is not written as a value.
        brackets = _read_inline(self.text, written[0]).brackets
        indent = own_line_indent(self.text, brackets, "  ")
        gap = " " if indent is None else newline_of(self.text) + indent
        splices = add_item(self.text, brackets, f",{gap}".join(map(_render_value, words)), indent=indent)
        return self._apply_and_verify(splices, path, [*self._value(path), *words])

    def _add_table(self, parent: KeyPath, lines: list[str]) -> Splice:
        """Adds a table after the parent's last one, or at the end of the file if the parent has none."""
        text, newline = self.text, newline_of(self.text)
        relatives = [s for s in self._statements if _within(s.table, parent)] if parent else []
        if relatives:
            position = self._table_end(relatives[-1])
        elif last := skip_back(" \t\r\n", text, len(text)):
            position = line_end(text, last)
        else:
            return Splice(0, 0, newline.join([*lines, ""]))
        return Splice(position, position, newline.join(["", "", *lines]))

    def _table_end(self, last: Statement) -> int:
        """Where a table ends. Comments directly below it belong to it, unless they run up to the next header."""
        position = line_end(self.text, last.end)
        below = skip(_COMMENT_LINES, self.text, position)
        return position if skip(_HEADER_LINE, self.text, below) > below else below

    def _add_pair(self, parent: KeyPath, key: str, value: Any) -> Splice:
        text, newline = self.text, newline_of(self.text)
        # The parent's own header and pairs, or the dotted keys that define it from further up.
        own = [s for s in self._statements if _within(s.path, parent) and _within(parent, s.table)]
        if own:
            last = own[-1]
            position = line_end(text, last.end)
            pair = _render_pair((*parent[len(last.table) :], key), value)
            return Splice(position, position, newline + indent_at(text, last.start) + pair)
        pair = _render_pair((key,), value)
        if parent:
            return self._add_table(parent, [f"[{_render_key(parent)}]", pair])
        # The first top-level pair goes below the opening comments, unless they belong to a header.
        opening = line_end(text, 0) if text.startswith("#") else 0
        position = skip(_COMMENT_LINES, text, opening) if opening else 0
        if skip(_HEADER_LINE, text, position) > position:
            position = opening if text.startswith("#:") else 0  # A "#:schema" line must stay first.
        return Splice(position, position, newline + pair if position else pair + newline)

    def _replace(self, path: KeyPath, value: Any) -> Document:
        if not path:
            raise unwritable("a top level that is not a table", "TOML")
        written = self._enclosing_value(path)
        if written and not written[1]:
            splice = Splice(written[0], _value_end(self.text, written[0]), _render_value(value))
            return self._apply_and_verify([splice], path, value)
        # A table that is spread over headers or dotted keys has no single span to overwrite.
        parent, step = path[:-1], path[-1]
        if isinstance(step, int):
            return self._replace(parent, with_change(self._value(parent), (step,), value))
        return self._delete(path)._insert(parent, step, value)

    def _delete(self, path: KeyPath) -> Document:
        parent = path[:-1]
        is_only_child = len(value_at(self._data, parent)) == 1
        if written := self._enclosing_value(parent):
            start, dotted = written
            if dotted and is_only_child:
                return self._apply_and_verify(self._empty_dotted(start, (*dotted, path[-1])), path, MISSING)
            return self._apply_and_verify(self._cut_inline(start, (*dotted, path[-1])), path, MISSING)
        if is_only_child and isinstance(path[-1], int):
            return self._replace(parent, [])

        runs = self._runs(path)
        splices = [cut_lines(self.text, a.start, b.end, with_blank_line=a.is_header) for a, b in runs]
        header = next((s for s in self._statements if s.path == parent), None)
        if parent and is_only_child and header is None:
            # The parent was only implied by what is being removed, so it must be written out in order to stay.
            first, last = runs[0]
            empty = _render_pair(parent[len(first.table) :], {})
            empty = f"[{_render_key(parent)}]" if first.is_header else empty
            splices[0] = Splice(first.start, line_end(self.text, last.end), empty)
        elif header and len(runs) == 1 and self._was_added_for(header, runs[0][0]):
            splices = [cut_lines(self.text, header.start, runs[0][0].end, with_blank_line=True)]
        return self._apply_and_verify(splices, path, MISSING)

    def _runs(self, path: KeyPath) -> list[tuple[Statement, Statement]]:
        """The first and last statement of each run of consecutive statements that define `path`."""
        runs: list[tuple[Statement, Statement]] = []
        previous = None
        for statement in self._statements:
            if _within(statement.path, path):
                joins = bool(runs) and runs[-1][1] is previous
                # Comments are removed only from inside the tables. One above a header may be about anything.
                if joins and (statement.is_header or not _within(statement.table, path)):
                    between = self.text[line_end(self.text, runs[-1][1].end) : statement.start]
                    joins = not between.strip() and (runs[-1][0].is_header or not statement.is_header)
                runs.append((runs.pop()[0] if joins else statement, statement))
            previous = statement
        return runs

    def _was_added_for(self, header: Statement, pair: Statement) -> bool:
        """Whether `_add_pair` wrote `header` below its sub-tables, just to contain `pair`."""
        relatives = [s for s in self._statements if _within(s.table, header.path)]
        ours = newline_of(self.text).join(["", "", f"[{_render_key(header.path)}]", ""])
        if pair.is_header or len(relatives) < 3 or relatives[-2:] != [header, pair]:
            return False
        has_comments_below = self._table_end(pair) > line_end(self.text, pair.end)
        return not has_comments_below and self.text[self._table_end(relatives[-3]) : pair.start] == ours

    def _cut_inline(self, opener: int, key: KeyPath, keep: int = 0) -> list[Splice]:
        """Removes the inline items under `key`, except the first `keep`. With dotted keys there can be several."""
        inline = _read_inline(self.text, opener)
        removed = _items_under(inline, key)[keep:]
        if len(removed) == 1:
            return remove_item(self.text, inline.brackets, removed[0])
        items, gone = inline.brackets.items, set(removed)
        last_kept = max((index for index in range(len(items)) if index not in gone), default=None)
        if last_kept is None:
            return [Splice(opener + 1, inline.brackets.closer)]
        inner = [Splice(items[index].start, items[index + 1].start) for index in removed if index < last_kept]
        return [*inner, Splice(items[last_kept].end, items[-1].end)]

    def _empty_dotted(self, opener: int, key: KeyPath) -> list[Splice]:
        """Turns the inline `a.b = 1` into `a = {}`, so that the parent stays when its only key is removed."""
        inline = _read_inline(self.text, opener)
        first = inline.brackets.items[_items_under(inline, key)[0]]
        return [Splice(first.start, first.end, _render_pair(key[:-1], {})), *self._cut_inline(opener, key, 1)]

    def _apply_and_verify(self, splices: list[Splice], path: KeyPath, value: Any) -> Document:
        try:
            document = TomlDocument(spliced(self.text, splices))
        except FormatError as error:
            raise unsafe_edit(line_number(self.text, splices[0].start)) from error
        if not same_data(document._data, with_change(self._data, path, value)):
            raise unsafe_edit(line_number(self.text, splices[0].start))
        return document


def _is_one_table(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)


def _items_under(inline: InlineValue, key: KeyPath) -> list[int]:
    return [index for index, written in enumerate(inline.keys) if _within(written, key)]


# Finding where things are in the text


class Statement(NamedTuple):
    """A `[header]` or a `key = value` line. Paths start at the root, and include indexes into arrays of tables."""

    path: KeyPath
    table: KeyPath
    start: int
    value_start: int | None
    end: int

    @property
    def is_header(self) -> bool:
        return self.value_start is None


class InlineValue(NamedTuple):
    brackets: Brackets
    keys: list[KeyPath]
    value_starts: list[int]


def _load(text: str) -> dict[str, Any]:
    _check_key_length(text)
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(text, str(error)) from None
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        digits = re.search(r"(?<![\d_])[\d_]{640}", text)
        line = line_number(text, digits.start()) if digits else None
        raise FormatError("It is not valid TOML: an integer is far too long.", line=line) from None
    check_depth(data)
    return data


def _check_key_length(text: str) -> None:
    """Rejects a dotted key with too many parts, because tomllib takes quadratic time to read it."""
    if text.count(".") <= MAX_DEPTH:
        return
    bare = re.sub(rf"{_STRING}|#[^\n]*", "", text)
    if any(run.count(".") > MAX_DEPTH for run in re.findall(rf"[\w \t.-]{{{MAX_DEPTH},}}", bare)):
        raise too_deep()


def _syntax_error(text: str, message: str) -> FormatError:
    place = re.search(r"\(at line (\d+), column \d+\)$", message)
    # Cut off what tomllib quotes from the file, which may be a secret. "Expected" quotes only the grammar.
    problem = message.rpartition(" (at ")[0]
    if problem.startswith(("Cannot", "Duplicate")):
        problem = "a key or table is defined twice"
    elif not problem.startswith(("Expected", "Unescaped")):
        problem = re.split(r"""\s*['"(]""", problem)[0]
    line = int(place[1]) if place else line_number(text, len(text) - 1)
    return FormatError(f"It is not valid TOML: {problem[:1].lower()}{problem[1:]}.", line=line)


def _read_statements(text: str) -> list[Statement]:
    statements = []
    table: KeyPath = ()
    last_index: dict[KeyPath, int] = {}
    position = 0
    while (start := skip(_GAP, text, position)) < len(text):
        if text[start] == "[":
            width = 2 if text.startswith("[[", start) else 1
            names, position = _read_key(text, start + width)
            position += width
            table = ()
            for name in names[:-1]:
                table = (*table, name)
                if table in last_index:
                    table = (*table, last_index[table])
            table = (*table, names[-1])
            if width == 2:
                last_index[table] = last_index.get(table, -1) + 1
                table = (*table, last_index[table])
            statements.append(Statement(table, table, start, None, position))
        else:
            names, equals = _read_key(text, start)
            value_start = skip(r"[ \t]*", text, equals + 1)
            position = _value_end(text, value_start)
            statements.append(Statement(table + names, table, start, value_start, position))
    return statements


def _read_key(text: str, position: int) -> tuple[KeyPath, int]:
    names, part = [], re.compile(_KEY_PART)
    while match := part.match(text, position):
        name, position = match[1], match.end()
        if name[0] in "\"'":
            name = tomllib.loads(f"key = {name}")["key"] if "\\" in name else name[1:-1]
        names.append(name)
        if not match[2]:
            break
    return tuple(names), position


def _value_end(text: str, start: int) -> int:
    if text[start] not in "[{":
        return skip(_SCALAR, text, start)
    depth = 0
    for token in re.compile(rf"{_STRING}|#[^\n]*|([\[{{])|([\]}}])").finditer(text, start):
        depth += bool(token[1]) - bool(token[2])
        if depth == 0:
            break
    return token.end()


def _read_inline(text: str, opener: int) -> InlineValue:
    """The items of an array or inline table. An inline table's keys may be dotted."""
    items: list[Item] = []
    keys: list[KeyPath] = []
    value_starts = []
    position = skip(_GAP, text, opener + 1)
    while text[position] not in "]}":
        start = position
        key: KeyPath = (len(items),)
        if text[opener] == "{":
            key, equals = _read_key(text, start)
            position = skip(r"[ \t]*", text, equals + 1)
        keys.append(key)
        value_starts.append(position)
        end = _value_end(text, position)
        position = skip(_GAP, text, end)
        items.append(Item(start, end, position if text[position] == "," else None))
        if text[position] == ",":
            position = skip(_GAP, text, position + 1)
    return InlineValue(Brackets(opener, position, items), keys, value_starts)


# Writing new text


def _render_key(path: KeyPath) -> str:
    """A dotted key. Indexes are left out, because a header always refers to an array's last table."""
    names = (step for step in path if isinstance(step, str))
    return ".".join(name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _render_value(name) for name in names)


def _render_pair(key: KeyPath, value: Any) -> str:
    return f"{_render_key(key)} = {_render_value(value)}"


def _render_value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = [f"{_render_key((key,))} = {_render_value(inner)}" for key, inner in value.items()]
        return "{ " + ", ".join(pairs) + " }" if pairs else "{}"
    if isinstance(value, list):
        return "[" + ", ".join([_render_value(item) for item in value]) + "]"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise unwritable("an integer beyond 64 bits", "TOML")
        return str(int(value))
    if isinstance(value, str) and value.isprintable() and '"' not in value and "\\" not in value:
        return f'"{value}"'
    return _render_with_tomlkit(value)


def _render_with_tomlkit(value: Any) -> str:
    import tomlkit  # It is slow to import, so it is used only for values that need escaping or formatting.

    try:
        text: str = tomlkit.item(value).as_string()
    except (TypeError, ValueError):
        raise unwritable("null" if value is None else "this kind of value", "TOML") from None
    # tomlkit writes the escape character as \e, which readers of TOML 1.0 reject.
    return re.sub(r"\\.", lambda escape: r"\u001b" if escape[0] == r"\e" else escape[0], text)


def _render_table(path: KeyPath, table: dict[str, Any]) -> list[str]:
    """The lines of a table with a header. A top-level map of maps becomes one table for each."""
    if len(path) == 1 and table and all(isinstance(inner, dict) for inner in table.values()):
        return [line for key, inner in table.items() for line in ("", *_render_table((*path, key), inner))][1:]
    if len(path) == 1 and len(table) == 1 and _is_one_table(*table.values()):
        ((key, (item,)),) = table.items()
        return _render_table((*path, key, 0), item)
    header = f"[[{_render_key(path)}]]" if isinstance(path[-1], int) else f"[{_render_key(path)}]"
    return [header, *(_render_pair((key,), value) for key, value in table.items())]
