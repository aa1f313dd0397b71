"""`doctor`."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ctxup import __version__
from ctxup.base.host import Host
from ctxup.base.terminal_text import plural
from ctxup.cli import flags
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import report_json
from ctxup.cli.report_text import mark, paragraph, show_report
from ctxup.cli.session import Session
from ctxup.doctor.findings import Finding, Where
from ctxup.editors.registry import EDITORS
from ctxup.providers.registry import title_of

if TYPE_CHECKING:
    from ctxup.commands.doctor import Checkup

_LOCATIONS_SHOWN = 6
# Not `name@1.2.3`, which is a package.
_EMAIL = r"[\w.+%-]{1,64}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,}"


def doctor(
    session: Session,
    targets: Targets,
    preview: Preview,
    provider: flags.ProviderFlag = None,
    repair: Annotated[bool, Option("--repair", help="Repair what ctxup installed, then check again.")] = False,
    ask_editors: Annotated[
        bool,
        Option("--ask-editors", help="Also run each editor's own listing command. That starts your other servers too."),
    ] = False,
) -> int:
    """Run what is set up as each editor would, and say what is wrong and how to fix it.

    \b
    Examples:
      ctxup doctor
      ctxup doctor --repair --dry-run
      ctxup doctor --ask-editors
      ctxup doctor --all-projects --offline
      ctxup doctor --json    # safe to paste into a bug report
    """
    from ctxup.commands.doctor import doctor as run_doctor

    request = make_request(session, "doctor", "all", targets, preview, provider)
    result = run_doctor(partial(open_context, session), request, repair=repair or preview.only, ask_editors=ask_editors)
    if session.wants_json:
        session.emit_json(_anonymized(session.host, _as_json(result)))
    else:
        _show(session, result)
    return 0 if result.ok else 1


def _show(session: Session, result: "Checkup") -> None:
    found = result.diagnosis
    if result.repair:
        show_report(session, result.repair)
        session.say()
    for finding in result.mended:
        paragraph(session, f"{mark('ok')} ", f"Repaired: {_about(finding.server)}{finding.message}", "green")
    for server, editors, detail in found.working:
        paragraph(session, f"{mark('ok')} ", f"{title_of(server)} in {_names(editors)}: {detail}.", "green")
    for reason, server, where in found.skipped:
        paragraph(session, "- ", _about(server) + reason)
        for line in _locations(session, where):
            session.say((f"    {line}", "dim"))
    for note in found.notes:
        paragraph(session, "- ", note)

    # With --quiet only the findings are left, as errors are.
    tell = session.warn if session.flags.quiet else session.say
    problems = [finding for finding in found.findings if not finding.awaits_approval]
    approvals = [finding for finding in found.findings if finding.awaits_approval]
    for finding in problems:
        session.say()
        tell(
            (f"{mark('bad')} ", "red"),
            (_about(finding.server) + finding.message, "bold"),
            (f" [{finding.code}]", "dim"),
        )
        for line in _locations(session, finding.where):
            tell((f"    {line}", "dim"))
        tell(f"  Fix: {finding.fix}")
    if approvals or found.unseen_approvals:
        session.say()
        session.say(("Waiting for your approval" if approvals else "May need your approval", "bold"))
    for finding in approvals:
        tell(
            ("  ! ", "yellow"),
            f"{_about(finding.server)}{finding.message} {finding.fix}",
            (f" [{finding.code}]", "dim"),
        )
        for line in _locations(session, finding.where):
            tell((f"      {line}", "dim"))
    for reminder in found.unseen_approvals:
        paragraph(session, "  - ", reminder)
    session.say()
    session.say(_verdict(problems, len(approvals)))


def _verdict(problems: Sequence[Finding], approvals: int) -> str:
    repairable = sum(finding.repairable for finding in problems)
    sentences = [f"{plural(len(problems), 'problem')} found."] if problems else []
    if repairable:
        sentences.append(f"`ctxup doctor --repair` can fix {repairable}.")
    if approvals:
        sentences = [*(sentences or ["Nothing is broken."]), f"Waiting for you: {plural(approvals, 'approval')}."]
    return " ".join(sentences) or "No problem found."


def _about(server: str) -> str:
    return f"{title_of(server)}: " if server else ""


def _names(editors: Sequence[str]) -> str:
    return ", ".join(editor.name for editor in EDITORS.values() if editor.id in editors)


def _locations(session: Session, locations: Sequence[Where]) -> list[str]:
    editors: dict[str, list[str]] = {}
    for editor, project, path in locations:
        shown = [session.host.pretty(path)] if path else []
        shown += [session.host.pretty(project)] if project and not (path and path.is_relative_to(project)) else []
        editors.setdefault(", for ".join(shown) or "user level", []).append(editor)
    lines = [f"{location} ({_names(ids)})" if any(ids) else location for location, ids in editors.items()]
    if len(lines) <= _LOCATIONS_SHOWN or session.flags.verbose:
        return lines
    return [*lines[: _LOCATIONS_SHOWN - 1], f"and {len(lines) - _LOCATIONS_SHOWN + 1} more; -v lists them"]


def _as_json(result: "Checkup") -> dict[str, Any]:
    """Scripts depend on these fields: add to them, but never rename or remove one."""
    import platform

    found, repair = result.diagnosis, result.repair and report_json(result.repair, ok=result.repair.ok)
    for file in repair["files"] if repair else ():
        # Their lines of context may hold a secret that does not look like one.
        file.pop("diff", None)
        file.pop("snippets", None)
    return {
        "ok": result.ok,
        "command": "doctor",
        "versions": {"ctxup": __version__, "python": platform.python_version(), "os": platform.platform()},
        "findings": list(map(_finding_json, found.findings)),
        "working": [each._asdict() for each in found.working],
        "skipped": [
            {"reason": reason, "server": server or None, "where": _where_json(where)}
            for reason, server, where in found.skipped
        ],
        "notes": [*found.notes, *found.unseen_approvals],
        "mended": list(map(_finding_json, result.mended)),
        "repair": repair,
    }


def _finding_json(finding: Finding) -> dict[str, Any]:
    return {
        **finding._asdict(),
        "awaits_approval": finding.awaits_approval,
        "server": finding.server or None,
        "where": _where_json(finding.where),
    }


def _where_json(locations: Sequence[Where]) -> list[dict[str, str | None]]:
    return [{name: str(value) if value else None for name, value in where._asdict().items()} for where in locations]


def _anonymized(host: Host, value: Any) -> Any:
    """Returns the value without the home folder's name or anybody's e-mail address."""
    homes = {str(host.home), host.home.as_posix(), str(host.home.resolve())} - {host.home.anchor}
    home = "|".join(map(re.escape, sorted(homes, key=len, reverse=True))) or "(?!)"

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: cleaned(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(cleaned, value))
        return (
            re.sub(_EMAIL, "<e-mail>", re.sub(rf"(?:{home})(?![\w-])", "~", value)) if isinstance(value, str) else value
        )

    return cleaned(value)
