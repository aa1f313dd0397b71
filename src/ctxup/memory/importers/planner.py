"""Plans and carries out the import of other tools' notes as topics. The sources are only read.

An imported topic records its source in `imported_from`, and a hash of its text in `import_v1`. A rerun finds the
topic by either, and updates it only while the hash shows that nobody has edited it.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.formats.blocks import Markers
from ctxup.memory.importers.decision_records import DecisionRecords
from ctxup.memory.importers.reading import Reader, Unread
from ctxup.memory.importers.record_status import number_of
from ctxup.memory.importers.record_words import simplified
from ctxup.memory.importers.registry import find_sources
from ctxup.memory.importers.removed import removed_origins
from ctxup.memory.importers.rule_files import RuleFiles
from ctxup.memory.importers.source import HASH_KEY, ORIGIN_KEY, ImportedNote, Source, digest, topic_name
from ctxup.memory.model.frontmatter import field_text, quoted, unquoted, with_fields
from ctxup.memory.model.topic import Topic, TopicFile, short
from ctxup.memory.store import guard
from ctxup.memory.store.reading import load_or_empty
from ctxup.memory.store.store import Store
from ctxup.memory.store.writer import Writer

_PRIVATE = (
    "It is a private note that is not marked as the project's. "
    "Import it with --personal, or share it with `ctxup memory add NAME --file`."
)
_REMOVED = "Its topic was removed. To import it anyway, pass --again."

Action = Literal["add", "update", "unchanged", "keep", "skip", "refuse"]


@frozen
class ImportStep:
    """What the import does with one file."""

    path: Path
    action: Action
    kind: str = "note"
    store: Store | None = None
    name: str = ""
    text: str = ""
    reason: str = ""
    """Why it is left, or what the user should know about a note that is imported."""
    replaces: TopicFile | None = None

    @property
    def writes(self) -> bool:
        return self.action in ("add", "update")


class OtherSource(NamedTuple):
    path: Path
    kind: str
    notes: int


class _Found(NamedTuple):
    path: Path
    note: ImportedNote
    store: Store
    origin: str
    was_asked_for: bool


class Importer:
    """Plans imports into `target`. Notes about the user go to `personal`, which may be the same store.

    `own_blocks` are the markers of the rules that ctxup writes. With `again`, removed topics come back.
    """

    def __init__(self, target: Store, personal: Store, own_blocks: Sequence[Markers], *, again: bool = False) -> None:
        self._target = target
        self._personal = target if target.is_personal else personal
        self._again = again
        self._reader = Reader(target.host, Path(target.project), {target.folder}, own_blocks)

    def plan(self, paths: Sequence[Path]) -> list[ImportStep]:
        """Decides what to do with each file in `paths`, or with none, in the project's folders of decision records."""
        if paths:
            return self._plan(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))
        return self._plan({path: kind for path, kind in self._found().items() if kind.is_imported_unasked})

    def other_sources(self) -> list[OtherSource]:
        """Returns what the project has that an import takes only if it is named, and has not taken yet."""
        others = [path for path, kind in self._found().items() if not kind.is_imported_unasked]
        new = [step for step in self._plan(dict.fromkeys(others)) if step.action in ("add", "update", "refuse")]
        by_source = {path: [step for step in new if step.path.is_relative_to(path)] for path in others}
        return [OtherSource(path, steps[0].kind, len(steps)) for path, steps in by_source.items() if steps]

    def _found(self) -> dict[Path, Source]:
        return {} if self._target.is_personal else find_sources(self._target.root)

    def _plan(self, sources: Mapping[Path, Source | None]) -> list[ImportStep]:
        read = {path: result for top, source in sources.items() for path, result in self._reader.read(top, source)}
        steps: list[ImportStep] = []
        found: list[_Found] = []
        for path, note in (read | self._neighbours(read)).items():
            if isinstance(note, Unread):
                steps.append(ImportStep(path, "refuse" if note.is_error else "skip", reason=note.reason))
            elif note.private and not self._target.is_personal:
                steps.append(ImportStep(path, "skip", note.kind, reason=_PRIVATE))
            else:
                store = self._personal if note.personal else self._target
                found.append(_Found(path, note, store, _origin(path, store, note), was_asked_for=path in read))
        for store in dict.fromkeys((self._target, self._personal)):
            if notes := [each for each in found if each.store is store]:
                steps += _plan_for(store, notes, again=self._again)
        return [step for step in steps if step.path in read]

    def _neighbours(self, read: Mapping[Path, ImportedNote | Unread]) -> dict[Path, ImportedNote | Unread]:
        """A record's status can depend on the other records in its folder, so they are read too."""
        records = (path for path, note in read.items() if getattr(note, "kind", "") == DecisionRecords.kind)
        beside = (path for folder in sorted({each.parent for each in records}) for path in sorted(folder.glob("*.md")))
        return {path: self._reader.read_file(path, DecisionRecords()) for path in beside if path not in read}


def apply(steps: Sequence[ImportStep]) -> list[ImportStep]:
    """Writes the planned topics. Returns the steps, with any that failed turned into refusals."""
    done = []
    for step in steps:
        try:
            if step.store and step.replaces and step.writes:
                Writer(step.store).rewrite(step.replaces, step.text)
            elif step.store and step.writes:
                Writer(step.store).save(step.name, step.text, replace=False)
            done.append(step)
        except CtxupError as error:
            done.append(replace(step, action="refuse", reason=str(error)))
    return done


def _origin(path: Path, store: Store, note: ImportedNote) -> str:
    """Identifies a source. A path outside the project is hashed, because the topic will be committed."""
    if path.is_relative_to(store.root):
        return path.relative_to(store.root).as_posix()
    if store.is_personal and note.kind == RuleFiles.kind:
        return store.host.pretty(path)  # Hooks need it, to tell which editors load the file.
    return f"{path.name}@{digest(store.host.pretty(path.parent))}"


def _plan_for(store: Store, notes: list[_Found], *, again: bool) -> Iterator[ImportStep]:
    existing = {name: load_or_empty(store, name) for name in store.topic_names()}
    names = _choose_names(store, notes, existing)
    new = [each for each in notes if each.was_asked_for and names[each] not in existing]
    origins = removed_origins(store) if new and not again else set()
    removed = {each.path for each in new if _as_stored(each.origin) in origins}
    yield from (ImportStep(each.path, "skip", each.note.kind, reason=_REMOVED) for each in new if each.path in removed)
    notes = [each for each in notes if names[each] in existing or (each.was_asked_for and each.path not in removed)]
    steps = list(_steps(store, {each: names[each] for each in notes}, existing))
    # No topic may refer to one that will not exist.
    if refused := {step.name for step in steps if step.action == "refuse" and step.name not in existing}:
        others = {each: names[each] for each in notes if names[each] not in refused}
        steps = [*_steps(store, others, existing), *(step for step in steps if step.name in refused)]
    yield from steps


def _steps(store: Store, names: dict[_Found, str], existing: dict[str, TopicFile]) -> Iterator[ImportStep]:
    supersedes, superseded_by = _links(list(names), names)
    writer, file_names = Writer(store), store.file_names()
    for each, name in names.items():
        text = render(each.note, each.origin, supersedes[name], superseded_by[name])
        remark = "It is pinned. " * each.note.pinned + each.note.remark
        step = ImportStep(each.path, "add", each.note.kind, store, name, text, remark.strip())
        if name in existing:
            step = _compared(step, existing[name])
        try:
            if step.writes:
                writer.checked(name, step.text)
            if step.action == "add":
                guard.check_new_name(name, file_names)
        except CtxupError as error:
            step = replace(step, action="refuse", reason=str(error))
        yield step


def _choose_names(store: Store, notes: list[_Found], existing: dict[str, TopicFile]) -> dict[_Found, str]:
    """Names each note's topic. An earlier import of it is found even if the topic or the source was renamed."""
    origins = {name: loaded.topic.fields.get(ORIGIN_KEY, "") for name, loaded in existing.items()}
    by_origin = {origin: name for name, origin in origins.items()}
    sources = {"", *(_as_stored(each.origin) for each in notes)}
    by_body = {
        existing[name].topic.body.strip(): name
        for name, origin in origins.items()
        if origin not in sources and not os.path.exists(os.path.join(store.root, origin))
    }
    names: dict[_Found, str] = {}
    taken = {name for name, origin in origins.items() if origin} | {"index", "readme"}
    for each in notes:
        preferred = each.note.name
        choices = (preferred, topic_name(f"{each.path.parent.name}-{preferred}"), f"{preferred}-{digest(each.origin)}")
        name = by_origin.get(_as_stored(each.origin)) or by_body.pop(each.note.body.strip(), None)
        names[each] = name or next((choice for choice in choices if choice not in taken), choices[-1])
        taken.add(names[each])
    return names


def _as_stored(origin: str) -> str:
    return unquoted(quoted(origin))


def _links(notes: list[_Found], names: dict[_Found, str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Returns what each topic supersedes, and what supersedes it. Records often state only one of the two."""
    known: dict[tuple[Path, str], str] = {}
    anywhere: dict[str, list[str]] = {}
    for each in notes:
        # A record may be a folder's `README.md`.
        path = each.path.parent if each.path.stem.lower() in ("readme", "index") else each.path.with_suffix("")
        for key in (simplified(path.name), number_of(path.name)):
            known.setdefault((path.parent, key), names[each])
            anywhere.setdefault(key, []).append(names[each])

    def resolved(each: _Found, references: tuple[str, ...]) -> Iterator[str]:
        for reference in map(simplified, references):
            for key in filter(None, (reference, number_of(reference))):
                # Retired records are often moved into a folder of their own.
                unique = anywhere[key] if len(anywhere.get(key, ())) == 1 else [""]
                if name := known.get((each.path.parent, key), unique[0]):
                    yield name
                    break

    pairs = {(names[each], newer) for each in notes for newer in resolved(each, each.note.superseded_by)}
    for each in notes:
        if each.note.is_adopted:
            pairs |= {(older, names[each]) for older in resolved(each, each.note.supersedes)}
    supersedes: dict[str, list[str]] = {name: [] for name in names.values()}
    superseded_by: dict[str, list[str]] = {name: [] for name in names.values()}
    for older, newer in sorted(pairs):
        if older != newer:
            supersedes[newer].append(older)
            superseded_by[older].append(newer)
    return supersedes, superseded_by


def render(note: ImportedNote, origin: str, supersedes: list[str], superseded_by: list[str]) -> str:
    """Returns the text of a note's topic."""
    fields: dict[str, str | Sequence[str]] = {
        "description": short(note.description, 300),
        "status": "superseded" if superseded_by else note.status,
        "supersedes": ", ".join(supersedes),
        "superseded_by": ", ".join(superseded_by),
        "keywords": note.keywords,
        "paths": note.paths,
        "pinned": "true" if note.pinned else "",
    }
    lines = "".join(field_text(key, value) for key, value in fields.items() if value)
    text = f"---\n{lines}{note.other_fields}{field_text(ORIGIN_KEY, origin)}---\n\n{note.body.strip()}\n"
    return with_fields(text, {HASH_KEY: _hash_of(text)})


def is_unedited(text: str) -> bool:
    """Whether a topic is still as an import wrote it."""
    return Topic("", text).fields.get(HASH_KEY) == _hash_of(text)


def _hash_of(text: str) -> str:
    """Hashes a topic, ignoring its pin, its source's name and its line endings."""
    return "sha-" + digest(
        with_fields(text.replace("\r\n", "\n"), dict.fromkeys((ORIGIN_KEY, HASH_KEY, "pinned"), "")).strip()
    )


def _compared(step: ImportStep, present: TopicFile) -> ImportStep:
    """Decides what to do when the note's topic exists."""
    recorded = present.topic.fields.get(HASH_KEY)
    origin = Topic("", step.text).fields[ORIGIN_KEY]
    if recorded == _hash_of(step.text):
        # Hooks must know where a rule file is now, to tell which editors load it.
        if step.kind == RuleFiles.kind and present.topic.fields.get(ORIGIN_KEY) != origin:
            return replace(
                step, action="update", text=with_fields(present.text, {ORIGIN_KEY: origin}), replaces=present
            )
        return replace(step, action="unchanged", reason="")
    if not is_unedited(present.text):
        reason = "Both it and its source have changed." if recorded else "A topic already has this name."
        return replace(step, action="keep", reason=reason)
    text = with_fields(step.text, {"pinned": "true" if present.topic.pinned else ""})
    return replace(step, action="update", text=text, reason="", replaces=present)
