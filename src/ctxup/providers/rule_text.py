"""Renders a provider's rules as a marked block and its skill as a file, each with a stamp that shows it is ours."""

import hashlib
import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from ctxup.base.settings import INSTALL_FROM, MIN_VERSION, Settings
from ctxup.formats.blocks import wording
from ctxup.providers.base import Provider
from ctxup.providers.registry import PROVIDERS

RULES_VERSION = 3
"""Raise this with any change to what a manifest produces. `sync --check` then compares less under older ones."""
STAMP_START = "<!-- ctxup rules v"
ADDS_TO_USER_LAYER = "; adds to the user-level rules"
SKILL_STAMP_START = "<!-- ctxup skill ("


def stamp(level: str, *, has_user_layer: bool = False) -> str:
    named_level = "" if level == "standard" else f", {level}"
    layer = ADDS_TO_USER_LAYER if has_user_layer else ""
    return f"{STAMP_START}{RULES_VERSION}{named_level}{layer}; edits between these markers are replaced -->"


def stands_alone(block: str) -> bool:
    """Whether the block was written for a reader without user-level rules. Version 1 made no such difference."""
    return STAMP_START in block and not re.search(rf"{STAMP_START}1\b", block) and ADDS_TO_USER_LAYER not in block


def stamped_level(block: str) -> str:
    """The level in the block's stamp. The standard level is not named there."""
    return block.partition(STAMP_START)[2].partition(";")[0].partition(", ")[2]


def render_rules(
    provider: Provider,
    level: str,
    settings: Settings,
    *,
    in_project: bool,
    tool_name: str,
    has_mcp: bool = True,
    has_user_layer: bool = False,
    project: Path | None = None,
    own_templates: Path | None = None,
) -> str:
    """Returns the whole block, markers included. `tool_name` is the editor's spelling, or empty for bare names.

    With `has_user_layer`, a project's block leaves out what the user-level block says.
    """
    values = {"in_project": in_project, "has_mcp": has_mcp, "has_user_layer": has_user_layer}
    body = _render(provider, level, settings, values, tool_name, project, own_templates)
    # The blank lines are where Prettier would put them.
    head = f"{provider.markers.begin}\n{stamp(level, has_user_layer=has_user_layer)}"
    return "\n\n".join(filter(None, (head, body, _how_to_get_ctxup(settings), provider.markers.end)))


def _how_to_get_ctxup(settings: Settings) -> str:
    """For a teammate or a cloud agent whose editor finds the committed entries, but not the program."""
    version, source = settings[MIN_VERSION], settings[INSTALL_FROM]
    if not (version or source):
        return ""
    needed = f"`ctxup` {version} or newer" if version else "`ctxup`"
    where = f" The team installs it from `{source}`." if source else ""
    return f"This setup needs {needed} on PATH.{where} If the MCP tools are absent, tell the user that."


def render_skill(
    provider: Provider, settings: Settings, *, project: Path | None = None, own_templates: Path | None = None
) -> str | None:
    """Returns the text of the provider's SKILL.md, or None if it has no skill. Editors share it, so names are bare."""
    from ctxup.providers import templates

    if not templates.is_built_in(f"{provider.id}/skill.md.j2"):
        return None
    values = {"in_project": project is not None, "has_mcp": True, "has_user_layer": False}
    body = _render(provider, "skill", settings, values, "", project, own_templates)
    return f"{body}\n\n{SKILL_STAMP_START}{_checksum(body)}); once edited, it is yours -->\n"


def is_unedited_skill(text: str) -> bool:
    """Whether some release of ctxup wrote this skill. It needs no receipt, so it holds in a teammate's clone too."""
    body, _, stamp_rest = text.rpartition(SKILL_STAMP_START)
    return stamp_rest.startswith(_checksum(body)) and not stamp_rest.partition("-->")[2].strip()


@lru_cache(maxsize=8)  # Every project and editor asks about the same skill.
def _checksum(text: str) -> str:
    """Ignores what a formatter or git's line endings may change."""
    return hashlib.sha256(" ".join(wording(text)).encode()).hexdigest()[:8]


def _render(
    provider: Provider,
    template: str,
    settings: Settings,
    general_values: dict[str, Any],
    tool_name: str,
    project: Path | None,
    own_templates: Path | None,
) -> str:
    """The project's templates take the place of the user's own, and those take the place of ours."""
    from ctxup.providers import templates

    name = f"{provider.id}/{template}.md.j2"
    spelling = tool_name.replace("{server}", provider.server) or "{tool}"
    values: dict[str, Any] = {}
    # Users' templates may use any documented value, whichever provider it comes from.
    for each in PROVIDERS.values():
        values |= each.template_values(settings, in_project=general_values["in_project"])
    values |= general_values | {"server": provider.server, "bare_names": not tool_name}

    project_templates = project / templates.PROJECT_FOLDER if project else None
    folders = tuple(str(each) for each in (project_templates, own_templates) if each and (each / provider.id).is_dir())
    if str(project_templates) in folders:
        body = templates.render_in_subprocess(name, values, spelling, folders, str(project))
    elif folders:
        body = templates.render(name, values, spelling, folders)
    else:
        body = templates.render_built_in(name, json.dumps(values), spelling)
    return re.sub(r"\n{3,}", "\n\n", body.strip())
