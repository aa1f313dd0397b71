"""Finds the editors' transcripts, and tells which repository each belongs to."""

import os
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice

from ctxup.base.project_root import common_git_dir, find_root, head_of, worktrees
from ctxup.conversations.locations import TRANSCRIPTS
from ctxup.conversations.model import Source, Transcript
from ctxup.conversations.readers import reader_of
from ctxup.conversations.readers.base import ONLY_THE_HEADER, Reader, file_source

UNLIMITED = float("inf")
_GLANCE_BYTES = 32 * 1024
# A first prompt comes within this, even after large rule files or a pasted image.
_HEAD_BYTES = 2 * 1024 * 1024
_TAIL_BYTES = 20 * 1024 * 1024
# Editors that make worktrees put them here, inside the repository, and delete them when the work is done.
_WORKTREE_FOLDERS = ("worktrees", ".worktrees")
_SLOW_DISK_FACTOR = 20


class Deadline:
    """A budget of processor time, so that a busy machine gives the same answer. A slow disk is cut short too."""

    def __init__(self, seconds: float) -> None:
        self._cpu = time.process_time() + seconds
        self._clock = time.monotonic() + seconds * _SLOW_DISK_FACTOR

    @property
    def has_passed(self) -> bool:
        return time.process_time() > self._cpu or time.monotonic() > self._clock


class Repository:
    """The repository that holds a folder, or else that folder alone."""

    def __init__(self, folder: str, home: str) -> None:
        real = os.path.realpath(folder)
        # A folder that is gone may have been a repository of its own, so it is not given to the one around it.
        is_placed = os.path.isdir(real) or os.path.basename(os.path.dirname(real)) in _WORKTREE_FOLDERS
        top = find_root(real, home) if is_placed else None
        self.top = top or real
        checkouts = worktrees(top) if top else []
        # Any folder's `.git` file can point to a repository. It is a worktree only if that one points back.
        is_listed = self.top in checkouts
        self.id = common_git_dir(self.top) if is_listed else self.top
        self.checkouts = checkouts if is_listed else [self.top]
        self._folder = folder

    @property
    def spellings(self) -> list[str]:
        """The paths under which an editor may have filed its conversations."""
        return [*self.checkouts, self._folder]

    @property
    def branch(self) -> str:
        """Empty outside a repository, or if HEAD is detached."""
        return head_of(self.top).partition("refs/heads/")[2]


class Sources:
    """The transcripts of some editors on this machine."""

    def __init__(self, home: str, env: Mapping[str, str], editors: Sequence[str]) -> None:
        self._home = home
        folders = ((editor, TRANSCRIPTS[editor].folder(home, env)) for editor in editors if editor in TRANSCRIPTS)
        self.folders = {editor: folder for editor, folder in folders if os.path.isdir(folder)}
        self.unreadable: dict[str, OSError] = {}
        """Why an editor's transcripts could not be listed or read this time."""
        self.repository_at = lru_cache(maxsize=1000)(self._repository_at)

    def _repository_at(self, folder: str) -> Repository | None:
        if not os.path.isabs(folder) or "\0" in folder:
            return None
        try:
            return Repository(folder, self._home)
        except ValueError:
            return None

    def newest_first(self, seconds: float = UNLIMITED, checkouts: Sequence[str] = ()) -> list[Source]:
        """Lists for at most `seconds`. The editors take turns, so that the limit never cuts off a whole editor."""
        found: list[Source] = []
        listings = {reader: self._listing(reader, checkouts) for reader in map(reader_of, self.folders)}
        deadline, turns = Deadline(seconds), list(listings)
        while turns:
            for reader in turns:
                batch = list(islice(listings[reader], 50))
                found += batch
                if not batch:
                    del listings[reader]
            # An editor that lists by time has given its newest. Another's may still be to come.
            turns = [reader for reader in listings if not reader.names_files_by_time] or list(listings)
            if deadline.has_passed:
                break
        return sorted(found, key=lambda source: source.modified, reverse=True)

    def at(self, path: str) -> Iterator[Source]:
        """Yields the transcript at this path, if it is one that a full listing would have."""
        for editor, folder in self.folders.items():
            if path.startswith(folder + os.sep):
                steps, pattern = path.removeprefix(folder + os.sep).split(os.sep), reader_of(editor).pattern
                is_listed = len(steps) == len(pattern) and ".." not in steps and all(map(re.fullmatch, pattern, steps))
                if is_listed and (source := file_source(editor, path)):
                    yield source

    def _listing(self, reader: Reader, checkouts: Sequence[str]) -> Iterator[Source]:
        try:
            yield from reader.sources(self.folders[reader.editor], checkouts)
        except OSError as error:
            self.unreadable[reader.editor] = error

    def read(self, source: Source, transcript: Transcript, limit: int) -> bool:
        """Reads about `limit` more bytes into the transcript. Returns False if that must be tried again later."""
        try:
            reader_of(source.editor).read(source, transcript, limit)
        except OSError as error:
            self.unreadable[source.editor] = error
            return False
        if not transcript.repository and (repository := self.repository_at(transcript.folder)):
            transcript.repository = repository.id
        return True

    def glance(self, source: Source, repository: str | None) -> Transcript | None:
        """Reads a transcript's two ends. Returns None if it is of no use, or is not of `repository`."""
        transcript, limit = Transcript(source), ONLY_THE_HEADER
        while not (transcript.has_request or transcript.is_complete) and limit <= _HEAD_BYTES:
            if not self.read(source, transcript, limit):
                return None
            if transcript.repository and repository not in (None, transcript.repository):
                return None
            limit = max(limit * 2, _GLANCE_BYTES // 8)
        if not transcript.is_usable:
            return None
        self._read_end(source, transcript, _GLANCE_BYTES)
        transcript.settle_times(source)
        return transcript if transcript.has_request else None

    def skim(self, source: Source, transcript: Transcript) -> bool:
        """Reads the rest of a transcript, or the two ends of a very large one. Returns whether that was all."""
        return self.read(source, transcript, _HEAD_BYTES) and self._read_end(source, transcript, _TAIL_BYTES)

    def _read_end(self, source: Source, transcript: Transcript, length: int) -> bool:
        """Reads at most the last `length` bytes of what is left. Returns whether that was all of it."""
        if transcript.is_complete:
            return True
        if not reader_of(source.editor).can_skip:
            # A session in a database has no end to skip to.
            transcript.note_time(source.modified)
            return length > _GLANCE_BYTES and self.read(source, transcript, sys.maxsize)
        skips = transcript.position < source.size - length
        transcript.position = max(transcript.position, source.size - length)
        self.read(source, transcript, length + 1)
        return not skips
