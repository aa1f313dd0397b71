"""A stdio server as a `ctxup launch` entry, and back."""

from ctxup.base.errors import CtxupError
from ctxup.base.launcher import Launcher, arguments_if_ours
from ctxup.base.placeholders import HOME_FOLDER, PROJECT_FOLDER, as_typed, secrets_named_in, variables_named_in
from ctxup.editors.dialect import Dialect
from ctxup.servers import model as servers
from ctxup.servers.launch import Launch
from ctxup.servers.model import Placeholder, Server, Stdio, Template, Value, Variable, parts_of

_PATTERNS = (servers.WORKSPACE_FOLDER, servers.USER_HOME, servers.VARIABLE_WITH_DEFAULT, servers.BRACED_VARIABLE)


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
    typed = as_typed(text)
    return text if typed == text else Template.parse(typed, _PATTERNS)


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
    words = (*launcher.command, "launch", *launch.arguments())
    return server._replace(command=words[0], args=words[1:], env=env, cwd="")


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
