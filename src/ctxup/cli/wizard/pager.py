"""The masked diff of a preview, in a pager that needs no other program."""

from collections.abc import Callable, Sequence

from prompt_toolkit import Application
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from rich.cells import chop_cells
from rich.text import Text

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.cli.report_text import DIFF_STYLES
from ctxup.cli.wizard import screen
from ctxup.cli.wizard.screen import line, symbol
from ctxup.commands.execute import Report
from ctxup.engine.diff import unified_diff
from ctxup.secrets.known import known_keys


def page_diff(host: Host, report: Report) -> None:
    rows = [row for error in errors_of(report) for row in (*screen.problem_lines(error), Text())]
    notes = [f"{host.pretty(change.path)}: {note}" for change in report.plan.changes for note in change.notes]
    mask = known_keys(host.state_dir).mask
    for change in report.plan.changes:
        if not change.touches_file:
            continue
        for number, text in enumerate(mask(unified_diff(change, host.pretty(change.path))).rstrip("\n").split("\n")):
            style = "bold" if number < 2 else DIFF_STYLES.get(text[:1], "")
            safe = line(text.expandtabs(4)).plain
            rows += [Text(piece, style) for piece in chop_cells(safe, screen.width()) or [""]]
        rows.append(Text())
    if not report.plan.touches_files:
        rows += [line("Nothing would change."), Text()]
    for note in (*notes, *report.notes):
        pieces = screen.wrapped(line(note), screen.width() - 2)
        rows += [Text("  " if number else "- ") + piece for number, piece in enumerate(pieces)]
    _page(rows)


def errors_of(report: Report) -> list[CtxupError]:
    of_files = [change.problem for change in report.plan.changes if change.problem]
    return [*of_files, *(problem.error for problem in report.problems)]


def _page(rows: Sequence[Text]) -> None:
    top = 0
    keys = KeyBindings()

    def page() -> int:
        return max(1, screen.height() - 1)

    def scrolls(distance: Callable[[], int], *names: str) -> None:
        def scroll(event: KeyPressEvent) -> None:
            nonlocal top
            top = max(0, min(top + distance(), len(rows) - page()))

        for name in names:
            keys.add(name)(scroll)

    scrolls(lambda: 1, "down", "j")
    scrolls(lambda: -1, "up", "k")
    scrolls(page, " ", "pagedown", "f")
    scrolls(lambda: -page(), "pageup", "b")
    scrolls(lambda: len(rows), "end", "G")
    scrolls(lambda: -len(rows), "home", "g")
    for name in ("q", "escape"):
        keys.add(name, eager=True)(lambda event: event.app.exit())
    # As in less. If it closed the pager, a second Enter would apply the plan.
    scrolls(lambda: 1, "enter")
    keys.add("c-c")(lambda event: event.app.exit(exception=KeyboardInterrupt))

    def draw() -> ANSI:
        shown = rows[top : top + page()]
        place = f"Lines {top + 1}-{top + len(shown)} of {len(rows)}"
        bar = screen.dotted(place, "keys are masked", f"{symbol('↑')}{symbol('↓')} Space scroll", "q goes back")
        footer = line((f" {bar}".ljust(screen.width()), "reverse"))
        return ANSI(screen.as_ansi([*shown, *[Text()] * (page() - len(shown)), footer]))

    window = Window(FormattedTextControl(draw, focusable=True, show_cursor=False))
    pager: Application[None] = Application(Layout(window), key_bindings=keys, full_screen=True)
    pager.ttimeoutlen = 0.1
    pager.run()
