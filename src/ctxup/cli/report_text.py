"""A report for people: the diff if it is a preview, a line per editor, then what is left to do."""

import shutil
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import plural
from ctxup.cli.session import Session
from ctxup.commands.execute import Report
from ctxup.editors.registry import EDITORS
from ctxup.engine.changes import Action, FileChange, Outcome
from ctxup.parts.base import ENTRY_PART, LABELS
from ctxup.parts.proposal import LeftOut
from ctxup.providers.registry import title_of

_Lines = list[tuple[FileChange, Outcome]]

# Where one part has several files, the first of these stands for all of them.
_VERBS: dict[Action, tuple[str, str]] = {
    "failed": ("failed:", "cannot write"),
    "updated": ("updated", "update"),
    "created": ("added", "add"),
    "restored": ("restored", "restore"),
    "removed": ("removed", "remove"),
    "unchanged": ("unchanged:", "unchanged:"),
    "kept": ("left alone:", "leave alone:"),
}
_SERVER_VERBS: dict[tuple[str | None, Action | None], tuple[str, str]] = {
    ("copy", "created"): ("copied", "copy"),
    ("copy", "updated"): ("replaced", "replace"),
    ("copy", "failed"): ("not copied, because of the error below",) * 2,
    ("disable", "updated"): ("disabled", "disable"),
    ("disable", "unchanged"): ("disabled already",) * 2,
    ("enable", "restored"): ("enabled", "enable"),
    ("remove", "removed"): ("removed", "remove"),
    ("secure", "updated"): ("secured", "secure"),
    ("revert", "updated"): ("put the secrets back",) * 2,
    ("remove", "restored"): ("put back the earlier entry",) * 2,
}
_SCOPES_IN_FULL = 6
_NAMES_IN_FULL = 4
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "#": "yellow"}


def show_report(session: Session, report: Report) -> None:
    for warning in report.warnings:
        session.show_warning(warning)
    if report.dry_run and not session.wants_json:
        show_diff(session, report)
    if report.welcome and sys.stdout.isatty() and not session.flags.verbose:
        _show_last_screen(session, report)
        return
    show_summary(session, report)
    _show_failures(session, report)
    _show_verified(session, report)
    show_notes(session, report)
    _show_ending(session, report)


def _show_last_screen(session: Session, report: Report) -> None:
    """The end of a setup, made to fit a small terminal. The notes come first, as they may scroll away."""
    for note in (*_notes_on_files(session, report), *report.notes):
        paragraph(session, "- ", note, style="dim")
    by_editor: dict[str, _Lines] = defaultdict(list)
    for change in report.plan.changes:
        for outcome in change.outcomes:
            by_editor[outcome.owner.editor].append((change, outcome))
    editors_by_result: dict[str, list[str]] = defaultdict(list)
    for editor in (EDITORS[each] for each in EDITORS if each in by_editor):
        editors_by_result[_result(report, by_editor[editor.id])].append(editor.name)
    session.say()
    for result, names in editors_by_result.items():
        paragraph(session, f"{mark('ok')} ", f"{', '.join(names)}: {result}.", "green")
    _show_verified(session, report)
    _show_ending(session, report)


def _show_verified(session: Session, report: Report) -> None:
    for each in report.verified:
        names = ", ".join(EDITORS[editor].name for editor in each.editors)
        names = names if len(each.editors) <= _NAMES_IN_FULL else plural(len(each.editors), "editor")
        text = f"The server answers through the entry for {names}: {each.detail}."
        paragraph(session, f"{mark('ok')} ", text, "green")
    if any(EDITORS[editor].listing for each in report.verified for editor in each.editors):
        paragraph(session, "  ", "No editor was started. `ctxup doctor --ask-editors` asks them.", style="dim")


def show_diff(session: Session, report: Report) -> None:
    from ctxup.engine.diff import unified_diff

    for change in report.plan.changes:
        lines = unified_diff(change, session.host.pretty(change.path)).split("\n")
        for number, line in enumerate(lines if change.touches_file else ()):
            session.say((line, "bold" if number < 2 else DIFF_STYLES.get(line[:1], "")))


def show_summary(session: Session, report: Report) -> None:
    scopes: dict[tuple[str, str], dict[str, _Lines]] = defaultdict(lambda: defaultdict(list))
    for change in report.plan.changes:
        for outcome in change.outcomes:
            owner = outcome.owner
            scopes[owner.server, owner.project][owner.editor].append((change, outcome))
    left_out: dict[tuple[str, str], dict[str, LeftOut]] = defaultdict(dict)
    for error, whose in report.problems:
        if whose and isinstance(error, LeftOut):
            left_out[whose.server, whose.project][whose.editor] = error
            scopes.setdefault((whose.server, whose.project), {})
    notes: dict[str, list[str]] = defaultdict(list)
    for note in report.notes if report.verb == "copy" else ():
        notes[report.about.get(note, "")].append(note)
    order = [*EDITORS, ""]
    in_full = len({project for _, project in scopes}) <= _SCOPES_IN_FULL or session.flags.verbose
    for (server, project), editors in sorted(scopes.items()):
        where = session.host.pretty(Path(project)) if project else "user level"
        if project and not in_full and editors:
            _status_line(
                session, report, f"{title_of(server)}, {where} ", [line for lines in editors.values() for line in lines]
            )
            continue
        session.say((f"{title_of(server)}, {where}", "bold"))
        names = {each: EDITORS[each].name if each in EDITORS else "Shared" for each in editors}
        width = max((14, *map(len, names.values()))) + 1
        for editor in sorted(editors, key=lambda each: order.index(each) if each in order else len(order)):
            _status_line(session, report, names[editor].ljust(width), editors[editor])
        _show_left_out(session, report, left_out[server, project], width)
        for note in notes.pop(server, ()):
            paragraph(session, "    ", note, style="dim")
        shown = {change.path: None for lines in editors.values() for change, _ in lines if change.touches_file}
        if shown and session.flags.verbose and not report.dry_run:
            inside = (path.relative_to(project) if project and path.is_relative_to(project) else path for path in shown)
            paragraph(session, "    ", ", ".join(map(session.host.pretty, inside)), style="dim")


def _show_left_out(session: Session, report: Report, by_editor: dict[str, LeftOut], width: int) -> None:
    verb = {"copy": "copied", "enable": "enabled"}.get(report.verb or "", "added")
    for editor, error in by_editor.items():
        label = f"{EDITORS[editor].name} ".ljust(width) if editor in EDITORS else ""
        paragraph(session, f"  {mark('bad')} ", f"{label}not {verb}, because {error.reason}", "red")
    for fix in dict.fromkeys(error.fix for error in by_editor.values()) if _summary_is_seen(session) else ():
        paragraph(session, "    ", fix)


def _summary_is_seen(session: Session) -> bool:
    """Whether errors and the summary reach the same screen, so that one need not repeat the other."""
    return sys.stdout.isatty() and sys.stderr.isatty() and not (session.flags.quiet or session.wants_json)


def _result(report: Report, lines: _Lines) -> str:
    """Says what happens to each part, as in "added entry, rules; unchanged: hooks"."""
    parts: dict[Action, list[str]] = defaultdict(list)
    for part, name in LABELS.items():
        if part == "pause" and any(outcome.owner.part == ENTRY_PART for _, outcome in lines):
            continue  # A disabled entry is enabled in order to be removed, which is not worth saying.
        if actions := {outcome.action for _, outcome in lines if outcome.owner.part == part}:
            parts[min(actions, key=list(_VERBS).index)].append(name)
    action = next((each for each in _VERBS if each in parts), None)
    if words := _SERVER_VERBS.get((report.verb, action)):
        return words[report.dry_run]
    return "; ".join(f"{_VERBS[action][report.dry_run]} {', '.join(names)}" for action, names in parts.items())


def _status_line(session: Session, report: Report, label: str, lines: _Lines) -> None:
    if any(outcome.action == "failed" for _, outcome in lines):
        sign = (mark("bad"), "red")
    elif any(change.touches_file for change, _ in lines):
        sign = ("+" if report.dry_run else mark("ok"), "green")
    else:
        sign = ("-", "dim")
    session.say("  ", sign, f" {label}{_result(report, lines)}")


def _show_failures(session: Session, report: Report) -> None:
    for change in report.plan.changes:
        if change.problem:
            session.show_error(change.problem)
            for snippet in change.snippets():
                session.warn(f"  Or add this to {session.host.pretty(change.path)} by hand:")
                session.warn(textwrap.indent(snippet.rstrip("\n"), "    "))
    alike: dict[tuple[str, str], list[tuple[LeftOut, str]]] = defaultdict(list)
    for error, owner in report.problems:
        editor = EDITORS.get(owner.editor) if owner else None
        if owner and isinstance(error, LeftOut):
            alike[owner.server, error.reason].append((error, editor.name if editor else ""))
        else:
            session.show_error(error, f"{editor.name}: " if editor else "")
    for (first, name), *others in () if _summary_is_seen(session) else alike.values():
        names = ", ".join(dict.fromkeys(other for _, other in others if other != name))
        session.show_error(CtxupError(first.cause + (f" The same goes for {names}." if names else ""), first.fix))


def _notes_on_files(session: Session, report: Report) -> list[str]:
    return [f"{session.host.pretty(change.path)}: {note}" for change in report.plan.changes for note in change.notes]


def show_notes(session: Session, report: Report) -> None:
    general = (note for note in report.notes if report.verb != "copy" or not report.about.get(note))
    notes = (*_notes_on_files(session, report), *general)
    if report.plan.changes and notes:
        session.say()
    for note in notes:
        paragraph(session, "- " if report.plan.changes else "", note)


def _show_ending(session: Session, report: Report) -> None:
    count = sum(change.touches_file for change in report.plan.changes)
    files, steps = plural(count, "file"), [] if report.dry_run else list(report.steps)
    if report.welcome:
        paragraph(session, f"{mark('ok')} ", report.welcome.location, "green")
        steps.append(f'Tell your editor: "{report.welcome.first_prompt}" Then ask about it in a new conversation.')
    if steps:
        session.say()
        session.say(("Next", "bold"))
        for number, step in enumerate(steps, 1):
            paragraph(session, f"  {number}. ", step)
    if not report.plan.changes:
        return
    session.say()
    if report.dry_run:
        session.say(f"{files} would change. Nothing was written." if count else "Nothing would change.")
    elif not count:
        changes_record = report.verb and any(each.record_before != each.record_after for each in report.plan.changes)
        session.say("No file had to change." if report.saves_settings or changes_record else "Nothing changed.")
    elif report.plan.undoes or report.is_final:
        session.say(f"{files} changed.")
    else:
        session.say(f"{files} changed; `ctxup history -v` lists them. `ctxup undo` takes this back.")


def paragraph(session: Session, lead: str, text: str, lead_style: str = "", style: str = "") -> None:
    """Wrapped on a terminal. In a pipe it stays one line, for grep."""
    width = min(shutil.get_terminal_size().columns - 1, 100) - len(lead)
    wrap = sys.stdout.isatty() and width > 20
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) if wrap else [text]
    for number, line in enumerate(lines):
        session.say((" " * len(lead) if number else lead, lead_style), (line, style))


def mark(kind: str) -> str:
    unicode = (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf")
    return {"ok": "✓+", "bad": "✗x"}[kind][not unicode]
