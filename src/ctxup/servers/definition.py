"""Parses, checks and describes a server as a person writes it, with `add` or in ctxup.toml."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctxup.base.errors import UsageError
from ctxup.base.terminal_text import one_line, printable
from ctxup.providers.registry import BY_SERVER
from ctxup.secrets.origins import check_url, is_loopback
from ctxup.secrets.positions import (
    Span,
    secret_in_value,
    secrets_in_argument,
    secrets_in_script,
    secrets_in_text,
)
from ctxup.secrets.recognition import MASK, is_secret_setting, mask, may_be_a_password
from ctxup.servers.model import (
    Placeholder,
    Remote,
    Server,
    Stdio,
    Template,
    Value,
    Variable,
    headers_or_env,
    parts_of,
    text_of,
    values_of,
    with_texts,
)

_LONGEST_TIMEOUT = 24 * 60 * 60
_LINE_BREAK = "[\0-\x08\n-\x1f\x7f]"


def check_name(name: str) -> None:
    if valid_name(name) != name:
        raise UsageError(
            f"'{one_line(name, 70)}' is not a name that every editor takes.",
            f"Use up to 64 letters, digits, - and _, such as '{valid_name(name)}'.",
        )
    check_not_a_provider(name)


def check_not_a_provider(name: str) -> None:
    if provider := BY_SERVER.get(name.lower()):
        raise UsageError(
            f"'{name}' is a provider's entry ({provider.title}).",
            f"Use `ctxup setup` or `ctxup uninstall` with --provider {provider.id}.",
        )


def valid_name(name: str) -> str:
    """The name itself if every editor takes it, and otherwise the nearest one that they do."""
    if re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        return name
    last = name.rstrip("/").rpartition("/")[2]
    return re.sub(r"[^\w-]+", "-", last, flags=re.ASCII).strip("-_")[:64] or "server"


def split_settings(typed: Sequence[str] | None, separator: str, flag: str) -> dict[str, str]:
    """Splits each NAME=VALUE or NAME: VALUE. An error never quotes the text, which may be a secret."""
    pairs = [each.partition(separator) for each in typed or ()]
    if not all(found for _, found, _ in pairs):
        raise UsageError(f"A {flag} has no '{separator}'.", f"Write it like {flag} 'NAME{separator}VALUE'.")
    return {name.strip(): value.strip() if separator == ":" else value for name, _, value in pairs}


def server_from_definition(table: Mapping[str, Any]) -> Server:
    """Checks a server as flags or ctxup.toml give it, and finds its placeholders. The opposite of `definition_of`."""
    url, command = table.get("url"), table.get("command") or []
    headers, env = table.get("headers") or {}, table.get("env") or {}
    kind, cwd, timeout = table.get("type"), table.get("cwd") or "", table.get("timeout")
    if bool(url) == bool(command and command[0]):
        raise UsageError("A server has either a URL or a command.", "Give --url URL, or -- COMMAND ARGS.")
    if (url and env) or (command and headers):
        raise UsageError("`headers` applies only to URL servers, and `env` only to commands.", "Leave that one out.")
    if (url and cwd) or (command and kind):
        raise UsageError("`type` applies only to URL servers, and `cwd` only to commands.", "Leave that one out.")
    enabled = table.get("enabled", True)
    server: Server
    if url:
        server = Remote(Template.parse(url.strip()), _typed(headers), "", kind or "http", timeout, enabled)
    else:
        program, *args = (typed_argument(word, env) for word in command)
        server = Stdio(program, tuple(args), _typed(env), Template.parse(cwd), timeout, enabled)
    check_server(server, allow_http=table.get("allow_http", False))
    return server


def _typed(values: Mapping[str, str]) -> dict[str, Value]:
    return {name: Variable.typed(value) for name, value in values.items()}


def typed_argument(word: str, env: Mapping[str, str]) -> str:
    """Finds an argument's placeholders. `${NAME}` stays text if `env` sets NAME, since the program fills it in."""

    def is_for_program(part: str | Placeholder) -> bool:
        is_own = isinstance(part, Placeholder) and part.name in env and str(part) in word
        return isinstance(part, Placeholder) and is_own and Variable.typed(env[part.name]) != Variable(part.name)

    return Template.of((str(part) if is_for_program(part) else part for part in parts_of(Template.parse(word))), word)


def check_server(server: Server, *, allow_http: bool) -> None:
    check_text(server)
    if server.timeout is not None and not 0 < server.timeout <= _LONGEST_TIMEOUT:
        raise UsageError("The timeout is out of range.", f"Give it in seconds, above 0 and up to {_LONGEST_TIMEOUT}.")
    if isinstance(server, Stdio):
        if not all(re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) for name in server.env):
            raise UsageError("A variable's name is not valid.", "Use letters, digits and _.")
        return
    for name, value in server.headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or re.search(_LINE_BREAK, text_of(value)):
            raise UsageError(
                "A header's name is not valid, or its value holds a line break.",
                "Write it like 'X-Team: red'.",
            )
    check_url(_example_of(server.url), allow_http=allow_http)


def check_text(server: Server) -> None:
    names = server.headers if isinstance(server, Remote) else server.env
    if any(re.search("[\0\ud800-\udfff]", text_of(value)) for value in (*values_of(server), *names)):
        raise UsageError("A value is not valid text.", "Check your terminal's encoding: ctxup expects UTF-8.")


def _example_of(url: str) -> str:
    """The URL with something in place of each placeholder, so that the rest of it can be checked."""
    first, *rest = parts_of(url)
    start = first if isinstance(first, str) else first.default or "https://host"
    return start + "".join(part if isinstance(part, str) else part.default or "1" for part in rest)


def anchored(server: Server, project: Path | None) -> Server:
    """Puts `${workspaceFolder}` before a relative `cwd`, since editors disagree on what that is relative to."""
    if not (project and isinstance(server, Stdio) and server.cwd) or re.match(r"[/\\~]|[A-Za-z]:", server.cwd):
        return server
    first, *rest = parts_of(server.cwd)
    if not isinstance(first, str):
        return server
    below = "" if first == "." else "/" + first.removeprefix("./")
    return server._replace(cwd=Template.of([Placeholder("workspaceFolder"), below, *rest]))


def texts_with_secrets(server: Server) -> Iterator[tuple[str, str, list[Span]]]:
    """Yields (where it is, the text, its plaintext secrets) for each text, in the order of `with_texts`."""
    if isinstance(server, Remote):
        yield "the URL", server.url, secrets_in_text(server.url)
    else:
        yield "the command", server.command, secrets_in_script(server.command)
        for before, word in pairwise(("", *server.args)):
            yield "an argument", word, secrets_in_argument(word, before)
    for name, value in headers_or_env(server).items():
        if isinstance(value, str):
            yield name, value, secret_in_value(name, value)
    if isinstance(server, Stdio):
        yield "the folder", server.cwd, []


def secret_settings(server: Server) -> list[str]:
    """Names each header, variable or other part of the server that holds a secret in plaintext."""
    found = [where for where, _, spans in texts_with_secrets(server) if spans]
    if isinstance(server, Remote) and secrets_in_script(server.helper):
        found.append("the header helper")
    return list(dict.fromkeys(found))


def holds_secret(server: Server) -> bool:
    return bool(secret_settings(server))


def holds_evident_secret(server: Server) -> bool:
    """Whether a name or a shape shows a secret. This is the test for what somebody has already chosen to commit."""
    values = headers_or_env(server)
    return any(
        is_secret_setting(where, text) if where in values else any(_is_evident(text, span) for span in spans)
        for where, text, spans in texts_with_secrets(server)
        if spans
    )


def _is_evident(text: str, span: Span) -> bool:
    return is_secret_setting(span.label, text[span.start : span.end]) or is_secret_setting("", text)


def describe(server: Server) -> str:
    """What the server runs or connects to, for people to read. It names headers and variables, but no value."""
    hidden = [_without_spans(text, spans) for _, text, spans in texts_with_secrets(server)]
    if isinstance(server, Remote):
        text, names = mask(hidden[0]) + (" (SSE)" if server.transport == "sse" else ""), server.headers
    else:
        command, *args = hidden[: 1 + len(server.args)]
        # A package's name may mix letters and digits too.
        words = [MASK if may_be_a_password(word) and not re.search("=|mcp|server", word) else word for word in args]
        text, names = mask(shlex.join(map(mask, (command, *words)))), server.env
        text += f" in {server.cwd}" if server.cwd else ""
    return printable(f"{text} with {', '.join(names)}" if names else text).replace("\n", "\\n")


def _without_spans(text: str, spans: list[Span]) -> str:
    for span in reversed(spans):
        text = text[: span.start] + MASK + text[span.end :]
    return text


def describe_exactly(server: Server, secrets: Collection[str]) -> str:
    """All that the server runs or sends, for the user to accept. Only the secrets that they gave are hidden."""

    def hidden(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, MASK)
        return text

    table = definition_of(with_texts(server, hidden))
    text = f"connect to {table['url']}" if isinstance(server, Remote) else f"run: {shlex.join(table['command'])}"
    values = (table.get("headers") or table.get("env") or {}).items()
    lines = [text, *(f"  with {name}{': ' if isinstance(server, Remote) else '='}{value}" for name, value in values)]
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)


def definition_of(server: Server) -> dict[str, Any]:
    """The server as ctxup.toml spells it."""

    def typed(values: Mapping[str, Value]) -> dict[str, str]:
        return {name: str(text_of(value)) for name, value in values.items()}

    fields: dict[str, Any]
    if isinstance(server, Remote):
        example = _example_of(server.url)
        fields = {"url": str(server.url), "type": "sse" if server.transport == "sse" else ""}
        fields["headers"] = typed(server.headers)
        fields["allow_http"] = example.startswith("http:") and not is_loopback(example)
    else:
        fields = {"command": [*map(str, (server.command, *server.args))], "env": typed(server.env)}
        fields["cwd"] = str(server.cwd)
    fields["timeout"] = server.timeout and (int(server.timeout) if server.timeout % 1 == 0 else server.timeout)
    return {name: value for name, value in fields.items() if value} | ({} if server.enabled else {"enabled": False})
