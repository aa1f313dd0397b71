"""Reads a topic's frontmatter, and changes single fields in it without touching the rest of the text.

Reading is lenient, because hand-written frontmatter is often not valid YAML.
"""

import re

_KEY = re.compile(r"""[ \t]*["']?([A-Za-z_][\w -]{0,60})["']?[ \t]{0,60}:(.*)""")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CLOSING_LINE = re.compile(r"(?<=[\r\n])[ \t]*(?:-{3,}|\.\.\.)[ \t]*(?![^\r\n])")
_BLOCK_SCALARS = (">", ">-", ">+", "|", "|-", "|+")


class Frontmatter:
    """A text split around its frontmatter: `opening + block + closing + body` is the whole text."""

    def __init__(self, text: str) -> None:
        self.opening = self.block = self.closing = ""
        self.body = text
        if not text.lstrip().startswith("---"):
            return
        rest = text.lstrip().lstrip("-")
        # OpenContext also lets the block end in the middle of a line.
        closing = _CLOSING_LINE.search(rest) or re.search("-{3,}", rest)
        lines = _LINE.findall(rest[: closing.start()]) if closing else _LINE.findall(rest.lstrip())[:1]
        if not any(map(_KEY.match, lines)):
            return  # It is a horizontal rule.
        self.opening, self.body = text[: len(text) - len(rest)], rest
        if closing:
            self.block, self.closing, self.body = rest[: closing.start()], closing[0], rest[closing.end() :]

    @property
    def is_unclosed(self) -> bool:
        return bool(self.opening and not self.closing)

    def fields(self) -> dict[str, str]:
        """Returns the values by their normalised keys. The items of a list are joined with commas."""
        return {entry.key: entry.value() for entry in _entries(self.block) if entry.key}


class _Entry:
    """A key with the lines that belong to it. Comments and stray lines before the first key have no key."""

    def __init__(self, key: str = "", first: str = "") -> None:
        self.key = key
        self.first = "" if first in _BLOCK_SCALARS else first
        self.is_text = bool(first)
        self.lines: list[str] = []

    def value(self) -> str:
        value = self.first
        for line in self.lines[1:]:
            content = line.strip()
            if content.startswith("- "):
                value += f"{', ' if value and not self.is_text else ' '}{content[2:]}"
            elif _continues(line):
                value += f" {content}"
        return unquoted(value.strip())


def _continues(line: str) -> bool:
    """Whether a line without a key of its own adds to the value above it."""
    content = line.strip()
    return bool(content) and not content.startswith("#") and (line[0].isspace() or content.startswith("- "))


def _entries(block: str) -> list[_Entry]:
    entries = [_Entry()]
    margin = 0
    for line in _LINE.findall(block):
        indent = len(line) - len(line.lstrip())
        # Deeper lines continue a YAML block, list or map. After a plain value, a deeper key is still a key.
        nested = entries[-1].key and not entries[-1].first and indent > margin
        if (pair := _KEY.match(line)) and not nested:
            margin = indent
            entries.append(_Entry(normalised(pair[1]), pair[2].strip()))
        entries[-1].lines.append(line)
    return entries


def with_fields(text: str, changes: dict[str, str]) -> str:
    """Sets these fields, and removes those whose value is empty. The frontmatter must not be unclosed."""
    parts = Frontmatter(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    waiting = {key: f"{key}: {quoted(value)}{newline}" for key, value in changes.items() if value}
    if not parts.opening:
        return f"---{newline}{''.join(waiting.values())}---{newline}{text}" if waiting else text
    block = ""
    for entry in _entries(parts.block):
        if entry.key in changes:
            indent = entry.lines[0][: len(entry.lines[0]) - len(entry.lines[0].lstrip())]
            block += indent + waiting.pop(entry.key) if entry.key in waiting else ""
            block += "".join(line for line in entry.lines[1:] if not _continues(line))
        else:
            block += "".join(entry.lines)
    if waiting:
        block += ("" if block.endswith(("\r", "\n")) else newline) + "".join(waiting.values())
    if not block.strip():
        return parts.body.removeprefix("\r").removeprefix("\n")
    return parts.opening + block + parts.closing + parts.body


def quoted(text: str) -> str:
    """Formats text as a value on one line."""
    # OpenContext ends the frontmatter at any three hyphens. Quotes keep it valid YAML for other viewers.
    line = re.sub("-{3,}", "--", " ".join(text.split()))
    if not line or re.fullmatch(r"\w[\w ,.()/@-]*", line):
        return line
    return f"'{line}'" if "'" not in line else f'"{line}"'


def unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value


def normalised(value: str) -> str:
    """Returns a key or a one-word value in lower case, with underscores, and without quotes or a comment."""
    return "_".join(value.partition(" #")[0].strip("\"'“”‘’ \t").lower().replace("-", " ").split())  # noqa: RUF001
