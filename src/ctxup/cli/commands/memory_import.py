"""`memory import`, and the wizard's offer to run it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.terminal_text import one_line, plural
from ctxup.cli.commands.memory import MemoryFlags, finish
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from ctxup.memory.library import ImportStep

_STYLES = {"add": "green", "update": "green", "keep": "yellow", "refuse": "red"}


def import_notes(
    session: Session,
    where: MemoryFlags,
    paths: Annotated[
        list[str] | None, Argument(help="Markdown files or folders. Default: what is found.", show_default=False)
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be imported, and write nothing.")] = False,
    check: Annotated[bool, Option("--check", help="As --dry-run, but exit 1 if anything would change.")] = False,
) -> int:
    """Copy decision records and Claude Code's auto-memory into the memory.

    Notes about you go to your personal memory. A rerun adds no duplicate and overwrites no edit.

    \b
    Examples:
      ctxup memory import --dry-run
      ctxup memory import docs/decisions
    """
    from ctxup.commands.memory_import import plan_import

    if where.personal and not paths:
        raise UsageError("--personal needs the files or folders to import.", "Name them, or leave out --personal.")
    library, host = where.open(session), session.host
    steps = plan_import(library, [host.path(path) for path in paths or ()])
    preview = dry_run or check
    asks = not preview and session.can_prompt and any(step.writes for step in steps)
    if asks and not _confirmed(session, steps):
        session.say("Cancelled. Nothing was imported.")
        return 1
    if not preview:
        steps = library.apply_import(steps)
    if not asks:
        _show(session, steps)
    _show_outcome(session, steps, preview=preview)
    if not steps:
        session.say("No note was found there." if paths else "Name a folder or file to import other Markdown notes.")
    ok = not any(step.action == "refuse" or (check and step.writes) for step in steps)
    return finish(session, library, ok=ok, dry_run=preview, notes=[_described(session, step) for step in steps])


def offer_import(session: Session, project: Path) -> None:
    """Asks whether to import what was found for a project that has just been set up."""
    from ctxup.commands.memory_import import open_project, plan_import

    library = open_project(session.host, project)
    steps = plan_import(library)
    session.say()
    if _confirmed(session, steps):
        _show_outcome(session, library.apply_import(steps), preview=False)


def _confirmed(session: Session, steps: "Sequence[ImportStep]") -> bool:
    from ctxup.base.asking import Option
    from ctxup.cli.wizard.questions import choose

    _show(session, steps)
    question = f"Import {plural(sum(step.writes for step in steps), 'note')}? The sources stay as they are."
    if session.host.env.get("TERM") == "dumb":
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    return choose(question, [Option(True, "Import"), Option(False, "Not now")], True)


def _show(session: Session, steps: "Sequence[ImportStep]") -> None:
    for step in steps:
        if step.action in ("add", "update", "keep"):
            target = step.store.display_path(step.name) if step.store else ""
            detail = f"  from {_source(session, step)}. {step.reason}".rstrip(". ")
            session.say((f"{step.action:<7}", _STYLES[step.action]), target, (detail, "dim"))


def _show_outcome(session: Session, steps: "Sequence[ImportStep]", *, preview: bool) -> None:
    for step in steps:
        if step.action == "refuse":
            session.warn(("error: ", "bold red"), f"{_source(session, step)}: {step.reason}")
    counts = Counter(step.action for step in steps)
    written = [step for step in steps if step.writes]
    personal = sum(bool(step.store and step.store.is_personal) for step in written)
    done = f"{'Would import' if preview else 'Imported'} {plural(len(written), 'note')}" if written else ""
    parts = [done + (f" ({personal} personal)" if personal else "") or "Nothing to import"]
    labels = {"unchanged": "already imported", "keep": "left as you have them", "refuse": "refused"}
    parts += (f"{count} {labels[action]}" for action, count in counts.items() if action in labels)
    session.say(", ".join(parts) + ".")


def _source(session: Session, step: "ImportStep") -> str:
    cwd = session.host.cwd
    inside = step.path.is_relative_to(cwd)
    return one_line(step.path.relative_to(cwd).as_posix() if inside else session.host.pretty(step.path), 1000)


def _described(session: Session, step: "ImportStep") -> dict[str, object]:
    return {
        "source": str(step.path),
        "action": step.action,
        "name": step.name or None,
        "scope": step.store.scope if step.store else None,
        "reason": step.reason or None,
    }
