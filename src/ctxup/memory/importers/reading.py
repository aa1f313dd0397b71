"""Reads the files and folders that an import is given. Every file gives either a note or the reason why it does not."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.formats.blocks import Markers, remove_block
from ctxup.memory.importers.notes import plain_note
from ctxup.memory.importers.record_words import is_word
from ctxup.memory.importers.registry import SOURCES
from ctxup.memory.importers.source import ImportedNote, Source, SourceFile
from ctxup.memory.model import index_file
from ctxup.memory.model.folder import INDEX_FILE, read_file
from ctxup.memory.model.frontmatter import Frontmatter
from ctxup.memory.model.topic import DAMAGE, read_topic

_MARKDOWN = (".md", ".markdown", ".mdc", ".mdx")
_NAME_IT = "Name it to import it."
_NOT_MARKDOWN = "It is not Markdown."
# A line that only leads elsewhere: a heading, `@AGENTS.md`, or a link with a few words after it.
_SIGNPOST = r"(?m)^[ \t]*(?:#{1,6} .*|@[\w./~-]+[ \t]*$|(?:[*+-]|\d+\.) +\[[^\[\]\n]*\]\([^()\n:]*\.md\).{0,80}$)"


class Unread(NamedTuple):
    """Why a file or a folder gives no note."""

    reason: str
    is_error: bool = False


class Reader:
    """Reads notes for the store at `root`. `own_blocks` are the markers of the rules that ctxup writes."""

    def __init__(self, host: Host, root: Path, own_folders: Collection[Path], own_blocks: Sequence[Markers]) -> None:
        self._host = host
        self._root = root
        self._own_folders = own_folders
        self._own_blocks = own_blocks

    def read(self, top: Path, source: Source | None) -> Iterator[tuple[Path, ImportedNote | Unread]]:
        """Reads a file, or all in a folder. Without a `source`, the user named it and each file's content decides."""
        if top in self._own_folders or top.parent in self._own_folders:
            yield top, Unread("It is in this memory already.")
        elif source and git.ignores(self._host, top):
            yield top, Unread(f"git ignores it, so it may be private. {_NAME_IT}")
        elif not top.is_dir():
            yield top, self.read_file(top, source, is_named=source is None)
        else:
            for path, reason in self._walk(top, self._ignored_in(top)):
                yield path, reason or self.read_file(path, source)

    def _ignored_in(self, top: Path) -> set[Path]:
        """Returns what git ignores below a folder. If it ignores the folder itself, naming that was consent."""
        if git.root_of(top) is None or git.ignores(self._host, top):
            return set()
        listed = git.run(self._host, top, "ls-files", "-z", "-oi", "--exclude-standard", "--directory").output
        return {top / os.fsdecode(name) for name in listed.split(b"\0") if name}

    def _walk(self, top: Path, ignored: set[Path]) -> Iterator[tuple[Path, Unread | None]]:
        waiting = [top]
        while waiting:
            folder = waiting.pop(0)
            try:
                children = sorted(folder.iterdir())
            except OSError as error:
                yield folder, Unread(f"It cannot be read: {error.strerror}.", is_error=True)
                continue
            for path in children:
                if reason := self._reason_to_skip(path, ignored):
                    yield path, Unread(reason)
                elif path.is_dir():
                    waiting.append(path)
                else:
                    yield path, None

    def _reason_to_skip(self, path: Path, ignored: set[Path]) -> str:
        words = [word for word in re.split(r"[\W_]+", path.stem.lower()) if not re.fullmatch(r"\d*|m?adr|x+|n+", word)]
        if path in self._own_folders:
            return "It is this memory."
        if path.name.startswith(".") or path.name == "node_modules":
            return f"It is hidden or generated. {_NAME_IT}"
        if path in ignored:
            return f"git ignores it, so it may be private. {_NAME_IT}"
        if path.is_symlink() and os.path.isdir(path):
            return f"It is a link to a folder. {_NAME_IT}"
        if path.name.lower().endswith(".local.md"):
            return f"Its name says that it is not shared. {_NAME_IT}"
        if path.name == "SKILL.md":
            return f"It is a skill. {_NAME_IT}"
        is_template = 0 < len(words) < 3 and is_word("template", words[0]) and len(words[-1]) in (2, len(words[0]))
        return f"It is a template. {_NAME_IT}" if is_template else ""

    def read_file(self, path: Path, source: Source | None, *, is_named: bool = False) -> ImportedNote | Unread:
        suffix = path.suffix.lower()
        is_markdown = suffix in _MARKDOWN
        sources = [each for each in ([source] if source else SOURCES) if is_markdown or suffix in each.suffixes]
        if not sources:
            return Unread(_NOT_MARKDOWN, is_error=is_named)
        try:
            file = SourceFile(path, self._text_of(path), self._root, was_found=source is not None)
        except CtxupError as error:
            return Unread(str(error), is_error=True) if is_markdown or is_named else Unread(_NOT_MARKDOWN)
        body = Frontmatter(file.text.strip()).body
        if path.name == INDEX_FILE and index_file.MARKER in body:
            return Unread("It is a generated index.")
        if re.match(r'\s*\[?\s*\{\s*"', file.text):
            return Unread("It is JSON, not Markdown.", is_error=is_named)
        if file.text.startswith("#!"):
            return Unread("It is a script.", is_error=is_named)
        note = next(filter(None, (each.parse(file) for each in sources)), None)
        if note is None and source and is_markdown:
            return Unread(f"It is not a {source.kind}. {_NAME_IT}")
        if note is None and not (is_markdown or is_named):
            return Unread(_NOT_MARKDOWN)
        note = note or plain_note(file)
        return Unread(reason) if (reason := _reason_if_empty(note)) else note

    def _text_of(self, path: Path) -> str:
        """Returns a file's text with Unix line endings, and without the rules that ctxup put there."""
        try:
            parsed = read_topic(path.stem, read_file(str(path)))
        except OSError as error:
            raise CtxupError(f"It cannot be read: {error.strerror}.") from None
        if damage := [problem for problem in parsed.topic.problems if problem in DAMAGE]:
            raise CtxupError(f"It {damage[0]}.", "Repair it, then import again.")
        text = parsed.text.replace("\r\n", "\n").replace("\r", "\n")
        for markers in self._own_blocks:
            text = remove_block(text, markers)
        return text


def _reason_if_empty(note: ImportedNote) -> str:
    if not note.body.strip():
        return "It is empty, or holds only the rules that ctxup wrote."
    # One heading alone may be the whole note, as in "# Answer in British English".
    rest = re.sub(_SIGNPOST, "", note.body)
    if not rest.strip() and re.sub(r"(?m)^[ \t]*#.*", "", note.body).strip():
        return "It only refers to other files."
    return ""
