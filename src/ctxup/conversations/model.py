"""The one model that every editor's transcript is read into."""

import os
import re
from collections.abc import Iterable

from ctxup.conversations.locations import TRANSCRIPTS

# The kinds of entry. Their values are stored in the index.
PROMPT = "prompt"
"""What the human wrote."""
ANSWER = "answer"
COMMAND = "command"
EDIT = "edit"
"""The absolute paths that one tool call wrote to, one on each line."""
SUMMARY = "summary"
"""The editor's own summary, from a compaction."""
PLAN = "plan"
"""A plan that the user has approved."""
TODO_LIST = "todo-list"
"""The whole to-do list, with one `[status] text` on each line."""
TASK = "task"
"""An item that was added to the to-do list. Tasks are numbered from 1."""
TASK_STATUS = "task-status"
"""A task's number and its new status."""
LOOKUP = "lookup"
"""The agent has asked ctxup for a past conversation."""

NO_EXIT_CODE = -1
"""The `failure` of a tool call that was refused or did not finish."""

_KEPT_CHARACTERS = 20_000
_ROLES = {PROMPT: "user", COMMAND: "tool", EDIT: "tool"}


class Entry:
    """One thing that was said or done. No entry holds a tool's output."""

    def __init__(self, key: str, kind: str, text: str, time: float = 0, failure: int = 0) -> None:
        self.key = key
        """Identifies it within its conversation, so that reading a record again replaces the entry."""
        self.kind = kind
        self.text = text
        self.time = time
        self.failure = failure
        """A failed command's exit code, NO_EXIT_CODE, or 0 if the call is not known to have failed."""

    @property
    def role(self) -> str:
        return _ROLES.get(self.kind, "assistant")


def request_in(entries: Iterable[Entry]) -> Entry | None:
    """Returns the first entry that says what the conversation is about."""
    return next((entry for entry in entries if entry.kind in (PROMPT, PLAN, SUMMARY)), None)


class Conversation:
    """What is known about a conversation besides its entries. What the editor did not record is empty."""

    id: str
    """The editor's own id."""
    folder = ""
    """The folder in which it began."""
    repository: str
    """The same for all worktrees of a repository. Outside one, it is the folder."""
    branch = ""
    """The last branch that the editor recorded."""
    title = ""
    """The start of the first prompt."""
    started = 0.0
    updated = 0.0
    source = ""
    """The `Source.key` of its transcript, which may be gone."""

    def __init__(self, editor: str, id: str = "", repository: str = "") -> None:
        self.editor, self.id, self.repository = editor, id, repository

    @property
    def key(self) -> tuple[str, str]:
        return self.editor, self.id

    @property
    def editor_name(self) -> str:
        return TRANSCRIPTS[self.editor].name

    @property
    def resume_command(self) -> str:
        """The command that opens it in its editor, when run in `folder`. Empty if the transcript is gone."""
        path = self.source.partition(Source.SEPARATOR)[0]
        return TRANSCRIPTS[self.editor].resume.format(id=self.id) if os.path.exists(path) else ""


class Source:
    """Where one conversation is recorded: a file, or a session in an editor's database."""

    SEPARATOR = "\n"

    def __init__(self, editor: str, path: str, modified: float, size: int, session: str = "") -> None:
        self.editor = editor
        self.path = path
        self.modified = modified
        self.size = size
        self.session = session
        self.key = f"{path}{self.SEPARATOR}{session}" if session else path

    @property
    def stamp(self) -> str:
        """Changes whenever the editor writes to it."""
        return f"{self.modified!r} {self.size}"


class Transcript(Conversation):
    """A conversation, with what a reader has found in some or all of its source."""

    is_subagent = False
    """Whether its prompts came from another agent. Such a transcript is ignored."""
    position = 0
    """Where the next reading starts. Only its reader knows the unit."""
    is_complete = False
    """Whether the reader has reached the end of the source."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.editor)
        self.source = source.key
        self.entries: dict[str, Entry] = {}
        self.failures: dict[str, int] = {}
        """The failures of tool calls that were read earlier, by their entry's key."""

    @property
    def is_usable(self) -> bool:
        """Whether it is the user's own, in a known folder, and has an id that is safe to put into a command."""
        return not self.is_subagent and bool(self.repository and re.fullmatch(r"(?a)\w[\w.-]{0,99}", self.id))

    @property
    def has_request(self) -> bool:
        return request_in(self.entries.values()) is not None

    def note_time(self, time: float) -> None:
        """Extends `started` and `updated` to include a record's time."""
        self.started = self.started or time
        self.updated = max(self.updated, time)

    def settle_times(self, source: Source) -> None:
        """Takes the file's time where the records have none, or claim a later one."""
        self.note_time(self.updated or source.modified)
        self.updated = min(self.updated, source.modified or self.updated)

    def add(self, key: str, kind: str, text: str) -> None:
        if text := truncated(text):
            key = _plain_key(key)
            self.entries[key] = Entry(key, kind, text, self.updated)

    def fail(self, key: str, failure: int) -> None:
        key, failure = _plain_key(key), failure if 0 <= failure < 2**32 else NO_EXIT_CODE
        if key in self.entries:
            self.entries[key].failure = failure
        elif failure:
            self.failures[key] = failure


def truncated(text: str) -> str:
    """Returns more of a message than is ever stored or shown, but not the megabytes that a pasted log may have."""
    return text.lstrip()[:_KEPT_CHARACTERS].rstrip()


def _plain_key(key: str) -> str:
    """An editor's id for a record may be any text."""
    return key[:200] if key.isascii() else ascii(key[:200])
