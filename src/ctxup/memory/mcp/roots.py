"""Asks an MCP client which folders it has open."""

import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from ctxup.net.jsonrpc import Message, object_at, request

if TYPE_CHECKING:
    from pathlib import Path

_TIMEOUT_SECONDS = 3
_RETRY_SECONDS = 60


class ClientRoots:
    """The roots of a client that takes requests from its server. One thread waits in `get`; another reads."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._responses: SimpleQueue[Message | None] = SimpleQueue()
        self._folders: list[Path] = []
        self._asked = 0
        self._ask_after = 0.0
        self._changes = 0
        self._is_closed = False

    def changed(self) -> None:
        self._changes += 1
        self._ask_after = 0.0

    def receive(self, response: Message) -> None:
        if response.get("id") == self._asked:
            self._responses.put(response)

    def close(self) -> None:
        """Says that no more responses can come."""
        self._is_closed = True
        self._responses.put(None)

    def get(self, *, announces_changes: bool) -> "list[Path]":
        """Returns the open folders. A client that does not announce changes is asked every time."""
        if time.monotonic() < self._ask_after or self._is_closed:
            return self._folders
        changes, result = self._changes, self._ask()
        if not result and self._is_closed:
            return self._folders
        self._folders = folders_in(result)
        if changes == self._changes:
            wait = _RETRY_SECONDS if not result else float("inf") if announces_changes else 0
            self._ask_after = time.monotonic() + wait
        return self._folders

    def _ask(self) -> Message:
        self._asked += 1
        self._send(request(self._asked, "roots/list"))
        try:
            while response := self._responses.get(timeout=_TIMEOUT_SECONDS):
                if response["id"] == self._asked:
                    return object_at(response, "result")
        except Empty:
            self._send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": self._asked}})
        return {}


def folders_in(result: Message) -> "list[Path]":
    """Returns the local folders in the result of `roots/list`, and leaves out anything else."""
    import os
    import re
    from pathlib import Path
    from urllib.parse import unquote_to_bytes

    roots = result.get("roots")
    folders = []
    for root in roots if isinstance(roots, list) else ():
        address = re.match(r"(?i)file:(?://(?:localhost)?)?(/(?!/)[^?#]*)", str(object_at(root).get("uri")))
        if address is None:
            continue
        try:
            path = os.fsdecode(unquote_to_bytes(address[1]))
        except UnicodeError:
            continue
        if "\0" not in path and not re.match(r"[/\\]{2}", path):
            folders.append(Path(re.sub(r"^/(?=\w:)", "", path) if os.name == "nt" else path))
    return folders
