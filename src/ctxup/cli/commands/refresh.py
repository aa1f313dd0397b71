"""Commands that write again what is already set up."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from ctxup.base.errors import UsageError
from ctxup.base.settings import Settings, as_typed
from ctxup.cli import flags
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session
from ctxup.commands.refresh import refresh
from ctxup.editors.registry import EDITORS, editor_ids
from ctxup.intent.request import Request
from ctxup.parts.registry import ALL_PARTS
from ctxup.providers.loaded import ALL_SETTINGS

_OPTIONS = [setting for setting in ALL_SETTINGS if setting.menu]
OnlyExistingFlag = Annotated[bool, Option("--only-existing", help="Bring back nothing that is missing.")]


def update_configs(
    session: Session,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    provider: flags.ProviderFlag = None,
    api_key_stdin: flags.KeyStdinFlag = False,
    replace_tracked: flags.ReplaceFlag = False,
) -> int:
    """Rewrite the existing entries after a change of key, URL or workspace.

    \b
    Examples:
      ctxup update-configs
      ctxup update-configs --all-projects --dry-run
    """
    key = flags.key_from_stdin(api_key_stdin)
    request = make_request(
        session,
        "update-configs",
        "global",
        targets,
        preview,
        provider,
        settings,
        key=key,
        replace=replace_tracked,
    )
    return finish(session, refresh(open_context(session), request, ("configs",)), preview)


def update_rules(
    session: Session,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    provider: flags.ProviderFlag = None,
    only_existing: OnlyExistingFlag = False,
) -> int:
    """Render the rules and the skill again.

    \b
    Examples:
      ctxup update-rules --all-projects
      ctxup update-rules --rules enhanced --rules-file .cursorrules
    """
    request = make_request(
        session, "update-rules", "all", targets, preview, provider, settings, only_existing=only_existing
    )
    return finish(session, refresh(open_context(session), request, ("rules", "skills")), preview)


def update_hooks(
    session: Session,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    provider: flags.ProviderFlag = None,
    only_existing: OnlyExistingFlag = False,
) -> int:
    """Install or refresh the hooks.

    \b
    Examples:
      ctxup update-hooks
      ctxup update-hooks --hooks enforce --editors claude
    """
    request = make_request(
        session, "update-hooks", "global", targets, preview, provider, settings, only_existing=only_existing
    )
    return finish(session, refresh(open_context(session), request, ("hooks",)), preview)


def migrate_remote(
    session: Session,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    provider: flags.ProviderFlag = None,
) -> int:
    """Turn entries that start the vendor's stdio server into remote ones.

    \b
    Examples:
      ctxup migrate-remote --dry-run
      ctxup migrate-remote --auth oauth
    """

    from ctxup.commands.migrate import migrate_remote as migrate

    request = make_request(session, "migrate-remote", "all", targets, preview, provider, settings)
    return finish(session, migrate(open_context(session), request), preview)


def configure(
    session: Session,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    provider: flags.ProviderFlag = None,
    api_key_stdin: flags.KeyStdinFlag = False,
    config_path: Annotated[
        list[str] | None,
        Option(metavar="EDITOR=FILE", help="Use FILE as that editor's user-level config; EDITOR= undoes it."),
    ] = None,
    list_options: Annotated[bool, Option("--list-options", help="Show each setting and its values.")] = False,
) -> int:
    """Change saved settings and apply them. Without flags, a menu.

    \b
    Examples:
      ctxup configure --toolset router --transcripts on
      ctxup configure --config-path cursor=~/portable/mcp.json
    """
    paths = dict(_config_path(session, typed) for typed in config_path or ())
    key = flags.key_from_stdin(api_key_stdin)
    request = make_request(
        session, "configure", "all", targets, preview, provider, settings, key=key, config_paths=paths
    )
    if list_options:
        return _list_options(session, request)
    if not (request.settings or paths or key):
        if not session.can_prompt:
            named = ", ".join(setting.flag for setting in _OPTIONS)
            raise UsageError("There is no terminal for the menu, and no setting was given.", f"Pass one of {named}.")
        from ctxup.cli.wizard.menu import run_menu

        changed = run_menu(session, request)
        if changed is None:
            session.say("Nothing changed.")
            return 0
        request = replace(changed, command="configure")
    return finish(session, refresh(open_context(session), request, ALL_PARTS), preview)


def _config_path(session: Session, typed: str) -> tuple[str, Path | None]:
    name, equals, file = typed.partition("=")
    editors = editor_ids(name) if equals else ()
    if len(editors) != 1:
        raise UsageError("--config-path takes one editor and a file.", "Write it like cursor=/path/to/mcp.json.")
    if not EDITORS[editors[0]].configs(session.host, None, "any"):
        raise UsageError(f"{EDITORS[editors[0]].name} has no MCP config.", "Place its rules with --rules-file.")
    return editors[0], session.host.path(file) if file else None


def _list_options(session: Session, request: Request) -> int:
    from ctxup.intent.offers import settings_in_force
    from ctxup.intent.selection import provider_to_set_up

    context = open_context(session)
    provider = provider_to_set_up(context, request, [None])
    in_force = settings_in_force(context, provider, request)
    listed = []
    for setting in _OPTIONS:
        current, values = as_typed(in_force[setting]), setting.kind.choices
        listed.append({"name": setting.flag.removeprefix("--"), "values": values, "current": current or None})
        session.say((f"{setting.flag:<20}", "bold"), f"{current or '-':<14}", (" | ".join(values), "dim"))
    if session.wants_json:
        session.emit_json({"ok": True, "provider": provider.id, "options": listed})
    return 0
