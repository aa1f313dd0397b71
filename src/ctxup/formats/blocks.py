"""Reads and edits a marked block in a text that otherwise belongs to the user, such as CLAUDE.md.

A marker counts only if it is alone on its line and outside fenced or indented code. One marker of a pair may
share its line with the user's text, because some installers append their block without a line break.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise

from ctxup.base.frozen import frozen
from ctxup.base.records import NamedTuple
from ctxup.formats.errors import MAX_SIZE, FormatError, too_large, unsafe_edit
from ctxup.formats.splices import Splice, after_newline, before_newline, line_number, spliced
from ctxup.formats.text import newline_of

_FENCE = r"([ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}|~{3,})(.*)"  # A fence may start a list item.
_FIX_MARKERS = "Leave one pair of markers, or none, then run this again."


@frozen
class OtherForm:
    """Another pair of markers that a provider's blocks have used.

    The user could have written the same markers, so they count only if the text between them contains one of the
    `evidence` strings.
    """

    begin: str
    end: str
    evidence: tuple[str, ...]


@frozen
class Markers:
    """The lines that begin and end a block. We write the main pair, and also recognise `others`."""

    begin: str
    end: str
    others: tuple[OtherForm, ...] = ()

    @cached_property
    def texts(self) -> set[str]:
        return {self.begin, self.end, *(text for form in self.others for text in (form.begin, form.end))}

    @cached_property
    def lines(self) -> str:
        """A pattern for the lines that matter: a marker alone, a code fence, or a marker beside other text."""
        known = "|".join(map(re.escape, sorted(self.texts)))
        own = f"{re.escape(self.begin)}|{re.escape(self.end)}"
        # Most lines are ruled out by their last character, which is much quicker than a search within them.
        may_end_in_marker = rf"(?=.*+(?<=[{re.escape(self.begin[-1:] + self.end[-1:])} \t\r]))"
        sharing = rf"{may_end_in_marker}(?! {{4}}|\t).*?({own})[ \t\r]*$|({re.escape(self.end)})"
        return rf"^(?: {{0,3}}({known})[ \t\r]*$|{_FENCE}|{sharing})"


class _Mark(NamedTuple):
    text: str
    start: int
    end: int
    is_alone: bool = True


def read_block(text: str, markers: Markers) -> str | None:
    """The block with its markers, and with "\\n" line endings."""
    span = _find(text, markers)
    return None if span is None else text[span.start : span.end].replace("\r\n", "\n")


def write_block(text: str, markers: Markers, block: str) -> str:
    """Replaces the present block with `block`, or appends it after a blank line. `block` includes its markers."""
    block = re.sub(r"\r+\n", "\n", block).strip()
    _check_block(block, markers)
    if read_block(text, markers) == block:
        return text
    newline = newline_of(text)
    new = block.replace("\n", newline)
    if span := _find(text, markers):
        result = spliced(text, [span._replace(new=new)])
    elif not text:
        result = new + newline
    elif (fence := _scan(text, markers)[1]) is not None:
        # Below a code fence that is never closed, the block would be read as code, so put it above.
        result = spliced(text, [Splice(fence, fence, (newline if fence else "") + new + newline)])
    elif text.endswith("\n"):
        result = text + newline + new + newline
    else:
        result = text + ("\r\n" if text.endswith("\r") else newline) + newline + new
    if read_block(result, markers) != block:
        raise unsafe_edit()
    return result


def remove_block(text: str, markers: Markers) -> str:
    """Removes the block and the blank line above it."""
    span = _find(text, markers)
    if span is None:
        return text
    start = text.rfind("\n", 0, span.start) + 1
    end = text.find("\n", span.end) + 1
    text_before, text_after = text[start : span.start].strip(), text[span.end : end or None].strip()
    if text_before or text_after:
        return spliced(text, [span])
    above = before_newline(text, start)
    has_blank_line = above < start and (above == 0 or text[above - 1] == "\n")
    if not end:  # The file has no final newline, so it had none before we added the block.
        return text[: before_newline(text, above) if has_blank_line else above]
    if start == 0:
        end = after_newline(text, end)
    result = text[: above if has_blank_line else start] + text[end:]
    if _find(result, markers):
        raise unsafe_edit(line_number(text, start))
    return result


def same_wording(one: str, other: str) -> bool:
    """Whether two Markdown texts differ only in what a formatter changes: wrapping, bullets, emphasis and tables."""
    return one == other or wording(one) == wording(other)


def wording(text: str) -> list[str]:
    return re.findall(r"`[^`\n]*`|[^\s`*_+|\\-]+", text)


def _check_block(block: str, markers: Markers) -> None:
    # A displaced block may have another form nested in the main markers, and we must be able to restore it.
    is_main = block.startswith(markers.begin) and block.endswith(markers.end)
    known = {markers.begin, markers.end} if is_main else markers.texts
    if any(line.strip() in known for line in block.split("\n")[1:-1]):
        raise FormatError("The new block contains a marker line.", "Take that line out of the rules.")
    if _find(block, markers) != Splice(0, len(block)):
        raise FormatError("The new block is not enclosed in its markers.", "Check the rules template.")


def _scan(text: str, markers: Markers) -> tuple[list[_Mark], int | None]:
    """Finds the marker lines outside code fences, and the start of a fence that is never closed."""
    marks: list[_Mark] = []
    fence, fence_start, fence_column = "", 0, 0
    for line in re.finditer(markers.lines, text, re.MULTILINE):
        _, lead, run, rest, _, _ = line.groups()
        if not run:
            if not fence:
                group = line.lastindex or 0
                marks.append(_Mark(line[group], *line.span(group), is_alone=group == 1))
        elif fence:
            if run.startswith(fence) and not (lead + rest).strip() and len(lead) < fence_column + 4:
                fence = ""
        elif run[0] == "~" or "`" not in rest:
            fence, fence_start, fence_column = run, line.start(), len(lead)
    return marks, fence_start if fence else None


def _find(text: str, markers: Markers) -> Splice | None:
    if len(text) > MAX_SIZE:
        raise too_large()
    if not any(tag in text for tag in markers.texts):
        return None
    return _only_block(text, markers)


@lru_cache(maxsize=8)  # Choosing, measuring and editing a rule file all look at the same few texts.
def _only_block(text: str, markers: Markers) -> Splice | None:
    blocks = list(_blocks(text, markers))
    if len(blocks) > 1:
        raise FormatError("It contains two marked blocks.", _FIX_MARKERS, line=line_number(text, blocks[1].start))
    return blocks[0] if blocks else None


def _blocks(text: str, markers: Markers) -> Iterator[Splice]:
    """Yields the span of each block. Raises an error for a marker that has no partner."""
    begins = {markers.begin, *(form.begin for form in markers.others)}
    marks = _without_nested_forms(_without_mentions(_scan(text, markers)[0], markers), markers)
    last = _Mark("", len(text), len(text))
    for previous, mark in pairwise([_Mark("", 0, 0), *marks, last]):
        if previous.text in begins and _is_block(text, markers, previous, mark):
            if mark is last or mark.text in begins:
                raise _unmatched(text, previous, "end")
            yield Splice(previous.start, mark.end)
        elif previous.text == markers.begin:
            raise _unmatched(text, previous, "end")
        elif mark.text == markers.end:
            raise _unmatched(text, mark, "begin")


def _without_mentions(marks: list[_Mark], markers: Markers) -> list[_Mark]:
    """Drops the markers that share a line with other text, unless one is the missing partner of a lone marker."""
    alone = [mark for mark in marks if mark.is_alone]
    own = [mark for mark in alone if mark.text in (markers.begin, markers.end)]
    if len(own) != 1:
        return alone
    if own[0].text == markers.end:
        partners = [mark for mark in marks if mark.text == markers.begin and mark.start < own[0].start]
    else:
        partners = [mark for mark in marks if mark.text == markers.end and mark.start > own[0].start]
    return sorted((*alone, *partners), key=lambda mark: mark.start) if len(partners) == 1 else alone


def _without_nested_forms(marks: list[_Mark], markers: Markers) -> list[_Mark]:
    """Drops the markers of other forms that are inside a complete main pair, where they are just content."""
    kept: list[_Mark] = []
    opened = None
    for mark in marks:
        if mark.text == markers.end and opened is not None:
            del kept[opened + 1 :]
        if mark.text in (markers.begin, markers.end):
            opened = len(kept) if mark.text == markers.begin else None
        kept.append(mark)
    return kept


def _is_block(text: str, markers: Markers, begin: _Mark, end: _Mark) -> bool:
    if (begin.text, end.text) == (markers.begin, markers.end):
        return True
    forms = [form for form in markers.others if begin.text == form.begin or end.text == form.end]
    return any(text.find(sign, begin.end, end.start) >= 0 for form in forms for sign in form.evidence)


def _unmatched(text: str, mark: _Mark, missing: str) -> FormatError:
    cause = f"The marker {mark.text} has no matching {missing} marker."
    return FormatError(cause, _FIX_MARKERS, line=line_number(text, mark.start))
