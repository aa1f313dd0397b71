"""Builds the Typer application and turns whatever happens into an exit code."""

import io
import os
import sys
from dataclasses import replace
from importlib import import_module
from typing import Annotated, Literal

import typer

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.cli.binding import bind
from ctxup.cli.registry import COMMANDS, GROUPS
from ctxup.cli.session import CommonFlags, Session, print_version

INTERRUPTED = 130
_MENTION_UPDATES = frozenset(
    {"setup", "init", "configure", "sync", "add", "login", "whoami", "status", "doctor", "detect-editors", "history"}
    | {"update-configs", "update-rules", "update-hooks", "migrate-remote"}
)
_COMPLETION_VARIABLE = "_CTXUP_COMPLETE"

_HELP = """Give every AI coding editor on this machine a persistent memory.

\b
Start with `ctxup setup`; Enter is enough. From then on:
  ctxup remember "Never run X"   save a rule, and pause the command it bans
  ctxup memory list              see what is saved
  ctxup memory review            settle what needs a human
  ctxup handoff                  carry a task on in another editor
  ctxup list                     see the MCP servers in all your editors
  ctxup doctor                   find out why something does not work
  ctxup undo                     take back the last change
"""


class Application:
    """One run of the program. Remembers the session, so that an error is reported in its format."""

    def __init__(self, host: Host) -> None:
        self.session = Session(host, CommonFlags())
        self._completing_for = host if _COMPLETION_VARIABLE in host.env else None

    def build(self, only: str | None = None) -> typer.Typer:
        app = typer.Typer(
            help=_HELP,
            no_args_is_help=True,
            pretty_exceptions_enable=False,
            # Its flags can only come before a command.
            add_completion=only in (None, "--version") or bool(self._completing_for),
            context_settings={"help_option_names": ["-h", "--help"]},
        )
        app.callback()(self._before_command)
        groups: dict[str, typer.Typer] = {"": app}
        for name, listing in COMMANDS.items():
            if only not in (None, name.split()[0]):
                continue
            group, _, leaf = name.rpartition(" ")
            if group not in groups:
                groups[group] = typer.Typer(help=GROUPS[group], no_args_is_help=True)
                app.add_typer(groups[group], name=group, rich_help_panel=listing.panel)
            module, _, function = listing.target.partition(":")
            command = getattr(import_module(f"ctxup.cli.commands.{module}"), function)
            register = groups[group].command(
                leaf, rich_help_panel=None if group else listing.panel, hidden=listing.hidden
            )
            register(bind(name, command, self._open_session, self._completing_for))
        return app

    def _before_command(
        self,
        account_mode: Annotated[
            Literal["auto", "team", "personal"] | None,
            typer.Option(hidden=True),  # The commands that act as an account list it.
        ] = None,
        quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only problems.")] = False,
        verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Print details and tracebacks.")] = False,
        version: Annotated[
            bool, typer.Option("--version", callback=print_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        flags = CommonFlags(account_mode=account_mode, quiet=quiet, verbose=verbose)
        self.session = replace(self.session, flags=flags)

    def _open_session(self, flags: CommonFlags) -> Session:
        earlier = self.session.flags
        flags = replace(
            flags,
            account_mode=flags.account_mode or earlier.account_mode,
            quiet=flags.quiet or earlier.quiet,
            verbose=flags.verbose or earlier.verbose,
        )
        self.session = replace(self.session, flags=flags)
        return self.session

    def report(self, error: CtxupError) -> int:
        if self.session.flags.verbose:
            import traceback

            traceback.print_exc()
        self.session.show_error(error)
        self._emit(error)
        return error.exit_code

    def interrupted(self) -> int:
        self._emit(CtxupError("Interrupted.", code="interrupted"))
        return INTERRUPTED

    def _emit(self, error: CtxupError) -> None:
        if self.session.wants_json:
            details = {"code": error.code, "message": error.cause, "fix": error.fix}
            self.session.emit_json({"ok": False, "error": details})


def _command_named_first(arguments: list[str]) -> str | None:
    """The command, if it is the first argument. Then only its module has to be loaded."""
    known = {"--version", *(name.split()[0] for name in COMMANDS)}
    return arguments[0] if arguments and arguments[0] in known else None


def run(arguments: list[str], host: Host | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        application = Application(host or Host.current())
    except FileNotFoundError:
        print("error: The current folder no longer exists.\n  Change to another one.", file=sys.stderr)
        return 1
    if not arguments and _COMPLETION_VARIABLE not in application.session.host.env:
        arguments = ["overview"]
    try:
        command = typer.main.get_command(application.build(_command_named_first(arguments)))
        code = int(command.main(arguments, prog_name="ctxup", standalone_mode=False) or 0)
        if code == INTERRUPTED:
            return application.interrupted()
        _mention_update(application.session, arguments)
        return code
    except CtxupError as error:
        return application.report(error)
    except (KeyboardInterrupt, typer.Abort):
        return application.interrupted()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        return application.report(_explain(error, arguments, application))


def _mention_update(session: Session, arguments: list[str]) -> None:
    """Tells a person about a newer version, but never after a preview or a command that editors call."""
    if _MENTION_UPDATES.isdisjoint(arguments[:1]) or not session.can_prompt:
        return
    if session.flags.offline or session.flags.quiet or {"--dry-run", "--check"} & {*arguments}:
        return
    from ctxup.updates.notice import update_notice

    if notice := update_notice(session.host):
        session.warn((notice, "dim"))


def _explain(error: Exception, arguments: list[str], application: Application) -> CtxupError:
    from ctxup.cli.usage import asks_for_json, parser_error

    usage = parser_error(error, arguments)
    if usage is None:
        cause = f"Unexpected {type(error).__name__}: {error}"
        return CtxupError(cause, "Run again with -v for the traceback.", code="unexpected")
    application.session = replace(application.session, flags=CommonFlags(json=asks_for_json(arguments)))
    return usage
