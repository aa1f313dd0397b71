"""The three ways in which an entry goes through ctxup, and how to read the real server back out of each.

`ctxup bridge` gives a stdio-only editor a remote server, `ctxup launch` fills in what an editor cannot, and
`ctxup headers` is a header helper that prints a stored key.
"""

import re
from itertools import pairwise

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.launcher import Launcher, arguments_if_ours, split_line
from ctxup.base.placeholders import HOME_FOLDER, PROJECT_FOLDER, as_typed, secrets_named_in, variables_named_in
from ctxup.editors.dialect import Dialect
from ctxup.secrets.origins import is_loopback
from ctxup.secrets.positions import is_secret_value
from ctxup.servers import model
from ctxup.servers.launch import DOLLAR, Launch
from ctxup.servers.model import Placeholder, Remote, Server, Stdio, Template, Value, Variable, parts_of, placeholders_in

# This header marks an entry that names no command of ours, so that it is recognised without the receipt.
MARK_HEADER, MARK = "X-Configured-By", "ctxup"
_HEADER_VARIABLE = "CTXUP_HEADER_"
_PATTERNS = (model.WORKSPACE_FOLDER, model.USER_HOME, model.VARIABLE_WITH_DEFAULT, model.BRACED_VARIABLE)


def is_ours(host: Host, server: Server | None) -> bool:
    """Whether ctxup evidently wrote the entry, wherever that ctxup was installed."""
    if isinstance(server, Remote):
        words = split_line(host, server.helper)
        return server.headers.get(MARK_HEADER) == MARK or (bool(words) and is_ours(host, Stdio(words[0], words[1:])))
    if server and (server.command, server.args[:1]) == ("flatpak-spawn", ("--host",)) and len(server.args) > 1:
        return is_ours(host, Stdio(server.args[1], server.args[2:]))
    return server is not None and arguments_if_ours(server.command, server.args) is not None


def starts_other_program(host: Host, server: Server | None) -> bool:
    return isinstance(server, Stdio) and not is_ours(host, server)


def started_by(host: Host, server: Server) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """The words of the command or header helper, and also ctxup's arguments if the program is ctxup."""
    words = (server.command, *server.args) if isinstance(server, Stdio) else split_line(host, server.helper)
    return words, arguments_if_ours(words[0], words[1:]) if words else None


def real_server(host: Host, entry: Server) -> Server:
    """The server that is started or reached through ctxup's launcher, bridge or header helper."""
    server = behind_launch(entry) or entry
    if remote := behind_bridge(server):
        return remote._replace(timeout=server.timeout, enabled=server.enabled)
    if isinstance(server, Remote) and is_ours(host, server._replace(headers={})):
        typed = (word.partition(": ") for flag, word in pairwise(split_line(host, server.helper)) if flag == "--header")
        return server._replace(helper="", headers={**server.headers, **{name: value for name, _, value in typed}})
    return server


def bridged(name: str, remote: Remote, launcher: Launcher, dialect: Dialect, *, with_key: bool) -> Stdio:
    """The `ctxup bridge` entry that forwards to the remote server."""
    flags = ["--url", remote.url]
    if not with_key:
        flags.append("--no-key")
    if remote.url.startswith("http:") and not is_loopback(remote.url):
        flags.append("--allow-http")
    env: dict[str, Value] = {}
    for header, value in remote.headers.items():
        if isinstance(value, Variable):
            flags += ["--env-header", f"{header}={value.prefix}{value.name}"]
            passed_on = {value.name: Variable(value.name)}
            if dialect.takes_variables(Stdio("", env=passed_on)):
                env |= passed_on
        elif isinstance(value, str) and not is_secret_value(header, value):
            flags += ["--header", f"{header}: {value}"]
        else:
            # Any user can read a command line, so a secret travels in a variable.
            variable = f"{_HEADER_VARIABLE}{len(env) + 1}"
            flags += ["--env-header", f"{header}={variable}"]
            env[variable] = value
    command, *args = launcher.argv("bridge", name, *flags)
    return Stdio(command, tuple(args), env)


def behind_bridge(server: Server | None) -> Remote | None:
    """The server that a bridge entry forwards to. None for any other entry."""
    arguments = arguments_if_ours(server.command, server.args) if isinstance(server, Stdio) else None
    if not isinstance(server, Stdio) or not arguments or arguments[0] != "bridge":
        return None
    url, headers = "", dict[str, Value]()
    for flag, value in pairwise(arguments):
        if flag == "--url":
            url = value
        elif flag == "--header":
            header, _, text = value.partition(":")
            headers[header] = text.strip()
        elif flag == "--env-header":
            header, _, source = value.partition("=")
            prefix, space, variable = source.rpartition(" ")
            is_carried = variable.startswith(_HEADER_VARIABLE)
            headers[header] = server.env.get(variable, "") if is_carried else Variable(variable, prefix + space)
    return Remote(url, headers)


def remote_of(server: Server | None) -> Remote | None:
    """The remote server that an entry reaches, directly or through the bridge."""
    return server if isinstance(server, Remote) else behind_bridge(server)


def launch_of(name: str, server: Stdio) -> Launch:
    """What `launch` has to do: the whole command, and those variables that hold a placeholder."""
    env = {
        variable: _for_launch(value)
        for variable, value in server.env.items()
        if value != Variable(variable) and (any(map(_can_fill_in, parts_of(value))) or secrets_named_in([value]))
    }
    return Launch(name, tuple(map(_for_launch, (server.command, *server.args))), env, _for_launch(server.cwd))


def _can_fill_in(part: str | Placeholder) -> bool:
    return isinstance(part, Placeholder) and part.kind in ("variable", PROJECT_FOLDER, HOME_FOLDER)


def _for_launch(value: Value) -> str:
    """Spells the placeholders that `launch` fills in as `{ctxup:NAME}`. Others are left for the editor."""
    return Template.of(f"{{ctxup:{str(part)[2:]}" if _can_fill_in(part) else part for part in parts_of(value))


def _from_launch(text: str) -> str:
    """Only `{ctxup:NAME}` is a placeholder. A `${NAME}` beside it is text."""
    if as_typed(text) == text:
        return text
    pieces = re.split(r"(\{ctxup:[^{}]*\})", text)
    typed = (Template.parse(as_typed(each), _PATTERNS) if each.startswith("{ctxup:") else each for each in pieces)
    return Template.of(part for each in typed for part in parts_of(each))


def launched(name: str, server: Stdio, launcher: Launcher, dialect: Dialect) -> Stdio:
    """The entry that starts the server through `ctxup launch`, which fills in the placeholders and sets the folder."""
    launch = launch_of(name, server)._replace(state_dir=launcher.state_flags[-1] if launcher.state_flags else "")
    env = {variable: value for variable, value in server.env.items() if variable not in launch.env}
    # Some editors pass on only the variables that an entry names.
    # One that lists them by name, instead of filling them in, does not mind if one is unset.
    names = _required_variables(launch) if dialect.variable else variables_named_in(_texts_of(launch))
    needed: dict[str, Value] = {each: Variable(each) for each in names}
    env = {**needed, **env}
    if not dialect.takes_variables(Stdio("", env=env)):
        env = {variable: value for variable, value in env.items() if not isinstance(value, Variable)}
    if misreads(dialect, *launch.command):
        launch = launch._replace(command=tuple(map(_with_dollars_escaped, launch.command)))
    words = (*launcher.command, "launch", *launch.arguments())
    return server._replace(command=words[0], args=words[1:], env=env, cwd="")


def misreads(dialect: Dialect, *values: Value) -> bool:
    """Whether the editor would take some of the plain text in these values for a placeholder."""
    texts = (part for value in values for part in parts_of(value) if isinstance(part, str))
    return bool(placeholders_in(*map(dialect.read_text, texts)))


def _with_dollars_escaped(word: str) -> str:
    return Template.of(part.replace("$", DOLLAR) if isinstance(part, str) else part for part in parts_of(word))


def behind_launch(server: Server | None) -> Stdio | None:
    """The server that a `launch` entry starts. None for any other entry."""
    arguments = arguments_if_ours(server.command, server.args) if isinstance(server, Stdio) else None
    if not isinstance(server, Stdio) or not arguments or arguments[0] != "launch":
        return None
    try:
        launch = Launch.parse(arguments[1:])
    except CtxupError:
        return None
    passed_on = variables_named_in(_texts_of(launch))
    env = {name: value for name, value in server.env.items() if not (name in passed_on and value == Variable(name))}
    env |= {name: Variable.or_text(_from_launch(text)) for name, text in launch.env.items()}
    command, *args = map(_from_launch, launch.command)
    return server._replace(command=command, args=tuple(args), env=env, cwd=_from_launch(launch.cwd) or server.cwd)


def _texts_of(launch: Launch) -> tuple[str, ...]:
    return (*launch.command, *launch.env.values(), launch.cwd)


def _required_variables(launch: Launch) -> list[str]:
    """The variables that have no default. An editor may refuse an entry that names an unset one."""
    texts = _texts_of(launch)
    return [name for name in variables_named_in(texts) if any(f"{{ctxup:{name}}}" in text for text in texts)]
