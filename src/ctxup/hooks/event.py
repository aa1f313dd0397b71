"""What an editor reports to a hook, in the same words for every editor."""

# The events. Their values are the first argument of `ctxup hook`, so they are saved in editors' files.
START = "start"
PROMPT = "prompt"
BEFORE_TOOL = "tool"
AFTER_TOOL = "after-tool"
SUBAGENT = "subagent"
EVENTS = (START, PROMPT, BEFORE_TOOL, AFTER_TOOL, SUBAGENT)

# The kinds of tool. OTHER includes the tools of every MCP server.
SHELL = "shell"
READ = "read"
EDIT = "edit"
SEARCH = "search"
OTHER = "other"

# The kinds of start.
NEW = "new"
RESUMED = "resumed"
COMPACTED = "compacted"

Payload = dict[str, object]


class HookEvent:
    """One payload, after the editor's `HookProtocol` has parsed it. What the editor did not send is empty."""

    conversation = ""
    """The editor's id for the conversation. In most editors a subagent has its parent's."""
    folders: "tuple[str, ...]" = ()
    """The current folder, or the roots of the workspace."""
    transcript = ""
    """The path of the editor's transcript. At the start and the first prompt, the file may not exist yet."""
    is_subagent = False
    """Whether a subagent is starting or acting. Gemini CLI never says so."""
    subagent = ""
    """The editor's id for that subagent."""

    # At the start
    start_kind = NEW
    """NEW, RESUMED or COMPACTED. A conversation that the user cleared is NEW."""
    history_cleared = False
    """The conversation was compacted or cleared, so the model has lost what hooks told it."""

    # On a prompt
    prompt = ""

    # Before and after a tool
    tool = ""
    """The editor's name for the tool."""
    tool_kind = OTHER
    commands: "tuple[str, ...]" = ()
    """The command lines of a SHELL tool. Only Cline sends more than one."""
    paths: "tuple[str, ...]" = ()
    """The absolute paths that a READ or EDIT tool touches, or the one in which a SEARCH tool looks.

    After a SHELL tool, these are the files that it read or wrote with `cat`, `sed`, `>` and the like.
    """
    file_pattern = ""
    """The glob that limits a SEARCH tool to some files."""
    searches_names = False
    """Whether a SEARCH tool lists the files that match `file_pattern`, instead of searching their text."""
    missed_earlier_context = False
    """The editor discarded the context that the start and prompt hooks returned."""

    def __init__(self) -> None:
        self.arguments: Payload = {}
        """The tool's arguments, as the editor sent them."""
