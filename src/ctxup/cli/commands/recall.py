"""`ctxup memory recall`: shows what the prompt hook would add, and why."""

import math
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.cli.commands.memory import ProjectPath
from ctxup.cli.progress import track
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from ctxup.memory.library import Match


def recall(
    session: Session,
    prompt: Annotated[list[str], Argument(help="What you would say to the model.")],
    personal: Annotated[bool, Option("--personal", help="Look only in your personal memory.")] = False,
    project_path: ProjectPath = None,
) -> int:
    """Show the notes that a prompt would bring, with their scores. A note needs a score of 1.

    \b
    Example:
      ctxup memory recall "add a migration for the orders table"
    """
    from ctxup.memory.library import open_memory
    from ctxup.memory.projects import named_project

    text, host = " ".join(prompt), session.host
    if not text.strip():
        raise UsageError("The prompt is empty.", "Give the words that you would send to the model.")
    folder = named_project(project_path, host, "--project-path") if project_path else host.cwd
    library = open_memory(host, [] if personal else [folder], existing_only=True)
    explanation = library.explain_prompt(text, lambda topics: track(session, topics))
    brought, missed = explanation.recalled, explanation.near_misses
    warnings = [*map(str, library.paused), *explanation.warnings]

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
