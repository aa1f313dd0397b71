"""The result of `resolve`, and the step from there to a goal for the engine."""

from contextlib import closing
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING

from ctxup.base.frozen import mutable
from ctxup.base.records import NamedTuple
from ctxup.base.settings import Settings
from ctxup.editors.base import ConfigFile, Editor
from ctxup.engine.goal import Owner
from ctxup.engine.reading import reading_once
from ctxup.parts.added_servers import AddedServer, claim_added_server
from ctxup.parts.additions import Addition, claim_additions
from ctxup.parts.base import NO_EDITOR, PROJECT_FILES, Installation
from ctxup.parts.disabling import DISABLED
from ctxup.parts.proposal import Proposal
from ctxup.state.choices import scope_key
from ctxup.state.context import Context

if TYPE_CHECKING:
    from ctxup.providers.base import Provider


class SettingsToSave(NamedTuple):
    """A refresh's settings. They are saved only if the provider turns out to be installed."""

    provider: "Provider"
    scopes: list[Path | None]
    settings: Settings


class EntryToMigrate(NamedTuple):
    installation: Installation
    editor: Editor
    config: ConfigFile


@mutable
class Resolution:
    proposal: Proposal
    """What resolving has decided already: choices to save, things to give up, and messages."""
    installations: list[Installation] = field(default_factory=list)
    added_servers: list[AddedServer] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    migrations: list[EntryToMigrate] = field(default_factory=list)
    rekeyings: list[Installation] = field(default_factory=list)
    settings_to_save: list[SettingsToSave] = field(default_factory=list)

    def claim_all(self, context: Context) -> Proposal:
        """Asks every part what it wants for each installation, and returns the finished proposal."""
        proposal = self.proposal
        if self.installations:
            self._claim_installations(context)
        with reading_once():
            for added in self.added_servers:
                claim_added_server(context, proposal, added)
        claim_additions(context, proposal, self.additions)
        for installation, editor, config in self.migrations:
            from ctxup.parts.entry import claim_entry

            claim_entry(context, proposal, installation, editor, config, create=False)
        for rekeying in self.rekeyings:
            from ctxup.parts.key_rotation import rotate_provider_key

            rotate_provider_key(context, proposal, rekeying)
        # The receipt keeps no record of a rewrite, and none of a `disable` or an `add` that was taken back.
        touched = {rewrite.owner.project for rewrite in proposal.goal.rewrites}
        touched |= {owner.project for owner, _ in proposal.goal.claims if self.additions or owner.part == DISABLED}
        for project in touched - {""}:
            proposal.choices.save_touched(Path(project))
        installed = {*context.choices.servers, *(claim.owner.server for claim in proposal.goal.claims)}
        for provider, scopes, settings in self.settings_to_save:
            if provider.server in installed:
                from ctxup.intent.precedence import save_settings

                save_settings(proposal.choices, provider, scopes, settings)
        return proposal

    def _claim_installations(self, context: Context) -> None:
        from ctxup.parts.registry import claim_installation  # `add` and `copy` start faster without all the parts.

        nested_rule_files = self.proposal.nested_rule_files
        nested_rule_files.expect(each.project for each in self.installations if each.project)
        with closing(nested_rule_files):
            for installation in self.installations:
                claim_installation(context, self.proposal, installation)


def project_owner(server: str, project: Path | None) -> Owner:
    """The owner of what belongs to a project as a whole."""
    return Owner(server, scope_key(project), NO_EDITOR, PROJECT_FILES)
