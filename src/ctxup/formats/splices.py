"""The tools that every format uses to find positions in a text and replace parts of it."""

import re
from collections.abc import Iterable, Sequence
from typing import AnyStr

from ctxup.base.records import NamedTuple
from ctxup.formats.text import newline_of


class Splice(NamedTuple):
    """Replaces the text from `start` to `end` with `new`."""

    start: int
    end: int
    new: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Applies the splices, whose positions all refer to the original text."""
    pieces, position = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position:start], new]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def skip(pattern: str, text: str, position: int) -> int:
    """The position after the match of `pattern` at `position`, or `position` itself if it does not match."""
    match = re.compile(pattern).match(text, position)
    return match.end() if match else position


def skip_back(characters: str, text: str, position: int) -> int:
    """The position before any run of `characters` that ends at `position`."""
    while position and text[position - 1] in characters:
        position -= 1
    return position


def line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """The end of the line's content, before its line ending."""
    return skip(r"[^\r\n]*", text, position)


def indent_at(text: str, position: int) -> str:
    start = line_start(text, position)
    return text[start : skip(r"[ \t]*", text, start)]


def starts_line(text: str, position: int) -> bool:
    """Whether only indentation comes before `position` on its line."""
    start = skip_back(" \t", text, position)
    return start == 0 or text[start - 1] in "\r\n"


def before_newline(text: str, position: int) -> int:
    """The start of the line ending just before `position`, or `position` itself if there is none."""
    if text.endswith("\r\n", 0, position):
        return position - 2
    return position - 1 if text.endswith(("\n", "\r"), 0, position) else position


def after_newline(text: str, position: int) -> int:
    return skip(r"\r\n?|\n", text, position)


def cut_lines(text: str, start: int, end: int, *, with_blank_line: bool = False) -> Splice:
    """Removes the lines from `start` to `end`, and optionally one blank line that separated them.

    New lines are inserted at the end of a line, as a line ending followed by content. This removes them in the same
    form, so a file with mixed line endings or no final newline is restored exactly.
    """
    start, end = line_start(text, start), line_end(text, end)
    if start == 0:
        end = after_newline(text, end)
        if with_blank_line and skip(r"\s*", text, end) < len(text):
            end = after_newline(text, end)
        return Splice(0, end)
    start = before_newline(text, start)
    return Splice(before_newline(text, start) if with_blank_line else start, end)


def shared_ends(one: AnyStr, other: AnyStr) -> tuple[int, int]:
    """The lengths of the common prefix and the common suffix of two texts. The two never overlap."""
    shortest = min(len(one), len(other))
    start = end = 0
    for step in (2**18, 2**12, 2**6, 1):
        while start + step <= shortest and one[start : start + step] == other[start : start + step]:
            start += step
    for step in (2**18, 2**12, 2**6, 1):
        while (
            start + end + step <= shortest
            and one[len(one) - end - step : len(one) - end] == other[len(other) - end - step : len(other) - end]
        ):
            end += step
    return start, end


def differing_lines(one: str, other: str) -> tuple[str, str]:
    """The whole lines of each text from the first difference to the last."""
    start, end = shared_ends(one, other)
    start = one.rfind("\n", 0, start) + 1
    end = len(one[len(one) - end :].partition("\n")[2])
    return one[start : len(one) - end], other[start : len(other) - end]


# Items between brackets: JSON, inline values in TOML, and flow style in YAML

_COMMENT = r"(?s)/\*.*?\*/|((?://|#)[^\r\n]*)"


class Item(NamedTuple):
    """The span of one item, and the position of the comma after it."""

    start: int
    end: int
    comma: int | None


class Brackets(NamedTuple):
    """The positions of an opening and a closing bracket, and the items between them."""

    opener: int
    closer: int
    items: Sequence[Item]


def own_line_indent(text: str, brackets: Brackets, unit: str) -> str | None:
    """The indentation for a new last item, or None if it belongs on the same line as the item before it."""
    opener, closer, items = brackets
    if items and starts_line(text, items[-1].start):
        return text[skip_back(" \t", text, items[-1].start) : items[-1].start]
    tail = text[items[-1].end if items else opener : closer]
    if "\n" not in tail and "\r" not in tail:
        return None
    if items and starts_line(text, items[0].start):
        return indent_at(text, items[0].start)
    return indent_at(text, opener) + unit


def add_item(
    text: str, brackets: Brackets, item: str, *, indent: str | None, space: str = " ", padding: str = ""
) -> list[Splice]:
    """Adds `item` at the end: on its own line with `indent`, or after `space` if `indent` is None."""
    opener, closer, items = brackets
    newline = newline_of(text)
    position = skip_back(" \t\r\n", text, closer)
    closer_is_below = line_end(text, position) < closer if indent is not None else False
    if position == opener + 1 and not closer_is_below:
        if indent is None:
            return [Splice(position, closer, padding + item + padding)]
        return [Splice(position, closer, newline + indent + item + newline + indent_at(text, opener))]
    if closer_is_below:
        position = line_end(text, position)
    added = (space if indent is None else newline + indent) + item
    if items and items[-1].comma is None:
        return [Splice(items[-1].end, items[-1].end, ","), Splice(position, position, added)]
    return [Splice(position, position, added + ("," if items else ""))]


def remove_item(text: str, brackets: Brackets, index: int) -> list[Splice]:
    """Removes one item. This is the exact inverse of `add_item`, and keeps every comment outside the item."""
    opener, closer, items = brackets
    start, end, comma = items[index]
    commas = []
    if comma is None:
        if index and (previous := items[index - 1].comma) is not None:
            commas.append(Splice(previous, previous + 1))
    elif text[end:comma].strip():
        commas.append(Splice(comma, comma + 1))
    else:
        end = comma + 1

    if len(items) == 1:
        around = text[opener + 1 : start], text[end:closer]
        if not "".join(around).strip() and all(side.count("\n") <= 1 for side in around):
            return [Splice(opener + 1, closer)]

    left, right = skip_back(" \t", text, start), skip(r"[ \t]*", text, end)
    ends_line = text[right] in "\r\n"
    if not starts_line(text, start):
        takes_space_before = ends_line or right == closer or (index and index == len(items) - 1)
        return [*commas, Splice(left, end) if takes_space_before else Splice(start, right)]
    above = before_newline(text, left)
    if ends_line:
        return [*commas, Splice(above, right)]
    gap = text[items[index - 1].end if index else opener + 1 : above]
    if right == closer and not _ends_in_line_comment(gap):
        return [*commas, Splice(above, end)]
    return [*commas, Splice(start, right)]


def _ends_in_line_comment(gap: str) -> bool:
    return any(comment[1] and comment.end() == len(gap) for comment in re.finditer(_COMMENT, gap))
