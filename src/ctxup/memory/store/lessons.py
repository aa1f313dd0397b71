"""Finds the lesson that a new one repeats or resembles, and updates a lesson's file in place."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from ctxup.memory.language.words import base_forms, terms
from ctxup.memory.model.frontmatter import Frontmatter, with_fields
from ctxup.memory.model.lesson import Lesson, Triggers
from ctxup.memory.model.topic import Topic
from ctxup.memory.search.finding import find_lessons
from ctxup.memory.store.reading import load_or_empty
from ctxup.memory.store.store import Store

_SECTIONS = ("trigger", "impact", "prevention")
_FIELDS = ("severity", "category", "keywords")
_HEADING = re.compile(r"(?m)^(?:(#{1,6})[ \t]+(.*?):?[ \t]*$|(```|~~~)(?s:.*?)(?:^\3|\Z))")
_CANDIDATES = 5
_ALIKE = 0.6


def candidates(store: Store, lesson: Lesson) -> list[Topic]:
    """Returns the store's lessons that are closest to this one, starting with any under its own names."""
    names = [name for name in reversed(lesson.names()) if os.path.lexists(store.file_of(name))]
    query = f"{lesson.heading} {lesson.prevention[:300]}"
    names += (each.name for each in find_lessons(store.catalog, query, "", "", _CANDIDATES, None))
    return [topic for name in dict.fromkeys(names) if (topic := load_or_empty(store, name).topic).severity]


def has_title(topic: Topic, lesson: Lesson) -> bool:
    return _plain_title(topic.title) == _plain_title(lesson.heading)


def _plain_title(title: str) -> str:
    """Drops case, quotes, a final stop and hyphens in words. Other symbols count, as in `C++` and `--force`."""
    unquoted = re.sub("[`\"'\u2018\u2019\u201c\u201d]", "", title.casefold())
    return re.sub(r"(?<=\w)-(?=\w)", " ", unquoted).rstrip(".!\u3002\uff01 ") or title


def resembles(topic: Topic, lesson: Lesson) -> bool:
    """Whether the titles, the preventions, or both together have most of their words in common."""
    pairs = [(topic.title, lesson.heading), (topic.prevention, lesson.prevention)]
    pairs.append((f"{topic.title} {topic.prevention}", f"{lesson.heading} {lesson.prevention}"))
    return not topic.is_retired and any(min(share_in(old, new), share_in(new, old)) >= _ALIKE for old, new in pairs)


def share_in(text: str, other: str) -> float:
    """Returns the share of the words of `text` that `other` has too. Fewer than two shared words count as none."""
    words, forms = terms(text[:5000]), _word_forms(other[:50_000])
    shared = sum(not forms.isdisjoint(base_forms(word)) for word in words)
    return shared / len(words) if shared > 1 else 0


@lru_cache(maxsize=4)
def _word_forms(text: str) -> frozenset[str]:
    return frozenset(form for word in terms(text) for form in base_forms(word))


def replaces_unseen(lesson: Lesson, seen: Topic, current: Topic) -> bool:
    """Whether `lesson` would replace a section or a field that somebody has changed since it was `seen`."""

    def parts(topic: Topic) -> "list[str | tuple[str, ...]]":
        sections = [_own_text(topic.body, name) for name in _SECTIONS]
        return [*sections, *(topic.fields.get(key, "") for key in _FIELDS), topic.commands, topic.paths]

    compared = zip(parts(Topic("", lesson.text())), parts(seen), parts(current), strict=True)
    return any(given and now and now not in (given, then) for given, then, now in compared)


def updated_text(text: str, lesson: Lesson, triggers: Triggers) -> str:
    """Returns a lesson's text with the fields and sections that `lesson` gives. Everything else stays as it is."""
    newline = "\r\n" if "\r\n" in text else "\n"
    given, old = Topic("", lesson.text()), Topic("", text)
    parts = Frontmatter(text)
    body = parts.body.replace("\r\n", "\n")
    for name in _SECTIONS:
        if given.section(name) not in ("", old.section(name)):
            body = _with_section(body, name, given.section(name))
    text = parts.opening + parts.block + parts.closing + body.replace("\n", newline)
    changes: dict[str, str | Sequence[str]] = {
        key: given.fields[key] for key in _FIELDS if given.fields.get(key, "") not in ("", old.fields.get(key))
    }
    if triggers.commands != old.commands:
        changes["commands"] = triggers.commands
    if triggers.paths != old.paths:
        changes["paths"] = triggers.paths
    parts = Frontmatter(with_fields(text, changes))
    # An empty list records that no command is to be derived.
    forbids_deriving = lesson.commands is not None and "commands" not in parts.fields()
    return parts.opening + parts.block + f"commands: []{newline}" * forbids_deriving + parts.closing + parts.body


def _headings(body: str) -> list[re.Match[str]]:
    return [match for match in _HEADING.finditer(body) if match[1]]


def _span(body: str, name: str) -> slice | None:
    """Finds the text under a heading, up to the next heading that is not below it."""
    headings = _headings(body)
    own = next((each for each in reversed(headings) if each[2].lower() == name), None)
    if own is None:
        return None
    later = (each for each in headings if each.start() > own.start())
    ends = (each.start() for each in later if len(each[1]) <= len(own[1]) or each[2].lower() in _SECTIONS)
    return slice(own.end(), next(ends, None))


def _own_text(body: str, name: str) -> str:
    span = _span(body, name)
    return body[span].strip() if span else ""


def _with_section(body: str, name: str, content: str) -> str:
    """Replaces the text under a heading, or adds the section."""
    if span := _span(body, name):
        return f"{body[: span.start]}\n\n{content}\n" + ("" if span.stop is None else f"\n{body[span.stop :]}")
    section = f"## {name.capitalize()}\n\n{content}\n"
    following = _SECTIONS[_SECTIONS.index(name) + 1 :]
    if next_one := next((each for each in _headings(body) if each[2].lower() in following), None):
        return f"{body[: next_one.start()]}{section}\n{body[next_one.start() :]}"
    return f"{body.rstrip()}\n\n{section}"
