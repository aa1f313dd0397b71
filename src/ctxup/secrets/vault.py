"""Keeps named secrets in the system keyring, or else in a file that only the user can read.

The file lists every secret, including those whose text is in the keyring. `store.py` and `server_secrets.py` each
build on this, with their own file and their own rule for who may have a secret.
"""

import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from ctxup.base import disk, locks
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.base.versioned_json import VersionedJson
from ctxup.secrets.origins import same_origin
from ctxup.secrets.os_keyring import KeyringAddress, KeyringProblem, OsKeyring
from ctxup.secrets.recognition import fingerprint

_STORE_VARIABLE = "CTXUP_CREDENTIAL_STORE"
_LOCK_SECONDS = 60


def vault_format(if_damaged: str) -> VersionedJson:
    return VersionedJson(
        1,
        if_damaged=if_damaged,
        damaged_code="corrupt_credentials",
        newer_code="newer_format",
        max_bytes=16 * 2**20,
        indent=2,
    )


@frozen
class StoredKey:
    """What the file says about one key or secret. Reading it never involves the keyring."""

    mcp_url: str
    """The server that a key is for. In `secrets.json` it is the binding: an origin, or the hash of a command."""
    api_url: str
    account: str
    fingerprint: str
    key: str = field(default="", repr=False)
    """The secret, if the file itself holds it. `Vault.describe` always leaves this empty."""
    address: KeyringAddress | None = None
    """Where the secret is, if the keyring holds it."""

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
    keyring_problem: str = ""
    """Why the keyring last failed. While this is set, new keys go straight to the file."""
    leftovers: list[KeyringAddress] = field(default_factory=list)
    """Keyring items that are no longer wanted, but have not been removed yet."""

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "_Contents":
        return cls(
            keys={name: _parse_key(**fields) for name, fields in document["keys"].items()},
            signed_out=set(map(_text, document["signed_out"])),
            retired=set(map(_text, document["retired"])),
            keyring_problem=_text(document["keyring_problem"]),
            leftovers=[_parse_address(fields) for fields in document["leftovers"]],
        )

    def to_json(self) -> dict[str, Any]:
        document = asdict(self)
        for fields in document["keys"].values():
            fields["slot"] = fields.pop("address")  # The file's name for it.
        return document

    def retire(self, name: str) -> None:
        """Drops the server's key, remembers its fingerprint, and queues its keyring item for removal."""
        old = self.keys.pop(name, None)
        if old and all(other.fingerprint != old.fingerprint for other in self.keys.values()):
            self.retired.add(old.fingerprint)
        if old and old.address:
            self.leftovers.append(old.address)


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
        self.path: Path = host.state_dir / self._file_name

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
        """Returns the record with its `key` filled in, or None. Raises if the keyring does not give it back."""
        while stored := self._read().keys.get(name):
            try:
                key = self._load_secret(stored)
            except KeyringProblem as problem:
                raise CtxupError(
                    f"The key for {one_line(name)} is in the system keyring, which {problem}.",
                    f"Start or unlock the keyring, or sign in again with {_STORE_VARIABLE}=file set.",
                    code="keyring_unavailable",
                ) from None
            if key:
                return replace(stored, key=key)
            # If the file has changed meanwhile, another process replaced the key, and the loop loads the new one.
            if self._read().keys.get(name) == stored:
                cause = f"The key for {one_line(name)} is no longer in the system keyring."
                raise CtxupError(cause, self._how_to_enter(name), code="no_key")
        return None

    def probe(self) -> None:
        """Checks that a new key could be saved, and raises if not. Leaves nothing behind."""
        import tempfile

        self._read()
        folder = next(path for path in self.path.parents if os.path.lexists(path))
        with self._explaining_write_errors(), tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"\0")
        if self._forced_store() == "keyring":
            try:
                self._keyring.remove(self._keyring.put(self._item_name("probe", ""), "probe"))
            except KeyringProblem as problem:
                raise _keyring_required(problem) from None

    def _save(self, name: str, key: str, mcp_url: str, api_url: str = "", account: str = "") -> str | None:
        """Stores the secret, replacing any earlier one. Returns a notice for the user, if there is one."""
        if not key:
            raise CtxupError("The key is empty.", code="bad_key")
        wanted = StoredKey(mcp_url, api_url, account, fingerprint(key))
        with self._locked():
            contents = self._read()
            before, old = contents.to_json(), contents.keys.get(name)
            new = self._store_secret(name, wanted, key, old, contents)
            contents.retire(name)
            contents.keys[name] = new
            contents.signed_out.discard(name)
            contents.retired.discard(new.fingerprint)
            kept = new.address.item if new.address else None
            contents.leftovers = [address for address in contents.leftovers if address.item != kept]
            if contents.to_json() == before:
                return None
            self._write(contents)
            # If the keyring has just failed, cleaning it up would only make the user wait again.
            fell_back = bool(new.key and contents.keyring_problem and not self._forced_store())
            return self._file_notice(contents.keyring_problem) if fell_back else self._remove_leftovers(contents)

    def delete(self, name: str) -> str | None:
        """Removes the key and remembers the logout. Returns a notice if the keyring still holds it."""
        with self._locked():
            contents = self._read()
            before = contents.to_json()
            contents.retire(name)
            contents.signed_out.add(name)
            if contents.to_json() != before:
                self._write(contents)
            return self._remove_leftovers(contents)

    def purge(self) -> None:
        """Removes every key, then the file. If the keyring refuses, the file stays so that this can be retried."""
        if not os.path.lexists(self.path):
            return
        with self._locked():
            try:
                contents = self._read()
            except CtxupError as error:
                if error.code != "corrupt_credentials":
                    raise
                contents = _Contents()
            for name in list(contents.keys):
                contents.retire(name)
            self._write(contents)
            if notice := self._remove_leftovers(contents):
                raise CtxupError(notice, code="keyring_unavailable")
            self.path.unlink()
        with contextlib.suppress(OSError):
            self.path.with_suffix(".lock").unlink()

    def _store_secret(
        self, name: str, wanted: StoredKey, key: str, old: StoredKey | None, contents: _Contents
    ) -> StoredKey:
        """Chooses between the keyring and the file, and returns `wanted` with its secret or its address filled in.

        A key that is saved again stays where it is, unless CTXUP_CREDENTIAL_STORE says otherwise.
        """
        forced = self._forced_store()
        same_key = old is not None and old.fingerprint == wanted.fingerprint
        if forced == "file" or (not forced and same_key and old and old.key):
            return replace(wanted, key=key)
        in_keyring = old.address if same_key and old else None
        if contents.keyring_problem and not (forced or in_keyring):
            return replace(wanted, key=key)
        try:
            if in_keyring and self._keyring.get(in_keyring) == key:
                return replace(wanted, address=in_keyring)
            address = self._keyring.put(self._item_name(name, wanted.fingerprint), key)
        except KeyringProblem as problem:
            if forced:
                raise _keyring_required(problem) from None
            contents.keyring_problem = str(problem)
            return replace(wanted, key=key)
        contents.keyring_problem = ""
        return replace(wanted, address=address)

    def _item_name(self, name: str, key_fingerprint: str) -> str:
        """Names a keyring item after the state folder and the key.

        That way, two homes that share a keyring do not collide. And if we crash before the file is rewritten, the
        new key cannot end up bound to the old key's origins.
        """
        return f"{name}-{fingerprint(f'{os.path.realpath(self.path)} {key_fingerprint}')[:16]}"

    def _load_secret(self, stored: StoredKey) -> str | None:
        if stored.address is None:
            return stored.key
        key = self._keyring.get(stored.address)
        return key if key and fingerprint(key) == stored.fingerprint else None

    def _remove_leftovers(self, contents: _Contents) -> str | None:
        """Removes the keyring items that the file no longer points to. Returns a notice if that fails."""
        while contents.leftovers:
            address = contents.leftovers[-1]
            try:
                self._keyring.remove(address)
            except KeyringProblem as problem:
                return (
                    f"An old key is still in the system keyring, which {problem}. "
                    f"Run this again when it is unlocked, or remove '{address.item}' on 'ctxup' from it."
                )
            contents.leftovers.pop()
            self._write(contents)
        return None

    def _file_notice(self, problem: str) -> str:
        return f"The key is in a private file, because the system keyring {problem}."

    def _forced_store(self) -> str:
        """Returns "keyring" or "file" if the user insists on one, else an empty string."""
        value = self._host.env.get(_STORE_VARIABLE, "").strip().lower()
        if value not in ("", "keyring", "file"):
            cause = f"{_STORE_VARIABLE} is '{one_line(value, 40)}'."
            raise CtxupError(cause, "Set it to keyring or file, or unset it.", code="bad_setting")
        return value

    def _read(self) -> _Contents:
        return self._format.load(self.path, _Contents.from_json) or _Contents()

    def _write(self, contents: _Contents) -> None:
        disk.write_atomically(self.path, self._format.encode(contents.to_json()), mode=disk.PRIVATE)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        busy = CtxupError(
            "Another ctxup is still changing the stored keys.", "Let it finish, then try again.", code="busy"
        )
        with self._explaining_write_errors():
            disk.make_private_folder(self.path.parent)
            with locks.holding(self.path.with_suffix(".lock"), _LOCK_SECONDS, busy):
                yield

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
