"""Lays out what scripts/record_release.py recorded in tests/released/VERSION.

A recording holds no real path or port. It has @ROOT@ for the sandbox, @PORT@ for the stand-in's port, and
@DERIVED:N@ for a hash or an encoding of text that contains either. ctxup also stores offsets into files, so
the sandbox's path always has the same length. That also lets a database be recorded as its bytes, in Latin-1.
@SLUG@ is that path as Claude Code names a folder, and @REPOSITORY_KEY@ names the project's records.
"""

import base64
import hashlib
import json
import re
import shutil
import zlib

from support.sandbox import CTXUP, REPOSITORY, Sandbox, write

RECORDINGS = REPOSITORY / "tests" / "released"
VERSIONS = sorted(path.parent.name for path in RECORDINGS.glob("*/home.json"))
ROOT_LENGTH = 160
REPOSITORIES = ("project", "team")
DERIVATIONS = {
    "sha256": lambda data: hashlib.sha256(data).hexdigest(),
    "base64": lambda data: base64.b64encode(data).decode(),
    "crc32+adler32": lambda data: f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}",
}


def recorded(version, name):
    return json.loads((RECORDINGS / version / f"{name}.json").read_text(encoding="utf-8"))


def slug_of(path):
    return re.sub("[^A-Za-z0-9]", "-", str(path))


def repository_key(folder):
    """As release 0.3.0 computes it. This must not follow the source, or a change there would go unnoticed."""
    return f"{(folder / '.git').stat().st_ino:x}-{(folder / '.git/description').stat().st_mtime_ns:x}"


def padded_sandbox(parent):
    """A sandbox whose path has ROOT_LENGTH characters, and whose ctxup is where the installer puts it."""
    parent = parent.resolve()
    root = parent / ("x" * (ROOT_LENGTH - len(str(parent)) - 1))
    assert len(bytes(root)) == ROOT_LENGTH, f"{parent} must be shorter, and ASCII"
    root.mkdir()
    sandbox = Sandbox(root)
    sandbox.program = sandbox.home / ".local/bin/ctxup"
    (sandbox.bin / "ctxup").symlink_to(sandbox.program)
    return sandbox


def users_files(sandbox):
    """The sandbox's snapshot without ctxup itself, its state and its cache."""
    return {name: found for name, found in sandbox.snapshot().items() if not name.startswith(("home/.local", "bin"))}


def lay_out(root, files, fill=str):
    for name, file in files.items():
        path = root / fill(name)
        if file["text"] is None:
            path.mkdir(parents=True, exist_ok=True)
        else:
            write(path, fill(file["text"]).encode(file.get("encoding", "utf-8")))
        path.chmod(int(file["mode"], 8))


class LivedInHome:
    """A home and two projects as a release left them. `original` is how they were before it ran."""

    def __init__(self, version, parent, service):
        self.version = version
        self.recording = recorded(version, "home")
        self.sandbox = padded_sandbox(parent)
        self.port = service.port
        service.keys.update(self.recording["keys"].values())
        service.notarium_token = self.recording["keys"]["notarium"]
        service.workspaces, service.projects = self.recording["workspaces"], self.recording["projects"]

        self.sandbox.program.parent.mkdir(parents=True)
        shutil.copy(CTXUP, self.sandbox.program)
        self._lay_out("before")
        for name in REPOSITORIES:
            self.sandbox.repository(self.sandbox.root / name)
        self.original = users_files(self.sandbox)
        self._lay_out("after")

    def interrupt(self):
        """Add what a further run of the release had written when it was killed."""
        self._lay_out("interrupted")

    def fill(self, text):
        text = text.replace("@ROOT@", str(self.sandbox.root)).replace("@PORT@", str(self.port))
        text = text.replace("@SLUG@", slug_of(self.sandbox.root))
        if "@REPOSITORY_KEY@" in text:
            text = text.replace("@REPOSITORY_KEY@", repository_key(self.sandbox.project))
        return re.sub(r"@DERIVED:(\d+)@", lambda match: self._derive(**self.recording["derived"][int(match[1])]), text)

    def _derive(self, how, source, length):
        return DERIVATIONS[how](self.fill(source).encode(errors="surrogateescape"))[:length]

    def _lay_out(self, stage):
        lay_out(self.sandbox.root, self.recording[stage], self.fill)
