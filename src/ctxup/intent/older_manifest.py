"""`sync --check` under a manifest whose `rules_version` is older than ours.

This release cannot produce what that one wrote, so it compares only which servers exist and where they point. An
entry with the right URL or command is left out of the check. Any other is claimed as usual, and shows in the diff.
"""

import shlex
from dataclasses import replace
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.launcher import ON_PATH, PROGRAM, split_line
from ctxup.editors.base import Editor, mentions
from ctxup.editors.registry import EDITORS
from ctxup.engine.goal import Owner
from ctxup.engine.reading import read_slot
from ctxup.parts.added_servers import AddedServer
from ctxup.parts.base import ENTRY_PART, Installation
from ctxup.parts.policy import TEAM
from ctxup.parts.proposal import Proposal
from ctxup.parts.registry import PARTS
from ctxup.providers.base import EntryContext, Provider
from ctxup.servers.inventory import read_entry
from ctxup.servers.model import Remote, Server, Stdio, parts_of
from ctxup.servers.wrappers import behind_bridge, behind_launch
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


class AddressComparison:
    """Narrows what a manifest wants to the entries that are missing or point elsewhere.

    What it leaves out is recorded in `Proposal.not_compared`.
    """

    def __init__(self, context: Context, proposal: Proposal, project: Path) -> None:
        self._context = TEAM.context(context)
        self._not_compared = proposal.not_compared
        self._project = project

    def narrow_installation(self, installation: Installation) -> Installation:
        provider, differing = installation.provider, []
        settings = installation.settings.over(provider.defaults)
        for editor in (EDITORS[each] for each in installation.parts):
            wanted = provider.server_for(settings, EntryContext(self._context.host, ON_PATH, True, editor.has_projects))
            if not self._passes(provider.server, wanted, editor):
                differing.append(editor.id)
            for part in installation.parts[editor.id]:
                if part != ENTRY_PART and self._has_part(provider, editor, part):
                    self._not_compared.add(installation.owner(editor.id, part))
        return replace(installation, parts=dict.fromkeys(differing, (ENTRY_PART,)))

    def narrow_server(self, added: AddedServer) -> AddedServer:
        differing = (each for each in added.editors if not self._passes(added.name, added.server, EDITORS[each]))
        return replace(added, editors=tuple(differing), points_elsewhere=True)

    def _passes(self, name: str, wanted: Server, editor: Editor) -> bool:
        try:
            entries = [read_entry(config, name) for config in config_files(self._context, editor, name, self._project)]
        except CtxupError:  # The plan reports a file that cannot be read.
            return False
        # One is enough, since a later version may give the editor a further file.
        if not any(entries) or not all(self._points_at(name, entry, wanted) for entry in entries if entry):
            return False
        self._not_compared.add(Owner(name, str(self._project), editor.id, ENTRY_PART))
        return True

    def _points_at(self, name: str, entry: Server, wanted: Server) -> bool:
        if isinstance(entry, Stdio) and entry.command == PROGRAM:
            entry = behind_bridge(entry) or behind_launch(entry) or entry
        if isinstance(entry, Remote) and entry.helper and not self._is_our_helper(name, entry.helper):
            return False
        found, expected = _address(entry), _address(wanted)
        # Editors spell placeholders differently, and an older release may have written one as plain text.
        return len(found) == len(expected) and all(
            str(one) == str(other) or parts_of(one) == parts_of(other)
            for one, other in zip(found, expected, strict=True)
        )

    def _is_our_helper(self, name: str, line: str) -> bool:
        """Whether the shell line runs `ctxup headers NAME` and nothing else."""
        words = split_line(self._context.host, line)
        return words[:3] == (PROGRAM, "headers", name) and shlex.join(words) == line

    def _has_part(self, provider: Provider, editor: Editor, part: str) -> bool:
        slots = PARTS[part].cleanups(self._context, provider, self._project, editor)
        try:
            return any(mentions(each.path, text) and read_slot(each.path, each.slot) for each, text in slots)
        except CtxupError:
            return True


def _address(server: Server) -> tuple[str, ...]:
    return ("url", server.url) if isinstance(server, Remote) else ("command", server.command, *server.args)
