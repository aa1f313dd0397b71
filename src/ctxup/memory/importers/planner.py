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
from ctxup.memory.importers import decision_records
from ctxup.memory.importers.registry import parse_any
from ctxup.memory.importers.source import ImportedNote, Source, digest, topic_name
from ctxup.memory.model.folder import read_file
from ctxup.memory.model.frontmatter import quoted, with_fields
from ctxup.memory.model.topic import CONFLICTED, NOT_UTF8, Topic, TopicFile, read_topic, short
from ctxup.memory.store import guard
from ctxup.memory.store.reading import load_or_empty
from ctxup.memory.store.store import Store
from ctxup.memory.store.writer import Writer

_ORIGIN = "imported_from"
_HASH = "import_v1"
_NOT_NOTES = ("readme", "index", "toc", "template")

Action = Literal["add", "update", "unchanged", "keep", "refuse"]


@frozen
class ImportStep:
    """What the import does with one note."""

    path: Path
    action: Action
    kind: str = "note"
    store: Store | None = None
    name: str = ""
    text: str = ""
    reason: str = ""
    replaces: TopicFile | None = None

    @property
    def writes(self) -> bool:
        return self.action in ("add", "update")


class _Found(NamedTuple):
    path: Path
    note: ImportedNote
    store: Store
    origin: str
    was_asked_for: bool


def plan(sources: Mapping[Path, Source | None], project: Store | None, personal: Store) -> list[ImportStep]:
    """Decides what to do with each note. With no `project`, everything goes to the personal store.

    `sources` gives the kind of each file or folder, or None to let each file's content decide.
    """
    steps: list[ImportStep] = []
    found: list[_Found] = []
    own_folders = {store.folder for store in (project, personal) if store}
    files = {path: source for top, source in sources.items() for path in _files(top) if path.parent not in own_folders}
    # A record's status can depend on its neighbours, so they are read even if only that one was named.
    folders = {path.parent for path, source in files.items() if not source and decision_records.number_of(path.stem)}
    neighbours = [path for folder in sorted(folders) for path in sorted(folder.glob("*.md")) if path not in files]
    for path, source in (files | dict.fromkeys(neighbours, decision_records.DecisionRecords())).items():
        try:
            for note in _read_notes(path, source):
                store = personal if note.personal or project is None else project
                found.append(_Found(path, note, store, _origin(path, store), was_asked_for=path in files))
        except CtxupError as error:
            steps.append(ImportStep(path, "refuse", reason=str(error)))
    for store in filter(None, (project, personal)):
        if notes := [each for each in found if each.store is store]:
            steps += _plan_for(store, notes)
    return [step for step in steps if step.path in files]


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


def _files(path: Path) -> Iterator[Path]:
    path = Path(os.path.realpath(path))
    if not path.is_dir():
        yield path
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "node_modules")
        for file in (Path(folder, name) for name in sorted(names) if name[0] != "."):
            words = topic_name(file.stem).split("-")
            is_index_or_template = words[-1] in _NOT_NOTES and all(
                w.isdigit() or w in ("adr", "madr") for w in words[:-1]
            )
            if file.suffix.lower() in (".md", ".markdown") and not is_index_or_template:
                yield file


def _read_notes(path: Path, source: Source | None) -> list[ImportedNote]:
    try:
        parsed = read_topic(path.stem, read_file(str(path)))
    except OSError as error:
        raise CtxupError(f"It cannot be read: {error.strerror}.") from None
    if damage := [problem for problem in parsed.topic.problems if problem in (CONFLICTED, NOT_UTF8)]:
        raise CtxupError(f"It {damage[0]}.", "Repair it, then import again.")
    if not parsed.topic.body.strip():
        return []
    if source is None:
        return parse_any(path, parsed.topic, parsed.text)
    return source.parse(path, parsed.text, is_known=True) or []


def _origin(path: Path, store: Store) -> str:
    """Identifies a source. A path outside the project is hashed, because the topic will be committed."""
    if path.is_relative_to(store.root):
        return path.relative_to(store.root).as_posix()
    return f"{path.name}@{digest(store.host.pretty(path.parent))}"


def _plan_for(store: Store, notes: list[_Found]) -> Iterator[ImportStep]:
    existing = {name: load_or_empty(store, name) for name in store.topic_names()}
    names = _choose_names(notes, existing)
    notes = [each for each in notes if each.was_asked_for or names[each] in existing]
    supersedes, superseded_by = _links(notes, {each: names[each] for each in notes})
    for each in notes:
        name = names[each]
        text = render(each.note, each.origin, supersedes[name], superseded_by[name])
        step = ImportStep(each.path, "add", each.note.kind, store, name, text)
        if name in existing:
            step = _compared(step, existing[name])
        try:
            if step.writes:
                Writer(store).checked(name, step.text)
            if step.action == "add":
                guard.check_new_name(name, store.file_names())
        except CtxupError as error:
            step = replace(step, action="refuse", reason=str(error))
        yield step


def _choose_names(notes: list[_Found], existing: dict[str, TopicFile]) -> dict[_Found, str]:
    """Names each note's topic. An earlier import of it is found even if the topic or the source was renamed."""
    origins = {name: loaded.topic.fields.get(_ORIGIN, "") for name, loaded in existing.items()}
    by_origin = {origin: name for name, origin in origins.items()}
    sources = {_as_stored(each.origin) for each in notes}
    by_body = {existing[name].topic.body.strip(): name for name in existing if origins[name] not in {"", *sources}}
    names: dict[_Found, str] = {}
    taken = {name for name, origin in origins.items() if origin} | {"index"}
    for each in notes:
        name = by_origin.get(_as_stored(each.origin)) or by_body.pop(each.note.body.strip(), None)
        names[each] = name or (f"{each.note.name}-{digest(each.origin)}" if each.note.name in taken else each.note.name)
        taken.add(names[each])
    return names


def _as_stored(origin: str) -> str:
    return quoted(origin).strip("'\"")


def _links(notes: list[_Found], names: dict[_Found, str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Returns what each topic supersedes, and what supersedes it. Records often state only one of the two."""
    known: dict[tuple[Path | None, str], str] = {}
    for each in notes:
        for key in (each.path.stem.lower(), decision_records.number_of(each.path.stem)):
            known.setdefault((each.path.parent, key), names[each])
        known.setdefault((None, each.path.stem.lower()), names[each])

    def resolved(each: _Found, references: tuple[str, ...]) -> Iterator[str]:
        for reference in map(str.lower, references):
            keys = (
                (each.path.parent, reference),
                (None, reference),
                (each.path.parent, decision_records.number_of(reference)),
            )
            yield from [known[key] for key in keys if key[1] and key in known][:1]

    pairs = {(names[each], newer) for each in notes for newer in resolved(each, each.note.superseded_by)}
    for each in notes:
        if not each.note.description.startswith(("Proposed: ", "Rejected: ")):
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
    fields = {
        "description": short(note.description, 300),
        "status": "superseded" if superseded_by else note.status,
        "supersedes": ", ".join(supersedes),
        "superseded_by": ", ".join(superseded_by),
        "keywords": note.keywords,
        _ORIGIN: origin,
    }
    lines = "".join(f"{key}: {quoted(value)}\n" for key, value in fields.items() if value)
    text = f"---\n{lines}---\n\n{note.body.strip()}\n"
    return with_fields(text, {_HASH: _hash_of(text)})


def is_unedited(text: str) -> bool:
    """Whether a topic is still as an import wrote it."""
    return Topic("", text).fields.get(_HASH) == _hash_of(text)


def _hash_of(text: str) -> str:
    """Hashes a topic, ignoring its pin, its source's name and its line endings."""
    return "sha-" + digest(
        with_fields(text.replace("\r\n", "\n"), dict.fromkeys((_ORIGIN, _HASH, "pinned"), "")).strip()
    )


def _compared(step: ImportStep, present: TopicFile) -> ImportStep:
    """Decides what to do when the note's topic exists."""
    recorded = present.topic.fields.get(_HASH)
    if recorded == _hash_of(step.text):
        return replace(step, action="unchanged")
    if not is_unedited(present.text):
        reason = "Both it and its source have changed." if recorded else "A topic already has this name."
        return replace(step, action="keep", reason=reason)
    text = with_fields(step.text, {"pinned": "true"}) if present.topic.pinned else step.text
    return replace(step, action="update", text=text, replaces=present)
