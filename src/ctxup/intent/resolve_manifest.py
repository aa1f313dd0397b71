"""Turns a manifest into installations, and a setup's choices into a manifest."""

import re
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.settings import AUTH, KEYLESS, RULES_FILES, URL, Settings, is_rules_file_in_project
from ctxup.engine.goal import Artifact, Owner
from ctxup.engine.slots import FileSlot
from ctxup.intent.manifest import (
    Manifest,
    needs_consent,
    read_manifest,
    unaccepted,
    updated_manifest,
    with_current_rules_version,
)
from ctxup.intent.older_manifest import AddressComparison
from ctxup.intent.precedence import layers_under_manifest
from ctxup.intent.projects import MANIFEST_NAME
from ctxup.intent.resolution import Resolution, project_owner
from ctxup.parts.added_servers import AddedServer
from ctxup.parts.base import NO_EDITOR, Installation
from ctxup.parts.policy import TEAM
from ctxup.parts.proposal import Proposal
from ctxup.parts.registry import ALL_PARTS, release_scope
from ctxup.parts.rules import RulesPart
from ctxup.providers.base import settings_of
from ctxup.providers.registry import PROVIDERS
from ctxup.providers.rule_text import RULES_VERSION
from ctxup.secrets.origins import origin_of, same_origin
from ctxup.servers.definition import definition_of, server_from_definition
from ctxup.servers.model import Remote, Server
from ctxup.state.choices import in_registry_order, scope_key
from ctxup.state.context import Context


def resolve_manifest(
    context: Context,
    resolution: Resolution,
    project: Path,
    manifest: Manifest,
    *,
    replace: bool,
    is_check: bool,
    own_url: str | None = None,
) -> None:
    """`own_url` is an address that the user has typed in this run."""
    proposal = resolution.proposal
    if not is_check and (refusal := _key_sent_elsewhere(context, manifest, own_url)):
        proposal.fail(refusal, project_owner("", project))
        return
    if not is_check and manifest.rules_version < RULES_VERSION:
        manifest = manifest._replace(editors=manifest.editors_once_current)
    if not replace and (taken := [name for name in manifest.servers if _is_taken(context, project, manifest, name)]):
        cause = f"You added a server of your own to {project} as {', '.join(taken)}, and {MANIFEST_NAME} has another."
        proposal.fail(
            CtxupError(cause, "Remove yours, or pass --replace.", code="name_taken"), project_owner("", project)
        )
        return
    parts = _parts_for_version(proposal, project, manifest, is_check=is_check)
    installations, added_servers = [], []

    for provider_id, settings in manifest.providers.items():
        provider = PROVIDERS[provider_id]
        key = None if is_check else context.store.key(provider.server)
        installation = Installation(
            provider,
            project,
            layers_under_manifest(settings),
            "create",
            parts=dict.fromkeys(manifest.editors, parts),
            editors_with_rules=manifest.editors,
            key=key if key and key.covers(settings.over(provider.defaults)[URL] or "") else None,
            # Project files are often ignored by git, so their absence from a fresh clone is not drift.
            project_files="none" if is_check else "all",
            selects_editors=True,
            replace=replace,
            policy=TEAM,
        )
        installations.append(installation)
        earlier = context.choices.scope(provider.server, project).settings
        proposal.choices.save_scope_settings(provider.server, project, settings, forget=earlier.values)

    for name, server in manifest.servers.items():
        added = AddedServer(
            name,
            server,
            project,
            manifest.editors,
            on_foreign="displace" if replace or is_check else "refuse",
            policy=TEAM,
            is_listed=True,
            is_only_compared=is_check,
        )
        added_servers.append(added)
        proposal.choices.save_definition(name, project, None)

    if is_check and manifest.rules_version < RULES_VERSION:
        comparison = AddressComparison(context, proposal, project)
        installations = [comparison.narrow_installation(each) for each in installations]
        added_servers = [comparison.narrow_server(each) for each in added_servers]
    resolution.installations += installations
    resolution.added_servers += added_servers

    release_what_was_dropped(context, proposal, project, manifest)
    if items := needs_consent(manifest):
        proposal.choices.save_accepted(project, items)


def _parts_for_version(proposal: Proposal, project: Path, manifest: Manifest, *, is_check: bool) -> tuple[str, ...]:
    """Returns the parts to write or compare, and upgrades or reports a `rules_version` that is not ours."""
    path, version = project / MANIFEST_NAME, manifest.rules_version
    if version > RULES_VERSION:
        error = CtxupError(
            f"{path} is for rules version {version}, and this ctxup writes version {RULES_VERSION}. "
            "The rules were neither compared nor changed.",
            "Run `ctxup self-update`.",
            code="rules_version",
        )
        proposal.fail(error, Owner("", str(project), NO_EDITOR, RulesPart.name))
        return tuple(part for part in ALL_PARTS if part != RulesPart.name)
    if version < RULES_VERSION and is_check:
        proposal.note(
            f"{path} is for rules version {version}, and a newer version exists ({RULES_VERSION}). "
            "This check compared only which servers exist and where they point; it did not compare the rules or "
            "anything else. Run `ctxup sync` to upgrade the project, and commit the result."
        )
    elif version < RULES_VERSION:
        servers = [*(PROVIDERS[each].server for each in manifest.providers), *manifest.servers]
        for server in servers[:1]:
            text = with_current_rules_version(project)
            proposal.claim(project_owner(server, project), Artifact(path, FileSlot(), text, shared=True))
        proposal.ask_user_to(
            f"Commit {MANIFEST_NAME} and the files that changed. Teammates then need this ctxup or newer."
        )
    return ALL_PARTS


def _key_sent_elsewhere(context: Context, manifest: Manifest, own_url: str | None) -> CtxupError | None:
    """Refuses a manifest that would send a provider's key, through its variable, to a server that is not the user's."""
    for provider in (each for each in PROVIDERS.values() if each.key_style.variable):
        variable, settings = provider.key_style.variable, manifest.providers.get(provider.id, Settings())
        remotes = (each for each in manifest.servers.values() if isinstance(each, Remote))
        urls = [each.url for each in remotes if re.search(rf"\b{variable}\b", repr(each))]
        if settings[AUTH] == "env":
            urls.append(str(settings.over(provider.defaults)[URL]))
        if not urls:
            continue
        stored, saved = context.store.describe(provider.server), context.choices.settings(provider.server)
        named = (
            own_url,
            provider.vendor_program.settings_from_environment(context.host)[URL],
            saved[URL],
            stored.mcp_url if stored else None,
        )
        own = [url for url in named if url] or [url for url in (provider.defaults[URL],) if url]
        if own and (foreign := next((url for url in urls if not any(same_origin(url, each) for each in own)), None)):
            return CtxupError(
                f"{MANIFEST_NAME} would send {variable} to {origin_of(foreign)}, "
                f"but your key is for {origin_of(own[0])}.",
                f"If that server is yours, sign in to it first: `ctxup login --provider {provider.id} --url URL`.",
                code="wrong_origin",
            )
    return None


def _is_taken(context: Context, project: Path, manifest: Manifest, name: str) -> bool:
    """Whether `add` put another server under this name into the files that the manifest manages."""
    saved = context.choices.scope(name, project)
    came_from_manifest = saved.definition is None and saved.is_shared
    if came_from_manifest or set(saved.editors).isdisjoint(manifest.editors):
        return False
    return saved.definition != definition_of(manifest.servers[name])


def release_what_was_dropped(context: Context, proposal: Proposal, project: Path | None, manifest: Manifest) -> None:
    """Gives up what an earlier manifest had and this one has not. What the user added by themselves stays."""
    listed = {*(PROVIDERS[each].server for each in manifest.providers), *manifest.servers}
    for server in sorted({*listed, *context.choices.servers}):
        earlier = context.choices.scope(server, project).manifest_editors or ()
        if server in listed:
            proposal.choices.save_manifest_editors(server, project, manifest.editors)
            for editor in set(earlier) - set(manifest.editors):
                proposal.goal.covers.update(Owner(server, scope_key(project), editor, part) for part in ALL_PARTS)
                proposal.choices.forget_editor(server, project, editor)
        elif earlier and not release_scope(context, proposal, server, project, earlier):
            proposal.choices.save_manifest_editors(server, project, None)


def save_in_manifest(context: Context, resolution: Resolution, setup: Installation, project: Path) -> None:
    """Writes the setup's choices into the manifest, and resolves the project from that, as a teammate will."""
    proposal, owner = resolution.proposal, project_owner(setup.server, project)
    try:
        earlier = read_manifest(project) or Manifest()
        text, manifest = updated_manifest(
            project,
            in_registry_order((*setup.parts, *earlier.editors)),
            setup.provider,
            _shared_settings(proposal, setup, earlier.providers.get(setup.provider.id, Settings())),
            _added_servers(context, project),
        )
        if set(unaccepted(context.choices, project, earlier)) & set(needs_consent(manifest)):
            raise CtxupError(
                f"{project / MANIFEST_NAME} has commands or addresses that you have not accepted.",
                "Run `ctxup sync` first, to see them.",
                code="untrusted",
            )
    except CtxupError as error:
        proposal.fail(error, owner)
        return
    proposal.claim(owner, Artifact(project / MANIFEST_NAME, FileSlot(), text, shared=True))
    resolve_manifest(
        context, resolution, project, manifest, replace=setup.replace, is_check=False, own_url=setup.chosen[URL]
    )
    proposal.ask_user_to(f"Commit {MANIFEST_NAME} and the files beside it. Teammates then run `ctxup sync`.")


def _shared_settings(proposal: Proposal, setup: Installation, in_manifest: Settings) -> Settings:
    """This run's flags and the link, over what the manifest says, over the user's saved settings."""
    provider = setup.provider
    flags = setup.chosen.only(*(each for each in settings_of(provider) if each.commands and not each.is_link))
    # Where the manifest already names the provider, leaving such a setting out was the team's choice.
    left_out = [each for each in settings_of(provider) if in_manifest and each.first_setup is not None]
    settings = flags.over(setup.settings.only(*provider.link_settings), in_manifest, setup.settings.without(*left_out))
    if settings[URL] and not provider.needs_account:
        settings = settings.changed(KEYLESS, setup.key is None)
    files = settings[RULES_FILES] or []
    if outside := [name for name in files if not is_rules_file_in_project(name)]:
        proposal.messages.warnings.append(
            f"{', '.join(outside)} is outside the project, so {MANIFEST_NAME} cannot list it."
        )
    return settings.changed(RULES_FILES, [name for name in files if name not in outside] or None)


def _added_servers(context: Context, project: Path) -> dict[str, Server]:
    choices = context.choices
    definitions = {name: choices.scope(name, project).definition for name in choices.servers}
    return {name: server_from_definition(definition) for name, definition in definitions.items() if definition}
