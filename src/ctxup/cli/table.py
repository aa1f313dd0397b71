"""Prints rows in aligned columns."""

import unicodedata
from collections.abc import Collection, Sequence

from ctxup.cli.session import Line, Session

_GAP = "  "


def width_of(text: str) -> int:
    """Returns how many cells of a terminal the text takes."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def cut(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    text = text[: max(width - 3, 0)]
    while width_of(text) > width - 3 and text:
        text = text[:-1]
    return f"{text.rstrip()}..."


def table_lines(
    headings: Sequence[str], rows: Sequence[Sequence[Line]], numeric: Collection[int] = ()
) -> list[list[Line]]:
    """Returns the parts of each line, the headings' first. The columns at `numeric` are aligned to the right."""
    cells = [[(each, "dim") for each in headings]]
    cells += ([(each, "") if isinstance(each, str) else each for each in row] for row in rows)
    widths = [max(width_of(text) for text, _ in column) for column in zip(*cells, strict=True)]
    lines: list[list[Line]] = []
    for row in cells:
        parts: list[Line] = []
        for position, (text, style) in enumerate(row):
            padding = " " * (widths[position] - width_of(text))
            before, after = (padding, "") if position in numeric else ("", padding)
            parts += [before, (text, style), after + _GAP]
        lines.append(parts[:-1])
    return lines


def show_table(
    session: Session, headings: Sequence[str], rows: Sequence[Sequence[Line]], numeric: Collection[int] = ()
) -> None:
    for line in table_lines(headings, rows, numeric):
        session.say("  ", *line)
