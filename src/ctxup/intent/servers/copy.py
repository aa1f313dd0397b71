"""Checks and resolves `copy`."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.settings import AUTH
from ctxup.base.terminal_text import one_line
from ctxup.editors.registry import EDITORS, detected
from ctxup.engine.goal import Owner
from ctxup.engine.reading import reading_once
from ctxup.intent.projects import current_project, scopes_of
from ctxup.intent.request import Request
from ctxup.intent.resolution import Resolution
from ctxup.intent.selection import editors_for_server
from ctxup.intent.servers.add import manifest_editors, stored_key_for, with_oauth_known
from ctxup.parts.added_servers import AddedServer
from ctxup.parts.additions import Addition
from ctxup.parts.base import ENTRY_PART, NO_EDITOR
from ctxup.parts.proposal import LeftOut, Messages, Problem, Proposal
from ctxup.providers.registry import BY_SERVER
from ctxup.servers.copies import differences, is_on, portable_names, server_behind, versions_of, why_not_portable
from ctxup.servers.definition import check_not_a_provider, check_text, describe, secret_settings, valid_name
from ctxup.servers.inventory import FoundEntry, as_seen_by, no_such_server, take_inventory
from ctxup.servers.model import Server, headers_or_env
from ctxup.state.choices import scope_key
from ctxup.state.context import Context

ChooseVersion = Callable[[str, list[list[FoundEntry]]], FoundEntry | None]
"""Asks which of a server's differing copies to use. It returns None if it cannot ask."""


class CopySelection(NamedTuple):
    names: Sequence[str]
    """Empty for all servers."""
    source: str | None
    """The editor to copy from."""
    choose: ChooseVersion


@frozen
class CheckedCopy:
    request: Request
    copies: list[AddedServer]
    original_names: dict[str, str]
    """For each copy that had to get another name, the name of its source."""
    with_manifest: list[Path]
    messages: Messages


class _Server(NamedTuple):
    """One server that is to be copied within, or into, one scope."""

    name: str
    """The name that its copies get."""
    scope: Path | None
    sources: list[FoundEntry]
    present: list[FoundEntry]
    """The entries that the scope has already, under either name."""

    def owner(self, editor: str = NO_EDITOR) -> Owner:
        return Owner(self.name, scope_key(self.scope), editor, ENTRY_PART)


@reading_once()
def check_copy(context: Context, request: Request, selection: CopySelection) -> CheckedCopy:
    """Finds each server's source, and asks the user where its copies differ."""
    for name in selection.names:
        check_not_a_provider(name)
    scopes, messages = scopes_of(context, request), Messages()
    # A server that is named may come from the other level. With --all, each stays at its own.
    other_level = [None, current_project(context, request)] if selection.names else []
    found = take_inventory(context, list(dict.fromkeys((*scopes, *other_level))))
    for file in found.unreadable:
        if not selection.names or any(file in found.unreadable_with(name) for name in selection.names):
            messages.problems.append(Problem(file.error, Owner("", "", file.editor.id, ENTRY_PART)))
    if selection.source:
        sources = [each for each in found.entries if each.editor.id == selection.source]
    else:
        sources = as_seen_by(detected(context.host), found.entries)
    for name in selection.names:
        if all(each.name != name for each in sources):
            raise messages.problems[0].error if messages.problems else no_such_server(name, sources, selection.source)

    editors, manifests = editors_for_server(context, request, "server", scopes), manifest_editors(request, scopes)
    copies, original_names = [], dict[str, str]()
    for server in _servers(context, request, selection, found.entries, sources, scopes):
        try:
            source = _source_among(context, selection, server)
            wanted = (manifests.get(server.scope) if server.scope else None) or editors
            if lacking := _editors_lacking(context, server, source, wanted, messages):
                copies.append(_copy_of(context, server, source, lacking, messages))
                if original := next((each.name for each in server.sources if each.name != server.name), None):
                    original_names[server.name] = original
        except LeftOut as error:
            messages.problems.append(Problem(error, server.owner()))
    if not (copies or messages.problems):
        messages.notes.append("There is nothing to copy: the selected editors have the same servers already.")
    return CheckedCopy(request, with_oauth_known(context, request, copies), original_names, list(manifests), messages)


def resolve_copy(checked: CheckedCopy) -> Resolution:
    resolution = Resolution(Proposal(checked.request.command, checked.messages))
    for added in checked.copies:
        manifests = {project: added.editors for project in checked.with_manifest if project == added.project}
        resolution.additions.append(Addition(added, [added.project], manifests))
    for name, original in checked.original_names.items():
        resolution.proposal.choices.save_original_name(name, original)
    return resolution


def _servers(
    context: Context,
    request: Request,
    selection: CopySelection,
    entries: list[FoundEntry],
    sources: list[FoundEntry],
    scopes: list[Path | None],
) -> Iterator[_Server]:
    names = portable_names(context, entries)

    def by_name(found: list[FoundEntry]) -> dict[str, list[FoundEntry]]:
        grouped: dict[str, list[FoundEntry]] = {}
        for entry in found:
            grouped.setdefault(names[entry.name], []).append(entry)
        return grouped

    present, candidates = by_name(entries), by_name(sources)
    every_name = sorted(name for name in candidates if name.lower() not in BY_SERVER)
    for name in dict.fromkeys(map(names.__getitem__, selection.names)) or every_name:
        for scope in scopes:
            here = [each for each in candidates[name] if each.project == scope]
            if usable := here or (candidates[name] if request.scope != "all" else []):
                yield _Server(name, scope, usable, [each for each in present[name] if each.project == scope])


def _source_among(context: Context, selection: CopySelection, server: _Server) -> FoundEntry:
    if selection.source:
        # An editor that has the server twice uses the more specific entry.
        return min(server.sources, key=lambda each: ("local", "project", "global").index(each.scope))
    name, versions = server.sources[0].name, versions_of(context.host, server.sources)
    chosen = versions[0][0] if len(versions) == 1 else selection.choose(name, versions)
    if chosen is None:
        editors = [version[0].editor for version in versions]
        settings = one_line(", ".join(differences(*(server_behind(context.host, each[0]) for each in versions))))
        differ = f"in {' and '.join(editor.name for editor in editors)} differ in {settings}"
        fix = f"Choose one, as in `ctxup copy {shlex.quote(one_line(name, 70))} --from {editors[0].id}`."
        raise LeftOut(f"The copies of {one_line(name, 70)} {differ}.", f"its copies {differ}", fix, "copies_differ")
    # Of copies that are the same server, one that is in use speaks for them all.
    alike = next(version for version in versions if chosen in version)
    if len(alike) == 1:
        return chosen
    settings_count = len(headers_or_env(server_behind(context.host, chosen)))
    full = (each for each in alike if len(headers_or_env(server_behind(context.host, each))) == settings_count)
    return next((each for each in full if is_on(context, each, server.scope)), chosen)


def _editors_lacking(
    context: Context, server: _Server, source: FoundEntry, editors: Sequence[str], messages: Messages
) -> tuple[str, ...]:
    """The editors that get a copy. It replaces one that differs, unless the editor has the right one as well."""
    alike = next(group for group in versions_of(context.host, [source, *server.present]) if source in group)
    served = {each.editor.id for each in server.present if each in alike}
    lacking = []
    for editor in (EDITORS[each] for each in editors if each not in served):
        own = [each for each in server.present if each.editor is editor]
        in_the_way = next((each for each in own if not each.server.enabled or each.name != server.name), None)
        if in_the_way and not (in_the_way.server.enabled or source.server.enabled):
            messages.notes.append(f"{editor.name} keeps its own version of {server.name}, since both are disabled.")
        elif in_the_way:
            shown = shlex.quote(one_line(in_the_way.name, 70))
            reason = "it has another version, " + (f"called {shown}" if in_the_way.server.enabled else "disabled")
            fix = f"Remove that first: `ctxup remove {shown} --editors {editor.id}`."
            error = LeftOut(f"{editor.name} did not get {server.name}, because {reason}.", reason, fix, "name_taken")
            messages.problems.append(Problem(error, server.owner(editor.id)))
        elif editor.configs(context.host, server.scope, server.name):
            lacking.append(editor.id)
    return tuple(lacking)


def _copy_of(
    context: Context, wanted: _Server, source: FoundEntry, editors: tuple[str, ...], messages: Messages
) -> AddedServer:
    name, scope, shown = wanted.name, wanted.scope, one_line(source.name, 70)
    server = server_behind(context.host, source)._replace(enabled=is_on(context, source, scope))
    _refuse_unportable(context, source, server, into_project=scope is not None)
    notes = [f"{shown} comes from {source.editor.name}{'' if server.enabled else ', disabled'}: {describe(server)}"]
    if name != source.name:
        notes.append(f"Not every editor takes the name {shown}, so its copies are called {name}.")
    if source.scope != "project" and scope:
        notes.append(f"{shown} was for you only. Its copies are in the project's files, which teammates see.")
    if unread := source.config.dialect.unread_keys(source.fields):
        keys = one_line(", ".join(unread))
        messages.warnings.append(
            f"These settings of {shown} are {source.editor.name}'s own, and are not copied: {keys}."
        )
    messages.notes += notes
    messages.about |= dict.fromkeys(notes, name)
    auth = context.choices.settings(name)[AUTH] or "auto"
    return AddedServer(name, server, scope, editors, stored_key_for(context, name, server), auth, is_exact=True)


def _refuse_unportable(context: Context, source: FoundEntry, server: Server, *, into_project: bool) -> None:
    shown, path = one_line(source.name, 70), context.host.pretty(source.config.path)

    def refusal(reason: str, fix: str, code: str = "does_not_fit") -> LeftOut:
        return LeftOut(f"{shown} was not copied, because {reason}.", reason, fix, code)

    if reasons := why_not_portable(source):
        fix = f"A copy would not be the same server. Change it in {path}, or give the others theirs with `ctxup add`."
        subject = "it" if valid_name(source.name) == source.name else shown
        raise refusal(f"in {source.editor.name} {subject} {' and '.join(reasons)}", fix)
    try:
        check_text(server)
    except CtxupError:
        raise refusal("one of its values is not valid text", f"Correct it in {path}.") from None
    if into_project and (secrets := secret_settings(server)):
        raise refusal(
            f"it has a secret in plaintext ({one_line(', '.join(secrets))}), and the project's files can reach git",
            f"Put a variable, such as ${{NAME}}, in its place in {path}. "
            f"Or copy it for yourself: `ctxup copy {shlex.quote(shown)} --scope global`.",
            "secret_in_git",
        )
