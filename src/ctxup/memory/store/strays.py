"""Finds the files in a store's folder that are not topics, so that none goes unnoticed."""

import os
from collections.abc import Iterator
from pathlib import Path

from ctxup.base.terminal_text import one_line, plural
from ctxup.memory.model.folder import INDEX_FILE, is_topic_file
from ctxup.memory.store.store import Store

_TEXT_SUFFIXES = (".md", ".markdown", ".mdc", ".mdx", ".txt", ".rst", ".adoc", "")
_NAMED_IN_A_WARNING = 5


def files_below(folder: Path, *, deep: bool = True) -> Iterator[Path]:
    """Yields every file and link in a folder, in order. A subfolder that cannot be listed is yielded itself."""
    unlisted: list[OSError] = []
    for parent, subfolders, names in os.walk(folder, onerror=unlisted.append):
        links = [name for name in subfolders if os.path.islink(os.path.join(parent, name))]
        subfolders[:] = sorted(name for name in subfolders if deep and name != ".git")
        yield from (Path(parent, name) for name in sorted(names + links) if name != ".git")
    yield from (Path(error.filename) for error in unlisted if not isinstance(error, FileNotFoundError))


def other_files(store: Store) -> list[Path]:
    """Returns every file under the store's folder that is not a topic."""
    # With "path": ".", the subfolders are the project's own.
    deep = store.default_path == "." or store.folder_path != store.config.project
    found = files_below(store.folder, deep=deep)
    return [path for path in found if path.parent != store.folder or not is_topic_file(path.name)]


def looks_like_a_note(path: Path, store: Store) -> bool:
    """Whether somebody could expect one of the `other_files` to be read as a topic."""
    relative = path.relative_to(store.folder)
    is_hidden = any(part.startswith(".") for part in relative.parts)
    return path.suffix.lower() in _TEXT_SUFFIXES and not is_hidden and str(relative) not in (INDEX_FILE, "README.md")


def warn_of_unread_notes(store: Store) -> None:
    """Adds a warning if the folder has notes that listings, searches and hooks do not see."""
    unread = [
        path.relative_to(store.folder).as_posix() for path in other_files(store) if looks_like_a_note(path, store)
    ]
    if unread:
        from ctxup.memory.model.injection import name_is_injection

        shown = [one_line(name, 100) for name in unread[:_NAMED_IN_A_WARNING] if not name_is_injection(name)]
        store.warnings.append(
            f"Only NAME.md files directly in {store.host.pretty(store.folder)} are topics. "
            f"That leaves {plural(len(unread), 'file')} unread: {', '.join(shown)}{', ...' * (shown != unread)}."
        )
