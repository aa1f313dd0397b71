"""Says what happened to a store's topics, when and by whom, from git, ctxup's history and the files on disk."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace

from ctxup.base import git
from ctxup.base.frozen import frozen
from ctxup.memory.model.folder import is_topic_file, read_file
from ctxup.memory.model.topic import read_topic
from ctxup.memory.store.archive import Record, digest_of
from ctxup.memory.store.history import History
from ctxup.memory.store.location import EDITOR, WORKTREE
from ctxup.memory.store.store import Store

_ACTIONS = {"A": "added", "D": "removed"}
# Commits that touch such a line are the only ones that could have retired a topic.
_RETIRING_LINE = "superseded|deprecated"


@frozen
class Change:
    name: str
    action: str
    """added, changed, retired or removed"""
    time: float
    author: str | None = None
    commit: str | None = None
    """None if the change is not committed."""
    editor: str | None = None
    """The editor or the ctxup command that made it. None if it was made by hand, or on another machine."""
    committed: int = 0
    """When it was committed. `time` is when it was authored."""

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d", time.localtime(min(max(self.time, 0), 2**34)))


def last_changes(store: Store) -> dict[str, Change]:
    """Returns each topic's latest change. File times alone would not do, since a clone resets them."""
    return {change.name: change for change in reversed([*_uncommitted(store), *_committed(store)])}


def log(stores: list[Store], name: str, limit: int, since: float) -> list[tuple[Store, Change]]:
    """Returns the changes to one topic, or with no `name` to all, newest first."""
    # Worktrees share the project's history, so their changes are listed with its own.
    found = [
        (store, each)
        for store in stores
        if store.kind not in (WORKTREE, EDITOR)
        for each in _changes(store, name, limit)
    ]
    return sorted((pair for pair in found if pair[1].time >= since), key=lambda pair: -pair[1].time)[:limit]


def _changes(store: Store, name: str, limit: int) -> list[Change]:
    history = History(store)
    records = [each for each in history.records(name) if each.kind in ("change", "undo")]
    latest = {record.name: record for record in records}
    by_hand = [
        each
        for each in _uncommitted(store)
        if name in ("", each.name) and not _is_recorded(store, latest.get(each.name))
    ]
    commits = [each for each in _committed(store) if name in ("", each.name)]
    commits, records = _matched(store, commits[:limit], records[-2 * limit :])
    may_retire = {(each.commit, each.name) for each in _committed(store, "-i", f"-G{_RETIRING_LINE}")}
    from_git = [
        replace(each, action="retired")
        if each.action == "changed"
        and (each.commit is None or (each.commit, each.name) in may_retire)
        and _retires(store, each)
        else each
        for each in (*by_hand[:limit], *commits)
    ]
    return [*from_git, *(_recorded_change(history, record) for record in reversed(records))]


def _is_recorded(store: Store, record: Record | None) -> bool:
    """Whether the topic's file is as this record left it."""
    return record is not None and record.after == digest_of(_content(store, record.name, None))


def _matched(store: Store, commits: list[Change], records: list[Record]) -> tuple[list[Change], list[Record]]:
    """Gives each commit the editor whose text it committed. Returns the commits, and the other records."""
    left, matched = list(records), []
    for commit in commits:
        # Git's times are in whole seconds.
        earlier = [each for each in left if each.name == commit.name and each.time < commit.committed + 1]
        digests = _digests(_content(store, commit.name, commit.commit)) if earlier else ()
        if record := next((each for each in reversed(earlier) if each.after in digests), None):
            left.remove(record)
            commit = replace(commit, editor=record.by or None)
        matched.append(commit)
    return matched, left


def _digests(data: bytes | None) -> tuple[str | None, ...]:
    """Git may have changed the line endings."""
    return digest_of(data), digest_of(data and data.replace(b"\n", b"\r\n"))


def _recorded_change(history: History, record: Record) -> Change:
    action = "added" if record.before is None else "removed" if record.after is None else "changed"
    if action == "changed":
        before, after = (read_topic("", history.text(each) or b"").topic for each in (record.before, record.after))
        action = "retired" if after.is_retired and not before.is_retired else action
    return Change(record.name, action, record.time, editor=record.by or None)


def committed_versions(store: Store, name: str, limit: int) -> list[bytes]:
    """Returns up to `limit` of the texts that git has for a topic, newest first, without the one that it has now."""
    commits = [each.commit for each in _committed(store) if each.name == name and each.action != "removed"]
    texts = [data for commit in commits[: limit + 1] if (data := _content(store, name, commit)) is not None]
    return texts[1:] if texts[:1] == [_content(store, name, None)] else texts


def _git(store: Store, *arguments: str) -> git.GitResult:
    top = git.root_of(store.folder)
    if top is None or store.kind == WORKTREE:
        return git.GitResult(1, b"", "")
    return git.run(store.host, top, "--literal-pathspecs", *arguments)


def _content(store: Store, name: str, revision: str | None) -> bytes | None:
    """Returns a topic's file in a commit, or with no `revision` on disk. None means that there is none."""
    if revision is None:
        try:
            return read_file(store.file_of(name))
        except OSError:
            return None
    path = os.path.relpath(store.file_of(name), git.root_of(store.folder)).replace(os.sep, "/")
    result = _git(store, "cat-file", "blob", f"{revision}:{path}")
    return result.output if result.code == 0 else None


def _topic_name(store: Store, path: bytes) -> str:
    """Returns the topic that a path from git names, or "" if it is another kind of file."""
    top = git.root_of(store.folder)
    file = top / os.fsdecode(path) if top else None
    return file.name[:-3] if file and file.parent == store.folder and is_topic_file(file.name) else ""


def _committed(store: Store, *filters: str) -> Iterator[Change]:
    layout = ("--no-show-signature", "--no-renames", "--no-follow", "--no-relative", "--no-textconv", "--name-status")
    output = _git(
        store, "log", *layout, "-z", "--format=%x00%x00%H %at %ct %aN", *filters, "--", str(store.folder)
    ).output
    for record in filter(None, output.split(b"\0\0")):
        heading, *files = record.strip(b"\0").split(b"\0")
        commit, seconds, committed, author = heading.decode(errors="replace").split(" ", 3)
        for letter, path in zip(files[::2], files[1::2], strict=False):
            if name := _topic_name(store, path):
                yield Change(
                    name,
                    _ACTIONS.get(letter.decode().strip(), "changed"),
                    int(seconds or 0),
                    author,
                    commit,
                    committed=int(committed or 0),
                )


def _uncommitted(store: Store) -> list[Change]:
    in_head = _git(store, "ls-tree", "-r", "-z", "--name-only", "--full-name", "HEAD", "--", str(store.folder)).output
    committed = {name for path in in_head.split(b"\0") if (name := _topic_name(store, path))}
    status = _git(store, "status", "--porcelain", "-z", "--no-renames", "-uno", "--", str(store.folder)).output
    modified = {_topic_name(store, line[3:]) for line in status.split(b"\0") if line}
    present = set(store.topic_names())
    found = [Change(name, "removed", time.time()) for name in (committed & modified) - present]
    for name in present - (committed - modified):
        with contextlib.suppress(OSError):
            seconds = os.lstat(store.file_of(name)).st_mtime
            found.append(Change(name, "changed" if name in committed else "added", seconds))
    return sorted(found, key=lambda change: (-change.time, change.name))


def _retires(store: Store, change: Change) -> bool:
    def is_retired(revision: str | None) -> bool:
        return read_topic(change.name, _content(store, change.name, revision) or b"").topic.is_retired

    return is_retired(change.commit) and not is_retired(f"{change.commit}^" if change.commit else "HEAD")
