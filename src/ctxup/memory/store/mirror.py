"""Brings the copies of a repository's uncommitted notes up to date. `worktrees.py` says what they are for."""

import contextlib
import os
from pathlib import Path

from ctxup.base import git
from ctxup.base.disk import PRIVATE, make_private_folder, write_atomically
from ctxup.base.errors import CtxupError
from ctxup.memory.model.config import DEFAULT_PATH
from ctxup.memory.model.folder import is_topic_file, read_file
from ctxup.memory.store.facts import cached, host_of, write_json
from ctxup.memory.store.files import locked
from ctxup.memory.store.history import History
from ctxup.memory.store.location import Location
from ctxup.memory.store.store import Store
from ctxup.memory.store.worktrees import SOURCES_FILE, Uncommitted


def update_copies(notes: Uncommitted) -> None:
    """A failure leaves the copies as they were: the checkout's own store must still open."""
    host, folder = host_of(notes.machine), Path(notes.folder)
    with contextlib.suppress(OSError, CtxupError):
        make_private_folder(host.data_dir)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(folder, host.cache_dir):
            # Another process may have updated the copies while this one waited.
            _update(Uncommitted(notes.machine, notes.top, notes.root), folder)


def _update(notes: Uncommitted, folder: Path) -> None:
    before, checkouts = notes.sources(), notes.checkouts
    # Each part of the signature is taken before what it covers is read, so that a later change is noticed next time.
    notes.signature({})  # This caches the parts for the commits and the folders' listings.
    found = sorted((*each, checkout) for checkout in checkouts for each in _uncommitted_in(notes, checkout))
    sources = {name: checkout for _, name, checkout in found}  # Of two notes with one name, the newer wins.
    signature = notes.signature(sources)

    def keep(name: str, data: bytes) -> None:
        History(Store(Location(notes.root), notes.machine, [])).keep(name, data)

    copies = {file[:-3] for file in os.listdir(folder) if file.endswith(".md")}
    for name in copies - sources.keys():
        copy, source = folder / f"{name}.md", before.get(name, "")
        if source in checkouts:
            if not os.path.lexists(os.path.join(checkouts[source], copy.name)):
                keep(name, copy.read_bytes())  # It may have been deleted by hand, or by `git clean`.
            copy.unlink()
        elif (source or notes.commits != notes.stored.get("commits")) and _was_committed(notes, copy):
            copy.unlink()
    for name, checkout in sources.items():
        file, copy_path = f"{checkouts[checkout]}{os.sep}{name}.md", f"{notes.folder}{os.sep}{name}.md"
        try:
            data = read_file(file)
        except OSError:
            continue
        old = read_file(copy_path) if name in copies else None
        if old != data:
            if old is not None and before.get(name) != checkout:
                keep(name, old)
            write_atomically(Path(copy_path), data, mode=PRIVATE)
    stored = {"package": notes.package, "sources": sources, "signature": signature, "commits": notes.commits}
    write_json(str(folder / SOURCES_FILE), {"version": 1, **stored})


def _uncommitted_in(notes: Uncommitted, checkout: str) -> list[tuple[int, str]]:
    """Returns the modification time and name of each topic in a checkout that its HEAD does not have."""
    folder = notes.checkouts[checkout]
    if not os.path.isdir(folder):
        return []

    def committed() -> list[str]:
        listed = git.run(host_of(notes.machine), Path(folder), "ls-tree", "-z", "--name-only", "HEAD")
        if listed.code is None:
            raise CtxupError(listed.error)
        return [os.fsdecode(name) for name in listed.output.split(b"\0")]

    files = set(os.listdir(folder))
    files.difference_update(cached(notes.machine, f"committed {folder}", notes.commits[checkout], committed))
    topics = (file for file in files if is_topic_file(file) and file.isprintable())
    return [(os.lstat(f"{folder}{os.sep}{file}").st_mtime_ns, file[:-3]) for file in topics]


def _was_committed(notes: Uncommitted, copy: Path) -> bool:
    """Whether a branch has had the very text of a removed worktree's note. Git carries it from then on."""
    host, top = host_of(notes.machine), Path(notes.top)
    path = os.path.join(notes.checkouts[notes.top] or os.path.join(notes.root, DEFAULT_PATH), copy.name)
    blob = git.run(host, top, "hash-object", f"--path={path}", "--", str(copy)).output.decode().strip()
    if not blob or git.run(host, top, "cat-file", "-e", blob).code != 0:
        return False
    search = ("log", "--branches", "--remotes", "HEAD", "-1", "--format=%H", f"--find-object={blob}")
    return bool(git.run(host, top, "--literal-pathspecs", *search, "--", path).output)
