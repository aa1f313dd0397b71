"""Which parts each editor gets from a setup or a refresh."""

from collections.abc import Sequence
from pathlib import Path

from ctxup.editors.registry import detected
from ctxup.intent.request import Request
from ctxup.intent.selection import editors_to_set_up
from ctxup.parts.base import ENTRY_PART, Part
from ctxup.parts.registry import ALL_PARTS, PARTS
from ctxup.providers.base import Provider
from ctxup.servers.inventory import editors_with_entry
from ctxup.state.choices import SavedScope
from ctxup.state.context import Context

Selection = dict[str, tuple[str, ...]]
"""For each editor, the names of the parts to write."""


def select_for_setup(context: Context, request: Request, server: str, scope: Path | None) -> Selection:
    saved = context.choices.scope(server, scope)

    def is_wanted(editor: str, part: Part) -> bool:
        # A part that the user uninstalled comes back only when its flag asks for it.
        was_removed = saved.part(editor, part.name) is False and not saved.was_uninstalled(editor)
        is_asked_for = part.name == ENTRY_PART or request.settings.only(*part.settings)
        return bool(is_asked_for or not was_removed) and _suits_scope(request, saved, scope, editor, part)

    return {
        editor: tuple(part.name for part in PARTS.values() if is_wanted(editor, part))
        for editor in editors_to_set_up(context, request, server, scope)
    }


def unrecorded_editors(
    context: Context, request: Request, server: str, scopes: Sequence[Path | None]
) -> tuple[str, ...]:
    """The editors to refresh for a server that the receipt does not know."""
    if context.choices.knows(server):
        return ()
    found = editors_with_entry(context, server, scopes)
    return found or (detected(context.host) if request.provider and not request.only_configured else ())


def select_for_refresh(
    context: Context,
    request: Request,
    provider: Provider,
    scope: Path | None,
    parts: tuple[str, ...],
    unrecorded: tuple[str, ...],
) -> Selection:
    saved = context.choices.scope(provider.server, scope)
    saved_editors = saved.editors
    if request.all_projects and not saved_editors:
        editors = unrecorded
    else:
        editors = request.editors or saved_editors or unrecorded
        editors = editors or (context.choices.usual_editors(provider.server) if scope else ())
    # A scope that was never set up gets more than its existing entries only if it is asked for by name.
    account_link = request.settings.only(*(each for each in provider.link_settings if each.saved_for != "project"))
    is_named = request.editors or request.project_path or request.scope == "project" or account_link
    if not (saved_editors or unrecorded or is_named):
        parts = (ENTRY_PART,) if ENTRY_PART in parts else ()

    def is_wanted(editor: str, part: Part) -> bool:
        state, is_asked_for = saved.part(editor, part.name), bool(request.settings.only(*part.settings))
        if not _suits_scope(request, saved, scope, editor, part):
            return False
        if parts == ALL_PARTS:  # Changing one setting installs nothing else.
            return state or is_asked_for or (part.name == ENTRY_PART and state is None)
        return state is not False or is_asked_for or bool(request.editors)

    selection = {editor: tuple(name for name in parts if is_wanted(editor, PARTS[name])) for editor in editors}
    return {editor: wanted for editor, wanted in selection.items() if wanted}


def _suits_scope(request: Request, saved: SavedScope, scope: Path | None, editor: str, part: Part) -> bool:
    if scope is None or part.in_projects == "always":
        return True
    return part.in_projects == "on request" and (request.scope == "project" or bool(saved.part(editor, part.name)))
