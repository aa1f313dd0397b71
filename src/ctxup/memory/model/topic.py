"""Parses a topic's text: its frontmatter, title and description, and the sections of a lesson."""

import re
from collections.abc import Callable

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import printable
from ctxup.memory.model.command_trigger import command_problem
from ctxup.memory.model.folder import decode
from ctxup.memory.model.frontmatter import Frontmatter, normalised, with_fields
from ctxup.memory.model.path_trigger import glob_problem
from ctxup.memory.model.summary import SEVERITIES

STATUSES = ("active", "deprecated", "superseded")
CATEGORIES = ("workflow", "code_quality", "verification", "communication", "project_specific")
DESCRIPTION_LENGTH = 120
MAX_TRIGGERS = 50
"""In a topic's `commands`, and again in its `paths`."""
CONFLICTED = "has unresolved merge conflict markers"
UNCLOSED = "has frontmatter with no closing ---"
NOT_UTF8 = "is not UTF-8 text, so some characters may be wrong"
DAMAGE = (CONFLICTED, NOT_UTF8, UNCLOSED)
"""A file with one of these problems may have been misread, so it is not imported and its fields are not edited."""

_FENCE = re.compile(r" {0,3}(```|~~~)")


class Topic:
    """A parsed topic. Parsing never fails; each item in `problems` completes the sentence "This topic ..."."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.problems: list[str] = []
        # Git may check files out with CRLF. Nothing derived from them should depend on that.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.size = len(text.encode(errors="replace"))
        if "\n>>>>>>> " in text and "\n<<<<<<< " in f"\n{text}":
            self.problems.append(CONFLICTED)
            text = re.sub(r"(?m)^(?:(?:<{7}|>{7}|\|{7}) .*|={7})\n?", "", text)
        parts = Frontmatter(text.strip())
        if parts.is_unclosed:
            self.problems.append(UNCLOSED)
        self.body = parts.body
        self.fields = fields = parts.fields()
        self.title = _title(self.body)
        given = short(fields.get("description", "") or self.title, DESCRIPTION_LENGTH, "")
        self.description = given or _first_line(self.body) or "No summary available."
        self.full_description = fields.get("description", "")
        self.status = self._choice(fields, "status", STATUSES, "active")
        self.superseded_names = references(fields.get("supersedes", ""))
        self.supersedes = short(", ".join(self.superseded_names), DESCRIPTION_LENGTH * 2)
        self.superseded_by = short(", ".join(references(fields.get("superseded_by", ""))), DESCRIPTION_LENGTH * 2)
        self.pinned = normalised(fields.get("pinned", "")) in ("true", "yes", "on")
        self.keywords = f"{fields.get('keywords', '')} {fields.get('tags', '')}".strip()
        self.imported_from = fields.get("imported_from", "")
        self.commands = self._triggers(text, "commands", command_problem) if "commands" in fields else ()
        self.paths = self._triggers(text, "paths", glob_problem) if "paths" in fields else ()
        self.severity = self.category = ""
        if normalised(fields.get("type", "")) == "lesson":
            self.severity = self._choice(fields, "severity", SEVERITIES, "medium")
            self.category = self._choice(fields, "category", CATEGORIES, "project_specific")

    @property
    def is_retired(self) -> bool:
        return self.status != "active" or bool(self.superseded_by)

    @property
    def prevention(self) -> str:
        """A lesson's Prevention section, or all of its text if it has none of the usual headings."""
        if any(map(self.section, ("trigger", "impact", "prevention"))):
            return self.section("prevention")
        return re.sub(r"(?m)^ *#[ \t].*", "", self.body).strip()

    def section(self, heading: str) -> str:
        """Returns the text under one of a lesson's headings, which is given in lower case."""
        parts = re.split(r"(?mi)^#{1,3} +(trigger|impact|prevention):?[ \t]*$", self.body)
        found = {name.lower(): text for name, text in zip(parts[1::2], parts[2::2], strict=True)}
        return found.get(heading, "").strip()

    def _triggers(self, text: str, key: str, problem_of: Callable[[str], str]) -> tuple[str, ...]:
        """Returns the sound items of `commands` or `paths`. A problem does not quote its item, since hooks show it."""
        parts = Frontmatter(text)
        items, key_line = list(dict.fromkeys(parts.items(key))), parts.line_of(key)
        if len(items) > MAX_TRIGGERS:
            self.problems.append(f"has more than {MAX_TRIGGERS} `{key}` on line {key_line}, and the rest is ignored")
        sound = []
        for item in items[:MAX_TRIGGERS]:
            if problem := problem_of(item):
                below = (parts.opening + parts.block).split("\n")[key_line - 1 :]
                line = key_line + next((number for number, each in enumerate(below) if item in each), 0)
                self.problems.append(f"has an item of `{key}` on line {line} that {problem}")
            else:
                sound.append(item)
        return tuple(sound)

    def _choice(self, fields: dict[str, str], key: str, choices: tuple[str, ...], default: str) -> str:
        word = normalised(fields.get(key, ""))
        if word and word not in choices:
            self.problems.append(f"has the unknown {key} '{short(word, 30)}', read as {default}")
        return word if word in choices else default


class TopicFile:
    """A parsed topic, with the text that it was parsed from."""

    def __init__(self, topic: Topic, text: str) -> None:
        self.topic = topic
        self.text = text


def read_topic(name: str, data: bytes) -> TopicFile:
    """Decodes and parses a topic's file."""
    text, certain = decode(data)
    topic = Topic(name, text)
    if not certain:
        topic.problems.append(NOT_UTF8)
    return TopicFile(topic, text)


def amended(text: str, *, pin: bool = False, supersedes: str = "") -> str:
    """Returns a new topic's text with a pin, or with one more topic that it supersedes."""
    if not (text.strip() and (pin or supersedes.strip())):
        return text
    topic = Topic("", text)
    if UNCLOSED in topic.problems:
        raise CtxupError(f"The text {UNCLOSED}.", "Add that line.", code="damaged_topic")
    changes = {"pinned": "true"} if pin else {}
    if supersedes.strip():
        changes["supersedes"] = ", ".join(references(f"{topic.supersedes}, {supersedes}"))
    return with_fields(text.lstrip("\ufeff"), changes)


def short(text: str, limit: int, ending: str = "...") -> str:
    """Returns the text as one printable line of at most `limit` characters, plus `ending` if it was cut."""
    line = printable(" ".join(text.strip()[: limit * 8].split()))
    return line if len(line) <= limit else line[:limit].rstrip() + ending


def references(value: str) -> list[str]:
    """Returns the names in a frontmatter value that refers to one or more other topics."""
    items = value.partition(" #")[0].replace("`", "").split(",")
    names = (short(item.strip("[]\"' \t").removesuffix(".md"), 252) for item in items)
    return [name for name in dict.fromkeys(names) if name not in ("", "null", "~")]


def _title(body: str) -> str:
    """Returns the first top-level heading that is not in a code block."""
    fence = ""
    for line in body.split("\n"):
        if opened := _FENCE.match(line):
            fence = "" if fence == opened[1] else fence or opened[1]
        elif not fence and line.lstrip(" ").startswith(("# ", "#\t", "#\xa0")):
            return short(line.lstrip(" ")[1:], 300)
    return ""


def _first_line(body: str) -> str:
    lines = (line.strip() for line in body.split("\n"))
    first = next((line for line in lines if line.strip("-=") and not line.startswith(("#", "```"))), "")
    return short(first, DESCRIPTION_LENGTH)
