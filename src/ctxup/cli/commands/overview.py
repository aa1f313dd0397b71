"""Bare `ctxup`: a pointer to setup on a new machine, and later the state in a few lines."""

from collections import defaultdict

from ctxup.base.terminal_text import plural
from ctxup.cli.commands.memory_overview import show_glance
from ctxup.cli.flags import Preview, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report_text import paragraph
from ctxup.cli.session import Session
from ctxup.commands.status import Status, status
from ctxup.editors.registry import EDITORS
from ctxup.providers.registry import BY_SERVER

_MOST_NAMES = 6


def overview(session: Session) -> int:
    """Show the state in a few lines.

    \b
    Example:
      ctxup
    """
    context = open_context(session)
    found = status(context, make_request(session, "status", "all"))
    if found.rows or context.choices.servers:
        _show(session, found, len(context.projects))
        return 0

    session.say("ctxup gives your AI coding editors a persistent memory. Nothing is set up yet.")
    if session.can_prompt:
        import questionary

        if questionary.confirm("Set it up now?", default=True).unsafe_ask():
            from ctxup.cli.commands.setup import run_setup

            request = make_request(session, "setup", "all")
            return run_setup(session, request, Preview(), browser=True, scope_given=False)
    session.say("Run `ctxup setup` to begin, or `ctxup --help` to see every command.")
    return 0


def _show(session: Session, found: Status, project_count: int) -> None:
    editors: dict[str, set[str]] = defaultdict(set)
    for row in found.rows:
        editors[row.server].add(row.editor)
    for server in filter(BY_SERVER.__contains__, editors):
        names = [editor.name for editor in EDITORS.values() if editor.id in editors[server]]
        listed = ", ".join(names) if len(names) <= _MOST_NAMES else plural(len(names), "editor")
        paragraph(session, f"{BY_SERVER[server].title}: ", f"set up for {listed}.", "bold")
    if found.memory:
        show_glance(session, found.memory)
    if added := [server for server in editors if server not in BY_SERVER]:
        paragraph(
            session, "Other servers: ", ", ".join(added) if len(added) <= _MOST_NAMES else str(len(added)), "bold"
        )
    if project_count:
        session.say(("Projects set up: ", "bold"), str(project_count))
    if found.current:
        session.say("Everything here is up to date. `ctxup --help` lists the commands.")
    elif any("unreadable" in row.parts.values() for row in found.rows):
        session.say(("A file cannot be read.", "red"), " `ctxup doctor` says which, and how to fix it.")
    else:
        session.say(("Something is out of date or has been changed.", "yellow"), " `ctxup status` shows what.")
