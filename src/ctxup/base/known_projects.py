"""Reads the saved projects and settings straight from the receipt.

Hooks and the memory server use this because importing the engine would slow down their start.
"""

import json
import os
from functools import lru_cache

from ctxup.base.project_root import is_inside
from ctxup.base.provider_list import BUILT_IN_PROVIDER

RECEIPT_NAME = "receipt.json"


def _object_at(value: object, *keys: str) -> dict[str, object]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


@lru_cache(maxsize=1)
def _choices_in(receipt: bytes) -> dict[str, object]:
    """Cached, since one run asks for several settings, or for one in each of many projects."""
    return _object_at(json.loads(receipt), "choices")


def _choices(state_dir: str, server: str, only_with: str = "") -> dict[str, object]:
    """A large receipt is parsed only if it has the text `only_with`."""
    try:
        with open(os.path.join(state_dir, RECEIPT_NAME), "rb") as file:
            receipt = file.read()
        return _object_at(_choices_in(receipt), server) if only_with.encode() in receipt else {}
    except (OSError, ValueError):
        return {}


def user_setting(state_dir: str, server: str, name: str) -> object:
    """Returns a setting that is saved for the user, or None."""
    return _object_at(_choices(state_dir, server, only_with=f'"{name}":'), "settings").get(name)


def keeps_conversations(state_dir: str) -> bool:
    """Whether the built-in memory's `--conversations` is on."""
    return user_setting(state_dir, BUILT_IN_PROVIDER.server, "conversations") is True


def _scopes(state_dir: str, server: str) -> dict[str, object]:
    return _object_at(_choices(state_dir, server), "places")


def projects_set_up(state_dir: str, server: str) -> list[str]:
    """Returns the existing project folders in which `server` is set up."""
    return sorted(scope for scope in _scopes(state_dir, server) if scope and os.path.isdir(scope))


def settings_at(state_dir: str, server: str, folder: str) -> tuple[str | None, dict[str, object]]:
    """Returns the innermost project that contains `folder`, if any, and the settings that apply there."""
    choices = _choices(state_dir, server)
    project = max(_projects_containing(_object_at(choices, "places"), folder), key=len, default=None)
    own = _object_at(choices, "places", project, "settings") if project else {}
    return project, {**_object_at(choices, "settings"), **own}


def has_hooks(state_dir: str, server: str, editor: str | None, folder: str) -> bool:
    """Whether the editor, or with None any, has this server's hooks at user level or in a project around `folder`."""
    scopes = _scopes(state_dir, server)
    return any(
        _object_at(scopes, scope, "editors", each).get("hooks")
        for scope in ("", *_projects_containing(scopes, folder))
        for each in (_object_at(scopes, scope, "editors") if editor is None else [editor])
    )


def is_within(folder: str, root: str) -> bool:
    """Whether `folder` is `root` or is inside it, after resolving links."""
    return is_inside(os.path.realpath(folder), os.path.realpath(root))


def _projects_containing(scopes: dict[str, object], folder: str) -> list[str]:
    return [scope for scope in scopes if scope and is_within(folder, scope)]
