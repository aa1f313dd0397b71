"""Keeps a store's `index.md` up to date. `model/index_file.py` renders it.

Every save changes the index, so in git it would make any two branches conflict. A `.gitignore` beside it keeps it out.
"""

import os

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.memory.model import index_file
from ctxup.memory.model.folder import IGNORE_FILE, INDEX_FILE, decode, read_file
from ctxup.memory.model.injection import name_is_injection
from ctxup.memory.store.files import replace_file
from ctxup.memory.store.store import Store

_MAX_INDEX_BYTES = 256 * 1024 * 1024
_ATTRIBUTES_FILE = ".gitattributes"
_ATTRIBUTES = "# Lets two branches that each add a topic merge.\n/index.md merge=union\n"


def keeps_index(store: Store) -> bool:
    # OpenContext reads only `.opencontext` folders. Elsewhere an index would just conflict between machines.
    return store.config.auto_index and store.default_path != "."


def write_index(store: Store, saved: str = "", *, only_if_topics_differ: bool = False) -> None:
    """Rewrites `index.md`. The caller must hold the lock. The topic is already saved, so failures only warn."""
    if not keeps_index(store):
        return
    path = store.folder / INDEX_FILE
    try:
        exists = os.path.lexists(path)
        if not exists and _is_leaving_git(store):
            return
        previous = decode(read_file(str(path), _MAX_INDEX_BYTES))[0] if exists else ""
        if not index_file.is_generated(previous):
            store.warnings.append(f"{store.display_path('index')} was written by hand, so it is left as it is.")
            return
        entries = _entries(store)
        if only_if_topics_differ and exists and not index_file.mistakes(entries, previous):
            return
        text = index_file.render(entries, previous, saved)
        if text != previous and (entries or exists):
            _keep_out_of_merges(store, is_new=not exists)
            replace_file(path, text.encode())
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


def is_tracked(store: Store) -> bool:
    """Whether git tracks a generated index. Without git, that cannot be known, and it counts as untracked."""
    path = store.folder / INDEX_FILE
    if not os.path.isfile(path) or not index_file.is_generated(_text_of(store, INDEX_FILE)):
        return False
    return store.host.which("git") is not None and git.tracks(store.host, path)


def _is_leaving_git(store: Store) -> bool:
    """Whether a missing index is one whose deletion is not committed yet. Writing it would take that back."""
    has_git = store.host.which("git") is not None
    return has_git and not is_tracked_on_purpose(store) and git.tracks(store.host, store.folder / INDEX_FILE)


def is_tracked_on_purpose(store: Store) -> bool:
    """Whether the folder's `.gitignore` has `!index.md`."""
    return any(
        line.strip() in (f"!{INDEX_FILE}", f"!/{INDEX_FILE}") for line in _text_of(store, IGNORE_FILE).split("\n")
    )


def mistakes(store: Store) -> list[str]:
    """Says how the index differs from the topics, as in "lists 'api', which does not exist"."""
    return index_file.mistakes(_entries(store), _text_of(store, INDEX_FILE))


def _text_of(store: Store, file_name: str) -> str:
    try:
        return decode(read_file(str(store.folder / file_name), _MAX_INDEX_BYTES))[0]
    except OSError:
        return ""


def _keep_out_of_merges(store: Store, *, is_new: bool) -> None:
    """Has git ignore the index. For one that it tracks already, the most we can do is to have it keep both sides."""
    if INDEX_FILE in _text_of(store, IGNORE_FILE) or (not is_new and INDEX_FILE in _text_of(store, _ATTRIBUTES_FILE)):
        return
    if not is_new and is_tracked(store):
        _append(store, _ATTRIBUTES_FILE, _ATTRIBUTES)
    else:
        _append(store, IGNORE_FILE, index_file.IGNORE_RULE)


def _append(store: Store, file_name: str, lines: str) -> None:
    path = store.folder / file_name
    current = read_file(str(path)) if os.path.lexists(path) else b""
    replace_file(path, current + (b"\n" if current[-1:] not in (b"", b"\n") else b"") + lines.encode())
