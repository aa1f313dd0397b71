"""Tells whether an editor loads a rule file by itself, so that a hook need not repeat a note that was made from it."""

import os
import re

from ctxup.base.project_root import find_root, is_inside
from ctxup.hooks.protocol import HookProtocol

_MAX_BYTES = 256 * 1024


def loads_rule_file(protocol: HookProtocol, path: str, working_folder: str, home: str) -> bool:
    """Whether the editor loads the file at this real path while it works in `working_folder`."""
    if not os.path.isfile(path):
        return False
    if any(os.path.realpath(home + entry[1:]) == path for entry in protocol.rule_files if entry.startswith("~/")):
        return True
    working_folder = os.path.realpath(working_folder)
    top = find_root(working_folder, home)
    entries = _names_in_settings(protocol, (working_folder, top or working_folder, home)) or protocol.rule_files
    folder = path
    while folder != (folder := os.path.dirname(folder)):
        is_on_the_way, is_in_project = is_inside(working_folder, folder), top is None or is_inside(folder, top)
        if protocol.loads_nested_rules:
            is_read = is_on_the_way or is_inside(folder, working_folder)
        else:
            is_read = is_on_the_way and is_in_project
        if is_read and _is_among(entries, folder, path, follows_imports=protocol.follows_imports):
            return True
    return False


def _names_in_settings(protocol: HookProtocol, folders: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the rule files' names from the first folder whose settings give any. The file may have comments."""
    for folder in folders if protocol.rule_names_in else ():
        settings = _text_of(os.path.join(folder, protocol.rule_names_in))
        if named := re.search(r'(?m)^(?:[^/\n]|/(?!/))*"fileName"\s*:\s*("[^"]*"|\[[^\]]*\])', settings):
            return tuple(re.findall('"([^"]+)"', named[1]))
    return ()


def _is_among(entries: tuple[str, ...], folder: str, path: str, *, follows_imports: bool) -> bool:
    relative = os.path.relpath(path, folder).replace(os.sep, "/")
    for entry in entries:
        start, star, end = entry.partition("*")
        if star:
            if relative.startswith(start) and relative.endswith(end):
                return True
            continue
        choices = (os.path.join(folder, name) for name in entry.split(" or "))
        loaded = next(filter(os.path.isfile, choices), None)
        if loaded and (os.path.realpath(loaded) == path or (follows_imports and _imports(loaded, path))):
            return True
    return False


def _imports(rule_file: str, path: str) -> bool:
    """Whether a rule file includes another with `@PATH`."""
    outside_code = " ".join(_text_of(rule_file).split("```")[::2])
    named = (word[1:].rstrip(".,;:)") for word in outside_code.split() if word.startswith("@"))
    return any(os.path.normpath(os.path.join(os.path.dirname(rule_file), name)) == path for name in named)


def _text_of(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_BYTES)
    except OSError:
        return ""
