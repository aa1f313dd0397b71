"""Reads the bans in a project's or the user's rule files, and in the files that those include."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ctxup.base import git
from ctxup.formats.blocks import Markers, read_block
from ctxup.formats.errors import FormatError
from ctxup.memory.importers.rule_files import RuleFiles
from ctxup.memory.model.folder import decode, read_file
from ctxup.memory.model.frontmatter import Frontmatter
from ctxup.memory.review.markdown_rules import Ban, bans_in, imports_in
from ctxup.memory.store.store import Store

_MAX_BYTES = 512 * 1024
_MAX_FILES = 200
_SUFFIXES = (".md", ".mdc", ".markdown", ".txt", "")
_PACKAGE_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
# The rule files in these are other people's, or only samples.
_NOT_PACKAGES = frozenset(
    {"node_modules", "vendor", "third_party", "fixtures", "testdata", "template", "templates", "examples"}
)


class FileBan(NamedTuple):
    path: Path
    """The file's real path."""
    ban: Ban
    loaded_through: Path
    """The rule file that is `path`, or includes it."""


def project_files(root: str) -> list[Path]:
    """Returns the rule files and folders at the top of a project. `AGENTS.md` is first, since most editors read it."""
    return sorted(RuleFiles().find(Path(root)), key=lambda path: path.name != "AGENTS.md")


def packages_with_rules(store: Store) -> list[str]:
    """Returns the folders below a project that have a rule file which git does not ignore."""
    root = Path(store.root)
    if git.root_of(root) is None:
        return []
    files = git.files_named(store.host, root, tuple(f"*/{name}" for name in _PACKAGE_FILES))
    below = {file.parent.relative_to(root) for file in files}
    own = (each for each in below if not any(part in _NOT_PACKAGES or part[0] == "." for part in each.parts))
    return sorted(str(root / each) for each in own if each.parts)[:_MAX_FILES]


def read_bans(store: Store, tops: Iterable[Path], own_blocks: Sequence[Markers], limit: Path | None) -> list[FileBan]:
    """Returns the bans in these files and folders. No link or import may lead out of `limit`."""
    found: list[FileBan] = []
    waiting = [(path, path) for top in tops for path in _files_in(top)]
    seen: set[Path] = set()
    while waiting and len(seen) < _MAX_FILES:
        written, through = waiting.pop(0)
        path = Path(os.path.realpath(written))
        if path in seen or path.suffix.lower() not in _SUFFIXES or (limit and not path.is_relative_to(limit)):
            continue
        seen.add(path)
        text = _text_of(store, path, own_blocks)
        found += (FileBan(path, ban, Path(os.path.realpath(through))) for ban in bans_in(text))
        for name in imports_in(text.replace("\0", "")):
            included = store.host.home / name[2:] if name.startswith("~/") else written.parent / name
            waiting += [(included, through)] if os.path.isfile(included) else []
    return found


def _files_in(top: Path) -> Iterator[Path]:
    if not os.path.isdir(top):
        yield from filter(os.path.isfile, [top])
        return
    for folder, folders, names in os.walk(top):
        folders.sort()
        yield from (Path(folder, name) for name in sorted(names))


def _text_of(store: Store, path: Path, own_blocks: Sequence[Markers]) -> str:
    """Returns a file's text with its frontmatter and ctxup's own rules blanked, so that lines keep their numbers."""
    try:
        text = decode(read_file(str(path), _MAX_BYTES))[0].replace("\r\n", "\n").replace("\r", "\n")
        blocks = [read_block(text, markers) for markers in own_blocks]
    except (OSError, FormatError) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else error.cause
        store.warnings.append(f"The rules in {store.host.pretty(path)} were not read: {cause}")
        return ""
    parts = Frontmatter(text)
    for part in filter(None, [parts.closing and parts.opening + parts.block + parts.closing, *blocks]):
        text = text.replace(part, "\n" * part.count("\n"), 1)
    return text
