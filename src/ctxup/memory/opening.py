"""Chooses the notes that open a conversation, within a budget of characters.

In order: pins, critical and high lessons, personal notes, what has changed since the user's last conversation here,
the most useful of the rest, and a count of what was left out.
"""

import sqlite3

from ctxup.base.errors import CtxupError
from ctxup.memory.notes import Note, NoteSource
from ctxup.memory.search import Summary, summaries

_CHANGED_HEADING = "New or changed since the last conversation:"
_REST_HEADING = "Other topics:"
_LINKED = "(SELECT count(*) FROM links WHERE target = name)"
# Notes are longer than this on average, so the budget tells how many are worth fetching.
_SHORT_NOTE = 18


class _Candidates:
    """The notes that could open a conversation, in groups that each have the best first."""

    def __init__(self) -> None:
        self.essential: list[Note] = []
        self.personal: list[Note] = []
        self.changed: list[Note] = []
        self.rest: list[Note] = []
        self.total = 0


def opening_lines(sources: list[NoteSource], conversation: str, budget: int) -> list[str]:
    """Returns lines of at most `budget` characters in all, counting a line break after each."""
    found = _gather(sources, conversation, max(budget, 0) // _SHORT_NOTE + 1)
    lines, told = _spend(found, budget)
    if told == found.total:
        return lines
    room = budget - _length([_left_out(found.total, found.total)])
    lines, told = _spend(found, room)
    return [*lines, _left_out(found.total - told, found.total)] if room >= 0 else []


def _left_out(count: int, total: int) -> str:
    return f"Not shown: {count} of {total} topics. Find them with search_context, or list them with read_context."


def _gather(sources: list[NoteSource], conversation: str, limit: int) -> _Candidates:
    found, places = _Candidates(), {}
    for source in sources:
        try:
            best, total, since = _best_topics(source, conversation, limit)
        except CtxupError:
            continue
        found.total += total + source.catalog.pending
        for place, summary in enumerate(best):
            note = Note(source, summary)
            places[note] = place
            if summary.pinned or summary.severity in ("critical", "high"):
                found.essential.append(note)
            elif source.layer.is_personal:
                found.personal.append(note)
            else:
                (found.changed if summary.changed > since else found.rest).append(note)
    found.essential.sort(key=lambda note: (not note.summary.pinned, note.summary.severity != "critical"))
    # The layers take turns, so that a large one does not crowd out the others.
    found.changed.sort(key=places.__getitem__)
    found.rest.sort(key=places.__getitem__)
    return found


def _best_topics(source: NoteSource, conversation: str, limit: int) -> tuple[list[Summary], int, float]:
    """Returns a layer's best topics, the number that it has, and when the last conversation in it began.

    A topic is useful if this user's conversations have needed it, then if other topics link to it, then if it is new.
    """

    def ask(database: sqlite3.Connection) -> tuple[list[Summary], int, float]:
        activity = source.catalog.activity
        since, uses = activity.begin(conversation) or float("inf"), activity.uses()
        used = sorted(uses, key=uses.__getitem__)[-limit:]
        places = "".join(f" WHEN ? THEN {place}" for place in range(len(used)))
        use = f"CASE name{places} ELSE -1 END DESC," if used else ""
        order = f"NOT pinned, lead, changed <= ?, {use} {_LINKED} DESC, changed DESC, name"
        best = summaries(database, f"WHERE {source.usable} ORDER BY {order} LIMIT ?", since, *used, limit)
        return best, database.execute(f"SELECT count(*) FROM topics WHERE {source.usable}").fetchone()[0], since

    return source.catalog.ask(ask)


def _spend(found: _Candidates, budget: int) -> tuple[list[str], int]:
    """Returns the lines that fit, and how many of them are notes."""

    def needed_by(notes: list[Note]) -> int:
        return _length([note.text(brief=True) for note in notes])

    for_rest = needed_by(found.rest)
    for_project = needed_by(found.changed) + for_rest
    # Gists must leave a quarter of the budget for other topics, and personal notes half of what remains.
    for_others = min(budget // 4, _length([note.text() for note in found.personal]) + for_project)
    lines = _lines_that_fit(found.essential, budget, for_others)
    room = budget - _length(lines)
    lines += _lines_that_fit(found.personal, room - min(room // 2, for_project))
    told = len(lines)
    sections = ((_CHANGED_HEADING, found.changed, for_rest), (_REST_HEADING if found.changed else "", found.rest, 0))
    for heading, notes, kept_for_later in sections:
        headings = [heading] if heading else []
        if fitting := _lines_that_fit(notes, budget - _length([*lines, *headings]), kept_for_later):
            lines += [*headings, *fitting]
            told += len(fitting)
    return lines, told


def _lines_that_fit(notes: list[Note], room: int, kept_for_later: int = 0) -> list[str]:
    """Names as many of the notes as fit. Then gives them their gists in turn, without using `kept_for_later`."""
    lines = []
    for note in notes:
        line = note.text(brief=True)
        if len(line) >= room:
            break
        lines.append(line)
        room -= len(line) + 1
    for place, brief in enumerate(lines):
        full = notes[place].text()
        if len(full) - len(brief) <= room - kept_for_later:
            lines[place] = full
            room -= len(full) - len(brief)
    return lines


def _length(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)
