"""Finds the packages of a monorepo that have a store of their own. Those that git ignores do not count."""

import os
import time

from ctxup.memory.model.config import CONFIG_NAME, DEFAULT_PATH
from ctxup.memory.store.facts import cached, commit_signature, host_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.store.discovery import Viewpoint
    from ctxup.memory.store.location import UserFolders

# A hook notices a package that no commit, tool call or command has touched after this long.
_HOOK_SECONDS = 600


def packages_of(view: "Viewpoint", top: str) -> list[str]:
    """Returns the packages' paths below `top`. Reads ask git each time. Hooks and saves use their answer."""
    commit = commit_signature(top)
    if commit == "-" and view.quick and not os.path.exists(os.path.join(top, ".git", "HEAD")):
        return []
    valid_for = f"{commit} {time.time() // _HOOK_SECONDS}"
    return cached(
        view.machine,
        f"packages {top}",
        valid_for,
        lambda: _ask_git(view.machine, top),
        refresh=not view.quick,
        save=not view.dry_run,
    )


def _ask_git(machine: "UserFolders", top: str) -> list[str]:
    from pathlib import Path

    from ctxup.base import git

    # The leading `*/` keeps git from listing the root's own topics.
    files = git.files_named(host_of(machine), Path(top), (f"*/{CONFIG_NAME}", f"*/{DEFAULT_PATH}/*.md"))
    roots = {file.parent if file.name == CONFIG_NAME else file.parent.parent for file in files}
    return sorted(root.relative_to(top).as_posix() for root in roots if os.path.realpath(root) == str(root))
