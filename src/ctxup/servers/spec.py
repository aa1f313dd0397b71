"""What the entry builder is given: the entry that is wanted, and the file that it is for."""

from functools import cached_property
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.host import Host
from ctxup.base.launcher import Launcher
from ctxup.base.records import NamedTuple
from ctxup.base.settings import AuthMode
from ctxup.editors.base import ConfigFile, Editor
from ctxup.secrets.api_key import Key, KeyStyle
from ctxup.servers.model import Server
from ctxup.servers.wrappers import MARK_HEADER
from ctxup.state.context import Context


class Access(NamedTuple):
    """How to sign in to one server."""

    name: str
    """The entry's name, under which its key is stored."""
    style: KeyStyle
    key: Key | None
    keyless: bool = False
    """The server needs no key from ctxup. Otherwise, a `key` of None means that it is not stored yet."""

    @classmethod
    def bearer(cls, name: str, key: Key | None) -> "Access":
        """Sends the key as a bearer token, if there is one."""
        return cls(name, KeyStyle(), key, keyless=key is None)

    @property
    def own_headers(self) -> tuple[str, ...]:
        """The headers that belong to ctxup in this server's entry."""
        key_headers = () if self.keyless else (self.style.header, *self.style.other_headers)
        return (*key_headers, MARK_HEADER)


class EntrySpec(NamedTuple):
    """The entry that a provider, `add`, `copy`, `secure` or a manifest wants."""

    server: Server
    access: Access
    auth: AuthMode = "auto"
    verbatim: bool = False
    """The server already suits this file, because it was made for it or read from it. It is not fitted again."""
    is_committed: bool = False
    """The server comes from a manifest, whose values its author has chosen to publish."""
    loads_up_front: bool = False
    """Asks the editor to show a command's tools from the start, if it has a setting for that."""
    needs_oauth: bool = False
    """The server lets in only a client that signs in with OAuth, which the bridge cannot do."""

    # The engine merges the new entry into one that is already there. These say what happens to the old values.
    is_exact: bool = False
    """The old entry loses its own variables, headers, working folder and transport."""
    keeps_references: bool = False
    """Where the old entry refers to a variable, that stays in place of a secret in plaintext."""
    keeps_sse: bool = False
    """The old entry's `type: sse` stays, because nobody named a transport."""
    carry_headers_from: Server | None = None
    """The old entry, whose user-added headers follow it into or out of the bridge."""
    drop_secrets_of: Server | None = None
    """The old entry, whose secrets must not go to another program or origin."""


@mutable
class Destination:
    """The file that gets the entry."""

    host: Host
    editor: Editor
    config: ConfigFile
    project: Path | None
    """None unless the file is inside a project."""
    launcher: Launcher

    @classmethod
    def of(cls, context: Context, editor: Editor, config: ConfigFile, project: Path | None) -> "Destination":
        return cls(context.host, editor, config, project, context.launcher_for(config.path, project))

    @cached_property
    def can_hold_key(self) -> bool:
        return self.project is None and not git.would_pick_up(self.host, self.config.path)


class DoesNotFit(CtxupError):
    """In this editor the server would not run, or would not be the same. `reason` follows the word "it"."""

    def __init__(self, reason: str, fix: str = "Leave that editor out with --editors.") -> None:
        super().__init__(f"It {reason}.", fix, code="does_not_fit")
        self.reason = reason
