"""The `memory` commands that change one topic: add, edit, remove, pin and unpin."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ctxup.base.errors import CtxupError, UsageError
from ctxup.cli.commands.memory import MemoryFlags, TopicName, finish
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ctxup.memory.library import Library, Store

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

    library, name = where.open(session, dry_run=dry_run), topic.strip().removesuffix(".md")
    library.check_name(name, replace=replace)
    warn_outside_a_repository(session, library, where)
    with _text_to_add(session, name, file) as text:
        retired = library.save(name, amended(text, pin=pin, supersedes=supersedes), replace=replace)
    return _report(session, library, library.primary, name, "Would save" if dry_run else "Saved", retired)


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
    library, store = _open_for_change(session, where, topic, dry_run=dry_run)
    library.check_writable(store)
    before = library.load(store, topic.strip())
    name = before.topic.name
    with _edited(session, name, before.text) as text:
        if text == before.text:
            return _report(session, library, store, name, "Nothing changed in", changed=False)
        retired = library.rewrite(store, before, text)
    return _report(session, library, store, name, "Would save" if dry_run else "Saved", retired)


def remove(session: Session, topic: TopicName, where: MemoryFlags, dry_run: DryRun = False) -> int:
    """Delete a topic. `memory show NAME --previous 1` still shows its text from the backup.

    \b
    Example:
      ctxup memory remove old-deploy-steps
    """
    library, _ = _open_for_change(session, where, topic, dry_run=dry_run)
    store, name = library.delete(topic.strip())
    code = _report(session, library, store, name, "Would remove" if dry_run else "Removed")
    # `ctxup undo` is what people would try, and it would take back their setup instead.
    if not dry_run and library.has_history(store, name):
        command = shlex.join(["ctxup", "memory", "show", name, "--previous", "1", *where.as_arguments()])
        session.say((f"`ctxup undo` does not bring it back, but `{command}` shows its text.", "dim"))
    return code


def pin(session: Session, topic: TopicName, where: MemoryFlags, dry_run: DryRun = False) -> int:
    """Bring a topic to the start of every conversation.

    \b
    Example:
      ctxup memory pin api-contracts
    """
    library, store = _open_for_change(session, where, topic, dry_run=dry_run)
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
    library, store = _open_for_change(session, where, topic, dry_run=dry_run)
    changed = library.pin(store, topic.strip(), pinned=False)
    verb = ("Would unpin" if dry_run else "Unpinned") if changed else "Not pinned:"
    return _report(session, library, store, library.load(store, topic.strip()).topic.name, verb, changed=changed)


def _open_for_change(session: Session, where: MemoryFlags, topic: str, *, dry_run: bool) -> "tuple[Library, Store]":
    library, name = where.open(session, dry_run=dry_run), topic.strip()
    if not library.stores_with(name) and library.personal_store.has(name):
        raise CtxupError(f"'{name}' is a personal topic.", "Pass --personal.", code="no_such_topic")
    return library, library.store_of(name)


def _report(
    session: Session,
    library: "Library",
    store: "Store",
    name: str,
    verb: str,
    retired: "Sequence[str]" = (),
    *,
    changed: bool = True,
) -> int:
    path = library.display_path(store, name)
    session.say(f"{verb} {path}.")
    for older in retired:
        session.say(f"{'Would retire' if library.dry_run else 'Retired'} {older}.")
    topic = {"name": name, "path": path, "scope": store.scope}
    return finish(session, library, dry_run=library.dry_run, changed=changed, topic=topic, retired=list(retired))
