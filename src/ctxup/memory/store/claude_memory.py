"""Finds Claude Code's auto-memory for a project, which the other editors read in place. Nothing here writes to it."""

import json
import os
import sys

from ctxup.base.project_root import is_repository, worktrees
from ctxup.memory.store.facts import cached, commit_signature, host_of, signature
from ctxup.memory.store.location import EDITOR, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.store.location import UserFolders

STORE_NAME = "claude-code"
_SETTING = "autoMemoryDirectory"
_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
# Claude Code cuts a longer folder name here, and adds a hash.
_MAX_SLUG = 200
_MAX_TRANSCRIPTS = 200
_MAX_LINE_BYTES = 1024 * 1024


def store_for(machine: "UserFolders", project: str, *, may_cache: bool = True) -> Location | None:
    folder = memory_folder(machine, project, may_cache=may_cache)
    if not (folder and os.path.isdir(folder)):
        return None
    hidden = frozenset(["MEMORY"] if _only_points_to_others(os.path.join(folder, "MEMORY.md")) else [])
    return Location(os.path.realpath(folder), EDITOR, STORE_NAME, ".", project=project, hidden=hidden)


def memory_folder(machine: "UserFolders", project: str, *, may_cache: bool = False) -> str | None:
    """Returns the folder, whether or not it exists, or None if it may hold another project's notes."""
    claude = os.path.expanduser(machine.env.get("CLAUDE_CONFIG_DIR") or os.path.join(machine.home, ".claude"))
    # All worktrees of a repository share the folder of its main checkout.
    main = next(iter(worktrees(project)), project) if is_repository(project) else project
    managed = os.path.join(_MANAGED.get(sys.platform, "/etc/claude-code"), "managed-settings.json")
    named = (
        _setting_in(managed)
        or _local_setting(machine, project, may_cache)
        or (main != project and _local_setting(machine, main, may_cache))
        or _setting_in(os.path.join(claude, "settings.json"))
    )
    if named:
        return os.path.join(machine.home, named[2:]) if named.startswith("~") else named
    folder = _project_folder(os.path.join(claude, "projects"), main)
    if os.path.isdir(os.path.join(folder, "memory")):
        owners = cached(machine, f"owners {folder}", signature(folder), lambda: _owners(folder), save=may_cache)
        if (owners or _namesakes(main)) not in ([], [main]):
            return None
    return os.path.join(folder, "memory")


def _setting_in(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
        value = json.loads(data).get(_SETTING) if _SETTING.encode() in data.replace(b"\0", b"") else None
    except (OSError, ValueError, AttributeError):
        return ""
    named = value.strip() if isinstance(value, str) and "\0" not in value else ""
    return named if os.path.isabs(named) or named.startswith(("~/", "~\\")) else ""


def _local_setting(machine: "UserFolders", checkout: str, may_cache: bool) -> str:
    """A setting that came with the repository does not count, since it could name any of the user's folders."""
    path = os.path.join(checkout, ".claude", "settings.local.json")
    if not (named := _setting_in(path)):
        return ""

    def if_untracked() -> list[str]:
        from pathlib import Path

        from ctxup.base import git

        return [] if git.tracks(host_of(machine), Path(path)) else [named]

    valid_for = f"{named} {signature(path)} {commit_signature(checkout)}"
    return "".join(cached(machine, f"setting {path}", valid_for, if_untracked, save=may_cache))


def _slug(path: str) -> str:
    """Claude Code replaces each UTF-16 unit that is not an ASCII letter or digit, so two paths can share a slug."""
    return "".join(each if each.isascii() and each.isalnum() else "-" * (1 + (ord(each) > 0xFFFF)) for each in path)


def _project_folder(projects: str, main: str) -> str:
    slug = _slug(main)
    if len(slug) > _MAX_SLUG and os.path.isdir(projects):
        start = slug[:_MAX_SLUG]
        candidates = [os.path.join(projects, each) for each in os.listdir(projects) if each.startswith(start)]
        return next((each for each in candidates if main in _owners(each)), os.path.join(projects, slug))
    return os.path.join(projects, slug)


def _owners(folder: str) -> list[str]:
    """Returns the projects with this folder's slug in which its transcripts were started."""
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".jsonl"))[:_MAX_TRANSCRIPTS]
    except OSError:
        return []
    started_in = {_working_folder(os.path.join(folder, name)) for name in names}
    slug = os.path.basename(folder)[:_MAX_SLUG]
    return sorted({os.path.realpath(each) for each in started_in if _slug(each)[:_MAX_SLUG] == slug})


def _working_folder(transcript: str) -> str:
    try:
        with open(transcript, "rb") as file:
            for _ in range(20):
                if b'"cwd"' in (line := file.readline(_MAX_LINE_BYTES)):
                    return str(json.loads(line).get("cwd", "")).replace("\0", "")
    except (OSError, ValueError, AttributeError):
        pass
    return ""


def _namesakes(main: str) -> list[str]:
    """Without transcripts, returns the folders beside the project that share its slug, itself included."""
    parent, name = os.path.split(main)
    try:
        return [os.path.join(parent, each) for each in os.listdir(parent) if _slug(each) == _slug(name)]
    except OSError:
        return []


def _only_points_to_others(index: str) -> bool:
    """Whether MEMORY.md has only headings and links to the other files. Older versions kept notes in it."""
    try:
        with open(index, "rb") as file:
            lines = [line.strip() for line in file.read(_MAX_LINE_BYTES).removeprefix(b"\xef\xbb\xbf").splitlines()]
    except OSError:
        return False
    return all(not line or line.startswith(b"#") or (b"](" in line and b".md)" in line) for line in lines)
