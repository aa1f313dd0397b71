"""Puts `conversations forget` into the journal, so that `history` lists it and `undo` takes it back.

The run holds only ids. Forgetting leaves no text behind, so an undo reads the editors' own files again.
"""

from collections.abc import Collection, Sequence

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.terminal_text import plural
from ctxup.conversations.history import History, open_history
from ctxup.conversations.model import Conversation
from ctxup.engine.apply import record_run
from ctxup.engine.journal import Journal


def set_forgotten(host: Host, history: History, conversations: Sequence[Conversation], *, forgotten: bool) -> None:
    """Forgets the conversations, or allows them again, as one run."""
    already = {each.key for each in history.forgotten()}
    changed = [each for each in conversations if (each.key in already) != forgotten]
    if not changed:
        return
    names = [(each.editor, each.id, each.repository) for each in changed]
    if forgotten:
        record_run(host.state_dir, "conversations forget", forgot=names)
        history.forget(changed)
    else:
        record_run(host.state_dir, "conversations forget --undo", allowed=names)
        history.allow_again(changed)


def take_back(host: Host, numbers: Collection[int], *, dry_run: bool) -> tuple[list[str], list[CtxupError]]:
    """Takes back what these runs did to conversations. Returns notes for the report, and what is lost for good."""
    # The oldest run decides how a conversation was before them all.
    was_forgotten: dict[tuple[str, str, str], bool] = {}
    for run in filter(None, map(Journal(host.state_dir).read, sorted(numbers, reverse=True))):
        was_forgotten |= dict.fromkeys(run.forgot, False) | dict.fromkeys(run.allowed, True)
    if not was_forgotten:
        return [], []
    to_forget = [Conversation(*name) for name, forgotten in was_forgotten.items() if forgotten]
    to_allow = [Conversation(*name) for name, forgotten in was_forgotten.items() if not forgotten]
    with open_history(host, None) as history:
        lost = history.deleted_by_editor(to_allow)
        if not dry_run:
            history.forget(to_forget)
            history.allow_again(to_allow)
    notes = []
    if count := len(to_allow) - len(lost):
        notes.append(f"{'Would allow' if dry_run else 'Allowed'} {plural(count, 'conversation')} again.")
    if to_forget:
        notes.append(f"{'Would forget' if dry_run else 'Forgot'} {plural(len(to_forget), 'conversation')} again.")
    if not lost:
        return notes, []
    cause = f"{plural(len(lost), 'conversation')} cannot come back: `forget` erased the only copy."
    fix = "Restore the editor's own files from a backup, and they will be read again."
    return notes, [CtxupError(cause, fix, code="no_backup")]
