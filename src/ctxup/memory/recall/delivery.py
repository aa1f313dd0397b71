"""The one way in which a note leaves the memory unasked, at any moment. So this is where deliveries are recorded."""

import os

from ctxup.memory.model.summary import origins
from ctxup.memory.store.location import WORKTREE
from ctxup.memory.store.usage import Usage, estimated_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ctxup.memory.recall.listener import Listener
    from ctxup.memory.recall.notes import Note

    Line = tuple[Note | None, str]
    """A line for the model, and the note that it words. A subheading has none."""

# The moments
START = "start"
SUBAGENT = "subagent"
PROMPT = "prompt"
PATH = "path"
PACKAGE = "package"
PAUSE = "pause"
BLOCK = "block"
COMMAND = "command"
"""A note that came with a command's result, because the command could not be paused."""

# At the other moments every note comes, so that says nothing about its use.
_SHOW_USE = (PROMPT, PATH, PAUSE, BLOCK, COMMAND)


class Delivery:
    """One note that reached a model. It holds nothing of the prompt or the command."""

    def __init__(self, moment: str, note: "Note", line: str) -> None:
        self.moment = moment
        self.note = note
        self.line = line


def is_wanted(listener: "Listener", note: "Note") -> bool:
    """Whether this editor should get the note. A pause does not ask: it is useful even if the model has the text."""
    if note.store.is_shadowed(note.summary.name):
        return False
    # For a note from another worktree, the file that counts is this checkout's.
    base = note.store.project if note.store.kind == WORKTREE else note.store.root
    sources = origins(note.summary.imported_from.replace("\0", ""))
    files = (os.path.expanduser(source.partition("#")[0]) for source in sources)
    return not any(listener.loads_rule_file(os.path.normpath(os.path.join(base, file))) for file in files)


def deliver(listener: "Listener", moment: str, heading: str, lines: "Sequence[Line]") -> str:
    """Returns the heading and those lines that fit and are new to the conversation, and records their notes."""
    new = [(note, line) for note, line in lines if not (note and moment == PROMPT and _was_in_opening(listener, note))]
    text = listener.say(heading, [line for _, line in new])
    padded = f"{text}\n"
    said = [Delivery(moment, note, line) for note, line in new if note and f"\n{line}\n" in padded]
    _record(listener, moment, [note for note, _ in lines if note], said, text)
    return text


def deliver_denial(listener: "Listener", moment: str, heading: str, lines: "Sequence[Line]") -> str:
    """Like `deliver`, for the reason of a PAUSE or a BLOCK. That is always given whole."""
    said = [Delivery(moment, note, line) for note, line in lines if note]
    text = "\n".join([heading, *(line for _, line in lines)])
    _record(listener, moment, [each.note for each in said], said, text)
    return text


def _was_in_opening(listener: "Listener", note: "Note") -> bool:
    return listener.has_claimed(note.rule() if note.summary.severity else note.text())


def _record(listener: "Listener", moment: str, matched: "list[Note]", said: list[Delivery], text: str) -> None:
    """A note that matched was of use, even if the model had it already and it was not said again."""
    listener.delivered += said
    if listener.is_preview:
        return
    used = matched if moment in _SHOW_USE else []
    # The headings are counted with the first store.
    unassigned = estimated_tokens(text) - sum(estimated_tokens(each.line) for each in said)
    for store in dict.fromkeys(note.store for note in (*(each.note for each in said), *used)):
        lines = [each.line for each in said if each.note.store is store]
        names = [note.summary.name for note in used if note.store is store]
        Usage(store).record(moment, len(lines), sum(map(estimated_tokens, lines)) + unassigned, names)
        unassigned = 0
