"""Draws a terminal's text as SVG, for the README."""

from typing import NamedTuple
from xml.sax.saxutils import escape

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 20, 20
COLOURS = {"default": "#e6edf3", "green": "#56d364", "cyan": "#56d4dd", "brown": "#e3b341", "red": "#ff7b72"}
DIM, BACKGROUND = "#8b949e", "#161b22"
FONTS = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"


class Word(NamedTuple):
    """Placed one by one, words line up in any monospace font."""

    column: int
    text: str
    colour: str
    bold: bool


def svg(title, rows, columns):
    width, height = columns * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' role="img" font-family="{FONTS}" font-size="15">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
    ]
    for number, row in enumerate(rows):
        baseline = MARGIN + number * CELL_HEIGHT + 15
        for word in row:
            x = MARGIN + word.column * CELL_WIDTH
            if set(word.text) == {"─"}:
                parts.append(f'<path d="M{x} {baseline - 5}h{len(word.text) * CELL_WIDTH}" stroke="{word.colour}"/>')
            else:
                weight = ' font-weight="bold"' if word.bold else ""
                parts.append(f'<text x="{x}" y="{baseline}" fill="{word.colour}"{weight}>{escape(word.text)}</text>')
    return "\n".join([*parts, "</svg>\n"])
