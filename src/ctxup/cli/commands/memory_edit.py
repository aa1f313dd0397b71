"""The `memory` commands that change topics."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ctxup.base.errors import CtxupError, UsageError
from ctxup.cli.commands.memory import MemoryFlags, TopicName, finish
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ctxup.memory.library import Library, Store

TopicNames = Annotated[list[str], Argument(metavar="NAME...", help="The topics' names.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check that it would work, and write nothing.")]


def add(
    session: Session,
    topic: TopicName,
    where: MemoryFlags,
    file: Annotated[
        str | None, Option(metavar="PATH", help="Take the text from this file; - is standard input.")
    ] = None,
    pin: Annotated[bool, Option("--pin", help="Bring it to the start of every conversation.")] = False,
    supersedes: Annotated[str, Option(metavar="NAME", help="Retire this older topic.", show_default=False)] = "",
    replace: Annotated[bool, Option("--replace", help="Replace a topic that has this name.")] = False,
    dry_run: DryRun = False,
) -> int:
    """Save a topic from a file, standard input or your editor.

    \b
    Examples:
      ctxup memory add api-contracts --file notes.md
      echo "# Answer briefly" | ctxup memory add brevity --personal --pin
    """
    from ctxup.memory.model.topic import amended

    library, name = where.open(session, dry_run=dry_run, command="memory add"), topic.strip().removesuffix(".md")
    library.check_name(name, replace=replace)
    warn_outside_a_repository(session, library, where)
    with _text_to_add(session, name, file) as text:
        retired = library.save(name, amended(text, pin=pin, supersedes=supersedes), replace=replace)
    replaced = any(changed == name and before is not None for _, changed, before, _ in library.author.changes)
    verb = ("Would save" if dry_run else "Saved") + (" over the earlier text of" if replaced else "")
    changed = bool(library.author.changes)
    return _report(session, library, library.primary, name, verb, retired, changed=changed, replaced=replaced)


def warn_outside_a_repository(session: Session, library: "Library", where: MemoryFlags) -> None:
    from ctxup.commands.memory import starts_outside_a_repository

    if not where.project_path and starts_outside_a_repository(library):
        library.warnings.append(
            f"{session.host.pretty(session.host.cwd)} is not a git repository, so this starts a memory of its own. "
            "For a note that reaches every project, pass --personal."
        )


@contextlib.contextmanager
def _text_to_add(session: Session, name: str, file: str | None) -> Iterator[str]:
    from ctxup.commands.memory import read_text
    from ctxup.memory.model.folder import MAX_TOPIC_BYTES

    if file not in (None, "-"):
        try:
            with session.host.path(file or "").open("rb") as opened:
                data = opened.read(MAX_TOPIC_BYTES + 1)
        except OSError as error:
            raise UsageError(f"--file {file} cannot be read: {error.strerror}.", "Give a Markdown file.") from None
        yield read_text(data, str(file))
    elif file or not sys.stdin.isatty():
        # Bytes are read where possible, because the encoding of a pipe is often not UTF-8 on Windows.
        data = sys.stdin.buffer.read(MAX_TOPIC_BYTES + 1) if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode()
        yield read_text(data, "The input")
    elif session.flags.yes:
        raise UsageError("There is no text for the topic.", "Pass --file, or pipe the text in.")
    else:
        with _edited(session, name, "") as text:
            yield text


@contextlib.contextmanager
def _edited(session: Session, name: str, text: str) -> Iterator[str]:
    """Gives the text as the user edited it. If saving it fails, the draft is kept and named."""
    from ctxup.commands.memory import edit_in_editor

    edited, draft = edit_in_editor(session.host, name, text)
    try:
        yield edited
    except CtxupError as error:
        if edited.strip():
            raise CtxupError(error.cause, f"{error.fix} Your text is in {draft}.", code=error.code) from None
        draft.unlink()
        raise
    draft.unlink()


def edit(session: Session, topic: TopicName, where: MemoryFlags, dry_run: DryRun = False) -> int:
    """Open a topic in $VISUAL or $EDITOR, and save it if it passes the write guard.

    \b
    Example:
      ctxup memory edit api-contracts
    """
    library, store = _open_for_change(session, where, topic, "memory edit", dry_run=dry_run)
    before = library.load(store, topic.strip())
    library.check_editable(store, before.topic)
    name = before.topic.name
    with _edited(session, name, before.text) as text:
        if text == before.text:
            return _report(session, library, store, name, "Nothing changed in", changed=False)
        retired = library.rewrite(store, before, text)
    return _report(session, library, store, name, "Would save" if dry_run else "Saved", retired)


def remove(session: Session, topics: TopicNames, where: MemoryFlags, dry_run: DryRun = False) -> int:
    """Delete topics. `ctxup undo` or `memory restore` brings them back.

    \b
    Example:
      ctxup memory remove old-deploy-steps old-api
    """
    library, found = _open_for_several(session, where, topics, "memory remove", dry_run=dry_run)
    removed = []
    for store, name in found:
        removed.append(_described(library, store, name))
        library.delete(store, name)
        session.say(f"{'Would remove' if dry_run else 'Removed'} {removed[-1]['path']}.")
    if not dry_run and all(store.config.history for store, _ in found):
        command = shlex.join(["ctxup", "memory", "restore", found[0][1], *where.as_arguments()])
        session.say((f"`ctxup undo` takes this back, and so does `{command}` at any later time.", "dim"))
    return finish(session, library, dry_run=dry_run, changed=True, topic=removed[0], topics=removed, retired=[])


def retire(session: Session, topics: TopicNames, where: MemoryFlags, dry_run: DryRun = False) -> int:
    """Mark topics as deprecated. They stay in the memory, but hooks no longer bring them.

    \b
    Example:
      ctxup memory retire old-deploy-steps old-api
    """
    library, found = _open_for_several(session, where, topics, "memory retire", dry_run=dry_run)
    described, retired = [_described(library, store, name) for store, name in found], []
    for (store, name), topic in zip(found, described, strict=True):
        changed = library.deprecate(store, name)
        retired += [name] if changed else []
        session.say(f"{('Would retire' if dry_run else 'Retired') if changed else 'Already retired:'} {topic['path']}.")
    result = {"topic": described[0], "topics": described, "retired": retired}
    return finish(session, library, ok=True, dry_run=dry_run, changed=bool(retired), **result)


def restore(
    session: Session,
    topic: TopicName,
    where: MemoryFlags,
    previous: Annotated[int, Option(min=1, metavar="N", help="The version, as `memory show --previous` counts.")] = 1,
    dry_run: DryRun = False,
) -> int:
    """Bring back a deleted topic, or an earlier version. The text that it replaces is kept too.

    \b
    Examples:
      ctxup memory restore old-deploy-steps
      ctxup memory restore api-contracts --previous 2
    """
    library = where.open(session, with_personal=True, dry_run=dry_run, command="memory restore")
    name = topic.strip().removesuffix(".md")
    store = library.store_with_history(name)
    if not library.has_history(store, name) and library.has_history(library.personal_store, name):
        raise CtxupError(f"'{name}' is a personal topic.", "Pass --personal.", code="no_such_topic")
    _check_scope(library, store, name)
    library.restore(store, name, previous)
    changed = bool(library.author.changes)
    verb = ("Would restore" if dry_run else "Restored") if changed else "Nothing changed in"
    return _report(session, library, store, name, verb, changed=changed)


def move(
    session: Session,
    topic: TopicName,
    where: MemoryFlags,
    to: Annotated[Literal["project", "workspace", "personal"], Option(help="The store to move it to.")],
    dry_run: DryRun = False,
) -> int:
    """Move a topic to another store, which changes who sees it.

    \b
    Examples:
      ctxup memory move lesson-no-force-push --to workspace
      ctxup memory move spelling --to personal
    """
    from ctxup.commands.memory import find_project

    library = where.open(session, with_personal=True, dry_run=dry_run, command="memory move")
    folders = [] if to == "personal" else [find_project(session.host, where.project_path)]
    target = library.primary_of(to, folders)
    stores = library.stores_with(topic.strip()) or [library.primary]
    store = next((each for each in stores if each.folder_path != target.folder_path), stores[0])
    name = library.load(store, topic.strip()).topic.name
    if store.folder_path == target.folder_path:
        return _report(session, library, store, name, "Already there:", changed=False)
    source = _described(library, store, name)
    library.move(store, name, target)
    if target.is_private and library.was_committed(store, name):
        library.warnings.append("Its earlier versions are still in git's history.")
    verb = f"{'Would move' if dry_run else 'Moved'} {source['path']} to"
    return _report(session, library, target, name, verb, moved_from=source)


def pin(session: Session, topic: TopicName, where: MemoryFlags, dry_run: DryRun = False) -> int:
    """Bring a topic to the start of every conversation.

    \b
    Example:
      ctxup memory pin api-contracts
    """
    library, store = _open_for_change(session, where, topic, "memory pin", dry_run=dry_run)
    changed = library.pin(store, topic.strip(), pinned=True)
    pinned = library.load(store, topic.strip()).topic
    if pinned.is_retired:
        library.warnings.append("This topic is retired, so no conversation will get it.")
    verb = ("Would pin" if dry_run else "Pinned") if changed else "Already pinned:"
    return _report(session, library, store, pinned.name, verb, changed=changed)


def unpin(session: Session, topic: TopicName, where: MemoryFlags, dry_run: DryRun = False) -> int:
    """Remove a topic's pin.

    \b
    Example:
      ctxup memory unpin api-contracts
    """
    library, store = _open_for_change(session, where, topic, "memory unpin", dry_run=dry_run)
    changed = library.pin(store, topic.strip(), pinned=False)
    verb = ("Would unpin" if dry_run else "Unpinned") if changed else "Not pinned:"
    return _report(session, library, store, library.load(store, topic.strip()).topic.name, verb, changed=changed)


def _open_for_change(
    session: Session, where: MemoryFlags, topic: str, command: str, *, dry_run: bool
) -> "tuple[Library, Store]":
    library, ((store, _),) = _open_for_several(session, where, [topic], command, dry_run=dry_run)
    return library, store


def _open_for_several(
    session: Session, where: MemoryFlags, topics: list[str], command: str, *, dry_run: bool
) -> "tuple[Library, list[tuple[Store, str]]]":
    """Finds every topic's store and exact name first, so that one wrong name changes nothing."""
    library, found = where.open(session, dry_run=dry_run, command=command), []
    for name in map(str.strip, topics):
        if not library.stores_with(name) and library.personal_store.has(name):
            raise CtxupError(f"'{name}' is a personal topic.", "Pass --personal.", code="no_such_topic")
        store = library.store_of(name)
        library.check_writable(store, name)
        _check_scope(library, store, name)
        found.append((store, library.load(store, name).topic.name))
    return library, list(dict.fromkeys(found))


def _check_scope(library: "Library", store: "Store", name: str) -> None:
    """A change that reaches other repositories must be asked for."""
    if store.scope in ("workspace", "personal") and store.scope != library.primary.scope:
        raise CtxupError(f"'{name}' is a {store.scope} topic.", f"Pass --{store.scope}.", code="no_such_topic")


def _described(library: "Library", store: "Store", name: str) -> dict[str, str]:
    return {"name": name, "path": library.display_path(store, name), "scope": store.scope, "store": store.kind}


def _report(
    session: Session,
    library: "Library",
    store: "Store",
    name: str,
    verb: str,
    retired: "Sequence[str]" = (),
    *,
    changed: bool = True,
    **more: object,
) -> int:
    topic = _described(library, store, name)
    session.say(f"{verb} {topic['path']}.")
    for older in retired:
        session.say(f"{'Would retire' if library.dry_run else 'Retired'} {older}.")
    result = {"dry_run": library.dry_run, "changed": changed, "topic": topic, "retired": list(retired), **more}
    return finish(session, library, ok=True, **result)
