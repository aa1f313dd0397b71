"""`detect-editors` and `generate-configs`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ctxup.base.settings import AUTH, Settings
from ctxup.cli import flags
from ctxup.cli.flags import Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.session import Session
from ctxup.commands import describe
from ctxup.editors.registry import editor_ids
from ctxup.intent.request import ScopeOption


def detect_editors(
    session: Session,
    _read_only: flags.ReadOnly,
    editors: Annotated[str | None, Option(metavar="A,B", help="Only these editors.")] = None,
) -> int:
    """Show which editors are installed, the evidence, and their files.

    \b
    Example:
      ctxup detect-editors --format json
    """
    described = describe.describe_editors(open_context(session))
    if editors is not None:
        asked = editor_ids(editors, host=session.host)
        described |= {name: [each for each in described[name] if each["id"] in asked] for name in ("detected", "all")}
    if session.wants_json:
        session.emit_json({"ok": True, **described})
    for editor in described["detected"]:
        session.say((editor["name"], "bold"), f" ({editor['id']})")
        paths = {
            "found": editor["evidence"],
            "config": editor["config_paths"],
            "rules": [editor["rules_path"]],
        }
        for label, found in paths.items():
            for number, path in enumerate(filter(None, found)):
                session.say((f"  {'' if number else label:<8}", "dim"), session.host.pretty(Path(path)))
    if absent := [editor["id"] for editor in described["all"] if not editor["installed"]]:
        from ctxup.cli.report_text import paragraph

        paragraph(session, "Not found: ", ", ".join(absent), "dim")
    return 0


def generate_configs(
    session: Session,
    settings: Settings,
    _read_only: flags.ReadOnly,
    provider: flags.ProviderFlag = None,
    editors: flags.EditorsFlag = None,
    scope: Annotated[
        ScopeOption, Option("--scope", metavar="SCOPE", help="project: the entries for this project's files.")
    ] = "global",
    preauth: Annotated[bool, Option("--preauth", help="Put the key in the entries.")] = False,
    api_key: Annotated[str | None, Option(metavar="KEY", help="For --preauth. Default: the stored key.")] = None,
    api_key_stdin: flags.KeyStdinFlag = False,
    links: Annotated[bool, Option("--links", help="Add one-click install links.")] = False,
) -> int:
    """Print each editor's entry as JSON. Writes nothing and calls nothing.

    \b
    Examples:
      ctxup generate-configs --editors cursor,vscode --links
      ctxup generate-configs --editors windsurf --preauth
    """
    if preauth:
        settings = settings.changed(AUTH, "inline")
    key = api_key or flags.key_from_stdin(api_key_stdin)
    request = make_request(
        session, "generate-configs", "global", Targets(editors, scope), None, provider, settings, key=key
    )
    generated, warnings = describe.generate_configs(open_context(session), request, links=links)
    for warning in warnings:
        session.show_warning(warning)
    session.emit_json({"ok": True, **generated}, with_keys=settings[AUTH] == "inline")
    return 0
