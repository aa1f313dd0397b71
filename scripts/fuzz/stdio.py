"""What the memory's stdio server must do with any input: survive it, and answer each request exactly once."""

import json
import shutil
from collections import Counter

from ctxup.base.host import Host
from ctxup.memory.mcp.stdio import ClientSession
from ctxup.memory.projects import Projects

HELLO = b'{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-03-26",%b}}'
GREETINGS = [[], [HELLO % b'"capabilities":{}'], [HELLO % b'"capabilities":{"roots":{"listChanged":true}}']]


class ScratchProjects(Projects):
    def choose(self, project_path, client_roots):
        # A fuzzed root could name any real folder, which a save would then write to.
        return super().choose(project_path, [])


def check_stdio(data, scratch):
    if len(data) < 4:
        return
    shutil.rmtree(scratch, ignore_errors=True)
    home, project = scratch / "home", scratch / "project"
    (project / ".opencontext").mkdir(parents=True)
    host = Host("linux", home, project, {}, home / "state", home / "config", home / "cache", "ctxup")
    lines, written = GREETINGS[data[0] % len(GREETINGS)] + data[4:].split(b"\n"), []

    connection = ClientSession(lambda: ScratchProjects(host, set_up=list), written.append)
    for line in lines:
        connection.receive(line)
    connection.close()

    assert all(line.isascii() and line.index(b"\n") == len(line) - 1 for line in written)
    sent = [message for line in written for message in members(json.loads(line, parse_constant=int))]
    answers = [message for message in sent if "method" not in message]
    for answer in answers:
        assert answer["jsonrpc"] == "2.0" and ("result" in answer) != ("error" in answer)
        assert answer.get("error", {}).get("code") != -32603, "a call raised an exception"

    received = [message for line in lines for message in members(parsed(line))]
    asked = Counter(map(id_of, filter(is_request, received)))
    answered = Counter(id_of(answer) for answer in answers if answer["id"] is not None)
    has_cancelled = any(isinstance(each, dict) and each.get("method") == "notifications/cancelled" for each in received)
    assert answered <= asked if has_cancelled else answered == asked
    unusable = sum(not isinstance(message, dict) for message in received)
    assert sum(answer["id"] is None for answer in answers) >= unusable


def parsed(line):
    try:
        return json.loads(line.decode())
    except (ValueError, RecursionError):
        return None


def members(value):
    return value if value and isinstance(value, list) else [value]


def is_request(message):
    return isinstance(message, dict) and "method" in message and type(message.get("id")) in (int, str)


def id_of(message):
    return repr(message["id"])
