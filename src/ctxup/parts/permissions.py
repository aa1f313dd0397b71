"""The permissions part: lets the model call a server's tools without asking, in each editor's own setting.

It writes user-level files only, because a project's files would decide for teammates too. A value that the user
wrote is never claimed, so it is neither changed nor removed.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError
from ctxup.base.records import NamedTuple
from ctxup.base.settings import ALLOW_TOOLS, Settings
from ctxup.editors.base import ConfigFile, Editor
from ctxup.editors.permissions import Grant
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Artifact, Owner
from ctxup.engine.reading import read_slot
from ctxup.parts.base import ENTRY_PART, Installation, Part
from ctxup.parts.proposal import Proposal
from ctxup.servers.inventory import read_entry
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files, profiles_of

if TYPE_CHECKING:
    from ctxup.providers.base import Provider

PERMISSIONS = "permissions"


class Allowance(NamedTuple):
    """Which of a server's tools may run without asking."""

    server: str
    level: str | None
    projects: Sequence[Path]
    """The folders to allow them in, for an editor that cannot allow them everywhere."""
    tools: Mapping[str, bool] = {}
    """Each tool's name and whether it writes. It is empty if the server's tools are not known."""

    def grants(self, editor: Editor) -> list[tuple[Grant, dict[str, str]]]:
        """The editor's grants for this level, each with the names to fill in. They never exceed the level."""
        every_tool, one_tool, _ = editor.permissions
        if self.level == "all" and every_tool:
            grant, tools = every_tool, [""]
        elif self.level in ("read", "all") and one_tool:
            grant, tools = one_tool, [tool for tool, writes in self.tools.items() if self.level == "all" or not writes]
        else:
            return []
        projects = [str(project) for project in self.projects] if grant.is_per_project else [""]
        return [(grant, {"server": self.server, "tool": tool, "project": each}) for each in projects for tool in tools]


class PermissionsPart(Part):
    name = PERMISSIONS
    subject = "A permission is"
    settings = (ALLOW_TOOLS,)
    in_projects = "never"

    def claim(self, context: Context, proposal: Proposal, installation: Installation) -> None:
        if installation.project:
            _extend_to_project(context, proposal, installation, installation.project)
            return
        server, level = installation.server, installation.settings[ALLOW_TOOLS]
        editors = installation.editors_for(self.name)
        allowance = Allowance(server, level, ())
        if level in ("read", "all"):
            choices = context.after(proposal.choices).choices
            scopes = (each for each in choices.scopes(server) if not choices.scope(server, each).is_shared)
            allowance = Allowance(
                server,
                level,
                list(filter(None, scopes)),
                installation.provider.tools.writes_by_name(choices.settings(server)),
            )
        _replace_grants(context, proposal, allowance, editors)
        if installation.mode == "create" or installation.chosen.has(ALLOW_TOOLS):
            proposal.note(*_notes(context, allowance, editors))
        if installation.mode == "create" and level is None and any(_can_allow(each) for each in editors):
            proposal.note("Editors ask before they use the memory. To allow it: `ctxup configure --allow-tools all`.")

    def cleanups(
        self, context: Context, provider: "Provider", project: Path | None, editor: Editor
    ) -> list[tuple[Artifact, str]]:
        return []  # Only the receipt can tell our grant from the same one by the user.


def _can_allow(editor: Editor) -> bool:
    return bool(editor.permissions.every_tool or editor.permissions.one_tool)


def _extend_to_project(context: Context, proposal: Proposal, installation: Installation, project: Path) -> None:
    """Under --scope project, adds the project to the per-project grants of the user-level --allow-tools."""
    server = installation.server
    level, saved = context.choices.settings(server)[ALLOW_TOOLS], context.choices.scope(server, None)
    if level not in ("read", "all") or not installation.policy.uses_this_machine or not installation.selects_editors:
        return
    allowance = Allowance(
        server, level, [project], installation.provider.tools.writes_by_name(context.choices.settings(server))
    )
    for editor in (EDITORS[each] for each in saved.editors if saved.part(each, PERMISSIONS) is not False):
        is_decided = Owner(server, "", editor.id, PERMISSIONS) in proposal.goal.covers
        if not is_decided and any(grant.is_per_project for grant, _ in allowance.grants(editor)):
            _claim_grants(context, proposal, allowance, editor)


def allow_added_server(
    context: Context, proposal: Proposal, name: str, level: str | None, editor_ids: Sequence[str]
) -> None:
    """The permissions of a server from `add`. Without a new `level`, the saved one holds."""
    allowance = Allowance(name, level or context.choices.settings(name)[ALLOW_TOOLS], context.choices.projects)
    editors = [EDITORS[each] for each in editor_ids]
    if allowance.level is None:
        if name not in context.choices.servers and any(each.permissions.every_tool for each in editors):
            proposal.note("Editors ask before they use a server's tools, unless you add it with --allow-tools all.")
        return
    _replace_grants(context, proposal, allowance, editors)
    proposal.choices.save_settings(name, Settings(allow_tools=level))
    proposal.note(*_notes(context, allowance, editors))


def _replace_grants(context: Context, proposal: Proposal, allowance: Allowance, editors: Sequence[Editor]) -> None:
    """Claims the grants, and gives up those of an earlier level."""
    for editor in editors:
        if _claim_grants(context, proposal, allowance, editor):
            proposal.goal.covers.add(Owner(allowance.server, "", editor.id, PERMISSIONS))


def _claim_grants(context: Context, proposal: Proposal, allowance: Allowance, editor: Editor) -> bool:
    """Returns False if one of the editor's files could not be read."""
    owner, grants = Owner(allowance.server, "", editor.id, PERMISSIONS), allowance.grants(editor)
    try:
        files = _files(context, proposal, editor, allowance.server, in_entry=grants[0][0].in_entry) if grants else []
        wanted = [each for file in files for each in _artifacts(context, proposal, editor, file, grants)]
    except CtxupError as error:
        proposal.fail(error, owner)
        return False
    proposal.claim(owner, *wanted)
    return True


def _files(context: Context, proposal: Proposal, editor: Editor, server: str, *, in_entry: bool) -> list[ConfigFile]:
    """The files for a grant, in each of the editor's profiles. Without an entry there is nothing to allow."""
    entry_owner = Owner(server, "", editor.id, ENTRY_PART)
    getting_entry = {artifact.path for owner, artifact in proposal.goal.claims if owner == entry_owner}
    configs = config_files(context, editor, server, None)
    configs = [config for config in configs if config.path in getting_entry or read_entry(config, server)]
    if in_entry or not configs:
        return configs
    profiles = profiles_of(context, editor, server, None, only_in_use=not getting_entry)
    return [file for host in profiles for file in editor.permission_files(host, server)]


def _artifacts(
    context: Context,
    proposal: Proposal,
    editor: Editor,
    file: ConfigFile,
    grants: Sequence[tuple[Grant, dict[str, str]]],
) -> Iterator[Artifact]:
    """The grants whose slots are empty, or hold what we wrote."""
    dialect, owned = file.dialect, context.owned_slots_in(file.path)
    for grant, names in grants:
        slot, value = grant.slot(dialect.syntax, dialect.slot(names["server"]).keys if grant.in_entry else (), **names)
        present = read_slot(file.path, slot)
        if present is None or (present == value and slot.name in owned):
            yield Artifact(file.path, slot, value, rejects=dialect.rejects)
        elif present != value:
            proposal.note(f"{editor.name} has a permission of your own for these tools, which stays as it is.")


def _notes(context: Context, allowance: Allowance, editors: Sequence[Editor]) -> Iterator[str]:
    """Says where the level could not be given in full."""
    if allowance.level not in ("read", "all"):
        return
    left_out = []
    for editor in editors:
        if not (editor.permissions.asks and config_files(context, editor, allowance.server, None)):
            continue
        grant = next((grant for grant, _ in allowance._replace(projects=[Path()]).grants(editor)), None)
        if grant is None or not (grant.in_entry or editor.permission_files(context.host, allowance.server)):
            left_out.append(editor.name)
        elif grant.is_per_project:
            yield f"{editor.name} allows tools folder by folder, so it still asks where ctxup is not set up."
    if left_out and allowance.level == "read":
        yield f"{', '.join(left_out)}: ctxup cannot allow only the reading tools there, so none were allowed."
    elif left_out:
        yield f"{', '.join(left_out)}: approve the tools when asked, because ctxup cannot allow them there."
