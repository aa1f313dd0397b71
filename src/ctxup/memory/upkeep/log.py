"""Says what happened to a store's topics, when and by whom, from git's history and the uncommitted files."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace

from ctxup.base import git
from ctxup.base.frozen import frozen
from ctxup.memory.model.folder import is_topic_file, read_file
from ctxup.memory.model.topic import read_topic
from ctxup.memory.store.store import Store

_ACTIONS = {"A": "added", "D": "removed"}
# Commits that touch such a line are the only ones that could have retired a topic.
_RETIRING_LINE = "superseded|deprecated"


@frozen
class Change:
    name: str
    action: str
    """added, changed, retired or removed"""
    time: int
    author: str | None = None
    commit: str | None = None
    """None if the change is not committed."""

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d", time.localtime(min(max(self.time, 0), 2**34)))


def last_changes(store: Store) -> dict[str, Change]:
    """Returns each topic's latest change. File times alone would not do, since a clone resets them."""
    return {change.name: change for change in reversed([*_uncommitted(store), *_committed(store)])}


def log(stores: list[Store], name: str, limit: int) -> list[tuple[Store, Change]]:
    """Returns the changes to one topic, or with no `name` to all: the uncommitted ones, then the newest first."""
    found = [(store, change) for store in stores for change in _changes(store, name, limit)]
    return sorted(found, key=lambda pair: (pair[1].commit is not None, -pair[1].time))[:limit]


def _changes(store: Store, name: str, limit: int) -> list[Change]:
    found = [each for each in (*_uncommitted(store), *_committed(store)) if name in ("", each.name)][:limit]
    may_retire = {(each.commit, each.name) for each in _committed(store, "-i", f"-G{_RETIRING_LINE}")}
    return [
        replace(each, action="retired")
        if each.action == "changed"
        and (each.commit is None or (each.commit, each.name) in may_retire)
        and _retires(store, each)
        else each
        for each in found
    ]


def _git(store: Store, *arguments: str) -> git.GitResult:
    # The folder is gone if its last topic was removed.
    folder = store.folder if store.folder.is_dir() else store.folder.parent
    return git.run(store.host, folder, "--literal-pathspecs", *arguments)


def _topic_name(store: Store, path: bytes) -> str:
    """Returns the topic that a path from git names, or "" if it is another kind of file."""
    top = git.root_of(store.folder)
    file = top / os.fsdecode(path) if top else None
    return file.name[:-3] if file and file.parent == store.folder and is_topic_file(file.name) else ""


def _committed(store: Store, *filters: str) -> Iterator[Change]:
    layout = ("--no-show-signature", "--no-renames", "--no-follow", "--no-relative", "--no-textconv", "--name-status")
    output = _git(store, "log", *layout, "-z", "--format=%x00%x00%H %at %aN", *filters, "--", str(store.folder)).output
    for record in filter(None, output.split(b"\0\0")):
        heading, *files = record.strip(b"\0").split(b"\0")
        commit, seconds, author = heading.decode(errors="replace").split(" ", 2)
        for letter, path in zip(files[::2], files[1::2], strict=False):
            if name := _topic_name(store, path):
                yield Change(name, _ACTIONS.get(letter.decode().strip(), "changed"), int(seconds or 0), author, commit)


def _uncommitted(store: Store) -> list[Change]:
    in_head = _git(store, "ls-tree", "-r", "-z", "--name-only", "--full-name", "HEAD", "--", str(store.folder)).output
    committed = {name for path in in_head.split(b"\0") if (name := _topic_name(store, path))}
    status = _git(store, "status", "--porcelain", "-z", "--no-renames", "-uno", "--", str(store.folder)).output
    modified = {_topic_name(store, line[3:]) for line in status.split(b"\0") if line}
    present = set(store.topic_names())
    found = [Change(name, "removed", int(time.time())) for name in (committed & modified) - present]
    for name in present - (committed - modified):
        with contextlib.suppress(OSError):
            seconds = int(os.lstat(store.folder / f"{name}.md").st_mtime)
            found.append(Change(name, "changed" if name in committed else "added", seconds))
    return sorted(found, key=lambda change: (-change.time, change.name))


def _retires(store: Store, change: Change) -> bool:
    def is_retired(revision: str | None) -> bool:
        try:
            if revision:
                data = _git(store, "cat-file", "blob", f"{revision}:./{change.name}.md").output
            else:
                data = read_file(str(store.folder / f"{change.name}.md"))
        except OSError:
            return False
        return read_topic(change.name, data).topic.is_retired

    return is_retired(change.commit) and not is_retired(f"{change.commit}^" if change.commit else "HEAD")
