"""`setup` and `init`: check the request, sign in, link, write every part, and verify the result."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.project_root import find_root
from ctxup.base.settings import ADDRESSES, AUTH, HOOKS, KEYLESS, RULES, TRANSPORT, URL, Layers, Setting, Settings
from ctxup.commands.execute import Report, SideEffect, execute_with_keys
from ctxup.commands.memory_import import mention_notes_to_import
from ctxup.commands.memory_review import mention_rules_to_pause
from ctxup.commands.sign_in import SignIn, find_key, no_key_error
from ctxup.commands.tool_names import local_server_settings, remote_server_settings
from ctxup.editors.registry import EDITORS
from ctxup.intent.check import CheckedRequest, check_setup
from ctxup.intent.drift import foreign_entries
from ctxup.intent.precedence import check_transport, known_link, settings_at
from ctxup.intent.projects import MANIFEST_NAME
from ctxup.intent.request import Request
from ctxup.intent.resolution import project_owner
from ctxup.intent.resolve import Account, resolve
from ctxup.intent.selection import editors_to_set_up
from ctxup.parts.base import PROJECT_FILES, Installation
from ctxup.parts.hooks import HooksPart
from ctxup.parts.proposal import Problem, Proposal
from ctxup.parts.rules import RulesPart
from ctxup.providers.base import Findings, Lookup, Provider
from ctxup.providers.loaded import BUILT_IN
from ctxup.state.context import Context


def setup(context: Context, request: Request) -> Report:
    checked = check_setup(context, request)
    (provider,) = checked.chosen
    checked, projects = _read_projects(context, checked, provider)
    with context.waiting("Preparing"):
        service = _ask_service(context, checked, provider, projects)

    def build(context: Context) -> Proposal:
        resolution = resolve(context, checked, {provider: service.account()})
        proposal = resolution.claim_all(context)
        if proposal.is_empty(context) and not proposal.messages.problems and request.editors != ():
            fix = "Some editors take only rules, and some have no project files. Check --editors, --scope and --rules."
            raise CtxupError("That leaves nothing to write for those editors.", fix, code="nothing_to_write")
        proposal.messages.notes[:0] = service.notes()
        _explain(context, proposal, request, resolution.installations)
        return proposal

    report = execute_with_keys(context, build, dry_run=request.dry_run, side_effects=service.side_effects(context))
    report.saves_settings |= request.editors == ()
    if request.save_manifest:
        report.problems += foreign_entries(report.plan)
    if request.verify and not request.dry_run:
        _verify(context, report, provider, offline=request.offline)
    if report.ok and not request.dry_run:
        project = next(iter(projects)) if len(projects) == 1 else None
        if request.editors != ():
            report.welcome = provider.welcome(context.host, project, service.lookup.settings)
        report.notes += provider.local_data.after_saving(context.host, checked.chosen[provider].settings, context.track)
    if provider is BUILT_IN:
        # A user-level setup also serves the repository that it is run in.
        here = find_root(context.host.cwd.resolve(), context.host.home)
        if report.ok and request.editors != () and _turns_on_editor_memory(report):
            report.notes.append(
                "Your other editors get the notes that Claude Code keeps for itself. "
                "`ctxup configure --editor-memory off` stops that."
            )
        served = list(projects) or ([Path(here)] if here else [])
        mention_notes_to_import(context.host, report, served)
        mention_rules_to_pause(context.host, report, served)
        if report.welcome and not projects and not any(report.reviewable):
            # The installer runs in ctxup's own checkout, so the user's repositories have not been looked at.
            report.steps.append("In each repository, run `ctxup memory review` to pause what its AGENTS.md bans.")
    return report


def _turns_on_editor_memory(report: Report) -> bool:
    newly_saved = (report.plan.choices.get(BUILT_IN.server) or {}).get("settings") or {}
    return newly_saved.get("editor_memory") is True


@dataclass
class _ServiceAnswers:
    """What the service has said. Getting it changed nothing, here or on the server."""

    signed_in: SignIn
    discovered: Settings
    lookup: Lookup
    findings: Findings

    def account(self) -> Account:
        return Account(self.signed_in.key, self.findings.account.over(self.discovered), self.findings.projects)

    def notes(self) -> list[str]:
        title, account = self.signed_in.provider.title, self.signed_in.account
        return [f"Signed in to {title} as {account}.", *self.findings.notes] if account else list(self.findings.notes)

    def side_effects(self, context: Context) -> list[SideEffect]:
        def change_server() -> list[str]:
            if self.signed_in.unsaved:
                context.store.probe()  # Nothing is created for a key that cannot then be stored.
            self.findings = self.signed_in.provider.look_up(self.lookup._replace(may_change=True))
            return []

        saving = self.signed_in.side_effects(context)
        return [change_server, *saving] if self.findings.needs_changes else saving


def _read_projects(
    context: Context, checked: CheckedRequest, provider: Provider
) -> tuple[CheckedRequest, dict[Path, Settings]]:
    """Reads what is known of each project. One whose link file is damaged is reported and left out."""
    projects = {}
    for project in filter(None, checked.scopes):
        try:
            link = known_link(context.choices, provider, project)
            projects[project] = link.over(settings_at(context.choices, provider, project, Settings()))
        except CtxupError as error:
            checked.messages.problems.append(Problem(error, project_owner(provider.server, project)))
    return replace(checked, scopes=[scope for scope in checked.scopes if scope is None or scope in projects]), projects


def _ask_service(
    context: Context, checked: CheckedRequest, provider: Provider, projects: dict[Path, Settings]
) -> _ServiceAnswers:
    request, choices, server = checked.request, context.choices, provider.server
    chosen, saved = checked.chosen[provider].settings, choices.settings(server)
    at_user_level = None in checked.scopes
    for_project = Settings() if at_user_level else next(iter(projects.values()), Settings())
    layers = Layers(chosen=chosen, saved=for_project.over(saved))
    in_force = layers.merged()
    # The local transport has to be allowed on every run, even if it was saved.
    check_transport(context, provider, in_force)

    signed_in = find_key(context, provider, chosen, request.key)
    if request.without_key:
        signed_in = SignIn(provider, signed_in.addresses)
    discovered = _authenticate(context, request, signed_in, in_force)
    if provider.needs_account:
        # The addresses of a key that was stored earlier are saved like chosen ones, unless they are the usual.
        unusual = [each for each in ADDRESSES if signed_in.addresses[each] != provider.defaults[each]]
        discovered = discovered.over(signed_in.addresses.only(*unusual))
    in_force = layers._replace(discovered=discovered, key_addresses=signed_in.addresses).merged()

    key = signed_in.key.reveal() if signed_in.key and provider.needs_account and not request.offline else None
    if key and request.verify and provider.tools.names_vary and in_force[TRANSPORT] != "local":
        signed_in.refuse_if_assumed(URL)
        discovered = remote_server_settings(context, provider, str(in_force[URL]), key).over(discovered)

    elif provider.tools.names_vary and in_force[TRANSPORT] == "local":
        discovered = local_server_settings(context, request, provider, checked.scopes, in_force, key).over(discovered)

    user_level_editors = editors_to_set_up(context, request, server, None) if at_user_level else ()
    lookup = Lookup(
        context.host,
        key,
        online=not request.offline,
        chosen=chosen,
        settings=in_force,
        projects=projects if request.link else {},
        saved=saved,
        saved_projects={project: choices.scope(server, project).settings for project in context.projects},
        rewrites_all_user_entries=set(choices.scope(server, None).editors) <= set(user_level_editors),
        is_preview=request.dry_run,
    )
    return _ServiceAnswers(signed_in, discovered, lookup, provider.look_up(lookup))


def _authenticate(context: Context, request: Request, signed_in: SignIn, settings: Settings) -> Settings:
    """Makes sure that the editors will get in, and returns what that showed about the server."""
    provider = signed_in.provider
    if not (provider.needs_account or signed_in.unsaved):
        return Settings()
    if signed_in.key:
        try:
            if not request.offline:
                signed_in.check(context)
            return Settings(keyless=False) if settings[KEYLESS] else Settings()
        except CtxupError as error:
            # The editors' own sign-in does not depend on a key that happens to be lying around.
            if error.code != "unauthorized" or settings[AUTH] != "oauth" or request.key:
                raise
            signed_in.key = signed_in.unsaved = None
    if settings[AUTH] in ("oauth", "env") or (settings[KEYLESS] and (request.offline or request.dry_run)):
        return Settings()
    if provider.accounts.may_be_keyless and not request.offline:
        try:
            signed_in.check(context)
            return Settings(keyless=True)
        except CtxupError as error:
            if error.code != "unauthorized" and not (request.dry_run and error.exit_code == 1):
                raise
    if not request.dry_run:
        raise no_key_error(context, provider)
    return Settings()


def _explain(context: Context, proposal: Proposal, request: Request, installations: list[Installation]) -> None:
    if request.scope == "all" and any(each.project for each in installations):
        built_in = not installations[0].provider.needs_account
        sharing = "run `ctxup init`" if built_in else "add --scope project"
        proposal.note(f"{_who_gets_it(context, proposal)} To share it with your team, {sharing}.")
    for project in (each.project for each in installations if each.project and request.save_manifest):
        _explain_ignored_files(context, proposal, project)
    for installation in installations if request.save_manifest else ():
        saved = context.choices.scope(installation.server, installation.project).editors
        if left_out := [EDITORS[each].name for each in saved if each not in installation.parts]:
            proposal.note(
                f"Set up here, but not in {MANIFEST_NAME}: {', '.join(left_out)}. "
                "Add them with --editors, or run `ctxup update-rules` so that their rules follow it."
            )

    def editors_without(part: str, setting: Setting[str]) -> list[str]:
        served = {claim.owner.editor for claim in proposal.goal.claims if claim.owner.part == part}
        wanting = (each for each in installations if each.settings[setting] != "off")
        editors = (editor for each in wanting for editor in each.editors_for(part))
        return list(dict.fromkeys(editor.name for editor in editors if editor.id not in served))

    without_rules = editors_without(RulesPart.name, RULES)
    if rules_only := [name for name in editors_without(HooksPart.name, HOOKS) if name not in without_rules]:
        proposal.note(f"No hooks, rules only: {', '.join(rules_only)}.")
    if without_rules:
        proposal.note(
            f"No rules: {', '.join(without_rules)}. If the editor opens projects, run setup in one. "
            "Otherwise, ask the model to use the memory."
        )


def _who_gets_it(context: Context, proposal: Proposal) -> str:
    """Under --scope all the entries and hooks are at user level, but a project's rules are in files that git shares."""
    rules = (each for each in proposal.goal.claims if each.owner.project and each.owner.part == RulesPart.name)
    names = {os.path.relpath(artifact.path, owner.project): artifact.path for owner, artifact in rules}
    shared = sorted(name for name, path in names.items() if git.would_pick_up(context.host, path))
    if not shared:
        return "This setup is for you only."
    return (
        f"The server and hooks are for you only. The project's rules are in {', '.join(shared)}, which git shares; "
        "--scope global leaves the project alone."
    )


def _explain_ignored_files(context: Context, proposal: Proposal, project: Path) -> None:
    claims = (claim for claim in proposal.goal.claims if claim.owner.project == str(project))
    checked = {project / MANIFEST_NAME, *(claim.artifact.path for claim in claims if claim.owner.part != PROJECT_FILES)}
    if ignored := [path for path in sorted(checked) if git.ignores(context.host, path)]:
        names = ", ".join(path.relative_to(project).as_posix() for path in ignored)
        proposal.note(f"git ignores {names}, so `ctxup sync --check` fails in a fresh clone. Use `git add -f`.")


def _verify(context: Context, report: Report, provider: Provider, *, offline: bool) -> None:
    from ctxup.doctor.verify import verify

    with context.waiting("Checking that it connects"):
        verified, messages = verify(
            Context.load(context.host), report.plan, provider, report.not_loaded, offline=offline
        )
    report.verified += verified
    report.problems += messages.problems
    report.notes += messages.notes
    report.steps += messages.steps
