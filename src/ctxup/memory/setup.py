"""What setup, doctor and uninstall need from the memory: a new store's files, its config, and the semantic model."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.project_root import find_root
from ctxup.memory.library import open_memory
from ctxup.memory.model.config import CONFIG_NAME, Config
from ctxup.memory.model.folder import IGNORE_FILE, INDEX_FILE, decode, read_file
from ctxup.memory.model.index_file import IGNORE_RULE, is_generated
from ctxup.memory.search import embedding
from ctxup.memory.store import index
from ctxup.memory.store.discovery import personal_location

if TYPE_CHECKING:
    from ctxup.memory.search.semantic import Track
    from ctxup.memory.store.undo import Reversal

_STARTER_CONFIG = """{
  "path": ".opencontext",
  "readOnly": false,
  "autoIndex": true,
  "guard": {
    "enabled": true,
    "maxFileSizeKb": 50,
    "strictPatternCheck": true
  }
}
"""


def starter_files(project: Path) -> dict[Path, str]:
    """Returns the path and text of each file that `ctxup init` creates if it is missing. Writes nothing."""
    config = Config(str(project))
    if config.problem:
        raise config.problem
    folder = project / os.path.relpath(config.folder(), config.project)
    files = {project / CONFIG_NAME: _STARTER_CONFIG}
    if config.auto_index and not (config.read_only or config.disabled) and not _has_own_index(folder):
        files[folder / IGNORE_FILE] = IGNORE_RULE
    return files


def _has_own_index(folder: Path) -> bool:
    """Whether somebody wrote `index.md` by hand, so that it belongs in git."""
    try:
        return not is_generated(decode(read_file(str(folder / INDEX_FILE)))[0])
    except OSError:
        return False


def tracked_index(host: Host, project: Path) -> Path | None:
    """Returns the project's `index.md` if git tracks it, unless the team has chosen that."""
    store = open_memory(host, [os.path.realpath(project)], personal=False).primary
    try:
        is_unwanted = index.is_tracked(store) and not index.is_tracked_on_purpose(store)
    except CtxupError:
        return None  # Another check reports a memory that cannot be used.
    return store.folder / INDEX_FILE if is_unwanted else None


def personal_folder(host: Host) -> str:
    return personal_location(host.config_dir).root


def prepare_semantic_search(
    host: Host, model_dir: str | None, track: "Track", *, offline: bool
) -> Callable[[], list[str]]:
    """Raises if semantic search cannot work. Otherwise returns the step that downloads the model and indexes."""
    from ctxup.memory.search.semantic import with_model

    folder = _model_folder(host, model_dir)
    embedding.check_libraries()
    needs_download = not model_dir and not embedding.is_downloaded(folder)
    if not needs_download:
        embedding.Model(folder)
    elif offline:
        fix = "Leave out --offline, or name a folder that has it with --model-dir."
        raise CtxupError("The model for semantic search has not been downloaded yet.", fix, code="no_model")

    def download_and_index() -> list[str]:
        if needs_download:
            embedding.download(folder)
            embedding.Model(folder)
        notes = [f"Semantic search is on, with the model in {host.pretty(host.path(folder))}."]
        library = open_memory(host, [host.cwd], existing_only=True)
        notes += library.warnings
        for store in library.stores:
            try:
                with_model(folder).index(store.catalog, track)
            except CtxupError as error:
                notes.append(str(error))
        return notes

    return download_and_index


def check_semantic_search(host: Host, model_dir: str | None) -> list[str]:
    """Returns a note for doctor if the model cannot be loaded."""
    try:
        embedding.Model(_model_folder(host, model_dir))
    except CtxupError as error:
        return [f"The built-in memory falls back to keyword search. {error}"]
    return []


def _model_folder(host: Host, model_dir: str | None) -> str:
    return model_dir or embedding.download_folder(str(host.cache_dir))


def files_by_run(state_dir: Path, runs: Collection[str]) -> dict[str, list[str]]:
    """Returns the topics' files that each of these `memory` commands changed, by the id of its run."""
    from ctxup.memory.store import undo

    return undo.files_by_run(state_dir, runs)


def take_back_runs(host: Host, runs: Collection[str], *, dry_run: bool) -> "list[Reversal]":
    from ctxup.memory.store import undo

    return undo.take_back(host, runs, dry_run=dry_run)


def claude_memory_folder(host: Host, project: Path) -> Path | None:
    """Returns where Claude Code keeps its notes on a project, or None if they may be another project's."""
    from ctxup.memory.store.claude_memory import memory_folder

    folder = memory_folder(host, find_root(project, host.home) or str(project))
    return Path(folder) if folder else None


def history_folders(host: Host) -> list[Path]:
    """Returns the folders that a purge deletes. It keeps any with a note that exists nowhere else: that is memory."""
    from ctxup.memory.presence import UNCOMMITTED_FOLDER
    from ctxup.memory.store.worktrees import has_orphans

    copies = host.data_dir / UNCOMMITTED_FOLDER
    kept = [folder for folder in copies.glob("*/*") if has_orphans(str(folder))]
    spare = [folder for folder in copies.glob("*/*") if folder not in kept] if kept else [copies]
    return [*host.state_dir.glob("memory-backups-*"), *host.data_dir.glob("memory-history-*"), *spare]
