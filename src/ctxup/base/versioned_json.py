"""Loads and saves ctxup's own JSON files, each of which records the version of its format.

Hooks use this module, so `parse` must stay cheap to import: `disk` and `typing` are loaded only when needed.
"""

from __future__ import annotations

import json

from ctxup.base.errors import CtxupError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any, TypeVar

    T = TypeVar("T")

# TOML and YAML have dates and times, which JSON lacks. They are stored as {"$time": [type, ISO text]}.
_TIME_TAG = "$time"


class VersionedJson:
    """One file format: its current version, and what to tell the user when a file cannot be read."""

    def __init__(
        self,
        version: int,
        *,
        if_damaged: str,
        if_newer: str = "Run `ctxup self-update`. Nothing was changed.",
        damaged_code: str = "damaged_state",
        newer_code: str = "newer_state",
        version_key: str = "version",
        max_bytes: int | None = None,
        indent: int | None = None,
    ) -> None:
        self.version = version
        self._if_damaged = if_damaged
        self._if_newer = if_newer
        self._damaged_code = damaged_code
        self._newer_code = newer_code
        self._version_key = version_key
        self._max_bytes = max_bytes
        self._indent = indent

    def load(self, path: Path, build: Callable[[dict[str, Any]], T]) -> T | None:
        """Reads the file and returns what `build` makes of its content, or None if there is no file."""
        from ctxup.base import disk

        data = disk.read_bytes(path, self._max_bytes or disk.MAX_FILE_BYTES)
        return None if data is None else self.parse(data, path, build)

    def parse(self, data: bytes, path: Path | str, build: Callable[[dict[str, Any]], T]) -> T:
        """Like `load`, for bytes that were already read from `path`.

        `build` can index and convert without checking: a missing key or a wrong type is reported as damage.
        """
        try:
            stored = json.loads(data, object_hook=_decode_time if _TIME_TAG.encode() in data else None)
            if stored[self._version_key] > self.version:
                cause = f"{path} was written by a newer ctxup (format {stored[self._version_key]})."
                raise CtxupError(cause, self._if_newer, code=self._newer_code)
            return build(stored)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            # The original error is not chained, because it could quote a secret from the file.
            fault = f"line {error.lineno} is not JSON" if isinstance(error, json.JSONDecodeError) else None
            cause = f"{path} is damaged ({fault or type(error).__name__}). Nothing was changed."
            raise CtxupError(cause, self._if_damaged, code=self._damaged_code) from None

    def encode(self, content: dict[str, Any]) -> bytes:
        """The bytes that `save` writes. Sets become sorted lists."""
        stored = {self._version_key: self.version, **content}
        return json.dumps(stored, indent=self._indent, default=_encode_other).encode() + b"\n"

    def save(self, path: Path, content: dict[str, Any]) -> None:
        """Replaces the file atomically and makes it private. The caller must hold a lock. Raises OSError."""
        from ctxup.base import disk

        temporary = path.with_name(f".{path.name}.tmp")
        temporary.unlink(missing_ok=True)  # A run that was killed may have left one.
        disk.write_atomically(path, self.encode(content), mode=disk.PRIVATE, temporary=temporary)


def _encode_other(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    return {_TIME_TAG: [type(value).__name__, value.isoformat()]}


def _decode_time(value: dict[str, Any]) -> Any:
    if list(value) != [_TIME_TAG]:
        return value
    import datetime

    kind, text = value[_TIME_TAG]
    kinds: dict[str, Any] = {"date": datetime.date, "time": datetime.time}
    return kinds.get(kind, datetime.datetime).fromisoformat(text)
