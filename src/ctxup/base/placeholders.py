"""The placeholders that ctxup fills in itself, when an editor starts `launch`, `bridge` or `headers`.

`{secret:NAME}` stands for a secret in the key store, and `{ctxup:VARIABLE}` for a variable or a folder.
They have no `$`, so that no editor tries to fill them in first.
"""

import re
from collections.abc import Callable, Iterable, Mapping

from ctxup.base.errors import CtxupError

PROJECT_FOLDER, HOME_FOLDER = "workspaceFolder", "userHome"
_SECRET = r"\{secret:(?P<secret>[\w./-]+)\}"
_VARIABLE = r"(?P<variable>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?"


def secret_reference(name: str) -> str:
    return f"{{secret:{name}}}"


def label_of(name: str) -> str:
    """The variable, header or flag that the secret `SERVER/LABEL-ID` was taken from."""
    return name.partition("/")[2].partition("-")[0]


def secrets_named_in(texts: Iterable[object]) -> list[str]:
    return list(dict.fromkeys(name for text in texts if isinstance(text, str) for name in re.findall(_SECRET, text)))


def variables_named_in(texts: Iterable[str]) -> list[str]:
    names = (match["variable"] for text in texts for match in re.finditer(rf"\{{ctxup:{_VARIABLE}\}}", text))
    return [name for name in dict.fromkeys(names) if name not in (PROJECT_FOLDER, HOME_FOLDER)]


def as_typed(text: str) -> str:
    """Turns `{ctxup:NAME}` back into `${NAME}`."""
    return re.sub(rf"\{{ctxup:({_VARIABLE})\}}", r"${\1}", text)


def fill_in(text: str, secret: Callable[[str], str], variables: Mapping[str, str]) -> str:
    """Replaces all placeholders in one pass, so that a value is never searched for more of them."""

    def value_of(match: re.Match[str]) -> str:
        if match["secret"]:
            return secret(match["secret"])
        value = variables.get(match["variable"]) or match["default"]
        if value is None:
            cause = f"The entry takes {match['variable']} from the environment, where it is not set."
            raise CtxupError(cause, f"Set {match['variable']} where the editor starts.", code="unset_variable")
        return value

    return re.sub(rf"{_SECRET}|\{{ctxup:{_VARIABLE}\}}", value_of, text)
