"""Plans and carries out the import of other tools' notes as topics. The sources are only read.

An imported topic records its source in `imported_from`, and a hash of its text in `import_v1`. A rerun finds the
topic by either, and updates it only while the hash shows that nobody has edited it.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.memory import auto_memory, decision_records, guard
from ctxup.memory.folder import is_topic_file, read_file
from ctxup.memory.frontmatter import quoted, with_fields
from ctxup.memory.import_note import ImportedNote, digest, topic_name
from ctxup.memory.import_sources import AUTO_MEMORY, DECISION_RECORD, ImportSource
from ctxup.memory.store import Memory, Reading
from ctxup.memory.topic import CONFLICTED, NOT_UTF8, Topic, read_topic, short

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
    memory: Memory | None = None
    name: str = ""
    text: str = ""
    reason: str = ""
    replaces: Reading | None = None

    @property
    def writes(self) -> bool:
        return self.action in ("add", "update")


class _Found(NamedTuple):
    path: Path
    note: ImportedNote
    memory: Memory
    origin: str
    is_wanted: bool


def plan(sources: Sequence[ImportSource], project: Memory | None, personal: Memory) -> list[ImportStep]:
    """Decides what to do with each note. With no `project`, everything goes to the personal memory."""
    steps: list[ImportStep] = []
    found: list[_Found] = []
    own_folders = {memory.folder for memory in (project, personal) if memory}
    files = {path: source.kind for source in sources for path in _files(source.path) if path.parent not in own_folders}
    # A record's status can depend on its neighbours, so they are read even if only that one was named.
    folders = {path.parent for path, kind in files.items() if not kind and decision_records.number_of(path.stem)}
    neighbours = [path for folder in sorted(folders) for path in sorted(folder.glob("*.md")) if path not in files]
    for path, kind in (files | dict.fromkeys(neighbours, DECISION_RECORD)).items():
        try:
            for note in _read_notes(path, kind):
                memory = personal if note.personal or project is None else project
                found.append(_Found(path, note, memory, _origin(path, memory), is_wanted=path in files))
        except CtxupError as error:
            steps.append(ImportStep(path, "refuse", reason=str(error)))
    for memory in filter(None, (project, personal)):
        if notes := [each for each in found if each.memory is memory]:
            steps += _plan_for(memory, notes)
    return [step for step in steps if step.path in files]


def apply(steps: Sequence[ImportStep]) -> list[ImportStep]:
    """Writes the planned topics. Returns the steps, with any that failed turned into refusals."""
    done = []
    for step in steps:
        try:
            if step.memory and step.replaces and step.writes:
                step.memory.rewrite(step.replaces, step.text)
            elif step.memory and step.writes:
                step.memory.save(step.name, step.text, replace=False)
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
            is_about_the_others = words[-1] in _NOT_NOTES and all(
                w.isdigit() or w in ("adr", "madr") for w in words[:-1]
            )
            if file.suffix.lower() in (".md", ".markdown") and not is_about_the_others:
                yield file


def _read_notes(path: Path, kind: str) -> list[ImportedNote]:
    try:
        topic, text = read_topic(path.stem, read_file(str(path)))
    except OSError as error:
        raise CtxupError(f"It cannot be read: {error.strerror}.") from None
    if damage := [problem for problem in topic.problems if problem in (CONFLICTED, NOT_UTF8)]:
        raise CtxupError(f"It {damage[0]}.", "Repair it, then import again.")
    if not topic.body.strip():
        return []
    beside_index = path.with_name(f"{auto_memory.INDEX_STEM}.md").exists()
    if kind == AUTO_MEMORY or (not kind and (beside_index or auto_memory.note_type(topic))):
        return auto_memory.parse(path.stem, text)
    if record := decision_records.parse(path.stem, text, among_records=bool(kind)):
        return [record]
    if kind:
        return []
    name = topic_name(path.stem)
    return [ImportedNote(name, topic.full_description, topic.body, status=topic.status, keywords=topic.keywords)]


def _origin(path: Path, memory: Memory) -> str:
    """Identifies a source. A path outside the project is hashed, because the topic will be committed."""
    if path.is_relative_to(memory.layer.root):
        return path.relative_to(memory.layer.root).as_posix()
    return f"{path.name}@{digest(memory.host.pretty(path.parent))}"


def _plan_for(memory: Memory, notes: list[_Found]) -> Iterator[ImportStep]:
    existing = _existing_topics(memory)
    names = _choose_names(notes, existing)
    notes = [each for each in notes if each.is_wanted or names[each] in existing]
    supersedes, superseded_by = _links(notes, {each: names[each] for each in notes})
    for each in notes:
        name = names[each]
        text = render(each.note, each.origin, supersedes[name], superseded_by[name])
        step = ImportStep(each.path, "add", each.note.kind, memory, name, text)
        if name in existing:
            step = _compared(step, existing[name])
        try:
            if step.writes:
                memory.checked(name, step.text)
            if step.action == "add":
                guard.check_new_name(name, memory.file_names())
        except CtxupError as error:
            step = replace(step, action="refuse", reason=str(error))
        yield step


def _existing_topics(memory: Memory) -> dict[str, Reading]:
    found = {}
    for name in (file[:-3] for file in memory.file_names() if is_topic_file(file)):
        try:
            found[name] = Reading(*read_topic(name, read_file(str(memory.folder / f"{name}.md"))))
        except OSError:
            found[name] = Reading(Topic(name, ""), "")
    return found


def _choose_names(notes: list[_Found], existing: dict[str, Reading]) -> dict[_Found, str]:
    """Gives each note the topic that it was imported as, even if that or the source was renamed, or else a name."""
    origins = {name: reading.topic.fields.get(_ORIGIN, "") for name, reading in existing.items()}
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


def _compared(step: ImportStep, present: Reading) -> ImportStep:
    """Decides what to do when the note's topic exists."""
    recorded = present.topic.fields.get(_HASH)
    if recorded == _hash_of(step.text):
        return replace(step, action="unchanged")
    if not is_unedited(present.text):
        reason = "Both it and its source have changed." if recorded else "A topic already has this name."
        return replace(step, action="keep", reason=reason)
    text = with_fields(step.text, {"pinned": "true"}) if present.topic.pinned else step.text
    return replace(step, action="update", text=text, replaces=present)
