"""What only some providers have. Each class here is one attribute of `Provider`, and by default does nothing.

A provider subclasses those that it needs, so that callers never have to ask which provider they are dealing with.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.settings import Settings
from ctxup.base.terminal_text import one_line
from ctxup.engine.goal import Artifact
from ctxup.servers.model import Server, Stdio

if TYPE_CHECKING:
    from ctxup.base.asking import Asker
    from ctxup.net.bridge_route import BridgeRoute

Track = Callable[[Sequence[Any]], Iterable[Any]]
"""Shows progress while its items are taken."""

NOT_LINKED = "not linked"


class DeviceLogin(NamedTuple):
    """A sign-in that waits for the user to approve `user_code` at `url`."""

    user_code: str
    url: str
    wait_for_key: Callable[[], str]


class Accounts:
    """Signing in to the service."""

    key_advice: ClassVar[str] = ""
    """Where the user finds a key to paste."""
    may_be_keyless: ClassVar[bool] = False
    """Whether some of its servers ask for no sign-in."""
    has_device_login: ClassVar[bool] = False

    def check_key(self, host: Host, addresses: Settings, key: str | None) -> str:
        """Asks the service whose key this is, and returns the account's name."""
        return ""

    def start_device_login(self, host: Host, addresses: Settings) -> DeviceLogin:
        """Called only if `has_device_login` is set."""
        raise NotImplementedError

    def team_name(self, host: Host, addresses: Settings, key: str) -> str | None:
        return None

    def select_account(self, host: Host, settings: Settings, key: str) -> None:
        """Switches to the account that the settings ask for, where one key has several."""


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


class Linking:
    """Linking a folder to a workspace or project of the service. The link itself is the `is_link` settings."""

    user_level_title: ClassVar[str] = ""
    """What the wizard calls the link of a user-level setup, if that has one."""

    def describe(self, link: Settings) -> str:
        return " / ".join(one_line(str(value)) for value in link.values.values()) or NOT_LINKED

    def ask(self, asker: "Asker", question: LinkQuestion) -> LinkAnswer | None:
        """Asks the wizard's questions about the link. Returns None if the user went back."""
        return LinkAnswer(question.given, self.describe(question.given))

    def files(self, host: Host, project: Path, settings: Settings) -> list[Artifact]:
        """The files in the project that record the link."""
        return []

    def unchecked_notes(self, project: Path, settings: Settings) -> list[str]:
        """What to say when a refresh changes the link without asking the service."""
        return []


class Tools:
    """What ctxup knows about the server's MCP tools."""

    load_up_front: ClassVar[bool] = False
    """Whether they are so few and short that an editor should not hide them behind a tool search."""
    search_code: ClassVar[bool] = False
    """Whether one of them is a code search, which `--hooks enforce` can insist on."""
    names_vary: ClassVar[bool] = False
    """Whether setup has to ask the server what they are called, and pass the answer to `settings_from`."""
    rule_variants: ClassVar[tuple[Settings, ...]] = (Settings(),)
    """Settings under which the rule templates, taken together, name every tool."""
    router: ClassVar[str] = ""
    """A tool that replaces the others when `router_settings` apply."""
    router_settings: ClassVar[Settings] = Settings()

    def writes_by_name(self, saved: Settings) -> Mapping[str, bool]:
        """Each tool, and whether it writes. Empty if that is not known without asking the server."""
        return {}

    def settings_from(self, tool_names: Sequence[str]) -> Settings:
        """The settings that make the rules use these names."""
        return Settings()

    def settings_from_command(self, server: Stdio) -> Settings | None:
        """The same from the version that a command names. None if the server has to be asked."""
        return None


class LocalData:
    """What the provider keeps on this machine: files in each project, and what its machine settings download."""

    def starter_files(self, project: Path) -> list[Artifact]:
        return []

    def check_project(self, project: Path) -> tuple[list[tuple[Path, CtxupError]], list[str]]:
        """For doctor: the project's files that keep the memory from working, and notes."""
        return [], []

    def generated_files_in_git(self, host: Host, project: Path) -> list[Path]:
        """For doctor: files that the provider generates and git tracks, which makes branches conflict."""
        return []

    def uninstall_notes(self, project: Path) -> list[str]:
        return []

    def prepare_machine(
        self, host: Host, chosen: Settings, saved: Settings, track: Track, *, offline: bool
    ) -> list[Callable[[], list[str]]]:
        """Raises if the chosen machine settings cannot work. Otherwise returns the side effects that they need."""
        return []

    def after_saving(self, host: Host, chosen: Settings, track: Track) -> list[str]:
        """Does what must wait until the chosen machine settings are saved, and returns notes about it."""
        return []

    def check_machine(self, host: Host, saved: Settings) -> list[str]:
        """For doctor: notes about the saved machine settings."""
        return []


class Migration(ABC):
    """How `migrate-remote` reads the entries that start the vendor's stdio server."""

    note: ClassVar[str]
    api_url_variable: ClassVar[str]
    carried_variables: ClassVar[frozenset[str]]
    """The variables that become a header of the remote entry, or a saved setting."""

    @abstractmethod
    def agreed_settings(self, servers: Sequence[Stdio]) -> Settings:
        """The settings that all of these entries have in common."""


class VendorProgram:
    """The service's own installer and stdio server, which ctxup stands in for or runs beside."""

    unsupported: ClassVar[Mapping[str, str]] = {}
    """Its flags and commands that ctxup lacks, each with what to do instead."""
    installs_hooks: ClassVar[bool] = False
    """Whether `is_hook` can ever be true, so that editors' hook files are worth reading."""
    migration: ClassVar[Migration | None] = None

    def is_hook(self, host: Host, command: str) -> bool:
        """Whether the command is one of its working hooks, which ours must not duplicate."""
        return False

    def settings_from_environment(self, host: Host) -> Settings:
        return Settings()

    def saved_key(self, host: Host) -> tuple[str, Settings] | None:
        """The key that it saved, and that key's addresses. Raises if its file is damaged."""
        return None

    def local_transport_refusal(self, host: Host) -> CtxupError | None:
        """Why `--transport local` cannot be used on this machine, if it cannot."""
        return None

    def machine_headers(self, host: Host) -> dict[str, str]:
        """Headers that identify its installation to the service. They never go into a file that git can reach."""
        return {}

    def entry_notes(self, server: Server, settings: Settings) -> list[str]:
        """What the user should know about the settings that an entry has inherited from it."""
        return []

    def generated_config_fields(self, host: Host) -> dict[str, str]:
        """Fields that `generate-configs` prints for scripts that were written for it."""
        return {}

    def bridge_route(
        self, host: Host, url: str | None, headers: Mapping[str, str], *, allow_http: bool
    ) -> "BridgeRoute | None":
        """For `bridge --from-env`: where its environment variables point."""
        return None
