import re
import sys
import threading

import pytest

from ctxup.memory.store import files as writing

# The real server, which dies without any clean-up at the Nth call of the given function.
DYING = """
import os, sys
from ctxup.__main__ import main
function, left = sys.argv.pop(1), int(sys.argv.pop(1))
real = getattr(os, function)
def dying(*arguments):
    global left
    left -= 1
    if not left:
        os._exit(9)
    return real(*arguments)
setattr(os, function, dying)
main()
"""


@pytest.mark.slow
def test_eight_servers_saving_at_once_lose_nothing(sandbox, serve, tools):
    # Half have another cache, as a container that mounts the project would.
    elsewhere = {"XDG_CACHE_HOME": str(sandbox.root / "cache")}
    wires = [serve(env=elsewhere if number % 2 else None) for number in range(8)]
    for wire in wires:
        wire.greet()
    for turn in range(8):
        for number, wire in enumerate(wires):
            wire.ask("save_context", topic=f"t{number}-{turn}", content=f"# Title {number}-{turn}")
            wire.ask("save_context", topic="shared", content=f"# From {number}")
            wire.ask("search_context", query="title")
    answers = [wire.answer() for wire in wires for _ in range(24)]
    assert [answer for answer in answers if "Error" in answer or "Warning" in answer] == []
    expected = {f"t{number}-{turn}": f"Title {number}-{turn}" for number in range(8) for turn in range(8)}
    expected["shared"] = (tools.folder / "shared.md").read_text().removeprefix("# ")
    assert dict(re.findall(r"- \*\*(.+)\*\* .*\n  > (.+)", tools.index)) == expected
    assert {path.stem for path in tools.folder.iterdir()} == {*expected, "index", ".gitignore"}


@pytest.mark.parametrize(("function", "call", "text"), [("fsync", 1, "# Old"), ("replace", 2, "# New")])
def test_a_kill_during_a_save_leaves_whole_files_and_nothing_for_git(sandbox, serve, tools, function, call, text):
    tools.configure(history={"enabled": False})
    tools.save("a", "# Old")
    sandbox.repository()
    wire = serve(program=(sys.executable, "-c", DYING, function, str(call))).greet()
    wire.ask("save_context", topic="a", content="# New")
    assert wire.process.wait() == 9
    assert (tools.folder / ".ctxup-tmp/pending").exists()
    assert (tools.folder / "a.md").read_text() == text
    assert "> Old" in tools.index
    assert "??" not in sandbox.git("status", "--porcelain")

    tools.save("b", "# Next")
    assert f"> {text[2:]}" in tools.index
    assert sorted(path.name for path in tools.folder.iterdir()) == [".gitignore", "a.md", "b.md", "index.md"]


def test_where_a_folder_cannot_be_locked_a_file_in_the_cache_is(tools, monkeypatch):
    monkeypatch.setattr(writing, "_lock_folder_itself", lambda folder, held: False)
    tools.folder.mkdir()
    saver = threading.Thread(target=tools.save, args=("a", "text"))
    with writing.locked(tools.folder, tools.cache):
        saver.start()
        saver.join(0.2)
        assert list(tools.folder.iterdir()) == []
    saver.join()
    assert (tools.folder / "a.md").read_text() == "text"
