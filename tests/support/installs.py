"""Checkouts, releases and a machine to run the install scripts on, all offline.

Installing the real ctxup and its dependencies takes many seconds, so most tests install a probe instead: a package
of the same name that holds the real installer, but whose program only records how it was called.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.sandbox import REPOSITORY, TEST_SETTINGS, write

UV = Path(sys.executable).with_name("uv")
PWSH = TEST_SETTINGS.get("CTXUP_TEST_PWSH") or shutil.which("pwsh")
LOCAL_SETUP = ("--yes", "--provider", "local", "--editors", "claude,codex")
# All that install.sh may count on, and what the tests add.
_UTILITIES = "cat curl bash dash dirname mktemp realpath rm sed uname"
TOOLS = {name: shutil.which(name) for name in [*_UTILITIES.split(), "wget"]}

# Compiling is most of the time that an install takes.
_SKIP_COMPILING = 'for each; do shift; [ "$each" = --compile-bytecode ] || set -- "$@" "$each"; done'
_LIGHT_PROJECT = """
[build-system]
requires = []
build-backend = "light_backend"
backend-path = ["."]
"""
_PROBE_PROGRAM = """
import json, os, sys
from ctxup import __version__

def main():
    if sys.argv[1:] in (["--version"], ["--help"]):
        return print("ctxup", __version__)
    call = {"argv": sys.argv, "terminal": sys.stdin.isatty()}
    if call["terminal"] or "--api-key-stdin" in sys.argv:
        call["answer"] = input("Answer? ")
    with open(os.path.expanduser("~/../calls"), "a") as log:
        print(json.dumps(call), file=log)
    return int(os.environ.get("PROBE_EXIT", 0))
"""


def need(found, what):
    if not found:
        (pytest.fail if TEST_SETTINGS.get("CTXUP_TEST_REQUIRE_ALL") == "1" else pytest.skip)(f"needs {what}")
    return found


def offline_packages(cache):
    wheelhouse = need(TEST_SETTINGS.get("CTXUP_TEST_WHEELHOUSE"), "the wheelhouse that scripts/test makes")
    links = Path(wheelhouse).as_uri()
    return {
        "UV_OFFLINE": "1",
        "UV_NO_CONFIG": "1",
        "UV_FIND_LINKS": links,
        "UV_CACHE_DIR": str(cache),
        "UV_PYTHON_DOWNLOADS": "never",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": links,
        "PIP_CONFIG_FILE": os.devnull,
    }


def make_checkout(folder, version, *, program="probe"):
    """`program` is "probe", "broken", "real", or "borrowing": the real code, using the test run's dependencies."""
    for name in ("install.sh", "install.ps1", "constraints.txt", "scripts/release.py"):
        write(folder / name, (REPOSITORY / name).read_bytes()).chmod(0o755)
    ours, package = REPOSITORY / "src/ctxup", folder / "src/ctxup"
    copy_tree = partial(shutil.copytree, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    shutil.rmtree(package, ignore_errors=True)
    if program == "real":
        copy_tree(ours, package)
        copy_tree(REPOSITORY / "templates", folder / "templates")
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(REPOSITORY / name, folder)
    else:
        write(folder / "pyproject.toml", _LIGHT_PROJECT)
        shutil.copy(Path(__file__).with_name("light_backend.py"), folder)
    if program == "borrowing":
        copy_tree(ours, package)
        copy_tree(REPOSITORY / "templates", package / "templates")
        write(folder / "src/borrowed.pth", sysconfig.get_path("purelib"))
    elif program != "real":
        copy_tree(ours / "installer", package / "installer")
        for name in ("base", "secrets"):
            copy_tree(ours / name, package / name)
        write(package / "__main__.py", "import missing_module" if program == "broken" else _PROBE_PROGRAM)
    write(package / "__init__.py", f'__version__ = "{version}"\n')
    return folder


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        self.server.requests.append(self.path)


class Site:
    """A release folder on loopback."""

    def __init__(self, server, folder, cache):
        self.base = f"http://127.0.0.1:{server.server_port}"
        self.folder = folder
        self.requests = server.requests = []
        self._cache = cache

    def publish(self, checkout):
        env = {**offline_packages(self._cache), "PATH": str(UV.parent), "HOME": str(self._cache)}
        command = [sys.executable, checkout / "scripts/release.py", self.base, self.folder]
        subprocess.run(command, env=env, check=True)
        return self


@contextmanager
def serve(folder, cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Site(server, folder, cache)
        finally:
            server.shutdown()


class Machine:
    """A sandbox with Python, uv and the usual utilities."""

    def __init__(self, sandbox, cache):
        self.box = sandbox
        self.add(**TOOLS, python3=os.path.realpath(sys.executable))
        self.fake("uv", f'{_SKIP_COMPILING}; exec "{UV}" "$@"')
        (sandbox.root / "tmp").mkdir()
        sandbox.env |= {**offline_packages(cache), "TMPDIR": str(sandbox.root / "tmp"), "SHELL": "/bin/sh"}

    @property
    def home(self):
        return Path(self.box.env["HOME"])

    @property
    def launcher(self):
        return self.home / ".local/bin/ctxup"

    @property
    def versions(self):
        return sorted((self.home / ".local/share/ctxup/versions").glob("*"))

    @property
    def calls(self):
        """How the probe was called."""
        log = self.box.root / "calls"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def move_home(self, name):
        (self.box.root / name).mkdir()
        self.box.env["HOME"] = str(self.box.root / name)

    def add(self, **tools):
        for name, found in tools.items():
            if found and not (self.box.bin / name).exists():
                (self.box.bin / name).symlink_to(found)

    def remove(self, *tools):
        for name in tools:
            (self.box.bin / name).unlink()

    def fake(self, name, script):
        (self.box.bin / name).unlink(missing_ok=True)
        write(self.box.bin / name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def install(self, checkout, *arguments, **options):
        return self.box.spawn(*arguments, program=(checkout / "install.sh",), **options)

    def run_installer(self, checkout, *arguments, before="", system="None", script="install.sh", **options):
        """Runs the installer as a script would, but after the Python code in `before` and as the given system."""
        code = f"import sys; sys.path.insert(0, {str(checkout / 'src')!r})\n{before}\n"
        code += f"from ctxup.installer.main import main; sys.exit(main(sys.argv[1:], {system}))"
        with tempfile.TemporaryDirectory(dir=self.box.root / "tmp") as work:
            handed_over = (f"--script={script}", f"--work={work}", f"--checkout={checkout}", "--")
            return self.box.spawn("-I", "-B", "-c", code, *handed_over, *arguments, program=("python3",), **options)

    def shell(self, command, **options):
        return self.box.spawn("-c", command, program=("sh",), **options)

    def one_liner(self, site, *arguments, shell="sh", **options):
        return self.shell(f"curl -fsSL {site.base}/install.sh | {shell} -s -- {' '.join(arguments)}", **options)

    def powershell(self, *arguments, **options):
        # Its own caches and telemetry stay out of the home that the tests compare.
        own = self.box.root.with_name(f"{self.box.root.name}-pwsh")
        self.box.env |= {f"XDG_{kind}_HOME": str(own) for kind in ("CACHE", "CONFIG", "DATA")}
        self.box.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        self.box.env |= {"DOTNET_EnableDiagnostics": "0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
        self.fake("pwsh", f'PATH="$PATH:{Path(need(PWSH, "pwsh")).parent}" exec "{PWSH}" "$@"')
        return self.box.spawn("-NoProfile", *arguments, program=("pwsh",), **options)

    def ctxup(self, *arguments, **options):
        return self.box.spawn(*arguments, program=(self.launcher,), **options)

    def has_semantic_extra(self):
        [current] = [version for version in self.versions if not (version / "retired").exists()]
        return any(current.glob("lib/*/site-packages/mdurl"))

    def version(self):
        return self.ctxup("--version").out.split()[1]

    def files(self):
        """Every file and link in the home and the temporary folder."""
        paths = [*self.home.rglob("*"), *(self.box.root / "tmp").glob("ctxup*/*")]
        return {
            path: os.readlink(path) if path.is_symlink() else path.read_bytes()
            for path in paths
            if path.is_symlink() or path.is_file()
        }
