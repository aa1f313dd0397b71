"""Reads a topic's frontmatter, and changes single fields in it without touching the rest of the text.

Reading is lenient, because hand-written frontmatter is often not valid YAML.
"""

import re
from collections.abc import Mapping, Sequence

_KEY = re.compile(r"""[ \t]*["']?([^\W\d][\w -]{0,60})["']?[ \t]{0,60}:(?!//)(.*)""")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CLOSING_LINE = re.compile(r"(?<=[\r\n])[ \t]*(?:-{3,}|\.\.\.)[ \t]*(?![^\r\n])")
_BLOCK_SCALARS = (">", ">-", ">+", "|", "|-", "|+")
# Our keys, and those of rule files and site generators. In any letter case, they show that a block is frontmatter.
_USUAL_KEYS = frozenset(
    {"description", "status", "supersedes", "superseded_by", "pinned", "keywords", "tags", "type", "severity"}
    | {"category", "commands", "paths", "globs", "applyto", "alwaysapply", "summary", "title", "name", "date"}
)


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
        if not _is_frontmatter(lines):
            return
        self.opening, self.body = text[: len(text) - len(rest)], rest
        if closing:
            self.block, self.closing, self.body = rest[: closing.start()], closing[0], rest[closing.end() :]

    @property
    def is_unclosed(self) -> bool:
        return bool(self.opening and not self.closing)

    def fields(self) -> dict[str, str]:
        """Returns the values by their normalised keys. The items of a list are joined with commas."""
        return {entry.key: entry.value() for entry in _entries(self.block) if entry.key}

    def items(self, key: str) -> list[str]:
        """Returns the items of a field, which may be a YAML list in either style or text with commas."""
        entry = next((each for each in reversed(_entries(self.block)) if each.key == key), None)
        return entry.items() if entry else []

    def line_of(self, key: str) -> int:
        """Returns the number of a field's first line in the text, or 0 if there is no such field."""
        found, line = 0, self.opening.count("\n") + 1
        for entry in _entries(self.block):
            found = line if entry.key == key else found
            line += len(entry.lines)
        return found

    def written(self) -> dict[str, str]:
        """Like `fields`, but each value is the field's whole lines as they are in the text."""
        return {entry.key: entry.written() for entry in _entries(self.block) if entry.key}


def _is_frontmatter(lines: list[str]) -> bool:
    """Tells fields from prose between two horizontal rules, in which a line may start with "Warning:"."""
    lines = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    keys = [pair[1].strip() for pair in map(_KEY.match, lines) if pair]
    if not keys:
        return False
    if any(not (_KEY.match(line) or _continues(line)) for line in lines):
        # With a stray line, the block must start with a usual key, or have several that are spelt as keys are.
        starts_with_key = bool(_KEY.match(lines[0])) and normalised(keys[0]) in _USUAL_KEYS
        return starts_with_key or len(_USUAL_KEYS.intersection(keys)) > 1
    return any(normalised(key) in _USUAL_KEYS or (key[0].islower() and " " not in key) for key in keys)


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

    def written(self) -> str:
        margin = self.lines[0][: len(self.lines[0]) - len(self.lines[0].lstrip())]
        return "\n".join(line.removeprefix(margin).rstrip() for line in self.lines).strip()

    def items(self) -> list[str]:
        lines = [line.strip() for line in self.lines[1:] if _continues(line)]
        if lines and lines[0].startswith("- ") and self.first[:1] in ("", "#"):
            return [item for line in lines for item in _split(line.removeprefix("- "), at_commas=False)]
        parts = [part for line in (self.first, *lines) if (part := _without_comment(line))]
        if parts and parts[0].startswith("[") and parts[-1].endswith("]"):
            return _split(" ".join(parts)[1:-1])
        # Copilot's instructions put several globs between one pair of quotes.
        items = [item for part in parts for quoted_item in _split(part) for item in _split(quoted_item)]
        return [] if items in (["null"], ["~"]) else items


_QUOTED_ITEM = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')"""


def _without_comment(line: str) -> str:
    code = re.match(rf"(?:(?<!\w){_QUOTED_ITEM}|(?<=\S)#|[^#])*+", line)
    return code[0].strip() if code else line


def _split(text: str, *, at_commas: bool = True) -> list[str]:
    """Returns the unquoted items of one line. A comma between quotes or braces, as in `*.{ts,tsx}`, is not a break."""
    item = rf"\s*+({_QUOTED_ITEM}(?=\s*(?:,|$))|(?:\{{[^{{}}]*+\}}|[^,])++)"
    found = re.findall(item, text) if at_commas else [_without_comment(text)]
    return [value for each in found if (value := _unescaped(each.strip()).strip())]


def _unescaped(item: str) -> str:
    if not re.fullmatch(_QUOTED_ITEM, item):
        return item
    return item[1:-1].replace("''", "'") if item[0] == "'" else re.sub(r'\\(["\\])', r"\1", item[1:-1])


def _continues(line: str) -> bool:
    """Whether a line without a key of its own adds to the value above it."""
    content = line.strip()
    return bool(content) and not content.startswith("#") and (line[0].isspace() or content.startswith(("- ", "]")))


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


def with_fields(text: str, changes: Mapping[str, str | Sequence[str]]) -> str:
    """Sets these fields, and removes those whose value is empty. The frontmatter must not be unclosed."""
    parts = Frontmatter(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    waiting = {key: field_text(key, value).replace("\n", newline) for key, value in changes.items() if value}
    if not parts.opening:
        return f"---{newline}{''.join(waiting.values())}---{newline}{text}" if waiting else text
    block = ""
    for entry in _entries(parts.block):
        if entry.key in changes:
            indent = entry.lines[0][: len(entry.lines[0]) - len(entry.lines[0].lstrip())]
            block += "".join(indent + line for line in _LINE.findall(waiting.pop(entry.key, "")))
            block += "".join(line for line in entry.lines[1:] if not _continues(line))
        else:
            block += "".join(entry.lines)
    if waiting:
        block += ("" if block.endswith(("\r", "\n")) else newline) + "".join(waiting.values())
    if not block.strip():
        return parts.body.removeprefix("\r").removeprefix("\n")
    return parts.opening + block + parts.closing + parts.body


def field_text(key: str, value: str | Sequence[str]) -> str:
    """Returns the lines of one field. A list is written so that `Frontmatter.items` and YAML both give it back."""
    if isinstance(value, str):
        return f"{key}: {quoted(value)}\n"
    items = (re.sub("-{3,}", "--", " ".join(item.split())).replace("'", "''") for item in value)
    return f"{key}:\n" + "".join(f"  - '{item}'\n" for item in items)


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
