"""The front door: `open_history()` returns the past conversations of one repository, in every editor.

`update`, and the methods that answer from the index, are for when `--conversations` is on. `recent` and `handoff`
read the editors' own files wherever the index is behind, so they need no setting and store nothing.
"""

import heapq
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import TYPE_CHECKING, Protocol, Self

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.conversations.index import Index, Selection
from ctxup.conversations.indexing import Indexer, Track
from ctxup.conversations.locations import TRANSCRIPTS
from ctxup.conversations.model import LOOKUP, PROMPT, Conversation, Entry, Source, Transcript, request_in
from ctxup.conversations.privacy import TranscriptMasker
from ctxup.conversations.sources import UNLIMITED, Deadline, Repository, Sources
from ctxup.memory.language.going_on import only_asks_to_go_on

if TYPE_CHECKING:
    from ctxup.conversations.handoff import Handoff
    from ctxup.conversations.search import Found

DAY = 86400
GO_ON_DAYS = 30
"""How old a conversation may be for "go on" to mean it."""
# A conversation on this branch is preferred to newer ones on others, if it is among so many of the latest
# and is found in this time.
_BRANCH_CANDIDATES = 20
_BRANCH_SECONDS = 0.1
_LONGEST_CHAIN = 10
_FEWEST_GLANCES = 5
_HANDOFF_ENTRIES = 2000
_STILL_RUNNING_SECONDS = 120
_SHORTEST_PREFIX = 4


class Machine(Protocol):
    """A `Host`, or a hook's `Machine`."""

    @property
    def home(self) -> str | os.PathLike[str]: ...
    @property
    def state_dir(self) -> str | os.PathLike[str]: ...
    @property
    def env(self) -> Mapping[str, str]: ...


def open_history(
    machine: Machine,
    folder: str | os.PathLike[str] | None,
    *,
    editors: Sequence[str] | None = None,
    lock_seconds: float = 30,
) -> "History":
    """Use it in a `with`. `folder` is anywhere in the repository; None, for every repository, is only for the user."""
    home, state_dir = os.fspath(machine.home), os.fspath(machine.state_dir)
    repository = None if folder is None else Repository(os.fspath(folder), home)
    chosen = list(TRANSCRIPTS if editors is None else editors)
    sources = Sources(home, machine.env, chosen)
    index = Index(state_dir, lock_seconds)
    return History(repository, index, sources, TranscriptMasker(state_dir, index), chosen)


class History:
    def __init__(
        self,
        repository: Repository | None,
        index: Index,
        sources: Sources,
        masker: TranscriptMasker,
        editors: Sequence[str],
    ) -> None:
        self.repository = repository
        self.top = repository.top if repository else ""
        """The checkout that it was opened in."""
        self.sources = sources
        self.masker = masker
        self._index = index
        self._indexer = Indexer(index, sources, masker)
        self._selection = Selection(repository.id if repository else None, editors)
        self._listed: dict[str, Source] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._index.close()

    # The index

    def update(self, track: Track = iter) -> None:
        """Indexes all that is new, in every repository, since the editors delete their files in every one."""
        self._indexer.update(self.sources.newest_first(), track)

    def update_briefly(self, seconds: float, piece_bytes: int, first: str = "") -> None:
        """Indexes the transcript at the path `first`, and then the newest ones, for about that long."""
        listed = [*self.sources.at(first), *self.sources.newest_first(seconds / 3)]
        self._indexer.update_until(Deadline(seconds * 2 / 3), listed, piece_bytes)

    def conversations(self, limit: int = -1) -> list[Conversation]:
        """Newest first."""
        return self._index.conversations(self._selection, limit)

    def indexed(self, own_id: str) -> Conversation | None:
        """Returns this repository's conversation with exactly this id, in whichever editor."""
        found = filter(None, (self._index.conversation(editor, own_id) for editor in self._selection.editors))
        return next((each for each in found if self._selection.repository in (None, each.repository)), None)

    def search(self, query: str, limit: int) -> "list[Found]":
        from ctxup.conversations.search import search

        return search(self._index, self._selection, query, limit, self.masker)

    def entries(self, conversation: Conversation, *kinds: str) -> list[Entry]:
        """The masked entries of these kinds, or of all, in order."""
        entries = self._index.entries(conversation, kinds)
        for entry in entries:
            entry.text = self.masker.mask_known_keys(entry.text)
        return entries

    def all_entries(self, kind: str) -> Iterator[tuple[Conversation, Entry]]:
        """Every masked PROMPT or COMMAND, for example, from the newest conversation to the oldest."""
        return ((each, entry) for each in self.conversations() for entry in self.entries(each, kind))

    def forgettable(self) -> list[Conversation]:
        """Every conversation of which anything is, or could come to be, in the index."""
        return list(
            {each.key: each for each in (*self._index.without_request(self._selection), *self.recent())}.values()
        )

    def forget(self, conversations: Sequence[Conversation]) -> None:
        with self._index.writing():
            self._index.forget(conversations)

    def forgotten(self) -> list[Conversation]:
        return self._index.forgotten(self._selection)

    def allow_again(self, conversations: Sequence[Conversation]) -> None:
        with self._index.writing():
            self._index.allow_again(each.key for each in conversations)

    # The index and the editors' files together

    def deleted_by_editor(self, conversations: Sequence[Conversation]) -> list[Conversation]:
        """Returns those of which no transcript is left."""
        missing = {each.key: each for each in conversations}
        for source in self.sources.newest_first():
            if not missing:
                break
            progress = self._index.progress(source.key)
            if progress.id:
                missing.pop((progress.editor, progress.id), None)
            elif found := self.sources.glance(source, None):
                missing.pop(found.key, None)
        return [each for each in missing.values() if each.editor not in self.sources.unreadable]

    def recent(
        self, seconds: float = UNLIMITED, since: float = 0, has_enough: Callable[[], bool] = lambda: False
    ) -> Iterator[Conversation]:
        """Yields the conversations, newest first. After `seconds`, or once `has_enough`, only indexed ones."""
        sources = self.sources.newest_first(seconds / 2, self.repository.spellings if self.repository else ())
        self._listed = {source.key: source for source in sources}
        indexed, tiebreak = self._index.newest_first(self._selection, since), count()
        waiting: list[tuple[float, int, Conversation]] = []

        def enqueue(conversation: Conversation | None) -> None:
            if conversation:
                heapq.heappush(waiting, (-conversation.updated, next(tiebreak), conversation))

        enqueue(next(indexed, None))
        seen: set[tuple[str, str]] = set()
        deadline, glances = Deadline(seconds / 2), 0
        # No record is newer than its file, so whatever is newer than the next file can be given out.
        for source in [*(each for each in sources if each.modified >= since), None]:
            while waiting and (source is None or -waiting[0][0] >= source.modified):
                conversation = heapq.heappop(waiting)[2]
                if not isinstance(conversation, Transcript):
                    enqueue(next(indexed, None))
                if conversation.key not in seen and conversation.updated >= since:
                    seen.add(conversation.key)
                    yield conversation
            if source is None or (glances >= _FEWEST_GLANCES and (deadline.has_passed or has_enough())):
                continue
            if self._index.progress(source.key).stamp == source.stamp:
                continue
            glances += 1
            found = self.sources.glance(source, self._selection.repository)
            if found and not self._index.is_forgotten(found):
                enqueue(found)

    def latest(
        self,
        wanted: Callable[[Conversation], bool] = lambda conversation: True,
        *,
        seconds: float = UNLIMITED,
        days: float | None = None,
    ) -> Conversation | None:
        """Returns the newest conversation on this branch, or else the newest."""
        since = 0 if days is None else time.time() - days * DAY
        branch, newest = self.repository.branch if self.repository else "", None
        branch_deadline = Deadline(UNLIMITED)
        candidates = filter(wanted, self.recent(seconds, since, lambda: branch_deadline.has_passed))
        for conversation in islice(candidates, _BRANCH_CANDIDATES):
            if newest is None:
                newest, branch_deadline = conversation, Deadline(_BRANCH_SECONDS)
            if (
                not branch
                or conversation.branch == branch
                or (not conversation.branch and self._ran_here(conversation))
            ):
                return conversation
        return newest

    def _ran_here(self, conversation: Conversation) -> bool:
        """For an editor that records no branch, the same checkout is the best sign of it."""
        there = self.sources.repository_at(conversation.folder)
        return bool(there and there.top == self.top)

    def latest_except_current(self, *, may_lag: bool) -> Conversation | None:
        """Like `latest`, for an agent that asks from inside a conversation, without saying which.

        The current one is being written now, and ends with the agent's request. With `may_lag`, the editor may not
        have recorded that yet, so it may also end with the user's prompt.
        """
        newest = next(self.recent(since=time.time() - _STILL_RUNNING_SECONDS), None)
        last = self._read(newest)[0][-1:] if newest else []
        if newest and last and (last[0].kind == LOOKUP or (may_lag and last[0].kind == PROMPT)):
            return self.latest(lambda each: each.key != newest.key) or newest
        return self.latest()

    def title_of(self, conversation: Conversation) -> str:
        """Also masks the branch of a conversation that `recent` read from its file."""
        if isinstance(conversation, Transcript) and not conversation.title:
            stored = self._index.conversation(*conversation.key)
            # The index's title spares the start hook the masking, which is most of its time.
            if stored and stored.title and stored.branch == conversation.branch:
                conversation.title = stored.title
            else:
                self.masker.learn(conversation.entries.values())
                self._indexer.describe(conversation, conversation.entries.values())
        return self.masker.mask_known_keys(conversation.title)

    def handoff(self, conversation: Conversation) -> "Handoff":
        """A conversation that began with "go on" gets its request from the one that it carried on."""
        from ctxup.conversations.handoff import Handoff

        entries, is_whole = self._read(conversation)
        chain = [conversation]
        while len(chain) < _LONGEST_CHAIN and _carries_on(entries) and (earlier := self._predecessor(chain)):
            more, was_whole = self._read(earlier)
            entries, is_whole = [*more, *entries], is_whole and was_whole
            chain.append(earlier)
        self.title_of(conversation)
        return Handoff(conversation, entries, self.masker, is_whole=is_whole)

    def _predecessor(self, chain: list[Conversation]) -> Conversation | None:
        last, keys = chain[-1], {each.key for each in chain}

        def came_before(other: Conversation) -> bool:
            return other.key not in keys and other.repository == last.repository and other.started <= last.started

        return self.latest(came_before, days=(time.time() - last.started) / DAY + GO_ON_DAYS)

    def _read(self, conversation: Conversation) -> tuple[list[Entry], bool]:
        """Returns the entries, some of them unmasked, and whether they are all."""
        entries = {entry.key: entry for entry in self._index.prompts_and_latest(conversation, _HANDOFF_ENTRIES)}
        source, is_whole = self._listed.get(conversation.source), True
        progress = self._index.progress(conversation.source)
        if source and progress.stamp != source.stamp:
            rest = self._indexer.continued(source, progress)
            is_whole = self.sources.skim(source, rest)
            self.masker.learn(rest.entries.values())
            entries |= rest.entries
            for key in rest.failures.keys() & entries.keys():
                entries[key].failure = rest.failures[key]
        return list(entries.values()), is_whole


def _carries_on(entries: Sequence[Entry]) -> bool:
    request = request_in(entries)
    return request is not None and only_asks_to_go_on(request.text)


def named(typed: str, among: Iterable[Conversation], fix: str) -> Conversation:
    """Returns the conversation that has this id, or the only one whose id begins with it."""
    typed, similar = typed.strip(), []
    for conversation in among:
        if conversation.id == typed:
            return conversation
        if len(typed) >= _SHORTEST_PREFIX and conversation.id.startswith(typed):
            similar.append(conversation)
    if len(similar) > 1:
        cause = f"{len(similar)} conversations have an id that begins with '{typed}'."
        raise CtxupError(cause, "Give more of the id.", code="ambiguous_conversation")
    if not similar:
        raise CtxupError(f"There is no conversation '{one_line(typed, 100)}' here.", fix, code="unknown_conversation")
    return similar[0]
