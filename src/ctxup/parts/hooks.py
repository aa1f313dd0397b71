"""The hooks part: the commands through which an editor asks ctxup for context."""

from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.launcher import PROGRAM
from ctxup.base.settings import HOOKS
from ctxup.editors.base import Editor
from ctxup.engine.goal import Artifact, Edit
from ctxup.parts.base import Installation, Part
from ctxup.parts.proposal import Proposal
from ctxup.providers.base import Provider
from ctxup.state.context import Context
from ctxup.state.editor_files import profiles_of

if TYPE_CHECKING:
    from ctxup.editors.hook_locations import HookLocation


class HooksPart(Part):
    name = "hooks"
    subject = "A hook is"
    settings = (HOOKS,)
    # A project's hooks would run beside the user-level ones.
    in_projects = "on request"

    def claim(self, context: Context, proposal: Proposal, installation: Installation) -> None:
        for editor in installation.editors_for(self.name):
            owner = installation.owner(editor.id, self.name)
            try:
                proposal.claim(owner, *_wanted_hooks(context, proposal, installation, editor))
                proposal.goal.covers.add(owner)
            except CtxupError as error:
                proposal.fail(error, owner)

    def cleanups(
        self, context: Context, provider: Provider, project: Path | None, editor: Editor
    ) -> list[tuple[Artifact, str]]:
        from ctxup.editors.hook_locations import hook_artifacts

        hooks = hook_artifacts([(location, None) for location in _locations(context.host, editor, project, provider)])
        return [(artifact, PROGRAM) for artifact in (*hooks, *editor.hook_companions(context.host, project))]


def _locations(host: Host, editor: Editor, project: Path | None, provider: Provider) -> list["HookLocation"]:
    from ctxup.editors.hook_locations import hook_locations

    return list(hook_locations(host, editor, project, provider.id))


def _wanted_hooks(context: Context, proposal: Proposal, installation: Installation, editor: Editor) -> list[Artifact]:
    from ctxup.editors.hook_locations import hook_artifacts

    provider, project, mode = installation.provider, installation.project, installation.settings[HOOKS]
    if mode is None or mode == "off":
        return []
    artifacts = []
    for host in profiles_of(context, editor, provider.server, project, only_in_use=installation.mode != "create"):
        wanted, left_to_vendor = [], []
        for location in _locations(host, editor, project, provider):
            if not location.is_useful(mode):
                continue
            if vendor_has_hook(host, provider, editor, location):
                left_to_vendor.append(location.name)
            elif location.is_users_file():
                proposal.note(f"{host.pretty(location.path)} is your own script or has your edits, so it gets no hook.")
            else:
                launcher = context.launcher_for(location.path, project)
                wanted.append((location, location.value(provider.server, mode, launcher)))
        if left_to_vendor:
            events = ", ".join(left_to_vendor)
            proposal.note(f"{provider.title}'s own hooks stay in {editor.name}, so ctxup adds none for {events}.")
        if wanted:
            proposal.note(*editor.hook_notes(host, project))
            artifacts += [*hook_artifacts(wanted), *editor.hook_companions(host, project)]
    if installation.policy.keeps_user_edits:
        return [
            artifact._replace(keeps_user_value=_is_evidently_users, keeps_edit=_is_tuning) for artifact in artifacts
        ]
    return artifacts


def _is_evidently_users(item: object, keys: tuple[str | int, ...], theirs: object, ours: object) -> bool:
    """For a hook that the receipt may not know: a longer timeout, or a wrapper such as `nice ctxup hook ...`."""
    if isinstance(theirs, int | float) and isinstance(ours, int):
        return theirs > ours
    return isinstance(theirs, str) and isinstance(ours, str) and " hook " in ours and ours in theirs


def _is_tuning(edit: Edit) -> bool:
    """The timeout, the matcher and the like are the user's to change. Without our command, it is not our hook."""
    return edit.keys[-1] != "type" and " hook " not in str(edit.ours)


def vendor_has_hook(host: Host, provider: Provider, editor: Editor, location: "HookLocation") -> bool:
    """Whether the service's own program has a hook on this event. Its user-level hooks run in projects too."""
    if not provider.vendor_program.installs_hooks:
        return False
    at_user_level = _locations(host, editor, None, provider) if location.in_project else []
    same_event = [location, *(each for each in at_user_level if each.name == location.name)]
    return any(provider.vendor_program.is_hook(host, command) for each in same_event for command in each.commands())
