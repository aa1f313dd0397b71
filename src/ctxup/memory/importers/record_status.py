"""Understands a status such as "Accepted, supersedes ADR-3" or "已被 ADR-7 取代", in the words of `record_words`."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from ctxup.memory.importers.record_words import pattern, simplified

ACCEPTED, PROPOSED, REJECTED, DEPRECATED, SUPERSEDED = "accepted", "proposed", "rejected", "deprecated", "superseded"
# "Not accepted" and "deprecated by" contain a later kind's word, so the order matters.
_KINDS = (SUPERSEDED, REJECTED, PROPOSED, DEPRECATED, ACCEPTED)
_NUMBER = re.compile(r"(?i)(?:adr[-_ ]?)?0*(\d{1,9})(?!\d)")
_DATE = re.compile(
    r"(?<![\w-])(?:\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?![\d-])|\d{1,4} ?[年月日]"
)
_REFERENCE = re.compile(
    r"\[\[(?P<wiki>[^\[\]|#]+)[^\[\]]*\]\]"
    r"|(?:adr[- ]?)?\[(?P<label>[^\[\]]*)\]\((?:<(?P<spaced>[^<>]*)>|(?P<target>[^()\s]*))[^()]*\)"
    r"|(?<![\w./-])(?P<file>[\w./-]{1,200}\.md)\b"
    r"|(?<![a-z\d])\[?adr[-_ #]{0,2}(?P<named>\d{1,9})\]?"
    r"|(?<![a-z\d./-])#?(?P<bare>0\d{1,8}|\d{1,3})(?![a-z\d/]|[-.]\d)"
)
_MARK = re.compile(r"§(\d+)§")
_CLAUSE_END = re.compile(r"[,;.。、|/()→·\u2013\u2014]|->| - ")


class RecordStatus(NamedTuple):
    kind: str = ""
    """One of the five constants above, or "" if no word was understood."""
    supersedes: tuple[str, ...] = ()
    """File stems or numbers of other records. So is `superseded_by`."""
    superseded_by: tuple[str, ...] = ()


def number_of(name: str) -> str:
    """Returns the number that a record's file name or a reference starts with, without its zeros, or ""."""
    return match[1] if (match := _NUMBER.match(name)) else ""


def read_status(statements: Iterable[str]) -> RecordStatus:
    """Combines what a record says about its status. Each statement is a paragraph, a list item or a label's value."""
    kinds: list[str] = []
    loose_kinds: list[str] = []
    supersedes: list[str] = []
    superseded_by: list[str] = []
    for statement in statements:
        text, references = _with_marks(_chosen_option(simplified(statement)))
        # A record that is superseded in part still holds.
        clauses = [ACCEPTED if _is_partial(each) else each for each in _CLAUSE_END.split(text)]
        text = pattern("related").sub(",", ",".join(clauses))
        for match in pattern("supersedes").finditer(text):
            supersedes += (references[int(number)] for number in _MARK.findall(match[0]))
        text = pattern("supersedes").sub(",~", text)
        clauses = [each for each in text.split(",") if each.strip()]
        for clause, following in zip(clauses, [*clauses[1:], ""], strict=False):
            kinds += filter(None, [kind := _kind_of(clause)])
            # The successor may follow, as in "Superseded (ADR-7)". Prose further on is about other things.
            if kind == SUPERSEDED:
                numbers = _MARK.findall(clause) or _MARK.findall(following)
                superseded_by += (references[int(number)] for number in numbers)
        loose_kinds += (kind for kind in _KINDS if _unnegated(kind, text))
    return RecordStatus(_outcome(kinds or loose_kinds[:1]), _unique(supersedes), _unique(superseded_by))


def states_a_succession(line: str) -> bool:
    """Whether a line outside a record's status says that this record supersedes another, or is superseded."""
    text = re.sub(r"^[^\w§]+", "", _with_marks(simplified(line).replace("|", " "))[0])
    if pattern("supersedes").match(text):
        return True
    # After another label, as in "Related: ADR-3 (superseded by ADR-4)", it may be about a third record.
    label, colon, value = text.partition(":")
    starts = (text, re.sub(r"^[^\w§]+", "", value)) if colon and len(label) < 20 else (text,)
    is_about_itself = any(pattern(field).match(each) for field in (SUPERSEDED, "this_record") for each in starts)
    status = read_status([line.replace("|", " ")])
    is_verb_last = re.match(r"§\d+§ ?[にを]", text) is not None
    return (is_about_itself or is_verb_last) and bool(status.supersedes or status.superseded_by)


def _is_partial(clause: str) -> bool:
    return bool(pattern("partly").search(clause)) and any(
        pattern(field).search(clause) for field in (SUPERSEDED, DEPRECATED, "supersedes")
    )


def _chosen_option(statement: str) -> str:
    """Drops what is struck out or not ticked. Of a template's "Proposed | **Accepted** | Rejected", keeps the bold."""
    if re.match(r"\W{0,3}\[ \]", statement):
        return ""
    statement = re.sub(r"~~[^~]*~~|<(del|s)>[^<]*</\1>|\[x\]", " ", statement)
    # A badge has the status in its address.
    statement = re.sub(r"!\[[^\[\]]*\]\(([^()]*)\)", lambda badge: re.sub(r"[\W\d]", " ", badge[1]), statement)
    if len(options := re.split(r"\|| / ", statement)) > 2 and all(map(_kind_of, options)):
        return next((option for option in options if "**" in option), "")
    return statement


def _with_marks(statement: str) -> tuple[str, list[str]]:
    """Replaces each reference with `§N§`, so that another record's title is not read as a status."""
    references: list[str] = []

    def mark(match: re.Match[str]) -> str:
        # After a link or "ADR-5", a bare number is more likely a day or a version.
        if match["bare"] and match["bare"][0] != "0" and (references or "adr" in statement or "](" in statement):
            return " "
        path = PurePosixPath(unquote((match["spaced"] or match["target"] or match["file"] or "").partition("#")[0]))
        stem = path.parent.name if path.stem in ("readme", "index") else path.stem
        references.append(stem or match["wiki"] or number_of(match["named"] or match["bare"] or match["label"] or ""))
        return f"§{len(references) - 1}§"

    marked = _REFERENCE.sub(mark, _DATE.sub(" ", statement.replace("§", " ")))
    return re.sub(r"<[^<>]*>|[*_`\"]", " ", marked), references


def _kind_of(clause: str) -> str:
    """Returns the status that a clause gives. A word in the middle of prose, as in "the deprecated API", gives none."""
    words = re.sub(r"^[^\w§~]+|[^\w§]+$", "", " ".join(clause.split()))
    for kind in _KINDS:
        if match := _unnegated(kind, words):
            is_about_itself = match.end() == len(words) and pattern("this_record").search(words)
            if match.start() == 0 or is_about_itself or (kind == SUPERSEDED and "§" in words):
                return kind
    return ""


def _unnegated(kind: str, text: str) -> re.Match[str] | None:
    match = pattern(kind).search(text)
    before = text[: match.start()].rstrip() if match else ""
    is_negated = any(each.end() == len(before) for each in pattern("negation").finditer(before))
    return None if is_negated or before.endswith("~") else match


def _outcome(kinds: list[str]) -> str:
    """Records often keep their history, as in "Proposed in May, accepted in June"."""
    if SUPERSEDED in kinds:
        return SUPERSEDED
    decided = next((kind for kind in kinds if kind in (ACCEPTED, REJECTED)), "")
    if decided != REJECTED and DEPRECATED in kinds:
        return DEPRECATED
    return decided or (PROPOSED if kinds else "")


def _unique(references: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, dict.fromkeys(references)))
