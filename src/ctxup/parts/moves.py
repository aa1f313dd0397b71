"""Moves entries and rules out of the files that an adapter lists as `formerly` ours.

Only what is ours alone moves. Where we replaced somebody else's value, moving would bring that back and the editor
would load both, so there ctxup keeps writing to the former file.
"""

import os
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.editors.base import ConfigFile, RuleFile
from ctxup.engine import entry_values
from ctxup.engine.goal import Artifact, Cleanup, Owner, always
from ctxup.engine.reading import read_slot
from ctxup.parts.proposal import Proposal
from ctxup.secrets.origins import host_of
from ctxup.servers.builder import entry_slot
from ctxup.state.context import Context


def destination_of(context: Context, config: ConfigFile, name: str, *, is_shared: bool = False) -> ConfigFile:
    """The file to write the entry of `config` to. With `is_shared`, any entry of that name counts as ours."""
    new = config.moves_to
    if new is None:
        return config
    old = entry_slot(context.host, config, name)
    owned = context.owned_slots_in(config.path).get(old.slot.name)
    # The engine refuses a key in a file that git would pick up, and the old entry would then be gone for nothing.
    if owned and owned.secret and git.would_pick_up(context.host, new.path):
        return config
    is_ours = _is_ours_alone(context, old._replace(recognises=always) if is_shared else old)
    return new if is_ours and _can_be_edited(entry_slot(context.host, new, name)) else config


def move_entry(context: Context, proposal: Proposal, owner: Owner, former: ConfigFile, artifact: Artifact) -> Artifact:
    """Gives up the entry in `former`. Returns the artifact for the new file, with the fields that the user added."""
    if artifact.path == former.path:
        return artifact
    old = entry_slot(context.host, former, owner.server)
    proposal.goal.covers.add(owner)
    proposal.goal.cleanups.append(Cleanup(owner, old._replace(recognises=always), owner.server))

    wanted, fields = artifact.value, read_slot(old.path, old.slot)
    owned = context.owned_slots_in(former.path).get(old.slot.name)
    replaced = [*wanted.drop, *entry_values.leaves(wanted.fields), *(owned.written if owned else ())]
    users = entry_values.without(fields, replaced)
    if host_of(fields) != host_of(wanted.fields):
        users.pop(former.dialect.headers_key, None)  # They were for another server, and may be its secrets.
    carried = (*wanted.carried, *entry_values.leaves(users))
    return artifact._replace(value=wanted._replace(fields=entry_values.overlay(wanted.fields, users), carried=carried))


def move_as_written(context: Context, proposal: Proposal, owner: Owner, former: ConfigFile) -> None:
    """Moves an entry that ctxup cannot produce again, because only its file says what it is."""
    name, new = owner.server, destination_of(context, former, owner.server)
    if new is former:
        return
    slot = former.dialect.slot(name)
    owned = context.owned_slots_in(former.path).get(slot.name)
    if owned is None or (server := former.dialect.read(fields := read_slot(former.path, slot))) is None:
        return
    wanted = new.dialect.render(name, server)
    users = [leaf for leaf in entry_values.leaves(fields) if leaf not in owned.written]
    artifact = entry_slot(context.host, new, name)._replace(
        value=wanted._replace(carried=tuple(users)), secret=owned.secret
    )
    proposal.claim(owner, move_entry(context, proposal, owner, former, artifact))


def rules_destination(context: Context, file: RuleFile, block: Artifact) -> RuleFile:
    """The file to write the rules to. `block` describes their slot in `file`."""
    if file.formerly is None:
        return file
    old = block._replace(path=file.formerly)
    if not _has_value(old) or (_is_ours_alone(context, old) and _can_be_edited(block)):
        return file
    return RuleFile(file.formerly, file.frontmatter)


def _has_value(artifact: Artifact) -> bool:
    try:
        return read_slot(artifact.path, artifact.slot) is not None
    except CtxupError:
        return False


def _is_ours_alone(context: Context, old: Artifact) -> bool:
    try:
        present = read_slot(old.path, old.slot)
    except CtxupError:
        return False
    owned = context.owned_slots_in(old.path).get(old.slot.name)
    if present is None or (owned and owned.displaced is not None):
        return False
    return old.recognises(present) or (owned is not None and owned.has_same_identity(present))


def _can_be_edited(new: Artifact) -> bool:
    """Files are written one by one, so the old file is given up only if nothing is known to be wrong with the new."""
    try:
        read_slot(new.path, new.slot)
    except CtxupError:
        return False
    nearest: Path = next(path for path in (new.path, *new.path.parents) if os.path.exists(path))
    return os.access(nearest, os.W_OK) and bool(nearest.stat().st_mode & 0o222)
