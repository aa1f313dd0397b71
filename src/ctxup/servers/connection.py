"""The entry builder's second step: decides how a key or a stored secret reaches the server from one editor."""

from ctxup.base.errors import CtxupError
from ctxup.base.launcher import arguments_if_ours, shell_line
from ctxup.base.placeholders import secrets_named_in
from ctxup.base.records import NamedTuple
from ctxup.base.settings import AuthMode
from ctxup.base.terminal_text import one_line
from ctxup.secrets.api_key import KeyStyle
from ctxup.secrets.origins import origin_of
from ctxup.servers.model import KeyValue, Remote, Server, Stdio, Value, Variable, values_of
from ctxup.servers.spec import Access, Destination
from ctxup.servers.wrappers import MARK, MARK_HEADER, bridged, launched


class Connection(NamedTuple):
    server: Server
    mode: AuthMode | None
    """None if there is no sign-in."""
    holds_key: bool = False


def connect(server: Server, access: Access, asked: AuthMode, destination: Destination) -> Connection:
    """Adds to the server what the auth mode needs. An editor that cannot use the mode gets the bridge."""
    if secrets_named_in(values_of(server)) and not _starts_ctxup(server):
        return _connect_with_secrets(server, access, destination)
    if isinstance(server, Stdio):
        return _connect_stdio(server, access, asked, destination)
    dialect, launcher = destination.config.dialect, destination.launcher
    has_variables = any(isinstance(value, Variable) for value in server.headers.values())
    is_direct = bool(dialect.url_key) and (not has_variables or dialect.takes_variables(server))
    if access.keyless:
        return Connection(
            server if is_direct else bridged(access.name, server, launcher, dialect, with_key=False), None
        )

    mode = _mode_for(server, access, asked, destination) if is_direct else "bridge"
    sends_key = mode in ("helper", "inline", "bridge") or (mode == "env" and destination.project)
    if sends_key and access.key and not access.key.covers(server.url):
        raise CtxupError(
            f"The stored key for {access.name} belongs to another server than {one_line(server.url)}.",
            "If you trust that address, sign in to it with --url and --api-key-stdin.",
            code="wrong_origin",
        )
    if mode == "bridge":
        return Connection(bridged(access.name, server, launcher, dialect, with_key=True), mode)
    if mode == "helper":
        # An origin needs no quotes, so the line is the same for sh and cmd.
        command = launcher.argv("headers", access.name, "--url", origin_of(server.url))
        return Connection(server._replace(helper=shell_line(destination.host, command)), mode)
    if mode == "oauth":
        return Connection(server, mode)
    signed = _with_key_header(server, access, mode, destination)
    return Connection(signed, mode, holds_key=mode == "inline" and access.key is not None)


def _starts_ctxup(server: Server) -> bool:
    return isinstance(server, Stdio) and arguments_if_ours(server.command, server.args) is not None


def _connect_with_secrets(server: Server, access: Access, destination: Destination) -> Connection:
    """Only ctxup can fill in a stored secret, so the entry goes through `launch`, the header helper or the bridge."""
    dialect, launcher = destination.config.dialect, destination.launcher
    if isinstance(server, Stdio):
        return Connection(launched(access.name, server, launcher, dialect), None)
    if server.helper:
        raise CtxupError(f"The {access.name} entry has a header helper of its own.", "Let that print the secret.")
    secret = {name: value for name, value in server.headers.items() if secrets_named_in([value])}
    can_use_helper = dialect.helper_key and (not destination.project or dialect.helper_suits_projects)
    if can_use_helper and access.keyless and not secrets_named_in([server.url]):
        flags = (word for name, value in secret.items() for word in ("--header", f"{name}: {value}"))
        command = launcher.argv("headers", access.name, "--url", origin_of(server.url), *flags)
        others = {name: value for name, value in server.headers.items() if name not in secret}
        return Connection(server._replace(headers=others, helper=shell_line(destination.host, command)), None)
    if server.transport == "sse":
        cause = f"{access.name} uses the older SSE transport, which `ctxup bridge` does not take."
        raise CtxupError(cause, "Refer to a variable as ${NAME} instead.", code="does_not_fit")
    return Connection(bridged(access.name, server, launcher, dialect, with_key=not access.keyless), None)


def _mode_for(server: Remote, access: Access, asked: AuthMode, destination: Destination) -> AuthMode:
    dialect, project = destination.config.dialect, destination.project

    def is_possible(mode: AuthMode) -> bool:
        if mode == "helper":
            return bool(dialect.helper_key) and (asked == mode or not project or dialect.helper_suits_projects)
        if mode == "oauth":
            return dialect.oauth and (access.style.oauth or asked == mode)
        if mode == "env":
            with_variable = _with_key_header(server, access, mode, destination)
            return bool(access.style.variable) and dialect.takes_variables(with_variable)
        return mode == "inline" and destination.can_hold_key

    best_first: tuple[AuthMode, ...] = ("helper", "oauth" if project else "inline")
    return next(filter(is_possible, best_first if asked == "auto" else (asked,)), "bridge")


def _with_key_header(server: Remote, access: Access, mode: AuthMode, destination: Destination) -> Remote:
    style = KeyStyle(access.style.variable) if destination.config.dialect.bearer_only else access.style
    key_header: dict[str, Value] = {}
    if mode == "env":
        key_header[style.header] = Variable(style.variable, style.prefix)
    elif access.key:
        key_header[style.header] = KeyValue(style.prefix, access.key.fingerprint, access.key.reveal)
    return server._replace(headers={**key_header, **server.headers, MARK_HEADER: MARK})


def _connect_stdio(server: Stdio, access: Access, asked: AuthMode, destination: Destination) -> Connection:
    """Another program's server takes its key from a variable, or else finds one by itself."""
    variable = access.style.variable
    if access.keyless or not variable:
        return Connection(server, None)
    with_reference = server._replace(env={variable: Variable(variable), **server.env})
    if asked == "env" and destination.config.dialect.takes_variables(with_reference):
        return Connection(with_reference, "env")
    if access.key and asked in ("auto", "inline") and destination.can_hold_key:
        key = KeyValue("", access.key.fingerprint, access.key.reveal)
        return Connection(server._replace(env={variable: key, **server.env}), "inline", holds_key=True)
    return Connection(server, None)
