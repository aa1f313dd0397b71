"""`status`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Option

from ctxup.cli import flags
from ctxup.cli.commands.memory_overview import glance_fields, show_glance
from ctxup.cli.flags import Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report_text import paragraph
from ctxup.cli.session import Session
from ctxup.commands.status import Status
from ctxup.commands.status import status as read_status
from ctxup.editors.registry import EDITORS
from ctxup.parts.base import LABELS
from ctxup.parts.registry import ALL_PARTS
from ctxup.providers.registry import title_of

_STYLES = {"current": "green", "outdated": "yellow", "edited": "yellow", "foreign": "yellow", "-": "dim"}
_KEY_STORES = {"keyring": "in the system keyring", "file": "in a private file"}


def status(
    session: Session,
    targets: Targets,
    _read_only: flags.ReadOnly,
    provider: flags.ProviderFlag = None,
    check: Annotated[bool, Option("--check", help="Exit 1 unless everything is current.")] = False,
) -> int:
    """Show each editor's entry, rules and hooks: current, outdated, edited or missing.

    \b
    Examples:
      ctxup status
      ctxup status --all-projects --json
    """
    found = read_status(open_context(session), make_request(session, "status", "all", targets, None, provider))
    if session.wants_json:
        rows = [
            {"server": row.server, "project": row.project or None, "editor": row.editor or None}
            | {LABELS[part]: row.parts.get(part) for part in ALL_PARTS}
            for row in found.rows
        ]
        keys = [key._asdict() for key in found.keys]
        result = {"current": found.current, "editors": rows, "keys": keys, "gone_projects": found.gone}
        session.emit_json(
            {
                "ok": found.current or not check,
                **result,
                "memory": found.memory and glance_fields(found.memory),
                "notes": found.notes,
            }
        )
    _show(session, found)
    return int(check and not found.current)


def _show(session: Session, found: Status) -> None:
    width = max([14, *(len(EDITORS[row.editor].name) for row in found.rows if row.editor)]) + 2
    for (project, server), rows in groupby(found.rows, lambda row: (row.project, row.server)):
        session.say((f"{title_of(server)}, {session.host.pretty(Path(project)) if project else 'user level'}", "bold"))
        session.say((f"  {'':<{width}}" + "".join(f"{LABELS[part]:<12}" for part in ALL_PARTS).rstrip(), "dim"))
        for row in sorted(rows, key=lambda row: [*EDITORS, ""].index(row.editor)):
            states = [row.parts.get(part, "-") for part in ALL_PARTS]
            cells = [(f"{state:<12}", _STYLES.get(state, "red")) for state in states]
            name = EDITORS[row.editor].name if row.editor else "Named files"
            session.say(f"  {name:<{width}}", *cells[:-1], (states[-1], cells[-1][1]))
    if not (found.rows or found.has_errors):
        session.say("Nothing is set up here. Run `ctxup setup`.")
    if found.memory:
        show_glance(session, found.memory)
    for key in found.keys:
        session.say(
            f"Key for {title_of(key.server)}: {_KEY_STORES[key.stored_in]}", f" ({key.account})" if key.account else ""
        )
    for note in found.notes:
        paragraph(session, "- ", note)
    if found.rows and not found.current:
        session.say("`ctxup doctor` explains these; with --repair it fixes what it can.")
