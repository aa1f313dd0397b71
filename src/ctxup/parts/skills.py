"""The skills part: the provider's Agent Skill, which an editor loads only when a task calls for it."""

import os
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.settings import SKILLS
from ctxup.editors.base import COMMON_SKILL_FOLDERS, Editor
from ctxup.engine.goal import Artifact
from ctxup.engine.reading import read_slot
from ctxup.engine.slots import FileSlot
from ctxup.formats.blocks import same_wording
from ctxup.parts.base import Installation, Part, at_user_level
from ctxup.parts.proposal import Proposal
from ctxup.providers.base import Provider
from ctxup.providers.rule_text import SKILL_STAMP_START, is_unedited_skill, render_skill
from ctxup.state.context import Context
from ctxup.state.editor_files import profiles_of


class SkillsPart(Part):
    name = "skills"
    subject = "The skill is"
    settings = (SKILLS,)

    def claim(self, context: Context, proposal: Proposal, installation: Installation) -> None:
        editors = installation.editors_for(self.name)
        if editors and installation.settings.has(SKILLS):
            try:
                _claim_copies(context, proposal, installation, editors)
            except CtxupError as error:
                proposal.fail(error, installation.owner(editors[0].id, self.name))
                return
        proposal.goal.covers.update(installation.owner(editor.id, self.name) for editor in editors)

    def cleanups(
        self, context: Context, provider: Provider, project: Path | None, editor: Editor
    ) -> list[tuple[Artifact, str]]:
        folders = editor.skill_folders(context.host, project)
        return [(_artifact(_skill_file(folder, provider)), SKILL_STAMP_START) for folder in folders]


def _skill_file(folder: Path, provider: Provider) -> Path:
    return folder / provider.server / "SKILL.md"


def _artifact(path: Path, text: str | None = None) -> Artifact:
    return Artifact(path, FileSlot(), text, recognises=is_unedited_skill, on_foreign="keep")


def _claim_copies(context: Context, proposal: Proposal, installation: Installation, editors: list[Editor]) -> None:
    """Gives each editor one copy, and shares a copy between all editors that read its folder."""
    provider, project = installation.provider, installation.project
    own_templates = installation.policy.user_templates(context)
    text = render_skill(provider, installation.settings, project=project, own_templates=own_templates)
    if text is None:
        return
    claimed: set[Path] = set()
    # Editors with no choice of folder go first, so that the others can use the copies that those need anyway.
    for editor in sorted(editors, key=lambda each: _common_folders(each, project)):
        if project and _is_served_at_user_level(context, proposal, installation, editor):
            continue
        for host in profiles_of(context, editor, provider.server, project, only_in_use=installation.mode != "create"):
            files = [_skill_file(folder, provider) for folder in editor.skill_folders(host, project)]
            if path := _choose(context, proposal, installation, editor, files, claimed):
                claimed.add(path)
                proposal.claim(
                    installation.owner(editor.id, SkillsPart.name), _artifact(path, _as_formatted(path, text))
                )


def _as_formatted(path: Path, text: str) -> str:
    """The file's present text if only a formatter has changed it, or else `text`."""
    present = _text_of(path)
    return present if same_wording(present, text) else text


def _common_folders(editor: Editor, project: Path | None) -> int:
    return sum(name in COMMON_SKILL_FOLDERS for name in (editor.skills.project if project else editor.skills.user))


def _is_served_at_user_level(context: Context, proposal: Proposal, installation: Installation, editor: Editor) -> bool:
    """Whether a copy in the project would only repeat the user's. A team's copy is written regardless."""
    server, part = installation.server, SkillsPart.name
    is_asked_for = installation.mode == "create" and installation.chosen[SKILLS]
    if not installation.policy.uses_this_machine or is_asked_for:
        return False
    if context.choices.scope(server, installation.project).part(editor.id, part):
        return False

    def copies() -> list[Artifact]:
        return [
            _artifact(_skill_file(each, installation.provider)) for each in editor.skill_folders(context.host, None)
        ]

    if at_user_level(context, proposal, installation.owner(editor.id, part), copies):
        return True
    # In some editors, a project's skill would hide the user's own.
    return any(os.path.lexists(each.path) and not is_unedited_skill(_text_of(each.path)) for each in copies())


def _choose(
    context: Context,
    proposal: Proposal,
    installation: Installation,
    editor: Editor,
    files: list[Path],
    claimed: set[Path],
) -> Path | None:
    """The editor's copy among `files`, or None if it should have none."""
    host, owner = context.host, installation.owner(editor.id, SkillsPart.name)
    existing = {path: _text_of(path) for path in files if os.path.lexists(path)}
    for path, text in existing.items():
        if not is_unedited_skill(text) and not installation.policy.overlooks(context, path):
            proposal.note(f"{host.pretty(path)} is your own skill or has your edits, so it stays as it is.")
            return None
    usable = [path for path in files if _can_hold_skill(path, installation.project)]
    if files and not usable:
        proposal.note(
            f"{editor.name} gets no skill: {host.pretty(files[0].parents[1])} is not a folder that ctxup can use."
        )
    if not installation.policy.uses_this_machine:
        return min(usable, key=lambda path: path not in claimed, default=None)

    def rank(path: Path) -> tuple[bool, bool]:
        is_its_own = any(owner in owned.owners for owned in context.owned_slots_in(path).values())
        return not is_its_own, path not in claimed and path not in existing

    return min(usable, key=rank, default=None)


def _text_of(path: Path) -> str:
    try:
        return read_slot(path, FileSlot()) or ""
    except CtxupError:
        return ""


def _can_hold_skill(path: Path, project: Path | None) -> bool:
    """False below a link that is dead, that leaves the project, or that git checked out as a plain file."""
    nearest = next(folder for folder in path.parents if os.path.lexists(folder))
    is_inside = project is None or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(project))
    return is_inside and os.path.isdir(nearest)
