"""Copilot CLI: `session-state/ID/events.jsonl`. A prompt's `content` is clean; hooks' text is in another field."""

from ctxup.conversations.model import ANSWER, NO_EXIT_CODE, PROMPT, SUMMARY, Transcript
from ctxup.conversations.readers.base import LinesReader, Record, seconds, string
from ctxup.conversations.readers.messages import Tools, own_words

_TOOLS = Tools("copilot")


class CopilotReader(LinesReader):
    editor = "copilot-cli"
    pattern = (".+", r"events\.jsonl")

    def may_matter(self, line: bytes) -> bool:
        return not line.startswith((b'{"type":"model.', b'{"type":"system.', b'{"type":"hook.'))

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        kind, data, key = record["type"], record["data"], string(record.get("id")) or key
        if record.get("agentId") or data.get("parentToolCallId"):
            return  # A subagent's events are in its parent's file.
        transcript.note_time(seconds(record.get("timestamp")))
        if kind == "session.start":
            transcript.id, transcript.folder = string(data["sessionId"]), string(data["context"]["cwd"])
            transcript.branch = string(data["context"].get("branch"))
        elif kind == "session.context_changed":
            transcript.branch = string(data["branch"])
        elif kind == "user.message" and data.get("source", "user") == "user":
            transcript.add(key, PROMPT, own_words(data["content"]))
        elif kind == "assistant.message":
            transcript.add(key, ANSWER, string(data["content"]))
        elif kind == "session.compaction_complete":
            transcript.add(key, SUMMARY, string(data["summaryContent"]))
        elif kind == "tool.execution_start":
            # `apply_patch` takes its patch as plain text.
            arguments = {"input": data["arguments"]} if isinstance(data["arguments"], str) else data["arguments"]
            _TOOLS.add_call(transcript, string(data["toolCallId"]), data["toolName"], arguments)
        elif kind == "tool.execution_complete":
            exit_code = int((data.get("shellExecution") or {}).get("exitCode") or 0)
            transcript.fail(string(data["toolCallId"]), exit_code or (0 if data["success"] else NO_EXIT_CODE))


READER = CopilotReader()
