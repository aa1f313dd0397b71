"""A script that makes one keyring call. It reads a JSON request from stdin and writes a JSON answer to stdout."""

import contextlib
import json
import os
import sys
import threading
import time
from typing import Any

SERVICE = "ctxup"


def _backend(name: str) -> Any:
    """Loads the named backend, or else the best one that is available."""
    import keyring.core
    from keyring.errors import NoKeyringError

    if name:
        return keyring.core.load_keyring(name)
    found = keyring.core.get_keyring()
    best = next(iter(getattr(found, "backends", ())), found)
    # Backends with a priority below 1 discard secrets or keep them in plain text.
    if best.priority < 1:
        raise NoKeyringError
    return best


def _serve(request: dict[str, str]) -> dict[str, str | None]:
    from keyring.errors import PasswordDeleteError

    backend, item = _backend(request["backend"]), request["item"]
    if request["action"] == "set":
        backend.set_password(SERVICE, item, request["secret"])
    elif request["action"] == "delete":
        with contextlib.suppress(PasswordDeleteError):
            backend.delete_password(SERVICE, item)
    # The caller checks this value, because some backends fail to write or remove without saying so.
    secret = backend.get_password(SERVICE, item)
    return {"secret": secret, "backend": f"{type(backend).__module__}.{type(backend).__name__}"}


def _exit_when_abandoned(parent: int, seconds: float) -> None:
    """Ends the process once nobody waits for it. A hook exits without stopping its worker if the keyring hangs."""
    # Windows never changes a process's parent, so there only the deadline applies.
    deadline = time.monotonic() + seconds
    while os.getppid() == parent and time.monotonic() < deadline:
        time.sleep(0.1)
    os._exit(1)


def main() -> None:
    parent = os.getppid()
    request = json.load(sys.stdin)
    threading.Thread(target=_exit_when_abandoned, args=(parent, request["timeout"] + 1), daemon=True).start()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            answer = _serve(request)
    except Exception as error:
        answer = {"error": type(error).__name__, "detail": str(error)}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
