"""Brings the copies of a repository's uncommitted notes up to date. `worktrees.py` says what they are for."""

import contextlib
import os
from pathlib import Path

from ctxup.base import git
from ctxup.base.disk import PRIVATE, make_private_folder, write_atomically
from ctxup.base.errors import CtxupError
from ctxup.memory.model.config import DEFAULT_PATH
from ctxup.memory.model.folder import is_topic_file, read_file
from ctxup.memory.store.author import Author
from ctxup.memory.store.facts import cached, commit_signature, host_of, read_json, write_json
from ctxup.memory.store.files import locked
from ctxup.memory.store.history import History
from ctxup.memory.store.location import Location
from ctxup.memory.store.store import Store
from ctxup.memory.store.worktrees import SOURCES_FILE, Uncommitted


def update_copies(notes: Uncommitted) -> None:
    """A failure leaves the copies as they were: the checkout's own store must still open."""
    host, folder = host_of(notes.machine), Path(notes.folder)
    with contextlib.suppress(OSError, CtxupError):
        make_private_folder(host.state_dir)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(folder, host.cache_dir):
            _update(notes, folder)


def _update(notes: Uncommitted, folder: Path) -> None:
    before, checkouts = notes.sources(), notes.checkouts()
    unchanged = notes.signature({})
    found = [(_modified(file), checkout, file) for checkout in checkouts for file in _uncommitted_in(notes, checkout)]
    newest = {file.stem: (checkout, file) for _, checkout, file in sorted(found)}
    sources = {name: checkout for name, (checkout, _) in newest.items()}
    # This is taken before any file is read, so that a later edit is noticed next time.
    signature = notes.signature(sources) if notes.signature({}) == unchanged else ""
    history = History(Store(Location(notes.root), notes.machine, [], author=Author("another worktree")))

    commits = " ".join(map(commit_signature, checkouts))
    has_new_commits = commits != read_json(str(folder / SOURCES_FILE)).get("commits")
    for copy in folder.glob("*.md"):
        source = before.get(copy.stem)
        if copy.stem in sources:
            continue
        if source and source in checkouts:
            if not _has_file(notes, source, copy.name):  # It may have been deleted by hand, or by `git clean`.
                history.keep(copy.stem, copy.read_bytes())
            copy.unlink()
        elif (source or has_new_commits) and _was_committed(notes, copy):
            copy.unlink()
    for name, (checkout, file) in newest.items():
        copy = folder / file.name
        try:
            data, status = read_file(str(file)), file.lstat()
        except OSError:
            continue
        old = copy.read_bytes() if copy.exists() else None
        if old is not None and old != data and before.get(name) != checkout:
            history.keep(name, old)
        if old != data:
            write_atomically(copy, data, mode=PRIVATE)
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    stored = {"version": 1, "package": notes.package, "sources": sources, "signature": signature, "commits": commits}
    write_json(str(folder / SOURCES_FILE), stored)


def _modified(file: Path) -> int:
    return file.lstat().st_mtime_ns


def _has_file(notes: Uncommitted, checkout: str, name: str) -> bool:
    folder = notes.topics_folder(checkout)
    return not folder or os.path.lexists(os.path.join(folder, name))


def _uncommitted_in(notes: Uncommitted, checkout: str) -> list[Path]:
    """Returns the topics of a checkout that its HEAD does not have."""
    folder = notes.topics_folder(checkout)
    if not os.path.isdir(folder):
        return []

    def committed() -> list[str]:
        listed = git.run(host_of(notes.machine), Path(folder), "ls-tree", "-z", "--name-only", "HEAD")
        if listed.code is None:
            raise CtxupError(listed.error)
        return [os.fsdecode(name) for name in listed.output.split(b"\0")]

    names = set(os.listdir(folder)) - set(
        cached(notes.machine, f"committed {folder}", commit_signature(checkout), committed)
    )
    return [Path(folder, name) for name in names if is_topic_file(name) and name.isprintable()]


def _was_committed(notes: Uncommitted, copy: Path) -> bool:
    """Whether a branch has had the very text of a removed worktree's note. Git carries it from then on."""
    host, top = host_of(notes.machine), Path(notes.top)
    path = os.path.join(notes.topics_folder(notes.top) or os.path.join(notes.root, DEFAULT_PATH), copy.name)
    blob = git.run(host, top, "hash-object", f"--path={path}", "--", str(copy)).output.decode().strip()
    if not blob or git.run(host, top, "cat-file", "-e", blob).code != 0:
        return False
    search = ("log", "--branches", "--remotes", "HEAD", "-1", "--format=%H", f"--find-object={blob}")
    return bool(git.run(host, top, "--literal-pathspecs", *search, "--", path).output)
