"""Groups of flags that several commands share, and the Request that they make."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.frozen import frozen
from ctxup.base.provider_list import LISTED_PROVIDERS
from ctxup.base.settings import Settings
from ctxup.cli.session import Session
from ctxup.editors.registry import editor_ids
from ctxup.intent.request import Request, ScopeOption
from ctxup.providers.registry import provider_named
from ctxup.secrets.recognition import mask

_WHERE = "Where"
_MAX_KEY_INPUT = 64 * 1024
_PROVIDER_NAMES = ", ".join(f"{each.id} ({each.gloss})" if each.gloss else each.id for each in LISTED_PROVIDERS)


ProviderFlag = Annotated[
    str | None,
    Option("--provider", metavar="NAME", help=f"One of {_PROVIDER_NAMES}.", rich_help_panel=_WHERE),
]
EditorsFlag = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help="Editor ids, detected or all. Default: those saved, else those found.",
        rich_help_panel=_WHERE,
    ),
]
KeyStdinFlag = Annotated[bool, Option("--api-key-stdin", help="Read the key from standard input.")]
NoBrowserFlag = Annotated[bool, Option("--no-browser", help="Print the sign-in address without opening it.")]
ReplaceFlag = Annotated[bool, Option("--replace", help="Also replace another installer's entry that git tracks.")]


@frozen
class Targets:
    editors: EditorsFlag = None
    scope: Annotated[
        ScopeOption | None, Option(metavar="SCOPE", help="global, project or all.", rich_help_panel=_WHERE)
    ] = None
    project_path: Annotated[
        Path | None,
        Option(metavar="DIR", help="The project. Default: this git root.", rich_help_panel=_WHERE),
    ] = None
    all_projects: Annotated[
        bool, Option("--all-projects", help="Every project that was set up.", rich_help_panel=_WHERE)
    ] = False
    only_configured: Annotated[
        bool, Option("--only-configured", help="Use only the editors that are already set up.", rich_help_panel=_WHERE)
    ] = False


@frozen
class Preview:
    dry_run: Annotated[bool, Option("--dry-run", help="Show the diff, with keys hidden, and write nothing.")] = False
    check: Annotated[bool, Option("--check", help="As --dry-run, but exit 1 if anything would change.")] = False

    @property
    def only(self) -> bool:
        return self.dry_run or self.check


@frozen
class ReadOnly:
    """For a command that writes nothing anyway, so that a script can pass --dry-run to all."""

    dry_run: Annotated[bool, Option("--dry-run", hidden=True)] = False


def key_from_stdin(asked: bool) -> str | None:
    if not asked:
        return None
    if sys.stdin.isatty():
        import getpass

        return getpass.getpass("Key (not shown): ")
    text = sys.stdin.read(_MAX_KEY_INPUT)
    if not text.strip():
        raise UsageError("--api-key-stdin got nothing.", 'Pipe the key in: printf %s "$KEY" | ctxup ...')
    return text


def _editors(session: Session, command: str, typed: str | None) -> tuple[str, ...] | None:
    editors = None if typed is None else editor_ids(typed, host=session.host)
    # `setup` can save its choices for later. To any other command, no editors would mean all of them.
    if editors == () and command != "setup":
        fix = "Name yours, as in --editors claude,cursor. `ctxup detect-editors` lists them all."
        raise CtxupError("--editors detected found no editor on this machine.", fix, code="no_editors")
    return editors


def make_request(
    session: Session,
    command: str,
    default_scope: ScopeOption,
    targets: Targets | None = None,
    preview: Preview | None = None,
    provider: str | None = None,
    settings: Settings | None = None,
    **others: Any,
) -> Request:
    targets = targets or Targets()
    names_projects = targets.all_projects or targets.project_path or others.get("scan")
    if sum(map(bool, (targets.all_projects, targets.project_path, others.get("scan")))) > 1:
        raise UsageError("--project-path, --all-projects and --scan each choose the projects.", "Give only one.")
    if names_projects and targets.scope == "global":
        raise UsageError("--scope global leaves projects out, but a project was named.", "Use --scope all or project.")
    return Request(
        command=command,
        scope=targets.scope or ("all" if names_projects and default_scope == "global" else default_scope),
        provider=None if provider is None else provider_named(provider).id,
        editors=_editors(session, command, targets.editors),
        only_configured=targets.only_configured,
        project_path=targets.project_path,
        all_projects=targets.all_projects,
        settings=Settings(account_mode=session.flags.account_mode).over(settings or Settings()),
        dry_run=bool(preview and preview.only),
        offline=session.flags.offline,
        **others,
    )


def check_secret_names(names: Sequence[str]) -> None:
    """Refuses `--secret NAME=VALUE`, as a name is shown and written into files. The error never quotes it."""
    if any(mask(name) != name or not re.fullmatch(r"[\w.-]+", name) for name in names):
        raise UsageError(
            "--secret takes only the name, so that the value stays out of your shell's history.",
            'Type the value when asked, or pipe it in: printf %s "$TOKEN" | ctxup ... --secret NAME',
        )
