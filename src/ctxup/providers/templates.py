"""Runs the Jinja templates, always in Jinja's sandbox.

The sandbox stops a template from reaching Python, but not from eating time or memory. So a repository's
templates, which anybody may have written, run in a process with limits: this module, as a program.
"""

import contextlib
import json
import os
import re
import sys
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.formats.text import decode

PROJECT_FOLDER = ".ctxup/templates"

_MAX_CHARACTERS = 100_000
_CPU_SECONDS = 3
_WALL_SECONDS = 30
_MAX_MEMORY = 512 * 2**20


def render(name: str, values: dict[str, Any], spelling: str, folders: tuple[str, ...], project: str = "") -> str:
    """`folders` are searched before our own. The first must not link out of `project`, if one is given."""
    try:
        template = _environment(folders, project).get_template(name)
        body = template.render(values, tool=lambda bare: spelling.replace("{tool}", bare))
    except CtxupError:
        raise
    except Exception as error:
        if not folders:
            raise
        line = f", line {number}" if (number := getattr(error, "lineno", None)) else ""
        cause = one_line(str(error)) or type(error).__name__
        raise _fails(f"{getattr(error, 'name', None) or name}{line}", cause, folders) from error
    if len(body) > _MAX_CHARACTERS:
        raise _fails(name, f"it gives more than {_MAX_CHARACTERS} characters", folders)
    return body


@lru_cache(maxsize=32)
def render_built_in(name: str, values_as_json: str, spelling: str) -> str:
    """Most projects get the same text, so it is rendered once."""
    return render(name, json.loads(values_as_json), spelling, ())


def render_in_subprocess(
    name: str, values: dict[str, Any], spelling: str, folders: tuple[str, ...], project: str
) -> str:
    import subprocess

    question = json.dumps([name, values, spelling, folders, project]).encode()
    try:
        # -P: a `ctxup` folder in the repository must not be taken for this package.
        command = [sys.executable, "-P", "-m", __name__]
        answer = json.loads(subprocess.run(command, input=question, capture_output=True, timeout=_WALL_SECONDS).stdout)
    except (subprocess.TimeoutExpired, ValueError) as error:
        raise _fails(name, "it takes too much time or memory", folders) from error
    if "body" not in answer:
        raise CtxupError(**answer)
    return str(answer["body"])


@cache
def is_built_in(name: str) -> bool:
    return (_own_folder() / name).is_file()


def _fails(name: str, cause: str, folders: tuple[str, ...]) -> CtxupError:
    fix = f"Correct or remove it in {' or '.join(folders)}."
    return CtxupError(f"The template {one_line(name)} fails: {cause}.", fix, code="bad_template")


@lru_cache(maxsize=8)
def _environment(folders: tuple[str, ...], project: str) -> ImmutableSandboxedEnvironment:
    def load(name: str) -> tuple[str, None, Any] | None:
        if not re.fullmatch(r"\w+/[\w-]+\.md\.j2", name):
            return None
        for folder in (*folders, str(_own_folder())):
            path = Path(folder, name)
            # A repository could otherwise copy any file of this machine into its rules.
            if project and folder == folders[0] and not Path(os.path.realpath(path)).is_relative_to(project):
                raise CtxupError(f"{path} links out of the project.", "Make it a real file.", code="outside_project")
            if (data := disk.read_bytes(path, 2**20)) is not None:
                return decode(data)[0], None, lambda: not folders
        return None

    environment = ImmutableSandboxedEnvironment(
        loader=FunctionLoader(load), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # Their output differs from run to run.
    del environment.globals["lipsum"], environment.filters["random"]
    return environment


def _own_folder() -> Path:
    """Inside the package in a wheel; at the top of a checkout."""
    packaged = Path(__file__).parents[1] / "templates"
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "templates"


def _answer_one_question() -> None:
    if sys.platform != "win32":
        import resource

        for limit, most in ((resource.RLIMIT_CPU, _CPU_SECONDS), (resource.RLIMIT_AS, _MAX_MEMORY)):
            with contextlib.suppress(ValueError, OSError):  # macOS has no such memory limit.
                resource.setrlimit(limit, (most, most))
    name, values, spelling, folders, project = json.load(sys.stdin)
    try:
        answer = {"body": render(name, values, spelling, tuple(folders), project)}
    except CtxupError as error:
        answer = {"cause": error.cause, "fix": error.fix, "code": error.code}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    _answer_one_question()
