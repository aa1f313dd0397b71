"""Keeps a project's entry from hiding a user-level one that works.

A project's entry names `ctxup`, since teammates share it. If that is not on PATH, the entry fails, and the editor
still prefers it to the user's own. Where the editor has entries for one project and one user, which outrank both,
the user-level entry is repeated there. It belongs to the user-level setup, and goes with that.
"""

from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.launcher import PROGRAM
from ctxup.base.project_root import find_root
from ctxup.editors.base import ConfigFile, Editor
from ctxup.engine.goal import Artifact, Owner
from ctxup.engine.reading import read_slot
from ctxup.parts.base import ENTRY_PART, Installation
from ctxup.parts.proposal import Proposal
from ctxup.servers.builder import entry_slot
from ctxup.servers.inventory import read_entry
from ctxup.servers.model import Server, Stdio
from ctxup.state.context import Context


def claim_stand_ins(context: Context, proposal: Proposal, installation: Installation, editor: Editor) -> None:
    host, name = context.host, installation.server
    if installation.provider.needs_account or not editor.private_config(host, host.home) or host.which(PROGRAM):
        return
    if installation.project:
        projects = [installation.project]
    else:
        here = find_root(host.cwd.resolve(), host.home)
        projects = list(dict.fromkeys((*context.projects, *([Path(here)] if here else []))))
    owner = Owner(name, "", editor.id, ENTRY_PART)
    if not (proposal.claimed_by(owner) or context.choices.scope(name, None).part(editor.id, ENTRY_PART)):
        return
    try:
        users = _entry(proposal, owner, editor.configs(host, None, name)[0])
        if not isinstance(users, Stdio) or users.args[:1] != ("serve",):
            return
        for project in projects:
            shared = _entry(proposal, owner._replace(project=str(project)), editor.configs(host, project, name)[0])
            private = editor.private_config(host, project)
            is_bare = isinstance(shared, Stdio) and (shared.command, shared.args, shared.env) == (
                PROGRAM,
                ("serve",),
                {},
            )
            if is_bare and private and read_slot(private.path, private.dialect.slot(name)) is None:
                proposal.claim(owner, _repeating(context, private, name, users))
    except CtxupError:  # The entries' own claims report a file that cannot be read.
        return


def _entry(proposal: Proposal, owner: Owner, config: ConfigFile) -> Server | None:
    """The entry as it will be after this run."""
    slot = config.dialect.slot(owner.server)
    claimed = (each for each in proposal.claimed_by(owner) if (each.path, each.slot) == (config.path, slot))
    artifact = next(claimed, None)
    return config.dialect.read(artifact.value.fields) if artifact else read_entry(config, owner.server)


def _repeating(context: Context, config: ConfigFile, name: str, server: Stdio) -> Artifact:
    return entry_slot(context.host, config, name)._replace(value=config.dialect.render(name, server))
