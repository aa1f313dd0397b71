"""How a setting is declared, and the settings that every provider has.

A setting is declared once. Its flag, its key in a manifest, its row in the wizard and its line in
`configure --list-options` all follow from that declaration. A provider declares its own in its folder.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath
from typing import Any, Generic, Literal, TypeVar, get_args

from ctxup.base.errors import UsageError
from ctxup.base.records import NamedTuple
from ctxup.base.versions import is_version

T = TypeVar("T")

AuthMode = Literal["auto", "helper", "inline", "oauth", "env", "bridge"]


def _unchanged(value: Any) -> Any:
    return value


class Kind(NamedTuple):
    """The type of a setting's value, and how that is written on the command line and in a manifest."""

    flag_style: Literal["choice", "on/off", "flag", "flag pair", "text", "repeated"]
    description: str
    """Completes the sentence "It must be ..."."""
    fits_manifest: Callable[[Any], bool]
    choices: tuple[str, ...] = ()
    from_flag: Callable[[Any], Any] = _unchanged
    from_manifest: Callable[[Any], Any] = _unchanged
    to_manifest: Callable[[Any], Any] = _unchanged
    add_to: Callable[[Any, Any], Any] | None = None
    """For a list that grows from run to run: joins the earlier value and the new one."""


class Menu(NamedTuple):
    """How the wizard and `configure` offer a setting."""

    label: str
    question: str
    meanings: Mapping[Any, str]
    in_plan: bool = False
    """Whether the wizard's plan screen has a row for it."""
    when_unset: Callable[["Settings"], Any] = lambda settings: None
    """The value to show while nobody has chosen one."""


@dataclass(frozen=True, eq=False)
class Setting(Generic[T]):
    name: str
    kind: Kind
    help: str = ""
    commands: tuple[str, ...] = ()
    """The commands that have a flag for it."""
    metavar: str | None = None
    flag_name: str = ""
    """Only needed if the flag is not named after the setting."""
    saved_for: Literal["account", "machine", "everywhere", "project"] = "everywhere"
    """Where a value is saved. `account`: with the key, for all projects. `machine`: for all projects, even those with
    a manifest; it changes no editor's file. `everywhere`: for the user, or for the project if only that is set up.
    `project`: only for the project, and never inherited."""
    is_link: bool = False
    """Whether it says which workspace or project of the service a folder belongs to."""
    in_manifest: bool = False
    under_any_provider: bool = False
    """Whether a manifest may have it in another provider's table. Manifests that 0.1.0 wrote do."""
    first_setup: T | None = None
    """The value that a first setup saves. An existing setup gets it only through the flag."""
    menu: Menu | None = None

    @property
    def flag(self) -> str:
        return "--" + (self.flag_name or self.name).replace("_", "-")


class Settings:
    """Values for some settings. One that is absent was not chosen here, so that layers can be stacked."""

    __slots__ = ("values",)

    def __init__(self, **values: Any) -> None:
        self.values: Mapping[str, Any] = {name: value for name, value in values.items() if value is not None}

    def __getitem__(self, setting: Setting[T]) -> T | None:
        return self.values.get(setting.name)

    def has(self, setting: Setting[Any]) -> bool:
        """Whether the setting has a value that is not empty or false."""
        return bool(self.values.get(setting.name))

    def __bool__(self) -> bool:
        return bool(self.values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.values == other.values

    def __repr__(self) -> str:
        return f"Settings({self.values})"

    def over(self, *weaker: "Settings") -> "Settings":
        """These values, completed from the weaker layers. An earlier layer beats a later one."""
        merged: dict[str, Any] = {}
        for layer in (*reversed(weaker), self):
            merged.update(layer.values)
        return Settings(**merged)

    def changed(self, setting: Setting[T], value: T | None) -> "Settings":
        return Settings(**{**self.values, setting.name: value})

    def only(self, *settings: Setting[Any]) -> "Settings":
        return Settings(**{setting.name: self[setting] for setting in settings})

    def without(self, *settings: Setting[Any]) -> "Settings":
        return Settings(**{**self.values, **{setting.name: None for setting in settings}})


class Layers(NamedTuple):
    """The sources of a provider's settings, strongest first. `merged` is the one place where they are ranked."""

    discovered: Settings = Settings()
    """What the service has just said about the account."""
    link: Settings = Settings()
    """The workspace or project of the service that the folder belongs to, after this run's flags."""
    chosen: Settings = Settings()
    """This run's flags over its environment variables."""
    key_addresses: Settings = Settings()
    """The addresses that the key in use belongs to."""
    in_entry: Settings = Settings()
    """The transport and URL of the existing entry that is being refreshed."""
    saved: Settings = Settings()
    """What is saved for the project over what is saved for the user. Under a manifest, what that says."""
    in_rules: Settings = Settings()
    """What the existing rules block records, which a teammate may have committed."""
    defaults: Settings = Settings()

    def merged(self) -> Settings:
        return Settings().over(*self)


def is_identifier(text: object) -> bool:
    """Whether the text can stand in a header or a rule without changing its meaning."""
    return isinstance(text, str) and re.fullmatch(r"\w[\w.:/-]{0,199}", text) is not None


def is_rules_file(path: PurePath) -> bool:
    """Whether the name is that of prose, which a block of Markdown cannot break."""
    name = path.name.lower()
    if name.endswith(".txt"):
        return not re.match(r"(.*[-_.])?(requirements|constraints)|(cmakelists|robots|runtime|conanfile)\.", name)
    # `.cursorrules` and `cursorrules` are for editors; `debian/rules` and udev's `50-usb.rules` are programs.
    return name.endswith((".md", ".mdc", ".mdx", ".markdown")) or bool(
        re.fullmatch(r"\.?[^.]*(?<=.)(rules|hints)", name)
    )


def is_rules_file_in_project(name: object) -> bool:
    if not isinstance(name, str) or {"\\", ":", "\0"} & set(name):
        return False
    path = PurePosixPath(name)
    return is_rules_file(path) and {"/", "..", ".git"}.isdisjoint(path.parts)


def _is_source(text: object) -> bool:
    """It is quoted in rules and messages, so it has no character that Markdown or a shell would act on."""
    start = r"(?:(?:git\+)?(?:https://|ssh://(?:git@)?)[\w.-]+(?::\d+)?(?=/|$)|git@[\w.-]+:)"
    return isinstance(text, str) and re.fullmatch(rf"{start}[\w./@~%+=#-]{{0,200}}", text, re.ASCII) is not None


def as_typed(value: object) -> str:
    """A choice as the user would type it after its flag."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return "" if value is None else str(value)


def one_of(*choices: str, not_in_manifest: tuple[str, ...] = ()) -> Kind:
    shareable = [choice for choice in choices if choice not in not_in_manifest]
    return Kind("choice", "one of " + ", ".join(shareable), lambda value: value in shareable, choices)


def whole_number(lowest: int, highest: int) -> Kind:
    description = f"a whole number from {lowest} to {highest}"

    def fits(value: object) -> bool:
        return type(value) is int and lowest <= value <= highest

    def from_flag(typed: str) -> int:
        if not (re.fullmatch("[0-9]{1,9}", typed) and fits(int(typed))):
            raise UsageError(f"{typed[:40]!r} is not {description}.")
        return int(typed)

    return Kind("text", description, fits, from_flag=from_flag)


FLAG = Kind("flag", "true or false", lambda value: isinstance(value, bool), from_flag=lambda given: given or None)
FLAG_PAIR = FLAG._replace(flag_style="flag pair")
ON_OFF = FLAG._replace(flag_style="on/off", choices=("on", "off"), from_flag=lambda word: word == "on")
TEXT = Kind("text", "text", lambda value: isinstance(value, str))
PATH = TEXT._replace(description="a path")
"""It is made absolute before it is saved."""
IDENTIFIER = Kind("text", "an id", is_identifier)

ADDRESS_COMMANDS = ("setup", "login", "update-configs", "migrate-remote", "generate-configs")
RULES_COMMANDS = ("setup", "update-rules", "configure")

URL = Setting[str](
    "url", TEXT, "The MCP server, if self-hosted.", ADDRESS_COMMANDS, "URL", saved_for="account", in_manifest=True
)
ALLOW_HTTP = Setting[bool](
    "allow_http",
    FLAG,
    "Allow plain http to other machines.",
    ADDRESS_COMMANDS,
    saved_for="account",
    in_manifest=True,
)
KEYLESS = Setting[bool]("keyless", FLAG, "The server asks for no sign-in.", saved_for="account", in_manifest=True)
RULES = Setting[str](
    "rules",
    one_of("off", "minimal", "standard", "enhanced"),
    "off, minimal, standard (the default) or enhanced.",
    (*RULES_COMMANDS, "init"),
    "LEVEL",
    in_manifest=True,
    menu=Menu(
        "Rules",
        "How much should the rules tell the model?",
        {
            "off": "no rule files",
            "minimal": "a few lines",
            "standard": "when to recall, and when to save",
            "enhanced": "stricter and longer, with examples",
        },
        in_plan=True,
    ),
)
RULES_FILES = Setting[list[str]](
    "rules_files",
    Kind(
        "repeated",
        "a list of rules files inside the project",
        lambda value: isinstance(value, list) and all(map(is_rules_file_in_project, value)),
        add_to=lambda earlier, new: list(dict.fromkeys((*earlier, *new))),
    ),
    "Also put the rules in this file. Can be repeated.",
    (*RULES_COMMANDS, "init"),
    "PATH",
    flag_name="rules_file",
    saved_for="project",
    in_manifest=True,
)
SKILLS = Setting[bool](
    "skills",
    ON_OFF,
    "Install the Agent Skill: on or off. On for a first setup.",
    (*RULES_COMMANDS, "init"),
    "on|off",
    in_manifest=True,
    first_setup=True,
    menu=Menu(
        "Skill",
        "Should the editors get the Agent Skill?",
        {True: "detailed help that the model loads when it needs it", False: "no skill"},
        when_unset=lambda settings: False,
    ),
)
HOOKS = Setting[str](
    "hooks",
    one_of("off", "advise", "enforce"),
    "off, advise (the default) or enforce.",
    ("setup", "init", "update-hooks", "configure"),
    "MODE",
    in_manifest=True,
    menu=Menu(
        "Hooks",
        "What should hooks do?",
        {
            "off": "no hooks",
            "advise": "remind the model; never block",
            "enforce": "also deny a broad search of indexed code",
        },
        in_plan=True,
    ),
)
AUTH = Setting[AuthMode](
    "auth",
    one_of(*get_args(AuthMode), not_in_manifest=("inline",)),
    "How the key reaches an editor: auto, helper, inline, oauth, env or bridge.",
    ("setup", "update-configs", "migrate-remote", "configure", "generate-configs", "add"),
    "MODE",
    in_manifest=True,
    menu=Menu(
        "Auth",
        "How should the key reach each editor?",
        {
            "auto": "the best way that each editor has",
            "helper": "the editor asks ctxup for it",
            "inline": "in the editor's file, never in git",
            "oauth": "no key; each editor signs in",
            "env": "from an environment variable",
            "bridge": "through ctxup bridge",
        },
        when_unset=lambda settings: "auto",
    ),
)
ALLOW_TOOLS = Setting[str](
    "allow_tools",
    one_of("none", "read", "all"),
    "The tools that run without asking: none (the default), read or all.",
    ("setup", "configure", "add"),
    "WHICH",
    menu=Menu(
        "Allow tools",
        "Which tools may the model call without asking you?",
        {
            "none": "each editor asks, as it usually does",
            "read": "those that only read; saving asks",
            "all": "read, save and delete without asking",
        },
        in_plan=True,
        when_unset=lambda settings: "none",
    ),
)

GENERAL_SETTINGS: tuple[Setting[Any], ...] = (
    URL,
    ALLOW_HTTP,
    KEYLESS,
    RULES,
    RULES_FILES,
    SKILLS,
    HOOKS,
    AUTH,
    ALLOW_TOOLS,
)
# A manifest has these two at its top, and its rules pass them on. They have no flag.
MIN_VERSION = Setting[str]("min_version", Kind("text", 'a version such as "0.3.0"', is_version))
INSTALL_FROM = Setting[str]("install_from", Kind("text", "an https or ssh address without a password", _is_source))

DEFAULTS = Settings(rules="standard", hooks="advise")

# Generic code understands these two, but they apply only to the providers that list them.
API_URL = Setting[str](
    "api_url", TEXT, "The service's API, if self-hosted.", ADDRESS_COMMANDS, "URL", saved_for="account"
)
TRANSPORT = Setting[str](
    "transport",
    one_of("remote", "local"),
    "remote, or local for the provider's stdio server.",
    ("setup", "generate-configs"),
    "KIND",
)

ADDRESSES = (URL, API_URL)
"""Where a key may be sent."""
