"""How an adapter states the setting that lets the model call a server's tools without asking."""

import json
from typing import Any

from ctxup.base.records import NamedTuple
from ctxup.engine.slots import MemberSlot, ValueSlot
from ctxup.formats.document import KeyPath, Syntax


class Grant(NamedTuple):
    """One value in a settings file. In its keys and its value, `{server}` and `{tool}` stand for those names."""

    keys: tuple[str, ...]
    value: Any
    in_list: bool = False
    """Whether `keys` lead to a list that gets the value as a member."""
    in_entry: bool = False
    """Whether `keys` start inside the server's entry, rather than at the top of the file."""

    @property
    def is_per_project(self) -> bool:
        """Whether a key is `{project}`, for an editor that keeps each folder's approvals apart."""
        return "{project}" in self.keys

    def slot(self, syntax: Syntax, above: KeyPath, **names: str) -> tuple[ValueSlot | MemberSlot, Any]:
        """Returns the grant's place below the keys `above`, and its value, with the names filled in."""
        keys, value = (*above, *(key.format(**names) for key in self.keys)), _filled(self.value, names)
        return MemberSlot(syntax, keys, json.dumps(value)) if self.in_list else ValueSlot(syntax, keys), value


class Permissions(NamedTuple):
    """What an editor's settings can allow. Leave out a grant that it has no way to express."""

    every_tool: Grant | None = None
    one_tool: Grant | None = None
    asks: bool = True
    """False if it runs a server's tools without asking, unless its user has told it otherwise."""


NEVER_ASKS = Permissions(asks=False)


def _filled(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(each, names) for key, each in value.items()}
    return value.format(**names) if isinstance(value, str) else value
