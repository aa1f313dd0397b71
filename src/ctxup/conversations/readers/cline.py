"""Cline: `data/sessions/ID/ID.messages.json`, one document that it rewrites whole, and `ID.json` beside it."""

from ctxup.conversations.model import PROMPT, Source, Transcript
from ctxup.conversations.readers.base import (
    ONLY_THE_HEADER,
    UNKNOWN_SHAPE,
    Reader,
    Record,
    open_to_read,
    parse,
    seconds,
    stem,
    string,
)
from ctxup.conversations.readers.messages import Tools, command_key, exit_code_in, inside, text_of

MAX_DOCUMENT_BYTES = 16 * 1024 * 1024
_TOOLS = Tools("cline")


class ClineReader(Reader):
    editor = "cline"
    pattern = (".+", r"[^.]+\.messages\.json")
    names_files_by_time = True

    def read(self, source: Source, transcript: Transcript, limit: int) -> None:
        """`position` counts messages."""
        transcript.id, transcript.is_complete = stem(source.path), True
        try:
            session = _document(source.path.removesuffix("messages.json") + "json")
            transcript.folder = string(session["cwd"])
            transcript.branch = string(((session.get("metadata") or {}).get("git") or {}).get("branch"))
            if limit == ONLY_THE_HEADER:
                transcript.is_complete = False
                return
            document = _document(source.path)
            transcript.is_subagent = document.get("agent", "lead") != "lead"
            messages = list(document["messages"])
        except UNKNOWN_SHAPE:
            return  # If it is half written, it will soon have another stamp.
        # The last message may have grown since, and a compaction makes the list shorter.
        first = max(transcript.position - 1, 0) if transcript.position <= len(messages) else 0
        for number, message in enumerate(messages[first:], first):
            try:
                _take(message, transcript, string(message.get("id")) or f"@{number}")
            except UNKNOWN_SHAPE:
                continue
        transcript.position = len(messages)


def _document(path: str) -> Record:
    with open_to_read(path) as file:
        data = file.read(MAX_DOCUMENT_BYTES)
    return parse(data) if len(data) < MAX_DOCUMENT_BYTES else None


def _take(message: Record, transcript: Transcript, key: str) -> None:
    transcript.note_time(seconds(message.get("ts")))
    content = message["content"]
    if message["role"] != "user":
        _TOOLS.add_message(transcript, key, message["role"], content)
    elif (message.get("metadata") or {}).get("displayRole") != "system":
        transcript.add(key, PROMPT, inside("user_input", text_of(content)))
        for block in content:
            if block["type"] == "tool_result":
                _take_result(block, transcript)


def _take_result(block: Record, transcript: Transcript) -> None:
    """A result has one outcome for each command, or a single one as JSON text."""
    key, content = string(block["tool_use_id"]), block["content"]
    if block.get("is_error"):
        transcript.fail(key, exit_code_in(text_of(content)))
        return
    for number, outcome in enumerate(content if isinstance(content, list) else [parse(content.encode())]):
        if outcome.get("success") is False:
            transcript.fail(command_key(key, number), exit_code_in(string(outcome.get("error"))))


READER = ClineReader()
