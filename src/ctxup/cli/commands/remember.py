"""`ctxup remember`: saves a lesson in one line."""

import os
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError, suggest
from ctxup.base.known_projects import has_hooks
from ctxup.base.provider_list import BUILT_IN_PROVIDER
from ctxup.cli.commands.memory import MemoryFlags, finish
from ctxup.cli.commands.memory_edit import DryRun, warn_outside_a_repository
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from ctxup.memory.library import Library


def remember(
    session: Session,
    text: Annotated[str, Argument(help="The rule, in quotes. Use single quotes if it has backticks.")],
    where: MemoryFlags,
    command: Annotated[
        list[str] | None,
        Option(
            metavar="WORDS", help="Pause a command with these words; repeatable. Default: those that the rule bans."
        ),
    ] = None,
    path: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Bring the rule when such a file is read or edited; repeatable.")
    ] = None,
    severity: Annotated[
        str, Option(metavar="LEVEL", help="critical, high, medium (the default) or low.", show_default=False)
    ] = "",
    title: Annotated[
        str,
        Option(metavar="TEXT", help="The same title again updates a lesson. Default: the rule.", show_default=False),
    ] = "",
    dry_run: DryRun = False,
) -> int:
    """Save a rule that every editor gets. A command that it bans is paused once, before it runs.

    \b
    Examples:
      ctxup remember 'Never run terraform destroy'
      ctxup remember 'Keep the lock file' --command 'uv sync !--frozen'
      ctxup remember 'Money is in cents' --path 'src/billing/**'
    """
    from ctxup.memory.model.lesson import Lesson
    from ctxup.memory.model.summary import SEVERITIES

    rule, level = text.strip(), severity.strip().lower()
    if not rule:
        raise UsageError("The rule is empty.", "For example: ctxup remember 'Never run terraform destroy'")
    if level and level not in SEVERITIES:
        raise UsageError(f"--severity cannot be '{severity}'.", suggest(level, SEVERITIES))
    library = where.open(session, dry_run=dry_run, command="remember")
    warn_outside_a_repository(session, library, where)
    globs = tuple(_from_project(session, library, each) for each in path) if path else None
    commands = tuple(command) if command else None
    saved = library.save_lesson(Lesson(title.strip() or rule, level, prevention=rule, commands=commands, paths=globs))

    store, triggers = saved.store, saved.triggers
    file = library.display_path(store, saved.name)
    verb = ("Would update" if dry_run else "Updated") if saved.updated else ("Would save" if dry_run else "Saved")
    session.say(f"{verb} {file}.")
    session.say(f"Every conversation starts with this rule. {triggers.effect(saved.severity)}".strip())
    if triggers.derived:
        session.say(("That was read from its wording. To change it, repeat this with --command; '' means none.", "dim"))
    elif not (triggers.commands or triggers.paths or command):
        session.say(("It pauses no command. To add one, repeat this with --command WORDS.", "dim"))
    if not has_hooks(str(session.host.state_dir), BUILT_IN_PROVIDER.server, None, str(session.host.cwd)):
        session.say(("This needs the memory's hooks, which no editor here has: `ctxup setup --provider local`.", "dim"))
    topic = {"name": saved.name, "path": file, "scope": store.scope, "severity": saved.severity}
    described = {"commands": list(triggers.commands), "paths": list(triggers.paths), "derived": triggers.derived}
    return finish(session, library, dry_run=dry_run, updated=saved.updated, topic={**topic, **described})


def _from_project(session: Session, library: "Library", glob: str) -> str:
    """Makes a path that was typed in a subfolder start at the project, if it names something only from there."""
    first, root = glob.replace("\\", "/").removeprefix("./").partition("/")[0], library.primary.root
    is_local = first and os.path.exists(session.host.cwd / first)
    if is_local and not library.primary.is_personal and (first in (".", "..") or not os.path.exists(f"{root}/{first}")):
        return os.path.normpath(session.host.cwd / glob)
    return glob
