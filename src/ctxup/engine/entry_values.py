"""Merges the server entry that we want into the one in the file, keeping the keys that the user added."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ctxup.base.records import NamedTuple
from ctxup.secrets.api_key import KEY_PLACEHOLDER
from ctxup.secrets.origins import host_of
from ctxup.secrets.positions import is_secret_value
from ctxup.secrets.recognition import fingerprint, is_secret_setting
from ctxup.servers.model import KeyValue

Entry = dict[str, Any]
Leaf = tuple[str, ...]
"""A top-level key, or a key in one of the entry's maps, such as `("headers", "Authorization")`."""


class WantedEntry(NamedTuple):
    """The value of an artifact in an `EntrySlot`."""

    fields: Entry
    drop: tuple[Leaf, ...] = ()
    """Keys to remove unless `fields` has them, such as those of another transport."""
    defaults: Mapping[str, Any] = {}
    """Keys that are written only into a new entry. After that they belong to the user."""
    carried: tuple[Leaf, ...] = ()
    """The user's own keys in `fields`, which were carried over from another transport."""

    def shown(self) -> Entry:
        """The entry for people to read, with a placeholder instead of the key."""
        return {**resolve(self.fields, lambda key, _: key.prefix + KEY_PLACEHOLDER), **self.defaults}


def resolve(fields: Entry, text_of: Callable[[KeyValue, Leaf], str], above: Leaf = ()) -> Entry:
    """A copy of `fields` in which each `KeyValue` is replaced by the text that `text_of` gives for it."""

    def resolved(name: str, value: Any) -> Any:
        if isinstance(value, KeyValue):
            return text_of(value, (*above, name))
        return resolve(value, text_of, (*above, name)) if isinstance(value, dict) else value

    return {name: resolved(name, value) for name, value in fields.items()}


def leaves(entry: Entry) -> Iterator[Leaf]:
    for name, value in entry.items():
        if isinstance(value, dict):
            yield from ((name, *inner) for inner in leaves(value))
        else:
            yield (name,)


def value_at(entry: object, leaf: Leaf) -> Any:
    """The value of a leaf, or None if the entry does not have it."""
    for name in leaf:
        entry = entry.get(name) if isinstance(entry, dict) else None
    return entry


def without(entry: Entry, unwanted: Collection[Leaf]) -> Entry:
    """A copy of the entry without some leaves, or the maps that this empties. Case is ignored inside a map."""
    kept: Entry = {}
    for name, value in entry.items():
        if (name,) in unwanted:
            continue
        if isinstance(value, dict) and value:
            below = [leaf[1:] for leaf in unwanted if len(leaf) > 1 and leaf[0] == name]
            inner = [(key, *leaf[1:]) for key in value for leaf in below if _same_name(key, leaf[0])]
            value = without(value, inner)
            if not value:
                continue
        kept[name] = value
    return kept


def _same_name(one: object, other: object) -> bool:
    return str(one).casefold() == str(other).casefold()


def overlay(entry: Entry, fields: Entry) -> Entry:
    """A copy of the entry with `fields` set. Maps such as `headers` are merged instead of replaced."""
    merged = dict(entry)
    for name, value in fields.items():
        below = merged.get(name)
        merged[name] = overlay(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return merged


def merge(present: Entry | None, wanted: WantedEntry, written: Collection[Leaf]) -> Entry:
    """Merges `wanted` into `present`. `written` lists the leaves that we wrote last time."""
    fields = resolve(wanted.fields, lambda key, leaf: _key_text(key, value_at(present, leaf)))
    if present is None:
        return {**fields, **wanted.defaults}
    ours = [leaf for leaf in leaves(fields) if len(leaf) > 1]
    stale = [*wanted.drop, *written, *ours]
    if not written and host_of(present) not in (None, host_of(fields)):
        # This is somebody else's entry for another server, so its secrets must not be sent to ours.
        stale += [leaf for leaf in leaves(present) if _is_secret(leaf, str(value_at(present, leaf)))]
    return overlay(without(present, stale), fields)


def _is_secret(leaf: Leaf, value: str) -> bool:
    return (is_secret_value if "headers" in str(leaf[0]) else is_secret_setting)(leaf[-1], value)


def _key_text(key: KeyValue, present: object) -> str:
    """The key as text. If the file already has the right key, it is reused so that the keyring is not opened."""
    existing = present.removeprefix(key.prefix) if isinstance(present, str) else ""
    return key.prefix + (existing if fingerprint(existing) == key.fingerprint else key.reveal())
