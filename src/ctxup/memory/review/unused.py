"""Finds the topics that this user's conversations have not needed for a long time."""

import os
import time
from collections.abc import Iterator, Sequence

from ctxup.memory.model.topic import Topic
from ctxup.memory.store.store import Store
from ctxup.memory.store.usage import Usage

_DAYS, _CONVERSATIONS = 90, 20


def unused_topics(store: Store, topics: Sequence[Topic]) -> Iterator[tuple[Topic, str]]:
    """Yields each with the evidence. Only time in which there were conversations counts, so a break proves nothing.

    Pins, lessons and personal notes do their work in the opening, which no record can show, and so are never unused.
    """
    if store.is_personal:
        return
    usage = Usage(store)
    last_uses, conversations = usage.last_uses(), usage.conversation_times()
    for topic in topics:
        if topic.pinned or topic.severity or topic.commands:
            continue
        try:
            since = max(last_uses.get(topic.name, 0), os.path.getmtime(store.file_of(topic.name)))
        except OSError:
            continue
        later = [each for each in conversations if each > since]
        if len(later) >= _CONVERSATIONS and later[-1] - later[0] >= _DAYS * 24 * 3600:
            day = time.strftime("%Y-%m-%d", time.localtime(later[0]))
            yield topic, f"None of your {len(later)} conversations since {day} has matched or read it."
