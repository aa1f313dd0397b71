"""The prompt hook, a save and the growth of history, with every kind of store present.

To run this alone, from `scripts`: python -m benchmarks.stores PATH/TO/ctxup
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.hooks import timed_run
from benchmarks.memory import write_topics

PROJECT_TOPICS = 1_000
OTHER_TOPICS = 20
"""In each of the other stores: a package, another worktree, the workspace, the personal one and Claude Code's."""
_RUNS = 41


def measure(ctxup: Path, scratch: Path) -> list[tuple[str, str]]:
    home = scratch.resolve() / "stores"
    env = {"HOME": str(home), "USERPROFILE": str(home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    env["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", "")
    project = _create_stores(ctxup, home, env)
    hook, baseline = _prompt_hook(ctxup, project, env)
    save = _save(ctxup, project, env)
    small = home / "small"
    write_topics(small / ".opencontext", 10)
    growth = [_history_growth(ctxup, folder, home, env) for folder in (small, project)]
    return [
        (f"Stores: prompt hook, {PROJECT_TOPICS:,} topics", f"{hook:.1f} ms ({hook / baseline:.2f} times import json)"),
        (f"Stores: save, {PROJECT_TOPICS:,} topics", f"{save:.0f} ms"),
        ("Stores: history per 1 KB edit, 10 topics", f"{growth[0] / 1000:.1f} KB"),
        (f"Stores: history per 1 KB edit, {PROJECT_TOPICS:,} topics", f"{growth[1] / 1000:.1f} KB"),
    ]


def _create_stores(ctxup: Path, home: Path, env: dict[str, str]) -> Path:
    project, worktree = home / "work" / "app", home / "fix"

    def run(*argv: str | Path) -> None:
        subprocess.run(argv, cwd=project, env=env, check=True, capture_output=True)

    def write_others(folder: Path, prefix: str) -> None:
        write_topics(home / prefix, OTHER_TOPICS)
        folder.mkdir(parents=True, exist_ok=True)
        for file in (home / prefix).iterdir():
            file.rename(folder / f"{prefix}-{file.name}")

    write_topics(project / ".opencontext", PROJECT_TOPICS)
    write_others(project / "web" / ".opencontext", "package")
    run("git", "init", "-q")
    run("git", "add", "-A")
    run("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "-qm", "start")
    run("git", "worktree", "add", "-q", worktree)
    write_others(worktree / ".opencontext", "uncommitted")
    write_others(project.parent / ".opencontext", "workspace")
    write_others(home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory", "own")
    run(ctxup, "configure", "--editor-memory", "on")
    subprocess.run(
        [ctxup, "memory", "add", "mine", "--personal"], input=b"# Mine", env=env, check=True, capture_output=True
    )
    shown = subprocess.run([ctxup, "memory", "show", "mine", "--personal", "--json"], env=env, capture_output=True)
    write_others(home / Path(json.loads(shown.stdout)["topic"]["path"].removeprefix("~/")).parent, "personal")

    listing = subprocess.run([ctxup, "memory", "list", "--json"], cwd=project, env=env, capture_output=True)
    kinds = {topic["store"] for topic in json.loads(listing.stdout)["topics"]}
    if kinds != {"project", "package", "worktree", "workspace", "editor"}:
        raise RuntimeError(f"Only these stores were found: {kinds}")
    return project


def _prompt_hook(ctxup: Path, project: Path, env: dict[str, str]) -> tuple[float, float]:
    """Returns the median times of the hook, and of its interpreter importing json. They take turns."""
    prompt = (project / ".opencontext" / "topic-7.md").read_text(encoding="utf-8").splitlines()[1].partition(": ")[2]
    python = ctxup.read_text().partition("\n")[0].removeprefix("#!").split()[0]
    hook = [str(ctxup), "hook", "prompt", "--provider", "local", "--editor", "codex"]
    hooks, baselines = [], []
    for number in range(_RUNS + 3):
        taken, output = timed_run(hook, {"cwd": str(project), "prompt": prompt, "session_id": str(number)}, env)
        if "topic-7:" not in output:
            raise RuntimeError(f"The hook answered {output[:500]}")
        hooks.append(taken)
        baselines.append(timed_run([python, "-c", "import json"], {}, env)[0])
    return statistics.median(hooks[3:]) * 1000, statistics.median(baselines[3:]) * 1000


def _save(ctxup: Path, project: Path, env: dict[str, str]) -> float:
    """Returns the median time that a client waits for `save_context` to replace a topic."""
    pipe, times = subprocess.PIPE, []
    with subprocess.Popen([ctxup, "serve"], cwd=project, env=env, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdin and server.stdout
        hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}
        print(json.dumps(hello), file=server.stdin, flush=True)
        server.stdout.readline()
        for number in range(_RUNS):
            arguments = {"topic": f"topic-{100 + number}", "content": f"# Revised {number}\n\n" + "Some text. " * 90}
            call = {**hello, "method": "tools/call", "params": {"name": "save_context", "arguments": arguments}}
            started = time.perf_counter()
            print(json.dumps(call), file=server.stdin, flush=True)
            reply = server.stdout.readline()
            times.append(time.perf_counter() - started)
            if "Saved" not in reply:
                raise RuntimeError(f"save_context answered {reply[:500]}")
    return statistics.median(times) * 1000


def _history_growth(ctxup: Path, project: Path, home: Path, env: dict[str, str]) -> float:
    """Returns the bytes that history gains from each `memory add --replace` of one topic."""

    def size_after_edit(number: int) -> int:
        text = f"# Edit {number}\n\n" + "Some text. " * 90
        command = [str(ctxup), "memory", "add", "topic-1", "--replace"]
        subprocess.run(command, input=text.encode(), cwd=project, env=env, check=True, capture_output=True)
        return sum(file.stat().st_size for file in home.glob("**/memory-history-*/**/*") if file.is_file())

    sizes = [size_after_edit(number) for number in range(6)]
    return (sizes[-1] - sizes[0]) / (len(sizes) - 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for row in measure(Path(sys.argv[1]).absolute(), Path(folder)):
            print(*row, sep=": ")
