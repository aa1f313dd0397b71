"""`setup` and `init`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from ctxup.base.errors import UsageError
from ctxup.base.settings import AUTH, Settings
from ctxup.cli import flags
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session
from ctxup.intent.request import Request
from ctxup.providers.loaded import BUILT_IN

NoVerifyFlag = Annotated[bool, Option("--no-verify", help="Skip the MCP handshake.")]
SaveManifestFlag = Annotated[bool, Option("--save-manifest", help="Write ctxup.toml, for teammates to sync.")]


def setup(
    session: Session,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    provider: flags.ProviderFlag = None,
    preauth: Annotated[bool, Option("--preauth", help="The same as --auth inline.")] = False,
    api_key_stdin: flags.KeyStdinFlag = False,
    no_browser: flags.NoBrowserFlag = False,
    account_only: Annotated[bool, Option("--account-only", help="The same as --scope global.")] = False,
    scan: Annotated[Path | None, Option(metavar="DIR", help="Every git repository below DIR.")] = None,
    no_verify: NoVerifyFlag = False,
    replace_tracked: flags.ReplaceFlag = False,
    save_manifest: SaveManifestFlag = False,
) -> int:
    """Sign in, link, write entries, rules and hooks, and verify them.

    On a terminal this is the wizard; flags answer its questions in advance.

    \b
    Examples:
      ctxup setup
      ctxup setup --yes --provider local --editors claude,cursor
      printf %s "$KEY" | ctxup setup --yes --api-key-stdin
      ctxup setup --provider notarium --url https://notes.example.com
      ctxup setup --yes --scan ~/src --dry-run
    """
    if preauth and settings[AUTH] not in (None, "inline"):
        raise UsageError(f"--preauth means --auth inline, not {settings[AUTH]}.", "Give only one of them.")
    if account_only and targets.scope not in (None, "global"):
        raise UsageError(f"--account-only means --scope global, not {targets.scope}.", "Give only one of them.")
    if account_only and (targets.project_path or targets.all_projects or scan):
        raise UsageError("--account-only leaves projects out, but a project was named.", "Give only one of them.")
    request = make_request(
        session,
        "setup",
        "project" if save_manifest else "all",
        replace(targets, scope="global") if account_only else targets,
        preview,
        provider,
        settings.changed(AUTH, "inline") if preauth else settings,
        key=flags.key_from_stdin(api_key_stdin),
        scan=scan,
        verify=not no_verify,
        replace=replace_tracked,
        save_manifest=save_manifest,
    )
    return run_setup(session, request, preview, browser=not no_browser, scope_given=bool(targets.scope))


def init(
    session: Session,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    no_verify: NoVerifyFlag = False,
    replace_tracked: flags.ReplaceFlag = False,
    save_manifest: SaveManifestFlag = False,
) -> int:
    """Give this project the built-in memory, in files that teammates share.

    The same as: ctxup setup --provider local --scope project

    \b
    Examples:
      ctxup init
      ctxup init --yes --editors claude,codex --save-manifest
    """
    if targets.scope not in (None, "project"):
        raise UsageError("init is for a project.", f"Use `ctxup setup --provider local --scope {targets.scope}`.")
    request = make_request(
        session,
        "init",
        "project",
        targets,
        preview,
        BUILT_IN.id,
        settings,
        verify=not no_verify,
        replace=replace_tracked,
        save_manifest=save_manifest,
    )
    return run_setup(session, request, preview, browser=False)


def run_setup(session: Session, request: Request, preview: Preview, *, browser: bool, scope_given: bool = True) -> int:

    from ctxup.commands.setup import setup as set_up

    is_wizard = session.can_prompt and not preview.check
    if is_wizard:
        from ctxup.cli.wizard.flow import run_wizard

        answered = run_wizard(session, request, browser=browser, scope_given=scope_given)
        if answered is None:
            session.say("Cancelled. No editor's file was changed.")
            return 1
        request = answered
    report = set_up(open_context(session), request)
    code = finish(session, report, preview)
    if is_wizard and report.ok and not report.dry_run and len(report.importable) == 1:
        from ctxup.cli.commands.memory_import import offer_import

        # After a user-level setup, Enter must change nothing that git sees.
        offer_import(session, report.importable[0], preselected=request.scope != "global")
    if is_wizard and report.ok and not report.dry_run and report.reviewable:
        from ctxup.cli.commands.memory_review import offer_rules

        offer_rules(session, report.reviewable[0])
    return code
