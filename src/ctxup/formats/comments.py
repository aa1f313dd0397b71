"""Saves the comments that an edit has removed together with the values that they were beside."""

import contextlib
import re
from collections import Counter

from ctxup.formats.document import Document, Syntax, parse, same_data
from ctxup.formats.errors import FormatError
from ctxup.formats.splices import indent_at, shared_ends
from ctxup.formats.text import newline_of

# Each pattern passes over strings, and has a comment as its first group.
_QUOTED = r'''"(?:[^"\\\n]|\\.)*"'''
_COMMENTS = {
    "json": rf"{_QUOTED}|(//[^\r\n]*|/\*[\s\S]*?\*/)",
    "toml": r'"""[\s\S]*?"""|' + rf"'''[\s\S]*?'''|{_QUOTED}|'[^'\n]*'|(#[^\r\n]*)",
    "yaml": rf"{_QUOTED}|(?<!\w)'[^'\n]*'|(?<!\S)(#[^\r\n]*)",
}


def with_lost_comments(document: Document, syntax: Syntax, text_before: str) -> Document:
    """Returns the document with each comment that only `text_before` has on a line of its own, above the edit."""
    text = document.text
    same_start, same_end = shared_ends(text_before, text)
    start = text.rfind("\n", 0, same_start) + 1
    before, after = (_comments_in(each, syntax, start, len(each) - same_end) for each in (text_before, text))
    lost = list((before - after).elements())
    # A line may be inside a string or a comment, so the result is checked. The top of the file always works.
    for position in (start, 0) if lost else ():
        lines = "".join(indent_at(text, position) + comment + newline_of(text) for comment in lost)
        with contextlib.suppress(FormatError):
            commented = parse(syntax, text[:position] + lines + text[position:])
            if same_data(commented.data, document.data):
                return commented
    return document


def _comments_in(text: str, syntax: Syntax, start: int, end: int) -> Counter[str]:
    line_end = text.find("\n", end)
    lines = text[start : len(text) if line_end < 0 else line_end]
    return Counter(filter(None, re.findall(_COMMENTS[syntax], lines)))
