"""Whose files a run writes: one user's, or a team's that a manifest describes."""

from pathlib import Path

from ctxup.base import git
from ctxup.base.records import NamedTuple
from ctxup.state.context import Context


class Policy(NamedTuple):
    """What a part may take into account. `resolve` chooses it, so no part has to know about manifests."""

    is_shared: bool
    """The files belong to a team, so a committed value in one of our slots is an earlier version of ours."""
    keeps_user_edits: bool
    """What the user changed in an entry, a hook or a block's settings stays. Otherwise it is drift."""
    uses_this_machine: bool
    """The result may depend on the home folder, the user-level setup, the receipt and files that git ignores."""

    def context(self, context: Context) -> Context:
        """The context to claim in."""
        return context if self.uses_this_machine else context.on_any_machine()

    def user_templates(self, context: Context) -> Path | None:
        """The folder of the user's own templates, if they apply."""
        return context.host.config_dir / "templates" if self.uses_this_machine else None

    def overlooks(self, context: Context, path: Path) -> bool:
        """Whether the file must not influence the result, because git ignores it and teammates lack it."""
        return not self.uses_this_machine and git.ignores(context.host, path)


PERSONAL = Policy(is_shared=False, keeps_user_edits=True, uses_this_machine=True)
TEAM = Policy(is_shared=True, keeps_user_edits=False, uses_this_machine=False)
"""Under a project's manifest. Every teammate, and CI, must get the same bytes."""
