"""Finds the plaintext secrets in a server, and swaps them for references to the key store."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import cast

from ctxup.base.host import Host
from ctxup.base.launcher import arguments_if_ours, split_line
from ctxup.base.placeholders import label_of, secret_reference, secrets_named_in
from ctxup.secrets.known import known_keys
from ctxup.secrets.origins import origin_of
from ctxup.secrets.positions import Span, merged
from ctxup.secrets.recognition import fingerprint
from ctxup.secrets.server_secrets import NewSecret, command_bindings
from ctxup.servers.definition import texts_with_secrets
from ctxup.servers.launch import Launch
from ctxup.servers.model import (
    Placeholder,
    Remote,
    Server,
    Stdio,
    Template,
    Value,
    headers_or_env,
    parts_of,
    placeholders_in,
    values_of,
    with_texts,
)
from ctxup.servers.wrappers import behind_launch, launch_of, real_server, started_by
from ctxup.state.context import Context


def references_in(server: Server) -> list[str]:
    """The names of the stored secrets that the server refers to."""
    return secrets_named_in(values_of(server))


def bindings_for(server: Server) -> tuple[str, ...]:
    """What a secret may be bound to for this server to get it. A new secret gets the first."""
    if isinstance(server, Remote):
        return (origin_of(server.url),)
    launch = launch_of("", server)
    return command_bindings(launch.command, launch.cwd, launch.env)


def bindings_of_entry(host: Host, entry: Server) -> tuple[str, ...]:
    """The same for an entry as it is in a file, whose `launch` may have flags that the user added."""
    arguments = (started_by(host, entry)[1] if isinstance(entry, Stdio) else None) or ()
    if not behind_launch(entry):
        return bindings_for(real_server(host, entry))
    launch = Launch.parse(arguments[1:])
    return command_bindings(launch.command, launch.cwd, launch.env)


def as_in_a_manifest(host: Host, name: str, server: Server) -> Server:
    """The server with `{secret:NAME/LABEL}` for each secret, stored or not, whichever name it was stored under."""
    server, _ = extract_secrets(host, name, server)
    return with_references_replaced(server, lambda each: secret_reference(f"{name}/{label_of(each)}"))


def with_reference_for(name: str, server: Server, setting: str, secret: str) -> tuple[Server, str]:
    """Puts a reference in place of `${SETTING}` or of the secret itself, or else adds it as a variable or header."""
    reference = f"{name}/{_label_for(setting)}"
    text, placeholder = secret_reference(reference), Placeholder("variable", setting)

    def replaced(value: Value) -> Value:
        parts = parts_of(value)
        return Template.of(text if part == placeholder else part for part in parts) if placeholder in parts else value

    if any(isinstance(each, str) and re.search(_whole_word(secret), each) for each in values_of(server)):
        swap = partial(re.sub, _whole_word(secret), text)
        server, added = with_texts(server, lambda each: _with_literals(each, swap)), dict[str, Value]()
    elif placeholder in placeholders_in(*values_of(server)):
        server, added = with_texts(server, lambda each: cast(str, replaced(each))), {}
    else:
        added = {setting: text}
    if isinstance(server, Remote):
        return server._replace(headers={key: replaced(each) for key, each in server.headers.items()} | added), reference
    return server._replace(env={key: replaced(each) for key, each in server.env.items()} | added), reference


def uses_stored_key(host: Host, entry: Server) -> bool:
    """Whether the entry asks ctxup for the key that `add --api-key-stdin` stored."""
    words = (entry.command, *entry.args) if isinstance(entry, Stdio) else split_line(host, entry.helper)
    arguments = (arguments_if_ours(words[0], words[1:]) if words else None) or ("",)
    return {"bridge": "--no-key", "headers": "--header"}.get(arguments[0], arguments[0]) not in arguments


def _whole_word(text: str) -> str:
    return rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])"


def _label_for(setting: str) -> str:
    return re.sub(r"\W+", "_", setting, flags=re.ASCII).strip("_") or "SECRET"


def with_references_replaced(server: Server, text_for: Callable[[str], str]) -> Server:
    def replaced(text: str) -> str:
        for name in secrets_named_in([text]):
            text = text.replace(secret_reference(name), text_for(name))
        return text

    return with_texts(server, lambda text: _with_literals(text, replaced))


def extract_secrets(host: Host, name: str, server: Server) -> tuple[Server, dict[str, str]]:
    """Returns the server with a reference `NAME/LABEL` in place of each plaintext secret, and those secrets.

    The stored keys count wherever they stand.
    """
    found: dict[str, str] = {}
    texts, known = texts_with_secrets(server), known_keys(host.state_dir)

    def reference_to(setting: str, secret: str) -> str:
        label = _label_for(setting)
        labels = (label if count == 1 else f"{label}{count}" for count in itertools.count(1))
        names = (f"{re.sub(r'[^A-Za-z0-9_.-]', '_', name)}/{each}" for each in labels)
        return secret_reference(next(each for each in names if found.setdefault(each, secret) == secret))

    def without_secrets(text: str) -> str:
        where, _, spans = next(texts)
        label = where if where in headers_or_env(server) else ""
        keys = known.find_in(text)
        stored = (Span(*each.span(), label) for key in keys for each in re.finditer(re.escape(key), text))
        if not (spans := merged((*spans, *stored))):
            return text
        parts: list[str | Placeholder] = []
        for part, start in _parts_with_offsets(text):
            if not isinstance(part, str) or secrets_named_in([part]) == [part[len("{secret:") : -1]]:
                parts.append(part)
                continue
            for span in reversed(spans):
                first, last = max(span.start - start, 0), min(span.end - start, len(part))
                # Between two placeholders there may be only a separator.
                if first < last and (re.search(r"\w", part[first:last]) or last - first == span.end - span.start):
                    part = part[:first] + reference_to(span.label, part[first:last]) + part[last:]
            parts.append(part)
        return Template.of(parts)

    return with_texts(server, without_secrets), found


def _parts_with_offsets(text: str) -> Iterator[tuple[str | Placeholder, int]]:
    """Splits a value into placeholders, references and the text between them. Only the last has a useful offset."""
    offset = 0
    for part in parts_of(text):
        if not isinstance(part, str):
            yield part, offset
            # A placeholder is spelled in its editor's way, as in `${NAME}`, `{env:NAME}` or `$NAME`.
            spelled = re.compile(r"\$?\{+[^}]*\}+|\$\w+|%\w+%").match(text, offset)
            offset = spelled.end() if spelled else offset
            continue
        for piece in filter(None, re.split(r"(\{secret:[\w./-]+\})", part)):
            yield piece, offset
            offset += len(piece)


def _with_literals(text: str, change: Callable[[str], str]) -> str:
    """Applies `change` to the text between an editor's own placeholders."""
    parts = parts_of(text)
    changed = tuple(change(part) if isinstance(part, str) else part for part in parts)
    return text if changed == parts else Template.of(changed)


def with_ids(
    context: Context, server: Server, secrets: Mapping[str, str | None], planned: Mapping[str, NewSecret]
) -> tuple[Server, dict[str, NewSecret]]:
    """Turns each `NAME/LABEL` in `secrets` into `NAME/LABEL-ID`, and returns the secrets to store under those names.

    Whoever commits an entry cannot guess the id, so cannot ask for the secret even with the same command. The id
    says nothing about the secret, and is the same with --dry-run as in the real run. It avoids those in `planned`.
    """
    seed = (_machine_id(context.host.home), bindings_for(server)[0])

    def attempt(number: int) -> tuple[Server, dict[str, NewSecret]] | None:
        names = {reference: f"{reference}-{fingerprint(repr((seed, number)))[:12]}" for reference in secrets}
        named = with_references_replaced(server, lambda name: secret_reference(names.get(name, name)))
        wanted = {names[each]: NewSecret(text, bindings_for(named)[:1]) for each, text in secrets.items() if text}
        is_free = all(_is_free_for(context, name, secret, planned) for name, secret in wanted.items())
        return (named, wanted) if is_free else None

    return next(filter(None, map(attempt, itertools.count())))


def _is_free_for(context: Context, name: str, secret: NewSecret, planned: Mapping[str, NewSecret]) -> bool:
    """Two editors may have different tokens for one server, and neither may replace the other's."""
    stored = context.secrets.fingerprint_of(name), tuple(context.secrets.bindings_of(name))
    return planned.get(name, secret) == secret and stored in ((None, ()), (fingerprint(secret.text), secret.bindings))


@cache
def _machine_id(home: Path) -> str:
    import platform

    facts = [platform.node(), str(home)]
    with contextlib.suppress(OSError):
        facts.append(str(os.stat(home).st_ino))
        facts.append(Path("/etc/machine-id").read_bytes().hex())
    return repr(facts)
