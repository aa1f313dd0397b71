"""`memory list` and `memory stats`, and the line about the memory in `status` and bare `ctxup`."""

import shutil
import sys
import time
from datetime import date
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ctxup.base.terminal_text import one_line, plural, time_ago
from ctxup.cli.commands.memory import MemoryFlags, described, finish, problem_of
from ctxup.cli.session import Line, Session
from ctxup.cli.table import cut, show_table, table_lines, width_of
from ctxup.hooks.turn import MAX_CONTEXT_CHARACTERS

if TYPE_CHECKING:
    from ctxup.memory.library import Glance, Period, Stats, Store, Use
    from ctxup.memory.model.summary import Summary

_HEADINGS = ("Topic", "Store", "Kind", "Triggers", "Last use", "Changed", "Description")
_MIN_TRIGGERS_WIDTH = 16
_MIN_DESCRIPTION_WIDTH = 24
# Each column of `memory stats`, with the moments that it adds up.
_MOMENTS = {
    "Start": ("start",),
    "Subagent": ("subagent",),
    "Prompt": ("prompt",),
    "File": ("path", "package"),
    "Command": ("pause", "block", "command"),
    "Read": ("read",),
}
_MOST_PAUSES = 10
_REVIEW_HINT = "`ctxup memory review` finds the commands that your rules ban, to pause them."


def list_topics(session: Session, where: MemoryFlags) -> int:
    """List the topics with their store, kind, triggers and last use, critical and high lessons first.

    \b
    Examples:
      ctxup memory list --json
      ctxup memory list --personal
    """
    from ctxup.commands.memory import count_personal_topics

    library = where.open(session)
    library.refresh_indexes(create=False)
    library.warn_of_unread_notes()
    changes = {store: library.last_changes(store) for store in library.stores}
    uses = {store: library.last_uses(store) for store in library.stores}
    listed, rows, topics = library.page()[0], [], []
    for store, summary in listed:
        changed = change.date if (change := changes[store].get(summary.name)) else None
        used = uses[store].get(summary.name)
        rows.append(_row(store, summary, used, changed))
        kind = "lesson" if summary.severity else "topic"
        details = {"kind": kind, "commands": summary.commands, "paths": summary.paths, "last_used": _timestamp(used)}
        topics.append({**described(library, store, summary), "updated": changed, **details})
    if topics:
        _show_topics(session, rows, [_remark(store, summary) for store, summary in listed])
    else:
        session.say(f"No topics in {session.host.pretty(library.primary.folder)} yet.")
        session.say("Ask your editor to remember something, or use `ctxup remember` or `ctxup memory import`.")
        session.say(_REVIEW_HINT)
    if not where.personal and (count := count_personal_topics(session.host)):
        session.say((f"You also have {plural(count, 'personal topic')}: `ctxup memory list --personal`.", "dim"))
    return finish(session, library, topics=topics)


def _row(store: "Store", summary: "Summary", used: float | None, changed: str | None) -> list[str]:
    kind = f"{summary.severity} lesson" if summary.severity else "topic"
    if summary.retired:
        kind = "retired" if summary.status == "active" else summary.status
    elif summary.pinned:
        kind = f"pinned {kind}"
    is_withheld = store.withholds(summary)
    triggers = "" if is_withheld else one_line(", ".join((*summary.commands, *summary.paths)), 1000)
    description = "" if is_withheld else summary.description
    return [summary.name, _name_of(store), kind, triggers or "-", _age_or_date(used), changed or "-", description]


def _remark(store: "Store", summary: "Summary") -> str:
    if store.withholds(summary):
        return "warning: holds text that reads as an order to a model"
    if problem := problem_of(summary):
        return f"warning: {problem}"
    return f"superseded by {summary.superseded_by}" if summary.superseded_by else ""


def _show_topics(session: Session, rows: list[list[str]], remarks: list[str]) -> None:
    """In a terminal, the triggers are cut to fit, and the last two columns go if they do not. A pipe gets it all."""
    columns, name_width = len(_HEADINGS), sys.maxsize
    if (terminal := _terminal_width()) and not session.flags.verbose:
        widths = [max(map(width_of, column)) + 2 for column in zip(_HEADINGS, *rows, strict=True)]
        name_and_triggers = terminal + 1 - widths[1] - widths[2] - widths[4]
        name_width = min(widths[0], name_and_triggers - min(widths[3], _MIN_TRIGGERS_WIDTH + 2)) - 2
        room = name_and_triggers - name_width - 2
        for_triggers = min(widths[3], max(room - widths[5] - _MIN_DESCRIPTION_WIDTH, room // 3))
        for_description = room - for_triggers - widths[5]
        if for_description < min(widths[6], _MIN_DESCRIPTION_WIDTH):
            columns, for_triggers = 5, room
        for row in rows:
            row[3], row[6] = cut(row[3], max(for_triggers - 2, _MIN_TRIGGERS_WIDTH)), cut(row[6], for_description - 2)
    # A name is never cut, since commands need it. One that is too long gets a line of its own.
    long_names = [row[0] if width_of(row[0]) > name_width else "" for row in rows]
    styled: list[list[Line]] = [
        [("" if long_name else row[0], "bold"), *row[1:columns]]
        for row, long_name in zip(rows, long_names, strict=True)
    ]
    heading, *lines = table_lines(_HEADINGS[:columns], styled)
    session.say(*heading)
    for long_name, line, remark in zip(long_names, lines, remarks, strict=True):
        if long_name:
            session.say((long_name, "bold"))
        session.say(*line)
        if remark:
            session.say((f"  ({remark})", "red" if remark.startswith("warning") else "dim"))


def _terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def _name_of(store: "Store") -> str:
    return one_line(store.name, 60) or "project"


def _age_or_date(when: float | None) -> str:
    """Returns a date for anything older than 60 days."""
    if when is None:
        return "never"
    return time_ago(when) if time.time() - when < 60 * 86400 else date.fromtimestamp(when).isoformat()


def _timestamp(when: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when)) if when else None


def stats(
    session: Session,
    where: MemoryFlags,
    since: Annotated[str, Option(metavar="WHEN", help="A date, or a span such as 3d.")] = "8 weeks",
) -> int:
    """Show what the memory holds, what reached the model at which moment, what it paused, and the cost in tokens.

    \b
    Examples:
      ctxup memory stats
      ctxup memory stats --since 7d --json
    """
    from ctxup.commands.memory import parse_since

    start = max(parse_since(since), 0)
    library = where.open(session, with_personal=True)
    found, listener = library.stats(start), library.preview(MAX_CONTEXT_CHARACTERS)
    text = "" if library.primary.config.disabled else library.recall_at_start(listener)
    opening = {"notes": len(listener.delivered), "characters": len(text), "tokens": library.estimated_tokens(text)}
    _show_stats(session, found, opening)
    return finish(
        session,
        library,
        since=found.total.start.isoformat(),
        stores=[{**each._asdict(), **_store_fields(each.store)} for each in found.holdings],
        opening=opening,
        **_period_fields(found.total),
        weeks=[{"start": week.start.isoformat(), **_period_fields(week)} for week in found.weeks],
        pauses=list(map(_use_fields, found.pauses)),
        most_used=list(map(_use_fields, found.most_used)),
        ok=True,
    )


def _store_fields(store: "Store") -> dict[str, object]:
    return {"store": store.kind, "scope": store.scope, "name": _name_of(store)}


def _period_fields(period: "Period") -> dict[str, object]:
    moments = (moment for group in _MOMENTS.values() for moment in group)
    deliveries = {each: {"notes": period.notes[each], "tokens": period.tokens[each]} for each in moments}
    return {"conversations": period.conversations, "deliveries": deliveries, "tokens": period.tokens.total()}


def _use_fields(use: "Use") -> dict[str, object]:
    return {**_store_fields(use.store), "name": use.name, "times": use.times, "last": _timestamp(use.last)}


def _show_stats(session: Session, found: "Stats", opening: dict[str, int]) -> None:
    session.say(("Holds", "bold"))
    rows = [[_name_of(store), *(f"{count:,}" for count in counts)] for store, *counts in found.holdings]
    show_table(session, ("Store", "Topics", "Lessons", "Pinned", "With triggers", "Retired"), rows, range(1, 6))
    session.say()
    if opening["notes"]:
        size = f"{opening['characters']:,} characters, about {opening['tokens']:,} tokens"
        session.say(f"A conversation now opens with {plural(opening['notes'], 'note')}: {size}.")
    else:
        session.say("A conversation now opens with no note.")
    session.say()
    if not found.weeks:
        session.say(f"No note has reached a model here since {found.total.start}.")
        session.say(("Hooks deliver them as you use your editors. `ctxup doctor` checks that they run.", "dim"))
        return
    session.say(
        (f"Notes delivered since {found.total.start}, in {plural(found.total.conversations, 'conversation')}", "bold")
    )
    rows = [_period_row(str(week.start), week) for week in found.weeks] + [_period_row("Total", found.total)]
    show_table(session, ("Week of", *_MOMENTS, "Tokens"), rows, range(1, len(_MOMENTS) + 2))
    session.say(("  Tokens are estimated, at four bytes each.", "dim"))
    for title, uses in (("Paused or blocked a command", found.pauses[:_MOST_PAUSES]), ("Most used", found.most_used)):
        if uses:
            session.say()
            session.say((title, "bold"))
            rows = [[use.name, _name_of(use.store), str(use.times), _age_or_date(use.last)] for use in uses]
            show_table(session, ("Topic", "Store", "Times", "Last"), rows, [2])


def _period_row(label: str, period: "Period") -> list[str]:
    notes = (sum(period.notes[moment] for moment in group) for group in _MOMENTS.values())
    return [label, *(f"{count:,}" for count in (*notes, period.tokens.total()))]


def show_glance(session: Session, glance: "Glance") -> None:
    if not glance.notes:
        session.say(("Notes here: ", "bold"), "none yet. `ctxup remember 'A rule'` saves one.")
        session.say(_REVIEW_HINT)
        return
    last = f"last saved {_age_or_date(glance.last_save)}" if glance.last_save else "none saved on this machine"
    session.say(("Notes here: ", "bold"), f"{glance.notes:,}, {last}. `ctxup memory list` shows them.")


def glance_fields(glance: "Glance") -> dict[str, object]:
    return {"notes": glance.notes, "last_save": _timestamp(glance.last_save), "last_saved": glance.last_saved or None}
