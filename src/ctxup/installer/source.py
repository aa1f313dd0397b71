"""Decides what to install: a release, a checkout, a git URL or a wheel."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.installer.options import Options
from ctxup.installer.programs import ProgramFailed, find_program, run_captured
from ctxup.secrets.recognition import without_passwords

_CHOICES = "Set CTXUP_SOURCE to a checkout, a wheel, a wheel's URL or a git URL."
_UNENCRYPTED = r"(?i)(git\+)?(http|git)://(?!(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$))"


class Source(NamedTuple):
    kind: str
    """release, checkout, git or wheel."""
    location: str

    @property
    def shown(self) -> str:
        return without_passwords(self.location)


def choose_source(options: Options) -> Source:
    """Returns what CTXUP_SOURCE names, or else the release or checkout that the script belongs to."""
    if location := os.environ.get("CTXUP_SOURCE"):
        source = _parse(location)
    elif options.release:
        source = Source("release", options.release)
    elif options.checkout:
        source = Source("checkout", str(options.checkout))
    else:
        raise CtxupError("This script is neither in a ctxup checkout nor from a release.", _CHOICES)
    if re.match(_UNENCRYPTED, source.shown):
        raise CtxupError(f"{source.shown} is not encrypted, so anyone on the way could change it.", "Use https.")
    return source


def _parse(location: str) -> Source:
    if re.search(r"://.*\.whl([?#].*)?$", location):
        return Source("wheel", location)
    if re.search(r"://|^\w[^/\\]*@[^/\\]+:", location):
        return Source("git", location)
    path = absolute(location)
    if path.suffix == ".whl" and path.is_file():
        return Source("wheel", str(path))
    if is_checkout(path):
        return Source("checkout", str(path))
    raise CtxupError(
        f"CTXUP_SOURCE: {path} is neither a ctxup checkout nor a wheel.", f"{_CHOICES} ctxup is on no package index."
    )


def absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def is_checkout(folder: Path) -> bool:
    return (folder / "pyproject.toml").is_file() and (folder / "src" / "ctxup").is_dir()


def split_git_url(location: str) -> tuple[str, str]:
    """Returns the address and the ref. As with pip, an '@' in the path starts a branch, tag or commit."""
    url = location.removeprefix("git+")
    path = url.partition("://")[2].partition("/")[2] if "://" in url else url.partition(":")[2]
    address, _, ref = url.rpartition("@")
    return (address, ref) if "@" in path else (url, "HEAD")


def clone(location: str, folder: Path, env: Mapping[str, str], *, timeout: float | None = None) -> None:
    """Checks a git URL out into an empty folder. Raises ProgramFailed."""
    _git(folder, env, "init", "--quiet")
    _git(folder, env, "fetch", "--quiet", "--", *split_git_url(location), timeout=timeout)
    _git(folder, env, "-c", "core.autocrlf=false", "checkout", "--quiet", "FETCH_HEAD")


def current_commit(checkout: Path, env: Mapping[str, str]) -> str:
    """Returns the commit of a checkout, or an empty string for an unpacked archive."""
    try:
        return _git(checkout, env, "--git-dir", ".git", "rev-parse", "--verify", "HEAD").rpartition("\n")[2]
    except ProgramFailed:
        return ""


def _git(folder: Path, env: Mapping[str, str], *arguments: str, timeout: float | None = None) -> str:
    git = find_program("git", env)
    if git is None:
        raise ProgramFailed("git is not on PATH.")
    # Inside a git hook, these point at another repository.
    unwanted = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    env = {name: value for name, value in env.items() if name not in unwanted}
    return run_captured([git, *arguments], folder, env, timeout=timeout)
