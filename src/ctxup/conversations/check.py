"""What doctor asks: whether each editor's transcripts can still be understood."""

from collections.abc import Iterator

from ctxup.base.errors import CtxupError
from ctxup.conversations.history import Machine, open_history
from ctxup.conversations.model import Source, Transcript
from ctxup.conversations.sources import Deadline, Sources
from ctxup.editors.transcripts import TRANSCRIPTS

_NEWEST = 10
_SAMPLE_BYTES = 2 * 1024 * 1024
_FIX = "Run `ctxup self-update`. If that does not help, report it with the editor's version."


def problems(machine: Machine) -> Iterator[tuple[str, CtxupError]]:
    """Yields each problem with its editor's id, which is empty for one with the index."""
    with open_history(machine, None) as history:
        try:
            history.conversations(1)
        except CtxupError as error:
            if error.code != "index_busy":
                yield "", error
        sources = history.sources
        listed = sources.newest_first(Deadline())
        for editor, folder in sources.folders.items():
            name, newest = TRANSCRIPTS[editor].name, [each for each in listed if each.editor == editor and each.size]
            is_unknown = _is_unknown_format(sources, newest[:_NEWEST])
            unreadable = sources.unreadable.get(editor)
            if is_unknown or (unreadable and not newest and not isinstance(unreadable, BlockingIOError)):
                cause = f"{name}'s latest conversations in {folder} yield no prompts, so its format may have changed."
                yield editor, CtxupError(cause, _FIX, code="unknown_transcripts")


def _is_unknown_format(sources: Sources, newest: list[Source]) -> bool:
    is_suspect = False
    for source in newest:
        transcript = Transcript(source)
        if not sources.read(source, transcript, _SAMPLE_BYTES) or transcript.is_subagent:
            continue
        if transcript.is_usable and transcript.has_request:
            return False
        # An editor that was opened and closed again leaves a header and nothing else.
        is_suspect = is_suspect or bool(transcript.entries) or not transcript.is_usable
    return is_suspect
