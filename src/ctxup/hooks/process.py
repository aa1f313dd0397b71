"""Runs `ctxup hook`: reads the payload from stdin and prints exactly one reply.

A hook must never block the editor by accident. After any error or a timeout, it prints the neutral reply and exits 0.
"""

import _thread
import json
import os
import sys
import time

from ctxup.hooks.event import BEFORE_TOOL, EVENTS
from ctxup.hooks.invocation import Invocation
from ctxup.hooks.protocol import HookProtocol, load_protocol
from ctxup.hooks.turn import Machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

MAX_PAYLOAD_BYTES = 16 * 1024 * 1024
_TIMEOUT_SECONDS = 7.0
# When ctxup is installed as `contextstream-mcp`, it also gets that program's hook commands, with unknown events.
# Antigravity (its payload has `toolCall`) blocks a tool on an empty reply, so there we leave the decision to the user.
_ASK_THE_USER = '{"decision":"ask"}'


def answer_and_exit(arguments: list[str]) -> "NoReturn":
    invocation = Invocation.parse(arguments)
    neutral = _neutral_reply(invocation)
    reply_lock = _thread.allocate_lock()

    def finish(output: str, code: int) -> "NoReturn":
        # The lock is never released, so the timer thread and the main thread cannot both reply.
        reply_lock.acquire()
        try:
            # When the exit code carries a denial, the editor reads the reason from stderr.
            stream = sys.stderr if code else sys.stdout
            stream.buffer.write(output.encode("utf-8", "replace") + b"\n" if output else b"")
            stream.buffer.flush()
        finally:
            # Threads may still be waiting for the network, and a tidy shutdown costs milliseconds.
            os._exit(code)

    def give_up() -> None:
        time.sleep(_TIMEOUT_SECONDS)
        finish(neutral, 0)

    try:
        _thread.start_new_thread(give_up, ())
        reply = answer(invocation, _read_input(), Machine.current(invocation.state_dir))
    except BaseException:
        if os.environ.get("CTXUP_HOOKS", "").lower() == "debug":
            sys.excepthook(*sys.exc_info())
        reply = neutral, 0
    finish(*reply)


def answer(invocation: Invocation, data: bytes, machine: Machine) -> tuple[str, int]:
    """Returns the reply to a payload, and the exit code."""
    neutral = _neutral_reply(invocation), 0
    payload = _parse(data)
    if payload is None:
        return neutral
    if invocation.event not in EVENTS:
        return (_ASK_THE_USER, 0) if "toolCall" in payload else neutral
    if machine.is_off("CTXUP_HOOKS"):
        return neutral
    try:
        protocol = load_protocol(load_protocol(invocation.editor).real_caller(payload, machine.env))
    except LookupError:
        return neutral
    details = protocol.parse(invocation.event, payload)
    if details is None:
        return neutral

    from ctxup.hooks.decision import decide

    context, denial = decide(invocation, protocol, details, machine)
    if denial and invocation.event == BEFORE_TOOL:
        return protocol.denial(denial)
    if context := protocol.within_limit(context):
        return protocol.reply(invocation.event, details, context), 0
    return protocol.neutral, 0


def _neutral_reply(invocation: Invocation) -> str:
    try:
        return load_protocol(invocation.editor).neutral
    except LookupError:
        return HookProtocol.neutral


def _read_input() -> bytes:
    """Reads stdin to the end, so that the editor's write never fails. Returns nothing if it is over the limit."""
    if os.isatty(0):
        return b""
    chunks, size = [], 0
    while chunk := os.read(0, 64 * 1024):
        size += len(chunk)
        if size <= MAX_PAYLOAD_BYTES:
            chunks.append(chunk)
    return b"".join(chunks) if size <= MAX_PAYLOAD_BYTES else b""


def _parse(data: bytes) -> dict[str, object] | None:
    """Parses a payload leniently, as Windows shells may add a BOM or re-encode it. None means that it is unusable."""
    try:
        payload = json.loads(_decode(data), strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) and payload else None


def _decode(data: bytes) -> str:
    # Nearly every payload is UTF-8 without a BOM, and for those we can skip the import.
    if data.startswith(b"{"):
        return data.decode("utf-8", "replace")
    from ctxup.formats.text import decode_lossy

    return decode_lossy(data)
