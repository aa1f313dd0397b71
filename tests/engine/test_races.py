"""Other ctxups, and the editor itself, writing at the same time."""

import json
import os
import subprocess
import threading
import time

import pytest

from support.configs import entry_of, load
from support.sandbox import CTXUP, write


@pytest.mark.slow
def test_sixteen_concurrent_adds_all_take_effect(sandbox):
    path = write(sandbox.home / ".cursor/mcp.json", original := '// mine\n{"mcpServers": {}}\n')
    names = [f"s{number}" for number in range(16)]

    for command in (["add", "--editors", "cursor", "--url", "https://example.com/mcp"], ["remove"]):
        runs = [subprocess.Popen([CTXUP, *command, "-q", name], env=sandbox.env) for name in names]
        assert [run.wait(240) for run in runs] == [0] * 16
        assert sorted(load(path)["mcpServers"]) == (sorted(names) if command[0] == "add" else [])

    assert path.read_text() == original
    assert len(sandbox.run("history", "--json").json["runs"]) == 32


def test_a_file_that_the_editor_rewrites_just_before_our_rename_is_planned_again(sandbox, monkeypatch):
    path = write(sandbox.home / ".claude.json", '{"starts": 0}')
    fsync, rewrites = os.fsync, []

    def editor_strikes(descriptor):
        if list(sandbox.home.glob("..claude.json*.tmp")) and len(rewrites) < 3:
            rewrites.append(path.stat())
            path.write_text(json.dumps({"starts": len(rewrites)}))
            # As within one tick of a coarse clock: the same size and the same time.
            os.utime(path, ns=(rewrites[0].st_atime_ns, rewrites[0].st_mtime_ns))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", editor_strikes)
    sandbox.run("add", "x", "--editors", "claude", "--", "run")
    assert load(path)["starts"] == 3 and entry_of(sandbox, "claude", "x")

    sandbox.run("undo")
    assert path.read_text() == '{"starts": 3}'


def test_a_torn_read_is_tried_again(sandbox, monkeypatch):
    path, sleep = sandbox.home / ".claude.json", time.sleep
    for torn in ("", '{"sta'):
        path.write_text(torn)
        os.utime(path, (time.time() + 60,) * 2)  # Brand new, however slowly this test runs.
        finish = threading.Lock()

        def editor_finishes(seconds, finish=finish):
            if finish.acquire(blocking=False):
                path.write_text('{"starts": 1}')
            sleep(seconds)

        monkeypatch.setattr(time, "sleep", editor_finishes)
        sandbox.run("add", "x", "--editors", "claude", "--", "run")
        assert finish.locked() and load(path)["starts"] == 1 and entry_of(sandbox, "claude", "x")
