"""`list`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ctxup.base.terminal_text import one_line
from ctxup.cli import flags
from ctxup.cli.flags import Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import error_json
from ctxup.cli.session import Session
from ctxup.commands.list_servers import Copy, ServerList
from ctxup.commands.list_servers import list_servers as read_servers
from ctxup.editors.registry import EDITORS
from ctxup.servers.copies import differences
from ctxup.servers.definition import describe
from ctxup.servers.model import Remote

_WIDTH = 80
_LONGEST_NAME = 24
_LEGEND = {
    "off": "off  disabled; `ctxup enable NAME` turns it on",
    "A": "A B  the copies differ; `ctxup copy NAME --from EDITOR` makes them alike",
    "!": "!    has a secret in plaintext; `ctxup secure` moves it to the key store",
    "*": "*    for you only, and stored outside the project",
}

_Rows = dict[str, list[Copy]]


def list_servers(session: Session, targets: Targets, _read_only: flags.ReadOnly) -> int:
    """Show every MCP server in every editor, whoever wrote it.

    \b
    Examples:
      ctxup list
      ctxup list --scope global --json
    """
    found = read_servers(open_context(session), make_request(session, "list", "all", targets))
    if session.wants_json:
        session.emit_json(_as_json(found))
    else:
        _show(session, found)
    for each in found.unreadable:
        session.show_error(each.error, f"{each.editor.name}: ")
    return int(bool(found.unreadable))


def _as_json(found: ServerList) -> dict[str, Any]:
    servers = [
        {"name": name, "differs": any(copy.version for copy in copies), "editors": list(map(_copy_json, copies))}
        for name, copies in sorted(_by_name(found.copies).items())
    ]
    errors = [{**error_json(each.error), "editor": each.editor.id, "path": each.path} for each in found.unreadable]
    return {"ok": not errors, "servers": servers, "errors": errors}


def _copy_json(copy: Copy) -> dict[str, Any]:
    entry, server = copy.entry, copy.server
    return {
        "editor": entry.editor.id,
        "scope": entry.scope,
        "project": entry.project,
        "path": entry.config.path,
        "enabled": server.enabled,
        "transport": server.transport if isinstance(server, Remote) else "stdio",
        "runs": describe(server),
        "variant": copy.version + 1,
        "plaintext_secrets": copy.secrets,
    }


def _by_name(copies: list[Copy]) -> _Rows:
    rows: _Rows = {}
    for copy in copies:
        rows.setdefault(copy.entry.name, []).append(copy)
    return rows


def _show(session: Session, found: ServerList) -> None:
    marks: set[str] = set()
    for project, copies in groupby(found.copies, lambda copy: copy.entry.project):
        rows = _by_name(list(copies))
        session.say((session.host.pretty(project) if project else "User level", "bold"))
        marks |= _show_table(
            session, rows, [each for each in found.editors if _has_column(session, each, project, rows)]
        )
        _show_versions(session, rows)
        session.say()
    for mark, meaning in _LEGEND.items():
        if mark in marks:
            session.say((meaning, "dim"))
    if not found.copies:
        session.say("No MCP server was found. `ctxup add` adds one.")


def _has_column(session: Session, editor: str, project: Path | None, rows: _Rows) -> bool:
    has_entry = any(copy.entry.editor.id == editor for copies in rows.values() for copy in copies)
    return has_entry or bool(EDITORS[editor].configs(session.host, project, "server"))


def _show_table(session: Session, rows: _Rows, editors: list[str]) -> set[str]:
    """Shows servers by editor, in as many tables as the width needs. Returns the marks that were used."""
    marks = {(name, editor): _marks(copies, editor) for name, copies in rows.items() for editor in editors}
    cells = {key: " ".join(words).replace(" !", "!").replace(" *", "*") for key, words in marks.items()}
    widths = {editor: max(len(editor), *(len(cells[name, editor]) for name in rows)) + 2 for editor in editors}
    name_width = _name_width(rows)
    for block in _blocks(widths, _WIDTH - name_width):
        session.say(((" " * (name_width + 2) + "".join(each.ljust(widths[each]) for each in block)).rstrip(), "dim"))
        for name in rows:
            line = "".join(cells[name, each].ljust(widths[each]) for each in block)
            session.say(f"  {one_line(name, _LONGEST_NAME):<{name_width}}{line}".rstrip())
        session.say()
    return {word for words in marks.values() for word in words}


def _marks(copies: list[Copy], editor: str) -> list[str]:
    own = [copy for copy in copies if copy.entry.editor.id == editor]
    if not own:
        return ["-"]
    marks = ["on" if any(copy.server.enabled for copy in own) else "off"]
    if any(copy.version for copy in copies):
        marks += dict.fromkeys(map(_letter, own))
    if any(copy.secrets for copy in own):
        marks.append("!")
    if any(copy.entry.scope == "local" for copy in own):
        marks.append("*")
    return marks


def _letter(copy: Copy) -> str:
    return ascii_uppercase[copy.version % len(ascii_uppercase)]


def _name_width(rows: _Rows) -> int:
    return max(len(one_line(name, _LONGEST_NAME)) for name in rows) + 2


def _blocks(widths: dict[str, int], room: int) -> Iterator[list[str]]:
    block: list[str] = []
    for editor in widths:
        if block and sum(widths[each] for each in (*block, editor)) > room:
            yield block
            block = []
        block.append(editor)
    yield block


def _show_versions(session: Session, rows: _Rows) -> None:
    """Shows what each server runs or connects to. With --verbose nothing is cut short, and the files are named."""
    name_width = _name_width(rows)
    for name, copies in rows.items():
        for _, group in groupby(copies, lambda copy: copy.version):
            same = list(group)
            label = "" if same[0].version else one_line(name, _LONGEST_NAME)
            lead = f"  {label:<{name_width}}" + (f"{_letter(same[0])}: " if copies[-1].version else "")
            text = describe(same[0].server)
            # The difference may be in a value that is masked, or beyond the end of the line.
            if same[0].version and _shown(session, lead, text) == _shown(session, lead, describe(copies[0].server)):
                text = f"differs from A in {one_line(', '.join(differences(copies[0].server, same[0].server)))}"
            session.say(lead, (_shown(session, lead, text), "dim"))
            for path in dict.fromkeys(copy.entry.config.path for copy in same if session.flags.verbose):
                session.say(" " * len(lead), session.host.pretty(path))


def _shown(session: Session, lead: str, text: str) -> str:
    return text if session.flags.verbose else one_line(text, _WIDTH - len(lead))
