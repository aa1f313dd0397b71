"""The `Editor` class that every adapter extends, and helpers for writing adapters."""

import os
from pathlib import Path
from typing import Any, ClassVar, Literal

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.records import NamedTuple
from ctxup.editors.dialect import Dialect
from ctxup.editors.hook_formats import HookFormat
from ctxup.editors.permissions import Permissions
from ctxup.engine.entry_values import Entry, value_at
from ctxup.engine.goal import Artifact
from ctxup.engine.reading import remembered
from ctxup.formats.document import Syntax, parse
from ctxup.formats.text import decode, encoding_of

ANY_SERVER = "*"
"""Pass it as `server` to get every file that may hold entries. A returned file name that has it is a glob."""

Feature = Literal["entry", "rules", "hooks", "skills"]


class ConfigFile(NamedTuple):
    """A file in which an editor lists its MCP servers."""

    path: Path
    dialect: Dialect
    command_prefix: tuple[str, ...] = ()
    """The words that a sandboxed editor must put before a command to run it outside the sandbox."""
    new_mode: int | None = None
    """The permissions to give the file if ctxup creates it."""
    formerly: "ConfigFile | None" = None
    """Where ctxup used to write the entry. `parts/moves.py` brings it here from there."""
    moves_to: "ConfigFile | None" = None
    """The reverse, which `config_files` fills in. An adapter never sets it."""


class Limit(NamedTuple):
    """How much of a rule file an editor loads."""

    size: int
    unit: Literal["characters", "bytes"] = "characters"
    setting: str = ""
    """The editor's setting that raises it."""

    def admits(self, text: str) -> bool:
        # These editors are written in JavaScript, where an emoji counts as two characters.
        length = len(text.encode()) if self.unit == "bytes" else len(text.encode("utf-16-le")) // 2
        return length <= self.size

    def __str__(self) -> str:
        return f"{self.size} {self.unit}"


class RuleFile(NamedTuple):
    """A file from which an editor loads instructions for the model."""

    path: Path
    frontmatter: str = ""
    """The text that a new file must start with."""
    limit: Limit | None = None
    pointer: Artifact | None = None
    """A setting that names the file, for an editor that would not load it otherwise."""
    note_when_new: str = ""
    """What to tell the user when ctxup creates this file."""
    formerly: Path | None = None
    """Where ctxup used to write these rules. `parts/moves.py` brings them here from there."""
    user_pointer: Artifact | None = None
    """A setting in the project that names the user-level file, if `pointer` would otherwise override that."""


class Shadow(NamedTuple):
    """Rule files that hide others: the editor reads `losers` only if none of `winners` exists."""

    winners: tuple[Path, ...]
    losers: tuple[Path, ...]
    reach: Literal["folder", "repository", "machine"] = "folder"
    """With more than "folder", a winner also hides files with the losers' names in the folders above and below."""
    files_only: bool = False
    """Whether the editor ignores a folder that has a winner's name."""
    skips_empty: bool = False
    """Whether the editor ignores a winner that is empty."""

    def is_ignored(self, file: Path) -> bool:
        """Whether the editor looks past this winner, although it exists."""
        try:
            return self.skips_empty and file.is_file() and not (disk.read_bytes(file) or b"").strip()
        except CtxupError:
            return False


COMMON_SKILL_FOLDERS = (".agents", ".claude")
"""Between them, these two reach nearly every editor."""


class Skills(NamedTuple):
    """The folders in whose `skills` subfolder an editor finds Agent Skills. List the common folders first."""

    user: tuple[str, ...] = ()
    """Relative to the home folder."""
    project: tuple[str, ...] = ()


class Obstacle(NamedTuple):
    """Why an editor will not load an entry, although the entry is right."""

    cause: str
    """A phrase that follows "because"."""
    fix: str
    file: Path | None = None
    """The settings file that says so."""
    switched_off: bool = False
    """Whether the user switched off this very server in the editor. Doctor does not count that as a fault."""


class ListCommand(NamedTuple):
    """An editor's own command that prints a line for each server, beginning with the server's name."""

    command: tuple[str, ...]
    connected: str = ""
    """A regular expression for the line of a server that works. Empty if the command does not connect."""
    waiting: str = ""
    """The same for a server that it has not tried, because that needs the user's approval or sign-in."""


class Editor:
    """Describes one editor. An adapter overrides only what applies to its editor.

    In the methods, `server` is the name of the MCP entry, and a `project` of None means the user level.
    """

    # Names and detection
    id: ClassVar[str]
    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    """Other names that `--editors` accepts for it."""
    commands: ClassVar[tuple[str, ...]] = ()
    """Programs on PATH that show that it is installed."""
    variables: ClassVar[tuple[str, ...]] = ()
    """Environment variables that move its user-level files."""
    in_terminal: ClassVar[bool] = False
    """Whether it is started from a shell, and so has that shell's PATH."""
    has_projects: ClassVar[bool] = True
    """False if it never opens a folder."""
    seen_working: ClassVar[tuple[Feature, ...]] = ()
    """What one of our tests or scripts has seen work in the real editor. The support table shows it."""

    # MCP entries
    dialect: ClassVar[Dialect] = Dialect()
    refused_types: ClassVar[tuple[str | None, ...]] = ()
    """Values of `type` for which it rejects a remote entry. None stands for a missing `type`."""
    rejects_empty_keys: ClassVar[bool] = False
    """Whether it rejects a remote entry that has a stdio key, such as `args`, even if that key is empty."""
    listing: ClassVar[ListCommand | None] = None
    """What `doctor --ask-editors` runs."""
    install_link: ClassVar[str] = ""
    """A template for its one-click install link, with `{name}` and `{entry}`, `{entry_base64}` or `{named_entry}`."""

    # Rules
    tool_name: ClassVar[str] = ""
    """The name of an MCP tool as the model sees it, from `{server}` and `{tool}`. Empty if unknown."""
    also_reads: ClassVar[tuple[str, ...]] = ()
    """Other editors' project rule files that it always loads. If one has our rules, it needs no copy of its own."""
    also_reads_at_home: ClassVar[tuple[str, ...]] = ()
    """The same for user-level rule files, relative to the home folder."""
    other_rule_files: ClassVar[tuple[str, ...]] = ()
    """More project files that it loads. ctxup never adds a block to these, but updates one that is already there."""
    loads_both_layers: ClassVar[bool] = True
    """Whether its user-level rules are sure to load beside a project's, which then need not repeat them."""
    non_rule_folders: ClassVar[tuple[str, ...]] = ()
    """Folders inside its project's rule folder that hold something other than rules."""

    # Skills
    skills: ClassVar[Skills] = Skills()

    # Hooks
    hooks: ClassVar[HookFormat | None] = None
    """The format of its hook file, or None if it has no hooks."""
    hooks_seen: ClassVar[tuple[str, ...]] = ()
    """The events whose reply a test has seen reach the real editor's model. The support table shows them."""

    # Permissions
    permissions: ClassVar[Permissions] = Permissions()
    """Its settings that let the model call a server's tools without asking."""

    # Steps for the user. Each is a phrase that a message builds into a sentence.
    reload_step: ClassVar[str] = "restart the editor"
    """How to make it load a new entry."""
    unload_step: ClassVar[str] = ""
    """What to do after a removal, if `reload_step` would tell the user to start a server that is gone."""
    trust_step: ClassVar[str] = ""
    """How to approve a project's entry, if it needs approval."""
    hook_trust_step: ClassVar[str] = ""
    """How to approve a new or changed hook, if it needs approval."""
    remove_private_entry_step: ClassVar[str] = "delete it from the editor's settings"
    """How to remove an entry that `private_configs` found. `{server}` stands for the entry's name."""

    def traces(self, host: Host) -> list[Path]:
        """Returns the files or folders whose presence shows that it is installed."""
        return []

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        """Returns every user-level file that gets the entry. A plain path is a file in the editor's `dialect`."""
        return []

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        """Returns every file in a project that gets the entry."""
        return []

    def private_config(self, host: Host, project: Path) -> ConfigFile | None:
        """Where entries go that apply to this project but are stored outside it, if the editor has such a place."""
        return None

    def private_configs(self, host: Host, server: str) -> dict[Path, ConfigFile]:
        """Finds existing entries that apply to one project but are stored outside it. The keys are the projects."""
        return {}

    def listed_projects(self, host: Host) -> list[str]:
        """Returns the folders that its own files list as projects."""
        return []

    def obstacle(self, host: Host, project: Path | None, name: str, entry: Entry) -> Obstacle | None:
        """Returns what keeps it from loading this entry when it runs in `project`, such as a deny list.

        The entry may be a user-level one, and may not have been written yet. Setup, `add` and doctor all ask.
        """
        return None

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        """Returns the user-level rule files, best first. ctxup uses the first that hides none of the user's files."""
        return []

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        """Returns a project's rule files, best first."""
        return []

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        """Returns which of its rule files hide which others."""
        return []

    def skill_folders(self, host: Host, project: Path | None) -> list[Path]:
        """Returns the folders that `skills` names. Override it if a variable can move one."""
        names = self.skills.project if project else self.skills.user
        return [(project or host.home) / name / "skills" for name in names]

    def memory_folders(self, host: Host, project: Path) -> list[Path]:
        """Where the editor's model keeps its own notes about a project, for `memory import`."""
        return []

    def hook_path(self, host: Host, project: Path | None) -> Path | None:
        """Returns its hook file, or its folder of hook scripts. None means that hooks are not safe to add here."""
        return None

    def hook_companions(self, host: Host, project: Path | None) -> list[Artifact]:
        """Returns other files that are written and removed together with its hooks."""
        return []

    def permission_files(self, host: Host, server: str) -> list[ConfigFile]:
        """Returns the user-level files for those of its `permissions` that lie outside the entry."""
        return self.configs(host, None, server)

    def hook_notes(self, host: Host, project: Path | None) -> list[str]:
        """Returns what the user must know or do before its hooks run."""
        return []

    def pending_trust(self, host: Host, project: Path, server: str) -> bool:
        """Whether its settings show that the user has yet to do `trust_step`."""
        return False

    def pending_hook_trust(self, host: Host, file: Path, event: str) -> bool:
        """Whether its settings show that the user has yet to do `hook_trust_step`."""
        return False

    # The rest is derived from the above.

    @property
    def has_hooks(self) -> bool:
        return self.hooks is not None

    @property
    def hook_tier(self) -> str:
        """Returns "A" if its hooks can deny a tool call, "B" if they can only add context, and "C" if it has none."""
        if self.hooks is None:
            return "C"
        return "A" if self.hooks.protocol.can_deny else "B"

    def evidence(self, host: Host) -> list[str]:
        """Returns the files, folders and programs on this machine that show that it is installed."""
        programs = filter(None, map(host.which, self.commands))
        return [str(path) for path in (*existing(*self.traces(host)), *programs)]

    def configs(self, host: Host, project: Path | None, server: str) -> list[ConfigFile]:
        """Returns the files that get the entry, in a project or at user level."""
        found = self.project_configs(project, server) if project else self.user_configs(host, server)
        return [ConfigFile(each, self.dialect) if isinstance(each, Path) else each for each in found]

    def rules(self, host: Host, project: Path | None, server: str) -> list[RuleFile]:
        """Returns the rule files to choose from, in a project or at user level."""
        return self.project_rules(project, server) if project else self.user_rules(host, server)


def existing(*paths: Path) -> list[Path]:
    return [path for path in paths if os.path.exists(path)]


def first_existing(*paths: Path) -> Path:
    """Returns the first path that exists, or the last path if none does."""
    return next(iter(existing(*paths)), paths[-1])


def peek(path: Path, syntax: Syntax, *keys: str) -> dict[str, Any]:
    """Reads the object at `keys` in a settings file. Returns an empty one if it is missing or cannot be read."""

    def read() -> Any:
        try:
            data = disk.read_bytes(path)
            return parse(syntax, decode(data)[0]).data if data else {}
        except CtxupError:
            return {}

    found = value_at(remembered((path, syntax), read), keys)
    return found if isinstance(found, dict) else {}


def mentions(path: Path, text: str) -> bool:
    """Whether a file contains `text`. A file that cannot be read does not."""
    try:
        data = remembered((path, "bytes"), lambda: disk.read_bytes(path) or b"")
    except CtxupError:
        return False
    return text.encode(encoding_of(data).codec) in data


def merged_layers(server: str, *paths: Path, default: Path) -> list[Path]:
    """Chooses among config files that an editor merges, given in order of precedence.

    Returns those that already name the server. If none does, returns the first that exists, or else `default`.
    """
    naming = existing(*paths) if server == ANY_SERVER else [path for path in paths if mentions(path, f'"{server}"')]
    return naming or [first_existing(*paths, default)]


def frontmatter(*lines: str) -> str:
    return "\n".join(("---", *lines, "---", ""))
