"""`sync`: writes a project's files, or the user's own, from a manifest alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.commands.execute import Report, execute, execute_with_keys
from ctxup.intent.check import CheckedRequest
from ctxup.intent.drift import foreign_entries
from ctxup.intent.manifest import Manifest, needs_consent, read_manifest, read_manifest_file, unaccepted
from ctxup.intent.precedence import Chosen
from ctxup.intent.projects import MANIFEST_NAME, gone_note, projects_of
from ctxup.intent.request import Request
from ctxup.intent.resolution import project_owner
from ctxup.intent.resolve import resolve
from ctxup.parts.proposal import Messages, Problem, Proposal
from ctxup.providers.registry import PROVIDERS
from ctxup.state.context import Context

AskConsent = Callable[[Path, list[str]], bool]
"""Asks whether the user accepts these commands and addresses from the manifest at that path."""


def sync(context: Context, request: Request, ask_consent: AskConsent, *, is_check: bool) -> Report:
    manifests, messages = {}, Messages()
    for project in projects_of(context, request):
        if not project.is_dir():
            messages.notes.append(gone_note(project))
        try:
            if manifest := _manifest_of(request, project):
                if not is_check:
                    messages.notes += _require_consent(context, request, project, manifest, ask_consent)
                manifests[project] = manifest
        except CtxupError as error:
            messages.problems.append(Problem(error, project_owner("", project)))
    if request.scan and not (manifests or messages.problems):
        cause = f"No git repository below {request.scan} has a {MANIFEST_NAME}."
        raise CtxupError(cause, "Check --scan, or write one with `ctxup init --save-manifest`.", code="no_manifest")
    if not (manifests or messages.problems):
        messages.notes.append(f"No project that is set up has a {MANIFEST_NAME}. Run `ctxup sync` once in a new one.")

    checked = CheckedRequest(request, "check" if is_check else "sync", manifests=manifests, messages=messages)
    if is_check:  # It ignores the receipt, so that every machine gets the same answer.
        context = replace(Context.blank(context.host, context.track), unreachable=context.unreachable)
    report = execute(context, lambda context: resolve(context, checked).claim_all(context), dry_run=request.dry_run)
    report.problems += foreign_entries(report.plan)
    return report


def sync_user_level(context: Context, request: Request, file: Path | None, ask_consent: AskConsent) -> Report:
    """Applies a manifest to the user's own editors. The one in their config folder is theirs, and needs no consent."""
    from ctxup.intent.user_manifest import default_path, resolve_user_manifest

    path = context.host.path(file) if file else default_path(context)
    manifest = read_manifest_file(path, for_user=True)
    if manifest is None:
        fix = "Write one with `ctxup export` on a machine that is set up, or name one with --file."
        raise CtxupError(f"There is no manifest at {path}.", fix, code="no_manifest")
    needs_asking = path != default_path(context)
    messages = Messages(notes=_require_consent(context, request, path, manifest, ask_consent) if needs_asking else [])
    chosen = {PROVIDERS[name]: Chosen(settings, settings) for name, settings in manifest.providers.items()}
    asked = reduce(Settings.over, manifest.providers.values(), Settings())
    request = replace(request, editors=manifest.editors, settings=asked)
    checked = CheckedRequest(request, "set up", [None], chosen, messages=messages)

    def build(context: Context) -> Proposal:
        proposal = resolve_user_manifest(context, checked, manifest).claim_all(context)
        if needs_asking and (items := needs_consent(manifest)):
            proposal.choices.save_accepted(path, items)
        return proposal

    return execute_with_keys(context, build, dry_run=request.dry_run)


def _manifest_of(request: Request, project: Path) -> Manifest | None:
    manifest = read_manifest(project)
    if manifest is None and not request.has_many_projects:
        fix = "Write one with `ctxup setup --save-manifest`."
        raise CtxupError(f"{project} has no {MANIFEST_NAME}.", fix, code="no_manifest")
    return manifest


def _require_consent(
    context: Context, request: Request, project: Path, manifest: Manifest, ask_consent: AskConsent
) -> list[str]:
    """Raises unless the user accepts what is new in the manifest. A preview returns notes instead."""
    items = unaccepted(context.choices, project, manifest)
    path = project / MANIFEST_NAME if project.is_dir() else project
    if request.dry_run:
        return [f"A real run would ask you to accept: {item}" for item in items]
    if items and not ask_consent(path, items):
        listing = "".join(f"\n    {item}" for item in items)
        raise CtxupError(
            f"{path} asks your editors to:{listing}",
            "Nothing was written there. If you accept that, pass --trust.",
            code="untrusted",
        )
    return []
