"""Finds other programs and runs them with their output captured."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ctxup.secrets.recognition import without_passwords


class ProgramFailed(Exception):
    """A program could not be started or reported a failure. The message is its output, without passwords."""


def find_program(name: str, env: Mapping[str, str] = os.environ) -> Path | None:
    """Looks a program up on PATH. Unlike `shutil.which`, it never takes one from the current folder."""
    suffixes = (".exe", ".cmd", ".bat") if sys.platform == "win32" else ("",)
    for folder in filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)):
        for suffix in suffixes:
            path = Path(folder, name + suffix)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def run_captured(
    command: Sequence[str | Path], folder: Path, env: Mapping[str, str], *, timeout: float | None = None
) -> str:
    """Runs a program and returns its output. It does not get our standard input, which may hold an API key."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise ProgramFailed(f"{command[0]} did not finish in {timeout} seconds.") from None
    except OSError as error:
        raise ProgramFailed(f"{command[0]} cannot be run: {error.strerror}.") from None
    output = without_passwords(done.stdout.decode(errors="replace")).replace("\r\n", "\n").rstrip()
    if done.returncode:
        raise ProgramFailed(output)
    return output
