"""The terminal's part in `add --from` and `add --registry`: reading the snippet, asking for values, and confirming."""

import sys
from collections.abc import Mapping

from ctxup.base import disk
from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.terminal_text import one_line
from ctxup.cli.session import Session
from ctxup.commands.add_from import Completed
from ctxup.formats.text import decode_lossy
from ctxup.parts.proposal import Messages
from ctxup.secrets.recognition import mask
from ctxup.servers.definition import describe_exactly
from ctxup.servers.sources.drafts import Ask, Input
from ctxup.servers.sources.mcp_registry import McpRegistry
from ctxup.servers.sources.snippet import MAX_SNIPPET_SIZE


def open_registry(session: Session, url: str | None, *, allow_http: bool) -> McpRegistry:
    if session.flags.offline:
        raise UsageError("The registry cannot be read without the network.", "Leave out --offline.")
    return McpRegistry(session.host, url, allow_http=allow_http)


def snippet_text(session: Session, source: str) -> str:
    if source == "-":
        if sys.stdin.isatty():
            end = "Ctrl-Z and Enter" if session.host.system == "windows" else "Ctrl-D"
            session.warn(f"Paste the snippet, then press {end} on an empty line.")
        binary = getattr(sys.stdin, "buffer", None)
        return decode_lossy(binary.read(4 * MAX_SNIPPET_SIZE + 1)) if binary else sys.stdin.read(MAX_SNIPPET_SIZE + 1)
    if source.lstrip().startswith(("{", '"')):
        return source
    path = session.host.path(source)
    # A shell's `<(...)` is a pipe.
    data = path.read_bytes() if path.is_fifo() else disk.read_bytes(path)
    if data is None:
        raise UsageError(f"There is no file {one_line(mask(source))}.", "Give the snippet's file, or - to paste it.")
    return decode_lossy(data)


def asker(session: Session) -> Ask | None:
    def ask(name: str, wanted: Input) -> str:
        import questionary

        question = f"{name} ({one_line(wanted.description, 100)}):" if wanted.description else f"{name}:"
        if wanted.choices:
            choices = [questionary.Choice(one_line(each), each) for each in dict.fromkeys(wanted.choices)]
            return str(questionary.select(question, choices).unsafe_ask())
        if wanted.secret:
            return str(questionary.password(question).unsafe_ask()).strip()
        return str(questionary.text(question, one_line(wanted.default or "")).unsafe_ask()).strip()

    return ask if session.can_prompt else None


def confirm_command(
    session: Session, servers: Mapping[str, Completed], messages: Messages, *, is_preview: bool
) -> None:
    """Shows what a registry's server would run, whatever the flags. On a terminal the user has to accept it."""
    for name, (server, secrets) in servers.items():
        session.warn((f"{name} will ", "bold"), describe_exactly(server, secrets.values()))
    if session.can_prompt and not is_preview:
        import questionary

        while messages.warnings:
            session.show_warning(messages.warnings.pop(0))
        if not questionary.confirm("Add it to your editors?", default=False).unsafe_ask():
            raise CtxupError("Nothing was added.", code="declined")
