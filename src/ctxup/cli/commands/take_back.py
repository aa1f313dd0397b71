"""`uninstall`, `forget`, `history` and `undo`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ctxup.base.errors import CtxupError, UsageError, suggest
from ctxup.base.terminal_text import plural
from ctxup.cli import flags
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session
from ctxup.commands import history as runs
from ctxup.commands.forget import forget as forget_projects
from ctxup.commands.uninstall import Removal
from ctxup.commands.uninstall import uninstall as run_uninstall
from ctxup.parts.registry import ALL_PARTS


def uninstall(
    session: Session,
    targets: Targets,
    preview: Preview,
    provider: flags.ProviderFlag = None,
    only: Annotated[str | None, Option(metavar="PARTS", help=f"Only some of {','.join(ALL_PARTS)}.")] = None,
    purge: Annotated[bool, Option("--purge", help="Also delete keys, records and backups, but never memory.")] = False,
    committed: Annotated[bool, Option("--committed", help="Also what came from teammates through git.")] = False,
    dependents: Annotated[
        bool, Option("--dependents", help="Also added servers' entries that run ctxup, before you delete it.")
    ] = False,
    drop_secrets: Annotated[
        bool, Option("--drop-secrets", help="With --purge, also the secrets of a file that has disappeared.")
    ] = False,
    program_too: Annotated[
        bool, Option("--self", help="Remove ctxup from every editor and project, then the program itself.")
    ] = False,
) -> int:
    """Remove ctxup's part of every file, and put back what it replaced.

    \b
    Examples:
      ctxup uninstall --dry-run
      ctxup uninstall --only hooks --editors cursor
      ctxup uninstall --all-projects --purge
      ctxup uninstall --self
    """
    if program_too:
        narrowing: dict[str, object] = {
            "--editors": targets.editors,
            "--project-path": targets.project_path,
            "--provider": provider,
        }
        narrowing |= {"--scope": targets.scope not in (None, "all"), "--only": only, "--committed": committed}
        for flag in (flag for flag, value in narrowing.items() if value not in (None, False)):
            raise UsageError(f"--self removes everything, so it does not take {flag}.", "Give only one of them.")
        return _uninstall_self(session, preview, purge=purge, drop_secrets=drop_secrets)
    request = make_request(session, "uninstall", "all", targets, preview, provider)
    removal = Removal(_parts(only), purge=purge, committed=committed, dependents=dependents, drop_secrets=drop_secrets)

    def confirm(question: str) -> bool:
        if not session.can_prompt:
            return True
        import questionary

        session.say(question)
        return bool(questionary.confirm("Delete them for good?", default=False).unsafe_ask())

    return finish(session, run_uninstall(open_context(session), request, removal, confirm), preview)


def _uninstall_self(session: Session, preview: Preview, *, purge: bool, drop_secrets: bool) -> int:
    from ctxup.updates.removal import own_record, remove_program

    record = own_record()
    if session.can_prompt and not preview.only:
        import questionary

        if purge:
            from ctxup.commands.purge import purge_warning

            session.say(purge_warning(open_context(session)))
        question = "Remove ctxup from every editor and project, and delete the program? Your memory stays."
        if not questionary.confirm(question, default=False).unsafe_ask():
            raise CtxupError("Nothing was changed.", code="declined")
    given = {"--purge": purge, "--drop-secrets": drop_secrets, "--dry-run": preview.only, "--json": session.wants_json}
    given |= {"--quiet": session.flags.quiet, "--verbose": session.flags.verbose}
    return remove_program(record, [flag for flag, is_given in given.items() if is_given]) or int(preview.check)


def _parts(typed: str | None) -> tuple[str, ...]:
    names = ALL_PARTS if typed is None else [name.strip().lower() for name in typed.split(",")]
    for name in names:
        if name not in ALL_PARTS:
            raise UsageError(f"--only does not know '{name}'.", suggest(name, ALL_PARTS))
    return tuple(part for part in ALL_PARTS if part in names)


def forget(
    session: Session,
    preview: Preview,
    projects: Annotated[list[Path] | None, Argument(help="Default: all that have disappeared.")] = None,
) -> int:
    """Forget projects that were moved or deleted.

    \b
    Example:
      ctxup forget ~/src/old-name
    """
    named = [Path(os.path.realpath(session.host.path(project))) for project in projects or ()]
    request = make_request(session, "forget", "project", None, preview)
    return finish(session, forget_projects(open_context(session), request, named), preview)


def history(session: Session, _read_only: flags.ReadOnly) -> int:
    """List the runs that changed something, newest first. -v lists their files.

    \b
    Example:
      ctxup history -v
    """
    listed = []
    context = open_context(session)
    found = runs.history(context)
    files_of = runs.files_of(context, found)
    for run in found:
        files = files_of[run.number]
        undone = not run.undoes and not run.can_be_undone
        described = {"run": run.number, "time": run.time, "command": run.command, "files": files, "undone": undone}
        listed.append({**described, "waiting_for": run.waiting})
        count = plural(len(files), "file") + (", undone" if undone else ", undo pending" if run.waiting else "")
        session.say(f"{run.number:>4}  {run.time}  ", (run.command, "bold"), (f"  {count}", "dim"))
        for file in files if session.flags.verbose else ():
            session.say((f"      {session.host.pretty(Path(file))}", "dim"))
    if not listed:
        session.say("ctxup has changed nothing yet.")
    if session.wants_json:
        session.emit_json({"ok": True, "runs": listed})
    return 0


def undo(
    session: Session,
    preview: Preview,
    count: Annotated[int, Argument(metavar="[N]", min=1, help="How many runs. It is not a run's number.")] = 1,
    drop_secrets: Annotated[
        bool, Option("--drop-secrets", help="Go on even if a secret cannot be put back into its file.")
    ] = False,
) -> int:
    """Take back the last run, or the last N. Edits made since then stay.

    \b
    Examples:
      ctxup undo
      ctxup undo 3 --dry-run
    """
    report = runs.undo(open_context(session), count, dry_run=preview.only, drop_secrets=drop_secrets)
    if report.plan.undoes:
        session.say(("U" + report.plan.command[1:], "bold"))
    return finish(session, report, preview)
