"""Runs the real wizard in a pseudo-terminal and a throwaway home, and draws its plan screen as docs/wizard.svg."""

import sys
import tempfile
from itertools import groupby
from pathlib import Path

from terminal_picture import COLOURS, DIM, Word, svg

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY / "tests"))

from support.sandbox import Sandbox  # noqa: E402
from support.terminal import Terminal  # noqa: E402


def plan_screen(folder):
    sandbox = Sandbox(folder)
    sandbox.project = sandbox.repository(sandbox.home / "src" / "website")
    for editor in (".claude", ".cursor", ".config/Code/User", ".codex"):
        (sandbox.home / editor).mkdir(parents=True)
    with Terminal(sandbox, "setup", rows=30) as wizard:
        wizard.pick("Where should", "Built-in memory").answer("Which editors?").see("Apply this plan?")
        if str(sandbox.root) in wizard.visible:
            sys.exit(f"The screen shows something of this machine:\n{wizard.visible}")
        used = [number for number, row in enumerate(wizard.screen.display) if row.strip()]
        columns = range(wizard.screen.columns)
        return [[wizard.screen.buffer[y][x] for x in columns] for y in range(used[0], used[-1] + 1)]


def words(row):
    for (blank, colour, bold), run in groupby(enumerate(row), lambda pair: look(pair[1])):
        columns, cells = zip(*run, strict=True)
        if not blank:
            yield Word(columns[0], "".join(cell.data for cell in cells), colour, bold)


def look(cell):
    return cell.data == " ", DIM if cell.blink else COLOURS[cell.fg], cell.bold


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = plan_screen(scratch)
    picture = svg("ctxup setup: the plan, before anything is written", list(map(words, rows)), len(rows[0]))
    (REPOSITORY / "docs" / "wizard.svg").write_text(picture, encoding="utf-8")
