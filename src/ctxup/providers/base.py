"""What a provider tells ctxup about its service. Only `server_for` and the names are required."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.launcher import Launcher
from ctxup.base.settings import URL, Setting, Settings, is_identifier
from ctxup.base.terminal_text import one_line
from ctxup.engine.goal import Artifact
from ctxup.formats.blocks import Markers
from ctxup.servers.model import Server, Stdio

if TYPE_CHECKING:
    from ctxup.base.asking import Asker
    from ctxup.net.bridge_route import BridgeRoute

Track = Callable[[Sequence[Any]], Iterable[Any]]
"""Shows progress while its items are taken."""

NOT_LINKED = "not linked"


class KeyStyle(NamedTuple):
    """How a service takes its key."""

    variable: str = ""
    header: str = "Authorization"
    prefix: str = "Bearer "
    other_headers: tuple[str, ...] = ()
    """Headers that the service accepts too, so an old key may be in one of them."""
    oauth: bool = False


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
    account: Settings = Settings()
    projects: Mapping[Path, Settings] = {}
    notes: Sequence[str] = ()
    needs_changes: bool = False
    """Whether the lookup has to be repeated with `may_change`, once the request has been accepted."""


class LinkQuestion(NamedTuple):
    """What the wizard knows when it asks which workspace or project a folder belongs to."""

    host: Host
    key: str | None
    addresses: Settings
    project: Path | None
    given: Settings
    """The link from the flags and from earlier answers."""
    current: Settings
    saved: Settings
    """The folder's own link."""
    changing: bool
    """Whether the user asked to change the link. If not, ask only what is still open."""

    @property
    def may_stay_unlinked(self) -> bool:
        """Setup never takes away a link that the folder has."""
        return self.project is not None and not self.saved


class LinkAnswer(NamedTuple):
    link: Settings = Settings()
    """Empty if the folder is to stay unlinked."""
    label: str = NOT_LINKED


class Welcome(NamedTuple):
    """How a setup ends."""

    location: str
    """A sentence that says where the memory lives."""
    first_prompt: str = "Remember that we run the tests before every commit."
    """Something to say to the editor, to see the memory work."""


class DeviceLogin(NamedTuple):
    user_code: str
    url: str
    wait_for_key: Callable[[], str]


class Migration(ABC):
    """How `migrate-remote` reads the entries that start a service's own stdio server."""

    note: ClassVar[str]
    api_url_variable: ClassVar[str]
    carried_variables: ClassVar[frozenset[str]]
    """The variables that a remote entry or the saved settings have a place for."""

    @abstractmethod
    def agreed_settings(self, servers: Sequence[Stdio]) -> Settings:
        """The settings that all of these entries have in common."""


class Provider(ABC):
    id: ClassVar[str]
    server: ClassVar[str]
    """The name of its entry."""
    title: ClassVar[str]
    pitch: ClassVar[str]
    """What the wizard says about it."""
    markers: ClassVar[Markers]
    settings: ClassVar[tuple[Setting[Any], ...]] = ()
    """The settings that it has besides the general ones."""
    defaults: ClassVar[Settings] = Settings()
    """Used where neither the user nor an existing entry says otherwise."""

    needs_account: ClassVar[bool] = True
    loads_up_front: ClassVar[bool] = False
    """Whether its tools are so few and short that an editor should not hide them behind a search."""
    key_style: ClassVar[KeyStyle] = KeyStyle()
    key_advice: ClassVar[str] = ""
    """Where the user finds a key to paste."""
    has_device_login: ClassVar[bool] = False
    may_be_open: ClassVar[bool] = False
    """Whether some of its servers ask for no sign-in."""

    account_link_title: ClassVar[str] = ""
    """What the account as a whole is linked to, if anything."""
    indexes_code: ClassVar[bool] = False
    """Whether it has a code search, which `--hooks enforce` can insist on."""
    tool_names_vary: ClassVar[bool] = False
    """Whether setup has to ask the server what its tools are called."""
    rule_variants: ClassVar[tuple[Settings, ...]] = (Settings(),)
    """Settings under which the templates, taken together, name every tool."""
    router_tool: ClassVar[str] = ""
    """A tool that stands in for the others when `router_settings` apply."""
    router_settings: ClassVar[Settings] = Settings()
    unsupported: ClassVar[Mapping[str, str]] = {}
    """Flags and commands of the service's own program that ctxup lacks, each with what to do instead."""
    has_vendor_hooks: ClassVar[bool] = False
    """Whether the service's own program installs hooks, which `is_vendor_hook` then recognises."""
    migration: ClassVar[Migration | None] = None

    @property
    def link_settings(self) -> list[Setting[Any]]:
        return [setting for setting in self.settings if setting.is_link]

    @property
    def machine_settings(self) -> list[Setting[Any]]:
        return [setting for setting in self.settings if setting.saved_for == "machine"]

    # Entries and settings

    @abstractmethod
    def server_for(self, settings: Settings, entry: EntryContext) -> Server:
        """How to reach the server, without the key."""

    def from_environment(self, host: Host) -> Settings:
        return Settings()

    def normalize(self, chosen: Settings, saved: Settings) -> Settings:
        """Returns what the user typed in its usual form. Raises if it cannot be used."""
        return chosen

    def prepare_machine(
        self, host: Host, chosen: Settings, saved: Settings, track: Track, *, offline: bool
    ) -> list[Callable[[], list[str]]]:
        """Raises if the chosen machine settings cannot work. Otherwise returns the side effects that they need."""
        return []

    def check_machine(self, host: Host, saved: Settings) -> list[str]:
        """For doctor: notes about the saved machine settings."""
        return []

    def local_transport_refusal(self, host: Host) -> CtxupError | None:
        """Why `--transport local` cannot be used on this machine, if it cannot."""
        return None

    def machine_headers(self, host: Host) -> dict[str, str]:
        """Headers that identify this machine to the service. They never go into a file that git could pick up."""
        return {}

    def entry_notes(self, server: Server, settings: Settings) -> list[str]:
        """What the user should know about an entry that is about to be written."""
        return []

    def welcome(self, host: Host, project: Path | None, settings: Settings) -> Welcome:
        url = settings.over(self.defaults)[URL]
        return Welcome(f"Your memory is in {self.title}" + (f", at {urlsplit(url).netloc}." if url else "."))

    def generated_config_fields(self, host: Host) -> dict[str, str]:
        """Fields that `generate-configs` prints for scripts written against the service's own program."""
        return {}

    # Signing in

    def outside_key(self, host: Host) -> tuple[str, Settings] | None:
        """A key that the service's own tools saved, and its addresses. Raises if their file is damaged."""
        return None

    def check_key(self, host: Host, addresses: Settings, key: str | None) -> str:
        """Asks the service whose key this is, and returns the account's name."""
        return ""

    def start_device_login(self, host: Host, addresses: Settings) -> DeviceLogin:
        raise CtxupError(f"{self.title} has no sign-in by browser.", code="no_key")

    def team_name(self, host: Host, addresses: Settings, key: str) -> str | None:
        return None

    def select_account(self, host: Host, settings: Settings, key: str) -> None:
        """Switches to the account that the settings ask for, where the service has several."""
        return

    def route_from_environment(
        self, host: Host, url: str | None, headers: Mapping[str, str], *, allow_http: bool
    ) -> "BridgeRoute | None":
        """For `bridge --from-env`: where the variables of the service's own stdio server point."""
        return None

    # Linking a folder

    def look_up(self, lookup: Lookup) -> Findings:
        """Completes the settings by asking the service."""
        return Findings()

    def link_at(self, project: Path, chosen: Settings, saved: Settings) -> Settings:
        """The project's link after the user's choice. Raises if a file that holds it is damaged."""
        return chosen.over(saved).only(*self.link_settings)

    def describe_link(self, link: Settings) -> str:
        return " / ".join(one_line(str(value)) for value in link.values.values()) or NOT_LINKED

    def ask_link(self, asker: "Asker", question: LinkQuestion) -> LinkAnswer | None:
        """Asks the wizard's questions about the link. Returns None if the user went back."""
        return LinkAnswer(question.given, self.describe_link(question.given))

    def unchecked_link_notes(self, project: Path, settings: Settings) -> list[str]:
        """What to say when a refresh changes the link without asking the service."""
        return []

    # Files in a project

    def link_files(self, host: Host, project: Path, settings: Settings) -> list[Artifact]:
        return []

    def tools(self) -> Mapping[str, bool]:
        """Each of the server's tools, and whether it writes. Empty if that is not known without asking it."""
        return {}

    def starter_files(self, project: Path) -> list[Artifact]:
        return []

    def check_project(self, project: Path) -> tuple[list[tuple[Path, CtxupError]], list[str]]:
        """For doctor: the project's files that keep the memory from working, and notes."""
        return [], []

    def uninstall_notes(self, project: Path) -> list[str]:
        return []

    # Rules and hooks

    def template_values(self, settings: Settings, *, in_project: bool) -> dict[str, Any]:
        """What the rule templates are told. By default, the value of each of its own settings."""
        final = settings.over(self.defaults)
        values = {setting.name: final[setting] for setting in self.settings}
        return {name: as_data(value) if isinstance(value, str) else value for name, value in values.items()}

    def from_tool_list(self, tools: Sequence[str]) -> Settings:
        """What the rules have to know about this server's tool names."""
        return Settings()

    def from_rules(self, block: str) -> Settings:
        """The settings that a project's rules show, for a teammate who has chosen none."""
        return Settings()

    def is_vendor_hook(self, host: Host, command: str) -> bool:
        """Whether the command is a working hook of the service's own program, which ours must not double."""
        return False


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
