"""What a hook costs as a whole process, beside a Python that only imports json."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.memory import write_topics
from benchmarks.process import baseline_in

TOPICS = 1_000
TRIGGERS = 100
_RUNS = 41


def measure(ctxup: Path, scratch: Path) -> list[tuple[str, str]]:
    home, empty, project = (scratch / "hooks" / name for name in ("home", "empty", "project"))
    home.mkdir(parents=True)
    (empty / ".git").mkdir(parents=True)
    write_topics(project / ".opencontext", TOPICS)
    _add_triggers(project / ".opencontext")
    description = (project / ".opencontext" / "topic-7.md").read_text(encoding="utf-8").splitlines()[1]
    prompt = description.removeprefix("description: ")
    env = {"HOME": str(home), "USERPROFILE": str(home), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    # The baseline must be the very interpreter that runs the hook: another has other start-up files.
    python = ctxup.read_text().partition("\n")[0].removeprefix("#!").split()[0]

    def hook(event: str, provider: str) -> list[str]:
        return [str(ctxup), "hook", event, "--provider", provider, "--editor", "claude"]

    # It has the plain words of a trigger, so that the line has to be parsed.
    push = "git add -A && git push origin fix"
    large = f"{TOPICS:,} topics with {TRIGGERS} triggers"
    cases: dict[str, tuple[list[str], dict[str, object], str]] = {
        'python -c "import json"': ([python, "-c", "import json"], {}, ""),
        "prompt, no memory here": (hook("prompt", "local"), {"cwd": str(empty), "prompt": prompt}, "{}"),
        "tool call that is no search": (hook("tool", "contextstream"), _shell(empty, "ls"), "{}"),
        "before a command, no memory here": (hook("tool", "local"), _shell(empty, push), "{}"),
        "after a read, no memory here": (hook("after-tool", "local"), _read(empty), "{}"),
        f"before a command that matches nothing, {large}": (hook("tool", "local"), _shell(project, push), "{}"),
        f"after a read that matches nothing, {large}": (hook("after-tool", "local"), _read(project), "{}"),
        f"a pause, {large}": (hook("tool", "local"), _shell(project, "git push --force"), "paused this command"),
        f"prompt, {TOPICS:,} topics": (
            hook("prompt", "local"),
            {"cwd": str(project), "prompt": prompt},
            "topic-7:",
        ),
        f"start, {TOPICS:,} topics": (hook("start", "local"), {"cwd": str(project)}, "Not shown"),
    }
    if baseline := baseline_in(scratch):
        for what in ("prompt, no memory here", "tool call that is no search"):
            argv, payload, expected = cases[what]
            cases[f"{what}, baseline"] = ([str(baseline), *argv[1:]], payload, expected)
    # The cache is built a little at a time, and a file that has just changed is read again.
    warm_until = time.monotonic() + 4
    while time.monotonic() < warm_until:
        timed_run(hook("start", "local"), {"cwd": str(project)}, env)

    times: dict[str, list[float]] = {what: [] for what in cases}
    # In turns, so that whatever else the machine does falls on all alike.
    for number in range(_RUNS):
        for what, (argv, payload, expected) in cases.items():
            taken, output = timed_run(argv, {**payload, "session_id": f"{what} {number}"}, env)
            if expected not in output:
                raise RuntimeError(f"{what}: the hook answered {output[:500]}")
            times[what].append(taken)
    medians = [statistics.median(each) * 1000 for each in times.values()]
    clock = "elapsed" if sys.platform == "win32" else "CPU"
    return [
        (f"Hooks: {what}", f"{median:.1f} ms {clock} ({median / medians[0]:.2f} times)")
        for what, median in zip(cases, medians, strict=True)
    ]


def _add_triggers(folder: Path) -> None:
    """Gives half of TRIGGERS topics a command, and the others a glob."""
    for number in range(TRIGGERS):
        command = f"tool{number} run --force" if number else "git push --force"
        field = f"paths: ['src/part{number}/**/*.{{ts,py}}']" if number % 2 else f"commands: [{command}]"
        file = folder / f"topic-{number + 10}.md"
        file.write_text(file.read_text(encoding="utf-8").replace("status:", f"{field}\nstatus:", 1), encoding="utf-8")


def _shell(folder: Path, line: str) -> dict[str, object]:
    return {"cwd": str(folder), "tool_name": "Bash", "tool_input": {"command": line}}


def _read(folder: Path) -> dict[str, object]:
    return {"cwd": str(folder), "tool_name": "Read", "tool_input": {"file_path": str(folder / "src/app/main.py")}}


def timed_run(argv: list[str], payload: dict[str, object], env: dict[str, str]) -> tuple[float, str]:
    started = _clock()
    done = subprocess.run(argv, input=json.dumps(payload), env=env, capture_output=True, encoding="utf-8", check=True)
    return _clock() - started, done.stdout


def _clock() -> float:
    if sys.platform == "win32":
        return time.perf_counter()
    import resource

    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
