"""Recognises tool calls that search the whole project. When in doubt, a call does not count as such a search."""

import os
import re

from ctxup.hooks.event import SEARCH, HookEvent

_MAX_COMMAND_LENGTH = 4000


def search_targets(event: HookEvent) -> list[str] | None:
    """Returns the paths that a tool call searches, or None if it is not a search. No paths means the current folder."""
    if event.tool_kind != SEARCH:
        return _command_targets(event.commands[0]) if len(event.commands) == 1 else None
    if event.searches_names:
        # `src/**` counts as the whole project. A deeper path shows that the model already knows where to look.
        return list(event.paths) if re.match(r"(\./)?([\w.-]+/)?\*\*", event.file_pattern) else None
    before_wildcard = re.split(r"[*{?!]", event.file_pattern)[0]
    return [os.path.join(path, before_wildcard) for path in event.paths] if event.arguments else None


def is_broad(targets: list[str], cwd: str, root: str) -> bool:
    """Whether every target is the current folder or the project's root."""
    wide = {os.path.normcase(os.path.realpath(folder)) for folder in (cwd, root)}
    return all(os.path.normcase(os.path.realpath(os.path.join(cwd, each))) in wide for each in targets)


def _command_targets(command: str) -> list[str] | None:
    """Returns the paths that a command line searches, or None if it is not just a search."""
    if len(command) > _MAX_COMMAND_LENGTH or not re.match(r"\s*([ef]?grep|rg|ag|fd|find)\s", command):
        return None
    import shlex

    # A search that is piped into or chained with another command is part of a larger job, so it does not count.
    if re.search(r"[|;&<>`\n]|\$\(", re.sub(r"""'[^']*'|"[^"]*"|\\.|2>\s*/dev/null""", "", command.strip())):
        return None
    try:
        program, *words = shlex.split(re.sub(r"2>\s*/dev/null\s*$", "", command))
    except ValueError:
        return None
    if program == "find":
        acts_or_is_shallow = any(word in ("-delete", "-exec", "-execdir", "-ok", "-maxdepth") for word in words)
        first_test = next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), 0)
        return words[:first_test] if {"-name", "-iname"} & {*words} and not acts_or_is_shallow else None
    if program == "fd" and {"-x", "-X", "--exec", "--exec-batch"} & {*words}:
        return None
    if program.endswith("grep") and not any(re.fullmatch(r"-[a-zA-Z]*[rR]\w*|--recursive", word) for word in words):
        return None
    return _operands(program, words)


def _operands(program: str, words: list[str]) -> list[str] | None:
    """Returns the paths after the search pattern. The value of an option that we do not know is taken for a path."""
    options_with_value = ("-A", "-B", "-C", "-g", "-m", "-t", "--glob", "--type", "--include", "--exclude")
    found, rest = [], iter(words)
    for word in rest:
        if word in options_with_value or (program, word) == ("fd", "-e"):
            next(rest, "")
        elif not word.startswith("-"):
            found.append(word)
    if any(word == "--files" or word.startswith(("--regexp=", "--file=")) for word in words):
        return found
    return found[1:] if found else None
