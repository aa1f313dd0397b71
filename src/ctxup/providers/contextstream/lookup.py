"""Asks ContextStream about the account, and finds or creates each folder's workspace and project."""

from functools import cache
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.settings import API_URL, Settings
from ctxup.base.terminal_text import one_line
from ctxup.providers.base import Findings, Lookup
from ctxup.providers.contextstream.api import ContextStreamApi, Workspace
from ctxup.providers.contextstream.link import NEW_PROJECT, NEW_WORKSPACE, relinked
from ctxup.providers.contextstream.settings import (
    ACCOUNT_MODE,
    DEFAULT_API_URL,
    INDEXING_NOTE,
    PROJECT_ID,
    PROJECT_NAME,
    TEAM,
    WORKSPACE,
    WORKSPACE_ID,
    WORKSPACE_NAME,
)

_TEAM_TIPS = (
    "Team: link teammates to one shared workspace, so that they see the same decisions and lessons.",
    'Team: share a workflow with skill(action="share", scope="team").',
    "Team: switch between team and personal scope with --account-mode, or ask the model to.",
    "Team: track tickets and handoffs with the `entity` tool.",
)
_NO_WORKSPACE = Settings(workspace_id="", workspace_name="")


def api_for(host: Host, settings: Settings, key: str | None) -> ContextStreamApi:
    return ContextStreamApi(host, settings[API_URL] or DEFAULT_API_URL, key or "")


def look_up(lookup: Lookup) -> Findings:
    if lookup.online and lookup.key:
        found = _ask_service(api_for(lookup.host, lookup.settings, lookup.key), lookup)
    else:
        found = _Linker(None, lookup).find_links()
    found = _without_misleading_workspace(lookup, found)
    return found._replace(notes=[*found.notes, INDEXING_NOTE])


def is_in_team(api: ContextStreamApi, chosen: Settings, last_answer: bool | None) -> bool | None:
    """If the service does not answer, the saved answer is used, except with --account-mode team."""
    try:
        team = api.team()
    except CtxupError:
        if chosen[ACCOUNT_MODE] == "team":
            raise
        return last_answer
    if chosen[ACCOUNT_MODE] == "team" and team is None:
        raise CtxupError("This account belongs to no team.", "Leave out --account-mode team.", code="no_team")
    return team is not None


def _ask_service(api: ContextStreamApi, lookup: Lookup) -> Findings:
    in_team = is_in_team(api, lookup.chosen, lookup.settings[TEAM])
    mode = lookup.settings[ACCOUNT_MODE]
    must_switch = bool(in_team) and mode in ("team", "personal")
    if must_switch and lookup.may_change:
        api.select_account(str(mode))
        must_switch = False
    try:
        found = _Linker(api, lookup).find_links()
    except CtxupError as error:
        if not must_switch or lookup.is_preview or error.code not in ("not_found", "not_linked"):
            raise
        found = Findings()  # The other account may have what this one lacks.
    return Findings(
        found.account.changed(TEAM, in_team),
        found.projects,
        [*found.notes, *(_TEAM_TIPS if in_team else ())],
        needs_changes=found.needs_changes or must_switch,
    )


def _without_misleading_workspace(lookup: Lookup, found: Findings) -> Findings:
    """If the projects use several workspaces, any one in a user-level entry would be wrong somewhere."""
    links = (*{**lookup.saved_projects, **found.projects}.values(), found.account)
    account, notes = found.account, list(found.notes)
    if len({link[WORKSPACE_ID] for link in links} - {None, ""}) > 1:
        account = _NO_WORKSPACE.over(account)
        notes.append("Your projects use several workspaces, so the user-level entries should name none.")
    if account[WORKSPACE_ID] == "" and lookup.saved.has(WORKSPACE_ID) and not lookup.rewrites_all_user_entries:
        notes.append("Some user-level entries still name a workspace. `ctxup setup --scope global` takes it out.")
    return found._replace(account=account, notes=notes)


class _Linker:
    """Works out the links. Without an API, the ids are taken on trust."""

    def __init__(self, api: ContextStreamApi | None, lookup: Lookup) -> None:
        if len(lookup.projects) > 1 and lookup.chosen.only(PROJECT_ID, PROJECT_NAME):
            raise UsageError("One ContextStream project cannot be linked to several folders.", "Run setup in each.")
        self._api = api
        self._lookup = lookup
        self._workspaces = api.workspaces() if api else []
        self._projects_in = cache(lambda workspace: api.projects(workspace) if api else [])
        self._needs_changes = False

    def find_links(self) -> Findings:
        lookup, chosen = self._lookup, self._lookup.chosen
        default = self._default_workspace()
        if chosen[WORKSPACE_ID]:
            chosen = default.over(chosen)
        visible = {default[WORKSPACE_ID], *(workspace.id for workspace in self._workspaces)}

        links, notes = {}, []
        for folder, known in lookup.projects.items():
            link = relinked(chosen, known)
            link = link if link[WORKSPACE_ID] else default.over(link)
            if link[WORKSPACE_ID] is None:
                continue
            if self._api and link[WORKSPACE_ID] not in visible:
                notes.append(f"{folder} is linked to a workspace that this account cannot see; the link was kept.")
            elif self._api:
                link = self._project_of(self._api, folder, link).over(link)
            links[folder] = link if link[PROJECT_ID] else link.without(PROJECT_NAME)

        if len(links) < len(lookup.projects):
            listing = _listing(self._workspaces)
            advice = f"Choose one with --workspace-id: {listing}." if listing else "Give one with --workspace-id."
            notes.append(f"No ContextStream workspace was linked. {advice}")
        could_ask = self._api or not lookup.is_preview
        if (name := chosen[PROJECT_NAME]) and could_ask and not any(link[PROJECT_ID] for link in links.values()):
            raise CtxupError(
                f"The project '{one_line(name)}' can be neither found nor created.",
                "That takes a project folder, a key, the network and a workspace (--workspace-id).",
                code="not_linked",
            )
        if self._api and lookup.settings[WORKSPACE_ID] and not default[WORKSPACE_ID]:
            default = _NO_WORKSPACE  # The saved one belongs to another account.
        return Findings(default, links, notes, self._needs_changes)

    def _default_workspace(self) -> Settings:
        """The workspace that was chosen or saved, else the account's only one."""
        chosen, settings = self._lookup.chosen, self._lookup.settings
        if self._api is None:
            return relinked(chosen, settings).only(*WORKSPACE)
        if chosen[WORKSPACE_ID] != NEW_WORKSPACE:
            found = [each for each in self._workspaces if each.id == settings[WORKSPACE_ID]]
        elif self._lookup.may_change:
            found = [self._api.create_workspace(str(chosen[WORKSPACE_NAME]))]
        else:
            self._needs_changes = True
            return chosen.only(*WORKSPACE)
        if chosen.has(WORKSPACE_ID) and not found:
            cause = f"This account has no workspace {chosen[WORKSPACE_ID]}."
            raise CtxupError(cause, f"It has: {_listing(self._workspaces) or 'none'}.", code="not_found")
        found = found or self._workspaces
        return Settings(workspace_id=found[0].id, workspace_name=found[0].name) if len(found) == 1 else Settings()

    def _project_of(self, api: ContextStreamApi, folder: Path, link: Settings) -> Settings:
        workspace, chosen = str(link[WORKSPACE_ID]), self._lookup.chosen
        if not link.only(PROJECT_ID, PROJECT_NAME):
            return Settings()
        listed = [] if workspace == NEW_WORKSPACE else self._projects_in(workspace)
        if link[PROJECT_ID]:
            found = next((each for each in listed if each.id == link[PROJECT_ID]), None)
        else:
            found = next((each for each in listed if each.name == link[PROJECT_NAME]), None)
        if not found and chosen.has(PROJECT_ID):
            cause = f"That workspace has no project {chosen[PROJECT_ID]}."
            raise CtxupError(cause, "Check --project-id.", code="not_found")
        if not found and (name := chosen[PROJECT_NAME]):
            if not self._lookup.may_change:
                self._needs_changes = True
                return Settings(project_id=NEW_PROJECT)
            found = api.create_project(workspace, name, git.origin_url(self._lookup.host, folder))
        if not found:
            return Settings()
        return Settings(project_id=found.id, project_name=found.name, indexed=api.is_indexed(found.id))


def _listing(workspaces: list[Workspace]) -> str:
    return ", ".join(f"{each.name} ({each.id})" for each in workspaces[:10])
