"""`ctxup handoff`, and the `conversations` commands."""

import os
import shlex
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.frozen import frozen
from ctxup.base.host import refuse_sudo
from ctxup.base.known_projects import keeps_conversations
from ctxup.base.terminal_text import plural
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from ctxup.conversations.history import History
    from ctxup.conversations.model import Conversation, Entry, Source

_TURN_ON = "Turn it on with `ctxup configure --conversations on`."
_HOW_TO_FIND = "See `ctxup conversations list`, or add --all-projects."

Limit = Annotated[int, Option(min=1, metavar="N", help="Show at most this many.")]
DryRun = Annotated[bool, Option("--dry-run", help="Write nothing, not even to the index.")]


@frozen
class Which:
    project_path: Annotated[
        str | None, Option(metavar="DIR", help="The repository. Default: the one that holds the current folder.")
    ] = None
    all_projects: Annotated[bool, Option("--all-projects", help="Every repository's conversations.")] = False
    editors: Annotated[str | None, Option(metavar="A,B", help="Only these editors' conversations.")] = None
    dry_run: DryRun = False

    def open(self, session: Session) -> "History":
        from ctxup.conversations.history import open_history

        if self.all_projects and self.project_path:
            raise UsageError("--project-path and --all-projects each choose the projects.", "Give only one.")
        folder = session.host.path(self.project_path or ".")
        if not os.path.isdir(folder):
            raise UsageError(f"--project-path {self.project_path} is not a folder.", "Give the project's folder.")
        return open_history(session.host, None if self.all_projects else folder, editors=self._editor_ids(session))

    def _editor_ids(self, session: Session) -> list[str] | None:
        if self.editors is None:
            return None
        from ctxup.conversations.locations import TRANSCRIPTS
        from ctxup.editors.registry import editor_ids

        if chosen := [editor for editor in editor_ids(self.editors, host=session.host) if editor in TRANSCRIPTS]:
            return chosen
        raise UsageError(
            f"ctxup cannot read the conversations of {self.editors}.", f"Choose from: {', '.join(TRANSCRIPTS)}."
        )


def handoff(
    session: Session,
    which: Which,
    id: Annotated[
        str | None, Argument(help="A conversation's id. Default: the latest, preferring this branch.")
    ] = None,
) -> int:
    """Print what the next agent needs to carry on this repository's latest conversation, from any editor.

    \b
    Examples:
      ctxup handoff
      codex "$(ctxup handoff)"
      ctxup handoff --editors claude
    """
    from ctxup.conversations.handoff import MAX_CHARACTERS
    from ctxup.conversations.history import named

    with which.open(session) as history:
        if id is None:
            conversation = history.latest_except_current(may_lag=False)
        else:
            conversation = named(id, history.recent(), "Leave it out for the latest, or add --all-projects.")
        _warn_of_unread(session, history)
        if conversation is None:
            cause = f"No conversation was found in {_place(session, history)}."
            raise CtxupError(cause, "Run this in the repository in which you worked.", code="no_conversation")
        found = history.handoff(conversation)
        text = found.text(history.top, MAX_CHARACTERS - len("\n"))
        session.say(text)
        return _finish(session, conversation=_described(history, conversation), handoff=text)


def list_conversations(session: Session, which: Which, limit: Limit = 20) -> int:
    """List this repository's conversations in every editor, newest first.

    \b
    Example:
      ctxup conversations list --editors claude,codex
    """
    with which.open(session) as history:
        _update(session, which, history)
        found = history.conversations(limit + 1)
        for conversation in found[:limit]:
            _say_heading(session, history, conversation)
        if not found:
            session.say(f"No conversations in {_place(session, history)} yet.")
        elif len(found) > limit:
            session.say(("There are more: raise --limit, or use `ctxup conversations search`.", "dim"))
        return _finish(session, conversations=[_described(history, each) for each in found[:limit]])


def show(
    session: Session,
    id: Annotated[str, Argument(help="The conversation's id, or its beginning.")],
    which: Which,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Show only the last N messages.")] = None,
) -> int:
    """Print one conversation's prompts, answers, commands and edited files.

    \b
    Example:
      ctxup conversations show 2389d682
    """
    from ctxup.conversations.history import named
    from ctxup.conversations.index import SEARCHED_KINDS

    with which.open(session) as history:
        _update(session, which, history)
        conversation = named(id, history.conversations(), _HOW_TO_FIND)
        entries = history.entries(conversation, *SEARCHED_KINDS)[-(limit or 0) :]
        _say_heading(session, history, conversation)
        for entry in entries:
            session.say()
            session.say((f"{_label(entry)}:", "bold"))
            session.say("\n".join(f"  {line}".rstrip() for line in entry.text.split("\n")))
        session.say()
        _say_how_to_resume(session, conversation)
        described = {**_described(history, conversation), "messages": list(map(_described_entry, entries))}
        return _finish(session, conversations=[described])


def search(
    session: Session,
    words: Annotated[list[str], Argument(help="Words that the conversation must have.")],
    which: Which,
    limit: Limit = 10,
) -> int:
    """Find past conversations by their prompts, answers, commands and edited files.

    \b
    Examples:
      ctxup conversations search rounding error
      ctxup conversations search --all-projects nginx timeout
    """
    query = " ".join(words)
    if not query.strip():
        raise UsageError("The search is empty.", "Give some words, or use `ctxup conversations list`.")
    with which.open(session) as history:
        _update(session, which, history)
        found = history.search(query, limit)
        for conversation, matches in found:
            _say_heading(session, history, conversation)
            for match in matches:
                session.say((f"  {_label(match)}: ", "bold"), match.text)
            _say_how_to_resume(session, conversation)
            session.say()
        if not found:
            session.say(f"No conversation in {_place(session, history)} has all of those words.")
        described = [
            {**_described(history, conversation), "matches": list(map(_described_entry, matches))}
            for conversation, matches in found
        ]
        return _finish(session, conversations=described)


def forget(
    session: Session,
    which: Which,
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="Their ids, or the ids' beginnings.")] = None,
    everything: Annotated[bool, Option("--all", help="All of this repository's conversations so far.")] = False,
    undo: Annotated[bool, Option("--undo", help="Allow them again, if their editors still have them.")] = False,
) -> int:
    """Delete conversations from the index, and never read them again. The editors' own files stay.

    \b
    Examples:
      ctxup conversations forget 2389d682
      ctxup conversations forget --all --all-projects
      ctxup conversations forget --undo 2389d682
    """
    from ctxup.commands.conversation_runs import set_forgotten
    from ctxup.conversations.history import named

    if bool(ids) == everything:
        raise UsageError("Give either the conversations' ids or --all.", "`ctxup conversations list` shows the ids.")
    with which.open(session) as history:
        known = history.forgotten() if undo else history.forgettable()
        if ids:
            # Forgetting one for the second time is no mistake.
            among = known if undo else [*known, *history.forgotten()]
            fix = "--undo is only for one that was forgotten." if undo else _HOW_TO_FIND
            known = list(dict.fromkeys(named(each, among, fix) for each in ids))
        described = [_described(history, each) for each in known]
        only_here = [] if undo else [each for each in known if each.source and not each.resume_command]
        if not which.dry_run and known:
            refuse_sudo(session.host)
            _confirm_loss(session, only_here)
            set_forgotten(session.host, history, known, forgotten=not undo)
        _warn_of_unread(session, history)
    verb = (("Forgot", "Would forget"), ("Allowed", "Would allow"))[undo][which.dry_run]
    session.say(f"{verb} {plural(len(known), 'conversation')}{' again' if undo else ''}.")
    if known and not undo:
        session.say(("The editors' own files stay. While they do, `ctxup undo` takes this back.", "dim"))
    return _finish(session, dry_run=which.dry_run, conversations=described)


def _confirm_loss(session: Session, only_here: Sequence["Conversation"]) -> None:
    if only_here and session.can_prompt:
        import typer

        count = plural(len(only_here), "conversation")
        typer.confirm(f"The index has the only copy of {count}, so this cannot be undone. Go on?", abort=True)


def _update(session: Session, which: Which, history: "History") -> None:
    if not keeps_conversations(str(session.host.state_dir)):
        raise CtxupError("--conversations is off, so there is no index to read.", _TURN_ON, code="conversations_off")
    if not which.dry_run:
        refuse_sudo(session.host)
        history.update(lambda steps: _tracked(session, steps))
        _warn_of_unread(session, history)


def _tracked(session: Session, steps: Sequence["Source"]) -> Iterable["Source"]:
    if not (steps and sys.stderr.isatty()):
        return steps  # This spares a search the imports.
    from ctxup.cli.progress import track

    return track(session, steps)


def _warn_of_unread(session: Session, history: "History") -> None:
    from ctxup.conversations.locations import TRANSCRIPTS

    for editor, error in history.sources.unreadable.items():
        name = TRANSCRIPTS[editor].name
        session.show_warning(f"Some of {name}'s conversations cannot be read now, and will be tried again: {error}")


def _place(session: Session, history: "History") -> str:
    return session.host.pretty(session.host.path(history.top)) if history.top else "any project"


def _say_heading(session: Session, history: "History", conversation: "Conversation") -> None:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(conversation.updated))
    is_elsewhere = conversation.folder != history.top
    folder = session.host.pretty(session.host.path(conversation.folder)) if is_elsewhere else ""
    details = "  ".join(filter(None, (when, conversation.editor_name, conversation.branch, folder)))
    session.say((history.title_of(conversation), "bold"))
    session.say((f"  {conversation.id}  ", "cyan"), (" ".join(details.split("\n")), "dim"))


def _say_how_to_resume(session: Session, conversation: "Conversation") -> None:
    if command := _resume_command(session.host.cwd, conversation):
        session.say(("  Resume: ", "dim"), command)
    else:
        session.say((f"  Its editor has deleted it. Carry on with: ctxup handoff {conversation.id}", "dim"))


def _resume_command(here: os.PathLike[str], conversation: "Conversation") -> str:
    command = conversation.resume_command
    if not command or os.fspath(here) == conversation.folder:
        return command
    return f"cd {shlex.quote(conversation.folder)} && {command}"


def _label(entry: "Entry") -> str:
    label = entry.role if entry.kind in ("prompt", "answer") else entry.kind
    return (
        f"{label} (exit code {entry.failure})" if entry.failure > 0 else f"{label} (failed)" if entry.failure else label
    )


def _described(history: "History", conversation: "Conversation") -> dict[str, Any]:
    return {
        "id": conversation.id,
        "editor": conversation.editor,
        "project": conversation.folder,
        "title": history.title_of(conversation),
        "branch": conversation.branch or None,
        "started": _iso(conversation.started),
        "updated": _iso(conversation.updated),
        "resume": conversation.resume_command or None,
    }


def _described_entry(entry: "Entry") -> dict[str, Any]:
    return {
        "role": entry.role,
        "kind": entry.kind,
        "text": entry.text,
        "time": _iso(entry.time),
        "failed": bool(entry.failure),
    }


def _iso(moment: float) -> str | None:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds") if moment else None


def _finish(session: Session, **fields: Any) -> int:
    if session.wants_json:
        session.emit_json({"ok": True, **fields})
    return 0
