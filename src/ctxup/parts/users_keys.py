"""Says which of the user's own values in an entry stay when `add` writes that entry again."""

import re
from typing import Any

from ctxup.engine.entry_values import host_of
from ctxup.engine.goal import KeepsUserValue
from ctxup.secrets.recognition import is_secret_setting
from ctxup.servers.model import Remote, Server

_REFERENCE = r"\$\{[^}]+\}|\{(?:env|file):[^}]+\}|^(?:\w+ )?\$[A-Z_][A-Z0-9_]*$"


def keeps_users_keys(server: Server, *, states_transport: bool = False) -> KeepsUserValue:
    """A reference stays where we would write a secret in plaintext, and so does a type that `add` only assumed."""

    def keeps_user_value(entry: Any, keys: tuple[str | int, ...], users: Any, ours: Any) -> bool:
        if isinstance(server, Remote) and keys in (("type",), ("transport",)):
            return users == "sse" and not states_transport and server.url in entry.values()
        if isinstance(server, Remote):
            is_same_server = host_of(entry) == host_of({"url": server.url})
        else:
            is_same_server = any(server.command in _words(value)[:1] for value in entry.values())
        return is_same_server and _is_safer(str(keys[-1]), _words(users), _words(ours))

    return keeps_user_value


def _words(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [value] if isinstance(value, str) else []


def _is_safer(name: str, users: list[str], ours: list[str]) -> bool:
    """Whether the values differ only in that the user's has references where ours has secrets."""
    # An argument is named by the flag before it.
    return len(users) == len(ours) > 0 and all(
        theirs == mine or (re.search(_REFERENCE, theirs) and is_secret_setting(flag, mine))
        for flag, theirs, mine in zip((name, *ours), users, ours, strict=False)
    )
