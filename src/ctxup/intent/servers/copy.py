"""Checks and resolves `copy`."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.settings import AUTH
from ctxup.base.terminal_text import one_line
from ctxup.editors.registry import EDITORS
from ctxup.intent.projects import current_project, scopes_of
from ctxup.intent.request import Request
from ctxup.intent.resolution import Resolution
from ctxup.intent.selection import editors_for_server
from ctxup.intent.servers.add import projects_with_manifest, stored_key_for
from ctxup.parts.added_servers import AddedServer
from ctxup.parts.additions import Addition
from ctxup.parts.proposal import Messages, Problem, Proposal
from ctxup.providers.registry import BY_SERVER
from ctxup.servers.copies import differences, server_behind, versions_of
from ctxup.servers.definition import check_not_a_provider, check_text, describe, secret_settings, valid_name
from ctxup.servers.inventory import FoundEntry, no_such_server, take_inventory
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
    are_named: bool
    """False for `copy --all`."""
    messages: Messages


def check_copy(context: Context, request: Request, selection: CopySelection) -> CheckedCopy:
    """Finds each server's source, and asks the user where its copies differ."""
    for name in selection.names:
        check_not_a_provider(name)
    scopes, messages = scopes_of(context, request), Messages()
    # A server that is named may come from the other level. With --all, each stays at its own.
    other_level = [None, current_project(context, request)] if selection.names else []
    searched = list(dict.fromkeys((*scopes, *other_level)))
    found = take_inventory(context, searched)
    entries = found.entries
    messages.warnings += [f"{each.error.cause} Its servers were not looked at." for each in found.unreadable]
    sources = [each for each in entries if selection.source in (None, each.editor.id)]
    for name in selection.names:
        if all(each.name != name for each in sources):
            raise no_such_server(name, sources, selection.source)

    editors = editors_for_server(context, request, "server", scopes)
    copies: list[AddedServer] = []
    for name, scope, candidates in _by_name_and_scope(request, selection, sources, scopes):
        try:
            same_name = [
                each for each in entries if each.project == scope and valid_name(each.name) == valid_name(name)
            ]
            if added := _copy_of(context, selection, candidates, same_name, scope, editors, messages):
                copies.append(added)
        except CtxupError as error:
            messages.problems.append(Problem(error))
    if not (copies or messages.problems):
        messages.notes.append("There is nothing to copy: the selected editors have the same servers already.")
    return CheckedCopy(request, copies, bool(selection.names), messages)


def resolve_copy(checked: CheckedCopy) -> Resolution:
    additions = [
        Addition(added, [added.project], projects_with_manifest([added.project]), is_required=checked.are_named)
        for added in checked.copies
    ]
    return Resolution(Proposal(checked.request.command, checked.messages), additions=additions)


def _by_name_and_scope(
    request: Request, selection: CopySelection, sources: list[FoundEntry], scopes: list[Path | None]
) -> Iterator[tuple[str, Path | None, list[FoundEntry]]]:
    """Yields each server's name, the scope to copy it to, and the entries that it could be copied from."""
    every_name = sorted({each.name for each in sources if each.name.lower() not in BY_SERVER})
    for name in dict.fromkeys(selection.names or every_name):
        named = [each for each in sources if each.name == name]
        for scope in scopes:
            here = [each for each in named if each.project == scope]
            if candidates := here or (named if request.scope != "all" else []):
                yield name, scope, candidates


def _copy_of(
    context: Context,
    selection: CopySelection,
    candidates: list[FoundEntry],
    same_name: list[FoundEntry],
    scope: Path | None,
    editors: tuple[str, ...],
    messages: Messages,
) -> AddedServer | None:
    """What to add so that all the editors have the server, or None if they have."""
    host = context.host
    source = _source_among(context, selection, candidates)
    alike = next(group for group in versions_of(host, [source, *same_name]) if source in group)
    name, shown = valid_name(source.name), one_line(source.name, 70)
    # A copy that differs is replaced, unless it is disabled or the editor has the right one as well.
    served = {each.editor.id for each in same_name if each in alike or not each.server.enabled}
    lacking = tuple(each for each in editors if each not in served and EDITORS[each].configs(host, scope, name))
    if not lacking:
        return None

    server = server_behind(host, source)
    check_not_a_provider(name)
    check_text(server)
    if scope and (secrets := secret_settings(server)):
        raise CtxupError(
            f"{shown} has a secret in plaintext ({one_line(', '.join(secrets))}), so it is not copied into "
            "the project's files, which can reach git.",
            f"Put a variable, such as ${{NAME}}, in its place in {host.pretty(source.config.path)}. "
            f"Or copy it for yourself: `ctxup copy {shlex.quote(shown)} --scope global`.",
            code="secret_in_git",
        )
    messages.notes.append(f"{shown} comes from {source.editor.name}: {describe(server)}")
    if name != source.name:
        messages.notes.append(f"Not every editor takes the name {shown}, so its copies are called {name}.")
    if unread := source.config.dialect.unread_keys(source.fields):
        keys = one_line(", ".join(unread))
        messages.warnings.append(
            f"These settings of {shown} are {source.editor.name}'s own, and are not copied: {keys}."
        )
    if source.scope != "project" and scope:
        messages.notes.append(f"{shown} was for you only. Its copies are in the project's files, which teammates see.")
    key = stored_key_for(context, name, server)
    return AddedServer(name, server, scope, lacking, key, context.choices.settings(name)[AUTH] or "auto", is_exact=True)


def _source_among(context: Context, selection: CopySelection, candidates: list[FoundEntry]) -> FoundEntry:
    if selection.source:
        # An editor that has the server twice uses the more specific entry.
        return min(candidates, key=lambda each: ("local", "project", "global").index(each.scope))
    name, versions = candidates[0].name, versions_of(context.host, candidates)
    chosen = versions[0][0] if len(versions) == 1 else selection.choose(name, versions)
    if chosen is None:
        editors = [version[0].editor for version in versions]
        settings = differences(*(server_behind(context.host, version[0]) for version in versions))
        raise CtxupError(
            f"The copies of {one_line(name, 70)} in {' and '.join(editor.name for editor in editors)} differ "
            f"in {one_line(', '.join(settings))}.",
            f"Choose one, as in `ctxup copy {shlex.quote(one_line(name, 70))} --from {editors[0].id}`.",
            code="copies_differ",
        )
    return chosen
