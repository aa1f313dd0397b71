"""pi: `sessions/--SLUG--/TIME_ID.jsonl`. The records form a tree, and are read in the order of their writing."""

from ctxup.conversations.model import ANSWER, PROMPT, SUMMARY, Transcript
from ctxup.conversations.readers.base import LinesReader, Record, seconds, string
from ctxup.conversations.readers.messages import Tools, exit_code_in, own_words, text_of

_TOOLS = Tools("pi")


class PiReader(LinesReader):
    editor = "pi"
    pattern = (".+", r".+\.jsonl")
    names_folders_by_project = True

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        kind, key = record["type"], string(record.get("id")) or key
        transcript.note_time(seconds(record.get("timestamp")))
        if kind == "session":
            transcript.id, transcript.folder = key, string(record["cwd"])
        elif kind == "compaction":
            transcript.add(key, SUMMARY, string(record["summary"]))
        elif kind == "message":
            _take_message(record["message"], transcript, key)


def _take_message(message: Record, transcript: Transcript, key: str) -> None:
    role, content = message["role"], message["content"]
    if role == "user":
        # A skill's whole text comes before the words that the user typed after its name.
        text = text_of(content)
        transcript.add(key, PROMPT, own_words(text.partition("</skill>")[2] if text.startswith("<skill ") else text))
    elif role == "toolResult" and message.get("isError"):
        transcript.fail(string(message["toolCallId"]), exit_code_in(text_of(content)))
    elif role == "assistant":
        transcript.add(key, ANSWER, text_of(content))
        for block in content:
            if block["type"] == "toolCall":
                _TOOLS.add_call(transcript, string(block["id"]), block["name"], block["arguments"])


READER = PiReader()
