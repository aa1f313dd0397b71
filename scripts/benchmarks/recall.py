"""How often the prompt hook brings the right topic, and how often it brings one for an unrelated prompt.

CTXUP_RECALL_DATA names a folder of JSON files, each with `topics` (name, text) and `queries` (text, and `relevant`,
which is empty for an unrelated prompt). A topic's `model_keywords` go into its frontmatter. A set with a `language` is
split into stores of ten topics, and one whose queries are command lines is left to the triggers suite.

If CTXUP_RECALL_MODEL names a folder with the embedding model, hybrid search is measured too.
To run this alone, from `scripts`: python -m benchmarks.recall PATH/TO/ctxup
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

_FIRST_SETS = ("adr-commits", "lessons-neon", "precisionmembench")


class Outcome(NamedTuple):
    relevant: list[str]
    recalled: list[str]
    searched: list[str]


def measure(ctxup: Path, scratch: Path) -> list[tuple[str, str]]:
    if not (folder := os.environ.get("CTXUP_RECALL_DATA")):
        return [("Recall", "skipped, because CTXUP_RECALL_DATA is not set")]
    sets = {path.stem: json.loads(path.read_bytes()) for path in sorted(Path(folder).glob("*.json"))}
    sets = {name: data for name, data in sets.items() if not any("triggers" in each for each in data["topics"])}
    if not sets:
        raise RuntimeError(f"{folder} holds no data set.")
    model, rows = os.environ.get("CTXUP_RECALL_MODEL", ""), []
    for search in ("keyword", "hybrid") if model else ("keyword",):
        outcomes = {}
        for name, data in sets.items():
            homes = (scratch / f"recall-{search}-{name}-{number}" for number in count())
            chosen_model = model if search == "hybrid" else ""
            outcomes[name] = [
                each for store in _stores(data) for each in _run_set(ctxup, next(homes), store, chosen_model)
            ]
        groups = {name: [each] for name, each in outcomes.items()}
        if set(_FIRST_SETS) <= set(outcomes):
            groups[f"mean of {', '.join(_FIRST_SETS)}"] = [outcomes[name] for name in _FIRST_SETS]
        for name, group in groups.items():
            held_out = _figures([*map(_held_out, group)])
            rows.append((f"Recall, {search}: {name}", f"{_figures(group)}; held-out half: {held_out}"))
    return rows


def _stores(data: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the set as one store, or as stores of ten. Each gets its own queries and a share of the unrelated."""
    topics = [{**each, "text": _with_keywords(each)} for each in data["topics"]]
    size = 10 if "language" in data else len(topics)
    parts = [topics[start : start + size] for start in range(0, len(topics), size)]
    unrelated, stores = [query for query in data["queries"] if not query["relevant"]], []
    for number, part in enumerate(parts):
        names = {topic["name"] for topic in part}
        own = [query for query in data["queries"] if names.intersection(query["relevant"])]
        share = unrelated[number * len(unrelated) // len(parts) : (number + 1) * len(unrelated) // len(parts)]
        stores.append({"topics": part, "queries": own + share})
    return stores


def _with_keywords(topic: dict[str, str]) -> str:
    keywords = topic.get("model_keywords")
    return topic["text"].replace("---\n", f"---\nkeywords: {keywords}\n", 1) if keywords else topic["text"]


def _held_out(outcomes: list[Outcome]) -> list[Outcome]:
    """Returns every second query of each kind. The ranking's constants were chosen on the others."""
    labelled = [each for each in outcomes if each.relevant]
    return labelled[1::2] + [each for each in outcomes if not each.relevant][1::2]


def _figures(sets: list[list[Outcome]]) -> str:
    def reciprocal_rank(outcome: Outcome) -> float:
        return next((1 / rank for rank, name in enumerate(outcome.searched, 1) if name in outcome.relevant), 0)

    mean = statistics.mean
    labelled = [[each for each in outcomes if each.relevant] for outcomes in sets]
    right = mean(mean(bool({*each.recalled} & {*each.relevant}) for each in outcomes) for outcomes in labelled)
    false = mean(mean(bool(each.recalled) for each in outcomes if not each.relevant) for outcomes in sets)
    rank = mean(mean(map(reciprocal_rank, outcomes)) for outcomes in labelled)
    return f"right {right:.1%}, false {false:.1%}, search's mean reciprocal rank {rank:.2f}"


def _run_set(ctxup: Path, home: Path, data: dict[str, Any], model: str) -> list[Outcome]:
    project = home / "project"
    for folder in (".git", ".opencontext"):
        (project / folder).mkdir(parents=True)
    for topic in data["topics"]:
        (project / ".opencontext" / f"{topic['name']}.md").write_text(topic["text"], encoding="utf-8")
    env = {"HOME": str(home), "USERPROFILE": str(home), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}

    def run(*arguments: str, stdin: str = "") -> str:
        options: dict[str, Any] = {"cwd": project, "env": env, "input": stdin, "encoding": "utf-8"}
        return str(subprocess.run([ctxup, *arguments], stdout=subprocess.PIPE, check=True, **options).stdout)

    if model:
        run("configure", "--search", "hybrid", "--model-dir", os.path.abspath(model))
    searched = _search(ctxup, project, env, {query["text"] for query in data["queries"] if query["relevant"]})
    outcomes = []
    for number, query in enumerate(data["queries"]):
        payload = json.dumps({"prompt": query["text"], "session_id": str(number)})
        reply = json.loads(run("hook", "prompt", "--provider", "local", "--editor", "claude", stdin=payload) or "{}")
        notes = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        recalled = [topic or lesson for topic, lesson in re.findall(r"(?m)^Topic (\S+): |\(topic (\S+)\)", notes)]
        outcomes.append(Outcome(query["relevant"], recalled, searched.get(query["text"], [])))
    return outcomes


def _search(ctxup: Path, project: Path, env: dict[str, str], queries: set[str]) -> dict[str, list[str]]:
    """Returns the names that `search_context` gives for each query."""
    pipe, found = subprocess.PIPE, {}
    with subprocess.Popen([ctxup, "serve"], cwd=project, env=env, stdin=pipe, stdout=pipe, encoding="utf-8") as server:

        def ask(method: str, **params: object) -> Any:
            assert server.stdout
            request = {"jsonrpc": "2.0", "id": len(found), "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        for query in queries:
            reply = ask("tools/call", name="search_context", arguments={"query": query})
            found[query] = re.findall(r"(?m)^- \*\*(.+?)\*\*", reply["content"][0]["text"])
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for what, figure in measure(Path(sys.argv[1]).absolute(), Path(temporary).resolve()):
            print(f"| {what} | {figure} |")
