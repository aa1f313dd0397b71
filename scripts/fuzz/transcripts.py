"""What must hold for any transcript: it can be indexed and handed off, and its text stays text."""

import contextlib
import json
import shutil
import sqlite3

from ctxup.base.host import Host
from ctxup.base.terminal_text import printable
from ctxup.conversations.handoff import MAX_CHARACTERS
from ctxup.conversations.history import open_history
from ctxup.conversations.locations import TRANSCRIPTS
from ctxup.conversations.readers import reader_of
from ctxup.conversations.readers.base import slug

READERS = list(map(reader_of, TRANSCRIPTS))  # They are imported now, so that the fuzzer instruments them.
FILES = {
    "claude": "{slug}/one.jsonl",
    "codex": "2026/01/01/rollout-one.jsonl",
    "gemini": "project/chats/session-one.jsonl",
    "qwen": "{slug}/chats/one.jsonl",
    "copilot-cli": "one/events.jsonl",
    "pi": "{slug}/one.jsonl",
    "droid": "{slug}/one.jsonl",
    "cursor": "{slug}/agent-transcripts/one/one.jsonl",
    "cline": "one/one.messages.json",
    "opencode": "opencode.db",
}
ODD_VALUES = [None, True, -1, 10**30, float("nan"), "", "\ud800\0</a>\x1b[2J", [], [None], [[]], {}, {"type": {}}]


def _with_odd_value(content, line_number, place, choice):
    """Replaces one value in one record. Changing bytes alone seldom leaves JSON that parses."""
    lines = content.split(b"\n")
    line_number %= len(lines)
    with contextlib.suppress(ValueError, RecursionError):
        record = [json.loads(lines[line_number])]
        places = list(_places(record))
        parent, key = places[place % len(places)]
        parent[key] = ODD_VALUES[choice]
        lines[line_number] = json.dumps(record[0]).encode()
    return b"\n".join(lines)


def _places(parent):
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        yield parent, key
        if isinstance(value, dict | list):
            yield from _places(value)


def check_transcripts(data, scratch):
    name, _, content = data[4:].partition(b"\n")
    editor = name.decode(errors="replace")
    if editor not in FILES:
        return
    if data[2] < len(ODD_VALUES):
        content = _with_odd_value(content, *data[:3])
    shutil.rmtree(scratch, ignore_errors=True)
    home, project = scratch / "home", scratch / "project"
    project.mkdir(parents=True)
    path = home / TRANSCRIPTS[editor].folder(str(home), {}) / FILES[editor].format(slug=slug(str(project)))
    _write(editor, path, content.replace(b'"@"', b'"%b"' % bytes(project)), project)
    host = Host("linux", home, project, {}, home / ".local/state/ctxup", home / "config", home / "cache", "ctxup")
    with open_history(host, None, editors=[editor]) as history:
        for _ in ("from the file", "from the index"):
            for conversation in list(history.recent()):
                text = history.handoff(conversation).text(str(project))
                assert len(text) <= MAX_CHARACTERS
                assert "</" not in text and printable(text) == text
            history.update()
        history.search(content[-40:].decode(errors="replace"), 3)
        for conversation in history.conversations():
            assert all(printable(entry.text) == entry.text for entry in history.entries(conversation))


def _write(editor, path, content, project):
    path.parent.mkdir(parents=True)
    if editor == "opencode":
        lines = content.split(b"\n")
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute(
                "CREATE TABLE session AS SELECT 'one' id, NULL parent_id, ? directory, 1 time_updated", [str(project)]
            )
            database.execute("CREATE TABLE message (id, session_id, time_created, data)")
            database.execute("CREATE TABLE part (id, message_id, session_id, data)")
            for number, (message, part) in enumerate(zip(lines[::2], lines[1::2], strict=False), 1):
                database.execute("INSERT INTO message VALUES (?1, 'one', ?1, CAST(?2 AS TEXT))", [number, message])
                database.execute("INSERT INTO part VALUES (?1, ?1, 'one', CAST(?2 AS TEXT))", [number, part])
        return
    if editor == "cline":
        session, _, content = content.partition(b"\n")
        path.with_name("one.json").write_bytes(session)
    if editor == "gemini":
        (path.parent.parent / ".project_root").write_bytes(bytes(project))
    path.write_bytes(content)
