"""Checks a request before anything is asked of the network, stored or written."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.frozen import frozen
from ctxup.base.settings import ALLOW_TOOLS, PATH, RULES_FILES, URL, Settings, is_rules_file
from ctxup.intent.manifest import Manifest, names_provider
from ctxup.intent.precedence import Chosen, chosen_settings
from ctxup.intent.projects import MANIFEST_NAME, gone_note, places_of
from ctxup.intent.request import Request, misplaced_flags
from ctxup.intent.selection import editors_to_set_up, installed_providers, provider_to_set_up
from ctxup.parts.registry import ALL_PARTS
from ctxup.parts.work import Messages
from ctxup.providers.base import Provider
from ctxup.providers.registry import ALL_SETTINGS, PROVIDERS, owners_of, settings_of
from ctxup.state.context import Context

Purpose = Literal["set up", "refresh", "restore", "sync", "check"]
"""A refresh rewrites what is there, and a restore also what is missing. `check` is `sync --check`."""


@frozen
class CheckedRequest:
    request: Request
    purpose: Purpose
    places: list[Path | None] = field(default_factory=list)
    """The projects that exist, and None for user level."""
    chosen: Mapping[Provider, Chosen] = field(default_factory=dict)
    manifests: Mapping[Path, Manifest] = field(default_factory=dict)
    """The manifests to apply, by project."""
    parts: tuple[str, ...] = ALL_PARTS
    messages: Messages = field(default_factory=Messages)


def check_setup(context: Context, request: Request) -> CheckedRequest:
    places = places_of(context, request)
    provider = provider_to_set_up(context, request, places)
    messages = Messages(warnings=[*ignored_flags(request.settings, [provider]), *misplaced_flags(request, places)])
    places = _without_manifests(request, provider, _existing(places, messages), messages)
    chosen = _chosen(context, request, provider, places)

    others = [each.id for each in PROVIDERS.values() if each is not provider and each.server in context.choices.servers]
    if others and not request.provider:
        messages.notes.append(
            f"This run is for {provider.title}. For the other, run it again with --provider {' or '.join(others)}."
        )
    if not any(editors_to_set_up(context, request, provider.server, place) for place in places):
        raise CtxupError(
            "No editor was found on this machine." if places else "No project has been set up yet.",
            "Name yours with --editors, as in --editors claude,cursor. `ctxup detect-editors` lists them all.",
            code="no_editors",
        )
    return CheckedRequest(request, "set up", places, {provider: chosen}, messages=messages)


def check_refresh(context: Context, request: Request, parts: tuple[str, ...]) -> CheckedRequest:
    places = places_of(context, request)
    providers = installed_providers(context, request, places)
    # A machine's setting needs no installation, because an editor may start the server from a teammate's file.
    providers += [
        each for each in PROVIDERS.values() if each not in providers and request.settings.only(*each.machine_settings)
    ]
    if len(providers) > 1 and (request.key or request.settings[URL]):
        raise UsageError("Several providers are set up, and a key or URL is for one.", "Name it with --provider.")
    messages = Messages(warnings=[*ignored_flags(request.settings, providers), *misplaced_flags(request, places)])
    places = _existing(places, messages)
    chosen = {provider: _chosen(context, request, provider, places) for provider in providers}
    return CheckedRequest(request, "refresh", places, chosen, parts=parts, messages=messages)


def check_inspection(context: Context, request: Request, places: Sequence[Path | None]) -> CheckedRequest:
    """For status and doctor, which go by the saved choices alone."""
    nothing = Chosen(Settings(), Settings())
    chosen = dict.fromkeys(installed_providers(context, request, places), nothing)
    return CheckedRequest(request, "restore", _existing(places, Messages()), chosen)


def ignored_flags(flags: Settings, providers: Sequence[Provider]) -> list[str]:
    """A warning for each flag that applies to none of the run's providers."""
    applicable = {setting for provider in providers for setting in settings_of(provider)}
    return [
        f"{setting.flag} only applies to {' and '.join(each.title for each in owners_of(setting))}, so it was ignored."
        for setting in ALL_SETTINGS
        if providers and flags[setting] is not None and setting not in applicable
    ]


def _existing(places: Sequence[Path | None], messages: Messages) -> list[Path | None]:
    gone = [place for place in places if place and not place.is_dir()]
    messages.notes += map(gone_note, gone)
    return [place for place in places if place not in gone]


def _without_manifests(
    request: Request, provider: Provider, places: list[Path | None], messages: Messages
) -> list[Path | None]:
    """Setup leaves a project that follows a manifest alone, unless it is asked to change the manifest."""
    if request.save_manifest:
        if not any(places):
            raise UsageError("--save-manifest needs a project.", "Run it in one, with --scope project.")
        return places
    with_manifest = [place for place in places if place and names_provider(place, provider.id)]
    for project in with_manifest:
        error = CtxupError(
            f"{project} follows its {MANIFEST_NAME}.",
            "Run `ctxup sync` there, or change it with --save-manifest.",
            code="has_manifest",
        )
        if with_manifest == places:
            raise error
        messages.notes.append(str(error))
    return [place for place in places if place not in with_manifest]


def _chosen(context: Context, request: Request, provider: Provider, places: list[Path | None]) -> Chosen:
    flags = request.settings if None in places else request.settings.without(ALLOW_TOOLS)
    if (typed := flags[RULES_FILES]) and places:
        if sum(map(bool, places)) > 1:
            raise UsageError("--rules-file names a file of one project.", "Run it in that project alone.")
        flags = flags.changed(RULES_FILES, [_rules_file_name(context.host.path(each), places[-1]) for each in typed])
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
