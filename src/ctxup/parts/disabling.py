"""Disables an entry, whoever wrote it, and enables it again.

An editor that has a switch in its entries gets that switch. In any other, the entry is taken out of the file and
kept with ctxup's records, like any value that ctxup has displaced.
"""

from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.engine.goal import Artifact, Cleanup, Owner, always
from ctxup.engine.reading import opened
from ctxup.engine.slots import TAKEN_OUT, SwitchSlot, TakenOutSlot
from ctxup.parts.proposal import Proposal
from ctxup.secrets.write_guard import WriteGuard
from ctxup.servers.definition import holds_evident_secret
from ctxup.servers.inventory import FoundEntry
from ctxup.state.choices import scope_key
from ctxup.state.context import Context

DISABLED = "pause"
"""`Owner.part` for what `disable` did to an entry. Receipts spell it "pause"."""


def disabled_owner(name: str, project: Path | None, editor: str) -> Owner:
    return Owner(name, scope_key(project), editor, DISABLED)


def claim_disabled(context: Context, proposal: Proposal, entry: FoundEntry) -> None:
    owner, path = disabled_owner(entry.name, entry.project, entry.editor.id), entry.config.path
    if switch := _switch_of(entry):
        proposal.claim(owner, Artifact(path, switch, True))
        return
    guard = WriteGuard(context.host, path, entry.scope == "project", frozenset)
    if (holds_evident_secret(entry.server) and guard.would_expose) or guard.new_to_git(entry.fields):
        raise CtxupError(
            f"{path} can reach git, so ctxup would not put the secret in {entry.name} back there.",
            f"Run `ctxup secure {entry.name}` first.",
            code="secret_in_git",
        )
    with opened(path) as file:
        proposal.claim(
            owner, Artifact(path, TakenOutSlot.around(entry.config.dialect.slot(entry.name), file), TAKEN_OUT)
        )


def release_switch(context: Context, proposal: Proposal, entry: FoundEntry) -> None:
    """Turns the entry on, whoever turned it off."""
    owner = disabled_owner(entry.name, entry.project, entry.editor.id)
    for key in entry.config.dialect.switch_keys:
        switch = _switch_of(entry, key)
        if switch and (owned := context.owned_slots_in(entry.config.path).get(switch.name)):
            proposal.goal.covers.update(owned.owners)
        elif switch and key in entry.fields:
            proposal.goal.cleanups.append(Cleanup(owner, Artifact(entry.config.path, switch, recognises=always), key))


def _switch_of(entry: FoundEntry, key: str = "") -> SwitchSlot | None:
    dialect = entry.config.dialect
    if not (key := key or dialect.switch):
        return None
    return SwitchSlot.inside(dialect.slot(entry.name), key, off=key == "disabled", keeps_key=key in entry.fields)
