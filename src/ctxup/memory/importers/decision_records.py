"""Finds and parses architecture decision records, in Nygard's layout and in MADR's."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from ctxup.base.project_root import is_inside
from ctxup.memory.importers.source import ImportedNote, topic_name
from ctxup.memory.model.folder import decode, read_file
from ctxup.memory.model.topic import Topic

_PARENTS = ("doc", "docs", "documentation", "architecture")
_FOLDER = re.compile(r"(?i)\.?(?:adrs?|madr|(?:architectur(?:e|al)[-_ ])?decisions?(?:[-_ ](?:records?|log))?)")
_NUMBER = re.compile(r"(?i)(?:adr[-_ ]?)?0*(\d{1,9})(?!\d)")
_SECTION = re.compile(r"(?i)(?:status|context|decision)(?:$|:| and | outcome)")
_HEADING = re.compile(r"(?m)^ {0,3}#{1,6}[ \t\xa0]+(.*)|^(\S.*)\n[-=]{3,}[ \t]*$")
# `* Status: accepted`, `**Status**: accepted` or `| Status | accepted |`, perhaps after a date on the same line.
_LABEL = re.compile(r"(?im)(?:^|[|·])[ \t>*+_-]{0,9}(status|super[sc]ede[sd](?:[ -]by)?)[ \t*_]{0,5}[:|](.*)")
_STATUS = re.compile(r"\b(?:accepted|approved|adopted|proposed|draft|rejected|withdrawn|deprecated|obsolete)\b")
_SUPERSEDED = re.compile(r"(?<!partially )(?<!partly )\b(?:super[sc]eded|replaced by)\b(?! in part)")
_RELATION = re.compile(
    r"\b(?:super[sc]edes|replaces|amends|amended by|see|related)\b|\bsuper[sc]eded\b|\breplaced by\b"
)
_REFERENCE = re.compile(r"\[([^\[\]]*)\]\(<?([^()\s>]*)[^()]*\)|(?<![\w./-])((?:adr[-_ ]?)?\d{1,9}(?![\w/]|-\d|\.\d))")


class DecisionRecords:
    def find(self, project: Path, editor_memories: Sequence[Path]) -> list[Path]:
        """Returns the usual folders for decision records that this project has, and the one that adr-tools names."""
        found: list[Path] = []
        level = [project]
        for _ in range(3):
            children = [child for folder in level for child in _subfolders(folder)]
            found += (child for child in children if _FOLDER.fullmatch(child.name))
            level = [child for child in children if child.name.lower() in _PARENTS]
        try:
            named = decode(read_file(str(project / ".adr-dir"), 4096))[0].strip()
            found += [Path(os.path.realpath(project / named))] if named else []
        except (OSError, ValueError):
            pass
        # A cloned repository must not be able to have files from elsewhere copied into it.
        return [
            each for each in dict.fromkeys(found) if is_inside(os.path.realpath(each), project) and os.path.isdir(each)
        ]

    def parse(self, path: Path, text: str, *, is_known: bool) -> list[ImportedNote] | None:
        record = parse(path.stem, text, among_records=is_known)
        return [record] if record else None


def _subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if child.is_dir())
    except OSError:
        return []


def number_of(name: str) -> str:
    """Returns the number that a record's file name or a reference starts with, without its zeros, or ""."""
    return match[1] if (match := _NUMBER.match(name)) else ""


def parse(stem: str, text: str, *, among_records: bool = False) -> ImportedNote | None:
    """Parses a file as a decision record. Returns None if it is not one."""
    topic = Topic(stem, text)
    sections = _sections(topic.body)
    statements = _statements(topic, sections)
    has_context, has_decision = (any(each.startswith(word) for each in sections) for word in ("context", "decision"))
    # In a folder of records, a number is sign enough.
    signs = (among_records, bool(number_of(stem)), bool(statements), has_context)
    if not has_decision and sum(signs) < 2:
        return None
    supersedes: list[str] = []
    superseded_by: list[str] = []
    words: list[str] = []
    for statement in statements:
        words += _STATUS.findall(_without_links(statement).lower())
        if _SUPERSEDED.search(_without_links(statement).lower()):
            words.append("superseded")
        for relation, rest in _relations(statement):
            if relation in ("supersedes", "supercedes", "replaces"):
                supersedes += _references(rest)
            elif relation.startswith(("super", "replaced")) and "superseded" in words:
                superseded_by += _references(rest)
    status, label = _status(words)
    first_heading = "".join(_headings(topic.body)[:1])
    title = topic.title or (re.sub("[-_]", " ", stem) if _SECTION.match(first_heading) else first_heading) or stem
    title = re.sub(r"(?i)^(?:adr[-_ ]?\d+[ .:\u2013\u2014-]+|\d+(?:[.:]| [\u2013\u2014-]) +)", "", title) or title
    return ImportedNote(
        topic_name(stem if stem.lower().startswith("adr") else f"adr-{stem}"),
        label + title,
        topic.body,
        "decision record",
        status=status,
        supersedes=tuple(dict.fromkeys(supersedes)),
        superseded_by=tuple(dict.fromkeys(superseded_by)),
        keywords=topic.keywords,
    )


def _status(words: list[str]) -> tuple[str, str]:
    """Returns the topic's status, and a prefix for its description if the status alone would mislead."""
    if "superseded" in words:
        return "superseded", ""
    if words[:1] in (["rejected"], ["withdrawn"]):
        return "deprecated", "Rejected: "
    if {"deprecated", "obsolete"} & set(words):
        return "deprecated", ""
    return "active", "Proposed: " if words and set(words) <= {"proposed", "draft"} else ""


def _headings(body: str) -> list[str]:
    return [(match[1] or match[2] or "").strip() for match in _HEADING.finditer(body)]


def _sections(body: str) -> dict[str, str]:
    """Returns the text under each heading, by the heading in lower case. Code blocks are left out."""
    pieces = _HEADING.split(re.sub(r"(?ms)^```.*?(?:^```|\Z)", "", body))
    sections = {"": pieces[0]}
    for marked, underlined, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        sections.setdefault((marked or underlined or "").strip("*_:# \t").lower(), text)
    return sections


def _statements(topic: Topic, sections: dict[str, str]) -> list[str]:
    """Returns the sentences in which a record gives its status, wherever its layout puts them."""
    found = [topic.fields.get("status", "")]
    found += (
        f"{key.replace('_', ' ')} {topic.fields[key]}"
        for key in ("supersedes", "superseded_by")
        if topic.fields.get(key)
    )
    found += (heading.partition(":")[2] for heading in sections if heading.startswith("status:"))
    # Labels count only above the second heading. Further down, they would describe something else.
    for label, value in _LABEL.findall("\n".join(list(sections.values())[:2])):
        if label.lower() == "status":
            found.append(value)
        elif _references(value):
            found.append(f"{label} {value}")
    found += re.split(r"\n\s*\n|\n *[*-] ", sections.get("status", ""))
    found += re.findall(r"(?im)^[*-] +(super[sc]ede[sd]\b.*)", sections.get("links", ""))
    return [" ".join(each.split())[:1000] for each in found if each.strip()]


def _without_links(statement: str) -> str:
    """Drops links and struck-out text, so that the title of another record is not read as a status."""
    return re.sub(r"\[[^\[\]]*\]\([^()]*\)|~~[^~]*~~", " ", statement)


def _relations(statement: str) -> list[tuple[str, str]]:
    """Splits a statement at words such as "supersedes". Returns each with the text up to the next."""
    outside_links = re.sub(r"\[[^\[\]]*\]\([^()]*\)", lambda link: "_" * len(link[0]), statement)
    matches = list(re.finditer(_RELATION.pattern, outside_links, re.IGNORECASE))
    ends = [*(match.start() for match in matches[1:]), None]
    return [(match[0].lower(), statement[match.end() : end]) for match, end in zip(matches, ends, strict=False)]


def _references(text: str) -> list[str]:
    """Returns the records that a text refers to: the file stems of its links, or else its first number."""
    matches = list(re.finditer(_REFERENCE.pattern, text, re.IGNORECASE))
    links = [Path(unquote(match[2].partition("#")[0])).stem or number_of(match[1]) for match in matches if match[2]]
    numbers = [match[3] for match in matches if match[3]]
    # A bare number further on is more likely a year or a version.
    named = [each for each in numbers if not each.isdigit() or each.startswith("0")] or numbers[:1]
    return [each for each in links or map(number_of, named) if each]
