"""Finds the files that a topic cites and that git once had but no longer has, a sign that it is out of date."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ctxup.base import git
from ctxup.base.project_root import is_inside
from ctxup.memory.store.store import Store

_URL = re.compile(r"://\S*")
_WORD = re.compile(r"[\w@.+/\\-]+")
# Any word that does not name a file costs only a question to git, so this can be generous.
_LIKE_A_FILE = re.compile(r"[/\\][\w.]|\.[A-Za-z]\w")
_MAX_PATH_LENGTH = 250
_MAX_PATHS_AS_ARGUMENTS = 100


def deleted_files(store: Store, bodies: Mapping[str, str], timeout: float) -> dict[str, list[str]] | None:
    """Returns the deleted files that each topic cites, by the topic's name, or None if git took too long.

    A cited path may be relative to the project, to the top of its repository, or to the store's folder.
    """
    host, project = store.host, Path(store.project)
    top = None if store.is_private else git.root_of(project)
    if top is None:
        return {}
    cited = {name: _absent_paths(body, top, project, store.folder) for name, body in bodies.items()}
    absent = {path for words in cited.values() for paths in words.values() for path in paths}
    if not absent:
        return {}
    only = sorted(absent) if len(absent) <= _MAX_PATHS_AS_ARGUMENTS else []
    names = ("--no-show-signature", "--no-renames", "--no-follow", "--name-only", "--format=", "-z")
    history = git.run(host, top, "--literal-pathspecs", "log", *names, "HEAD", "--", *only, timeout=timeout)
    if history.code is None:
        return None
    deleted = absent & _paths_in(history.output)
    if deleted:
        # A sparse checkout leaves files out that git still has.
        deleted -= _paths_in(git.run(host, top, "--literal-pathspecs", "ls-files", "-z", "--", *only).output)
    found = {name: [word for word, paths in words.items() if paths & deleted] for name, words in cited.items()}
    return {name: words for name, words in found.items() if words}


def _absent_paths(body: str, top: Path, project: Path, folder: Path) -> dict[str, set[str]]:
    """For each word that looks like a file but is not on disk, returns the paths in the repository it could mean."""
    found = {}
    for word in dict.fromkeys(each.rstrip(".") for each in _WORD.findall(_URL.sub(" ", body))):
        if len(word) > _MAX_PATH_LENGTH or not _LIKE_A_FILE.search(word):
            continue
        relative = word.replace("\\", "/").lstrip("/")
        bases = (project, top, folder) if relative.startswith("../") else (project, top)
        paths = {path for base in bases if is_inside(path := os.path.normpath(base / relative), top)}
        if not any(map(os.path.lexists, paths)):
            found[word] = {Path(path).relative_to(top).as_posix() for path in paths}
    return found


def _paths_in(output: bytes) -> set[str]:
    return {os.fsdecode(path).lstrip("\n") for path in output.split(b"\0")}


def describe(files: list[str]) -> str:
    """Completes the sentence "This topic ..."."""
    listed = ", ".join(files[:5]) + (f" and {len(files) - 5} more" if len(files) > 5 else "")
    return f"cites {listed}, which the repository no longer has, so it may be out of date"
