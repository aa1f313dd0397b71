"""The wizard's questions about ContextStream's workspace and project."""

from pathlib import Path
from typing import NamedTuple

from ctxup.base.asking import Asker, Option
from ctxup.base.settings import Settings
from ctxup.base.terminal_text import one_line
from ctxup.providers.capabilities import NOT_LINKED, LinkAnswer, LinkQuestion
from ctxup.providers.contextstream.link import NEW_WORKSPACE, relinked
from ctxup.providers.contextstream.lookup import api_for
from ctxup.providers.contextstream.settings import PROJECT_ID, PROJECT_NAME, WORKSPACE_ID, WORKSPACE_NAME


class _Named(NamedTuple):
    """A workspace or a project."""

    id: str | None
    """None if it is still to be created."""
    name: str

    @property
    def label(self) -> str:
        return one_line(self.name) if self.id else f"{one_line(self.name)} (new)"


# No real workspace or project has an empty id.
_NO_LINK, _NEW, _NO_PROJECT, _BACK = (_Named("", name) for name in ("no link", "new", "no project", "back"))


def describe_link(link: Settings) -> str:
    workspace, project = link[WORKSPACE_NAME] or link[WORKSPACE_ID], link[PROJECT_NAME] or link[PROJECT_ID]
    label = " / ".join(one_line(name) for name in (workspace, project) if name)
    return f"{label} (workspace only)" if link[WORKSPACE_ID] and not project else label or NOT_LINKED


def ask_link(asker: Asker, question: LinkQuestion) -> LinkAnswer | None:
    given, saved = question.given, question.saved
    if not question.changing and saved.has(WORKSPACE_ID) and given[WORKSPACE_ID] in (None, saved[WORKSPACE_ID]):
        return LinkAnswer(given, describe_link(relinked(given, saved)))

    workspace, project = _workspace(asker, question), None
    given_project = given[PROJECT_NAME] or given[PROJECT_ID]
    if workspace not in (_BACK, _NO_LINK) and question.project and (question.changing or not given_project):
        project = _project(asker, question, workspace, question.project)
    if _BACK in (workspace, project):
        return None
    if _NO_LINK in (workspace, project):
        return LinkAnswer()

    link = Settings(workspace_id=workspace.id or NEW_WORKSPACE, workspace_name=workspace.name)
    if project is None:
        return LinkAnswer(link.over(given), " / ".join(filter(None, (workspace.label, given_project))))
    if project == _NO_PROJECT:
        return LinkAnswer(link, f"{workspace.label} (workspace only)")
    link = link.changed(PROJECT_ID, project.id) if project.id else link.changed(PROJECT_NAME, project.name)
    return LinkAnswer(link, f"{workspace.label} / {project.label}")


def _workspace(asker: Asker, question: LinkQuestion) -> _Named:
    given_id, given_name = question.given[WORKSPACE_ID], question.given[WORKSPACE_NAME]
    if given_id == NEW_WORKSPACE and not question.changing:
        return _Named(None, str(given_name))
    with asker.waiting("Listing your workspaces"):
        api = api_for(question.host, question.addresses, question.key)
        listed = [_Named(each.id, each.name) for each in api.workspaces()]
    current = next((each for each in listed if each.id == question.current[WORKSPACE_ID]), None)
    if given_id and not question.changing:
        return current or _Named(given_id, given_id)
    if not listed and question.project and given_id == NEW_WORKSPACE:
        return _Named(None, str(given_name))
    if not listed:
        return _Named(None, asker.type_in("Name your first workspace:", given_name or "Personal"))
    if len(listed) == 1 and (question.project or not question.changing):
        return listed[0]
    names = [each.name for each in listed]
    options = [Option(each, each.name, str(each.id) if names.count(each.name) > 1 else "") for each in listed]
    if question.may_stay_unlinked:
        options.append(Option(_NO_LINK, "Do not link this folder"))
    return asker.choose("Which workspace?", options, current, back=_BACK if question.changing else None)


def _project(asker: Asker, question: LinkQuestion, workspace: _Named, folder: Path) -> _Named:
    with asker.waiting("Listing its projects"):
        api = api_for(question.host, question.addresses, question.key)
        listed = [_Named(each.id, each.name) for each in api.projects(workspace.id)] if workspace.id else []
    named_like_folder = [each for each in listed if each.name.casefold() == folder.name.casefold()]
    usual = min(named_like_folder, key=lambda each: each.name != folder.name, default=_Named(None, folder.name))
    if not question.changing:
        return usual

    options = [*(Option(each, each.name) for each in listed), Option(_NEW, "A new project", "created when you apply")]
    if question.may_stay_unlinked:
        options.append(Option(_NO_PROJECT, "No project", "link the workspace only"))
        options.append(Option(_NO_LINK, "Do not link this folder"))
    current = next((each for each in listed if each.id == question.current[PROJECT_ID]), usual if usual.id else _NEW)
    text = f"Which project of {one_line(workspace.name, 40)} is this folder?"
    picked = asker.choose(text, options, current, back=_BACK)
    if picked != _NEW:
        return picked
    name = asker.type_in("Name of the new project:", question.given[PROJECT_NAME] or folder.name)
    return next((each for each in listed if each.name == name), _Named(None, name))
