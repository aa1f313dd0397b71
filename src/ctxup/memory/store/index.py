"""Keeps a store's `index.md` up to date. `model/index_file.py` renders it."""

import os

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.memory.model import index_file
from ctxup.memory.model.folder import INDEX_FILE, decode, read_file
from ctxup.memory.model.injection import name_is_injection
from ctxup.memory.store.files import replace_file
from ctxup.memory.store.store import Store

_MAX_INDEX_BYTES = 256 * 1024 * 1024
_ATTRIBUTES_FILE = ".gitattributes"
_ATTRIBUTES = b"# Lets two branches that each add a topic merge.\n/index.md merge=union\n"


def keeps_index(store: Store) -> bool:
    # No other tool reads the personal store, and an index would only conflict between machines.
    return store.config.auto_index and not store.is_personal


def write_index(store: Store, saved: str = "", *, only_if_topics_differ: bool = False) -> None:
    """Rewrites `index.md`. The caller must hold the lock. The topic is already saved, so failures only warn."""
    if not keeps_index(store):
        return
    path = store.folder / INDEX_FILE
    try:
        exists = os.path.lexists(path)
        previous = decode(read_file(str(path), _MAX_INDEX_BYTES))[0] if exists else ""
        if not index_file.is_generated(previous):
            store.warnings.append(f"{store.display_path('index')} was written by hand, so it is left as it is.")
            return
        entries = _entries(store)
        if only_if_topics_differ and index_file.lists_same_topics(entries, previous):
            return
        text = index_file.render(entries, previous, saved)
        if text != previous and (entries or exists):
            replace_file(path, text.encode())
            if not only_if_topics_differ:
                _write_attributes(store, has_topics=bool(entries))
    except OSError as error:
        store.warnings.append(f"{store.display_path('index')} was not updated: {error.strerror}.")
    except CtxupError as error:
        store.warnings.append(f"{store.display_path('index')} was not updated: {error.cause}")


def _entries(store: Store) -> list[str]:
    entries, flagged = store.catalog.ask(lambda db: (db.index_entries(), db.index_entries_with_injection()))
    if not (flagged and store.config.phrase_check):
        return entries
    # A topic whose name is itself an injection has no entry.
    shown = {entry: "" if name_is_injection(name) else index_file.withheld(entry) for name, entry in flagged.items()}
    return [line for entry in entries if (line := shown.get(entry, entry))]


def _write_attributes(store: Store, *, has_topics: bool) -> None:
    """Tells git to keep both sides' lines when it merges the index. The next save or listing tidies the result."""
    if git.root_of(store.folder) is None:
        return
    path = store.folder / _ATTRIBUTES_FILE
    current = read_file(str(path)) if os.path.lexists(path) else b""
    if has_topics and INDEX_FILE.encode() not in current:
        replace_file(path, current + (b"\n" if current[-1:] not in (b"", b"\n") else b"") + _ATTRIBUTES)
    elif not has_topics and current.replace(b"\r\n", b"\n") == _ATTRIBUTES:
        path.unlink()
