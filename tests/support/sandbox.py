"""A throwaway home and project, and ways to run ctxup in them."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from ctxup.base.host import Host
from ctxup.cli.app import run

REPOSITORY = Path(__file__).parents[2]
CTXUP = Path(sys.executable).with_name("ctxup.exe" if os.name == "nt" else "ctxup")
# Read before any test empties the environment: where scripts/test put what some tests need.
TEST_SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("CTXUP_TEST_")}
GIT = shutil.which("git")
# Tools that tests need. Nothing else is on PATH, so no editor of this machine is detected or run.
_TOOLS = {name: shutil.which(name) for name in ("git", "sh", "env", "cat", "basename", "sed", "uname")}
_WINDOWS = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT") if name in os.environ}
# A child process that tries to leave loopback meets this closed port.
_DEAD_PROXY = "http://127.0.0.1:9"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


class Sandbox:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.home = self.root / "home"
        self.project = self.root / "project"
        self.bin = self.root / "bin"
        self.system = "linux"
        self.program = CTXUP
        for folder in (self.home, self.project, self.bin):
            folder.mkdir()
        search = [self.bin]
        for name, found in _TOOLS.items():
            if found and os.name == "nt":
                search.append(Path(found).parent)
            elif found:
                (self.bin / name).symlink_to(found)
        self.env = {
            **_WINDOWS,
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "PATH": os.pathsep.join(map(str, search)),
            "LANG": "C.UTF-8",
            "HTTP_PROXY": _DEAD_PROXY,
            "HTTPS_PROXY": _DEAD_PROXY,
            "NO_PROXY": "127.0.0.1,localhost,::1",
            "GIT_CONFIG_NOSYSTEM": "1",
            "CTXUP_CREDENTIAL_STORE": "file",
        }

    @property
    def state(self):
        return self.home / ("Library/Application Support" if self.system == "macos" else ".local/state") / "ctxup"

    @property
    def data(self):
        return self.home / ".local/share/ctxup-data"

    def host(self, cwd=None, env=None):
        return Host(
            system=self.system,
            home=self.home,
            cwd=cwd or self.project,
            env={**self.env, **(env or {})},
            state_dir=self.state,
            config_dir=self.home / ".config" / "ctxup",
            cache_dir=self.home / ".cache" / "ctxup",
            program=str(self.program),
            root=self.root / "system",
        )

    def run(self, *arguments, cwd=None, env=None, stdin="", code=0):
        """Run the real CLI in this process, as `self.system`. `code=None` accepts any exit code."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch("sys.stdin", io.StringIO(stdin)),
        ):
            result = Result(run(list(map(str, arguments)), self.host(cwd, env)), out.getvalue(), err.getvalue())
        assert code in (None, result.code), f"exit {result.code}\n{result.text}"
        return result

    def spawn(self, *arguments, cwd=None, env=None, stdin="", code=0, program=None):
        """Run the installed program in a process of its own."""
        done = subprocess.run(
            [*map(str, program or [self.program]), *map(str, arguments)],
            cwd=cwd or self.project,
            env={**self.env, **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        result = Result(done.returncode, done.stdout, done.stderr)
        assert code in (None, result.code), f"exit {result.code}\n{result.text}"
        return result

    def git(self, *arguments, cwd=None):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return self.spawn(*identity, *arguments, cwd=cwd, program=(GIT,)).out

    def commit(self, message="work", cwd=None):
        """Commit every change, including new files."""
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-qm", message, cwd=cwd)

    def repository(self, folder=None):
        """Make a folder (the project by default) a git repository, with all that it holds committed."""
        folder = folder or self.project
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", cwd=folder)
        self.git("add", "-A", cwd=folder)
        self.git("commit", "-q", "--allow-empty", "-m", "start", cwd=folder)
        return folder

    def snapshot(self, *, state=False, times=False):
        """Every file, link and folder in the sandbox but git's; ctxup's own only with `state`."""
        own = (self.state, self.data, self.home / ".cache")
        above, found = {*self.state.parents, *self.data.parents}, {}
        for path in sorted(self.root.rglob("*")):
            is_own = any(map(path.is_relative_to, own)) or (path in above and path != self.home)
            if ".git" in path.parts or (is_own and not state):
                continue
            status = path.lstat()
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            found[str(path.relative_to(self.root))] = (content, status.st_mode, times and status.st_mtime_ns)
        return found


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    # A brand-new file that is empty or broken makes ctxup wait, in case an editor is still writing it.
    os.utime(path, (time.time() - 5,) * 2)
    return path
