"""`add` and `remove`."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.frozen import frozen
from ctxup.base.settings import Settings
from ctxup.cli import flags
from ctxup.cli.flags import Preview, Targets, make_request
from ctxup.cli.progress import open_context
from ctxup.cli.report import finish
from ctxup.cli.session import Session
from ctxup.commands.add import add as run_add
from ctxup.intent.request import ScopeOption
from ctxup.intent.servers.add import NewServers
from ctxup.parts.proposal import Messages
from ctxup.servers.definition import server_from_definition, split_settings
from ctxup.servers.model import Placeholder, Server, Template, Transport

if TYPE_CHECKING:
    from ctxup.commands.add_from import Completed

_SOURCE = "From a snippet or a registry"

AllowHttpFlag = Annotated[bool, Option("--allow-http", help="Permit plain http beyond this machine.")]
RegistryUrlFlag = Annotated[
    str | None, Option(metavar="URL", help="Your own registry, in place of the official one.", rich_help_panel=_SOURCE)
]
NameArgument = Annotated[str, Argument(help="The entry's name.")]


def _default_scope(targets: Targets) -> ScopeOption:
    return "project" if targets.project_path or targets.all_projects else "global"


@frozen
class Definition:
    url: Annotated[str | None, Option("--url", metavar="URL", help="A remote server.")] = None
    transport: Annotated[
        Transport | None, Option("--type", metavar="TYPE", help="http, the default, or the older sse.")
    ] = None
    header: Annotated[list[str] | None, Option(metavar="'K: V'", help="A header. Can be repeated.")] = None
    env: Annotated[list[str] | None, Option(metavar="K=V", help="A variable for the command. Can be repeated.")] = None
    cwd: Annotated[str | None, Option(metavar="DIR", help="The folder that the command starts in.")] = None
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="How long editors wait for an answer.")] = None
    allow_http: AllowHttpFlag = False

    @property
    def headers(self) -> dict[str, str]:
        return split_settings(self.header, ":", "--header")

    @property
    def variables(self) -> dict[str, str]:
        return split_settings(self.env, "=", "--env")


@frozen
class SourceFlags:
    snippet: Annotated[
        str | None,
        Option("--from", metavar="FILE", help="A README's snippet; - is stdin.", rich_help_panel=_SOURCE),
    ] = None
    registry: Annotated[
        str | None, Option(metavar="ID[@VERSION]", help="A server in the MCP Registry.", rich_help_panel=_SOURCE)
    ] = None
    registry_url: RegistryUrlFlag = None
    via: Annotated[
        Literal["npm", "pypi", "oci", "remote"] | None,
        Option(metavar="KIND", help="Which of its offers: npm, pypi, oci or remote.", rich_help_panel=_SOURCE),
    ] = None
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input", metavar="NAME=VALUE", help="A value that it asks for. Can be repeated.", rich_help_panel=_SOURCE
        ),
    ] = None


def add(
    session: Session,
    definition: Definition,
    source: SourceFlags,
    targets: Targets,
    preview: Preview,
    settings: Settings,
    name: Annotated[str | None, Argument(help="The entry's name. A snippet or the registry brings its own.")] = None,
    command: Annotated[list[str] | None, Argument(metavar="[-- COMMAND ARGS]", help="A stdio server.")] = None,
    api_key_stdin: flags.KeyStdinFlag = False,
    secret: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Ask for this variable's value, or read it from stdin, and store it. Can be repeated."
        ),
    ] = None,
) -> int:
    """Add any other MCP server to your editors.

    ${NAME}, ${NAME:-default} and ${workspaceFolder} are written in each editor's syntax.

    \b
    Examples:
      ctxup add docs --url https://mcp.example.com/mcp
      printf %s "$KEY" | ctxup add crm --url https://crm.example.com/mcp --api-key-stdin
      ctxup add db --env 'DB_URL=${DB_URL}' -- my-db-server --read-only
      ctxup add --from snippet.json
      ctxup add --registry io.github.example/weather
    """
    _check_one_source(definition, source, name, command or [], api_key_stdin=api_key_stdin)
    flags.check_secret_names(secret or ())
    if secret and not sys.stdin.isatty() and (api_key_stdin or source.snippet == "-"):
        raise UsageError("--secret and another flag both read standard input.", "Leave one of them out.")
    messages, given_secrets = Messages(), dict[str, dict[str, str]]()
    request = make_request(session, "add", _default_scope(targets), targets, preview, None, settings)
    if source.snippet is not None or source.registry is not None:
        completed = _from_source(session, definition, source, name, preview, messages, secret or ())
        found = {each: done.server for each, done in completed.items()}
        given_secrets = {each: done.secrets for each, done in completed.items()}
    else:
        found = {name or "": _from_flags(definition, command or [])}
    request = replace(request, command=f"add {' '.join(found)}", key=flags.key_from_stdin(api_key_stdin))
    if secret:
        from ctxup.cli.commands.secure import read_secrets

        typed = read_secrets(secret)
        given_secrets = {each: given_secrets.get(each, {}) | typed for each in found}
    new = NewServers(found, given_secrets, messages, states_transport=bool(definition.transport))
    return finish(session, run_add(open_context(session), request, new), preview)


def _check_one_source(
    definition: Definition, source: SourceFlags, name: str | None, command: list[str], *, api_key_stdin: bool
) -> None:
    if any(re.match(r'\s*(?:\{\s*["}]|"[^"]*"\s*:)', word) for word in (name or "", *command[:1])):
        raise UsageError(
            "That is JSON, not a command. --json only chooses the format of the output.",
            "Save it to a file and use --from FILE, or paste it after --from -.",
        )
    if command and re.match(r"(?i)https?://", command[0]):
        raise UsageError("That is a URL, not a command.", "Put --url before it.")
    sources = [source.snippet is not None, source.registry is not None, bool(definition.url or command)]
    if sum(sources) > 1:
        raise UsageError("--from, --registry and a URL or command each say what the server is.", "Give only one.")
    if source.registry is None and (source.registry_url or source.via):
        raise UsageError("--registry-url and --via go with --registry.", "Add --registry ID, or leave them out.")
    if not any(sources[:2]) and source.inputs:
        raise UsageError("--input goes with --from or --registry.", "Use --env or --header instead.")
    if not any(sources[:2]) and name is None:
        raise UsageError("The server needs a name.", "Write it like `ctxup add NAME --url URL`, or use --from FILE.")
    if source.snippet == "-" and api_key_stdin and not sys.stdin.isatty():
        raise UsageError("--from - and --api-key-stdin both read standard input.", "Put the snippet in a file.")


def _from_flags(definition: Definition, command: list[str]) -> Server:
    table = {"url": definition.url, "type": definition.transport, "headers": definition.headers}
    local = {"command": command, "env": definition.variables, "cwd": definition.cwd}
    return server_from_definition(
        {**table, **local, "timeout": definition.timeout, "allow_http": definition.allow_http}
    )


def _from_source(
    session: Session,
    definition: Definition,
    source: SourceFlags,
    name: str | None,
    preview: Preview,
    messages: Messages,
    secret: Sequence[str],
) -> dict[str, "Completed"]:
    from ctxup.cli import server_sources
    from ctxup.commands import add_from

    # `check_add` puts a reference to the stored secret in place of each of these variables.
    references = {each: Template.of([Placeholder("variable", each)]) for each in secret}
    inputs = references | split_settings(source.inputs, "=", "--input")
    if source.registry is None:
        drafts = add_from.drafts_in_snippet(server_sources.snippet_text(session, source.snippet or ""), name, messages)
    else:
        registry = server_sources.open_registry(session, source.registry_url, allow_http=definition.allow_http)
        draft = add_from.draft_in_registry(session.host, registry, source.registry, source.via, inputs, messages)
        drafts = [draft._replace(name=name or draft.name)]
    overrides = add_from.Overrides(
        definition.headers,
        definition.variables,
        inputs,
        definition.transport,
        definition.cwd,
        definition.timeout,
        definition.allow_http,
    )
    completed = add_from.complete(drafts, overrides, server_sources.asker(session), messages)
    if source.registry is not None:
        server_sources.confirm_command(session, completed, messages, is_preview=preview.only)
    return completed


def remove(session: Session, name: NameArgument, targets: Targets, preview: Preview) -> int:
    """Remove an MCP server from your editors.

    \b
    Example:
      ctxup remove docs --editors cursor
    """
    from ctxup.commands.remove import remove as run_remove

    request = make_request(session, f"remove {name}", _default_scope(targets), targets, preview)
    return finish(session, run_remove(open_context(session), request, name), preview)
