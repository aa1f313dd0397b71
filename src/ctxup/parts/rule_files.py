"""Chooses each editor's rule file, so that no rules load twice and none of the user's files is hidden."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.settings import RULES_FILES, is_rules_file
from ctxup.editors.base import Editor, RuleFile, Shadow
from ctxup.editors.registry import EDITORS, is_in_non_rule_folder
from ctxup.engine.reading import opened
from ctxup.formats.blocks import read_block, remove_block
from ctxup.parts.base import Installation
from ctxup.parts.nested_rules import NestedRuleFiles
from ctxup.providers.registry import PROVIDERS
from ctxup.providers.rule_text import STAMP_START
from ctxup.state.context import Context

_ROOM_FOR_STANDARD_RULES = "x" * 2000
_WAS_EMPTY = "<!-- Your own rules go here. -->\n"
_LONGEST_LINK = 1024
_MOST_LINKS = 8
_GENERATED_HEADER = re.compile(
    r"(?im)^(?:<!--|>|#)\W*(?:(?:this file (?:is|was) )?(?:auto\w*.?)?generated (?:by|from|with|file)\b"
    r"|auto\w*.?generated\b|do not edit\b.*generated|source: \.ruler/)"
)


class RuleFileChooser:
    def __init__(self, context: Context, installation: Installation, nested_files: NestedRuleFiles) -> None:
        self._context = context
        self._nested_files = nested_files
        self._installation = installation
        # Every editor asks the same questions about the same few files.
        self.text_of = cache(self._read)
        self.block_in = cache(self._find_block)
        self.is_generated = cache(self._looks_generated)
        self._own_text = cache(lambda path: self._without_blocks(self.text_of(path) or ""))
        self._link_target = cache(self._find_link_target)
        self._is_users = cache(self._holds_users_text)
        self._is_ignored = cache(lambda path: installation.policy.overlooks(context, path))
        self._would_hide = cache(self._hides_users_file)
        self._project_shadows: dict[str, list[Shadow]] = {}
        self.passed_over: dict[str, RuleFile] = {}
        """The own file of each editor that gets the rules from another editor's file instead."""
        self.refused_links: dict[str, Path] = {}
        """For each editor, a file that it would read, but that is a link to something other than rules."""
        self._project_choices: dict[str, RuleFile | None] = {}

    def choose(self, host: Host, editor: Editor) -> RuleFile | None:
        own = self._own_choice(host, editor)
        shared = self._shared_choice(host, editor, own)
        # A block that ctxup did not put there by its own choice is updated where it is.
        if own and (not shared or self._has_someone_elses_block(own.path)):
            return own
        if own:
            self.passed_over[editor.id] = own
        return shared

    def real_path(self, path: Path) -> Path:
        """The file that `path` leads to in a checkout that has symbolic links.

        With core.symlinks off, as is usual on Windows, git writes a link as a plain file that holds the target's
        name. Adding rules to that file would break the link for everybody once it is committed.
        """
        for _ in range(_MOST_LINKS):
            if (target := self._link_target(path)) is None:
                break
            path = target
        return path

    def leads_to_rules(self, path: Path) -> bool:
        """False for a link to a file that a block of Markdown could break, such as a script."""
        target = Path(os.path.realpath(self.real_path(path)))
        return target.name == path.name or is_rules_file(target) or target.is_dir()

    def _looks_generated(self, path: Path) -> bool:
        """Whether another tool writes the whole file, and so erases what we add."""
        own_text = self._own_text(path).lstrip()
        # Rulesync leaves no header.
        is_from_rulesync = bool(own_text) and (path.parent / ".rulesync" / "rules").is_dir()
        return is_from_rulesync or bool(_GENERATED_HEADER.search("\n".join(own_text[:1000].splitlines()[:3])))

    def _find_link_target(self, path: Path) -> Path | None:
        project = self._installation.project
        if project is None or not os.path.isfile(path) or os.path.islink(path):
            return None
        # Release 0.1.0 may have added a block to the link's text.
        target = self._without_blocks(_text_in(path) or "")
        if not 0 < len(target) < _LONGEST_LINK or "\n" in target or not git.records_as_link(self._context.host, path):
            return None
        return Path(os.path.normpath(path.parent / target))

    def _read(self, path: Path) -> str | None:
        """The file's text, or None if it cannot be read."""
        return _text_in(self.real_path(path))

    def _without_blocks(self, text: str) -> str:
        with contextlib.suppress(CtxupError):  # What is left then counts as the user's text.
            for provider in PROVIDERS.values():
                text = remove_block(text, provider.markers)
        return text

    def _find_block(self, path: Path) -> str | None:
        try:
            return read_block(self.text_of(path) or "", self._installation.provider.markers)
        except CtxupError:
            return None

    def _own_choice(self, host: Host, editor: Editor) -> RuleFile | None:
        if self._installation.project is None or editor.id not in self._project_choices:
            self._project_choices[editor.id] = self._best_own_file(host, editor)
        return self._project_choices[editor.id]

    def _best_own_file(self, host: Host, editor: Editor) -> RuleFile | None:
        project = self._installation.project
        others = [RuleFile(project / name) for name in editor.other_rule_files] if project else []
        usual = editor.rules(host, project, self._installation.provider.server)
        with_block = [
            file for file in (*usual, *others) if self.block_in(file.path) and not self._is_personal(file.path)
        ]
        # Prefer a file that git does not ignore.
        shareable = (file for file in usual if len(usual) > 1 and not self._is_ignored(file.path))
        candidates = list(dict.fromkeys(file.path for file in chain(with_block, shareable, usual)))
        for path in [each for each in candidates if not self.leads_to_rules(each)]:
            self.refused_links.setdefault(editor.id, path)
            candidates.remove(path)
        files = {file.path: file for file in (*others, *usual)}
        suitable = (files[path] for path in sorted(candidates, key=self._is_unsafe) if self._suits(host, editor, path))
        best = next(suitable, None)
        return best._replace(frontmatter=_WAS_EMPTY) if best and self._needs_mark(host, editor, best) else best

    def _needs_mark(self, host: Host, editor: Editor, file: RuleFile) -> bool:
        """Whether the next run would take this empty file of the user's for one that ctxup created, and choose anew."""
        if file.frontmatter or not file.path.is_file() or (self.text_of(file.path) or "").strip():
            return False
        return any(
            _is_among(file.path, (*each.winners, *each.losers), each) for each in self._all_shadows(host, editor)
        )

    def _shared_choice(self, host: Host, editor: Editor, own: RuleFile | None) -> RuleFile | None:
        project = self._installation.project
        if not (names := self._also_read_by(editor)):
            return None
        written, limit = self._files_of_other_editors, own.limit if own else None
        for path in ((project or host.home) / name for name in names):
            if path not in written or self._is_hidden(host, editor, path) or (own and self._is_unsafe(path)):
                continue
            if not limit or limit.admits(self._own_text(path) + _ROOM_FOR_STANDARD_RULES):
                return written[path]._replace(limit=limit)
        return None

    def _is_unsafe(self, path: Path) -> bool:
        """Whether rules in this file would go unread or get lost. Such a file is used only if there is no other."""
        is_broken_link = self.real_path(path) != path and self._installation.policy.uses_this_machine
        has_source = bool(self._installation.settings[RULES_FILES])
        return is_broken_link or (not has_source and self.is_generated(path))

    def _also_read_by(self, editor: Editor) -> tuple[str, ...]:
        return editor.also_reads if self._installation.project else editor.also_reads_at_home

    @cached_property
    def _files_of_other_editors(self) -> dict[Path, RuleFile]:
        peers = [
            EDITORS[each] for each in self._installation.editors_with_rules if not self._also_read_by(EDITORS[each])
        ]
        return {file.path: file for peer in peers if (file := self._own_choice(self._context.host, peer))}

    def _has_someone_elses_block(self, path: Path) -> bool:
        """The answer must be the same before and after a run has adopted the block, or a second run would differ."""
        if (block := self.block_in(path)) is None:
            return False
        begin = self._installation.provider.markers.begin
        if owned := self._context.owned_slots_in(path).get(begin):
            return owned.shared or owned.displaced is not None
        return STAMP_START not in block or begin.encode() in (git.committed_content(self._context.host, path) or b"")

    def _shadows(self, host: Host, editor: Editor) -> list[Shadow]:
        project = self._installation.project
        if project is None or editor.id not in self._project_shadows:
            self._project_shadows[editor.id] = editor.shadows(host, project)
        return self._project_shadows[editor.id]

    def _all_shadows(self, host: Host, editor: Editor) -> list[Shadow]:
        everyone = [EDITORS[peer] for peer in {*self._installation.editors_with_rules, editor.id}]
        return [shadow for each in everyone for shadow in self._shadows(host, each)]

    def _suits(self, host: Host, editor: Editor, path: Path) -> bool:
        shadows = self._all_shadows(host, editor)
        return not self._is_hidden(host, editor, path) and not any(self._would_hide(path, each) for each in shadows)

    def _is_hidden(self, host: Host, editor: Editor, path: Path) -> bool:
        return any(
            _is_among(path, shadow.losers, shadow) and any(map(self._is_taken, _counted(shadow)))
            for shadow in self._shadows(host, editor)
        )

    def _hides_users_file(self, path: Path, shadow: Shadow) -> bool:
        return (
            _is_among(path, shadow.winners, shadow)
            and not any(map(self._is_users, _counted(shadow)))
            and (any(map(self._is_users, shadow.losers)) or self._would_hide_distant(path, shadow))
        )

    def _would_hide_distant(self, path: Path, shadow: Shadow) -> bool:
        host, losers = self._context.host, list(filter(self._is_users, self._distant_losers(shadow)))
        # What a team shares is not moved for a file that only this machine has.
        if losers and (self._installation.policy.is_shared or git.tracks(host, path)):
            return any(git.tracks(host, file) for file in losers if git.root_of(file) == git.root_of(path))
        return bool(losers)

    def _distant_losers(self, shadow: Shadow) -> Iterator[Path]:
        """The files in other folders that would be hidden, unless a file beside them hides them already."""
        project = self._installation.project
        if project is None or shadow.reach == "folder":
            return
        above = project.parents if shadow.reach == "machine" else git.folders_up_to_root(project)[1:]
        names = {loser.name for loser in shadow.losers}
        below = (file for file in self._nested if file.name in names)
        for file in (*(folder / name for folder in above for name in names), *below):
            if file.is_file() and not any(self._is_users(file.with_name(each.name)) for each in shadow.winners):
                yield file

    @cached_property
    def _nested(self) -> list[Path]:
        project = self._installation.project
        return self._nested_files.below(self._context.host, project) if project else []

    def _is_personal(self, path: Path) -> bool:
        """Whether the file exists only on this machine, and the policy therefore overlooks it."""
        return path.exists() and self._is_ignored(path)

    def _is_taken(self, path: Path) -> bool:
        """Whether the file would exist even without this provider's rules."""
        others = (each.markers.begin for each in PROVIDERS.values() if each is not self._installation.provider)
        has_other = path.is_file() and any(marker in (self.text_of(path) or "") for marker in others)
        return (has_other and not self._is_personal(path)) or self._is_users(path)

    def _holds_users_text(self, path: Path) -> bool:
        """Whether it is there for anything but ctxup's blocks. An empty file is, and it hides others like any file."""
        if self._is_personal(path):
            return False
        if os.path.isdir(path):
            files = (file for file in path.rglob("*") if not file.is_dir() and not is_in_non_rule_folder(file))
            return any(map(self._is_users, files))
        text = self.text_of(path)
        if text is None or not text.strip():
            return text is None or path.is_file()
        return self._has_foreign_block(path, text) or bool(
            re.sub(r"\A---\r?\n[^\n]*\n---", "", self._own_text(path)).strip()
        )

    def _has_foreign_block(self, path: Path, text: str) -> bool:
        """Whether another installer's block is there, or comes back when ours goes. Either way the file stays."""
        if any(owned.displaced is not None for owned in self._context.owned_slots_in(path).values()):
            return True
        with contextlib.suppress(CtxupError):
            blocks = [read_block(text, provider.markers) for provider in PROVIDERS.values()]
            return any(block and STAMP_START not in block for block in blocks)
        return True


def _text_in(path: Path) -> str | None:
    try:
        with opened(path) as file:
            return file.text
    except CtxupError:
        return None


def _counted(shadow: Shadow) -> list[Path]:
    return [winner for winner in shadow.winners if not shadow.is_ignored(winner)]


def _is_among(path: Path, files_or_folders: tuple[Path, ...], shadow: Shadow) -> bool:
    return path in files_or_folders or (path.parent in files_or_folders and not shadow.files_only)
