"""Checks the topics that are on disk, however they got there. This is what `ctxup memory check` reports."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ctxup.base import git
from ctxup.base.frozen import frozen
from ctxup.base.terminal_text import one_line
from ctxup.memory.model.config import CONFIG_NAME, DEFAULT_PATH
from ctxup.memory.model.folder import INDEX_FILE, decode, is_topic_file, read_file
from ctxup.memory.model.injection import injection_in
from ctxup.memory.model.topic import CONFLICTED, NOT_UTF8, Topic, read_topic, references
from ctxup.memory.store import citations, guard, index, strays
from ctxup.memory.store.discovery import roots_above
from ctxup.memory.store.location import PROJECT, Location
from ctxup.memory.store.reading import load_or_empty
from ctxup.memory.store.store import Store
from ctxup.secrets.known import known_keys
from ctxup.secrets.prose import find_leak

_GIT_SECONDS = 120
_MISTAKES_NAMED = 5
_UNTRACK_INDEX = "It is generated, so take it out of git with `git rm -f`; ctxup writes it again, ignored."
_BOOLEANS = ("", "true", "yes", "on", "false", "no", "off")


@frozen
class Finding:
    path: Path
    code: str
    message: str
    is_error: bool = True


def check(primary: Store) -> tuple[list[Finding], int]:
    """Checks the personal store, or else all of a project's. Returns the findings and the number of topics."""
    stores = [primary] if primary.scope != PROJECT else _all_of_project(primary)
    # Topics may refer to those of another store.
    names = {name for store in stores for name in store.topic_names()}
    results = [_check_store(store, names) for store in stores]
    return [finding for findings, _ in results for finding in findings], sum(count for _, count in results)


def _all_of_project(primary: Store) -> list[Store]:
    """Returns the stores at and above `primary`, and those of every package that git does not ignore."""
    host = primary.host
    roots = [primary.root, *roots_above(primary.root, host.home)]
    top = Path(roots[-1])
    found = git.files_named(host, top, (CONFIG_NAME, f"{DEFAULT_PATH}/**"))
    owners = (next((each for each in reversed(file.parents) if each.name == DEFAULT_PATH), file) for file in found)
    packages = sorted({str(each.parent) for each in owners})
    return [Store(Location(root), host, warnings=[]) for root in dict.fromkeys([*roots, *packages])]


def _check_store(store: Store, names: set[str]) -> tuple[list[Finding], int]:
    if problem := store.config.problem:
        return [Finding(Path(store.root, CONFIG_NAME), problem.code, problem.cause)], 0
    findings = [*_checks_turned_off(store), *_check_other_files(store), *_check_index(store)]
    topics: dict[str, Topic] = {}
    for name in sorted(store.topic_names()):
        path = store.folder / f"{name}.md"
        if path.is_dir() and not path.is_symlink():
            continue
        try:
            parsed = read_topic(name, read_file(str(path)))
        except OSError as error:
            findings.append(_unreadable(path, error))
            continue
        topics[name] = topic = parsed.topic
        findings += _secrets(store, path, f"{name} {parsed.text}")
        findings += (Finding(path, *each) for each in _damage(topic))
        if store.config.phrase_check and (order := injection_in(topic, parsed.text)):
            findings.append(Finding(path, "injection", f'It reads as an order to a model: "{order}". Reword it.'))
    findings += _twins(store, topics)
    for topic in topics.values():
        findings += (Finding(store.folder / f"{topic.name}.md", *each) for each in _broken_links(topic, topics, names))

    deleted = citations.deleted_files(
        store, {name: each.body for name, each in topics.items() if not each.is_retired}, _GIT_SECONDS
    )
    if deleted is None:
        findings.append(Finding(store.folder, "no_history", "git gave no answer about deleted files.", is_error=False))
    for name, files in (deleted or {}).items():
        message = f"It {citations.describe(files)}."
        findings.append(Finding(store.folder / f"{name}.md", "deleted_file", message, is_error=False))
    return findings, len(topics)


def _unreadable(path: Path, error: OSError) -> Finding:
    return Finding(path, "unreadable", f"It cannot be read: {error.strerror}. Fix or remove it.")


def _secrets(store: Store, path: Path, text: str) -> Iterator[Finding]:
    """No setting turns this off, since the pull request that adds a secret could change that setting too."""
    if known_keys(store.host.state_dir).find_in(text):
        yield Finding(path, "secret", "It holds a key that ctxup stores. Remove it, and revoke it.")
    elif secret := find_leak(text):
        yield Finding(path, "secret", f"It holds what looks like {secret}. Remove it, and revoke it.")


def _checks_turned_off(store: Store) -> Iterator[Finding]:
    if store.config.phrase_check:
        return
    if store.config.guard:
        message = '"guard.strictPatternCheck" is off, so nothing is checked for prompt injections.'
    else:
        message = '"guard.enabled" is off, so a save may hold a secret, and nothing is checked for prompt injections.'
    yield Finding(Path(store.root, CONFIG_NAME), "guard_off", message, is_error=False)


def _check_other_files(store: Store) -> Iterator[Finding]:
    """Looks for secrets in all that is not a topic, and names the notes among it."""
    others = strays.other_files(store)
    unread = {path for path in others if strays.looks_like_a_note(path, store)}
    # A change of "path" must not hide the usual folder.
    if store.default_path == DEFAULT_PATH and not (usual := Path(store.config.project, DEFAULT_PATH)).is_symlink():
        left_behind = [] if usual.is_relative_to(store.folder) else strays.files_below(usual)
        for path in (each for each in left_behind if not each.is_relative_to(store.folder)):
            others.append(path)
            unread |= {path} if is_topic_file(path.name) else set()
    for path in others:
        if path in unread:
            message = f"It is never read. A topic is a NAME.md file directly in {store.host.pretty(store.folder)}."
            yield Finding(path, "not_a_topic", message, is_error=False)
        try:
            text = decode(read_file(str(path)))[0]
        except OSError as error:
            yield replace(_unreadable(path, error), is_error=path == store.folder / INDEX_FILE)
            continue
        yield from _secrets(store, path, text)


def _check_index(store: Store) -> Iterator[Finding]:
    """An index that git does not track is only a local copy, which the next save or listing corrects."""
    path = store.folder / INDEX_FILE
    if CONFLICTED in load_or_empty(store, "index").topic.problems:
        yield Finding(path, "conflict", f"It {CONFLICTED}. {_UNTRACK_INDEX}")
    elif index.is_tracked(store) and (mistakes := index.mistakes(store)):
        told = one_line("; ".join(mistakes[:_MISTAKES_NAMED]), 500)
        more = f" (and {len(mistakes) - _MISTAKES_NAMED} more)" if len(mistakes) > _MISTAKES_NAMED else ""
        yield Finding(path, "index", f"It {told}{more}. {_UNTRACK_INDEX}")


def _twins(store: Store, topics: Mapping[str, Topic]) -> Iterator[Finding]:
    first_by_plain_name: dict[str, str] = {}
    for name in topics:
        first = first_by_plain_name.setdefault(guard.plain_name(name) or name, name)
        if first != name and not (guard.is_valid_name(first) and guard.is_valid_name(name)):
            message = f"Its name is nearly that of '{one_line(first, 100)}'. Merge the two, or rename one."
            yield Finding(store.folder / f"{name}.md", "twin", message, is_error=False)


def _damage(topic: Topic) -> Iterator[tuple[str, str, bool]]:
    for problem in topic.problems:
        yield {CONFLICTED: "conflict", NOT_UTF8: "encoding"}.get(problem, "frontmatter"), f"It {problem}.", True
    if topic.fields.get("pinned", "").partition(" #")[0].strip().lower() not in _BOOLEANS:
        yield "frontmatter", "Its `pinned` must be true or false.", True
    if not topic.name.isprintable():
        yield "name", "Its name has a character that cannot be shown. Rename the file.", True


def _broken_links(topic: Topic, topics: Mapping[str, Topic], names: set[str]) -> Iterator[tuple[str, str, bool]]:
    for older in topic.superseded_names:
        if older not in names:
            yield "supersedes", f"It supersedes '{older}', which does not exist. Correct or remove that line.", True
    if topic.name in _predecessors(topic, topics):
        yield "supersedes", "It supersedes itself, directly or through other topics. Remove that line.", True
    for newer in references(topic.fields.get("superseded_by", "")):
        if newer not in names:
            yield "supersedes", f"It is superseded by '{newer}', which does not exist. Correct that line.", True


def _predecessors(topic: Topic, topics: Mapping[str, Topic]) -> set[str]:
    """Returns every topic that this one supersedes, directly or not."""
    found: set[str] = set()
    waiting = list(topic.superseded_names)
    while waiting:
        if (name := waiting.pop()) in topics and name not in found:
            found.add(name)
            waiting += topics[name].superseded_names
    return found
