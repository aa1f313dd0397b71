"""Gemini CLI: `tmp/NAME/chats/session-*.jsonl`, with the project's path in `tmp/NAME/.project_root`.

A message is written again, under the same id, each time it changes. `removeIds` is not obeyed, because on
`--resume` it drops a first prompt that came with a hook's text.
"""

import os
import re

from ctxup.conversations.model import ANSWER, NO_EXIT_CODE, PROMPT, SUMMARY, Source, Transcript
from ctxup.conversations.readers.base import LinesReader, Record, open_to_read, seconds, string
from ctxup.conversations.readers.messages import Tools, inside, own_words, text_of

_TOOLS = Tools("gemini")
_NOT_TYPED = ("System: Please continue.", "Please continue.\n[System")
_BUILT_IN_COMMAND = r"/[a-z-]+"


class GeminiReader(LinesReader):
    editor = "gemini"
    pattern = (".+", "chats", r"session-.*\.jsonl")

    def begin(self, source: Source, transcript: Transcript) -> None:
        with open_to_read(os.path.join(os.path.dirname(os.path.dirname(source.path)), ".project_root")) as file:
            transcript.folder = os.fsdecode(file.read(4096)).strip()

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        if "sessionId" in record:
            transcript.id = string(record["sessionId"])
            transcript.is_subagent = record.get("kind") == "subagent"
        elif "$set" in record:
            # This is the whole history as the model now has it. Only a compaction's summary is new in it.
            for message in record["$set"].get("messages", ()):
                transcript.add(string(message["id"]), SUMMARY, inside("state_snapshot", text_of(message["content"])))
        elif record["type"] in ("user", "gemini"):
            transcript.note_time(seconds(record.get("timestamp")))
            _take_message(record, transcript, string(record.get("id")) or key)


def _take_message(message: Record, transcript: Transcript, key: str) -> None:
    text = text_of(message.get("displayContent") or message.get("content"))
    if text.lstrip().startswith("<state_snapshot>"):
        transcript.add(key, SUMMARY, inside("state_snapshot", text))
    elif message["type"] == "gemini":
        transcript.add(key, ANSWER, text)
    elif not (text.startswith(_NOT_TYPED) or re.fullmatch(_BUILT_IN_COMMAND, text)):
        transcript.add(key, PROMPT, own_words(text))
    for call in message.get("toolCalls") or ():
        _TOOLS.add_call(transcript, string(call["id"]), call["name"], call["args"])
        transcript.fail(string(call["id"]), _failure(call))


def _failure(call: Record) -> int:
    if call.get("status") in ("error", "cancelled"):
        return NO_EXIT_CODE
    # A command that fails is still a successful call, with the exit code near the end of its output.
    responses = (
        part["functionResponse"]["response"] for part in call.get("result") or () if "functionResponse" in part
    )
    output = "".join(string(response.get("output")) for response in responses)
    codes = re.findall(r"(?m)^Exit Code: (\d{1,3})$", output) if call["name"] == "run_shell_command" else []
    return int(codes[-1]) if codes else 0


READER = GeminiReader()
