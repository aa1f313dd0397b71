"""What doctor asks: whether each editor's transcripts can still be understood."""

from collections.abc import Iterator, Sequence

from ctxup.base.errors import CtxupError
from ctxup.conversations.history import Machine, open_history
from ctxup.conversations.locations import TRANSCRIPTS
from ctxup.conversations.model import Source, Transcript
from ctxup.conversations.sources import Sources

_NEWEST = 10
_SAMPLE_BYTES = 2 * 1024 * 1024


def index_problem(machine: Machine) -> CtxupError | None:
    try:
        with open_history(machine, None, lock_seconds=1) as history:
            history.conversations(1)
    except CtxupError as error:
        return None if error.code == "index_busy" else error
    return None


def unknown_formats(machine: Machine, editors: Sequence[str] | None) -> Iterator[tuple[str, str, str]]:
    """Yields the id, name and folder of each editor whose latest transcripts have no prompt that can be read."""
    with open_history(machine, None, editors=editors) as history:
        sources = history.sources
    listed = sources.newest_first()
    for editor, folder in sources.folders.items():
        error = sources.unreadable.get(editor)
        cannot_list = error is not None and not isinstance(error, BlockingIOError | PermissionError)
        newest = [source for source in listed if source.editor == editor and source.size][:_NEWEST]
        if cannot_list or _is_unknown_format(sources, newest):
            yield editor, TRANSCRIPTS[editor].name, folder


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
