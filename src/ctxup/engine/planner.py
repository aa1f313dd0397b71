"""Turns a goal and the receipt into one change per file. It reads files and writes nothing.

`plan` groups the goal by file, giving one `FileJob` each. `FileJob.plan` reads the file, runs a `FileEdit` on it, and
turns any error into a failed change.
"""

import contextlib
import os
from collections.abc import Callable
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.host import Host
from ctxup.engine.changes import FileChange, Outcome, Plan
from ctxup.engine.entry_values import WantedEntry
from ctxup.engine.file_edit import FileEdit, by_slot
from ctxup.engine.goal import Claim, Cleanup, Goal, Owner, Rewrite, Track
from ctxup.engine.reading import Snapshot, keeps_changing, read_slot, with_location
from ctxup.engine.receipt import FileRecord, OwnedSlot, Receipt, SetAside, content_hash
from ctxup.engine.versions import moved_to
from ctxup.secrets.write_guard import RetiredKeys, WriteGuard

_READ_ATTEMPTS = 25


def plan(host: Host, receipt: Receipt, goal: Goal, retired_keys: RetiredKeys, track: Track = iter) -> Plan:
    """Works out every change that the goal needs."""
    jobs = _Jobs(host, retired_keys)
    for claim in goal.claims:
        job = jobs.for_file(claim.artifact.path, claim.owner)
        job.owners.add(claim.owner)
        job.claims.append(claim)
    for cleanup in goal.cleanups:
        if os.path.lexists(cleanup.artifact.path):
            jobs.for_file(cleanup.artifact.path, cleanup.owner).cleanups.append(cleanup)
    for rewrite in goal.rewrites:
        job = jobs.for_file(rewrite.artifact.path, rewrite.owner)
        job.owners.add(rewrite.owner)
        job.rewrites.append(rewrite)
    for path, record in receipt.files.items():
        for owner in record.owners & goal.covers:
            jobs.for_file(Path(path), owner).owners.add(owner)
        for owner in {owner for each in record.set_aside for owner in each.owned.owners} & goal.covers:
            jobs.for_file(Path(path), owner)
    jobs.attach_records(receipt)

    changes = [
        job.plan(partial(FileEdit.reach, goal=goal, claims=job.claims, cleanups=job.cleanups, rewrites=job.rewrites))
        for job in track(list(jobs.by_real_path.values()))
    ]
    changes = [change for change in changes if change.outcomes]
    return Plan(goal.command, receipt, changes, goal.choices, moved_secrets=goal.moved_secrets)


class _Jobs:
    """Keeps one job per file, however many symbolic or hard links lead to it."""

    def __init__(self, host: Host, retired_keys: RetiredKeys) -> None:
        self._host = host
        self._retired_keys = retired_keys
        self._real_paths: dict[str, Path] = {}
        self._hard_links: dict[tuple[int, int], Path] = {}
        self.by_real_path: dict[Path, FileJob] = {}

    def for_file(self, path: Path, owner: Owner) -> "FileJob":
        real = self._real_path(str(path))
        if real not in self.by_real_path:
            self.by_real_path[real] = FileJob(self._host, path, real, self._retired_keys)
        job = self.by_real_path[real]
        job.confine_to_project(owner, path)
        return job

    def attach_records(self, receipt: Receipt) -> None:
        """Gives each job what the receipt knows about its file."""
        for path, record in receipt.files.items():
            job = self.by_real_path.get(self._real_path(path))
            if job is None:
                continue
            if path != str(job.real_path):
                # The file has become a link, for example because the user moved it into their dotfiles.
                job.recorded_as += (path,)
                record = record.copy()
                record.created &= not os.path.islink(path)  # Deleting its target would leave the link dangling.
            if job.record:
                record = record.copy()
                record.owned_slots |= job.record.owned_slots
                record.set_aside += job.record.set_aside
            job.record = record
        with_originals = _versions_with_originals(receipt)
        for job in self.by_real_path.values():
            job.record = (
                job.record or _record_of_former_target(receipt, job) or _record_of_other_checkout(with_originals, job)
            )

    def _real_path(self, path: str) -> Path:
        if path not in self._real_paths:
            real = Path(os.path.realpath(path))
            with contextlib.suppress(OSError):  # Planning the file will say what is wrong with it.
                status = real.stat()
                if status.st_nlink > 1:
                    real = self._hard_links.setdefault((status.st_dev, status.st_ino), real)
            self._real_paths[path] = real
        return self._real_paths[path]


def _record_of_former_target(receipt: Receipt, job: "FileJob") -> FileRecord | None:
    """Finds the record for a file that used to be a link to a file that we edited.

    An editor that saves by renaming turns a link into a copy of its target. The copy then contains our
    slots, and what they displaced must be put back there too.
    """
    if not os.path.isfile(job.real_path):
        return None
    wanted: list[Claim | Cleanup] = [*job.claims, *job.cleanups]
    wanted_slots = {(each.owner, each.artifact.slot.name) for each in wanted}
    for record in receipt.files.values():
        copied = {
            name: owned
            for name, owned in record.owned_slots.items()
            if any((owner, name) in wanted_slots for owner in owned.owners) and _is_intact_in(job.real_path, owned)
        }
        if copied:
            return replace(record.copy(), owned_slots=copied, set_aside=())
    return None


def _versions_with_originals(receipt: Receipt) -> list[tuple[Path, SetAside]]:
    current = [
        (Path(path), SetAside.of(record, owned))
        for path, record in receipt.files.items()
        for owned in record.owned_slots.values()
        if owned.displaced is not None
    ]
    return [*((path, each) for path, each in receipt.set_aside if each.owned.displaced is not None), *current]


def _record_of_other_checkout(with_originals: list[tuple[Path, SetAside]], job: "FileJob") -> FileRecord | None:
    """Finds what we displaced in the same file of another worktree, or of the project before it was moved."""
    found = []
    for project in job.projects:
        for path, version in with_originals:
            other = min(version.owned.owners).project
            if not (other and path.is_relative_to(other) and project / path.relative_to(other) == job.path):
                continue
            if os.path.isdir(other):
                repository = git.shared_git_dir(Path(other))
                is_same_project = repository is not None and repository == git.shared_git_dir(Path(project))
                is_same_project &= _path_in_repository(other) == _path_in_repository(project)
            else:
                is_same_project = _has_hash(job.real_path, version.record.hash)
            if is_same_project and _is_intact_in(job.real_path, version.owned):
                found.append(moved_to(version, project))
    return FileRecord(set_aside=tuple(found)).or_none()


def _path_in_repository(project: str) -> str:
    return os.path.relpath(project, git.root_of(Path(project)) or project)


def _has_hash(path: Path, wanted: str) -> bool:
    try:
        return content_hash(Snapshot.take(path).data) == wanted
    except CtxupError:
        return False


def _is_intact_in(path: Path, owned: OwnedSlot) -> bool:
    try:
        return owned.is_intact(read_slot(path, owned.slot))
    except CtxupError:
        return False


@mutable
class FileJob:
    """What one run has to do to one file. It can be planned again if the file changes before it is written."""

    host: Host
    path: Path
    real_path: Path
    retired_keys: RetiredKeys
    record: FileRecord | None = None
    recorded_as: tuple[str, ...] = ()
    claims: list[Claim] = field(default_factory=list)
    cleanups: list[Cleanup] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)
    owners: set[Owner] = field(default_factory=set)
    """The owners that fail if the file cannot be edited."""
    projects: set[str] = field(default_factory=set)
    """The project folders that the real file must be inside."""

    def confine_to_project(self, owner: Owner, path: Path) -> None:
        """Requires the real file to be inside the owner's project, if the owner's `path` to it is."""
        # A path outside the project, such as a parent folder's rule file, is one that the user asked for.
        # So is a provider's own file in `.git`, unless a link leads there.
        if not owner.project or not path.is_relative_to(owner.project):
            return
        is_providers_own = owner.part == "project" and path == self.real_path
        if not (is_providers_own and path.is_relative_to(Path(owner.project, ".git"))):
            self.projects.add(owner.project)

    def plan(self, make_edits: Callable[["FileEdit"], None]) -> FileChange:
        for _ in range(_READ_ATTEMPTS):
            change = self._attempt(make_edits)
            # While an editor saves in place, its file is briefly empty and then incomplete.
            looks_torn = change.before.data == b"" or (change.problem and change.problem.code == "unparsable")
            if not (looks_torn and change.before.was_being_written()):
                return change
        change.fail(keeps_changing(self.path))
        return change

    def _attempt(self, make_edits: Callable[["FileEdit"], None]) -> FileChange:
        change = FileChange(
            path=self.path,
            before=Snapshot(self.real_path, None, None),
            after=None,
            record_before=self.record,
            record_after=self.record,
            plan_again=partial(self.plan, make_edits),
            recorded_as=self.recorded_as,
            snippets=self._snippets,
        )
        try:
            self._check_inside_projects()
            change.before = Snapshot.take(self.real_path)
            change.after = change.before.data
            guard = WriteGuard(self.host, self.real_path, bool(self.projects), self.retired_keys)
            make_edits(FileEdit(self.host, change, guard))
            change.was_private = guard.has_kept_from_git(step.before for step in change.steps)
        except CtxupError as error:
            change.outcomes = [Outcome(owner, "failed", "unreadable") for owner in self._failed_owners(change.before)]
            change.fail(with_location(error, self.path))
            if not change.outcomes:
                change.problem = None  # We only looked for something to clean up, and saw no sign of it.
            return change
        try:
            if change.touches_file:
                change.before.check_writable()
        except CtxupError as error:
            change.fail(error)
        return change

    def _check_inside_projects(self) -> None:
        for project in self.projects:
            root, real = Path(os.path.realpath(project)), self.real_path
            if not real.is_relative_to(root) or ".git" in map(str.lower, real.relative_to(root).parts):
                raise CtxupError(
                    f"{self.path} links out of the project's own files, to {real}.",
                    "ctxup does not write through such links. Replace the link with a real file.",
                    code="outside_project",
                )

    def _failed_owners(self, snapshot: Snapshot) -> list[Owner]:
        hinted = [cleanup.owner for cleanup in self.cleanups if cleanup.hint.encode() in (snapshot.data or b"")]
        return sorted(self.owners) or hinted[:1]

    def _snippets(self) -> list[str]:
        from ctxup.secrets.masking import Masker, values_to_mask

        artifacts = [artifact for artifact, _ in by_slot(self.claims).values()]
        entries = [each.value.shown() for each in artifacts if isinstance(each.value, WantedEntry)]
        mask = Masker(text for text, is_secret in values_to_mask(entries) if is_secret)
        return [mask(snippet) for each in artifacts if (snippet := each.slot.snippet(each.value))]
