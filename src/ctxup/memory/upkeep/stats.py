"""Sums up what the stores hold and what their notes did, for `memory stats` and `status`."""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from ctxup.memory.store.history import History
from ctxup.memory.store.location import EDITOR, PROJECT
from ctxup.memory.store.store import Store
from ctxup.memory.store.usage import BEGIN, DENIALS, Event, Usage

_MOST_USED = 5


class Holdings(NamedTuple):
    """The counts after `topics` are of those that are not retired."""

    store: Store
    topics: int
    lessons: int
    pinned: int
    with_triggers: int
    retired: int


@dataclass
class Period:
    """The deliveries of some days."""

    start: date
    conversations: int = 0
    notes: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    """Both are by moment."""

    def add(self, event: Event) -> None:
        self.notes[event.moment] += event.count
        self.tokens[event.moment] += event.tokens


class Use(NamedTuple):
    store: Store
    name: str
    times: int
    last: float


class Stats(NamedTuple):
    holdings: list[Holdings]
    total: Period
    weeks: list[Period]
    """From Monday, oldest first, starting with the first that has a record."""
    pauses: list[Use]
    most_used: list[Use]


class Glance(NamedTuple):
    notes: int
    last_saved: str
    """The name of the topic, or "" if nothing was saved on this machine."""
    last_save: float


def stats(stores: list[Store], since: float) -> Stats:
    """In a project, a personal or workspace note counts only where it was delivered in that project."""
    # Another worktree's notes share the project's log.
    logs = {usage.key: (store, usage) for store in reversed(stores) for usage in [Usage(store)]}
    events = [
        (store, event)
        for store, usage in logs.values()
        for event in usage.events()
        if event.time >= since
        and (stores[0].scope != PROJECT or store.scope == PROJECT or event.project == usage.project)
    ]
    today = date.fromtimestamp(time.time())
    first = min((date.fromtimestamp(event.time) for _, event in events), default=today)
    mondays = range(_monday(first).toordinal(), today.toordinal() + 1, 7) if events else ()
    weeks = {monday: Period(monday) for monday in map(date.fromordinal, mondays)}
    total = Period(date.fromtimestamp(since))
    begun: Counter[tuple[date, Store]] = Counter()
    for store, event in events:
        monday = _monday(date.fromtimestamp(event.time))
        week = weeks.setdefault(monday, Period(monday))
        if event.moment == BEGIN:
            # Each store that a conversation opens records it.
            begun[monday, store] += event.count
            week.conversations = max(week.conversations, begun[monday, store])
        else:
            week.add(event)
            total.add(event)
    total.conversations = sum(week.conversations for week in weeks.values())
    pauses = _uses([each for each in events if each[1].moment in DENIALS])
    return Stats(list(map(_holdings, stores)), total, list(weeks.values()), pauses, _uses(events)[:_MOST_USED])


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _uses(events: list[tuple[Store, Event]]) -> list[Use]:
    """Counts by topic, the most frequent first."""
    uses: dict[tuple[Store, str], Use] = {}
    for store, event in events:
        for name in event.names:
            # A merged line counts the notes of all its denials.
            times = max(event.count // len(event.names), 1) if event.moment in DENIALS else 1
            earlier = uses.get((store, name))
            uses[store, name] = Use(store, name, times + (earlier.times if earlier else 0), event.time)
    return sorted(uses.values(), key=lambda use: (-use.times, use.name))


def _holdings(store: Store) -> Holdings:
    topics = store.catalog.ask(lambda database: database.page(-1))
    active = [each for each in topics if not each.retired]
    return Holdings(
        store,
        topics=len(topics),
        lessons=sum(bool(each.severity) for each in active),
        pinned=sum(each.pinned for each in active),
        with_triggers=sum(bool(each.commands or each.paths) for each in active),
        retired=len(topics) - len(active),
    )


def glance(stores: list[Store]) -> Glance:
    """Opens no catalog, and writes nothing."""
    saves = [record for store in stores if store.kind != EDITOR and (record := History(store).last_save())]
    last = max(saves, key=lambda record: record.time, default=None)
    return Glance(
        sum(len(store.topic_names()) for store in stores), last.name if last else "", last.time if last else 0
    )
