"""Plans the reversal of the last runs.

A run may find that what it wrote to a file is not there now, as during a stash. It then waits for that file:
`undo` passes over it to earlier runs, and takes it back as soon as the content has returned.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ctxup.base.disk import PRIVATE
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.engine import versions
from ctxup.engine.changes import Action, FileChange, Plan
from ctxup.engine.file_edit import FileEdit
from ctxup.engine.journal import Journal, JournalEntry, Run, Step, interrupted_run
from ctxup.engine.moved_secrets import fetch_secrets, restored_by, with_secrets
from ctxup.engine.planner import FileJob
from ctxup.engine.receipt import FileRecord, OwnedSlot, Receipt, SetAside, content_hash, patch_between, patched
from ctxup.engine.slots import TakenOutSlot, digest_of
from ctxup.engine.users_edits import digests_of, is_only_reformatted, users_pieces
from ctxup.secrets.write_guard import RetiredKeys

_Reversals = list[tuple[Run, JournalEntry]]
"""What to take back in one file, newest first."""

_AGAIN = "Once it is back, `ctxup undo` takes it back. Until then, undo goes on to earlier runs."


def open_runs(state_dir: Path) -> Iterator[Run]:
    """The runs that have not been undone in full, newest first."""
    journal = Journal(state_dir)
    interrupted = interrupted_run(state_dir)
    if interrupted and interrupted.can_be_undone:
        yield interrupted
    for run in filter(None, map(journal.read, journal.numbers())):
        if interrupted and run.number in interrupted.undoes:
            run.note_undo(interrupted)
        if run.can_be_undone:
            yield run


def plan_undo(host: Host, receipt: Receipt, retired_keys: RetiredKeys, count: int = 1) -> Plan:
    """Works out the changes that take back the last `count` runs. The plan is empty if there is no such run."""
    by_file: dict[str, _Reversals] = {}
    runs: list[Run] = []

    def plan_file(reversals: _Reversals) -> FileChange:
        return _job(host, receipt, retired_keys, reversals).plan(partial(_take_back, reversals=reversals))

    def is_ready(run: Run, entry: JournalEntry) -> bool:
        if entry.path not in run.waiting:
            return True
        return run.number in plan_file([*by_file.get(os.path.realpath(entry.path), ()), (run, entry)]).takes_back

    for run in open_runs(receipt.state_dir):
        entries = [entry for entry in run.files if entry.path not in (run.undone or ()) and is_ready(run, entry)]
        if entries or run.undone is None:
            runs.append(run)
        for entry in entries:
            by_file.setdefault(os.path.realpath(entry.path), []).append((run, entry))
        if len(runs) == count:
            break
    if not runs:
        return Plan("undo", receipt, [], {})

    choices = receipt.choices
    for run in runs:
        choices = patched(choices, run.choices_back) if run.undone is None else choices
    names = ", ".join(f"{run.number} ({run.command})" for run in runs)
    return Plan(
        f"undo of {'run' if len(runs) == 1 else 'runs'} {names}",
        receipt,
        list(map(plan_file, by_file.values())),
        patch_between(receipt.choices, choices),
        undoes=tuple(run.number for run in runs),
    )


def _job(host: Host, receipt: Receipt, retired_keys: RetiredKeys, reversals: _Reversals) -> FileJob:
    paths = [entry.path for _, entry in reversals]
    real = os.path.realpath(paths[0])
    record = next((receipt.files[path] for path in (*paths, real) if path in receipt.files), None)
    job = FileJob(host, Path(paths[0]), Path(real), retired_keys, record)
    job.recorded_as = tuple(path for path in dict.fromkeys(paths) if path != real)
    for _, entry in reversals:
        for owner in entry.owners:
            job.owners.add(owner)
            job.confine_to_project(owner, Path(entry.path))
    return job


def _take_back(edit: FileEdit, reversals: _Reversals) -> None:
    """Reverses each run's change in turn, starting from what the one before has left."""
    change, mode = edit.change, edit.change.before.mode
    only_added = True
    for run, entry in reversals:
        before = change.before._replace(data=change.after)
        stage = replace(change, before=before, record_before=change.record_after, mode=mode, steps=[], notes=[])
        secrets = fetch_secrets(edit.git.host, restored_by(entry))
        private = edit.guard.new_to_git([step.before for step in entry.steps]) if entry.was_private else []
        edit.guard.plain_secrets = [*filter(None, secrets.values()), *private]
        if secrets:
            entry = with_secrets(entry, secrets)
            entry = entry if _gives_original(entry, change.after) else entry._replace(back=None)
        if _revert(edit.continued_as(stage), entry, is_retry=entry.path in run.waiting):
            change.takes_back += (run.number,)
            change.drops_secret |= bool(secrets) and (bool(edit.guard.left_out) or not all(secrets.values()))
            # Once `disable` is undone, no record has the entry any more.
            was_disabled = any(isinstance(step.slot, TakenOutSlot) for step in entry.steps)
            change.drops_secret |= was_disabled and bool(edit.guard.left_out) and edit.guard.would_expose
            only_added &= bool(entry.steps) and all(step.before is None for step in entry.steps)
        else:
            change.waits_for += (run.number,)
        change.after, change.record_after, mode = stage.after, stage.record_after, stage.mode
        change.steps += stage.steps
        change.notes += [note for note in stage.notes if note not in change.notes]
        change.left_undone = change.left_undone or stage.left_undone
    change.mode = None if mode == change.before.mode else mode

    action: Action = "unchanged" if not change.touches_file else "removed" if only_added else "restored"
    owners = {owner for _, entry in reversals for owner in entry.owners}
    edit.report(owners, action if change.takes_back else "kept", "outdated")


def _gives_original(entry: JournalEntry, data: bytes | None) -> bool:
    """Whether the reverse patch is still exact. It is not if one of its secrets has been replaced since."""
    return entry.back is not None and content_hash(entry.back.apply(data or b"")) == entry.hash_before


def _revert(edit: FileEdit, entry: JournalEntry, *, is_retry: bool) -> bool:
    """Reverses one run's change to the file. Returns False if what the run wrote is not there."""
    change, current = edit.change, edit.record.copy()
    after = entry.record_after or FileRecord()
    gone = [each.project for each in entry.owners if each.project and not os.path.isdir(each.project)]
    reachable = [] if gone else [step for step in entry.steps if _is_in_file(edit, step, entry)]
    is_done = bool(reachable) or not (entry.steps or gone)
    if gone:
        cause = f"{gone[0]} was moved or deleted, so the run was not taken back there."
        change.left_undone = CtxupError(cause, "Run `ctxup uninstall` or `ctxup setup` where it is now.", code="gone")
    elif len(reachable) < len(entry.steps):
        _explain_what_is_left(edit, [step for step in entry.steps if step not in reachable], will_wait=not is_done)

    if is_done:
        edit.record = replace((current if current.owned_slots else after).copy(), owned_slots={})
        edit.record.owned_slots = _slots_before(current, entry)
        for step in reversed(reachable):
            _revert_step(edit, step, after.owned_slots.get(step.slot.name))
        mode = change.mode
        edit.finish()
        change.mode = mode
        _restore_bytes_and_mode(edit, entry)
    record = _record_before(edit, current, entry, reachable)
    if is_retry:
        _drop_what_is_not_there(edit, record, current)
    versions.forget(record, record.owned_slots.values())
    change.record_after = record.or_none()
    return is_done


def _is_in_file(edit: FileEdit, step: Step, entry: JournalEntry) -> bool:
    """Whether the slot has what the step left in it, in the same version of the file."""
    slot = step.slot
    present = slot.read(edit.file)
    if present is None:
        # Any version of the file may lack the slot, so an empty one proves nothing.
        is_absent = edit.change.before.data is None and bool(entry.hash_after)
        return step.after == digest_of(None) and not (is_absent or edit.git.differs_on(entry.branch))
    owned = (entry.record_after or FileRecord()).owned_slots.get(slot.name)
    if owned is None:
        return digest_of(present) == step.after
    # We may have written the same content on this branch too, over another original.
    version = edit.version_in_file(slot.name)
    other = version.owned if version else edit.record.owned_slots.get(slot.name, owned)
    if other.branch == edit.git.branch != owned.branch and other.displaced != owned.displaced:
        return False
    if digest_of(present) == step.after or is_only_reformatted(owned, present):
        return True
    return bool(owned.written) and present != step.before and versions.describes(owned, present, edit.git)


def _revert_step(edit: FileEdit, step: Step, owned: OwnedSlot | None) -> None:
    slot = step.slot
    present = slot.read(edit.file)
    is_edited = digest_of(present) != step.after
    value = slot.restore(present, step.before, owned.written) if owned and is_edited else step.before
    value, text_before = edit.guard.screen(value, present), edit.file.text
    edit.write(slot, present, value)
    if owned:
        edit.note_lost_edits(slot, users_pieces(owned, present) if is_edited else [], present, value, text_before)
    edit.vacate(slot)


def _explain_what_is_left(edit: FileEdit, steps: list[Step], *, will_wait: bool) -> None:
    change = edit.change
    present = [step.slot.read(edit.file) for step in steps]
    if will_wait and any(value is None and step.before is not None for step, value in zip(steps, present, strict=True)):
        cause = f"{change.path} is not as the run left it, so what it had before could not be put back."
        fix = f"It may be in a stash or on another branch. {_AGAIN}"
        change.left_undone = CtxupError(cause, fix, code="not_there")
        return
    is_edited = any(value not in (None, step.before) for step, value in zip(steps, present, strict=True))
    state = "has been edited since that run, so it was left alone" if is_edited else "is not there now"
    change.notes.append(f"ctxup's part {state}. {_AGAIN if will_wait else ''}".strip())


def _restore_bytes_and_mode(edit: FileEdit, entry: JournalEntry) -> None:
    """If nobody has touched the file since the run, the reverse patch gives back its exact bytes."""
    change, back = edit.change, entry.back
    untouched = edit.hash_before == entry.hash_after and not edit.guard.left_out
    if untouched and back and edit.guard.allows_text(back.text.decode(edit.encoding.codec, "replace")):
        change.after = back.apply(change.before.data or b"") if entry.hash_before else None
        change.mode = entry.mode_before
    if change.after is not None and any(owned.secret for owned in edit.record.owned_slots.values()):
        change.mode = PRIVATE


def _slots_before(current: FileRecord, entry: JournalEntry) -> dict[str, OwnedSlot]:
    """The current slots, with those that the run changed as they were before it."""
    before, after = ((each or FileRecord()).owned_slots for each in (entry.record_before, entry.record_after))
    slots: dict[str, Any] = {**dict.fromkeys(before), **current.owned_slots}
    slots |= {name: before.get(name) for name in {*before, *after} if before.get(name) != after.get(name)}
    return {name: owned for name, owned in slots.items() if owned}


def _record_before(edit: FileEdit, current: FileRecord, entry: JournalEntry, reverted: list[Step]) -> FileRecord:
    """The record as it was before the run. What could not be taken back is set aside in it."""
    before, after = entry.record_before or FileRecord(), entry.record_after or FileRecord()
    record = replace((before if before.owned_slots else current).copy(), set_aside=before.set_aside)
    record.owned_slots = _slots_before(current, entry)
    for version in current.set_aside:
        versions.set_aside(record, version)
    for step in entry.steps:
        name = step.slot.name
        if (written := after.owned_slots.get(name)) and step in reverted:
            versions.settle(record, SetAside.of(after, written), edit.git)
        elif written:
            versions.set_aside(record, SetAside.of(after, written))
        # A key that we left out must not be taken for the user's edit.
        if edit.guard.left_out and (owned := record.owned_slots.get(name)):
            present = step.slot.read(edit.file)
            found = digests_of(step.slot, present)
            pieces = owned.pieces and {piece: found[piece] for piece in owned.pieces if piece in found}
            record.owned_slots[name] = owned._replace(digest=step.slot.digest(present, owned.written), pieces=pieces)
    return record


def _drop_what_is_not_there(edit: FileEdit, record: FileRecord, current: FileRecord) -> None:
    """While a run waited, earlier ones may have been undone. Their slots must not come back into the record."""
    for name, owned in list(record.owned_slots.items()):
        if not versions.describes(owned, owned.slot.read(edit.file), edit.git):
            del record.owned_slots[name]
            record.owned_slots |= {name: current.owned_slots[name]} if name in current.owned_slots else {}
