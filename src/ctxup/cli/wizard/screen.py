"""The wizard's look: its symbols, its finished lines, and Rich text in the form that a prompt can show."""

import io
import shutil
import sys
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import printable

ACCENT = "cyan"
LABEL_WIDTH = 11
_WIDEST = 100
_IN_ASCII = {"✓": "+", "✗": "x", "›": ">", "●": "[x]", "○": "[ ]", "↑": "^", "↓": "v", "·": "-", "─": "-", "…": "..."}  # noqa: RUF001
POINTER = "›"  # noqa: RUF001


def symbol(character: str) -> str:
    return character if (sys.stdout.encoding or "").lower().startswith("utf") else _IN_ASCII[character]


def width() -> int:
    """The terminal's width less one, because terminals disagree about wrapping in the last column."""
    return max(20, min(shutil.get_terminal_size().columns - 1, _WIDEST))


def height() -> int:
    return shutil.get_terminal_size().lines


def line(*parts: str | tuple[str, str]) -> Text:
    """Every word on the screen comes through here, so none is read as markup or as a control sequence."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(text), style) for text, style in styled))


def fitted(text: Text, columns: int, *, pad: bool = False) -> Text:
    text = text.copy()
    if text.cell_len > columns:
        text.truncate(max(columns - len(symbol("…")), 0), overflow="crop")
        text.append(symbol("…"), "dim")
    text.truncate(columns, overflow="crop", pad=pad)
    return text


def dotted(*phrases: str) -> str:
    return f" {symbol('·')} ".join(filter(None, phrases))


def wrapped(text: Text, columns: int) -> list[Text]:
    return list(text.wrap(Console(file=io.StringIO()), columns))


def as_ansi(lines: Iterable[Text]) -> str:
    """Rich leaves the colours out under NO_COLOR, so the prompts do too."""
    console = Console(
        file=io.StringIO(), force_terminal=True, color_system="standard", legacy_windows=False, highlight=False
    )
    with console.capture() as captured:
        console.print(Text("\n").join(fitted(each, width()) for each in lines), soft_wrap=True, end="")
    return captured.get()


def show(text: Text | None = None, indent: int = 0) -> None:
    for row in wrapped(text or Text(), width() - indent):
        row.rstrip()
        Console(highlight=False).print(Text(" " * indent) + row, soft_wrap=True)


def title(command: str, purpose: str) -> None:
    show()
    show(line((f"ctxup {command}", f"bold {ACCENT}"), (f"  {purpose}", "dim")))


def answered(label: str, answer: str, remark: str = "") -> None:
    """Prints the line that replaces an answered or skipped question."""
    lead = line((symbol("✓"), "green"), f" {label + '  ':<{LABEL_WIDTH}}")
    rest = line((answer, "bold"), (f"  {remark}" if remark else "", "dim"))
    for number, row in enumerate(wrapped(rest, width() - lead.cell_len)):
        show(Text.assemble(" " * lead.cell_len if number else lead, row))


def note(text: str, style: str = "yellow") -> None:
    show(line((text, style)), indent=2 + LABEL_WIDTH)


def problem_lines(error: CtxupError, *, fix: bool = True) -> list[Text]:
    rows = wrapped(line(error.cause, (f" {error.fix}" if fix and error.fix else "", "dim")), width() - 2)
    return [Text.assemble("  " if number else (f"{symbol('✗')} ", "red"), row) for number, row in enumerate(rows)]


def problem(error: CtxupError, *, fix: bool = True) -> None:
    """Shows an error. Leave out `fix` if the next question lets the user correct it."""
    for row in problem_lines(error, fix=fix):
        show(row)
