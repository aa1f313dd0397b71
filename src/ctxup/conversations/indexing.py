"""Brings the index up to date. Each transcript is read from where the last update stopped, a piece at a time."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from ctxup.conversations.index import SEARCHED_KINDS, Index, Progress
from ctxup.conversations.model import (
    COMMAND,
    PLAN,
    PROMPT,
    SUMMARY,
    Conversation,
    Entry,
    Source,
    Transcript,
    request_in,
)
from ctxup.conversations.privacy import MAX_TEXT_CHARACTERS, TranscriptMasker
from ctxup.conversations.sources import Deadline, Sources
from ctxup.memory.language.words import fold, searchable, spell_symbols

MAX_COMMAND_CHARACTERS = 2_000
TITLE_CHARACTERS = 100
PIECE_BYTES = 4 * 1024 * 1024
# Between two transactions, hooks and other commands can use the index.
_TRANSACTION_SECONDS = 0.3

Track = Callable[[Sequence[Source]], Iterable[Source]]
"""Shows progress while its items are taken."""


class Indexer:
    def __init__(self, index: Index, sources: Sources, masker: TranscriptMasker) -> None:
        self._index = index
        self._sources = sources
        self._masker = masker

    def update(self, sources: Iterable[Source], track: Track = iter) -> None:
        """Reads everything that is new in these sources."""
        steps: list[Source] = []
        for source in sources:
            progress = self._index.progress(source.key)
            if progress.stamp != source.stamp:
                steps += [source] * (max(source.size - progress.position, 0) // PIECE_BYTES + 1)
        pending, unfinished = iter(track(steps)), set(steps)
        for source in pending:
            with self._index.writing():
                deadline = Deadline(_TRANSACTION_SECONDS)
                self._step(source, unfinished)
                while not deadline.has_passed and (following := list(islice(pending, 1))):
                    self._step(following[0], unfinished)
        # The size of a database's session, or of a rewritten file, did not tell how many pieces it has.
        while unfinished:
            with self._index.writing():
                self._step(next(iter(unfinished)), unfinished)

    def _step(self, source: Source, unfinished: set[Source]) -> None:
        if source in unfinished and not self._read_piece(source, PIECE_BYTES):
            unfinished.remove(source)

    def update_until(self, deadline: Deadline, sources: Iterable[Source], piece_bytes: int) -> None:
        """Reads what there is time for, in the order given."""
        stale = (source for source in sources if self._index.progress(source.key).stamp != source.stamp)
        source = next(stale, None)
        if source:
            with self._index.writing():
                while source:
                    has_more = self._read_piece(source, piece_bytes)
                    source = None if deadline.has_passed else source if has_more else next(stale, None)

    def _read_piece(self, source: Source, limit: int) -> bool:
        """Returns whether there is more to read now."""
        progress = self._index.progress(source.key)
        transcript = self.continued(source, progress)
        if not self._sources.read(source, transcript, limit):
            return False
        # An id or a folder that is still to come would leave these entries without an owner.
        while not (transcript.is_usable or transcript.is_complete or transcript.position > PIECE_BYTES):
            if not self._sources.read(source, transcript, limit):
                return False
        is_ignored = transcript.is_usable and self._index.is_forgotten(transcript)
        if transcript.is_usable and not is_ignored:
            self._save(transcript, source)
        is_done = transcript.is_complete or is_ignored
        # A source of which nothing was saved is read from its start when it next changes.
        position = 0 if is_ignored or (is_done and not transcript.is_usable) else transcript.position
        key = transcript.key if transcript.is_usable else ("", "")
        self._index.save_progress(source.key, Progress(source.stamp if is_done else "", position, *key))
        return not is_done

    def continued(self, source: Source, progress: Progress) -> Transcript:
        """Returns an empty transcript that goes on from where the index stops."""
        transcript = Transcript(source)
        known = self._index.conversation(progress.editor, progress.id)
        if known:
            vars(transcript).update(vars(known), source=source.key)
        transcript.position = progress.position if known or not progress.id else 0
        return transcript

    def _save(self, transcript: Transcript, source: Source) -> None:
        transcript.settle_times(source)
        passwords = self._masker.learn(transcript.entries.values())
        entries = [self.masked(entry) for entry in transcript.entries.values()]
        self.describe(transcript, entries)
        self._index.save(transcript, map(_with_words, entries))
        for password in passwords:
            self._erase(password, transcript)
        for key, failure in transcript.failures.items():
            self._index.save_failure(transcript, key, failure)

    def _erase(self, password: str, named_in: Conversation) -> None:
        """Keeps a password out of the index from now on, and takes it out of what was stored before it was named."""
        from ctxup.secrets.recognition import MASK
        from ctxup.secrets.repeats import trace_of

        if not self._index.save_password_trace(named_in, trace_of(password)):
            return
        found = self._index.entries_with(password, fold(spell_symbols(password)))
        for conversation, entry in found:
            entry.text = entry.text.replace(password, MASK)
            self._index.save(conversation, [_with_words(entry)])
        for conversation in {conversation.key: conversation for conversation, _ in found}.values():
            # The title may end in the middle of the password, so it is made again.
            conversation.title = ""
            self.describe(conversation, self._index.entries(conversation, (PROMPT, PLAN, SUMMARY)))
            self._index.save_title(conversation)
        if found:
            self._index.erase_deleted_words()

    def masked(self, entry: Entry) -> Entry:
        limit = MAX_COMMAND_CHARACTERS if entry.kind == COMMAND else MAX_TEXT_CHARACTERS
        return Entry(entry.key, entry.kind, self._masker.text(entry.text, limit), entry.time, entry.failure)

    def describe(self, conversation: Conversation, entries: Iterable[Entry]) -> None:
        """Gives a conversation its title, and masks its branch."""
        request = None if conversation.title else request_in(entries)
        if request:
            conversation.title = self._masker.line(request.text, TITLE_CHARACTERS)
        conversation.branch = self._masker.line(conversation.branch, 200)


def _with_words(entry: Entry) -> tuple[Entry, str]:
    return entry, searchable(entry.text) if entry.kind in SEARCHED_KINDS else ""
