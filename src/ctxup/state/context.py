"""The machine and ctxup's records, as every command sees them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import field, replace
from functools import cached_property
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base import git, launcher
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import mutable
from ctxup.base.host import Host
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Owner, Track
from ctxup.engine.journal import load_receipt
from ctxup.engine.receipt import OwnedSlot, Receipt, patched
from ctxup.providers.registry import BY_SERVER
from ctxup.state.choices import ChoiceChanges, Choices

if TYPE_CHECKING:
    from ctxup.secrets.server_secrets import SecretStore
    from ctxup.secrets.store import CredentialStore

Waiting = Callable[[str], AbstractContextManager[object]]
"""Wraps a slow step, and may show its description meanwhile."""

LOST_RECEIPT = (
    "ctxup's record of what it installed (the receipt) is missing, so it went by what it recognises in the "
    "editors' files. Your saved choices are gone too: run `ctxup setup` with them again."
)


@mutable
class Context:
    """What a command reads before it decides anything."""

    host: Host
    receipt: Receipt
    track: Track = iter
    waiting: Waiting = nullcontext
    unreachable: dict[Path, CtxupError] = field(default_factory=dict)
    """The recorded projects that this command had to leave out, because their folders cannot be opened."""

    @classmethod
    def load(cls, host: Host, track: Track = iter, waiting: Waiting = nullcontext) -> "Context":
        return cls(host, load_receipt(host.state_dir), track, waiting)

    @classmethod
    def blank(cls, host: Host, track: Track = iter) -> "Context":
        """A context in which nothing has been set up."""
        return cls(host, Receipt(host.state_dir), track)

    @property
    def is_blank(self) -> bool:
        """Whether it comes from `blank`, and so stands for any machine and not for this one."""
        return self.receipt.stamp is None

    def after(self, changes: ChoiceChanges) -> "Context":
        """The context as it will be once these choices are saved."""
        return replace(self, receipt=replace(self.receipt, choices=patched(self.receipt.choices, changes.patch)))

    def on_any_machine(self) -> "Context":
        """The context with an empty home, so that every teammate's run writes the same text."""
        # Git needs XDG_CONFIG_HOME to find the user's list of ignored files.
        moving = {name for editor in EDITORS.values() for name in editor.variables} - {"XDG_CONFIG_HOME"}
        env = {name: value for name, value in self.host.env.items() if name not in moving}
        return replace(self, host=replace(self.host, system="linux", home=self.host.state_dir / "nobody", env=env))

    @property
    def choices(self) -> Choices:
        return Choices(self.receipt.choices)

    @property
    def projects(self) -> list[Path]:
        """Every project that is set up, or in which an unfinished uninstall has left something."""
        owned = {Path(owner.project) for owner in self.receipt.owners if owner.project}
        return sorted({*self.choices.projects, *owned})

    @cached_property
    def added_owners(self) -> frozenset[Owner]:
        """The owners of what ctxup wrote for added servers. Unlike a provider's, it cannot be produced again."""
        return frozenset(owner for owner in self.receipt.owners if owner.server not in BY_SERVER)

    @property
    def added_servers(self) -> list[str]:
        """The servers that `add`, `copy` or a manifest has set up somewhere."""
        return sorted(server for server in self.choices.servers if server not in BY_SERVER)

    def owned_slots(self) -> Iterator[tuple[Path, OwnedSlot]]:
        """Everything that ctxup has written, each with the real path of its file."""
        for path, record in self.receipt.files.items():
            for owned in record.owned_slots.values():
                yield Path(path), owned

    def owned_slots_in(self, path: Path) -> dict[str, OwnedSlot]:
        """What ctxup has written into one file, by the slot's name."""
        record = self.receipt.files.get(realpath(path))
        return record.owned_slots if record else {}

    @cached_property
    def store(self) -> "CredentialStore":
        from ctxup.secrets.store import CredentialStore

        return CredentialStore(self.host)

    @cached_property
    def secrets(self) -> "SecretStore":
        from ctxup.secrets.server_secrets import SecretStore

        return SecretStore(self.host)

    @cached_property
    def retired_keys(self) -> frozenset[str]:
        """The fingerprints of keys that were replaced or deleted. Read once, until `forget_cached_keys`."""
        return self.store.retired()

    def forget_cached_keys(self) -> None:
        vars(self).pop("retired_keys", None)

    def launcher_for(self, file: Path, project: Path | None) -> launcher.Launcher:
        """How an entry or hook in this file names ctxup. A file that git shares gets no path of this machine."""
        if project:
            return launcher.ON_PATH
        portable = launcher.without_home_path(self.host, self.launcher)
        return portable if portable != self.launcher and git.would_pick_up(self.host, file) else self.launcher

    @cached_property
    def launcher(self) -> launcher.Launcher:
        return launcher.installed(self.host)
