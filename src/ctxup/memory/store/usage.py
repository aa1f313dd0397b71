"""Records when a store's notes reached a model, for the opening's order, `memory list`, `stats` and `review`.

Each store has a private, append-only log in the cache, which a repository's worktrees share. It holds times, counts
and topics' names, and never a word of a prompt, a command or a path. Hooks write it, so a failure is ignored.
"""

import os
import time

from ctxup.base.project_root import find_root
from ctxup.memory.model.folder import folder_key
from ctxup.memory.store.discovery import repository_key
from ctxup.memory.store.facts import read_json, replace_cache_file, write_json
from ctxup.memory.store.location import PROJECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ctxup.memory.store.store import Store

FOLDER = "usage-v1"
BEGIN = "begin"
"""The moment of the line that says that a conversation began."""
READ = "read"
"""The moment of `read_context`. The other moments are in `recall/delivery.py`."""
DENIALS = ("pause", "block")
MAX_BYTES = 128 * 1024
_EXACT_LINES = 300
_MAX_LAST_USES = 10_000
_DAY = 24 * 3600
_UNUSED_SECONDS = 400 * _DAY


def estimated_tokens(text: str) -> int:
    """A token is taken as four bytes of UTF-8, since each model has a tokenizer of its own."""
    return -(-len(text.encode(errors="replace")) // 4)


class Event:
    """One line of the log. Older ones are merged, and then stand for a whole day."""

    def __init__(
        self, when: float, moment: str, project: str, count: int, tokens: int, names: "Sequence[str]", key: str = ""
    ) -> None:
        self.time = when
        self.moment = moment
        self.project = project
        """The `project_key` of where the conversation was."""
        self.count = count
        """How many notes were delivered, or for BEGIN how many conversations began."""
        self.tokens = tokens
        self.names = names
        """The topics that were of use."""
        self.key = key
        """For BEGIN, hashes of the checkout and of the conversation's id."""

    def line(self) -> str:
        fields = (f"{self.time:.3f}", self.moment, self.project, self.count, self.tokens, self.key, *self.names)
        return "\t".join(map(str, fields)) + "\n"


def project_key(folder: str, home: str) -> str:
    """Names a repository, in any of its worktrees and after a rename, or else a plain folder."""
    top = find_root(folder, home)
    return folder_key(repository_key(top) if top else folder)


class Usage:
    """The log of one store."""

    def __init__(self, store: "Store") -> None:
        self._viewed_from = store.viewed_from
        self._home = home = str(store.machine.home)
        top = find_root(store.project, home) if store.scope == PROJECT else None
        # A note keeps its record when it arrives from another worktree.
        self.key = key = folder_key(f"{repository_key(top)} {store.project[len(top) :]}" if top else store.root)
        self._folder = os.path.join(store.machine.cache_dir, FOLDER)
        self._path = os.path.join(self._folder, f"{key}.log")
        self._older_path = os.path.join(self._folder, f"{key}.json")

    @property
    def project(self) -> str:
        return project_key(self._viewed_from, self._home) if self._viewed_from else ""

    # Reading

    def events(self) -> list[Event]:
        """Returns the log, oldest first, without any damaged line."""
        try:
            with open(self._path, encoding="utf-8", errors="replace", newline="\n") as file:
                lines = file.read().split("\n")
        except OSError:
            return []
        events = []
        for line in lines:
            try:
                when, moment, project, count, tokens, key, *names = line.split("\t")
                if 0 <= float(when) < 2**34 and 0 <= int(count) < 10**6:
                    events.append(Event(float(when), moment, project, int(count), int(tokens), names, key))
            except ValueError:
                continue
        return events

    def last_uses(self) -> dict[str, float]:
        """Returns when each topic last matched a prompt, a file or a command, or was read. An opening is no use."""
        older = {
            name: when
            for name, when in read_json(self._older_path).items()
            if isinstance(when, float) and 0 < when < 2**34
        }
        return older | {
            name: each.time for each in self.events() for name in each.names if each.time > older.get(name, 0)
        }

    def conversation_times(self) -> list[float]:
        """Returns when each recorded conversation with this store began, oldest first."""
        return [each.time for each in self.events() if each.moment == BEGIN for _ in range(each.count)]

    # Writing

    def begin(self, conversation: str, *, record: bool) -> tuple[float | None, dict[str, int]]:
        """Records that a conversation has begun.

        Returns when the one before it in this checkout did, if any, and how often each topic was of use lately.
        """
        checkout = folder_key(find_root(self._viewed_from, self._home) or "") if self._viewed_from else ""
        events, key, previous = self.events(), f"{checkout} {conversation}", None
        uses: dict[str, int] = {}
        for name in (name for event in events[-_EXACT_LINES:] for name in event.names):
            uses[name] = uses.get(name, 0) + 1
        for event in events:
            if event.moment == BEGIN and event.key.startswith(f"{checkout} "):
                # A resumed or compacted conversation gets the same answer as at its start.
                if event.key == key and conversation:
                    return previous, uses
                previous = event.time
        if record:
            self._append(Event(time.time(), BEGIN, self.project, 1, 0, (), key))
        return previous, uses

    def record(self, moment: str, notes: int, tokens: int, used: "Sequence[str]" = ()) -> None:
        names = [name for name in used if name.isprintable()]
        self._append(Event(time.time(), moment, self.project, notes, tokens, names))

    def _append(self, event: Event) -> None:
        try:
            if not os.path.exists(self._path):
                self._prepare_folder()
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
            with open(os.open(self._path, flags, 0o600), "ab", buffering=0) as file:
                file.write(event.line().encode(errors="replace"))
                size = file.tell()
            if size > MAX_BYTES:
                self._shorten()
        except OSError:
            return

    def _prepare_folder(self) -> None:
        """Creates the folder, and deletes the records of stores that are no longer used."""
        os.makedirs(self._folder, 0o700, exist_ok=True)
        with open(os.path.join(self._folder, ".gitignore"), "w", encoding="ascii") as file:
            file.write("*\n")
        for name in os.listdir(self._folder):
            stem = os.path.join(self._folder, name.removesuffix(".log"))
            if name.endswith(".log") and time.time() - os.path.getmtime(f"{stem}.log") > _UNUSED_SECONDS:
                for path in filter(os.path.exists, (f"{stem}.log", f"{stem}.json")):
                    os.unlink(path)

    def _shorten(self) -> None:
        """Merges the older lines by day, and keeps the newest that fill half of `MAX_BYTES`, and every last use."""
        newest_uses = sorted(self.last_uses().items(), key=lambda use: use[1])[-_MAX_LAST_USES:]
        write_json(self._older_path, dict(newest_uses))
        events = self.events()
        days: dict[tuple[object, ...], Event] = {}
        for event in events[:-_EXACT_LINES]:
            event.names = event.names if event.moment in DENIALS else ()
            day = (
                time.localtime(event.time)[:3],
                event.moment,
                event.project,
                event.key.partition(" ")[0],
                *event.names,
            )
            if earlier := days.pop(day, None):
                event.count, event.tokens = event.count + earlier.count, event.tokens + earlier.tokens
            days[day] = event
        kept, room = [], MAX_BYTES // 2
        for event in reversed([*days.values(), *events[-_EXACT_LINES:]]):
            line = event.line().encode(errors="replace")
            if (room := room - len(line)) < 0:
                break
            kept.append(line)
        replace_cache_file(self._path, b"".join(reversed(kept)))
