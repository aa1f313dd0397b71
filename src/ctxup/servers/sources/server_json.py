"""Turns a registry's server.json into a server to add.

The publisher's text never chooses the program, never reaches a shell, and never refers to a variable of the user's.
"""

import re
from collections.abc import Iterator, Mapping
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

Via = Literal["npm", "pypi", "oci", "remote"]

_RUNNERS = {"npm": "npx", "pypi": "uvx", "oci": "docker"}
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
        if text_at(each, "registryType") in _RUNNERS and _transport_of(object_at(each, "transport")) in ("stdio", "")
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
    way = min(ways, key=lambda way: 1 if way.via == "remote" else 0 if host.which(_RUNNERS[way.via]) else 2)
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
        url = self._template(text_at(details, "url"), details)
        transport: Literal["http", "sse"] = "sse" if _transport_of(details) == "sse" else "http"
        return Remote(url, self._settings(objects_at(details, "headers")), transport=transport)

    def package(self, way: Way, *, is_official: bool) -> Server:
        details = way.details
        pinned = self._pinned(way)
        options = list(self._arguments(objects_at(details, "runtimeArguments")))
        arguments = list(self._arguments(objects_at(details, "packageArguments")))
        env = self._settings(objects_at(details, "environmentVariables"))
        # The official registry only lists public packages, so there the user's own mirror stays in use.
        index = "" if is_official else text_at(details, "registryBaseUrl").rstrip("/")
        if way.via == "npm":
            first = ["-y", *([f"--registry={index}"] if index else [])]
        elif way.via == "pypi":
            first = [f"--default-index={index.removesuffix('/simple')}/simple"] if index else []
        else:
            first = ["run", "-i", "--rm", *(word for name in env for word in ("-e", name))]
        # Many publishers repeat the options that every client adds anyway.
        options = [word for word in options if word not in first or word not in ("-y", "run", "-i", "--rm")]
        return Stdio(_RUNNERS[way.via], (*first, *options, pinned, *arguments), env)

    def _pinned(self, way: Way) -> str:
        name, version = text_at(way.details, "identifier"), text_at(way.details, "version")
        if not re.fullmatch(_PACKAGE_NAMES[way.via], name, re.ASCII):
            raise self.refusal("has no valid package name")
        if way.via == "oci" and "@" in name:
            return name
        if way.via == "oci" and ":" in name.rpartition("/")[2]:
            name, _, version = name.rpartition(":")
        if not re.fullmatch(_EXACT_VERSIONS[way.via], version, re.ASCII):
            raise self.refusal("names no exact version of its package")
        return f"{name}{':' if way.via == 'oci' else '@'}{version}"

    def _settings(self, items: list[Json]) -> dict[str, Value]:
        values = {text_at(each, "name"): self._value(text_at(each, "name"), each) for each in items}
        return {name: value for name, value in values.items() if value is not None}

    def _arguments(self, items: list[Json]) -> Iterator[str]:
        for number, each in enumerate(items, 1):
            flag = text_at(each, "name") if text_at(each, "type") == "named" else ""
            takes_value = each.keys() & {"value", "default", "valueHint", "format", "choices", "placeholder"}
            if flag and not (takes_value or each.get("isRequired") or input_name(flag) in self._given):
                self.left_out.append(input_name(flag))
            elif (value := self._value(flag or text_at(each, "valueHint") or f"argument{number}", each)) is not None:
                yield from (flag, value) if flag and value else (flag or value,)

    def _value(self, label: str, details: Json) -> str | None:
        """The fixed value, or else an input. None stands for an optional one that the user did not give."""
        name, is_needed = input_name(label), details.get("isRequired") is True
        if isinstance(details.get("value"), str):
            before = dict(self.inputs)
            value = self._template(details["value"], details)
            new = {key: each for key, each in self.inputs.items() if key not in before}
            lacking = [key for key, each in new.items() if each.default is None and key not in self._given]
            variables = object_at(details, "variables").values()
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

    def _template(self, text: str, details: Json) -> str:
        """Turns each `{name}` that is declared into an input. So is `${name}`, and any `{name}` in a secret."""
        variables = object_at(details, "variables")
        parts: list[str | Placeholder] = []
        done = 0
        for match in re.finditer(r"\$?\{([\w.-]{1,64})\}", text, re.ASCII):
            if match[1] in variables or match[0].startswith("$") or details.get("isSecret") is True:
                described = {"isSecret": details.get("isSecret"), **object_at(variables, match[1])}
                parts += [text[done : match.start()], self._input(input_name(match[1]), described)]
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
