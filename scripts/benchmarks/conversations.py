"""Indexing, searching and handing off generated Claude Code transcripts, beside navcom.

CTXUP_BENCH_MEGABYTES chooses the sizes (default "100,1000"), and CTXUP_BENCH_HUGE the size of the single transcript
for the memory check (default 2000; 0 skips it). Alone: python -m benchmarks.conversations CTXUP [NAVCOM]
"""

import itertools
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.process import Cost, environment, median, put, run

NAVCOM = Path(__file__).parents[2] / ".cache/navcom/bin/navcom"
# Without these, navcom changes the editors' settings and installs a daily job.
_TAME = ("env", "NAVCOM_NO_DAILY=1", "NAVCOM_NO_RETENTION_FIX=1", "NAVCOM_NO_SKILLS=1")
_FILE_BYTES = 850_000
_PROJECTS = 8
_REPEATS = 9
_NEEDLE = "zanzibar quokka"


def measure(ctxup: Path, scratch: Path, navcom: Path = NAVCOM) -> Iterator[tuple[str, str]]:
    for size in map(int, os.environ.get("CTXUP_BENCH_MEGABYTES", "100,1000").split(",")):
        home = scratch / f"conversations-{size}"
        for what, figure in _measure_history(ctxup, navcom, home, size):
            yield f"Conversations, {size:,} MB: {what}", figure
        shutil.rmtree(home)
    if size := int(os.environ.get("CTXUP_BENCH_HUGE", "2000")):
        home = scratch / "conversations-huge"
        project = _Writer(home).fill(size, size * 10**6)
        handoff = run([ctxup, "handoff"], home, project)
        first = run([ctxup, "configure", "--yes", "--conversations", "on"], home, project)
        yield f"Conversations, one transcript of {size:,} MB", f"`handoff` {handoff}; first index {first}"
        shutil.rmtree(home)


def _measure_history(ctxup: Path, navcom: Path, home: Path, size: int) -> Iterator[tuple[str, str]]:
    writer = _Writer(home)
    project = writer.fill(size, _FILE_BYTES)
    yield "share of prose, commands and paths", f"{writer.prose / writer.written:.1%}"

    def repeated(*argv: str | Path) -> Cost:
        return median([run(argv, home, project) for _ in range(_REPEATS)])

    def hook(event: str) -> float:
        times = []
        for _ in range(_REPEATS):
            payload = json.dumps({"cwd": str(project), "session_id": str(uuid.uuid4()), "prompt": "Rename it"})
            argv = [ctxup, "hook", event, "--provider", "local", "--editor", "claude"]
            started = time.perf_counter()
            said = subprocess.check_output(argv, input=payload.encode(), env=environment(home))
            times.append(time.perf_counter() - started)
        if event == "start" and (b"Recently here" in said) != is_on:
            raise RuntimeError(f"The start hook said {said!r}.")
        return statistics.median(times) * 1000

    yield "`handoff` with no index", str(repeated(ctxup, "handoff"))
    is_on = False
    start_off, prompt_off = hook("start"), hook("prompt")
    first = run([ctxup, "configure", "--yes", "--conversations", "on"], home, project)
    is_on, peers_first = True, run([*_TAME, navcom, *_NEEDLE.split()], home, project)
    yield (
        "first index",
        f"{first}; navcom, which also indexes tool output, {peers_first} ({_ratio(first, peers_first)})",
    )
    index = home / ".local/share/ctxup-data/conversations"
    yield "size of the index", f"{(index / 'index.db').stat().st_size / 10**6:.1f} MB"

    for kind, query in (("rare", _NEEDLE), ("common", " ".join(writer.words[3:5]))):
        ours = [ctxup, "conversations", "search", "--all-projects", *query.split()]
        theirs = [*_TAME, navcom, *query.split()]
        for argv in (ours, theirs):
            if query.split()[0].encode() not in subprocess.check_output(argv, cwd=project, env=environment(home)):
                raise RuntimeError(f"{argv} found nothing.")
        pairs = [(run(ours, home, project), run(theirs, home, project)) for _ in range(_REPEATS)]
        own, peer = map(median, zip(*pairs, strict=True))
        yield f"search for two {kind} words", f"{own}; navcom {peer} ({_ratio(own, peer)})"
    yield "`handoff` with the index", str(repeated(ctxup, "handoff"))
    yield (
        "added to the start hook, and to a prompt",
        f"{hook('start') - start_off:.0f} ms, {hook('prompt') - prompt_off:.0f} ms",
    )
    shutil.rmtree(index)
    yield (
        "the same with all of it as a backlog",
        f"{hook('start') - start_off:.0f} ms, {hook('prompt') - prompt_off:.0f} ms",
    )


def _ratio(own: Cost, peer: Cost) -> str:
    return f"{own.seconds / peer.seconds:.2f} times"


class _Writer:
    """Writes conversations in which, as in real ones, nearly every byte is a tool's input or output."""

    def __init__(self, home: Path) -> None:
        self._home, self._random = home, random.Random(24)
        syllables = [a + b for a in "bcdfglmnprstv" for b in "aeiou"]
        self.words = ["".join(self._random.choices(syllables, k=2 + rank % 3)) for rank in range(20_000)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self._code = "\n".join(f'    {self._text(2).replace(" ", " = ")}("{self._text(4)}")' for _ in range(40_000))
        self.prose = self.written = 0

    def fill(self, megabytes: int, file_bytes: int) -> Path:
        """Returns the project of the latest conversation, which is in the last 20 days like all the others."""
        count = max(megabytes * 10**6 // file_bytes, 1)
        for number in range(count):
            project = self._home / "code" / f"project-{number % _PROJECTS}"
            put(project / ".git/HEAD", "ref: refs/heads/main\n")
            ended = time.time() - 600 - (count - 1 - number) / count * 20 * 86400
            self._conversation(project, file_bytes, ended, _NEEDLE if number == count // 2 else "")
        return project

    def _text(self, words: int) -> str:
        return " ".join(self._random.choices(self.words, cum_weights=self._weights, k=words))

    def _prose(self, words: int) -> str:
        text = self._text(words)
        self.prose += len(text)
        return text

    def _output(self, length: int) -> str:
        start = self._random.randrange(len(self._code) - length)
        return self._code[start : start + length]

    def _conversation(self, project: Path, size: int, ended: float, needle: str) -> None:
        own_id = str(uuid.uuid4())
        path = self._home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / f"{own_id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        about = {"isSidechain": False, "cwd": str(project), "sessionId": own_id, "gitBranch": "main"}
        about["timestamp"] = datetime.fromtimestamp(ended, UTC).isoformat()
        goal = self.written + size
        with path.open("w", encoding="utf-8") as file:
            while self.written < goal:
                for role, content, more in self._turn(project, needle):
                    record = {"type": role, "message": {"role": role, "content": content}, "uuid": str(uuid.uuid4())}
                    self.written += file.write(json.dumps({**record, **about, **more}, separators=(",", ":")) + "\n")
                needle = ""
        os.utime(path, (ended, ended))

    def _turn(self, project: Path, needle: str) -> Iterator[tuple[str, object, dict[str, object]]]:
        yield "user", f"{self._prose(35)} {needle}", {}
        for step in range(12):
            key, file = f"toolu_{uuid.uuid4().hex}", f"{project}/src/{self._prose(1)}.py"
            name, arguments = [
                ("Read", {"file_path": file}),
                ("Bash", {"command": f"make {self._prose(6)}"}),
                ("Edit", {"file_path": file, "old_string": self._output(300), "new_string": self._output(500)}),
            ][step % 3]
            yield "assistant", [{"type": "tool_use", "id": key, "name": name, "input": arguments}], {}
            failed, output = step == 10, self._output(self._random.randrange(500, 11_000))
            result = {"tool_use_id": key, "type": "tool_result", "content": "Exit code 1\n" * failed + output}
            yield "user", [{**result, "is_error": failed}], {"toolUseResult": {"stdout": output}}
        yield "assistant", [{"type": "text", "text": self._prose(130)}], {}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        programs = [Path(each).absolute() for each in sys.argv[1:3]]
        for what, figure in measure(programs[0], Path(temporary).resolve(), *programs[1:]):
            print(f"| {what} | {figure} |", flush=True)
