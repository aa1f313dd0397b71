"""Helpers for adapters that read an editor's allow and deny lists, including those that an administrator set."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ctxup.base.host import Host
from ctxup.editors.base import Obstacle
from ctxup.engine.entry_values import Entry, value_at

ASK_ADMINISTRATOR = "Ask your administrator to allow it."

Lists = Mapping[Path, list[Any]]
"""One list setting, from each file that has it."""


def managed_folder(host: Host, *, linux: str, macos: str, windows: str, windows_base: str = "ProgramData") -> Path:
    """Returns the folder of an editor's system-wide settings, given its name on each system."""
    if host.system == "windows":
        return (host.env_path(windows_base.replace(" ", "").upper()) or host.root / windows_base) / windows
    return host.root / "etc" / linux if host.system == "linux" else host.root / "Library/Application Support" / macos


def lists_at(settings: Mapping[Path, Any], *keys: str) -> Lists:
    """Picks one list out of each file's settings, leaving out the files that do not have it."""
    return {file: found for file, data in settings.items() if isinstance(found := value_at(data, keys), list)}


def last_value(settings: Mapping[Path, Any], *keys: str) -> Any:
    """Returns a setting from the last file that has it, or None."""
    values = (value_at(data, keys) for data in reversed(list(settings.values())))
    return next((value for value in values if value is not None), None)


def matches_wildcard(text: str, pattern: object) -> bool:
    """Whether the text matches a pattern in which `*` stands for anything."""
    return re.fullmatch(".*".join(map(re.escape, str(pattern).split("*"))), text) is not None


def denied_by(setting: str, file: Path) -> Obstacle:
    return Obstacle(f"{setting} lists it", "Take it off that list, or ask whoever manages the file.", file)


def not_allowed_by(setting: str, file: Path) -> Obstacle:
    return Obstacle(f"{setting} does not list it", "Add it to that list, or ask whoever manages the file.", file)


def command_of(entry: Entry) -> list[Any]:
    """Returns the entry's command and arguments, or nothing if it is remote."""
    args = entry.get("args")
    return [entry["command"], *(args if isinstance(args, list) else ())] if "command" in entry else []


def any_rule_matches(rules: Iterable[Any], name: str, entry: Entry) -> bool:
    """Whether a list of `serverName`, `serverCommand` and `serverUrl` rules covers the entry."""

    def matches(rule: dict[str, Any]) -> bool:
        if "serverUrl" in rule:
            return "url" in entry and matches_wildcard(str(entry["url"]), rule["serverUrl"])
        if "serverCommand" in rule:
            return bool(rule["serverCommand"] == command_of(entry))
        return rule.get("serverName") == name

    return any(matches(rule) for rule in rules if isinstance(rule, dict))


def obstacle_in_rules(
    settings: Mapping[Path, Any], name: str, entry: Entry, *, allow: str, deny: str
) -> Obstacle | None:
    """Applies lists of those rules. Any deny list blocks, and so does any allow list that lacks the entry."""
    for file, rules in lists_at(settings, deny).items():
        if any_rule_matches(rules, name, entry):
            return denied_by(deny, file)
    for file, rules in lists_at(settings, allow).items():
        if not any_rule_matches(rules, name, entry):
            return not_allowed_by(allow, file)
    return None
