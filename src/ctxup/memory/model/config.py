"""Reads a store's `.opencontext.json`."""

import json
import os

from ctxup.base.errors import CtxupError
from ctxup.base.project_root import is_inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import TypeVar

    Value = TypeVar("Value")

CONFIG_NAME = ".opencontext.json"
DEFAULT_PATH = ".opencontext"
_MAX_CONFIG_BYTES = 1024 * 1024
_KINDS = {bool: "true or false", str: "a string", dict: "an object", float: "a number, 0 or more"}


def has_memory(folder: "str | Path") -> bool:
    """Whether the folder has a store's config file, or a store at the default path."""
    return os.path.lexists(os.path.join(folder, CONFIG_NAME)) or os.path.isdir(os.path.join(folder, DEFAULT_PATH))


def _is_unportable(name: str) -> bool:
    """Whether a folder name has spaces around it or a dot at its end. Windows would drop those from the end."""
    return name not in (".", "..") and name != name.strip().rstrip(".")


class Config:
    """A store's settings. If `problem` is set, any value that could not be read has its default."""

    def __init__(self, project: str, default_path: str = DEFAULT_PATH) -> None:
        self.project = os.path.realpath(project)
        self.problem: CtxupError | None = None
        top = self._load()
        self.path = self._setting(top, "path", default_path)
        if not self.path or any(map(_is_unportable, self._parts())):
            self._report('"path" must name a folder, with no space around a name and no dot after one')
        self.read_only = self._setting(top, "readOnly", False)
        self.disabled = self._setting(top, "disabled", False)
        self.auto_index = self._setting(top, "autoIndex", True)
        guard = self._section(top, "guard")
        self.guard = self._setting(guard, "guard.enabled", True)
        self.max_topic_kb = self._setting(guard, "guard.maxFileSizeKb", 50.0)
        self.phrase_check = self._setting(guard, "guard.strictPatternCheck", True) and self.guard
        history = self._section(top, "history")
        self.history = self._setting(history, "history.enabled", True)
        self.backups_per_topic = self._setting(history, "history.maxBackupsPerTopic", float("inf"))
        self.backup_days = self._setting(history, "history.retentionDays", float("inf"))

    def folder(self) -> str:
        """Returns the memory folder's real path, whether or not it exists. Raises if it is outside the project."""
        # OpenContext joins `path` to the project even if it is absolute. We must use the same folder as it does.
        try:
            folder = os.path.realpath(os.path.join(self.project, *self._parts()))
        except (OSError, ValueError):
            folder = ""
        inside = is_inside(folder, self.project)
        if not inside or ".git" in folder[len(self.project) :].lower().split(os.sep):
            raise CtxupError(
                f"The memory folder {self.path!r} leads outside the working files of {self.project}.",
                f'Make it a real folder in the project, or change "path" in {CONFIG_NAME}.',
                code="path_outside_project",
            )
        return folder

    def _parts(self) -> list[str]:
        return self.path.replace("\\", "/").split("/")

    def _load(self) -> dict[str, object]:
        from ctxup.memory.model.folder import decode, read_file  # Not needed by a hook that finds no store.

        path = os.path.join(self.project, CONFIG_NAME)
        if not os.path.lexists(path):
            return {}
        target = os.path.realpath(path)
        if not is_inside(target, self.project):
            self._report("it is a link that leaves the project")
            return {}
        try:
            text = decode(read_file(target, _MAX_CONFIG_BYTES))[0]
            settings = json.loads(text, object_pairs_hook=self._check_duplicates) if text.strip() else {}
        except json.JSONDecodeError as error:
            self._report(f"line {error.lineno}, column {error.colno} is not strict JSON ({error.msg})")
        except OSError as error:
            self._report(f"it cannot be read ({error.strerror})")
        except (ValueError, RecursionError):
            self._report("it holds a number too long or a value nested too deeply")
        else:
            if isinstance(settings, dict):
                return settings
            self._report("it must hold one JSON object")
        return {}

    def _check_duplicates(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, value in pairs:
            if key in found and found[key] != value:
                self._report(f"{json.dumps(key[:60])} is set twice")
            found[key] = value
        return found

    def _section(self, top: dict[str, object], name: str) -> dict[str, object]:
        empty: dict[str, object] = {}
        return self._setting(top, name, empty)

    def _setting(self, section: dict[str, object], name: str, default: "Value") -> "Value":
        """Returns one setting. If it is missing or has the wrong type, returns the default."""
        key = name.rpartition(".")[2]
        for other in section:
            # Ignoring `readonly` or `read_only` would allow the writes that its author meant to stop.
            if other != key and other.strip().lower().replace("_", "").replace("-", "") == key.lower():
                self._report(f'{json.dumps(other[:60])} must be spelt "{key}"')
        value = section.get(key)
        if value is None:
            return default
        if type(value) is int:
            value = float(max(-1, min(value, 10**9)))
        if isinstance(value, type(default)) and (not isinstance(value, float) or 0 <= value <= 10**9):
            return value
        self._report(f'"{name}" must be {_KINDS[type(default)]}')
        return default

    def _report(self, cause: str) -> None:
        """Records a problem with the file. Only the first one is kept."""
        self.problem = self.problem or CtxupError(
            f"{os.path.join(self.project, CONFIG_NAME)} is broken: {cause}.",
            "Correct the file. Until then, nothing is written to the memory and hooks bring no notes.",
            code="broken_config",
        )
