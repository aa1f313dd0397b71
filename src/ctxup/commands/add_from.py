"""`add --from` and `add --registry`: get servers from a snippet or a registry, and complete them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxup.base.errors import UsageError, suggest
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.parts.proposal import Messages
from ctxup.servers.definition import check_name, check_server, valid_name
from ctxup.servers.model import Remote, Server, Stdio, Template, Transport
from ctxup.servers.sources.drafts import Ask, Draft, answers_for, filled_in, with_settings
from ctxup.servers.sources.mcp_registry import OFFICIAL_URL, McpRegistry
from ctxup.servers.sources.server_json import Via, draft_of
from ctxup.servers.sources.snippet import read_snippet


class Overrides(NamedTuple):
    """What the user's flags say about a server that comes from elsewhere."""

    headers: Mapping[str, str]
    env: Mapping[str, str]
    inputs: Mapping[str, str]
    transport: Transport | None
    cwd: str | None
    timeout: float | None
    allow_http: bool


class Completed(NamedTuple):
    server: Server
    secrets: dict[str, str]
    """The answers that are secret, by the name of their input."""


def drafts_in_snippet(text: str, name: str | None, messages: Messages) -> list[Draft]:
    """`name` renames a single server, or picks one of several."""
    drafts = read_snippet(text)
    if name and len(drafts) == 1:
        return [drafts[0]._replace(name=name)]
    if name:
        picked = [draft for draft in drafts if name in (draft.name, valid_name(draft.name))]
        if not picked:
            names = [valid_name(draft.name) for draft in drafts]
            raise UsageError(
                f"The snippet has several servers, and none is called '{one_line(name)}'.", suggest(name, names)
            )
        drafts = picked[:1]
    if not drafts[0].name:
        raise UsageError("The snippet does not name its server.", "Give a name, as in `ctxup add NAME --from FILE`.")
    renamed = [draft._replace(name=valid_name(draft.name)) for draft in drafts]
    if len({draft.name for draft in renamed}) < len(renamed):
        raise UsageError("Two of the snippet's servers would get the same name.", "Rename one of them in the snippet.")
    messages.notes += [
        f"Not every editor takes the name '{one_line(old.name, 70)}', so it is called {new.name}."
        for old, new in zip(drafts, renamed, strict=True)
        if old.name != new.name
    ]
    return renamed


def draft_in_registry(
    host: Host, registry: McpRegistry, typed_id: str, via: Via | None, inputs: Mapping[str, str], messages: Messages
) -> Draft:
    server_id, _, version = typed_id.partition("@")
    listed = registry.get(server_id, version or "latest")
    if listed.status == "deprecated":
        reason = f' Its publisher says: "{one_line(listed.status_message)}"' if listed.status_message else ""
        messages.warnings.append(f"{one_line(listed.id)} is deprecated.{reason}")
    return draft_of(host, listed, via, inputs, is_official=registry.url == OFFICIAL_URL)


def complete(
    drafts: Sequence[Draft], overrides: Overrides, ask: Ask | None, messages: Messages
) -> dict[str, Completed]:
    """Applies the flags, and gets a value for every input. Whatever can be refused is refused before any question."""
    _check_flags_apply(drafts, overrides)
    known = [name for draft in drafts for name in draft.open_inputs]
    for name in overrides.inputs.keys() - set(known):
        raise UsageError(
            f"There is no input called '{one_line(name, 70)}'.", suggest(name, known) if known else "Leave it out."
        )
    drafts = [_with_overrides(draft, overrides) for draft in drafts]
    for draft in drafts:
        check_name(draft.name)
        check_server(draft.server, allow_http=overrides.allow_http)
        messages.notes += draft.notes

    completed = {}
    for draft in drafts:
        answers = answers_for(draft, overrides.inputs, ask)
        server = filled_in(draft.server, answers)
        check_server(server, allow_http=overrides.allow_http)
        literal = {name: answer for name, answer in answers.items() if not isinstance(answer, Template)}
        secrets = {name: answer for name, answer in literal.items() if draft.open_inputs[name].secret}
        completed[draft.name] = Completed(server, secrets)
    return completed


def _check_flags_apply(drafts: Sequence[Draft], overrides: Overrides) -> None:
    has_remote = any(isinstance(draft.server, Remote) for draft in drafts)
    has_command = any(isinstance(draft.server, Stdio) for draft in drafts)
    if (overrides.headers or overrides.transport) and not has_remote:
        raise UsageError(
            "--header and --type are for a server with a URL, and this one has a command.", "Leave them out."
        )
    if (overrides.env or overrides.cwd) and not has_command:
        raise UsageError("--env and --cwd are for a server with a command, and this one has a URL.", "Leave them out.")
    if len(drafts) > 1 and (overrides.headers or overrides.env):
        raise UsageError("--env and --header would go to every server in the snippet.", "Name one, or use --input.")


def _with_overrides(draft: Draft, overrides: Overrides) -> Draft:
    server = with_settings(draft, overrides.headers, overrides.env).server
    server = server._replace(timeout=server.timeout if overrides.timeout is None else overrides.timeout, enabled=True)
    if isinstance(server, Remote):
        return draft._replace(server=server._replace(transport=overrides.transport or server.transport))
    return draft._replace(server=server._replace(cwd=Template.parse(overrides.cwd) if overrides.cwd else server.cwd))
