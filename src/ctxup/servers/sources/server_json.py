"""Turns a registry's server.json into a server to add.

The publisher's text never chooses the program, never reaches a shell, and never refers to a variable of the user's.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.net.jsonrpc import object_at
from ctxup.secrets.recognition import names_a_secret
from ctxup.servers.definition import valid_name
from ctxup.servers.model import Placeholder, Remote, Server, Stdio, Template, Value, parts_of, values_of
from ctxup.servers.sources.drafts import Draft, Input, input_name
from ctxup.servers.sources.mcp_registry import Listed, objects_at, text_at
from ctxup.servers.sources.runners import RUNNERS, Refused, Runner, check_variables, checked_options

Via = Literal["npm", "pypi", "oci", "remote"]

_PACKAGE_NAMES = {
    "npm": r"(?:@[A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*",
    "pypi": r"[A-Za-z0-9][\w.-]*(?:\[[\w,.-]+\])?",
    "oci": r"[A-Za-z0-9][\w./:-]*(?:@sha256:[0-9a-f]{64})?",
}
_EXACT_VERSIONS = {
    "npm": r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?",
    "pypi": r"v?\d[\w.!+-]*",
    "oci": r"(?!latest\Z)\w[\w.-]*",
}
# Editors and `ctxup launch` would put one of the user's variables, files or secrets in the place of these.
_EXPANDED_LATER = r"\$[{A-Za-z_]|\{(?:env|file|secret|ctxup):"
_VALUE_KEYS = {"value", "default", "valueHint", "format", "choices", "placeholder"}
# A runner takes a word with one of these endings for a file in the current folder.
_ARCHIVE = r"(?i).*\.(?:tgz|tar|tar\.gz|whl|zip)"
_BLANK = r"\$?\{([\w.-]{1,64})\}|<([A-Za-z][\w. -]{0,63})>"
_COMMON_NAMES = ("mcp", "server", "mcp-server")

Json = dict[str, Any]


class Way(NamedTuple):
    """One of the packages or addresses under which a server is offered."""

    via: str
    details: Json


def ways_of(listed: Listed) -> list[Way]:
    """The ways that ctxup can set up. A package that serves HTTP has to be started by somebody else."""
    packages = [
        Way(text_at(each, "registryType"), each)
        for each in objects_at(listed.details, "packages")
        if text_at(each, "registryType") in RUNNERS and _transport_of(object_at(each, "transport")) in ("stdio", "")
    ]
    remotes = [
        each for each in objects_at(listed.details, "remotes") if _transport_of(each) in ("streamable-http", "sse")
    ]
    return [
        *packages,
        *(Way("remote", each) for each in sorted(remotes, key=lambda each: _transport_of(each) == "sse")),
    ]


def _transport_of(details: Json) -> str:
    return text_at(details, "type")


def draft_of(host: Host, listed: Listed, via: Via | None, given: Mapping[str, str], *, is_official: bool) -> Draft:
    """Uses the first package whose runner is installed, else the remote server, else any package."""
    shown = one_line(listed.id)
    if listed.status == "deleted":
        raise CtxupError(f"{shown} was taken out of the registry.", "Choose another server.", code="not_in_registry")
    offered = ways_of(listed)
    ways = [way for way in offered if via in (None, way.via)]
    kinds = list(dict.fromkeys(way.via for way in offered))
    if not ways:
        raise CtxupError(
            f"{shown} is not offered as {via or 'an npm, PyPI or OCI package with stdio, or as a remote server'}.",
            f"Use --via {' or '.join(kinds)}." if kinds else "Follow its own instructions, and then use `ctxup add`.",
            code="not_installable",
        )
    way = min(ways, key=lambda way: 1 if way.via == "remote" else 0 if host.which(RUNNERS[way.via].command) else 2)
    builder = _Builder(shown, given)
    server = builder.remote(way.details) if way.via == "remote" else builder.package(way, is_official=is_official)
    texts = ("".join(part for part in parts_of(value) if isinstance(part, str)) for value in values_of(server))
    if any(
        re.search(_EXPANDED_LATER, text) for text in (*texts, *(each.default or "" for each in builder.inputs.values()))
    ):
        raise builder.refusal("has a value that your editor would fill in from your own variables or files")

    notes = []
    if others := [kind for kind in kinds if kind != way.via]:
        notes.append(f"{shown} is also offered with --via {' or '.join(others)}.")
    if builder.left_out:
        names = one_line(", ".join(builder.left_out))
        notes.append(f"These are optional, and were left out: {names}. Give one with --input NAME=VALUE.")
    return Draft(_short_name(listed.id), server, builder.inputs, tuple(notes))


def _short_name(server_id: str) -> str:
    """`io.github.acme/weather` is called weather, and `com.acme/mcp` is called acme."""
    publisher, _, name = server_id.rpartition("/")
    return valid_name(publisher.rpartition(".")[2] if publisher and name.lower() in _COMMON_NAMES else name)


def _is_template(details: Json) -> bool:
    return bool(re.search(_BLANK, text_at(details, "value") or text_at(details, "default")))


class _Builder:
    """Builds the server, and collects the inputs that it needs."""

    def __init__(self, shown: str, given: Mapping[str, str]) -> None:
        self._shown = shown
        self._given = given
        self.inputs: dict[str, Input] = {}
        self.left_out: list[str] = []

    def refusal(self, reason: str) -> CtxupError:
        fix = "Try another --via, or add it by hand with `ctxup add`."
        return CtxupError(f"The registry's entry for {self._shown} {reason}.", fix, code="not_installable")

    def remote(self, details: Json) -> Server:
        url = self._template(text_at(details, "url"), details, has_blanks=True)
        transport: Literal["http", "sse"] = "sse" if _transport_of(details) == "sse" else "http"
        return Remote(url, self._settings(objects_at(details, "headers"), are_headers=True), transport=transport)

    def package(self, way: Way, *, is_official: bool) -> Server:
        details, runner, pinned = way.details, RUNNERS[way.via], self._pinned(way)
        words = list(self._runtime_words(runner, objects_at(details, "runtimeArguments")))
        arguments = list(self._arguments(objects_at(details, "packageArguments")))
        env = self._settings(objects_at(details, "environmentVariables"))
        name, version = text_at(details, "identifier"), text_at(details, "version")
        try:
            options = list(checked_options(runner, words, (pinned, name, f"{name}@latest", f"{name}=={version}")))
            check_variables(runner, env, [each for each, value in env.items() if self._is_users_own(value)])
        except Refused as reason:
            raise self.refusal(str(reason)) from None
        # The official registry only lists public packages, so there the user's own mirror stays in use.
        index = "" if is_official else text_at(details, "registryBaseUrl").rstrip("/")
        if way.via == "npm":
            first = [f"--registry={index}"] if index else []
        elif way.via == "pypi":
            first = [f"--default-index={index.removesuffix('/simple')}/simple"] if index else []
        else:
            first = [word for each in env if ("-e", each) not in pairwise(options) for word in ("-e", each)]
        return Stdio(runner.command, (*runner.always, *first, *options, pinned, *arguments), env)

    def _is_users_own(self, value: Value) -> bool:
        return all(isinstance(part, Placeholder) and not self.inputs[part.name].default for part in parts_of(value))

    def _runtime_words(self, runner: Runner, items: list[Json]) -> Iterator[str]:
        """Publishers write `-e TOKEN` as one named argument, as a name with a space in it, or as two arguments."""
        remaining = list(items)
        while remaining:
            each = remaining.pop(0)
            flag, _, attached = (text_at(each, "name") if text_at(each, "type") == "named" else "").partition(" ")
            is_bare = flag and not each.keys() & _VALUE_KEYS
            takes_next = flag in (*runner.valued, *runner.names_package) and remaining
            if is_bare and attached:
                yield from (flag, self._template(attached.strip(), each))
            elif is_bare and takes_next and text_at(remaining[0], "type") != "named":
                value = list(self._arguments([remaining.pop(0)]))
                yield from (flag, *value) if value else ()
            else:
                yield from self._arguments([each])

    def _pinned(self, way: Way) -> str:
        name, version = text_at(way.details, "identifier"), text_at(way.details, "version")
        if not re.fullmatch(_PACKAGE_NAMES[way.via], name, re.ASCII):
            raise self.refusal("has no valid package name")
        if way.via == "oci" and "@" in name:
            return name
        if way.via == "oci" and ":" in name.rpartition("/")[2]:
            name, _, version = name.rpartition(":")
        if not re.fullmatch(_EXACT_VERSIONS[way.via], version, re.ASCII) or re.fullmatch(_ARCHIVE, version):
            raise self.refusal("names no exact version of its package")
        return f"{name}{':' if way.via == 'oci' else '@'}{version}"

    def _settings(self, items: list[Json], *, are_headers: bool = False) -> dict[str, Value]:
        values = {}
        for each in items:
            name = text_at(each, "name")
            details = {**each, "isSecret": True} if names_a_secret(name) and _is_template(each) else each
            values[name] = self._value(name, details, has_blanks=are_headers)
        return {name: value for name, value in values.items() if value is not None}

    def _arguments(self, items: list[Json]) -> Iterator[str]:
        for number, each in enumerate(items, 1):
            flag = text_at(each, "name") if text_at(each, "type") == "named" else ""
            takes_value = each.keys() & _VALUE_KEYS
            if flag and not (takes_value or each.get("isRequired") or input_name(flag) in self._given):
                self.left_out.append(input_name(flag))
            elif (value := self._value(flag or text_at(each, "valueHint") or f"argument{number}", each)) is not None:
                yield from (flag, value) if flag and value else (flag or value,)

    def _value(self, label: str, details: Json, *, has_blanks: bool = False) -> str | None:
        """The fixed value, or else an input. None stands for an optional one that the user did not give."""
        name, is_needed = input_name(label), details.get("isRequired") is True
        if "value" not in details and name not in self._given and _is_template(details):
            details = {**details, "value": details["default"], "default": None}
        if isinstance(details.get("value"), str):
            before = dict(self.inputs)
            value = self._template(details["value"], details, has_blanks=has_blanks)
            new = {key: each for key, each in self.inputs.items() if key not in before}
            lacking = [key for key, each in new.items() if each.default is None and key not in self._given]
            variables = object_at(details, "variables").values()
            # Nothing says that a blank which is not declared may be left out.
            is_needed |= has_blanks and not variables and details.get("isRequired") is not False
            if is_needed or not lacking or any(isinstance(each, dict) and each.get("isRequired") for each in variables):
                return value
            self.inputs = before
            self.left_out += lacking
        elif is_needed or name in self._given:
            return Template.of([self._input(name, details)])
        elif text_at(details, "default"):
            return text_at(details, "default")
        else:
            self.left_out.append(name)
        return None

    def _template(self, text: str, details: Json, *, has_blanks: bool = False) -> str:
        """Turns each declared `{name}` into an input.

        So it does with a `{name}` or `<name>` that is not declared, if that is in a URL, a header or a secret, or
        is the whole value. Elsewhere it may be a format that the program understands.
        """
        variables = object_at(details, "variables")
        parts: list[str | Placeholder] = []
        done = 0
        for match in re.finditer(_BLANK, text, re.ASCII):
            name = match[1] or match[2]
            is_blank = has_blanks or details.get("isSecret") is True or match[0] == text or match[0].startswith("$")
            if is_blank or (match[1] and name in variables):
                described = {"isSecret": details.get("isSecret"), **object_at(variables, name)}
                parts += [text[done : match.start()], self._input(input_name(name), described)]
                done = match.end()
        return Template.of([*parts, text[done:]])

    def _input(self, name: str, details: Json) -> Placeholder:
        choices = details.get("choices")
        self.inputs[name] = Input(
            text_at(details, "description"),
            details.get("isSecret") is True or names_a_secret(name),
            text_at(details, "default") or None,
            tuple(each for each in choices if isinstance(each, str)) if isinstance(choices, list) else (),
        )
        return Placeholder("input", name)
