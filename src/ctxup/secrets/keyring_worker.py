"""A script that sets, gets or deletes some keyring items. It takes JSON on stdin, and answers on stdout."""

import contextlib
import json
import os
import sys
import threading
import time
from typing import Any

SERVICE = "ctxup"
_AFFECT_EVERY_ITEM = ("KeyringLocked", "InitError")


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


def _serve(request: dict[str, Any]) -> dict[str, Any]:
    """Answers with each item's secret after the action, or with its error."""
    backend, results = _backend(request["backend"]), list[dict[str, str | None]]()
    for item, secret in request["items"].items():
        try:
            results.append({"secret": _act(backend, request["action"], item, secret)})
        except Exception as error:
            results.append(_described(error))
            if type(error).__name__ in _AFFECT_EVERY_ITEM:  # Each further item would prompt again.
                break
    results += results[-1:] * (len(request["items"]) - len(results))
    return {"results": results, "backend": f"{type(backend).__module__}.{type(backend).__name__}"}


def _act(backend: Any, action: str, item: str, secret: str) -> str | None:
    from keyring.errors import PasswordDeleteError

    if action == "set":
        backend.set_password(SERVICE, item, secret)
    elif action == "delete":
        with contextlib.suppress(PasswordDeleteError):
            backend.delete_password(SERVICE, item)
    # The caller checks this value, because some backends fail to write or remove without saying so.
    found: str | None = backend.get_password(SERVICE, item)
    return found


def _described(error: Exception) -> dict[str, str | None]:
    return {"error": type(error).__name__, "detail": str(error)}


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
        answer = _described(error)
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
