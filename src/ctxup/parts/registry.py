"""Lists the parts, and claims or releases all of them in one scope."""

from collections.abc import Collection
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.launcher import is_temporary
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Owner
from ctxup.parts.base import NO_EDITOR, PROJECT_FILES, Installation, Part
from ctxup.parts.disabling import DISABLED
from ctxup.parts.entry import EntryPart
from ctxup.parts.hooks import HooksPart
from ctxup.parts.permissions import PermissionsPart
from ctxup.parts.proposal import Proposal
from ctxup.parts.rules import RulesPart
from ctxup.parts.skills import SkillsPart
from ctxup.state.choices import BASIC_PARTS, scope_key
from ctxup.state.context import Context
from ctxup.state.editor_files import location_of

PARTS: dict[str, Part] = {
    part.name: part for part in (EntryPart(), RulesPart(), HooksPart(), SkillsPart(), PermissionsPart())
}
ALL_PARTS = tuple(PARTS)


def claim_installation(context: Context, proposal: Proposal, installation: Installation) -> None:
    context = installation.policy.context(context)
    first = len(proposal.goal.claims)
    for part in PARTS.values():
        part.claim(context, proposal, installation)
    claimed = {claim.owner for claim in proposal.goal.claims[first:]} | proposal.unfulfilled
    _save_parts(context, proposal, installation, claimed)
    _claim_project_files(context, proposal, installation)
    if installation.project is None and claimed and is_temporary(context.host, context.launcher):
        proposal.note("This ctxup runs from a cache, which may be emptied. Install it, then run setup again.")


def _save_parts(context: Context, proposal: Proposal, installation: Installation, claimed: set[Owner]) -> None:
    server, project = installation.server, installation.project
    saved_editors = context.choices.scope(server, project).editors
    for editor, parts in installation.parts.items():
        installed = {part: True for part in parts if installation.owner(editor, part) in claimed}
        # An editor that the user selected is remembered even if there is nothing to write for it here.
        if not (installed or installation.selects_editors or editor in saved_editors):
            continue
        # Rules or hooks that were switched off are no longer expected. A missing entry still is.
        switched_off = {part: None for part in parts if installation.owner(editor, part) in proposal.goal.covers}
        proposal.choices.save_parts(server, project, editor, switched_off | installed)
        if project is None and installed:
            proposal.choices.save_location(editor, location_of(context.host, EDITORS[editor]))


def _claim_project_files(context: Context, proposal: Proposal, installation: Installation) -> None:
    provider, project = installation.provider, installation.project
    if project is None or installation.project_files == "none":
        return
    owner = installation.owner(NO_EDITOR, PROJECT_FILES)
    try:
        proposal.claim(owner, *provider.linking.files(context.host, project, installation.settings))
        if installation.project_files == "all":
            proposal.claim(owner, *provider.local_data.starter_files(project))
    except CtxupError as error:
        proposal.fail(error, owner)


def release_scope(
    context: Context,
    proposal: Proposal,
    server: str,
    scope: Path | None,
    editors: Collection[str] | None = None,
    parts: Collection[str] = ALL_PARTS,
) -> bool:
    """Removes these editors' parts from one scope, and saves that. Returns whether the scope is now empty."""
    saved, name = context.choices.scope(server, scope), scope_key(scope)
    named = set(editors or EDITORS)
    proposal.goal.covers.update(Owner(server, name, editor, part) for editor in named for part in parts)
    if EntryPart.name in parts:  # A disabled entry first comes back, and then goes like any other.
        proposal.goal.covers.update(Owner(server, name, editor, DISABLED) for editor in named)
    staying = (part for part in PARTS if part not in parts)
    is_emptied = named.issuperset(saved.editors) and not any(
        part in BASIC_PARTS or any(saved.part(editor, part) for editor in saved.editors) for part in staying
    )
    if is_emptied or (editors is None and RulesPart.name in parts):
        proposal.goal.covers.add(Owner(server, name, NO_EDITOR, RulesPart.name))
    if is_emptied:
        proposal.goal.covers.add(Owner(server, name, NO_EDITOR, PROJECT_FILES))

    if is_emptied and context.choices.has_scope(server, scope):
        proposal.choices.forget_scope(server, scope)
    elif not is_emptied:
        for editor in named.intersection(saved.editors):
            proposal.choices.save_parts(server, scope, editor, dict.fromkeys(parts, False))
    return is_emptied
