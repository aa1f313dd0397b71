"""Words the notes whose triggers matched: the pause before a command, and the notes after a file was touched."""

from ctxup.base.errors import CtxupError
from ctxup.memory.model.summary import SEVERITIES, Summary
from ctxup.memory.recall.delivery import BLOCK, COMMAND, PATH, PAUSE, deliver, deliver_denial, is_wanted
from ctxup.memory.recall.notes import Note, heading_for, memory_of
from ctxup.memory.recall.tool_call import Hit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.store.store import Store

MAX_PAUSES = 10
"""In one conversation. After that, notes come with a command's result."""
_MAX_NOTES = 4
_MIN_TEXT = 200
# About what a note's line takes beside its name, its title and its text.
_WORDING = 60
_HOW_TO_GO_ON = (
    "Follow that, unless the user says otherwise. If the command is still right, run it again: it will go through."
)
_HOW_TO_LIFT = (
    "It is blocked every time, so do not try it again or in another form. If it is needed, tell the user. They can run "
    "it themselves, lower the lesson's severity with `ctxup memory edit`, or run `ctxup update-hooks --hooks advise`."
)


def pause(hits: list[Hit], listener: "Listener") -> tuple[str, str]:
    """Returns the context to add and the reason for denying the command. At most one of them is not empty."""
    notes = _notes(hits)
    critical = [note for note in notes.values() if note.summary.severity == "critical"]
    if listener.can_deny and listener.enforces and critical:
        return "", _denial(listener, BLOCK, critical, "ctxup blocked this command", _HOW_TO_LIFT)
    # Every matching note is marked, shown or not, so that the second try goes through.
    new = [note for key, note in notes.items() if _is_first(listener, key)]
    if not new:
        return "", ""
    # If the conversation's log cannot be written, no pause is counted, so there is none that could repeat for ever.
    if listener.can_deny and any(listener.record_once(f"pause {number}") for number in range(MAX_PAUSES)):
        return "", _denial(listener, PAUSE, new, "ctxup paused this command before it ran", _HOW_TO_GO_ON)
    heading = heading_for([note.store for note in new], listener, " about this command")
    return deliver(listener, COMMAND, heading, _worded(new, listener.room - len(heading))), ""


def _is_first(listener: "Listener", fact: str) -> bool:
    return listener.record_once(fact) or not listener.has_recorded(fact)


def _denial(listener: "Listener", moment: str, notes: list[Note], what_happened: str, way_out: str) -> str:
    heading = f"{what_happened}, because of {memory_of([note.store for note in notes])}:"
    lines = _worded(notes, listener.room - len(heading) - len(way_out))
    return deliver_denial(listener, moment, heading, [*lines, (None, way_out)])


def file_notes(hits: list[Hit], listener: "Listener") -> str:
    """Returns the notes that fit. The others come with the next file that they match."""
    notes = {note: key for key, note in _notes(hits).items()}
    for note in [note for note in notes if not is_wanted(listener, note)]:
        listener.claim(notes.pop(note))
    heading = heading_for([note.store for note in notes], listener, " about this file")
    fitting = _worded(list(notes), listener.room - len(heading))
    return deliver(listener, PATH, heading, [(note, line) for note, line in fitting if listener.claim(notes[note])])


def _notes(hits: list[Hit]) -> dict[str, Note]:
    """Returns each hit's note by its key, the most severe first."""
    summaries = {store: _summaries(store) for store in {hit.store for hit in hits}}
    found = [
        (hit.key, Note(hit.store, summaries[hit.store][hit.name], hit.trigger))
        for hit in hits
        if hit.name in summaries[hit.store]
    ]
    return dict(sorted(found, key=lambda pair: SEVERITIES.index(pair[1].summary.severity or "medium")))


def _summaries(store: "Store") -> dict[str, Summary]:
    try:
        found = store.catalog.ask(lambda database: database.with_triggers(hide_injections=store.config.phrase_check))
    except CtxupError:
        return {}
    return {summary.name: summary for summary in found}


def _worded(notes: list[Note], room: int) -> list[tuple[Note, str]]:
    """Shares the room among the first few notes. What a short one leaves goes to those after it."""
    lines: list[tuple[Note, str]] = []
    notes = notes[:_MAX_NOTES]
    for position, note in enumerate(notes):
        share = room // (len(notes) - position) - len(note.text(brief=True)) - _WORDING
        line = note.whole(max(share, _MIN_TEXT))
        if len(line) >= room:  # Escaping has made it longer.
            line = note.text(brief=True)
        if lines and len(line) >= room:
            break
        lines.append((note, line))
        room -= len(line) + 1
    return lines
