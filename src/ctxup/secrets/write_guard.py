"""Stops secrets from being written to files that can reach git, and retired keys from being written anywhere."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ctxup.base import git
from ctxup.base.host import Host
from ctxup.secrets.known import known_keys
from ctxup.secrets.origins import host_of
from ctxup.secrets.recognition import fingerprint, is_secret_setting, mask, names_a_secret

RetiredKeys = Callable[[], frozenset[str]]
"""Returns the fingerprints of the keys that have been replaced or signed out."""

_LEFT_OUT = object()


class WriteGuard:
    """Checks what may be written to one file. `left_out` collects the reason for each value that it removed."""

    def __init__(self, host: Host, path: Path, in_project: bool, retired: RetiredKeys) -> None:
        self._host = host
        self._path = path
        self.in_project = in_project
        self._retired = retired
        self.left_out: list[str] = []
        self.plain_secrets: Collection[str] = ()
        """Texts that count as secrets in what is being put back, however plain they look."""

    @cached_property
    def can_reach_git(self) -> bool:
        return self.in_project or git.would_pick_up(self._host, self._path)

    @cached_property
    def would_expose(self) -> bool:
        """Like `can_reach_git`, for putting back what the file had. A project's file that git ignores may have that."""
        return git.would_pick_up(self._host, self._path) or (
            self.in_project and not git.ignores(self._host, self._path)
        )

    def keys_in(self, value: Any) -> list[str]:
        """The keys from ctxup's own store that occur anywhere in a value."""
        return known_keys(self._host.state_dir).find_in(value if isinstance(value, str) else repr(value))

    def allows_text(self, text: str) -> bool:
        """Whether raw text from an earlier version of the file may be written back."""
        return not self._has_retired_key(text) and not (
            (self.keys_in(text) or _has_any(text, self.plain_secrets) or mask(text) != text) and self.would_expose
        )

    def has_kept_from_git(self, values: Iterable[Any]) -> bool:
        """Whether these values of the file have a secret, by position, and git cannot reach it there."""
        entries = [each for each in values if isinstance(each, dict)]
        return bool(entries) and any(_secrets_by_position(entries)) and not self.would_expose

    def new_to_git(self, entry: Any) -> list[str]:
        """The entry's secrets, by position, that git could pick up from the file and has never had."""
        secrets = list(_secrets_by_position(entry))
        if not (secrets and self.would_expose):
            return []
        history = git.history_of(self._host, self._path).decode(errors="replace")
        return [text for text in secrets if not _has_any(history, [text])]

    def screen(self, value_to_restore: Any, present: Any) -> Any:
        """Removes the secrets that may not be written from an entry that is about to replace `present`."""
        if not isinstance(value_to_restore, dict):
            return value_to_restore
        if isinstance(entry := value_to_restore.get("entry"), dict) and "following" in value_to_restore:
            # This is a disabled entry with its text, which can come back only if the whole entry does.
            screened = self._screen("", entry, None, self.new_to_git(entry))
            return value_to_restore if screened == entry else {"entry": screened}
        # The current key may take a retired key's place only if the entry is for the same server.
        same_server = isinstance(present, dict) and host_of(present) == host_of(value_to_restore)
        return self._screen("", value_to_restore, present if same_server else None, self.plain_secrets)

    def _screen(self, name: str, value: Any, present: Any, secrets: Collection[str]) -> Any:
        if value == present:
            return value
        if isinstance(value, dict):
            there = present if isinstance(present, dict) else {}
            screened = {key: self._screen(str(key), item, there.get(key), secrets) for key, item in value.items()}
            return {key: item for key, item in screened.items() if item is not _LEFT_OUT}
        if isinstance(value, list):
            # Pair each argument with the flag before it, if that flag names a secret.
            flags = [
                "",
                *(item if str(item).startswith("-") and names_a_secret(str(item)) else "" for item in value),
            ]
            items = [self._screen(flag, item, None, secrets) for flag, item in zip(flags, value, strict=False)]
            # A secret argument is blanked instead of removed, so that the later ones keep their positions.
            return ["" if item is _LEFT_OUT else item for item in items]
        if not isinstance(value, str):
            return value
        if self._has_retired_key(value):
            self.left_out.append(f"{name or 'an argument'} contained a key that has since been replaced or signed out")
            return _LEFT_OUT if present is None else present
        if (self.keys_in(value) or _has_any(value, secrets) or is_secret_setting(name, value)) and self.would_expose:
            self.left_out.append(f"{name or 'an argument'} contained a secret, and this file can reach git")
            return _LEFT_OUT
        return value

    def _has_retired_key(self, text: str) -> bool:
        retired = self._retired()
        words = (*self.keys_in(text), *re.split(r"""[\s"'=&:,]+""", text)) if retired else ()
        return any(fingerprint(word) in retired for word in words)


def _secrets_by_position(data: Any) -> Iterator[str]:
    from ctxup.secrets.masking import values_to_mask

    return (text for text, is_secret in values_to_mask(data) if is_secret)


def _has_any(text: str, secrets: Iterable[str]) -> bool:
    return any(secret in text or json.dumps(secret)[1:-1] in text for secret in secrets)
