"""Reads one topic's file into the catalog. This loads the parser, so it is imported only when a file has changed."""

import os
import re
import time

from ctxup.base.terminal_text import printable
from ctxup.memory.language.stemming import stemmer_for
from ctxup.memory.language.words import searchable
from ctxup.memory.model import index_file
from ctxup.memory.model.folder import read_file, scan, stamp, topic_digest
from ctxup.memory.model.injection import find_injection, injection_in
from ctxup.memory.model.passages import PASSAGE_LENGTH, Passage, passages
from ctxup.memory.model.topic import Topic, read_topic, short
from ctxup.memory.search.database import Database, FileState

# A Markdown link to NAME.md, or a name in backticks or double brackets.
_MENTION = r"\]\((?:\./)?([\w-]{1,252})\.md|(?:`|\[\[)([\w-]{1,252})(?:\.md)?(?:`|\]\])"


def index_topic(database: Database, folder: str, name: str) -> None:
    """Adds, replaces or removes a topic's row, so that it agrees with the file."""
    path = os.path.join(folder, f"{name}.md")
    try:
        status = os.lstat(path)
    except OSError:
        status = None
    known = database.file_state(name)
    if known and status and known.stamp == stamp(status):
        return
    if known:
        database.remove(name)
    if status:
        _insert_file(database, name, path, status, known)
    elif "\\" in name and name in scan(folder):
        # `scan` escaped a character that cannot be shown, so no file has this exact name.
        _insert_unreadable(database, name, "has a file name that cannot be shown; rename the file")


def _insert_file(database: Database, name: str, path: str, status: os.stat_result, known: FileState | None) -> None:
    # A second change within one tick of the file system's clock would not change the stamp. So a file that
    # has just changed is stored with the stamp 0, and is read again next time.
    tick = 0.02 if status.st_mtime_ns % 10**9 else 2.0
    settled = abs(time.time() - status.st_ctime) > tick and abs(time.time() - status.st_mtime) > tick
    try:
        data = read_file(path)
    except OSError as error:
        _insert_unreadable(database, name, f"cannot be read: {error.strerror}")
        return
    parsed = read_topic(name, data)
    topic = parsed.topic
    digest, gist = topic_digest(name, data), _gist(topic)
    changed = known.changed if known and known.digest == digest else min(status.st_mtime, time.time())
    date = time.strftime("%Y-%m-%d", time.gmtime(min(max(status.st_mtime, 0), 2**34)))
    succession = index_file.succession_note(topic.supersedes, topic.superseded_by)
    # A lesson is always told by its rule, and a short topic by its gist.
    pieces = [] if topic.severity or len(topic.body) <= PASSAGE_LENGTH else list(passages(topic.body))
    database.insert(
        topic,
        FileState(stamp(status) if settled else 0, digest, changed),
        sort_key=index_file.sort_key(name),
        index_entry=index_file.entry(name, topic.status, date, topic.size, succession, topic.description),
        # A topic may quote an attack, but a hook should not repeat that unless it is a lesson's whole point.
        gist="" if not topic.severity and _quotes_injection(gist) else gist,
        has_injection=bool(injection_in(topic, parsed.text) or find_injection(gist)),
        links=_links(topic),
        words=_words(topic, pieces),
        passages=_shown(topic, pieces),
    )


def _insert_unreadable(database: Database, name: str, problem: str) -> None:
    topic = Topic(name, "")
    topic.problems.append(problem)
    database.insert(
        topic,
        FileState(),
        sort_key=index_file.sort_key(name),
        index_entry=None,
        gist="",
        has_injection=False,
        links={},
        words=_words(topic, []),
    )


def _gist(topic: Topic) -> str:
    return short(topic.prevention if topic.severity else re.sub(r"(?m)^ *#+[ \t].*", "", topic.body[:3000]), 300)


def _links(topic: Topic) -> dict[str, bool]:
    """Returns the names that a topic mentions or supersedes, each with whether the topic replaces it."""
    links = {one or other: False for one, other in re.findall(_MENTION, topic.body)}
    # A deprecated topic may be a rejected proposal, which replaces nothing.
    if topic.status != "deprecated":
        links |= dict.fromkeys(topic.superseded_names, True)
    links.pop(topic.name, None)
    return links


def _quotes_injection(text: str) -> bool:
    return find_injection(re.sub(r"[\"`\u201c\u201d]", "", text)) is not None


def _shown(topic: Topic, pieces: list[Passage]) -> list[str]:
    """Returns each passage under its heading, as a hook shows it."""
    lines = []
    for piece in pieces:
        heading = "" if piece.heading in ("", topic.title) else f"{short(piece.heading, 60).rstrip(':')}: "
        lines.append(piece.text and heading + printable(piece.text))
    # Each is checked alone, since cutting can take a phrase out of its quotes, or away from the "never" before it.
    return ["" if _quotes_injection(line) else line for line in lines]


def _words(topic: Topic, pieces: list[Passage]) -> tuple[str, ...]:
    """Returns the searchable label, description and body, and the mark of their stemmer."""
    name, body = topic.name, topic.body
    if topic.severity:
        # Every lesson has these words, so they say nothing about this one.
        name = name.removeprefix("lesson-")
        for heading in ("Trigger", "Impact", "Prevention"):
            body = body.replace(f"## {heading}\n", "")
    body_lines = [f"{piece.heading} {piece.text}" if piece.opens_section else piece.text for piece in pieces] or [body]
    label = f"{name} {topic.title} {topic.keywords}"
    lines = list(map(searchable, (label, topic.full_description, *body_lines)))
    text = f"{topic.title} {topic.full_description} {topic.keywords} {body}"
    if stemmer := stemmer_for(text):
        lines = list(map(stemmer.marked, lines))
    elif not text.isascii():
        # An English text may still call things by their Portuguese names.
        accented = " ".join(word for word in text.split() if not word.isascii())
        if stemmer := stemmer_for(accented):
            lines.append(stemmer.marked(searchable(" ".join(filter(stemmer.has_own_letter, accented.split())))))
    return lines[0], lines[1], "\n".join(lines[2:]), stemmer.mark if stemmer else ""
