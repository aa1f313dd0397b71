"""What hooks say about past conversations. This is imported only while `--conversations` is on."""

import contextlib
from collections.abc import Callable

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import without_tags
from ctxup.conversations.handoff import MAX_CHARACTERS, described
from ctxup.conversations.history import GO_ON_DAYS, History, open_history
from ctxup.conversations.model import ANSWER, SUMMARY, Conversation
from ctxup.hooks.event import COMPACTED, NEW, PROMPT, START
from ctxup.hooks.turn import Turn
from ctxup.memory.language.going_on import only_asks_to_go_on

_RECENT_DAYS = 7
_START_SECONDS = 0.016
_UPDATE_SECONDS = 0.045
_UPDATE_PIECE_BYTES = 128 * 1024
_HANDOFF_SECONDS = 1
_LOCK_SECONDS = 0.5

# Facts in the conversation's log.
_HAS_BEGUN = "has had a prompt"
_REPORTS_COMPACTIONS = "reported a compaction"


def recall(turn: Turn, said: str) -> str:
    """Returns what to add to `said`, the memory's own reply to the hook."""
    if turn.details.is_subagent or turn.event not in (START, PROMPT):
        return ""
    if turn.event == PROMPT:
        _update_index(turn)
    # A fault here must not cost the model its notes. Doctor reports a damaged index.
    folder = turn.details.folders[0]
    with contextlib.suppress(CtxupError), open_history(turn.machine, folder, lock_seconds=_LOCK_SECONDS) as history:
        return _at_start(turn, history, said) if turn.event == START else _for_prompt(turn, history, said)
    return ""


def _update_index(turn: Turn) -> None:
    """Indexes for a few milliseconds. If another ctxup is writing to it, this does not wait."""
    with contextlib.suppress(CtxupError), open_history(turn.machine, None, lock_seconds=0.01) as history:
        history.update_briefly(_UPDATE_SECONDS, _UPDATE_PIECE_BYTES, first=turn.details.transcript)


def _at_start(turn: Turn, history: History, said: str) -> str:
    if turn.details.start_kind != NEW:
        turn.conversation.record_once(_HAS_BEGUN)
        if turn.details.start_kind != COMPACTED:
            return ""
        turn.conversation.record_once(_REPORTS_COMPACTIONS)
        return _after_compaction(turn, history, said) if turn.conversation.claim(["own words"]) else ""
    return _recent_line(turn, history)


def _recent_line(turn: Turn, history: History) -> str:
    def latest(wanted: Callable[[Conversation], bool]) -> Conversation | None:
        return history.latest(wanted, seconds=_START_SECONDS, days=_RECENT_DAYS)

    recent = origin = latest(lambda each: not _is_current(turn, each))
    if recent is None or not turn.conversation.claim(["recent conversation"]):
        return ""
    if only_asks_to_go_on(history.title_of(recent)):
        origin = latest(lambda each: each.started < recent.started and not only_asks_to_go_on(history.title_of(each)))
    title = without_tags(history.title_of(origin or recent)).replace('"', "'")
    return (
        f'Recently here, in {described(recent)}, the user asked: "{title}". '
        f"If they refer to it, call {turn.tool('read_conversations')} with that id."
    )


def _for_prompt(turn: Turn, history: History, said: str) -> str:
    is_first = turn.conversation.record_once(_HAS_BEGUN)
    if is_first and only_asks_to_go_on(turn.details.prompt):
        return _handoff(turn, history, said)
    if is_first or turn.conversation.has_recorded(_REPORTS_COMPACTIONS):
        return ""
    # Some editors run no hook after a compaction, but leave a summary in the transcript.
    current = history.indexed(turn.details.conversation)
    summaries = history.entries(current, SUMMARY) if current else []
    is_new = summaries and turn.conversation.record_once(f"summary {summaries[-1].key}")
    return _after_compaction(turn, history, said) if is_new else ""


def _handoff(turn: Turn, history: History, said: str) -> str:
    # The log may not know that this conversation is old: the setting may be newer, or the cache deleted.
    current = history.indexed(turn.details.conversation)
    if current and history.entries(current, ANSWER):
        return ""
    latest = history.latest(lambda each: not _is_current(turn, each), seconds=_HANDOFF_SECONDS, days=GO_ON_DAYS)
    if latest is None:
        return ""
    handoff = history.handoff(latest)
    lead = "The user asks you to go on with the task of an earlier conversation.\n"
    return _fitting(turn, said, lambda room: (text := handoff.text(history.top, room - len(lead))) and lead + text)


def _after_compaction(turn: Turn, history: History, said: str) -> str:
    current = next((each for each in history.recent(_HANDOFF_SECONDS) if _is_current(turn, each)), None)
    return _fitting(turn, said, history.handoff(current).after_compaction) if current else ""


def _fitting(turn: Turn, said: str, text_for: Callable[[int], str]) -> str:
    """Asks for a shorter text until it fits the editor's limit, which may count bytes."""
    left = turn.protocol.context_limit - turn.protocol.size_of(f"{said}\n\n")
    room = min(MAX_CHARACTERS, left)
    while turn.protocol.size_of(text := text_for(room)) > left and text:
        room = room * 3 // 4
    return text


def _is_current(turn: Turn, conversation: Conversation) -> bool:
    return conversation.id == turn.details.conversation or conversation.source == turn.details.transcript
