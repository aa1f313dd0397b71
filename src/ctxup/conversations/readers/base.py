"""What a reader must do, and the part that all readers of JSON Lines share.

These formats are nobody's contract. A reader indexes a record as if it had the expected shape, and a record that
makes it raise one of `UNKNOWN_SHAPE` is skipped.
"""

import contextlib
import json
import os
import re
import stat
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, BinaryIO

from ctxup.conversations.model import Source, Transcript

MAX_LINE_BYTES = 8 * 1024 * 1024
MAX_LINE_VALUES = 400_000
ONLY_THE_HEADER = 1
"""The `limit` of a reading that only wants to know the folder."""
UNKNOWN_SHAPE = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)
_YEAR_3000 = 32_503_680_000
# Claude Code cuts a folder's name after 200 characters.
_COMPARED_SLUG_LENGTH = 150

Record = Any
"""Parsed JSON, of a shape that nobody has checked."""


class Reader:
    """Finds and reads one editor's transcripts. It never writes. An OSError means "try again later"."""

    editor = ""
    pattern: tuple[str, ...] = ()
    """A regular expression for each step of the path from the editor's folder to a transcript."""
    names_folders_by_project = False
    """Whether the first step is the project's path, with its punctuation replaced."""
    names_files_by_time = False
    """Whether the newest transcript's path sorts last."""
    can_skip = False
    """Whether `Transcript.position` counts bytes, so that reading can start anywhere."""

    def sources(self, folder: str, checkouts: Sequence[str] = ()) -> Iterator[Source]:
        """Yields the transcripts, newest first if it can. It may leave out those that are in none of `checkouts`."""
        wanted = tuple(slug(each)[:_COMPARED_SLUG_LENGTH] for each in checkouts if self.names_folders_by_project)
        return self._walk(folder, self.pattern, wanted)

    def read(self, source: Source, transcript: Transcript, limit: int) -> None:
        """Adds about `limit` bytes of the source to the transcript, from its `position`, and advances that."""
        raise NotImplementedError

    def _walk(self, folder: str, pattern: Sequence[str], slugs: tuple[str, ...] = ()) -> Iterator[Source]:
        matches = re.compile(pattern[0]).fullmatch
        names = sorted(filter(matches, names_in(folder)), reverse=True)
        # A hook may run out of time half way. Starting elsewhere each time, it still gets to see every file.
        start = 0 if self.names_files_by_time or not names else int.from_bytes(os.urandom(4)) % len(names)
        for name in names[start:] + names[:start]:
            if slugs and not slug(name).startswith(slugs):
                continue
            path = f"{folder}{os.sep}{name}"
            if pattern[1:]:
                yield from self._walk(path, pattern[1:])
            elif source := file_source(self.editor, path):
                yield source


class LinesReader(Reader):
    """Streams a file that has one JSON record on each line."""

    can_skip = True

    def begin(self, source: Source, transcript: Transcript) -> None:
        """Fills in what the file's path says."""

    def may_matter(self, line: bytes) -> bool:
        """A quick test that saves parsing tools' output, which is most of a transcript."""
        return True

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        """Adds one record to the transcript. `key` is for an entry that has no id of its own."""
        raise NotImplementedError

    def read(self, source: Source, transcript: Transcript, limit: int) -> None:
        self.begin(source, transcript)
        if transcript.position > source.size:
            transcript.position = 0  # The editor has rewritten it.
        end = transcript.position + limit
        with open_to_read(source.path) as file:
            file.seek(transcript.position)
            while transcript.position < end:
                line = file.readline(MAX_LINE_BYTES)
                if _is_within_limits(line) and self.may_matter(line):
                    with contextlib.suppress(*UNKNOWN_SHAPE):
                        self.take(parse(line), transcript, f"@{transcript.position}")
                if transcript.is_subagent or (len(line) < MAX_LINE_BYTES and not line.endswith(b"\n")):
                    transcript.is_complete = True  # A half-written last line is read again next time.
                    return
                transcript.position += len(line)


def _is_within_limits(line: bytes) -> bool:
    """A longer line arrives in pieces, none of which is a record. One of tiny values takes 25 times its size parsed."""
    return len(line) <= MAX_LINE_VALUES or (
        len(line) < MAX_LINE_BYTES and sum(map(line.count, b",[{")) <= MAX_LINE_VALUES
    )


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def file_source(editor: str, path: str) -> Source | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return Source(editor, path, status.st_mtime, status.st_size) if stat.S_ISREG(status.st_mode) else None


def open_to_read(path: str) -> BinaryIO:
    # Without O_NONBLOCK, opening a named pipe would wait for a writer.
    flags = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
    return open(os.open(path, flags), "rb", buffering=64 * 1024)


def parse(data: bytes) -> Record:
    return json.loads(data.decode("utf-8", "replace").removeprefix("\ufeff"))


def slug(path: str) -> str:
    """Reduces a path, or an editor's name for it, to what all editors' names have in common."""
    return re.sub("[^a-z0-9]+", "-", path.lower()).strip("-")


def stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def seconds(value: object) -> float:
    """Converts an ISO time, or milliseconds since 1970. Returns 0 for anything else."""
    try:
        found = value / 1000 if isinstance(value, int | float) else datetime.fromisoformat(string(value)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
    return found if 0 < found < _YEAR_3000 else 0
