"""`copy`, `disable` and `enable`."""

from typing import Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.terminal_text import one_line
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session
from ctxup.commands.manage_servers import copy_servers, set_enabled
from ctxup.editors.registry import editor_ids
from ctxup.intent.servers.copy import CopySelection
from ctxup.servers.copies import server_behind
from ctxup.servers.definition import describe
from ctxup.servers.inventory import FoundEntry

NameArgument = Annotated[str, Argument(help="The server's name, as `ctxup list` shows it.")]


def copy(
    session: Session,
    targets: Targets,
    preview: Preview,
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="The servers to copy.")] = None,
    source: Annotated[
        str | None, Option("--from", metavar="EDITOR", help="Copy this editor's entry, over any that differ.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Copy every server.")] = False,
) -> int:
    """Give your editors a server that one of them has.

    A server stays at its level, user or project, unless --scope names the other.

    \b
    Examples:
      ctxup copy --all --dry-run
      ctxup copy github --from cursor --editors claude,codex
    """
    if bool(names) == every:
        raise UsageError("copy needs either the servers' names or --all.", "`ctxup list` shows the names.")
    sources = () if source is None else editor_ids(source)
    if len(sources) > 1:
        raise UsageError("--from takes one editor.", "Name the editors that get the copy with --editors.")

    def choose(name: str, versions: list[list[FoundEntry]]) -> FoundEntry | None:
        if not session.can_prompt:
            return None
        import questionary

        labels = [
            one_line(f"{version[0].editor.name}: {describe(server_behind(session.host, version[0]))}", 74)
            for version in versions
        ]
        choices = [questionary.Choice(label, number) for number, label in enumerate(labels)]
        question = f"The copies of {one_line(name, 30)} differ. Which should all editors get?"
        return versions[int(questionary.select(question, choices).unsafe_ask())][0]

    command = one_line(f"copy {' '.join(names or ['--all'])}")
    request = make_request(session, command, "all", targets, preview)
    selection = CopySelection(names or (), next(iter(sources), None), choose)
    return finish(session, copy_servers(open_context(session), request, selection), preview)


def disable(session: Session, name: NameArgument, targets: Targets, preview: Preview) -> int:
    """Turn an MCP server off in every editor, losing nothing.

    \b
    Example:
      ctxup disable github
    """
    request = make_request(session, f"disable {one_line(name)}", "all", targets, preview)
    return finish(session, set_enabled(open_context(session), request, name, enabled=False), preview)


def enable(session: Session, name: NameArgument, targets: Targets, preview: Preview) -> int:
    """Turn a disabled MCP server on again.

    \b
    Example:
      ctxup enable github --editors cursor
    """
    request = make_request(session, f"enable {one_line(name)}", "all", targets, preview)
    return finish(session, set_enabled(open_context(session), request, name, enabled=True), preview)
