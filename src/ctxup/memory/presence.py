"""A quick test for whether a tool call could have any store, so that where there is none the hook loads no library.

It looks for the traces of each kind in `store/discovery.py`'s `ALWAYS`, and may say yes too often, but never no.
"""

import os

from ctxup.base.own_folders import data_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

UNCOMMITTED_FOLDER = "memory-uncommitted-v1"
"""In the data folder. It keeps a repository's uncommitted notes for its other worktrees."""
_TRACES = (".opencontext", ".opencontext.json", os.path.join(".git", "worktrees"))


def may_have_store(folders: "Iterable[str]", config_dir: str, state_dir: str) -> bool:
    if os.path.lexists(os.path.join(config_dir, "memory")) or os.path.lexists(
        os.path.join(data_folder(state_dir), UNCOMMITTED_FOLDER)
    ):
        return True
    seen = set()
    for folder in map(os.path.realpath, folders):
        while folder not in seen:
            seen.add(folder)
            start = os.path.join(folder, "")
            # In a linked worktree, `.git` is a file.
            if any(os.path.lexists(start + trace) for trace in _TRACES) or os.path.isfile(f"{start}.git"):
                return True
            folder = os.path.dirname(folder)
    return False
