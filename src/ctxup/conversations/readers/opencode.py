"""OpenCode: the tables `session`, `message` and `part` of `opencode.db`. Its other tables hold credentials."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from ctxup.base.project_root import is_inside
from ctxup.conversations.model import ANSWER, NO_EXIT_CODE, PROMPT, SUMMARY, Source, Transcript
from ctxup.conversations.readers.base import (
    MAX_LINE_BYTES,
    UNKNOWN_SHAPE,
    Reader,
    Record,
    file_source,
    open_to_read,
    seconds,
    string,
)
from ctxup.conversations.readers.messages import Tools, own_words

_TOOLS = Tools("opencode", edit=("patch", "multiedit"))
_TABLES = ("session", "message", "part")
_LOCK_SECONDS = 0.02
_SESSIONS = "SELECT id, time_updated, directory FROM session WHERE parent_id IS NULL ORDER BY time_updated DESC"
_MESSAGES = """
SELECT id, time_created, CASE WHEN length(data) < ? THEN data END
FROM message WHERE session_id = ? AND time_created >= ? ORDER BY time_created, id
"""
_PARTS = "SELECT id, data FROM part WHERE message_id = ? AND length(data) < ? ORDER BY id"


class OpenCodeReader(Reader):
    editor = "opencode"

    def sources(self, folder: str, checkouts: Sequence[str] = ()) -> Iterator[Source]:
        path = os.path.join(folder, "opencode.db")
        if file_source(self.editor, path):
            with _opened(path) as database:
                for session, updated, directory in database.execute(_SESSIONS):
                    if checkouts and not any(is_inside(string(directory), checkout) for checkout in checkouts):
                        continue
                    # A session's own time does not change with each part, so their number is its size.
                    ((parts,),) = database.execute("SELECT count(*) FROM part WHERE session_id = ?", [session])
                    yield Source(self.editor, path, seconds(updated), parts, str(session))

    def read(self, source: Source, transcript: Transcript, limit: int) -> None:
        """`position` is the time of the first message that may still change."""
        with _opened(source.path) as database:
            for (folder,) in database.execute("SELECT directory FROM session WHERE id = ?", [source.session]):
                transcript.id, transcript.folder = source.session, string(folder)
            start, size = transcript.position, 0
            for key, created, data in database.execute(_MESSAGES, [MAX_LINE_BYTES, source.session, start]):
                with contextlib.suppress(*UNKNOWN_SHAPE):
                    message = json.loads(data)
                    if message["role"] == "assistant":
                        transcript.position = max(start, int(created))
                        if size > limit and transcript.position > start:
                            return
                    transcript.note_time(seconds(created))
                    for part_key, part in database.execute(_PARTS, [key, MAX_LINE_BYTES]):
                        size += len(part)
                        with contextlib.suppress(*UNKNOWN_SHAPE):
                            _take(message, json.loads(part), transcript, str(part_key))
        transcript.is_complete = True


def _take(message: Record, part: Record, transcript: Transcript, key: str) -> None:
    if part["type"] == "tool":
        state = part["state"]
        _TOOLS.add_call(transcript, key, part["tool"], state["input"])
        exit_code = int((state.get("metadata") or {}).get("exit") or 0)
        transcript.fail(key, NO_EXIT_CODE if state["status"] == "error" else exit_code)
    elif part["type"] != "text" or part.get("synthetic") or part.get("ignored"):
        return
    elif message["role"] == "user":
        transcript.add(key, PROMPT, own_words(_unquoted(part["text"])))
    else:
        transcript.add(key, SUMMARY if message.get("summary") is True else ANSWER, string(part["text"]))


def _unquoted(prompt: str) -> str:
    """Undoes the quoting that `opencode run` gives to an argument with a space."""
    inner = prompt.strip()[1:-1]
    is_quoted = prompt.strip() == f'"{inner}"' and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else prompt


@contextlib.contextmanager
def _opened(path: str) -> Iterator[sqlite3.Connection]:
    """Opens the database so that it can only be read, and only in `_TABLES`. Its errors become OSError."""
    with open_to_read(path) as file:
        uses_log = file.read(19)[18:] == b"\2"
    # Even a read-only connection would create the write-ahead log. Without one, OpenCode is not running.
    mode = "immutable=1" if uses_log and not os.path.exists(f"{path}-wal") else "mode=ro"
    try:
        with contextlib.closing(
            sqlite3.connect(f"{Path(path).as_uri()}?{mode}", timeout=_LOCK_SECONDS, uri=True)
        ) as database:
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            database.set_authorizer(_authorize)
            yield database
    except sqlite3.Error as error:
        raise (BlockingIOError if "locked" in str(error) else OSError)(str(error)) from error


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    is_allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
    return (
        sqlite3.SQLITE_OK if is_allowed or (action == sqlite3.SQLITE_READ and table in _TABLES) else sqlite3.SQLITE_DENY
    )


READER = OpenCodeReader()
