"""Factory Droid: `sessions/SLUG/ID.jsonl`. Injected context and hooks' records have a `visibility`."""

from ctxup.conversations.model import SUMMARY, Transcript
from ctxup.conversations.readers.base import LinesReader, Record, seconds, string
from ctxup.conversations.readers.messages import Tools

_TOOLS = Tools("droid")


class DroidReader(LinesReader):
    editor = "droid"
    pattern = (".+", r".+\.jsonl")
    names_folders_by_project = True

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        kind, key = record["type"], string(record.get("id")) or key
        transcript.note_time(seconds(record.get("timestamp")))
        if kind == "session_start":
            transcript.id, transcript.folder = key, string(record["cwd"])
            transcript.is_subagent = bool(record.get("callingSessionId"))
        elif kind == "compaction_state":
            transcript.add(key, SUMMARY, string(record["summaryText"]))
        elif kind == "message" and record["message"].get("visibility", "both") == "both":
            _TOOLS.add_message(transcript, key, record["message"]["role"], record["message"]["content"])


READER = DroidReader()
