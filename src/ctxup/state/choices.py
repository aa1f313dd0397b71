"""The user's saved choices. This is the only module that knows how the receipt lays them out:

    SERVER: {settings, original, places: {SCOPE: {settings, editors: {ID: {PART: true | false}}, manifest, definition}}}
    "@editors": {paths: {ID: FILE}, locations: {ID: {DIGEST: {VARIABLE: VALUE}}}}
    "@trust": {PROJECT: [DIGEST]}
    "@touched": {PROJECT: true}

SCOPE is a project's folder, or "" for user level. A part is true while it is installed, and false once the
user has uninstalled it. A server keeps its key after its last scope is gone, which tells "uninstalled" from
"never set up".
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ctxup.base.records import NamedTuple
from ctxup.base.settings import Settings
from ctxup.editors.registry import EDITORS
from ctxup.engine.slots import digest_of

_EDITORS = "@editors"
_TRUST = "@trust"
_TOUCHED = "@touched"
# Every release records these three when an editor is uninstalled. Later parts may be absent.
BASIC_PARTS = ("configs", "rules", "hooks")


def scope_key(project: Path | None) -> str:
    return str(project or "")


def scope_from_key(name: str) -> Path | None:
    return Path(name) if name else None


def in_registry_order(editors: Iterable[str]) -> tuple[str, ...]:
    named = set(editors)
    return tuple(editor for editor in EDITORS if editor in named)


class SavedScope(NamedTuple):
    """What is saved for one server at user level or in one project."""

    stored: Mapping[str, Any]

    @property
    def settings(self) -> Settings:
        return Settings(**self.stored.get("settings", {}))

    @property
    def editors(self) -> tuple[str, ...]:
        return in_registry_order(each for each in self.stored.get("editors", {}) if not self.was_uninstalled(each))

    @property
    def manifest_editors(self) -> tuple[str, ...] | None:
        """The editors of the last `sync`, if the project's manifest decides what is written here."""
        editors = self.stored.get("manifest")
        return None if editors is None else tuple(each for each in editors if each in EDITORS)

    @property
    def is_shared(self) -> bool:
        """Whether `sync` wrote these files, so that only another `sync` may change what they hold."""
        return self.manifest_editors is not None

    @property
    def definition(self) -> dict[str, Any] | None:
        """A server from `add`, as a manifest would spell it."""
        text = self.stored.get("definition")
        return json.loads(text) if text else None

    def part(self, editor: str, part: str) -> bool | None:
        """True if the part is installed, False if the user uninstalled it, and None if it never was."""
        state: bool | None = self.stored.get("editors", {}).get(editor, {}).get(part)
        return state

    def was_uninstalled(self, editor: str) -> bool:
        states = self.stored.get("editors", {}).get(editor, {})
        return all(states.get(part) is False for part in BASIC_PARTS) and not any(states.values())


class Choices(NamedTuple):
    stored: Mapping[str, Any]

    @property
    def servers(self) -> list[str]:
        """The servers that are set up somewhere."""
        return [server for server in self.stored if self._scopes(server)]

    @property
    def projects(self) -> list[Path]:
        return sorted({Path(scope) for server in self.stored for scope in self._scopes(server) if scope})

    def knows(self, server: str) -> bool:
        """Whether the server is set up, or once was."""
        return server in self.stored

    def settings(self, server: str) -> Settings:
        return Settings(**self.stored.get(server, {}).get("settings", {}))

    def original_name(self, server: str) -> str:
        """The name of the entry that `copy` made this server from, if it had to give it another."""
        return str(self.stored.get(server, {}).get("original", "")) if self._scopes(server) else ""

    def scopes(self, server: str) -> list[Path | None]:
        return [scope_from_key(name) for name in self._scopes(server)]

    def scope(self, server: str, project: Path | None) -> SavedScope:
        return SavedScope(self._scopes(server).get(scope_key(project), {}))

    def has_scope(self, server: str, project: Path | None) -> bool:
        return scope_key(project) in self._scopes(server)

    def usual_editors(self, *servers: str) -> tuple[str, ...]:
        """The user-level selection for these servers, else whatever was selected in their projects."""
        at_user_level = in_registry_order(editor for each in servers for editor in self.scope(each, None).editors)
        scopes = (SavedScope(scope) for server in servers for scope in self._scopes(server).values())
        return at_user_level or in_registry_order(editor for scope in scopes for editor in scope.editors)

    def config_path(self, editor: str) -> Path | None:
        """The file that `--config-path` put in place of the editor's user-level config."""
        return scope_from_key(self.stored.get(_EDITORS, {}).get("paths", {}).get(editor, ""))

    def locations(self, editor: str) -> list[dict[str, str]]:
        """Each set of values of its location variables under which the editor has been set up."""
        return list(self.stored.get(_EDITORS, {}).get("locations", {}).get(editor, {}).values())

    @property
    def projects_with_consent(self) -> list[Path]:
        return [Path(project) for project in self.stored.get(_TRUST, {})]

    @property
    def touched_projects(self) -> list[Path]:
        """The projects in which ctxup has changed an entry that it may not own, as `secure` and `disable` do."""
        return [Path(project) for project in self.stored.get(_TOUCHED, {})]

    def has_accepted(self, project: Path, item: str) -> bool:
        """Whether the user has accepted this command or address from the project's manifest."""
        return digest_of(item) in self.stored.get(_TRUST, {}).get(str(project), ())

    def _scopes(self, server: str) -> Mapping[str, Any]:
        scopes: Mapping[str, Any] = self.stored.get(server, {}).get("places", {})
        return scopes


class ChoiceChanges:
    """Changes to the saved choices, collected as a JSON merge patch so that concurrent runs all take effect."""

    def __init__(self, patch: dict[str, Any] | None = None) -> None:
        self.patch = {} if patch is None else patch

    def save_settings(self, server: str, settings: Settings) -> None:
        if settings:
            self._set(server, "settings", value=dict(settings.values))

    def save_original_name(self, server: str, original: str) -> None:
        self._set(server, "original", value=original)

    def forget_settings(self, server: str) -> None:
        self._set(server, "settings", value=None)

    def save_scope(self, server: str, project: Path | None) -> None:
        self._set(server, "places", scope_key(project), value={})

    def forget_scope(self, server: str, project: Path | None) -> None:
        self._set(server, "places", scope_key(project), value=None)

    def save_scope_settings(
        self, server: str, project: Path | None, settings: Settings, *, forget: Iterable[str] = ()
    ) -> None:
        if values := {**dict.fromkeys(forget), **settings.values}:
            self._set(server, "places", scope_key(project), "settings", value=values)

    def save_parts(self, server: str, project: Path | None, editor: str, states: Mapping[str, bool | None]) -> None:
        self._set(server, "places", scope_key(project), "editors", editor, value=dict(states))

    def forget_editor(self, server: str, project: Path | None, editor: str) -> None:
        self._set(server, "places", scope_key(project), "editors", editor, value=None)

    def save_manifest_editors(self, server: str, project: Path | None, editors: Iterable[str] | None) -> None:
        self._set(server, "places", scope_key(project), "manifest", value=None if editors is None else list(editors))

    def save_definition(self, server: str, project: Path, definition: Mapping[str, Any] | None) -> None:
        # It is saved as text, because a merge patch could not take a header away again.
        self._set(server, "places", str(project), "definition", value=definition and json.dumps(definition))

    def save_accepted(self, project: Path, items: Iterable[str]) -> None:
        self._set(_TRUST, str(project), value=[digest_of(item) for item in items])

    def forget_accepted(self, project: Path) -> None:
        self._set(_TRUST, str(project), value=None)

    def save_touched(self, project: Path) -> None:
        self._set(_TOUCHED, str(project), value=True)

    def forget_touched(self, project: Path) -> None:
        self._set(_TOUCHED, str(project), value=None)

    def save_config_path(self, editor: str, path: Path | None) -> None:
        self._set(_EDITORS, "paths", editor, value=path and str(path))

    def save_location(self, editor: str, variables: dict[str, str]) -> None:
        if variables:
            self._set(_EDITORS, "locations", editor, digest_of(variables)[:8], value=variables)

    def _set(self, *keys: str, value: Any) -> None:
        parent = self.patch
        for key in keys[:-1]:
            parent = parent.setdefault(key, {})
        earlier = parent.get(keys[-1])
        parent[keys[-1]] = earlier | value if isinstance(earlier, dict) and isinstance(value, dict) else value
