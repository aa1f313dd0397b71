"""Aider. It has no MCP support, so it only gets a rule file, which is listed under `read:` in its config."""

import re
from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors.base import Editor, RuleFile, peek
from ctxup.engine.goal import Artifact, always
from ctxup.engine.slots import ItemSlot

_CONFIG = ".aider.conf.yml"
_FOLDER = ".aider-rules"


class Aider(Editor):
    id = "aider"
    name = "Aider"
    commands = ("aider",)
    reload_step = "start it again, from the project's root"
    in_terminal = True
    seen_working = ("rules",)

    def traces(self, host: Host) -> list[Path]:
        return [host.home / _CONFIG, host.home / ".aider"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        return [RuleFile(host.home / _FOLDER / f"{server}.md", pointer=_pointer(host.home, server, "~/", server))]

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        # Aider looks for a relative path in the current folder, and a project's list replaces the user's. Without
        # the user-level file on that list, Aider would have no rules at all in a subfolder.
        own = _pointer(project, server, "", server, "(?<!~/)")
        users = _pointer(project, server, "~/", f"{server} at user level", "~/")
        return [RuleFile(project / _FOLDER / f"{server}.md", pointer=own, user_pointer=users)]

    def rules(self, host: Host, project: Path | None, server: str) -> list[RuleFile]:
        # A project's `read:` replaces the user-level one, so adding it would drop the user's own files.
        if project and "read" not in peek(project / _CONFIG, "yaml"):
            at_home = peek(host.home / _CONFIG, "yaml").get("read") or []
            if any(_FOLDER not in str(file) for file in (at_home if isinstance(at_home, list) else [at_home])):
                return []
        return super().rules(host, project, server)


def _pointer(folder: Path, server: str, prefix: str, label: str, lead: str = "") -> Artifact:
    """An item under `read:`. `lead` is a regular expression that tells it from another item with the same ending."""
    relative = f"{_FOLDER}/{server}.md"
    slot = ItemSlot("yaml", ("read",), label, f"{lead}{re.escape(relative)}$")
    return Artifact(folder / _CONFIG, slot, prefix + relative, always)
