"""Runs git, and asks it about files."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ctxup.base.host import Host
from ctxup.base.project_root import common_git_dir, head_of, is_repository

_TIMEOUT = 20
# Inside a git hook, these point at another repository.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class GitResult(NamedTuple):
    code: int | None
    """The exit code, or None if git could not be started or did not finish."""
    output: bytes
    error: str
    """What git wrote to stderr, or why it gave no answer. It is not masked."""


def run(host: Host, folder: Path, *arguments: str, timeout: float = _TIMEOUT) -> GitResult:
    """Runs git in `folder`. A failure is returned, not raised."""
    import subprocess

    program = host.which("git")
    if program is None:
        return GitResult(None, b"", "git is not on PATH")
    env = {name: value for name, value in host.env.items() if name not in _LOCATION_VARIABLES}
    try:
        done = subprocess.run(
            # With fsmonitor on, a repository's own config could make git run any program.
            [str(program), "-c", "core.fsmonitor=false", *arguments],
            cwd=folder,
            env={**env, "GIT_OPTIONAL_LOCKS": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return GitResult(None, b"", f"no answer in {timeout:g} seconds")
    except OSError as error:
        return GitResult(None, b"", error.strerror or str(error))
    return GitResult(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


def root_of(folder: Path) -> Path | None:
    """Returns the top of the work tree that contains `folder`.

    Unlike `project_root.find_root`, this also finds a repository in or above the home folder.
    """
    return next((each for each in chain([folder], folder.parents) if is_repository(each)), None)


def folders_up_to_root(folder: Path) -> list[Path]:
    """`folder` and those above it, up to the top of its work tree. Outside a repository it is just `folder`."""
    found = []
    for each in chain([folder], folder.parents):
        found.append(each)
        if is_repository(each):
            return found
    return [folder]


def tracks(host: Host, path: Path) -> bool:
    """Whether git tracks the file."""
    real = Path(os.path.realpath(path))
    root = root_of(real.parent)
    # If git gives no answer, assume that the file is tracked, since that is the safer mistake.
    return root is not None and run(host, root, "ls-files", "--error-unmatch", "--", f":(literal){real}").code != 1


def committed_content(host: Host, path: Path) -> bytes | None:
    """Returns the file's content in the last commit, or None if it is not there."""
    root = root_of(path.parent)
    if root is None:
        return None
    code, output, _ = run(host, root, "cat-file", "blob", f"HEAD:{path.relative_to(root).as_posix()}")
    return output if code == 0 else None


def records_as_link(host: Host, path: Path) -> bool:
    """Whether git has the file as a symbolic link, whatever it is in this checkout."""
    root = root_of(path.parent)
    return root is not None and run(host, root, "ls-files", "-s", "--", f":(literal){path}").output.startswith(
        b"120000"
    )


def checked_out(folder: Path) -> str:
    """The branch's full name, the commit if HEAD is detached, or "" outside a repository. It starts no process."""
    root = root_of(folder)
    head = head_of(root) if root else ""
    return "" if head.startswith("-") else head  # It is passed to git, which would take that for an option.


def shared_git_dir(folder: Path) -> str | None:
    """The folder that all worktrees of a repository have in common, or None outside a repository."""
    root = root_of(folder)
    return common_git_dir(root) if root else None


def differs_from(host: Host, path: Path, branch: str) -> bool:
    """Whether the last commit has another version of the file than that branch. False if the branch is gone."""
    root = root_of(path.parent)
    compare = ("diff-tree", "--quiet", "-r", branch, "HEAD", "--", f":(literal){path}")
    return root is not None and run(host, root, *compare).code == 1


def history_of(host: Host, path: Path) -> bytes:
    """Returns every version of the file that git has, as patches. This includes a dotfiles repository's."""
    real, home = Path(os.path.realpath(path)), Path(os.path.realpath(host.home))
    as_text = ("--patch", "--text", "--no-ext-diff", "--no-textconv", "--format=")
    log = ("log", "--all", "--reflog", "--full-history", *as_text, "--", f":(literal){real}")
    root = root_of(real.parent)
    history = run(host, root, *log).output if root else b""
    for repository in _dotfile_repositories(home) if real.is_relative_to(home) else ():
        history += run(host, home, f"--git-dir={repository}", f"--work-tree={home}", *log).output
    return history


def would_pick_up(host: Host, path: Path) -> bool:
    """Whether something written to `path` could end up in a commit, including one of a dotfiles repository."""
    real = Path(os.path.realpath(path))
    if real.is_file() and real.stat().st_nlink > 1:
        return True  # It has another hard link, which could be in any repository.
    root = root_of(real.parent)
    if root is not None and run(host, root, "check-ignore", "-q", "--", str(real)).code != 0:
        return True
    home = Path(os.path.realpath(host.home))
    is_tracked = ("ls-files", "--error-unmatch", "--", f":(literal){real}")
    return real.is_relative_to(home) and any(
        run(host, home, f"--git-dir={repository}", f"--work-tree={home}", *is_tracked).code != 1
        for repository in _dotfile_repositories(home)
    )


def ignores(host: Host, path: Path) -> bool:
    root = root_of(path.parent)
    return root is not None and run(host, root, "check-ignore", "-q", "--", str(path)).code == 0


def files_named(host: Host, folder: Path, names: Iterable[str]) -> list[Path]:
    """Finds the files with these names at any depth below `folder`, tracked or not, except ignored ones."""
    if root_of(folder) is None:
        return []
    patterns = (f":(glob)**/{name}" for name in names)
    _, output, _ = run(host, folder, "ls-files", "-z", "-co", "--exclude-standard", "--", *patterns)
    return [folder / os.fsdecode(each) for each in output.split(b"\0") if each]


def origin_url(host: Host, project: Path) -> str | None:
    code, output, _ = run(host, project, "config", "--local", "--get", "remote.origin.url")
    return output.decode(errors="replace").strip() if code == 0 else None


def _dotfile_repositories(home: Path) -> list[Path]:
    """Finds bare repositories whose work tree is the home folder, like `~/.dotfiles` or those of yadm and vcsh."""
    candidates = [*home.glob("*"), home / ".local/share/yadm/repo.git", *home.glob(".config/vcsh/repo.d/*")]
    return [
        repository
        for repository in candidates
        if repository.name != ".git" and os.path.isfile(repository / "index") and os.path.isfile(repository / "HEAD")
    ]
