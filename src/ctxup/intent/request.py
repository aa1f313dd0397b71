"""What the user asked for, whether by flags or through the wizard."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from ctxup.base.frozen import frozen
from ctxup.base.settings import ALLOW_TOOLS, Settings

ScopeOption = Literal["global", "project", "all"]


@frozen
class Request:
    command: str
    scope: ScopeOption = "all"
    provider: str | None = None
    editors: tuple[str, ...] | None = None
    only_configured: bool = False
    project_path: Path | None = None
    all_projects: bool = False
    scan: Path | None = None
    settings: Settings = field(default_factory=Settings)
    key: str | None = field(default=None, repr=False)
    """A key from stdin or from the wizard."""
    config_paths: Mapping[str, Path | None] = field(default_factory=dict)
    """For each editor, the file from --config-path, which replaces its user-level config. None resets it."""
    without_key: bool = False
    """Use no key even if one is at hand, because the wizard found it rejected."""
    link: bool = True
    """False leaves the projects unlinked."""
    only_existing: bool = False
    """Refresh only the parts that are still in their files."""
    replace: bool = False
    save_manifest: bool = False
    verify: bool = True
    dry_run: bool = False
    offline: bool = False

    @property
    def has_many_projects(self) -> bool:
        return bool(self.scan or self.all_projects)


def misplaced_flags(request: Request, scopes: Sequence[Path | None]) -> list[str]:
    """Warns that --allow-tools is ignored with --scope project."""
    if None in scopes or request.settings[ALLOW_TOOLS] in (None, "none"):
        return []
    return [f"{ALLOW_TOOLS.flag} only changes user-level files, so it was ignored. Use it with --scope global."]
