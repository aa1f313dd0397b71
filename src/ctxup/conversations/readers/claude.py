"""Claude Code: `projects/SLUG/ID.jsonl`. Subagents have files of their own, further down, which are not read."""

from ctxup.conversations.model import PLAN, PROMPT, SUMMARY, Source, Transcript
from ctxup.conversations.readers.base import LinesReader, Record, seconds, stem, string
from ctxup.conversations.readers.messages import Tools, inside, own_words, text_of

_TOOLS = Tools("claude", edit=("MultiEdit",))
_NOT_TYPED = (
    *("<command-name>", "<command-message>", "<local-command-", "<task-notification>", "<teammate-message"),
    *("<bash-input>", "<bash-stdout>", "<bash-stderr>", "[Request interrupted"),
)
_APPROVED_PLAN = "Implement the following plan:"
_REJECTION = "The user doesn't want to proceed with this tool use."
_REASON_FOLLOWS = "the user said:"


class ClaudeReader(LinesReader):
    editor = "claude"
    pattern = (".+", r"(?!agent-).+\.jsonl")
    names_folders_by_project = True

    def begin(self, source: Source, transcript: Transcript) -> None:
        transcript.id = stem(source.path)

    def may_matter(self, line: bytes) -> bool:
        # Inside a JSON string a quote is escaped, so no text can imitate these.
        if b'"tool_use_id"' in line:
            return b'"is_error":true' in line or b'"is_error": true' in line
        return b'"message"' in line or b'"queued_command"' in line

    def take(self, record: Record, transcript: Transcript, key: str) -> None:
        kind, key = record["type"], string(record.get("uuid")) or key
        if kind not in ("user", "assistant", "attachment") or record.get("isSidechain"):
            return
        transcript.folder = transcript.folder or string(record.get("cwd"))
        transcript.branch = string(record.get("gitBranch")) or transcript.branch
        transcript.note_time(seconds(record.get("timestamp")))
        if kind == "attachment":
            queued = record["attachment"]  # What the user typed while the agent was working.
            if queued["type"] == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
                _add_prompt(transcript, key, queued, text_of(queued["prompt"]))
            return
        content = record["message"]["content"]
        results = [block for block in content if isinstance(block, dict) and block.get("type") == "tool_result"]
        if kind == "user" and not results:
            _add_prompt(transcript, key, record, text_of(content))
        elif not record.get("isApiErrorMessage") and record["message"].get("model") != "<synthetic>":
            _TOOLS.add_message(transcript, key, kind, content)
        for result in results:
            if result.get("is_error") and (output := text_of(result["content"])).startswith(_REJECTION):
                transcript.add(key, PROMPT, own_words(output.partition(_REASON_FOLLOWS)[2]))


def _add_prompt(transcript: Transcript, key: str, record: Record, text: str) -> None:
    text, origin = own_words(text), (record.get("origin") or {}).get("kind", "human")
    if record.get("isCompactSummary"):
        transcript.add(key, SUMMARY, text.partition("Summary:\n")[2] or text)
    elif text.startswith(_APPROVED_PLAN):
        transcript.add(key, PLAN, text.removeprefix(_APPROVED_PLAN))
    elif record.get("isMeta") or record.get("promptSource") == "system" or origin != "human":
        return
    elif text.startswith("<command-message>") and (arguments := inside("command-args", text).strip()):
        # A skill or a command of the user's own, whose arguments are the request.
        transcript.add(key, PROMPT, f"{inside('command-name', text)} {arguments}")
    elif not text.startswith(_NOT_TYPED):
        transcript.add(key, PROMPT, text)


READER = ClaudeReader()
