"""`ctxup memory recall`: shows what a hook would add at each moment, and why."""

import math
import os
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.terminal_text import plural
from ctxup.cli.commands.memory import MemoryFlags
from ctxup.cli.progress import track
from ctxup.cli.session import Session
from ctxup.hooks.turn import MAX_CONTEXT_CHARACTERS

if TYPE_CHECKING:
    from ctxup.memory.library import Delivery, Library, Match

_NOTHING = {
    "start": "A conversation here would start with no note.",
    "command": "This command would not be paused.",
    "path": "This file would bring no note.",
}


def recall(
    session: Session,
    where: MemoryFlags,
    prompt: Annotated[list[str] | None, Argument(help="What you would say to the model.", show_default=False)] = None,
    start: Annotated[bool, Option("--start", help="Show what a conversation starts with.")] = False,
    command: Annotated[str | None, Option(metavar="LINE", help="Show whether this command would be paused.")] = None,
    path: Annotated[str | None, Option(metavar="FILE", help="Show what reading this file would bring.")] = None,
) -> int:
    """Show the notes that a prompt, a conversation's start, a command or a file would bring, and why.

    \b
    Examples:
      ctxup memory recall "add a migration for the orders table"
      ctxup memory recall --start
      ctxup memory recall --command "git push -f origin main"
      ctxup memory recall --path src/billing/invoice.py
    """
    from ctxup.memory.library import open_memory
    from ctxup.memory.projects import named_project
    from ctxup.providers.local.touched import in_own_project, touched_folders

    if [bool(prompt), start, command is not None, path is not None].count(True) != 1:
        raise UsageError("Give one of a prompt, --start, --command and --path.", "For example: --command 'npm test'")
    host, home = session.host, str(session.host.home)
    folders = [str(named_project(where.project_path, host, "--project-path") if where.project_path else host.cwd)]
    lines = [] if command is None else [command]
    files = [] if path is None else [os.path.normpath(os.path.join(folders[0], path))]
    touched = in_own_project(touched_folders(lines, files, folders[0], home), folders, home)
    scope = "workspace" if where.workspace else ""
    library = open_memory(host, [] if where.personal else [*folders, *touched], scope=scope, existing_only=True)
    if prompt:
        return _show_prompt(session, library, " ".join(prompt))
    listener = library.preview(MAX_CONTEXT_CHARACTERS)
    if lines:
        moment, text = "command", library.recall_for_commands(listener, lines)[1]
    elif files:
        moment, text = "path", library.recall_for_files(listener, files, folders)
    else:
        moment, text = "start", library.recall_at_start(listener)
    return _show_moment(session, library, moment, text, listener.delivered)


def _show_moment(session: Session, library: "Library", moment: str, text: str, delivered: "list[Delivery]") -> int:
    warnings = list(map(str, library.unusable))
    for warning in warnings:
        session.show_warning(warning)
    session.say(text or _NOTHING[moment])
    if moment == "start" and text:
        session.say((f"\n{plural(len(delivered), 'note')} in {len(text):,} characters.", "dim"))
    elif delivered:
        session.say(("\nWhy:", "dim"))
        for each in delivered:
            why = "is in this package's memory" if each.moment == "package" else f"has `{each.note.reason}`"
            session.say((f"  {each.note.summary.name} {why}", "dim"))
    if session.wants_json:
        results = [
            {"name": each.note.summary.name, "scope": each.note.store.scope, "why": each.note.reason, "note": each.line}
            for each in delivered
        ]
        paused = {"paused": bool(text)} if moment == "command" else {}
        session.emit_json(
            {"ok": True, "moment": moment, **paused, "text": text, "results": results, "warnings": warnings}
        )
    return 0


def _show_prompt(session: Session, library: "Library", text: str) -> int:
    """Shows each note's score. A note needs a score of 1."""
    if not text.strip():
        raise UsageError("The prompt is empty.", "Give the words that you would send to the model.")
    explanation = library.explain_prompt(text, lambda topics: track(session, topics))
    brought, missed = explanation.recalled, explanation.near_misses
    warnings = [*map(str, library.unusable), *explanation.warnings]

    for warning in warnings:
        session.show_warning(warning)
    if not brought:
        session.say("This prompt would bring no note.")
    for match in [*brought, *missed]:
        if missed and match is missed[0]:
            session.say(("Left out:", "dim"))
        session.say((f"{_score(match):5.2f}  ", "bold" if match in brought else "dim"), match.text())
        session.say((f"       matched: {', '.join(match.words) or 'by meaning'}", "dim"))
    if session.wants_json:
        session.emit_json(
            {
                "ok": True,
                "moment": "prompt",
                "search": "hybrid" if explanation.is_hybrid else "keyword",
                "results": list(map(_described, brought)),
                "left_out": list(map(_described, missed)),
                "warnings": warnings,
            }
        )
    return 0


def _score(match: "Match") -> float:
    """Rounds down, so that a near miss is not shown as 1.00."""
    return math.floor(match.score * 100) / 100


def _described(match: "Match") -> dict[str, object]:
    return {
        "name": match.summary.name,
        "scope": match.store.scope,
        "score": _score(match),
        "matched": match.words,
        "note": match.text(),
    }
