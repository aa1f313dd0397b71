"""Cuts a topic's text into passages: pieces that are short enough for a note, and that make sense alone."""

import re
from collections.abc import Iterator

PASSAGE_LENGTH = 300
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_SENTENCE_END = re.compile(r"(?<=[.!?;]) |(?<=[\u3002\uff01\uff1f])")


class Passage:
    def __init__(self, heading: str, text: str, *, opens_section: bool) -> None:
        self.heading = heading
        """The heading that the passage stands under, or ""."""
        self.text = text
        self.opens_section = opens_section


def passages(body: str) -> Iterator[Passage]:
    """Yields all of the text, in order. A passage ends where a sentence or a line does, and never spans a heading."""
    heading, text, opens_section, in_code = "", "", True, False
    for line in body.split("\n"):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if not in_code and (found := _HEADING.match(line)):
            if text or heading:
                yield Passage(heading, text, opens_section=opens_section)
            heading, text, opens_section = found[1], "", True
            continue
        for piece in _pieces(" ".join(line.split())):
            if text and len(text) + len(piece) >= PASSAGE_LENGTH:
                yield Passage(heading, text, opens_section=opens_section)
                text, opens_section = "", False
            text = f"{text} {piece}" if text else piece
    if text or heading:
        yield Passage(heading, text, opens_section=opens_section)


def _pieces(line: str) -> Iterator[str]:
    """Yields a line whole if it fits a passage, else sentence by sentence, and an overlong sentence in parts."""
    for sentence in [line] if len(line) <= PASSAGE_LENGTH else _SENTENCE_END.split(line):
        start = 0
        while len(sentence) - start > PASSAGE_LENGTH:
            space = sentence.rfind(" ", start + 1, start + PASSAGE_LENGTH)
            end = space if space > 0 else start + PASSAGE_LENGTH
            yield sentence[start:end].strip()
            start = end
        if rest := sentence[start:].strip():
            yield rest
