"""An item of a topic's `paths`: a glob for the files that the topic is about, as editors' rule files write them.

As in `.gitignore`, a glob without a slash matches at any depth, one that matches a folder covers all that is in it,
and one that starts with `!` excludes. `{a,b}` gives alternatives. Case is ignored, so that every system agrees.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAX_LENGTH = 200
_MAX_ALTERNATIVES = 64


def glob_problem(glob: str) -> str:
    """Completes the sentence "This glob ...", or returns "" if it is sound."""
    if len(glob) > MAX_LENGTH:
        return f"is longer than {MAX_LENGTH} characters"
    pattern = glob.removeprefix("!").replace("\\", "/")
    if not pattern.strip("/ ") or not pattern.isprintable():
        return "must name files, as `src/**/*.ts` does"
    if pattern.startswith("~/") or pattern[1:3] == ":/" or ".." in pattern.split("/"):
        return "must be relative to the project, and stay inside it"
    if pattern.startswith("^") or pattern.endswith("$"):
        return "is a regular expression; give a glob, such as `src/**/*.ts`"
    if pattern.count("[") != pattern.count("]"):
        return "has unbalanced square brackets"
    if pattern.count("{") != pattern.count("}") or _alternatives(pattern) is None:
        return f"has unbalanced braces, or more than {_MAX_ALTERNATIVES} alternatives"
    return ""


def matching_glob(globs: "Iterable[str]", path: str) -> str:
    """Returns the first glob that matches a relative path with forward slashes, unless another excludes it."""
    matching = [glob for glob in globs if _matches(glob.removeprefix("!").lower(), path.lower())]
    return "" if not matching or any(glob.startswith("!") for glob in matching) else matching[0]


def _alternatives(pattern: str) -> list[str] | None:
    """Expands the braces. Returns None if they are unbalanced or give too many."""
    done, waiting = [], [pattern]
    while waiting:
        head, closer, tail = waiting.pop().partition("}")
        before, opener, choices = head.rpartition("{")
        if not closer:
            done.append(head)
        elif not opener or len(done) + len(waiting) + choices.count(",") >= _MAX_ALTERNATIVES:
            return None
        else:
            waiting += [before + choice.strip() + tail for choice in choices.split(",")]
    return done


def _matches(glob: str, path: str) -> bool:
    # Most globs are ruled out by their first folders, without the cost of expanding and compiling them.
    start = glob.partition("*")[0].partition("{")[0]
    if start.replace("/", "").isalnum() and "//" not in start and start.strip("/") not in path:
        return False
    for pattern in _alternatives(glob.replace("\\", "/")) or ():
        parts = [part for part in pattern.split("/") if part not in ("", ".")]
        if any(piece not in path for part in parts if not {"?", "["} & {*part} for piece in part.split("*")):
            continue
        is_anchored = "/" in pattern.rstrip("/") or pattern == "."
        if _matches_start(parts if is_anchored else ["**", *parts], path.split("/")):
            return True
    return False


def _matches_start(parts: list[str], names: list[str]) -> bool:
    """Whether the parts match the path or one of its folders. It never backtracks, so no glob can make it slow."""
    from fnmatch import fnmatchcase

    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            # Web frameworks have folders that are really called `[id]`.
            left = (at for at in reached if at < len(names))
            reached = {at + 1 for at in left if names[at] == part or fnmatchcase(names[at], part)}
        if not reached:
            return False
    return True
