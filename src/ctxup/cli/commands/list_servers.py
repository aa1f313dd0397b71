"""`list`."""

import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from ctxup.base.placeholders import label_of
from ctxup.base.terminal_text import one_line
from ctxup.cli import flags
from ctxup.cli.flags import Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.session import Session, error_json
from ctxup.commands.list_servers import Copy, ServerList
from ctxup.commands.list_servers import list_servers as read_servers
from ctxup.editors.registry import EDITORS
from ctxup.servers.copies import differences
from ctxup.servers.definition import describe
from ctxup.servers.model import Remote

_WIDTH = 80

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
    transport = server.transport if isinstance(server, Remote) else "stdio"
    return {
        "editor": entry.editor.id,
        "scope": entry.scope,
        "project": entry.project,
        "path": entry.config.path,
        "enabled": server.enabled,
        "transport": entry.config.dialect.foreign_transport(entry.fields) or transport,
        "runs": describe(server),
        "variant": copy.version + 1,
        "plaintext_secrets": copy.secrets,
        "missing_secrets": list(map(label_of, copy.missing_secrets)),
    }


def _by_name(copies: list[Copy]) -> _Rows:
    rows: _Rows = {}
    for copy in copies:
        rows.setdefault(copy.entry.name, []).append(copy)
    return rows


def _show(session: Session, found: ServerList) -> None:
    for project, copies in groupby(found.copies, lambda copy: copy.entry.project):
        session.say((session.host.pretty(project) if project else "User level", "bold"))
        able = [each for each in found.editors if EDITORS[each].configs(session.host, project, "server")]
        rows, having = _by_name(list(copies)), defaultdict[str, set[str]](set)
        for name, same_name in rows.items():
            having[found.portable_names[name]].update(copy.entry.editor.id for copy in same_name)
        for name, same_name in rows.items():
            lacking = [each for each in able if each not in having[found.portable_names[name]]]
            _show_server(session, name, same_name, lacking)
        session.say()
    if not found.copies:
        session.say("No MCP server was found. `ctxup add` adds one.")


def _show_server(session: Session, name: str, copies: list[Copy], lacking: list[str]) -> None:
    """Shows what each version runs, and where it is on. With --verbose nothing is cut short, and files are named."""
    title, typed = one_line(name, 40), shlex.quote(one_line(name, 70))
    versions = [list(group) for _, group in groupby(copies, lambda copy: copy.version)]
    first = _fitted(session, title, describe(copies[0].server))
    for number, same in enumerate(versions):
        text = _fitted(session, title, describe(same[0].server))
        # The difference may be in a value that is masked, or beyond the end of the line.
        if number and text == first:
            differing = one_line(", ".join(differences(copies[0].server, same[0].server)))
            text = _fitted(session, title, f"the same, except for {differing}")
        session.say("  ", (title, "bold"), "  ", (text, "dim"))
        _line(session, "on", _editors(copy for copy in same if copy.server.enabled), "green")
        _line(session, "off", _editors(copy for copy in same if not copy.server.enabled), "yellow")
        for path in dict.fromkeys(copy.entry.config.path for copy in same if session.flags.verbose):
            session.say("    ", (session.host.pretty(path), "dim"))

    _line(session, "not in", ", ".join(EDITORS[each].name for each in lacking), "dim")
    if len(versions) > 1:
        _line(session, "differs", f"choose one with `ctxup copy {typed} --from EDITOR`", "yellow")
    if secrets := ", ".join(dict.fromkeys(each for copy in copies for each in copy.secrets)):
        _line(session, "secret", f"{one_line(secrets)} in plaintext; run `ctxup secure {typed}`", "red")
    for label in dict.fromkeys(label_of(each) for copy in copies for each in copy.missing_secrets):
        _line(session, "broken", f"{label} is not stored here; run `ctxup secure {typed} --secret {label}`", "red")


def _editors(copies: Iterable[Copy]) -> str:
    entries = sorted((copy.entry for copy in copies), key=lambda entry: list(EDITORS).index(entry.editor.id))
    names = (entry.editor.name + " (for you only)" * (entry.scope == "local") for entry in entries)
    return ", ".join(dict.fromkeys(names))


def _line(session: Session, label: str, text: str, style: str) -> None:
    for number, line in enumerate(textwrap.wrap(text, _WIDTH - 13, break_on_hyphens=False)):
        session.say("    ", (("" if number else label).ljust(9), style), line)


def _fitted(session: Session, title: str, text: str) -> str:
    return text if session.flags.verbose else one_line(text, _WIDTH - len(title) - 4)
