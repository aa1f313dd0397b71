"""Starts a stdio MCP server, talks to it and stops it again."""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from typing import IO, Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from ctxup.base.errors import CtxupError
from ctxup.net import faults
from ctxup.net.handshake import StdioEndpoint
from ctxup.net.jsonrpc import MAX_MESSAGE_BYTES, Deliver, Message, parse_messages, to_line

_SECONDS_TO_EXIT = 2.0
_STDERR_TAIL = 16 * 1024
_PIPE_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


def load_process_support() -> None:
    """Imports what starting a process needs. On Windows that is the MCP SDK, which can take many seconds at first."""
    if sys.platform == "win32":
        import mcp.os.win32.utilities  # noqa: F401


class ServerProcess:
    """Runs an MCP server as a child process, exactly as an editor would: with no variable of ours added."""

    def __init__(self, endpoint: StdioEndpoint, secrets: list[str]) -> None:
        self._endpoint = endpoint
        self._secrets = secrets
        self.name = faults.quote(endpoint.command, secrets)
        self.exit_code: int | None = None
        """Set only if the process exited by itself."""
        self.last_output = ""

    @contextlib.asynccontextmanager
    async def connect(self, deliver: Deliver, on_close: Callable[[], None]) -> AsyncIterator[Deliver]:
        """Starts the process and yields a function that sends it a message. Afterwards, stops it and its children."""

        async def send(message: Message) -> None:
            try:
                await process.stdin.send(to_line(message))
            except _PIPE_CLOSED:
                on_close()

        with tempfile.TemporaryFile() as log:
            process = await self._start(log)
            try:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._read, process, deliver, on_close)
                    yield send
                    tasks.cancel_scope.cancel()
            finally:
                has_time = anyio.current_effective_deadline() > anyio.current_time()
                with anyio.CancelScope(shield=True):
                    await self._stop(process, _SECONDS_TO_EXIT if has_time else 0)
                self.last_output = faults.quote(_last_stderr_line(log), self._secrets, 600) or self.last_output

    async def _start(self, log: Any) -> Any:
        endpoint = self._endpoint
        try:
            if sys.platform == "win32":
                from mcp.os.win32.utilities import create_windows_process

                path = next((value for name, value in endpoint.env.items() if name.upper() == "PATH"), "")
                program = shutil.which(endpoint.command, path=path) or endpoint.command
                return await create_windows_process(program, list(endpoint.args), dict(endpoint.env), log, endpoint.cwd)
            return await anyio.open_process(
                [endpoint.command, *endpoint.args],
                env=endpoint.env,
                cwd=endpoint.cwd,
                stderr=log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            if not os.path.isdir(endpoint.cwd):
                cause = f"{self.name} cannot be started: the folder {endpoint.cwd} does not exist."
                raise CtxupError(cause, code="cannot_start") from None
            if isinstance(error, FileNotFoundError):
                cause = f"The command {self.name} was not found."
                raise CtxupError(cause, "Install it, or give its full path.", code="no_command") from None
            reason = faults.quote(getattr(error, "strerror", None) or str(error), self._secrets)
            raise CtxupError(f"{self.name} cannot be started: {reason}.", code="cannot_start") from None

    async def _read(self, process: Any, deliver: Deliver, on_close: Callable[[], None]) -> None:
        lines = BufferedByteReceiveStream(process.stdout)
        with contextlib.suppress(*_PIPE_CLOSED, anyio.DelimiterNotFound):
            while True:
                line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
                messages = parse_messages(line)
                for message in messages:
                    await deliver(message)
                if not messages:  # Editors skip a stray line too.
                    self.last_output = faults.quote(line.decode(errors="replace"), self._secrets)
                await anyio.lowlevel.checkpoint()  # Or a flood of lines would outlast the deadline.
        on_close()

    async def _stop(self, process: Any, grace_seconds: float) -> None:
        """Closes the process's input, waits for it to exit, and then kills whatever is left of its process group."""
        with contextlib.suppress(*_PIPE_CLOSED), anyio.move_on_after(_SECONDS_TO_EXIT):
            await process.stdin.aclose()
        await _wait_for_exit(process, grace_seconds)
        self.exit_code = process.returncode
        if sys.platform == "win32":
            from mcp.os.win32.utilities import terminate_windows_process_tree

            await terminate_windows_process_tree(process)
        else:
            for stop_signal in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, stop_signal)
                await _wait_for_exit(process, _SECONDS_TO_EXIT / 2)
            with anyio.move_on_after(_SECONDS_TO_EXIT):
                await process.aclose()


async def _wait_for_exit(process: Any, seconds: float) -> None:
    # `process.wait()` would also wait for grandchildren that hold the pipes.
    deadline = anyio.current_time() + seconds
    while process.returncode is None and anyio.current_time() < deadline:
        await anyio.sleep(0.01)


def _last_stderr_line(log: IO[bytes]) -> str:
    """Returns the last line of stderr. If that line is indented, the line that it continues comes first."""
    start = max(0, log.seek(0, os.SEEK_END) - _STDERR_TAIL)
    log.seek(start)
    # A line that was cut may begin in the middle of a secret, where masking would miss it.
    lines = log.read(_STDERR_TAIL).decode(errors="replace").splitlines()[1 if start else 0 :]
    lines = [line for line in lines if line.strip()]
    if not lines or not lines[-1][0].isspace():
        return "".join(lines[-1:])
    head = next((line for line in reversed(lines) if not line[0].isspace()), "")
    return f"{head} {lines[-1]}"
