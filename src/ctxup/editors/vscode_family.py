"""Where VS Code, its variants and its forks keep their own and their extensions' files."""

import os
from collections.abc import Iterable
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import existing, peek
from ctxup.engine.entry_values import value_at

VARIABLES = ("VSCODE_PORTABLE", "VSCODE_APPDATA", "XDG_CONFIG_HOME")

_PRODUCTS = ("Code", "Code - Insiders", "VSCodium", "VSCodium - Insiders", "Code - OSS")
_FORKS = ("Cursor", "Windsurf", "Antigravity", "Kiro", "Trae")
_SERVERS = (".vscode-server", ".vscode-server-insiders", ".vscodium-server", ".vscodium-server-insiders")
_FORK_SERVERS = (".cursor-server", ".windsurf-server")
_FLATPAKS = {"com.visualstudio.code": "Code", "com.vscodium.codium": "VSCodium"}
_ROOTS_AT_HOME = (
    *(f"{server}/data" for server in _SERVERS),
    *(f".var/app/{app}/config/{product}" for app, product in _FLATPAKS.items()),
    "snap/code/current/.config/Code",
    ".local/share/code-server",
)
_EXTENSION_HOMES = (
    ".vscode",
    ".vscode-insiders",
    ".vscode-oss",
    ".vscodium-insiders",
    ".cursor",
    ".windsurf",
    ".antigravity",
    ".kiro",
)


def default_user_folder(host: Host) -> Path:
    if portable := host.env_path("VSCODE_PORTABLE"):
        return portable / "user-data" / "User"
    return (host.env_path("VSCODE_APPDATA") or host.app_data) / "Code" / "User"


def user_folders(host: Host) -> list[Path]:
    """Returns the `User` folder of each installed variant of VS Code, such as Insiders. Forks are not included."""
    base = host.env_path("VSCODE_APPDATA") or host.app_data
    roots = [
        *existing(default_user_folder(host).parent),
        *(() if host.env_path("VSCODE_PORTABLE") else _existing_in(base, _PRODUCTS)),
        *_existing_in(host.home, _ROOTS_AT_HOME),
    ]
    return [root / "User" for root in dict.fromkeys(roots)]


def _existing_in(folder: Path, names: Iterable[str]) -> list[Path]:
    """Nearly all are absent, and making a `Path` costs more than asking whether it exists."""
    return [folder / name for name in names if os.path.exists(f"{folder}/{name}")]


def profile_folders(user_folder: Path) -> list[Path]:
    """Returns the folders of the profiles that have their own MCP servers instead of the default profile's."""
    listed = peek(user_folder / "globalStorage" / "storage.json", "json").get("userDataProfiles")
    sharing = {
        str(profile.get("location"))
        for profile in (listed if isinstance(listed, list) else ())
        if isinstance(profile, dict) and value_at(profile, ("useDefaultFlags", "mcp"))
    }
    folders = sorted((user_folder / "profiles").glob("*"))
    return [folder for folder in folders if folder.is_dir() and folder.name not in {*sharing, "builtin"}]


def command_prefix(path: Path) -> tuple[str, ...]:
    """Returns what an editor needs to run a program outside its sandbox, if `path` belongs to a Flatpak."""
    return ("flatpak-spawn", "--host") if not _FLATPAKS.keys().isdisjoint(path.parts) else ()


def extension_traces(host: Host, *extensions: str) -> list[Path]:
    return [*extension_installs(host, *extensions), *extension_storage(host, *extensions)]


def extension_installs(host: Host, *extensions: str) -> list[Path]:
    """Returns the folders in which any version of these extensions is installed."""
    homes = (*_EXTENSION_HOMES, *_SERVERS, *_FORK_SERVERS)
    folders = _existing_in(host.home, (f"{home}/extensions" for home in homes))
    return [found for folder in folders for name in extensions for found in sorted(folder.glob(f"{name}-[0-9]*"))]


def extension_storage(host: Host, *extensions: str) -> list[Path]:
    """Returns these extensions' storage folders in every editor that has run them."""
    forks = [
        *_existing_in(host.app_data, (f"{fork}/User" for fork in _FORKS)),
        *_existing_in(host.home, (f"{server}/data/User" for server in _FORK_SERVERS)),
    ]
    return existing(*(user / "globalStorage" / name for user in (*user_folders(host), *forks) for name in extensions))
