"""The entry part: a provider's server in each editor's MCP config."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.settings import ADDRESSES, AUTH, KEYLESS, URL, AuthMode, Settings
from ctxup.editors.base import ConfigFile, Editor
from ctxup.engine.goal import Artifact, Edit
from ctxup.parts.base import ENTRY_PART, Installation, Part
from ctxup.parts.moves import destination_of, move_entry
from ctxup.parts.proposal import Proposal
from ctxup.parts.stand_ins import claim_stand_ins
from ctxup.providers.base import EntryContext, Provider
from ctxup.providers.loaded import DEFAULT
from ctxup.secrets.api_key import KeyStyle
from ctxup.secrets.recognition import fingerprint, is_reference, names_a_secret
from ctxup.servers.builder import ON_PATH_NOTE, BuiltEntry, build_entry, entry_slot
from ctxup.servers.inventory import read_entry
from ctxup.servers.model import Remote, Server, Stdio, Value, Variable
from ctxup.servers.spec import Access, Destination, EntrySpec
from ctxup.servers.wrappers import MARK_HEADER, behind_bridge, is_ours, remote_of, starts_other_program
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files, files_to_write, other_recorded_files


class EntryPart(Part):
    name = ENTRY_PART
    subject = "The entry is"

    def claim(self, context: Context, proposal: Proposal, installation: Installation) -> None:
        saved = context.choices.scope(installation.server, installation.project)
        for editor in installation.editors_for(ENTRY_PART):
            found_some = _claim_for_editor(context, proposal, installation, editor)
            if installation.mode == "restore" and not found_some and saved.part(editor.id, ENTRY_PART):
                _claim_for_editor(context, proposal, replace(installation, mode="create"), editor)

    def cleanups(
        self, context: Context, provider: Provider, project: Path | None, editor: Editor
    ) -> list[tuple[Artifact, str]]:
        files = config_files(context, editor, provider.server, project)
        if project and not provider.needs_account and (stand_in := editor.private_config(context.host, project)):
            files = [*files, stand_in]
        return [(entry_slot(context.host, config, provider.server), provider.server) for config in files]


def _claim_for_editor(context: Context, proposal: Proposal, installation: Installation, editor: Editor) -> bool:
    """Returns whether that claimed an entry or met a problem."""
    server, project = installation.server, installation.project
    before = len(proposal.goal.claims), len(proposal.messages.problems)
    creating, moving = installation.mode == "create", editor.id in installation.moved_editors
    files = files_to_write(context, editor, server, project, only_in_use=not creating)
    for config in files:
        claim_entry(context, proposal, installation, editor, config, create=creating or moving)
    if moving:
        proposal.goal.covers.add(installation.owner(editor.id, ENTRY_PART))
    elif project is None and not context.choices.config_path(editor.id):
        for config in other_recorded_files(context, editor, server, files):
            claim_entry(context, proposal, installation, editor, config, create=False)
    if installation.policy.uses_this_machine and installation.mode in ("create", "refresh"):
        claim_stand_ins(context, proposal, installation, editor)
    if creating and not files and editor.configs(context.host, None, server):
        proposal.note(f"{editor.name} has no project config. It gets its entry with --scope global.")
    return before != (len(proposal.goal.claims), len(proposal.messages.problems))


def claim_entry(
    context: Context,
    proposal: Proposal,
    installation: Installation,
    editor: Editor,
    config: ConfigFile,
    *,
    create: bool,
) -> None:
    owner = installation.owner(editor.id, ENTRY_PART)
    try:
        existing = read_entry(config, installation.server)
    except CtxupError as error:
        if not create:
            proposal.fail(error, owner)
            return
        existing = None  # The engine will refuse the file, and offer a snippet to paste.
    if existing is None and not create:
        return
    if installation.mode == "migrate" and not starts_other_program(context.host, existing):
        return

    key_in_file = _key_in(existing, _key_style(context, installation, existing))
    if isinstance(key_in_file, str) and not is_reference(key_in_file):
        if git.tracks(context.host, config.path):
            path = context.host.pretty(config.path)
            proposal.ask_user_to(f"Rotate the key in {path}: git's history has it. Then run `ctxup login`.")
        if installation.mode in ("refresh", "restore") and not (installation.key or installation.settings[AUTH]):
            cause = f"The entry in {config.path} holds a key and ctxup has none, so it was left."
            left = CtxupError(cause, "Run `ctxup login` first.", code="no_key")
            if installation.chosen:
                proposal.fail(left, owner)
            else:
                proposal.note(str(left))
            return
    # A new key changes nothing but the key, so the entry stays in its file.
    stays = installation.mode in ("rekey", "migrate")
    destination = (
        config
        if stays
        else destination_of(context, config, installation.server, is_shared=installation.policy.is_shared)
    )
    try:
        artifact = _wanted_entry(context, proposal, installation, editor, destination, existing)
    except CtxupError as error:
        proposal.fail(error, owner)
        return
    proposal.claim(owner, move_entry(context, proposal, owner, config, artifact))


def _wanted_entry(
    context: Context,
    proposal: Proposal,
    installation: Installation,
    editor: Editor,
    config: ConfigFile,
    existing: Server | None,
) -> Artifact:
    provider, project = installation.provider, installation.project
    destination = Destination.of(context, editor, config, project)
    inherited = (behind_bridge(existing) or existing) if installation.policy.keeps_user_edits else None
    kept = None if installation.mode == "create" else inherited
    settings = _settings_for(installation, kept)
    server = provider.server_for(
        settings, EntryContext(context.host, destination.launcher, bool(project), editor.has_projects, inherited)
    )

    style = _key_style(context, installation, existing)
    access = Access(provider.server, style, installation.key, keyless=_is_keyless(installation, settings, server))
    asked = settings[AUTH] or (_mode_in_use(context, access, existing) if kept else "auto")
    if not settings[AUTH] and kept and isinstance(variable := _key_in(existing, style), Variable):
        access = access._replace(style=style._replace(variable=variable.name))

    proposal.note(*provider.vendor_program.entry_notes(server, installation.settings))
    if isinstance(server, Remote) and not project and (own := provider.vendor_program.machine_headers(context.host)):
        server = server._replace(headers={**server.headers, **own}) if destination.can_hold_key else server
    spec = EntrySpec(
        server,
        access,
        asked,
        verbatim=True,
        loads_up_front=provider.tools.load_up_front,
        carry_headers_from=existing if inherited else None,
    )
    built = build_entry(spec, destination)
    _explain(context, proposal, installation, editor, access, built)

    artifact = built.artifact._replace(shared=installation.policy.is_shared)
    if kept:
        artifact = artifact._replace(keeps_edit=partial(_keeps_edit, installation, access))
    # In a team's file, a remote entry that differs has drifted. Only a command is surely another installer's.
    may_be_foreign = not installation.policy.is_shared or starts_other_program(context.host, existing)
    if project and may_be_foreign and not installation.replace:
        artifact = artifact._replace(on_foreign="keep if tracked")
    return artifact


def _keeps_edit(installation: Installation, access: Access, edit: Edit) -> bool:
    """A refresh keeps added arguments, and a changed header or variable until a setting asks for another value."""
    if isinstance(edit.ours, list) and isinstance(edit.theirs, list):
        return edit.theirs[: len(edit.ours)] == edit.ours
    name, signing_in = str(edit.keys[-1]), (*access.own_headers, access.style.variable, MARK_HEADER)
    is_setting = len(edit.keys) > 1 and name.lower() not in map(str.lower, signing_in) and not names_a_secret(name)
    is_overruled = edit.is_contested or installation.chosen.only(*installation.provider.settings).without(*ADDRESSES)
    return is_setting and edit.theirs is not None and not is_overruled


def _settings_for(installation: Installation, kept: Server | None) -> Settings:
    """A refresh keeps each entry's transport and address, unless this run names others."""
    provider, layers = installation.provider, installation.layers
    if kept is None:
        return layers._replace(defaults=layers.defaults.over(provider.defaults)).merged()
    if isinstance(kept, Remote):
        in_entry = Settings(transport="remote", url=kept.url or None)
    else:
        becomes_remote = layers.chosen[URL] and not provider.needs_account
        in_entry = Settings(transport="remote" if becomes_remote else "local")
    defaults = layers.defaults.over(provider.defaults.only(*ADDRESSES))
    return layers._replace(in_entry=in_entry, defaults=defaults).merged()


def _is_keyless(installation: Installation, settings: Settings, server: Server) -> bool:
    if settings[KEYLESS] or installation.provider.needs_account:
        return bool(settings[KEYLESS])
    if not installation.policy.uses_this_machine:
        return settings[KEYLESS] is None
    return not (isinstance(server, Remote) and installation.key and installation.key.covers(server.url))


def _key_style(context: Context, installation: Installation, existing: Server | None) -> KeyStyle:
    """The provider's key style, without Authorization if the user uses that header, for a proxy say."""
    style, remote = installation.provider.key_style, remote_of(existing)
    headers = {name.lower(): value for name, value in remote.headers.items()} if remote else {}
    value = headers.get("authorization")
    if value is None or "Authorization" not in style.other_headers:
        return style
    if isinstance(value, str):
        keys = (installation.key, context.store.describe(installation.server))
        fingerprints = {*context.retired_keys, *(key.fingerprint for key in keys if key)}
        is_our_key = fingerprint(value.rpartition(" ")[2]) in fingerprints
    else:
        is_our_key = isinstance(value, Variable) and value.name == style.variable
    signs_in_otherwise = style.header.lower() in headers or is_ours(context.host, existing)
    if is_our_key or not (signs_in_otherwise or _is_other_scheme("authorization", value)):
        return style
    return style._replace(other_headers=tuple(name for name in style.other_headers if name != "Authorization"))


def _is_other_scheme(header: str, value: Value) -> bool:
    text = value if isinstance(value, str) else value.prefix
    return header.lower() == "authorization" and not text.lower().startswith("bearer ")


def _key_in(existing: Server | None, style: KeyStyle) -> Value | None:
    if not isinstance(existing, Remote):
        return existing.env.get(style.variable) if existing else None
    headers = {name.lower(): value for name, value in existing.headers.items() if not _is_other_scheme(name, value)}
    return next(filter(None, (headers.get(name.lower()) for name in (style.header, *style.other_headers))), None)


def _mode_in_use(context: Context, access: Access, existing: Server | None) -> AuthMode:
    """The mode for an entry whose mode was never chosen. A variable, or a sign-in by the editor, stays."""
    key = _key_in(existing, access.style)
    if isinstance(key, Variable):
        return "env"
    if is_ours(context.host, existing):
        return "auto"
    editor_signs_in = isinstance(existing, Remote) and not key
    return "oauth" if editor_signs_in or access.key is None else "auto"


def _explain(
    context: Context,
    proposal: Proposal,
    installation: Installation,
    editor: Editor,
    access: Access,
    built: BuiltEntry,
) -> None:
    provider, mode, server = installation.provider, built.mode, built.server
    is_new = installation.mode in ("create", "migrate")
    starts_vendor = starts_other_program(context.host, server)
    proposal.note(*built.notes)
    if mode in ("helper", "inline", "bridge") and installation.key is None:
        flag = "" if provider is DEFAULT else f" --provider {provider.id}"
        proposal.ask_user_to(f"Run `ctxup login{flag}`: some entries need a key, and none is stored.")
    if mode == "oauth" and is_new:
        proposal.ask_user_to(f"{editor.name}: sign in to {provider.server} when it asks, or from its list of servers.")
    if mode == "env" and is_new:
        proposal.ask_user_to(f"Set {access.style.variable} in the environment that your editors start in.")
    if mode is None and provider.needs_account and starts_vendor:
        proposal.note(f"{editor.name}'s entry holds no key, so the vendor's server must find its own.")
    if installation.project and (mode == "helper" or (isinstance(server, Stdio) and not starts_vendor)):
        proposal.note(ON_PATH_NOTE)
