"""The commands that go over every server, with 100 and with 1,000 of them in three editors."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.process import Cost, median, put, run

_EDITORS = "claude,cursor,codex"
_RUNS = 3
# Each command starts from what the one before it left.
_COMMANDS = {
    "copy --all": ("copy", "--all", "--editors", _EDITORS, "--yes"),
    "list": ("list",),
    "export": ("export",),
    "secure": ("secure", "--yes"),
}


def measure(ctxup: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    few, many = (_costs(ctxup, scratch / f"servers-{count}", count) for count in (100, 1000))
    for name in _COMMANDS:
        small, large = median(few[name]).seconds, median(many[name]).seconds
        yield f"`{name}`, 100 and 1,000 servers in three editors", f"{small:.2f} s and {large:.2f} s"


def _costs(ctxup: Path, home: Path, count: int) -> dict[str, list[Cost]]:
    """Claude Code starts with all the servers, each with a token of its own."""
    entries = {
        f"server{number}": {"command": "run", "args": [str(number)], "env": {"API_TOKEN": f"tok{number:07}a1B2c3D4e5"}}
        for number in range(count)
    }
    costs: dict[str, list[Cost]] = {name: [] for name in _COMMANDS}
    for _ in range(_RUNS):
        shutil.rmtree(home, ignore_errors=True)
        put(home / ".claude.json", json.dumps({"mcpServers": entries}, indent=2))
        for name, arguments in _COMMANDS.items():
            costs[name].append(run([ctxup, *arguments], home))
        texts = [(home / file).read_text() for file in (".claude.json", ".cursor/mcp.json", ".codex/config.toml")]
        if any(text.count("{secret:") != count for text in texts):
            raise RuntimeError("Not every server was copied and secured.")
    return costs
