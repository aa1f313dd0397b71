"""`memory import`, and the wizard's offer to run it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.launcher import shell_line
from ctxup.base.terminal_text import one_line, plural
from ctxup.cli.commands.memory import MemoryFlags, finish
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from ctxup.memory.library import ImportStep, Library

_STYLES = {"add": "green", "update": "green", "keep": "yellow", "skip": "dim", "refuse": "red"}


def import_notes(
    session: Session,
    where: MemoryFlags,
    paths: Annotated[
        list[str] | None, Argument(help="Markdown files or folders. Default: the decision records.", show_default=False)
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be imported, and write nothing.")] = False,
    check: Annotated[bool, Option("--check", help="As --dry-run, but exit 1 if anything would change.")] = False,
    again: Annotated[bool, Option("--again", help="Also import notes whose topics you have removed.")] = False,
) -> int:
    """Copy decision records, rule files and other tools' notes into the memory.

    With no path, it copies the project's decision records and names the other sources that it sees. A rerun adds
    no duplicate, overwrites no edit and brings back no removed topic.

    \b
    Examples:
      ctxup memory import --dry-run
      ctxup memory import .cursor/rules memory-bank
    """
    from ctxup.commands.memory_import import plan_import

    if where.personal and not paths:
        raise UsageError("--personal needs the files or folders to import.", "Name them, or leave out --personal.")
    library, host = where.open(session, command="memory import"), session.host
    steps = plan_import(library, [host.path(path) for path in paths or ()], again=again)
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
    others = [] if paths else _name_other_sources(session, library, where)
    if not (steps or others):
        session.say("That folder is empty." if paths else "Name a folder or file to import other Markdown notes.")
    ok = not any(step.action == "refuse" or (check and step.writes) for step in steps)
    notes = [_described(step) for step in steps]
    return finish(session, library, ok=ok, dry_run=preview, notes=notes, other_sources=others)


def _name_other_sources(session: Session, library: "Library", where: MemoryFlags) -> list[dict[str, object]]:
    """Says what else could be imported, and how. Returns the same for JSON."""
    from ctxup.commands.memory_import import editors_own_notes, other_sources

    others, private = other_sources(library), editors_own_notes(library)
    if others:
        session.say()
        session.say("These are imported only when you name them:")
    for path, kind, count in others:
        command = shell_line(session.host, ("ctxup", "memory", "import", _shown(session, path), *where.as_arguments()))
        session.say(f"  {command}", (f"  {plural(count, kind)}", "dim"))
    for folder, editor in private.items():
        session.say(
            f"{editor}'s auto-memory in {session.host.pretty(folder)} is private, and is not copied. "
            "With `ctxup configure --editor-memory on`, your other editors read it where it is."
        )
    found = [*((path, kind) for path, kind, _ in others), *((folder, "auto-memory note") for folder in private)]
    return [{"source": str(path), "kind": kind} for path, kind in found]


def offer_import(session: Session, project: Path, *, preselected: bool) -> None:
    """Asks whether to import what was found for a project that has just been set up."""
    from ctxup.commands.memory_import import open_project, plan_import

    library = open_project(session.host, project)
    steps = plan_import(library)
    session.say()
    if _confirmed(session, steps, preselected=preselected):
        _show_outcome(session, library.apply_import(steps), preview=False)


def _confirmed(session: Session, steps: "Sequence[ImportStep]", *, preselected: bool = True) -> bool:
    from ctxup.base.asking import Option
    from ctxup.cli.wizard.questions import choose

    _show(session, steps)
    question = f"Import {plural(sum(step.writes for step in steps), 'note')}? The sources stay as they are."
    if session.host.env.get("TERM") == "dumb":
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    return choose(question, [Option(True, "Import"), Option(False, "Not now")], preselected)


def _show(session: Session, steps: "Sequence[ImportStep]") -> None:
    for step in steps:
        if step.action in ("add", "update", "keep"):
            target = step.store.display_path(step.name) if step.store else ""
            detail = f"  from {_shown(session, step.path)}. {step.reason}".rstrip(". ")
            session.say((f"{step.action:<7}", _STYLES[step.action]), target, (detail, "dim"))
        elif step.action == "skip":
            session.say(
                (f"{step.action:<7}", _STYLES[step.action]), _shown(session, step.path), (f"  {step.reason}", "dim")
            )


def _show_outcome(session: Session, steps: "Sequence[ImportStep]", *, preview: bool) -> None:
    for step in steps:
        if step.action == "refuse":
            session.warn(("error: ", "bold red"), f"{_shown(session, step.path)}: {step.reason}")
    counts = Counter(step.action for step in steps)
    written = [step for step in steps if step.writes]
    personal = sum(bool(step.store and step.store.is_personal) for step in written)
    done = f"{'Would import' if preview else 'Imported'} {plural(len(written), 'note')}" if written else ""
    parts = [done + (f" ({personal} personal)" if personal else "") or "Nothing to import"]
    labels = {"unchanged": "already imported", "keep": "left as you have them", "skip": "skipped", "refuse": "refused"}
    parts += (f"{count} {labels[action]}" for action, count in counts.items() if action in labels)
    session.say(", ".join(parts) + ".")


def _shown(session: Session, path: Path) -> str:
    cwd = session.host.cwd
    return one_line(path.relative_to(cwd).as_posix() if path.is_relative_to(cwd) else session.host.pretty(path), 1000)


def _described(step: "ImportStep") -> dict[str, object]:
    return {
        "source": str(step.path),
        "action": step.action,
        "kind": step.kind if step.store else None,
        "name": step.name or None,
        "scope": step.store.scope if step.store else None,
        "reason": step.reason or None,
    }
