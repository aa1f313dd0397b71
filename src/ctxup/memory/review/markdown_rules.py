"""Finds the bans in a rule file: in paragraphs, nested lists, tables, and lists under a heading that bans."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ctxup.memory.model.bans import evident_bans

_MAX_RULE_LENGTH = 280
_ITEM = re.compile(r"(\s*)(?:[-*+]|\d{1,3}[.)])\s+(?:\[[ x]\]\s+)?(.*)")
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_FENCE = re.compile(r"\s*(```|~~~)")
_SENTENCE = re.compile(r"(?:`[^`]{0,300}`|[^.!?]|[.!?](?!\s|$))+[.!?]*")
# A list or an example that has these shows the right way too.
_ALSO_RIGHT = re.compile(r"(?i)[\u2705\u2713\u2714]|\b(?:good|correct|right|instead|always|do's|dos|prefer|ok)\b")
_ANY_COMMAND = "`some-program some-argument`"


class Ban(NamedTuple):
    line: int
    text: str
    commands: tuple[str, ...]


class _Passage(NamedTuple):
    line: int
    text: str
    lead: str = ""
    """The heading, paragraph, outer item or column header that introduces it."""


def bans_in(markdown: str) -> Iterator[Ban]:
    for line, written, lead in _passages(markdown):
        text = _plain(written)
        if not (commands := _banned(text)) and _is_ban_without_object(lead := _plain(lead).rstrip(" :")):
            if _ALSO_RIGHT.search(text.partition(" - ")[0].partition("(")[0]):
                continue
            text = f"{lead}: {text}"
            commands = _banned(text)
        if commands:
            yield from _shortened(Ban(line, text, commands))


def imports_in(markdown: str) -> list[str]:
    """Returns the paths of the files that `@PATH` includes. One in code does not count."""
    prose = re.sub(r"`[^`\n]*`", "", " ".join(markdown.split("```")[::2]))
    return [word[1:].rstrip(".,;:)") for word in prose.split() if word.startswith("@") and "." in word]


def _banned(text: str) -> tuple[str, ...]:
    return tuple(evident_bans(text))


@lru_cache(maxsize=64)
def _is_ban_without_object(lead: str) -> bool:
    """True for "Never run" or "Forbidden commands", which ban whatever is listed below them."""
    last = (_SENTENCE.findall(lead) or [""])[-1]
    is_short = len(last.split()) <= 8 and "`" not in last and not _ALSO_RIGHT.search(last)
    return is_short and not _banned(last) and bool(_banned(f"{last}: {_ANY_COMMAND}"))


def _plain(text: str) -> str:
    """Removes emphasis and the addresses of links, but not from code."""
    parts = re.sub(r"!?\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)", r"\1", text).split("`")
    parts[::2] = (re.sub(r"\*{1,3}(?=\S)|(?<=\S)\*{1,3}|\b__|__\b", "", part) for part in parts[::2])
    return " ".join("`".join(parts).split())


def _shortened(ban: Ban) -> Iterator[Ban]:
    """Of a long passage, keeps each sentence that bans, with the next one, which tends to say why or what instead."""
    if len(ban.text) <= _MAX_RULE_LENGTH:
        yield ban
        return
    sentences = [each.strip() for each in _SENTENCE.findall(ban.text)]
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=True):
        if commands := _banned(sentence):
            both = f"{sentence} {following}".strip()
            is_whole = len(both) <= _MAX_RULE_LENGTH and not _banned(following)
            # The passage's own triggers know what the rest of it advises.
            spared = tuple(
                next((each for each in ban.commands if each.startswith(f"{own} !")), own) for own in commands
            )
            yield Ban(ban.line, both if is_whole else sentence, spared)


def _passages(markdown: str) -> list[_Passage]:
    # Comments are blanked rather than cut, so that lines keep their numbers.
    visible = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda found: "\n" * found[0].count("\n"), markdown)
    lines = enumerate((re.sub(r"^(?: {0,3}> ?)+", "", line).expandtabs(4) for line in visible.split("\n")), 1)
    found: list[_Passage] = []
    heading = intro = ""
    outer: list[tuple[int, int]] = []  # The indentation and position of each open list item.
    columns: list[str] = []
    goes_on = False
    for number, line in lines:
        columns = columns if line.lstrip().startswith("|") else []
        if fence := _FENCE.match(line):
            lead = found[-1].text if found and found[-1].text.rstrip("* ").endswith(":") else ""
            found += _examples(lines, fence[1], lead)
        elif title := _HEADING.match(line):
            heading, intro, outer = title[1], "", []
            found.append(_Passage(number, heading))
        elif item := _ITEM.match(line):
            outer = [each for each in outer if each[0] < len(item[1])]
            found.append(_Passage(number, item[2], found[outer[-1][1]].text if outer else intro or heading))
            outer.append((len(item[1]), len(found) - 1))
        elif line.lstrip().startswith("|"):
            cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
            found += (_Passage(number, cell, lead) for cell, lead in zip(cells, columns, strict=False))
            columns = columns or cells
        elif line.strip() and goes_on:
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {line.strip()}")
            intro = intro if outer else found[-1].text
        elif line.strip():
            outer = outer if line.startswith(" ") else []
            intro = intro if outer else line.strip()
            found.append(_Passage(number, line.strip()))
        goes_on = bool(line.strip()) and not (fence or columns or _HEADING.match(line))
    return found


def _examples(lines: Iterator[tuple[int, str]], fence: str, lead: str) -> list[_Passage]:
    """Reads a code block to its end. Its lines count only as the list that a ban such as "Never run:" introduces."""
    block = []
    for number, line in lines:
        if line.strip().startswith(fence):
            break
        block.append((number, line.strip()))
    if not lead or any(_ALSO_RIGHT.search(line.partition("#")[2]) for _, line in block):
        return []
    code = ((number, line.partition("#")[0].strip()) for number, line in block)
    return [_Passage(number, f"`{line}`", lead) for number, line in code if line and "`" not in line]
