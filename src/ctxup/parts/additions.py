"""What `add` and `copy` claim: a server's entries, and with them its permissions, its key and advice for the user."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.placeholders import secrets_named_in
from ctxup.base.settings import ALLOW_TOOLS, Settings
from ctxup.base.terminal_text import one_line
from ctxup.editors.registry import EDITORS
from ctxup.engine.reading import reading_once
from ctxup.parts.added_servers import AddedServer, claim_added_server
from ctxup.parts.permissions import allow_added_server
from ctxup.parts.proposal import Proposal
from ctxup.secrets.recognition import mask
from ctxup.servers.builder import ON_PATH_NOTE
from ctxup.servers.definition import definition_of, secret_settings
from ctxup.servers.model import Remote, Server, Template, values_of
from ctxup.state.context import Context


@frozen
class Addition:
    """A server that the user asks for in this run. A manifest's server is only an `AddedServer`."""

    added: AddedServer
    """Its `project` is replaced by each of `scopes`."""
    scopes: Sequence[Path | None]
    manifests: Mapping[Path, tuple[str, ...]]
    """For each of the projects that has a ctxup.toml, the only editors that get the server there."""
    has_new_key: bool = False
    permissions: Settings | None = None
    """The settings with `--allow-tools` in them. None leaves the server's permissions alone."""


@reading_once()
def claim_additions(context: Context, proposal: Proposal, additions: Sequence[Addition]) -> None:
    messages = proposal.messages
    for addition in additions:
        added, at_user_level = addition.added, None in addition.scopes
        notes, warnings = len(messages.notes), len(messages.warnings)
        for scope in addition.scopes:
            editors = addition.manifests.get(scope, added.editors) if scope else added.editors
            in_scope = replace(added, project=scope, editors=editors)
            _claim_in_scope(context, proposal, in_scope, has_manifest=scope in addition.manifests)
        said = (*messages.notes[notes:], *messages.warnings[warnings:])
        for text in set(said) - {ON_PATH_NOTE}:
            messages.about[text] = added.name if messages.about.get(text, added.name) == added.name else ""
        if added.key and addition.has_new_key:
            from ctxup.parts.key_rotation import rotate_added_key  # Only a new key needs the providers' entry part.

            rotate_added_key(context, proposal, added, added.key, done=added.editors if at_user_level else ())
        if at_user_level and addition.permissions is not None:
            allow_added_server(context, proposal, added.name, addition.permissions[ALLOW_TOOLS], added.editors)


def _claim_in_scope(context: Context, proposal: Proposal, added: AddedServer, *, has_manifest: bool) -> None:
    """Claims the server's entries, and warns about its secrets and its command."""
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
        elif has_manifest:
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
