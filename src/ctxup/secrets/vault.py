"""Keeps named secrets in the system keyring, or else in a file that only the user can read.

The file lists every secret, including those whose text is in the keyring. `store.py` and `server_secrets.py` each
build on this, with their own file and their own rule for who may have a secret.
"""

import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from ctxup.base import disk, locks
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host, refuse_sudo
from ctxup.base.terminal_text import one_line
from ctxup.base.versioned_json import VersionedJson
from ctxup.secrets.known import UNKNOWN_FILE, file_stamps
from ctxup.secrets.origins import same_origin
from ctxup.secrets.os_keyring import KeyringAddress, KeyringProblem, OsKeyring
from ctxup.secrets.recognition import fingerprint

_STORE_VARIABLE = "CTXUP_CREDENTIAL_STORE"
_LOCK_SECONDS = 60
_MAX_BYTES = 256 * 2**20


def vault_format(if_damaged: str) -> VersionedJson:
    return VersionedJson(
        2,  # Format 1 lay in the state folder, and had no `used_in`.
        if_damaged=if_damaged,
        damaged_code="corrupt_credentials",
        newer_code="newer_format",
        max_bytes=_MAX_BYTES,
        indent=2,
    )


@frozen
class StoredKey:
    """What the file says about one key or secret. Reading it never involves the keyring."""

    mcp_url: str
    """The server that a key is for. In `secrets.json` it is the bindings, with spaces between them."""
    api_url: str
    account: str
    fingerprint: str
    key: str = field(default="", repr=False)
    """The secret, if the file itself holds it. `Vault.describe` always leaves this empty."""
    address: KeyringAddress | None = None
    """Where the secret is, if the keyring holds it."""

    @classmethod
    def new(cls, key: str, mcp_url: str, api_url: str = "", account: str = "") -> "StoredKey":
        return cls(mcp_url, api_url, account, fingerprint(key), key)

    @property
    def where(self) -> Literal["keyring", "file"]:
        return "keyring" if self.address else "file"

    def covers(self, url: str) -> bool:
        """Whether the key may be sent to this URL."""
        return same_origin(url, self.mcp_url) or same_origin(url, self.api_url)


@dataclass
class _Contents:
    """The contents of a vault's file."""

    keys: dict[str, StoredKey] = field(default_factory=dict)
    signed_out: set[str] = field(default_factory=set)
    """The servers that the user has logged out of."""
    retired: set[str] = field(default_factory=set)
    """The fingerprints of keys that were replaced or deleted."""
    leftovers: list[KeyringAddress] = field(default_factory=list)
    """Keyring items that are no longer wanted, but have not been removed yet."""
    used_in: dict[str, list[str]] = field(default_factory=dict)
    """The names that each editor's file referred to when ctxup last wrote it."""

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "_Contents":
        used_in = document.get("used_in", {UNKNOWN_FILE: list(document["keys"])})
        return cls(
            keys={name: _parse_key(**fields) for name, fields in document["keys"].items()},
            signed_out=set(map(_text, document["signed_out"])),
            retired=set(map(_text, document["retired"])),
            leftovers=[_parse_address(fields) for fields in document["leftovers"]],
            used_in={path: list(map(_text, names)) for path, names in used_in.items()},
        )

    def to_json(self) -> dict[str, Any]:
        document = asdict(self)
        for fields in document["keys"].values():
            fields["slot"] = fields.pop("address")  # The file's name for it.
        return document

    def over(self, older: "_Contents") -> "_Contents":
        """A copy that also has what only `older` has."""
        paths = older.used_in | self.used_in
        return _Contents(
            {name: key for name, key in older.keys.items() if name not in self.signed_out} | self.keys,
            self.signed_out | (older.signed_out - self.keys.keys()),
            self.retired | older.retired,
            [*older.leftovers, *self.leftovers],
            {path: sorted({*older.used_in.get(path, ()), *self.used_in.get(path, ())}) for path in paths},
        )

    def change(self, keys: Mapping[str, StoredKey | None]) -> None:
        """Sets or drops keys. The old ones' fingerprints are remembered, and their keyring items queued for removal."""
        for name, new in keys.items():
            if old := self.keys.get(name):
                self.retired.add(old.fingerprint)
                self.leftovers += filter(None, [old.address])
            if new:
                self.keys[name] = new
                self.signed_out.discard(name)
            else:
                self.keys.pop(name, None)
                self.signed_out.add(name)
        self.retired -= {key.fingerprint for key in self.keys.values()}
        in_use = {key.address.item for key in self.keys.values() if key.address}
        self.leftovers = [address for address in self.leftovers if address.item not in in_use]


def _parse_key(slot: Any = None, **fields: Any) -> StoredKey:
    texts = {name: _text(value) for name, value in fields.items()}
    stored = StoredKey(**texts, address=None if slot is None else _parse_address(slot))
    if not (stored.key or stored.address):
        raise ValueError("neither a key nor a keyring address")
    return stored


def _parse_address(fields: Any) -> KeyringAddress:
    return KeyringAddress(**{name: _text(value) for name, value in fields.items()})


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("not a string")
    return value


class Vault(ABC):
    _file_name: ClassVar[str]
    _format: ClassVar[VersionedJson]

    def __init__(self, host: Host) -> None:
        self._host = host
        self._keyring = OsKeyring(host)
        self.path: Path = host.data_dir / self._file_name
        self._former_path = host.state_dir / self._file_name
        self._cached: tuple[object, _Contents] = None, _Contents()

    @abstractmethod
    def _how_to_enter(self, name: str) -> str:
        """Returns a sentence with the command that stores this secret again."""

    def names(self) -> list[str]:
        return sorted(self._read().keys)

    def describe(self, name: str) -> StoredKey | None:
        """Returns what is known about a secret, without its text."""
        stored = self._read().keys.get(name)
        return replace(stored, key="") if stored else None

    def retired(self) -> frozenset[str]:
        """Returns the fingerprint of every key that was replaced or deleted."""
        return frozenset(self._read().retired)

    def _load(self, name: str) -> StoredKey | None:
        return self._load_all([name]).get(name)

    def _load_all(self, names: Iterable[str]) -> dict[str, StoredKey]:
        """Returns the records that exist, with `key` filled in. Raises if the keyring does not give one back."""
        keys = self._read().keys
        wanted = {name: keys[name] for name in names if name in keys}
        try:
            found = self._keyring.get_all([stored.address for stored in wanted.values() if stored.address])
        except KeyringProblem as problem:
            name = next(name for name, stored in wanted.items() if stored.address)
            raise CtxupError(
                f"The key for {one_line(name)} is in the system keyring, which {problem}.",
                f"Start or unlock the keyring, or sign in again with {_STORE_VARIABLE}=file set.",
                code="keyring_unavailable",
            ) from None
        loaded = {}
        for name, stored in wanted.items():
            key = found[stored.address.item] if stored.address else stored.key
            if key and (stored.key or fingerprint(key) == stored.fingerprint):
                loaded[name] = replace(stored, key=key)
            elif self._read().keys.get(name) != stored:  # Another process has just replaced it.
                loaded |= self._load_all([name])
            else:
                cause = f"The key for {one_line(name)} is no longer in the system keyring."
                raise CtxupError(cause, self._how_to_enter(name), code="no_key")
        return loaded

    def probe(self) -> None:
        """Checks that a new key could be saved, and raises if not. Leaves nothing behind."""
        import tempfile

        self._read()
        folder = next(path for path in self.path.parents if os.path.lexists(path))
        with self._explaining_write_errors(), tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"\0")
        if self._forced_store() == "keyring":
            (result,) = self._keyring.put_all({self._item_name("probe", ""): "probe"}).values()
            try:
                if isinstance(result, KeyringProblem):
                    raise result
                self._keyring.remove_all([result])
            except KeyringProblem as problem:
                raise _keyring_required(problem) from None

    def _save(self, wanted: Mapping[str, StoredKey]) -> str | None:
        """Stores each `key`, replacing any earlier one. Returns a notice for the user, if there is one."""
        if not all(each.key for each in wanted.values()):
            raise CtxupError("The key is empty.", code="bad_key")
        with self._editing() as contents:
            addresses = self._put_into_keyring(wanted, contents)
            problems = {name: each for name, each in addresses.items() if isinstance(each, KeyringProblem)}
            if problems and self._forced_store():
                raise _keyring_required(next(iter(problems.values())))
            in_keyring = {
                name: replace(wanted[name], key="", address=address)
                for name, address in addresses.items()
                if isinstance(address, KeyringAddress)
            }
            contents.change({**wanted, **in_keyring})
        # If the keyring has just failed, cleaning it up would only make the user wait again.
        return _file_notice(problems, len(wanted)) if problems else self._remove_leftovers()

    def delete(self, name: str) -> str | None:
        """Removes the key and remembers the logout. Returns a notice if the keyring still holds it."""
        with self._editing() as contents:
            contents.change({name: None})
        return self._remove_leftovers()

    def migrate(self) -> None:
        """Moves a file of format 1 out of the state folder."""
        if os.path.lexists(self._former_path):
            with contextlib.suppress(CtxupError), self._editing():  # Whoever needs a key reports the problem.
                pass

    def purge(self) -> None:
        """Removes every key, then the file. If the keyring refuses, the file stays so that this can be retried."""
        if not (os.path.lexists(self.path) or os.path.lexists(self._former_path)):
            return
        try:
            with self._editing() as contents:
                contents.change(dict.fromkeys(contents.keys))
            if notice := self._remove_leftovers():
                raise CtxupError(notice, code="keyring_unavailable")
        except CtxupError as error:
            if error.code != "corrupt_credentials":
                raise
        for path in (self.path, self._former_path):
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                path.with_suffix(".lock").unlink()

    def _put_into_keyring(
        self, wanted: Mapping[str, StoredKey], contents: _Contents
    ) -> dict[str, KeyringAddress | KeyringProblem]:
        """Returns the outcome for each key that belongs in the keyring. The others go into the file.

        A key that is saved again stays where it is, unless CTXUP_CREDENTIAL_STORE says otherwise.
        """
        if (forced := self._forced_store()) == "file":
            return {}
        items = {}
        for name, new in wanted.items():
            old = contents.keys.get(name)
            if forced or not (old and old.key == new.key):
                items[name] = self._item_name(name, new.fingerprint)
        results = self._keyring.put_all({item: wanted[name].key for name, item in items.items()})
        return {name: results[item] for name, item in items.items()}

    def _item_name(self, name: str, key_fingerprint: str) -> str:
        """Names a keyring item after the file and the key.

        That way, two homes that share a keyring do not collide. And if we crash before the file is rewritten, the
        new key cannot end up bound to the old key's origins.
        """
        return f"{name}-{fingerprint(f'{os.path.realpath(self.path)} {key_fingerprint}')[:16]}"

    def _remove_leftovers(self) -> str | None:
        """Removes the keyring items that the file no longer points to. Returns a notice if that fails."""
        if not self._read().leftovers:
            return None
        with self._editing() as contents:
            try:
                self._keyring.remove_all(contents.leftovers)
            except KeyringProblem as problem:
                return (
                    f"An old key is still in the system keyring, which {problem}. "
                    f"Run this again when it is unlocked, or remove '{contents.leftovers[-1].item}' on 'ctxup' from it."
                )
            contents.leftovers = []
        return None

    def _forced_store(self) -> str:
        """Returns "keyring" or "file" if the user insists on one, else an empty string."""
        value = self._host.env.get(_STORE_VARIABLE, "").strip().lower()
        if value not in ("", "keyring", "file"):
            cause = f"{_STORE_VARIABLE} is '{one_line(value, 40)}'."
            raise CtxupError(cause, "Set it to keyring or file, or unset it.", code="bad_setting")
        return value

    def _read(self) -> _Contents:
        """The contents, which the caller must not change. They are parsed again only when a file has changed."""
        stamps = file_stamps((self.path, self._former_path))
        if stamps != self._cached[0] or not stamps:
            self._cached = stamps, self._parse()
        return self._cached[1]

    def _parse(self) -> _Contents:
        # Every write deletes the former file. So if both exist, an older ctxup has written that one since.
        former = self._format.load(self._former_path, _Contents.from_json)
        contents = self._format.load(self.path, _Contents.from_json) or _Contents()
        return former.over(contents) if former else contents

    @contextlib.contextmanager
    def _editing(self) -> Iterator[_Contents]:
        """Yields the contents under a lock, and saves them if they were changed."""
        refuse_sudo(self._host)
        busy = CtxupError(
            "Another ctxup is still changing the stored keys.", "Let it finish, then try again.", code="busy"
        )
        with self._explaining_write_errors():
            disk.make_private_folder(self.path.parent)
            with locks.holding(self.path.with_suffix(".lock"), _LOCK_SECONDS, busy):
                contents = self._parse()
                before = contents.to_json()
                yield contents
                is_moving = os.path.lexists(self._former_path)
                if (after := contents.to_json()) != before or is_moving:
                    disk.write_atomically(self.path, self._format.encode(after), mode=disk.PRIVATE)
                if is_moving:
                    self._former_path.unlink()
                    self._former_path.with_suffix(".lock").unlink(missing_ok=True)

    @contextlib.contextmanager
    def _explaining_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CtxupError(
                f"No key can be stored in {self.path.parent}: {error.strerror}.",
                "Make that folder writable, or use --auth oauth, which needs no key.",
                code="unwritable",
            ) from error


def _keyring_required(problem: KeyringProblem) -> CtxupError:
    return CtxupError(
        f"{_STORE_VARIABLE} asks for the system keyring, which {problem}.",
        f"Start or unlock the keyring, or set {_STORE_VARIABLE}=file.",
        code="keyring_unavailable",
    )


def _file_notice(problems: Mapping[str, KeyringProblem], total: int) -> str:
    which = "The key is" if total == 1 else f"{len(problems)} of the {total} secrets went"
    if len(problems) == 1 < total:
        which = f"{one_line(next(iter(problems)))} went"
    where = "in" if total == 1 else "into"
    return f"{which} {where} a private file, because the system keyring {next(iter(problems.values()))}."
