"""`ctxup launch`: starts a stdio server with its stored secrets, and the variables and `cwd` that its editor lacks.

An editor waits for this at every start, so it runs before Typer loads.
"""

import os
import shutil
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.launcher import split_line
from ctxup.base.placeholders import HOME_FOLDER, PROJECT_FOLDER, fill_in, secrets_named_in
from ctxup.base.project_root import find_root
from ctxup.base.terminal_text import one_line

_USAGE = "Write it like `ctxup launch NAME --env K=V -- COMMAND ARGS`."
_NOT_FOUND = 127
DOLLAR = "{ctxup:$}"
"""Stands for `$` in the command, where the editor would otherwise fill in a `$NAME` that is meant for the program."""


class Launch(NamedTuple):
    name: str
    command: tuple[str, ...]
    env: dict[str, str]
    cwd: str = ""
    state_dir: str = ""

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "Launch":
        """Reads the arguments that follow `launch`."""
        if "--" not in arguments or arguments[-1] == "--":
            raise UsageError("There is no command to start.", _USAGE)
        end = arguments.index("--")
        name, env, options, words = "", {}, {"--cwd": "", "--state-dir": ""}, iter(arguments[:end])
        for word in words:
            if word == "--env":
                variable, equals, value = next(words, "").partition("=")
                if not (variable and equals):
                    raise UsageError("An --env has no '='.", _USAGE)
                env[variable] = value
            elif word in options:
                options[word] = next(words, "")
            elif name or word.startswith("-"):
                raise UsageError(_unexpected(word), _USAGE)
            else:
                name = word
        command = tuple(word.replace(DOLLAR, "$") if DOLLAR in word else word for word in arguments[end + 1 :])
        return cls(name, command, env, options["--cwd"], options["--state-dir"])

    def arguments(self) -> tuple[str, ...]:
        """The opposite of `parse`."""
        flags = [word for name, value in self.env.items() for word in ("--env", f"{name}={value}")]
        for flag, value in (("--cwd", self.cwd), ("--state-dir", self.state_dir)):
            if value:
                flags += [flag, value]
        return (self.name, *flags, "--", *self.command)


def _unexpected(argument: str) -> str:
    """Names a flag without its value. Any other argument may be a secret, so it is not shown."""
    if argument.startswith("--"):
        return f"`launch` has no flag {one_line(argument.partition('=')[0], 40)}."
    return "`launch` takes only one NAME before `--`."


def launch_and_exit(arguments: Sequence[str]) -> NoReturn:
    try:
        start(Host.current(), Launch.parse(arguments))
    except CtxupError as error:
        print(f"error: {error.cause}\n  {error.fix}", file=sys.stderr)
        sys.exit(_NOT_FOUND if error.code == "no_command" else error.exit_code)


def start(host: Host, launch: Launch) -> NoReturn:
    """Replaces this process with the server, so that signals and the exit code are the server's own."""
    if launch.state_dir:
        host = replace(host, state_dir=host.path(launch.state_dir))
    project = find_root(host.cwd, host.home) or str(host.cwd)
    variables = {**host.env, PROJECT_FOLDER: project, HOME_FOLDER: str(host.home)}

    secrets = _secrets_for(host, launch)
    secret = secrets.__getitem__
    env = {**host.env, **{name: fill_in(value, secret, variables) for name, value in launch.env.items()}}
    words = [fill_in(word, secret, variables) for word in launch.command]
    # A failure quotes the entry's own text, since the filled-in words may hold a secret.
    shown = one_line(launch.command[0])
    try:
        if launch.cwd:
            os.chdir(host.path(fill_in(launch.cwd, secret, variables)))
    except OSError as error:
        cause = f"The working folder {one_line(launch.cwd)} cannot be used: {error.strerror}."
        raise CtxupError(cause, "Create it, or correct the entry.", code="no_folder") from None
    search = env.get("PATH", os.defpath)
    if secrets and "PATH" not in launch.env:
        # A relative folder on PATH would let the project that the editor has open choose the program.
        search = os.pathsep.join(filter(os.path.isabs, search.split(os.pathsep)))
    if secrets_named_in(launch.command[:1]) and not shutil.which(words[0], path=search):
        words[:1] = split_line(host, words[0]) or words[:1]  # Some editors take a whole command line as `command`.
    program = shutil.which(words[0], path=search)
    if program is None:
        raise CtxupError(
            f"{shown} was not found.", "Install it, or give its full path in the entry.", code="no_command"
        )
    try:
        _become(program, words, env)
    except (OSError, ValueError) as error:
        cause = f"{shown} cannot be started: {getattr(error, 'strerror', None) or error}."
        raise CtxupError(cause, "Check that it runs in a terminal.", code="no_command") from None


def _secrets_for(host: Host, launch: Launch) -> dict[str, str]:
    names = secrets_named_in((*launch.command, *launch.env.values(), launch.cwd))
    if not names:
        return {}
    from ctxup.secrets.server_secrets import SecretStore, command_bindings

    store = SecretStore(host)
    store.migrate()
    return store.require(names, command_bindings(launch.command, launch.cwd, launch.env))


def _become(program: str, words: list[str], env: dict[str, str]) -> NoReturn:
    if sys.platform == "win32":
        import subprocess

        # Windows has no exec. The server shares our console and pipes, so it sees Ctrl-C and the end of input.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([program, *words[1:]], env=env))
    # Python ignores these two, and a program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(program, words, env)
