"""Generate the tables in docs/editors.md from the editors' adapters.

.venv/bin/python scripts/support_table.py           rewrite them
.venv/bin/python scripts/support_table.py --check   exit 1 if they are out of date
"""

import argparse
import difflib
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from ctxup.base.host import Host, System
from ctxup.base.launcher import ON_PATH
from ctxup.base.settings import AuthMode
from ctxup.editors.base import ConfigFile, Editor, Feature
from ctxup.editors.registry import EDITORS
from ctxup.hooks.event import BEFORE_TOOL, EVENTS, PROMPT, START, SUBAGENT
from ctxup.secrets.api_key import KeyStyle
from ctxup.servers.connection import connect
from ctxup.servers.model import Remote
from ctxup.servers.spec import Access, Destination

PAGE = Path(__file__).parents[1] / "docs" / "editors.md"
SERVER = "NAME"
REMOTE = Remote("https://example.com/mcp")
# A service that offers every way to sign in, so that only the editor limits the choice.
STYLE = KeyStyle("KEY", oauth=True)
SYSTEM_NAMES: dict[System, str] = {"linux": "Linux", "macos": "macOS", "windows": "Windows"}


class Tables:
    """What the adapters say about an empty home and an empty project."""

    def __init__(self, root: Path) -> None:
        home, self.project = root / "home", root / "project"
        self.hosts = {
            system: Host(system, home, self.project, {}, root, root, root, "ctxup") for system in SYSTEM_NAMES
        }
        self.host = self.hosts["linux"]

    def render(self) -> dict[str, str]:
        layouts = {
            "support": (self.support, "Entry", "Rules", "Hooks", "Skills"),
            "moments": (self.moments, "Start", "Prompt", "Before a command", "After a file", "Subagent"),
            "files": (self.files, "Id", "User file", "Project file", "Moved by"),
            "connections": (self.connections, "Auth in the user file", "Auth in the project file"),
            "rules": (self.rules, "User rules", "Project rules", "Also loads"),
            "trust": (self.trust, "Before a project's entry loads"),
        }
        return {
            name: table(["Editor", *headings], ([editor.name, *row(editor)] for editor in EDITORS.values()))
            for name, (row, *headings) in layouts.items()
        }

    def support(self, editor: Editor) -> list[str]:
        places = (None, self.project)
        offered: dict[Feature, bool] = {
            "entry": any(editor.configs(self.host, place, SERVER) for place in places),
            "rules": any(editor.rules(self.host, place, SERVER) for place in places),
            "hooks": editor.has_hooks,
            "skills": any(editor.skills),
        }
        return [
            ("**seen**" if feature in editor.seen_working else "documented") if is_offered else ""
            for feature, is_offered in offered.items()
        ]

    def moments(self, editor: Editor) -> list[str]:
        if editor.hooks is None:
            return []
        protocol = editor.hooks.protocol
        # How each moment differs from the usual, for the moments that the editor has.
        offered = dict.fromkeys(protocol.events.values(), "")
        if protocol.opens_with_prompt:
            offered[START] = ", with the first prompt"
        if protocol.may_drop_context:
            offered |= dict.fromkeys((START, PROMPT, SUBAGENT), ", after a tool call")
        if protocol.subagent_tool:
            offered[SUBAGENT] = ""
        if protocol.opens_subagent_after_tool:
            offered[SUBAGENT] = ", after its first file"
        if BEFORE_TOOL in offered and not protocol.can_deny:
            offered[BEFORE_TOOL] = ", after it ran"
        return [
            ("**seen**" if event in editor.hooks_seen else "documented") + offered[event] if event in offered else ""
            for event in EVENTS
        ]

    def files(self, editor: Editor) -> list[str]:
        user = {host.system: [file.path for file in editor.configs(host, None, SERVER)] for host in self.hosts.values()}
        return [
            code([editor.id, *editor.aliases]),
            self.user_paths(user),
            self.project_paths(file.path for file in editor.configs(self.host, self.project, SERVER)),
            code(editor.variables),
        ]

    def connections(self, editor: Editor) -> list[str]:
        user = editor.configs(self.host, None, SERVER)
        if not user:
            return ["", ""]
        in_project = editor.configs(self.host, self.project, SERVER)
        return [
            self.auth_modes(editor, user[0], None),
            self.auth_modes(editor, in_project[0], self.project) if in_project else "",
        ]

    def auth_modes(self, editor: Editor, config: ConfigFile, project: Path | None) -> str:
        target = Destination(self.host, editor, config, project, ON_PATH)
        # The answer must not depend on whether the temporary folder lies inside a repository.
        target.can_hold_key = project is None
        given = {
            asked: connect(REMOTE, Access(SERVER, STYLE, None), asked, target).mode for asked in get_args(AuthMode)
        }
        return ", ".join(f"**{mode}**" if mode == given["auto"] else mode for mode in given if given[mode] == mode)

    def rules(self, editor: Editor) -> list[str]:
        user = {
            host.system: [file.path for file in editor.rules(host, None, SERVER)[:1]] for host in self.hosts.values()
        }
        return [
            self.user_paths(user),
            self.project_paths(file.path for file in editor.rules(self.host, self.project, SERVER)[:1]),
            code(editor.also_reads),
        ]

    def trust(self, editor: Editor) -> list[str]:
        return [editor.trust_step[:1].upper() + editor.trust_step[1:]]

    def project_paths(self, paths: Iterable[Path]) -> str:
        return code(path.relative_to(self.project).as_posix() for path in paths)

    def user_paths(self, paths: dict[System, list[Path]]) -> str:
        """One spelling for all systems if there is one, else Linux's and then each that differs."""
        in_app = {system: self.abbreviated(paths[system], self.hosts[system].app_data, "APP") for system in paths}
        at_home = {system: self.abbreviated(paths[system], self.host.home, "~") for system in paths}
        if len({*in_app.values()}) == 1:
            return in_app["linux"]
        others = [f"{SYSTEM_NAMES[system]}: {in_app[system]}" for system in paths if paths[system] != paths["linux"]]
        return "<br>".join([at_home["linux"], *others])

    def abbreviated(self, paths: list[Path], base: Path, name: str) -> str:
        return code(
            (name / path.relative_to(base) if path.is_relative_to(base) else Path(self.host.pretty(path))).as_posix()
            for path in paths
        )


def code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    """Editors that have the same cells share a row."""
    names: dict[tuple[str, ...], list[str]] = {}
    for name, *cells in rows:
        if any(cells):
            names.setdefault(tuple(cells), []).append(name)
    lines = [headings, ["---"] * len(headings), *([", ".join(group), *cells] for cells, group in names.items())]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def refreshed(page: str) -> str:
    with tempfile.TemporaryDirectory() as root:
        tables = Tables(Path(root)).render()
    for name, text in tables.items():
        begin, end = f"<!-- generated: {name} -->\n", "<!-- end -->"
        found = re.search(f"{begin}((?:\\|.*\n)*){end}", page)
        if not found:
            sys.exit(f"The page has no place for a table. Put back these two lines:\n{begin}{end}")
        page = page[: found.start(1)] + text + page[found.end(1) :]
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    parser.add_argument("page", nargs="?", type=Path, default=PAGE)
    options = parser.parse_args()
    old = options.page.read_text(encoding="utf-8")
    new = refreshed(old)
    if new == old:
        return
    if options.check:
        sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), "page", "adapters", n=0))
        sys.exit(f"{options.page} is out of date. Run: python scripts/support_table.py")
    options.page.write_text(new, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
