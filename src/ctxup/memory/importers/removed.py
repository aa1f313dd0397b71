"""Finds the imported topics that somebody has removed, so that the next import does not bring them back."""

import re

from ctxup.base import git
from ctxup.memory.importers.source import ORIGIN_KEY
from ctxup.memory.model.frontmatter import unquoted
from ctxup.memory.store.store import Store


def removed_origins(store: Store) -> set[str]:
    """Returns the `imported_from` of each topic that was deleted: on this machine, or by anybody in git."""
    return _deleted_in_git(store)


def _deleted_in_git(store: Store) -> set[str]:
    root = git.root_of(store.folder)
    if root is None:
        return set()
    as_text = ("--patch", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--format=")
    deletions = ("--diff-filter=D", "--", f":(literal){store.folder}")
    # A commit that is not made yet shows only in the diff.
    asked = (("log", *as_text, *deletions), ("diff", *as_text[:-1], "HEAD", *deletions))
    patches = b"".join(git.run(store.host, root, *arguments).output for arguments in asked).decode(errors="replace")
    return {unquoted(value.strip()) for value in re.findall(rf"(?m)^-{ORIGIN_KEY}:(.*)", patches)}
