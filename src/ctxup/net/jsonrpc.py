"""JSON-RPC messages as MCP uses them, and their form on stdio: one line of UTF-8 each.

The memory's server, the bridge and the handshake use this in place of the MCP SDK, which takes a second to import.
"""

import json
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from ctxup.base.errors import CtxupError

Message = dict[str, Any]
Deliver = Callable[[Message], Awaitable[None]]
"""Hands a message to the other side of a connection."""

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
NOT_A_MESSAGE = f"That is not a JSON-RPC message in one line of UTF-8, of up to {MAX_MESSAGE_BYTES // 2**20} MB."

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
"""The protocol's revisions that begin with `initialize`, oldest first."""
STATELESS_REVISIONS = ("2026-07-28",)
"""Those in which each request names its revision and the client's capabilities in `_meta`."""
REVISION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNDELIVERED = -32000
HEADER_MISMATCH = -32020
UNSUPPORTED_REVISION = -32022
WANTS_DISCOVERY = (UNSUPPORTED_REVISION, HEADER_MISMATCH, METHOD_NOT_FOUND, INVALID_PARAMS, INVALID_REQUEST)
"""The errors with which a server that speaks only the stateless revisions may answer `initialize`."""


class RpcError(Exception):
    """An error that is the answer to a request."""

    def __init__(self, code: int, text: str, data: Any = None) -> None:
        super().__init__(text)
        self.code = code
        self.data = data

    def response(self, request_id: Any) -> Message:
        data = {} if self.data is None else {"data": self.data}
        return {"jsonrpc": "2.0", "id": request_id, "error": {"code": self.code, "message": str(self), **data}}


def request(request_id: int | str, method: str, params: Message | None = None) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, **({} if params is None else {"params": params})}


def response(request_id: int | str, result: Message) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def error_response(request_id: Any, error: CtxupError, code: int = UNDELIVERED) -> Message:
    """Builds an error response that carries our error's code, cause and fix, so that they survive the bridge."""
    details = {"ctxup": {"code": error.code, "cause": error.cause, "fix": error.fix}}
    return RpcError(code, str(error), details).response(request_id)


def is_id(value: object) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)


def is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def is_message(value: Any) -> bool:
    """Whether a parsed value is a well-formed request, notification or response."""
    if not isinstance(value, dict) or value.get("jsonrpc") != "2.0":
        return False
    if "method" in value:
        has_params = isinstance(value.get("params"), dict | None)
        return isinstance(value["method"], str) and has_params and is_id(value.get("id", 0))
    match value:
        case {"error": {"code": int(), "message": str()}}:
            return value.get("id") is None or is_id(value["id"])
        case {"result": dict(), "id": request_id}:
            return is_id(request_id)
    return False


def id_for_error(value: Any) -> int | str | None:
    """The id under which to report a malformed message: its own if it is meant as a request, and otherwise none."""
    return value["id"] if isinstance(value, dict) and is_request(value) and is_id(value["id"]) else None


def object_at(value: Any, *keys: str) -> Message:
    """Returns the object that the keys lead to, or an empty one if there is anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def parse_message(content: bytes | str) -> Message:
    """Parses a JSON object. Returns an empty one if the content is anything else."""
    try:
        return object_at(json.loads(content))
    except (ValueError, RecursionError):
        return {}


def parse_messages(content: bytes | str) -> list[Message]:
    """Parses one message or a batch. Returns nothing unless all of it is well-formed."""
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError):
        return []
    messages = parsed if isinstance(parsed, list) else [parsed]
    return messages if all(map(is_message, messages)) else []


def to_line(message: Message | list[Message]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def claim_stdio() -> tuple[int, int]:
    """Returns descriptors for stdin and stdout that nothing else uses, such as a stray `print` or a child process."""
    source, sink = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # An editor may hand over non-blocking pipes, on which a pause would look like the end.
        os.set_blocking(source, True)
        os.set_blocking(sink, True)
    return source, sink


def read_lines(source: int) -> Iterator[bytes]:
    """Yields each line that is not blank, without a byte order mark. A line that is too long arrives empty."""
    try:
        with open(source, "rb", closefd=False) as stream:
            while line := stream.readline(MAX_MESSAGE_BYTES):
                if len(line) == MAX_MESSAGE_BYTES and not line.endswith(b"\n"):
                    while (rest := stream.readline(2**20)) and not rest.endswith(b"\n"):
                        pass
                    yield b""
                elif line := line.removeprefix(b"\xef\xbb\xbf").strip():
                    yield line
    except OSError:
        return


def write_all(sink: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(sink, rest) :]
