"""The entry builder's first step: adapts a server to what one editor can express, and names whatever is lost."""

from typing import NamedTuple

from ctxup.base.terminal_text import one_line
from ctxup.editors.base import mentions
from ctxup.editors.dialect import Dialect
from ctxup.servers.definition import anchored
from ctxup.servers.model import (
    Placeholder,
    Remote,
    Server,
    Stdio,
    Variable,
    normalised,
    parts_of,
    placeholders_in,
    values_of,
)
from ctxup.servers.spec import Destination, DoesNotFit
from ctxup.servers.wrappers import launched


class Fitted(NamedTuple):
    server: Server
    losses: list[str]
    """Each continues a sentence that starts with the editor's name."""


def fit(name: str, server: Server, destination: Destination) -> Fitted:
    """Wraps a command in `ctxup launch` if the editor cannot fill in its placeholders or set its `cwd`."""
    dialect = destination.config.dialect
    server = anchored(normalised(server), destination.project)
    if not (server.enabled or dialect.switch):
        raise DoesNotFit("cannot hold a server that is disabled")
    losses = [*_misread_text(server, dialect), *_undefined_inputs(server, destination)]
    if server.timeout and not dialect.timeout:
        losses.append("has no timeout setting, so it uses its own")
    fitted = _fit_remote(server, dialect) if isinstance(server, Remote) else _fit_command(name, server, destination)
    return Fitted(fitted.server, [*losses, *fitted.losses])


def fit_bridge(server: Remote, bridge: Stdio) -> Stdio:
    """Completes the bridge entry that stands in for a remote server."""
    if server.transport == "sse":
        raise DoesNotFit("would need `ctxup bridge`, which does not take the older SSE transport")
    return bridge._replace(timeout=server.timeout, enabled=server.enabled)


def _fit_remote(server: Remote, dialect: Dialect) -> Fitted:
    if server.transport == "sse" and not dialect.takes_sse:
        raise DoesNotFit("does not take the older SSE transport")
    if server.helper and not dialect.helper_key:
        raise DoesNotFit("cannot run a command for the headers")
    # The bridge can carry a header that is a whole variable, but no other placeholder.
    texts = (value for value in values_of(server) if not isinstance(value, Variable))
    if unknown := _unknown_to(dialect, server, placeholders_in(*texts)):
        raise DoesNotFit(f"cannot fill in {one_line(str(unknown[0]), 60)} in a URL or header")
    is_named = server.transport == "http" or dialect.sse_type or dialect.plain_url == "sse"
    return Fitted(server, [] if is_named else ["has no setting for SSE, and finds the transport by trying"])


def _fit_command(name: str, server: Stdio, destination: Destination) -> Fitted:
    dialect = destination.config.dialect
    passed_on = [variable for variable, value in server.env.items() if value == Variable(variable)]
    rest = server._replace(env={key: value for key, value in server.env.items() if key not in passed_on})
    unknown = _unknown_to(dialect, rest, placeholders_in(*values_of(rest)))
    if only_there := [each for each in unknown if each.kind in ("input", "other")]:
        raise DoesNotFit(f"cannot fill in {one_line(str(only_there[0]), 60)}")

    fitted = server
    if unknown or (server.cwd and not dialect.cwd_key):
        fitted = launched(name, server, destination.launcher, dialect)
    elif not dialect.takes_variables(server):
        fitted = rest
    needed = [each.name for each in placeholders_in(*values_of(server)) if each.kind == "variable"]
    inherited = [each for each in dict.fromkeys(needed) if fitted is not server and each not in fitted.env]
    cause = (
        "is not asked for a variable that may be unset"
        if dialect.takes_variables(Stdio(""))
        else "cannot refer to a variable"
    )
    loss = f"{cause}, so the server must inherit {', '.join(inherited)} from it"
    return Fitted(fitted, [loss] if inherited else [])


def _unknown_to(dialect: Dialect, server: Server, placeholders: list[Placeholder]) -> list[Placeholder]:
    takes_variables = dialect.takes_variables(server)
    return [
        each
        for each in placeholders
        if dialect.spelling_of(each) is None or (each.kind == "variable" and not takes_variables)
    ]


def _misread_text(server: Server, dialect: Dialect) -> list[str]:
    """No editor can escape a literal `$NAME`. The message does not quote it, as it may be part of a password."""
    texts = (part for value in values_of(server) for part in parts_of(value) if isinstance(part, str))
    if placeholders_in(*map(dialect.read_text, texts)):
        return ["takes part of a value for a variable, although it is only text, and may replace it"]
    return []


def _undefined_inputs(server: Server, destination: Destination) -> list[str]:
    inputs = (each.name for each in placeholders_in(*values_of(server)) if each.kind == "input")
    missing = [each for each in inputs if not mentions(destination.config.path, f'"{each}"')]
    return [f"needs an input called {one_line(each, 60)}, which you must add to its file" for each in missing]
