"""The entry builder's first step: adapts a server to what one editor can express, or refuses it."""

from ctxup.base.records import NamedTuple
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
    placeholders_in,
    values_of,
    with_texts,
)
from ctxup.servers.spec import Destination, DoesNotFit
from ctxup.servers.wrappers import launched, misreads

_GIVE_VALUE = "Give the value itself with `ctxup add`; --secret keeps it out of the file."
# Every editor passes these on to a command.
_ALWAYS_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")


class Fitted(NamedTuple):
    server: Server
    losses: list[str]
    """What differs without changing the server. Each continues a sentence that starts with the editor's name."""


def fit(name: str, server: Server, destination: Destination, *, may_inherit: bool) -> Fitted:
    """Wraps a command in `ctxup launch` if the editor cannot fill in its placeholders or set its `cwd`.

    `may_inherit` says whether the server may get a variable from the editor's own environment.
    """
    dialect = destination.config.dialect
    server = anchored(normalised(server), destination.project)
    if not (server.enabled or dialect.switch):
        raise DoesNotFit(
            "cannot hold a server that is disabled",
            f"Turn it on first with `ctxup enable {name}`, or leave that editor out.",
        )
    with_texts(server, dialect.spell_text)  # Raises if the editor would run a value as a command.
    _refuse_undefined_inputs(server, destination)
    losses = []
    if server.timeout and not dialect.timeout:
        losses.append("has no timeout setting, so it uses its own")
    if isinstance(server, Remote):
        fitted = _fit_remote(server, dialect)
    else:
        fitted = _fit_command(name, server, destination, may_inherit)
    _refuse_misread_text(fitted.server, dialect)
    return Fitted(fitted.server, [*losses, *fitted.losses])


def fit_bridge(server: Remote, bridge: Stdio, *, may_inherit: bool) -> Stdio:
    """Completes the bridge entry that stands in for a remote server."""
    if server.transport == "sse":
        raise DoesNotFit("would need `ctxup bridge`, which does not take the older SSE transport")
    _inherited(server, bridge, may_inherit)
    return bridge._replace(timeout=server.timeout, enabled=server.enabled)


def _fit_remote(server: Remote, dialect: Dialect) -> Fitted:
    if server.transport == "sse" and not dialect.takes_sse:
        raise DoesNotFit("does not take the older SSE transport")
    if server.helper and not dialect.helper_key:
        raise DoesNotFit("cannot run a command for the headers")
    # The bridge can carry a header that is a whole variable, but no other placeholder.
    texts = (value for value in values_of(server) if not isinstance(value, Variable))
    if unknown := _unknown_to(dialect, server, placeholders_in(*texts)):
        raise DoesNotFit(f"cannot fill in {one_line(str(unknown[0]), 60)} in a URL or header", _GIVE_VALUE)
    is_named = server.transport == "http" or dialect.sse_type or dialect.plain_url == "sse"
    return Fitted(server, [] if is_named else ["has no setting for SSE, and finds the transport by trying"])


def _fit_command(name: str, server: Stdio, destination: Destination, may_inherit: bool) -> Fitted:
    dialect = destination.config.dialect
    passed_on = [variable for variable, value in server.env.items() if value == Variable(variable)]
    rest = server._replace(env={key: value for key, value in server.env.items() if key not in passed_on})
    unknown = _unknown_to(dialect, rest, placeholders_in(*values_of(rest)))
    if only_there := [each for each in unknown if each.kind in ("input", "other")]:
        raise DoesNotFit(f"cannot fill in {one_line(str(only_there[0]), 60)}", _GIVE_VALUE)

    fitted = server
    if unknown or (server.cwd and not dialect.cwd_key) or misreads(dialect, server.command, *server.args):
        fitted = launched(name, server, destination.launcher, dialect)
    elif not dialect.takes_variables(server):
        fitted = rest
    inherited = [] if fitted is server else _inherited(server, fitted, may_inherit)
    has_variables = dialect.takes_variables(Stdio(""))
    cause = "is not asked for a variable that may be unset" if has_variables else "cannot refer to a variable"
    loss = f"{cause}, so the server must inherit {', '.join(inherited)} from it"
    return Fitted(fitted, [loss] if inherited else [])


def _inherited(server: Server, entry: Stdio, may_inherit: bool) -> list[str]:
    """The variables that the server needs and the entry does not name. Raises if the editor may not pass them on."""
    needed = [each.name for each in placeholders_in(*values_of(server)) if each.kind == "variable"]
    inherited = [each for each in dict.fromkeys(needed) if each not in entry.env and each not in _ALWAYS_INHERITED]
    if inherited and not may_inherit:
        fix = f"Store the value instead, with `ctxup add NAME --secret {inherited[0]} ...`, or leave that editor out."
        raise DoesNotFit(f"cannot be relied on to pass {', '.join(inherited)} on to a server", fix)
    return inherited


def _unknown_to(dialect: Dialect, server: Server, placeholders: list[Placeholder]) -> list[Placeholder]:
    takes_variables = dialect.takes_variables(server)
    return [
        each
        for each in placeholders
        if dialect.spelling_of(each) is None or (each.kind == "variable" and not takes_variables)
    ]


def _refuse_misread_text(server: Server, dialect: Dialect) -> None:
    """Only a command's words can be escaped. The message does not quote the value, as it may be part of a password."""
    if misreads(dialect, *values_of(server)):
        raise DoesNotFit(
            "would fill in a `$NAME` or `${NAME}` that is only text in this server",
            "If it is a variable, spell it as the source editor does. If not, store the value with `add --secret`.",
        )


def _refuse_undefined_inputs(server: Server, destination: Destination) -> None:
    if "${input:id}" not in destination.config.dialect.expands:
        return  # There an input is refused as an unknown placeholder.
    for each in placeholders_in(*values_of(server)):
        if each.kind == "input" and not mentions(destination.config.path, f'"{each.name}"'):
            path = destination.host.pretty(destination.config.path)
            raise DoesNotFit(f"has no input called {one_line(each.name, 60)}", f"Add it to `inputs` in {path} first.")
