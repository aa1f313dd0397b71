"""Caches answers that need git, so that finding stores usually starts no process."""

import json
import os

from ctxup.base.project_root import git_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ctxup.base.host import Host
    from ctxup.memory.store.location import UserFolders


def host_of(machine: "UserFolders") -> "Host":
    """Returns a full `Host`. For a hook, building one takes about 20 ms of imports."""
    from dataclasses import replace
    from pathlib import Path

    from ctxup.base.host import Host

    if isinstance(machine, Host):
        return machine
    return replace(
        Host.current(),
        env=machine.env,
        home=Path(machine.home),
        state_dir=Path(machine.state_dir),
        cache_dir=Path(machine.cache_dir),
        config_dir=Path(machine.config_dir),
    )


def signature(*paths: str) -> str:
    """Returns a text that changes when one of these files or folders changes, appears or goes."""
    parts = []
    for path in paths:
        try:
            status = os.lstat(path)
        except OSError:
            parts.append("-")
        else:
            parts.append(f"{status.st_mtime_ns}.{status.st_ctime_ns}.{status.st_size}")
    return " ".join(parts)


def commit_signature(checkout: str) -> str:
    """Changes with every commit and checkout. The index is only a fallback, since `git status` rewrites it."""
    folder = git_dir(checkout)
    found = signature(os.path.join(folder, "logs", "HEAD"))
    return signature(os.path.join(folder, "index")) if found == "-" else found


def read_json(path: str) -> dict[str, object]:
    """Returns {} for a file that is missing or damaged."""
    try:
        with open(path, "rb") as file:
            found = json.load(file)
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write_json(path: str, value: object) -> None:
    replace_cache_file(path, json.dumps(value).encode())


def replace_cache_file(path: str, data: bytes) -> None:
    """Replaces a private file in one step. It can be computed again, so it is not flushed to disk. Raises OSError."""
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    with open(os.open(temporary, flags, 0o600), "wb") as file:
        file.write(data)
    os.replace(temporary, path)


def cached(
    machine: "UserFolders",
    question: str,
    valid_for: str,
    compute: "Callable[[], list[str]]",
    *,
    refresh: bool = False,
    save: bool = True,
) -> list[str]:
    """Returns the answer that was computed for the same `question` and `valid_for`, or else computes it."""
    from ctxup.memory.model.folder import cache_stem

    path = f"{cache_stem(question, str(machine.cache_dir))}-fact-v1.json"
    stored = read_json(path)
    if not refresh and stored.get("valid_for") == valid_for and isinstance(known := stored.get("answer"), list):
        return known
    answer = compute()
    # A mere refresh that finds nothing creates no file, so that looking at a project without a memory leaves no trace.
    if save and (stored or answer or not refresh) and stored != {"valid_for": valid_for, "answer": answer}:
        import contextlib
        from pathlib import Path

        from ctxup.base.disk import make_private_folder

        with contextlib.suppress(OSError):
            make_private_folder(Path(path).parent)
            # A reader that finds half of this file cannot parse it, and computes the answer itself.
            Path(path).write_text(json.dumps({"valid_for": valid_for, "answer": answer}), encoding="ascii")
    return answer
