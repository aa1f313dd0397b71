"""Stores the secrets of other MCP servers. Each is handed out only to the command or origin that it came from."""

import json
from collections.abc import Sequence

from ctxup.base.errors import CtxupError
from ctxup.base.placeholders import fill_in
from ctxup.base.terminal_text import one_line
from ctxup.secrets.known import SECRETS_FILE
from ctxup.secrets.origins import origin_of
from ctxup.secrets.recognition import fingerprint
from ctxup.secrets.vault import Vault, vault_format


def command_binding(words: Sequence[str], folder: str = "") -> str:
    """Identifies a command as its entry spells it, before any placeholder is filled in."""
    return f"command:{fingerprint(json.dumps([folder, *words]))}"


def origin_binding(url: str) -> str:
    return origin_of(url)


def label_of(name: str) -> str:
    """The variable, header or flag that the secret `SERVER/LABEL-ID` was taken from."""
    return name.partition("/")[2].partition("-")[0]


class SecretStore(Vault):
    """The secrets by name. A name is `SERVER/LABEL-ID`, and its id is one that a stranger cannot guess."""

    _file_name = SECRETS_FILE
    _format = vault_format(
        if_damaged="It may have the only copy of your servers' secrets, so do not delete it. Repair it, or move it "
        "aside and enter each one again with `ctxup secure NAME`."
    )

    def binding_of(self, name: str) -> str | None:
        stored = self.describe(name)
        return stored.mcp_url if stored else None

    def fingerprint_of(self, name: str) -> str | None:
        stored = self.describe(name)
        return stored.fingerprint if stored else None

    def save(self, name: str, secret: str, binding: str) -> str | None:
        """Returns a notice for the user, if there is one."""
        return self._save(name, secret, binding)

    def reveal(self, name: str) -> str | None:
        """Returns the secret whatever it is bound to. This is only for putting it back where it came from."""
        stored = self._load(name)
        return stored.key if stored else None

    def fill_in_remote(self, text: str, url: str) -> str:
        """Fills in the secrets in a header or URL that is about to be sent to `url`."""
        return fill_in(text, lambda name: self.require(name, origin_binding(url)), self._host.env)

    def require(self, name: str, binding: str) -> str:
        """Returns the secret. Raises unless it is stored and belongs to this command or origin."""
        server = one_line(name.partition("/")[0])
        if self.binding_of(name) not in (None, binding):
            raise CtxupError(
                f"The secret {one_line(name)} belongs to another command or address, so it is not handed out.",
                f"If you changed the entry yourself, run `ctxup secure {server} --trust`.",
                code="wrong_origin",
            )
        if (secret := self.reveal(name)) is None:
            cause = f"The secret {one_line(name)} is not stored on this machine."
            raise CtxupError(cause, f"Run `ctxup secure {server}` to enter it.", code="no_key")
        return secret

    def _how_to_enter(self, name: str) -> str:
        return f"Run `ctxup secure {one_line(name.partition('/')[0])} --secret {one_line(label_of(name))}`."
