"""The entries of a server that belongs to no provider: one from `add` or from a manifest."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.settings import AuthMode
from ctxup.editors.base import ConfigFile, Editor
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Artifact, OnForeign, Owner
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.moves import destination_of, move_as_written, move_entry
from ctxup.parts.policy import PERSONAL, Policy
from ctxup.parts.proposal import LeftOut, Proposal
from ctxup.secrets.api_key import Key
from ctxup.servers.builder import ON_PATH_NOTE, build_entry
from ctxup.servers.inventory import FoundEntry, is_taken_out, read_entry
from ctxup.servers.model import Placeholder, Server, Stdio, placeholders_in, values_of
from ctxup.servers.spec import Access, Destination, DoesNotFit, EntrySpec
from ctxup.servers.wrappers import is_ours, real_server
from ctxup.state.choices import scope_from_key, scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files, location_of

_DISABLED = "has a disabled entry of that name"


@frozen
class AddedServer:
    name: str
    server: Server
    project: Path | None
    editors: tuple[str, ...]
    key: Key | None = None
    auth: AuthMode = "auto"
    on_foreign: OnForeign = "displace"
    policy: Policy = PERSONAL
    is_exact: bool = False
    """Whether an entry that is already there loses its own variables, headers, folder and transport."""
    states_transport: bool = False
    """Whether the user named the transport, so that it replaces one that they have set in an entry."""
    needs_oauth: bool = False
    is_listed: bool = False
    """A manifest lists it. Where it is disabled there, or on this machine, it is enough that no editor runs it."""
    is_only_compared: bool = False
    """For `sync --check`, to which an editor that cannot take the server is no drift."""
    points_elsewhere: bool = False
    """Whether any entry that these editors have is known to have another URL or command, which is always drift."""


def entry_owner(entry: FoundEntry) -> Owner:
    """Who a change to an entry from the inventory is reported for."""
    return Owner(entry.name, scope_key(entry.file_scope), entry.editor.id, ENTRY_PART)


def claim_added_server(context: Context, proposal: Proposal, added: AddedServer) -> None:
    context = added.policy.context(context)
    for editor in (EDITORS[each] for each in added.editors):
        owner = Owner(added.name, scope_key(added.project), editor.id, ENTRY_PART)
        files = config_files(context, editor, added.name, added.project)
        if not files:
            proposal.note(
                f"{editor.name} has no {'project config' if added.project else 'MCP support'}, so it was left out."
            )
        for config in files:
            file = destination_of(context, config, added.name, is_shared=added.policy.is_shared)
            try:
                if is_taken_out(context, config.path, added.name):
                    raise DoesNotFit(_DISABLED, f"Run `ctxup enable {added.name}` first.")
                artifact = _artifact(context, proposal, added, editor, file)
                proposal.claim(owner, move_entry(context, proposal, owner, config, artifact))
            except DoesNotFit as reason:
                if added.points_elsewhere and _old_server(context, added.name, config):
                    cause = f"{config.path} has a {added.name} entry that is not the manifest's."
                    proposal.fail(CtxupError(cause, "Remove it.", code="foreign_entry"), owner)
                else:
                    _leave_out(proposal, added, owner, reason)
                continue
            except CtxupError as error:
                proposal.fail(error, owner)
                continue
            proposal.choices.save_parts(added.name, added.project, editor.id, {ENTRY_PART: True})
            if added.project is None:
                proposal.choices.save_location(editor.id, location_of(context.host, editor))


def _leave_out(proposal: Proposal, added: AddedServer, owner: Owner, error: DoesNotFit) -> None:
    cause = f"{EDITORS[owner.editor].name} did not get {added.name}, because it {error.reason}."
    if added.is_only_compared or (added.is_listed and (error.reason == _DISABLED or not added.server.enabled)):
        proposal.messages.warnings.append(cause)
    else:
        proposal.fail(LeftOut(cause, f"it {error.reason}", error.fix, error.code), owner)


def move_added_servers(
    context: Context, proposal: Proposal, scopes: Sequence[Path | None], editors: Collection[str] | None
) -> None:
    """Moves the entries that are still in a former file. It is all that a refresh does to added servers."""
    for owner in sorted(context.added_owners):
        if owner.part != ENTRY_PART or owner.editor not in (editors or EDITORS):
            continue
        project = scope_from_key(owner.project)
        if project not in scopes or context.choices.scope(owner.server, project).is_shared:
            continue
        files = config_files(context, EDITORS[owner.editor], owner.server, project)
        # A move decides for all of the owner's files, so it would remove the entry from one that stays.
        if all(destination_of(context, config, owner.server) is not config for config in files):
            for config in files:
                move_as_written(context, proposal, owner, config)


def _artifact(context: Context, proposal: Proposal, added: AddedServer, editor: Editor, config: ConfigFile) -> Artifact:
    if not editor.has_projects and Placeholder("workspaceFolder") in placeholders_in(*values_of(added.server)):
        raise DoesNotFit("opens no project, so ${workspaceFolder} means nothing there")
    spec = EntrySpec(
        added.server,
        Access.bearer(added.name, added.key),
        added.auth,
        needs_oauth=added.needs_oauth,
        is_exact=added.is_exact,
        keeps_references=added.policy.keeps_user_edits and not added.is_exact,
        keeps_sse=not added.states_transport,
        drop_secrets_of=_old_server(context, added.name, config),
        is_committed=added.policy.is_shared,
    )
    built = build_entry(spec, Destination.of(context, editor, config, added.project))
    proposal.note(*built.notes)
    if added.project and is_ours(context.host, built.server):
        proposal.note(ON_PATH_NOTE)
    artifact = built.artifact._replace(shared=added.policy.is_shared, on_foreign=added.on_foreign)
    if isinstance(added.server, Stdio):
        artifact = artifact._replace(secret_advice="Refer to a variable instead, as in --env 'NAME=${NAME}'.")
    return artifact


def _old_server(context: Context, name: str, config: ConfigFile) -> Server | None:
    try:
        entry = read_entry(config, name)
        return entry and real_server(context.host, entry)
    except CtxupError:  # The plan reports the file.
        return None
