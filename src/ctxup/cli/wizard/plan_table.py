"""A preview in a few rows: for each editor, what happens at user level and in the project."""

from collections import defaultdict
from pathlib import Path

from rich.text import Text

from ctxup.base.host import Host
from ctxup.base.terminal_text import plural
from ctxup.cli.wizard import screen
from ctxup.cli.wizard.pager import errors_of
from ctxup.cli.wizard.screen import line, symbol
from ctxup.commands.execute import Report
from ctxup.editors.registry import EDITORS
from ctxup.engine.changes import Action
from ctxup.parts.base import LABELS

# Where one part has several files, the first of these stands for all of them.
_VERBS: dict[Action, tuple[str, str]] = {
    "failed": ("cannot write", "red"),
    "updated": ("update", "yellow"),
    "created": ("add", "green"),
    "restored": ("restore", "yellow"),
    "removed": ("remove", "yellow"),
    "kept": ("leave", "dim"),
    "unchanged": ("", ""),
}
_NAME_WIDTH = 16
_MOST_WARNING_ROWS = 4

_Cell = dict[str, set[Action]]
"""By the name of a part, what happens to its files."""


def plan_lines(host: Host, report: Report, rows: int, warning: str = "") -> list[Text]:
    """No more than `rows`, unless that leaves no room for a single editor."""
    cells: dict[str, dict[bool, _Cell]] = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    projects = set()
    for change in report.plan.changes:
        for owner, action, _ in change.outcomes:
            name = LABELS[owner.part] if owner.editor else _top_name(change.path, owner.project)
            cells[owner.editor][bool(owner.project)][name].add(action)
            projects |= {owner.project} - {""}
    where = host.pretty(Path(min(projects))) if len(projects) == 1 else plural(len(projects), "project")
    titles = {False: "User level", True: where}
    columns = sorted({column for row in cells.values() for column in row})

    table = [[Text(), *(line((titles[column], "dim")) for column in columns)]]
    for editor in (each for each in (*EDITORS, "") if each in cells):
        name = EDITORS[editor].name if editor else "Shared"
        table.append([line(name), *(_cell(cells[editor][column]) for column in columns)])
    body = _laid_out(table) if cells else []

    warnings = [row for error in errors_of(report) for row in screen.problem_lines(error, fix=False)]
    if len(warnings) > _MOST_WARNING_ROWS:
        warnings[_MOST_WARNING_ROWS - 1 :] = [line(("  The diff lists every problem.", "red"))]
    warnings += [Text("  ") + row for row in screen.wrapped(line((warning, "yellow")), screen.width() - 2) if warning]
    room = max(3, rows - 2 - len(warnings))
    if len(body) > room:
        body[room - 1 :] = [line((f"  and {len(body) - room + 1} more, all in the diff", "dim"))]
    return [Text(), _heading(report), *body, *warnings]


def _heading(report: Report) -> Text:
    count = sum(change.touches_file for change in report.plan.changes)
    summary = f"{plural(count, 'file')} to change" if count else "no file needs to change"
    rule = symbol("─")
    heading = line((f"{rule * 2} ", "dim"), ("Plan", "bold"), f": {summary} ")
    return heading + line((rule * (screen.width() - heading.cell_len), "dim"))


def _top_name(path: Path, project: str) -> str:
    inside = path.relative_to(project).parts if project and path.is_relative_to(project) else (path.name,)
    return inside[0] + "/" * (len(inside) > 1)


def _cell(cell: _Cell) -> Text:
    parts: dict[Action, list[str]] = defaultdict(list)
    order = list(LABELS.values())
    for name in sorted(cell, key=lambda name: order.index(name) if name in order else len(order)):
        parts[min(cell[name], key=list(_VERBS).index)].append(name)
    phrases = [
        line(_VERBS[action], " " + ", ".join(parts[action]))
        for action in _VERBS
        if action in parts and action != "unchanged"
    ]
    return Text("; ").join(phrases) if phrases else line(("up to date" if cell else "", "dim"))


def _laid_out(table: list[list[Text]]) -> list[Text]:
    widths = [max(row[column].cell_len for row in table) for column in range(len(table[0]))]
    widths[0] = min(widths[0], _NAME_WIDTH)
    if len(widths) == 3:  # The first column of cells leaves the second a fair share.
        room = screen.width() - widths[0] - 8
        widths[1] = min(widths[1], max(room - widths[2], room * 3 // 5))
    return [
        Text("  ")
        + Text("   ").join(
            [*(screen.fitted(cell, size, pad=True) for cell, size in zip(row[:-1], widths, strict=False)), row[-1]]
        )
        for row in table
    ]
