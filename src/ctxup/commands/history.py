"""`history` and `undo`."""

from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.host import refuse_sudo
from ctxup.base.terminal_text import plural
from ctxup.commands import conversation_runs
from ctxup.commands.execute import Report, update_key_stores
from ctxup.commands.memory_runs import take_back
from ctxup.conversations.index import index_path
from ctxup.engine.apply import apply, check_can_record
from ctxup.engine.changes import Plan
from ctxup.engine.journal import Journal, Run, interrupted_run
from ctxup.engine.receipt import Receipt
from ctxup.engine.undo import open_runs, plan_undo
from ctxup.parts.proposal import Problem
from ctxup.state.context import Context


def history(context: Context) -> list[Run]:
    """The recorded runs, newest first."""
    state = context.host.state_dir
    journal = Journal(state)
    return [run for run in (interrupted_run(state), *map(journal.read, journal.numbers())) if run]


def files_of(context: Context, runs: list[Run]) -> dict[int, list[str]]:
    """Returns the files that each run changed, by its number."""
    from ctxup.memory.setup import files_by_run

    topics = files_by_run(context.host.state_dir, {run.memory_run for run in runs if run.memory_run})
    index = [index_path(str(context.host.state_dir))]
    changed = {run.number: index if run.forgot or run.allowed else topics.get(run.memory_run, []) for run in runs}
    return {
        run.number: [
            *(each.path for each in run.files if each.hash_before != each.hash_after),
            *dict.fromkeys(path for number in (run.number, *run.undoes) for path in changed.get(number, ())),
        ]
        for run in runs
    }


def undo(context: Context, count: int = 1, *, dry_run: bool, drop_secrets: bool = False) -> Report:
    """Takes back the last `count` runs, in one plan."""

    def plan(receipt: Receipt) -> Plan:
        return plan_undo(context.host, receipt, lambda: context.retired_keys, count)

    refuse_sudo(context.host)
    planned = plan(context.receipt)
    if not drop_secrets and (lacking := [str(each.path) for each in planned.changes if each.drops_secret]):
        raise CtxupError(
            f"That would leave an entry without its secret in {', '.join(lacking)}. "
            "Either git can reach the file, or the secret is no longer stored.",
            "Nothing was changed. To go on without the secret, pass --drop-secrets.",
            code="secret_left_out",
        )
    if planned.undoes:
        check_can_record(context.host.state_dir)
    # Topics go first, so that a run counts as undone only once they are back.
    first = planned.undoes
    topics, problems = take_back(context.host, first, dry_run=dry_run)
    notes, lost = conversation_runs.take_back(context.host, first, dry_run=dry_run)
    if not dry_run:
        planned = apply(planned, plan)
        update_key_stores(context, planned)
        # Another ctxup may have added or undone a run in the meantime.
        later = set(planned.undoes) - set(first)
        more_topics, more_problems = take_back(context.host, later, dry_run=False)
        more_notes, more_lost = conversation_runs.take_back(context.host, later, dry_run=False)
        topics, problems, notes = topics + more_topics, problems + more_problems + more_lost, notes + more_notes
    planned.changes += topics
    errors = {str(change.left_undone): change.left_undone for change in planned.changes if change.left_undone}
    notes += _notes(context, planned, count)
    return Report(planned, dry_run, list(map(Problem, [*errors.values(), *problems, *lost])), notes=notes)


def _notes(context: Context, plan: Plan, count: int) -> list[str]:
    if len(plan.undoes) == count:
        return []
    found = len(plan.undoes)
    notes = [f"Only {plural(found, 'run')} could be taken back." if found else "There is no run to take back."]
    for run in open_runs(context.host.state_dir):
        if run.number not in plan.undoes:
            files = ", ".join(context.host.pretty(Path(path)) for path in run.waiting)
            notes.append(f"Run {run.number} ({run.command}) can be taken back once its change is in {files} again.")
    return notes
