"""Finds the folders in which ctxup keeps its own data. Hooks use this, so it works on plain strings."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def default_folders(platform: str, home: str, env: "Mapping[str, str]") -> tuple[str, str, str]:
    """Returns the same state, cache and config folders as platformdirs, without importing it."""
    if platform == "win32":
        state = os.path.join(env.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local"), "ctxup")
        return state, os.path.join(state, "Cache"), state

    def folder(variable: str, on_macos: str, elsewhere: str) -> str:
        named = env.get(variable, "").strip()
        default = os.path.join(home, on_macos if platform == "darwin" else elsewhere)
        return os.path.join(named if os.path.isabs(named) else default, "ctxup")

    return (
        folder("XDG_STATE_HOME", "Library/Application Support", ".local/state"),
        folder("XDG_CACHE_HOME", "Library/Caches", ".cache"),
        folder("XDG_CONFIG_HOME", "Library/Application Support", ".config"),
    )
