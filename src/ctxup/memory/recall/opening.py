"""Chooses the notes that open a conversation, within a budget of characters.

In order: pins, critical and high lessons, personal notes, what has changed since the user's last conversation here,
the most useful of the rest, and a count of what was left out.
"""

from ctxup.base.errors import CtxupError
from ctxup.memory.model.summary import Summary
from ctxup.memory.preferences import opening_budget
from ctxup.memory.recall.activity import Activity
from ctxup.memory.recall.notes import Note, heading_for
from ctxup.memory.search.database import Database
from ctxup.memory.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.store.discovery import UserFolders

_CHANGED_HEADING = "New or changed since the last conversation:"
_REST_HEADING = "Other topics:"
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


def opening(stores: list[Store], listener: "Listener", machine: "UserFolders") -> str:
    listener.room = opening_budget(str(machine.state_dir)) - listener.used
    heading = heading_for(stores, listener)
    return listener.say(heading, _lines(stores, listener.conversation_key, listener.room - len(heading)))


def _lines(stores: list[Store], conversation: str, budget: int) -> list[str]:
    """Returns lines of at most `budget` characters in all, counting a line break after each."""
    found = _gather(stores, conversation, max(budget, 0) // _SHORT_NOTE + 1)
    lines, shown = _lay_out(found, budget)
    if shown == found.total:
        return lines
    room = budget - _length([_left_out(found.total, found.total)])
    lines, shown = _lay_out(found, room)
    return [*lines, _left_out(found.total - shown, found.total)] if room >= 0 else []


def _left_out(count: int, total: int) -> str:
    return f"Not shown: {count} of {total} topics. Find them with search_context, or list them with read_context."


def _gather(stores: list[Store], conversation: str, limit: int) -> _Candidates:
    found, ranks = _Candidates(), {}
    for store in stores:
        try:
            best, total, since = _best_topics(store, conversation, limit)
        except CtxupError:
            continue
        found.total += total + store.catalog.pending
        for rank, summary in enumerate(best):
            note = Note(store, summary)
            ranks[note] = rank
            if summary.pinned or summary.is_urgent:
                found.essential.append(note)
            elif store.is_personal:
                found.personal.append(note)
            else:
                (found.changed if summary.changed > since else found.rest).append(note)
    found.essential.sort(key=lambda note: (not note.summary.pinned, note.summary.severity != "critical"))
    # The stores take turns, so that a large one does not crowd out the others.
    found.changed.sort(key=ranks.__getitem__)
    found.rest.sort(key=ranks.__getitem__)
    return found


def _best_topics(store: Store, conversation: str, limit: int) -> tuple[list[Summary], int, float]:
    """Returns a store's most useful topics, the number that it has, and when the last conversation in it began."""

    def ask(database: Database) -> tuple[list[Summary], int, float]:
        activity, hide = Activity(store.cache_stem), store.config.phrase_check
        since, uses = activity.begin(conversation) or float("inf"), activity.uses()
        best = database.most_useful(limit, since, sorted(uses, key=uses.__getitem__)[-limit:], hide_injections=hide)
        return best, database.count_recallable(hide_injections=hide), since

    return store.catalog.ask(ask)


def _lay_out(found: _Candidates, budget: int) -> tuple[list[str], int]:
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
    shown = len(lines)
    sections = ((_CHANGED_HEADING, found.changed, for_rest), (_REST_HEADING if found.changed else "", found.rest, 0))
    for heading, notes, kept_for_later in sections:
        headings = [heading] if heading else []
        if fitting := _lines_that_fit(notes, budget - _length([*lines, *headings]), kept_for_later):
            lines += [*headings, *fitting]
            shown += len(fitting)
    return lines, shown


def _lines_that_fit(notes: list[Note], room: int, kept_for_later: int = 0) -> list[str]:
    """Returns the brief notes that fit in `room`, with their gists while `kept_for_later` characters stay free."""
    lines = []
    for note in notes:
        line = note.text(brief=True)
        if len(line) >= room:
            break
        lines.append(line)
        room -= len(line) + 1
    for position, brief in enumerate(lines):
        full = notes[position].text()
        if len(full) - len(brief) <= room - kept_for_later:
            lines[position] = full
            room -= len(full) - len(brief)
    return lines


def _length(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)
