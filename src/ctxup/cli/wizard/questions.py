"""The kinds of question. questionary handles the keys; a question leaves the screen once it is answered."""

import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import questionary
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, merge_key_bindings
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from questionary.prompts.common import InquirerControl
from rich.cells import cell_len
from rich.text import Text

from ctxup.base.asking import Option
from ctxup.base.terminal_text import one_line
from ctxup.cli.wizard import screen
from ctxup.cli.wizard.screen import ACCENT, line, symbol

T = TypeVar("T")

MOST_ROWS = 11
"""A longer list scrolls, and is searched by typing."""
ROWS_AROUND_A_LIST = 3
_WIDEST_LABEL = 40
_MARK = "\n?"
_STYLE = questionary.Style(
    [
        ("qmark", "fg:ansicyan bold"),
        ("answer", "fg:ansicyan nobold"),
        ("validation-toolbar", "fg:ansired bg:default noreverse"),
    ]
)


def choose(
    question: str,
    options: Sequence[Option[T]],
    default: T | None = None,
    *,
    back: T | None = None,
    above: Callable[[], Sequence[Text]] = tuple,
) -> T:
    """Escape gives `back`, if there is one. `above` is drawn over the question, and goes with it."""
    long = len(options) > MOST_ROWS
    start = next((number for number, option in enumerate(options) if option.value == default), 0)
    choices = _choices(options)
    asked = questionary.select(question, choices, choices[start], use_search_filter=long, use_jk_keys=not long)
    moving = "type to search" if long else f"{symbol('↑')}{symbol('↓')} move"
    keys = (moving, "Enter chooses", "" if back is None else "Esc goes back")
    _draw(asked, question, options, keys, above)
    if back is not None:
        _escapes(asked, -1)
    number: int = _ask(asked)
    return back if number < 0 and back is not None else options[number].value


def tick(question: str, options: Sequence[Option[T]], ticked: Collection[T]) -> list[T]:
    """Asks the user to tick at least one option."""
    choices = _choices(options, ticked)
    asked = questionary.checkbox(question, choices, validate=bool, use_search_filter=True, use_jk_keys=False)
    _draw(asked, question, options, ("Space ticks", "Enter goes on", "type to search"), tuple, boxes=True)
    return [options[number].value for number in _ask(asked)]


def type_in(question: str, default: str = "") -> str:
    def verdict(text: str) -> bool | str:
        return bool(text.strip()) or "Type an answer, or press Ctrl-C to stop."

    asked = questionary.text(question, one_line(default), verdict, _MARK, style=_STYLE, validate_while_typing=False)
    return str(_ask(asked)).strip()


def secret(question: str) -> str:
    return str(_ask(questionary.password(question, qmark=_MARK, style=_STYLE)))


def _choices(options: Sequence[Option[T]], ticked: Collection[T] = ()) -> list[questionary.Choice]:
    return [
        questionary.Choice(option.label, number, checked=option.value in ticked)
        for number, option in enumerate(options)
    ]


def _ask(asked: questionary.Question) -> Any:
    application = asked.application
    application.erase_when_done = True
    application.ttimeoutlen = 0.1
    # An Enter pressed during a wait must not answer a question that nobody has seen.
    clear_typeahead(application.input)
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    try:
        return asked.unsafe_ask()
    except EOFError:
        raise KeyboardInterrupt from None


def _escapes(asked: questionary.Question, result: int) -> None:
    escape = KeyBindings()
    escape.add("escape", eager=True)(lambda event: event.app.exit(result=result))
    asked.application.key_bindings = merge_key_bindings([asked.application.key_bindings or KeyBindings(), escape])


def _draw(
    asked: questionary.Question,
    question: str,
    options: Sequence[Option[T]],
    keys: Sequence[str],
    above: Callable[[], Sequence[Text]],
    *,
    boxes: bool = False,
) -> None:
    """In place of questionary's own list, which has no columns and grows past the screen."""
    controls = asked.application.layout.find_all_controls()
    state = next(control for control in controls if isinstance(control, InquirerControl))
    top = 0

    def lines() -> list[Text]:
        nonlocal top
        listed = [options[choice.value] for choice in state.filtered_choices if isinstance(choice.value, int)]
        rows = max(1, min(MOST_ROWS, screen.height() - ROWS_AROUND_A_LIST))
        top = max(0, min(top, state.pointed_at, len(listed) - rows), state.pointed_at - rows + 1)
        ticked = [options[number] for number in state.selected_options]
        shown = [
            _row(option, options, pointed=number == state.pointed_at, ticked=option in ticked if boxes else None)
            for number, option in enumerate(listed[top : top + rows], top)
        ]
        hidden = (("↑", top), ("↓", len(listed) - top - len(shown)))
        more = "  ".join(f"{symbol(arrow)} {count} more" for arrow, count in hidden if count)
        footer = line(("  " + screen.dotted(more, *keys), "dim"))
        if state.error_message:
            footer = line(("  Tick at least one, with Space.", "red"))
        room = max(0, screen.height() - len(shown) - ROWS_AROUND_A_LIST)
        return [*above()[:room], Text(), _heading(question, state, boxes=boxes), *shown, footer]

    control = FormattedTextControl(lambda: ANSI(screen.as_ansi(lines())), focusable=True, show_cursor=False)
    asked.application.layout = Layout(Window(control, dont_extend_height=True))


def _heading(question: str, state: InquirerControl, *, boxes: bool) -> Text:
    heading = line(("? ", f"bold {ACCENT}"), (question, "bold"))
    if boxes:
        heading += line((f"  {len(state.selected_options)} ticked", "dim"))
    if state.search_filter:
        heading += line(
            (f"  search: {state.search_filter}", ACCENT), ("" if state.found_in_search else " (no match)", "red")
        )
    return heading


def _row(option: Option[T], options: Sequence[Option[T]], *, pointed: bool, ticked: bool | None) -> Text:
    style = f"bold {ACCENT}" if pointed else ""
    row = line((f"{symbol(screen.POINTER)} " if pointed else "  ", style))
    if ticked is not None:
        row += line((symbol("●"), "green") if ticked else (symbol("○"), "dim"), " ")
    if not (option.hint or option.state):
        return row + line((option.label, style))
    labels = min(_WIDEST_LABEL, max(cell_len(each.label) for each in options if each.hint or each.state))
    row += screen.fitted(line((option.label, style)), labels, pad=True) + Text("  ")
    if option.state:
        states = max((cell_len(each.state) for each in options if each.hint), default=0) if option.hint else 0
        state = line((option.state, ACCENT))
        row += state + Text(" " * (max(states - state.cell_len, 0) + 2 * bool(option.hint)))
    return row + line((option.hint, "dim"))
