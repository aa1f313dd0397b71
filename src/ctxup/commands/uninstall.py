"""`uninstall`: takes ctxup's part out of every file."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.terminal_text import plural
from ctxup.commands.execute import Report, execute
from ctxup.commands.purge import originals_newly_owed, purge, purge_warning, secrets_in_use
from ctxup.editors.base import Editor, mentions
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Artifact, Cleanup, Owner
from ctxup.engine.slots import EntrySlot
from ctxup.intent.drift import compare_with_manifest
from ctxup.intent.manifest import names_provider
from ctxup.intent.projects import MANIFEST_NAME, projects_of, reachable, scopes_of
from ctxup.intent.request import Request
from ctxup.intent.resolution import project_owner
from ctxup.intent.selection import requested_providers
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.disabling import DISABLED
from ctxup.parts.proposal import Proposal
from ctxup.parts.registry import ALL_PARTS, PARTS, release_scope
from ctxup.providers.base import Provider
from ctxup.providers.registry import BY_SERVER, PROVIDERS, title_of
from ctxup.servers.inventory import once_per_file, read_entry, take_inventory
from ctxup.servers.model import Remote
from ctxup.servers.wrappers import is_ours
from ctxup.state.choices import scope_from_key, scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


@frozen
class Removal:
    """How much an uninstall takes out."""

    parts: tuple[str, ...] = ALL_PARTS
    purge: bool = False
    committed: bool = False
    dependents: bool = False
    drop_secrets: bool = False


def uninstall(context: Context, request: Request, removal: Removal, confirm: Callable[[str], bool]) -> Report:
    """`confirm` is told what --purge would delete, and says whether to go on."""

    def build(context: Context) -> Proposal:
        return _build(context, request, removal)

    if removal.purge and (left := context.receipt.owners - build(context).goal.covers):
        raise CtxupError(
            f"--purge would forget what is still installed: {_describe(left)}.",
            "Remove those first, with `ctxup uninstall --all-projects` and `ctxup remove NAME`.",
            code="still_installed",
        )
    secured, unaccounted = secrets_in_use(context, projects_of(context, replace(request, all_projects=False)))
    if unaccounted and removal.purge and not (secured or removal.drop_secrets):
        raise CtxupError(
            f"--purge would delete secrets that may still be needed: {unaccounted}.",
            "Run `ctxup secure --revert` where that entry is now. If it is gone for good, pass --drop-secrets.",
            code="still_installed",
        )
    if secured and (removal.purge or removal.dependents):
        raise CtxupError(
            f"That would leave these servers without their secrets: {secured}.",
            "Put the secrets back with `ctxup secure --revert --all-projects`, or run `ctxup remove NAME`.",
            code="still_installed",
        )
    if removal.purge and not request.dry_run and not confirm(purge_warning(context)):
        raise CtxupError("Nothing was changed.", "Without --purge, the keys and backups stay.", code="declined")
    report = execute(context, build, dry_run=request.dry_run)
    if secured:
        report.notes.append(f"These servers still get their secrets from ctxup: {secured}.")
    if not report.plan.changes:
        has_others = secured or context.receipt.owners
        report.notes.append("Nothing was removed." if has_others else "Nothing of ctxup's was found here.")
    if removal.committed and ENTRY_PART in removal.parts:
        report.notes += _unrecognised_entries(context, request, report)
    # The installer passes --dependents just before it deletes the program.
    report.is_final = removal.dependents and report.ok
    if removal.purge:
        report.problems += originals_newly_owed(report)
    if removal.purge and report.ok:
        report.notes.append(purge(context, report))
        report.is_final = report.ok
    elif removal.purge:
        report.notes.append("Nothing was purged, since not everything could be removed.")
    elif keys := context.store.names():
        ways = "`ctxup logout` or --purge" if set(keys) <= set(BY_SERVER) else "--purge"
        report.notes.append(f"Still stored: the key for {', '.join(keys)}. {ways} removes it.")
    return report


def _build(context: Context, request: Request, removal: Removal) -> Proposal:
    proposal = Proposal(request.command)
    proposal.goal.keep_committed, proposal.goal.is_final = not removal.committed, removal.purge
    scopes = scopes_of(context, request)
    # An earlier uninstall may have missed something that was stashed, or on another branch.
    missed = {owner for _, each in context.receipt.set_aside if not each.is_settled for owner in each.owned.owners}
    if request.all_projects:
        earlier = sorted({Path(owner.project) for owner in missed if owner.project and os.path.isdir(owner.project)})
        scopes = list(dict.fromkeys((*scopes, *reachable(context, earlier))))
    if context.receipt.lost and request.all_projects:  # The current project is the only one that can still be found.
        scopes = list(dict.fromkeys((*scopes, *projects_of(context, replace(request, all_projects=False)))))

    leftovers = _Leftovers(context, request.editors or tuple(EDITORS), removal.parts)
    # Those that are set up come first, which lets `leftovers` skip the others in most projects.
    for provider in sorted(requested_providers(request), key=lambda each: each.server not in context.choices.servers):
        _release_provider(context, proposal, request, removal, provider, scopes, leftovers)
    if not request.provider:
        for server in context.added_servers:
            _release_added_server(context, proposal, request, removal, server, scopes)
        proposal.goal.covers.update(
            owner
            for owner in missed - context.receipt.owners
            if scope_from_key(owner.project) in scopes
            and owner.part in removal.parts
            and owner.editor in (request.editors or (owner.editor,))
        )

    if removal.purge or removal.dependents:  # Without ctxup's records, a disabled entry could never come back.
        here = {scope_key(scope) for scope in scopes}
        disabled = {owner for owner in context.receipt.owners if owner.part == DISABLED and owner.project in here}
        proposal.goal.covers |= disabled
        proposal.note(
            *(f"{name} was disabled, and is enabled again." for name in sorted({each.server for each in disabled}))
        )

    projects = [scope for scope in scopes if scope]
    for project in projects:
        _release_manifest(context, proposal, request, removal, project)
    proposal.note(
        *(
            f"{each} was moved or deleted. If it was moved, run this there too."
            for each in projects
            if not each.is_dir()
        )
    )
    if removal.parts == ALL_PARTS and not (request.provider or request.editors):
        # Whatever is cloned to the same path later has to ask again.
        for project in set(projects).intersection(context.choices.projects_with_consent):
            proposal.choices.forget_accepted(project)
    if left := context.receipt.owners - proposal.goal.covers:
        is_added = any(owner.part == ENTRY_PART for owner in left & context.added_owners)
        advice = " `ctxup remove NAME` removes an added server." if is_added else ""
        proposal.note(f"Still installed: {_describe(left)}.{advice}")
    proposal.note(
        *(
            note
            for each in projects
            for provider in PROVIDERS.values()
            for note in provider.local_data.uninstall_notes(each)
        )
    )
    return proposal


def _release_provider(
    context: Context,
    proposal: Proposal,
    request: Request,
    removal: Removal,
    provider: Provider,
    scopes: list[Path | None],
    leftovers: "_Leftovers",
) -> None:
    server = provider.server
    is_known = context.choices.knows(server)
    emptied = {
        scope for scope in scopes if release_scope(context, proposal, server, scope, request.editors, removal.parts)
    }
    if is_known and emptied.issuperset(context.choices.scopes(server)):
        proposal.choices.forget_settings(server)
    # What is evidently ours goes too, in case the receipt has lost track of it.
    for scope in scopes:
        found = leftovers.find(provider, scope, is_emptied=scope in emptied)
        # With no record and no manifest, a committed value may well be this user's own.
        may_be_own = not (is_known or (scope and names_provider(scope, provider.id)))
        proposal.goal.cleanups += [Cleanup(*each, removal.committed or may_be_own) for each in found]


def _release_manifest(context: Context, proposal: Proposal, request: Request, removal: Removal, project: Path) -> None:
    """Marks the manifest's servers as the team's, and removes what `sync` would write even without a receipt."""
    if not os.path.exists(project / MANIFEST_NAME):
        return
    for owner, artifact in compare_with_manifest(context, project).proposal.goal.claims:
        proposal.goal.team_servers.add((owner.server, owner.project))
        is_asked_for = owner.part in removal.parts and owner.editor in (request.editors or (owner.editor,))
        if is_asked_for and (not request.provider or owner.server == PROVIDERS[request.provider].server):
            is_own = owner in context.receipt.owners and owner not in proposal.goal.covers
            if not is_own:
                proposal.goal.cleanups.append(Cleanup(owner, _recognising_itself(artifact), "", removal.committed))


def _recognising_itself(artifact: Artifact) -> Artifact:
    """The artifact, for a cleanup that also removes a value which equals the wanted one."""

    def recognises(present: Any) -> bool:
        return artifact.recognises(present) or present == artifact.slot.merge(present, artifact.value, ())

    return artifact._replace(recognises=recognises) if isinstance(artifact.slot, EntrySlot) else artifact


class _Leftovers:
    """Lists the slots in which a provider may have left something that the receipt has lost track of."""

    def __init__(self, context: Context, editors: tuple[str, ...], parts: tuple[str, ...]) -> None:
        self._context, self._editors, self._parts = context, editors, parts
        self._listed: dict[Path, tuple[Provider, set[str]]] = {}
        """For each project, the first provider that was looked for, and all of its possible files."""

    def find(
        self, provider: Provider, scope: Path | None, *, is_emptied: bool
    ) -> Iterator[tuple[Owner, Artifact, str]]:
        # Which file has an entry depends on the server's name, so entries are always looked for.
        everywhere = scope is None or self._may_have_traces(provider, scope)
        parts, paths = [part for part in self._parts if everywhere or part == ENTRY_PART], set()
        for editor, part in product(self._editors, parts):
            for artifact, hint in PARTS[part].cleanups(self._context, provider, scope, EDITORS[editor]):
                paths.add(str(artifact.path))
                yield Owner(provider.server, scope_key(scope), editor, part), artifact, hint
        if scope:
            self._listed.setdefault(scope, (provider, paths))
        if scope and is_emptied and self._editors == tuple(EDITORS):
            with contextlib.suppress(CtxupError):  # If the memory's config is broken, these are not as we wrote them.
                for starter in provider.local_data.starter_files(scope):
                    yield project_owner(provider.server, scope), starter, starter.value

    def _may_have_traces(self, provider: Provider, project: Path) -> bool:
        """Listing every editor's files is the slow step. Providers' files differ only by name, so one list will do."""
        if project not in self._listed:
            return True
        first, paths = self._listed[project]
        words, start = (provider.server, f"--provider {provider.id}", provider.markers.begin), len(str(project))
        for path in paths:
            own = path[:start] + path[start:].replace(first.server, provider.server)
            if os.path.lexists(own) and (own != path or any(mentions(Path(own), word) for word in words)):
                return True
        return False


def _release_added_server(
    context: Context, proposal: Proposal, request: Request, removal: Removal, server: str, scopes: list[Path | None]
) -> None:
    """A server from `sync` goes. One from `add` stays, unless --dependents was given and it runs ctxup."""
    for scope in scopes:
        saved = context.choices.scope(server, scope)
        leaving = [
            editor
            for editor in request.editors or saved.editors
            if editor in (saved.manifest_editors or ())
            or (removal.dependents and _runs_ctxup(context, EDITORS[editor], server, scope))
        ]
        if leaving:
            release_scope(context, proposal, server, scope, leaving, removal.parts)


def _runs_ctxup(context: Context, editor: Editor, server: str, scope: Path | None) -> bool:
    with contextlib.suppress(CtxupError):
        for config in config_files(context, editor, server, scope):
            entry = read_entry(config, server)
            # Our header only marks an entry. It does not make the entry run anything.
            if is_ours(context.host, entry._replace(headers={}) if isinstance(entry, Remote) else entry):
                return True
    return False


def _describe(owners: set[Owner]) -> str:
    scopes = {(owner.server, owner.project) for owner in owners}
    project_counts = Counter(server for server, project in scopes if project)
    descriptions = []
    for server in sorted({owner.server for owner in owners}):
        where = ["at user level"] if (server, "") in scopes else []
        if project_counts[server]:
            where.append(f"in {plural(project_counts[server], 'project')}")
        descriptions.append(f"{title_of(server)}{'' if server in BY_SERVER else ' (added)'} {' and '.join(where)}")
    return "; ".join(descriptions)


def _unrecognised_entries(context: Context, request: Request, report: Report) -> Iterator[str]:
    """Names the projects' entries that may be a teammate's ctxup's, although nothing in them says so."""
    handled = {
        (change.path, each.owner.server)
        for change in report.plan.changes
        for each in change.outcomes
        if each.owner.part == ENTRY_PART
    }
    for project in projects_of(context, request):
        for server in (provider.server for provider in requested_providers(request)):
            for entry in once_per_file(take_inventory(context, [project], name=server, local="none").entries):
                is_asked_about = not request.editors or entry.editor.id in request.editors
                if isinstance(entry.server, Remote) and is_asked_about and (entry.config.path, server) not in handled:
                    path = context.host.pretty(entry.config.path)
                    yield f"{path} has a {server} entry that may not be ctxup's, so it stays. Delete it by hand."
