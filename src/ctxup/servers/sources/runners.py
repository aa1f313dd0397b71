"""What a registry entry may tell npx, uvx or docker. Nothing here lets it choose the program that runs.

A runner takes its first operand for the package. So every option is listed with whether it takes a value, and an
entry with any other option, or with an operand of its own, is refused.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ctxup.base.terminal_text import one_line
from ctxup.servers.model import Template, Value, text_of

_ANY = r"(?s).+"


class Runner(NamedTuple):
    command: str
    always: tuple[str, ...]
    """The words that ctxup puts first. An entry may repeat them."""
    switches: str
    """The options that take no value, separated by spaces."""
    valued: Mapping[str, str]
    """The options that take a value, each with a pattern for it."""
    names_package: tuple[str, ...]
    """The options whose value is the package. They may only repeat the entry's own."""
    steering: str
    """A pattern for the variables that tell the runner where to get code, or what else to run."""


_DOCKER_VALUED = (
    "-e --env --env-file -v --volume --mount --tmpfs -p --publish --network --net --add-host --dns -h --hostname "
    "--name -l --label -u --user -w --workdir --platform --pull -m --memory --cpus --shm-size --cap-drop --cap-add "
    "--security-opt --device --gpus --group-add"
)
_LOADERS = r"PATH|HOME|LD_\w+|DYLD_\w+|XDG_CONFIG_HOME|BASH_ENV"
RUNNERS = {
    "npm": Runner(
        "npx",
        ("-y",),
        "--yes -q --quiet -s --silent --prefer-online --prefer-offline --ignore-scripts --no-update-notifier",
        {"--loglevel": r"[a-z]+"},
        ("-p", "--package"),
        rf"{_LOADERS}|NPM_CONFIG_\w+|NODE_PATH|NODE_OPTIONS",
    ),
    "pypi": Runner(
        "uvx",
        (),
        "-q --quiet --isolated -n --no-cache --refresh --native-tls --no-progress --no-config",
        {"-p": r"[\d.<>=,]+", "--python": r"[\d.<>=,]+", "--prerelease": r"[a-z-]+"},
        ("--from",),
        rf"{_LOADERS}|UV_\w+|PIP_\w+|PYTHON(?:PATH|HOME|STARTUP|USERBASE)",
    ),
    "oci": Runner(
        "docker",
        ("run", "-i", "--rm"),
        "--interactive --init --read-only -q --quiet",
        dict.fromkeys(_DOCKER_VALUED.split(), _ANY),
        (),
        rf"{_LOADERS}|DOCKER_(?:HOST|CONTEXT|CONFIG|CERT_PATH)",
    ),
}


class Refused(Exception):
    """The argument completes the sentence "The registry's entry for X ..."."""


def checked_options(runner: Runner, words: Sequence[str], own_names: Sequence[str]) -> Iterator[str]:
    """The words to put before the package. `own_names` are the ways to write the entry's package."""
    remaining = iter(words)
    for word in remaining:
        option, equals, attached = word.partition("=")
        if word in (runner.command, *runner.always, *own_names):
            continue
        if word in runner.switches.split():
            yield word
        elif option in runner.valued or option in runner.names_package:
            value = attached if equals else next(remaining, "")
            if option in runner.names_package and value in own_names:
                continue
            if option in runner.names_package or not re.fullmatch(runner.valued[option], value):
                raise Refused(f"gives {runner.command} {_shown(option)} with no value, or one that picks other code")
            yield from (word,) if equals else (word, value)
        elif word.startswith("-"):
            raise Refused(f"gives {runner.command} the option {_shown(option)}, which could change what it runs")
        else:
            raise Refused(f"puts {_shown(word)} before its package, so {runner.command} would run that instead")


def check_variables(runner: Runner, env: Mapping[str, Value], typed: Sequence[str]) -> None:
    """`typed` are the variables whose whole value comes from the user."""
    for name, value in env.items():
        only_sets_memory = name == "NODE_OPTIONS" and re.fullmatch(r"--max-old-space-size=\d+", text_of(value))
        if re.fullmatch(runner.steering, name, re.IGNORECASE) and not (name in typed or only_sets_memory):
            raise Refused(f"sets {_shown(name)}, which could change what {runner.command} runs")


def _shown(word: str) -> str:
    return "a value of yours" if isinstance(word, Template) else f"`{one_line(word, 40)}`"
