"""What the checks find."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ctxup.engine.goal import Owner
from ctxup.secrets.recognition import mask

# Scripts depend on these: add to them, but never rename or remove one.
Code = Literal[
    "missing_command",
    "stale_command",
    "needs_shell_path",
    "server_failed",
    "unreachable",
    "helper_failed",
    "unset_variable",
    "missing_key",
    "key_rejected",
    "stale_key",
    "wrong_origin",
    "keyring_unreachable",
    "key_in_git",
    "key_readable",
    "blocked_entry",
    "editor_not_connected",
    "hidden_entry",
    "hidden_rules",
    "unknown_tool",
    "doubled_hooks",
    "hook_failed",
    "unreadable_file",
    "rejected_file",
    "rejected_entry",
    "trust_pending",
    "missing",
    "outdated",
    "edited",
    "cannot_update",
    "project_gone",
    "manifest_unsynced",
    "bad_manifest",
    "bad_memory",
    "unknown_transcripts",
    "tracked_index",
    "damaged_state",
    "newer_state",
]

REPAIR = "Run `ctxup doctor --repair`."


class Where(NamedTuple):
    editor: str = ""
    project: Path | None = None
    path: Path | None = None


def where_of(owner: Owner | None, path: Path | None = None) -> Where:
    return Where(owner.editor, Path(owner.project) if owner.project else None, path) if owner else Where()


class Finding(NamedTuple):
    code: Code
    message: str
    fix: str
    server: str
    where: tuple[Where, ...]
    repairable: bool

    @property
    def awaits_approval(self) -> bool:
        """Whether nothing is broken, and the user only has to approve something in the editor."""
        return self.code == "trust_pending"


class Verified(NamedTuple):
    server: str
    editors: tuple[str, ...]
    detail: str


class Skipped(NamedTuple):
    reason: str
    server: str
    where: tuple[Where, ...]


@dataclass
class Diagnosis:
    """Collects the findings. One that occurs in several editors or projects is listed once, with all its places."""

    working: list[Verified] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unseen_approvals: dict[str, None] = field(default_factory=dict)
    """Reminders of approvals that may be pending, in editors whose files do not show it."""
    secrets: set[str] = field(default_factory=set, repr=False)
    """Values that were handed to a server or a command, whose complaint may repeat them."""
    _found: dict[Finding, dict[Where, None]] = field(default_factory=dict)
    _skipped: dict[Skipped, dict[Where, None]] = field(default_factory=dict)

    def find(self, code: Code, message: str, fix: str, server: str, *where: Where, repairable: bool = False) -> None:
        finding = Finding(code, self._masked(message), REPAIR if repairable else fix, server, (), repairable)
        self._found.setdefault(finding, {}).update(dict.fromkeys(where))

    def skip(self, reason: str, server: str, *where: Where) -> None:
        self._skipped.setdefault(Skipped(reason, server, ()), {}).update(dict.fromkeys(where))

    def note(self, *texts: str) -> None:
        self.notes += [text for text in dict.fromkeys(texts) if text not in self.notes]

    def works(self, server: str, editors: Iterable[str], detail: str) -> None:
        for index, each in enumerate(self.working):
            if (each.server, each.detail) == (server, detail):
                self.working[index] = each._replace(editors=tuple(dict.fromkeys((*each.editors, *editors))))
                return
        self.working.append(Verified(server, tuple(dict.fromkeys(editors)), detail))

    @property
    def findings(self) -> list[Finding]:
        return [finding._replace(where=tuple(where)) for finding, where in self._found.items()]

    @property
    def skipped(self) -> list[Skipped]:
        return [skipped._replace(where=tuple(where)) for skipped, where in self._skipped.items()]

    def _masked(self, text: str) -> str:
        return mask(text, sorted(self.secrets, key=len, reverse=True))
