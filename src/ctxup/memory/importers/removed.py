"""Finds the imported topics that somebody has removed, so that the next import does not bring them back.

A list of them in the repository would conflict between branches, so git and the history are asked instead.
"""

import os
import re
from pathlib import Path

from ctxup.base import git
from ctxup.base.project_root import worktrees
from ctxup.memory.importers.source import ORIGIN_KEY
from ctxup.memory.model.frontmatter import unquoted
from ctxup.memory.model.topic import Topic
from ctxup.memory.store.history import History
from ctxup.memory.store.store import Store

_AS_TEXT = ("--patch", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")


def removed_origins(store: Store) -> set[str]:
    """Returns the `imported_from` of each topic that was deleted: on this machine, or by anybody on this branch."""
    gone = {name: Topic(name, text).imported_from for name, text in History(store).last_texts_of_deleted().items()}
    root = git.root_of(store.folder)
    if root is None:
        return set(gone.values())
    deleted = _origins_in(store, root, "log", "--format=", "--diff-filter=D")
    deleted |= _origins_in(store, root, "diff", "HEAD", "--diff-filter=D")
    # A topic that is only on another branch, or in another worktree, was not removed.
    folders = [Path(checkout, store.folder.relative_to(root)) for checkout in worktrees(root)]
    nowhere = {
        origin for name, origin in gone.items() if not any(os.path.exists(each / f"{name}.md") for each in folders)
    }
    if nowhere:
        nowhere -= _origins_in(store, root, "log", "--all", "--format=", "--diff-filter=A")
    return deleted | nowhere


def _origins_in(store: Store, root: Path, *command: str) -> set[str]:
    """Returns the `imported_from` of the topics in the patches that a git command prints."""
    patches = git.run(store.host, root, *command, *_AS_TEXT, "--", f":(literal){store.folder}").output
    values = re.findall(rf"(?m)^[-+]{ORIGIN_KEY}:(.*)", patches.decode(errors="replace"))
    return {unquoted(value.strip()) for value in values}
