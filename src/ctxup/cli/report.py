"""Shows a command's report and gives its exit code. The JSON form is here, and the text in `report_text.py`."""

from typing import Any

from ctxup.cli.flags import Preview
from ctxup.cli.session import Session, error_json
from ctxup.commands.execute import Report
from ctxup.engine.changes import FileChange
from ctxup.engine.goal import Owner


def finish(session: Session, report: Report, preview: Preview) -> int:
    from ctxup.cli.report_text import show_report

    ok = report.ok and not (preview.check and report.plan.touches_files)
    if session.wants_json:
        session.emit_json(report_json(report, ok=ok))
    show_report(session, report)  # With --json this prints only the errors, on stderr.
    return 0 if ok else 1


def report_json(report: Report, *, ok: bool) -> dict[str, Any]:
    """Scripts depend on these fields: add to them, but never rename or remove one."""
    plan = report.plan
    return {
        "ok": ok,
        "command": plan.command,
        "dry_run": report.dry_run,
        "changed": plan.touches_files,
        "run": plan.run_number,
        "files": [_file(change, with_diff=report.dry_run) for change in plan.changes],
        "errors": [{**error_json(problem.error), **owner_json(problem.owner)} for problem in report.problems],
        "verified": [each._asdict() for each in report.verified],
        "warnings": report.warnings,
        "notes": report.notes,
        "next_steps": report.steps,
    }


def owner_json(owner: Owner | None) -> dict[str, str | None]:
    return {name: (getattr(owner, name, None) or None) for name in Owner._fields}


def _file(change: FileChange, *, with_diff: bool) -> dict[str, Any]:
    described: dict[str, Any] = {
        "path": str(change.path),
        "action": file_action(change),
        "artifacts": [{**owner_json(outcome.owner), "action": outcome.action} for outcome in change.outcomes],
        "notes": change.notes,
    }
    if change.problem:
        described |= {"error": error_json(change.problem), "snippets": change.snippets()}
    if with_diff:
        from ctxup.engine.diff import unified_diff

        described["diff"] = unified_diff(change, str(change.path))
    return described


def file_action(change: FileChange) -> str:
    if change.problem or not change.touches_file:
        return "failed" if change.problem else "unchanged"
    return "created" if change.before.data is None else "deleted" if change.after is None else "updated"
