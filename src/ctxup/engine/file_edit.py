"""Edits one file in memory: fills, gives up and cleans up its slots, and updates its record."""

import contextlib
import json
import sys
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

from ctxup.base.disk import PRIVATE
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.engine import users_edits, versions
from ctxup.engine.changes import Action, FileChange, Found, Outcome
from ctxup.engine.goal import Artifact, Claim, Cleanup, Goal, Owner, Rewrite, always, never
from ctxup.engine.journal import Step
from ctxup.engine.ownership import DECISIONS, Ownership, classify, state_found
from ctxup.engine.receipt import FileRecord, OwnedSlot, Patch, Piece, SetAside, content_hash
from ctxup.engine.slots import (
    BlockSlot,
    DocumentSlot,
    EntrySlot,
    FieldsSlot,
    FileSlot,
    FileText,
    ItemSlot,
    Slot,
    TakenOutSlot,
    digest_of,
)
from ctxup.formats.comments import with_lost_comments
from ctxup.formats.document import MISSING, KeyPath, same_data
from ctxup.formats.splices import differing_lines
from ctxup.formats.text import UTF8, decode, encode
from ctxup.secrets.write_guard import WriteGuard

# A file that contains only our part is always shorter than this, so longer ones need no closer look.
_SMALL_FILE = 4096
_STAYS_COMMITTED = "It is committed, so it stays for your teammates. Pass --committed to remove it too."
_STAYS_EDITED = "ctxup's {kind} has your edits, so it stays. Delete it by hand if you no longer want it."
_DISPLACES = "This replaces the {kind} that was there. It is put back when ctxup's is removed."
_ORIGINAL_IS_KEPT = (
    " What ctxup replaced is still saved. If ctxup's version is in a stash or on another branch, run this again there."
)


def by_slot(claims: list[Claim]) -> dict[str, tuple[Artifact, set[Owner]]]:
    """Groups claims by slot name. Where several owners claim one slot, the first one's artifact is used."""
    grouped: dict[str, tuple[Artifact, set[Owner]]] = {}
    for owner, artifact in claims:
        grouped.setdefault(artifact.slot.name, (artifact, set()))[1].add(owner)
    return grouped


class FileEdit:
    """Edits one file in memory, and writes the result into `change`."""

    def __init__(self, host: Host, change: FileChange, guard: WriteGuard) -> None:
        self.change = change
        self.guard = guard
        self.git = versions.GitFile(host, change.before.path, guard.in_project)
        change.branch = self.git.branch
        data = change.before.data
        self._text_before, self.encoding = decode(data) if data else ("", UTF8)
        self.file = FileText(self._text_before)
        self._record_found = change.record_before or FileRecord()
        self.record = self._record_found.copy()
        self.record.created |= data is None
        self._last_vacated: Slot | None = None
        self._undo_hint = " The journal keeps a copy."

    def continued_as(self, stage: FileChange) -> "FileEdit":
        """A fresh edit of the same file, which starts from the content and record in `stage`."""
        self.guard.left_out.clear()
        return FileEdit(self.git.host, stage, self.guard)

    def reach(self, goal: Goal, claims: list[Claim], cleanups: list[Cleanup], rewrites: list[Rewrite]) -> None:
        """Fills the claimed slots, gives up those that are no longer claimed, then runs the cleanups."""
        self._undo_hint = "" if goal.is_final else " `ctxup undo` puts it back."
        claimed = by_slot(claims)
        self._take_up_versions(goal, {name: owners for name, (_, owners) in claimed.items()})
        recorded = dict(self.record.owned_slots)
        for artifact, owners in claimed.values():
            self._fill(artifact, owners)
        for rewrite in rewrites:
            self._rewrite(rewrite)

        by_name = {cleanup.artifact.slot.name: cleanup for cleanup in cleanups}
        # Newest first, so that each removal is the exact inverse of an insertion.
        for name, owned in reversed(recorded.items()):
            staying = claimed[name][1] if name in claimed else set()
            # An owner that asks for the slot's cleanup gives it up too, even if the run does not cover its others.
            cleaning = {by_name[name].owner} if name in by_name and name not in claimed else set()
            if leaving := (owned.owners & goal.covers | owned.owners & cleaning) - staying:
                self._give_up(name, leaving, goal, by_name.get(name))

        for cleanup in cleanups:
            name = cleanup.artifact.slot.name
            if name not in recorded and name not in claimed:
                self._clean_up(cleanup)
        if goal.forgets:
            forgotten = [each.owned for each in self.record.set_aside if each.owned.owners & goal.covers]
            versions.forget(self.record, forgotten)
            self.report({owner for owned in forgotten for owner in owned.owners}, "unchanged", "missing")
        self.finish()

    # Other versions of the file

    def version_in_file(self, name: str) -> SetAside | None:
        return versions.version_in_file(self.record, name, self.file, self.hash_before, self.git)

    def _take_up_versions(self, goal: Goal, claimants: dict[str, set[Owner]]) -> None:
        """Where content that was set aside is back, makes the record describe it again."""
        record = self.record
        for name in dict.fromkeys(each.owned.slot.name for each in record.set_aside):
            current = record.owned_slots.get(name)
            earlier = [each.owned.owners for each in record.set_aside if each.owned.slot.name == name]
            # Without a current record all its owners have left, and only this run can bring one back.
            returning = (goal.covers & set().union(*earlier)) | claimants.get(name, set())
            owners = current.owners if current else frozenset(returning)
            version = self.version_in_file(name) if name in claimants or owners & goal.covers else None
            if version is None:
                continue
            versions.forget(record, [version.owned])
            if current:
                self._set_aside(current)
            if record.owned_slots.keys() <= {name}:
                self._record_found = version.record
                record = self.record = replace(version.record.copy(), set_aside=record.set_aside)
            record.containers = version.record.containers | record.containers
            record.owned_slots[name] = version.owned._replace(owners=owners)

    def _set_aside(self, owned: OwnedSlot) -> None:
        versions.set_aside(self.record, SetAside.of(self._record_found, owned))

    def _settle(self, owned: OwnedSlot) -> None:
        versions.settle(self.record, SetAside.of(self._record_found, owned), self.git)

    # Filling a slot

    def _fill(self, artifact: Artifact, owners: Collection[Owner]) -> None:
        slot = artifact.slot
        present = slot.read(self.file)
        recorded = self.record.owned_slots.get(slot.name)
        is_same_version = recorded is not None and versions.describes(recorded, present, self.git, artifact.recognises)
        owned = recorded if is_same_version or not self._came_from_git(recorded, present) else None
        ownership = classify(artifact, present, owned, self.git)
        decision = DECISIONS[ownership]

        if decision.action == "refuse":
            raise CtxupError(
                f"{self.change.path} has a server of your own under the same name.",
                "Rename yours, or pass --replace.",
                code="name_taken",
            )
        if decision.action == "keep":
            self.report(owners, "kept", decision.found, decision.note)
            return
        if held_keys := self.guard.keys_in(artifact.value):
            artifact = artifact._replace(secret=True)
            self.change.secrets += held_keys
        if artifact.secret and self.guard.can_reach_git:
            raise CtxupError(
                f"{self.change.path} can reach git, so no secret is written to it.",
                artifact.secret_advice,
                code="secret_in_git",
            )

        if present is None:
            self._prepare_surroundings(slot, artifact.scaffold)
        if decision.adopt:
            self._adopt_surroundings(artifact)
        value = slot.merge(present, artifact.value, owned.written if owned and ownership is Ownership.OURS else ())
        if users_edits.is_reformatted_starter(artifact, present):
            value = present
        pieces = users_edits.our_digests(artifact, value)
        users = users_edits.users_pieces(owned, present) if owned else list(users_edits.digests_of(slot, present))
        value, kept = users_edits.keep_pieces(artifact, users, present, value)
        value, kept = users_edits.keep_edits(artifact, owned, present, value, kept)
        text_before = self.file.text
        changed = self.write(slot, present, value)

        self.change.secrets += self.guard.keys_in(value) if artifact.secret else []
        written = slot.leaves(artifact.value)
        filled = OwnedSlot(
            slot=slot,
            owners=frozenset(owners) | (recorded.owners if recorded else set()),
            written=written,
            digest=slot.digest(value, written),
            identity=slot.identity(value),
            secret=artifact.secret,
            shared=owned.shared if owned else decision.from_git or (artifact.shared and isinstance(slot, FileSlot)),
            # A run that changes nothing leaves a record of format 1 alone, or it would count as a run to undo.
            pieces=None if owned and owned.pieces is None and not changed else pieces,
            branch=self.git.branch,
        )
        if decision.back_up:
            filled = filled._replace(displaced=present, displaced_lines=self._commented_lines(artifact, text_before))
        if recorded:
            filled = self._carry_over_original(recorded, filled, is_same_version=is_same_version)
        self.record.owned_slots[slot.name] = filled

        found = state_found(decision, present, owned, changed=changed)
        if kept:
            self.change.notes.append(f"Your {users_edits.names_of(kept)} stays. To change that, edit the file.")
        # A whole file is only replaced by a text that was made from it, as the manifest is.
        if changed and present is not None and not isinstance(slot, FileSlot):
            if owned:
                self.note_lost_edits(slot, users, present, value, text_before, is_edited=found == "edited")
            elif not isinstance(slot, FieldsSlot):
                self._note_replaced_value(slot, present, is_backed_up=decision.back_up)
        if self._set_mode(artifact):
            changed, found = True, "outdated" if found == "current" else found
        self._note_rejected_forms(artifact)
        self.report(owners, "created" if present is None else "updated" if changed else "unchanged", found)

    def _rewrite(self, rewrite: Rewrite) -> None:
        artifact, slot = rewrite.artifact, rewrite.artifact.slot
        if artifact.secret and self.guard.would_expose:
            raise CtxupError(
                f"{self.change.path} can reach git, so no secret is written to it.",
                "Have git ignore that file, or remove the server with `ctxup remove NAME`.",
                code="secret_in_git",
            )
        present = slot.read(self.file)
        if present is None:
            self._rewrite_disabled(rewrite)
            return
        value, text_before = _rewritten(artifact, present), self.file.text
        changed = self.write(slot, present, value)
        _keep_comments(self.file, slot, text_before)
        self._set_mode(artifact)
        owned = self.record.owned_slots.get(slot.name)
        if owned and owned.has_same_identity(present):
            written, found = slot.leaves(artifact.value), users_edits.digests_of(slot, value)
            # A field of ours that the rewrite leaves alone, such as `type`, does not become the user's.
            untouched = {piece: digest for piece, digest in (owned.pieces or {}).items() if found.get(piece) == digest}
            self.record.owned_slots[slot.name] = owned._replace(
                written=written,
                digest=slot.digest(value, written),
                identity=slot.identity(value),
                secret=artifact.secret,
                pieces=untouched | users_edits.our_digests(artifact, value),
            )
        self.report([rewrite.owner], "updated" if changed else "unchanged", "outdated")

    def _rewrite_disabled(self, rewrite: Rewrite) -> None:
        """Rewrites the saved copy of an entry that `disable` took out of the file."""
        artifact, slot = rewrite.artifact, rewrite.artifact.slot
        name = json.dumps([TakenOutSlot.kind, *slot.keys]) if isinstance(slot, DocumentSlot) else ""
        owned = self.record.owned_slots.get(name)
        if owned is None or not owned.displaced:
            return
        file = FileText(self.file.text)
        owned.slot.write(file, owned.displaced)
        text_before = file.text
        slot.write(file, _rewritten(artifact, slot.read(file)))
        _keep_comments(file, slot, text_before)
        self.record.owned_slots[name] = owned._replace(displaced=owned.slot.read(file))
        self.report([rewrite.owner], "updated", "outdated")

    def _with_stored_secrets(self, value: Any) -> Any:
        """Fills in the secrets that were taken out of a record. See `moved_secrets`."""
        if "<ctxup " not in repr(value):
            return value
        from ctxup.engine.moved_secrets import fetch_secrets, filled_in

        secrets = fetch_secrets(self.git.host, value)
        self.change.notes += [
            f"Left out: the secret {name} is no longer stored." for name in secrets if not secrets[name]
        ]
        return filled_in(value, secrets)

    def _came_from_git(self, recorded: OwnedSlot | None, present: Any) -> bool:
        """Whether git has put a value in place of ours, so that it is no edit of the user's."""
        if recorded is None or present is None or recorded.shared:
            return False
        return same_data(present, recorded.displaced) or self.git.committed(recorded.slot) == present

    def _carry_over_original(self, earlier: OwnedSlot, filled: OwnedSlot, *, is_same_version: bool) -> OwnedSlot:
        """Moves what `earlier` displaced to `filled` if that is an update of it. Otherwise `earlier` is set aside."""
        if is_same_version and filled.displaced is None:
            if earlier.digest != filled.digest:
                self._settle(earlier)
            return filled._replace(
                displaced=earlier.displaced, displaced_lines=earlier.displaced_lines, branch=earlier.branch
            )
        if earlier.displaced is not None or filled.displaced is not None or earlier.identity != filled.identity:
            self._set_aside(earlier)
            versions.forget(self.record, [filled])
        return filled

    def _commented_lines(self, artifact: Artifact, text_before: str) -> tuple[str, ...]:
        """Our new lines and the lines that they replaced, if those had comments that are worth restoring."""
        if artifact.secret or not isinstance(artifact.slot, EntrySlot):
            return ()
        ours, theirs = differing_lines(self.file.text, text_before)
        return (ours, theirs) if users_edits.has_comments(theirs) else ()

    def _set_mode(self, artifact: Artifact) -> bool:
        """Chooses the file's permissions. Returns whether an existing file has to be made private."""
        mode = self.change.before.mode
        if mode is None:
            self.change.mode = PRIVATE if artifact.secret else self.change.mode or artifact.new_mode
        elif artifact.secret and mode & 0o077 and sys.platform != "win32":
            self.change.mode, self.record.mode_before = PRIVATE, mode
            return True
        return False

    def _note_rejected_forms(self, artifact: Artifact) -> None:
        forms = set(self.file.parsed.leniencies) if self.file.parsed and artifact.rejects else set()
        forms |= self.encoding.oddities
        self.change.rejected_forms = sorted({*self.change.rejected_forms, *(forms & artifact.rejects)})

    # Emptying a slot

    def _give_up(self, name: str, owners: frozenset[Owner], goal: Goal, cleanup: Cleanup | None) -> None:
        """Removes `owners` from a slot. If they were the last, it goes back to what it was before."""
        owned = self.record.owned_slots[name]
        if remaining := owned.owners - owners:
            self.record.owned_slots[name] = owned._replace(owners=remaining)
            self.report(owners, "kept", "current")
            return
        del self.record.owned_slots[name]
        slot, recognises = owned.slot, cleanup.artifact.recognises if cleanup else never
        present = slot.read(self.file)
        belongs_to_team = owned.shared or any((each.server, each.project) in goal.team_servers for each in owners)
        committed = self.git.committed(slot) if goal.keep_committed and belongs_to_team else None

        if not versions.describes(owned, present, self.git, recognises):
            self._set_aside(owned)
            self._leave_other_version(owned, present, cleanup)
        elif committed is not None and _is_teams_value(owned, present, committed):
            self._set_aside(owned)
            self.report(owners, "kept", "outdated", _STAYS_COMMITTED)
        elif _is_now_users(owned, present, cleanup, is_final=goal.is_final):
            self._set_aside(owned)
            self.report(owners, "kept", "edited", _STAYS_EDITED.format(kind=slot.kind))
        else:
            self._settle(owned)
            self._restore(owned, present, committed)
        self.vacate(slot)

    def _leave_other_version(self, owned: OwnedSlot, present: Any, cleanup: Cleanup | None) -> None:
        """Reports a slot whose value is not the one that we wrote. A cleanup may still recognise that."""
        owed = "" if owned.displaced is None else _ORIGINAL_IS_KEPT
        if present is None:
            self.report(owned.owners, "unchanged", "missing", owed and f"ctxup's part is not there now.{owed}")
        elif (
            cleanup
            and cleanup.artifact.recognises(present)
            # `remove` accepts any entry, but this may be the very one that we replaced, or another branch's own.
            and not (cleanup.artifact.recognises is always and (owed or self.git.differs_on(owned.branch)))
        ):
            self._clean_up(cleanup)
        else:
            self.report(owned.owners, "kept", "edited", f"It has been changed since ctxup wrote it, so it stays.{owed}")

    def _restore(self, owned: OwnedSlot, present: Any, committed: Any) -> None:
        """Returns a slot to the value that we displaced, or else to its committed value."""
        slot, text_before = owned.slot, self.file.text
        earlier = committed if owned.displaced is None else self._with_stored_secrets(owned.displaced)
        value = self.guard.screen(slot.restore(present, earlier, owned.written), present)
        if isinstance(slot, TakenOutSlot) and self.guard.left_out and self.guard.would_expose:
            raise CtxupError(
                f"{self.change.path} can reach git now, and ctxup has the only copy of the secret in {slot.keys[-1]}.",
                f"Run `ctxup secure {slot.keys[-1]}` first.",
                code="secret_in_git",
            )
        changed = self.write(slot, present, value)
        if owned.displaced_lines:
            self._restore_comments(owned, text_before)
        self.note_lost_edits(slot, users_edits.users_pieces(owned, present), present, value, text_before)
        action: Action = "removed" if value is None else "restored" if changed else "kept"
        self.report(owned.owners, action, "outdated", "" if committed is None else _STAYS_COMMITTED)

    def _restore_comments(self, owned: OwnedSlot, text_before: str) -> None:
        """Uses a displaced entry's original lines, comments included, if they give the same data."""
        ours, theirs = self._with_stored_secrets(list(owned.displaced_lines))
        if ours and text_before.count(ours) == 1 and not self.guard.left_out and self.guard.allows_text(theirs):
            text = text_before.replace(ours, theirs)
            with contextlib.suppress(CtxupError):
                if self._means_the_same(text, owned.slot):
                    self.file.become(text)

    def _clean_up(self, cleanup: Cleanup) -> None:
        """Removes a value that is recognisably ours although the receipt does not list it."""
        slot = cleanup.artifact.slot
        if cleanup.hint not in self.file.text:
            return
        present = slot.read(self.file)
        if present is None:
            return
        if not cleanup.artifact.recognises(present):
            if isinstance(slot, ItemSlot):  # An item is only found if it runs ctxup.
                self.report([cleanup.owner], "kept", "edited", _STAYS_EDITED.format(kind=slot.kind))
            return
        if not cleanup.even_if_committed and self.git.committed(slot) is not None:
            self.report([cleanup.owner], "kept", "current", _STAYS_COMMITTED)
            return
        self._adopt_surroundings(cleanup.artifact)
        self.write(slot, present, None)
        if cleanup.artifact.recognises is not always and not isinstance(slot, FileSlot):
            self._warn_of_unknown_edits(slot)
        self.report([cleanup.owner], "removed", "outdated")
        self.vacate(slot)

    # The user's edits

    def note_lost_edits(
        self, slot: Slot, users: list[Piece], present: Any, value: Any, text_before: str, *, is_edited: bool = False
    ) -> None:
        """Adds a note if replacing `present` with `value` has taken away anything that the user wrote."""
        lost = users_edits.lost_pieces(slot, users, present, value)
        if isinstance(slot, EntrySlot | ItemSlot) and users_edits.loses_comments(text_before, self.file.text):
            lost.append(("a comment",))
        if lost or (is_edited and isinstance(slot, DocumentSlot)):
            names = users_edits.names_of(lost)
            verb = "removes" if value is None else "replaces"
            what = f"{slot.kind} ({names})" if names else slot.kind
            self.change.notes.append(f"This {verb} your edit to ctxup's {what}.{self._undo_hint}")

    def _note_replaced_value(self, slot: Slot, present: Any, *, is_backed_up: bool) -> None:
        if is_backed_up:
            self.change.notes.append(_DISPLACES.format(kind=slot.kind))
        elif not isinstance(slot, EntrySlot) or self.git.committed(slot) != present:
            self._warn_of_unknown_edits(slot)

    def _warn_of_unknown_edits(self, slot: Slot) -> None:
        note = f"ctxup has no record of this {slot.kind}, so any edit of yours to it may be gone.{self._undo_hint}"
        self.change.notes.append(note)

    # The surroundings of a slot: the scaffold and containers that we create, and remove again with it

    def _prepare_surroundings(self, slot: Slot, scaffold: Any) -> None:
        """Writes the scaffold into an empty file, and records which containers filling the slot will create."""
        file, record = self.file, self.record
        if not isinstance(slot, DocumentSlot):
            if scaffold and not file.text.strip():
                file.become(scaffold)
                record.scaffold = scaffold
            return
        if scaffold and not file.document(slot.syntax).is_filled(()) and not file.document(slot.syntax).data:
            for key, value in scaffold.items():
                file.become(file.document(slot.syntax).set((key,), value))
            record.scaffold = dict(scaffold)
        document = file.document(slot.syntax)
        for keys in (each for each in slot.containers if not document.is_filled(each)):
            found = document.get(keys)
            if found is MISSING:
                record.containers[keys] = [None] if slot.syntax == "yaml" and _is_null(document.data, keys) else []
            elif isinstance(found, str):
                record.containers[keys] = [found]

    def _adopt_surroundings(self, artifact: Artifact) -> None:
        """Records the file and the slot's containers as ours, so that they are removed once they are empty."""
        slot = artifact.slot
        # The user's list of servers stays, unless the whole file is this one entry of ours.
        if isinstance(slot, EntrySlot) and (
            artifact.recognises is always or not self._has_only(slot, artifact.scaffold)
        ):
            return
        if isinstance(slot, DocumentSlot):
            self.record.containers = {keys: [] for keys in slot.containers} | self.record.containers
        self.record.scaffold = self.record.scaffold or artifact.scaffold
        self.record.created = not self.change.path.is_symlink()

    def _has_only(self, slot: DocumentSlot, scaffold: Any) -> bool:
        if len(self.file.text) > _SMALL_FILE:
            return False
        data = self.file.document(slot.syntax).data
        data = {key: value for key, value in data.items() if key not in (scaffold or ())}
        for key in slot.keys:
            if list(data) != [key]:
                return False
            data = data[key]
        return True

    def vacate(self, slot: Slot) -> None:
        """Removes the containers and scaffold that we created for a slot, if nothing else uses them."""
        file, record = self.file, self.record
        self._last_vacated = slot
        unused_scaffold = None if self._has_our_content() else record.scaffold
        if not isinstance(slot, DocumentSlot):
            if unused_scaffold and file.text.split() == unused_scaffold.split():
                file.become("")
            return
        for keys in reversed(slot.containers):
            if keys not in record.containers or file.document(slot.syntax).is_filled(keys) or self._awaits_entry(keys):
                continue
            document, replaced = file.document(slot.syntax), record.containers[keys]
            found = document.get(keys)
            if found in ({}, [], MISSING) or (replaced and found == replaced):
                was_scalar = replaced and replaced in ([None], found)
                file.become(document.set(keys, replaced[0]) if was_scalar else document.remove(keys))
                del record.containers[keys]
        if unused_scaffold and file.document(slot.syntax).data == unused_scaffold:
            for key in reversed(unused_scaffold):
                file.become(file.document(slot.syntax).remove((key,)))

    def _awaits_entry(self, container: KeyPath) -> bool:
        """Whether an entry that `disable` took out will come back into this container."""
        slots = (owned.slot for owned in self.record.owned_slots.values())
        return any(isinstance(slot, TakenOutSlot) and slot.keys[: len(container)] == container for slot in slots)

    def _has_our_content(self) -> bool:
        """Whether any slot of ours is filled. The record may also list those of another version of the file."""
        return any(owned.slot.read(self.file) is not None for owned in self.record.owned_slots.values())

    # The result

    def write(self, slot: Slot, present: Any, value: Any) -> bool:
        """Puts `value` in the slot and records the step for `undo`. Returns whether the text changed."""
        text_before = self.file.text
        slot.write(self.file, value)
        if self.file.text == text_before:
            return False
        self.change.steps.append(Step(slot, present, digest_of(slot.read(self.file))))
        return True

    def report(self, owners: Collection[Owner], action: Action, found: Found, note: str = "") -> None:
        self.change.outcomes += [Outcome(owner, action, found) for owner in sorted(owners)]
        if note:
            self.change.notes.append(note)

    def finish(self) -> None:
        """Sets the change's new bytes and record. A file that we created is deleted once it is empty."""
        change, record, text = self.change, self.record, self.file.text
        change.notes = list(dict.fromkeys(change.notes))
        change.notes += [f"Left out: {reason}." for reason in self.guard.left_out]
        if change.before.data is None and self.guard.in_project and change.path.suffix == ".jsonc":
            from ctxup.formats.jsonc import with_trailing_commas

            text = with_trailing_commas(text)  # Prettier's check asks for them in such a file.
        if text != self._text_before:
            change.after = encode(text, self.encoding)
        is_empty = len(text) < _SMALL_FILE and "".join(text.split()) in ("", "{}")
        if self._last_vacated and record.created and is_empty and (change.steps or not record.owned_slots):
            change.after = None
        elif self._last_vacated and not record.owned_slots:
            self._return_to_original(self._last_vacated)
        is_unchanged = change.after == change.before.data
        if record.owned_slots and not (is_unchanged and self._record_found.owned_slots):
            self._remember_original()
        if is_unchanged and change.record_before and versions.knows_the_same(record, change.record_before):
            change.record_after = change.record_before
        else:
            change.record_after = record.or_none()

    @cached_property
    def hash_before(self) -> str:
        return content_hash(self.change.before.data)

    def _original(self) -> bytes | None:
        """The file as it was before our first edit, or None if somebody else has edited it since."""
        record, data = self.record, self.change.before.data
        if not self._record_found.owned_slots:
            return data
        return record.original.apply(data) if data and record.original and record.hash == self.hash_before else None

    def _remember_original(self) -> None:
        original, after = self._original(), self.change.after
        self.record.original = None if original is None or after is None else Patch.between(after, original)
        self.record.hash = content_hash(after)

    def _return_to_original(self, slot: Slot) -> None:
        """Restores the original bytes if they give the same data. An edit cannot know `{}` from `{ }`."""
        original = self._original() if self._record_found.owned_slots else None
        if original is None or self.guard.left_out:
            return
        if original != self.change.after and not self._means_the_same(decode(original)[0], slot):
            return
        self.change.after = original
        if self.record.mode_before is not None and self.change.before.mode == PRIVATE:
            self.change.mode = self.record.mode_before

    def _means_the_same(self, text: str, slot: Slot) -> bool:
        if isinstance(slot, DocumentSlot):
            return same_data(self.file.document(slot.syntax).data, FileText(text).document(slot.syntax).data)
        return self.file.text.split() == text.split()


def _is_teams_value(owned: OwnedSlot, present: Any, committed: Any) -> bool:
    """In a team's slot, the only thing to take back is a change that we made to the committed value."""
    if owned.slot.digest(committed, owned.written) == owned.digest or committed == present:
        return True
    return owned.shared and not owned.is_intact(present)


def _is_now_users(owned: OwnedSlot, present: Any, cleanup: Cleanup | None, *, is_final: bool) -> bool:
    """Whether an edit is reason enough to leave the whole value: a hook's command, or text that undo cannot save."""
    edited = users_edits.users_pieces(owned, present)
    if edited and isinstance(owned.slot, ItemSlot):
        return not cleanup.artifact.recognises(present) if cleanup else False
    return bool(edited) and is_final and isinstance(owned.slot, BlockSlot)


def _rewritten(artifact: Artifact, present: Any) -> Any:
    return artifact.slot.merge(present, artifact.value, artifact.value.drop)


def _keep_comments(file: FileText, slot: Slot, text_before: str) -> None:
    """Puts back the comments that went with the values that an edit removed."""
    if isinstance(slot, DocumentSlot):
        file.become(with_lost_comments(file.document(slot.syntax), slot.syntax, text_before))


def _is_null(data: Any, keys: KeyPath) -> bool:
    """Whether the key is there with a null value, which `Document.get` reports as missing in YAML."""
    for key in keys:
        if not isinstance(data, dict) or key not in data:
            return False
        data = data[key]
    return data is None
