"""Whether lessons are there when they matter: their rules in the opening, and the pauses derived from their wording.

It reads two sets in CTXUP_RECALL_DATA. `commands.json` has rules as `topics`, and command lines as `queries`, each of
the `kind` violation, near-miss (of the rule in `of`) or real. `one-line-lessons.json` has lessons as they are saved.
To run this alone, from `scripts`: python -m benchmarks.triggers PATH/TO/ctxup
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.memory import write_topics
from benchmarks.process import environment, put

from ctxup.memory.model.command_trigger import Commands, CommandTrigger
from ctxup.memory.model.lesson import Lesson
from ctxup.memory.model.topic import Topic

_LESSONS, _TOPICS = 50, 200
_STORE_SIZE, _STORES = 10, 500


def measure(ctxup: Path, scratch: Path) -> list[tuple[str, str]]:
    if not (folder := os.environ.get("CTXUP_RECALL_DATA")):
        return [("Triggers", "skipped, because CTXUP_RECALL_DATA is not set")]
    lessons, commands = (
        json.loads(Path(folder, f"{name}.json").read_bytes()) for name in ("one-line-lessons", "commands")
    )
    rules, queries = commands["topics"], commands["queries"]
    return [
        (
            f"Rules in the opening, {_LESSONS} lessons among {_TOPICS} topics",
            _opening(ctxup, scratch, lessons["topics"]),
        ),
        ("Derived triggers, in stores of ten rules", _pauses(rules, queries)),
        # The derivation was tuned on the other rules. docs/benchmarks.md says how far these were held out.
        ("Derived triggers, second half of the rules", _pauses(rules[1::2], queries)),
    ]


def _opening(ctxup: Path, scratch: Path, lessons: list[dict[str, str]]) -> str:
    home = scratch / "opening"
    store = home / "project/.opencontext"
    write_topics(store, _TOPICS - _LESSONS)
    rules = []
    for number in range(_LESSONS):
        # The set has fewer lessons than are needed, so some come twice, with a number to tell their rules apart.
        text = lessons[number % len(lessons)]["text"].rstrip() + (f" ({number})" if number >= len(lessons) else "")
        put(store / f"lesson-{number}.md", text)
        rules.append(" ".join(Topic("", text).prevention.split()))
    hook = [str(ctxup), "hook", "start", "--provider", "local", "--editor", "claude"]
    payload = json.dumps({"cwd": str(store.parent), "session_id": "first"})
    reply = subprocess.run(hook, input=payload, env=environment(home), capture_output=True, text=True, check=True)
    opening = json.loads(reply.stdout)["hookSpecificOutput"]["additionalContext"]
    shown = sum(rule in opening.replace("&lt;", "<") for rule in rules)
    return f"{shown} of {_LESSONS} whole, in {len(opening):,} characters"


def _pauses(rules: list[dict[str, Any]], queries: list[dict[str, Any]]) -> str:
    """A real command is paused wrongly if a rule of the store matches it, and it breaks none of the store's rules."""
    triggers = {rule["name"]: _derived(rule["text"]) for rule in rules}
    by_kind: dict[str, list[tuple[dict[str, Any], set[str]]]] = {"violation": [], "near-miss": [], "real": []}
    for query in queries:
        commands = Commands(query["text"])
        pausing = {name for name, own in triggers.items() if any(each.matches(commands) for each in own)}
        by_kind[query["kind"]].append((query, pausing))
    caught = [bool(by & {*each["relevant"]}) for each, by in by_kind["violation"] if triggers.keys() & each["relevant"]]
    near = [each["of"] in by for each, by in by_kind["near-miss"] if each["of"] in triggers]
    chance = random.Random(0)
    stores = [set(chance.sample(sorted(triggers), _STORE_SIZE)) for _ in range(_STORES)]
    wrong = statistics.mean(
        bool(by & store) and store.isdisjoint(each["relevant"]) for store in stores for each, by in by_kind["real"]
    )
    return (
        f"violations paused {sum(caught)} of {len(caught)} ({statistics.mean(caught):.0%}), near misses {sum(near)} of "
        f"{len(near)}, real commands paused wrongly {wrong:.1%}"
    )


def _derived(rule: str) -> list[CommandTrigger]:
    """Returns the triggers that `ctxup remember RULE` saves."""
    saved = Lesson(rule, "", "", "", "", rule).triggers(Topic("", ""), "")
    return [CommandTrigger(each) for each in saved.commands]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for what, figure in measure(Path(sys.argv[1]).absolute(), Path(temporary)):
            print(f"{what}: {figure}")
