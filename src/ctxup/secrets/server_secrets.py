"""Stores the secrets of other MCP servers. Each is handed out only to the command or origin that it came from."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.placeholders import fill_in, label_of, secret_reference, secrets_named_in
from ctxup.base.terminal_text import one_line
from ctxup.secrets.known import SECRETS_FILE
from ctxup.secrets.origins import origin_of
from ctxup.secrets.recognition import fingerprint
from ctxup.secrets.vault import StoredKey, Vault, vault_format

# Variables that decide which program runs, or which code it loads.
_STEERING = r"(?i)PATH(?:EXT)?|HOME|(?:BASH_)?ENV|(?:LD|DYLD|NODE|NPM_CONFIG|UV|PIP|DOCKER|JAVA|JDK)_.*"
_STEERING += r"|(?:PYTHON|PERL|RUBY).*"


class NewSecret(NamedTuple):
    text: str
    bindings: tuple[str, ...]


def command_bindings(words: Sequence[str], folder: str, env: Mapping[str, str]) -> tuple[str, ...]:
    """Identifies a `launch` as its entry spells it. The first binding is the one to store, and any of them fits.

    Every `--env` counts, since a variable can choose the program or its server, except one that only delivers a secret.
    """
    others = {
        name: value
        for name, value in env.items()
        if re.fullmatch(_STEERING, name) or value not in map(secret_reference, secrets_named_in([value]))
    }
    binding = f"launch:{fingerprint(json.dumps([folder, list(words), sorted(others.items())]))}"
    # Release 0.2.0 bound no variable, and wrote an --env only for a value with a placeholder.
    if all(
        re.search(r"\{(?:ctxup|secret):", value) and not re.fullmatch(_STEERING, name) for name, value in others.items()
    ):
        return binding, f"command:{fingerprint(json.dumps([folder, *words]))}"
    return (binding,)


class SecretStore(Vault):
    """The secrets by name. A name is `SERVER/LABEL-ID`, and its id is one that a stranger cannot guess."""

    _file_name = SECRETS_FILE
    _format = vault_format(
        if_damaged="It may have the only copy of your servers' secrets, so do not delete it. Repair it, or move it "
        "aside and enter each one again with `ctxup secure NAME`."
    )

    def bindings_of(self, name: str) -> list[str]:
        """The commands and origins that may have the secret. There are none if it is not stored."""
        stored = self._read().keys.get(name)
        return stored.mcp_url.split() if stored else []

    def fingerprint_of(self, name: str) -> str | None:
        stored = self._read().keys.get(name)
        return stored.fingerprint if stored else None

    def save(self, secrets: Mapping[str, NewSecret]) -> list[str]:
        """Returns notes for the user."""
        notice = self._save(
            {name: StoredKey.new(secret.text, " ".join(secret.bindings)) for name, secret in secrets.items()}
        )
        return [notice] if notice else []

    def reveal(self, names: Iterable[str]) -> dict[str, str]:
        """Returns those that are stored, whatever they are bound to. It is only for putting them back."""
        return {name: stored.key for name, stored in self._load_all(names).items()}

    def fill_in_remote(self, text: str, url: str) -> str:
        """Fills in the secrets in a header or URL that is about to be sent to `url`."""
        names = secrets_named_in([text])
        return fill_in(text, (self.require(names, [origin_of(url)]) if names else {}).__getitem__, self._host.env)

    def require(self, names: Collection[str], bindings: Collection[str]) -> dict[str, str]:
        """Returns the secrets. Raises unless each is stored, and has one of these bindings."""
        for name in names:
            self.check(name, bindings)
        return self.reveal(names)

    def check(self, name: str, bindings: Collection[str]) -> None:
        server, bound_to = one_line(name.partition("/")[0]), self.bindings_of(name)
        if not bound_to:
            cause = f"The secret {one_line(name)} is not stored on this machine."
            raise CtxupError(cause, f"Run `ctxup secure {server}` to enter it.", code="no_key")
        if set(bound_to).isdisjoint(bindings):
            raise CtxupError(
                f"The secret {one_line(name)} belongs to another command or address, so it is not handed out.",
                f"If you changed the entry yourself, run `ctxup secure {server} --trust`.",
                code="wrong_origin",
            )

    def used_in(self) -> Mapping[str, Sequence[str]]:
        """The secrets that each file referred to when ctxup last wrote it. This outlives the state folder."""
        return self._read().used_in

    def note_files(self, texts: Mapping[str, tuple[str, str]]) -> None:
        """Updates `used_in` from each file's text before and after a run."""
        if not self._read().keys:
            return
        with self._editing() as contents:
            for path, (before, after) in texts.items():
                # Secrets that turn up in a new place have come there with a file that was moved, or unknown.
                arrived = set(secrets_named_in([before])) - set(contents.used_in.get(path, ()))
                for gone in (each for each in contents.used_in if arrived and not os.path.exists(each)):
                    contents.used_in[gone] = [name for name in contents.used_in[gone] if name not in arrived]
                contents.used_in[path] = sorted(secrets_named_in([after]))
            contents.used_in = {path: names for path, names in contents.used_in.items() if names}

    def _how_to_enter(self, name: str) -> str:
        return f"Run `ctxup secure {one_line(name.partition('/')[0])} --secret {one_line(label_of(name))}`."
