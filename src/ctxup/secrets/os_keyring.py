"""Talks to the operating system's keyring, with a timeout.

Each call runs in its own process. Unlike a thread, a process can be stopped when the keyring's daemon hangs, and it
can be given a session bus address that our own environment lacks.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.secrets.recognition import mask

_DEFAULT_TIMEOUT = 10.0
# Starting a process costs more than a call, but each process has only one timeout.
_ITEMS_PER_CALL = 25
_BUS_VARIABLE = "DBUS_SESSION_BUS_ADDRESS"
_WORKER = Path(__file__).with_name("keyring_worker.py")
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class KeyringProblem(Exception):
    """A keyring call failed. The message completes the sentence "The system keyring ..."."""

    def __init__(self, reason: str, *, absent: bool = False, is_locked: bool = False) -> None:
        super().__init__(reason)
        self.is_locked = is_locked
        self.absent = absent
        """Whether no keyring was found, in which case another session bus may have one."""


_Result = str | None | KeyringProblem
"""An item's secret after a call, None if it has none, or why the call failed for it."""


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

    def put_all(self, secrets: Mapping[str, str]) -> dict[str, KeyringAddress | KeyringProblem]:
        """Stores secrets by item name. One that the keyring refuses, say for its length, does not stop the others."""
        results: dict[str, KeyringAddress | KeyringProblem] = {}
        try:
            for address, kept in self._call("set", KeyringAddress(""), secrets):
                is_kept = kept == secrets[address.item]
                problem = kept if isinstance(kept, KeyringProblem) else KeyringProblem("did not keep the key")
                results[address.item] = address if is_kept else problem
        except KeyringProblem as problem:
            return {item: results.get(item, problem) for item in secrets}
        return results

    def get_all(self, addresses: Sequence[KeyringAddress]) -> dict[str, str | None]:
        """Returns each item's secret by the item's name."""
        return dict(self._for_each("get", addresses))

    def remove_all(self, addresses: Sequence[KeyringAddress]) -> None:
        if any(secret is not None for _, secret in self._for_each("delete", addresses)):
            raise KeyringProblem("did not remove the key")

    def _for_each(self, action: str, addresses: Sequence[KeyringAddress]) -> Iterator[tuple[str, str | None]]:
        for keyring in dict.fromkeys(replace(address, item="") for address in addresses):
            items = {each.item: "" for each in addresses if (each.backend, each.bus) == (keyring.backend, keyring.bus)}
            for address, result in self._call(action, keyring, items):
                if isinstance(result, KeyringProblem):
                    raise result
                yield address.item, result

    def _call(
        self, action: str, keyring: KeyringAddress, items: Mapping[str, str]
    ) -> Iterator[tuple[KeyringAddress, _Result]]:
        """Yields each item's full address and its result. Raises, and stops, if the keyring as a whole fails."""
        pairs = list(items.items())
        for start in range(0, len(pairs), _ITEMS_PER_CALL):
            batch = dict(pairs[start : start + _ITEMS_PER_CALL])
            keyring, results = self._on_first_bus(action, keyring, batch)
            yield from ((replace(keyring, item=item), result) for item, result in zip(batch, results, strict=True))
            if isinstance(results[-1], KeyringProblem) and results[-1].is_locked:
                raise results[-1]

    def _on_first_bus(
        self, action: str, keyring: KeyringAddress, items: Mapping[str, str]
    ) -> tuple[KeyringAddress, list[_Result]]:
        """Tries each session bus until one has a keyring."""
        problem = KeyringProblem(f"cannot be found: there is no session bus ({_BUS_VARIABLE} is not set)")
        for bus in self._buses(keyring):
            answer = self._run_worker(bus, action=action, backend=keyring.backend, items=items)
            results = [
                _explain(each["error"], each["detail"], items.values()) if "error" in each else each["secret"]
                for each in answer.get("results") or [answer] * len(items)
            ]
            if not (isinstance(results[0], KeyringProblem) and results[0].absent):
                return replace(keyring, backend=answer.get("backend", ""), bus=bus), results
            problem = results[0] if bus or self._host.system != "linux" else problem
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

    def _run_worker(self, bus: str, **request: object) -> dict[str, Any]:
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
        return answer


def _explain(kind: str, detail: str, secrets: Iterable[str]) -> KeyringProblem:
    detail = one_line(mask(detail, secrets)).rstrip(".")
    if kind == "KeyringLocked":
        return KeyringProblem("is locked", is_locked=True)
    if kind == "NoKeyringError":
        return KeyringProblem("is not running", absent=True)
    if kind in ("RuntimeError", "FileNotFoundError", "ConnectionRefusedError"):
        # Backends raise these when their service cannot be reached or the bus's socket is gone.
        return KeyringProblem(f"cannot be reached ({detail})", absent=True)
    return KeyringProblem(f"failed ({detail or kind})")
