"""The receipt: the choices that the user made, and the slots that ctxup owns in each file.

`receipt.json` contains no secrets. A record that quotes somebody else's text is stored in full in `displaced.json`
instead. That may be the text's only copy, so it lies in the data folder and outlives the state folder.
"""

import binascii
import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ctxup.base import disk
from ctxup.base.frozen import mutable
from ctxup.base.known_projects import RECEIPT_NAME
from ctxup.base.own_folders import data_folder
from ctxup.base.records import NamedTuple
from ctxup.base.versioned_json import VersionedJson
from ctxup.engine.entry_values import Leaf
from ctxup.engine.goal import Owner
from ctxup.engine.slots import Slot, slot_from_json, slot_to_json
from ctxup.formats.document import KeyPath
from ctxup.formats.splices import shared_ends

DISPLACED_NAME = "displaced.json"
PENDING_NAME = "pending.json"
# Format 2 added `pieces`, `branch` and `set_aside`. A record of format 1 is read as having none of them.
_RECEIPT = VersionedJson(
    2, if_damaged="Move it aside and run the command again. ctxup recognises its own entries without it."
)
_DISPLACED = VersionedJson(
    2, if_damaged="It contains the entries that ctxup replaced. Repair it, or move it aside to continue without them."
)
# A larger change gets no patch, and is taken back by editing the slots instead.
MAX_PATCH_BYTES = 4 * 2**20

Piece = tuple[str | int, ...]
"""The keys that lead to one piece of a value. See `users_edits`."""


def content_hash(data: bytes | None) -> str:
    """The hash of a file's content, or "" if there is no file."""
    return "" if data is None else hashlib.sha256(data).hexdigest()


class Patch(NamedTuple):
    """Turns one version of a file into another, by replacing the bytes from `start` to `end` with `text`."""

    start: int
    end: int
    text: bytes

    @classmethod
    def between(cls, source: bytes, target: bytes) -> "Patch | None":
        """The patch from `source` to `target`, or None if it would be too large to store."""
        start, end = shared_ends(source, target)
        if len(target) - end - start > MAX_PATCH_BYTES:
            return None
        return cls(start, len(source) - end, target[start : len(target) - end])

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.text + source[self.end :]

    def to_json(self) -> list[Any]:
        return [self.start, self.end, binascii.b2a_base64(self.text, newline=False).decode()]

    @classmethod
    def from_json(cls, stored: list[Any] | None) -> "Patch | None":
        return cls(int(stored[0]), int(stored[1]), binascii.a2b_base64(stored[2])) if stored else None


class OwnedSlot(NamedTuple):
    """A slot that we have filled."""

    slot: Slot
    owners: frozenset[Owner]
    written: tuple[Leaf, ...]
    """The keys that we wrote, if the slot is an entry. Any others are the user's."""
    digest: str
    """`Slot.digest` of the value that we wrote."""
    identity: str
    """`Slot.identity` of the value that we wrote."""
    secret: bool
    shared: bool
    """Whether it belongs to a team: it came from git, or it is a whole file that is meant to be committed."""
    displaced: Any = None
    """The value that ours replaced, if any. It may contain anybody's secrets."""
    displaced_lines: tuple[str, ...] = ()
    """Our lines and the lines that they replaced, if those had comments."""
    pieces: dict[Piece, str] | None = None
    """A hash of each piece that we wanted. None in a record of format 1."""
    branch: str = ""
    """What git had checked out when we first filled the slot."""

    def has_same_identity(self, present: Any) -> bool:
        """Whether the value is still the thing that we wrote, even if it was edited. See `Slot.identity`."""
        return self.slot.identity(present) == self.identity

    def is_intact(self, present: Any) -> bool:
        """Whether our part of the value is as we wrote it."""
        return present is not None and self.slot.digest(present, self.written) == self.digest

    def to_json(self) -> dict[str, Any]:
        return {
            "slot": slot_to_json(self.slot),
            "owners": [owner._asdict() for owner in sorted(self.owners)],
            "written": self.written,
            "digest": self.digest,
            "identity": self.identity,
            "secret": self.secret,
            "shared": self.shared,
            "displaced": self.displaced,
            "spelling": self.displaced_lines,
            "pieces": None if self.pieces is None else list(self.pieces.items()),
            "branch": self.branch,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "OwnedSlot":
        pieces = stored.get("pieces")
        return cls(
            slot=slot_from_json(stored["slot"]),
            owners=frozenset(Owner(**owner) for owner in stored["owners"]),
            written=tuple(tuple(leaf) for leaf in stored["written"]),
            digest=stored["digest"],
            identity=stored["identity"],
            secret=stored["secret"],
            shared=stored["shared"],
            displaced=stored["displaced"],
            displaced_lines=tuple(stored.get("spelling", ())),
            pieces=None if pieces is None else {tuple(piece): digest for piece, digest in pieces},
            branch=stored.get("branch", ""),
        )


class SetAside(NamedTuple):
    """A slot that we filled in a version of the file that is not in place now. See `versions`."""

    record: "FileRecord"
    """The file's record at that time, with only this slot in it."""
    is_settled: bool = False
    """Whether we have since taken it back or replaced it, so that at most a copy is left in git."""

    @classmethod
    def of(cls, record: "FileRecord", owned: OwnedSlot) -> "SetAside":
        return cls(replace(record.copy(), owned_slots={owned.slot.name: owned}, set_aside=()))

    @property
    def owned(self) -> OwnedSlot:
        return next(iter(self.record.owned_slots.values()))

    @property
    def owes_original(self) -> bool:
        return not self.is_settled and self.owned.displaced is not None


@dataclass
class FileRecord:
    """What we know about one file in which we own slots, or did in another version of it."""

    owned_slots: dict[str, OwnedSlot] = field(default_factory=dict)
    """By slot name, oldest first."""
    created: bool = False
    """Whether we created the file."""
    containers: dict[KeyPath, list[Any]] = field(default_factory=dict)
    """The maps and lists that we created. Each has `[the YAML scalar that it replaced]`, or else `[]`."""
    scaffold: Any = None
    """What we wrote into the file because it was empty. See `Artifact.scaffold`."""
    mode_before: int | None = None
    """The earlier permissions, if we made the file private."""
    hash: str = ""
    """The hash of the file as we left it."""
    original: Patch | None = None
    """Turns the file as we left it into the file as we found it. None if somebody edited it in between."""
    set_aside: tuple[SetAside, ...] = ()
    """Oldest first."""

    @property
    def owners(self) -> set[Owner]:
        return {owner for owned in self.owned_slots.values() for owner in owned.owners}

    def or_none(self) -> "FileRecord | None":
        """The record as it is stored: without what only matters while we own a slot, and None if that is all."""
        if self.owned_slots:
            return self
        return FileRecord(set_aside=self.set_aside) if self.set_aside else None

    def copy(self) -> "FileRecord":
        return replace(self, owned_slots=dict(self.owned_slots), containers=dict(self.containers))

    def without_foreign_text(self) -> "FileRecord":
        """A copy that quotes nothing from the user's file, and so cannot contain a secret."""
        owned_slots = {
            name: owned._replace(displaced=None, displaced_lines=()) for name, owned in self.owned_slots.items()
        }
        return replace(
            self,
            owned_slots=owned_slots,
            original=None if self.original and self.original.text else self.original,
            set_aside=tuple(each._replace(record=each.record.without_foreign_text()) for each in self.set_aside),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "holdings": [owned.to_json() for owned in self.owned_slots.values()],
            "created": self.created,
            "grown": list(self.containers.items()),
            "scaffold": self.scaffold,
            "mode_before": self.mode_before,
            "hash": self.hash,
            "original": self.original and self.original.to_json(),
            "set_aside": [{**each.record.to_json(), "settled": each.is_settled} for each in self.set_aside],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "FileRecord":
        owned_slots = map(OwnedSlot.from_json, stored["holdings"])
        return cls(
            owned_slots={owned.slot.name: owned for owned in owned_slots},
            created=stored["created"],
            containers={tuple(keys): was for keys, was in stored["grown"]},
            scaffold=stored["scaffold"],
            mode_before=stored["mode_before"],
            hash=stored["hash"],
            original=Patch.from_json(stored["original"]),
            set_aside=tuple(SetAside(cls.from_json(each), each["settled"]) for each in stored.get("set_aside", ())),
        )


@mutable
class Receipt:
    """The saved choices, and what we own in each file."""

    state_dir: Path
    choices: dict[str, Any] = field(default_factory=dict)
    files: dict[str, FileRecord] = field(default_factory=dict)
    """The record of each file, by its real path."""
    folders: set[str] = field(default_factory=set)
    """The folders that we created, so that they can be removed once they are empty."""
    stamp: object = None
    """`stamp_of(state_dir)` when this was read."""
    lost: bool = False
    """Whether `receipt.json` is missing although other records show earlier runs."""

    @property
    def owners(self) -> set[Owner]:
        return {owner for record in self.files.values() for owner in record.owners}

    @property
    def set_aside(self) -> list[tuple[Path, SetAside]]:
        return [(Path(path), each) for path, record in self.files.items() for each in record.set_aside]

    @classmethod
    def read(cls, state_dir: Path) -> "Receipt":
        """Reads the stored receipt. Use `journal.load_receipt` to include a run that was interrupted."""
        stamp = stamp_of(state_dir)

        def build(stored: dict[str, Any]) -> Receipt:
            _check_choices(stored["choices"])
            return cls(state_dir, stored["choices"], _records(stored), set(stored["folders"]))

        displaced: dict[str, FileRecord] = {}
        for folder in (data_folder(state_dir), state_dir):  # Up to release 0.2.0 it lay in the state folder.
            displaced |= _DISPLACED.load(Path(folder, DISPLACED_NAME), _records) or {}
        receipt = _RECEIPT.load(state_dir / RECEIPT_NAME, build)
        if receipt is None:
            receipt = cls(state_dir, lost=bool(displaced) or any(state_dir.glob("journal/*.json")))
        receipt.files |= displaced
        receipt.stamp = stamp
        return receipt

    def save(self) -> None:
        public = {path: record.without_foreign_text() for path, record in self.files.items()}
        private = {path: record.to_json() for path, record in self.files.items() if record != public[path]}
        displaced = Path(data_folder(self.state_dir), DISPLACED_NAME)
        if private:
            disk.make_private_folder(displaced.parent)
            _DISPLACED.save(displaced, {"files": private})
        else:
            displaced.unlink(missing_ok=True)
        (self.state_dir / DISPLACED_NAME).unlink(missing_ok=True)
        files = {path: record.to_json() for path, record in public.items()}
        content = {"choices": self.choices, "files": files, "folders": sorted(self.folders)}
        _RECEIPT.save(self.state_dir / RECEIPT_NAME, content)


def _records(stored: dict[str, Any]) -> dict[str, FileRecord]:
    return {path: FileRecord.from_json(record) for path, record in stored["files"].items()}


def _check_choices(choices: Any) -> None:
    """Raises an error if the choices have the wrong shape, so that the file is reported as damaged."""
    for server in choices.values():
        for place in (server, *server.get("places", {}).values()):
            dict(place.get("settings", {}))
            for parts in place.get("editors", {}).values():
                dict(parts)


def stamp_of(state_dir: Path) -> object:
    """A value that changes whenever a run writes to the receipt or starts writing files."""

    def stamp(name: str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(state_dir / name)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    return stamp(RECEIPT_NAME), stamp(PENDING_NAME)


def patched(choices: Any, patch: Any) -> Any:
    """Applies a JSON merge patch (RFC 7386) to a copy of `choices`."""
    if not isinstance(patch, dict):
        return patch
    result = dict(choices) if isinstance(choices, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = patched(result.get(key), value)
    return result


def patch_between(source: dict[str, Any], target: dict[str, Any]) -> dict[str, Any]:
    """The JSON merge patch that turns `source` into `target`."""
    patch: dict[str, Any] = dict.fromkeys(source.keys() - target.keys())
    for key, value in target.items():
        if value != source.get(key):
            both_maps = isinstance(value, dict) and isinstance(source.get(key), dict)
            patch[key] = patch_between(source[key], value) if both_maps else value
    return patch
