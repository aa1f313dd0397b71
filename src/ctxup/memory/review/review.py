"""Gathers a library's findings, and applies the fix of one."""

import os
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from ctxup.base import git
from ctxup.base.project_root import find_root
from ctxup.base.terminal_text import plural
from ctxup.formats.blocks import Markers
from ctxup.memory.importers.removed import removed_origins
from ctxup.memory.importers.source import digest
from ctxup.memory.model.bans import banned_commands
from ctxup.memory.model.command_trigger import Commands, CommandTrigger
from ctxup.memory.model.frontmatter import with_fields
from ctxup.memory.model.injection import find_injection, injection_in
from ctxup.memory.model.lesson import Lesson
from ctxup.memory.model.summary import origins
from ctxup.memory.model.topic import Topic, short
from ctxup.memory.review.corrections import PastPrompt, corrections_in
from ctxup.memory.review.dismissed import dismiss, dismissed_keys
from ctxup.memory.review.finding import (
    CORRECTION,
    DUPLICATE,
    RULE,
    STALE,
    UNTRIGGERED,
    UNUSED,
    ReviewFinding,
)
from ctxup.memory.review.likeness import alike_groups, compared_text, distinctive_words, merged_text
from ctxup.memory.review.rule_files import FileBan, packages_with_rules, project_files, read_bans
from ctxup.memory.review.unused import unused_topics
from ctxup.memory.store import citations
from ctxup.memory.store.location import EDITOR, PACKAGE, PROJECT, WORKTREE
from ctxup.memory.store.reading import load, load_or_empty
from ctxup.memory.store.store import Store
from ctxup.memory.store.writer import Writer
from ctxup.secrets.prose import find_leak

_GIT_SECONDS = 20
_MAX_CORRECTIONS, _MAX_CANDIDATES = 20, 500
# A correction counts as saved if some topic has this share of its words.
_SAVED = 0.75
_RULE_ANCHOR = "#rule-"


class Review:
    """Reviews `stores`, the primary one first. `store_at` opens the store of a folder, whether or not it exists.

    `user_rules` are the user's rule files and folders, whose bans go to `personal`. `own_blocks` are the markers of
    the rules that ctxup writes.
    """

    def __init__(
        self,
        stores: Sequence[Store],
        personal: Store | None,
        store_at: Callable[[str], Store],
        user_rules: Sequence[Path],
        own_blocks: Sequence[Markers],
        *,
        dry_run: bool,
    ) -> None:
        self._stores = stores
        self._own = [store for store in stores if store.kind not in (EDITOR, WORKTREE) and _can_change(store)]
        self._personal = personal
        self._store_at = store_at
        self._user_rules = user_rules
        self._own_blocks = own_blocks
        self._dry_run = dry_run
        self._host = stores[0].host
        self._loaded: dict[str, list[Topic]] = {}

    def findings(
        self, kinds: Collection[str], prompts: Iterable[PastPrompt] = (), *, with_dismissed: bool = False
    ) -> list[ReviewFinding]:
        finders: dict[str, Callable[[], Iterable[ReviewFinding]]] = {
            RULE: lambda: self._rules(with_removed=with_dismissed),
            CORRECTION: lambda: self._corrections(prompts),
            UNTRIGGERED: self._untriggered,
            DUPLICATE: self._duplicates,
            STALE: self._stale,
            UNUSED: self._unused,
        }
        hidden = set() if with_dismissed else dismissed_keys(self._host)
        found = [each for kind in finders if kind in kinds for each in finders[kind]() if each.key not in hidden]
        beyond = [each for each in found if each.kind == CORRECTION][_MAX_CORRECTIONS:]
        return [each for each in found if each not in beyond]

    def accept(self, finding: ReviewFinding) -> str:
        """Applies the fix, and returns the name of the topic that it saved or retired."""
        store, writer = finding.store, Writer(finding.store, dry_run=self._dry_run)
        if finding.kind in (RULE, CORRECTION):
            lesson = Lesson(
                finding.text, prevention=finding.text, commands=finding.commands or None, imported_from=finding.origin
            )
            return writer.save_lesson(lesson).name
        name, *others = finding.topics
        if finding.kind == UNTRIGGERED:
            before = load(store, name)
            writer.rewrite(before, with_fields(before.text, {"commands": finding.commands}))
        elif finding.kind == DUPLICATE:
            before = load(store, name)
            writer.rewrite(before, merged_text(before, [load(store, other).topic for other in others]))
            for other in others:
                writer.retire(other, name)
        else:
            writer.deprecate(name)
        return name

    def dismiss(self, finding: ReviewFinding) -> None:
        if not self._dry_run:
            dismiss(self._host, finding.key)

    def _topics(self, store: Store) -> list[Topic]:
        """Returns all of a store's topics, but those that a model must not be shown."""
        if store.folder_path not in self._loaded:
            files = (load_or_empty(store, name) for name in sorted(store.topic_names()))
            safe = (each for each in files if not (store.config.phrase_check and injection_in(each.topic, each.text)))
            self._loaded[store.folder_path] = [each.topic for each in safe if each.text]
        return self._loaded[store.folder_path]

    def _active(self, store: Store) -> list[Topic]:
        """Leaves out damaged topics too, which are for `memory check`."""
        replaced = {name for topic in self._topics(store) for name in topic.superseded_names}
        return [each for each in self._topics(store) if not (each.is_retired or each.problems or each.name in replaced)]

    # Proposed lessons

    @cached_property
    def _bans(self) -> dict[Store, list[FileBan]]:
        """The bans in rule files, by the store that they belong in."""
        primary, found = self._stores[0], {}
        if not primary.is_personal:
            top = Path(find_root(primary.project, self._host.home) or primary.project)
            is_project = primary.kind == PROJECT
            outer = [str(top)] if is_project else []
            for root in dict.fromkeys([*outer, primary.project, *(packages_with_rules(primary) if is_project else [])]):
                store = primary if root == primary.project else self._store_at(root)
                bans = read_bans(store, project_files(root), self._own_blocks, top)
                found[store] = self._without_ignored(bans) if is_project else bans
        if self._personal:
            found[self._personal] = read_bans(self._personal, self._user_rules, self._own_blocks, None)
        return found

    def _without_ignored(self, bans: list[FileBan]) -> list[FileBan]:
        """A lesson in a project gets committed, so it must not come from a file that git ignores."""
        private = {path for path in {each.path for each in bans} if git.ignores(self._host, path)}
        for path in sorted(private):
            self._stores[0].warnings.append(
                f"git ignores {self._host.pretty(path)}, so its bans are left out. `ctxup remember` can save one."
            )
        return [each for each in bans if each.path not in private]

    def _rules(self, *, with_removed: bool) -> Iterator[ReviewFinding]:
        shared: list[str] = []
        for store, bans in self._bans.items():
            if not (bans and _can_change(store)):
                continue
            removed = {
                origin for value in (() if with_removed else removed_origins(store)) for origin in origins(value)
            }
            saved = {origin for topic in self._topics(store) for origin in origins(topic.imported_from)}
            known = [*self._triggers_for(store), *([] if store.is_personal else shared)]
            for each in bans:
                text, commands = each.ban.text, _not_paused(each.ban.commands, known)
                if not commands or find_leak(text) or find_injection(text):
                    continue
                known += commands
                # Teams often keep the same rule in each editor's file.
                stating = (other for other in bans if {*other.ban.commands} >= {*commands})
                sources = dict.fromkeys(origin for other in (each, *stating) for origin in self._origins(store, other))
                if next(iter(sources)) not in removed | saved:
                    source = f"{self._shown(each.path)}:{each.ban.line}"
                    yield ReviewFinding(RULE, store, text, (), commands, source, "; ".join(sources))
            shared = shared or known  # A package need not repeat the bans of its repository, which is first.

    def _origins(self, store: Store, found: FileBan) -> list[str]:
        """Returns the files through which an editor gets a ban, as hooks need them, with an anchor for its text."""
        anchor = _RULE_ANCHOR + digest(found.ban.text.casefold())
        if not store.is_personal:
            return [Path(os.path.relpath(found.path, store.root)).as_posix() + anchor]
        # Hooks follow a project's imports themselves. Of the user's files, only these two have imports.
        through = [found.loaded_through] if found.loaded_through.name in ("CLAUDE.md", "GEMINI.md") else []
        return [self._host.pretty(path) + anchor for path in (found.path, *through)]

    def _shown(self, path: Path) -> str:
        cwd = Path(os.path.realpath(self._host.cwd))
        is_near = path.is_relative_to(cwd) and cwd != self._host.home
        return path.relative_to(cwd).as_posix() if is_near else self._host.pretty(path)

    def _triggers_for(self, target: Store) -> list[str]:
        """Returns the triggers that reach everybody who has `target`, even those that somebody has retired."""
        beside = (each for each in self._stores if each.is_personal == target.is_personal and each.kind != PACKAGE)
        stores = [target, *(each for each in beside if each.kind != EDITOR)]
        return [
            command
            for store in stores
            for topic in self._topics(store)
            for command in _stated_or_derived_commands(topic)
        ]

    def _corrections(self, prompts: Iterable[PastPrompt]) -> Iterator[ReviewFinding]:
        primary = self._stores[0]
        if not (_can_change(primary) and (found := corrections_in(prompts, _MAX_CANDIDATES))):
            return
        topics = [topic for store in self._stores for topic in self._topics(store)]
        bans = [each.ban for bans in self._bans.values() for each in bans]
        paused = [
            *(each for topic in topics for each in _stated_or_derived_commands(topic)),
            *(each for ban in bans for each in ban.commands),
        ]
        known = [distinctive_words(text) for text in (*map(compared_text, topics), *(ban.text for ban in bans))]
        for each in found:
            if each.commands:
                is_saved = not _not_paused(each.commands, paused)
            else:
                is_saved = any(len(each.words & words) >= _SAVED * len(each.words) for words in known)
            if not (is_saved or find_leak(each.text) or find_injection(each.text)):
                source = each.where + (f", and {plural(each.times - 1, 'more time')}" if each.times > 1 else "")
                yield ReviewFinding(CORRECTION, primary, each.text, (), each.commands, source)

    # Existing topics

    def _untriggered(self) -> Iterator[ReviewFinding]:
        for store in self._own:
            for topic in self._active(store):
                if "commands" not in topic.fields and (commands := _stated_or_derived_commands(topic)):
                    yield ReviewFinding(UNTRIGGERED, store, _gist(topic), (topic.name,), commands)

    def _duplicates(self) -> Iterator[ReviewFinding]:
        for store in self._own:
            # An import keeps its topics like their sources, so those are merged there.
            own = [each for each in self._active(store) if _RULE_ANCHOR in each.imported_from or not each.imported_from]
            for group in alike_groups(own):
                text = "\n".join(f"{topic.name}: {_gist(topic)}" for topic in group)
                yield ReviewFinding(DUPLICATE, store, text, tuple(topic.name for topic in group))

    def _stale(self) -> Iterator[ReviewFinding]:
        for store in self._own:
            topics = self._active(store)
            deleted = citations.deleted_files(store, {each.name: each.body for each in topics}, _GIT_SECONDS)
            if deleted is None:
                store.warnings.append("git gave no answer about deleted files, so stale topics may be missing.")
            for topic in topics:
                if files := (deleted or {}).get(topic.name):
                    yield ReviewFinding(STALE, store, f"It {citations.describe(files)}.", (topic.name,))
                elif self._has_lost_its_rule(store, topic):
                    text = f"{topic.imported_from.partition('#')[0]} no longer says: {_gist(topic)}"
                    yield ReviewFinding(STALE, store, text, (topic.name,))

    def _has_lost_its_rule(self, store: Store, topic: Topic) -> bool:
        if _RULE_ANCHOR not in topic.imported_from:
            return False
        bans = next((bans for each, bans in self._bans.items() if each.root == store.root), None)
        own = origins(topic.imported_from)
        return bans is not None and not any(
            {*each.ban.commands} & {*topic.commands} or self._origins(store, each)[0] in own for each in bans
        )

    def _unused(self) -> Iterator[ReviewFinding]:
        for store in self._own:
            for topic, reason in unused_topics(store, self._active(store)):
                yield ReviewFinding(UNUSED, store, f"{reason} It says: {_gist(topic)}", (topic.name,))


def _can_change(store: Store) -> bool:
    return not (store.config.problem or store.config.read_only or store.config.disabled)


def _gist(topic: Topic) -> str:
    return short(topic.prevention or topic.description if topic.severity else topic.description, 200)


def _stated_or_derived_commands(topic: Topic) -> tuple[str, ...]:
    """Returns its `commands`, or those that a lesson from before triggers would get."""
    if "commands" in topic.fields or not topic.severity:
        return topic.commands
    return tuple(banned_commands(topic.title, topic.prevention))


def _not_paused(proposed: Sequence[str], existing: Sequence[str]) -> tuple[str, ...]:
    """Returns the proposed triggers whose command none of the existing ones matches."""
    triggers = [CommandTrigger(each) for each in existing]
    lines = {each: shlex.join(word for word in shlex.split(each) if not word.startswith("!")) for each in proposed}
    return tuple(each for each in proposed if not any(known.matches(Commands(lines[each])) for known in triggers))
