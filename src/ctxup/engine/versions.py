"""Follows what we wrote through the versions of a file.

A path shows different content over time: on another branch, during a stash, or while the file is moved away. So a
record is never dropped because its content is not there. It is *set aside*, and taken up again when the content is
back. An *original* is the user's value that ours replaced. It is only ever put back over the value that replaced it,
and until then its version *owes* it. A version is *settled* once we have removed or replaced its value ourselves.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.host import Host
from ctxup.engine.goal import never
from ctxup.engine.receipt import FileRecord, OwnedSlot, SetAside
from ctxup.engine.slots import FileText, Slot, digest_of
from ctxup.engine.users_edits import is_only_reformatted, users_pieces
from ctxup.formats.document import same_data
from ctxup.formats.text import decode

# For each slot. Versions that owe an original do not count, and are never dropped.
_MAX_SET_ASIDE = 8


@mutable
class GitFile:
    """Asks git about one file, at most once per question."""

    host: Host
    path: Path
    in_project: bool

    @cached_property
    def is_tracked(self) -> bool:
        return git.tracks(self.host, self.path)

    @cached_property
    def branch(self) -> str:
        """What is checked out, or "" outside a repository."""
        return git.checked_out(self.path.parent)

    def differs_on(self, branch: str) -> bool:
        """Whether that is another branch than the current one, and has another version of the file."""
        return branch not in ("", self.branch) and git.differs_from(self.host, self.path, branch)

    def committed(self, slot: Slot) -> Any:
        """The slot's value in the project's last commit, or None."""
        try:
            return slot.read(self._committed_text)
        except CtxupError:
            return None

    @cached_property
    def _committed_text(self) -> FileText:
        data = git.committed_content(self.host, self.path) if self.in_project else None
        return FileText(decode(data or b"")[0].replace("\r\n", "\n"))


def describes(owned: OwnedSlot, present: Any, git_file: GitFile, recognises: Callable[[Any], bool] = never) -> bool:
    """Whether `present` is the value that `owned` records, edited or not, and not another version's."""
    if present is None:
        return False
    if _is_unedited(owned, present):
        return True
    if same_data(present, owned.displaced):
        return False
    is_same_thing = owned.has_same_identity(present)
    if not (is_same_thing or recognises(present)):
        return False
    # Two servers may both start with `npx`, so other arguments make it doubtful too.
    has_other_arguments = bool(owned.written) and any(
        piece in (owned.pieces or ()) and isinstance(present.get(piece[0]), list)
        for piece in users_pieces(owned, present)
    )
    is_doubtful = not is_same_thing or has_other_arguments or git_file.differs_on(owned.branch)
    return not (is_doubtful and git_file.committed(owned.slot) == present)


def _is_unedited(owned: OwnedSlot, present: Any) -> bool:
    return owned.is_intact(present) or is_only_reformatted(owned, present)


def version_in_file(
    record: FileRecord, name: str, file: FileText, file_hash: str, git_file: GitFile
) -> SetAside | None:
    """The version that was set aside and is now in the slot. None if the current record fits at least as well."""
    versions = [each for each in record.set_aside if each.owned.slot.name == name]
    if not versions:
        return None
    current = SetAside.of(record, record.owned_slots[name]) if name in record.owned_slots else None
    present = versions[0].owned.slot.read(file)

    def fit(version: SetAside) -> tuple[bool, ...]:
        # We may have written the same content over different originals, so the file and the branch decide.
        owned = version.owned
        is_here = owned.branch == git_file.branch
        # An original that has been put back already ranks below one that is still owed, on any branch.
        was_put_back = version.is_settled and owned.displaced is not None
        is_same_file = version.record.hash == file_hash
        return _is_unedited(owned, present), not was_put_back, is_here, not version.is_settled, is_same_file

    newest_first = filter(None, (current, *reversed(versions)))
    best = max((each for each in newest_first if describes(each.owned, present, git_file)), key=fit, default=None)
    return None if best is current else best


def set_aside(record: FileRecord, version: SetAside) -> None:
    """Adds a version to the record, in place of an older copy of the same one."""
    name = version.owned.slot.name
    versions = [*(each for each in record.set_aside if _key(each.owned) != _key(version.owned)), version]
    droppable = [each for each in versions if each.owned.slot.name == name and not each.owes_original]
    record.set_aside = tuple(each for each in versions if each not in droppable[:-_MAX_SET_ASIDE])


def settle(record: FileRecord, version: SetAside, git_file: GitFile) -> None:
    """Notes that a version was taken back or replaced. Git may still have a copy that needs its original."""
    forget(record, [version.owned])
    name = version.owned.slot.name
    could_be_mistaken = any(each.owned.slot.name == name and each.owes_original for each in record.set_aside)
    if could_be_mistaken or (git_file.branch and version.owned.displaced is not None):
        set_aside(record, version._replace(is_settled=True))


def forget(record: FileRecord, slots: Iterable[OwnedSlot]) -> None:
    """Drops these versions from those that are set aside."""
    if record.set_aside:
        keys = set(map(_key, slots))
        record.set_aside = tuple(each for each in record.set_aside if _key(each.owned) not in keys)


def knows_the_same(one: FileRecord, other: FileRecord) -> bool:
    """Whether two records differ only in what taking up a version and setting it aside again may change."""

    def versions(record: FileRecord) -> set[tuple[str, ...]]:
        return {_key(each.owned) for each in record.set_aside}

    return one.owned_slots == other.owned_slots and versions(one) == versions(other)


def moved_to(version: SetAside, project: str) -> SetAside:
    """The version as it applies to another checkout of its project."""
    owned = version.owned._replace(owners=frozenset(each._replace(project=project) for each in version.owned.owners))
    return version._replace(record=replace(version.record, owned_slots={owned.slot.name: owned}))


def _key(owned: OwnedSlot) -> tuple[str, ...]:
    return owned.slot.name, owned.digest, owned.branch, digest_of(owned.displaced)
