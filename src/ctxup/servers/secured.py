"""Finds the plaintext secrets in a server, and swaps them for references to the key store."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from ctxup.base.host import Host
from ctxup.base.launcher import arguments_if_ours, split_line
from ctxup.base.placeholders import secret_reference, secrets_named_in
from ctxup.secrets.known import known_keys
from ctxup.secrets.recognition import MASK, fingerprint, is_secret_setting, mask, names_a_secret
from ctxup.secrets.server_secrets import command_binding, label_of, origin_binding
from ctxup.servers.model import (
    Placeholder,
    Remote,
    Server,
    Stdio,
    Template,
    Value,
    parts_of,
    placeholders_in,
    values_of,
    with_texts,
)
from ctxup.servers.wrappers import launch_of
from ctxup.state.context import Context


class NewSecret(NamedTuple):
    text: str
    binding: str


def references_in(server: Server) -> list[str]:
    """The names of the stored secrets that the server refers to."""
    return secrets_named_in(values_of(server))


def binding_for(server: Server) -> str:
    if isinstance(server, Remote):
        return origin_binding(server.url)
    launch = launch_of("", server)
    return command_binding(launch.command, launch.cwd)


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
    """Returns the server with a reference `NAME/LABEL` in place of each plaintext secret, and those secrets."""
    found: dict[str, str] = {}

    def reference_to(setting: str, secret: str) -> str:
        label = _label_for(setting)
        labels = (label if count == 1 else f"{label}{count}" for count in itertools.count(1))
        names = (f"{re.sub(r'[^A-Za-z0-9_.-]', '_', name)}/{each}" for each in labels)
        return secret_reference(next(each for each in names if found.setdefault(each, secret) == secret))

    def without_secrets(setting: str, value: str, *, whole: bool) -> str:
        def swap(text: str) -> str:
            for label, secret in _secrets_in(host, setting, text, whole=whole and text == value):
                text = text.replace(secret, reference_to(label, secret))
            return text

        return _with_literals(value, swap)

    def without_secret_values(values: Mapping[str, Value]) -> dict[str, Value]:
        return {
            key: without_secrets(key, value, whole=True) if isinstance(value, str) else value
            for key, value in values.items()
        }

    if isinstance(server, Remote):
        url = without_secrets("", server.url, whole=False)
        return server._replace(url=url, headers=without_secret_values(server.headers)), found
    args = []
    for before, word in itertools.pairwise(("", *server.args)):
        follows_flag = before.startswith("-") and "=" not in before and names_a_secret(before)
        is_setting = bool(re.match(r"[\w.-]+(?:=|: )", word))
        setting = before if follows_flag and not word.startswith("-") else ""
        args.append(without_secrets(setting, word, whole=bool(setting) or not is_setting))
    return server._replace(env=without_secret_values(server.env), args=tuple(args)), found


def _secrets_in(host: Host, setting: str, text: str, *, whole: bool) -> list[tuple[str, str]]:
    """The secrets in one value, as (label, secret). With `whole`, it is the whole value after a prefix like Bearer."""
    held = known_keys(host.state_dir).find_in(text)
    if secrets_named_in([text]) or not (held or is_secret_setting(setting, text)):
        return []
    if whole:
        return [(setting, re.sub(r"(?i)\A(?:Bearer|Basic|Token) +", "", text))]
    # The secrets are the parts that `mask` hides.
    pieces = mask(text, held).split(MASK)
    match = re.fullmatch("(.+?)".join(map(re.escape, pieces)), text, re.DOTALL)
    names = (re.search(r"([\w.-]+)(?:=|: (?:\w+ )?)\Z", piece) for piece in pieces)
    secrets = match.groups() if match else ()
    return [(name[1] if name else setting, secret) for name, secret in zip(names, secrets, strict=False)]


def _with_literals(text: str, change: Callable[[str], str]) -> str:
    """Applies `change` to the text between an editor's own placeholders."""
    parts = parts_of(text)
    changed = tuple(change(part) if isinstance(part, str) else part for part in parts)
    return text if changed == parts else Template.of(changed)


def with_ids(
    context: Context, server: Server, secrets: Mapping[str, str | None], planned: dict[str, NewSecret]
) -> Server:
    """Turns each `NAME/LABEL` in `secrets` into `NAME/LABEL-ID`, and adds the secrets to store to `planned`.

    Whoever commits an entry cannot guess the id, so cannot ask for the secret even with the same command. The id
    says nothing about the secret, and is the same with --dry-run as in the real run.
    """
    seed = (_machine_id(context.host), binding_for(server))

    def attempt(number: int) -> Server | None:
        names = {reference: f"{reference}-{fingerprint(repr((seed, number)))[:12]}" for reference in secrets}
        named = with_references_replaced(server, lambda name: secret_reference(names.get(name, name)))
        wanted = {names[each]: NewSecret(text, binding_for(named)) for each, text in secrets.items() if text}
        if not all(_is_free_for(context, name, secret, planned) for name, secret in wanted.items()):
            return None
        planned.update(wanted)
        return named

    return next(filter(None, map(attempt, itertools.count())))


def _is_free_for(context: Context, name: str, secret: NewSecret, planned: Mapping[str, NewSecret]) -> bool:
    """Two editors may have different tokens for one server, and neither may replace the other's."""
    stored = context.secrets.fingerprint_of(name), context.secrets.binding_of(name)
    return planned.get(name, secret) == secret and stored in ((None, None), (fingerprint(secret.text), secret.binding))


def _machine_id(host: Host) -> str:
    import platform

    facts = [platform.node(), str(host.home)]
    with contextlib.suppress(OSError):
        facts.append(str(os.stat(host.home).st_ino))
        facts.append(Path("/etc/machine-id").read_bytes().hex())
    return repr(facts)
