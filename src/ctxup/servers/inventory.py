"""Finds every MCP entry in every editor's files, whoever wrote it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ctxup.base.errors import CtxupError, suggest
from ctxup.base.terminal_text import one_line
from ctxup.editors.base import ANY_SERVER, ConfigFile, Editor, mentions
from ctxup.editors.registry import EDITORS
from ctxup.engine.entry_values import Entry
from ctxup.engine.reading import read_data
from ctxup.servers.entries import server_in
from ctxup.servers.model import Server
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files

EntryScope = Literal["global", "project", "local"]
"""A "local" entry applies to one project but is stored outside it, for this user only."""


class FoundEntry(NamedTuple):
    name: str
    editor: Editor
    config: ConfigFile
    scope: EntryScope
    project: Path | None
    fields: Entry
    """The entry as it is in the file."""
    server: Server
    """What the editor starts or connects to, which may be ctxup's bridge or launcher."""


class UnreadableFile(NamedTuple):
    editor: Editor
    path: Path
    error: CtxupError


class AllEntries(NamedTuple):
    entries: list[FoundEntry]
    """An entry in a file that several editors read is here once for each of them."""
    unreadable: list[UnreadableFile]

    def unreadable_with(self, name: str) -> list[UnreadableFile]:
        """The unreadable files that may have an entry with this name."""
        return [each for each in self.unreadable if each.error.code != "unparsable" or mentions(each.path, name)]


def all_entries(context: Context, scopes: Sequence[Path | None], editors: Iterable[str] | None = None) -> AllEntries:
    """Reads the entries in these projects, and at user level if `scopes` has None. Each file is parsed once."""
    found = AllEntries([], [])
    parsed: dict[Path, dict[str, Any]] = {}
    for editor in (EDITORS[each] for each in editors or EDITORS):
        for config, level, project in _files_of(context, editor, scopes):
            if config.path not in parsed:
                try:
                    parsed[config.path] = read_data(config.path, config.dialect.syntax)
                except CtxupError as error:
                    parsed[config.path] = {}
                    found.unreadable.append(UnreadableFile(editor, config.path, error))
            for name, fields in config.dialect.entries_in(parsed[config.path]).items():
                if server := server_in(config, fields):
                    found.entries.append(FoundEntry(name, editor, config, level, project, fields, server))
    return found


def no_such_server(name: str, entries: Iterable[FoundEntry], editor: str | None = None) -> CtxupError:
    known = sorted({one_line(entry.name, 70) for entry in entries})
    who = f"{EDITORS[editor].name} has no" if editor else "No editor has a"
    return CtxupError(
        f"{who} server called '{one_line(name, 70)}' here.",
        suggest(name, known) if known else "`ctxup list` shows the servers that there are.",
        code="no_such_server",
    )


def _files_of(
    context: Context, editor: Editor, scopes: Sequence[Path | None]
) -> Iterator[tuple[ConfigFile, EntryScope, Path | None]]:
    for scope in scopes:
        files = config_files(context, editor, ANY_SERVER, scope)
        for config in (*files, *(each.formerly for each in files if each.formerly)):
            is_pattern = ANY_SERVER in config.path.name
            for path in sorted(config.path.parent.glob(config.path.name)) if is_pattern else [config.path]:
                if os.path.lexists(path):
                    yield config._replace(path=path), "project" if scope else "global", scope
    if projects := {os.path.realpath(scope): scope for scope in scopes if scope}:
        for folder, config in editor.private_configs(context.host, ANY_SERVER).items():
            if project := projects.get(os.path.realpath(folder) if "\0" not in str(folder) else ""):
                yield config, "local", project
