"""`sync`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ctxup.base.errors import UsageError
from ctxup.cli import flags
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session
from ctxup.state.context import Context


def sync(
    session: Session,
    preview: Preview,
    project_path: Annotated[Path | None, Option(metavar="DIR", help="The project. Default: this git root.")] = None,
    all_projects: Annotated[bool, Option("--all-projects", help="Every known project with a manifest.")] = False,
    scan: Annotated[Path | None, Option(metavar="DIR", help="Every git repository below DIR with a manifest.")] = None,
    scope: Annotated[
        Literal["project", "global"],
        Option("--scope", metavar="SCOPE", help="project, or global for your own editors."),
    ] = "project",
    file: Annotated[
        Path | None,
        Option(metavar="PATH", help="With --scope global: the manifest. Default: the one in ctxup's config folder."),
    ] = None,
    trust: Annotated[bool, Option("--trust", help="Accept the manifest's commands and URLs.")] = False,
    replace_tracked: flags.ReplaceFlag = False,
) -> int:
    """Apply a ctxup.toml. Needs no key and no network.

    \b
    Examples:
      ctxup sync
      ctxup sync --check     in CI: exit 1 and the diff if a file has drifted
      ctxup sync --scan ~/src
      ctxup sync --scope global     your own setup, as `ctxup export` printed it
    """

    from ctxup.commands.sync import sync as run_sync
    from ctxup.commands.sync import sync_user_level

    def consent(manifest: Path, items: list[str]) -> bool:
        if trust or not session.can_prompt:
            return trust
        import questionary

        session.say((f"{session.host.pretty(manifest)} asks your editors to:", "bold"))
        for item in items:
            session.say(f"  {item}")
        return bool(questionary.confirm("Accept?", default=False).unsafe_ask())

    if file and scope != "global":
        raise UsageError("--file is for a manifest of your own editors.", "Add --scope global.")
    targets = Targets(scope=scope, project_path=project_path, all_projects=all_projects)
    request = make_request(session, "sync", "project", targets, preview, scan=scan, replace=replace_tracked)
    if scope == "global":
        return finish(session, sync_user_level(open_context(session), request, file, consent), preview)
    context = Context.blank(session.host) if preview.check and not all_projects else open_context(session)
    return finish(session, run_sync(context, request, consent, is_check=preview.check), preview)
