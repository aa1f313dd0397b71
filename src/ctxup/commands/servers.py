"""`add` and `remove`: any other MCP server, written and taken back as carefully as a provider's."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.placeholders import secrets_named_in
from ctxup.base.settings import ALLOW_TOOLS, AUTH, Settings
from ctxup.base.terminal_text import one_line
from ctxup.commands.execute import Report, SideEffect, execute
from ctxup.editors.base import ConfigFile
from ctxup.editors.registry import EDITORS, detected
from ctxup.engine.goal import Cleanup, Owner, always
from ctxup.intent.projects import MANIFEST_NAME, current_project, scopes_of
from ctxup.intent.request import Request, misplaced_flags
from ctxup.parts.added_servers import AddedServer, claim_added_server, rekey_other_editors
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.permissions import allow_added_server
from ctxup.parts.proposal import Messages, Proposal
from ctxup.providers.registry import BY_SERVER
from ctxup.secrets.api_key import Key
from ctxup.secrets.recognition import mask
from ctxup.servers.builder import entry_slot
from ctxup.servers.definition import anchored, check_name, definition_of, secret_settings, valid_name
from ctxup.servers.model import Remote, Server, Stdio, Template, values_of
from ctxup.state.choices import scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


def add(
    context: Context,
    request: Request,
    servers: Mapping[str, Server],
    messages: Messages | None = None,
    secrets: Mapping[str, Mapping[str, str]] = {},
    *,
    states_transport: bool = False,
) -> Report:
    """`secrets` has, for each server, the values that go into the key store instead of the editors' files."""
    scopes = scopes_of(context, request)
    if request.scope != "project" and not request.all_projects:
        scopes = [None]
    project = scopes[0] if len(scopes) == 1 else None
    servers, side_effects = {name: _with_folder(context.host, each, project) for name, each in servers.items()}, []
    for name in servers:
        check_name(name)
        if secrets.get(name):
            from ctxup.commands.secure import with_stored_secrets

            # A secret is bound to the folder as well, so that must have its final form by now.
            servers[name], store = with_stored_secrets(context, name, anchored(servers[name], project), secrets[name])
            side_effects.append(store)
    if request.key and len(servers) > 1:
        raise UsageError("--api-key-stdin is for one server.", "Name the one that you want.")
    editors = {name: selected_editors(context, request, name, scopes, own_first=True) for name in servers}
    keys = {name: key_for(context, request, name, server) for name, server in servers.items()}

    def build(context: Context) -> Proposal:
        proposal = Proposal(request.command, messages)
        proposal.messages.warnings += misplaced_flags(request, scopes)
        for name, server in servers.items():
            added = AddedServer(name, server, None, editors[name], keys[name][0], states_transport=states_transport)
            _claim_everywhere(context, proposal, request, added, scopes)
            require_an_entry(proposal, name)
        return proposal

    side_effects += [side_effect for _, steps in keys.values() for side_effect in steps]
    return execute(context, build, dry_run=request.dry_run, side_effects=side_effects)


def require_an_entry(proposal: Proposal, name: str) -> None:
    """An editor that cannot take a server is only a warning, unless none could."""
    if not proposal.messages.problems and all(claim.owner.server != name for claim in proposal.goal.claims):
        proposal.fail(CtxupError(f"No editor got {name}.", "Choose others with --editors.", code="does_not_fit"))


def _claim_everywhere(
    context: Context, proposal: Proposal, request: Request, added: AddedServer, scopes: list[Path | None]
) -> None:
    name, saved_auth = added.name, context.choices.settings(added.name)[AUTH]
    # A new key is of no use to an entry that leaves the sign-in to its editor.
    auth = request.settings[AUTH] or (None if request.key and saved_auth == "oauth" else saved_auth) or "auto"
    added = replace(added, auth=auth)
    for scope in scopes:
        claim_server(context, proposal, replace(added, project=scope))
    if added.key and request.key:
        rekey_other_editors(context, proposal, added, added.key, done=added.editors if None in scopes else ())
    if None in scopes:
        allow_added_server(context, proposal, name, request.settings[ALLOW_TOOLS], added.editors)
    if auth != (saved_auth or "auto"):
        proposal.choices.save_settings(name, Settings(auth=auth))


def _with_folder(host: Host, server: Server, project: Path | None) -> Server:
    """Resolves a working folder from where it was typed. In a project it stays relative, for the teammates."""
    if not isinstance(server, Stdio) or not server.cwd or isinstance(server.cwd, Template):
        return server
    folder = host.path(server.cwd)
    real = Path(os.path.realpath(folder))
    is_inside = project is not None and real.is_relative_to(project)
    return server._replace(cwd=real.relative_to(project).as_posix() if project and is_inside else str(folder))


def claim_server(context: Context, proposal: Proposal, added: AddedServer) -> None:
    """Claims the server's entries at one place, and tells the user what they should know about it."""
    name, server, project = added.name, added.server, added.project
    claims = len(proposal.goal.claims)
    claim_added_server(context, proposal, added)
    if len(proposal.goal.claims) == claims:
        return
    proposal.note(*_cautions(context.host, server, project))
    secrets = secret_settings(server)
    holders = {EDITORS[owner.editor].name: None for owner, artifact in proposal.goal.claims[claims:] if artifact.secret}
    if holders and project is None:
        proposal.messages.warnings.append(
            f"{name} has a secret in plaintext ({one_line(', '.join(secrets)) or 'its key'}) for {', '.join(holders)}. "
            f"`ctxup secure {name}` moves it to the key store."
        )
    if project and secrets_named_in(values_of(server)):
        proposal.note(
            f"The secrets of {name} are stored on this machine only, so the entry will not work for teammates."
        )
    elif project and added.key is None and not secrets:
        proposal.choices.save_definition(name, project, definition_of(server))  # For --save-manifest.
        if context.choices.scope(name, project).manifest_editors:
            proposal.note(f"ctxup.toml lists {name} too. Record this with `ctxup setup --save-manifest`.")
        elif (project / MANIFEST_NAME).exists():
            proposal.note(f"ctxup.toml does not list {name}. To share it, run `ctxup setup --save-manifest`.")


def _cautions(host: Host, server: Server, project: Path | None) -> Iterator[str]:
    """Notes on a command that is written as it was given, but may not start."""
    if isinstance(server, Remote):
        return
    words = (server.command, *server.args)
    relative = next((word for word in words if re.match(r"\.\.?[/\\]", word)), None)
    if relative and project is None and not server.cwd:
        yield f"{one_line(mask(relative), 60)} is relative, and editors start in other folders. Give its full path."
    is_known_here = server.command != relative and not isinstance(server.command, Template)
    if is_known_here and not host.which(server.command):
        shown = one_line(mask(server.command), 60)
        if " " in server.command and host.which(server.command.partition(" ")[0]):
            yield f"'{shown}' is taken as one program's name, so it will not start. Give it without the quotes."
        else:
            yield f"{shown} is not on PATH here. The server will not start until it is."
    if server.cwd and not isinstance(server.cwd, Template) and not os.path.isdir((project or host.cwd) / server.cwd):
        yield f"The folder {one_line(server.cwd, 60)} does not exist. The server will not start until it does."


def selected_editors(
    context: Context, request: Request, name: str, scopes: list[Path | None], *, own_first: bool = False
) -> tuple[str, ...]:
    """The editors that were named, else perhaps the server's own, else the memory's, else those that are installed."""
    choices = context.choices
    editors = request.editors or (choices.usual_editors(name) if own_first else ()) or choices.usual_editors(*BY_SERVER)
    editors = editors or (() if request.only_configured else detected(context.host))
    if not any(EDITORS[each].configs(context.host, scope, name) for each in editors for scope in scopes):
        raise CtxupError(
            "None of those editors has a config file for that scope." if editors else "No editor was found.",
            "Name yours with --editors, as in --editors claude,cursor.",
            code="no_editors",
        )
    return editors


def key_for(context: Context, request: Request, name: str, server: Server) -> tuple[Key | None, list[SideEffect]]:
    """The server's key, and the step that stores it if it is new."""
    if isinstance(server, Stdio):
        if request.key:
            raise UsageError("--api-key-stdin is for a server with a --url.", "Give a command its key with --env.")
        return None, []
    if request.key is None:
        key = context.store.key(name) if name in context.choices.servers else None
        has_own_header = any(header.lower() == "authorization" for header in server.headers)
        return key if key and key.covers(server.url) and not has_own_header else None, []

    from ctxup.secrets.api_key import clean_key
    from ctxup.secrets.store import Credential

    credential = Credential(clean_key(request.key), server.url)

    def store() -> list[str]:
        notice = context.store.save(name, credential)
        context.forget_cached_keys()
        return [notice] if notice else []

    return Key.given(credential.key, server.url), [store]


def remove(context: Context, request: Request, name: str) -> Report:
    from ctxup.parts.registry import release_scope
    from ctxup.servers.inventory import take_inventory

    scopes, is_ordinary = scopes_of(context, request), valid_name(name) == name
    # Somebody else may have given an entry a name that ctxup would not. It is looked up, and never put into a path.
    found = [each for each in take_inventory(context, scopes, request.editors).entries if each.name == name]
    if is_ordinary or not found:
        check_name(name)

    def build(context: Context) -> Proposal:
        proposal = Proposal(request.command)
        for entry in (each for each in found if each.scope == "local" or not is_ordinary):
            owner = Owner(
                name, scope_key(entry.project if entry.scope == "project" else None), entry.editor.id, ENTRY_PART
            )
            proposal.goal.cleanups.append(_cleanup_of(context.host, owner, entry.config))
        if not is_ordinary:
            return proposal
        emptied = {scope for scope in scopes if release_scope(context, proposal, name, scope, request.editors)}
        for scope in scopes:
            # The user named the entry, so it goes whoever wrote it. If we added it, it goes only where we did.
            for editor in request.editors or context.choices.scope(name, scope).editors or EDITORS:
                owner = Owner(name, scope_key(scope), editor, ENTRY_PART)
                for config in config_files(context, EDITORS[editor], name, scope):
                    proposal.goal.cleanups.append(_cleanup_of(context.host, owner, config))
        if emptied.issuperset(context.choices.scopes(name)) and context.choices.settings(name):
            proposal.choices.forget_settings(name)
        return proposal

    is_in_manifest = any(context.choices.scope(name, scope).manifest_editors for scope in scopes)
    report = execute(context, build, dry_run=request.dry_run)
    report.notes += _notes_after_removal(context, request, name, scopes, report)
    if is_in_manifest:
        report.notes.append(f"ctxup.toml still lists {name}. Take it out there, or `ctxup sync` brings it back.")
    return report


def _cleanup_of(host: Host, owner: Owner, config: ConfigFile) -> Cleanup:
    anybodys_entry = entry_slot(host, config, owner.server)._replace(recognises=always)
    return Cleanup(owner, anybodys_entry, owner.server)


def _where_else(context: Context, request: Request, name: str, scopes: list[Path | None]) -> list[str]:
    """Says why `list` may still show a server after `remove`."""
    from ctxup.servers.inventory import take_inventory

    notes, shown = [], shlex.quote(one_line(name, 70))
    others = [each for each in (None, current_project(context, request)) if each not in scopes]
    for scope in {
        each.project for each in take_inventory(context, others, request.editors).entries if each.name == name
    }:
        where, option = ("in this project", "project") if scope else ("at user level", "global")
        notes.append(f"There is one {where}: `ctxup remove {shown} --scope {option}` removes that.")
    return notes


def _notes_after_removal(
    context: Context, request: Request, name: str, scopes: list[Path | None], report: Report
) -> list[str]:
    from ctxup.parts.pause import PAUSE

    notes = []
    outcomes = (outcome for change in report.plan.changes for outcome in change.outcomes)
    actions = {outcome.action for outcome in outcomes if outcome.owner.part != PAUSE}
    sharing = _editors_sharing_file(context, request, name, scopes)
    if sharing:
        names = ", ".join(EDITORS[each].name for each in sharing)
        notes.append(f"The entry stays for {names}, in the same file. Add {','.join(sharing)} to --editors.")
    elif not actions:
        notes.append(f"No editor has a server called {name} in this scope.")
    notes += _where_else(context, request, name, scopes)
    if not request.dry_run and context.store.describe(name) and not Context.load(context.host).choices.scopes(name):
        notes.append(f"The key for {name} is still stored. `ctxup uninstall --purge` removes it.")
    if "restored" in actions or ("kept" in actions and not sharing):
        notes.append(f"The {name} entry from before `ctxup add` is back. Run this again to remove that too.")
    return notes


def _editors_sharing_file(context: Context, request: Request, name: str, scopes: list[Path | None]) -> list[str]:
    """The editors that were not named, but have the entry in the same file as one that was."""
    named = request.editors or ()
    files = (
        config for scope in scopes for each in named for config in config_files(context, EDITORS[each], name, scope)
    )
    slots = (owned for file in files for owned in context.owned_slots_in(file.path).values())
    return sorted({owner.editor for owned in slots for owner in owned.owners if owner.server == name} - set(named))
