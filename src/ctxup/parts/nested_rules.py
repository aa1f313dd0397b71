"""Finds the rule files in a project's subfolders, which a new file at its top could hide."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base import git
from ctxup.base.host import Host

if TYPE_CHECKING:
    from concurrent.futures import Future

_READ_IN_EVERY_FOLDER = ("AGENTS.md", "CLAUDE.md")
_PROCESSES = 2


class NestedRuleFiles:
    """Runs one git process per project. The first `below` starts those of all `expect`ed projects in the background."""

    def __init__(self) -> None:
        self._expected: list[Path] = []
        self._started: dict[Path, Future[list[Path]]] = {}

    def expect(self, projects: Iterable[Path]) -> None:
        self._expected = list(dict.fromkeys(projects))

    def below(self, host: Host, project: Path) -> list[Path]:
        if project in self._expected[:-1]:
            self._start(host, self._expected[self._expected.index(project) :])
            self._expected = []
        if project in self._started:
            return self._started[project].result()
        return git.files_named(host, project, _READ_IN_EVERY_FOLDER)

    def _start(self, host: Host, projects: list[Path]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(_PROCESSES)
        self._started = {each: pool.submit(git.files_named, host, each, _READ_IN_EVERY_FOLDER) for each in projects}
        pool.shutdown(wait=False)

    def close(self) -> None:
        """Cancels the listings that have not started, so that an interrupted command ends at once."""
        for answer in self._started.values():
            answer.cancel()
        self._expected, self._started = [], {}
