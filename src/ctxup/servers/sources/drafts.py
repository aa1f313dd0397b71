"""A server from a snippet or a registry, which may still need values from the user."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.terminal_text import one_line
from ctxup.servers.model import (
    Placeholder,
    Remote,
    Server,
    Template,
    Variable,
    parts_of,
    placeholders_in,
    values_of,
    with_texts,
)


class Input(NamedTuple):
    """A value that the user has to give."""

    description: str = ""
    secret: bool = False
    default: str | None = None
    choices: tuple[str, ...] = ()


class Draft(NamedTuple):
    name: str
    """Empty if the source gives it none."""
    server: Server
    """It has a placeholder of the kind "input" for each of the inputs."""
    inputs: Mapping[str, Input] = {}
    notes: tuple[str, ...] = ()

    @property
    def open_inputs(self) -> dict[str, Input]:
        names = (each.name for each in placeholders_in(*values_of(self.server)) if each.kind == "input")
        return {name: self.inputs.get(name, Input()) for name in names}


Ask = Callable[[str, Input], str]


def with_settings(draft: Draft, headers: Mapping[str, str], env: Mapping[str, str]) -> Draft:
    """Puts the user's `--header` and `--env` over the draft's own."""
    server = draft.server
    if isinstance(server, Remote):
        replaced = {name.lower() for name in headers}
        kept = {name: value for name, value in server.headers.items() if name.lower() not in replaced}
        typed = {name: Variable.typed(value) for name, value in headers.items()}
        return draft._replace(server=server._replace(headers={**kept, **typed}))
    typed = {name: Variable.typed(value) for name, value in env.items()}
    return draft._replace(server=server._replace(env={**server.env, **typed}))


def answers_for(draft: Draft, given: Mapping[str, str], ask: Ask | None) -> dict[str, str]:
    """Returns a value for each open input: the one given, else the user's answer, else its default."""
    answers: dict[str, str] = {}
    for name, wanted in draft.open_inputs.items():
        answer = given[name] if name in given else ask(name, wanted) if ask else wanted.default
        if name in given and not isinstance(answer, Template):
            answer = Template.parse(given[name])
        if answer and wanted.choices and answer not in wanted.choices and not isinstance(answer, Template):
            raise UsageError(f"That is not a value for {name}.", f"Choose from: {one_line(', '.join(wanted.choices))}.")
        if answer:
            answers[name] = answer
    if missing := {name: wanted for name, wanted in draft.open_inputs.items() if name not in answers}:
        raise _missing_error(draft.name, missing)
    return answers


def _missing_error(server: str, missing: Mapping[str, Input]) -> CtxupError:
    listing = "".join(
        f"\n    {name}" + (f": {one_line(each.description, 100)}" if each.description else "")
        for name, each in missing.items()
    )
    flags = " ".join(f"--secret {name}" if each.secret else f"--input {name}=VALUE" for name, each in missing.items())
    return CtxupError(
        f"{server} needs a value for:{listing}",
        f"Run this on a terminal, or pass {flags}. With --input, a value of ${{NAME}} refers to a variable.",
        code="missing_input",
    )


def input_name(text: str) -> str:
    """A name for an input that needs no quotes after `--input`."""
    return re.sub(r"[^\w-]+", "_", text, flags=re.ASCII).strip("_-")[:64] or "value"


def filled_in(server: Server, answers: Mapping[str, str]) -> Server:
    def parts(text: str) -> Iterable[str | Placeholder]:
        for part in parts_of(text):
            is_answered = isinstance(part, Placeholder) and part.kind == "input" and part.name in answers
            yield from parts_of(answers[part.name]) if isinstance(part, Placeholder) and is_answered else [part]

    return with_texts(server, lambda text: Template.of(parts(text)))
