"""Keeps the text that a save or a delete replaces, since git only has what was committed."""

import contextlib
import time
from pathlib import Path

from ctxup.base.disk import PRIVATE, make_private_folder, write_atomically
from ctxup.base.errors import CtxupError
from ctxup.memory.model.folder import folder_key, read_file
from ctxup.memory.model.topic import TopicFile, read_topic
from ctxup.memory.store.store import Store

_DAY_NS = 24 * 3600 * 10**9
_MAX_BACKUPS = 1000


class History:
    """One store's backups.

    Backups are exact copies named `TOPIC-KEY.TIME.md`. They are kept outside the project, in a folder whose name
    includes the format's version.
    """

    def __init__(self, store: Store) -> None:
        self._config = store.config
        self._state_dir = store.host.state_dir
        self._folder = self._state_dir / "memory-backups-v1" / folder_key(store.folder_path)

    def versions(self, name: str) -> list[Path]:
        """Returns a topic's earlier versions, newest first."""
        return sorted(self._folder.glob(f"{folder_key(name)}.*.md"), reverse=True)

    def read(self, name: str, steps: int) -> TopicFile:
        """Returns a topic as it was `steps` saves or deletes ago."""
        kept = self.versions(name)
        if steps > len(kept):
            cause = f"Earlier versions of '{name}' kept on this machine: {len(kept)}."
            raise CtxupError(cause, "Committed versions are in `git log`.", code="no_backup")
        return read_topic(name, read_file(str(kept[steps - 1])))

    def keep(self, name: str, data: bytes) -> None:
        """Saves a backup, and deletes those that are too old or too many. Raises OSError."""
        config = self._config
        if not config.history or config.backups_per_topic < 1:
            return
        make_private_folder(self._state_dir)
        make_private_folder(self._folder)
        now = time.time_ns()
        write_atomically(self._folder / f"{folder_key(name)}.{now:020}.md", data, mode=PRIVATE)
        times = {path: path.name.split(".")[1] for path in self._folder.glob("*.*.md")}
        cutoff = f"{max(0, now - int(config.backup_days * _DAY_NS)):020}"
        surplus = [
            *self.versions(name)[int(config.backups_per_topic) :],
            *sorted(times, key=times.__getitem__, reverse=True)[_MAX_BACKUPS:],
            *(path for path, made in times.items() if made < cutoff),
        ]
        for path in surplus:
            with contextlib.suppress(FileNotFoundError):
                path.unlink()
