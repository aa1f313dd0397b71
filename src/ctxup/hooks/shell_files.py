"""Finds the files that a shell command has read or written. Codex has no other way to read one."""

import os

from ctxup.base.shell import Command, commands_with_folders, with_home

# For these, every operand is a file, so a wildcard in one is the shell's.
_VIEWERS = frozenset({"cat", "head", "tail", "nl", "less", "more", "bat", "tac", "tee", "get-content", "gc", "type"})
# These also take a script or a pattern.
_FILTERS = frozenset({"sed", "awk", "grep", "rg", "jq", "yq", "cut", "diff", "select-string"})
_FILE_REDIRECTIONS = ("<", ">", ">>", ">|")
_MAX_WORDS = 200


def files_in(lines: "tuple[str, ...]", folder: str) -> list[str]:
    """Returns the existing files that the command lines name for reading or writing, when they start in `folder`.

    Only what exists counts, which tells a file from an option's value without knowing each program's options.
    """
    candidates: list[str] = []
    for line in lines:
        for command, current in commands_with_folders(line, folder):
            if len(candidates) < _MAX_WORDS:
                candidates += _candidates(command, current)
    return [path for path in candidates[:_MAX_WORDS] if os.path.isfile(path)]


def _candidates(command: Command, folder: str) -> list[str]:
    program = command.program.lower()
    words = [target for operator, target in command.redirects if operator in _FILE_REDIRECTIONS]
    if program in _VIEWERS or program in _FILTERS:
        words += [word for word in command.arguments if not word.startswith("-")]
    paths = []
    for word in map(with_home, words[:_MAX_WORDS]):
        # A wildcard counts only in the file's name, so that one folder is listed and never a whole tree.
        if program in _VIEWERS and "*" in os.path.basename(word):
            paths += _matching(os.path.join(folder, os.path.dirname(word)), os.path.basename(word))
        else:
            paths.append(os.path.join(folder, word))
    return paths


def _matching(folder: str, pattern: str) -> list[str]:
    import fnmatch

    try:
        return [os.path.join(folder, name) for name in sorted(fnmatch.filter(os.listdir(folder), pattern))]
    except (OSError, ValueError):
        return []
