"""Remembers when this user's conversations in a store began, and which of its topics they used.

Both are lines in one append-only log beside the store's catalog. It is part of the cache: without it, the opening
only loses some of its order.
"""

import os
import time

_MAX_LINES = 400


class Activity:
    """The log of one store. A line is `start TIME CONVERSATION` or `used TIME TOPIC`."""

    def __init__(self, cache_stem: str) -> None:
        self._path = f"{cache_stem}-activity-v1.log"

    def begin(self, conversation: str, *, record: bool = True) -> float | None:
        """Records that a conversation has begun, and returns when the one before it did, if there was one."""
        previous = None
        for when, name in self._events("start"):
            # A resumed or compacted conversation gets the same answer as at its start.
            if name == conversation and conversation:
                return previous
            previous = when
        if record:
            self._append("start", [conversation])
        return previous

    def record_use(self, topics: list[str]) -> None:
        self._append("used", topics)

    def uses(self) -> dict[str, int]:
        """Returns how often each topic was recalled or read lately."""
        counts: dict[str, int] = {}
        for _, name in self._events("used"):
            counts[name] = counts.get(name, 0) + 1
        return counts

    def _events(self, kind: str) -> list[tuple[float, str]]:
        events = []
        for line in self._lines():
            try:
                found, when, name = line.split(" ", 2)
                if found == kind:
                    events.append((float(when), name))
            except ValueError:
                continue
        return events

    def _lines(self) -> list[str]:
        try:
            with open(self._path, encoding="utf-8", errors="replace") as file:
                return file.read().splitlines()
        except OSError:
            return []

    def _append(self, kind: str, names: list[str]) -> None:
        text = "".join(f"{kind} {time.time():.3f} {name}\n" for name in names)
        try:
            with open(self._path, "a", encoding="utf-8", errors="replace") as file:
                file.write(text)
            if os.path.getsize(self._path) > _MAX_LINES * 200:
                self._shorten()
        except OSError:
            return

    def _shorten(self) -> None:
        lines = self._lines()
        starts = [line for line in lines if line.startswith("start ")]
        uses = [line for line in lines if line.startswith("used ")]
        with open(self._path, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in [*starts[-_MAX_LINES // 4 :], *uses[-_MAX_LINES // 2 :]])
