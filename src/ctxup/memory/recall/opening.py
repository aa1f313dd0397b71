"""Chooses the notes that open a conversation, within a budget of characters.

In order: pins, every lesson's rule, personal notes, what has changed since the user's last conversation here, the most
useful of the rest, and a count of what was left out. A subagent gets only the pins and rules.
"""

import os

from ctxup.base.errors import CtxupError
from ctxup.base.project_root import find_root
from ctxup.memory.model.summary import SEVERITIES, Summary
from ctxup.memory.preferences import opening_budget
from ctxup.memory.recall.delivery import PACKAGE, SUBAGENT, deliver, is_wanted
from ctxup.memory.recall.notes import Note, heading_for, safe_name
from ctxup.memory.search.database import Database
from ctxup.memory.store.location import PROJECT
from ctxup.memory.store.store import Store
from ctxup.memory.store.usage import Usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.recall.delivery import Line
    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.store.location import UserFolders

# Notes are longer than this on average, so the budget tells how many are worth fetching.
_SHORT_NOTE = 18


class _Group:
    """Notes of one kind, the best first. `lines` words as many of the first ones as have been given room."""

    def __init__(self, name: str, heading: str = "") -> None:
        self.name = name
        self.heading = heading
        self.notes: list[Note] = []
        self.lines: list[str] = []

    def wording(self, note: Note, *, brief: bool) -> str:
        return note.rule(brief=brief) if note.summary.severity else note.text(brief=brief)

    def needed(self) -> int:
        """The room that a brief line for each note takes."""
        return sum(len(self.wording(note, brief=True)) + 1 for note in self.notes)

    def add_brief_lines(self, room: int) -> int:
        """Words notes until one does not fit, and returns the room that this took."""
        used = len(self.heading) + 1 if self.heading else 0
        for note in self.notes:
            line = self.wording(note, brief=True)
            if used + len(line) + 1 > room:
                break
            self.lines.append(line)
            used += len(line) + 1
        return used if self.lines else 0

    def lengthen_lines(self, room: int) -> int:
        """Adds each topic's gist or lesson's title that fits, and returns the room that this took."""
        used = 0
        for position, brief in enumerate(self.lines):
            full = self.wording(self.notes[position], brief=False)
            if used + len(full) - len(brief) <= room:
                self.lines[position] = full
                used += len(full) - len(brief)
        return used


class _Candidates:
    """The notes that could open a conversation."""

    def __init__(self) -> None:
        self.pins = _Group("pinned")
        self.rules = _Group("lesson", "Rules from past mistakes:")
        self.personal = _Group("personal")
        self.changed = _Group("changed", "New or changed since the last conversation:")
        self.rest = _Group("topic")
        self.groups = (self.pins, self.rules, self.personal, self.changed, self.rest)
        self.total = 0

    def group_for(self, note: Note, changed_since: float) -> _Group:
        if note.summary.severity:
            return self.rules
        if note.summary.pinned:
            return self.pins
        if note.store.is_personal:
            return self.personal
        return self.changed if note.summary.changed > changed_since else self.rest


def opening(stores: list[Store], listener: "Listener", machine: "UserFolders", moment: str) -> str:
    """Returns the text for START, SUBAGENT, or the first file that is touched in a PACKAGE."""
    listener.room = opening_budget(str(machine.state_dir)) - listener.used
    for store in stores:
        if store.name and store.scope == PROJECT:
            listener.claim(store.folder_path)  # So that the first file in this package does not bring it again.
    heading = heading_for(stores, listener, _for_packages(stores, machine) if moment == PACKAGE else "")
    room = listener.room - len(heading)
    found = _gather(stores, listener, max(room, 0) // _SHORT_NOTE + 1, essential_only=moment == SUBAGENT)
    lines = _lines(found, room)
    while lines and (share := listener.share_of_limit("\n".join([heading, *(line for _, line in lines)]))) > 1:
        room = int(min(room, sum(len(line) + 1 for _, line in lines)) / share) - 1
        lines = _lines(found, room)
    return deliver(listener, moment, heading, lines)


def _for_packages(stores: list[Store], machine: "UserFolders") -> str:
    """Names their folders, so that the model does not take a package's rules for the whole project's."""
    tops = (find_root(os.path.dirname(store.root), machine.home) or os.path.dirname(store.root) for store in stores)
    folders = (store.root[len(top) + 1 :].replace(os.sep, "/") for store, top in zip(stores, tops, strict=True))
    return f", for the files in {' and '.join(safe_name(folder) or 'this package' for folder in folders)}"


def _gather(stores: list[Store], listener: "Listener", limit: int, *, essential_only: bool) -> _Candidates:
    found, ranks = _Candidates(), {}
    for store in stores:
        try:
            best, total, since = _best_topics(store, listener, limit, essential_only=essential_only)
        except CtxupError:
            continue
        found.total += total
        for rank, summary in enumerate(best):
            note = Note(store, summary)
            if not is_wanted(listener, note):
                found.total -= 1
                continue
            group = found.group_for(note, since)
            note.reason, ranks[note] = group.name, rank
            group.notes.append(note)
    found.rules.notes.sort(key=lambda note: _rule_order(note.summary))
    # The stores take turns, so that a large one does not crowd out the others.
    found.changed.notes.sort(key=ranks.__getitem__)
    found.rest.notes.sort(key=ranks.__getitem__)
    found.rest.heading = "Other topics:" if found.changed.notes else ""
    return found


def _rule_order(lesson: Summary) -> tuple[bool, int, bool]:
    """A lesson with a trigger is the first of its severity to give way, since it still comes when it matters."""
    return not lesson.pinned, SEVERITIES.index(lesson.severity), bool(lesson.commands or lesson.paths)


def _best_topics(
    store: Store, listener: "Listener", limit: int, *, essential_only: bool
) -> tuple[list[Summary], int, float]:
    """Returns a store's most useful topics, the number that it has, and when the last conversation in it began."""

    def ask(database: Database) -> tuple[list[Summary], int, float]:
        hide = store.config.phrase_check
        is_a_start = not (essential_only or listener.is_preview)
        previous, uses = Usage(store).begin(listener.conversation_key, record=is_a_start)
        since = previous or float("inf")
        by_use = sorted(uses, key=uses.__getitem__)[-limit:]
        best = database.most_useful(limit, since, by_use, hide_injections=hide)
        if essential_only:
            essential = [summary for summary in best if summary.pinned or summary.severity]
            return essential, database.count_pins_and_lessons(hide_injections=hide), since
        return best, database.count_recallable(hide_injections=hide) + store.catalog.pending, since

    return store.catalog.ask(ask)


def _lines(found: _Candidates, budget: int) -> "list[Line]":
    """Returns lines of at most `budget` characters in all, counting a line break after each."""
    _share_out(found, budget)
    ending: list[Line] = []
    if _shown(found) < found.total:
        room = budget - len(_left_out(found.total, found.total)) - 1
        if room < 0:
            return []
        _share_out(found, room)
        ending = [(None, _left_out(found.total - _shown(found), found.total))]
    lines: list[Line] = []
    for group in found.groups:
        lines += [(None, group.heading)] if group.heading and group.lines else []
        lines += zip(group.notes, group.lines, strict=False)
    return lines + ending


def _shown(found: _Candidates) -> int:
    return sum(len(group.lines) for group in found.groups)


def _left_out(count: int, total: int) -> str:
    return f"Not shown: {count} of {total} topics. Find them with search_context, or list them with read_context."


def _share_out(found: _Candidates, budget: int) -> None:
    """Gives each group its lines. What comes earlier here is the last to go when there is too much."""
    for group in found.groups:
        group.lines = []
    for_rest = found.rest.needed()
    for_project = found.changed.needed() + for_rest
    room = budget
    room -= found.pins.add_brief_lines(room)
    room -= found.pins.lengthen_lines(min(room, max(budget // 4, room - found.rules.needed())))
    room -= found.rules.add_brief_lines(room)
    room -= found.pins.lengthen_lines(room)
    room -= found.personal.add_brief_lines(room - min(room // 2, for_project))
    room -= found.rules.lengthen_lines(room - min(budget // 16, for_project))
    room -= found.personal.lengthen_lines(room - min(room // 2, for_project))
    room -= found.changed.add_brief_lines(room)
    room -= found.changed.lengthen_lines(room - for_rest)
    room -= found.rest.add_brief_lines(room)
    found.rest.lengthen_lines(room)
