"""The kinds of place in a file that ctxup can own: an entry, fields, a value, a list item, a block or the file.

A slot only says where a value is. It has no content, so the receipt can store it and `uninstall` can find it again.
Throughout the engine, a value of None means that the slot is empty.
"""

import contextlib
import copy
import dataclasses
import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import Any, ClassVar

from ctxup.base.frozen import frozen
from ctxup.engine import entry_values
from ctxup.engine.entry_values import Leaf, WantedEntry
from ctxup.formats import blocks
from ctxup.formats.document import MISSING, Document, KeyPath, Syntax, duplicated, parse, same_data
from ctxup.formats.errors import FormatError
from ctxup.formats.splices import shared_ends


class FileText:
    """A file's text while it is read or edited in memory. It is parsed on first use, and only once."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.parsed: Document | None = None

    def document(self, syntax: Syntax) -> Document:
        if self.parsed is None:
            self.parsed = parse(syntax, self.text)
        return self.parsed

    def become(self, edited: Document | str) -> None:
        """Takes on the result of an edit."""
        self.text, self.parsed = (edited, None) if isinstance(edited, str) else (edited.text, edited)


def digest_of(value: Any) -> str:
    """A short hash of a value, which lets us notice a change without storing the value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


class Slot(ABC):
    kind: ClassVar[str]

    @property
    @abstractmethod
    def name(self) -> str:
        """Identifies the slot within its file."""

    @abstractmethod
    def read(self, file: FileText) -> Any:
        """The value in the slot, or None."""

    @abstractmethod
    def write(self, file: FileText, value: Any) -> None:
        """Puts `value` in the slot, or empties the slot if it is None."""

    def merge(self, present: Any, wanted: Any, written: Collection[Leaf]) -> Any:
        """The value to write, given the present one. `written` lists the leaves that we wrote last time."""
        return wanted

    def restore(self, present: Any, earlier: Any, written: Collection[Leaf]) -> Any:
        """The value to write in order to return to `earlier`, keeping what the user has added since."""
        return earlier

    def leaves(self, wanted: Any) -> tuple[Leaf, ...]:
        """The keys of `wanted` that we own, in a kind of slot where the user may own the others."""
        return ()

    def digest(self, value: Any, written: Collection[Leaf]) -> str:
        """A hash of our part of the value."""
        return digest_of(value)

    def identity(self, value: Any) -> str:
        """A hash of what makes the value this particular thing, such as a server's address.

        If it changes, the user has made the value into something else, and we no longer remove it.
        """
        return ""

    def snippet(self, wanted: Any) -> str:
        """The value as text, for the user to paste into a file that we cannot edit."""
        file = FileText("")
        self.write(file, wanted.shown() if isinstance(wanted, WantedEntry) else wanted)
        return file.text


@frozen
class DocumentSlot(Slot):
    """A slot in a JSON, TOML or YAML file."""

    syntax: Syntax
    keys: KeyPath

    @property
    @abstractmethod
    def containers(self) -> list[KeyPath]:
        """The paths of the maps and lists that must exist around the slot, outermost first."""


@frozen
class EntrySlot(DocumentSlot):
    """An object under a key, such as `mcpServers.NAME`."""

    kind = "entry"
    connection_keys: tuple[str, ...] = ()
    """Every key that says how to reach a server. They are restored together, so that transports never mix."""
    address_keys: tuple[str, ...] = ()
    """The connection keys that say which server it is."""

    @property
    def name(self) -> str:
        return json.dumps(self.keys)

    @property
    def containers(self) -> list[KeyPath]:
        return [self.keys[:length] for length in range(1, len(self.keys))]

    def read(self, file: FileText) -> Any:
        document = file.document(self.syntax)
        document.get((*self.keys, ""))  # Raises an error with the line number if the entry is not an object.
        found = document.get(self.keys)
        return None if found is MISSING else found

    def write(self, file: FileText, value: Any) -> None:
        document = file.document(self.syntax).for_entries_of(self.keys[:-1])
        edited = document.remove(self.keys) if value is None else document.set(self.keys, value)
        # In TOML, the parent table may have existed only as part of our table's name. If so, remove it too.
        header = f"[{self.keys[0]}]"
        if self.syntax == "toml" and value is None and header in edited.text and header not in document.text:
            edited = edited.remove(self.keys[:1])
        file.become(edited)

    def span(self, file: FileText) -> tuple[int, int] | None:
        return file.document(self.syntax).span(self.keys)

    def merge(self, present: Any, wanted: Any, written: Collection[Leaf]) -> Any:
        return entry_values.merge(present, wanted, written)

    def restore(self, present: Any, earlier: Any, written: Collection[Leaf]) -> Any:
        if present is None or earlier is None:
            return earlier
        gone = [(key,) for key in self.connection_keys if key not in earlier]
        ours = {*self.connection_keys, *(leaf[0] for leaf in written)}
        returning = {key: value for key, value in earlier.items() if key in ours}
        return entry_values.overlay(entry_values.without(present, [*written, *gone]), returning)

    def leaves(self, wanted: Any) -> tuple[Leaf, ...]:
        return tuple(leaf for leaf in entry_values.leaves(wanted.fields) if leaf not in wanted.carried)

    def digest(self, value: Any, written: Collection[Leaf]) -> str:
        return digest_of([entry_values.value_at(value, leaf) for leaf in written])

    def identity(self, value: Any) -> str:
        return digest_of([value.get(key) for key in self.address_keys])


@frozen
class ListedEntrySlot(EntrySlot):
    """An entry in a list whose items carry their own names, such as TOML's `[[mcp_servers]]`.

    The last of `keys` is the entry's name. The slot's value leaves the name out, so it is like any other entry's.
    """

    kind = "listed entry"
    name_key: str = "name"
    nested: tuple[str, ...] = ()
    """The two keys of a map that the file keeps one level down. The slot's value has it under the second alone."""

    def read(self, file: FileText) -> Any:
        document = file.document(self.syntax)
        if (path := self._path_in(document)) is None:
            return None
        entry = {key: value for key, value in document.get(path).items() if key != self.name_key}
        if self.nested and (inner := entry_values.value_at(entry, self.nested)) is not None:
            return {**entry_values.without(entry, [self.nested]), self.nested[1]: inner}
        return entry

    def write(self, file: FileText, value: Any) -> None:
        document = file.document(self.syntax)
        path = self._path_in(document)
        if value is not None:
            item = {self.name_key: self.keys[-1], **value}
            if self.nested and (inner := item.pop(self.nested[1], None)) is not None:
                item = entry_values.overlay(item, {self.nested[0]: {self.nested[1]: inner}})
            file.become(document.set(path, item) if path else document.append(self.keys[:-1], item))
        elif path:
            file.become(document.remove(path))

    def span(self, file: FileText) -> tuple[int, int] | None:
        document = file.document(self.syntax)
        return document.span(path) if (path := self._path_in(document)) else None

    def _path_in(self, document: Document) -> KeyPath | None:
        container, name = self.keys[:-1], self.keys[-1]
        if document.get((*container, 0)) is MISSING:  # Raises an error with the line number if it is not a list.
            return None
        names = [item.get(self.name_key) if isinstance(item, dict) else None for item in document.get(container)]
        if names.count(name) > 1:
            raise duplicated(self.keys, None)
        return (*container, names.index(name)) if name in names else None


@frozen
class _AboutEntry(DocumentSlot):
    """Something that ctxup owns about the entry at `keys`, while the entry itself may be anybody's."""

    name_key: str
    """The key that has the entry's name, if the entry is an item of a list."""

    @property
    def name(self) -> str:
        return json.dumps([self.kind, *self.keys])

    @property
    def containers(self) -> list[KeyPath]:
        return []

    @property
    def entry(self) -> EntrySlot:
        if self.name_key:
            return ListedEntrySlot(self.syntax, self.keys, name_key=self.name_key)
        return EntrySlot(self.syntax, self.keys)

    def identity(self, value: Any) -> str:
        return digest_of(value)

    def snippet(self, wanted: Any) -> str:
        return ""


@frozen
class SwitchSlot(_AboutEntry):
    """The key that turns an entry off. The slot is True while the entry is off, and otherwise empty."""

    kind = "switch"
    key: str
    off: bool
    """The key's value that means off."""
    keeps_key: bool
    """Whether turning the entry on sets the key, instead of removing it."""

    @classmethod
    def inside(cls, entry: EntrySlot, key: str, *, off: bool, keeps_key: bool) -> "SwitchSlot":
        return cls(entry.syntax, entry.keys, getattr(entry, "name_key", ""), key, off, keeps_key)

    def read(self, file: FileText) -> Any:
        return (self.entry.read(file) or {}).get(self.key) is self.off or None

    def write(self, file: FileText, value: Any) -> None:
        if (fields := self.entry.read(file)) is None:
            return
        if value or self.keeps_key:
            self.entry.write(file, {**fields, self.key: self.off if value else not self.off})
        else:
            self.entry.write(file, entry_values.without(fields, [(self.key,)]))


TAKEN_OUT = "set aside"
"""Receipts store these words. They have nothing to do with the versions that `versions.py` sets aside."""


@frozen
class TakenOutSlot(_AboutEntry):
    """An entry that `disable` takes out of its file. The value is `TAKEN_OUT`, or else the entry and its exact text."""

    kind = "set aside"
    text_before: int
    text_after: int
    """How many characters the file had before and after the entry's text."""

    @classmethod
    def around(cls, entry: EntrySlot, file: FileText) -> "TakenOutSlot":
        before, after = _text_around(entry, file, _text_without(entry, file))
        return cls(entry.syntax, entry.keys, getattr(entry, "name_key", ""), before, after)

    def read(self, file: FileText) -> Any:
        if (fields := self.entry.read(file)) is None:
            return TAKEN_OUT
        rest = _text_without(self.entry, file)
        start, end = _text_around(self.entry, file, rest)
        span = self.entry.span(file)
        following = re.match(r"\s*[^\n=:]{0,40}", rest[len(rest) - end :][:200])  # Usually the next entry's name.
        return {
            "entry": fields,
            "text": file.text[start : len(file.text) - end],
            "gap": rest[start : len(rest) - end],
            "following": following[0] if following else "",
            # How much of the text lies before and after the entry's own, which can go anywhere that the entry does.
            "margins": span and [span[0] - start, len(file.text) - end - span[1]],
        }

    def write(self, file: FileText, value: Any) -> None:
        if value == TAKEN_OUT:
            self.entry.write(file, None)
            return
        rest = file.text
        self.entry.write(file, value["entry"])
        # The text is missing if it had a key that may not come back. Then, or if it fits nowhere, the data is enough.
        if "text" in value and "gap" in value:
            wanted, text, gap = file.document(self.syntax).data, value["text"], value["gap"]
            places = self._places_in(rest, gap, value.get("following", ""))
            attempts = [rest[:position] + text + rest[position + len(gap) :] for position in places]
            if margins := value.get("margins"):
                attempts += self._with_own_text(file, text[margins[0] : len(text) - margins[1]])
            for attempt in map(FileText, attempts):
                with contextlib.suppress(FormatError):
                    if same_data(attempt.document(self.syntax).data, wanted):
                        file.become(attempt.document(self.syntax))
                        return

    def _with_own_text(self, file: FileText, own_text: str) -> Iterator[str]:
        """The file with the entry's original text in place of the plain one that it has now."""
        versions, container = [file], self.keys[:-1]
        if self.syntax == "yaml" and len(container) == 1:
            # Taking out the only entry left `{}` or `[]`, so what came since is on one line, where no comment fits.
            document = file.document(self.syntax)
            if (span := document.span(container)) and not re.search("[#\n]", file.text[span[0] : span[1]]):
                versions.append(FileText(document.set(container, None).set(container, document.get(container)).text))
        for version in versions:
            if span := self.entry.span(version):
                yield version.text[: span[0]] + own_text + version.text[span[1] :]

    def _places_in(self, text: str, gap: str, following: str) -> list[int]:
        """Where the text belongs if the file has since changed only after it, only before it, or on both sides."""
        places = (self.text_before, len(text) - self.text_after - len(gap), text.find(gap + following))
        fitting = [each for each in dict.fromkeys(places) if 0 <= each <= len(text) and text.startswith(gap, each)]
        return sorted(fitting, key=lambda each: not text.startswith(gap + following, each))


def _text_around(entry: EntrySlot, file: FileText, rest: str) -> tuple[int, int]:
    """How many characters at the file's start and end are not the entry's, and stay when it is removed."""
    start, end = shared_ends(file.text, rest)
    first, last = entry.span(file) or (start, len(file.text) - end)
    return min(start, first), min(end, len(file.text) - last)


def _text_without(entry: EntrySlot, file: FileText) -> str:
    trial = copy.copy(file)
    entry.write(trial, None)
    return trial.text


@frozen
class FieldsSlot(DocumentSlot):
    """The top-level keys listed in `keys`, in a document whose other keys belong to somebody else."""

    kind = "fields"
    label: str = "fields"
    """Tells several sets of fields in one file apart."""

    @property
    def name(self) -> str:
        return self.label

    @property
    def containers(self) -> list[KeyPath]:
        return []

    def read(self, file: FileText) -> Any:
        document = file.document(self.syntax)
        return {key: value for key in self.keys if (value := document.get((key,))) is not MISSING} or None

    def write(self, file: FileText, value: Any) -> None:
        for key in self.keys:
            document = file.document(self.syntax)
            file.become(document.set((key,), value[key]) if key in (value or {}) else document.remove((key,)))

    def identity(self, value: Any) -> str:
        return digest_of(value)


@frozen
class ItemSlot(DocumentSlot):
    """Our item in a shared list. It is updated in place, because an editor may trust hooks by their position."""

    kind = "item"
    label: str
    pattern: str
    """A regular expression that matches some string inside our item, whichever copy of ctxup wrote it."""
    inner: str = ""
    """The key of a list inside the item, to which the user may have added members of their own."""

    @property
    def name(self) -> str:
        return json.dumps([*self.keys, self.label])

    @property
    def containers(self) -> list[KeyPath]:
        return [self.keys[:length] for length in range(1, len(self.keys) + 1)]

    def read(self, file: FileText) -> Any:
        for _, item in self._ours(file):
            members = self._members(item)
            return {**item, self.inner: [each for each in members if self._matches(each)]} if members else item
        return None

    def write(self, file: FileText, value: Any) -> None:
        ours = self._ours(file)
        if not ours and value is not None:
            file.become(file.document(self.syntax).append(self.keys, value))
        for position, (path, item) in reversed(list(enumerate(ours))):
            self._replace(file, path, item, None if position else value)  # Only the first copy stays.

    def merge(self, present: Any, wanted: Any, written: Collection[Leaf]) -> Any:
        if not (isinstance(present, dict) and isinstance(wanted, dict)):
            return wanted
        merged = {**present, **wanted}
        if self._members(present):
            merged[self.inner] = [self.merge(present[self.inner][0], wanted[self.inner][0], ())]
        return merged

    def _replace(self, file: FileText, path: KeyPath, item: Any, value: Any) -> None:
        """Replaces or removes one item. If the user has added members to it, only our members are touched."""
        members = self._members(item)
        edits = [(path, value)]
        if not all(map(self._matches, members)):
            paths = [(*path, self.inner, index) for index, each in enumerate(members) if self._matches(each)]
            edits = [(each, value[self.inner][0] if value and each == paths[0] else None) for each in paths]
        for where, new in reversed(edits):
            document = file.document(self.syntax)
            file.become(document.remove(where) if new is None else document.set(where, new))

    def _ours(self, file: FileText) -> list[tuple[KeyPath, Any]]:
        """The path and value of each item that matches. In YAML, a single string may stand for the list."""
        document = file.document(self.syntax)
        found = document.get(self.keys)
        if isinstance(found, list):
            return [((*self.keys, index), item) for index, item in enumerate(found) if self._matches(item)]
        return [(self.keys, found)] if isinstance(found, str) and self._matches(found) else []

    def _members(self, item: Any) -> list[Any]:
        members = item.get(self.inner) if self.inner and isinstance(item, dict) else None
        return members if isinstance(members, list) else []

    def _matches(self, value: Any) -> bool:
        if isinstance(value, str):
            return re.search(self.pattern, value) is not None
        children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return any(map(self._matches, children))


@frozen
class ValueSlot(DocumentSlot):
    """One value under a key, at any depth. It may lie inside an entry that has a slot of its own."""

    kind = "value"

    @property
    def name(self) -> str:
        return json.dumps(self.keys)

    @property
    def containers(self) -> list[KeyPath]:
        return [self.keys[:length] for length in range(1, len(self.keys))]

    def read(self, file: FileText) -> Any:
        found = file.document(self.syntax).get(self.keys)
        return None if found is MISSING else found

    def write(self, file: FileText, value: Any) -> None:
        document = file.document(self.syntax)
        file.become(document.remove(self.keys) if value is None else document.set(self.keys, value))

    def identity(self, value: Any) -> str:
        return digest_of(value)


@frozen
class MemberSlot(DocumentSlot):
    """One exact member of a shared list. Members that only resemble it, and further copies, are the user's."""

    kind = "member"
    member: str
    """The member, as JSON."""

    @property
    def name(self) -> str:
        return json.dumps([*self.keys, [self.member]])

    @property
    def containers(self) -> list[KeyPath]:
        return [self.keys[:length] for length in range(1, len(self.keys) + 1)]

    def read(self, file: FileText) -> Any:
        return None if self._position(file) is None else json.loads(self.member)

    def write(self, file: FileText, value: Any) -> None:
        document, position = file.document(self.syntax), self._position(file)
        if position is None and value is not None:
            file.become(document.append(self.keys, value))
        elif position is not None and value is None:
            file.become(document.remove((*self.keys, position)))

    def _position(self, file: FileText) -> int | None:
        found, member = file.document(self.syntax).get(self.keys), json.loads(self.member)
        return found.index(member) if isinstance(found, list) and member in found else None


@frozen
class BlockSlot(Slot):
    """The text from a begin marker to an end marker."""

    kind = "block"
    markers: blocks.Markers

    @property
    def name(self) -> str:
        return self.markers.begin

    def read(self, file: FileText) -> Any:
        return blocks.read_block(file.text, self.markers)

    def write(self, file: FileText, value: Any) -> None:
        if value is None:
            file.become(blocks.remove_block(file.text, self.markers))
        elif value != self.read(file):
            file.become(blocks.write_block(file.text, self.markers, value))

    def merge(self, present: Any, wanted: Any, written: Collection[Leaf]) -> Any:
        return present if present and blocks.same_wording(present, wanted) else wanted

    def identity(self, value: Any) -> str:
        """Other installers use the same markers. Only our blocks have a comment that names ctxup."""
        return "" if "<!-- ctxup " in value else digest_of(value)


@frozen
class FileSlot(Slot):
    """A whole file. Once somebody has edited it, it is theirs and we do not remove it."""

    kind = "file"

    @property
    def name(self) -> str:
        return "file"

    def read(self, file: FileText) -> Any:
        return file.text or None

    def write(self, file: FileText, value: Any) -> None:
        file.become(value or "")

    def identity(self, value: Any) -> str:
        return digest_of(value)


def slot_to_json(slot: Any) -> dict[str, Any]:
    if isinstance(slot, BlockSlot):  # Only its fields are nested, and `asdict` is slow.
        return {"kind": slot.kind, **asdict(slot)}
    return {"kind": slot.kind, **{each.name: getattr(slot, each.name) for each in dataclasses.fields(slot)}}


def slot_from_json(stored: dict[str, Any]) -> Slot:
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items() if name != "kind"
    }
    if stored["kind"] == BlockSlot.kind:
        markers = fields["markers"]
        others = (blocks.OtherForm(form["begin"], form["end"], tuple(form["evidence"])) for form in markers["others"])
        return BlockSlot(blocks.Markers(markers["begin"], markers["end"], tuple(others)))
    kinds: tuple[type[Slot], ...] = (
        EntrySlot,
        ListedEntrySlot,
        SwitchSlot,
        TakenOutSlot,
        FieldsSlot,
        ItemSlot,
        ValueSlot,
        MemberSlot,
        FileSlot,
    )
    return {kind.kind: kind for kind in kinds}[stored["kind"]](**fields)
