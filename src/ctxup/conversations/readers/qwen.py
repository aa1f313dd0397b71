"""Qwen Code: `projects/SLUG/chats/ID.jsonl`. Its records are like Claude Code's, and its messages like Gemini's."""

import re

from ctxup.conversations.model import ANSWER, PROMPT, SUMMARY, Source, Transcript
from ctxup.conversations.readers.base import LinesReader, Record, seconds, stem, string
from ctxup.conversations.readers.messages import Tools, exit_code_in, own_words, text_of

_TOOLS = Tools("qwen")


class QwenReader(LinesReader):
    editor = "qwen"
    pattern = (".+", "chats", r"[^.]+\.jsonl")
    names_folders_by_project = True

    def begin(self, source: Source, transcript: Transcript) -> None:
        transcript.id = stem(source.path)

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        kind, key = record["type"], string(record.get("uuid")) or key
        if record.get("isSidechain"):
            return
        transcript.folder = transcript.folder or string(record.get("cwd"))
        transcript.branch = string(record.get("gitBranch")) or transcript.branch
        transcript.note_time(seconds(record.get("timestamp")))
        if record.get("subtype") == "chat_compression":
            transcript.add(key, SUMMARY, text_of(record["systemPayload"]["compressedHistory"][0]["parts"]))
            return
        parts = record["message"]["parts"]
        if kind == "user" and record.get("provenance", "real_user") == "real_user":
            transcript.add(key, PROMPT, own_words(text_of(parts)))
        elif kind == "assistant":
            transcript.add(key, ANSWER, text_of(parts))
        for part in parts:
            if call := part.get("functionCall"):
                _TOOLS.add_call(transcript, string(call["id"]), call["name"], call["args"])
            elif result := part.get("functionResponse"):
                transcript.fail(string(result["id"]), _failure(result))


def _failure(result: Record) -> int:
    error = string(result["response"].get("error"))
    output = error or (string(result["response"].get("output")) if result["name"] == "run_shell_command" else "")
    codes = re.findall(r"(?m)^Exit Code: (\d{1,3})$", output)
    return int(codes[-1]) if codes else exit_code_in(error) if error else 0


READER = QwenReader()
