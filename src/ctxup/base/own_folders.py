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


def data_folder(state_dir: "str | os.PathLike[str]") -> str:
    """The folder for what exists nowhere else: keys, secrets, and the entries that ctxup took out of files.

    People clear state folders, so it lies outside, and apart from the program in `~/.local/share/ctxup`. It ignores
    XDG_DATA_HOME, which editors do not pass on. It follows from the state folder alone, so that `--state-dir` leads
    to it and two state folders never share it.
    """
    state = os.path.normpath(state_dir)
    for usual in (".local/state/ctxup", "Library/Application Support/ctxup", "AppData/Local/ctxup"):
        if state.endswith(ending := os.sep + os.path.normpath(usual)):
            return os.path.join(state.removesuffix(ending) or os.sep, ".local", "share", "ctxup-data")
    import hashlib

    home = os.path.expanduser("~")
    digest = hashlib.sha256(os.fsencode(state.removeprefix(home))).hexdigest()[:12]
    return os.path.join(home, ".local", "share", f"ctxup-data-{digest}")
