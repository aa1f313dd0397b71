"""Edits YAML. ruamel.yaml is used only to find positions, because writing through it would reformat the file.

A null counts as missing, and a scalar becomes a list when an item is appended to it. Scalars are read as YAML 1.2,
and new text is written so that YAML 1.1 and 1.2 read it the same way.
"""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ctxup.formats.document import (
    MISSING,
    Document,
    KeyPath,
    describe,
    duplicated,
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
    before_newline,
    cut_lines,
    line_end,
    line_number,
    line_start,
    own_line_indent,
    remove_item,
    skip,
    skip_back,
    spliced,
    starts_line,
)
from ctxup.formats.text import newline_of
from ctxup.formats.windowed import Outline, windowed

_GAP = r"[ \t\r\n]*(?:#[^\r\n]*[ \t\r\n]*)*"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_PLAIN = r"(?:[A-Za-z_/]|[.~]+/|\.[A-Za-z]|--[A-Za-z])[A-Za-z0-9_./@=+-]*(?: [A-Za-z0-9_./@=+-]+)*"
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null", ".inf", ".nan"}


class YamlDocument(Document):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._root = _read_tree(text) or Node(len(text), len(text), None)
        self._data = {} if self._root.data is None else self._root.data

    def get(self, path: KeyPath) -> Any:
        value = super().get(path)
        return MISSING if value is None else value

    def span(self, path: KeyPath) -> tuple[int, int] | None:
        nodes = self._nodes(path)
        if len(nodes) <= len(path) or nodes[-1].style not in ("block", "flow"):
            return None
        *_, parent, node = nodes
        if node.style == "flow":
            return node.start, node.end
        return self._after_indicator(parent, parent.values.index(node)), self._last_line_end(node)

    def for_entries_of(self, container: KeyPath) -> Document:
        return windowed(self, "yaml", YamlDocument._outline, self._data, container)

    def _outline(self, key: str) -> Outline | None:
        """Cuts a block map at each key. What follows the map is one more piece."""
        text, root, (*_, node) = self.text, self._root, self._nodes((key,))
        if node is root or (root.style, node.style) != ("block", "block") or not node.keys:
            return None
        names: list[str | None] = [each.data for each in node.keys if isinstance(each.data, str)]
        if len(set(names)) != len(node.keys) or _has_alias(root):
            return None
        index = root.values.index(node)
        keys = [*node.keys, *root.keys[index + 1 : index + 2]]
        if not all(starts_line(text, each.start) for each in (root.keys[index], *keys)):
            return None
        top, starts = line_start(text, root.keys[index].start), [line_start(text, each.start) for each in keys]
        pieces = [text[start:end] for start, end in pairwise((*starts, len(text)))]
        return Outline(text[:top], text[top : starts[0]], names + [None] * (len(keys) - len(names)), pieces)

    def append(self, path: KeyPath, item: Any) -> Document:
        present = self.get(path)
        if not path or present is MISSING or isinstance(present, dict | list):
            return super().append(path, item)
        # `[old, new]` on the same line keeps the old text and the comment beside it.
        node, value = self._editable(path)[-1], plain_copy([present, item], len(path))
        old = self.text[node.start : node.end]
        if node.style in ("|", ">") or "\n" in old or (not node.style and set(old) & set(",[]{}:?")):
            old = _render_flow(present)
        return self._apply_and_verify([Splice(node.start, node.end, f"[{old}, {_render_flow(value[1])}]")], path, value)

    def _nodes(self, path: KeyPath) -> list[Node]:
        """The nodes along `path`, for as long as they are written out and not aliased or merged in."""
        nodes = [self._root]
        for depth, step in enumerate(path):
            node = nodes[-1]
            if isinstance(step, int) and isinstance(node.data, list):
                found = node.values[step : step + 1]
            else:
                found = [node.values[index] for index, key in enumerate(node.keys) if key.data == step]
            if len(found) > 1:
                raise duplicated(path[: depth + 1], self._line(node.keys[node.values.index(found[1])]))
            if not found:
                break
            nodes += found
        return nodes

    def _editable(self, path: KeyPath) -> list[Node]:
        """The nodes along `path`. Raises an error if editing there would also change another place."""
        nodes = self._nodes(path)
        shared = next((node for node in nodes if node.is_shared), None)
        if shared or len(nodes) <= len(path):
            raise self._shared_error(path, shared or nodes[-1])
        return nodes

    def _shared_error(self, path: KeyPath, node: Node) -> FormatError:
        cause = f"{describe(path)} is shared with another place through a YAML anchor, alias or merge key."
        return FormatError(cause, "Write it out in full, or make the change by hand.", line=self._line(node))

    def _line(self, node: Node) -> int:
        return line_number(self.text, node.start)

    def _existing_steps(self, path: KeyPath) -> int:
        nodes, value = self._nodes(path), self._data
        for depth, step in enumerate(path):
            if value is None:
                return depth
            if not isinstance(value, list if isinstance(step, int) else dict):
                raise wrong_type(path[:depth], step, self._line(nodes[: depth + 1][-1]))
            if step not in (range(len(value)) if isinstance(step, int) else value):
                return depth
            value = value_at(value, (step,))
        return len(path)

    def _value(self, path: KeyPath) -> Any:
        return plain_copy(value_at(self._data, path))

    def _insert(self, parent: KeyPath, step: str | int, value: Any) -> Document:
        node = self._editable(parent)[-1]
        alone = {step: value} if isinstance(step, str) else [value]
        if node.data is None:
            return self._replace(parent, alone)
        if node.style == "block":
            splices = [self._add_entry(node, _render_block(alone, self._indents))]
        elif node.style == "*":
            raise self._shared_error(parent, node)
        elif self._is_bare_pair(node):
            braced = f"{{{self.text[node.start : node.end]}, {_render_flow(alone)[1:]}"
            splices = [Splice(node.start, node.end, braced)]
        else:
            brackets = self._brackets(node)
            indent = own_line_indent(self.text, brackets, " " * self._indents.map)
            splices = add_item(self.text, brackets, _render_flow(alone)[1:-1], indent=indent)
        return self._apply_and_verify(splices, (*parent, step), value)

    def _add_entry(self, node: Node, lines: list[str]) -> Splice:
        text, column = self.text, self._column(node.opener)
        position = self._last_line_end(node)
        if position == len(text) and self._takes_line_ending(node):
            # A line below would change that scalar. In a map, the new key can go further up instead.
            if not node.keys or (len(node.keys) == 1 and not starts_line(text, node.opener)):
                cause = "It ends in a block of text without a final line break."
                raise FormatError(cause, "Add one, then run this again.", line=line_number(text, position))
            if len(node.keys) > 1:
                position = self._last_line_end(node.values[-2])
            elif start := line_start(text, node.opener):
                position = before_newline(text, start)
            else:
                return Splice(node.opener, node.opener, self._join([*lines, ""], column))
        return Splice(position, position, self._join(["", *lines], column))

    def _block_scalar_header(self, node: Node) -> str:
        """The header, such as `|` or `>-`, if `node` ends with a block scalar. Otherwise it is empty."""
        while node.style == "block":
            node = node.values[-1]
        if node.style not in ("|", ">"):
            return ""
        start = self.text.index(node.style, node.start)
        return self.text[start : skip(r"[-+0-9]*", self.text, start + 1)]

    def _takes_line_ending(self, node: Node) -> bool:
        """Whether `node` ends with a block scalar whose value includes its final line break."""
        header = self._block_scalar_header(node)
        return bool(header) and "-" not in header

    def _last_line_end(self, node: Node) -> int:
        """The end of the last line that belongs to `node`."""
        position = line_end(self.text, node.end)
        if header := self._block_scalar_header(node):
            # Lines of spaces below a block scalar can be part of it; with `+`, so are empty ones.
            blank = r"[ \r\n]*\n *(?=\r?\n)" if "+" in header else r"[ \r\n]* (?=\r?\n)"
            position = skip(blank, self.text, position)
        return position

    def _replace(self, path: KeyPath, value: Any) -> Document:
        *parents, node = self._editable(path)
        if not parents:
            splices = [self._replace_root(value)]
        elif item_text := self._text_of_only_item(node, value):
            splices = [Splice(node.start, node.end, item_text)]
        elif parents[-1].style == "flow":
            has_colon = self.text[node.start - 1] == ":"
            lead = " " if has_colon else ": " if node.start == node.end else ""
            splices = [Splice(node.start, node.end, lead + _render_flow(value))]
        else:
            splices = self._replace_in_block(parents[-1], node, value)
        return self._apply_and_verify(splices, path, value)

    def _text_of_only_item(self, node: Node, value: Any) -> str:
        """The text of `value` if `node` is `[value]`, which is what `append` makes of a scalar. Otherwise ""."""
        if node.style != "flow" or isinstance(value, dict | list) or not same_data(node.data, [value]):
            return ""
        item_text = self.text[node.start + 1 : node.end - 1]
        return "" if "\n" in item_text else self.text[node.values[0].start : node.values[0].end]

    def _replace_root(self, value: Any) -> Splice:
        text, root = self.text, self._root
        lines = _render_block(value, self._indents) if _is_block(value) else [_render_flow(value)]
        if root.start < root.end:
            new = self._join(lines, 0) if self._column(root.start) == 0 else _render_flow(value)
            return Splice(root.start, root.end, new)
        last = skip_back(" \t\r\n", text, root.start)
        if not last:
            return Splice(0, 0, self._join([*lines, ""], 0))
        return Splice(line_end(text, last), line_end(text, last), self._join(["", *lines], 0))

    def _replace_in_block(self, parent: Node, node: Node, value: Any) -> list[Splice]:
        text, index = self.text, parent.values.index(node)
        after = self._after_indicator(parent, index)
        column = self._column(parent.opener)
        if parent.keys:
            first, *rest = _render_after_colon(value, self._indents)
        else:
            first, *rest = _render_block([value], self._indents)
            first = first[1:]
        below = self._join(["", *rest], column)
        comment_end = line_end(text, after)
        if node.start > comment_end:  # The old value is on its own lines, perhaps below comments.
            cut = cut_lines(text, node.start, node.end)
            return [Splice(after, after, first), cut._replace(new=below)]
        if first and not rest and node.start < node.end:
            return [Splice(node.start, node.end, first[1:])]
        end = line_end(text, node.end)
        return [Splice(after, max(after, node.end), first), Splice(end, end, below)]

    def _delete(self, path: KeyPath) -> Document:
        text = self.text
        *_, parent, node = self._editable(path)
        index = parent.values.index(node)
        if any(key.is_merge_key for key in parent.keys) and self._is_merged(parent, path[-1]):
            raise self._shared_error(path, node)
        if parent.style == "flow" and not self._is_bare_pair(parent):
            return self._apply_and_verify(remove_item(text, self._brackets(parent), index), path, MISSING)
        if len(parent.values) == 1 and len(path) > 1:
            return self._replace(path[:-1], type(parent.data)())
        start = self._entry_start(parent, index)
        if starts_line(text, start):
            splice = cut_lines(text, start, self._last_line_end(node))
            if index and splice.end == len(text) and self._takes_line_ending(parent.values[index - 1]):
                splice = splice._replace(start=line_start(text, start))
        else:  # This is the first entry of `- key: value`.
            following = self._entry_start(parent, index + 1) if index + 1 < len(parent.values) else node.end
            splice = Splice(start, node.end if "#" in text[node.end : following] else following)
        if len(parent.values) == 1 and isinstance(parent.data, list):
            splice = Splice(start, node.end, "[]")
        return self._apply_and_verify([splice], path, MISSING)

    def _is_merged(self, parent: Node, name: str | int) -> bool:
        merged = (value.data for key, value in zip(parent.keys, parent.values, strict=True) if key.is_merge_key)
        return any(name in each for data in merged for each in (data if isinstance(data, list) else [data]))

    def _entry_start(self, parent: Node, index: int) -> int:
        """The position of an entry's key or dash, in a block collection."""
        return skip(_GAP, self.text, parent.values[index - 1].end if index else parent.opener)

    def _after_indicator(self, parent: Node, index: int) -> int:
        """The position just after an entry's colon or dash."""
        position = parent.keys[index].end if parent.keys else self._entry_start(parent, index)
        return skip(_GAP, self.text, position) + 1

    def _is_bare_pair(self, node: Node) -> bool:
        """Whether this is the map without braces in `[key: value]`."""
        return bool(node.keys) and node.end == node.values[-1].end

    def _brackets(self, node: Node) -> Brackets:
        items = []
        for first, last in zip(node.keys or node.values, node.values, strict=True):
            after = skip(_GAP, self.text, last.end)
            items.append(Item(first.start, last.end, after if self.text.startswith(",", after) else None))
        return Brackets(node.opener, node.end - 1, items)

    def _column(self, position: int) -> int:
        return position - line_start(self.text, position)

    def _join(self, lines: list[str], column: int) -> str:
        return (newline_of(self.text) + " " * column).join(lines)

    @cached_property
    def _indents(self) -> Indents:
        """The indentation that this file uses, judging by its first nested map and its first nested list."""
        found: dict[type, int] = {}
        nodes = [self._root]
        for parent in nodes:
            for node in parent.values:
                if node.style == "block":
                    nodes.append(node)
                    if parent.keys and type(node.data) not in found:
                        found[type(node.data)] = self._column(node.opener) - self._column(parent.opener)
        unit = max(1, found.get(dict, 2))
        return Indents(unit, found.get(list, unit))

    def _apply_and_verify(self, splices: list[Splice], path: KeyPath, value: Any) -> Document:
        line = line_number(self.text, splices[0].start)
        try:
            document = YamlDocument(spliced(self.text, splices))
        except FormatError as error:
            raise unsafe_edit(line) from error
        if not same_data(document._data, with_change(self._data, path, value)):
            raise unsafe_edit(line)
        return document


# Finding where things are in the text


@dataclass(eq=False)
class Node:
    """A scalar, a map, a list or an alias. `start` is at its anchor or tag, if it has one."""

    start: int
    end: int
    data: Any
    style: str = ""
    """A scalar's quote or block indicator, "*" for an alias, or "flow" or "block" for a map or a list."""
    opener: int = 0
    """The position of a collection's bracket, first dash or first key."""
    keys: list[Node] = field(default_factory=list)
    values: list[Node] = field(default_factory=list)
    is_shared: bool = False
    """Whether an alias refers to this node."""
    size: int = 1
    """The number of nodes in it once aliases are expanded."""
    height: int = 0

    @property
    def is_merge_key(self) -> bool:
        return self.data == "<<" and not self.style


def _has_alias(node: Node) -> bool:
    return node.style == "*" or any(map(_has_alias, (*node.keys, *node.values)))


def _read_tree(text: str) -> Node | None:
    """Parses the text into nodes with exact positions. Returns None if there is no document."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Reader(text).read()
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        position = mark.index if mark else getattr(error, "position", 0)
        line = line_number(text, min(position, len(text) - 1))
        cause = "It is not valid YAML: check the indentation, quotes and brackets."
        raise FormatError(cause, line=line) from None
    except (AssertionError, LookupError, NotImplementedError, OverflowError, TypeError, ValueError):
        raise FormatError("It is not valid YAML: an escape, number or directive is out of range.") from None


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.anchors: dict[str, Node] = {}
        self.open: list[tuple[Node, str | None]] = []

    def read(self) -> Node | None:
        root = None
        for event in YAML(typ="safe", pure=True).parse(self.text):
            if isinstance(event, events.DocumentStartEvent) and root:
                raise self._error("It contains more than one YAML document.", event.start_mark.index)
            if node := self._handle(event):
                if self.open:
                    self._add_child(self.open[-1][0], node)
                else:
                    root = node
        return root

    def _handle(self, event: Any) -> Node | None:
        """Processes one parser event, and returns the node that it completes, if any."""
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.CollectionStartEvent):
            self._begin(event, start, end)
            return None
        if isinstance(event, events.AliasEvent):
            if (target := self.anchors.get(event.anchor)) is None:
                raise self._error("An alias has no anchor before it, or refers to itself.", start)
            target.is_shared = True
            return Node(start, end, target.data, "*", size=target.size, height=target.height)
        if isinstance(event, events.ScalarEvent):
            is_text = event.style or str(event.tag).endswith(("!", ":str"))
            data = event.value if is_text else _resolve(event.value)
            node, anchor = Node(start, end, data, event.style or ""), event.anchor
            if node.style in ("|", ">"):  # The event's span includes the blank lines below.
                node.end = line_end(self.text, skip_back(" \t\r\n", self.text, end))
        elif isinstance(event, events.CollectionEndEvent):
            node, anchor = self.open.pop()
            is_bracketed = node.style == "flow" and end > start
            node.end = end if is_bracketed else node.values[-1].end
            self._build_data(node)
        else:
            return None
        if anchor:
            self.anchors[anchor] = node
        return node

    def _begin(self, event: Any, start: int, end: int) -> None:
        if len(self.open) >= MAX_DEPTH:
            raise too_deep(line_number(self.text, start))
        is_map = isinstance(event, events.MappingStartEvent)
        # The event ends after the bracket, and after the first dash of a list that is not indented.
        opener = end - 1 if end > start and self.text[end - 1] in ("{" if is_map else "[-") else end
        node = Node(start, end, {} if is_map else [], "flow" if event.flow_style else "block", opener)
        self.anchors.pop(event.anchor, None)
        self.open.append((node, event.anchor))

    def _add_child(self, parent: Node, node: Node) -> None:
        is_map = isinstance(parent.data, dict)
        is_key = is_map and len(parent.keys) == len(parent.values)
        if is_key and isinstance(node.data, dict | list):
            raise self._error("A key is itself a map or a list.", node.start)
        if is_map and not is_key and node.start == node.end:  # An empty value goes right after its colon.
            key_end = parent.keys[-1].end
            node.start = node.end = skip(r"[ \t]*:", self.text, key_end)
        (parent.keys if is_key else parent.values).append(node)
        parent.size += node.size
        parent.height = max(parent.height, node.height + 1)
        if len(self.open) + node.height > MAX_DEPTH:
            raise too_deep(line_number(self.text, node.start))
        if parent.size > 100_000 + 10 * len(self.text):
            raise self._error("Its aliases expand to far more than its own size.", node.start)

    def _build_data(self, node: Node) -> None:
        if isinstance(node.data, list):
            node.data.extend(value.data for value in node.values)
            return
        for key, value in zip(node.keys, node.values, strict=True):
            if not key.is_merge_key:
                node.data[key.data] = value.data
                continue
            for merged in value.data if isinstance(value.data, list) else [value.data]:
                if not isinstance(merged, dict):
                    raise self._error("A merge key (<<) does not name a map.", key.start)
                for name, inner in merged.items():
                    node.data.setdefault(name, inner)

    def _error(self, cause: str, position: int) -> FormatError:
        return FormatError(cause, line=line_number(self.text, position))


def _resolve(plain: str) -> Any:
    """The value of an unquoted scalar."""
    if plain in _WORDS:
        return _WORDS[plain]
    if len(plain) > 600:  # Converting such a long number would be slow, so it stays text.
        return plain
    if re.fullmatch(r"[-+]?[0-9]+|(0o[0-7]+|0x[0-9a-fA-F]+)", plain):
        return int(plain, 0 if plain[:2] in ("0o", "0x") else 10)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", plain):
        return float(plain)
    if re.fullmatch(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", plain):
        return float(plain.replace(".", ""))
    return plain


# Writing new text


class Indents(NamedTuple):
    """How many spaces a map and a list are indented below their key."""

    map: int = 2
    list: int = 2


def _is_block(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _render_flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_render_flow(key)}: {_render_flow(each)}" for key, each in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ", ".join([_render_flow(item) for item in value]) + "]"
    if isinstance(value, str):
        is_plain = re.fullmatch(_PLAIN, value) and value.lower() not in _NOT_TEXT
        return value if is_plain else '"' + "".join(map(_escape, value)) + '"'
    if value is None:
        return "null"
    if isinstance(value, bool | int):
        return str(value).lower()
    if isinstance(value, float):
        # YAML 1.1 requires a dot in every float.
        return re.sub(r"inf|nan", r".\g<0>", re.sub(r"^(-?\d+)e", r"\1.0e", repr(value)))
    raise unwritable("this kind of value", "YAML")


def _escape(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if character.isprintable():
        return character
    code = ord(character)
    return "\\n" if character == "\n" else f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _render_block(collection: dict[Any, Any] | list[Any], indents: Indents) -> list[str]:
    """The lines of a map or a list that is not empty, starting at column 0."""
    lines = []
    if isinstance(collection, dict):
        for key, value in collection.items():
            first, *rest = _render_after_colon(value, indents)
            lines += [f"{_render_flow(key)}:{first}", *rest]
    else:
        for item in collection:
            first, *rest = _render_block(item, indents) if _is_block(item) else [_render_flow(item)]
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return lines


def _render_after_colon(value: Any, indents: Indents) -> list[str]:
    """The rest of the key's line, then the lines below it."""
    if not _is_block(value):
        return ["" if value is None else " " + _render_flow(value)]
    margin = " " * (indents.map if isinstance(value, dict) else indents.list)
    return ["", *(margin + line for line in _render_block(value, indents))]
