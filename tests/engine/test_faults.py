"""A fault at any write leaves every file whole, and the next run recovers."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.configs import entry_of
from support.faults import NOT_REACHED, in_child
from support.sandbox import Sandbox, write

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

SETUP = ("setup", "--provider", "local", "--editors", "claude,codex", "--no-verify", "--project-path", ".")


def furnish(sandbox):
    for folder in (sandbox.home, sandbox.project):
        shutil.rmtree(folder)
        folder.mkdir()
    os.chdir(sandbox.project)
    write(sandbox.home / ".claude.json", '{"mcpServers": {"opencontext": {"command": "npx", "args": ["theirs"]}}}')
    write(sandbox.home / ".claude/settings.json", '{\n\t"model": "x"\n}')
    os.link(write(sandbox.home / ".codex/config.toml", '# mine\nmodel = "m"\n'), sandbox.home / "twin.toml")
    write(sandbox.project / "CLAUDE.md", "Mine.\r\n")


def contents(snapshot):
    return {name: content.rstrip(b"\n") for name, (content, _, _) in snapshot.items() if isinstance(content, bytes)}


# All commands write through the same code, so only setup meets every kind of fault.
@pytest.mark.parametrize(
    ("command", "fault"),
    [
        *((SETUP, fault) for fault in ("kill", "interrupt", "full", "denied")),
        (("uninstall",), "kill"),
        (("uninstall",), "denied"),
        (("undo",), "kill"),
        (("undo",), "full"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
@pytest.mark.slow
def test_a_fault_at_every_write(sandbox, fault, command):
    furnish(sandbox)
    original = sandbox.snapshot()
    sandbox.run(*SETUP)
    installed = sandbox.snapshot()
    old, new = contents(original), contents(installed)

    for number in itertools.count(1):
        furnish(sandbox)
        if command != SETUP:
            sandbox.run(*SETUP)
        code, output = in_child(sandbox, fault, number, *command)
        if code == NOT_REACHED:
            break
        assert code in {"kill": (-9,), "interrupt": (130,)}.get(fault, (0, 1)), output
        assert "Unexpected" not in output
        found = contents(sandbox.snapshot())
        for name in {*found, *old}:
            assert name.endswith(".tmp") or found.get(name) in (old.get(name), new.get(name)), (number, name)
        if code == 0:
            assert found == (new if command == SETUP else old), number

        # Going on and going back must both work from here.
        if number % 2 and command == SETUP:
            sandbox.run(*SETUP)
            assert contents(sandbox.snapshot()) == new, number
        sandbox.run(*(command if command != SETUP else ("uninstall",)))
        assert contents(sandbox.snapshot()) == old, number
        assert sandbox.snapshot().keys() == original.keys(), number
    assert number > 20


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="needs root, to become another user")
def test_as_a_user_who_is_not_root():
    nobody = 65534
    with tempfile.TemporaryDirectory() as folder:
        box = Sandbox(folder)
        # Loads every module while they can still be read.
        box.run(*SETUP), box.run("uninstall", "--purge"), box.run("add", "x", "--editors", "aider", "--", "x", code=1)
        theirs = write(box.home / ".cursor/mcp.json", "{}")
        secret = write(box.home / ".codex/config.toml", "")
        for path in (box.root, *box.root.rglob("*")):
            os.chown(path, nobody, nobody, follow_symlinks=False)
        os.chown(theirs, 0, 0)
        os.chown(secret, 0, 0)
        secret.chmod(0o600)

        child = os.fork()
        if child == 0:
            try:
                os.setgid(nobody), os.setuid(nobody)
                result = box.run("add", "x", "--editors", "claude,cursor,codex", "--", "run", code=None)
                (box.root / "result").write_text(f"{result.code}\n{result.text}")
            finally:
                os._exit(0)
        os.waitpid(child, 0)

        result = (box.root / "result").read_text()
        assert result.startswith("1\n") and "mcp.json is read-only" in result and "Permission denied" in result
        assert entry_of(box, "claude", "x") and theirs.read_text() == "{}"

        # Root's edit leaves the file to its owner.
        box.run("add", "y", "--editors", "claude", "--", "run")
        assert (box.home / ".claude.json").stat().st_uid == nobody


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and sparse files")
@pytest.mark.parametrize("kind", ["huge", "deep", "pipe", "folder", "device", "loop"])
def test_input_past_a_limit_is_refused_under_a_memory_cap(sandbox, kind):
    path = sandbox.home / ".claude.json"
    make, cause = {
        "huge": (lambda: os.truncate(write(path, "{}"), 256 * 2**20 + 1), "limit of 256 MB"),
        "deep": (lambda: write(path, '{"a":' * 100_000 + "1" + "}" * 100_000), "200"),
        "pipe": (lambda: os.mkfifo(path), "not a regular file"),
        "folder": (path.mkdir, "not a regular file"),
        "device": (lambda: path.symlink_to("/dev/zero"), "not a regular file"),
        "loop": (lambda: path.symlink_to(path), "cannot be read"),
    }[kind]
    make()
    capped = ("sh", "-c", 'ulimit -v 200000 && exec "$@"', "sh", Path(sys.executable).with_name("ctxup"))

    result = sandbox.spawn("add", "x", "--editors", "claude,cursor", "--", "run", program=capped, code=1)

    assert cause in result.err
    assert entry_of(sandbox, "cursor", "x")


def test_nesting_up_to_the_limit_is_edited(sandbox):
    path = write(sandbox.home / ".claude.json", content := '{"a":' * 200 + "1" + "}" * 200)
    assert "+" in sandbox.run("add", "x", "--editors", "claude", "--dry-run", "--", "run").out
    sandbox.run("add", "x", "--editors", "claude", "--", "run")
    sandbox.run("remove", "x")
    assert path.read_text() == content


def test_a_rename_onto_a_file_held_open_is_retried(sandbox, monkeypatch):
    replace, refusals = os.replace, []

    def held_open(source, target):
        if Path(target).name == ".claude.json" and len(refusals) < 3:
            refusals.append(target)
            raise PermissionError(13, "The process cannot access the file")
        replace(source, target)

    monkeypatch.setattr(os, "replace", held_open)
    sandbox.run("add", "x", "--editors", "claude", "--", "run")
    assert len(refusals) == 3 and entry_of(sandbox, "claude", "x")


@pytest.mark.parametrize("command", [("--version",), ("status",), ("detect-editors",)])
def test_quick_commands_load_no_heavy_library(sandbox, command):
    sandbox.run("setup", "--editors", "all", "--offline", "--api-key-stdin", stdin="k3y-abcdef")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ctxup", *command], env=sandbox.env, capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "ctxup" in loaded
    assert not loaded & {"httpx", "httpx2", "keyring", "questionary", "prompt_toolkit", "mcp", "ssl", "pydantic"}


def test_add_loads_only_what_it_needs(sandbox):
    script = "import sys; from ctxup.__main__ import main; code = main(); print(*sys.modules); sys.exit(code)"
    add = ("add", "docs", "--url", "https://mcp.example.com/mcp", "--editors", "claude,cursor", "--quiet")
    done = subprocess.run([sys.executable, "-c", script, *add], env=sandbox.env, capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert done.returncode == 0 and entry_of(sandbox, "claude", "docs")
    adapters = {name.rpartition(".")[2] for name in loaded if name.startswith("ctxup.editors.adapters.")}
    assert adapters == {"claude", "cursor"}
    heavy = {"httpx", "jinja2", "keyring", "mcp", "pydantic", "questionary", "rich", "ruamel", "sqlite3", "tomllib"}
    heavy |= {"ctxup.doctor", "ctxup.intent.check", "ctxup.intent.manifest", "ctxup.parts.registry"}
    heavy |= {"ctxup.providers.base", "ctxup.parts.entry"}
    heavy |= {"ctxup.secrets.vault", "ctxup.secrets.os_keyring"}
    if sys.platform != "win32":
        heavy |= {"filelock", "logging", "platformdirs"}
    assert not loaded & heavy
