"""The `memory` commands: which stores they open, and how they get text from the user."""

import os
import re
import shlex
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host, refuse_sudo
from ctxup.base.project_root import find_root
from ctxup.base.terminal_text import one_line
from ctxup.commands.memory_runs import journaled_author
from ctxup.memory.library import PROJECT, WORKSPACE, Library, open_memory
from ctxup.memory.model.config import CONFIG_NAME, has_memory
from ctxup.memory.model.folder import decode
from ctxup.memory.projects import named_project, project_at, projects_in

if TYPE_CHECKING:
    from ctxup.memory.library import Glance

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2592000, "year": 31536000}


def find_project(host: Host, project_path: str | None) -> Path:
    """Returns the project that was named, or else the one that holds the current folder."""
    if project_path:
        return named_project(project_path, host, "--project-path")
    project = project_at(host.cwd, host)
    if project is None:
        fix = "Change to one, or pass --project-path. For your own memory, pass --personal."
        raise CtxupError(f"{host.cwd} is not in a project.", fix, code="project_needed")
    if len(repositories := projects_in(project)) > 1:
        names = one_line(", ".join(os.path.relpath(each, project) for each in repositories), 400)
        fix = f"Change to one, or pass it as --project-path: {names}."
        raise CtxupError(f"{project} holds several repositories.", fix, code="project_needed")
    return project


def open_library(
    host: Host,
    project_path: str | None,
    *,
    personal: bool,
    workspace: bool = False,
    with_personal: bool = False,
    dry_run: bool = False,
    command: str = "memory",
) -> Library:
    """Opens the project's stores, with the personal one if `with_personal`, or only the `personal` or `workspace` one.

    The changes that are made through it are one run of `command`, which `undo` takes back.
    """
    refuse_sudo(host)  # Even a read may write the index and the cache.
    if personal and (project_path or workspace):
        other = "--workspace" if workspace else "--project-path"
        raise UsageError(f"--personal and {other} each choose the memory.", "Give only one.")
    folders = [] if personal else [find_project(host, project_path)]
    library = open_memory(
        host,
        folders,
        scope=WORKSPACE if workspace else "",
        personal=personal or with_personal,
        dry_run=dry_run,
        author=journaled_author(host, command),
    )
    if library.primary.config.disabled:
        library.warnings.append(f'Editors do not see this memory: {CONFIG_NAME} sets "disabled".')
    return library


def count_personal_topics(host: Host) -> int:
    try:
        return len(open_memory(host).primary.topic_names())
    except CtxupError:
        return 0


def glance_at_memory(host: Host) -> "Glance | None":
    """Returns what editors would find in the current folder, or None if that cannot be read. Writes nothing."""
    project = project_at(host.cwd, host)
    try:
        return open_memory(host, [project] if project else [], existing_only=True, quick=True, dry_run=True).glance()
    except (CtxupError, OSError):
        return None


def starts_outside_a_repository(library: Library) -> bool:
    """Whether a save would begin a new memory in a plain folder, which is often just the wrong folder."""
    store = library.primary
    return not (store.scope != PROJECT or has_memory(store.root) or find_root(store.root, store.host.home))


def parse_since(text: str) -> float:
    """Returns the time that `--since` names, in seconds since the epoch."""
    words, midnight = text.strip().lower(), datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    if words in ("today", "yesterday"):
        return (midnight - timedelta(days=words == "yesterday")).timestamp()
    if span := re.fullmatch(r"(\d{1,6})[ .]*([a-z]+?)s?(?:[ .]+ago)?", words):
        for unit, seconds in _UNITS.items():
            if unit.startswith(span[2]):
                return time.time() - int(span[1]) * seconds
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        fix = "Give a date such as 2026-03-01, a span such as 3d or '2 weeks', 'today' or 'yesterday'."
        raise UsageError(f"--since does not understand '{one_line(text, 40)}'.", fix) from None


def read_text(data: bytes, source: str) -> str:
    text, certain = decode(data)
    if not certain:
        raise CtxupError(f"{source} is not UTF-8 text.", "Save it as UTF-8, then run this again.", code="not_text")
    return text


def edit_in_editor(host: Host, name: str, text: str) -> tuple[str, Path]:
    """Opens text in the user's editor. Returns the result and the draft's file, which the caller should delete."""
    import subprocess
    import tempfile

    from ctxup.base.disk import make_private_folder

    chosen = host.env.get("VISUAL", "").strip() or host.env.get("EDITOR", "").strip()
    if not (chosen or host.system == "windows" or sys.stdin.isatty()):
        fix = "Set EDITOR, or pipe the new text to `ctxup memory add --replace`."
        raise CtxupError("There is no terminal to run vi in.", fix, code="editor_failed")
    command = chosen or ("notepad" if host.system == "windows" else "vi")
    make_private_folder(host.cache_dir / "drafts")
    descriptor, path = tempfile.mkstemp(".md", f"{name[:60]}-", host.cache_dir / "drafts")
    draft = Path(path)
    with open(descriptor, "wb") as file:
        file.write(text.encode())
    # As in git, the variable holds a command line, such as `code --wait`.
    line = f'{command} "{draft}"' if os.name == "nt" else f"{command} {shlex.quote(path)}"
    if code := subprocess.run(line, shell=True, env=host.env, cwd=host.cwd).returncode:
        fix = "Set EDITOR to your editor's command."
        if draft.read_bytes() == text.encode():
            draft.unlink()
        else:
            fix = f"Your text is in {draft}."
        raise CtxupError(f"{command} ended with code {code}, so nothing was saved.", fix, code="editor_failed")
    return read_text(draft.read_bytes(), str(draft)), draft
