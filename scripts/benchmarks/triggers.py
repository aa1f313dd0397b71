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

_LESSONS, _TOPICS = 50, 200
_STORE_SIZE, _STORES = 10, 500
_RULES_OF_LESSONS = """
import json, sys
from ctxup.memory.model.topic import Topic

json.dump([" ".join(Topic("", text).prevention.split()) for text in json.load(sys.stdin)], sys.stdout)
"""
# For each command line, the rules that pause it with the triggers that `ctxup remember RULE` saves.
_PAUSING_RULES = """
import json, sys
from ctxup.memory.model.command_trigger import Commands, CommandTrigger
from ctxup.memory.model.lesson import Lesson
from ctxup.memory.model.topic import Topic

rules, lines = json.load(sys.stdin)
saved = {name: Lesson(rule, "", "", "", "", rule).triggers(Topic("", ""), "") for name, rule in rules.items()}
triggers = {name: [CommandTrigger(words) for words in each.commands] for name, each in saved.items()}
pausing = [
    [name for name, own in triggers.items() if any(each.matches(commands) for each in own)]
    for commands in map(Commands, lines)
]
json.dump(pausing, sys.stdout)
"""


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
        ("Derived triggers, in stores of ten rules", _pauses(ctxup, rules, queries)),
        # The derivation was tuned on the other rules. docs/benchmarks.md says how far these were held out.
        ("Derived triggers, second half of the rules", _pauses(ctxup, rules[1::2], queries)),
    ]


def _opening(ctxup: Path, scratch: Path, lessons: list[dict[str, str]]) -> str:
    home = scratch / "opening"
    store = home / "project/.opencontext"
    write_topics(store, _TOPICS - _LESSONS)
    texts = []
    for number in range(_LESSONS):
        # The set has fewer lessons than are needed, so some come twice, with a number to tell their rules apart.
        text = lessons[number % len(lessons)]["text"].rstrip() + (f" ({number})" if number >= len(lessons) else "")
        put(store / f"lesson-{number}.md", text)
        texts.append(text)
    rules = _ask(ctxup, _RULES_OF_LESSONS, texts)
    hook = [str(ctxup), "hook", "start", "--provider", "local", "--editor", "claude"]
    payload = json.dumps({"cwd": str(store.parent), "session_id": "first"})
    reply = subprocess.run(hook, input=payload, env=environment(home), capture_output=True, text=True, check=True)
    opening = json.loads(reply.stdout)["hookSpecificOutput"]["additionalContext"]
    shown = sum(rule in opening.replace("&lt;", "<") for rule in rules)
    return f"{shown} of {_LESSONS} whole, in {len(opening):,} characters"


def _pauses(ctxup: Path, rules: list[dict[str, Any]], queries: list[dict[str, Any]]) -> str:
    """A real command is paused wrongly if a rule of the store matches it, and it breaks none of the store's rules."""
    texts = {rule["name"]: rule["text"] for rule in rules}
    by_kind: dict[str, list[tuple[dict[str, Any], set[str]]]] = {"violation": [], "near-miss": [], "real": []}
    pausing = _ask(ctxup, _PAUSING_RULES, [texts, [query["text"] for query in queries]])
    for query, names in zip(queries, pausing, strict=True):
        by_kind[query["kind"]].append((query, set(names)))
    caught = [bool(by & {*each["relevant"]}) for each, by in by_kind["violation"] if texts.keys() & each["relevant"]]
    near = [each["of"] in by for each, by in by_kind["near-miss"] if each["of"] in texts]
    chance = random.Random(0)
    stores = [set(chance.sample(sorted(texts), _STORE_SIZE)) for _ in range(_STORES)]
    wrong = statistics.mean(
        bool(by & store) and store.isdisjoint(each["relevant"]) for store in stores for each, by in by_kind["real"]
    )
    return (
        f"violations paused {sum(caught)} of {len(caught)} ({statistics.mean(caught):.0%}), near misses {sum(near)} of "
        f"{len(near)}, real commands paused wrongly {wrong:.1%}"
    )


def _ask(ctxup: Path, script: str, given: object) -> Any:
    """Runs the script in the Python that ctxup is installed in, with JSON on its stdin and stdout."""
    python = ctxup.read_text().partition("\n")[0].removeprefix("#!").split()[0]
    done = subprocess.run(
        [python, "-I", "-c", script], input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for what, figure in measure(Path(sys.argv[1]).absolute(), Path(temporary)):
            print(f"{what}: {figure}")
