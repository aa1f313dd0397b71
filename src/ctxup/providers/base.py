"""What a provider tells ctxup about its service. Only `server_for` and the names are required.

What only some providers have is in `capabilities.py`.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from ctxup.base.errors import UsageError
from ctxup.base.host import Host
from ctxup.base.launcher import Launcher
from ctxup.base.settings import GENERAL_SETTINGS, URL, Setting, Settings, is_identifier
from ctxup.base.terminal_text import one_line
from ctxup.formats.blocks import Markers
from ctxup.providers.capabilities import Accounts, Linking, LocalData, Tools, VendorProgram
from ctxup.secrets.api_key import KeyStyle
from ctxup.servers.model import Server


class EntryContext(NamedTuple):
    """What a provider may need to know about the entry that it describes."""

    host: Host
    launcher: Launcher
    in_project: bool
    editor_opens_projects: bool
    existing: Server | None = None


class Lookup(NamedTuple):
    """What a provider gets in order to ask its service about the account and the projects."""

    host: Host
    key: str | None
    online: bool
    chosen: Settings
    """What this run asked for."""
    settings: Settings
    """The same, completed from the saved settings."""
    projects: Mapping[Path, Settings]
    """The projects to link, each with what is known about it so far."""
    saved: Settings
    saved_projects: Mapping[Path, Settings]
    rewrites_all_user_entries: bool
    is_preview: bool
    may_change: bool = False
    """Whether anything may be created or switched on the server."""


class Findings(NamedTuple):
    """The answer to a `Lookup`: the settings to save for the account and for each project."""

    account: Settings = Settings()
    projects: Mapping[Path, Settings] = {}
    notes: Sequence[str] = ()
    needs_changes: bool = False
    """Whether the lookup has to be repeated with `may_change`, once the request has been accepted."""


class Welcome(NamedTuple):
    """The last lines of a successful setup."""

    location: str
    """A sentence that says where the memory lives."""
    first_prompt: str = "Remember that we run the tests before every commit."
    """Something to say to the editor, to see the memory work."""


class Provider(ABC):
    id: ClassVar[str]
    server: ClassVar[str]
    """The name of its entry."""
    title: ClassVar[str]
    pitch: ClassVar[str]
    """What the wizard says about it."""
    markers: ClassVar[Markers]
    """The lines around its block in a rules file."""
    settings: ClassVar[tuple[Setting[Any], ...]] = ()
    """The settings that it has besides the general ones."""
    defaults: ClassVar[Settings] = Settings()
    """Used where neither the user nor an existing entry says otherwise."""
    needs_account: ClassVar[bool] = True
    key_style: ClassVar[KeyStyle] = KeyStyle()

    accounts: ClassVar[Accounts] = Accounts()
    linking: ClassVar[Linking] = Linking()
    tools: ClassVar[Tools] = Tools()
    local_data: ClassVar[LocalData] = LocalData()
    vendor_program: ClassVar[VendorProgram] = VendorProgram()

    @property
    def link_settings(self) -> list[Setting[Any]]:
        return [setting for setting in self.settings if setting.is_link]

    @property
    def machine_settings(self) -> list[Setting[Any]]:
        return [setting for setting in self.settings if setting.saved_for == "machine"]

    @abstractmethod
    def server_for(self, settings: Settings, entry: EntryContext) -> Server:
        """How to reach the server, without the key."""

    def normalize(self, chosen: Settings, saved: Settings) -> Settings:
        """Returns what the user typed in its usual form. Raises if it cannot be used."""
        return chosen

    def look_up(self, lookup: Lookup) -> Findings:
        """Completes the settings by asking the service."""
        return Findings()

    def link_at(self, project: Path, chosen: Settings, saved: Settings) -> Settings:
        """The project's link after the user's choice. Raises if a file that holds it is damaged."""
        return chosen.over(saved).only(*self.link_settings)

    def template_values(self, settings: Settings, *, in_project: bool) -> dict[str, Any]:
        """The variables of the rule templates. By default, the value of each of its own settings."""
        final = settings.over(self.defaults)
        values = {setting.name: final[setting] for setting in self.settings}
        return {name: as_data(value) if isinstance(value, str) else value for name, value in values.items()}

    def from_rules(self, block: str) -> Settings:
        """Reads settings back from a project's rules, for a teammate who has chosen none."""
        return Settings()

    def welcome(self, host: Host, project: Path | None, settings: Settings) -> Welcome:
        url = settings.over(self.defaults)[URL]
        return Welcome(f"Your memory is in {self.title}" + (f", at {urlsplit(url).netloc}." if url else "."))


def settings_of(provider: Provider) -> tuple[Setting[Any], ...]:
    return (*GENERAL_SETTINGS, *provider.settings)


def check_identifier(what: str, text: str | None) -> None:
    if text is not None and not is_identifier(text):
        raise UsageError(
            f"'{one_line(text, 60)}' is not a valid value for {what}.",
            "Copy it from the service: it has only letters, digits and . : / _ -",
        )


def as_identifier(text: str | None) -> str:
    """The id for a template, or nothing if it is not safe there."""
    return text if text and is_identifier(text) else ""


def as_data(name: str | None) -> str:
    """Makes a name safe for a template: one short line that cannot close a quote, a tag or a sentence."""
    text = unicodedata.normalize("NFC", (name or "")[:400])
    words = re.sub(r"[^\w &/+.()-]|\.(?!\w)", " ", text).split()
    return " ".join(words)[:48].strip()
