"""Finds architecture decision records, and the places in which each layout gives a title and a status."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ctxup.memory.importers.record_status import number_of, read_status, states_a_succession
from ctxup.memory.importers.record_words import is_word, simplified
from ctxup.memory.importers.source import ImportedNote, Source, SourceFile, kept_fields, topic_name, with_status
from ctxup.memory.model.folder import decode, read_file
from ctxup.memory.model.topic import Topic

_KIND = "decision record"
_PARENTS = re.compile(r"(?i)\.?(?:docs?|do[ck]ument\w*|ar(?:ch|qu)ite\w+|design|文档|ドキュメント)")
# Markdown's `## Status` and AsciiDoc's `== Status`, an underlined line, or a line that is all bold.
_HEADING = re.compile(
    r"(?m)^ {0,3}(?:#{1,6}[ \t\xa0\u3000]+|#{2,6}|={1,6} )(.*)|^(\S.*)\n[-=~]{3,}[ \t]*$"
    r"|^\*\*([^*\n]{1,40})\*\*:?[ \t]*$"
)
_TOML_TITLE = r'(?m)^title = "(.*)"'
_NUMBERED_TITLE = r"(?i)^\W?(?:adr[-_ #]{0,2}\d+\]?[ .:\uff1a\u2013\u2014-]+|\d+(?:[.:]| [\u2013\u2014-]) +)"


class DecisionRecords(Source):
    kind = _KIND
    is_imported_unasked = True
    suffixes = (".adoc", ".rst")

    def find(self, project: Path) -> list[Path]:
        """Returns the usual folders for decision records that this project has, and the one that adr-tools names."""
        top = _subfolders(project)
        second = [child for folder in top if _PARENTS.fullmatch(folder.name) for child in _subfolders(folder)]
        third = [child for folder in second if not _is_folder_of_records(folder) for child in _subfolders(folder)]
        found = list(filter(_is_folder_of_records, (*top, *second, *third)))
        try:
            named = decode(read_file(str(project / ".adr-dir"), 4096))[0].strip()
            found += [Path(os.path.realpath(project / named))] if named else []
        except (OSError, ValueError):
            pass
        return list(filter(os.path.isdir, found))

    def parse(self, file: SourceFile) -> ImportedNote | None:
        folder = file.path.parent
        if file.stem == folder.name and (
            _is_folder_of_records(folder) or (file.was_found and not number_of(file.stem))
        ):
            return None  # It is the folder's own README, which lists the records or explains them.
        among_records = file.was_found or any(map(_is_folder_of_records, (folder, folder.parent)))
        return parse(file.stem, file.text, among_records=among_records, folder=folder.name)


def _is_folder_of_records(folder: Path) -> bool:
    return is_word("folder", re.sub(r"^[\d._ -]+", "", folder.name))


def _subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if child.is_dir())
    except OSError:
        return []


def parse(stem: str, text: str, *, among_records: bool = False, folder: str = "") -> ImportedNote | None:
    """Parses a file as a decision record. Returns None if it is not one. `folder` may be named after a status."""
    topic = Topic(stem, text)
    sections = _sections(topic.body)
    headings = [heading for heading, _ in sections[1:]]
    if not number_of(stem) and _holds_several_records(sections):
        return None
    statements = _statements(topic, sections)
    title = _title(topic, sections)
    is_labelled = among_records or any(re.match(r"(?i)\W?adr(?![a-z])", each) for each in (stem, title))
    has_context, has_decision = (
        any(_is_heading(field, each) for each in headings) for field in ("context", "decision")
    )
    # Any one sign also occurs in other notes, and so does a numbered chapter with a background.
    if sum((is_labelled, bool(statements), has_decision, has_context or bool(number_of(stem)))) < 2:
        return None
    # A status may also stand at the foot.
    statements = statements or [each for each in _labelled(sections[-1][1].splitlines()[-10:]) if each.strip()]
    status = read_status(statements or [folder, *re.findall(r"[\[(【]([^\[\]()【】]{1,30})[\])】]", title)])
    note = ImportedNote(
        topic_name(stem if stem.lower().startswith("adr") else f"adr-{stem}"),
        re.sub(_NUMBERED_TITLE, "", title) or title,
        topic.body,
        _KIND,
        keywords=topic.keywords,
        other_fields=kept_fields(text),
    )
    return with_status(note, status, said=next(iter(statements), ""))


def _holds_several_records(sections: list[tuple[str, str]]) -> bool:
    """Whether the file is a log of decisions, so that no one status is that of the whole file."""
    numbers = {number_of(heading) for heading, _ in sections if re.match(r"(?i)adr[-_ ]?\d", heading)}
    with_status = (_is_heading("status", name) or any(_labelled(text.splitlines())) for name, text in sections[2:200])
    return len(numbers) > 1 or sum(with_status) > 1


def _title(topic: Topic, sections: list[tuple[str, str]]) -> str:
    others = [*re.findall(_TOML_TITLE, sections[0][1]), *(heading for heading, _ in sections[1:2]), ""]
    title = topic.title or topic.fields.get("title") or others[0]
    is_section = any(_is_heading(field, title) for field in ("status", "context", "decision"))
    return title if title and not is_section else re.sub("[-_]", " ", topic.name)


def _sections(body: str) -> list[tuple[str, str]]:
    """Returns each heading with the text under it, after the text above the first. Code and comments are left out."""
    pieces = _HEADING.split(re.sub(r"(?ms)^```.*?(?:^```|\Z)|<!--.*?(?:-->|\Z)", "", body))
    headings = ("".join(filter(None, pieces[start : start + 3])) for start in range(1, len(pieces), 4))
    return list(zip(("", *(heading.strip("*_:# \t") for heading in headings)), pieces[::4], strict=True))


def _is_heading(field: str, heading: str) -> bool:
    """Whether it is one of a field's words, perhaps with a number, an emoji or a translation."""
    pieces = re.split(r"[/()|:、]", simplified(heading[:100]))[:3]
    return any(is_word(field, re.sub(r"^[\W\d_]+|[\W_]+$", "", piece)) for piece in pieces)


def _statements(topic: Topic, sections: list[tuple[str, str]]) -> list[str]:
    """Returns the sentences in which a record gives its status, wherever its layout puts them."""
    # Labels count only above the record's own text. Further down, they would describe something else.
    starts = (n for n, (name, _) in enumerate(sections) if n > 1 and _is_heading("context", name))
    head = [text for _, text in sections[: min(next(starts, 2), 4)]]
    fields = [f"{key.replace('_', ' ')}: {value}" for key, value in topic.fields.items()]
    found = list(_labelled("\n".join((*fields, *head)).splitlines()))
    if own := next(((name, text) for name, text in sections if _is_heading("status", name)), None):
        lines = own[1].splitlines()
        found += re.split("[:\uff1a]", own[0])[1:]
        found += list(_labelled(lines)) if "|--" in own[1].replace(" ", "").replace(":", "") else []
        paragraphs = re.split(r"\n\s*\n|\n *[*-] |\n(?=\W*[A-Z])", own[1])
        found += (_without_label(each) for each in paragraphs)
    for name, text in sections:
        found += _labelled(text.splitlines()) if name.lower() == "links" else ()
    return [" ".join(each.split())[:1000] for each in found if re.search(r"\w", each)][:50]


def _without_label(paragraph: str) -> str:
    label, _, value = paragraph.replace("\uff1a", ":").partition(":")
    return value if value and _is_heading("status", label) else paragraph


def _labelled(lines: list[str]) -> Iterator[str]:
    """Yields the values of status labels, in lists, tables or plain lines, and lines that name a successor."""
    lines = [line[:1000] for line in lines[:200]]
    for number, line in enumerate(lines):
        cells = re.split(
            r"[|·\u3000]|<br ?/?>|[,;\uff0c]? {1,9}(?=\*\*[^*:]{1,20}(?::\*\*|\*\* ?:))", line.strip().strip("|")
        )
        below = lines[number + 1 : number + 3]
        is_table_head = len(below) == 2 and re.fullmatch(r"[ |:]*-[ |:-]*", below[0]) and "|" in line
        for position, cell in enumerate(cells):
            label, *value = re.split("[:=\uff1a]", cell.lstrip(" :"), maxsplit=1)
            if not _is_heading("status", label):
                continue
            beside = "|".join((*value, *cells[position + 1 :]))
            if is_table_head and not value and not read_status([beside]).kind:
                beside = "".join(below[1].strip().strip("|").split("|")[position : position + 1])
            yield beside
            break
        else:
            if states_a_succession(line):
                yield line.replace("|", " ")
