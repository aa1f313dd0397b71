"""Lets `undo` restore the files that a write generates beside the topics, such as `index.md`, to the byte.

History keeps only the part of each that changed, since the index grows with the number of topics.
"""

import contextlib
from pathlib import Path
from typing import Any

from ctxup.memory.model.folder import INDEX_FILE, read_file
from ctxup.memory.store.archive import digest_of
from ctxup.memory.store.files import replace_file

_NAMES = (INDEX_FILE, ".gitignore", ".gitattributes")
_MAX_BYTES = 256 * 1024 * 1024

Contents = dict[str, bytes | None]


def contents(folder: Path) -> Contents:
    found: Contents = dict.fromkeys(_NAMES)
    for name in _NAMES:
        with contextlib.suppress(OSError):
            found[name] = read_file(str(folder / name), _MAX_BYTES)
    return found


def reverse_patch(before: Contents, after: Contents, new_folders: int) -> dict[str, Any]:
    """Returns what turns `after` back into `before`. `new_folders` counts the folders that the write created."""
    changed = (name for name in _NAMES if before[name] != after[name])
    files = {name: [digest_of(after[name]), _splice(before[name], after[name] or b"")] for name in changed}
    return {"files": files, "new_folders": new_folders}


def _splice(old: bytes | None, new: bytes) -> list[Any] | None:
    """Returns how many lines to keep at the start and at the end of `new`, and what goes between them."""
    if old is None:
        return None
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    start = _common_length(old_lines, new_lines)
    end = _common_length(old_lines[start:][::-1], new_lines[start:][::-1])
    return [start, end, b"".join(old_lines[start : len(old_lines) - end]).decode("latin-1")]


def _common_length(one: list[bytes], other: list[bytes]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((position for position, (left, right) in pairs if left != right), min(len(one), len(other)))


def take_back(folder: Path, patches: list[dict[str, Any]]) -> bool:
    """Applies the patches, newest first. Changes nothing and returns False if a file has been changed since."""
    present = contents(folder)
    restored = dict(present)
    for name, (digest, splice) in (item for patch in patches for item in patch["files"].items()):
        if digest_of(restored[name]) != digest:
            return False
        lines = (restored[name] or b"").splitlines(keepends=True)
        if splice is None:
            restored[name] = None
        else:
            start, end, middle = splice
            restored[name] = b"".join([*lines[:start], middle.encode("latin-1"), *lines[len(lines) - end :]])
    for name, data in restored.items():
        if data is None and present[name] is not None:
            (folder / name).unlink()
        elif data is not None and data != present[name]:
            replace_file(folder / name, data)
    return bool(patches)


def remove_new_folders(folder: Path, patches: list[dict[str, Any]]) -> None:
    """Removes the folders that the writes created. Raises OSError at the first that is not empty."""
    for each in (folder, *folder.parents)[: max((patch["new_folders"] for patch in patches), default=0)]:
        each.rmdir()
