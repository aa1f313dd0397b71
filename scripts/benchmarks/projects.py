"""One command over many repositories."""

import subprocess
from pathlib import Path

from benchmarks.process import baseline_in, median, run

_SETUP = ("setup", "--provider", "local", "--editors", "claude,codex,cursor,vscode,windsurf", "--no-verify")
# Each refresh changes the level, so that every rule file is really written.
_LEVELS = ("enhanced", "standard") * 4 + ("enhanced",)
_COMMANDS = {
    "setup": [(*_SETUP, "--scan", "src")],
    "refresh": [("update-rules", "--all-projects", "--rules", level) for level in _LEVELS],
    "status": [("status", "--all-projects", "--check")] * 3,
    "uninstall": [("uninstall", "--all-projects")],
}


def measure(ctxup: Path, scratch: Path) -> list[tuple[str, str]]:
    programs = [each for each in (ctxup, baseline_in(scratch)) if each]
    rows = []
    for count in (20, 200):
        homes = {program: scratch / f"projects-{count}-{index}" for index, program in enumerate(programs)}
        for home in homes.values():
            for number in range(count):
                subprocess.run(["git", "init", "--quiet", home / "src" / f"r{number}"], check=True)
        figures, seconds = [], {}
        for name, runs in _COMMANDS.items():
            # In turns, so that whatever else the machine does falls on both alike.
            turns = [[run([program, *arguments], home) for program, home in homes.items()] for arguments in runs]
            ours, *baseline = (median(costs).seconds for costs in zip(*turns, strict=True))
            seconds[name] = ours
            against = "".join(f" ({ours / each:.2f} times the baseline's {each:.2f} s)" for each in baseline)
            figures.append(f"{name} {ours:.2f} s{against}")
        figures.append(f"uninstall takes {seconds['uninstall'] / seconds['setup']:.2f} times the setup")
        rows.append((f"{count} repositories", "; ".join(figures)))
    return rows
