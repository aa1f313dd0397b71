"""Describes how to reach an MCP server, independently of any editor's config format.

Providers and `add` build these values. Each editor's dialect turns them into its own kind of entry, and back.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from ctxup.base.frozen import frozen
from ctxup.base.records import NamedTuple

PlaceholderKind = Literal["variable", "workspaceFolder", "userHome", "input", "other"]
Transport = Literal["http", "sse"]

# The patterns for placeholders. `Placeholder.matched` knows the names of their groups.
BRACED_VARIABLE = r"\$\{(?P<name>[A-Za-z_]\w*)\}"
BARE_VARIABLE = r"\$(?P<name>[A-Za-z_]\w*)"
ENV_VARIABLE = r"\$\{env:(?P<name>[A-Za-z_]\w*)\}"
VARIABLE_WITH_DEFAULT = r"\$\{(?P<name>[A-Za-z_]\w*):-(?P<default>[^{}]*)\}"
WORKSPACE_FOLDER = r"\$\{(?P<workspaceFolder>workspaceFolder)\}"
USER_HOME = r"\$\{(?P<userHome>userHome)\}"
INPUT = r"\$\{input:(?P<input>[^{}]+)\}"
EDITORS_OWN = r"(?P<other>\$\{(?:(?:config|command|workspaceFolder):[^{}]+|workspaceFolderBasename|pathSeparator|/)\})"
FILE_CONTENT = r"(?P<other>\$?\{file:[^{}]+\})"
# People type and paste every editor's spelling. A lower-case `${name}` is more likely part of a shell script.
_TYPED = (
    WORKSPACE_FOLDER,
    USER_HOME,
    INPUT,
    EDITORS_OWN,
    ENV_VARIABLE,
    r"\{env:(?P<name>[A-Za-z_]\w*)\}",
    r"\$\{(?P<name>[A-Z_][A-Z0-9_]*)(?::-(?P<default>[^{}]*))?\}",
)


class Placeholder(NamedTuple):
    """Something in a value that is filled in when the server starts."""

    kind: PlaceholderKind
    name: str = ""
    """A variable's name or an input's id. For the kind "other", the placeholder as its editor spells it."""
    default: str | None = None

    @classmethod
    def matched(cls, match: re.Match[str]) -> "Placeholder":
        groups = match.groupdict()
        if "workspaceFolder" in groups:
            return cls("workspaceFolder")
        if "userHome" in groups:
            return cls("userHome")
        if "input" in groups:
            return cls("input", groups["input"])
        if "other" in groups:
            return cls("other", groups["other"])
        return cls("variable", groups["name"], groups.get("default"))

    def __str__(self) -> str:
        """The spelling that `add` and ctxup.toml use."""
        if self.kind == "variable":
            return f"${{{self.name}}}" if self.default is None else f"${{{self.name}:-{self.default}}}"
        if self.kind == "input":
            return f"${{input:{self.name}}}"
        return self.name or f"${{{self.kind}}}"


class Template(str):
    """Text with placeholders in it. In any other string, `${NAME}` is only text.

    As a string it is spelled the way it was found, and `parts` says what it means.
    """

    parts: tuple[str | Placeholder, ...]

    @staticmethod
    def of(parts: Iterable[str | Placeholder], spelling: str | None = None) -> str:
        """Joins the parts. The result is a plain string if none of them is a placeholder."""
        parts = tuple(part for part in parts if part != "")
        text = "".join(map(str, parts)) if spelling is None else spelling
        if all(isinstance(part, str) for part in parts):
            return text
        template = Template(text)
        template.parts = parts
        return template

    @staticmethod
    def parse(text: str, patterns: Iterable[str] = _TYPED) -> str:
        """Finds the placeholders in a text. Where several patterns match at one place, the first wins."""
        if "{" not in text and "$" not in text:
            return text
        matches = (match for pattern in patterns for match in re.finditer(pattern, text, re.ASCII))
        parts: list[str | Placeholder] = []
        done = 0
        for match in sorted(matches, key=lambda match: match.start()):
            if match.start() >= done:
                parts += [text[done : match.start()], Placeholder.matched(match)]
                done = match.end()
        return Template.of([*parts, text[done:]], text)


@frozen
class Variable:
    """A header or variable whose whole value, apart from a word such as `Bearer`, comes from the environment."""

    name: str
    prefix: str = ""

    @classmethod
    def typed(cls, text: str) -> "Variable | str":
        """Parses a header's or variable's value as a user types it."""
        match = re.fullmatch(r"(\w+ )?\$\{(?!workspaceFolder\}|userHome\})(?:env:)?([A-Za-z_]\w*)\}", text)
        return cls(match[2], match[1] or "") if match else Template.parse(text)

    @classmethod
    def or_text(cls, text: str) -> "Variable | str":
        """Returns a `Variable` if the text is a template with nothing else in it, and otherwise the text."""
        if not isinstance(text, Template):
            return text
        *before, last = text.parts
        prefix = "".join(map(str, before))
        is_variable = isinstance(last, Placeholder) and last == Placeholder("variable", last.name)
        if isinstance(last, Placeholder) and is_variable and re.fullmatch(r"(\w+ )?", prefix):
            return cls(last.name, prefix)
        return text


@frozen
class KeyValue:
    """A stored key that is written into an entry.

    `reveal` may have to ask the keyring, so it is called only if the file does not already hold a key with this
    fingerprint.
    """

    prefix: str
    fingerprint: str
    reveal: Callable[[], str]


Value = str | Variable | KeyValue


class Stdio(NamedTuple):
    """A server that the editor starts as a child process."""

    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, Value] = {}
    cwd: str = ""
    """The folder that it starts in. If it is empty, the editor chooses."""
    timeout: float | None = None
    """How many seconds the editor waits for an answer."""
    enabled: bool = True


class Remote(NamedTuple):
    """A server that the editor reaches over HTTP."""

    url: str
    headers: Mapping[str, Value] = {}
    helper: str = ""
    """A shell command that prints more headers."""
    transport: Transport = "http"
    """Streamable HTTP, or the older transport with server-sent events."""
    timeout: float | None = None
    enabled: bool = True


Server = Stdio | Remote


def parts_of(value: Value) -> tuple[str | Placeholder, ...]:
    """Splits a value into text and placeholders. A stored key has no parts."""
    if isinstance(value, Variable):
        return (*filter(None, [value.prefix]), Placeholder("variable", value.name))
    if isinstance(value, KeyValue):
        return ()
    return value.parts if isinstance(value, Template) else (value,)


def text_of(value: Value) -> str:
    """The value as a person would type it."""
    return value if isinstance(value, str) else "".join(map(str, parts_of(value)))


def headers_or_env(server: Server) -> Mapping[str, Value]:
    return server.headers if isinstance(server, Remote) else server.env


def values_of(server: Server) -> Iterator[Value]:
    """Yields every value of a server that may have placeholders in it."""
    if isinstance(server, Remote):
        yield from (server.url, *server.headers.values())
    else:
        yield from (server.command, *server.args, *server.env.values(), server.cwd)


def placeholders_in(*values: Value) -> list[Placeholder]:
    found = (part for value in values for part in parts_of(value) if isinstance(part, Placeholder))
    return list(dict.fromkeys(found))


def with_texts(server: Server, change: Callable[[str], str]) -> Server:
    """Returns the server with `change` applied to each of its texts. Variables and stored keys stay as they are."""

    def changed(values: Mapping[str, Value]) -> dict[str, Value]:
        texts = {name: Variable.or_text(change(value)) for name, value in values.items() if isinstance(value, str)}
        return {**values, **texts}

    if isinstance(server, Remote):
        return server._replace(url=change(server.url), headers=changed(server.headers))
    return server._replace(
        command=change(server.command),
        args=tuple(map(change, server.args)),
        env=changed(server.env),
        cwd=change(server.cwd),
    )


def normalised(server: Server) -> Server:
    """Returns the server with its placeholders in ctxup's own spelling, so that two copies can be compared."""
    return with_texts(server, lambda text: Template.of(text.parts) if isinstance(text, Template) else text)
