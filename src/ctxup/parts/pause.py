"""Disables an entry, whoever wrote it, and enables it again.

An editor that has a switch in its entries gets that switch. In any other, the entry is taken out of the file and
kept with ctxup's records, like any value that ctxup has displaced.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.editors.base import ConfigFile
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Artifact, Cleanup, Owner, always
from ctxup.engine.reading import opened, read_slot
from ctxup.engine.slots import SET_ASIDE, SetAsideSlot, SwitchSlot
from ctxup.parts.proposal import Proposal
from ctxup.servers.definition import holds_secret
from ctxup.servers.entries import server_in
from ctxup.servers.inventory import EntryScope, FoundEntry
from ctxup.state.choices import scope_from_key, scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files

PAUSE = "pause"


class PausedEntry(NamedTuple):
    entry: FoundEntry
    owners: frozenset[Owner]


def pause_owner(name: str, project: Path | None, editor: str) -> Owner:
    return Owner(name, scope_key(project), editor, PAUSE)


def claim_pause(context: Context, proposal: Proposal, entry: FoundEntry) -> None:
    owner, path = pause_owner(entry.name, entry.project, entry.editor.id), entry.config.path
    if switch := _switch_of(entry):
        proposal.claim(owner, Artifact(path, switch, True))
        return
    if holds_secret(entry.server) and (entry.scope == "project" or git.would_pick_up(context.host, path)):
        raise CtxupError(
            f"{path} can reach git, so ctxup would not put the secret in {entry.name} back there.",
            f"Run `ctxup secure {entry.name}` first.",
            code="secret_in_git",
        )
    with opened(path) as file:
        proposal.claim(
            owner, Artifact(path, SetAsideSlot.around(entry.config.dialect.slot(entry.name), file), SET_ASIDE)
        )


def release_switch(context: Context, proposal: Proposal, entry: FoundEntry) -> None:
    """Turns the entry on, whoever turned it off."""
    owner = pause_owner(entry.name, entry.project, entry.editor.id)
    for key in ("enabled", "disabled"):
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


def set_aside_entries(context: Context, scopes: list[Path | None]) -> Iterator[PausedEntry]:
    """Yields the entries that are out of their files, as they were when they were disabled."""
    for path, owned in context.owned_slots():
        slot = owned.slot
        if not (isinstance(slot, SetAsideSlot) and owned.displaced and _is_absent(path, slot)):
            continue
        for owner in sorted(owned.owners):
            project, editor = scope_from_key(owner.project), EDITORS.get(owner.editor)
            if editor is None or project not in scopes:
                continue
            files = config_files(context, editor, owner.server, project)
            known = next((each for each in files if each.path.resolve() == path), None)
            dialect = replace(known.dialect if known else editor.dialect, container=slot.keys[:-1])
            config = known._replace(dialect=dialect) if known else ConfigFile(path, dialect)
            scope: EntryScope = "global" if project is None else "project" if known else "local"
            fields = owned.displaced["entry"]
            if server := server_in(config, fields):
                entry = FoundEntry(owner.server, editor, config, scope, project, fields, server._replace(enabled=False))
                yield PausedEntry(entry, owned.owners)


def is_set_aside(context: Context, path: Path, name: str) -> bool:
    slots = (owned.slot for owned in context.owned_slots_in(path).values())
    return any(isinstance(slot, SetAsideSlot) and slot.keys[-1] == name and _is_absent(path, slot) for slot in slots)


def _is_absent(path: Path, slot: SetAsideSlot) -> bool:
    try:
        return bool(read_slot(path, slot) == SET_ASIDE)
    except CtxupError:  # Whoever edits the file will report what is wrong with it.
        return True
