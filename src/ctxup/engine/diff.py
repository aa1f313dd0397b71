"""Shows a change as a unified diff with every secret masked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from ctxup.engine.changes import FileChange
from ctxup.engine.entry_values import value_at
from ctxup.engine.slots import DocumentSlot, FileText
from ctxup.formats.splices import shared_ends
from ctxup.formats.text import decode
from ctxup.secrets.masking import Masker, values_to_mask

_CONTEXT_LINES = 3
# Masking looks at more of the file than is shown, because a secret's name may come before the first shown line.
_MARGIN_LINES = 6
_MARGIN_CHARACTERS = 4000
_SHOWN_CHARACTERS = 300
_SHORTEST_DOUBTFUL = 6


def unified_diff(change: FileChange, label: str) -> str:
    """The diff for one file, headed with `label`. It is empty if the file does not change."""
    if not change.touches_file:
        return ""
    lines = [
        "--- /dev/null" if change.before.data is None else f"--- {label}",
        "+++ /dev/null" if change.after is None else f"+++ {label}",
    ]
    if change.mode is not None and change.before.mode is not None:
        lines.append(f"# mode {change.before.mode:04o} becomes {change.mode:04o}")
    old, new = (decode(data or b"")[0] for data in (change.before.data, change.after))
    if old != new:
        lines += _hunks(old, new, Masker(_secrets(change, old, new)))
    return "\n".join(lines) + "\n"


def _hunks(old: str, new: str, mask: Masker) -> Iterator[str]:
    """Yields the lines of the diff. Only a window around the change is compared, so huge files stay fast."""
    same_start, same_end = shared_ends(old, new)
    start = _margin_before(old, same_start)
    tail = len(old) - _margin_after(old, len(old) - same_end)
    windows = [text[start : len(text) - tail] for text in (old, new)]
    raw = [window.removesuffix("\n").split("\n") if window else [] for window in windows]
    shown = [mask(window).replace("\r", "").split("\n") for window in windows]

    # If the lines are very long, the window begins or ends in the middle of one.
    if start and old[start - 1] != "\n":
        lead = mask(old[start:same_start])
        cut = len(lead.partition("\n")[0]) - (0 if "\n" in lead else _SHOWN_CHARACTERS)
        for side in shown:
            side[0] = "..." + side[0][max(cut, 0) :]
    if tail and old[len(old) - tail - 1] != "\n":
        trail = mask(old[len(old) - same_end : len(old) - tail])
        cut = len(trail.rpartition("\n")[2]) - (0 if "\n" in trail else _SHOWN_CHARACTERS)
        for side in shown:
            side[-1] = side[-1][: len(side[-1]) - max(cut, 0)] + "..."

    first = old.count("\n", 0, start)
    for group in SequenceMatcher(None, raw[0], raw[1]).get_grouped_opcodes(_CONTEXT_LINES):
        yield f"@@ -{_span(first, group[0][1], group[-1][2])} +{_span(first, group[0][3], group[-1][4])} @@"
        for tag, old_from, old_to, new_from, new_to in group:
            yield from ((" " if tag == "equal" else "-") + line for line in shown[0][old_from:old_to])
            if tag != "equal":
                yield from ("+" + line for line in shown[1][new_from:new_to])


def _span(first: int, start: int, end: int) -> str:
    return f"{first + start + (end > start)},{end - start}"


def _margin_before(text: str, offset: int) -> int:
    floor = max(0, offset - _MARGIN_CHARACTERS)
    for _ in range(_MARGIN_LINES):
        offset = text.rfind("\n", floor, offset)
        if offset < 0:
            return floor
    return offset + 1


def _margin_after(text: str, offset: int) -> int:
    ceiling = min(len(text), offset + _MARGIN_CHARACTERS)
    for _ in range(_MARGIN_LINES):
        offset = text.find("\n", offset, ceiling) + 1
        if offset == 0:
            return ceiling
    return offset


def _secrets(change: FileChange, old: str, new: str) -> set[str]:
    """The texts to mask: every secret, and any other value of a variable or header that we did not write."""
    secrets, doubtful = set(change.secrets), set[str]()
    slots = [step.slot for step in change.steps if isinstance(step.slot, DocumentSlot)]
    if slots:
        files = FileText(old), FileText(new)
        for file in files:
            for text, is_secret in values_to_mask(file.document(slots[0].syntax).data):
                (secrets if is_secret else doubtful).add(text)
        owned_slots = change.record_after.owned_slots.values() if change.record_after else ()
        entries = [(owned, owned.slot.read(files[1])) for owned in owned_slots if isinstance(owned.slot, DocumentSlot)]
        written = [value_at(entry, leaf) for owned, entry in entries for leaf in owned.written]
        ours = {str(item) for value in written for item in (value if isinstance(value, list) else [value])}
        doubtful -= ours
        # A server's name, such as context7, is also an argument of `launch` and `bridge`.
        doubtful -= {outcome.owner.server for outcome in change.outcomes}
        # Hiding the origin of our own entry would hide where the key goes.
        doubtful -= {origin for value in ours for origin in re.findall(r"^https?://[^/?]+", value)}
    return secrets | {text for text in doubtful if len(text) >= _SHORTEST_DOUBTFUL}
