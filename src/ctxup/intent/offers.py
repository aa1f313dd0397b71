"""What the wizard and the `configure` menu can offer, and where each choice starts. Nothing here changes anything."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxup.base.errors import CtxupError
from ctxup.base.settings import AUTH, HOOKS, RULES_FILES, URL, Setting, Settings
from ctxup.intent.precedence import known_link, settings_at
from ctxup.intent.projects import current_project, scopes_of
from ctxup.intent.request import Request, ScopeOption
from ctxup.intent.selection import editors_to_set_up
from ctxup.providers.base import Provider, settings_of
from ctxup.providers.loaded import ALL_SETTINGS, owners_of
from ctxup.state.context import Context


def implied_provider(request: Request) -> Provider | None:
    """The provider that one of the given flags belongs to."""
    owners = (owners_of(setting) for setting in ALL_SETTINGS if request.settings[setting] is not None)
    return next((providers[0] for providers in owners if len(providers) == 1), None)


def menu_settings(provider: Provider) -> list[Setting[Any]]:
    """The settings that have a row for this provider, with those of the plan screen first."""
    offered = (each for each in settings_of(provider) if each is not AUTH or provider.needs_account)
    return sorted((each for each in offered if each.menu), key=lambda each: not (each.menu and each.menu.in_plan))


def preselected(context: Context, provider: Provider, request: Request) -> Settings:
    """For a first setup of the built-in memory: `--conversations on`, and at user level `--allow-tools all`."""
    is_first = not provider.needs_account and None not in context.choices.scopes(provider.server)
    can_allow = request.scope != "project"
    if request.settings.has(URL) or not is_first:
        return Settings()
    # An earlier answer about conversations holds, since it is saved for the machine.
    is_undecided = "conversations" not in context.choices.settings(provider.server).values
    return Settings(allow_tools="all" if can_allow else None, conversations=is_undecided or None)


def is_offered(provider: Provider, setting: Setting[Any], value: object) -> bool:
    """`--hooks enforce` is offered only for a service that searches code."""
    return (setting, value) != (HOOKS, "enforce") or provider.tools.search_code


def single_project(context: Context, request: Request) -> Path | None:
    """The project that the request is about, if there is just one."""
    return None if request.has_many_projects or request.scope == "global" else current_project(context, request)


def settings_in_force(context: Context, provider: Provider, request: Request) -> Settings:
    """The value to show for each setting, including those that nobody has chosen."""
    try:
        settings = settings_at(context.choices, provider, single_project(context, request), request.settings)
    except CtxupError:  # The plan reports a damaged link file.
        settings = settings_at(context.choices, provider, None, request.settings)
    settings = settings.over(provider.defaults)
    return settings.over(Settings(**{each.name: each.menu.when_unset(settings) for each in ALL_SETTINGS if each.menu}))


def scopes(context: Context, request: Request) -> dict[ScopeOption, Path | None]:
    """The values of --scope that would differ in this folder, each with its project."""
    if request.has_many_projects:
        return {"all": None, "project": None}
    found: dict[ScopeOption, Path | None] = {"all": single_project(context, replace(request, scope="all"))}
    try:
        found["project"] = single_project(context, replace(request, scope="project"))
    except CtxupError as error:
        if error.code != "no_project":
            raise
    if request.scope == "global" and not found["all"]:
        del found["all"]
    if found.get("all") or request.scope == "global":
        found["global"] = None
    return found


def starting_scope(context: Context, provider: Provider, request: Request) -> ScopeOption:
    """The --scope to preselect. The built-in memory leaves a project alone unless that is set up or named."""
    project, scopes = single_project(context, request), context.choices.scopes(provider.server)
    if project and project in scopes:
        return request.scope if None in scopes else "project"
    names_projects = request.project_path or request.has_many_projects or request.settings.has(RULES_FILES)
    return "global" if request.scope == "all" and not (provider.needs_account or names_projects) else request.scope


def starting_editors(context: Context, provider: Provider, request: Request) -> set[str]:
    scopes = scopes_of(context, request)
    return {editor for scope in scopes for editor in editors_to_set_up(context, request, provider.server, scope)}


def saved_editors(context: Context, provider: Provider, request: Request) -> set[str]:
    scopes = scopes_of(context, request)
    return {editor for scope in scopes for editor in context.choices.scope(provider.server, scope).editors}


def saved_link(context: Context, provider: Provider, project: Path) -> Settings | None:
    """The folder's own link. It is empty if the folder was set up without one, and None if that is undecided."""
    link = known_link(context.choices, provider, project)
    return link if link or context.choices.has_scope(provider.server, project) else None
