"""What every command is given: the host, the flags that work everywhere, and the output functions."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TextIO

from typer import Exit, Option

from ctxup import __version__
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import printable
from ctxup.secrets.known import known_keys

SCHEMA_VERSION = 1
_PANEL = "Everywhere"

Line = str | tuple[str, str]
"""Plain text, or text and the Rich style to show it in."""


def print_version(asked: bool) -> None:
    if asked:
        print(f"ctxup {__version__}")
        raise Exit


@frozen
class CommonFlags:
    yes: Annotated[bool, Option("--yes", "-y", "--non-interactive", help="Never prompt.", rich_help_panel=_PANEL)] = (
        False
    )
    format: Annotated[
        Literal["text", "json", "table"],  # "table" is the vendor's word for text.
        Option(metavar="FORMAT", help="text, or json: one object on stdout.", rich_help_panel=_PANEL),
    ] = "text"
    json: Annotated[bool, Option("--json", help="Short for --format json.", rich_help_panel=_PANEL)] = False
    offline: Annotated[bool, Option("--offline", help="Make no network call.", rich_help_panel=_PANEL)] = False
    account_mode: Annotated[
        Literal["auto", "team", "personal"] | None,
        Option(
            metavar="MODE",
            help="The account to act as, if the service has teams: auto, team or personal.",
            rich_help_panel=_PANEL,
        ),
    ] = None
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only problems.", rich_help_panel=_PANEL)] = False
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Print details and tracebacks.", rich_help_panel=_PANEL)
    ] = False
    version: Annotated[bool, Option("--version", callback=print_version, is_eager=True, hidden=True)] = False


@frozen
class Session:
    host: Host
    flags: CommonFlags

    @property
    def wants_json(self) -> bool:
        return self.flags.json or self.flags.format == "json"

    @property
    def can_prompt(self) -> bool:
        return not (self.flags.yes or self.wants_json) and sys.stdin.isatty() and sys.stdout.isatty()

    def say(self, *parts: Line) -> None:
        """One line of the result. Silent with --quiet and --json."""
        if not (self.flags.quiet or self.wants_json):
            _write(sys.stdout, self._masked(parts))

    def warn(self, *parts: Line) -> None:
        """One line on stderr, whatever the flags."""
        _write(sys.stderr, self._masked(parts))

    def show_warning(self, text: str) -> None:
        self.warn(("warning: ", "yellow"), text)

    def show_error(self, error: CtxupError, lead: str = "") -> None:
        self.warn(("error: ", "bold red"), lead, error.cause)
        if error.fix:
            self.warn("  ", error.fix)

    def emit_json(self, result: Mapping[str, Any], *, with_keys: bool = False) -> None:
        text = json.dumps({"schema_version": SCHEMA_VERSION, **result}, indent=2, default=str)
        print(text if with_keys else known_keys(self.host.state_dir).mask(text))

    def _masked(self, parts: tuple[Line, ...]) -> tuple[Line, ...]:
        """Hides the stored keys, so that no command has to remember to."""
        mask = known_keys(self.host.state_dir).mask
        return tuple(mask(part) if isinstance(part, str) else (mask(part[0]), part[1]) for part in parts)


def _write(stream: TextIO, parts: tuple[Line, ...]) -> None:
    styled = [(printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts]
    if not stream.isatty():
        # A pipe gets no colour, so it need not wait for Rich to load.
        print("".join(text for text, _ in styled), file=stream, flush=True)
        return
    from rich.console import Console
    from rich.text import Text

    Console(file=stream, highlight=False).print(Text.assemble(*styled), soft_wrap=True)


def error_json(error: CtxupError) -> dict[str, str]:
    return {"code": error.code, "message": error.cause, "fix": error.fix}
