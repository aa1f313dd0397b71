"""Talks to the operating system's keyring, with a timeout.

Each call runs in its own process. Unlike a thread, a process can be stopped when the keyring's daemon hangs, and it
can be given a session bus address that our own environment lacks.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.secrets.recognition import mask

_DEFAULT_TIMEOUT = 10.0
_BUS_VARIABLE = "DBUS_SESSION_BUS_ADDRESS"
_WORKER = Path(__file__).with_name("keyring_worker.py")
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class KeyringProblem(Exception):
    """A keyring call failed. The message completes the sentence "The system keyring ..."."""

    def __init__(self, reason: str, *, absent: bool = False) -> None:
        super().__init__(reason)
        self.absent = absent
        """Whether no keyring was found, in which case another session bus may have one."""


@frozen
class KeyringAddress:
    """Where a secret is in the keyring.

    The backend and bus are recorded because editors start ctxup without the variables that lead to them.
    """

    item: str
    backend: str = ""
    bus: str = ""


class OsKeyring:
    def __init__(self, host: Host) -> None:
        self._host = host

    def put(self, item: str, secret: str) -> KeyringAddress:
        address, kept = self._call("set", KeyringAddress(item), secret)
        if kept != secret:
            raise KeyringProblem("did not keep the key")
        return address

    def get(self, address: KeyringAddress) -> str | None:
        return self._call("get", address)[1]

    def remove(self, address: KeyringAddress) -> None:
        if self._call("delete", address)[1] is not None:
            raise KeyringProblem("did not remove the key")

    def _call(self, action: str, address: KeyringAddress, secret: str = "") -> tuple[KeyringAddress, str | None]:
        """Tries each session bus until one has a keyring. Returns the item's full address and its secret."""
        problem = KeyringProblem(f"cannot be found: there is no session bus ({_BUS_VARIABLE} is not set)")
        for bus in self._buses(address):
            try:
                answer = self._run_worker(bus, action=action, item=address.item, backend=address.backend, secret=secret)
                return replace(address, backend=answer["backend"], bus=bus), answer["secret"]
            except KeyringProblem as error:
                if not error.absent:
                    raise
                problem = error if bus or self._host.system != "linux" else problem
        raise problem

    def _buses(self, address: KeyringAddress) -> list[str]:
        """Returns the session buses to try, in order. An empty string means "without a bus"."""
        if self._host.system != "linux":
            return [""]
        folder = self._host.env.get("XDG_RUNTIME_DIR", "")
        # The folder is guessed only to find a stored key. A first save from cron must not use the desktop's keyring.
        if sys.platform != "win32" and address.bus and not folder:
            folder = f"/run/user/{os.getuid()}"
        standard_bus = [f"unix:path={folder}/bus"] if folder and os.path.exists(f"{folder}/bus") else []
        buses = filter(None, [self._host.env.get(_BUS_VARIABLE), address.bus, *standard_bus])
        return list(dict.fromkeys(buses)) or [""]

    def _run_worker(self, bus: str, **request: str) -> dict[str, Any]:
        timeout = self._host.env_seconds("CTXUP_KEYRING_TIMEOUT", _DEFAULT_TIMEOUT)
        try:
            # -P keeps the script's folder and the current folder, which may be untrusted, off the import path.
            done = subprocess.run(
                [sys.executable, "-P", str(_WORKER)],
                input=json.dumps({**request, "timeout": timeout}).encode(),
                env={**self._host.env, **({_BUS_VARIABLE: bus} if bus else {})},
                cwd=_WORKER.parent,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                timeout=timeout,
                creationflags=_NO_WINDOW,
            )
            answer: dict[str, Any] = json.loads(done.stdout)
        except subprocess.TimeoutExpired:
            raise KeyringProblem(f"did not answer within {timeout:g} seconds") from None
        except (OSError, ValueError):
            raise KeyringProblem("could not be asked: its helper process failed") from None
        if "error" in answer:
            raise _explain(answer["error"], one_line(mask(answer["detail"], [request["secret"]])).rstrip("."))
        return answer


def _explain(kind: str, detail: str) -> KeyringProblem:
    if kind == "KeyringLocked":
        return KeyringProblem("is locked")
    if kind == "NoKeyringError":
        return KeyringProblem("is not running", absent=True)
    if kind in ("RuntimeError", "FileNotFoundError", "ConnectionRefusedError"):
        # Backends raise these when their service cannot be reached or the bus's socket is gone.
        return KeyringProblem(f"cannot be reached ({detail})", absent=True)
    return KeyringProblem(f"failed ({detail or kind})")
