"""Codex: `sessions/YEAR/MONTH/DAY/rollout-*.jsonl`, and `archived_sessions/` beside that.

It records most things twice: as a `response_item` for the model, among injected context, and as an `event_msg`
for the screen. Prompts and answers are taken from the second. Both records of a tool call have the same id.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence

from ctxup.conversations.model import ANSWER, EDIT, NO_EXIT_CODE, PROMPT, SUMMARY, Source, Transcript, truncated
from ctxup.conversations.readers.base import LinesReader, Record, seconds, string
from ctxup.conversations.readers.messages import Tools, own_words, text_of

_TOOLS = Tools("codex", shell=("exec_command", "shell", "shell_command"))
_FILE = r"rollout-.*\.jsonl"
_AFTER_IDE_CONTEXT = "## My request for Codex:"
_REFUSALS = ("apply_patch verification failed", "Command blocked by PreToolUse hook")
_EXIT_CODE = r'(?m)^(?:Process exited with code|Exit code:) (\d{1,3})$|"exit_code": ?(\d{1,3})\b'


class CodexReader(LinesReader):
    editor = "codex"
    pattern = (r"\d+", r"\d+", r"\d+", _FILE)
    names_files_by_time = True

    def sources(self, folder: str, checkouts: Sequence[str] = ()) -> Iterator[Source]:
        yield from super().sources(folder)
        yield from self._walk(os.path.join(os.path.dirname(folder), "archived_sessions"), (_FILE,))

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        kind, payload = record["type"], record["payload"]
        transcript.note_time(seconds(record.get("timestamp")))
        # A fork repeats its parent's header after its own.
        if kind == "session_meta" and not transcript.id:
            transcript.id, transcript.folder = string(payload["id"]), string(payload["cwd"])
            started_by = payload.get("source")
            transcript.is_subagent = payload.get("thread_source") == "subagent" or (
                isinstance(started_by, dict) and "subagent" in started_by
            )
            transcript.branch = string(payload["git"]["branch"])
        elif kind == "compacted":
            transcript.add(key, SUMMARY, string(payload["message"]))
        elif kind == "response_item":
            _take_call(payload, transcript)
        elif kind == "event_msg":
            _take_event(payload["item"] if payload["type"] == "item_completed" else payload, transcript, key)


def _take_event(item: Record, transcript: Transcript, key: str) -> None:
    kind = item["type"]
    if kind in ("UserMessage", "user_message"):
        text = text_of(item.get("content") or item["message"])
        _add_once(transcript, key, PROMPT, own_words(text.rpartition(_AFTER_IDE_CONTEXT)[2]))
    elif kind in ("AgentMessage", "agent_message"):
        _add_once(transcript, key, ANSWER, text_of(item.get("content") or item["message"]))
    elif kind == "CommandExecution":
        key = string(item.get("id")) or key
        _TOOLS.add_call(transcript, key, "shell", item)
        transcript.fail(key, int(item.get("exit_code") or _failure(item)))
    elif kind == "FileChange":
        key = string(item.get("id")) or key
        transcript.add(key, EDIT, "\n".join(os.path.join(transcript.folder, path) for path in item["changes"]))
        transcript.fail(key, _failure(item))


def _failure(item: Record) -> int:
    return NO_EXIT_CODE if item.get("status") in ("failed", "declined") else 0


def _add_once(transcript: Transcript, key: str, kind: str, text: str) -> None:
    """A version that writes both forms of a message writes one right after the other."""
    last = next(reversed(transcript.entries.values()), None)
    if not (last and (last.kind, last.text) == (kind, truncated(text))):
        transcript.add(key, kind, text)


def _take_call(item: Record, transcript: Transcript) -> None:
    kind, key = item["type"], string(item["call_id"])
    if kind == "custom_tool_call":
        _TOOLS.add_call(transcript, key, item["name"], {"input": item["input"]})
    elif kind == "function_call":
        arguments = json.loads(item["arguments"])
        words = arguments.get("cmd") or arguments.get("command") or ""
        line = words if isinstance(words, str) else words[-1]
        if line.startswith(("apply_patch", "*** Begin Patch")):
            _TOOLS.add_call(transcript, key, "apply_patch", {"input": line})
        else:
            _TOOLS.add_call(transcript, key, item["name"], arguments)
    elif kind in ("function_call_output", "custom_tool_call_output"):
        output = text_of(item["output"])
        header = output[-200:] if output.startswith("{") else output[:300].partition("Output:")[0]
        if found := re.search(_EXIT_CODE, header):
            transcript.fail(key, int(found[1] or found[2]))
        elif output.startswith(_REFUSALS):
            transcript.fail(key, NO_EXIT_CODE)


READER = CodexReader()
