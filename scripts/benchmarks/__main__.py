"""Runs the suites and prints a Markdown table. `scripts/benchmark` sets it up."""

import os
import platform
import sys
from functools import partial
from pathlib import Path

from benchmarks import (
    add,
    context,
    conversations,
    formats,
    hooks,
    indexing,
    launch,
    list_servers,
    many_servers,
    memory,
    projects,
    recall,
    startup,
    stores,
    triggers,
)

ctxup, peer, scratch = map(Path, sys.argv[1:4])
SUITES = {
    "add": partial(add.measure, peer=peer),
    "list": partial(list_servers.measure, peer=peer),
    "servers": many_servers.measure,
    "formats": formats.measure,
    "projects": projects.measure,
    "hooks": hooks.measure,
    "launch": launch.measure,
    "memory": memory.measure,
    "stores": stores.measure,
    "indexing": indexing.measure,
    "recall": recall.measure,
    "conversations": conversations.measure,
    "triggers": triggers.measure,
    "context": context.measure,
    "startup": startup.measure,
}
chosen = sys.argv[4:] or list(SUITES)
if unknown := set(chosen) - set(SUITES):
    sys.exit(f"There is no suite called {unknown.pop()}. Choose from: {', '.join(SUITES)}.")

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print("| What | Figure |\n|---|---|")
for name in chosen:
    for what, figure in SUITES[name](ctxup, scratch):
        print(f"| {what} | {figure} |", flush=True)
