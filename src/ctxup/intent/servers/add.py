"""Checks and resolves `add`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.errors import UsageError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.settings import AUTH, Layers, Settings
from ctxup.editors.registry import EDITORS
from ctxup.intent.projects import MANIFEST_NAME, scopes_of
from ctxup.intent.request import Request, misplaced_flags
from ctxup.intent.resolution import Resolution
from ctxup.intent.selection import editors_for_server
from ctxup.parts.added_servers import AddedServer
from ctxup.parts.additions import Addition
from ctxup.parts.proposal import Messages, Proposal
from ctxup.secrets.api_key import Key, clean_key
from ctxup.servers.copies import sends_nothing
from ctxup.servers.definition import anchored, check_name
from ctxup.servers.model import Remote, Server, Stdio, Template
from ctxup.state.context import Context

if TYPE_CHECKING:
    from ctxup.secrets.server_secrets import NewSecret


@frozen
class NewServers:
    """What the user typed, pasted or picked from a registry."""

    servers: Mapping[str, Server]
    secrets: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    """For each server, the values that go into the key store instead of the editors' files."""
    messages: Messages | None = None
    states_transport: bool = False
    """Whether `--type` was given."""


@frozen
class CheckedAdd:
    request: Request
    scopes: list[Path | None]
    servers: list[AddedServer]
    manifests: Mapping[Path, tuple[str, ...] | None]
    new_secrets: Mapping[str, "NewSecret"] = field(repr=False)
    """The secrets that the entries refer to, by the name that each is to be stored under."""
    messages: Messages | None


def check_add(context: Context, request: Request, new: NewServers) -> CheckedAdd:
    scopes = scopes_of(context, request)
    if request.scope != "project" and not request.all_projects:
        scopes = [None]
    project = scopes[0] if len(scopes) == 1 else None
    servers = {name: _with_resolved_cwd(context.host, each, project) for name, each in new.servers.items()}
    new_secrets: dict[str, NewSecret] = {}
    for name, server in servers.items():
        check_name(name)
        if values := new.secrets.get(name):
            # A secret is bound to the working folder as well, so that must have its final form by now.
            servers[name] = _with_references(context, name, anchored(server, project), values, new_secrets)
    if request.key and len(servers) > 1:
        raise UsageError("--api-key-stdin is for one server.", "Name the one that you want.")
    manifests = manifest_editors(request, scopes)
    team_editors = manifests.get(project) if project else None
    added = [
        AddedServer(
            name,
            server,
            None,
            team_editors or editors_for_server(context, request, name, scopes, own_first=True),
            _given_key(server, request.key) if request.key is not None else stored_key_for(context, name, server),
            states_transport=new.states_transport,
        )
        for name, server in servers.items()
    ]
    return CheckedAdd(request, scopes, with_oauth_known(context, request, added), manifests, new_secrets, new.messages)


def resolve_add(context: Context, checked: CheckedAdd) -> Resolution:
    request, scopes = checked.request, checked.scopes
    resolution = Resolution(Proposal(request.command, checked.messages))
    resolution.proposal.messages.warnings += misplaced_flags(request, scopes)
    resolution.proposal.goal.moved_secrets |= {secret.text: name for name, secret in checked.new_secrets.items()}
    for added in checked.servers:
        saved = context.choices.settings(added.name)
        # A new key is of no use to an entry that leaves the sign-in to its editor.
        in_force = saved.without(AUTH) if request.key and saved[AUTH] == "oauth" else saved
        auth = Layers(chosen=request.settings, saved=in_force).merged()[AUTH] or "auto"
        if auth != (saved[AUTH] or "auto"):
            resolution.proposal.choices.save_settings(added.name, Settings(auth=auth))
        addition = Addition(
            replace(added, auth=auth),
            scopes,
            {project: editors or added.editors for project, editors in checked.manifests.items()},
            has_new_key=bool(request.key),
            permissions=request.settings,
        )
        resolution.additions.append(addition)
    return resolution


def manifest_editors(request: Request, scopes: Sequence[Path | None]) -> dict[Path, tuple[str, ...] | None]:
    """For each project with a ctxup.toml, the editors that the team chose there. None if `--editors` overrules that."""
    projects = [project for project in scopes if project and (project / MANIFEST_NAME).exists()]
    if request.editors or not projects:
        return dict.fromkeys(projects)
    from ctxup.intent.manifest import read_manifest

    manifests = {project: read_manifest(project) for project in projects}
    return {project: manifest.editors if manifest else None for project, manifest in manifests.items()}


def with_oauth_known(context: Context, request: Request, servers: list[AddedServer]) -> list[AddedServer]:
    """Asks each server that would get a bridge without any credentials whether it needs OAuth."""

    def url_to_ask(added: AddedServer) -> str:
        server, editors = added.server, (EDITORS[each] for each in added.editors)
        if request.offline or added.key or not isinstance(server, Remote) or not sends_nothing(server):
            return ""
        return server.url if server.enabled and any(not each.dialect.url_key for each in editors) else ""

    if not (urls := set(map(url_to_ask, servers)) - {""}):
        return servers
    from ctxup.net.oauth import needing_oauth

    needing = needing_oauth(context.host, urls)
    return [replace(added, needs_oauth=url_to_ask(added) in needing) for added in servers]


def stored_key_for(context: Context, name: str, server: Server) -> Key | None:
    """The key from an earlier `add --api-key-stdin`, unless the URL is another one or the server has its own."""
    if isinstance(server, Stdio) or name not in context.choices.servers:
        return None
    key = context.store.key(name)
    has_own_header = any(header.lower() == "authorization" for header in server.headers)
    return key if key and key.covers(server.url) and not has_own_header else None


def _given_key(server: Server, text: str) -> Key:
    if isinstance(server, Stdio):
        raise UsageError("--api-key-stdin is for a server with a --url.", "Give a command its key with --env.")
    return Key.given(clean_key(text), server.url)


def _with_references(
    context: Context, name: str, server: Server, values: Mapping[str, str], new_secrets: dict[str, "NewSecret"]
) -> Server:
    """Makes each of these variables or headers refer to the key store, and adds its value to `new_secrets`."""
    from ctxup.servers.secured import with_ids, with_reference_for

    references = {}
    for setting, value in values.items():
        server, reference = with_reference_for(name, server, setting, value)
        references[reference] = value
    server, wanted = with_ids(context, server, references, new_secrets)
    new_secrets.update(wanted)
    return server


def _with_resolved_cwd(host: Host, server: Server, project: Path | None) -> Server:
    """Resolves a working folder from where it was typed. In a project it stays relative, for the teammates."""
    if not isinstance(server, Stdio) or not server.cwd or isinstance(server.cwd, Template):
        return server
    folder = host.path(server.cwd)
    real = Path(os.path.realpath(folder))
    is_inside = project is not None and real.is_relative_to(project)
    return server._replace(cwd=real.relative_to(project).as_posix() if project and is_inside else str(folder))
