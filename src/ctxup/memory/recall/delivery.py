"""The one way in which a note leaves the memory unasked, at any moment. So this is where deliveries are recorded."""

import os

from ctxup.memory.recall.activity import Activity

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
    source = os.path.expanduser(note.summary.imported_from.partition("#")[0].replace("\0", ""))
    return not (source and listener.loads_rule_file(os.path.normpath(os.path.join(note.store.root, source))))


def deliver(listener: "Listener", moment: str, heading: str, lines: "Sequence[Line]") -> str:
    """Returns the heading and those lines that fit and are new to the conversation, and records their notes."""
    text = listener.say(heading, [line for _, line in lines])
    padded = f"{text}\n"
    record(listener, [Delivery(moment, note, line) for note, line in lines if note and f"\n{line}\n" in padded])
    return text


def record(listener: "Listener", deliveries: list[Delivery]) -> None:
    listener.delivered += deliveries
    if listener.is_preview:
        return
    for each in deliveries:
        if each.moment in _SHOW_USE:
            Activity(each.note.store.cache_stem).record_use([each.note.summary.name])
