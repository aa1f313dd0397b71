"""Checks a request before anything is asked of the network, stored or written."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.frozen import frozen
from ctxup.base.settings import ALLOW_TOOLS, PATH, RULES_FILES, URL, Settings, is_rules_file
from ctxup.editors.registry import EDITORS
from ctxup.intent.manifest import Manifest, names_provider, read_manifest
from ctxup.intent.precedence import Chosen, chosen_settings
from ctxup.intent.projects import MANIFEST_NAME, gone_note, scopes_of
from ctxup.intent.request import Request, misplaced_flags
from ctxup.intent.selection import editors_to_set_up, installed_providers, provider_to_set_up
from ctxup.parts.proposal import Messages
from ctxup.parts.registry import ALL_PARTS
from ctxup.providers.base import Provider, settings_of
from ctxup.providers.loaded import ALL_SETTINGS, owners_of
from ctxup.providers.registry import PROVIDERS
from ctxup.state.context import Context

Purpose = Literal["set up", "refresh", "restore", "sync", "check"]
"""`refresh` rewrites the entries that exist, and `restore` also the missing ones. `check` is `sync --check`."""


@frozen
class CheckedRequest:
    request: Request
    purpose: Purpose
    scopes: list[Path | None] = field(default_factory=list)
    """The projects that exist, and None for user level."""
    chosen: Mapping[Provider, Chosen] = field(default_factory=dict)
    manifests: Mapping[Path, Manifest] = field(default_factory=dict)
    """The manifests to apply, by project."""
    parts: tuple[str, ...] = ALL_PARTS
    messages: Messages = field(default_factory=Messages)


def check_setup(context: Context, request: Request) -> CheckedRequest:
    scopes = scopes_of(context, request)
    provider = provider_to_set_up(context, request, scopes)
    messages = Messages(warnings=[*ignored_flags(request.settings, [provider]), *misplaced_flags(request, scopes)])
    scopes = _without_manifests(request, provider, _existing(scopes, messages), messages)
    chosen = _chosen(context, request, provider, scopes)

    others = [each.id for each in PROVIDERS.values() if each is not provider and each.server in context.choices.servers]
    if others and not request.provider:
        messages.notes.append(
            f"This run is for {provider.title}. For the other, run it again with --provider {' or '.join(others)}."
        )
    selected = {each for scope in scopes for each in editors_to_set_up(context, request, provider.server, scope)}
    if request.editors == () and None in scopes:
        # The scope is not among the saved choices, and the default one writes to the project.
        scope = " --scope global" if scopes == [None] else ""
        messages.steps.append(
            "No editor was found, so only your choices are saved. "
            f"Once you have one, run `ctxup setup --provider {provider.id}{scope} --editors detected`."
        )
        scopes = [None]
    elif not selected:
        raise CtxupError(
            "No editor was found on this machine." if scopes else "No project has been set up yet.",
            "Name yours with --editors, as in --editors claude,cursor. `ctxup detect-editors` lists them all.",
            code="no_editors",
        )
    messages.notes += _left_out(context, provider, scopes, selected)
    return CheckedRequest(request, "set up", scopes, {provider: chosen}, messages=messages)


def _left_out(context: Context, provider: Provider, scopes: list[Path | None], selected: set[str]) -> list[str]:
    """Names the installed editors that will not have the provider after this run, unless the user uninstalled them."""
    saved = [context.choices.scope(provider.server, scope) for scope in {None, *scopes}]
    known = {editor for each in saved for editor in each.editors} | selected
    others = (each for each in EDITORS if each not in known and not any(one.was_uninstalled(each) for one in saved))
    names = [EDITORS[each].name for each in others if EDITORS[each].evidence(context.host)]
    advice = f"To include {'them' if len(names) > 1 else 'it'}, run this again with --editors detected."
    return [f"Installed, but left out: {', '.join(names)}. {advice}"] if names else []


def check_refresh(context: Context, request: Request, parts: tuple[str, ...]) -> CheckedRequest:
    scopes = scopes_of(context, request)
    providers = installed_providers(context, request, scopes)
    # A machine's setting needs no installation, because an editor may start the server from a teammate's file.
    providers += [
        each for each in PROVIDERS.values() if each not in providers and request.settings.only(*each.machine_settings)
    ]
    if len(providers) > 1 and (request.key or request.settings[URL]):
        raise UsageError("Several providers are set up, and a key or URL is for one.", "Name it with --provider.")
    messages = Messages(warnings=[*ignored_flags(request.settings, providers), *misplaced_flags(request, scopes)])
    scopes = _existing(scopes, messages)
    chosen = {provider: _chosen(context, request, provider, scopes) for provider in providers}
    return CheckedRequest(request, "refresh", scopes, chosen, parts=parts, messages=messages)


def check_inspection(context: Context, request: Request, scopes: Sequence[Path | None]) -> CheckedRequest:
    """For status and doctor, which go by the saved choices alone."""
    nothing = Chosen(Settings(), Settings())
    chosen = dict.fromkeys(installed_providers(context, request, scopes), nothing)
    return CheckedRequest(request, "restore", _existing(scopes, Messages()), chosen)


def ignored_flags(flags: Settings, providers: Sequence[Provider]) -> list[str]:
    """A warning for each flag that applies to none of the run's providers."""
    applicable = {setting for provider in providers for setting in settings_of(provider)}
    return [
        f"{setting.flag} only applies to {' and '.join(each.title for each in owners_of(setting))}, so it was ignored."
        for setting in ALL_SETTINGS
        if providers and flags[setting] is not None and setting not in applicable
    ]


def _existing(scopes: Sequence[Path | None], messages: Messages) -> list[Path | None]:
    gone = [scope for scope in scopes if scope and not scope.is_dir()]
    messages.notes += map(gone_note, gone)
    return [scope for scope in scopes if scope not in gone]


def _without_manifests(
    request: Request, provider: Provider, scopes: list[Path | None], messages: Messages
) -> list[Path | None]:
    """Setup leaves a project that follows a manifest alone, unless it is asked to change the manifest."""
    if request.save_manifest:
        if not any(scopes):
            raise UsageError("--save-manifest needs a project.", "Run it in one, with --scope project.")
        return scopes
    with_manifest = [scope for scope in scopes if scope and names_provider(scope, provider.id)]
    for project in with_manifest:
        error = CtxupError(
            f"{project} follows its {MANIFEST_NAME}.",
            "Run `ctxup sync` there, or change it with --save-manifest.",
            code="has_manifest",
        )
        try:
            read_manifest(project)
        except CtxupError as unreadable:  # Neither piece of advice would work.
            error = unreadable if unreadable.code == "too_old" else error
        if with_manifest == scopes:
            raise error
        messages.notes.append(str(error))
    return [scope for scope in scopes if scope not in with_manifest]


def _chosen(context: Context, request: Request, provider: Provider, scopes: list[Path | None]) -> Chosen:
    flags = request.settings if None in scopes else request.settings.without(ALLOW_TOOLS)
    if (typed := flags[RULES_FILES]) and scopes:
        if sum(map(bool, scopes)) > 1:
            raise UsageError("--rules-file names a file of one project.", "Run it in that project alone.")
        flags = flags.changed(RULES_FILES, [_rules_file_name(context.host.path(each), scopes[-1]) for each in typed])
    for setting in (each for each in provider.settings if each.kind is PATH and flags[each]):
        flags = flags.changed(setting, str(context.host.path(str(flags[setting]))))
    return chosen_settings(context, provider, flags)


def _rules_file_name(path: Path, project: Path | None) -> str:
    """The name to save, which is relative to the project if the file is inside it."""
    if not is_rules_file(path):
        raise UsageError(
            f"{path.name} is not a rules file, and a block of Markdown could break it.",
            "Name a .md, .mdc or .txt file, or one such as .cursorrules.",
        )
    return path.relative_to(project).as_posix() if project and path.is_relative_to(project) else str(path)
