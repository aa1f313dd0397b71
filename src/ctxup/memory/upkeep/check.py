"""Checks the topics that are on disk, however they got there. This is what `ctxup memory check` reports."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ctxup.base import git
from ctxup.base.frozen import frozen
from ctxup.memory.model.config import CONFIG_NAME, DEFAULT_PATH
from ctxup.memory.model.folder import INDEX_FILE, is_topic_file, read_file
from ctxup.memory.model.injection import injection_in
from ctxup.memory.model.topic import CONFLICTED, NOT_UTF8, Topic, read_topic, references
from ctxup.memory.store import citations
from ctxup.memory.store.discovery import Location, roots_above
from ctxup.memory.store.store import Store
from ctxup.secrets.known import known_keys
from ctxup.secrets.prose import find_leak

_GIT_SECONDS = 120
_BOOLEANS = ("", "true", "yes", "on", "false", "no", "off")


@frozen
class Finding:
    path: Path
    code: str
    message: str
    is_error: bool = True


def check(primary: Store) -> tuple[list[Finding], int]:
    """Checks the personal store, or else all of a project's. Returns the findings and the number of topics."""
    stores = [primary] if primary.is_personal else _all_of_project(primary)
    # Topics may refer to those of another store.
    names = {name for store in stores for name in store.topic_names()}
    results = [_check_store(store, names) for store in stores]
    return [finding for findings, _ in results for finding in findings], sum(count for _, count in results)


def _all_of_project(primary: Store) -> list[Store]:
    """Returns the stores at and above `primary`, and those of every package that git does not ignore."""
    host = primary.host
    roots = [primary.root, *roots_above(primary.root, host.home)]
    files = git.files_named(host, Path(roots[-1]), (CONFIG_NAME, f"{DEFAULT_PATH}/*.md"))
    packages = sorted(str(file.parent if file.name == CONFIG_NAME else file.parent.parent) for file in files)
    return [Store(Location(root), host, warnings=[]) for root in dict.fromkeys([*roots, *packages])]


def _check_store(store: Store, names: set[str]) -> tuple[list[Finding], int]:
    if problem := store.config.problem:
        return [Finding(Path(store.root, CONFIG_NAME), problem.code, problem.cause)], 0
    findings: list[Finding] = []
    topics: dict[str, Topic] = {}
    for file_name in sorted(store.file_names()):
        path = store.folder / file_name
        if not (is_topic_file(file_name) or file_name == INDEX_FILE) or (path.is_dir() and not path.is_symlink()):
            continue
        try:
            parsed = read_topic(file_name[:-3], read_file(str(path)))
        except OSError as error:
            findings.append(Finding(path, "unreadable", f"It cannot be read: {error.strerror}. Fix or remove it."))
            continue
        topic, text = parsed.topic, parsed.text
        if known_keys(store.host.state_dir).find_in(text):
            findings.append(Finding(path, "secret", "It holds a key that ctxup stores. Remove it, and revoke it."))
        elif store.config.guard and (secret := find_leak(text)):
            findings.append(Finding(path, "secret", f"It holds what looks like {secret}. Remove it, and revoke it."))
        if file_name == INDEX_FILE:
            if CONFLICTED in topic.problems:
                findings.append(Finding(path, "conflict", f"It {CONFLICTED}. Delete it; the next save writes it."))
            continue
        topics[topic.name] = topic
        findings += (Finding(path, *each) for each in _damage(topic))
        if store.config.phrase_check and (order := injection_in(topic, text)):
            findings.append(Finding(path, "injection", f'It reads as an order to a model: "{order}". Reword it.'))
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
