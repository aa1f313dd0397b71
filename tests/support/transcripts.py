"""Small transcripts in the shapes that the editors write. tests/real_clients/test_conversations.py has real ones."""

import json
import os
import re
import sqlite3
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime


def slug(folder):
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")


class Lines:
    """A JSON Lines file that was last written `age` seconds ago."""

    def __init__(self, path, age=600):
        self.path, self.time = path, time.time() - age
        path.parent.mkdir(parents=True, exist_ok=True)

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        self.time += 0.01
        os.utime(self.path, (self.time, self.time))
        return self

    def write(self, *records):
        return self.raw(b"".join(json.dumps(each, separators=(",", ":")).encode() + b"\n" for each in records))


class Claude(Lines):
    def __init__(self, sandbox, folder=None, *, branch="master", age=600, id=None):
        self.id, self.folder, self.branch = id or str(uuid.uuid4()), folder or sandbox.project, branch
        super().__init__(sandbox.home / ".claude/projects" / slug(self.folder) / f"{self.id}.jsonl", age)

    def record(self, kind, content, **more):
        about = {"uuid": str(uuid.uuid4()), "timestamp": iso(self.time), "sessionId": self.id, "isSidechain": False}
        where = {"cwd": str(self.folder), "gitBranch": self.branch}
        return {"type": kind, "message": {"role": kind, "content": content}, **about, **where, **more}

    def user(self, content, **more):
        return self.write(self.record("user", content, **more))

    def answer(self, text, **more):
        return self.write(self.record("assistant", [{"type": "text", "text": text}], **more))

    def call(self, name, **arguments):
        self.last_call = f"toolu_{uuid.uuid4().hex}"
        block = {"type": "tool_use", "id": self.last_call, "name": name, "input": arguments}
        return self.write(self.record("assistant", [block]))

    def result(self, output="ok", error=False):
        return self.user([{"tool_use_id": self.last_call, "type": "tool_result", "content": output, "is_error": error}])

    def run(self, command, code=0, output="OUTPUT"):
        return self.call("Bash", command=command).result(f"Exit code {code}\n{output}" if code else output, bool(code))

    def edit(self, name):
        return self.call("Edit", file_path=str(self.folder / name), old_string="a", new_string="BODY").result()

    def task(self, request="Add a discount to the cart"):
        return self.user(request).edit("cart.py").run("pytest tests/test_cart.py", 1).answer("One test still fails.")


class Codex(Lines):
    def __init__(self, sandbox, folder=None, *, age=300, **header):
        self.id = str(uuid.uuid4())
        super().__init__(sandbox.home / f".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-{self.id}.jsonl", age)
        self.add("session_meta", id=self.id, cwd=str(folder or sandbox.project), git={"branch": "master"}, **header)

    def add(self, kind, /, **payload):
        return self.write({"timestamp": iso(self.time), "type": kind, "payload": payload})

    def item(self, **item):
        return self.add("event_msg", type="item_completed", item=item)

    def user(self, text):
        return self.item(type="UserMessage", id=uuid.uuid4().hex, content=[{"type": "text", "text": text}])

    def answer(self, text):
        return self.item(type="AgentMessage", id=uuid.uuid4().hex, content=[{"type": "Text", "text": text}])


class OpenCode:
    def __init__(self, sandbox, journal="wal"):
        self.path, self.folder = sandbox.home / ".local/share/opencode/opencode.db", sandbox.project
        self.time = int(time.time() - 600) * 1000
        self.path.parent.mkdir(parents=True)
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(
                f"""PRAGMA journal_mode = {journal};
                CREATE TABLE session (id PRIMARY KEY, parent_id, directory, time_updated);
                CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
                CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
                CREATE TABLE credential (value);"""
            )

    def execute(self, query, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(query, values)

    def message(self, session, role, *parts, parent=None, **more):
        self.time += 1
        self.execute("REPLACE INTO session VALUES (?, ?, ?, ?)", session, parent, str(self.folder), self.time)
        key = f"msg_{self.time}"
        self.execute(
            "INSERT INTO message VALUES (?, ?, ?, ?)", key, session, self.time, json.dumps({"role": role, **more})
        )
        for number, part in enumerate(parts):
            data = json.dumps({"type": "text", "text": part} if isinstance(part, str) else part)
            self.execute("INSERT INTO part VALUES (?, ?, ?, ?)", f"prt_{self.time}_{number}", key, session, data)
        return self
